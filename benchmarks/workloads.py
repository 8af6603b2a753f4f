"""What is timed, against what, and the target. An argument such as `dense/scores.npy` is an input."""

from dataclasses import dataclass, replace

METRICS = "--metrics Precision Recall F1 MRR MAP NDCG"
TOPK = "1 5 10"


@dataclass(frozen=True)
class Command:
    name: str
    line: str
    stdin: str = ""  # An input that arrives through a pipe.
    slow: bool = False  # Runs once, or not at all with --fast-peers.
    yardstick: bool = False  # Does another job, so its values are not compared.
    values: str = ""  # If it prints none: a further line, which is not timed, and prints those of its output.

    @property
    def inputs(self):
        return [word for word in [*self.line.split(), self.stdin] if "/" in word]


@dataclass(frozen=True)
class Workload:
    name: str
    ours: Command
    peers: tuple[Command, ...] = ()  # The first that is no yardstick gives the right values.
    faster: float | None = None  # The rival takes at least this many times as long as trajeval.
    within: float | None = None  # trajeval takes at most this many times as long as the rival.
    against: str | None = None  # The rival. By default, the yardstick or else the fastest peer that agrees.
    memory_mb: float | None = 250
    memory_within: float | None = None  # The same as `within`, for peak memory.
    repeat_factor: int = 1  # With 0, each command runs once.
    tolerance: float = 1e-6  # Some libraries sum in float32.


def trajeval(arguments, verb="score", topk=TOPK, output="--json"):
    return Command("trajeval", f"trajeval {verb} {arguments} --topk {topk} {METRICS} {output}")


def yardstick(name, command):
    return replace(command, name=name, yardstick=True)


def peer(name, files, topk=TOPK):
    line = f"python -m benchmarks.peers {name} {','.join(topk.split())} {files}"
    return Command(name, line, slow=name.startswith("library."))


def race(name, files, peers, faster=1, topk=TOPK, **target):
    """Give trajeval and each peer the same files."""
    peers = tuple(peer(each, files, topk) for each in peers.split())
    return Workload(name, trajeval(files, topk=topk), peers, faster, **target)


def versus(name, ours, rival, within, **target):
    return Workload(name, ours, (rival,), within=within, **target)


def piped(name, preds, truth, peers):
    workload = race(name, f"- {truth}", peers)
    ours, *peers = (replace(command, stdin=preds) for command in (workload.ours, *workload.peers))
    return replace(workload, ours=ours, peers=tuple(peers))


def start_up(name, files, within):
    numpy = Command("import numpy", "python -c 'import numpy'", yardstick=True)
    return versus(name, trajeval(files, output=""), numpy, within, repeat_factor=4)


def update(batch, faster, metrics=""):
    files = f"{npy('batches')} {batch} {metrics}"
    ours = replace(peer("update.evaluator", files), name="trajeval")
    name = f"update-{batch}-{metrics.lower()}".rstrip("-")
    return Workload(name, ours, (peer("update.torch_topk", files),), faster, memory_mb=None)


def vectors(name, method, faster, truth="test.npz", similarity="dot"):
    """The peers score in float32, which swaps a few neighbours."""
    files = f"trained/{method}-users.npy trained/{truth}"
    items, seen = f"trained/{method}-items.npy", "trained/train.npz"
    ours = trajeval(f"{files} --items {items} --exclude {seen} --similarity {similarity}", topk="20")
    peers = (
        peer(f"vectors.{each}", f"{files} {items} {seen} {similarity}", "20")
        for each in ("implicit", "faiss")
    )
    return Workload(name, ours, tuple(peers), faster, memory_mb=260, tolerance=1e-4)


def flat(name, full, tenth):
    rival = yardstick("a tenth of the rows", trajeval(tenth))
    return versus(name, trajeval(full), rival, 10, memory_within=1.15)


def days(dataset):
    return f"{dataset}/generated.csv {dataset}/reference.csv"


def geo_bleu(dataset):
    return Command("trajeval", f"trajeval score {days(dataset)} --metrics GEO-BLEU --json")


def trajectories(name, dataset):
    """The peer lets rounding decide between equal proximities, which moves a few days' values."""
    return versus(name, geo_bleu(dataset), peer("days.geo_bleu", days(dataset)), 2.5, tolerance=1e-4)


