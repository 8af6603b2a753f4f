"""What the runs of one command share, and the pipeline that the options ask for."""

from collections.abc import Sequence
from dataclasses import replace

from trajeval.api.catalogue import ExcludeInput, exclusion_of, only, with_ids
from trajeval.api.needs import (
    needing,
    ranks_wanted,
    require_inputs,
    require_needs,
    top_wanted,
    with_room_for,
)
from trajeval.api.trajectories import asks_for_trajectories, suggesting_trajectories, trajectory_job
from trajeval.core.arrays import lazy
from trajeval.core.errors import InputError
from trajeval.core.geo import Places
from trajeval.core.ids import Index
from trajeval.core.pool import Pool
from trajeval.engine.local import Job
from trajeval.engine.pipeline import Pipeline
from trajeval.engine.ranking import Ranker
from trajeval.io.source import Source
from trajeval.metrics import ALL, Measure, Need, parse_measures
from trajeval.metrics.top import Catalogue
from trajeval.mobility.baseline_files import with_baseline
from trajeval.mobility.familiarity import Familiarity, needs_of_history, with_user_and_time
from trajeval.mobility.history import History
from trajeval.mobility.places import read_places
from trajeval.mobility.slices import HistorySlices
from trajeval.mobility.timing import Timing, timing_of
from trajeval.options import Assignment, Data, Options
from trajeval.rankers.embeddings import ItemVectors
from trajeval.reading.carried import HISTORY_SLICES, Located
from trajeval.reading.draft import Draft
from trajeval.reading.exclude import ExcludeReading, read_as_truth
from trajeval.reading.exclude_owners import ownership_of
from trajeval.reading.items import read_items
from trajeval.reading.profile import Profile, require_assigned
from trajeval.reading.reading import Reading, Sources, decide, freeze, start
from trajeval.reading.rows import Input
from trajeval.reading.trajectories import decide_on_trajectories
from trajeval.reading.vocab import profile_of_vocab, read_vocab
from trajeval.reading.whole import log_sources
from trajeval.stats.run import curve_name

_CURVE_STEPS = (*range(1, 21), 30, 50, 100, 200, 500)
_CURVE_AT_LEAST, _MAP_K_IF_NONE = 20, 10


def sources_of(**inputs: Data | None) -> dict[Input, Source]:
    return {Input(name): Source.of(data, name) for name, data in inputs.items() if data is not None}


def _uses_key_flag(draft: Draft) -> bool:
    """Whether `--key row` numbers some rows or names a column. A per-row file may have been made with it."""
    return bool(draft.pairing.numbered or draft.stored or draft.holder.source.named(draft.options.key))


