"""The covariates of shrinkage: a table of numbers and categories, as a matrix of floats."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_floats, as_numpy, is_from
from ._labels import Labels, name_of
from ._levels import Codes, levels_of
from ._stored import Stored

_MOST_COLUMNS = 500
Levels = tuple[Any, ...]


@dataclass(frozen=True)
class CovariateCoding(Stored):
    """The columns' names, if they had any, and the levels of those that are categories.

    Each level gets a column of 0 and 1, but for the first if there is an intercept.
    """

    names: tuple[str, ...]
    levels: tuple[Levels | None, ...]
    intercept: bool

    @property
    def terms(self) -> list[str]:
        """A name for each column of the matrix."""
        names = self.names or [f"x{k}" for k in range(len(self.levels))]
        return [
            term
            for name, levels in zip(names, self.levels, strict=True)
            for term in (
                [name]
                if levels is None
                else [f"{name}[{level}]" for level in levels[self.intercept :]]
            )
        ]


def read_covariates(
    covariates: Any,
    shape: tuple[int, ...],
    labels: Labels,
    coding: CovariateCoding | None = None,
    intercept: bool = True,
) -> tuple[Array | None, CovariateCoding | None]:
    """The matrix for data of this `shape`, and its coding, which a fitted prior brings along."""
    if covariates is None:
        return None, None
    rows = int(np.prod(shape))
    if shape[:1] == (rows,):
        labels = labels.rows(1, None)
    names, columns = _split(covariates, rows, labels if shape[:1] == (rows,) else Labels())
    if coding is not None:
        columns = _by_name(names, columns, coding)
    else:
        coding = CovariateCoding(names, tuple(map(_levels_if_category, columns)), intercept)
    if (width := len(coding.terms)) > _MOST_COLUMNS:
        raise ValueError(
            f"covariates has {width} columns, counting one for each level of a category:"
            f" give at most {_MOST_COLUMNS}"
        )
    if type(covariates) is np.ndarray and not any(coding.levels):
        return as_floats(covariates, "covariates"), coding
    parts: list[Any] = [np.empty((rows, 0))]
    for k, (column, levels) in enumerate(zip(columns, coding.levels, strict=True)):
        name = f"column {coding.names[k] if coding.names else k!r} of covariates"
        if levels is None:
            parts.append(as_floats(column, name))
        else:
            codes = _codes(column, levels, name)
            parts.append(codes[:, None] == np.arange(coding.intercept, len(levels)))
    return np.column_stack(parts), coding


def check_finite(design: Array, coding: CovariateCoding, used: NDArray[np.bool_]) -> None:
    """Refuses, by its column's name, a NaN or an infinity in the rows that are `used`."""
    if not coding.names:  # the core gives the column's number
        return
    bad = np.argwhere(~np.isfinite(design) & used[:, None])
    if bad.size:
        row, column = bad[0]
        raise ValueError(
            f"covariates is {design[row, column]} at row {row}, column {coding.terms[column]!r}:"
            " fill in that value, or leave the row out"
        )


def _split(table: Any, rows: int, labels: Labels) -> tuple[tuple[str, ...], list[Any]]:
    """The names, if any, and the columns, each in its own type and in the order of the data."""
    if is_from(table, "pyarrow", "Table", "RecordBatch"):
        table = dict(zip(table.column_names, table.columns, strict=True))
    if isinstance(table, Mapping):
        names, columns = list(table), [labels.align(c, "covariates") for c in table.values()]
    elif is_from(table := labels.align(table, "covariates"), "pandas", "DataFrame"):
        names, columns = list(table.columns), [column for _, column in table.items()]
    elif is_from(table, "polars", "DataFrame"):
        names, columns = table.columns, table.get_columns()
    elif np.ndim(table) == 2:
        array = np.array(table, object) if isinstance(table, list | tuple) else np.asanyarray(table)
        names, columns = [], list(array.T)
    else:
        names, columns = [] if name_of(table) is None else [name_of(table)], [table]
    if any(np.shape(column) != (rows,) for column in columns):
        shape = np.shape(table) or [np.shape(column) for column in columns]
        raise ValueError(f"covariates has shape {shape}: give ({rows},) or ({rows}, p)")
    return tuple(map(str, names)), columns


def _by_name(names: tuple[str, ...], columns: list[Any], coding: CovariateCoding) -> list[Any]:
    if names and coding.names and names != coding.names:
        if missing := [name for name in coding.names if name not in names]:
            raise ValueError(
                f"covariates lacks the columns {missing}, which prior was fitted with: add them"
            )
        return [columns[names.index(name)] for name in coding.names]
    if len(columns) != len(coding.levels):
        raise ValueError(
            f"prior was fitted with {len(coding.levels)} covariates, and these data have"
            f" {len(columns)}: give the same columns"
        )
    return columns


def _levels_if_category(column: Any) -> Levels | None:
    """A missing value is a level too, which is None and comes last."""
    declared = str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum"))
    if not declared:
        values = as_numpy(column)
        if values.dtype.kind not in "OUST":
            return None
        if all(item is None or isinstance(item, Number | np.bool_) for item in values):
            return None
    levels, codes = levels_of(column, "covariates")
    return (*levels.tolist(), *([None] if (codes < 0).any() else []))


def _codes(column: Any, known: Levels, name: str) -> Codes:
    levels, codes = levels_of(column, name)
    seen = [*levels.tolist(), *([None] if (codes < 0).any() else [])]
    place = {level: k for k, level in enumerate(known)}
    if new := [level for level in seen if level not in place]:
        raise ValueError(
            f"{name} holds {new[:5]}, which prior was not fitted to: leave those rows out,"
            " or fit a new prior"
        )
    return np.array([place[level] for level in seen], np.int64)[codes]
