"""What a result says about itself in words: how it was read, what was counted, and what looks wrong."""

import math
from collections import Counter
from collections.abc import Mapping

from trajeval.core.errors import InputError, counted
from trajeval.core.placements import ALL
from trajeval.core.ranked import Count
from trajeval.engine.census import Census
from trajeval.engine.mistakes import likely_mistake
from trajeval.engine.state import State
from trajeval.metrics import Measure, measure_of
from trajeval.reading.draft import Topic
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Input

COUNTED = {
    Count.TIED: "decided by a tie",
    Count.IGNORED: "dropped by --ignore-label",
    Count.EMPTY_TRUTH: "with an empty truth",
    Count.UNKNOWN_LABELS: "with an unknown label, counted as a miss",
    Count.EXCLUDED_TRUTH: "with an excluded true location, counted as a miss",
    Count.SHORTENED: "whose list ends before K once the excluded ids are gone",
    Count.MASKED_TRUTH: "with a true location scored -inf",
    Count.UNPLACED: "with a predicted id that has no coordinates, counted as a miss",
    Count.MISSING: "of the truth with no prediction",
    Count.WITHOUT_TRUTH: "of the predictions with no truth, left out",
    Count.REPEATED_KEYS: "with an earlier row's key, left out",
    Count.EMPTY_LISTS: "with an empty list, counted as a miss",
    Count.UNREADABLE: "with no readable list, counted as a miss",
    Count.ODD_ENTRIES: "with an entry that is no id, which matches nothing",
    Count.PADDED: "with padding in the list",
    Count.REPEATED_IDS: "with a repeated id in the list",
}


def method(protocol: Mapping[str, object]) -> list[str]:
    parts = [f"{protocol['ties']} ties"] if "ties" in protocol else []
    if protocol.get("exclusion"):
        parts.append("with exclusion")
    if protocol.get("negatives"):
        parts.append(f"sampled: the mean over draws of {protocol['negatives']:,} negatives")
    if protocol["average_by"]:
        parts.append(f"mean over {protocol['average_by']}")
    if protocol.get("history"):
        parts.append(f"history as {protocol['history']}")
    if isinstance(confidence := protocol.get("confidence"), float):
        test = f"paired {protocol['test']} test and " if "test" in protocol else ""
        units = f"clustered by {protocol['cluster']}" if protocol["cluster"] else "over independent rows"
        parts.append(f"{test}{confidence * 100:g}% intervals {units}")
    return parts


def description(reading: Reading, rows: int, protocol: Mapping[str, object]) -> str:
    parts = [reading.layout.describe(), reading.truth.describe(), counted(rows, "row")]
    if reading.locations:
        parts.append(counted(reading.locations, "sampled candidate" if reading.is_sampled else "location"))
    parts += [decision.answer for decision in reading.decisions if decision.topic == Topic.PAIRING]
    return ", ".join([*parts, *method(protocol)])


def require_rows(reading: Reading, counts: Counter[str], name: str) -> None:
    if not counts[Census.ROWS]:
        reasons = ", ".join(f"{counts[count]:,} {words}" for count, words in COUNTED.items() if counts[count])
        raise InputError(f"{name}: no rows are left to score" + (f": {reasons}." if reasons else "."))
    predicted = counts[Census.ROWS]
    if reading.options.missing == "miss":
        predicted -= counts[Count.MISSING]
    if counts[Count.UNREADABLE] and counts[Count.UNREADABLE] + counts[Count.EMPTY_LISTS] >= predicted:
        column = reading.layout.columns[0] or Input.PREDS
        raise InputError(
            f"{name}: no cell of '{column}' holds a list of ids like the true ones, so none can match. Write "
            "them as [5, 7, 9], or name another column with --pred-column."
        )


def early_rank(reading: Reading, depth: int) -> int:
    """The rank up to which hits are held against chance: a tenth of the locations, or the largest K."""
    return min(depth, max(1, (reading.locations or 10) // 10))


def hints(reading: Reading, state: State, measures: list[Measure]) -> list[str]:
    depth = max(measure.k for measure in measures)
    notes = [_against_chance(reading, state, depth), _cut_off_beyond(reading, state, measures)]
    notes += [*_on_the_default_k(reading), *_on_trec_files(reading, measures)]
    if reading.options.label_base and reading.layout.has_ids and not reading.layout.score_columns:
        notes.append("--label-base numbers score columns. The ids in lists are taken as they are.")
    if excluded := state.counts[Count.EXCLUDED_TRUTH]:
        notes.append(
            f"No model can predict the excluded true locations of {counted(excluded, 'row')}. Check that "
            "what is excluded holds no test rows, and that returns are meant to be misses."
        )
    if masked := state.counts[Count.MASKED_TRUTH]:
        notes.append(
            f"A true location is scored -inf in {counted(masked, 'row')}, and so ranks last. If a mask of "
            "seen locations did that, check that it holds no test rows."
        )
    cut = reading.baseline_depth
    if cut is not None and depth > cut:
        notes.append(f"This baseline was cut at `--depth {cut}`, so its values at a larger K are too low.")
    return [note for note in notes if note]


def _on_the_default_k(reading: Reading) -> list[str]:
    """Most papers and tools take MRR and MAP over the whole ranking."""
    options = reading.options
    unpinned = (
        [] if "topk" in options.given else [measure_of(name) for name in options.metrics if "@" not in name]
    )
    return [
        f"With no K given, {one.name} is {one.label}, which judges only the top prediction. For the whole "
        f"ranking ask for {one.name}@all."
        for one in dict.fromkeys(unpinned)
        if one.k == 1 and not one.name_gives_k and one.metric.name in ("MRR", "MAP", "MAP_trec")
    ]


def _on_trec_files(reading: Reading, measures: list[Measure]) -> list[str]:
    if not reading.verbatim_keys:  # only TREC files have such keys
        return []
    notes = []
    if any(measure.metric.name == "NDCG" for measure in measures):
        notes.append("NDCG has the gain 2^grade - 1. For trec_eval's, the grade itself, ask for NDCG_trec.")
    if any(measure.metric.name == "MAP" and measure.k != ALL for measure in measures):
        notes.append(
            "MAP divides by min(K, true locations). For trec_eval's, over all of them, ask for MAP_trec."
        )
    return notes


def _against_chance(reading: Reading, state: State, depth: int) -> str | None:
    counts = state.counts
    true = counts[Census.TRUE_LOCATIONS]
    if mistake := likely_mistake(reading, state.trials, counts[Census.FIRST_HITS] / max(true, 1)):
        return mistake
    hits, chance = counts[Census.RANKED], 0.0
    if reading.locations:
        hits, chance = counts[Census.EARLY_HITS], true * early_rank(reading, depth) / reading.locations
    # A few rows cannot tell a good model from chance.
    if not true or hits > chance + 2 * math.sqrt(chance) or hits > true / 2:
        return None
    return (
        "This is no better than chance. Check that predictions and truth are in the same row order, and that "
        "they number locations alike (--label-base, --vocab)."
    )


def _cut_off_beyond(reading: Reading, state: State, measures: list[Measure]) -> str | None:
    largest = max((measure.k for measure in measures if measure.k != ALL), default=0)
    if not 0 < state.longest < largest or reading.baseline_depth is not None:
        return None
    if reading.layout.score_columns:
        return (
            f"K = {largest:,} is beyond the {counted(state.longest, 'score column')}, so every label is "
            "within it."
        )
    return f"K = {largest:,} is beyond every list; the longest has {counted(state.longest, 'id')}."
