"""The options that say what is computed: the metrics, the locations ranked and the slices."""

from collections.abc import Iterable
from typing import Annotated, TypedDict

from trajeval.core.similarity import Similarity
from trajeval.options import values
from trajeval.options.data import Data
from trajeval.options.keywords.accepted import (
    Breakdown,
    Column,
    Columns,
    ExcludeBy,
    PerRun,
    Ties,
    TruthKind,
)
from trajeval.options.option import Option, Panel
from trajeval.options.values import choice, whole_number


class MetricKeywords(TypedDict, total=False):
    topk: Annotated[
        int | str | Iterable[int | str],
        Option("Cut-offs, as in 1 5 10, or all.", 1, values.CUT_OFFS, Panel.COMMON, short="-k"),
    ]
    metrics: Annotated[
        str | Iterable[str],
        Option("Metrics, as in Recall NDCG@20 MRR@all.", "Recall", values.METRICS, Panel.COMMON, short="-m"),
    ]
    ties: Annotated[
        Ties,
        Option(
            "Equal scores: the exact mean over their orders, its bounds, or by falling id.",
            "expected",
            choice(Ties),
            Panel.METRICS,
        ),
    ]
    locations: Annotated[
        Data | None,
        Option(
            "id, lat and lon of each location, for distance metrics.",
            None,
            values.DATA,
            Panel.METRICS,
            is_input=True,
        ),
    ]


class CatalogueKeywords(TypedDict, total=False):
    """Ranking against all locations."""

    items: Annotated[
        PerRun | None,
        Option(
            "A vector for each location; PREDS then holds one for each row. In compare, also RUN=FILE, "
            "repeated.",
            None,
            values.DATA_PER_RUN,
            Panel.CATALOGUE,
        ),
    ]
    similarity: Annotated[
        Similarity, Option("How two vectors score.", "dot", choice(Similarity), Panel.CATALOGUE)
    ]
    item_bias: Annotated[
        PerRun | None,
        Option("A number to add to each location's score.", None, values.DATA_PER_RUN, Panel.CATALOGUE),
    ]
    exclude: Annotated[
        Data | None,
        Option(
            "Ids to leave out, for each row or each user, saved as a truth is.",
            None,
            values.DATA,
            Panel.CATALOGUE,
            is_input=True,
        ),
    ]
    exclude_kind: Annotated[
        TruthKind | None, Option("As --truth-kind, for --exclude.", None, choice(TruthKind), Panel.CATALOGUE)
    ]
    exclude_by: Annotated[
        ExcludeBy | None,
        Option("Whose the ids of --exclude are, if that is open.", None, choice(ExcludeBy), Panel.CATALOGUE),
    ]
    exclude_seen: Annotated[
        bool,
        Option("Leave out the user's earlier visits in --history.", False, values.SWITCH, Panel.CATALOGUE),
    ]
    exclude_id: Annotated[
        int | str | Iterable[int | str] | None,
        Option("Ids to leave out of every row.", None, values.IDS, Panel.CATALOGUE),
    ]
    negatives: Annotated[
        int | None,
        Option(
            "The exact mean of ranking the truth against so many random negatives.",
            None,
            whole_number(1, 10_000),
            Panel.CATALOGUE,
        ),
    ]


class SliceKeywords(TypedDict, total=False):
    by: Annotated[
        Columns | None,
        Option(
            "Slice by columns; COLUMN:4 makes quartiles, COLUMN:edges=1,5 fixed buckets.",
            None,
            values.SLICE_COLUMNS,
            Panel.COMMON,
        ),
    ]
    breakdown: Annotated[
        Breakdown,
        Option(
            "Slice by all columns of --by at once, or by each alone.",
            "crossed",
            choice(Breakdown),
            Panel.SLICES,
        ),
    ]
    ci: Annotated[bool, Option("Add confidence intervals.", False, values.SWITCH, Panel.COMMON)]
    average_by: Annotated[
        Column | None, Option("Mean over users rather than rows.", None, values.COLUMN, Panel.SLICES)
    ]
    confidence: Annotated[
        float | str, Option("The level of intervals and tests.", 0.95, values.CONFIDENCE, Panel.SLICES)
    ]
    cluster: Annotated[
        Column | None,
        Option(
            "Rows that belong together, or none; by default, a user's.", None, values.COLUMN, Panel.SLICES
        ),
    ]
