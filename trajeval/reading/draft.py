"""A reading in the making, and the parts that the table of rules is made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Generic, NamedTuple, TypeVar

from trajeval.core import names
from trajeval.core.ids import Index
from trajeval.io.values import codes_of
from trajeval.options import Options
from trajeval.rankers.embeddings import ItemVectors
from trajeval.reading.base_layout import Layout, Scoring, Undecided
from trajeval.reading.column_profile import ColumnProfile
from trajeval.reading.per_row import Stored
from trajeval.reading.profile import Profile, Selection
from trajeval.reading.rows import Input
from trajeval.reading.truths import TruthLayout

T = TypeVar("T")
Flags = tuple[str, ...]

_EXPLAINED = frozenset(
    (*names.KEY, *names.USER, *names.TIME, *names.CURRENT, *names.LAT, *names.LON, *names.CONTEXT)
) | {names.normal(name) for name in (names.UNLISTED, names.SEQUENCE, names.STEP)}


class Topic(StrEnum):
    """What a reading decides, and so what a refusal can ask."""

    PREDS_HEADER = "preds_header"
    TRUTH_HEADER = "truth_header"
    META_HEADER = "meta_header"
    PREDICTIONS = "predictions"
    TRUTH = "truth"
    PAIRING = "pairing"


class Holds(Enum):
    """What a name or a flag says of the predictions' values."""

    SCORES = auto()
    IDS = auto()
    IDS_BY_NAME = auto()  # unless they are fractions
    VECTORS = auto()
    UNSAID = auto()


@dataclass(frozen=True)
class TruthColumns:
    """The columns of the truth. `long` says that they are named as the locations of a long table are."""

    ids: Selection | None
    grades: str | None = None
    weak: bool = False
    long: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (*(self.ids.columns if self.ids else ()), *filter(None, [self.grades]))


@dataclass(frozen=True)
class PredictionColumns:
    """The columns of the predictions. With `scores`, `values` are the ids that they score."""

    values: Selection
    holds: Holds = Holds.UNSAID
    scores: str | None = None
    low_first: bool = False  # whatever the flags say
    weak: bool = False
    check: str | None = None  # a further column, which must not contradict the order
    locations: Index | None = None  # those that the names of side-by-side columns give

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.values.columns, *filter(None, (self.scores, self.check)))


@dataclass(frozen=True)
class Pairing:
    """The key columns of each input that has any. Rows pair by key if predictions and truth both do.

    An input that is listed with no columns is keyed by its row numbers, which count from `first_row`.
    """

    keys: Mapping[Input, tuple[str, ...]]
    first_row: int = 0
    numbers_rows: bool = True  # else the layout gives such an input its key

    @property
    def numbered(self) -> Input | None:
        without_columns = (input for input, columns in self.keys.items() if not columns)
        return next(without_columns, None) if self.numbers_rows else None

    def key_of(self, input: Input) -> str:
        """For people."""
        return " and ".join(self.keys[input]) or f"row number from {self.first_row}"

    @property
    def by_key(self) -> bool:
        return Input.PREDS in self.keys and Input.TRUTH in self.keys

    def describe(self) -> str:
        if not self.by_key:
            return "paired by position"
        if self.numbered:
            return f"paired by {self.key_of(Input.PREDS)} = {self.key_of(Input.TRUTH)}"
        return f"paired by {self.key_of(Input.PREDS)}"


class Copy(NamedTuple):
    """Two columns of the truth that are one reading, as long as every row has the same in both."""

    column: str
    other: str


class Step(NamedTuple):
    """One rule's part in a reading."""

    topic: Topic
    rule: str
    flags: Flags  # that choose it; none if nothing else was offered
    needs_flags: bool
    means: str


