PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo quick test floors lint bench bench-features samples check-install clean

demo: $(VENV)/.core
	$(BIN)/trajeval score sample_data/preds.parquet sample_data/truth.parquet --topk 1 5 10 --metrics Recall NDCG

# The tests that need no torch, JAX, Dask or browser.
quick: $(VENV)/.quick
	$(BIN)/pytest -q -n auto --dist loadgroup -m 'not heavy' --ignore tests/heavy

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --dist loadgroup

# The core tests, with the oldest libraries that pyproject.toml allows. Python 3.13 has no wheels of those.
floors:
	$(MAKE) VENV=$(VENV)-floors $(VENV)-floors/.floors
	$(VENV)-floors/bin/pytest -q -n auto -m 'not heavy' tests/core tests/inputs tests/cli tests/test_e*.py tests/test_datasets.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For some workloads only: make bench ARGS="'dense-*' --repeats 5"
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

bench-features: $(VENV)/.bench
	$(BIN)/python -m benchmarks.features $(ARGS)

samples: $(VENV)/.core
	$(BIN)/python sample_data/generate.py

# Installs the last commit as a user would, from a wheel and from a git URL, and runs it outside the checkout.
check-install: $(VENV)/.dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --wheel --outdir "$$scratch" . >/dev/null; \
	cp sample_data/preds.parquet sample_data/truth.parquet "$$scratch"; \
	$(PYTHON) -m venv "$$scratch/venv"; cd "$$scratch"; \
	for source in *.whl "git+file://$(CURDIR)"; do \
		venv/bin/pip install -q "$$source"; \
		venv/bin/trajeval score preds.parquet truth.parquet --topk 5 --metrics Recall NDCG; \
		venv/bin/pip uninstall -q -y trajeval-cli; \
	done

clean:
	rm -rf $(VENV) $(VENV)-floors .bench dist

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --upgrade 'pip>=25.1'
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.quick: $(VENV)/.core
	$(BIN)/python -m pip install -q --group quick
	touch $@

$(VENV)/.floors: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --upgrade 'pip>=25.1'
	$(BIN)/python -m pip install -q -e . --group floors
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.core
	$(BIN)/python -m pip install -q -e '.[dask,report]' --group $*
	touch $@
