"""Durations, from text or from any library, and back into words.

A month is 30.436875 days, the mean of the Gregorian calendar, and a year is 12 of them.
"""

from __future__ import annotations

import datetime
import re
from typing import Any

import numpy as np

Duration = str | np.timedelta64 | datetime.timedelta

# Lengths are in attoseconds, NumPy's finest unit. As Python's integers they cannot overflow.
SECOND = 10**18
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 2_629_746 * SECOND
YEAR = 12 * MONTH

_NUMPY_UNITS = {"Y": YEAR, "M": MONTH, "W": WEEK, "D": DAY, "h": HOUR, "m": MINUTE} | {
    unit: SECOND // 1000**k for k, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
}
# Those of NumPy, pandas and Polars, and plain words
_SPELLINGS = {
    spelling: length
    for length, spellings in {
        YEAR: "y YS YE year years",
        3 * MONTH: "Q q QS QE quarter quarters",
        MONTH: "mo MS ME month months",
        WEEK: "w week weeks",
        DAY: "d day days",
        HOUR: "H hour hours",
        MINUTE: "min minute minutes",
        SECOND: "S sec second seconds",
    }.items()
    for spelling in spellings.split()
} | _NUMPY_UNITS
_TERM = r"(\d*)(?:\.(\d+))? *([A-Za-z]+) *"
_WORDS = {YEAR: "year", MONTH: "month", WEEK: "week", DAY: "day", HOUR: "hour", MINUTE: "minute"}


def attoseconds(duration: Any, name: str = "a duration") -> int:
    """The length of a duration, or the time from 1970 to a `datetime64`."""
    if isinstance(duration, str):
        return _from_text(duration, name)
    if hasattr(duration, "to_numpy"):  # pandas' durations, which may hold nanoseconds
        duration = duration.to_numpy()
    elif isinstance(duration, datetime.timedelta):
        return duration // datetime.timedelta.resolution * _NUMPY_UNITS["us"]
    unit, count = np.datetime_data(duration.dtype)
    if unit not in _NUMPY_UNITS or np.isnat(duration):
        raise ValueError(f'{name} is {duration!r}, which has no length: give one such as "7D"')
    return int(duration.astype(np.int64)) * count * _NUMPY_UNITS[unit]


def to_numpy(length: int) -> np.timedelta64:
    """So many attoseconds, in the coarsest unit from days down that holds them exactly."""
    unit = next(u for u, size in _NUMPY_UNITS.items() if size <= DAY and length % size == 0)
    duration: np.timedelta64 = np.array(length // _NUMPY_UNITS[unit], f"m8[{unit}]")[()]  # type: ignore[assignment]
    return duration


def in_words(length: float) -> str:
    """So many attoseconds, as "week", "3 months" or "12.42 hours"."""
    for size, word in _WORDS.items():
        count = round(length / size)
        if 1 <= count < 24 and abs(length / size - count) < 1e-3:
            return word if count == 1 else f"{count} {word}s"
    for size in (YEAR, DAY, HOUR, MINUTE):
        if length >= 2 * size:
            return f"{length / size:.4g} {_WORDS[size]}s"
    return f"{length / SECOND:.4g} s"


def _from_text(text: str, name: str) -> int:
    body = text.strip().removeprefix("-")
    terms = re.findall(_TERM, body)
    if not terms or re.sub(_TERM, "", body) or any(unit not in _SPELLINGS for *_, unit in terms):
        raise ValueError(
            f"{name} is {text!r}, which is not a duration: give a number and a unit, as in"
            ' "30s", "15min", "12h", "7D", "1W", "1M", "1Q" or "1Y"'
        )
    length: int = sum(
        int(whole + decimals or 1) * _SPELLINGS[unit] // 10 ** len(decimals)
        for whole, decimals, unit in terms
    )
    return -length if text.strip().startswith("-") else length
