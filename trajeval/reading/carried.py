"""The columns that travel with the rows: to slice, average, cluster and identify them by."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

from trajeval.core import names
from trajeval.core.errors import InputError, shown
from trajeval.io.times import NUMBERS, TimeReader
from trajeval.metrics.tallies import Grouping
from trajeval.options.values import EDGES
from trajeval.reading.draft import Draft
from trajeval.reading.profile import NONE, Profile, Selection
from trajeval.reading.rows import Input
from trajeval.reading.times import time_reader

HISTORY_SLICES = ("visit", "popularity", "activity")


class Form(Enum):
    LABELS = auto()
    LABELS_PER_STEP = auto()
    NUMBERS = auto()  # to be put in buckets


class Located(NamedTuple):
    input: Input
    selection: Selection
    form: Form = Form.LABELS
    reader: TimeReader = TimeReader()  # of a time, or of numbers for buckets


class Bucketed(NamedTuple):
    column: str
    buckets: int
    is_time: bool
    edges: tuple[float, ...] = ()  # between the buckets; with none, they are quantiles


@dataclass(frozen=True)
class Carried:
    """`columns` and `bucketed` go by the names that were asked for."""

    columns: dict[str, Located]
    bucketed: dict[str, Bucketed]
    grouping: Grouping
    generated: tuple[str, ...]  # of the sequence and step numbers, those that are wanted
    from_history: tuple[str, ...]
    lacking: dict[str, str]  # the error for each column that no input has
    user: Located | None  # if the history or an exclusion needs them
    time: Located | None

    @property
    def names(self) -> list[str]:
        return [*self.columns, *self.generated, *self.from_history]


class Finder:
    """Looks for columns in the truth, then in the further columns, then in the predictions."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.options = draft, draft.options
        inputs = (Input.TRUTH, Input.META, Input.PREDS)
        self.profiles = [draft.profiles[input] for input in inputs if input in draft.profiles]
        self.columns: dict[str, Located] = {}
        self.bucketed: dict[str, Bucketed] = {}
        self.generated: list[str] = []
        self.lacking: dict[str, str] = {}

    def find(self, name: str) -> Located | None:
        for profile in self.profiles:
            if (column := profile.source.find(name)) is not None:
                return self._located(profile, Selection.of(column))
        return None

    def role(self, role: str, wanted: Iterable[str]) -> Located | None:
        flagged = [profile for profile in self.profiles if profile.given(role) is not None]
        for profile in flagged or self.profiles:
            if selection := profile.only(role, wanted):
                return self._located(profile, selection)
        return None

    def time(self) -> Located | None:
        found = self.role("time", names.TIME)
        return found and found._replace(reader=time_reader(self.draft.profiles[found.input], found.selection))

    def _located(self, profile: Profile, selection: Selection) -> Located:
        per_step = self.draft.has_steps and profile.column(selection.first).depth
        return Located(profile.input, selection, Form.LABELS_PER_STEP if per_step else Form.LABELS)

    def carry(self, name: str, flag: str = "") -> None:
        """Have a column travel with the rows. If none has this name, `flag` is what asked for it."""
        buckets = re.fullmatch(rf"(.+)(?::[0-9]{{1,6}}|{EDGES}.*)", name)
        if found := self.find(name):
            self.columns[name] = found
        elif buckets and (found := self.find(buckets[1])):
            if flag != "--by":
                raise InputError(
                    f"{flag}: {shown(name)} asks for buckets, which are for slices. Name a column of groups."
                )
            self._carry_in_buckets(name, found, buckets[1])
        elif self.draft.has_steps and name in (names.SEQUENCE, names.STEP):
            self.generated += [] if name in self.generated else [name]
        else:
            self.lacking[name] = self.lacks(name, flag)

    def _carry_in_buckets(self, name: str, found: Located, column: str) -> None:
        try:
            reader = time_reader(self.draft.profiles[found.input], found.selection)
        except InputError as error:
            raise InputError(f"--by {name} needs numbers or times. {error}") from None
        self.columns[name] = found._replace(form=Form.NUMBERS, reader=reader)
        self.bucketed[name] = _buckets_of(name, column, is_time=reader.kind != NUMBERS)

    def carry_role(self, role: str, wanted: Iterable[str]) -> str | None:
        found = self.role(role, wanted)
        if found:
            self.columns[str(found.selection)] = found
        return str(found.selection) if found else None

    def carry_identity(self) -> None:
        """What a file with a line per row needs to say which row it is."""
        for profile in self.profiles:
            if key := self.draft.pairing.keys.get(profile.input):
                self.columns |= {name: Located(profile.input, Selection.of(name)) for name in key}
                break
        for profile in self.profiles:
            if users := profile.choices("user", names.USER):
                self.columns |= {str(user): self._located(profile, user) for user in users}
                break
        for name in (names.SEQUENCE, names.STEP) if self.draft.has_steps else ():
            self.carry(name)

    def cluster(self) -> str | None:
        """As the flag says; else by the user if there is one, else by sequence, else by row."""
        chosen = self.options.cluster
        if chosen and chosen.lower() == NONE:
            return None
        if chosen:
            self.carry(chosen, "--cluster")
            return chosen
        if not self.options.ci:
            return None
        user = self.carry_role("user", names.USER)
        if user is None and self.draft.has_steps:
            self.carry(names.SEQUENCE)
            return names.SEQUENCE
        return user

    def lacks(self, name: str, flag: str) -> str:
        listing = "; ".join(f"in {profile.name}, {profile.source.listing()}" for profile in self.profiles)
        history = " or pass --history" if name in HISTORY_SLICES else ""
        return f"{flag}: no input has a column {shown(name)} ({listing}). Bring it with --meta{history}."


