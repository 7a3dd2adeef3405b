"""The `periods` of `regress`: checked, and put on their clocks for the core."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core
from ._abscissa import Abscissa, Length
from ._arrays import Array
from ._clocks import NO_CLOCK, Clock, Clocks
from ._columns import Columns
from ._durations import DAY, HOUR, MONTH, WEEK, YEAR, Duration, attoseconds, in_words

Periods = Length | Iterable[Length]
Lengths = tuple[float, ...] | None
"""In the floats of x, or None if they are to be found."""

# On monthly dates, "90D" and "365D" mean whole months.
_NEAR_WHOLE_MONTHS = 1.5 * DAY


def read_periods(periods: Any, space: Abscissa | Columns, x: Array) -> Lengths:
    if isinstance(periods, str) and periods == "auto":
        return None
    if periods is None or isinstance(periods, bool):
        raise TypeError(f'periods is {periods}: give "auto" to find the cycles, or () for none')
    given = list(periods) if np.iterable(periods) and not isinstance(periods, str) else [periods]
    if not given:
        return ()
    if isinstance(space, Columns):
        raise ValueError(
            f"periods are for curves only, and x has {len(space.axes)} columns: leave them out"
        )
    lengths = [space.positive_length(period, "periods") for period in given]
    if space.tick is not None:
        for period in given:
            if not isinstance(period, Duration):
                _refuse_count_of_rows(period, attoseconds(space.tick), x)
    return tuple(sorted(set(lengths)))


def core_periods(
    lengths: Lengths, space: Abscissa | Columns, x: Array
) -> tuple[list[_core.Period] | None, list[_core.Period]]:
    """The periods that were given, and those that a search should expect."""
    if lengths == () or isinstance(space, Columns) or space.tick is None:
        return None if lengths is None else [_period(length) for length in lengths], []
    tick = attoseconds(space.tick)
    clocks = Clocks(space, x) if space.origin.dtype.kind == "M" else None

    def on_clock(length: float) -> _core.Period:
        return _period(length) if clocks is None else _period(*_timed(length, tick, clocks))

    if lengths is not None:
        return list(map(on_clock, lengths)), []
    usual = (HOUR, DAY, WEEK) if clocks is None else (HOUR, DAY, WEEK, MONTH, YEAR)
    return None, [on_clock(length / tick) for length in usual]


def _timed(length: float, tick: int, clocks: Clocks) -> tuple[float, Clock]:
    """A period on dates as its user means it, and the clock by which it runs."""
    span = length * tick
    months = round(span / MONTH)
    if months and abs(span - months * MONTH) <= _NEAR_WHOLE_MONTHS:
        if clocks.monthly is not None:
            return months * MONTH / tick, clocks.monthly
        if _is_whole(span / MONTH):
            return length, clocks.months if months % 12 else clocks.wall
    # A tide takes no notice of daylight saving, and an hour's cycle is the same either way.
    is_civil = _is_whole(span / DAY) or (_is_whole(DAY / span) and not _is_whole(HOUR / span))
    return length, clocks.wall if is_civil else NO_CLOCK


def _is_whole(ratio: float) -> bool:
    return math.isclose(ratio, round(ratio))


def _period(length: float, clock: Clock = NO_CLOCK) -> _core.Period:
    return _core.Period(length, clock.x.tolist(), clock.time.tolist())


def _refuse_count_of_rows(period: float, tick: int, x: Array) -> None:
    """A plain number counts ticks, and whoever gives 12 for monthly dates means something else."""
    steps = np.diff(np.unique(x))
    if steps.size and period < 2 * steps.min():
        raise ValueError(
            f"periods holds {period}, which counts the unit of x and so means every"
            f' {in_words(period * tick)}, too often for these times: give a duration, as in "7D"'
            ' or "1Y"'
        )
