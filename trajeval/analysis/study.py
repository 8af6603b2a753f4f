"""One run from end to end: what to read and tally for the options, and what the tallies say."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from trajeval.analysis.slices import Slicing
from trajeval.analysis.summary import HitMap, Reading, Sliced, Summary
from trajeval.core.aggregator import Aggregator, Joined
from trajeval.core.arrays import lazy
from trajeval.core.batch import Batch
from trajeval.core.errors import InputError
from trajeval.core.geo import Places
from trajeval.core.ids import Index, mix
from trajeval.core.metrics import Measure
from trajeval.core.placements import ALL
from trajeval.core.pool import Pool
from trajeval.core.predictions import Ask
from trajeval.core.tally import ByTrueLocation, Census, Design, Family, families
from trajeval.engine.local import Job, State
from trajeval.engine.ranking import ROW, Ranker
from trajeval.inputs import names
from trajeval.inputs.layouts.per_row import SEQUENCE, STEP
from trajeval.inputs.plan import Plan
from trajeval.inputs.source import Source
from trajeval.options import Options

if TYPE_CHECKING:
    from trajeval.analysis.history import History

COUNTS = {
    "tied_rows": "decided by a tie",
    "ignored_rows": "dropped by --ignore-label",
    "empty_truth_rows": "with an empty truth",
    "unknown_labels": "with an unknown label, counted as a miss",
    "missing_predictions": "of the truth with no prediction",
    "predictions_without_truth": "of the predictions with no truth, left out",
    "empty_lists": "with an empty list, counted as a miss",
    "unreadable_rows": "with no readable list, counted as a miss",
    "padded_rows": "with padding in the list",
    "repeated_rows": "with a repeated id in the list",
    "rows_without_distance": "with no prediction or truth, left out of Distance",
}


class Context:
    """What the runs of one command share: the measures, and the files that are read whole."""

    def __init__(self, options: Options, gated: Sequence[Measure] = ()) -> None:
        self.options = options
        self.measures = list(dict.fromkeys([*options.measures, *gated]))
        self.bases = {measure.metric.basis for measure in self.measures}
        self.measures_distance = bool(self.bases & {"distance", "radius"})
        if self.measures_distance and options.locations is None:
            raise InputError(
                "Distance and Within<N>m need coordinates. Pass --locations FILE with id, lat and lon."
            )
        self.depth = max(measure.k for measure in self.measures)
        finite = max((measure.k for measure in self.measures if measure.k != ALL), default=10)
        self.map_k = finite if options.html and options.locations is not None else 0
        cuts = sorted({*range(1, 21), *(k for k in (30, 50, 100, 200, 500) if k < finite), finite})
        self.curve = [Measure("Recall", k) for k in cuts] if options.html or options.plot else []

    @lazy
    def vocab(self) -> Index | None:
        if self.options.vocab is None:
            return None
        from trajeval.inputs.vocab import read_vocab

        return read_vocab(self.options.vocab)

    @lazy
    def places(self) -> Places | None:
        if self.options.locations is None:
            return None
        from trajeval.inputs.places import read_places

        with Pool(self.options.workers) as pool:
            return read_places(self.options.locations, pool)

    @lazy
    def history(self) -> "History":
        from trajeval.analysis.history import History

        with Pool(self.options.workers) as pool:
            return History(Source.of(self.options.history, "history"), pool)


class Study:
    """With `keep_rows`, rows carry what identifies them. With `lenient`, another run may bring a column."""

    def __init__(
        self,
        context: Context,
        preds: Source,
        truth: Source | None,
        meta: Source | None,
        keep_rows: bool = False,
        lenient: bool = False,
    ) -> None:
        self.context = context
        self.plan = plan = Plan(preds, truth, meta, context.options, context.vocab)
        self.options = options = plan.options
        self.notes: list[str] = []
        self.columns: list[str] = []
        self._check_ids_are_known()
        self.history_use: str | None = None
        by = list(dict.fromkeys(options.by))
        enrich = self._history_slices([name for name in by if plan.find(name) is None])
        for flag, wanted in (
            ("--by", by),
            ("--average-by", [options.average_by] if options.average_by else []),
        ):
            for name in wanted:
                if not self._carry(name) and not lenient:
                    raise plan.missing_column(name, flag)
        self.design = Design(tuple(by), options.average_by, self._cluster(lenient), options.ci)
        self.keys: list[str] = []
        if keep_rows:
            self._carry_identity()
        top = max((m.k for m in context.measures if m.metric.basis != "ranks"), default=0)
        depth = ALL if options.per_row else max([context.depth, *(measure.k for measure in context.curve)])
        places = context.places if context.measures_distance else None
        ask = Ask(depth, top, options.nan == "last")
        self.ranker = Ranker(plan, ask, self.columns, places, enrich, "classes" in context.bases)

    def _carry(self, name: str) -> bool:
        if name not in self.columns and self.plan.carry(name):
            self.columns.append(name)
        return name in self.columns

    def _check_ids_are_known(self) -> None:
        plan, name = self.plan, self.plan.preds.source.name
        for measure in self.context.measures:
            if measure.metric.basis != "ranks" and (plan.layout.form == "placed" or self.options.truth_first):
                held = "a per-row file" if plan.layout.form == "placed" else "sampled negatives"
                raise InputError(f"{name}: {measure.label} needs the predicted ids, which are not in {held}.")
            if measure.metric.basis == "coverage" and not plan.locations:
                raise InputError(f"{name}: Coverage needs all known locations. List them in --vocab FILE.")

    def _history_slices(self, wanted: list[str]) -> Any:
        if self.options.history is None:
            return None
        from trajeval.analysis.history import SLICES, HistorySlices

        wanted = [name for name in wanted if name.lower() in SLICES]
        if not wanted:
            self.notes.append(f"--history is not used. Slice with it: --by {', '.join(SLICES)}.")
            return None
        slices = HistorySlices(self.context.history, self.plan, wanted)
        self.columns += wanted
        self.history_use = slices.use
        self.notes += slices.notes
        return slices

    def _cluster(self, lenient: bool) -> str | None:
        """By the user column if there is one, else by sequence, else by row."""
        chosen = self.options.cluster
        if chosen and chosen.lower() != "none" and not self._carry(chosen) and not lenient:
            raise self.plan.missing_column(chosen, "--cluster")
        if chosen or not self.options.ci:
            return chosen if chosen and chosen.lower() != "none" else None
        user = self.plan.find_role(names.USER, "the user", "Choose with --cluster")
        name = user[1] if user else SEQUENCE if self.plan.has_steps else None
        return name if name and self._carry(name) else None

    def _carry_identity(self) -> None:
        plan = self.plan
        self.keys = next(filter(None, map(plan.key_columns, plan.sides)), [])
        users = next(filter(None, (side.source.named(names.USER) for side in plan.sides)), [])
        steps = [SEQUENCE, STEP] if plan.has_steps else []
        identity = [name for name in (*self.keys, *users, *steps) if self._carry(name)]
        for bucketed in list(plan.bucketed.values()):
            self._carry(bucketed.column)
        self.columns[:] = dict.fromkeys([*identity, *self.columns, ROW])

    def families(self, design: Design) -> list[Family]:
        context, layout = self.context, self.plan.layout
        known = None if layout.form == "matrix" else layout.vocab
        return families(
            [*context.measures, *context.curve], design, self.options.ties, self.ranker.places, known
        )

    def aggregator(self, design: Design) -> Joined[Batch]:
        members: list[Aggregator[Batch, Any, Any]] = [
            Census(self.context.depth, self._chance_depth),
            *self.families(design),
        ]
        if self.context.map_k:
            members.append(ByTrueLocation(self.context.map_k, self.options.ties))
        return Joined(members)

    def job(self, *more: Aggregator[Batch, Any, Any]) -> Job:
        """Its state is that of `aggregator`, followed by those of `more`."""
        return Job(self.ranker, Joined([*self.aggregator(self.design).members, *more]))

    @property
    def _chance_depth(self) -> int:
        return min(self.context.depth, max(1, (self.plan.locations or 10) // 10))

    def protocol(self, design: Design) -> dict[str, Any]:
        protocol = self.plan.protocol() | {
            "average_by": design.average_by and names.normal(design.average_by)
        }
        if (places := self.ranker.places) is not None:
            codes = mix(
                mix(mix(places.index.codes) ^ (places.lat + 0.0).view(np.int64))
                ^ (places.lon + 0.0).view(np.int64)
            )
            protocol["coordinates"] = f"{int(np.unique(codes).view(np.uint64).sum()):016x}"
        if self.history_use:
            protocol["history"] = self.history_use
        if design.intervals:
            protocol |= {
                "confidence": self.options.confidence,
                "cluster": design.cluster or design.average_by,
            }
        return protocol

    def summary(self, state: State, design: Design | None = None) -> Summary:
        design, context, plan = design or self.design, self.context, self.plan
        aggregator = self.aggregator(design)
        census, *cells = aggregator.present(state[: len(aggregator.members)])
        self.require_rows(census)
        tallies = list(zip(self.families(design), cells, strict=False))
        reading = Reading(design, self.options.confidence, plan.locations)
        overall = {
            k: v.at(0) for k, v in reading.values([*context.measures, *context.curve], tallies, None).items()
        }
        distances = [part for family, part in tallies[1:] if family.measures[0].metric.basis == "distance"]
        census = census + Counter(
            rows_without_distance=max(
                (census["rows"] - (int(c.rows.sum()) if c else 0) for c in distances), default=0
            )
        )
        summary = Summary(
            context.measures,
            {measure.label: overall[measure.label][0] for measure in context.measures},
            census["rows"],
            f"{census['digest'] % 2**64:016x}",
            self.protocol(design),
            {name: census[name] for name in COUNTS if census[name] or name == "tied_rows"},
            self.description(census["rows"], design),
            self.notes + self._hints(census, design),
            {measure.label: overall[measure.label][1] for measure in context.measures}
            if design.intervals
            else None,
            curve={measure.k: overall[measure.label] for measure in context.curve},
        )
        if design.by:
            slicing = Slicing(cells[0], design.by, plan.bucketed)
            summary.sliced = Sliced(slicing, reading.values(context.measures, tallies, slicing))
        if context.map_k and context.places and cells[-1] is not None:
            at = context.places.index.find(cells[-1].keys[0].codes)
            rows, hits = cells[-1].rows[at >= 0], cells[-1].sums[0, at >= 0]
            at = at[at >= 0]
            summary.hit_map = HitMap(
                context.map_k, context.places.lat[at], context.places.lon[at], rows, hits / rows
            )
            if len(at) < len(cells[-1].rows):
                summary.notes.append(
                    f"{len(cells[-1].rows) - len(at):,} true locations have no coordinates, so the map lacks them."
                )
        return summary

    def require_rows(self, census: Counter[str]) -> None:
        plan, name = self.plan, self.plan.preds.source.name
        if not census["rows"]:
            reasons = ", ".join(f"{census[key]:,} {words}" for key, words in COUNTS.items() if census[key])
            raise InputError(f"{name}: no rows are left to score" + (f": {reasons}." if reasons else "."))
        predicted = census["rows"] - census["missing_predictions"] * (self.options.missing == "miss")
        if census["unreadable_rows"] and census["unreadable_rows"] + census["empty_lists"] >= predicted:
            column = plan.layout.roles["ids"].columns[0]
            raise InputError(
                f"{name}: no cell of {column!r} holds a list of ids. Write them as [5, 7, 9], or name another "
                "column with --pred-column."
            )

    def description(self, rows: int, design: Design) -> str:
        plan, options = self.plan, self.options
        parts = [plan.layout.description, f"{rows:,} row{'s' * (rows != 1)}"]
        if plan.locations:
            parts.append(
                f"{plan.locations:,} {'sampled candidates' if plan.protocol()['sampled'] else 'locations'}"
            )
        parts += [plan.pairing(), f"{options.ties} ties"]
        if design.average_by:
            parts.append(f"mean over {design.average_by}")
        if self.history_use:
            parts.append(f"history as {self.history_use}")
        if design.intervals:
            unit = design.cluster or design.average_by
            parts.append(
                f"{options.confidence * 100:g}% intervals "
                + (f"clustered by {unit}" if unit else "over independent rows")
            )
        return ", ".join(parts)

    def _hints(self, census: Counter[str], design: Design) -> list[str]:
        hints, plan, true = [], self.plan, census["true_locations"]
        chance = true * self._chance_depth / plan.locations if plan.locations else 0
        hits = census["early_hits"] if plan.locations else census["ranked"]
        if true and hits <= chance + 2 * math.sqrt(chance) and hits <= true / 2:
            hints.append(
                "This is no better than chance. Check that predictions and truth are in the same row order, and "
                "that they number locations alike (--label-base, --vocab)."
            )
        if self.options.label_base and plan.layout.form in ("ranking", "candidates"):
            hints.append(
                f"--label-base numbers score columns. The ids in {plan.preds.source.name} are taken as they are."
            )
        if design.average_by and self.context.bases & {"classes", "coverage"}:
            hints.append(
                "WeightedF1 and Coverage are no means of rows, so --average-by leaves them as they are."
            )
        return hints