def baseline(model):
    line = f"trajeval baseline {model} {TEST_VISITS} --history {HISTORY} --output baseline.parquet"
    return Command("trajeval", line, values=peer("history.digest", "baseline.parquet").line)


def baseline_query(model):
    query = peer(f"history.{model}", f"{TEST_VISITS} {HISTORY} baseline.parquet")
    return replace(query, values=baseline(model).values)


def level(name, ours, query):
    """A history is held whole, so its memory is judged by the query's."""
    return versus(name, ours, query, 1, memory_mb=None, memory_within=1)


def bounded(name, arguments, full, tenth, verb="score"):
    """A run whose work is far larger than its input. `arguments` has {data} for the data set."""
    ours, rival = (f"trajeval {verb} {arguments.format(data=data)}" for data in (full, tenth))
    tenth = Command("a tenth of the rows", rival, yardstick=True)
    return versus(name, Command("trajeval", ours), tenth, 10, repeat_factor=0)


def npy(dataset, scores="scores.npy", truth="labels.npy"):
    return f"{dataset}/{scores} {dataset}/{truth}"


def eight_times(dataset, scores="scores", truth="labels"):
    """A folder with eight links to one matrix: eight times the work, with no more disk."""
    return f"{dataset}/{scores}.x8 {dataset}/{truth}-x8.npy"


def parquet(dataset, scores="scores.parquet", truth="labels.parquet"):
    return f"{dataset}/{scores} {dataset}/{truth}"


COUNT = "dense.count"
TIED = "dense.expected_ties dense.count"
SETS = "dense.argpartition dense.topk"
COLUMN = "dense.iter_batches dense.polars dense.duckdb"
LISTS = "lists.duckdb lists.polars"
LONG = "lists.duckdb_long lists.polars_long"
HISTORY, TEST_VISITS = "visits/history.parquet", "visits/latest.parquet"
USERS = npy("half", truth="users.parquet")
PLAIN = yardstick("a plain run", trajeval(USERS))
FLOAT16 = race("dense-float16", npy("dense", "float16.npy"), TIED, faster=None, within=1)
TWO_RUNS = "lists-200k/ranking.parquet lists-200k/ranking-b.parquet"
DISTANCE = "{data}/scores.npy {data}/sets.parquet --locations {data}/places.parquet -m Distance -k 100"
HUNDRED_KS = " ".join(map(str, range(1, 101)))

