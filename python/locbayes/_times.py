"""Dates and durations of every library, as NumPy's. Times with a zone are kept in UTC."""

from __future__ import annotations

import datetime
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


def read_x(values: Any) -> tuple[NDArray[Any], Zone]:
    """`values` as an array of numbers or of NumPy's times, and their time zone if they have one."""
    if is_from(values, "numpy.ma", "MaskedArray") and values.mask.any():
        raise ValueError("x has masked values: drop those rows, or mask y instead")
    array, zone = _from_library(values)
    first = array.flat[0] if array.dtype == object and array.size else None
    if isinstance(first, str) or array.dtype.kind in "SU":
        raise TypeError(
            "x must hold real numbers, dates or durations, but it holds text: "
            "convert dates with pandas.to_datetime, and categories with pandas.get_dummies"
        )
    if isinstance(first, datetime.date | datetime.timedelta) or is_from(first, "pandas", "Period"):
        array, zone = _from_objects(array)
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


def _from_objects(array: NDArray[Any]) -> tuple[NDArray[Any], Zone]:
    items = array.ravel().tolist()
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
    if isinstance(time, datetime.timedelta):
        return np.timedelta64(time, "us")
    if getattr(time, "tzinfo", None) is not None:
        time = time.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(time)
