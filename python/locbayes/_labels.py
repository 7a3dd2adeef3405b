"""The index, coordinates and name of the caller's data, to match other arguments and label results.

No library is imported until one of its objects has been seen.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_floats, is_from
from ._extras import optional
from ._stored import State, Stored

Labelled: TypeAlias = Any
"""A NumPy array, or a pandas, Polars or xarray object if the caller gave one."""
Table: TypeAlias = Mapping[Any, NDArray[Any]]
Zones: TypeAlias = Mapping[str, Any]
NoiseLaw = TypeVar("NoiseLaw")


class Labels(Stored):
    """Those of a plain array: none."""

    name: Any = None

    def wrap(self, values: Any, attrs: bool = True) -> Labelled:
        """`values`, in the data's shape, as the caller's kind. `attrs` keeps xarray's units."""
        return values

    def align(self, other: Any, name: str) -> Any:
        """The argument `other` in the order of the data, if both have labels to tell it by."""
        return other

    def rows(self, ndim: int, name: Any) -> Labels:
        """The labels of a result called `name` that has only the first `ndim` axes."""
        return self

    def frame(self, table: Table, zones: Zones | None = None) -> Any:
        """A data frame with a row for each value. `zones` has those of the columns of times."""
        return _pandas_frame(table, zones, None)


class PandasLabels(Labels):
    def __init__(self, index: Any, columns: Any, name: Any) -> None:
        self.index, self.columns, self.name = index, columns, name

    def wrap(self, values: Any, attrs: bool = True) -> Labelled:
        import pandas

        if self.columns is None:
            return pandas.Series(values, self.index, name=self.name, copy=False)
        return pandas.DataFrame(values, self.index, self.columns, copy=False)

    def align(self, other: Any, name: str) -> Any:
        if not is_from(other, "pandas", "Series", "DataFrame"):
            return other
        if self._is_wide():
            # A Series goes across the columns, as in pandas' arithmetic.
            if other.ndim == 1:
                return _reorder(other, 0, other.index, self.columns, name)
            other = _reorder(other, 1, other.columns, self.columns, name)
        return _reorder(other, 0, other.index, self.index, name)

    def rows(self, ndim: int, name: Any) -> Labels:
        return PandasLabels(self.index, None, name)

    def frame(self, table: Table, zones: Zones | None = None) -> Any:
        if not self._is_wide():
            return _pandas_frame(table, zones, self.index)
        import pandas

        levels = [self.index.to_flat_index(), self.columns.to_flat_index()]
        return _pandas_frame(table, zones, pandas.MultiIndex.from_product(levels))

    def _is_wide(self) -> bool:
        return self.columns is not None and len(self.columns) > 1


class PolarsLabels(Labels):
    def __init__(self, columns: list[str] | None, name: Any) -> None:
        self.columns, self.name = columns, name

    def wrap(self, values: Any, attrs: bool = True) -> Labelled:
        import polars

        if self.columns is None:
            return polars.Series("" if self.name is None else str(self.name), values)
        return polars.DataFrame(values, self.columns, orient="row")

    def align(self, other: Any, name: str) -> Any:
        if is_from(other, "polars", "DataFrame") and set(other.columns) == set(self.columns or ()):
            return other.select(self.columns)
        return other

    def rows(self, ndim: int, name: Any) -> Labels:
        return PolarsLabels(None, name)

    def frame(self, table: Table, zones: Zones | None = None) -> Any:
        import polars

        frame = polars.DataFrame({key: _for_polars(table[key].ravel()) for key in table})
        return frame.with_columns(
            polars.col(key).dt.replace_time_zone("UTC").dt.convert_time_zone(_zone_name(zone))
            for key, zone in (zones or {}).items()
        )