WORKLOADS = [
    race("dense-npy", npy("dense"), f"{COUNT} dense.topk"),
    race("dense-npy-x8", eight_times("dense"), COUNT),
    replace(FLOAT16, peers=(yardstick("float32", trajeval(npy("dense"))), *FLOAT16.peers)),
    race("dense-parquet", parquet("dense"), COLUMN, faster=5),
    race("dense-parquet-zstd", parquet("dense", "polars.parquet"), COLUMN, faster=3),
    race("dense-parquet-wide", parquet("dense", "wide.parquet"), "dense.polars_wide", faster=2),
    race("dense-libraries", npy("dense-tenth"), "library.torchmetrics library.sklearn", faster=10),
    race("lists-parquet", "lists-16m/labelled.parquet", LISTS, faster=2.5),
    race("lists-libraries", "lists-500k/labelled.parquet", "library.pytrec_eval", faster=10),
    start_up("small-npy", npy("small"), within=4.5),
    start_up("small-parquet", parquet("small"), within=4.5),
    *(update(batch, faster=2) for batch in (32, 256)),
    *(update(batch, faster=1, metrics="Coverage") for batch in (32, 256)),
    vectors("vectors-als", "als", faster=3),
    vectors("vectors-bpr", "bpr", faster=2),
    vectors("vectors-cosine", "als", faster=1.5, similarity="cosine"),
    vectors("vectors-one-label", "als", faster=4, truth="first.npy"),
    *(
        versus(
            name,
            trajeval(f"{files} --exclude {data}/seen.npy"),
            yardstick("a plain run", trajeval(files)),
            1.2,
        )
        for name, data, files in [
            ("exclude-labels", "dense", npy("dense")),
            ("exclude-sets", "truths-20", npy("truths-20", truth="sets.npy")),
        ]
    ),
    # Other shapes, types and containers: never slower than a peer that gives the same answer.
    race("wide-locations-101", eight_times("locations-101"), COUNT),
    race("wide-locations-1m", eight_times("locations-1m"), COUNT),
    race("wide-float64", eight_times("half", "float64"), COUNT),
    race("wide-bfloat16", eight_times("half", "bfloat16"), TIED),
    race("wide-tied", eight_times("half", "counts"), TIED),
    race("wide-truths-20", npy("truths-20", truth="sets.npy"), SETS),
    race("wide-truths-1000", npy("truths-1000", truth="sets.npy"), SETS),
    race("wide-k-1000", eight_times("dense"), COUNT, topk="1000"),
    race("wide-text-ids", "lists-5m/text.parquet", LISTS),
    race(
        "wide-shuffled-keys", parquet("lists-8m", "keyed.parquet", "shuffled.parquet"), LISTS, memory_mb=None
    ),
    race("wide-parts", "lists-16m/parts", LISTS),
    race("wide-csv-lists", "lists-3m/labelled.csv", LISTS),
    race("wide-csv-scores", parquet("locations-1000", "wide.csv"), "dense.polars_wide"),
    race("wide-jsonl", "lists-8m/labelled.jsonl", LISTS),
    race("wide-long", parquet("lists-2m", "long.parquet", "queries.parquet"), LONG, memory_mb=None),
    race("wide-trec", "lists-1m/run.trec lists-1m/truth.qrels", LONG, memory_mb=None),
    piped("wide-pipe", "dense/scores.npy", "dense/labels.npy", "dense.pipe"),
    flat("flat-npy", npy("dense"), npy("dense-tenth")),
    flat("flat-parquet", parquet("dense"), parquet("dense-tenth")),
    flat("flat-lists", "lists-5m/labelled.parquet", "lists-500k/labelled.parquet"),
    bounded("memory-distance-100", DISTANCE, "near-100", "near-100-tenth"),
    bounded("memory-distance-1000", DISTANCE, "near-1000", "near-1000-tenth"),
    bounded("memory-coverage", f"{npy('{data}')} -m Coverage -k 1000", "near-100", "near-100-tenth"),
    bounded(
        "memory-100-ks",
        f"{npy('{data}', truth='sets.parquet')} -m Recall NDCG MAP MRR -k {HUNDRED_KS}",
        "few-places",
        "few-places-tenth",
    ),
    bounded(
        "memory-markov-1000",
        "markov {data}/latest.parquet --history {data}/history.parquet --depth 1000 -o baseline.parquet",
        "visits-20k",
        "visits-2k",
        verb="baseline",
    ),
    versus("slices-weekday", trajeval(f"{USERS} --by weekday --ci"), PLAIN, 1.5),
    versus("slices-user", trajeval(f"{USERS} --by user_id --ci"), PLAIN, 1.5, memory_mb=None),
    versus(
        "compare-dense",
        trajeval("half/scores.npy half/scores-b.npy --truth half/users.parquet", "compare"),
        PLAIN,
        2.3,
    ),
    Workload(
        "compare-lists",
        trajeval(f"{TWO_RUNS} --truth lists-200k/labels.parquet", "compare"),
        (peer("library.ranx_compare", f"{TWO_RUNS} lists-200k/labels.parquet"),),
        faster=10,
    ),
    level(
        "history-visit",
        trajeval(f"visits/ranking.parquet {TEST_VISITS} --history {HISTORY} --by visit"),
        peer("history.by_visit", f"visits/ranking.parquet {TEST_VISITS} {HISTORY}"),
    ),
    *(
        level(f"baseline-{model}", baseline(model), baseline_query(model))
        for model in ("frequent", "popular", "last")
    ),
    versus(
        "baseline-markov",
        baseline("markov"),
        yardstick("frequent", baseline("frequent")),
        2.5,
        memory_mb=None,
    ),
    trajectories("geo-bleu-3k", "days-3k"),
    trajectories("geo-bleu-15k", "days-15k"),
    versus(
        "flat-geo-bleu",
        geo_bleu("days-30k"),
        yardstick("a tenth of the users", geo_bleu("days-3k")),
        10,
        memory_within=1.15,
    ),
]
