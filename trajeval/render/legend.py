"""The sentences that let a paper's table be read on its own."""

from collections.abc import Callable, Sequence

from trajeval.core import names
from trajeval.render.board import Group, models_of
from trajeval.render.grid import Grid
from trajeval.render.paper import BETTER, IMPROVEMENT, WORSE
from trajeval.stats.findings import confidence_of

_BEST_OTHER = "the best other model"


def legend_of(groups: Sequence[Group], panels: Sequence[Grid]) -> list[str]:
    """Only what the panels have is explained."""
    cells = [cell for panel in panels for row in panel.rows for cell in row]
    models = models_of(groups)
    sentences = []
    if protocol := _for_each(groups, _protocol):
        sentences.append(f"Protocol: {protocol}.")
    if any(cell.best for cell in cells):
        second = ", and the second best underlined" if any(cell.second for cell in cells) else ""
        sentences.append(f"The best value is bold{second}.")
    measures = [column.measure for group in groups for column in group.columns]
    if lower := dict.fromkeys(one.name for one in measures if not one.metric.higher_is_better):
        sentences.append(f"Lower is better for {in_words(list(lower))}.")
    if counts := [count for group in groups for count in group.seeds.values() if count > 1]:
        seeds = f"{min(counts)} to {max(counts)}" if len(set(counts)) > 1 else counts[0]
        sentences.append(f"Values with ± are the mean and standard deviation over {seeds} seeds.")
    if tested := [group for group in groups if len(group.seeds) > 1]:
        marks = f"{BETTER} and {WORSE} mark values significantly better and worse than"
        if not any(cell.mark for cell in cells):
            marks = "No value differs significantly from that of"
        rival = _for_each(tested, lambda group: group.reference or _BEST_OTHER)
        sentences.append(f"{marks} {rival} ({_for_each(tested, _test)}{_correction(tested)}).")
        if untested := dict.fromkeys(one.name for one in measures if not one.metric.is_mean):
            sentences.append(f"There is no test for {in_words(list(untested))}.")
    if with_ours := [group for group in tested if models[-1] in group.seeds]:
        rival = _for_each(with_ours, lambda group: _outdone(group, models[-1]))
        sentences.append(f"{IMPROVEMENT} is the relative gain of {models[-1]} over {rival}.")
    return sentences


def in_words(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _for_each(groups: Sequence[Group], words: Callable[[Group], str]) -> str:
    """Said once if it holds for all groups, and else for each."""
    titles: dict[str, list[str]] = {}
    for group in groups:
        titles.setdefault(words(group), []).append(group.title)
    if len(titles) == 1:
        return next(iter(titles))
    return "; ".join(f"{text} on {in_words(same)}" for text, same in titles.items() if text)


def _outdone(group: Group, ours: str) -> str:
    return group.reference if group.reference and group.reference != ours else _BEST_OTHER


def _unit(column: object) -> str:
    """A reader need not know how each data set spells its column of users."""
    return "user" if names.is_among(str(column), names.USER) else str(column)


def _test(group: Group) -> str:
    protocol = group.protocol
    test = f"paired {protocol.get('test', 't')} test"
    if protocol.get("cluster"):
        test += f" clustered by {_unit(protocol['cluster'])}"
    return f"{test}, p < {1 - confidence_of(protocol):.2g}"


def _correction(groups: Sequence[Group]) -> str:
    if all(len(group.seeds) == 2 for group in groups):
        return ""
    over_pairs = "" if any(group.reference for group in groups) else " over all pairs of models"
    return f"; with Holm's correction{over_pairs}"


def _protocol(group: Group) -> str:
    """The choices without which a reader would misjudge the values."""
    protocol, parts = group.protocol, []
    if protocol.get("ties") not in (None, "expected"):
        parts.append(f"{protocol['ties']} ties")
    if protocol.get("sampled"):
        parts.append(f"{protocol.get('negatives') or ''} sampled negatives".strip())
    if protocol.get("exclusion"):
        parts.append("some locations excluded")
    if protocol.get("average_by"):
        parts.append(f"mean over {_unit(protocol['average_by'])}")
    return ", ".join(parts)