class XarrayLabels(Labels):
    def __init__(self, array: Any) -> None:
        self._like = array.copy(deep=False)
        # The data may be stored as packed integers, which would round a result.
        self._like.encoding = {}
        self.name = array.name

    def wrap(self, values: Any, attrs: bool = True) -> Labelled:
        result = self._like.copy(deep=False, data=values)
        if not attrs:
            result.attrs = {}
        return result

    def align(self, other: Any, name: str) -> Any:
        if not is_from(other, "xarray", "DataArray") or other.ndim == 0:
            return other
        like = self._like
        shared = [dim for dim in like.dims if dim in other.dims]
        if like.ndim > 1 and len(shared) < other.ndim:
            raise ValueError(
                f"{name} has the dimensions {other.dims}, and the data {like.dims}: rename them"
            )
        for dim in shared:
            theirs, ours = other.get_index(dim), like.get_index(dim)
            if not theirs.is_(ours) and dim in like.coords and dim in other.coords:
                other = _reorder(other, dim, theirs, ours, name)
        if other.dims == like.dims or not shared:
            return other
        missing = {dim: size for dim, size in like.sizes.items() if dim not in shared}
        return other.expand_dims(missing).transpose(*like.dims, ...)

    def rows(self, ndim: int, name: Any) -> Labels:
        like = self._like
        rows = like.isel(dict.fromkeys(like.dims[ndim:], 0), drop=True)
        rows.name, rows.attrs = name, {}
        return XarrayLabels(rows)

    def frame(self, table: Table, zones: Zones | None = None) -> Any:
        return _pandas_frame(
            table, zones, self._like.coords.to_index() if self._like.ndim else None
        )

    def _state(self) -> State:
        like = self._like
        coords = like.coords.to_dataset()
        return {"sizes": dict(like.sizes), "coords": coords, "name": like.name, "attrs": like.attrs}

    @classmethod
    def _from_state(cls, state: State) -> XarrayLabels:
        import xarray

        sizes, coords = state["sizes"], state["coords"].coords
        blank = np.broadcast_to(0.0, tuple(sizes.values()))
        return cls(xarray.DataArray(blank, coords, tuple(sizes), state["name"], state["attrs"]))


PLAIN = Labels()


def labels_of(values: Any) -> Labels:
    if type(values) is np.ndarray:
        return PLAIN
    if is_from(values, "pandas", "Series"):
        return PandasLabels(values.index, None, values.name)
    if is_from(values, "pandas", "DataFrame"):
        return PandasLabels(values.index, values.columns, _only(values.columns))
    if is_from(values, "xarray", "DataArray"):
        return XarrayLabels(values)
    if is_from(values, "polars", "Series"):
        return PolarsLabels(None, name_of(values))
    if is_from(values, "polars", "DataFrame"):
        return PolarsLabels(values.columns, _only(values.columns))
    return PLAIN


def name_of(values: Any) -> Any:
    """The name of a column, or None."""
    if hasattr(type(values), "columns"):
        return _only(values.columns)
    name = getattr(values, "name", None)
    return None if isinstance(name, str) and not name else name


def labels_of_points(x: Any, ndim: int, name: Any) -> Labels:
    """The labels of a result at the points `x`. A pandas Index becomes its index."""
    if is_from(x, "pandas", "Index"):
        return PandasLabels(x, None, name)
    return labels_of(x).rows(ndim, name)


def aligned_law(law: NoiseLaw, labels: Labels) -> NoiseLaw:
    """`law`, with its own copy of each parameter that is an array, in the order of the data."""
    if not dataclasses.is_dataclass(law) or isinstance(law, type):
        return law
    arrays = {
        name: as_floats(labels.align(value, name), name).copy()
        for name, value in vars(law).items()
        if not callable(value) and np.ndim(value) > 0
    }
    return dataclasses.replace(law, **arrays) if arrays else law


def _only(columns: Any) -> Any:
    return columns[0] if len(columns) == 1 else None


def _reorder(other: Any, axis: Any, labels: Any, wanted: Any, name: str) -> Any:
    """`other`, whose `axis` has `labels`, in the order of `wanted`. Lengths are checked later."""
    if len(labels) != len(wanted) or labels.equals(wanted):
        return other
    if labels.is_unique and wanted.is_unique:
        order = labels.get_indexer(wanted)
        if order.min() >= 0:
            return other.isel({axis: order}) if hasattr(other, "isel") else other.take(order, axis)
    raise ValueError(
        f"the index of {name} does not match that of the data, so their rows cannot be paired: "
        f"give both the same index, or pass {name}.to_numpy() to pair them by position"
    )


def _zone_name(zone: Any) -> str:
    """That of zoneinfo or pytz. Polars has no zone for a mere offset."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"


def _for_polars(column: NDArray[Any]) -> NDArray[Any]:
    """Polars knows dates in days, and otherwise no unit above the millisecond."""
    if column.dtype.kind not in "Mm" or column.dtype == "datetime64[D]":
        return column
    return column.astype(np.promote_types(column.dtype, f"{column.dtype.kind}8[ms]"))


def _pandas_frame(table: Table, zones: Zones | None, index: Any) -> Any:
    pandas = optional("pandas", extra="pandas")
    frame = pandas.DataFrame({key: column.ravel() for key, column in table.items()}, index)
    for key, zone in (zones or {}).items():
        frame[key] = frame[key].array.tz_localize("UTC").tz_convert(zone)
    # pandas cannot tell a column from a level of the index with the same name.
    for key in table.keys() & frame.index.names:
        if (frame[key].array == frame.index.get_level_values(key)).all():
            del frame[key]
    return frame
