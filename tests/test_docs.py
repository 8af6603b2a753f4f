"""Every command and program in the docs runs, in a copy of the sample data."""

import doctest
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.conftest import ROOT, SAMPLES
from trajeval.metrics.registry import BUILT_IN as METRICS
from trajeval.options import OPTIONS, flag

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


NEEDS_A_FRAMEWORK = re.compile(
    r"import torch|import lightning|dask scheduler|from distributed|dask\.distributed"
)


def pages_with_blocks():
    for page in PAGES:
        if blocks := BLOCK.findall(page.read_text()):
            is_heavy = any(NEEDS_A_FRAMEWORK.search(code) for _, code in blocks)
            yield pytest.param(page, id=page.name, marks=[pytest.mark.heavy] if is_heavy else [])


@pytest.mark.parametrize("page", list(pages_with_blocks()))
def test_blocks_run(page, samples):
    Path("sample_data").symlink_to(SAMPLES)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GLOO_SOCKET_IFNAME": "lo",
        "HF_HUB_OFFLINE": "1",
    }
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\w+\.py)\n", code):  # a file for a later block to run
            Path(named[1]).write_text(code)
            continue
        line, _, shown = code.removeprefix("$ ").partition("\n")
        command = (
            [sys.executable, "-c", code]
            if language == "python"
            else ["bash", "-ec", code if language == "sh" else line]
        )
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        assert language != "console" or done.stdout == shown
        assert "torchrun" not in code or ("1,274 rows" in done.stdout and "0.5848" in done.stdout)


def test_every_metric_and_flag_is_documented_and_every_link_leads_somewhere():
    text = "".join(page.read_text() for page in PAGES)
    assert [metric.name for metric in METRICS if f"| {metric.definition} |" not in text] == []
    assert [name for name in OPTIONS if flag(name) not in text] == []
    for page in PAGES:
        assert all(
            (page.parent / target).exists() for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
        )


@pytest.mark.parametrize("module", ["api.functions", "api.evaluator", "options.spelling", "aggregators"])
def test_docstring_examples(module):
    failed, tried = doctest.testmod(import_module(f"trajeval.{module}"))
    assert tried and not failed


def test_the_samples_come_from_their_script():
    subprocess.run([sys.executable, SAMPLES / "generate.py", "."], check=True)
    assert pq.read_table("truth.parquet").equals(pq.read_table(SAMPLES / "truth.parquet"))
    assert sum(file.stat().st_size for file in SAMPLES.glob("*.*")) < 3_000_000
