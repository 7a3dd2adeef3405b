"""Checks what `predict`, `interval` and `draws` are asked for."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np

from ._abscissa import Abscissa, Length
from ._columns import Columns
from ._scalars import as_integer, as_real

ValueKind = Literal["curve", "reading"]
BandKind = Literal["curve", "reading", "simultaneous"]

_MEANINGS = {
    "curve": '"curve" for f',
    "reading": '"reading" for a new y',
    "simultaneous": '"simultaneous" for the whole of f',
}
_MOST_DRAWN = 10**8


def read_level(level: object) -> float:
    share = as_real(level, "level")
    if not 0 < share < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, got {share}")
    return share


def read_order(derivative: object, kind: object, kinds: object) -> int:
    """The order of the derivative, if `kind` is among `kinds` and goes with it."""
    if kind not in get_args(kinds):
        choices = ", or ".join(_MEANINGS[choice] for choice in get_args(kinds))
        raise ValueError(f"kind is {kind!r}: give {choices}")
    order = as_integer(derivative, "derivative")
    if order < 0:
        raise ValueError(f"derivative must be 0 or more, got {order}")
    if order and kind != "curve":
        raise ValueError(
            f'kind is "{kind}", which has no derivative: leave out kind, or else derivative'
        )
    return order


def derivative_unit(per: Length | None, order: int, space: Abscissa | Columns) -> float:
    """What takes a derivative from the unit of x to that of `per`."""
    if per is None:
        return 1.0
    if order == 0:
        raise ValueError("per is the unit of a derivative: give derivative=1 too, or leave it out")
    if isinstance(space, Columns):
        raise ValueError(
            "per is for curves only: a gradient is in each column's own unit, so scale it yourself"
        )
    return space.positive_length(per, "per") ** order


def read_count(n: object, points: int) -> int:
    """The number of curves to draw at so many points."""
    count = as_integer(n, "n")
    if count < 1:
        raise ValueError(f"n is the number of curves, and must be at least 1, got {count}")
    if count * points > _MOST_DRAWN:
        raise ValueError(
            f"n is {count} and x has {points} points, which makes over {_MOST_DRAWN:,} values:"
            " draw at fewer points, or in batches from one numpy.random.Generator"
        )
    return count


def read_seed(seed: int | np.random.Generator | None) -> int:
    """The core's seed. A generator moves on, so that the next call draws other curves."""
    try:
        return int(np.random.default_rng(seed).integers(2**63))
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"seed is {seed!r}: give an integer from 0 up, a numpy.random.Generator, or None"
        ) from None
