"""What measures and options need of the predictions."""

from collections.abc import Sequence
from dataclasses import replace

from trajeval.core.errors import InputError
from trajeval.metrics import Measure, Need
from trajeval.metrics.metric import CutOff
from trajeval.options import Options
from trajeval.reading.reading import Reading

_IDS_PER_CHUNK = 1 << 19


def needing(measures: Sequence[Measure], need: Need) -> Measure | None:
    return next((measure for measure in measures if need in measure.metric.needs), None)


def require_inputs(measures: Sequence[Measure], options: Options) -> None:
    """Refuse measures whose further input was not given."""
    if (needy := needing(measures, Need.COORDINATES)) and options.locations is None:
        raise InputError(f"{needy.name} needs coordinates. Pass `--locations FILE` with id, lat and lon.")
    needy = needing(measures, Need.OWN_VISITS) or needing(measures, Need.ALL_VISITS)
    if needy and options.history is None:
        raise InputError(f"{needy.name} needs past visits. Pass `--history FILE` with user and location.")


def top_wanted(measures: Sequence[Measure]) -> int:
    """How many predicted ids each row must give."""
    return max((measure.k for measure in measures if Need.PREDICTED_IDS in measure.metric.needs), default=0)


def ranks_wanted(measures: Sequence[Measure], reading: Reading) -> int:
    """How many of each row's first ranks must be exact."""
    return max(
        1 if measure.metric.cut_off is CutOff.TRUTH_SIZE and reading.has_one_label else measure.k
        for measure in measures
    )


def with_room_for(reading: Reading, ids_per_row: int) -> Reading:
    """The reading, in chunks for which so many further ids take bounded memory."""
    most_rows = max(1, _IDS_PER_CHUNK // max(1, ids_per_row))
    return replace(reading, rows_per_chunk=min(reading.rows_per_chunk, most_rows))


def require_needs(measures: Sequence[Measure], reading: Reading, name: str) -> None:
    """Refuse predictions that lack what is asked of them."""
    needs_ids = needing(measures, Need.PREDICTED_IDS)
    if needs_ids and (reading.is_sampled or not reading.layout.has_ids):
        held = "sampled negatives" if reading.layout.has_ids else "a per-row file"
        raise InputError(f"{name}: {needs_ids.label} needs the predicted ids, which are not in {held}.")
    if (needy := needing(measures, Need.ALL_LOCATIONS)) and not reading.locations:
        raise InputError(f"{name}: {needy.name} needs all known locations. List them in `--vocab FILE`.")
    if (needy := needing(measures, Need.ALL_SCORES)) and not reading.ranks_all:
        raise InputError(
            f"{name}: {needy.name} needs a score for every location, not {reading.layout.describe()}. "
            "Save the full scores, or leave it out."
        )
    if not reading.options.negatives:
        return
    if reading.is_sampled or not reading.ranks_all:
        held = "sampled negatives" if reading.is_sampled else reading.layout.describe()
        raise InputError(f"{name}: --negatives needs a score for every location, not {held}.")
    if needs_ids:
        raise InputError(
            f"{needs_ids.label} needs one top K, which --negatives does not give. Score it apart."
        )
