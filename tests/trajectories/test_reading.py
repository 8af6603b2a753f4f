"""Every way to write the same trajectories has one result, and what could mean two things is refused."""

import gzip
import json
import shlex
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import trajeval
from tests.conftest import close, process, save
from tests.trajectories.days import COLUMNS, METRICS, expected, shuffled, table, text, walks
from trajeval import InputError

GENERATED, TRUE = walks(0)
RIGHT = close(expected(GENERATED, TRUE))
ALL = "-m GEO-BLEU GEO-BLEU3 DTW"
TOKYO = timezone(timedelta(hours=9))

WRITERS = {
    "submission": lambda points: save("g.csv.gz", gzip.compress(text(points, header="").encode())),
    "gzip with a header": lambda points: save("g.csv.gz", gzip.compress(text(points).encode())),
    "capitals": lambda points: save("g.csv", text(points, "UID,D,T,X,Y", ";")),
    "tabs": lambda points: save("g.tsv", text(points, "User ID,Day,Slot,x,y", "\t")),
    "spaces": lambda points: save("g.txt", text(points, "", " ")),
    "mark and CRLF": lambda points: save("g.csv", "\ufeff" + text(points, "").replace("\n", "\r\n")),
    "reversed columns": lambda points: save("g.csv", text([one[::-1] for one in points], "y,x,t,d,uid")),
    "floats": lambda points: save("g.csv", text(np.array(points, float).tolist(), "")),
    "parquet": lambda points: save("g.parquet", table(points)),
    "npy": lambda points: save("g.npy", np.array(points, np.int16)),
    "json lines": lambda points: save(
        "g.jsonl", "".join(json.dumps(dict(zip(COLUMNS, one, strict=True))) + "\n" for one in points)
    ),
    "parts": lambda points: [save(f"g/{at}.csv", text(points[at::2], "")) for at in (0, 1)] and "g",
    "list of tuples": list,
    "float array": lambda points: np.array(points, np.float32),
    "pandas": lambda points: pd.DataFrame(points, columns=COLUMNS).set_index("uid"),
    "arrow": lambda points: pa.table(table(points)),
}


def scored(generated, true, **options):
    return trajeval.score(generated, true, metrics=METRICS, **options)


@pytest.mark.parametrize("writer", WRITERS)
def test_any_container_in_any_order(writer):
    assert scored(WRITERS[writer](shuffled(GENERATED)), table(TRUE)).metrics == RIGHT
    assert scored(table(GENERATED), WRITERS[writer](TRUE)).metrics == RIGHT


def test_a_pipe_in_any_order():
    save("t.csv", text(TRUE))
    done = process(
        "score", "-", "t.csv", *ALL.split(), "--json", input=text(shuffled(GENERATED), "").encode()
    )
    assert json.loads(done.stdout)["metrics"] == RIGHT


def test_users_may_be_text_and_four_columns_are_one_users():
    named = [[(f"u{user}", *rest) for user, *rest in run] for run in (GENERATED, TRUE)]
    assert scored(save("g.csv", text(named[0], "")), save("t.csv", text(named[1]))).metrics == RIGHT
    assert scored(*named).metrics == RIGHT
    first = [[point for point in run if point[0] == 1] for run in (GENERATED, TRUE)]
    assert scored(*([point[1:] for point in run] for run in first)).metrics == close(expected(*first))


def test_flags_give_columns_their_roles(cli):
    save("g.csv", text(GENERATED, "who,when,tick,i,j"))
    save("t.csv", text([point[::-1] for point in TRUE], ""))
    cli.refuses(f"score g.csv t.csv {ALL}", "g.csv: no column is named as the user or the time", "--columns")
    roles = "user=who day=when time=tick x=i y=j truth.user=5 truth.day=4 truth.time=3 truth.x=2 truth.y=1"
    assert cli.metrics("g.csv t.csv", ALL, "--columns", roles) == RIGHT


