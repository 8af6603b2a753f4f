"""Supplying rows from plain arrays, with none of the work that files and tables need."""

from collections.abc import Mapping, Sequence

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError
from trajeval.core.pool import Pool
from trajeval.engine.decoding import Decoder
from trajeval.engine.pipeline import Pipeline
from trajeval.engine.state import State
from trajeval.io.containers.memory import piece_rows
from trajeval.io.table import UNNAMED, Frame
from trajeval.rankers.device import DeviceScores
from trajeval.reading.rows import Input, InputFault, Rows

PlainArray = Array | DeviceScores


class ArrayFeeder:
    """For predictions and a truth that are bare arrays, and further columns that are arrays too."""

    def __init__(self, pipeline: Pipeline, columns: Mapping[Input, Sequence[str]]) -> None:
        self.pipeline = pipeline
        self.columns = {input: list(names) for input, names in columns.items()}
        self.decoders = {input: Decoder(pipeline.reading, input) for input in columns}

    @staticmethod
    def of(pipeline: Pipeline, columns: Mapping[Input, Sequence[str]]) -> "ArrayFeeder | None":
        """None if the inputs that the reading was made for are tables."""
        for input in (Input.PREDS, Input.TRUTH):
            if input in columns and list(columns[input]) != [UNNAMED]:
                return None
        if any(view.numbered or view.time_first for view in pipeline.reading.views.values()):
            return None
        return None if pipeline.reading.shared else ArrayFeeder(pipeline, columns)

    def takes(self, has_truth: bool, further_columns: list[str]) -> bool:
        """Whether a batch has the arrays that the first one had."""
        had_truth, had_columns = Input.TRUTH in self.columns, self.columns.get(Input.META, [])
        return has_truth == had_truth and further_columns == had_columns

    def state_of(self, arrays: list[PlainArray], pool: Pool, look_for_mistakes: bool) -> State:
        """`arrays` are equally long, and in the order of the columns."""
        try:
            return self._in_pieces(arrays, pool, look_for_mistakes)
        except InputFault as fault:
            raise InputError(fault.at(f"{fault.input}, row {fault.row} (counting from 0)")) from None

    def _in_pieces(self, arrays: list[PlainArray], pool: Pool, look_for_mistakes: bool) -> State:
        first, rows = arrays[0], len(arrays[0])
        piece_size = rows  # a device has its own threads
        if not isinstance(first, DeviceScores):
            piece_size = piece_rows(rows, first.nbytes, self.pipeline.reading.rows_per_chunk)
        if piece_size >= rows:  # a small batch is quicker without threads
            return self.pipeline.step(self._decoded(arrays, 0), look_for_mistakes=look_for_mistakes)

        def state_from(start: int) -> State:
            piece = self._decoded([array[start : start + piece_size] for array in arrays], start)
            return self.pipeline.step(piece, look_for_mistakes=look_for_mistakes and start == 0)

        total = State()
        for state in pool.map(state_from, range(0, rows, piece_size)):
            self.pipeline.merge(total, state)
        return total

    def _decoded(self, arrays: list[PlainArray], start: int) -> Rows:
        """The rows that the arrays hold, numbered from `start`."""
        size, remaining = len(arrays[0]), iter(arrays)
        decoded = []
        for input, names in self.columns.items():
            frame = Frame({name: next(remaining) for name in names}, size, start)
            decoded.append(self.decoders[input].decode(frame))
        rows = decoded[0]
        for other in decoded[1:]:
            rows.take_over(other)
        return rows
