"""Which run the others are tested against, and which runs the gates judge."""

from collections.abc import Mapping, Sequence

from trajeval.core.errors import InputError, listed, shown
from trajeval.metrics import Measure
from trajeval.options.suggesting import did_you_mean

BEST = "best"


def reference_of(asked: str | None, given: Sequence[str], built_in: Sequence[str] = ()) -> str | None:
    """The reference's name, or None for the best other run. `given` are the names of the user's runs."""
    names = list(dict.fromkeys([*built_in, *given]))
    if asked is None:
        return None if built_in and len(set(given)) == 1 else given[0]
    if len(names) == 1:
        raise InputError("--reference needs runs with different names. Add a run, or leave it out.")
    if asked == BEST and BEST in names:
        raise InputError(
            f"`--reference {BEST}` could mean the run of that name, or the best other run. Rename the run, "
            "as in NAME=PATH."
        )
    if asked in names:
        return asked
    if asked.lower() == BEST:
        return None
    raise InputError(
        f"--reference: there is no run {shown(asked)}.{did_you_mean(asked, names)} Choose {BEST}, or one of "
        f"{listed(names)}."
    )


def judged(given: Sequence[str], reference: str | None) -> list[str]:
    """Of the user's runs, those that gates judge: all but the reference, unless it is the only one."""
    return [name for name in given if name != reference] or list(given)


def best_other(name: str, values: Mapping[str, float | None], measure: Measure) -> str | None:
    """The run with the best value, apart from `name`. Of equals it is the first, and None if none has one."""
    others = {other: value for other, value in values.items() if other != name and value is not None}
    return min(others, key=lambda other: measure.metric.loss(0, others[other]), default=None)
