"""The labels of a result that has one row for each group, and the names of any result's rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_from
from ._extras import optional
from ._labels import (
    PLAIN,
    Labelled,
    Labels,
    PandasLabels,
    PolarsLabels,
    Table,
    XarrayLabels,
    Zones,
    name_of,
)


class GroupLabels(Labels):
    """`kind` labels the values. A data frame has the groups even where its values cannot."""

    def __init__(self, groups: Any, key: Any, name: Any, kind: Labels) -> None:
        self.groups, self.key, self.name, self.kind = groups, key, name, kind

    def wrap(self, values: Any, attrs: bool = True) -> Labelled:
        return self.kind.wrap(values, attrs)

    def align(self, other: Any, name: str) -> Any:
        return self.kind.align(other, name)

    def frame(self, table: Table, zones: Zones | None = None) -> Any:
        if isinstance(self.kind, PolarsLabels):
            key = "group" if self.key in table else str(self.key)
            return self.kind.frame({key: np.asarray(self.groups), **table}, zones)
        index = optional("pandas", extra="pandas").Index(self.groups, name=self.key)
        return PandasLabels(index, None, None).frame(table, zones)


def labels_of_groups(y: Any, groups: Any, levels: Any) -> GroupLabels:
    """In the library of y, or else in that of the groups."""
    name, key = name_of(y), "group" if name_of(groups) is None else name_of(groups)
    kind = PLAIN
    for column in (groups, y):
        if is_from(column, "pandas", "Series", "DataFrame", "Index", "Categorical"):
            kind = PandasLabels(
                optional("pandas", extra="pandas").Index(levels, name=key), None, name
            )
        elif is_from(column, "polars", "Series", "DataFrame"):
            kind = PolarsLabels(None, name)
        elif is_from(column, "xarray", "DataArray"):
            coords, attrs = {key: np.asarray(levels)}, getattr(y, "attrs", None)
            kind = XarrayLabels(type(column)(np.zeros(len(levels)), coords, [key], name, attrs))
    return GroupLabels(levels, key, name, kind)


def row_names(labels: Labels, shape: tuple[int, ...], rows: NDArray[Any]) -> list[str]:
    """What to call these rows of the flattened data: their labels, or else their positions."""
    if isinstance(labels, GroupLabels):
        keys = labels.groups[rows]
    elif isinstance(labels, PandasLabels | XarrayLabels):
        keys = labels.frame({"": np.zeros(shape)}).index[rows]
    else:
        keys = zip(*np.unravel_index(rows, shape or (1,)), strict=True)
    return [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in keys]
