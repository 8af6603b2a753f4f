"""How two inputs are read as trajectories: by flags and names, or in the challenges' order of columns."""

from collections.abc import Mapping
from dataclasses import replace

from trajeval.core import names
from trajeval.core.errors import InputError, quoted_flags, shown
from trajeval.core.geo import Places
from trajeval.io.source import Source
from trajeval.io.table import UNNAMED, FirstLine
from trajeval.io.times import NUMBERS, ZONED, ZONELESS, TimeReader
from trajeval.options import Options
from trajeval.reading.carried import Located
from trajeval.reading.draft import Draft, Pairing, Step, Topic
from trajeval.reading.points import (
    DAY,
    Degrees,
    GeneratedPoints,
    GridCells,
    LocationIds,
    PointColumns,
    Positions,
    TruePoints,
)
from trajeval.reading.profile import NONE, Profile, Selection
from trajeval.reading.reading import Reading, Sources, freeze
from trajeval.reading.rows import Input
from trajeval.reading.times import time_reader

_SIDES = (Input.PREDS, Input.TRUTH)
SUBMISSION = ("uid", "d", "t", "x", "y")
_UNNAMED_LAYOUTS = {len(columns): columns for columns in (SUBMISSION, SUBMISSION[1:])}  # by their width
_LINES_PER_CHUNK = 1 << 16
_CHANGED_WITH = "--columns, --header"


def decide_on_trajectories(sources: Sources, options: Options, places: Places | None) -> Draft:
    if Input.TRUTH not in sources:
        raise InputError(
            f"{sources[Input.PREDS].name}: trajectories need the true points, as a second input."
        )
    # Lines in another order than the other input's are read twice.
    profiles = {input: _profile(source.spooled(), input, options) for input, source in sources.items()}
    generated, true = (_point_columns(profiles[input], places) for input in _SIDES)
    _require_comparable(profiles, generated, true)
    if places and not any(isinstance(side.positions, LocationIds) for side in (generated, true)):
        raise InputError("--locations is for points that are given by a location id, and these are not.")

    user = "+".join(true.user)
    average_by = options.average_by or user or NONE
    day = shown(true.day) if true.day else "the date"
    pairing = (
        f"a row for each {'user and ' if user else ''}day ({day}), paired by {shown('+'.join(true.time))}"
    )
    steps = (
        Step(Topic.PREDICTIONS, _reason(profiles[Input.PREDS]), (), False, ""),
        Step(Topic.TRUTH, _reason(profiles[Input.TRUTH]), (), False, ""),
        Step(Topic.PAIRING, "trajectories are scored day by day", (), False, pairing),
    )
    return Draft(
        profiles,
        options.replacing(average_by=None if average_by.lower() == NONE else average_by),
        vocab=None,
        stored=None,
        layout=GeneratedPoints(generated, true.day or DAY),
        truth=TruePoints(true),
        pairing=Pairing({Input.PREDS: generated.user, Input.TRUTH: true.user}, numbers_rows=False),
        steps=steps,
    )


def freeze_trajectories(draft: Draft, keeps_rows: bool) -> Reading:
    """Rows also carry their day, which no column need hold."""
    reading = freeze(draft, keeps_rows)
    layout, truth, carried = reading.layout, reading.truth, reading.carried
    assert isinstance(layout, GeneratedPoints) and isinstance(truth, TruePoints)
    columns, user, day = dict(carried.columns), Selection(truth.points.user, joined=True), layout.day_name
    if str(user) in carried.lacking:  # it is in several columns
        columns[str(user)] = Located(Input.TRUTH, user)
    wants_day = keeps_rows or day in carried.lacking
    generated = (day,) if wants_day and day not in columns else ()
    lacking = {name: error for name, error in carried.lacking.items() if name not in (str(user), day)}
    return replace(
        reading,
        rows_per_chunk=draft.options.chunk_size or _LINES_PER_CHUNK,
        carried=replace(carried, columns=columns, lacking=lacking, generated=generated),
        decisions=tuple(decision._replace(flags=_CHANGED_WITH) for decision in reading.decisions),
    )


def is_named_as_points(source: Source) -> bool:
    """Whether its columns say that it holds a trajectory."""
    pairs = ((names.X, names.Y), (names.LAT, names.LON))
    has_position = any(source.named(first) and source.named(second) for first, second in pairs)
    return has_position and bool(source.named(names.SLOT + names.TIME))


def _profile(source: Source, input: Input, options: Options) -> Profile:
    """Columns with no names get those of a submission, unless flags say what they are."""
    if input not in _SIDES:
        return Profile(source, input, options)
    profile = Profile(source, input, options, holds_points=True)
    if profile.by_number:
        return profile
    source = profile.source
    if source.first.first_line is FirstLine.EITHER and not source.named(names.USER):
        source = source.with_header(False)
    width = source.first.cells_per_line or source.first.matrix_width
    if width in _UNNAMED_LAYOUTS:
        return Profile(source.with_names(_UNNAMED_LAYOUTS[width]), input, options, holds_points=True)
    if source.is_empty:
        raise InputError(f"{source.name}: there are no rows in it.")
    if source.columns == [UNNAMED]:
        raise InputError(
            f"{source.name}: with no names, every row must be the five values uid, d, t, x and y, or one "
            "user's four. Give a point on each row, with no nulls, or name the columns."
        )
    return profile


