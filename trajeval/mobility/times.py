"""Setting the rows' times against those of the visits: only times of one kind, at the coarser precision."""

from collections.abc import Callable

import numpy as np

from trajeval.core.arrays import Array, blocks_of, lazy
from trajeval.core.errors import refuse
from trajeval.io.times import NUMBERS

DAY = 86_400  # seconds
EPOCHS_FROM = 10**8  # a smaller number is taken as a count of steps; this many seconds is the year 1973

_ROUND_SECONDS = (DAY, 3600, 1800, 900, 600, 300, 60, 1)  # what a log's times may have been cut down to
_OTHER_UNIT_FROM = 100  # times as large, or as small; units of an epoch differ by 1,000
_FIRST = 1000  # times that are tried before all are, since most tests fail at once


def ticks_of(times: Array) -> Array:
    """Times as plain numbers."""
    if times.dtype.kind == "M":
        return times.view(np.int64)
    return times.astype(np.float64 if times.dtype.kind == "f" else np.int64, copy=False)


class Clock:
    """What the times of the visits tell about themselves: their unit and their precision."""

    def __init__(self, times: Array, kind: str) -> None:
        self.kind, self.ticks = kind, ticks_of(times)
        self._are_dates = times.dtype.kind == "M"

    @lazy
    def _typical(self) -> float:
        return float(np.median(self.ticks[:: max(1, len(self.ticks) // _FIRST)]))

    @lazy
    def second(self) -> int | None:
        """The ticks in a second, if these are dates, or seconds to nanoseconds since 1970."""
        if self._are_dates:
            return 10**9
        if self.kind == NUMBERS:
            for second in (1, 10**3, 10**6, 10**9):
                if EPOCHS_FROM <= self._typical / second < _OTHER_UNIT_FROM * EPOCHS_FROM:
                    return second
        return None

    def _all(self, holds: Callable[[Array], Array]) -> bool:
        return all(holds(self.ticks[some]).all() for some in (slice(_FIRST), *blocks_of(len(self.ticks))))

    def _all_multiples_of(self, step: int) -> bool:
        return self._all(lambda ticks: ticks // step * step == ticks)

    @lazy
    def step(self) -> int | None:
        """The roundest number of ticks that every time is a multiple of; None if some have fractions."""
        steps = [seconds * self.second for seconds in _ROUND_SECONDS] if self.second else []
        steps += [step for step in (10**6, 10**3) if step < (self.second or 0)]
        for step in steps:
            if step > 1 and self._all_multiples_of(step):
                return step
        return 1 if self.ticks.dtype.kind == "i" or self._all_multiples_of(1) else None

    @lazy
    def _are_thousandths(self) -> bool:
        return self._all(lambda ticks: ticks.round(3) == ticks)

    @lazy
    def _are_float32(self) -> bool:
        """Whether the times fit that type, even if they were saved in another since."""
        return self.kind == NUMBERS and self._all(lambda ticks: ticks.astype(np.float32) == ticks)

    def surely_before(self, times: Array) -> Array:
        """For each of the rows' times, the tick below which a visit is earlier however either was rounded."""
        ticks = ticks_of(times)
        # A visit "on Monday" may be the row's own visit at noon. Cut the row's time down alike.
        if self.step:
            limit = ticks - ticks % self.step
        elif self._are_thousandths:
            nearest = ticks.round(3)
            limit = np.where(nearest > ticks, (nearest - 0.001).round(3), nearest)
        else:
            limit = ticks
        # float32 rounds to the nearest, which for an epoch is up to a minute later.
        if self._are_float32:
            limit = limit.astype(np.float32).astype(np.float64)
        if times.dtype == np.float32:
            limit = np.minimum(limit, (ticks + np.nextafter(times, np.float32(-np.inf))) / 2)
        return np.asarray(limit)

    def require_same_unit(self, times: Array, history: str) -> None:
        if self._are_dates or self.second is None:
            return
        ratio = times / self._typical
        refuse(
            (times >= EPOCHS_FROM) & ((ratio > _OTHER_UNIT_FROM) | (ratio < 1 / _OTHER_UNIT_FROM)),
            lambda row: (
                f"its time is {times[row]:.0f}, but those in {history} are about {self._typical:.0f}, as if "
                "one were in seconds and the other in milliseconds. Save both in one unit."
            ),
        )
