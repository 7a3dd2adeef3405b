"""The `shape` argument of `regress`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

from ._abscissa import Abscissa
from ._columns import Columns

ShapeName: TypeAlias = Literal["increasing", "decreasing", "convex", "concave"]
Shape: TypeAlias = ShapeName | Sequence[ShapeName] | Mapping[Any, ShapeName] | None

# In the order of the core's enumeration
_NAMES: tuple[ShapeName, ...] = get_args(ShapeName)


def read_shape(
    shape: Shape, space: Abscissa | Columns
) -> tuple[tuple[ShapeName, ...], tuple[int, ...], tuple[int, ...]]:
    """A curve's shapes, and the places of a table's increasing and decreasing columns."""
    if not isinstance(shape, Mapping) or not isinstance(space, Columns):
        return _curve_shape(shape), (), ()
    places: dict[str, list[int]] = {"increasing": [], "decreasing": []}
    for column, name in shape.items():
        if not isinstance(name, str) or name not in places:
            raise ValueError(f'shape of {column!r} is {name!r}: give "increasing" or "decreasing"')
        if space.place(column) in space.categories:
            raise ValueError(f"shape names {column!r}, a category: give its levels as numbers")
        places[name].append(space.place(column))
    return (), tuple(places["increasing"]), tuple(places["decreasing"])


def _curve_shape(shape: Shape) -> tuple[ShapeName, ...]:
    names = () if shape is None else (shape,) if isinstance(shape, str) else shape
    remedy = 'give "increasing", "decreasing", "convex", "concave", or a tuple of them'
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"shape is {shape!r}: {remedy}")
    if not set(names) <= set(_NAMES):
        raise ValueError(f"shape is {shape!r}: {remedy}")
    return tuple(names)


def core_shape(names: Sequence[ShapeName]) -> list[int]:
    return [_NAMES.index(name) for name in names]
