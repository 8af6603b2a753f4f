"""Running the table of rules. One reading is used; several are a refusal that asks every open question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from trajeval.core.errors import InputError, printable, quoted_flags
from trajeval.reading.draft import Draft, Flags, Offer, Stage, Step, Topic, Veto
from trajeval.reading.rows import Input

T = TypeVar("T")

_MOST_ANSWERS = 12
_HEADER_OF = {Topic.PREDS_HEADER: Input.PREDS, Topic.TRUTH_HEADER: Input.TRUTH, Topic.META_HEADER: Input.META}


class Answer(NamedTuple):
    flags: Flags
    means: str


class Question(NamedTuple):
    text: str
    answers: list[Answer]


class AmbiguousInput(InputError):
    """The inputs can be read in more than one way."""

    questions: Sequence[Question] = ()


def resolve(start: Draft, stages: Sequence[Stage[Any]], vetoes: Sequence[Veto] = ()) -> Draft:
    """The one reading that the stages offer and the vetoes leave."""
    drafts, faults = [start], list[InputError]()
    for stage in stages:
        drafts = [after for before in drafts for after in _run(stage, before, faults)]
        if not drafts:
            raise faults[0]
    if len(drafts) == 1 and not _needs_flags(drafts[0]):
        return drafts[0]

    reasons = [_first_reason(draft, vetoes) for draft in drafts]
    possible = [draft for draft, reason in zip(drafts, reasons, strict=True) if reason is None]
    if not possible:  # reading the rows will say what is wrong, and where
        possible = [draft for draft in drafts if not _needs_flags(draft)][:1] or drafts
    if len(possible) == 1 and not _needs_flags(possible[0]):
        return possible[0]

    ruled_out = []
    if all(map(_needs_flags, possible)):  # say what became of the reading that the names suggest
        ruled_out = [str(fault) for fault in faults]
        ruled_out += [
            f"It cannot be {describe(draft, Topic.PREDICTIONS)} against {describe(draft, Topic.TRUTH)}: "
            f"{reason}."
            for draft, reason in zip(drafts, reasons, strict=True)
            if reason and not _needs_flags(draft)
        ]
    raise refusal(_questions(possible), ruled_out[:1])


def _run(stage: Stage[T], draft: Draft, faults: list[InputError]) -> list[Draft]:
    """The readings after a stage. A reading that it finds fault with ends here."""
    try:
        offers = _distinct(stage, draft, _offers(stage, draft))
        if not offers and stage.otherwise:
            raise InputError(stage.otherwise(draft))
    except InputError as fault:
        faults.append(fault)
        return []
    if not offers:
        return [draft]
    drafts = []
    for rule, offer in offers:
        flags = offer.flags if len(offers) > 1 or offer.needs_flags else ()
        step = Step(stage.topic, rule, flags, offer.needs_flags, offer.means)
        after = stage.settle(draft, offer.choice)
        after = replace(after, steps=(*draft.steps, step), copies=draft.copies + offer.copies)
        if reason := _first_reason(after, stage.vetoes):
            faults.append(InputError(reason))
        else:
            drafts.append(after)
    return drafts


def _offers(stage: Stage[T], draft: Draft) -> list[tuple[str, Offer[T]]]:
    """Each offer, with the name of its rule."""
    offers: list[tuple[str, Offer[T]]] = []
    for tier in stage.tiers:
        offers = [(rule.name, offer) for rule in tier for offer in rule.offers(draft)]
        if offers:
            break
    for _, offer in offers.copy():
        chosen = stage.settle(draft, offer.choice)
        for rule in stage.rivals:
            offers += [(rule.name, rival._replace(needs_flags=True)) for rival in rule.offers(chosen)]
    return offers


def _distinct(
    stage: Stage[T], draft: Draft, offers: list[tuple[str, Offer[T]]]
) -> list[tuple[str, Offer[T]]]:
    """Of the offers that give the same result, the first."""
    kept: list[tuple[str, Offer[T]]] = []
    for name, offer in offers:
        for at, (earlier_name, earlier) in enumerate(kept):
            if (offer.choice, offer.means) == (earlier.choice, earlier.means):
                break
            found = (rule.copy(draft, earlier.choice, offer.choice) for rule in stage.copies)
            if copy := next(filter(None, found), None):
                kept[at] = earlier_name, earlier._replace(copies=(*earlier.copies, copy))
                break
        else:
            kept.append((name, offer))
    return kept


def _first_reason(draft: Draft, vetoes: Sequence[Veto]) -> str | None:
    return next(filter(None, (veto.reason(draft) for veto in vetoes)), None)


def _needs_flags(draft: Draft) -> bool:
    return any(step.needs_flags for step in draft.steps)


def describe(draft: Draft, topic: Topic) -> str:
    """What a reading says on one topic."""
    steps = [step for step in draft.steps if step.topic is topic]
    if steps and steps[-1].means:
        return steps[-1].means
    if topic is Topic.PREDICTIONS:
        return draft.layout.describe()
    if topic is Topic.TRUTH:
        return draft.truth.describe() if draft.truth else f"the truth in {draft.truth_columns.ids}"
    return draft.pairing.describe()


def _flags(draft: Draft, topic: Topic) -> Flags:
    return tuple(word for step in draft.steps if step.topic is topic for word in step.flags)


def _questions(drafts: list[Draft]) -> list[Question]:
    """A question on each topic that the answers to the earlier ones leave open."""
    asked: list[Topic] = []
    questions = []
    for topic in Topic:
        answers_given_earlier_ones: dict[tuple[Flags, ...], set[Flags]] = {}
        for draft in drafts:
            earlier = tuple(_flags(draft, other) for other in asked)
            answers_given_earlier_ones.setdefault(earlier, set()).add(_flags(draft, topic))
        needs_flags = any(
            step.needs_flags and step.topic is topic for draft in drafts for step in draft.steps
        )
        if needs_flags or any(len(answers) > 1 for answers in answers_given_earlier_ones.values()):
            asked.append(topic)
            answers = {_flags(draft, topic): describe(draft, topic) for draft in reversed(drafts)}
            in_order = dict.fromkeys(_flags(draft, topic) for draft in drafts)
            questions.append(
                Question(
                    _wording(drafts[0], topic), [Answer(flags, answers[flags]) for flags in in_order if flags]
                )
            )
    return questions


def _wording(draft: Draft, topic: Topic) -> str:
    if topic in _HEADER_OF:
        return f"Is the first line of {draft.profiles[_HEADER_OF[topic]].name} a header?"
    if topic is Topic.PREDICTIONS:
        return f"What are the predictions in {draft.preds.name}?"
    if topic is Topic.TRUTH:
        return f"What is the truth in {draft.holder.name}?"
    both = f"{draft.preds.name} and {draft.holder.name}"
    return f"{both} may not have the same rows in one order. What pairs them?"


def refusal(questions: list[Question], ruled_out: Sequence[str] = ()) -> AmbiguousInput:
    lines = [*ruled_out, "The inputs need a flag to say how they are read."]
    for question in questions:
        lines.append(printable(question.text))
        shown = question.answers[:_MOST_ANSWERS]
        width = max((len(quoted_flags(*answer.flags)) for answer in shown), default=0)
        lines += [f"  {quoted_flags(*flags):{width}}  # {printable(means)}" for flags, means in shown]
        if len(question.answers) > len(shown):
            lines.append(f"  and {len(question.answers) - len(shown):,} more of the kind")
    error = AmbiguousInput("\n".join(lines))
    error.questions = questions
    return error
