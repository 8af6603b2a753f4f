"""The metrics that count by location, over all rows together."""

from collections.abc import Sequence

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat
from trajeval.core.cells import Cells, Keys
from trajeval.core.ids import NULL, Labels, is_padding
from trajeval.core.ranked import Own
from trajeval.metrics.metric import CutOff, Need, PooledMetric
from trajeval.metrics.top import Catalogue, Top

_MISSED, _HIT, _PREDICTED = range(3)
# What each of those outcomes adds to a location's three sums.
_OUTCOMES = np.array(
    [
        [1.0, 1.0, 0.0],  # rows in which it is true
        [0.0, 0.0, 1.0],  # rows in which it is predicted
        [0.0, 1.0, 0.0],  # rows in which it is both
    ]
)


def _first(lists: Ragged) -> Array:
    return np.where(lists.lengths > 0, np.append(lists.values, NULL)[lists.offsets[:-1]], NULL)


def _count_classes(top: Top, slices: Keys) -> Cells:
    """Each row counts twice: for its true location, and for its predicted one."""
    true, predicted = _first(top.truth), _first(top.lists)
    right = (true == predicted) & ~is_padding(true)
    outcomes = np.append(np.where(right, _HIT, _MISSED), np.full(len(true), _PREDICTED))
    keys = {name: concat([column, column]) for name, column in slices.items()}
    return Cells.of_rows(keys | {Own.LOCATION: Labels(np.append(true, predicted))}, _OUTCOMES, outcomes)


def _f1_of_classes(cells: Cells, by: Sequence[str]) -> tuple[Keys, Array, Array]:
    """The keys, the support and the F1 of each class in each slice."""
    classes = cells.by([*by, Own.LOCATION])
    true, predicted, right = classes.sums
    return classes.keys, true, 2 * right / (true + predicted)


def _weighted_f1(cells: Cells, by: Sequence[str], catalogue: Catalogue) -> Cells:
    keys, support, f1 = _f1_of_classes(cells, by)
    return Cells(keys, support, (support * f1)[None]).by(by)


def _macro_f1(cells: Cells, by: Sequence[str], catalogue: Catalogue) -> Cells:
    keys, _, f1 = _f1_of_classes(cells, by)
    is_class = ~is_padding(keys[Own.LOCATION].codes)  # "no prediction" and "no truth" are none
    totals = Cells(keys, is_class.astype(np.int64), f1[None]).by(by)
    return totals._replace(rows=np.maximum(totals.rows, 1))


def _count_predicted(top: Top, slices: Keys) -> Cells:
    """In how many rows each known location is among the top K."""
    ids, listed = top.distinct, top.catalogue.listed
    if listed is not None:
        ids = ids.filter(listed.find(ids.values) >= 0)
    return Cells.counting(slices, Own.LOCATION, ids)


def _coverage(cells: Cells, by: Sequence[str], catalogue: Catalogue) -> Cells:
    predicted = cells.by([*by, Own.LOCATION])
    each = np.ones(len(predicted.rows))
    covered = Cells(predicted.keys, each, each[None]).by(by)
    return covered._replace(rows=np.full(len(covered.rows), catalogue.size))


def _gini(cells: Cells, by: Sequence[str], catalogue: Catalogue) -> Cells:
    """The sum of (2i - n - 1) × the i-th lowest count, over n × the sum of all n counts."""
    assert catalogue.size
    predicted, n = cells.by([*by, Own.LOCATION]), float(catalogue.size)
    slices, ascending = predicted.sorted_within(by, predicted.rows)
    never_predicted = n - ascending.lengths  # they have no cells, and come first
    i = np.empty(len(predicted.rows))
    i[ascending.values] = ascending.spread(never_predicted) + ascending.slot_index() + 1
    weighted = slices.sum((2 * i - n - 1) * predicted.rows)
    return Cells(slices.keys, n * slices.sum(predicted.rows), weighted[None])


METRICS = (
    PooledMetric(
        name="WeightedF1",
        definition="class F1 of the top prediction, weighted by support; no K",
        agrees_with="scikit-learn",
        cut_off=CutOff.FIRST_RANK,
        needs=frozenset({Need.PREDICTED_IDS, Need.ONE_LABEL}),
        count=_count_classes,
        value=_weighted_f1,
    ),
    PooledMetric(
        name="MacroF1",
        definition="class F1 of the top prediction, averaged over true or predicted classes; no K",
        agrees_with="scikit-learn",
        cut_off=CutOff.FIRST_RANK,
        needs=frozenset({Need.PREDICTED_IDS, Need.ONE_LABEL}),
        count=_count_classes,
        value=_macro_f1,
    ),
    PooledMetric(
        name="Coverage",
        definition="share of all known locations that appear in some row's top K",
        agrees_with="RecBole",
        aliases=("ItemCoverage",),
        cut_off=CutOff.FINITE,
        needs=frozenset({Need.PREDICTED_IDS, Need.ALL_LOCATIONS}),
        count=_count_predicted,
        value=_coverage,
        without_cells=0,
        ignores_order=True,
    ),
    PooledMetric(
        name="Gini",
        definition="Gini index of how often each known location is in a top K",
        agrees_with="RecBole",
        aliases=("GiniIndex",),
        higher_is_better=False,
        cut_off=CutOff.FINITE,
        needs=frozenset({Need.PREDICTED_IDS, Need.ALL_LOCATIONS}),
        count=_count_predicted,
        value=_gini,
        ignores_order=True,
    ),
)
