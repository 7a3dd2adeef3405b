"""Maps a table of points, whose columns each have a type of their own, to floats."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._abscissa import Abscissa, Length
from ._arrays import Array, as_numpy, is_from
from ._categories import Categories, is_declared
from ._stored import Stored

Axis = Abscissa | Categories


def has_columns(x: ArrayLike) -> bool:
    """Whether `x` is a table of two columns or more."""
    shape = np.shape(x)
    return len(shape) == 2 and shape[1] > 1


def _names(x: Any) -> tuple[str, ...]:
    if is_from(x, "pyarrow", "Table"):
        return tuple(x.column_names)
    return tuple(map(str, x.columns)) if hasattr(type(x), "columns") else ()


def _split(x: Any) -> list[Any]:
    """The columns of `x`, which lie along its last axis, each in its own type."""
    if hasattr(x, "iloc") and x.ndim == 2:
        return [x.iloc[:, k] for k in range(x.shape[1])]
    if hasattr(x, "get_columns"):
        return list(x.get_columns())
    if is_from(x, "pyarrow", "Table"):
        return list(x.columns)
    array = np.asanyarray(x)
    if array.dtype.kind == "U" and not isinstance(x, np.ndarray):
        array = np.array(x, dtype=object)  # Numbers beside text stay numbers.
    return list(np.moveaxis(np.atleast_1d(array), -1, 0))


def _present(column: Any) -> tuple[NDArray[np.bool_], Any]:
    """Where a column has a value, and those values in its own type."""
    if hasattr(column, "notna"):
        has = column.notna().to_numpy()
    elif hasattr(column, "drop_null") or hasattr(column, "drop_nulls"):
        has = ~np.asarray(column.is_null())
        return has, column.drop_null() if hasattr(column, "drop_null") else column.drop_nulls()
    else:
        array = as_numpy(column)
        has = ~np.ma.getmaskarray(column) & (array == array)
        if array.dtype == object:
            has &= np.not_equal(array, np.array(None))
    return has, column if has.all() else column[has]


def _spread(floats: Array, has: NDArray[np.bool_]) -> Array:
    if has.all():
        return floats
    whole = np.full(has.shape, np.nan)
    whole[has] = floats
    return whole


def _read_column(column: Any) -> tuple[Axis, Array]:
    has, values = _present(column)
    axis: Axis
    if is_declared(values) or (has.size and not has.any()):
        axis, floats = Categories.read(values)
        return axis, _spread(floats, has)
    try:
        axis, floats = Abscissa.read(values)
        axis = axis if has.all() else replace(axis, exact=None)
    except (TypeError, ValueError):
        if not any(isinstance(value, str) for value in as_numpy(values).flat):
            raise
        axis, floats = Categories.read(values)
    return axis, _spread(floats, has)


def _floats(axis: Axis, column: Any) -> Array:
    has, values = _present(column)
    return _spread(axis.floats(values) if has.any() else np.empty(np.shape(values)), has)


def values_of(axis: Axis, floats: Array) -> NDArray[Any]:
    """The values that were read, with a gap of their own type for NaN."""
    gaps = np.isnan(floats)
    if isinstance(axis, Categories) or axis.tick is None or not gaps.any():
        return axis.inputs(floats)
    return np.where(gaps, np.array("NaT", axis.origin.dtype), axis.inputs(np.nan_to_num(floats)))


@contextmanager
def _naming(names: tuple[str, ...], k: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"in column {names[k] if names else k!r}, {error}") from None


@dataclass(frozen=True, eq=False)
class Columns(Stored):
    """An abscissa or the categories of each column, and their names if they came in a dataframe."""

    axes: tuple[Axis, ...]
    names: tuple[str, ...]

    @staticmethod
    def read(x: ArrayLike) -> tuple[Columns, Array]:
        """The columns that suit the table `x`, and its floats."""
        names = _names(x)
        read = []
        for k, column in enumerate(_split(x)):
            with _naming(names, k):
                read.append(_read_column(column))
                if np.isinf(read[-1][1]).any():
                    raise ValueError("x must be finite: use NaN to mark a missing value")
        axes, floats = zip(*read, strict=True)
        return Columns(axes, names), np.stack(floats, axis=-1)

    def floats(self, x: ArrayLike) -> Array:
        """Points, with their coordinates along the last axis. A dataframe's go by name."""
        columns, names = _split(x), _names(x)
        if names and self.names and names != self.names:
            if missing := [name for name in self.names if name not in names]:
                raise ValueError(f"x lacks the columns {missing}, which the fit was made from")
            columns = [columns[names.index(name)] for name in self.names]
        if len(columns) != len(self.axes):
            raise ValueError(
                f"x must have {len(self.axes)} columns like the data, got the shape {np.shape(x)}"
            )
        floats = []
        for k, axis in enumerate(self.axes):
            with _naming(self.names, k):
                floats.append(_floats(axis, columns[k]))
        return np.stack(floats, axis=-1)

    @property
    def categories(self) -> list[int]:
        """The places of the columns that hold them."""
        return [k for k, axis in enumerate(self.axes) if isinstance(axis, Categories)]

    def place(self, column: object) -> int:
        """That of a column, given by its name or by its place."""
        if str(column) in self.names:
            return self.names.index(str(column))
        if isinstance(column, int | np.integer) and 0 <= column < len(self.axes):
            return int(column)
        choices = f"one of {list(self.names)}" if self.names else f"0 to {len(self.axes) - 1}"
        raise KeyError(f"x has no column {column!r}: give {choices}")

    def length(self, value: Length, name: str) -> float:
        """One width for every column."""
        lengths = {axis.length(value, name) for axis in self.axes}
        if len(lengths) > 1:
            raise ValueError(f"{name} is one duration, but x has several units of time")
        return lengths.pop()
