"""Scripts that score ranked lists without repeats, and long tables without ties."""

import os

from benchmarks.peers.formulas import from_histogram

TREC_FIELDS = {
    "trec": ["query_id", "unused", "location_id", "rank", "score", "run"],
    "qrels": ["query_id", "unused", "label", "grade"],
}


def suffix(path):
    return path.rpartition(".")[2]


def relation(path):
    if os.path.isdir(path):
        return f"'{path}/*.parquet'"
    if suffix(path) == "csv":
        return f"read_csv('{path}', types = {{'ranking': 'BIGINT[]'}})"
    if suffix(path) in TREC_FIELDS:
        return f"read_csv('{path}', delim = ' ', header = false, names = {TREC_FIELDS[suffix(path)]})"
    return f"'{path}'"


def scan(path):
    import polars as pl

    if suffix(path) == "csv":
        return pl.scan_csv(path).with_columns(pl.col("ranking").str.json_decode(pl.List(pl.Int64)))
    if suffix(path) in TREC_FIELDS:
        return pl.scan_csv(path, separator=" ", has_header=False, new_columns=TREC_FIELDS[suffix(path)])
    return pl.scan_ndjson(path) if suffix(path) == "jsonl" else pl.scan_parquet(path)


def from_query(topk, ranks):
    """`ranks` is SQL that gives each row's rank, or null."""
    import duckdb

    histogram = duckdb.sql(f"SELECT rank, count(*) FROM ({ranks}) GROUP BY rank").fetchall()
    return from_histogram(topk, histogram, sum(rows for _, rows in histogram))


def duckdb(topk, preds, truth=None):
    join = f"JOIN {relation(truth)} USING (id)" if truth else ""
    return from_query(topk, f"SELECT list_position(ranking, label) AS rank FROM {relation(preds)} {join}")


def polars(topk, preds, truth=None):
    import polars as pl

    frame = scan(preds).join(scan(truth), on="id") if truth else scan(preds)
    hits = {str(i): (pl.col("ranking").list.get(i) == pl.col("label")).sum() for i in range(max(topk))}
    rows, *histogram = frame.select(pl.len(), **hits).collect(engine="streaming").row(0)
    return from_histogram(topk, enumerate(histogram, 1), rows)


def iter_batches(topk, preds):
    import numpy as np
    import pyarrow.parquet as pq

    file, histogram = pq.ParquetFile(preds), 0
    for batch in file.iter_batches(16_384):
        top = np.from_dlpack(batch["ranking"].flatten()).reshape(len(batch), -1)[:, : max(topk)]
        histogram += (top == np.from_dlpack(batch["label"])[:, None]).sum(axis=0)
    return from_histogram(topk, enumerate(histogram, 1), file.metadata.num_rows)


def duckdb_long(topk, preds, truth):
    ranks = f"""
        WITH lines AS MATERIALIZED (SELECT query_id, location_id, score FROM {relation(preds)}),
        truth AS MATERIALIZED (SELECT query_id, label AS location_id FROM {relation(truth)}),
        own AS (SELECT query_id, score AS own FROM lines JOIN truth USING (query_id, location_id)),
        ranks AS (
            SELECT query_id, count(*) AS rank FROM lines JOIN own USING (query_id)
            WHERE score >= own GROUP BY query_id
        )
        SELECT rank FROM truth LEFT JOIN ranks USING (query_id)
    """
    return from_query(topk, ranks)


def polars_long(topk, preds, truth):
    import polars as pl

    lines = scan(preds).select("query_id", "location_id", "score").collect().lazy()
    labels = scan(truth).select("query_id", location_id="label").collect()
    own = lines.join(labels.lazy(), on=["query_id", "location_id"]).select("query_id", own="score")
    ranks = lines.join(own, on="query_id").filter(pl.col("score") >= pl.col("own")).group_by("query_id")
    histogram = ranks.len("rank").group_by("rank").len().collect(engine="streaming")
    return from_histogram(topk, histogram.rows(), len(labels))
