"""Ranking items for query vectors, without a score matrix.

Items are visited in blocks, longest first, since those score highest in trained models. Most rows are settled
long before the last block, and leave the search.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, changes, offsets_of
from trajeval.core.counting import UNRANKED, Masks, count_many
from trajeval.core.similarity import Items, Queries

_FIRST_BLOCK, _LARGEST_BLOCK = 256, 1024  # items
_SCORES_IN_A_TILE = 1 << 18  # so that a tile stays in cache while it is counted
_MOST_CONTENDERS = 1 << 20  # pairs that wait for their exact scores


class Block(NamedTuple):
    """Some items, and bounds that hold for them and for all later ones."""

    number: int
    items: Array
    longest: float
    highest_offset: float
    offset_size: float


class Tile(NamedTuple):
    """The fast products of some of the rows in the search with one block. Excluded pairs are -inf."""

    first: int
    scores: Array


class _Entries(NamedTuple):
    """Pairs of a row and a true item, rows ascending, as they meet one block."""

    row: Array
    item: Array
    targets: Array  # their fast products
    margin: Array  # within which another item's fast product may be on either side
    is_in_block: Array


class VectorSearch:
    def __init__(self, items: Items) -> None:
        self.items = items
        order = np.argsort(-items.norms, kind="stable")
        longest, highest, sizes = (
            np.maximum.accumulate(figures[order[::-1]])[::-1]
            for figures in (items.lengths, items.offsets, items.offset_sizes)
        )
        self.blocks: list[Block] = []
        self.block_of, self.slot_of = np.empty((2, len(items)), np.int32)  # of each item
        start = 0
        while start < len(items):
            members = order[start : start + min(max(start, _FIRST_BLOCK), _LARGEST_BLOCK)]
            self.block_of[members], self.slot_of[members] = len(self.blocks), np.arange(len(members))
            self.blocks.append(Block(len(self.blocks), members, longest[start], highest[start], sizes[start]))
            start += len(members)

    def count(
        self, queries: Queries, row: Array, item: Array, depth: int, excluded: Ragged | None
    ) -> tuple[Array, Array]:
        """For each entry (row, item), rows ascending: the items above it, and the others equal to it.

        An entry with `depth` items above it comes back UNRANKED. No entry may be excluded.
        """
        items, sweep, masks = self.items, _Sweep(self, queries, excluded), Masks()
        targets = items.coarse_scores(queries, row, item)
        target_errors = items.error(queries, row, items.lengths[item], items.offset_sizes[item])
        own_block = self.block_of[item]
        above, tied = np.zeros((2, len(row)), np.int64)
        live = np.arange(len(row))
        for block in self.blocks:
            live = live[above[live] < depth]
            margin = target_errors[live] + sweep.error(row[live], block)
            can_be_beaten = sweep.reach(row[live], block) >= targets[live] - margin
            live, margin = live[can_be_beaten], margin[can_be_beaten]
            if not len(live):
                break
            entries = _Entries(row[live], item[live], targets[live], margin, own_block[live] == block.number)
            over, equal = self._count_in_block(sweep, masks, entries, block)
            above[live] += over
            tied[live] += equal
        ranked = above < depth
        return np.where(ranked, above, UNRANKED), tied * ranked

    def _count_in_block(
        self, sweep: "_Sweep", masks: Masks, entries: _Entries, block: Block
    ) -> tuple[Array, Array]:
        """Of a block's items, those above each entry and the others equal to it."""
        row, item, targets, margin, is_in_block = entries
        low, high = (targets - margin).astype(np.float32), (targets + margin).astype(np.float32)
        begins_row = changes(row)
        place = np.cumsum(begins_row) - 1  # of each entry's row, among the rows in the search
        over, near = np.zeros((2, len(row)), np.int64)
        # An entry is near itself, and with no margin all that is near is equal.
        surely_equal = np.where(margin == 0, len(block.items), is_in_block)
        for tile in sweep.tiles(row[begins_row], block):
            first, last = np.searchsorted(place, (tile.first, tile.first + len(tile.scores)))
            # An entry that is still in the search is above all of most blocks, and needs no count there.
            best = tile.scores.max(axis=1)[place[first:last] - tile.first]
            some = first + np.flatnonzero(best >= low[first:last])
            local = place[some] - tile.first
            over[some], near[some] = count_many(tile.scores, local, high[some], masks, low[some])
            doubtful = some[near[some] > surely_equal[some]]
            if len(doubtful):
                scores = tile.scores[place[doubtful] - tile.first]
                close = (scores >= low[doubtful, None]) & (scores <= high[doubtful, None])
                higher, equal = self._settle(sweep.queries, row[doubtful], item[doubtful], close, block)
                over[doubtful] += higher
                near[doubtful] = equal
        return over, near - is_in_block

    def _settle(
        self, queries: Queries, row: Array, item: Array, close: Array, block: Block
    ) -> tuple[Array, Array]:
        """Of the items of a block that are `close` to each entry, how many are above it and equal to it."""
        entry, slot = np.nonzero(close)
        own = self.items.exact(queries, row, item)[entry]
        others = self.items.exact(queries, row[entry], block.items[slot])
        return (
            np.bincount(entry[others > own], minlength=len(row)),
            np.bincount(entry[others == own], minlength=len(row)),
        )

    def top(self, queries: Queries, k: int, excluded: Ragged | None) -> Ragged:
        """Each row's best `k` items, best first; among equal scores, the lowest item first."""
        rows, k = len(queries.vectors), min(k, len(self.items))
        sweep, contenders = _Sweep(self, queries, excluded), _Contenders(self.items, queries, k)
        # Any k items give a floor that the best k reach. These are the scores of such items, at their lowest.
        leaders = np.full((rows, k), -np.inf, np.float32)
        floors = np.full(rows, np.finfo(np.float32).min, np.float64)  # above what is excluded
        live = np.arange(rows)
        for block in self.blocks:
            live = live[sweep.reach(live, block) + sweep.error(live, block) >= floors[live]]
            if not len(live):
                break
            for tile in sweep.tiles(live, block):
                some = live[tile.first : tile.first + len(tile.scores)]
                error = sweep.error(some, block)
                maxima = _maxima_of_groups(tile.scores, k) - error[:, None].astype(np.float32)
                leaders[some] = np.sort(np.hstack([leaders[some], maxima]), axis=1)[:, -k:]
                floors[some] = np.maximum(floors[some], leaders[some, 0])
                found = np.flatnonzero(tile.scores >= (floors[some] - error).astype(np.float32)[:, None])
                local, slot = np.divmod(found, len(block.items))
                contenders.add(
                    some[local], block.items[slot], tile.scores.ravel()[found] + error[local], floors
                )
        return contenders.best(floors)


