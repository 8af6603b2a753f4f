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
    repeat_factor: int = 1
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


def update(name, files, ours, rival, faster):
    ours = replace(peer(ours, files), name="trajeval")
    return Workload(name, ours, (peer(rival, files),), faster, memory_mb=None)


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


def mobility(name, command):
    return Workload(name, command, memory_mb=2000)


def baseline(model):
    line = f"trajeval baseline {model} {HISTORY} visits/latest.parquet --output baseline.parquet"
    return mobility(f"baseline-{model}", Command("trajeval", line))


def npy(dataset, scores="scores.npy", truth="labels.npy"):
    return f"{dataset}/{scores} {dataset}/{truth}"


def parquet(dataset, scores="scores.parquet", truth="labels.parquet"):
    return f"{dataset}/{scores} {dataset}/{truth}"


COUNT = "dense.count dense.topk"
TIED = "dense.expected_ties dense.count"
SETS = "dense.argpartition dense.topk"
COLUMN = "dense.polars dense.iter_batches dense.duckdb"
LISTS = "lists.duckdb lists.polars"
LONG = "lists.duckdb_long lists.polars_long"
HISTORY = "--history visits/history.parquet"
USERS = npy("users", truth="users.parquet")
PLAIN = yardstick("a plain run", trajeval(USERS))
FLOAT16 = race("dense-float16", npy("dense", "float16.npy"), TIED, faster=None, within=1)
TWO_RUNS = "lists-200k/ranking.parquet lists-200k/ranking-b.parquet"

WORKLOADS = [
    race(
        "dense-npy",
        npy("dense"),
        f"dense.argpartition {COUNT} library.torchmetrics library.sklearn",
        faster=3,
        against="dense.argpartition",
    ),
    replace(FLOAT16, peers=(yardstick("float32", trajeval(npy("dense"))), *FLOAT16.peers)),
    race("dense-parquet", parquet("dense"), COLUMN, faster=4),
    race("dense-parquet-zstd", parquet("dense", "polars.parquet"), COLUMN, faster=2.5),
    race(
        "dense-parquet-wide",
        parquet("dense", "wide.parquet"),
        "dense.polars_wide dense.pandas_wide",
        faster=2,
        memory_mb=500,
    ),
    race(
        "lists-5m",
        "lists-5m/labelled.parquet",
        f"{LISTS} lists.iter_batches",
        faster=1.5,
        against="lists.duckdb",
    ),
    race(
        "lists-200k",
        "lists-200k/labelled.parquet",
        f"{LISTS} library.pytrec_eval library.ranx",
        faster=10,
        against="library.pytrec_eval",
    ),
    start_up("small-npy", npy("small"), within=4.5),
    start_up("small-parquet", parquet("small"), within=4.5),
    update("update-1024", npy("dense"), "update.evaluator_1024", "update.topk_1024", faster=2),
    update("update-32", npy("dense-tenth"), "update.evaluator_32", "update.topk_loop_32", faster=1),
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
            ("exclude-labels", "large", npy("large")),
            ("exclude-sets", "truths-20", npy("truths-20", truth="sets.npy")),
        ]
    ),
    # Other shapes, types and containers: never slower than a peer that gives the same answer.
    race("wide-locations-101", npy("locations-101"), COUNT),
    race("wide-locations-5000", npy("large"), COUNT),
    race("wide-locations-1m", npy("locations-1m"), COUNT),
    race("wide-float64", npy("users", "float64.npy"), COUNT),
    race("wide-bfloat16", npy("users", "bfloat16.safetensors"), TIED),
    race("wide-tied", npy("users", "counts.npy"), TIED),
    race("wide-truths-1", npy("large", truth="sets.npy"), COUNT),
    race("wide-truths-20", npy("truths-20", truth="sets.npy"), SETS),
    race("wide-truths-1000", npy("truths-1000", truth="sets.npy"), SETS),
    race("wide-k-1000", npy("large"), "dense.count", topk="1000"),
    race("wide-text-ids", "lists-3m/text.parquet", LISTS),
    race(
        "wide-shuffled-keys", parquet("lists-3m", "keyed.parquet", "shuffled.parquet"), LISTS, memory_mb=None
    ),
    race("wide-parts", "lists-3m/parts", LISTS),
    race("wide-csv-lists", "lists-3m/labelled.csv", LISTS),
    race("wide-csv-scores", parquet("locations-1000", "wide.csv"), "dense.polars_wide"),
    race("wide-jsonl", "lists-3m/labelled.jsonl", LISTS),
    race("wide-long", parquet("lists-1m", "long.parquet", "queries.parquet"), LONG, memory_mb=None),
    race(
        "wide-trec",
        "lists-500k/run.trec lists-500k/truth.qrels",
        f"{LONG} library.pytrec_eval",
        memory_mb=None,
    ),
    piped("wide-pipe", "dense/scores.npy", "dense/labels.npy", "dense.pipe"),
    flat("flat-npy", npy("dense"), npy("dense-tenth")),
    flat("flat-parquet", parquet("dense"), parquet("dense-tenth")),
    flat("flat-lists", "lists-5m/labelled.parquet", "lists-500k/labelled.parquet"),
    trajectories("geo-bleu-3k", "days-3k"),
    trajectories("geo-bleu-15k", "days-15k"),
    versus(
        "flat-geo-bleu",
        geo_bleu("days-30k"),
        yardstick("a tenth of the users", geo_bleu("days-3k")),
        10,
        memory_within=1.15,
    ),
    versus("slices-weekday", trajeval(f"{USERS} --by weekday --ci"), PLAIN, 1.5),
    versus("slices-user", trajeval(f"{USERS} --by user_id --ci"), PLAIN, 1.5, memory_mb=None),
    versus(
        "compare-dense",
        trajeval("users/scores.npy users/scores-b.npy --truth users/users.parquet", "compare"),
        PLAIN,
        2.3,
    ),
    Workload(
        "compare-lists",
        trajeval(f"{TWO_RUNS} --truth lists-200k/labels.parquet", "compare"),
        (peer("library.ranx_compare", f"{TWO_RUNS} lists-200k/labels.parquet"),),
        faster=10,
    ),
    mobility(
        "history-slices",
        trajeval(f"visits/ranking.parquet visits/latest.parquet {HISTORY} --by visit popularity activity"),
    ),
    *(baseline(model) for model in ("popular", "frequent", "last", "markov")),
]
