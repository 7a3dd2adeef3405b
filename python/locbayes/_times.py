"""Dates and durations of every library, as NumPy's. Times with a zone are kept in UTC."""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_numpy, is_from

Zone = datetime.tzinfo | None

_DURATIONS = {
    "D": "days",
    "h": "hours",
    "m": "minutes",
    "s": "s",
    "ms": "ms",
    "us": "µs",
    "ns": "ns",
}
_ISO_DATE = r"(\d{4}(?:-\d\d){0,2}(?:[T ]\d[\d:.]+)?) ?(Z|[+-]\d\d:?\d\d)?"


def read_date(text: str, zone: Zone = None) -> Any:
    """A date in ISO 8601. One that names no offset is taken in `zone`."""
    try:
        parts = re.fullmatch(_ISO_DATE, text.strip())
        if parts is None:
            raise ValueError
        date, offset = np.datetime64(parts[1]), parts[2]
        if offset:
            zone = datetime.datetime.strptime(offset, "%z").tzinfo
    except ValueError:
        raise ValueError(
            f'x holds {text!r}, which is not a date: write it as "2025-03-01",'
            ' "2025-03-01 14:30" or "2025-03-01T14:30+01:00"'
        ) from None
    if zone is None:
        return date
    wall = date.astype("datetime64[us]").item()
    # pytz's zones must be asked, or they answer with their oldest offset.
    return zone.localize(wall) if hasattr(zone, "localize") else wall.replace(tzinfo=zone)


def _only_dates(text: str) -> Any:
    """Text among the data may be anything, and a bare year may be a number or a code."""
    with contextlib.suppress(ValueError):
        if "-" in text:
            return read_date(text)
    raise TypeError(
        f"x must hold real numbers, dates or durations, but it holds text such as {text!r}: "
        "convert dates with pandas.to_datetime, and categories with pandas.get_dummies"
    )


def read_x(values: Any, read_text: Callable[[str], Any] = _only_dates) -> tuple[NDArray[Any], Zone]:
    """`values` as an array of numbers or of NumPy's times, and their time zone if they have one."""
    if is_from(values, "numpy.ma", "MaskedArray") and values.mask.any():
        raise ValueError("x has masked values: drop those rows, or mask y instead")
    array, zone = _from_library(values)
    if array.dtype.kind in "fiu":
        return array, zone
    first = array.flat[0] if array.dtype == object and array.size else None
    is_text = array.dtype.kind in "UT" and array.size > 0
    is_time = isinstance(first, str | datetime.date | datetime.timedelta)
    if is_text or is_time or is_from(first, "pandas", "Period"):
        array, zone = _from_objects(array, read_text)
    elif isinstance(first, int):
        # Timestamps would lose digits as floats.
        array = np.array(array.tolist())
    # Months and years differ in length.
    if array.dtype.kind == "M" and np.datetime_data(array.dtype)[0] in "YM":
        array = array.astype("datetime64[D]")
    return array, zone


def in_zone(times: NDArray[Any], zone: Zone) -> NDArray[Any]:
    """A few times in UTC, as the `datetime` objects of `zone`."""
    if zone is None:
        return times
    plain = times.astype("datetime64[us]").tolist()
    utc = datetime.timezone.utc
    return np.array([time.replace(tzinfo=utc).astimezone(zone) for time in plain], dtype=object)


def unit_of_time(tick: np.timedelta64, span: float) -> tuple[str, float]:
    """The largest unit that goes three times into `span` ticks, and a tick in that unit."""
    own, count = np.datetime_data(tick.dtype)
    if own in ("Y", "M"):
        return {"Y": "years", "M": "months"}[own], count
    steps = [(word, float(tick / np.array(1, f"m8[{unit}]"))) for unit, word in _DURATIONS.items()]
    return next((pair for pair in steps if pair[1] * span >= 3), steps[-1])


def _from_library(values: Any) -> tuple[NDArray[Any], Zone]:
    if type(values) is np.ndarray:
        return values, None
    if is_from(values, "pandas", "DataFrame") and values.shape[1] == 1:
        array, zone = _from_library(values.iloc[:, 0])
        return array[:, None], zone
    if is_from(values, "polars", "DataFrame") and values.shape[1] == 1:
        array, zone = _from_library(values.to_series())
        return array[:, None], zone
    dtype: Any = getattr(values, "dtype", None)
    if is_from(dtype, "pandas", "DatetimeTZDtype"):
        times = values.data if is_from(values, "xarray", "DataArray") else values
        return np.asarray(times.to_numpy(dtype=dtype.base)), dtype.tz
    if is_from(dtype, "polars", "Datetime") and dtype.time_zone:
        from zoneinfo import ZoneInfo

        return values.to_numpy(), ZoneInfo(dtype.time_zone)
    return as_numpy(values), None


def _from_objects(
    array: NDArray[Any], read_text: Callable[[str], Any]
) -> tuple[NDArray[Any], Zone]:
    items = [read_text(item) if isinstance(item, str) else item for item in array.ravel().tolist()]
    if any(item is None or item != item for item in items):
        raise ValueError("x holds NaT: drop those rows")
    zones = [getattr(item, "tzinfo", None) for item in items]
    if len({zone is None for zone in zones}) > 1:
        raise TypeError("x mixes times with and without a time zone: give all of them one")
    return np.array([_to_numpy(item) for item in items]).reshape(array.shape), zones[0]


def _to_numpy(time: Any) -> Any:
    if hasattr(time, "start_time"):
        time = time.start_time
    if hasattr(time, "to_numpy"):  # pandas' times, which may hold nanoseconds
        return time.to_numpy()
    if isinstance(time, np.timedelta64):
        return time
    if isinstance(time, datetime.timedelta):
        return np.timedelta64(time, "us")
    if getattr(time, "tzinfo", None) is not None:
        time = time.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(time)
