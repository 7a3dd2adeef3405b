"""The cycles of a fit, by their periods."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._abscissa import Abscissa
from ._durations import SECOND, attoseconds, in_words, to_numpy
from ._labels import Labelled

# Periods that differ by no more than this share are taken for the same.
TOLERANCE = 0.01
_MOST_SHOWN = 6


class Cycles(Mapping[Any, Labelled]):
    """A read-only mapping from each period, rising, to what its cycle adds to the trend.

    A key is a float, or where x holds times a `datetime.timedelta` (below a millisecond, a
    `numpy.timedelta64`). Any number or duration within 1% of a period finds it: `cycles[12]`,
    `cycles["7D"]`, `"1Y" in cycles`.
    """

    def __init__(
        self, lengths: Sequence[float], abscissa: Abscissa, part: Callable[[int], Labelled]
    ) -> None:
        self._lengths, self._abscissa, self._part = lengths, abscissa, part

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[Any]:
        tick = self._abscissa.tick
        if tick is None:
            return iter(self._lengths)
        return (_duration(length * attoseconds(tick)) for length in self._lengths)

    def __contains__(self, period: object) -> bool:
        return self._find(period) is not None

    def __getitem__(self, period: Any) -> Labelled:
        index = self._find(period)
        if index is None:
            raise KeyError(f"no cycle has the period {period!r}: the fit has {self._listed()}")
        return self._part(index)

    def __repr__(self) -> str:
        return f"Cycles: {self._listed()}" if self else "No cycles"

    def _find(self, period: Any) -> int | None:
        try:
            length = self._abscissa.length(period, "period")
        except (TypeError, ValueError):
            return None
        errors = [abs(length / own - 1) for own in self._lengths]
        return int(np.argmin(errors)) if errors and min(errors) <= TOLERANCE else None

    def _listed(self) -> str:
        names = [period_in_words(length, self._abscissa) for length in self._lengths]
        if len(names) > _MOST_SHOWN:
            names[_MOST_SHOWN - 1 :] = [f"and {len(names) - _MOST_SHOWN + 1} more"]
        return ", ".join(names) or "none"


def period_in_words(length: float, abscissa: Abscissa) -> str:
    if abscissa.tick is None:
        return f"period {length:.5g}"
    return f"every {in_words(length * attoseconds(abscissa.tick))}"


def shared_periods(lengths: Sequence[float]) -> dict[float, float]:
    """For each of the periods of several series, the middle one of those that are nearly equal."""
    groups: list[list[float]] = []
    for length in sorted(lengths):
        if not groups or length > groups[-1][0] * (1 + 2 * TOLERANCE):
            groups.append([])
        groups[-1].append(length)
    return {length: group[len(group) // 2] for group in groups for length in group}


def _duration(length: float) -> datetime.timedelta | np.timedelta64:
    if length < SECOND / 1000:
        return to_numpy(round(length))
    return datetime.timedelta(seconds=length / SECOND)
