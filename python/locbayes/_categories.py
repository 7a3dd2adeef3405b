"""Maps a column of categories to the numbers of its levels, and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._stored import Stored

# More levels than this that read as fractions are numbers that were parsed badly.
_MOST_FRACTIONS = 20


def is_declared(column: Any) -> bool:
    """Whether pandas, Polars or Arrow has the column as categorical."""
    kind = str(getattr(column, "dtype", getattr(column, "type", "")))
    return kind.startswith(("category", "Categorical", "Enum", "dictionary"))


def _is_fraction(level: object) -> bool:
    try:
        return not float(str(level)).is_integer()
    except ValueError:
        return False


@dataclass(frozen=True, eq=False)
class Categories(Stored):
    """The float of a value is its place among the levels. Any other value comes after them."""

    levels: tuple[Any, ...]

    zone = None

    @staticmethod
    def read(column: Any) -> tuple[Categories, Array]:
        """The categories of a column with no missing value, and its floats."""
        seen = set(as_numpy(column).tolist())
        if not is_declared(column) and sum(map(_is_fraction, seen)) > max(
            _MOST_FRACTIONS, len(seen) / 2
        ):
            raise TypeError(
                "x holds numbers as text: convert them, with NaN for a gap, or make the column"
                " categorical"
            )
        declared = getattr(getattr(column, "dtype", None), "categories", None)
        # Polars orders a Categorical's levels only as it meets them.
        if declared is None or str(column.dtype).startswith("Categorical"):
            levels = sorted(seen, key=lambda level: (type(level).__name__, level))
        else:
            levels = [level for level in as_numpy(declared).tolist() if level in seen]
        categories = Categories(tuple(levels))
        return categories, categories.floats(column)

    def floats(self, column: Any) -> Array:
        array, unseen = as_numpy(column), len(self.levels)
        places = {level: k for k, level in enumerate(self.levels)}
        floats = [places.get(value, unseen) for value in array.ravel().tolist()]
        return np.array(floats, dtype=float).reshape(array.shape)

    def values(self, floats: Array) -> NDArray[Any]:
        """The levels again, with None for NaN."""
        levels = np.fromiter((*self.levels, None), dtype=object)
        return np.asarray(levels[np.nan_to_num(floats, nan=-1).astype(int)])

    inputs = values

    def length(self, value: object, name: str) -> float:
        raise ValueError(f"{name} is a width, and a category has none: leave out the method")