class Context:
    """`gated` are further measures, which gates need."""

    def __init__(self, options: Options, gated: Sequence[Measure] = ()) -> None:
        self.options = options
        self._used_flags: set[Assignment] = set()  # of --columns, by inputs whose profiles are gone
        self._history: History | None = None
        self.measures = list(dict.fromkeys([*options.measures, *gated]))
        self.scores_trajectories = asks_for_trajectories(self.measures, options)
        require_inputs(self.measures, options)
        largest = max((measure.k for measure in self.measures if measure.k != ALL), default=_MAP_K_IF_NONE)
        has_map = options.html and options.locations is not None and not options.negatives
        self.map_k = largest if has_map else 0
        self.curve: list[Measure] = []
        if (options.html or options.plot) and not self.scores_trajectories:
            cuts = {k for k in _CURVE_STEPS if k <= max(largest, _CURVE_AT_LEAST)}
            self.curve = parse_measures([curve_name(self.measures)], cuts | {largest})

    def needing(self, need: Need) -> Measure | None:
        return needing(self.measures, need)

    @lazy
    def _profiles(self) -> dict[Input, Profile]:
        """Of the inputs that are read whole, once for all runs."""
        options = self.options
        sources = log_sources(options.history, options.locations)
        profiles = {input: Profile(source, input, options) for input, source in sources.items()}
        if options.vocab is not None:
            profiles[Input.VOCAB] = profile_of_vocab(options.vocab, options)
        return profiles

    @lazy
    def vocab(self) -> Index | None:
        return None if self.options.vocab is None else read_vocab(self._profiles[Input.VOCAB])

    @lazy
    def places(self) -> Places | None:
        if self.options.locations is None:
            return None
        with Pool(self.options.workers) as pool:
            return read_places(self._profiles[Input.LOCATIONS], pool)

    def _history_beside(self, draft: Draft) -> History:
        """It is read once, beside the first run."""
        if self._history is None:
            with Pool(self.options.workers) as pool:
                self._history = History(self._profiles[Input.HISTORY], draft, pool)
        return self._history

    def timing(
        self, draft: Draft, user: Located | None, time: Located | None, order_matters: bool = False
    ) -> Timing:
        """The history, as rows with these columns see it."""
        history = self._history_beside(draft)
        if order_matters:
            history.require_order()
        return timing_of(history, self._profiles[Input.HISTORY], draft, user, time, order_matters)

    @lazy
    def _exclude(self) -> Source | None:
        """Each run reads it beside its own predictions."""
        return None if self.options.exclude is None else Source.of(self.options.exclude, "exclude").spooled()

    def __getstate__(self) -> dict[str, object]:
        """Profiles hold open files, and can be made again."""
        return {name: value for name, value in self.__dict__.items() if name not in ("_profiles", "_exclude")}

    def read_items(self, items: Data | None, bias: Data | None) -> ItemVectors | None:
        if items is None:
            if bias is not None:
                raise InputError(
                    "--item-bias is given for a run that has no --items. Name its run, as RUN=FILE."
                )
            return None
        profiles = {
            input: Profile(source, input, self.options)
            for input, source in sources_of(
                items=with_ids(items, "vector"), bias=with_ids(bias, "bias")
            ).items()
        }
        self._used_flags |= {flag for profile in profiles.values() for flag in profile.assigned}
        with Pool(self.options.workers) as pool:
            return read_items(profiles[Input.ITEMS], profiles.get(Input.BIAS), self.vocab, pool)

    @lazy
    def items(self) -> ItemVectors | None:
        """Those of a single run."""
        return self.read_items(only(self.options, "items"), only(self.options, "item_bias"))

    def forget_items(self) -> None:
        """Have them read again, as their model may have been trained since."""
        vars(self).pop("items", None)

    def decide(self, sources: Sources, items: ItemVectors | None) -> Draft:
        if self.scores_trajectories:
            return decide_on_trajectories(sources, self.options, self.places)
        with suggesting_trajectories(sources):
            return decide(start(sources, self.options, self.vocab, items))

    def require_use_of_flags(self, drafts: Sequence[Draft]) -> None:
        """Refuse a flag about reading that none of the runs has a use for."""
        if self.options.columns:
            profiles = [profile for draft in drafts for profile in draft.profiles.values()]
            require_assigned(self.options, [*profiles, *self._profiles.values()], self._used_flags)
        if self.options.first_row_key is not None and not any(map(_uses_key_flag, drafts)):
            raise InputError(
                f"`--key {self.options.key[0]}` is for an input with no key or user, and there is none. "
                "Leave it out."
            )
        if self.options.lower_is_better and not any(draft.layout.has_scores for draft in drafts):
            raise InputError(f"--lower-is-better needs scores, not {drafts[0].layout.describe()}.")

    def single_job(self, sources: Sources) -> Job:
        """The job of `score` or of an `Evaluator`."""
        return self.job_of_one(self.decide(sources, self.items))

    def job_of_one(self, draft: Draft, rows_bring_exclusion: bool = False) -> Job:
        job = self.job(
            draft, keeps_rows=bool(self.options.per_row), rows_bring_exclusion=rows_bring_exclusion
        )
        self.require_use_of_flags([draft])
        for error in job.pipeline.reading.carried.lacking.values():
            raise InputError(error)
        return job

    def read_exclude(self, draft: Draft, source: Source) -> ExcludeReading:
        if self.scores_trajectories:
            raise InputError("--exclude is for rankings, not for trajectories. Leave it out.")
        how, profile = read_as_truth(draft, source)
        self._used_flags |= set(profile.assigned)
        return how

    def _exclude_beside(self, draft: Draft) -> ExcludeInput | None:
        if self._exclude is None:
            return None
        how, in_batches = self.read_exclude(draft, self._exclude), self.options.command == "evaluator"
        return ExcludeInput(self._exclude, how, ownership_of(how, self._exclude.name, draft, in_batches))

    def job(
        self, draft: Draft, keeps_rows: bool, is_compared: bool = False, rows_bring_exclusion: bool = False
    ) -> Job:
        if self.scores_trajectories:
            return trajectory_job(draft, self.measures, keeps_rows, is_compared)
        options, name = self.options, draft.preds.name
        if draft.options.truth_first and (options.excludes or rows_bring_exclusion):
            raise InputError(
                f"{name}: sampled negatives do not name their locations, so none can be excluded."
            )
        exclude = self._exclude_beside(draft)
        reading = self._reading(draft, keeps_rows, exclude)
        slices = self._history_slices(draft, reading)
        exclusion = replace(exclusion_of(draft, reading, exclude, slices), in_batches=rows_bring_exclusion)
        reading = with_room_for(reading, exclusion.usual_size)
        tallies_at_the_end = is_compared or (options.repeated == "first" and bool(reading.pairing.keys))
        ranker = Ranker(
            reading,
            depth=ALL if options.per_row or options.negatives else self._largest_k,
            top=top_wanted(self.measures),
            places=self.places if self.needing(Need.COORDINATES) else None,
            one_label_for=self._needing_one_label(),
            history=slices,
            identifies_rows=tallies_at_the_end,
            largest_k=self._largest_k,
            exclusion=exclusion,
        )
        listed = None if reading.layout.score_columns else reading.vocab
        past = Familiarity(slices.visits) if slices else None
        pipeline = Pipeline(
            name,
            ranker,
            self.measures,
            Catalogue(reading.locations, listed, self.places if self.map_k else ranker.places, past),
            reading.carried.grouping,
            reading.carried.bucketed,
            curve=self.curve,
            map_k=self.map_k,
            keeps_rows=keeps_rows or tallies_at_the_end,
            tallies_at_the_end=tallies_at_the_end,
            tallies_in_blocks=bool(draft.items or exclusion or options.negatives),
            notes=self._notes(slices),
        )
        return Job(pipeline, {input: profile.source for input, profile in draft.profiles.items()})

    def _reading(self, draft: Draft, keeps_rows: bool, exclude: ExcludeInput | None) -> Reading:
        """The draft, frozen, with what the measures need of it."""
        reading = freeze(draft, keeps_rows, needs_user=exclude is not None and exclude.ownership.needs_user)
        ranks = ranks_wanted([*self.measures, *self.curve], reading)
        reading = with_baseline(reading, draft.preds.source, ranks)
        require_needs(self.measures, reading, draft.preds.name)
        reading = with_user_and_time(reading, draft, self.measures)
        if columns := reading.layout.score_columns:  # lists hold their top ids already
            reading = with_room_for(reading, min(top_wanted(self.measures), columns.width))
        return reading

    def _notes(self, slices: HistorySlices | None) -> tuple[str, ...]:
        """On the history and the locations."""
        options, notes = self.options, slices.timing.notes if slices else []
        has_own_slices = any(name.lower() in HISTORY_SLICES for name in options.by)
        if options.history is not None and not (slices or has_own_slices or options.baselines):
            notes = [f"--history is not used. Slice with it: --by {', '.join(HISTORY_SLICES)}."]
        if (self.needing(Need.COORDINATES) or self.map_k) and self.places:
            notes += self.places.notes
        return tuple(dict.fromkeys(notes))

    @property
    def _largest_k(self) -> int:
        return max(measure.k for measure in (*self.measures, *self.curve))

    def _needing_one_label(self) -> str | None:
        if self.options.negatives:
            return "--negatives"
        measure = self.needing(Need.ONE_LABEL)
        return measure.name if measure else None

    def _history_slices(self, draft: Draft, reading: Reading) -> HistorySlices | None:
        needs = list(needs_of_history(self.measures))
        if not (reading.carried.from_history or self.options.exclude_seen or needs):
            return None
        return HistorySlices(self.timing(draft, reading.carried.user, reading.carried.time), reading, needs)
