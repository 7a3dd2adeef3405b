"""Numbers as users hold them, turned into the arrays that the core reads."""

from __future__ import annotations

import sys
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Scalar = TypeVar("Scalar", bound=np.generic)


def is_from(value: object, library: str, *classes: str) -> bool:
    """Whether `value` is of one of a library's `classes`. If so, the library is already loaded."""
    module = sys.modules.get(library)
    return any(isinstance(value, getattr(module, name, ())) for name in classes)


def as_numpy(values: Any) -> NDArray[Any]:
    """`values` as an array, with NaN for pandas' NA. May share memory."""
    if type(values) is np.ndarray:
        return values
    array = np.asarray(values)
    if array.dtype == object and (pandas := sys.modules.get("pandas")):
        return np.where(pandas.isna(array), np.nan, array)
    return array


def as_floats(values: ArrayLike, name: str) -> Array:
    """`values` as float64, in its own shape, with NaN where it is masked. May share memory."""
    try:
        array = as_numpy(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype}")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold real numbers, with NaN for a gap: {error}") from None
    mask = getattr(values, "mask", None) if isinstance(values, np.ndarray) else None
    return array if mask is None else np.where(mask, np.nan, array)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """`array`, locked, so that a result cannot be changed by accident."""
    array.flags.writeable = False
    return array


def flat_column(array: NDArray[Scalar], name: str) -> NDArray[Scalar]:
    """`array`, of shape (n,) or (n, 1), as (n,)."""
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must have shape (n,) or (n, 1), got {array.shape}")
    return array.reshape(-1)


def as_column(values: ArrayLike, name: str) -> Array:
    """One float for each row."""
    column = flat_column(as_floats(values, name), name)
    if column.size == 0:  # which the core would take for an argument that was left out
        raise ValueError(f"{name} is empty: give at least one value")
    return column


def as_finite(values: ArrayLike, name: str) -> Array:
    """`values` as floats, for a formula that has no meaning at NaN or infinity."""
    array = as_floats(values, name)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity: give finite numbers")
    return array
