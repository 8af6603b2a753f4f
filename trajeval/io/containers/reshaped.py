"""Arrays as a view asks for them: a matrix as numbered columns, or sequences that have time first."""

from collections.abc import Iterator

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError
from trajeval.core.pool import Pool
from trajeval.io.containers.dense import Stored
from trajeval.io.files import File
from trajeval.io.table import UNNAMED, Column, Field, Frame, Request, Table, View, column_numbers


class NumberedMatrix(Table):
    """The columns of a bare matrix as 1, 2, ..., and N- for those from the Nth on."""

    def __init__(self, matrix: Table, view: View) -> None:
        self.matrix, self.name, self.container = matrix, matrix.name, matrix.container
        self.rows, self.rereadable, whole = matrix.rows, matrix.rereadable, matrix.fields[UNNAMED]
        single = Field(whole.kind, 0, whole.type.partition("[")[0])
        columns = column_numbers(matrix.matrix_width, view.rests)
        self._numbers = dict(zip(view.names or columns, columns, strict=False))  # of each name
        self.fields = {
            name: single._replace(depth=1) if number.endswith("-") else single
            for name, number in self._numbers.items()
            if int(number.removesuffix("-")) <= matrix.matrix_width
        }

    def viewed(self, view: View) -> Table:
        return self.matrix.viewed(view)

    def frames(self, request: Request, pool: Pool, start: int = 0) -> Iterator[Frame]:
        for frame in self.matrix.frames(request._replace(columns=(UNNAMED,), scores=()), pool, start):
            matrix = np.asarray(frame.columns[UNNAMED])
            if matrix.shape[1] != self.matrix.matrix_width:
                raise InputError(f"{self.name}: its arrays differ in their number of columns.")
            columns = {name: _part(matrix, self._numbers[name]) for name in request.columns}
            yield Frame(columns, len(frame), frame.start)


def _part(matrix: Array, name: str) -> Column:
    at = int(name.removesuffix("-")) - 1
    return np.ascontiguousarray(matrix[:, at:] if name.endswith("-") else matrix[:, at])


def swapped(array: Array, view: View) -> Array:
    """The array with its batch first."""
    return array.swapaxes(0, 1) if array.ndim in view.time_first else array


class TimeFirstFile(Table):
    """Arrays of (steps, batch, ...) in an NPY file, read a few whole sequences at a time."""

    container, axes_swapped = "NPY", True

    def __init__(self, file: File, arrays: list[Stored]) -> None:
        self.name, self.file, self.arrays = file.name, file, arrays
        first = arrays[0]
        if not file.seekable or any(one.fortran or len(one.shape) != len(first.shape) for one in arrays):
            raise InputError(
                f"{self.name}: --time-first needs a file of like arrays in C order, and no pipe."
            )
        self.rows = sum(stored.shape[1] for stored in arrays)
        self.fields = {UNNAMED: Field.of_array(first.dtype, (self.rows, first.shape[0], *first.shape[2:]))}

    def frames(self, request: Request, pool: Pool, start: int = 0) -> Iterator[Frame]:
        with self.file.open() as stream:
            for stored in self.arrays:
                steps, batch, *rest = stored.shape
                step_bytes = stored.row_bytes // batch
                Stored(self.name, stored.dtype, (batch, steps, *rest)).check(None)
                size = request.step(steps * step_bytes)
                for at in range(0, batch, size):
                    pieces = []
                    for step in range(steps):
                        before = (step * batch + at) * step_bytes
                        stream.seek(stored.offset + before)
                        piece = np.empty((min(size, batch - at), *rest), stored.dtype)
                        pieces.append(stored.fill(stream, piece, before))
                    yield Frame({UNNAMED: np.stack(pieces, axis=1)}, len(pieces[0]))
