"""Putting the rows of several runs in one order, and refusing runs that cover different rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array
from trajeval.core.errors import InputError
from trajeval.core.ids import Labels, combine, first_of_each
from trajeval.core.ranked import Own, Ranked
from trajeval.engine.pipeline import Pipeline
from trajeval.engine.state import State
from trajeval.reading.rows import Input


class Contender(NamedTuple):
    """One run of a comparison, ranked but not yet tallied."""

    name: str
    pipeline: Pipeline
    state: State
    rows: Ranked
    is_built_in: bool = False  # a baseline that the user did not give as a run

    @staticmethod
    def of(name: str, pipeline: Pipeline, state: State, is_built_in: bool = False) -> "Contender":
        """It takes over the rows that the state has kept."""
        rows = pipeline.kept_rows(state)
        state.forget_rows(len(rows))
        return Contender(name, pipeline, state, rows, is_built_in)

    @property
    def has_truth_file(self) -> bool:
        return self.pipeline.reading.truth_input is Input.TRUTH

    @property
    def own_keys(self) -> Array | None:
        """Its keys, unless they only served to find its rows in the truth."""
        keys = self.rows.columns.get(Own.KEY)
        return None if keys is None or self.pipeline.reading.pairing.by_key else keys.codes


def aligned(runs: Sequence[Contender]) -> list[Contender]:
    """The runs with their rows in one order, and with the same columns, slices and clusters."""
    by_key = all(run.own_keys is not None and not run.has_truth_file for run in runs)
    runs = [_in_order(run, by_key) for run in runs]
    first_with_keys = next((run for run in runs if run.own_keys is not None), None)
    for run in runs[1:]:
        _require_same_rows(run, runs[0])
        if first_with_keys is not None and first_with_keys is not runs[0]:
            _require_same_rows(run, first_with_keys)

    # A column that one run has serves all; the earliest run's wins.
    columns = {name: column for run in reversed(runs) for name, column in run.rows.columns.items()}
    bucketed = {name: asked for run in runs for name, asked in run.pipeline.bucketed.items()}
    clusters = [cluster for run in runs if isinstance(cluster := run.pipeline.grouping.cluster, str)]
    users_first = names.named(clusters, names.USER) + clusters
    fallback = next(filter(None, (run.pipeline.grouping.fallback for run in runs)), None)
    grouping = runs[0].pipeline.grouping._replace(
        cluster=users_first[0] if clusters else None, fallback=fallback
    )
    shared = []
    for run in runs:
        notes = list(run.pipeline.notes)
        for name in grouping.keys:
            if name in run.rows.columns and _differ(run.rows.columns[name], columns[name]):
                notes.append(f"its {name!r} differs from an earlier run's, which is used for all.")
        pipeline = replace(run.pipeline, grouping=grouping, bucketed=bucketed, notes=tuple(notes))
        shared.append(run._replace(pipeline=pipeline, rows=replace(run.rows, columns=columns)))
    return shared


def _differ(one: Labels, other: Labels) -> bool:
    """The history's slices have other codes than the same words from a per-row file."""
    if np.array_equal(one.codes, other.codes):
        return False
    pairs = first_of_each(combine([one.codes, other.codes]))
    return one[pairs].tolist() != other[pairs].tolist()


def _in_order(run: Contender, by_key: bool) -> Contender:
    """In the order of the truth, else of the keys, else as the rows came."""
    if not by_key and not run.has_truth_file:
        return run
    identity = run.rows.columns[Own.KEY if by_key else Own.ROW].codes
    if (identity[1:] >= identity[:-1]).all():
        return run
    return run._replace(rows=run.rows[np.argsort(identity, kind="stable")])


def _require_same_rows(run: Contender, other: Contender) -> None:
    pair = f"{run.pipeline.name} and {other.pipeline.name}"
    same = len(run.rows) == len(other.rows)
    if same and run.has_truth_file and other.has_truth_file:
        same = np.array_equal(run.rows.columns[Own.ROW].codes, other.rows.columns[Own.ROW].codes)
    if same and run.own_keys is not None and other.own_keys is not None:
        same = np.array_equal(run.own_keys, other.own_keys)
    if not same:
        raise InputError(
            f"{pair} cover different rows ({len(run.rows):,} and {len(other.rows):,}), or have their keys in "
            "different orders. Compare runs on the same rows, or pass a --truth with keys and `--missing "
            "miss`."
        )
    compared = [("their truths", run.rows.truth.hashes(), other.rows.truth.hashes())]
    compared.append(("their excluded ids", _exclusion(run), _exclusion(other)))
    for users, other_users in zip(_users(run), _users(other), strict=False):
        compared.append(("their users", users, other_users))
    for what, own, theirs in compared:
        if differing := np.count_nonzero(own != theirs):
            raise InputError(
                f"{pair}: {what} differ in {differing:,} rows. Compare runs on the same rows in the same "
                "order, or give both an 'id' column to pair by."
            )
    readings = run.pipeline.reading, other.pipeline.reading
    if (
        len(
            {
                reading.locations if reading.is_sampled or reading.options.negatives else None
                for reading in readings
            }
        )
        > 1
    ):
        raise InputError(
            f"{pair} rank different numbers of sampled negatives, so their values do not compare."
        )


def _exclusion(run: Contender) -> Array:
    codes = run.rows.columns.get(Own.EXCLUSION)
    return np.zeros(len(run.rows), np.int64) if codes is None else codes.codes


def _users(run: Contender) -> list[Array]:
    columns = run.rows.columns
    return [
        columns[name].codes for name in columns if isinstance(name, str) and names.is_among(name, names.USER)
    ]
