"""The times by which cycles run: a zone's wall time, and a calendar whose months are equal.

A clock is linear between its knots, and beyond them keeps pace with x. Both its x and its time are
floats of the abscissa.
"""

from __future__ import annotations

import bisect
import datetime
import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ._abscissa import Abscissa
from ._arrays import Array
from ._durations import DAY, MONTH, SECOND, YEAR, attoseconds

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
# How far the clocks reach on either side of the data
_WALL_YEARS = 10
_CALENDAR_MONTHS = 360
# The years, counted from 1970, in which a zone is asked for its changes
_ZONED_YEARS = (-130, 1000)
# In seconds: no zone changes and changes back sooner than this,
_ZONE_STEP = 14 * 86400
# and a change takes this long, as a clock has no jumps.
_INSTANT = 1e-3
# Dates that span more months are no calendar dates, and their knots would fill the memory.
_MOST_MONTHS = 200_000
# Monthly dates keep their place in the month to within so many days, as its last business day does.
_MONTHLY_SLACK = 4


class Clock(NamedTuple):
    x: Array
    time: Array


NO_CLOCK = Clock(np.empty(0), np.empty(0))


def _read(clock: Clock, x: Array) -> Array:
    return x + np.interp(x, clock.x, clock.time - clock.x) if clock.x.size else x


class Clocks:
    """The clocks of the dates `x`, each made when it is first needed."""

    def __init__(self, abscissa: Abscissa, x: Array) -> None:
        self._x, self._zone = x.reshape(-1), abscissa.zone
        self._second = SECOND / attoseconds(abscissa.tick)
        self._day = DAY // SECOND * self._second
        # In seconds from 1970
        self._first = attoseconds(abscissa.origin) / SECOND
        self._last = self._first + float(x.max()) / self._second

    @cached_property
    def wall(self) -> Clock:
        """Local time. It leaps a skipped hour, and waits out the first run of a repeated one."""
        if self._zone is None:
            return NO_CLOCK
        reach = np.array([self._first, self._last]) / (YEAR / SECOND) + (-_WALL_YEARS, _WALL_YEARS)
        start, end = (int(year * (YEAR / SECOND)) for year in reach.clip(*_ZONED_YEARS))
        probes = [(at, self._offset(at)) for at in range(start, end + _ZONE_STEP, _ZONE_STEP)]
        knots = []
        for (early, before), (late, after) in itertools.pairwise(probes):
            if before != after:
                change = self._change(range(early, late), before) - self._first
                wait = max(before - after, 0)
                knots += [(change - wait - 2 * _INSTANT, before), (change - _INSTANT, after)]
        # A zone that never changes still says where its months begin.
        x, offset = np.array(knots or [(0, probes[0][1]), (1, probes[0][1])]).T * self._second
        return Clock(x, x + offset)

    @cached_property
    def months(self) -> Clock:
        """Every month takes equally long, from its first midnight or from one date to the next."""
        if self.monthly is not None:
            return self.monthly
        return NO_CLOCK if self._starts is None else self._even(self._from_wall(self._starts))

    @cached_property
    def monthly(self) -> Clock | None:
        """If the dates are whole months apart, a clock on which they are so exactly."""
        shortest = (28 - _MONTHLY_SLACK) * self._day
        # The first rows rule out most series, and spare them the sort.
        if (np.diff(np.unique(self._x[:100])) < shortest).any() or self._starts is None:
            return None
        dates, starts = np.unique(self._x), self._starts
        local = _read(self.wall, dates)
        # A midnight that rounding has put a little early still belongs to its month.
        month = np.searchsorted(starts, local + self._second * _INSTANT, "right") - 1
        # Dates count from the start of their month or from its end, whichever fits them better.
        month = min(month, month + 1, key=lambda near: float(np.ptp(local - starts[near])))
        places = local - starts[month]
        if np.ptp(places) > _MONTHLY_SLACK * self._day or (np.diff(month) == 0).any():
            return None
        knots = self._from_wall(starts + np.median(places))
        knots[month] = dates
        return self._even(knots)

    @cached_property
    def _starts(self) -> Array | None:
        """The wall times at which the months begin."""
        first, last = (int(end // (MONTH / SECOND)) for end in (self._first, self._last))
        if last - first > _MOST_MONTHS:
            return None
        months = np.arange(first - _CALENDAR_MONTHS, last + _CALENDAR_MONTHS).astype("M8[M]")
        return (months.astype("M8[s]").astype(np.float64) - self._first) * self._second

    def _even(self, knots: Array) -> Clock:
        """A month passes from each knot to the next. Time is x at the last knot up to the data."""
        steps = np.arange(knots.size) - (first := np.searchsorted(knots, 0, "right") - 1)
        return Clock(knots, knots[first] + steps * (MONTH // SECOND * self._second))

    def _from_wall(self, times: Array) -> Array:
        return _read(Clock(self.wall.time, self.wall.x), times).copy()

    def _offset(self, seconds: int) -> float:
        offset = (_EPOCH + datetime.timedelta(0, seconds)).astimezone(self._zone).utcoffset()
        return offset.total_seconds() if offset else 0.0

    def _change(self, seconds: range, before: float) -> int:
        """The first of `seconds` at which the offset is no longer `before`."""
        return seconds.start + bisect.bisect(
            seconds, False, key=lambda s: self._offset(s) != before
        )