def test_a_user_may_be_in_two_columns():
    runs = [
        table([(*divmod(user, 2), *rest) for user, *rest in run], ["city", *COLUMNS])
        for run in (GENERATED, TRUE)
    ]
    assert scored(*runs, columns={"user": "city+uid"}, ci=True).metrics == RIGHT


@pytest.mark.parametrize(
    "points", [[(1, 2, 3)], [(1, 0, 0, 5, 5), (1, 0)], [(1, 0, 0, None, 5)], np.ones((2, 3, 5))]
)
def test_rows_with_no_names_must_be_points(points):
    with pytest.raises(InputError, match="preds: with no names, every row must be"):
        scored(points, TRUE)


def moment(day, slot):
    return datetime(2024, 1, 1) + timedelta(days=day, minutes=30 * slot)


@pytest.mark.parametrize(
    "spelled",
    [
        lambda at: at,
        lambda at: at.replace(tzinfo=TOKYO),
        str,
        lambda at: f"{at.isoformat()}+09:00",
        lambda at: f"{at.isoformat()}Z",
        lambda at: at.strftime("%a %b %d %H:%M:%S -0330 %Y"),
    ],
)
def test_the_day_is_the_date_in_the_zone_that_the_time_is_written_in(spelled):
    names = ["user_id", "timestamp", "x", "y"]
    runs = [[(user, spelled(moment(d, t)), x, y) for user, d, t, x, y in run] for run in (GENERATED, TRUE)]
    result = scored(*(pa.table(table(shuffled(run), names)) for run in runs), by="day")
    assert result.metrics == RIGHT
    assert [one["by"]["day"] for one in result.slices] == ["2024-03-01", "2024-03-02", "2024-03-03"]


def test_a_date_beside_a_time_of_day():
    runs = [
        [(user, *str(moment(d, t)).split(), x, y) for user, d, t, x, y in run] for run in (GENERATED, TRUE)
    ]
    assert scored(*(table(run, ["user", "date", "time", "x", "y"]) for run in runs)).metrics == RIGHT


@pytest.mark.parametrize(
    ("header", "line", "question"),
    [
        ("uid,d,t,x,y,lat,lon", lambda *point: (*point, 1.5, 2.5), "more than one kind of position"),
        ("uid,day,time,x,y", lambda user, d, t, x, y: (user, d, moment(d, t), x, y), "could tell the day"),
    ],
)
def test_a_rival_reading_is_asked_about_and_the_advice_works(cli, header, line, question):
    for name, run in (("g.csv", GENERATED), ("t.csv", TRUE)):
        save(name, text([line(*point) for point in run], header))
    error = cli.refuses(f"score g.csv t.csv {ALL}", question)
    advice = error.partition("Pass ")[2].partition(" or ")[0].partition(" for ")[0]
    assert cli.metrics("g.csv t.csv", ALL, shlex.split(advice)) == RIGHT


POINTS = [(user, day, slot, 5, 5) for user in (7, 8, 9) for day in (0, 1) for slot in (2, 3)]


def but(line, point):
    return [point if at == line else other for at, other in enumerate(POINTS)]


