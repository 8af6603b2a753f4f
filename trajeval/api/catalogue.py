"""The inputs that say what a row is ranked against: the items of each run, and what is excluded."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError, listed
from trajeval.core.pool import INLINE, Pool
from trajeval.engine.exclusion import ExcludedSets, Exclusion, read_sets
from trajeval.engine.local import Job
from trajeval.io.source import Source
from trajeval.io.values import codes_of
from trajeval.mobility.slices import HistorySlices
from trajeval.options import Data, Options, flag
from trajeval.reading.draft import Draft
from trajeval.reading.exclude import ExcludeReading
from trajeval.reading.exclude_owners import Owner, Ownership
from trajeval.reading.reading import Reading


def per_run(options: Options, option: str, runs: Sequence[str]) -> list[Data | None]:
    """What `--items` or `--item-bias` gives each run of a comparison. Seeds take theirs in order."""
    values: tuple[object, ...] = getattr(options, option)
    if len(values) == 1 and isinstance(values[0], dict) and set(values[0]) & set(runs):
        values = tuple(values[0].items())
    named = [_with_run(value, runs) for value in values]
    for_all = [data for run, data in named if run is None]
    if len(for_all) > 1 or (for_all and len(named) > 1):
        raise InputError(
            f"{flag(option)}: give one for all runs, or name each as RUN=FILE, of {listed(runs)}."
        )
    if unknown := [run for run, _ in named if run is not None and run not in runs]:
        raise InputError(f"{flag(option)}: there is no run {unknown[0]!r}. The runs are {listed(runs)}.")
    found: list[Data | None] = []
    for at, run in enumerate(runs):
        own = for_all or [data for name, data in named if name == run]
        if len(own) > 1 and len(own) != runs.count(run):
            raise InputError(f"{flag(option)}: {run!r} has {runs.count(run)} seeds, but {len(own)} inputs.")
        found.append(own[runs[:at].count(run) % len(own)] if own else None)
    return found


def _with_run(value: object, runs: Sequence[str]) -> tuple[str | None, Data]:
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):
        return value[0], cast(Data, value[1])
    for run in runs:
        if isinstance(value, str) and value.startswith(f"{run}="):
            return run, value.removeprefix(f"{run}=")
    return None, cast(Data, value)


def only(options: Options, option: str) -> Data | None:
    """The same for a single run."""
    values: tuple[object, ...] = getattr(options, option)
    if len(values) > 1:
        raise InputError(f"{flag(option)} takes one input for one run.")
    return cast(Data, values[0]) if values else None


class ExcludeInput(NamedTuple):
    """`--exclude`, and how it is read beside one run."""

    source: Source
    how: ExcludeReading
    ownership: Ownership


def exclusion_of(
    draft: Draft, reading: Reading, given: ExcludeInput | None, history: HistorySlices | None
) -> Exclusion:
    options, columns = reading.options, reading.layout.score_columns
    for_all = codes_of(options.exclude_id)
    if columns and (lost := columns.lacks(for_all)).any():
        raise InputError(
            f"--exclude-id: {options.exclude_id[lost.argmax()]} is none of the {columns.width:,} scored "
            "locations. Give ids as the truth has them."
        )
    sets: tuple[ExcludedSets, ...] = ()
    if given:
        with Pool(options.workers) as pool:
            sets = (read_sets(given.source, given.how, given.ownership, reading, pool),)
        if given.ownership.owner is Owner.POSITION:
            _require_same_rows(sets[0], draft.holder.source)
        elif given.ownership.goes_by_row_numbers and draft.pairing.numbered:
            _require_same_users(sets[0], draft.profiles[draft.pairing.numbered].source)
    seen = history.seen_places if history else None
    sizes = [_usual_size(one.ids.lengths) for one in sets] + [seen.usual_size if seen else 0]
    return Exclusion(
        sets,
        history.seen if history and seen else None,
        tuple(sorted(set(for_all.tolist()))),
        usual_size=sum(sizes) + len(for_all),
    )


def _usual_size(sizes: Array) -> int:
    """The mean size of some sets, weighted by size, since a user with many places tends to have many rows."""
    return int(sizes @ sizes) // max(int(sizes.sum()), 1)


def leaving_out(job: Job, source: Source, how: ExcludeReading) -> Job:
    """The job of one batch, with the ids that its rows leave out."""
    pipeline, ranker = job.pipeline, job.pipeline.ranker
    sets = read_sets(source, how, Ownership(Owner.POSITION), pipeline.reading, INLINE)
    _require_same_rows(sets, job.sources[pipeline.reading.truth_input])
    exclusion = replace(ranker.exclusion, sets=(*ranker.exclusion.sets, sets))
    return job._replace(pipeline=replace(pipeline, ranker=replace(ranker, exclusion=exclusion)))


def _require_same_users(sets: ExcludedSets, numbered: Source) -> None:
    rows = numbered.count_rows() if numbered.rereadable else None
    if rows not in (None, len(sets)):
        raise InputError(
            f"{sets.name} has {len(sets):,} rows, but {numbered.name} has {rows:,}. Save the same rows in "
            "both, or pass `--exclude-by user` if its row 7 is that of the user 7."
        )


def _require_same_rows(sets: ExcludedSets, holder: Source) -> None:
    """For sets that go by the rows' positions."""
    rows = holder.count_rows() if holder.rereadable else None
    if rows is None:
        return
    if sets.owners is not None and (sets.owners.codes.view(np.uint64) >= rows).any():
        raise InputError(
            f"{sets.name}: its users are not the row numbers of {holder.name}, 0 to {rows - 1:,}. Give the "
            "rows their users, in a column or with --meta."
        )
    if sets.owners is None and rows != len(sets):
        could_be_users = sets.ownership.agrees_with_users or sets.ownership.in_order_of
        by_user = ", or pass `--exclude-by user` if row 7 is that of the user 7" if could_be_users else ""
        raise InputError(
            f"{sets.name} has {len(sets):,} rows, but {holder.name} has {rows:,}. Save the same rows in "
            f"both, give both a user or a key{by_user}."
        )


def with_ids(data: Data | None, column: str) -> Data | None:
    """A dict from integer ids to vectors or numbers, as a table. Any other dict already is one."""
    if isinstance(data, dict) and data and all(isinstance(key, int | np.integer) for key in data):
        return {"id": list(data), column: np.array(list(data.values()))}
    return data
