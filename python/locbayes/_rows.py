"""Arguments that go with an array of estimates: one value for all of them, or one for each."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_floats
from ._labels import PLAIN, Labels


def per_row(
    values: ArrayLike, name: str, shape: tuple[int, ...], labels: Labels = PLAIN
) -> Array | float:
    """`values` as one number, or with one entry for each of an array of this `shape`."""
    if type(values) is float:
        return values
    array = as_floats(labels.align(values, name), name)
    if array.size == 1:
        return float(array.item())
    # A column goes with a flat array of its length.
    if array.squeeze().shape == tuple(length for length in shape if length != 1):
        return array
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(
            f"{name} has shape {array.shape}, and the data {shape}: give one value, or one per row"
        ) from None


def target(
    toward: ArrayLike, word: str, shape: tuple[int, ...], labels: Labels = PLAIN
) -> Array | float | None:
    """`toward` as numbers, or None if it is `word`, which asks for an estimate."""
    if not isinstance(toward, str):
        return per_row(toward, "toward", shape, labels)
    if toward != word:
        raise ValueError(f'toward is {toward!r}: give "{word}", a number, or one number per row')
    return None
