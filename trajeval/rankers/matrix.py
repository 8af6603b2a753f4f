"""A score for every location."""

from dataclasses import dataclass, replace

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.column_counting import count_by_columns, top_by_columns
from trajeval.core.counting import NAN_CAUSE, UNRANKED, Masks, count_by_rows, count_many
from trajeval.core.errors import RowError, refuse
from trajeval.core.exclusion import Tap, count_among, is_excluded
from trajeval.core.ranked import Count
from trajeval.core.scores import LazyMatrix, negated, negated_matrix, widened
from trajeval.core.selecting import top_by_rows
from trajeval.core.truth import Truth
from trajeval.rankers.columns import ScoreColumns
from trajeval.rankers.device import MOST_PASSES, DeviceScores
from trajeval.rankers.predictions import Placed

Matrix = Array | LazyMatrix | DeviceScores

_DEEPEST_SELECTION = 2048  # the selected scores come to the host, so there must be few


@dataclass(slots=True)
class ScoreMatrix:
    """`scores` may be lists that have yet to prove equally long, since a row that is ignored need not be."""

    scores: Matrix | Ragged
    columns: ScoreColumns
    nan_last: bool
    excluded: Ragged | None = None
    best: Array | None = None  # the best columns of each row, if they have been selected

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: slice | Array) -> "ScoreMatrix":
        excluded = None if self.excluded is None else self.excluded[rows]
        return ScoreMatrix(self.scores[rows], self.columns, self.nan_last, excluded)

    def without(self, excluded: Ragged) -> "ScoreMatrix":
        return replace(self, excluded=excluded)

    def shortlisted(self, k: int) -> "ScoreMatrix":
        """With the top K selected, which then serves `place` as well as `top`."""
        if not isinstance(self.scores, np.ndarray | DeviceScores):
            return self
        return replace(self, best=self._best(self._with_excluded(k) + 1))

    def _with_excluded(self, depth: int) -> int:
        """How deep to look, for `depth` columns to be left once the excluded ones are taken off."""
        return depth if self.excluded is None else depth + self.excluded.longest()

    def place(self, truth: Truth, depth: int) -> Placed:
        return self.columns.place(truth, self.excluded, lambda row, column: self._place(row, column, depth))

    def _place(self, row: Array, column: Array, depth: int) -> Placed:
        """Count over all columns, and then take the excluded ones off, which spares a copy of the scores."""
        targets = Tap(row, column)
        if self.excluded is None:
            above, tied = self._count(_tapped(self._matrix(), targets), targets, depth)
        else:
            excluded = self.columns.of_lists(self.excluded)
            rivals = Tap(excluded.row_index(), excluded.values)
            matrix = _tapped(_tapped(self._matrix(), targets), rivals)
            above, tied = self._count(matrix, targets, depth, excluded)
            ranked = np.flatnonzero(above >= 0)
            scores = excluded.holding(rivals.scores)
            higher, equal = count_among(scores, row[ranked], targets.scores[ranked], self.nan_last)
            above[ranked] -= higher
            tied[ranked] -= equal
        masked = widened(targets.scores) == -np.inf
        if not np.count_nonzero(masked):
            return Placed(above, tied, {})
        return Placed(above, tied, {Count.MASKED_TRUTH: np.bincount(row[masked], minlength=len(self)) > 0})

    def _count(
        self, matrix: Matrix, targets: Tap, depth: int, excluded: Ragged | None = None
    ) -> tuple[Array, Array]:
        row, column, reach = targets.row, targets.column, self._with_excluded(depth)
        if isinstance(matrix, LazyMatrix):
            if matrix.by_columns:
                return count_by_columns(matrix, row, column, reach, self.nan_last)
        elif (self.best is not None and self.best.shape[1] > reach) or _pays_to_select(matrix, row, reach):
            return self._count_among_best(matrix, targets, reach)
        return self._count_whole_rows(matrix, row, column, depth, excluded)

    def _count_whole_rows(
        self, matrix: Matrix, row: Array, column: Array, depth: int, excluded: Ragged | None = None
    ) -> tuple[Array, Array]:
        if isinstance(matrix, DeviceScores):
            return matrix.count(row, column, self.nan_last)
        return count_by_rows(matrix, row, column, depth, self.nan_last, excluded)

    def _count_among_best(
        self, matrix: Array | DeviceScores, targets: Tap, depth: int
    ) -> tuple[Array, Array]:
        """Whatever is above or equal to a target that beats the last of the best scores is among those."""
        best = _without_nan(_at(matrix, np.arange(len(self))[:, None], self._best(depth + 1)))
        row, scores = targets.row, _without_nan(targets.scores)
        above, equal = count_many(best, row, scores, Masks())
        near = above < depth
        above, tied = np.where(near, above, UNRANKED), np.where(near, equal - 1, 0)
        unsure = np.flatnonzero(near & (scores == best[row, -1]))
        if len(unsure):
            rows, local = np.unique(row[unsure], return_inverse=True)
            above[unsure], tied[unsure] = self._count_whole_rows(
                matrix[rows], local, targets.column[unsure], depth
            )
        return above.astype(np.int64), tied.astype(np.int64)

    def top(self, k: int) -> Ragged:
        best = Ragged.of(self.columns.locations(self._best(self._with_excluded(k))))
        return best if self.excluded is None else best.filter(~is_excluded(best, self.excluded)).head(k)

    def _best(self, k: int) -> Array:
        if self.best is not None and self.best.shape[1] >= min(k, self.columns.width):
            return self.best[:, :k]
        matrix = self._matrix()
        if isinstance(matrix, DeviceScores):
            return matrix.top(k, self.nan_last)
        if isinstance(matrix, LazyMatrix) and matrix.by_columns:
            return top_by_columns(matrix, k, self.nan_last)
        return top_by_rows(matrix, k, self.nan_last)

    def longest(self) -> int:
        return self.columns.width

    def reversed(self) -> "ScoreMatrix":
        scores = self.scores
        if isinstance(scores, Ragged):
            return replace(self, scores=scores.holding(negated(scores.values)))
        if isinstance(scores, DeviceScores):
            return replace(self, scores=scores.negated(), best=None)
        return replace(self, scores=negated_matrix(scores), best=None)

    def _matrix(self) -> Matrix:
        scores, width = self.scores, self.columns.width
        if isinstance(scores, Ragged):
            return scores.matrix() if scores.width == width else self._with_null_rows(scores)
        if scores.shape[1] != width:
            raise RowError(0, f"there are {scores.shape[1]:,} scores, but earlier rows have {width:,}.")
        return scores

    def _with_null_rows(self, lists: Ragged) -> Array:
        """A null list arrives as one NaN, and stands for a row of them. Any other length is an error."""
        width, lengths, values = self.columns.width, lists.lengths, widened(lists.values)
        null = (lengths == 1) & (lists.count(values != values) == 1)
        refuse(
            (lengths != width) & ~null,
            lambda row: (
                f"there are {lengths[row]:,} scores, but earlier rows have {width:,}. Give a score for every "
                "location, or add a 'candidates' column with the id of each score."
            ),
        )
        if not self.nan_last:
            refuse(null, NAN_CAUSE)
        matrix = np.full((len(lists), width), np.nan, values.dtype)
        matrix[~null] = values[lists.spread(~null)].reshape(-1, width)
        return matrix


def _tapped(matrix: Matrix, tap: Tap) -> Matrix:
    if isinstance(matrix, LazyMatrix):
        return tap.on(matrix)
    tap.scores = _at(matrix, tap.row, tap.column)
    return matrix


def _at(matrix: Array | DeviceScores, row: Array, column: Array) -> Array:
    return matrix.at(row, column) if isinstance(matrix, DeviceScores) else matrix[row, column]


def _without_nan(scores: Array) -> Array:
    """With -inf in place of NaN."""
    scores = widened(scores)
    return np.fmax(scores, -np.inf) if scores.dtype.kind == "f" else scores


def _pays_to_select(matrix: Array | DeviceScores, row: Array, depth: int) -> bool:
    """On a device, one pass for the best few scores serves any number of true locations."""
    if not isinstance(matrix, DeviceScores) or depth > min(_DEEPEST_SELECTION, matrix.shape[1] - 1):
        return False
    return bool(np.bincount(row, minlength=1).max() > MOST_PASSES)
