"""DuckDB queries on a log of visits. Their baselines cut ties, and learn only before a user's first row."""

import duckdb

from benchmarks.peers.formulas import from_histogram

DEPTH = 20


def by_visit(topk, preds, truth, history):
    """The metrics of all rows, and as `KIND: METRIC` those of each kind of visit."""
    lines = duckdb.sql(f"""
        WITH pairs AS MATERIALIZED (
            SELECT user_id, location_id AS label, min(time) AS by_user FROM '{history}' GROUP BY ALL
        ),
        places AS (SELECT label, min(by_user) AS by_anyone FROM pairs GROUP BY ALL),
        rows AS (
            SELECT user_id, time, label, list_position(ranking, label) AS rank
            FROM '{preds}' POSITIONAL JOIN '{truth}'
        )
        SELECT CASE WHEN by_user < time THEN 'return' WHEN by_anyone < time THEN 'explore' ELSE 'unseen' END,
            rank, count(*)
        FROM rows LEFT JOIN pairs USING (user_id, label) LEFT JOIN places USING (label) GROUP BY ALL
    """).fetchall()
    metrics = from_histogram(topk, [line[1:] for line in lines], sum(rows for *_, rows in lines))
    for kind in {line[0] for line in lines}:
        histogram = [line[1:] for line in lines if line[0] == kind]
        of_kind = from_histogram(topk, histogram, sum(rows for _, rows in histogram))
        metrics |= {f"{kind}: {name}": value for name, value in of_kind.items()}
    return metrics


def _write_most_visited(truth, history, output, per_user):
    group = "user_id," if per_user else ""
    duckdb.sql(f"""
        COPY (
            WITH starts AS (SELECT user_id, min(time) AS start FROM '{truth}' GROUP BY ALL),
            counts AS (
                SELECT {group} location_id, count(*) AS visits
                FROM '{history}' LEFT JOIN starts USING (user_id)
                WHERE start IS NULL OR time < start GROUP BY ALL
            ),
            best AS (
                SELECT {group} max_by(location_id, visits, {DEPTH}) AS candidates,
                    max(visits, {DEPTH}) AS scores
                FROM counts GROUP BY ALL
            )
            SELECT user_id, candidates, scores
            FROM read_parquet('{truth}', file_row_number = true)
            LEFT JOIN best {"USING (user_id)" if per_user else "ON true"} ORDER BY file_row_number
        ) TO '{output}' (COMPRESSION zstd)
    """)
    return {}


def frequent(topk, truth, history, output):
    return _write_most_visited(truth, history, output, per_user=True)


def popular(topk, truth, history, output):
    return _write_most_visited(truth, history, output, per_user=False)


def last(topk, truth, history, output):
    duckdb.sql(f"""
        COPY (
            SELECT asked.user_id, [location_id] AS candidates
            FROM read_parquet('{truth}', file_row_number = true) AS asked
            ASOF LEFT JOIN '{history}' AS visits
                ON asked.user_id = visits.user_id AND asked.time > visits.time
            ORDER BY asked.file_row_number
        ) TO '{output}' (COMPRESSION zstd)
    """)
    return {}


def digest(topk, file):
    """What no cutting of ties changes in a baseline's file: its best counts, or its one place."""
    lists = duckdb.sql(f"FROM '{file}'")
    if lists.aggregate("max(len(candidates))").fetchall()[0][0] == 1:
        return {"place": lists.aggregate("sum(candidates[1]) / count(*)").fetchall()[0][0]}
    return {"visits": lists.aggregate(f"sum(list_sum(scores[:{DEPTH}])) / count(*)").fetchall()[0][0]}
