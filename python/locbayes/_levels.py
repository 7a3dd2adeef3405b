"""The distinct values of a column of groups or categories."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_numpy, flat_column, is_from

Codes = NDArray[np.int64]


def levels_of(column: Any, name: str) -> tuple[Any, Codes]:
    """The values in sorted order, and each row's place among them, or -1 where it is missing.

    The values of a pandas column come as an Index. A Categorical keeps its own order.
    """
    try:
        if is_from(column, "pandas", "Series", "Index", "Categorical"):
            import pandas

            codes, levels = pandas.Series(column).factorize(sort=True)
            return levels, codes.astype(np.int64, copy=False)
        if is_from(column, "polars", "Series"):
            return _polars_levels(column)
        # NumPy would turn a list of text and numbers, such as NaN, into text.
        mixed = isinstance(column, list | tuple) and any(isinstance(item, str) for item in column)
        values = flat_column(as_numpy(np.array(column, object) if mixed else column), name)
        return _array_levels(values, np.ma.getmask(column) if np.ma.isMA(column) else np.False_)
    except TypeError as error:
        raise TypeError(f"{name} cannot be sorted: give values of one type ({error})") from None


def _polars_levels(column: Any) -> tuple[Any, Codes]:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    ranks = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    return column.drop_nulls().unique().sort().to_numpy(), ranks - 1


def _array_levels(values: NDArray[Any], masked: Any) -> tuple[Any, Codes]:
    missing = np.ravel(masked) | (values != values)
    if values.dtype == object:
        missing |= values == None  # noqa: E711
    present = values[~missing] if missing.any() else values
    if values.dtype.kind in "OUST":
        # Sorting only the distinct values is several times faster than sorting the rows.
        items = present.tolist()
        place = {item: k for k, item in enumerate(sorted(set(items)))}
        levels = np.fromiter(place, values.dtype, len(place))
        found = np.fromiter(map(place.__getitem__, items), np.int64, len(items))
    else:
        levels, found = np.unique(present, return_inverse=True)
    codes = np.full(values.size, -1, np.int64)
    codes[~missing] = found
    return levels, codes
