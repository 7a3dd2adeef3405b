"""Maps x, be it numbers, dates or durations, to floats and back without losing digits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Array, as_floats
from ._durations import Duration, attoseconds, to_numpy
from ._scalars import as_real
from ._stored import Stored
from ._times import Zone, read_date, read_x

Length = float | Duration

_EXACT_IN_FLOAT = 2**53
_UNITS = ("Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as")


def _ticks_between(origin: Any, times: NDArray[Any], tick: np.timedelta64) -> Array:
    """Whole seconds or coarser steps are counted apart from the rest, as nanoseconds overflow."""
    units = (np.datetime_data(times.dtype)[0], np.datetime_data(origin.dtype)[0], "s")
    coarse = f"{times.dtype.kind}8[{min(units, key=_UNITS.index)}]"
    whole, start = times.astype(coarse), origin.astype(coarse)
    step = np.ones((), dtype=(start - start).dtype) / tick
    rest = (times - whole) / tick - (origin - start) / tick
    return np.asarray((whole - start).astype(np.float64) * step + rest)


@dataclass(frozen=True, eq=False)
class Abscissa(Stored):
    """The float of a value is its distance from `origin`, in steps of `tick` if it is a time."""

    origin: Any = 0
    tick: np.timedelta64 | None = None
    zone: Zone = None
    exact: NDArray[Any] | None = None
    """The caller's values, if they have more digits than their floats."""

    @staticmethod
    def read(values: ArrayLike) -> tuple[Abscissa, Array]:
        """The abscissa that suits `values`, and their floats."""
        array, zone = read_x(values)
        if array.size and array.dtype.kind in "Mm":
            return _read_times(array, zone)
        abscissa = _NUMBERS
        if array.size and array.dtype.kind in "iu":
            lowest, highest = int(array.min()), int(array.max())
            if lowest > _EXACT_IN_FLOAT or highest < -_EXACT_IN_FLOAT:
                abscissa = Abscissa(lowest, exact=array.flatten())
        return abscissa, abscissa.floats(array)

    def floats(self, values: ArrayLike) -> Array:
        array, zone = read_x(values) if self.tick is None else read_x(values, self._read_text)
        if self.tick is not None:
            if array.dtype.kind != self.origin.dtype.kind:
                raise TypeError(f"x must hold {self.origin.dtype} like the data, got {array.dtype}")
            if (zone is None) != (self.zone is None):
                raise TypeError(
                    f"x has the time zone {zone}, and the data {self.zone}: "
                    "give both a zone, or neither"
                )
            if np.isnat(array).any():
                raise ValueError("x holds NaT: drop those rows")
            return _ticks_between(self.origin, array, self.tick)
        if self.origin == 0:
            return as_floats(array, "x")
        if array.dtype.kind in "iu":
            # Both halves of a 64-bit integer are exact as floats.
            wide = array.astype(np.uint64 if array.dtype.kind == "u" else np.int64)
            high, low = (
                half.astype(np.float64) for half in np.divmod(wide, wide.dtype.type(2**32))
            )
            return np.asarray((high - self.origin // 2**32) * 2**32 + (low - self.origin % 2**32))
        return as_floats(array, "x") - float(self.origin)

    def values(self, floats: Array) -> NDArray[Any]:
        """Floats as values of x again. Times come to the nearest tick, in UTC if zoned."""
        if self.tick is None:
            return floats + float(self.origin)
        return np.asarray(self.origin + np.rint(floats).astype(np.int64) * self.tick)

    def inputs(self, floats: Array) -> NDArray[Any]:
        """The values that were read, given their floats."""
        return self.values(floats) if self.exact is None else self.exact

    def length(self, value: Length, name: str) -> float:
        """A width along x. If x holds times, a plain number counts its ticks."""
        if self.tick is not None and isinstance(value, Duration):
            return attoseconds(value, name) / attoseconds(self.tick)
        if isinstance(value, Duration):
            raise TypeError(
                f"{name} must be a number in x's units, as x holds numbers, got {value!r}"
                if isinstance(value, str)
                else f"{name} is a duration, but x holds numbers: give {name} in x's units"
            )
        return as_real(value, name)

    def positive_length(self, value: Length, name: str) -> float:
        length = self.length(value, name)
        if not 0 < length < math.inf:
            raise ValueError(f"{name} must be positive and finite, got {value!r}")
        return length

    def _read_text(self, text: str) -> Any:
        if self.origin.dtype.kind == "M":
            return read_date(text, self.zone)
        return to_numpy(attoseconds(text, "x"))


_NUMBERS = Abscissa()


def _read_times(times: NDArray[Any], zone: Zone) -> tuple[Abscissa, Array]:
    # As integers, times are several times faster to go through, and NaT is the lowest.
    times = times.astype(times.dtype.newbyteorder("="), copy=False)
    counts = times.view(np.int64)
    lowest, highest = counts.min(), counts.max()
    origin = lowest.view(times.dtype)
    if np.isnat(origin):
        raise ValueError("x holds NaT: drop those rows")
    unit, count = np.datetime_data(times.dtype)
    tick: Any = np.array(count, dtype=f"timedelta64[{unit}]")[()]
    exact = times.flatten() if int(highest) - int(lowest) > _EXACT_IN_FLOAT else None
    # Unsigned, the distance cannot overflow.
    floats = np.subtract(counts.view(np.uint64), lowest.view(np.uint64), out=np.empty(times.shape))
    return Abscissa(origin, tick, zone, exact), floats
