"""From a frame of one input to rows, as the reading says."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError, RowError, quoted_flags, refuse
from trajeval.core.ids import NULL, Labels, is_padding
from trajeval.core.truth import Truth
from trajeval.io.id_lists import Spelling, cell_lists, predicted_ids
from trajeval.io.table import Column, Frame, Request
from trajeval.io.values import (
    as_joined_codes,
    as_joined_labels,
    as_labels,
    as_lists,
    each,
    rows_that_differ,
)
from trajeval.reading.carried import Form, Located
from trajeval.reading.draft import Copy
from trajeval.reading.reading import Reading, Sources
from trajeval.reading.rows import Input, InputFault, Key, Rows


class _Task(NamedTuple):
    """Some columns, and what puts them into rows."""

    columns: tuple[str, ...]
    read: Callable[[Frame, Rows], None]


class Decoder:
    def __init__(self, reading: Reading, input: Input) -> None:
        self.input = input
        self._tasks = list(_tasks(reading, input))
        columns = tuple(dict.fromkeys(name for task in self._tasks for name in task.columns))
        self.request = Request(columns)
        if input is Input.PREDS:
            self.request = Request(columns, reading.layout.scores, reading.rows_per_chunk)

    def decode(self, frame: Frame) -> Rows:
        rows = Rows(frame.rows, {self.input: np.arange(frame.start, frame.start + frame.rows)})
        for task in self._tasks:
            try:
                task.read(frame, rows)
            except RowError as error:
                raise InputFault(self.input, frame.start + error.row, error.cause, task.columns) from None
        return rows


@contextmanager
def naming_files(sources: Sources) -> Iterator[None]:
    """Give a fault in a row of an input the name of its file, and its row there."""
    try:
        yield
    except InputFault as fault:
        raise InputError(fault.at(sources[fault.input].locate(fault.row, fault.columns))) from None


def _tasks(reading: Reading, input: Input) -> Iterator[_Task]:
    carried = reading.carried
    if input is Input.PREDS:
        yield _Task(reading.layout.columns, reading.layout.read)
    if input is reading.truth_input:
        yield _Task(reading.truth.columns, reading.truth.read)
        for copy in reading.copies:
            yield _Task(tuple(copy), partial(_require_same, copy))
    if (key := reading.pairing.keys.get(input, ())) or input is reading.pairing.numbered:
        yield _Task(key, partial(_read_key, key, reading))
    for name, located in carried.columns.items():
        if located.input is input:
            yield _Task(located.selection.columns, partial(_read_carried, name, located))
    for place, read in ((carried.user, _read_user), (carried.time, _read_time)):
        if place and place.input is input:
            yield _Task(place.selection.columns, partial(read, place))
    for shared in reading.shared:
        for side, column in ((shared.one, shared.column), (shared.other, shared.other_column)):
            if side is input:
                yield _Task((column,), partial(_read_shared, input, column, shared.is_list))


def _cells(frame: Frame, columns: Sequence[str]) -> list[Column]:
    return [frame.columns[name] for name in columns]


def _require_same(copy: Copy, frame: Frame, rows: Rows) -> None:
    flags = " or ".join(quoted_flags("--truth-column", name) for name in copy)
    refuse(
        rows_that_differ(*_cells(frame, copy)),
        f"{copy.column!r} and {copy.other!r} differ here, and each could be the truth. Pass {flags}.",
    )


def _read_key(columns: Sequence[str], reading: Reading, frame: Frame, rows: Rows) -> None:
    parts = _cells(frame, columns) or [reading.pairing.first_row + frame.start + np.arange(len(frame))]
    rows.key = Key([as_labels(cells, reading.key_style) for cells in parts])


def _read_user(user: Located, frame: Frame, rows: Rows) -> None:
    rows.user = as_joined_codes(_cells(frame, user.selection.columns))


def _read_time(time: Located, frame: Frame, rows: Rows) -> None:
    rows.time = time.reader.read(_cells(frame, time.selection.columns)).values


def _read_carried(name: str, located: Located, frame: Frame, rows: Rows) -> None:
    cells = _cells(frame, located.selection.columns)
    if located.form is Form.LABELS_PER_STEP:
        rows.step_columns[name] = each(as_labels, as_lists(cells[0]).items)
    elif located.form is Form.NUMBERS:
        rows.columns[name] = _coded_by_value(located.reader.read(cells).values)
    else:
        rows.columns[name] = as_joined_labels(cells)


def _coded_by_value(values: Array) -> Labels:
    """Numbers or times, coded by their float64 bits until their quantiles are known."""
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    numbers = values.astype(np.float64) + 0.0
    return Labels(np.where(np.isnan(numbers), NULL, numbers.view(np.int64)))


def _read_shared(input: Input, column: str, is_list: bool, frame: Frame, rows: Rows) -> None:
    if not is_list:
        rows.shared[input, column] = as_labels(frame.columns[column])
        return
    # One code for each row's list, whatever the order of its ids.
    ids = predicted_ids(cell_lists(frame.columns[column], Spelling()), Spelling())
    ids = ids.holding(ids.values.astype(np.int64))
    rows.shared[input, column] = Labels(Truth(ids.filter(~is_padding(ids.values))).hashes())
