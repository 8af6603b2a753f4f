"""A gate that no value could fail is refused, and its nearest neighbour that could is not."""

import numpy as np
import pytest

from tests.conftest import save
from tests.judging.runs import labels, matrix, ranking


@pytest.fixture(autouse=True)
def _inputs(_in_empty_folder):
    matrix("good.npy", [1, 2] * 20), matrix("bad.npy", [8] * 40), save("y.npy", np.zeros(40, int))
    save("places.parquet", {"id": np.arange(8), "lat": np.arange(8) / 100, "lon": np.zeros(8)})


@pytest.mark.parametrize(
    ("idle", "sound"),
    [
        ("--fail-under Recall@1=0", "--fail-under Recall@1=0.001"),
        ("--fail-under NDCG@3=-0.5", "--fail-under NDCG@3=0.5"),
        ("--fail-under Recall@8=0.9", "--fail-under Recall@7=0.9"),
        ("--fail-under Acc@all=0.9", "--fail-under MRR@all=0.9"),
        ("--fail-under F1@20=0.01", "--fail-under NDCG@20=0.5"),
        ("--fail-under MRR@all=0.125", "--fail-under MRR@all=0.13"),
        ("--fail-over MRR@all=1", "--fail-over MRR@all=0.1"),
        ("--fail-over MRR@all=30", "--fail-over MRR@all=10%"),
        ("--fail-over Distance@1=3e7", "--fail-over Distance@1=900"),
        ("--fail-over Distance@8=900", "--fail-over Distance@7=900"),
    ],
)
def test_thresholds(cli, idle, sound):
    for command in ("score bad.npy y.npy", "compare good.npy bad.npy --truth y.npy"):
        cli.refuses(f"{command} --locations places.parquet {idle}", "could never fail")
        assert cli(command, "--locations places.parquet", sound).code == 1


def test_precision_with_one_label_and_sampled_negatives(cli):
    cli.refuses("score good.npy y.npy --fail-over Precision@4=0.25", "from 0 to 0.25")
    cli.refuses("score good.npy --truth-first --fail-under Recall@10=0.9", "all 8 score columns")


def test_a_large_k_can_fail_where_a_location_may_go_unranked(cli):
    save("lists.parquet", ranking([0, 1]) | labels(2))
    assert cli("score lists.parquet --fail-under Recall@100=0.9").code == 1
    save("p.parquet", {"id": [0], "scores": [[0.2, 0.8]]}), save("t.parquet", labels(2, id=[0, 1]))
    assert cli("score p.parquet t.parquet --missing miss --fail-under Recall@100=0.9").code == 1


def test_an_earlier_result_with_nothing_to_lose(cli):
    cli("score bad.npy y.npy -o worst.json"), cli("score good.npy y.npy -k 8 -o whole.json")
    cli.refuses("score bad.npy y.npy --against worst.json", "could never fail")
    cli.refuses("score bad.npy y.npy --against whole.json", "could never fail", "all 8 score columns")
    cli("score good.npy y.npy -k 1 8 -o both.json")
    outcome = cli("score good.npy y.npy --against both.json")
    assert outcome.code == 0 and "cannot fail for Recall@8" in outcome.err


@pytest.mark.parametrize("drop", ["0.5", "100%", "Recall@1=0.6"])
def test_an_allowance_that_switches_one_metric_off(cli, drop):
    cli("score good.npy y.npy -k 1 2 -o a.json")
    cli.refuses(f"score bad.npy y.npy --against a.json --max-drop {drop}", "Recall@1 could never fail")
    assert cli("score bad.npy y.npy --against a.json --max-drop 0.49").code == 1


def compare(cli, before, after, flags="", **columns):
    save("a.parquet", ranking(before)), save("b.parquet", ranking(after))
    save("t.parquet", labels(len(before), **columns))
    return cli("compare a.parquet b.parquet --truth t.parquet --fail-if-worse", flags)


@pytest.mark.parametrize("test", ["t", "permutation"])
@pytest.mark.parametrize(("clusters", "on_a_tie", "on_a_total_loss"), [(2, 2, 2), (5, 2, 2), (6, 0, 1)])
def test_too_few_clusters(cli, test, clusters, on_a_tie, on_a_total_loss):
    for size in (1, 20):
        users = np.repeat(np.arange(clusters), size)
        for after, code in ((users >= 0, on_a_tie), (users < 0, on_a_total_loss)):
            outcome = compare(cli, users >= 0, after, f"--test {test}", user_id=users)
            assert outcome.code == code and ("even losing every row" in outcome.err) == (code == 2)