@dataclass(frozen=True)
class Draft:
    """Each stage of the table fills in one more field."""

    profiles: Mapping[Input, Profile]
    options: Options
    vocab: Index | None
    stored: Stored | None
    items: ItemVectors | None = None
    truth_columns: TruthColumns = TruthColumns(None)
    prediction_columns: PredictionColumns = PredictionColumns(Selection(()))
    layout: Layout = field(default_factory=Undecided)
    truth: TruthLayout | None = None
    pairing: Pairing = field(default_factory=lambda: Pairing({}))
    copies: tuple[Copy, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def preds(self) -> Profile:
        """A truth that is read alone, as for a baseline, stands in for the predictions it will get."""
        return self.profiles.get(Input.PREDS) or self.profiles[Input.TRUTH]

    @property
    def wants_no_grades(self) -> bool:
        """Whether the flags say `grade=none`."""
        grades = self.holder.given("grade")
        return grades is not None and not grades.columns

    @property
    def has_truth_file(self) -> bool:
        return Input.TRUTH in self.profiles

    @property
    def holder(self) -> Profile:
        """The input that holds the truth."""
        return self.profiles.get(Input.TRUTH, self.preds)

    @property
    def label(self) -> ColumnProfile | None:
        """The column of true ids, if there is just one."""
        ids = self.truth_columns.ids
        return self.holder.usable(ids.first) if ids and len(ids.columns) == 1 else None

    @property
    def scoring(self) -> Scoring:
        are_ranks = self.prediction_columns.low_first
        low_first = are_ranks or self.options.lower_is_better
        return Scoring(low_first, self.options.nan == "last", are_ranks, self.options.ties == "trec")

    @property
    def has_steps(self) -> bool:
        return bool(self.options.steps)

    def ignored(self) -> tuple[int, ...]:
        return tuple(codes_of(self.options.protocol()["ignore_label"]).tolist())

    def taken(self, profile: Profile) -> set[str]:
        """The columns of an input that have a role so far."""
        taken = set(self.prediction_columns.columns if profile is self.preds else ())
        if profile is self.holder:
            taken.update(self.truth_columns.columns)
        return taken

    def free(self, wanted: Iterable[str]) -> list[str]:
        """The columns of the predictions with these names and no role yet."""
        taken = self.taken(self.preds)
        return [name for name in self.preds.named(wanted) if name not in taken]

    def unexplained(self, profile: Profile) -> list[str]:
        """The columns that have no role, and whose name neither a flag nor the usual names account for."""
        source = profile.source
        explained = self.taken(profile) | {source.find(name) for name in profile.asked_names}
        explained |= {name for selection in profile.assigned.values() for name in selection.columns}
        known = _EXPLAINED
        if profile is self.preds:  # a copy of the truth beside the predictions is no prediction
            known = known | {*names.LABEL, *names.GRADE}
        return [
            name
            for name in source.columns
            if name not in explained and names.normal(name) not in known and name in source.first.fields
        ]


class Offer(NamedTuple, Generic[T]):
    """One way to settle a stage. With `needs_flags` it is only ever suggested, never taken unasked."""

    choice: T
    flags: Flags = ()
    needs_flags: bool = False
    means: str = ""  # what the flags lead to, if `choice` only stands in for that
    copies: tuple[Copy, ...] = ()  # of the other offers that this one stands for


class Rule(NamedTuple, Generic[T]):
    """`name` is the reason that `inspect` gives."""

    name: str
    offers: Callable[[Draft], Iterable[Offer[T]]]


class SameResult(NamedTuple, Generic[T]):
    """Makes two offers one reading, by giving the columns that have to agree for that."""

    name: str
    copy: Callable[[Draft, T, T], Copy | None]


class Veto(NamedTuple):
    """Rules a reading out, by giving the reason why it is impossible."""

    name: str
    reason: Callable[[Draft], str | None]


@dataclass(frozen=True)
class Stage(Generic[T]):
    """One decision. The first tier with any offer gives its readings, and `rivals` add to each of those.

    With no offer at all, `otherwise` gives the error. A stage that has none is skipped.
    """

    topic: Topic
    settle: Callable[[Draft, T], Draft]
    tiers: Sequence[Sequence[Rule[T]]]
    rivals: Sequence[Rule[T]] = ()
    copies: Sequence[SameResult[T]] = ()
    vetoes: Sequence[Veto] = ()
    otherwise: Callable[[Draft], str] | None = None
