"""The rows that a baseline is to predict."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import concat
from trajeval.core.errors import InputError
from trajeval.core.ids import NULL, Index, Labels
from trajeval.core.pool import Pool
from trajeval.engine import long
from trajeval.engine.decoding import Decoder
from trajeval.reading.carried import Finder, Located
from trajeval.reading.draft import Draft
from trajeval.reading.reading import Reading, freeze
from trajeval.reading.rows import Input, Rows


class Whereabouts(NamedTuple):
    """The columns that say whose a row is, when it is, and which place its user is in."""

    user: Located | None
    time: Located | None
    current: Located | None

    @staticmethod
    def of(draft: Draft, needs_user: bool) -> "Whereabouts":
        finder, holder = Finder(draft), draft.holder
        found = Whereabouts(
            finder.role("user", names.USER), finder.time(), finder.role("current", names.CURRENT)
        )
        if found.user is None and needs_user:
            raise InputError(
                f"{holder.name}: this baseline needs a 'user_id' column, but {holder.source.listing()}."
            )
        assert draft.truth
        if found.current and set(found.current.selection.columns) & set(draft.truth.columns):
            raise InputError(
                f"{holder.name}: {found.current.selection} is the truth, so it cannot be the current place "
                "too."
            )
        return found

    def added_to(self, reading: Reading, *further: Located) -> Reading:
        """A reading whose rows bring these columns, and any further ones."""
        places = {str(place.selection): place for place in (self.current, *further) if place}
        columns = reading.carried.columns | places
        return replace(
            reading, carried=replace(reading.carried, columns=columns, user=self.user, time=self.time)
        )

    def current_in(self, rows: Rows) -> Labels | None:
        return rows.columns[str(self.current.selection)] if self.current else None


class Targets:
    """A truth in memory, in its own order: each row's user, time and true ids, and where the user is."""

    def __init__(self, rows: Rows, input: Input, labels: Labels | None, current: Labels | None) -> None:
        """`labels` are the true ids, if each row has one."""
        assert rows.truth is not None
        self._rows, self._input, self.labels, self.current, self.times = (
            rows,
            input,
            labels,
            current,
            rows.time,
        )
        with self.blame():
            self.true_ids = rows.truth.cleaned().ids
        self.users = np.full(len(rows), NULL) if rows.user is None else rows.user

    def __len__(self) -> int:
        return len(self._rows)

    def blame(self) -> AbstractContextManager[None]:
        return self._rows.blame(self._input)


def read_targets(draft: Draft, where: Whereabouts, pool: Pool) -> tuple[Targets, dict[str, Labels]]:
    """The rows of a truth that is read alone, and the columns that identify them."""
    reading = freeze(draft, keeps_rows=True)
    identity = list(reading.carried.columns)
    label = draft.truth_columns.ids if reading.truth.one_label else None
    reading = where.added_to(reading, *([Located(Input.TRUTH, label)] if label else []))
    decoder = Decoder(reading, Input.TRUTH)
    rows = concat(list(pool.map(decoder.decode, draft.holder.source.frames(decoder.request, pool))))
    if reading.truth.is_long and rows.key and Index(rows.key.codes()).first_repeat() is not None:
        rows.columns.pop(str(label), None)  # a set names no one place for the next row to start from
        rows = long.row_per_key(reading, Input.TRUTH, *long.grouped(rows, may_sort=True))
    targets = Targets(
        rows, Input.TRUTH, rows.columns.get(str(label)) if label else None, where.current_in(rows)
    )
    return targets, {name: rows.columns[name] for name in identity}
