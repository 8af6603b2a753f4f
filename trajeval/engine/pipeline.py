"""The one pipeline: `step` turns paired rows into a state, states `merge`, and a state has a `result`.

Files, `Evaluator`, `compare` and Dask workers differ only in how they supply the rows.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from trajeval.core.arrays import lazy
from trajeval.core.cells import Cells
from trajeval.core.errors import counted
from trajeval.core.ids import NULL, first_of_each
from trajeval.core.ranked import Count, Own, Ranked
from trajeval.engine import remarks
from trajeval.engine.census import Census, first_hits, take_census
from trajeval.engine.labels import Labelling
from trajeval.engine.measuring import Measurer
from trajeval.engine.mistakes import try_mistakes
from trajeval.engine.state import SeenKeys, State
from trajeval.metrics import Measure
from trajeval.metrics.tallies import (
    NUMBERS_AT_ONCE,
    Evidence,
    Grouping,
    HitsByLocation,
    Pooled,
    Tally,
    TopMeans,
    portions,
    tallies_for,
)
from trajeval.metrics.top import Catalogue
from trajeval.reading.carried import Bucketed
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Input, Rows
from trajeval.stats.estimates import Tallied
from trajeval.stats.run import HitMap, Protocol, Run, Sliced, left_out_key
from trajeval.stats.slices import Slicing

# In rows plus ids. Tallying has a fixed cost, so smaller pieces wait for company.
_TALLY_A_PIECE_FROM, _TALLY_THE_WAITING_FROM = 16_384, 65_536

_OF_A_BASELINE = {
    Count.OFFLINE: "from an offline baseline, which learns only before each user's first test row",
    Count.ONLINE: "from an online baseline, which goes on learning in the test period",
    Count.UNCHECKED: "exact only for this baseline's own truth, which its file does not record",
}


@dataclass(frozen=True)
class Pipeline:
    name: str  # of the predictions, for messages
    ranker: Measurer
    measures: list[Measure]
    catalogue: Catalogue
    grouping: Grouping
    bucketed: dict[str, Bucketed]
    curve: list[Measure] = field(default_factory=list)  # further measures, for a report
    map_k: int = 0  # the K of a report's map
    keeps_rows: bool = False
    keeps_truth: bool = False
    tallies_at_the_end: bool = False  # from the kept rows, once it is known which count
    tallies_in_blocks: bool = False  # cut by their rows alone, so that no digit depends on the chunks
    notes: tuple[str, ...] = ()

    @property
    def reading(self) -> Reading:
        return self.ranker.reading

    @lazy
    def labelling(self) -> Labelling:
        return Labelling(self.reading)

    @lazy
    def tallies(self) -> list[Tally]:
        tallies = tallies_for([*self.measures, *self.curve])
        return [*tallies, HitsByLocation(self.map_k)] if self.map_k else tallies

    @lazy
    def key_input(self) -> Input:
        """The input whose rows a repeated key is found in."""
        return next((input for input in Input if input in self.reading.pairing.keys), Input.PREDS)

    def step(self, rows: Rows, state: State | None = None, look_for_mistakes: bool = False) -> State:
        """The state of some rows, on top of any `state` that their supplier began. Safe in threads."""
        state = state or State()
        if not len(rows):
            return state
        state.supplied = len(rows)
        if rows.key is not None and self.key_input in rows.numbers:
            state.keys.append(SeenKeys.of(rows.key.codes(), rows.numbers[self.key_input]))
        if self.keeps_truth:
            state.truths.append(replace(rows, predictions=None, label_words=None))
        scored = rows if self.reading.layout.is_stored else self.labelling.settle(rows, state.counts)
        if not len(scored):
            return state
        ranked = self.ranker.measure(scored, state.counts)
        if scored.predictions is not None:
            state.longest = scored.predictions.longest() or 0
        if look_for_mistakes:
            state.trials = try_mistakes(self.labelling, rows, scored, first_hits(ranked))
        if self.keeps_rows:
            state.kept.append(ranked)
        if not self.tallies_at_the_end:
            state.wait(ranked)
            if state.waiting_size >= _TALLY_A_PIECE_FROM and not self.tallies_in_blocks:
                self.tally_waiting(state)
        return state

    def merge(self, state: State, later: State) -> State:
        """Add `later` to `state`, and return that."""
        state.add(later)
        if self.tallies_in_blocks:
            self._tally_whole_blocks(state)
        elif state.waiting_size >= _TALLY_THE_WAITING_FROM:
            self.tally_waiting(state)
        return state

    def _tally_whole_blocks(self, state: State) -> None:
        """A portion ends by its own rows, so all but the last are the same for any chunks."""
        if state.waiting_size < NUMBERS_AT_ONCE:
            return
        *whole, last = self._waiting_in_portions(state)
        state.waiting, state.waiting_size = [], 0
        for block in whole:
            state.wait(block)
            self.tally_waiting(state)
        state.wait(last)

    def tally_waiting(self, state: State) -> None:
        if not state.waiting:
            return
        found, depth = State(), max(measure.k for measure in self.measures)
        for ranked in self._waiting_in_portions(state):
            evidence = self.evidence(ranked)
            for tally in self.tallies:
                cells = tally.cells(evidence, self.grouping)
                found.add_cells(tally.name, [cells] if len(cells.rows) else [])
            excluded = ranked.columns.get(Own.EXCLUDED)
            found.fewest_excluded = min(found.fewest_excluded, int(excluded.codes.min()) if excluded else 0)
            found.counts.update(take_census(ranked, depth, remarks.early_rank(self.reading, depth)))
        state.add(found)
        state.waiting, state.waiting_size = [], 0

    def _waiting_in_portions(self, state: State) -> list[Ranked]:
        rows = Ranked.concat(state.waiting)
        return [rows[some] for some in portions(rows, len(self.measures) + len(self.curve))]

    def evidence(self, ranked: Ranked) -> Evidence:
        options = self.reading.options
        return Evidence(ranked, options.ties, self.catalogue, options.negatives, options.min_grade)

    def kept_rows(self, state: State) -> Ranked:
        """The rows that count. With `--repeated first`, a key's first row does."""
        if not state.kept:
            remarks.require_rows(self.reading, state.counts, self.name)
        rows = Ranked.concat(state.kept)
        if self.reading.options.repeated != "first" or Own.KEY not in rows.columns:
            return rows
        keys = rows.columns[Own.KEY].codes
        return rows[np.union1d(first_of_each(keys), np.flatnonzero(keys == NULL))]

    def with_tallies(self, state: State, rows: Ranked) -> State:
        """For a pipeline that tallies at the end: `state`, with these of its kept rows tallied."""
        tallied = State(counts=state.counts.copy(), longest=state.longest, trials=state.trials)
        if state.kept:
            tallied.counts[Count.REPEATED_KEYS] += sum(map(len, state.kept)) - len(rows)
        for start in range(0, len(rows), _TALLY_THE_WAITING_FROM):
            tallied.wait(rows[start : start + _TALLY_THE_WAITING_FROM])
            self.tally_waiting(tallied)
        return tallied

    def protocol(self) -> Protocol:
        """Every setting that changes a value."""
        grouping = self.grouping
        # Stored results spell the column so.
        average_by = grouping.average_by and grouping.average_by.strip().lower().replace(" ", "_").replace(
            "-", "_"
        )
        protocol = self.ranker.protocol() | {"average_by": average_by}
        if negatives := self.reading.options.negatives:
            protocol |= {"sampled": True, "negatives": negatives}
        if self.ranker.places is not None:
            protocol["coordinates"] = self.ranker.places.digest
        if self.ranker.history:
            protocol["history"] = self.ranker.history.use
        if grouping.intervals:
            cluster = grouping.cluster or grouping.average_by
            protocol |= {"confidence": self.reading.options.confidence, "cluster": cluster}
        return protocol

    def result(self, state: State) -> Run:
        """The values of all the rows that a state has seen."""
        if self.tallies_at_the_end and state.kept:
            state = self.with_tallies(state, self.kept_rows(state))
        self.tally_waiting(state)
        remarks.require_rows(self.reading, state.counts, self.name)
        if self.ranker.history:
            self.ranker.history.check(state.counts)
        for sets in self.ranker.exclusion.sets:
            sets.check(state.counts)
        cells = {name: Cells.merge(parts) for name, parts in state.cells.items() if parts}
        tallied = Tallied(self.tallies, cells, self.grouping, self.catalogue, self.reading.options.confidence)
        overall = tallied.values([*self.measures, *self.curve], None)
        rows, protocol = state.counts[Census.ROWS], self.protocol()
        if digest := state.counts[Census.EXCLUSION_DIGEST]:
            protocol["exclusion"] = f"{digest % 2**64:016x}"
        counts, count_words = self._counts(state, cells)
        for name, (count, words) in tallied.anonymous_rows().items():
            counts[name], count_words[name] = count, words
        run = Run(
            measures=self.measures,
            metrics={measure.label: overall[measure.label].at(0).value for measure in self.measures},
            rows=rows,
            truth_digest=f"{state.counts[Census.DIGEST] % 2**64:016x}",
            protocol=protocol,
            counts=counts,
            count_words=count_words,
            reading={
                one.topic: {"is": one.answer, "because": one.reason, "flags": one.flags}
                for one in self.reading.decisions
            },
            description=remarks.description(self.reading, rows, protocol),
            notes=[*self.notes, *self.ranker.hints(state, self.measures)],
            fewest_excluded=state.fewest_excluded,
            curve={measure.k: overall[measure.label].at(0) for measure in self.curve},
        )
        if self.grouping.intervals:
            run.intervals = {
                measure.label: overall[measure.label].at(0).interval for measure in self.measures
            }
        pooled = [tally.name for tally in self.tallies if isinstance(tally, Pooled)]
        if self.grouping.average_by and pooled:
            run.notes.append(f"--average-by leaves alone what is no mean of rows: {', '.join(pooled)}.")
        if self.grouping.by:
            breakdown = self.reading.options.breakdown
            slicing = Slicing(cells[self.tallies[0].name], self.grouping.by, self.bucketed, breakdown)
            run.sliced = Sliced(slicing, tallied.values(self.measures, slicing))
        if self.catalogue.places and (hits := cells.get(HitsByLocation.name)):
            run.hit_map = HitMap.of(self.map_k, hits, self.catalogue.places)
            if lost := len(hits.rows) - len(run.hit_map.rows):
                run.notes.append(f"The map lacks {counted(lost, 'true location')} with no coordinates.")
        return run

    def _counts(self, state: State, cells: dict[str, Cells]) -> tuple[dict[str, int], dict[str, str]]:
        """The counts that a result lists, and what each says of its rows."""
        words = {str(count): text for count, text in (_OF_A_BASELINE | remarks.COUNTED).items()}
        skips = self.reading.options.empty_truth == "skip"
        words[Count.EMPTY_TRUTH] += ", left out" if skips else ", counted as a miss"
        counts = {name: state.counts[name] for name in words}
        for tally in self.tallies:
            if isinstance(tally, TopMeans | Pooled) and tally.metric.left_out:
                name = left_out_key(tally.metric)
                valued = int(cells[tally.name].rows.sum()) if tally.name in cells else 0
                counts[name] = max(counts.get(name, 0), state.counts[Census.ROWS] - valued)
                words[name] = f"{tally.metric.left_out}, left out of {tally.metric.name}"
        return {name: count for name, count in counts.items() if count or name == Count.TIED}, words
