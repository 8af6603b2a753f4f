"""Evaluation inside a training loop."""

import os
from copy import copy
from typing import Any

import numpy as np

from trajeval.analysis.gates import Gates
from trajeval.analysis.study import Context, Study
from trajeval.api.running import outputs_for, source_of
from trajeval.api.score import conclude
from trajeval.core.errors import InputError
from trajeval.core.ids import Labels
from trajeval.core.pool import INLINE, lasting_pool
from trajeval.core.tally import Accumulator, Kept
from trajeval.engine.local import Job, Outcome, all_ranked, rank_task
from trajeval.inputs.layouts.per_row import SEQUENCE
from trajeval.inputs.pairing import Pairing, Task
from trajeval.inputs.source import Source
from trajeval.inputs.table import CHUNK_BYTES, UNNAMED, Frame
from trajeval.inputs.tensors import from_tensor, is_tensor
from trajeval.inputs.values import is_numeric
from trajeval.options import Options
from trajeval.results import Result


class Evaluator:
    """Scores batch after batch, with the options of `score` and the same values whatever the batch sizes.

    >>> evaluator = Evaluator(topk=1, metrics=["Recall"])
    >>> evaluator.update([[0.1, 0.9], [0.8, 0.2]], [1, 1])
    >>> evaluator.result().metrics
    {'Recall@1': 0.5}
    """

    def __init__(self, **options: Any) -> None:
        self._options = Options("score", **options)
        if unusable := self._options.given & {"meta", "scheduler"}:
            raise TypeError(
                f"Evaluator() takes no {min(unusable)}; pass columns to update(), and merge() evaluators"
            )
        self._gates = Gates(self._options)
        self._context = Context(self._options, self._gates.measures)
        self.reset()

    def reset(self) -> None:
        """Forget every batch."""
        self._study: Study | None = None
        self._total: Accumulator | None = None
        self._fields: Any = None
        self._form: Any = None
        # Sequences are numbered from a random start, so that those of merged evaluators stay apart.
        self._next_sequence = int.from_bytes(os.urandom(8)) >> 2

    def update(self, preds: Any, truth: Any = None, **columns: Any) -> None:
        """Add a batch. `columns` hold a value per row, such as `user_id=users`. Bad input changes nothing."""
        given = [preds, *([] if truth is None else [truth]), *columns.values()]
        arrays = [from_tensor(data) if is_tensor(data) else data for data in given]
        form = (list(columns), [_form(array) for array in arrays])
        outcomes = self._like_the_last(arrays, list(columns)) if form == self._form else None
        if outcomes is None:
            sources = Source.of(preds, "preds"), source_of(truth, "truth"), source_of(columns or None, "columns")
            if all(source is None or source.is_empty for source in sources):
                return
            outcomes = self._read(sources)
            self._form = None if None in form[1] else form
        assert self._study and self._total
        for batch, prepared, _ in outcomes:
            if self._study.plan.layout.sequences and SEQUENCE in batch.columns:
                batch.columns[SEQUENCE] = Labels(batch.columns[SEQUENCE].codes + self._next_sequence)
                prepared = None
            if prepared is None or self._options.per_row:
                batch, prepared = batch.detached(), None
            self._total.add(batch, prepared)
        self._next_sequence += 1 << 32

    def _like_the_last(self, arrays: list[Any], names: list[str]) -> list[Outcome] | None:
        """A small batch of plain arrays that pair by position needs no reader, which would cost more than it."""
        assert self._study and self._total
        plan, rows = self._study.plan, len(arrays[0])
        small = 0 < arrays[0].nbytes <= CHUNK_BYTES and rows <= plan.preds.rows
        if not small or plan.meta_keys or any(len(array) != rows for array in arrays):
            return None
        partners = [plan.truth.decode(Frame({UNNAMED: arrays[1]}, rows))] if plan.truth else []
        if plan.meta:
            partners.append(plan.meta.decode(Frame(dict(zip(names, arrays[-len(names) :], strict=True)), rows)))
        job, task = Job(self._study.ranker, self._total.aggregator), Task(Frame({UNNAMED: arrays[0]}, rows), partners)
        return [rank_task(job, Pairing(plan, INLINE), task)]

    def _read(self, sources: tuple[Source, Source | None, Source | None]) -> list[Outcome]:
        fields = [source and source.fields for source in sources]
        study = self._study
        if study is None or fields != self._fields:
            study = Study(self._context, *sources, keep_rows=bool(self._options.per_row))
            if self._study:
                _require_alike(self._study, study, "This batch", "earlier ones")
        total, plan = self._total or self._accumulator(study), study.plan
        try:
            for side, source in zip((plan.preds, plan.truth, plan.meta), sources, strict=True):
                if side and source:
                    side.source = source
            pairing = Pairing(plan, lasting_pool(self._options.workers, os.getpid()))
            pairing.regroup = True
            outcomes = list(all_ranked(Job(study.ranker, total.aggregator), pairing))
        finally:
            for side in plan.sides:  # the batch is the caller's, to be neither kept alive nor pickled
                side.source = Source(side.source.name, [])
        self._study, self._total, self._fields = study, total, fields
        return outcomes

    def _accumulator(self, study: Study) -> Accumulator:
        return Accumulator(study.job(*[Kept()] * bool(self._options.per_row)).aggregator)

    def merge(self, other: "Evaluator") -> "Evaluator":
        """Add everything that `other` has seen, and return this evaluator. `other` stays as it is."""
        settings = [
            (e._context.measures, e._options.protocol(), bool(e._options.per_row)) for e in (self, other)
        ]
        if settings[0] != settings[1]:
            raise InputError(
                "These evaluators have different metrics or options. Make both with the same arguments."
            )
        if other._study and other._total:
            if self._study:
                _require_alike(self._study, other._study, "The other evaluator", "this one")
            elif (self._options.by, self._options.average_by, self._options.ci) != (
                other._options.by,
                other._options.average_by,
                other._options.ci,
            ):
                raise InputError(
                    "These evaluators slice or average differently. Make both with the same arguments."
                )
            if not self._study:
                self._study = copy(other._study)
                self._study.options = self._options
            self._total = self._total or self._accumulator(self._study)
            self._total.merge(other._total.state)
        return self

    def result(self) -> Result:
        """The values so far. Files that the options name, such as `per_row`, are written now."""
        if not self._study or not self._total:
            raise InputError("There are no rows yet. Call update() first.")
        if self._gates.earlier:
            self._gates.earlier.check_protocol(self._study.protocol(self._study.design))
        with outputs_for(self._options, ()) as outputs:
            return conclude(self._study, self._total.state, self._gates, outputs, bool(self._options.per_row))


def _form(array: Any) -> Any:
    plain = type(array) is np.ndarray and array.ndim and is_numeric(array) and array.dtype.isnative
    return (array.dtype, array.shape[1:]) if plain else None


def _require_alike(known: Study, new: Study, newcomer: str, others: str) -> None:
    for what, describe in (
        ("locations", lambda study: study.plan.locations),
        ("columns", lambda study: sorted(study.columns)),
        ("slices and clusters", lambda study: tuple(study.design)),
    ):
        if describe(known) != describe(new):
            raise InputError(
                f"{newcomer} differs from {others} in its {what}: {describe(new)}, not {describe(known)}."
            )
