"""Maps a table of points, whose columns each have a type of their own, to floats."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._abscissa import Abscissa, Length
from ._arrays import Array
from ._stored import Stored


def has_columns(x: ArrayLike) -> bool:
    """Whether `x` is a table of two columns or more."""
    shape = np.shape(x)
    return len(shape) == 2 and shape[1] > 1


def _names(x: Any) -> tuple[str, ...]:
    return tuple(map(str, x.columns)) if hasattr(type(x), "columns") else ()


def _split(x: Any) -> list[Any]:
    """The columns of `x`, which lie along its last axis, each in its own type."""
    if hasattr(x, "iloc") and x.ndim == 2:
        return [x.iloc[:, k] for k in range(x.shape[1])]
    if hasattr(x, "get_columns"):
        return list(x.get_columns())
    return list(np.moveaxis(np.atleast_1d(np.asanyarray(x)), -1, 0))


@dataclass(frozen=True, eq=False)
class Columns(Stored):
    """One abscissa for each column, and the columns' names if they came in a dataframe."""

    axes: tuple[Abscissa, ...]
    names: tuple[str, ...]

    @staticmethod
    def read(x: ArrayLike) -> tuple[Columns, Array]:
        """The columns that suit the table `x`, and its floats."""
        names = _names(x)
        read = []
        for k, column in enumerate(_split(x)):
            try:
                read.append(Abscissa.read(column))
            except (TypeError, ValueError) as error:
                raise type(error)(f"in column {names[k] if names else k!r}, {error}") from None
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
        pairs = zip(self.axes, columns, strict=True)
        return np.stack([axis.floats(column) for axis, column in pairs], axis=-1)

    def length(self, value: Length, name: str) -> float:
        """One width for every column."""
        lengths = {axis.length(value, name) for axis in self.axes}
        if len(lengths) > 1:
            raise ValueError(f"{name} is one duration, but x has several units of time")
        return lengths.pop()
