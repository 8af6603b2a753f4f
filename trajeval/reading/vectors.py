"""Columns of vectors: those of the predictions with `--items`, and those of the items themselves."""

from dataclasses import dataclass

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import RowError, refuse
from trajeval.io.score_rows import score_rows, side_by_side
from trajeval.io.table import Frame
from trajeval.rankers.columns import ScoreColumns
from trajeval.rankers.embeddings import Embeddings, ItemVectors
from trajeval.reading.base_layout import Layout, located
from trajeval.reading.profile import Selection
from trajeval.reading.rows import Rows


def vectors_in(frame: Frame, columns: Selection, dimensions: int | None, whose: str) -> Array:
    """A frame's vectors as a matrix. `whose` vectors have `dimensions` numbers, if that is known yet."""
    if columns.is_side_by_side:
        vectors = side_by_side(frame, columns.columns)
    else:
        vectors = score_rows(frame.columns[columns.first])
    lengths = vectors.lengths if isinstance(vectors, Ragged) else np.full(len(vectors), vectors.shape[1])
    wanted = dimensions or int(lengths[0])
    if not wanted:
        raise RowError(0, "the vector is empty.")
    refuse(
        lengths != wanted,
        lambda row: (
            f"the vector's length is {lengths[row]:,}, but that of {whose} is {wanted:,}. Save both whole."
        ),
    )
    return vectors.matrix() if isinstance(vectors, Ragged) else np.asarray(vectors)


@dataclass(frozen=True)
class Vectors(Layout):
    values: Selection
    items: ItemVectors

    @property
    def columns(self) -> tuple[str, ...]:
        return self.values.columns

    @property
    def score_columns(self) -> ScoreColumns:
        return self.items.columns

    def describe(self) -> str:
        items = self.items.search.items
        measure = {"dot": "dot product", "cosine": "cosine", "l2": "distance"}[items.similarity]
        return f"{located('vectors', self.values)} by {measure}{'' if items.bias is None else ' and bias'}"

    def read(self, frame: Frame, rows: Rows) -> None:
        dimensions = self.items.search.items.dimensions
        vectors = vectors_in(frame, self.values, dimensions, f"those in {self.items.name}")
        rows.predictions = Embeddings(vectors, self.items)
