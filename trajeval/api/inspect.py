"""What a file holds, and how `score` would read it."""

from collections.abc import Sequence

from trajeval.api.context import Context, sources_of
from trajeval.core import names
from trajeval.core.errors import InputError, counted, printable
from trajeval.core.ids import Index
from trajeval.io.source import Source
from trajeval.options import Data, Options
from trajeval.reading.carried import Finder
from trajeval.reading.draft import Draft, Topic
from trajeval.reading.reading import (
    Sources,
    decide,
    decide_on_predictions_alone,
    decide_on_truth_alone,
    decisions_of,
    start,
)
from trajeval.reading.resolve import AmbiguousInput
from trajeval.reading.rows import Input, Rows
from trajeval.reading.trajectories import (
    SUBMISSION,
    decide_on_trajectories,
    freeze_trajectories,
    is_named_as_points,
)
from trajeval.render.grid import Cell, Grid, Page

_MOST_COLUMNS, _LAST_COLUMNS = 24, 4

Line = tuple[str, ...]


def inspect(data: Data, truth: Data | None, options: Options) -> Page:
    """With a truth, the pairing is shown too. A file alone is tried as predictions, and as a truth."""
    sources, vocab = sources_of(preds=data, truth=truth), Context(options).vocab
    source = sources[Input.PREDS]
    lines: list[Line] = []
    footnotes: list[str] = []
    try:
        if truth is None:
            lines = _read_alone(source, options, vocab)
        else:
            lines = _decisions(decide(start(sources, options, vocab)))
    except InputError as error:
        footnotes = [printable(line) for line in options.worded(str(error)).split("\n")]
    grids = [_grid(["Column", "Type"], _columns(source))]
    if lines:
        grids.append(_grid(["Role", "How score reads it", "Because", "Change with"], lines))
    if as_trajectories := _as_trajectories(sources, options):
        grids.append(_grid(["Role", "With -m GEO-BLEU or DTW", "Because", "Change with"], as_trajectories))
        if is_named_as_points(source):  # so nobody asks why it is no ranking
            footnotes = []
    return Page(printable(f"{source.name}: {', '.join(_facts(source))}"), grids, footnotes)


def _as_trajectories(sources: Sources, options: Options) -> list[Line]:
    """Nothing unless the first lines can be points. A file alone is held against itself."""
    source = sources[Input.PREDS]
    if not all(one.rereadable for one in sources.values()):
        return []
    width = source.first.cells_per_line or source.first.matrix_width
    if not (width == len(SUBMISSION) or is_named_as_points(source) or options.columns):
        return []
    try:
        draft = decide_on_trajectories({Input.TRUTH: source, **sources}, options, places=None)
        assert draft.truth is not None
        head = draft.holder.head(*draft.truth.columns)
        draft.truth.read(head, Rows(len(head), {}))
    except InputError:
        return []
    return [*freeze_trajectories(draft, keeps_rows=False).decisions]


def _read_alone(source: Source, options: Options, vocab: Index | None) -> list[Line]:
    """A file as predictions with their truth, else as predictions, else as a truth."""
    as_predictions = start({Input.PREDS: source}, options, vocab)
    try:
        predictions = decide_on_predictions_alone(as_predictions)
    except AmbiguousInput as question:
        try:
            return _decisions(decide(as_predictions))  # labels beside them may settle it
        except InputError as error:
            raise error if isinstance(error, AmbiguousInput) else question from None
    except InputError as why_not_predictions:
        try:
            return _as_truth(decide_on_truth_alone(start({Input.TRUTH: source}, options, vocab)))
        except InputError:
            raise why_not_predictions from None
    try:
        return _decisions(decide(as_predictions))
    except InputError:
        if predictions.truth_columns.ids is not None:
            raise
    lines = [line for line in _decisions(predictions) if line[0] != Topic.TRUTH]
    return [*lines, (Topic.TRUTH, "none here; give a TRUTH file", "no column is named so", "--truth-column")]


def _as_truth(draft: Draft) -> list[Line]:
    """With nothing to pair it with, only its key can be told."""
    lines = [line for line in _decisions(draft) if line[0] != Topic.PAIRING]
    if key := draft.pairing.keys.get(Input.TRUTH):
        lines.append((Topic.PAIRING, f"keyed by {' and '.join(key)}", "it has a key", "--key"))
    return lines


def _decisions(draft: Draft) -> list[Line]:
    lines: list[Line] = []
    for topic, answer, reason, flags in decisions_of(draft):
        if topic == Topic.PREDICTIONS and (columns := draft.layout.score_columns):
            answer += f", {counted(columns.width, 'location')}"
        lines.append((topic, answer, reason, flags))
    for profile in Finder(draft).profiles:
        if users := profile.choices("user", names.USER):
            because = "a flag names it" if profile.given("user") else "it is named as the user"
            return [*lines, ("user", ", ".join(map(str, users)), because, "--columns, --cluster")]
    return lines


def _grid(header: list[str], lines: Sequence[Line]) -> Grid:
    return Grid(header, [[Cell(printable(text)) for text in line] for line in lines], len(header))


def _facts(source: Source) -> list[str]:
    facts = [source.first.container]
    if len(source.parts) > 1:
        facts.append(counted(len(source.parts), "part"))
    rows = [source.open(part).rows for part in source.parts]
    if None not in rows:
        facts.append(counted(sum(filter(None, rows)), "row"))
    if source.size:
        facts.append(counted(source.size, "byte"))
    return facts


def _columns(source: Source) -> list[Line]:
    columns: list[Line] = [(name or "(the array)", field.type) for name, field in source.fields.items()]
    if len(columns) > _MOST_COLUMNS:
        columns[_MOST_COLUMNS - _LAST_COLUMNS : -_LAST_COLUMNS] = [
            (f"{len(columns) - _MOST_COLUMNS:,} more", "")
        ]
    return columns
