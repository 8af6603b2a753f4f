"""One input, with facts about its columns and the roles that flags give them."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, lazy
from trajeval.core.errors import InputError, RowError, listed, quoted_flags, shown
from trajeval.core.ids import Index, combine
from trajeval.io.source import Source
from trajeval.io.table import Column, Frame
from trajeval.io.values import as_labels
from trajeval.options import Assignment, Options
from trajeval.reading.asked_columns import with_asked_columns
from trajeval.reading.column_profile import ColumnProfile
from trajeval.reading.rows import Input

NONE = "none"

_TRUTH_ROLES = ("label", "grade")
_ROLES = {
    Input.PREDS: ("key", "user", "time", "ranking", "candidates", "score", "rank", "location", "embedding"),
    Input.TRUTH: ("key", "user", "time", "location", "current", *_TRUTH_ROLES),
    Input.META: ("key", "user", "time"),
    Input.HISTORY: ("user", "time", "location"),
    Input.LOCATIONS: ("location", "lat", "lon", "point"),
    Input.VOCAB: ("location", "position"),
    Input.ITEMS: ("location", "embedding", "bias"),
    Input.BIAS: ("location", "bias"),
    Input.EXCLUDE: ("key", "user", "location", *_TRUTH_ROLES),
}
_ROLES_OF_POINTS = ("user", "day", "time", "x", "y", "lat", "lon", "location")
_ROLES_OF_ONE_COLUMN = ("grade", "rank", "lat", "lon", "point", "position", "bias", "day", "x", "y")


class Selection(NamedTuple):
    """The columns that have one role. With `joined`, they make up one value, as x and y do a grid cell."""

    columns: tuple[str, ...]
    joined: bool = False

    @staticmethod
    def of(column: str) -> "Selection":
        return Selection((column,))

    @property
    def first(self) -> str:
        return self.columns[0]

    @property
    def is_side_by_side(self) -> bool:
        """Whether each column is one entry of a list."""
        return len(self.columns) > 1 and not self.joined

    def __str__(self) -> str:
        if self.is_side_by_side and len(self.columns) > 2:
            return f"{self.columns[0]} to {self.columns[-1]}"
        return ("+" if self.joined else " and ").join(self.columns)


class Profile:
    """`holds_truth` says that predictions have no truth file beside them, `holds_points` a trajectory."""

    def __init__(
        self,
        source: Source,
        input: Input,
        options: Options,
        holds_truth: bool = False,
        holds_points: bool = False,
    ) -> None:
        self.input, self.options, self.holds_truth = input, options, holds_truth
        self._roles = _ROLES_OF_POINTS if holds_points else _ROLES[input]
        self._assignments = list(self._assignments_for())
        self._as_opened = source
        if input in options.header:
            source = source.with_header(options.header[input])
        self.source, self.by_number = with_asked_columns(
            source, input, options, self.asked_names, self._assignments
        )
        self.name = source.name
        self._columns: dict[str, ColumnProfile] = {}

    def with_header(self, present: bool) -> "Profile":
        return Profile(self._as_opened.with_header(present), self.input, self.options, self.holds_truth)

    def _assignments_for(self) -> Iterator[Assignment]:
        """Those that may be meant for this input, the most specific last."""
        options, roles = self.options, self._roles + (_TRUTH_ROLES if self.holds_truth else ())
        short = [Assignment(None, "key", "+".join(options.key))] if options.key else []
        if "label" in roles:
            for role, column in zip(_TRUTH_ROLES, dict.fromkeys(options.truth_column), strict=False):
                short.append(Assignment(self.input, role, column))
        if options.current_column:
            short.append(Assignment(Input.TRUTH, "current", options.current_column))
        for assignment in [*short, *sorted(options.columns, key=lambda one: one.input is not None)]:
            about_truth = self.holds_truth and assignment.input == Input.TRUTH
            if assignment.role in roles and (assignment.input in (None, self.input) or about_truth):
                yield assignment

    @lazy
    def asked_names(self) -> list[str]:
        """Every name by which an option may mean a column of this input."""
        options = self.options
        asked = [assignment.column for assignment in self._assignments]
        asked += options.pred_column if self.input is Input.PREDS else ()
        asked += [name.rpartition(":")[0] for name in options.by]
        asked += filter(None, [*options.by, options.average_by, options.cluster])
        return [name for text in asked for name in (text, *re.split(r"[+,]", text)) if name]

    # ---- columns

    def column(self, name: str) -> ColumnProfile:
        if name not in self._columns:
            table = self.source.first

            def read() -> Column:
                return self.head(name).columns[name]

            field = self.source.fields[name]
            verbatim = table.verbatim_ids and names.is_among(name, names.KEY + names.LOCATION)
            self._columns[name] = ColumnProfile(name, field, read, table.typed, verbatim)
        return self._columns[name]

    def head(self, *columns: str) -> Frame:
        return self.source.head(tuple(dict.fromkeys(columns)))

    def usable(self, name: str) -> ColumnProfile:
        """The profile of a column that is about to be used, and so must be readable."""
        column = self.column(name)
        if column.shape and column.fault:
            raise InputError(f"{self.source.locate(column.fault.row, [name])}: {column.fault.cause}")
        return column

    def codes(self, *columns: str) -> Array | None:
        """One code for each of the first rows, or None if these columns cannot name a row."""
        frame = self.head(*columns)
        try:
            return combine([as_labels(frame.columns[name]).codes for name in columns])
        except RowError:
            return None

    def repeats(self, *columns: str) -> bool:
        """Whether the first rows show that these columns are no key."""
        codes = self.codes(*columns)
        return codes is None or Index(codes).first_repeat() is not None

    def varies_within(self, key: Iterable[str], column: str) -> bool:
        """Whether the first rows show a key with two values of a column."""
        keys, pairs = self.codes(*key), self.codes(*key, column)
        return keys is None or pairs is None or len(np.unique(pairs)) > len(np.unique(keys))

    # ---- roles

    def select(self, text: str) -> Selection | None:
        """The columns that a flag's value names: one, several joined by +, a list, or a pattern."""
        source = self.source
        if (column := source.find(text)) is not None:
            return Selection.of(column)
        if text.lower() == NONE:
            return Selection(())
        parts = [source.find(part) for part in text.split("+")]
        if None not in parts:
            return Selection(tuple(part for part in parts if part is not None), joined=True)
        matched = [self.matching(part.strip()) for part in text.split(",")]
        return (
            Selection(tuple(dict.fromkeys(name for some in matched for name in some)))
            if all(matched)
            else None
        )

    def matching(self, pattern: str) -> list[str]:
        if (column := self.source.find(pattern)) is not None:
            return [column]
        fits = re.compile(fnmatch.translate(pattern), re.IGNORECASE).match
        columns = self.source.columns
        if pattern == "*":
            columns = [name for name in columns if not names.is_among(name, names.KNOWN)]
        return [name for name in columns if name and fits(name)]

    @lazy
    def assigned(self) -> dict[Assignment, Selection]:
        """The flags that name columns of this input."""
        found = {}
        for assignment in self._assignments:
            selection = self.select(assignment.column)
            if selection is None and assignment.input is not None:
                raise self.lacks(assignment.column, f"the {assignment.role}")
            if selection is None:
                continue
            if len(selection.columns) > 1 and assignment.role in _ROLES_OF_ONE_COLUMN:
                raise InputError(f"{self.name}: the {assignment.role} is one column, not {selection}.")
            found[assignment] = selection
        return found

    def given(self, role: str) -> Selection | None:
        """What the flags say has a role. With `none`, that is no column."""
        said = [selection for assignment, selection in self.assigned.items() if assignment.role == role]
        return said[-1] if said else None

    def named(self, wanted: Iterable[str]) -> list[str]:
        """The columns with these names, but for those that a flag has given a role."""
        taken = {name for selection in self.assigned.values() for name in selection.columns}
        return [name for name in self.source.named(wanted) if name not in taken]

    def choices(self, role: str, wanted: Iterable[str]) -> list[Selection]:
        """What could have a role: by a flag, or else by name."""
        given = self.given(role)
        if given is None:
            # A key may hold the user or the time, which then still are those.
            found = self.source.named(wanted) if role in ("user", "time") else self.named(wanted)
            plainer = [name for name in found if not names.is_among(name, names.RARER)]
            return [Selection.of(name) for name in plainer or found]
        return [given] if given.columns else []

    def only(self, role: str, wanted: Iterable[str]) -> Selection | None:
        """The one choice for a role."""
        choices = self.choices(role, wanted)
        if len(choices) > 1:
            flags = " or ".join(quoted_flags(*self.flags(role, str(choice))) for choice in choices)
            raise InputError(
                f"{self.name}: {listed(map(str, choices))} could each be the {role}. Pass {flags}."
            )
        return choices[0] if choices else None

    def flags(self, role: str, column: str) -> tuple[str, ...]:
        return ("--columns", f"{self.input}.{role}={column}")

    def lacks(self, column: str, what: str) -> InputError:
        return InputError(
            f"{self.name}: no column {shown(column)} is there to be {what}; {self.source.listing()}."
        )


def require_assigned(
    options: Options, profiles: Iterable[Profile], used_elsewhere: Iterable[Assignment] = ()
) -> None:
    """Refuse a `--columns` that no input could use."""
    profiles = list(profiles)
    used = {assignment for profile in profiles for assignment in profile.assigned}.union(used_elsewhere)
    for assignment in options.columns:
        if assignment not in used:
            scope = f"{assignment.input}." if assignment.input else ""
            columns = "; ".join(f"in {profile.name}, {profile.source.listing()}" for profile in profiles)
            raise InputError(
                f"{quoted_flags('--columns', f'{scope}{assignment.role}={assignment.column}')}: no input has "
                f"that column and a use for that role ({columns})."
            )
