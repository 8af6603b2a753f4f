"""`--columns` and `--header`, the options that can address one input by its name."""

from collections.abc import Mapping
from typing import NamedTuple

from trajeval.core.errors import InputError, shown
from trajeval.options.option import Parser
from trajeval.options.suggesting import did_you_mean
from trajeval.options.values import items_of, plain, text_of, unexpected, words_of

INPUTS = ("preds", "truth", "meta", "history", "locations", "vocab", "items", "bias", "exclude")
ROLES = (
    "key",
    "user",
    "time",
    "ranking",
    "candidates",
    "score",
    "rank",
    "label",
    "grade",
    "location",
    "current",
    "day",
    "x",
    "y",
    "lat",
    "lon",
    "point",
    "position",
    "embedding",
    "bias",
)
_ROLE_SPELLINGS = {"scores": "score"}
ANSWERS = {"yes": True, "no": False}


class Assignment(NamedTuple):
    """A column's role, as the user stated it."""

    input: str | None  # None is each input that has the column and can use the role
    role: str
    column: str  # as typed: a name, a pattern or several names


def _known(word: str, what: str, known: tuple[str, ...]) -> str:
    name = word.strip().lower()
    if name not in known:
        hint = did_you_mean(name, known)
        raise InputError(f"unknown {what} {shown(word)}.{hint} The {what}s are {', '.join(known)}.")
    return name


def _targets_and_columns(value: object) -> list[tuple[str, str]]:
    """Each [INPUT.]ROLE with its COLUMN, from a dict or from strings."""
    pairs = []
    if isinstance(value, Mapping):
        for target, columns in value.items():
            names = [text_of(name, "a column's name or number") for name in items_of(columns)]
            pairs.append((text_of(target, "[INPUT.]ROLE"), ",".join(names)))
        return pairs
    for item in items_of(value):
        if not isinstance(item, str) or "=" not in item:
            raise unexpected("[INPUT.]ROLE=COLUMN, such as truth.label=next_place", item)
        target, _, column = item.partition("=")
        pairs.append((target, column))
    return pairs


def _assignments(value: object) -> tuple[Assignment, ...]:
    columns: dict[tuple[str | None, str], str] = {}
    for target, column in _targets_and_columns(value):
        prefix, dot, role = target.rpartition(".")
        input_name = _known(prefix, "input", INPUTS) if dot else None
        role = _known(_ROLE_SPELLINGS.get(role.strip().lower(), role), "role", ROLES)
        if not column:
            raise InputError(f"{target} has no column.")
        earlier = columns.setdefault((input_name, role), column)
        if earlier != column:
            raise InputError(f"{target} is given as both {shown(earlier)} and {shown(column)}. Keep one.")
    return tuple(Assignment(input_name, role, column) for (input_name, role), column in columns.items())


def _answer_as_word(answer: object) -> object:
    answer = plain(answer)
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return answer


def _headers(value: object) -> dict[str, bool]:
    """Whether each input has a header. An answer for one input wins over a bare one, in either order."""
    wanted = "yes, no, INPUT=yes or INPUT=no"
    if isinstance(value, Mapping):
        value = [f"{name}={_answer_as_word(answer)}" for name, answer in value.items()]
    answers: dict[str | None, bool] = {}
    for word in words_of(_answer_as_word(value), wanted):
        prefix, equals, answer = word.rpartition("=")
        input_name = _known(prefix, "input", INPUTS) if equals else None
        if answer.lower() not in ANSWERS:
            raise unexpected(wanted, word)
        has_header = ANSWERS[answer.lower()]
        if answers.setdefault(input_name, has_header) != has_header:
            raise InputError(f"{input_name or 'it'} is given as both yes and no. Keep one.")
    for_all = dict.fromkeys(INPUTS, answers[None]) if None in answers else {}
    return for_all | {name: answer for name, answer in answers.items() if name is not None}


def _role_completions() -> list[str]:
    return [*(f"{role}=" for role in ROLES), *(f"{name}.{role}=" for name in INPUTS for role in ROLES)]


def _header_completions() -> list[str]:
    return [*ANSWERS, *(f"{name}={answer}" for name in INPUTS for answer in ANSWERS)]


ASSIGNMENTS = Parser(
    _assignments, "ROLE=COLUMN...", repeatable=True, several=True, completions=_role_completions
)
HEADERS = Parser(_headers, "yes|no...", repeatable=True, several=True, completions=_header_completions)