def _buckets_of(name: str, column: str, is_time: bool) -> Bucketed:
    """What `COLUMN:4` or `COLUMN:edges=1,5` asks for."""
    suffix = name.removeprefix(column)
    if not suffix.startswith(EDGES):
        if (count := int(suffix[1:])) < 2:
            raise InputError(f"--by {name}: give at least 2 buckets.")
        return Bucketed(column, count, is_time)
    edges = [_edge(word, is_time) for word in suffix.removeprefix(EDGES).split(",")]
    if not all(map(math.isfinite, edges)) or edges != sorted(set(edges)):
        wanted = "dates, as in 2012-05-01,2012-06-01T12:00" if is_time else "numbers, as in 1,5,10"
        raise InputError(f"--by {name}: the edges of {shown(column)} must be rising {wanted}.")
    return Bucketed(column, len(edges) + 1, is_time, tuple(edges))


def _edge(word: str, is_time: bool) -> float:
    """A number, or a time in seconds; NaN if it is none. A time with no zone is in UTC, as a column's is."""
    try:
        if not is_time:
            return float(word)
        moment = datetime.fromisoformat(word)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def find_carried(draft: Draft, keeps_rows: bool, needs_user: bool = False) -> Carried:
    finder, options = Finder(draft), draft.options
    by = tuple(dict.fromkeys(options.by))
    from_history: tuple[str, ...] = ()
    if options.history is not None:  # a column of one's own with such a name wins
        from_history = tuple(name for name in by if name.lower() in HISTORY_SLICES and not finder.find(name))
    if keeps_rows:
        finder.carry_identity()
    for name in by:
        if name not in from_history:
            finder.carry(name, "--by")
    if options.average_by:
        finder.carry(options.average_by, "--average-by")
    grouping = Grouping(by, options.average_by, finder.cluster(), options.ci)
    if options.steps == "all" and {grouping.cluster_column, grouping.average_by} - {None, names.SEQUENCE}:
        finder.carry(names.SEQUENCE, "--steps")  # a sequence with no user still holds its steps together
        grouping = grouping._replace(fallback=names.SEQUENCE)
    for asked in list(finder.bucketed.values()) if keeps_rows else ():
        finder.carry(asked.column)

    user = time = None
    if needs_user:
        user = finder.role("user", names.USER)
    if from_history or options.exclude_seen:
        user, time = finder.role("user", names.USER), finder.time()
        if user is None and (
            options.exclude_seen or {name.lower() for name in from_history} != {"popularity"}
        ):
            raise InputError(finder.lacks("user_id", "--history"))
    generated = tuple(finder.generated)
    return Carried(
        finder.columns, finder.bucketed, grouping, generated, from_history, finder.lacking, user, time
    )