def test_other_reasons_why_a_total_loss_would_pass(cli):
    row = np.arange(200)
    hits = row % 3 > 0
    assert compare(cli, hits, hits).code == 0
    for outcome, reason in [
        (compare(cli, row < 3, row < 3), "even losing every row"),
        (compare(cli, row < 0, row < 0), "nothing to lose"),
        (compare(cli, hits, hits, user_id=np.maximum(row, 197)), "even losing every row"),
        (compare(cli, row < 6, row < 6, "-m Recall MRR"), "Holm"),
        (compare(cli, hits, hits, "--by few --gate-slices", few=np.where(row < 4, "y", "n")), "few=y"),
        (compare(cli, hits, hits, "--max-drop 0.7"), "--max-drop"),
        (cli("compare good.npy bad.npy --truth y.npy -k 8 --fail-if-worse"), "all 8 score columns"),
    ]:
        assert outcome.code == 2 and "could never fail" in outcome.err and reason in outcome.err


def test_a_failure_stands_beside_a_test_that_could_not_fail(cli):
    assert cli("compare good.npy bad.npy --truth y.npy -k 1 8 --fail-if-worse").code == 1


def test_a_k_that_covers_all_that_exclusion_leaves(cli):
    save("seen.npy", np.array([[5, 6, 7]] * 39 + [[5, 6, -1]]))
    for command in ("score bad.npy y.npy", "compare good.npy bad.npy --truth y.npy"):
        line = f"{command} --exclude seen.npy --exclude-kind ids"
        cli.refuses(f"{line} --fail-under Recall@6=0.9", "could never fail", "all 6 score columns left")
        assert cli(line, "--fail-under Recall@5=0.99").code == 1
    cli.refuses(f"{line} -k 6 --fail-if-worse", "could never fail", "left after exclusion")


def test_revisit_where_visited_places_are_excluded(cli):
    save("h.parquet", {"user": [1] * 4, "loc": [0, 3, 0, 3]})
    save("t.parquet", {"user": [1] * 40, "label": [0] * 40})
    line = "score good.npy t.parquet --history h.parquet --fail-over Revisit@2=0.1"
    assert cli(line).code == 1
    cli.refuses(f"{line} --exclude-seen", "could never fail")


def test_a_truth_with_a_label_on_each_line_may_give_a_key_several(cli):
    save("p.parquet", {"id": [0, 1], "ranking": [[9, 1, 2, 3], [4, 5, 6, 7]]})
    save("t.parquet", {"id": [0, 0, 0, 1, 1], "item_id": [1, 2, 3, 4, 5]})
    assert cli.metrics("p.parquet t.parquet -m RPrecision") == {"RPrecision": pytest.approx((2 / 3 + 1) / 2)}
    assert cli("score p.parquet t.parquet --fail-over Precision@4=0.5").code == 1


def test_a_reference_that_would_fail_is_named_as_not_judged(cli):
    outcome = cli("compare bad.npy good.npy --truth y.npy --fail-under Recall@2=0.9")
    assert outcome.code == 0
    assert "bad is the reference, so the gates judge only good." in outcome.err
    assert "the reference" not in cli("compare bad.npy good.npy --truth y.npy").err


def test_a_percentage_without_its_sign_is_pointed_out(cli):
    outcome = cli("score good.npy y.npy --fail-under Recall@2=30")
    assert outcome.code == 1
    assert "For a percentage, write 30%" in outcome.err


@pytest.mark.parametrize(
    ("flag", "suffix"),
    [("--output", "md"), ("--per-row", "csv"), ("--junit", "xml"), ("--html", "html"), ("--plot", "svg")],
)
def test_a_second_output_does_not_silently_replace_the_first(cli, flag, suffix):
    line = f"score good.npy y.npy --fail-under Recall@2=0.5 {flag} a.{suffix} {flag} b.{suffix}"
    cli.refuses(line, f"{flag} takes one file")


def test_a_gain_and_a_loss_have_different_marks(cli):
    gain, loss = (
        cli("compare", runs, "--truth y.npy").out for runs in ("bad.npy good.npy", "good.npy bad.npy")
    )
    assert "0.5000*" in gain and "* is better than bad at p < 0.05." in gain
    assert "0.0000†" in loss and "† is worse than good at p < 0.05." in loss
