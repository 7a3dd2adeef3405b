"""Checks the type of a single number. Its range is the core's to check."""

from __future__ import annotations

import numbers
import sys

import numpy as np


def as_real(value: object, name: str) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if not isinstance(value, numbers.Real) or isinstance(value, np.timedelta64):
        raise TypeError(f"{name} must be a number, got {value!r}")
    return float(value)


def as_optional_real(value: object, name: str) -> float | None:
    return None if value is None else as_real(value, name)


def as_integer(value: object, name: str) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if abs(int(value)) >= 2**31:
        raise ValueError(f"{name} is far too large: {value}")
    return int(value)


def as_threads(value: object) -> int:
    """A number of threads as the core takes it, where 0 means every core."""
    if value is None:
        return 1 if _in_dask_worker() else 0
    threads = as_integer(value, "threads")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, or None for every core, got {value}")
    return threads


def _in_dask_worker() -> bool:
    """A worker already runs one task on each of its cores."""
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True
