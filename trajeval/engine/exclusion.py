"""Which ids each row leaves out of its ranking."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat, offsets_of, runs
from trajeval.core.errors import InputError, RowError, refuse
from trajeval.core.exclusion import union
from trajeval.core.ids import NULL, Index, combine, looks_hashed, sort_order
from trajeval.core.pool import Pool
from trajeval.core.truth import Truth
from trajeval.engine.census import Census
from trajeval.io.files import one_version
from trajeval.io.source import Source
from trajeval.io.table import Frame, Request
from trajeval.io.values import as_joined_codes, as_labels, codes_of
from trajeval.reading.exclude import ExcludeReading
from trajeval.reading.exclude_owners import Owner, Ownership
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Input, Rows
from trajeval.reading.whole import blaming

_CHOOSE = (
    "Pass `--exclude-by row` if it has the scored rows in their order, or `--exclude-by user` if row 7 is "
    "that of the user 7."
)


@dataclass(frozen=True)
class ExcludedSets:
    """The input `--exclude`."""

    name: str
    ids: Ragged
    ownership: Ownership
    owners: Index | None  # None if the sets go by their numbers
    anchor: Input  # whose positions count

    def __len__(self) -> int:
        return len(self.ids)

    def of(self, rows: Rows, counts: Counter[str]) -> Ragged:
        found = self._owners_of(rows)
        if self.owners is not None:
            found = self.owners.find(found)
            counts[Census.FOUND_IN_EXCLUDE] += int(np.count_nonzero(found >= 0))
        else:
            what = "user" if self.ownership.owner is Owner.USER else "row"
            cause = f"{self.name} has {len(self):,} rows, and so none for this {what}."
            refuse(found.view(np.uint64) >= len(self), cause)
        if found[0] >= 0 and (np.diff(found) == 1).all():  # a slice needs no copy
            return self.ids[int(found[0]) : int(found[-1]) + 1]
        if found.min() >= 0:
            return self.ids[found]
        sets, lengths = self.ids[found[found >= 0]], np.where(found >= 0, self.ids.lengths[found], 0)
        return Ragged(sets.values, offsets_of(lengths))

    def _owners_of(self, rows: Rows) -> Array:
        # A row with no prediction lacks the predictions' columns.
        users = np.full(len(rows), NULL) if rows.user is None else rows.user
        if self.ownership.owner is Owner.KEY:
            return np.full(len(rows), NULL) if rows.key is None else rows.key.codes()
        if self.ownership.owner is Owner.USER:
            return users
        numbers = rows.numbers[self.anchor]
        if self.ownership.agrees_with_users:
            refuse(
                users != numbers,
                f"its user is not its row number, and {self.name} may go by either. {_CHOOSE}",
            )
        return numbers

    def check(self, counts: Counter[str]) -> None:
        if self.owners is not None and not counts[Census.FOUND_IN_EXCLUDE]:
            owner = "key" if self.ownership.owner is Owner.KEY else "user"
            raise InputError(
                f"{self.name}: none of its {owner}s is that of a scored row, so it excludes nothing. Spell "
                f"the {owner}s alike in both inputs."
            )


@dataclass(frozen=True)
class Exclusion:
    """What `--exclude`, `--exclude-seen` and `--exclude-id` leave out."""

    sets: tuple[ExcludedSets, ...] = ()
    seen: Callable[[Rows], Ragged] | None = None
    for_all: tuple[int, ...] = ()  # ascending
    usual_size: int = 0  # about how many ids a row leaves out
    in_batches: bool = False  # each batch of an `Evaluator` adds its own sets

    def __bool__(self) -> bool:
        return bool(self.sets or self.seen or self.for_all or self.in_batches)

    def of(self, rows: Rows, counts: Counter[str]) -> Ragged:
        """Each row's excluded ids, distinct and ascending."""
        parts = [sets.of(rows, counts) for sets in self.sets]
        if self.seen:
            parts.append(self.seen(rows))
        if self.for_all:
            parts.append(Ragged.of(np.tile(self.for_all, (len(rows), 1))))
        return union(parts)


