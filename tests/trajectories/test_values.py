"""GEO-BLEU and DTW against their definitions, and all that the pipeline makes of their rows."""

import csv
import pickle
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import stats

import trajeval
from tests.conftest import close, save
from tests.trajectories.days import (
    METRICS,
    day_values,
    expected,
    haversine_cells,
    shuffled,
    table,
    text,
    user_values,
    walks,
)
from trajeval import Evaluator, InputError


def scored(generated, true, **options):
    return trajeval.score(generated, true, metrics=METRICS, **options)


def test_a_worked_example_has_the_values_of_the_geobleu_package():
    moments = [(1, 0, 0), (1, 0, 1), (1, 0, 2), (1, 0, 3), (1, 1, 0), (2, 0, 4), (2, 0, 9)]
    generated = [(5, 5), (5, 5), (6, 5), (9, 9), (5, 5), (1, 1), (2, 3)]
    true = [(5, 5), (6, 5), (6, 5), (9, 7), (8, 9), (2, 3), (1, 1)]
    result = scored(*(np.hstack([moments, cells]) for cells in (generated, true)))
    assert result.metrics["GEO-BLEU"] == close(0.2956619577900803)
    assert result.metrics["DTW"] == close(1.993033988749895)
    assert result.rows == 3 and not result.notes


@pytest.mark.parametrize("span", [1, 2, 3, 4, 6, 200])
@pytest.mark.parametrize("seed", range(3))
def test_values_agree_with_exact_arithmetic_however_many_proximities_are_equal(seed, span):
    generated, true = walks(seed, users=10, longest=24, span=span)
    assert scored(generated, true).metrics == close(expected(generated, true))


def test_rounding_does_not_decide_between_equal_proximities():
    """Along a diagonal every distance is a multiple of the root of 2, and such sums round in many ways."""
    generated, true = ([(*at, x, x) for *at, x, _ in run] for run in walks(0, users=20, longest=16, span=9))
    assert scored(generated, true).metrics == close(expected(generated, true))


def test_ties_along_a_meridian_are_those_of_a_grid():
    degrees = np.degrees(500 / 6_371_008.8)
    runs = [[(*at, 1, y) for *at, _, y in run] for run in walks(1, users=10, longest=16)]
    names = ["uid", "d", "t", "lon", "lat"]
    tables = [table([(*at, 139.0, 35 + y * degrees) for *at, _, y in run], names) for run in runs]
    assert scored(*tables).metrics == pytest.approx(expected(*runs), abs=1e-10)


def test_degrees_and_location_ids_give_great_circle_distances():
    random = np.random.default_rng(2)
    lat, lon = random.uniform(-0.02, 0.02, 7) - 17, (random.uniform(-0.02, 0.02, 7) % 360) - 180
    runs = walks(2)
    degrees = [[(*at, lat[x], lon[x]) for *at, x, _ in run] for run in runs]
    right = pytest.approx(expected(*degrees, haversine_cells), abs=1e-9)
    by_degrees = [table(run, ["uid", "d", "t", "lat", "lon"]) for run in degrees]
    by_id = [table([(*at, f"p{x}") for *at, x, _ in run], ["uid", "d", "t", "poi"]) for run in runs]
    places = {"id": [f"p{at}" for at in range(7)], "lat": lat, "lon": lon}
    assert scored(*by_degrees).metrics == right
    assert scored(*by_id, locations=places).metrics == right
    assert scored(by_id[0], by_degrees[1], locations=places).metrics == right
    with pytest.raises(InputError, match=r"row \d+.*'p6' has no coordinates"):
        scored(*by_id, locations={name: column[:6] for name, column in places.items()})


def test_slices_intervals_and_other_means():
    generated, true = walks(3, users=12)
    days, result = day_values(generated, true), scored(generated, true, by="d", ci=True)
    users = user_values(days, "DTW")
    assert result.intervals["DTW"] == pytest.approx(stats.ttest_1samp(users, 0).confidence_interval())
    for one in result.slices:
        own = [values["GEO-BLEU"] for (_, day), values in days.items() if day == one["by"]["d"]]
        assert (one["rows"], one["metrics"]["GEO-BLEU"]) == (len(own), close(fmean(own)))
    over_days = fmean(values["DTW"] for values in days.values())
    assert scored(generated, true, average_by="none").metrics["DTW"] == close(over_days)


