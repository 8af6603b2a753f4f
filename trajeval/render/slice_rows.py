"""The slices that a table shows, and the cells that name them."""

import numpy as np

from trajeval.core.arrays import Array
from trajeval.render.grid import Cell
from trajeval.stats.slices import Slicing


def shown_slices(rows: Array, most: int | None) -> tuple[list[int], list[str]]:
    """The largest slices in their usual order, and a footnote if that is not all of them."""
    if most is None or len(rows) <= most:
        return list(range(len(rows))), []
    note = f"The {most} largest of {len(rows):,} slices are shown. --format csv or json gives all."
    return sorted(np.argsort(-rows, kind="stable")[:most].tolist()), [note]


def slice_words(slicing: Slicing, at: int) -> list[str]:
    """What a slice has in each column. It holds all values of a column that its breakdown leaves out."""
    values = dict.fromkeys(slicing.columns, "(all)") | slicing.by(at)
    return ["null" if value is None else str(value) for value in values.values()]


def under_their_slice(slicing: Slicing, at: int, rows: list[list[Cell]]) -> list[list[Cell]]:
    """Rows, of which the first starts with a slice's name and size."""
    lead = list(map(Cell, slice_words(slicing, at)))
    lead.append(Cell(f"{slicing.rows[at]:,}"))
    blank = [Cell("")] * len(lead)
    return [lead + rows[0], *(blank + row for row in rows[1:])]
