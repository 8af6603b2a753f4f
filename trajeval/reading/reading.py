"""The reading: what each column of the inputs means, and why. It holds no data, and never changes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from trajeval.core import names
from trajeval.core.errors import InputError
from trajeval.core.ids import Index
from trajeval.io.source import Source
from trajeval.io.table import DEPTH_KEY, View
from trajeval.io.value_types import IdStyle
from trajeval.options import Options
from trajeval.rankers.embeddings import ItemVectors
from trajeval.reading import per_row
from trajeval.reading.base_layout import Layout
from trajeval.reading.carried import Carried, find_carried
from trajeval.reading.draft import Copy, Draft, Pairing, Topic
from trajeval.reading.profile import Profile
from trajeval.reading.resolve import describe, resolve
from trajeval.reading.rows import Input
from trajeval.reading.rules import row_numbers, table
from trajeval.reading.rules.embeddings import require_one_numbering
from trajeval.reading.rules.pairing import Shared, shared_columns
from trajeval.reading.truths import TruthLayout

Sources = Mapping[Input, Source]

_ROWS_PER_CHUNK = 65_536
_LINES_PER_CHUNK = 1 << 18
_TRUE_IDS_PER_CHUNK = 1 << 17
_ROWS_WITH_EXCLUSION = 8192  # each may bring thousands of ids
_PAIRS_PER_CHUNK, _FEWEST_VECTORS, _MOST_VECTORS = 1 << 28, 1024, 8192

_CHANGED_WITH = {
    Topic.PREDICTIONS: "--pred-column, --columns, --kind, --lower-is-better",
    Topic.TRUTH: "--truth-column, --columns, --truth-kind",
    Topic.PAIRING: "--key",
}


class Decision(NamedTuple):
    topic: str
    answer: str
    reason: str
    flags: str  # that change it


@dataclass(frozen=True)
class Reading:
    options: Options  # with those that a per-row file was ranked under
    views: Mapping[Input, View]
    layout: Layout
    truth: TruthLayout
    pairing: Pairing
    meta_by_key: bool
    shared: tuple[Shared, ...]
    copies: tuple[Copy, ...]
    carried: Carried
    vocab: Index | None
    decisions: tuple[Decision, ...]
    verbatim_keys: bool
    rows_per_chunk: int
    baseline_depth: int | None

    @property
    def truth_input(self) -> Input:
        return Input.TRUTH if Input.TRUTH in self.views else Input.PREDS

    @property
    def key_style(self) -> IdStyle:
        return IdStyle.VERBATIM if self.verbatim_keys else IdStyle.NAMES

    @property
    def has_one_label(self) -> bool:
        """Whether no row can have several true ids. A truth with a label on each line may repeat a key."""
        return self.truth.one_label and not (self.truth.is_long and self.pairing.by_key)

    @property
    def stored_protocol(self) -> per_row.Protocol:
        return self.layout.protocol if isinstance(self.layout, per_row.Stored) else {}

    @property
    def locations(self) -> int | None:
        """How many there are, if that is known."""
        if isinstance(stored := self.stored_protocol.get("locations"), int):
            return stored
        if self.layout.score_columns:
            return self.layout.score_columns.width
        return None if self.vocab is None or self.layout.is_stored else len(self.vocab)

    @property
    def is_sampled(self) -> bool:
        return bool(self.stored_protocol.get("sampled", self.options.truth_first))

    @property
    def ranks_all(self) -> bool:
        """Whether every location has a score in every row."""
        if isinstance(self.layout, per_row.Stored):
            return self.layout.ranked_all
        return self.layout.score_columns is not None

    def protocol(self) -> per_row.Protocol:
        return (
            {"ties": self.options.ties, "locations": self.locations}
            | self.options.protocol()
            | self.stored_protocol
        )

    def advice_on_row_numbers(self, sources: Sources) -> str:
        """A clause for the error about inputs that pair by position and are not equally long."""
        if self.layout.is_stored or not all(source.rereadable for source in sources.values()):
            return ""
        return row_numbers.advice(replace(start(sources, self.options, self.vocab), truth=self.truth))

    def opened(self, sources: Sources) -> dict[Input, Source]:
        """The inputs that it uses, with the columns that it speaks of."""
        return {input: sources[input].viewed(view) for input, view in self.views.items()}


def start(sources: Sources, options: Options, vocab: Index | None, items: ItemVectors | None = None) -> Draft:
    """The draft in which nothing is decided."""
    if items:  # how vectors pair depends on all their rows, so a pipe is read twice
        sources = {input: source.spooled() for input, source in sources.items()}
    stored = per_row.stored_layout(sources[Input.PREDS], options) if Input.PREDS in sources else None
    if stored:
        options = per_row.as_ranked(options, stored, sources[Input.PREDS].name)
        if stored.protocol["sampled"]:  # a truth that other runs need says nothing of this one
            sources = {input: source for input, source in sources.items() if input is not Input.TRUTH}
    elif options.truth_first and Input.TRUTH in sources:
        name = sources[Input.TRUTH].name
        raise InputError(f"{name}: --truth-first needs no truth. To slice by its columns, pass it as --meta.")
    profiles = {
        input: Profile(
            source, input, options, holds_truth=input is Input.PREDS and Input.TRUTH not in sources
        )
        for input, source in sources.items()
    }
    return Draft(profiles, options, vocab, stored, None if stored else items)


def decide(draft: Draft) -> Draft:
    return resolve(draft, table.STAGES, table.VETOES)


def decide_on_truth_alone(draft: Draft) -> Draft:
    return resolve(draft, [*table.HEADERS, table.TRUTH_COLUMNS, table.TRUTH_LAYOUTS, table.PAIRING])


def decide_on_predictions_alone(draft: Draft) -> Draft:
    return resolve(
        draft, [*table.HEADERS, table.TRUTH_COLUMNS, table.PREDICTION_COLUMNS, table.PREDICTION_LAYOUTS]
    )


def decisions_of(draft: Draft) -> tuple[Decision, ...]:
    decisions = []
    for topic in Topic:
        rules = [step.rule for step in draft.steps if step.topic is topic]
        if rules and (topic is not Topic.PAIRING or draft.has_truth_file or draft.pairing.keys):
            answer = describe(draft, topic)
            if topic is Topic.PAIRING and not draft.has_truth_file:
                answer = f"keyed by {draft.pairing.key_of(Input.PREDS)}"
            decisions.append(Decision(topic, answer, "; ".join(rules), _CHANGED_WITH.get(topic, "--header")))
    return tuple(decisions)


def freeze(draft: Draft, keeps_rows: bool = False, needs_user: bool = False) -> Reading:
    """The reading of a draft that is decided. With `keeps_rows`, rows carry what identifies them."""
    truth, decisions, shared = draft.truth, decisions_of(draft), []
    assert truth is not None
    require_one_numbering(draft)
    if draft.preds is not draft.holder and not draft.pairing.by_key:
        shared += shared_columns(draft, draft.preds, draft.holder)
    meta_key, meta_by_key = _key_of_meta(draft), False
    if Input.META in draft.profiles:
        meta = draft.profiles[Input.META]
        meta_by_key = bool(meta_key and draft.pairing.keys)
        if not meta_by_key and draft.layout.is_long and not draft.has_truth_file:
            raise InputError(f"{meta.name}: beside a long table, --meta needs its key column.")
        if not meta_by_key:
            shared += shared_columns(draft, draft.holder, meta)
        if meta_key:
            keys = {**draft.pairing.keys, Input.META: meta_key}
            draft = replace(draft, pairing=replace(draft.pairing, keys=keys))
    depth = draft.preds.source.first.metadata.get(DEPTH_KEY, b"")
    return Reading(
        draft.options,
        {input: profile.source.view for input, profile in draft.profiles.items()},
        draft.layout,
        truth,
        draft.pairing,
        meta_by_key,
        tuple(shared),
        draft.copies,
        find_carried(draft, keeps_rows, needs_user),
        draft.vocab,
        decisions,
        any(profile.source.first.verbatim_ids for profile in draft.profiles.values()),
        _rows_per_chunk(draft),
        int(depth) if depth.isdigit() else None,
    )


def _key_of_meta(draft: Draft) -> tuple[str, ...]:
    meta = draft.profiles.get(Input.META)
    if meta is None:
        return ()
    for key in draft.pairing.keys.values() if meta.given("key") is None else ():
        if key and all(len(meta.source.named([name])) == 1 for name in key):
            return tuple(meta.source.named(key))
    own = meta.only("key", names.KEY)
    return own.columns if own else ()


def _rows_per_chunk(draft: Draft) -> int:
    rows = draft.options.chunk_size or _ROWS_PER_CHUNK
    if draft.layout.is_long:
        return max(rows, _LINES_PER_CHUNK)
    if draft.options.excludes:
        rows = min(rows, _ROWS_WITH_EXCLUSION)
    if draft.items:
        rows = min(rows, _MOST_VECTORS, max(_FEWEST_VECTORS, _PAIRS_PER_CHUNK // draft.items.columns.width))
    label = draft.label
    if label is not None and label.field.depth:  # many true ids make a row large
        rows = min(rows, max(64, _TRUE_IDS_PER_CHUNK // max(int(label.lengths.mean()), 1)))
    return rows
