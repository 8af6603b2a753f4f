"""A baseline's predictions as the columns of its file."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, Ragged, blocks_of, offsets_of
from trajeval.core.ids import Index, Labels, is_padding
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
    if kind == "last":
        listing_of, rows_at_once = partial(_staying, baselines.current), _ROWS_AT_ONCE
    else:
        lister = Lister(baselines.tiers(kind), depth)
        place_names = _narrowed(baselines.history.place_names)
        listing_of, rows_at_once = (
            partial(_listed, lister, baselines.visits.places, place_names),
            lister.rows_at_once,
        )
    record = Record(kind, baselines.is_online, None if kind == "last" else depth)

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


def _staying(current: Labels, rows: Array, true_ids: Ragged) -> Listing:
    known = ~is_padding(current.codes[rows])
    places = Ragged(current[rows[known]], offsets_of(known))
    return Listing(places, np.ones(int(known.sum())), np.zeros(len(rows), np.int64))


def _listed(lister: Lister, places: Index, ids: Labels | Array, rows: Array, true_ids: Ragged) -> Listing:
    listing = lister.listing(rows, true_ids.holding(places.find(true_ids.values)))
    return listing._replace(places=listing.places.holding(ids[listing.places.values]))


def _narrowed(ids: Labels) -> Labels | Array:
    """Integers of 32 bits are written twice as fast."""
    narrow = ids.codes.astype(np.int32)
    return narrow if ids.text is None and np.array_equal(narrow, ids.codes) else ids