def _reason(profile: Profile) -> str:
    if given := profile.source.view.names:
        return f"{len(given)} columns with no names are {', '.join(given)}"
    return "flags name the columns" if profile.assigned else "the columns are named so"


def _point_columns(profile: Profile, places: Places | None) -> PointColumns:
    user = profile.only("user", names.USER)
    time = profile.only("time", names.SLOT + names.TIME)
    positions = _positions(profile, places)
    is_one_user = bool(profile.source.view.names) or profile.given("user") is not None
    if time is None or positions is None or (user is None and not is_one_user):
        found = {"user": user or is_one_user, "time": time, "position": positions}
        raise _not_points(profile, [role for role, column in found.items() if not column])
    day = profile.only("day", names.DAY)
    time, reader = _time(profile, time, day)
    is_dated = reader.kind in (ZONED, ZONELESS)
    if day is None and not is_dated:
        raise InputError(
            f"{profile.name}: the times in '{time}' are {reader.kind}, which do not tell the day. Name its "
            "column, as in `--columns day=d`, or save times as 2024-05-31 17:45:00."
        )
    if day and is_dated and profile.given("day") is None:
        if day.first not in time.columns:
            raise _which_day(profile, day, time)
        day = None
    return PointColumns(
        user.columns if user else (), day.first if day else None, time.columns, reader, positions
    )


def _time(profile: Profile, time: Selection, day: Selection | None) -> tuple[Selection, TimeReader]:
    """A time of day such as 17:45 is read together with its date."""
    try:
        return time, time_reader(profile, time)
    except InputError as error:
        if day is None or day.first in time.columns:
            raise
        with_date = Selection((day.first, *time.columns), joined=True)
        try:
            return with_date, time_reader(profile, with_date)
        except InputError:
            raise error from None


def _positions(profile: Profile, places: Places | None) -> Positions | None:
    """Flags decide first, then `--locations`, then the names."""
    found: dict[tuple[str, ...], Positions] = {}  # by the roles that choose each
    x, y = profile.only("x", names.X), profile.only("y", names.Y)
    if x and y:
        may_be_masked = not profile.options.ignore_label
        found["x", "y"] = GridCells((x.first, y.first), profile.input is Input.TRUTH, may_be_masked)
    lat, lon = profile.only("lat", names.LAT), profile.only("lon", names.LON)
    if lat and lon:
        found["lat", "lon"] = Degrees((lat.first, lon.first))
    if places and (ids := profile.only("location", names.LOCATION)):
        found["location",] = LocationIds(ids.columns, places)

    chosen = [roles for roles in found if any(map(profile.given, roles))]
    chosen = chosen or [roles for roles in found if roles == ("location",)] or list(found)
    if len(chosen) > 1:
        ways = [
            quoted_flags("--columns", *map("=".join, zip(roles, found[roles].columns, strict=False)))
            for roles in chosen
        ]
        raise InputError(f"{profile.name}: it has more than one kind of position. Pass {' or '.join(ways)}.")
    return found[chosen[0]] if chosen else None


def _not_points(profile: Profile, lacking: list[str]) -> InputError:
    return InputError(
        f"{profile.name}: no column is named as the {' or the '.join(lacking)} of a point; "
        f"{profile.source.listing()}. A trajectory has uid, d, t, x and y, in that order if they have no "
        "names; or a user, a time and either lat and lon or a location id with `--locations FILE`. Name "
        "others, as in `--columns user=person time=when`."
    )


def _which_day(profile: Profile, day: Selection, time: Selection) -> InputError:
    by_column, by_date = (quoted_flags("--columns", f"day={column}") for column in (day.first, NONE))
    return InputError(
        f"{profile.name}: both '{day}' and the dates in '{time}' could tell the day. Pass {by_column} for "
        f"the column, or {by_date} for the dates."
    )


def _require_comparable(
    profiles: Mapping[Input, Profile], generated: PointColumns, true: PointColumns
) -> None:
    one, other = (profiles[input].name for input in _SIDES)
    if generated.positions.surface is not true.positions.surface:
        raise InputError(
            f"{one} has {generated.describe()}, but {other} has {true.describe()}. Save both positions alike."
        )
    kinds = [side.time_reader.kind or NUMBERS for side in (generated, true)]
    if kinds[0] != kinds[1]:
        raise InputError(f"The times of {one} are {kinds[0]}, but {other} has {kinds[1]}. Save both alike.")
    if bool(generated.user) != bool(true.user):
        raise InputError(f"Only one of {one} and {other} says whose the points are. Give both a user.")