@pytest.mark.parametrize(
    ("generated", "true", "message"),
    [
        (POINTS[:4], POINTS, "t.csv, row 4 (counting from 0): user 8 is not in g.csv"),
        (POINTS, POINTS[:8], "g.csv, row 8 (counting from 0): user 9 is not in t.csv"),
        (POINTS[:2] + POINTS[4:10], POINTS, "row 2 (counting from 0): user 7, day 1 is not in g.csv"),
        (but(5, (8, 0, 4, 5, 5)), POINTS, "t.csv, row 5 (counting from 0): user 8, day 0, time 3 is not in"),
        (
            [*POINTS, POINTS[1]],
            POINTS,
            "g.csv, row 12 (counting from 0): user 7, day 0, time 3 is on an earlier",
        ),
        (POINTS * 2, POINTS * 2, "is on an earlier line too"),
        (but(3, (7, 1, 3, "", 5)), POINTS, "g.csv, row 3 (counting from 0): the position is missing"),
        (but(3, (7, 1, 3, "inf", 5)), POINTS, "the position is missing"),
        (but(3, (7, 1, 3, "far", 5)), POINTS, "'far' is not a number"),
        (POINTS, but(3, ("", 1, 3, 5, 5)), "the user is missing"),
        (POINTS, but(3, (7, "", 3, 5, 5)), "the day is missing"),
        (POINTS, but(3, (7, 1, "", 5, 5)), "the time is missing"),
        (POINTS, but(3, (7, 1, 3, 999, 999)), "t.csv, row 3 (counting from 0): the cell 999, 999"),
        (but(3, (7, 1, 3, 999, 999)), POINTS, "mask"),
        (POINTS, but(3, (7, 1, 3, 139.7, 35.6)), "these are no cells"),
    ],
)
def test_faulty_points_are_named(cli, generated, true, message):
    save("g.csv", text(generated))
    save("t.csv", text(true))
    cli.refuses("score g.csv t.csv -m DTW", message)


def test_the_first_difference_is_named_among_many_users():
    true = np.column_stack([np.arange(300_000), np.ones((300_000, 4), int)])
    with pytest.raises(InputError, match="user 1000 is not in preds"):
        scored(np.delete(true, np.s_[1000::1000], axis=0), true)


def test_cells_may_be_predicted_in_between_and_999_can_be_vouched_for():
    assert scored([(0, 0, 1.5, 1)], [(0, 0, 1, 1)]).metrics["DTW"] == 0.25
    assert scored([(0, 0, 999, 997)], [(0, 0, 999, 999)], ignore_label="none").metrics["DTW"] == 1


def test_a_day_has_at_most_500_points():
    day = [(1, 0, slot, 5, 5) for slot in range(501)]
    assert trajeval.score(day[:500], day[:500], metrics="DTW").metrics == {"DTW": 0}
    other = [(2, 0, slot, 5, 5) for slot in range(9)]
    for points in (day, shuffled(day + other)):
        with pytest.raises(InputError, match="user 1, day 0 has more than the limit of 500 points"):
            scored(points, points)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("g.csv t.csv -m DTW Recall", "DTW scores trajectories and Recall@1 scores rankings"),
        ("g.csv t.csv --fail-over DTW=3", "Pass --metrics DTW"),
        ("g.csv t.csv -m DTW@5", "has no K"),
        ("g.csv t.csv -m DTW -k 5", "--topk is for rankings"),
        ("g.csv t.csv -m DTW --missing skip", "--missing is for rankings"),
        ("g.csv t.csv -m DTW --ignore-label 999", "--ignore-label is for rankings"),
        ("g.csv t.csv -m DTW --plot p.png", "--plot is for rankings"),
        ("g.csv t.csv -m DTW --locations places.csv", "--locations is for points that are given by"),
        ("g.csv t.csv -m DTW --columns score=x", "a use for that role"),
        ("g.csv -m DTW", "need the true points"),
        ("g.csv t.csv", "pass --metrics GEO-BLEU DTW"),
        ("g.csv degrees.csv -m DTW", "Save both positions alike"),
        ("seconds.csv seconds.csv -m DTW", "do not tell the day"),
    ],
)
def test_what_has_no_meaning_is_refused(cli, line, message):
    save("g.csv", text(POINTS))
    save("t.csv", text(POINTS))
    save("degrees.csv", text(POINTS, "uid,d,t,lat,lon"))
    save("seconds.csv", "uid,time,x,y\n1,1700000000,1,1\n")
    save("places.csv", "id,lat,lon\n1,2,3\n")
    cli.refuses(f"score {line}", message)


@pytest.mark.parametrize(("header", "reason"), [("uid,d,t,x,y", "named so"), ("", "no names are uid, d, t")])
def test_inspect_shows_the_reading(cli, header, reason):
    outcome = cli("inspect", save("g.csv", text(POINTS, header)))
    assert "cells of 500 m in 'x' and 'y'" in outcome.out and reason in outcome.out
