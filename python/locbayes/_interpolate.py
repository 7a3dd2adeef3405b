"""Linear interpolation between the cells of a grid."""

from __future__ import annotations

import itertools

import numpy as np

from ._arrays import Array


def interpolate(table: Array, points: Array, gradient: bool) -> Array:
    """The values of `table`, or their gradient, at points that have a coordinate for each of its
    last axes. Beyond the grid it keeps the value at the edge."""
    if not np.isfinite(points).all():
        raise ValueError("x holds NaN or infinity: give finite coordinates")
    count = points.shape[-1]
    last = np.array(table.shape[-count:]) - 1
    inside = np.clip(points, 0, last)
    below = np.minimum(inside, np.maximum(last - 1, 0)).astype(np.intp)
    total = np.zeros(())
    for corner in map(np.array, itertools.product((0, 1), repeat=count)):
        values = table[(..., *np.moveaxis(np.minimum(below + corner, last), -1, 0))]
        shares = np.where(corner, inside - below, 1 - (inside - below))
        if gradient:
            slopes = np.where(inside == points, 2 * corner - 1, 0)
            factors = np.where(np.eye(count), slopes[..., None], shares[..., None, :])
            total = total + values[..., None] * factors.prod(axis=-1)
        else:
            total = total + values * shares.prod(axis=-1)
    return np.asarray(total)