class _Lines(NamedTuple):
    ids: Ragged
    owners: Array | None


def read_sets(
    source: Source, how: ExcludeReading, ownership: Ownership, reading: Reading, pool: Pool
) -> ExcludedSets:
    """All of an input of excluded ids. The lines of one key or user make one set."""
    source = source.viewed(how.view)
    selection = ownership.columns or ownership.in_order_of
    owner_columns = selection.columns if selection else ()

    ignored = codes_of(reading.options.protocol()["ignore_label"])

    def decode(frame: Frame) -> _Lines:
        with blaming(source, frame.start):
            ids = _ids_in(frame, how, ignored)
            _require_known(ids, reading)
            return _Lines(ids, _owner_codes(frame, owner_columns, ownership.owner, reading))

    request = Request(tuple(dict.fromkeys((*how.layout.columns, *owner_columns))))
    with one_version(source.watched):
        pieces = list(pool.map(decode, source.frames(request, pool)))
    if not pieces:
        raise InputError(f"{source.name}: there are no rows in it.")
    ids, owners = concat([piece.ids for piece in pieces]), concat([piece.owners for piece in pieces])
    del pieces
    if owners is not None and ownership.in_order_of:
        _require_in_order(source, owners)
        owners = None
    if ownership.goes_by_row_numbers:
        owners = as_labels(reading.pairing.first_row + np.arange(len(ids)), reading.key_style).codes
    index = None if owners is None else Index(owners)
    if owners is not None and index is not None and index.first_repeat() is not None:
        order = sort_order(index.find(owners))
        bounds = runs(owners[order]).offsets
        ids, index = Truth(ids[order].merged(bounds)).cleaned().ids, Index(owners[order[bounds[:-1]]])
    return ExcludedSets(source.name, ids, ownership, index, reading.truth_input)


def _require_in_order(source: Source, owners: Array) -> None:
    """Numbers that do not rise from line to line may name the rows, as well as the lines' positions do."""
    if not looks_hashed(int(owners[0])):
        with blaming(source, first_row=1):
            refuse(
                np.diff(owners) <= 0,
                f"its users or keys do not rise, and the scored rows have none. {_CHOOSE}",
            )


def _ids_in(frame: Frame, how: ExcludeReading, ignored: Array) -> Ragged:
    rows = Rows(len(frame), {})
    try:
        how.layout.read(frame, rows)
    except RowError as error:  # the layout takes it for a truth
        raise RowError(error.row, error.cause.replace("--truth-kind", "--exclude-kind")) from None
    assert rows.truth is not None
    listed = rows.truth if how.is_graded else Truth(rows.truth.ids)
    if len(ignored):
        listed = listed.filter(~np.isin(listed.ids.values, ignored))
    return listed.cleaned().ids


def _owner_codes(frame: Frame, columns: tuple[str, ...], owner: Owner, reading: Reading) -> Array | None:
    if not columns:
        return None
    cells = [frame.columns[name] for name in columns]
    if owner is not Owner.KEY:
        codes = as_joined_codes(cells)
    else:
        codes = combine([as_labels(column, reading.key_style).codes for column in cells])
    refuse(codes == NULL, f"its {columns[0]!r} is empty. Fill it in, or drop the row.")
    return codes


def _require_known(ids: Ragged, reading: Reading) -> None:
    """An id with no score column shows that the inputs number their locations differently."""
    columns = reading.layout.score_columns
    if columns is None or reading.options.unknown == "miss" or not (lost := columns.lacks(ids.values)).any():
        return
    code = int(ids.values[lost.argmax()])
    name = "an excluded id" if looks_hashed(code) else f"the excluded id {code}"
    raise RowError(
        int(ids.row_of(lost.argmax())),
        f"{name} is none of the {columns.width:,} scored locations. Number them alike (--label-base, "
        "--vocab), or pass `--unknown miss` to pass over such ids.",
    )
