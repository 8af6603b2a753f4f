"""A baseline's predictions as the columns of its file."""

from collections.abc import Iterator

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, Ragged
from trajeval.core.ids import Labels
from trajeval.core.pool import Pool
from trajeval.mobility.baseline_files import RECORD, TRUTH_CHECK
from trajeval.mobility.baselines import Baselines, Lister
from trajeval.mobility.most_visited import Listing
from trajeval.rankers.baseline import Record, truth_checks

Columns = dict[str, Labels | Ragged | Array | str]

_ROWS_AT_ONCE = 1 << 16  # of one place each


def chunks_of(baselines: Baselines, kind: str, depth: int, pool: Pool) -> Iterator[Columns]:
    """Columns for each run of rows, in the truth's order."""
    targets = baselines.rows
    lister = None if kind == "last" else Lister(baselines.tiers(kind), depth)
    record = Record(kind, baselines.is_online, depth if lister else None)
    rows_at_once = lister.rows_at_once if lister else _ROWS_AT_ONCE

    def chunk(start: int) -> Columns:
        rows = np.arange(start, min(start + rows_at_once, len(targets)))
        true_ids = targets.true_ids[rows]
        listing = _named(baselines, lister, rows, true_ids) if lister else baselines.staying(rows)
        return {
            **{name: column[rows] for name, column in targets.identity.items()},
            "candidates": listing.places,
            "scores": listing.places.holding(listing.scores),
            names.UNLISTED: listing.unlisted,
            TRUTH_CHECK: truth_checks(true_ids) * (listing.unlisted > 0),
            RECORD: str(record),
        }

    return pool.map(chunk, range(0, len(targets), rows_at_once))


def _named(baselines: Baselines, lister: Lister, rows: Array, true_ids: Ragged) -> Listing:
    listing = lister.listing(rows, true_ids.holding(baselines.visits.places.find(true_ids.values)))
    places = listing.places
    return listing._replace(places=places.holding(baselines.history.place_names[places.values]))
