"""The public functions: `score`, `compare`, `table` and `baseline`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TypeAlias, Unpack, cast

from trajeval.api.compare import run_compare
from trajeval.api.results import Comparison, Result
from trajeval.api.score import run_score
from trajeval.api.table import Table, run_table
from trajeval.core.errors import InputError, shown
from trajeval.options import (
    BaselineKeywords,
    CompareKeywords,
    Data,
    Options,
    ScoreKeywords,
    TableKeywords,
    documented,
)

Compared: TypeAlias = Comparison | str | PathLike[str]  # a comparison, or the path of its JSON


@documented(ScoreKeywords)
def score(preds: Data, truth: Data | None = None, **options: Unpack[ScoreKeywords]) -> Result:
    """Score predictions against the truth. Each may be a path, an array, a tensor, a list or a table.

    Keyword arguments carry the names of the flags of `trajeval score`. Bad input raises `InputError`.

    >>> score([[0.1, 0.7, 0.2], [0.5, 0.2, 0.3]], [1, 2], topk=[1, 2]).metrics
    {'Recall@1': 0.5, 'Recall@2': 1.0}
    """
    checked = Options("score", shell=False, **options)
    with checked.wording():
        return run_score(preds, truth, checked)


@documented(CompareKeywords)
def compare(*runs: Data, truth: Data | None = None, **options: Unpack[CompareKeywords]) -> Comparison:
    """Test runs against a reference. Keyword arguments are the flags of `trajeval compare`.

    A run is anything that `score` takes, or "NAME=PATH", or a (name, predictions) pair; a repeated name
    groups seeds, as does {seed} in a path. One dict from names to runs, or one list of runs, does as well,
    so give a lone run that is itself a dict or a list its name.
    """
    checked = Options("compare", shell=False, **options)
    with checked.wording():
        return run_compare(_spread(runs), truth, checked)


@documented(TableKeywords)
def table(
    *comparisons: Compared | tuple[str, Compared] | Mapping[str, Compared], **options: Unpack[TableKeywords]
) -> Table:
    """Join comparisons into a table of models by data sets, as `trajeval table` does.

    Each is "NAME=PATH" or a (name, comparison) pair. One dict from names to comparisons does as well.
    """
    checked = Options("table", shell=False, **options)
    with checked.wording():
        return run_table(_spread(comparisons), checked)


def _spread(arguments: Sequence[object]) -> Sequence[Data]:
    """A lone dict stands for its (name, value) pairs, and a lone list for its items."""
    if len(arguments) == 1 and isinstance(arguments[0], Mapping):
        arguments = list(arguments[0].items())
    elif len(arguments) == 1 and isinstance(arguments[0], list):
        arguments = arguments[0]
    return cast(Sequence[Data], arguments)


@documented(BaselineKeywords)
def baseline(kind: str, truth: Data, **options: Unpack[BaselineKeywords]) -> list[str]:
    """Write the scored candidates of a baseline to `output`, given a `history`. Returns the notes.

    `kind` is popular, frequent, last or markov.
    """
    from trajeval.api.baseline import run_baseline  # it loads pyarrow, which scoring arrays does not need

    if not isinstance(kind, str):
        raise InputError(f"kind: expected a baseline's name, such as 'popular', not {shown(kind)}.")
    checked = Options("baseline", shell=False, **options)
    with checked.wording():
        checked.check_for_baseline(kind)
        return run_baseline(kind, truth, checked)
