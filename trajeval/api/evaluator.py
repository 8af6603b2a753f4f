"""Evaluation inside a training loop."""

import os
import sys
from copy import copy
from typing import Self, TypeGuard, Unpack

import numpy as np

from trajeval.api.catalogue import leaving_out
from trajeval.api.context import Context, sources_of
from trajeval.api.results import Result
from trajeval.api.running import outputs_for
from trajeval.api.score import per_row_writer, result_of
from trajeval.core import names
from trajeval.core.errors import InputError
from trajeval.core.pool import Pool, lasting_pool
from trajeval.engine.arrays import ArrayFeeder, PlainArray
from trajeval.engine.local import Job, name_of_key, run
from trajeval.engine.mistakes import TRIED_ROWS
from trajeval.engine.pipeline import Pipeline
from trajeval.engine.state import State
from trajeval.io.source import Source
from trajeval.io.table import UNNAMED
from trajeval.io.values import is_numeric
from trajeval.judging.gates import Gates
from trajeval.options import Data, EvaluatorKeywords, Options, documented
from trajeval.rankers.device import DeviceScores, from_tensor, is_tensor
from trajeval.reading.exclude import ExcludeReading
from trajeval.reading.rows import Input

ColumnNames = dict[Input, list[str]]


class Evaluator:
    """Scores batch after batch, with the options of `score` and the same values whatever the batch sizes.

    >>> evaluator = Evaluator(topk=1, metrics=["Recall"])
    >>> evaluator.update([[0.1, 0.9], [0.8, 0.2]], [1, 1])
    >>> evaluator.result().metrics
    {'Recall@1': 0.5}
    """

    @documented(EvaluatorKeywords)
    def __init__(self, **options: Unpack[EvaluatorKeywords]) -> None:
        """Start with no rows."""
        self._options = Options("evaluator", shell=False, **options)
        with self._options.wording():
            self._gates = Gates(self._options)
            self._context = Context(self._options, self._gates.measures)
        self.reset()

    def reset(self) -> None:
        """Forget every batch. The next one reads `items` again."""
        self._context.forget_items()
        self._exclude: ExcludeReading | None = None  # of the ids that batches bring
        self._pipeline: Pipeline | None = None  # it holds the reading, which the first batch settles
        self._columns: ColumnNames = {}  # that the reading was made for
        self._feeder: ArrayFeeder | None = None
        self._state = State()
        self._paths: list[Data] = []  # inputs, which no output may replace

    def update(
        self, preds: Data, truth: Data | None = None, *, exclude: Data | None = None, **columns: Data
    ) -> None:
        """Add a batch. Bad input changes nothing.

        `exclude` holds the ids that each row leaves out, and `columns` a value per row, such as
        `user_id=users`.
        """
        try:
            if self._pipeline and (exclude is None) != (self._exclude is None):
                raise InputError("Pass `exclude` with every batch, or with none.")
            arrays = self._as_plain_arrays(preds, truth, columns) if exclude is None else None
            if arrays is None:
                self._read(preds, truth, exclude, columns)
            else:
                assert self._feeder
                self._add(self._feeder.state_of(arrays, self._pool, self._is_new))
        except InputError:
            with self._options.wording():
                raise

    @property
    def _is_new(self) -> bool:
        return self._state.supplied < TRIED_ROWS

    @property
    def _pool(self) -> Pool:
        return lasting_pool(self._options.workers, os.getpid())

    def _as_plain_arrays(
        self, preds: Data, truth: Data | None, columns: dict[str, Data]
    ) -> list[PlainArray] | None:
        """Numeric arrays like the first batch's skip the readers, which take longer than a small batch."""
        if self._feeder is None or not self._feeder.takes(truth is not None, list(columns)):
            return None
        arrays: list[PlainArray] = []
        for data in (preds, *(() if truth is None else (truth,)), *columns.values()):
            array = from_tensor(data) if is_tensor(data) else data
            if not _is_plain(array):
                return None
            arrays.append(array)
        rows = len(arrays[0])
        return arrays if rows and all(len(array) == rows for array in arrays) else None

    def _read(self, preds: Data, truth: Data | None, exclude: Data | None, columns: dict[str, Data]) -> None:
        sources = sources_of(preds=preds, truth=truth)
        if columns:
            sources[Input.META] = Source.of(columns, "columns")
        if all(source.is_empty for source in sources.values()):
            return
        found = {input: list(source.fields) for input, source in sources.items()}
        excluded, how = None if exclude is None else Source.of(exclude, "exclude"), self._exclude
        if self._pipeline and found == self._columns:
            job = Job(self._pipeline, self._pipeline.reading.opened(sources))
        else:
            bare = {input.value for input, names in found.items() if names == [UNNAMED]}
            self._context.options = self._options.for_bare_arrays(bare)
            draft = self._context.decide(sources, self._context.items)
            how = self._context.read_exclude(draft, excluded) if excluded else None
            job = self._context.job_of_one(draft, rows_bring_exclusion=bool(how))
            if self._pipeline:
                _require_alike(self._pipeline, job.pipeline, "This batch", "earlier ones")
        batch = leaving_out(job, excluded, how) if excluded and how else job
        state = run(batch, self._pool, look_for_mistakes=self._is_new)
        if job.pipeline is not self._pipeline:
            self._pipeline, self._columns, self._exclude = job.pipeline, found, how
            self._feeder = ArrayFeeder.of(job.pipeline, found)
        self._add(state)
        self._paths += [data for data in (preds, truth, exclude) if isinstance(data, str | os.PathLike)]

    def _add(self, state: State) -> None:
        assert self._pipeline
        state.detach()
        if names.SEQUENCE in self._pipeline.reading.carried.generated:
            state = state.with_sequences_from(self._state.supplied)
        self._pipeline.merge(self._state, state)

    def __getstate__(self) -> dict[str, object]:
        """Rows that wait to be tallied are tallied first, which keeps a pickle small."""
        if self._pipeline:
            self._pipeline.tally_waiting(self._state)
        return self.__dict__

    def _settings(self) -> tuple[object, ...]:
        """What two evaluators must share for their states to merge."""
        options, context = self._options, self._context
        grouping = options.by, options.average_by, options.ci, options.cluster
        outputs = bool(options.per_row), context.curve, context.map_k
        files = context.vocab, context.places and context.places.digest
        return (
            context.measures,
            options.protocol(),
            options.repeated,
            (options.lower_is_better, options.similarity, options.negatives),
            (options.exclude is None, options.exclude_seen, sorted(options.exclude_id)),
            (options.history is None, options.trust_history),
            grouping,
            outputs,
            files,
        )

    def merge(self, other: "Evaluator") -> "Evaluator":
        """Add everything that `other` has seen, and return this evaluator. `other` stays as it is."""
        if not isinstance(other, Evaluator):
            raise TypeError(f"merge() takes another Evaluator, not {type(other).__name__}")
        with self._options.wording():
            if self._settings() != other._settings():
                raise InputError(
                    "These evaluators have different options. Make both with the same arguments."
                )
            if other._pipeline is None:
                return self
            if self._pipeline:
                _require_alike(self._pipeline, other._pipeline, "The other evaluator", "this one")
            else:
                self._pipeline, self._columns = other._pipeline, other._columns
                self._feeder, self._exclude = other._feeder, other._exclude
            state = State()
            state.add(other._state)
            self._add(state)
        self._paths += other._paths
        return self

    def gather(self, group: object = None) -> "Evaluator":
        """A new evaluator with the rows of every process of `torch.distributed`. Each must call this.

        `group` is a process group, by default the whole world. A lone process gets its own rows.
        """
        shares: list[Evaluator] = [self]
        distributed = sys.modules.get("torch.distributed")
        if distributed and distributed.is_available() and distributed.is_initialized():
            shares *= distributed.get_world_size(group)
            distributed.all_gather_object(shares, self, group)
        return self._merged(shares)

    def _merged(self, shares: list["Evaluator"]) -> "Evaluator":
        whole = self._without_rows()
        for share in shares:
            whole.merge(share)
        return whole

    def _without_rows(self) -> Self:
        """One with the same options and reading."""
        other = copy(self)
        other._state, other._paths = State(), []
        return other

    def _require_distinct_keys(self) -> None:
        if self._pipeline and (repeated := self._state.repeated_key()):
            cause = self._pipeline.ranker.repeated_key_cause(name_of_key(repeated))
            with self._options.wording():
                raise InputError(f"Among the batches, {cause}")

    def result(self) -> Result:
        """The values so far. Files that the options name, such as `per_row`, are written now."""
        pipeline, options = self._pipeline, self._options
        if options.repeated == "error":
            self._require_distinct_keys()
        with options.wording():
            if pipeline is None:
                raise InputError("There are no rows yet. Add a batch first.")
            self._gates.check_protocol(pipeline.protocol())
            existing = [
                path for path in self._paths if isinstance(path, str | os.PathLike) and os.path.exists(path)
            ]
            with outputs_for(options, existing) as outputs:
                return result_of(
                    pipeline, self._state, self._gates, outputs, per_row_writer(pipeline, outputs)
                )


def _is_plain(array: object) -> TypeGuard[PlainArray]:
    if type(array) is np.ndarray:
        return is_numeric(array) and array.ndim > 0 and array.dtype.isnative
    return isinstance(array, DeviceScores)


def _require_alike(known: Pipeline, new: Pipeline, newcomer: str, others: str) -> None:
    facts = {
        "locations": (known.reading.locations, new.reading.locations),
        "columns": (sorted(known.reading.carried.names), sorted(new.reading.carried.names)),
        "use of exclude": (known.ranker.excludes, new.ranker.excludes),
        "slices and clusters": (tuple(known.grouping), tuple(new.grouping)),
        "key": tuple(list(one.reading.pairing.keys.values())[:1] for one in (known, new)),
    }
    for what, (before, now) in facts.items():
        if before != now:
            raise InputError(f"{newcomer} differs from {others} in its {what}: {now}, not {before}.")
