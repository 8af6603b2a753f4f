"""Reading pages directly, against pyarrow's own reading of the same file."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import trajeval
from tests.conftest import findings
from trajeval.core.arrays import Ragged
from trajeval.core.pool import Pool
from trajeval.core.scores import LazyMatrix
from trajeval.io.arrow import frame_of, to_arrow
from trajeval.io.containers import parquet, parquet_pages, parquet_parts, thrift
from trajeval.io.source import Source
from trajeval.io.table import Request


@pytest.fixture(autouse=True)
def fallbacks(monkeypatch):
    """Small files take the page path here, in many bundles. Yields the row counts at which it gave up."""
    monkeypatch.setattr(parquet, "PAGES_FROM_VALUES", 1)
    monkeypatch.setattr(parquet_pages, "CHUNK_BYTES", 4096)
    gave_up, batches = [], parquet.Parquet._batches

    def watched(self, group, request, threads, **skip):
        gave_up.extend(skip.values())
        return batches(self, group, request, threads, **skip)

    monkeypatch.setattr(parquet.Parquet, "_batches", watched)
    return gave_up


def lists(lengths, dtype="f4", distinct=10**6):
    values = np.random.default_rng(0).integers(distinct, size=sum(lengths)).astype(dtype)
    return pa.table(
        {"v": pa.ListArray.from_arrays(np.cumsum([0, *lengths]), values), "n": np.arange(len(lengths))}
    )


def ours(name):
    with Pool(2) as pool:
        frames = list(Source.of(name, "").frames(Request(("v", "n"), scores=("v",)), pool))
    for frame in frames:
        if isinstance(frame.columns["v"], LazyMatrix):
            frame.columns["v"] = Ragged.of(np.asarray(frame.columns["v"]))
    return [
        row
        for frame in frames
        for row in zip(*(to_arrow(frame.columns[c]).to_pylist() for c in "vn"), strict=True)
    ]


def theirs(name):
    table = pa.Table.from_batches(pq.ParquetFile(name, page_checksum_verification=True).iter_batches())
    return [([None] if row["v"] is None else row["v"], row["n"]) for row in table.to_pylist()]


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd", "gzip", "lz4", "brotli"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("page", [64, 3000, 1 << 20])
@pytest.mark.parametrize("dictionary", [0, 2000, 1 << 20])
def test_pyarrow_settings(fallbacks, codec, version, page, dictionary):
    pq.write_table(
        lists([137] * 90),
        "f.parquet",
        compression=codec,
        data_page_version=version,
        data_page_size=page,
        write_batch_size=50,
        use_dictionary=bool(dictionary),
        dictionary_pagesize_limit=dictionary or None,
        row_group_size=70,
        write_page_checksum=page == 3000,
    )
    assert ours("f.parquet") == theirs("f.parquet")
    assert not fallbacks


WRITERS = {
    "pyarrow": lambda table: pq.write_table(table, "f.parquet", data_page_size=900, write_batch_size=64),
    "version 1": lambda table: pq.write_table(
        table, "f.parquet", data_page_size=900, data_page_version="1.0", write_batch_size=64
    ),
    "bare": lambda table: pq.write_table(
        table, "f.parquet", data_page_size=900, write_batch_size=64, compression="none", use_dictionary=False
    ),
    "polars": lambda table: pl.from_arrow(table).write_parquet("f.parquet", data_page_size=900),
    "duckdb": lambda table: duckdb.from_arrow(table).write_parquet("f.parquet"),
}
SHAPES = {
    "even": [20] * 300,
    "single": [1] * 300,
    "longer than a page": [3000] * 4,
    "lengths that cancel out": [20] * 100 + [19, 21] + [20] * 100,
    "long rows that cancel out": [200] * 10 + [199, 201] + [200] * 10,
    "ragged": np.random.default_rng(1).integers(1, 40, 300).tolist(),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("dtype", "distinct"), [("f4", 10**6), ("f8", 5), ("i8", 500), ("u4", 2**32), ("U6", 50), ("U6", 10**6)]
)
def test_writers_shapes_and_types(fallbacks, writer, shape, dtype, distinct):
    WRITERS[writer](lists(SHAPES[shape], dtype, distinct))
    assert ours("f.parquet") == theirs("f.parquet")
    assert not fallbacks


@pytest.mark.parametrize(
    ("dtype", "encoding"),
    [
        ("f2", "PLAIN"),
        ("f2", "BYTE_STREAM_SPLIT"),
        ("f4", "BYTE_STREAM_SPLIT"),
        ("i8", "DELTA_BINARY_PACKED"),
        ("i2", "PLAIN"),
    ],
)
def test_encodings(dtype, encoding):
    pq.write_table(
        lists([50] * 80, dtype, 2000),
        "f.parquet",
        use_dictionary=False,
        column_encoding={"v.list.element": encoding},
    )
    assert ours("f.parquet") == theirs("f.parquet")


def test_rows_that_span_pages(fallbacks, monkeypatch):
    """Few writers split a row, so these pages are made by hand: 6 rows of 7 values, 5 values to a page."""
    write, Long = thrift.write, thrift.Long
    values, pages = np.arange(42, dtype="<f4"), b""
    for at in range(0, 42, 5):
        some = values[at : at + 5]
        repetition = b"\3" + np.packbits(some % 7 > 0, bitorder="little").tobytes()
        body = (
            b"".join(b"\2\0\0\0" + levels for levels in (repetition, write(len(some)) + b"\1"))
            + some.tobytes()
        )
        pages += write({1: 0, 2: len(body), 3: len(body), 5: {1: len(some), 2: 0, 3: 3, 4: 3}}) + body
    size = Long(len(pages))
    chunk = {1: 4, 2: [0], 3: [b"v", b"list", b"element"], 4: 0, 5: Long(42), 6: size, 7: size, 9: Long(4)}
    schema = [
        {4: b"s", 5: 1},
        {3: 0, 4: b"v", 5: 1, 6: 3},
        {3: 2, 4: b"list", 5: 1},
        {1: 4, 3: 0, 4: b"element"},
    ]
    footer = write({1: 1, 2: schema, 3: Long(6), 4: [{1: [{2: Long(4), 3: chunk}], 2: size, 3: Long(6)}]})
    with open("f.parquet", "wb") as file:
        file.write(b"PAR1" + pages + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert pq.read_table("f.parquet")["v"].to_pylist() == values.reshape(6, 7).tolist()
    for bundle in (1, 50, 4096):
        monkeypatch.setattr(parquet_pages, "CHUNK_BYTES", bundle)
        frames = Source.of("f.parquet", "").frames(Request(("v",)), Pool(1))
        assert [
            row for frame in frames for row in to_arrow(frame.columns["v"]).to_pylist()
        ] == values.reshape(6, 7).tolist()
    assert not fallbacks


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("odd", [None, [], [None] * 20, [1.0] * 19 + [None]])
@pytest.mark.parametrize("row", [0, 250, 299])
def test_nulls_and_empty_lists_go_to_pyarrow(fallbacks, writer, odd, row):
    rows = lists([20] * 300)["v"].to_pylist()
    rows[row] = odd
    WRITERS[writer](pa.table({"v": pa.array(rows, pa.list_(pa.float32())), "n": np.arange(300)}))
    assert ours("f.parquet") == theirs("f.parquet")
    assert fallbacks


def test_ragged_scores_whose_lengths_cancel_out_are_an_error():
    WRITERS["pyarrow"](lists(SHAPES["lengths that cancel out"]))
    with pytest.raises(trajeval.InputError, match=r"row 100 .*19 scores"):
        trajeval.score("f.parquet", np.zeros(202, int))


@pytest.mark.parametrize("checksum", [False, True])
@pytest.mark.parametrize(("codec", "version"), [("none", "2.0"), ("snappy", "1.0"), ("zstd", "2.0")])
def test_damaged_pages_read_as_pyarrow_reads_them_or_are_refused(codec, version, checksum):
    options = {"compression": codec, "data_page_version": version, "write_page_checksum": checksum}
    pq.write_table(
        lists([9] * 60),
        "f.parquet",
        data_page_size=64,
        write_batch_size=18,
        dictionary_pagesize_limit=300,
        **options,
    )
    with open("f.parquet", "rb") as file:
        clean = file.read()
    original, end, refused = (
        theirs("f.parquet"),
        pq.read_metadata("f.parquet").row_group(0).column(0).total_compressed_size,
        0,
    )
    random = np.random.default_rng(0)
    for _ in range(150):
        damaged = bytearray(clean)
        damaged[4 + random.integers(end)] ^= 1 << random.integers(8)
        with open("f.parquet", "wb") as file:
            file.write(damaged)
        try:
            found = ours("f.parquet")
        except trajeval.InputError:
            refused += 1
            continue
        assert found == original or repr(found) == repr(theirs("f.parquet"))
    assert refused > (100 if checksum else 10)  # a checksum covers all but the headers


def test_few_rows_of_very_many_columns():
    scores = np.random.default_rng(0).random((3, parquet.MOST_COLUMNS_AT_ONCE + 5), "f4")
    pq.write_table(pa.table({str(at): column for at, column in enumerate(scores.T)}), "f.parquet")
    third_best = np.argsort(-scores)[:, 2]
    assert trajeval.score("f.parquet", third_best, topk=[2, 3]).metrics == {"Recall@2": 0, "Recall@3": 1}


def test_wide_files_in_blocks_of_columns(monkeypatch):
    random = np.random.default_rng(0)
    scores = random.integers(0, 30, (200, 70)).astype("f4")
    scores[5, 9] = np.nan
    columns = {str(at): pa.array(column, from_pandas=True) for at, column in enumerate(scores.T)}
    pq.write_table(pa.table(columns), "f.parquet", row_group_size=150)
    monkeypatch.setattr(parquet, "COLUMN_BLOCKS_FROM_BYTES", 0)
    monkeypatch.setattr(parquet, "CHUNK_BYTES", 2000)
    for truth in (random.integers(-1, 60, 200), random.integers(70, size=(200, 7))):
        options = {"metrics": ["NDCG", "Coverage@2"], "topk": 10, "nan": "last", "ignore_label": -1}
        assert trajeval.score("f.parquet", truth, **options).metrics == pytest.approx(
            trajeval.score(scores, truth, **options).metrics
        )
    for preds in (scores, random.random((200, 70), "f4")):  # one pass settles the second, but not ties
        pq.write_table(pa.table({str(at): column for at, column in enumerate(preds.T)}), "g.parquet")
        labels, options = (
            np.argsort(-preds)[np.arange(200), np.arange(200) % 9],
            {"topk": [1, 4], "nan": "last"},
        )
        from_file = trajeval.score("g.parquet", labels, **options)
        assert findings(from_file) == findings(trajeval.score(preds, labels, **options))
    with pytest.raises(trajeval.InputError, match="row 5 "):
        trajeval.score("f.parquet", truth)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(("dtype", "distinct"), [("i8", 90), ("i8", 2**40), ("f4", 10**6), ("U6", 50)])
@pytest.mark.parametrize("odd", ["nothing", "a null", "no rows"])
def test_small_parts_are_read_together_by_pages(monkeypatch, tmp_path, writer, dtype, distinct, odd):
    (tmp_path / "parts").mkdir()
    parts = [lists(SHAPES[shape], dtype, distinct) for shape in ("even", "ragged", "longer than a page")]
    parts.append(lists([3] * 9, dtype, 7))  # its ids fit fewer bytes
    if odd != "nothing":
        rows = {"v": [None], "n": [0]} if odd == "a null" else {"v": [], "n": []}
        parts.insert(1, pa.table(rows, parts[0].schema))
    expected, through_pyarrow = [], set()

    def watched(table, names):
        through_pyarrow.update(names)
        return frame_of(table, names)

    monkeypatch.setattr(parquet_parts, "frame_of", watched)
    for at, part in enumerate(parts):
        WRITERS[writer](part)
        expected += theirs("f.parquet") if len(part) else []
        (tmp_path / "f.parquet").rename(tmp_path / "parts" / f"{at}.parquet")
    assert ours("parts") == expected
    assert (through_pyarrow == {"n"}) == (odd == "nothing")


def test_a_damaged_part_is_read_as_pyarrow_reads_it_or_is_named(tmp_path):
    (tmp_path / "parts").mkdir()
    for name in "ab":
        pq.write_table(lists([9] * 30, "i8", 50), f"parts/{name}.parquet")
    clean, original = (tmp_path / "parts/b.parquet").read_bytes(), theirs("parts/a.parquet")
    end = pq.read_metadata("parts/a.parquet").row_group(0).column(0).total_compressed_size
    random, refusals = np.random.default_rng(0), []
    for _ in range(150):
        damaged = bytearray(clean)
        damaged[4 + random.integers(end)] ^= 1 << random.integers(8)
        (tmp_path / "parts/b.parquet").write_bytes(damaged)
        try:
            found = ours("parts")
        except trajeval.InputError as error:
            refusals.append(str(error))
            continue
        assert found == original * 2 or found == original + theirs("parts/b.parquet")
    assert len(refusals) > 10
    assert all("b.parquet" in refusal for refusal in refusals)
