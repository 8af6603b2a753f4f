"""The layout of the truth that goes with a layout of predictions."""

from collections import Counter
from typing import Any

import numpy as np

from trajeval.core.arrays import Ragged
from trajeval.core.errors import InputError
from trajeval.core.ids import looks_hashed
from trajeval.inputs import names
from trajeval.inputs.layouts.clues import Clues
from trajeval.inputs.layouts.predictions import Layout
from trajeval.inputs.layouts.truth import (
    ONE,
    TruthLayout,
    grade_column,
    graded_matrix,
    integer_label,
    truth_layout,
)
from trajeval.inputs.layouts.wide import by_number, numbered
from trajeval.inputs.side import Role
from trajeval.inputs.values import as_labels, as_numbers


def matching_truth(clues: Clues, layout: Layout, width: int | None, sequences: bool) -> TruthLayout:
    """`width` is that of the scores, even if only their placements are left."""
    source, column, options = clues.truth, clues.column, clues.options
    separate = source is not clues.source
    if layout.long and not separate and (flags := _line_grades(clues)) is not None:
        return TruthLayout("a grade on each line", {"grades": Role.of(as_numbers, flags)})
    if column is not None:
        found = truth_layout(source, column, options, width, layout.vocab, sequences)
        if found.description == ONE and _ids_are_integers(clues, layout, column):
            found = found._replace(roles={"truth": Role.of(integer_label, column)})
        return found._replace(long=found.long and separate)
    if not separate and layout.form == "placed":
        return TruthLayout("stored with the placements", {})
    if options.truth_first:
        return TruthLayout("column 0 (sampled negatives)", {})
    groups = by_number(source.columns) if separate else {}
    if [len(members) for members in groups.values()] == [width]:
        wide = numbered(*groups.popitem())
        return graded_matrix(wide.columns, wide.ids or layout.vocab, options.label_base, width)
    other_ways = "" if separate else ", give a truth file (in compare, --truth FILE), or pass --truth-first"
    raise InputError(
        f"{source.name}: no column is named as the truth is, such as 'label'; {source.listing()}. "
        f"Name it with --truth-column{other_ways}."
    )


def _line_grades(clues: Clues) -> str | None:
    """The column that grades each line of a long table, rather than naming the true location."""
    source, options = clues.source, clues.options
    if not options.truth_column and (grades := grade_column(source, options)):
        return grades
    key = source.find(options.key[0]) if options.key else next(iter(source.named(names.KEY)), None)
    return clues.column if clues.column and key and source.peek(_are_flags, key, clues.column) else None


def _are_flags(keys: Any, column: Any) -> bool:
    keys, labels = as_labels(keys).codes, as_labels(column).codes
    spellings = Counter(key for key, _ in set(zip(keys.tolist(), labels.tolist(), strict=True)))
    varying = sum(count > 1 for count in spellings.values())
    like_grades = np.count_nonzero(labels) < len(labels) / 2 or labels.max() == 1
    return varying > 0 and bool(2 * varying > len(spellings) or like_grades)


def _ids_are_integers(clues: Clues, layout: Layout, column: str) -> bool:
    """Whether a text column's first labels mostly are, and all of the first predicted ids."""
    listed, options = layout.roles.get("ids"), clues.options
    excused = options.ignore_label or options.unknown == "miss"
    if listed is None or clues.truth.fields[column][:2] != ("text", 0) or excused or not len(clues.labels):
        return False
    ids = clues.source.peek(listed.convert, *listed.columns)
    while isinstance(ids, Ragged):
        ids = ids.values
    return not looks_hashed(ids).any() and bool(np.mean(looks_hashed(clues.labels)) < 0.5)
