"""Pairing each prediction with its truth: by position both sides stream, and by key the truth is held."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, concat
from trajeval.core.errors import InputError, RowError, quoted_flags, refuse, shown
from trajeval.core.ids import NULL, Index, first_of_each
from trajeval.core.pool import Pool
from trajeval.core.ranked import Count
from trajeval.engine import long
from trajeval.engine.decoding import Decoder
from trajeval.engine.labels import Labelling
from trajeval.engine.state import SeenKeys, State
from trajeval.io.table import Cursor, FirstLine, Frame
from trajeval.reading.reading import Reading, Sources
from trajeval.reading.rows import Input, Key, Rows
from trajeval.reading.rules.pairing import Shared

_BYTES_PER_BUCKET = 1 << 21
_MOST_BUCKETS, _BUCKETS_FOR_A_PIPE = 1024, 64


def repeated_key_cause(name: str) -> str:
    return (
        f"{name} is repeated. Pass `--repeated first` to keep the first row of each key, name columns that "
        "are unique together with --key, or pass `--key none` if they are different rows."
    )


class Piece(NamedTuple):
    """Some predictions, and the same rows of the inputs that pair by position."""

    preds: Frame | Rows  # still to be decoded, unless they are the lines of a long table
    partners: list[Rows]
    is_first: bool


class Held(NamedTuple):
    """An input in memory, with its rows by key or, failing that, by position."""

    input: Input
    rows: Rows  # with no numbers if they are all there, since each one's position is then its number
    key: Key | None = None
    by_key: Index | None = None

    def at(self, positions: Array) -> Rows:
        rows = self.rows[positions]
        rows.numbers.setdefault(self.input, positions)
        return rows


class Pairer:
    """Supplies the paired rows from `start` up to `stop`."""

    def __init__(
        self, reading: Reading, sources: Sources, pool: Pool, start: int = 0, stop: int | None = None
    ) -> None:
        self.reading, self.sources, self.pool, self.start, self.stop = reading, sources, pool, start, stop
        self.decoders = {input: Decoder(reading, input) for input in sources}
        self.regroups = not sources[Input.PREDS].rereadable  # a pipe gives no second try
        self.truth: Held | None = None
        self.meta: Held | None = None
        self._hold_inputs()

    def _hold_inputs(self) -> None:
        reading = self.reading
        if reading.pairing.by_key:
            self.truth = self._hold(Input.TRUTH, by_key=True)
        if Input.META in self.sources and (reading.meta_by_key or self.truth):
            self.meta = self._hold(Input.META, reading.meta_by_key)
        if self.truth and self.meta and not reading.meta_by_key:
            numbers = self.truth.rows.numbers.get(Input.TRUTH)
            true_rows = len(self.truth.rows) if numbers is None else int(numbers.max()) + 1
            self._require_equal(Input.TRUTH, true_rows, Input.META, len(self.meta.rows))

    def _decoded(self, input: Input, start: int = 0) -> Iterator[Rows]:
        decoder = self.decoders[input]
        return self.pool.map(decoder.decode, self.sources[input].frames(decoder.request, self.pool, start))

    def _as_stored(self, truth: Rows) -> Rows:
        """A per-row file holds only the rows that were scored, so its truth must lose the others first."""
        return Labelling(self.reading).settle(truth, Counter()) if self.reading.layout.is_stored else truth

    def _hold(self, input: Input, by_key: bool) -> Held:
        pieces = list(self._decoded(input))
        if not pieces:
            raise InputError(f"{self.sources[input].name}: there are no rows in it.")
        for piece in pieces:
            if by_key:
                self._key_codes(piece, input)
            piece.numbers = {}
        rows = concat(pieces)
        del pieces  # the index can reuse their memory
        if not by_key:
            return Held(input, replace(rows, key=None))
        assert rows.key is not None
        index = Index(rows.key.codes())
        repeat = index.first_repeat()
        if repeat is not None or self.reading.layout.is_stored:  # some rows may have to go
            rows.numbers[input] = np.arange(len(rows))
        if repeat is not None:
            rows = self._one_row_per_key(input, rows, repeat)
        if input is Input.TRUTH:
            rows = self._as_stored(rows)
        if len(rows) < len(index):
            index = Index(self._key_codes(rows, input))
        return Held(input, replace(rows, key=None), rows.key, index)

    def _one_row_per_key(self, input: Input, rows: Rows, repeat: int) -> Rows:
        assert rows.key is not None
        if input is Input.TRUTH and self.reading.truth.is_long:
            return long.row_per_key(self.reading, input, *long.grouped(rows, may_sort=True))
        if self.reading.options.repeated == "first":
            return rows[first_of_each(rows.key.codes())]
        with rows.blame(input):
            raise RowError(repeat, repeated_key_cause(f"the key {rows.key.name(repeat)}"))

    @staticmethod
    def _key_codes(rows: Rows, input: Input) -> Array:
        assert rows.key is not None
        codes = rows.key.codes()
        with rows.blame(input):
            refuse(codes == NULL, "the key is null or empty. Fill it in, or pass `--key none`.")
        return codes

    def pieces(self) -> Iterator[Piece]:
        return self._pieces_of_lines() if self.reading.layout.is_long else self._pieces_of_rows()

    def _pieces_of_lines(self) -> Iterator[Piece]:
        lines, size = self._decoded(Input.PREDS), self.sources[Input.PREDS].size
        buckets = (
            min(1 << (size // _BYTES_PER_BUCKET).bit_length(), _MOST_BUCKETS) if size else _BUCKETS_FOR_A_PIPE
        )
        whole_keys = (
            filter(None, long.in_buckets(lines, buckets)) if self.regroups else long.whole_keys(lines)
        )
        return (Piece(some, [], is_first=not at) for at, some in enumerate(whole_keys))

    def _pieces_of_rows(self) -> Iterator[Piece]:
        source, cursors = self.sources[Input.PREDS], dict[Input, Cursor[Rows]]()
        if Input.TRUTH in self.sources and not self.truth:
            cursors[Input.TRUTH] = Cursor(map(self._as_stored, self._decoded(Input.TRUTH, self.start)))
        if Input.META in self.sources and not self.meta:
            cursors[Input.META] = Cursor(self._decoded(Input.META, self.start))
        for input in cursors:
            rows, other_rows = source.rows, self.sources[input].rows
            if rows is not None and other_rows is not None and not self.reading.layout.is_stored:
                self._require_equal(Input.PREDS, rows, input, other_rows)
        frames = source.frames(self.decoders[Input.PREDS].request, self.pool, self.start, self.stop)
        done = self.start
        for frame in frames:
            partners = []
            for input, cursor in cursors.items():
                partner = cursor.take(len(frame)) or Rows(0, {})
                if len(partner) < len(frame):
                    rows = done + len(frame) + sum(map(len, frames))
                    self._require_equal(Input.PREDS, rows, input, done + len(partner))
                partners.append(partner)
            yield Piece(frame, partners, is_first=not done)
            done += len(frame)
        if self.stop is None:
            for input, cursor in cursors.items():
                self._require_equal(Input.PREDS, done, input, done + cursor.remaining())

    def join(self, piece: Piece, state: State) -> Rows:
        """The rows of a piece, with what every input has for them. Any thread may call this."""
        if isinstance(piece.preds, Frame):
            rows = self.decoders[Input.PREDS].decode(piece.preds)
        else:
            self._key_codes(piece.preds, Input.PREDS)
            rows = long.rows_of_lines(self.reading, piece.preds, self.regroups, state.counts)
        for partner in piece.partners:
            rows.take_over(partner)
        if self.truth and self.truth.by_key is not None:
            codes = self._key_codes(rows, Input.PREDS)
            found = self.truth.by_key.find(codes)
            if found.min() < 0:
                lost, known = np.flatnonzero(found < 0), np.flatnonzero(found >= 0)
                state.counts[Count.WITHOUT_TRUTH] += len(lost)
                state.keys.append(SeenKeys.of(codes[lost], rows.numbers[Input.PREDS][lost]))
                rows, found = rows[known], found[known]
            rows.take_over(self.truth.at(found))
            state.matched.append(found.astype(np.uint32))
        return self._completed(rows)

    def _completed(self, rows: Rows) -> Rows:
        """With the held further columns, and checked for rows that do not belong together."""
        anchor = self.reading.truth_input
        if self.meta and self.meta.by_key is not None and rows.key is not None:
            found = self.meta.by_key.find(rows.key.codes())
            with rows.blame(anchor):
                refuse(found < 0, f"{self.sources[Input.META].name} has no row with this row's key.")
            rows.take_over(self.meta.at(found))
        elif self.meta:
            rows.take_over(self.meta.at(rows.numbers[anchor]))
        for shared in self.reading.shared:
            if shared.one in rows.numbers:
                with rows.blame(shared.one):
                    self._require_agreement(shared, rows)
        rows.shared = {}
        return rows

    def _require_agreement(self, shared: Shared, rows: Rows) -> None:
        own, theirs = rows.shared[shared.one, shared.column], rows.shared[shared.other, shared.other_column]
        is_index = shared.column == self.sources[shared.one].index_column
        column, other = "pandas index" if is_index else shown(shared.column), self.sources[shared.other].name

        def cause(row: int) -> str:
            differs = f"differs from that row of {other}"
            if not shared.is_list:
                differs = f"is {shown(own.name(row))}, but that row of {other} has {shown(theirs.name(row))}"
            return f"its {column} {differs}. The rows are in different orders: {self._ways_to_pair(shared)}."

        refuse(own.codes != theirs.codes, cause)

    def _ways_to_pair(self, shared: Shared) -> str:
        ways = (
            f"save both in one order, or name the columns that pair them with --key{self._key_hint([shared])}"
        )
        return (
            f"{ways}, or pass `--key none` if they do belong together" if shared.can_be_vouched_for else ways
        )

    def _key_hint(self, among: Sequence[Shared]) -> str:
        """The flag for the first of these columns that could be a key."""
        for shared in among:
            is_truth = shared.other_column in self.reading.truth.columns
            is_index = shared.column not in self.sources[shared.one].columns
            has_one_name = names.normal(shared.column) == names.normal(shared.other_column)
            if shared.other is Input.TRUTH and has_one_name and not (shared.is_list or is_truth or is_index):
                return f" (pass {quoted_flags('--key', shared.column)} if that is enough)"
        return ""

    def unpredicted(self, state: State) -> Rows | None:
        """The rows of a held truth that no prediction asked for."""
        if self.truth is None or self.truth.key is None:
            return None
        met = np.zeros(len(self.truth.rows), bool)
        while state.matched:
            met[state.matched.pop()] = True
        if met.all():
            return None
        unmet = np.flatnonzero(~met)
        return self._completed(replace(self.truth.at(unmet), key=self.truth.key[unmet]))

    def key_name(self, code: int) -> str | None:
        """Only a held truth still has the text of a key."""
        if self.truth is None or self.truth.by_key is None or self.truth.key is None:
            return None
        row = int(self.truth.by_key.find(np.array([code]))[0])
        return self.truth.key.name(row) if row >= 0 else None

    def _require_equal(self, one: Input, rows: int, other: Input, other_rows: int) -> None:
        if rows == other_rows:
            return
        first, second = self.sources[one], self.sources[other]
        fix = "Save the same rows in both, or name a column that pairs them with --key"
        fix += self._key_hint([shared for shared in self.reading.shared if shared.other is other])
        longer, extra = (one, rows - other_rows) if rows > other_rows else (other, other_rows - rows)
        if not first.rereadable and rows < other_rows:
            fix = "The stream ended early: check that its producer finished"
        elif self.reading.layout.has_steps:
            fix += ". If one of them is time first, swap its axes so that the batch comes first"
        elif extra == 1 and self.sources[longer].first.first_line is FirstLine.ROW:
            name = self.sources[longer].name
            fix += f". If the first line of {name} is a header, pass `--header {longer}=yes`"
        raise InputError(f"{first.name} has {rows:,} rows, but {second.name} has {other_rows:,}. {fix}.")
