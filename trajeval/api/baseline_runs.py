"""`compare --baselines`: runs that are worked out from the history, on the rows of a run that was given."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from trajeval.api.context import Context
from trajeval.api.needs import require_needs
from trajeval.core.arrays import Array, concat, offsets_of
from trajeval.core.errors import InputError
from trajeval.core.ids import Index, Labels
from trajeval.core.pool import Pool
from trajeval.engine.decoding import naming_files
from trajeval.engine.local import Job
from trajeval.engine.pipeline import Pipeline
from trajeval.engine.state import State
from trajeval.judging.alignment import Contender
from trajeval.metrics import ALL, Need
from trajeval.mobility.baseline_ranks import predictor
from trajeval.mobility.baselines import NEED_THE_CURRENT_PLACE, Baselines
from trajeval.mobility.targets import Targets, Whereabouts
from trajeval.reading.base_layout import Undecided
from trajeval.reading.draft import Draft, Topic
from trajeval.reading.reading import Decision
from trajeval.reading.rows import Rows


@dataclass(frozen=True)
class _FromHistory(Undecided):
    kind: str

    def describe(self) -> str:
        return f"the baseline {self.kind}, which ranks only visited places"


class BaselineRuns:
    """Run `job` in place of the given one. It also keeps what the baselines must know of each row."""

    def __init__(self, context: Context, draft: Draft, given: Job) -> None:
        self.names = context.options.baselines
        self._is_online, kinds = context.options.online, {name.lower() for name in self.names}
        pipeline = given.pipeline
        if draft.has_steps:
            raise InputError(f"{pipeline.name}: --baselines needs a row for each visit, not sequences.")
        if pipeline.reading.is_sampled:
            raise InputError(
                f"{pipeline.name}: --baselines needs locations, which sampled negatives do not name."
            )
        self._needs_users = kinds != {"popular"}
        self._where = where = Whereabouts.of(draft, self._needs_users)
        self._timing = context.timing(
            draft, where.user, where.time, not kinds.isdisjoint(NEED_THE_CURRENT_PLACE)
        )
        pipeline = replace(
            pipeline, ranker=replace(pipeline.ranker, reading=where.added_to(pipeline.reading))
        )
        self._pipelines = [_pipeline_of(name, pipeline) for name in self.names]
        self.job = given._replace(pipeline=replace(pipeline, keeps_truth=True))

    def contenders(self, state: State, pool: Pool) -> list[Contender]:
        """The baselines' runs, given the state of `job`."""
        pieces, state.truths = state.truths, []
        with naming_files(self.job.sources):
            targets, position = self._targets([*pieces, *filter(None, [state.unpredicted])])
            baselines = Baselines(self._timing, targets, self._is_online)
            baselines.inspect(self._needs_users)
            positions = np.split(position, offsets_of(np.array([len(rows) for rows in pieces]))[1:])
            return [_run(pipeline, baselines, pieces, positions, pool) for pipeline in self._pipelines]

    def _targets(self, pieces: list[Rows]) -> tuple[Targets, Array]:
        """All rows in the truth's order, and where each row of the pieces is among them."""
        reading, where = self.job.pipeline.reading, self._where
        input = reading.truth_input
        if not all(place.input in rows.numbers for place in where if place for rows in pieces):
            raise InputError(
                f"{self.job.pipeline.name} lacks some rows, and only it has their user, time or current "
                "place. For --baselines, give those columns in the truth or in --meta."
            )
        rows = concat([self._only_what_is_needed(some) for some in pieces])
        order = np.argsort(rows.numbers[input], kind="stable")
        rows, position = rows[order], np.empty_like(order)
        position[order] = np.arange(len(order))
        assert rows.truth is not None
        has_labels = reading.truth.one_label and rows.truth.ids.width == 1
        labels = Labels(rows.truth.ids.values.astype(np.int64)) if has_labels else None
        return Targets(rows, input, labels, where.current_in(rows)), position

    def _only_what_is_needed(self, rows: Rows) -> Rows:
        """Rows with no prediction lack some columns, so pieces can be joined only without those."""
        input, current = self.job.pipeline.reading.truth_input, self._where.current
        fewer = Rows(
            len(rows), {input: rows.numbers[input]}, truth=rows.truth, user=rows.user, time=rows.time
        )
        if current:
            fewer.columns[str(current.selection)] = rows.columns[str(current.selection)]
        return fewer


def _pipeline_of(name: str, given: Pipeline) -> Pipeline:
    """As the given run's, with the locations that it scores as the known ones."""
    reading, layout = given.reading, _FromHistory(name)
    vocab = reading.vocab
    if columns := reading.layout.score_columns:
        vocab = Index(columns.locations(np.arange(columns.width)))
    own = Decision(Topic.PREDICTIONS, layout.describe(), "it is built in", "--baselines")
    decisions = tuple(own if one.topic == own.topic else one for one in reading.decisions)
    reading = replace(reading, layout=layout, vocab=vocab, decisions=decisions, baseline_depth=ALL)
    measures = [measure for measure in given.measures if Need.ALL_SCORES not in measure.metric.needs]
    if measures != given.measures and (reading.options.fail_if_worse or not measures):
        lacking = next(measure for measure in given.measures if measure not in measures)
        raise InputError(
            f"Baselines rank only visited places, so they have no {lacking.name} to compare with. Ask for "
            "other metrics."
        )
    require_needs(measures, reading, "--baselines")
    return replace(
        given,
        measures=measures,
        name=name,
        ranker=replace(given.ranker, reading=reading),
        catalogue=given.catalogue._replace(listed=vocab),
    )


def _run(
    pipeline: Pipeline, baselines: Baselines, pieces: list[Rows], positions: list[Array], pool: Pool
) -> Contender:
    predictions_for = predictor(baselines, pipeline.name.lower())
    pipeline = replace(pipeline, notes=(*pipeline.notes, *baselines.notes))

    def step(at: int) -> State:
        return pipeline.step(replace(pieces[at], predictions=predictions_for(positions[at])))

    state = reduce(pipeline.merge, pool.map(step, range(len(pieces))), State())
    return Contender.of(pipeline.name, pipeline, state, is_built_in=True)
