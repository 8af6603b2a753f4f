"""Valid files, cut and corrupted at random, end in a result or a clear error: never a crash or a hang."""

import resource
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from safetensors.numpy import save_file

import trajeval
from tests.conftest import save
from tests.inputs.test_one_result import KEYS, LABELS, LAYOUTS, SCORES, WRITERS

ARRAYS = {
    "p.npy": lambda name: np.save(name, SCORES),
    "p.npz": lambda name: np.savez_compressed(name, scores=SCORES),
    "p.safetensors": lambda name: save_file({"scores": SCORES}, name),
}
TABLES = [
    "pyarrow.parquet",
    "polars.parquet",
    "pyarrow.feather",
    "stream.arrows",
    "python.csv",
    "numpy.csv.gz",
    "pandas.jsonl",
]
CASES = [(name, "") for name in ARRAYS] + [
    (name, layout) for name in TABLES for layout in ("list", "wide", "text ranking", "structs", "long")
]


def damaged(data, random):
    data, at = (
        bytearray(data),
        int(random.integers(len(data) if random.random() < 0.6 else min(len(data), 130))),
    )
    kind = random.integers(5)
    if kind == 0:
        del data[at:]
    elif kind == 1:
        data[at] ^= 1 << random.integers(8)
    elif kind == 2:
        data[at : at + 4] = random.choice(
            [b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"9999", b'"",\n', b"[[{}"]
        )
    elif kind == 3:
        del data[at : at + random.integers(1, 40)]
    else:
        data[at:at] = random.bytes(3)
    return bytes(data)


@pytest.mark.parametrize(("name", "layout"), CASES)
def test_damage(name, layout, rounds=40, seed=0):
    WRITERS[name](pa.table(LAYOUTS[layout]), name) if layout else ARRAYS[name](name)
    clean, random, refused = Path(name).read_bytes(), np.random.default_rng(seed), 0
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(rounds):
        started = time.monotonic()
        try:
            result = trajeval.score(save(name, damaged(clean, random)), {"id": KEYS, "label": LABELS}, topk=3)
            assert 0 <= result.metrics["Recall@3"] <= 1
        except trajeval.InputError as error:
            assert name in str(error) or "truth" in str(error)
            refused += 1
        assert time.monotonic() - started < 30
    assert refused
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.5 * peak + 300_000


def test_a_damaged_parquet_schema():
    """pyarrow aborts the process if it is asked about a chunk whose levels contradict the schema."""
    clean = Path(save("p.parquet", LAYOUTS["text ranking"])).read_bytes()
    footer = len(clean) - 8 - int.from_bytes(clean[-8:-4], "little")
    refused = 0
    for at in range(footer, footer + 90):
        try:
            trajeval.score(save("p.parquet", clean[:at] + bytes([clean[at] ^ 2]) + clean[at + 1 :]), LABELS)
        except trajeval.InputError:
            refused += 1
    assert refused