def _maxima_of_groups(scores: Array, at_least: int) -> Array:
    """The best scores of distinct items of each row, found far faster than by sorting."""
    rows, width = scores.shape
    layers = max(1, width // max(2 * at_least, 64))
    groups = width // layers
    return np.asarray(scores[:, : layers * groups].reshape(rows, layers, groups).max(axis=1))


class _Sweep:
    """The fast products of some queries, block by block."""

    def __init__(self, search: VectorSearch, queries: Queries, excluded: Ragged | None) -> None:
        self.items, self.queries = search.items, queries
        self.buffer = np.empty(_SCORES_IN_A_TILE, np.float32)
        row = item = np.zeros(0, np.int64)
        if excluded is not None:
            row, item = excluded.row_index(), excluded.values
        block = search.block_of[item].astype(np.min_scalar_type(len(search.blocks)))  # small types sort fast
        by_block = np.argsort(block, kind="stable")
        self.excluded_rows, self.excluded_slots = row[by_block], search.slot_of[item[by_block]]
        self.excluded_from = offsets_of(np.bincount(block, minlength=len(search.blocks)))

    def error(self, row: Array, block: Block) -> Array:
        return self.items.error(self.queries, row, block.longest, block.offset_size)

    def reach(self, row: Array, block: Block) -> Array:
        """A score that no item from this block on exceeds, by Cauchy and Schwarz."""
        return np.asarray(self.queries.lengths[row] * block.longest + block.highest_offset)

    def tiles(self, rows: Array, block: Block) -> Iterator[Tile]:
        """Of ascending rows. A tile is valid until the next one."""
        place, slot = self._excluded_among(rows, block)
        vectors, width = self.items.coarse(block.items).T, len(block.items)
        step = _SCORES_IN_A_TILE // width
        for first in range(0, len(rows), step):
            queries = self.queries.coarse.take(rows[first : first + step], axis=0)
            scores = np.matmul(queries, vectors, out=self.buffer[: len(queries) * width].reshape(-1, width))
            start, stop = np.searchsorted(place, (first, first + step))
            scores[place[start:stop] - first, slot[start:stop]] = -np.inf
            yield Tile(first, scores)

    def _excluded_among(self, rows: Array, block: Block) -> tuple[Array, Array]:
        """The excluded pairs of a block, as places among `rows` and slots in the block."""
        in_block = slice(*self.excluded_from[block.number : block.number + 2])
        place_of = np.full(len(self.queries.vectors), -1)
        place_of[rows] = np.arange(len(rows))
        place = place_of[self.excluded_rows[in_block]]
        kept = np.flatnonzero(place >= 0)
        return place[kept], self.excluded_slots[in_block][kept]


class _Contenders:
    """Pairs that may be among their row's best `k`, each with the highest score that it could have."""

    def __init__(self, items: Items, queries: Queries, k: int) -> None:
        self.items, self.queries, self.k = items, queries, k
        self.parts: list[tuple[Array, Array, Array]] = []
        self.room = _MOST_CONTENDERS

    def add(self, row: Array, item: Array, ceiling: Array, floors: Array) -> None:
        self.parts.append((row, item, ceiling))
        self.room -= len(row)
        if self.room < 0:
            self._cut(floors)

    def best(self, floors: Array) -> Ragged:
        self._cut(floors)
        row, item, _ = self.parts[0]
        return Ragged(item, offsets_of(np.bincount(row, minlength=len(floors))))

    def _cut(self, floors: Array) -> None:
        """Keep each row's best `k` by their exact scores, in order."""
        row, item, ceiling = map(np.concatenate, zip(*self.parts, strict=True))
        alive = np.flatnonzero(ceiling >= floors[row])
        alive = alive[np.argsort(row[alive], kind="stable")]
        by_row = Ragged(alive, offsets_of(np.bincount(row[alive], minlength=len(floors))))
        order = by_row.order(item[alive], -self.items.exact(self.queries, row[alive], item[alive]))
        kept = by_row.holding(alive[order]).head(self.k).values
        self.parts, self.room = [(row[kept], item[kept], ceiling[kept])], _MOST_CONTENDERS
