"""Bayes' rule: the posterior is the prior times the likelihood, scaled to a total of 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_column, as_finite

__all__ = ["on_grid", "update"]


def update(prior: ArrayLike, likelihood: ArrayLike) -> Array:
    """The posterior probabilities of discrete causes, which lie along the last axis.

    `likelihood` is the probability of what was seen, under each cause. Neither needs to add to 1.

    Examples
    --------
    >>> update([0.25, 0.75], [0.003, 0.008]).round(3).tolist()
    [0.111, 0.889]
    """
    joint = _joint(prior, likelihood)
    return np.asarray(joint / joint.sum(axis=-1, keepdims=True))


def on_grid(
    grid: ArrayLike,
    prior: ArrayLike | Callable[[Array], ArrayLike],
    likelihood: ArrayLike | Callable[[Array], ArrayLike],
) -> Array:
    """The posterior density at each point of `grid`, scaled by the trapezoid rule.

    `prior` and `likelihood` are values on the grid, or functions that take the whole grid.

    Examples
    --------
    >>> p = np.linspace(0, 1, 1001)
    >>> density = on_grid(p, 1, p**7 * (1 - p) ** 3)  # 7 successes in 10 trials
    >>> round(float(p[density.argmax()]), 3)
    0.7
    """
    points = as_finite(as_column(grid, "grid"), "grid")
    steps = np.diff(points)
    if points.size < 2 or not ((steps > 0).all() or (steps < 0).all()):
        raise ValueError("grid must hold two or more distinct points in order: use np.unique")
    joint = _joint(*(f(points.copy()) if callable(f) else f for f in (prior, likelihood)))
    if joint.shape[-1] not in (1, points.size):
        raise ValueError(
            f"prior and likelihood have {joint.shape[-1]} values: give one per grid point"
        )
    joint = joint * np.ones(points.size)
    area = (joint[..., 1:] + joint[..., :-1]) @ np.abs(steps) / 2
    return np.asarray(joint / area[..., None])


def _joint(prior: ArrayLike, likelihood: ArrayLike) -> Array:
    """prior · likelihood, scaled to a largest value of 1, by logs so that it cannot underflow."""
    first, second = _log(prior, "prior"), _log(likelihood, "likelihood")
    try:
        logs = first + second
    except ValueError:
        raise ValueError(
            f"prior has shape {first.shape} and likelihood {second.shape}: "
            "give both one value per cause"
        ) from None
    top = logs.max(axis=-1, keepdims=True, initial=-np.inf)
    if np.isinf(top).any():
        raise ValueError(
            "likelihood is 0 wherever prior is not: include a cause that fits the data"
        )
    return np.asarray(np.exp(logs - top))


def _log(values: ArrayLike, name: str) -> Array:
    array = np.atleast_1d(as_finite(values, name))
    if (array < 0).any():
        raise ValueError(f"{name} holds a negative value: give probabilities, not their logs")
    with np.errstate(divide="ignore"):
        return np.log(array)