def test_further_columns_come_by_user_or_by_line():
    generated, true = walks(4)
    of_odd_users = expected(*([point for point in run if point[0] % 2] for run in (generated, true)))
    by_user = {"uid": [5, 4, 3, 2, 1], "odd": [1, 0, 1, 0, 1]}
    for meta in (by_user, {"odd": [point[0] % 2 for point in true]}):
        assert scored(shuffled(generated), true, meta=meta, by="odd").slices[1]["metrics"] == close(
            of_odd_users
        )
    with pytest.raises(InputError, match="Give a line for each user"):
        scored(generated, true, meta={"uid": [1, 1], "odd": [1, 1]}, by="odd")
    with pytest.raises(InputError, match="'x' differs from the day's first point"):
        scored(generated, true, by="x")


def test_compare_pairs_the_users():
    first, second, true = walks(5, users=15, runs=3)
    found = trajeval.compare({"a": first, "b": shuffled(second)}, truth=true, metrics="DTW").comparisons[0]
    test = stats.ttest_rel(*(user_values(day_values(run, true), "DTW") for run in (second, first)))
    assert found["p_value"] == pytest.approx(test.pvalue)
    assert found["interval"] == pytest.approx(list(test.confidence_interval()))
    assert found["clusters"] == 15


def test_gates_and_per_row_files(cli):
    generated, true = walks(6)
    save("g.csv", text(generated))
    save("t.csv", text(true))
    score = "score g.csv t.csv -m GEO-BLEU DTW"
    assert cli("score t.csv t.csv -m GEO-BLEU DTW -o best.json").code == 0
    assert cli(score, "--against best.json").code == 1
    assert cli(score, "--fail-under GEO-BLEU=0.01 --fail-over DTW=100 --per-row rows.csv").code == 0
    assert cli(score, "--fail-over DTW=0.1 --per-row rows.parquet").code == 1
    cli.refuses("score g.csv g.csv -m GEO-BLEU DTW --against best.json", "another truth")
    days = day_values(generated, true)
    for rows in (
        csv.DictReader(Path("rows.csv").read_text().splitlines()),
        pq.read_table("rows.parquet").to_pylist(),
    ):
        found = {(int(row["uid"]), int(row["d"])): float(row["DTW"]) for row in rows}
        assert found == close({key: values["DTW"] for key, values in days.items()})


def test_a_report_has_no_curves_of_ranks():
    first, second, true = walks(7, runs=3)
    trajeval.compare({"a": first, "b": second}, truth=true, metrics=METRICS, by="d", html="report.html")
    page = Path("report.html").read_text()
    assert "GEO-BLEU3" in page and 'id="differences"' in page and "Recall" not in page


def test_an_evaluator_takes_whole_days_in_any_batches():
    generated, true = walks(8)
    halves = [Evaluator(metrics=METRICS), Evaluator(metrics=METRICS)]
    for day in (60, 61, 62):  # so that each user is in several batches
        batch = [[point for point in run if point[1] == day] for run in (generated, true)]
        halves[day % 2].update(np.array(shuffled(batch[0])), batch[1])
    whole = halves[0].merge(pickle.loads(pickle.dumps(halves[1])))
    assert whole.result().metrics == close(expected(generated, true))


def test_an_evaluator_refuses_a_day_in_two_batches():
    points, evaluator = [(1, 0, slot, 5, 5) for slot in range(4)], Evaluator(metrics="DTW")
    evaluator.update(points[:2], points[:2])
    evaluator.update(points[2:], points[2:])
    with pytest.raises(InputError, match="Give each day whole"):
        evaluator.result()


@pytest.mark.parametrize("point", [(1, 1, 0, 5, 5), (1, 0, 5), (1, 0, None, 5)])
def test_later_batches_must_have_the_columns_of_the_first(point):
    evaluator = Evaluator(metrics="DTW", per_row=True)
    evaluator.update([(0, 0, 5, 5)], [(0, 0, 5, 7)])
    with pytest.raises(InputError, match="every row must be the values d, t, x, y"):
        evaluator.update([point], [point])
    assert evaluator.result().per_row.to_pylist() == [{"d": 0, "DTW": 1}]


@pytest.mark.parametrize("order", ["user", "day", "time", "none"])
def test_inputs_of_many_pieces_have_one_result_in_any_order(order):
    """Copies of some users, under other ids, have the mean of those users."""
    runs, copies = walks(9, longest=4), 14_000
    large = [np.tile(run, (copies, 1)) for run in runs]
    for run in large:
        run[:, 0] += 10 * np.repeat(np.arange(copies), len(runs[0]))
    assert len(large[0]) > 1 << 18
    if order == "none":
        large[0] = large[0][::-1]
    else:
        large = [
            run[np.argsort(run[:, ["user", "day", "time"].index(order)], kind="stable")] for run in large
        ]
    result = scored(*large, per_row="rows.parquet")
    assert result.metrics == close(expected(*runs))
    assert pq.read_metadata("rows.parquet").num_rows == result.rows == copies * len(day_values(*runs))
