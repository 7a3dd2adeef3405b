"""The `shape` argument of `regress`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

ShapeName: TypeAlias = Literal["increasing", "decreasing", "convex", "concave"]
Shape: TypeAlias = ShapeName | Sequence[ShapeName] | None

# In the order of the core's enumeration
_NAMES: tuple[ShapeName, ...] = get_args(ShapeName)


def read_shape(shape: Shape) -> tuple[ShapeName, ...]:
    names = () if shape is None else (shape,) if isinstance(shape, str) else shape
    remedy = 'give "increasing", "decreasing", "convex", "concave", or a tuple of them'
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"shape is {shape!r}: {remedy}")
    if not set(names) <= set(_NAMES):
        raise ValueError(f"shape is {shape!r}: {remedy}")
    return tuple(names)


def core_shape(names: Sequence[ShapeName]) -> list[int]:
    return [_NAMES.index(name) for name in names]
