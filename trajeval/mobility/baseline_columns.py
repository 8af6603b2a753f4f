"""A baseline's predictions as the columns of its file."""

from collections.abc import Iterator

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, Ragged, blocks_of
from trajeval.core.ids import Labels
from trajeval.core.pool import Pool
from trajeval.mobility.baseline_files import RECORD, TRUTH_CHECK
from trajeval.mobility.baselines import Baselines, Lister
from trajeval.mobility.most_visited import Listing
from trajeval.rankers.baseline import Record, truth_checks

Columns = dict[str, Labels | Ragged | Array | str]

_ROWS_AT_ONCE = 1 << 16  # of one place each


def chunks_of(
    baselines: Baselines, identity: dict[str, Labels], kind: str, depth: int, pool: Pool
) -> Iterator[Columns]:
    """Columns for each run of rows, in the truth's order."""
    targets = baselines.rows
    lister = None if kind == "last" else Lister(baselines.tiers(kind), depth)
    record = Record(kind, baselines.is_online, depth if lister else None)
    rows_at_once = lister.rows_at_once if lister else _ROWS_AT_ONCE
    place_names = _narrowed(baselines.history.place_names)

    def listing_of(rows: Array, true_ids: Ragged) -> Listing:
        if lister is None:
            return baselines.staying(rows)
        listing = lister.listing(rows, true_ids.holding(baselines.visits.places.find(true_ids.values)))
        return listing._replace(places=listing.places.holding(place_names[listing.places.values]))

    def chunk(some: slice) -> Columns:
        rows = np.arange(some.start, some.stop)
        true_ids = targets.true_ids[rows]
        listing = listing_of(rows, true_ids)
        return {
            **{name: column[rows] for name, column in identity.items()},
            "candidates": listing.places,
            "scores": listing.places.holding(listing.scores),
            names.UNLISTED: listing.unlisted,
            TRUTH_CHECK: truth_checks(true_ids) * (listing.unlisted > 0),
            RECORD: str(record),
        }

    return pool.map(chunk, blocks_of(len(targets), rows_at_once))


def _narrowed(ids: Labels) -> Labels | Array:
    """Integers of 32 bits are written twice as fast."""
    narrow = ids.codes.astype(np.int32)
    return narrow if ids.text is None and np.array_equal(narrow, ids.codes) else ids
