"""Surfaces on the unit cube, and noisy readings of them at random points."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from problems import Array


def franke(x: Array) -> Array:
    """Franke (1979): two hills and a hollow on a slope."""
    u, v = 9 * x.T[:2]
    return np.asarray(
        0.75 * np.exp(-((u - 2) ** 2 + (v - 2) ** 2) / 4)
        + 0.75 * np.exp(-((u + 1) ** 2) / 49 - (v + 1) / 10)
        + 0.5 * np.exp(-((u - 7) ** 2 + (v - 3) ** 2) / 4)
        - 0.2 * np.exp(-((u - 4) ** 2) - (v - 7) ** 2)
    )


def friedman(x: Array) -> Array:
    """Friedman (1991). Inputs past the fifth are idle."""
    a, b, c, d, e = x.T[:5]
    return np.asarray(10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)


def _cliff(is_high: Callable[[Array, Array], object]) -> Callable[[Array], Array]:
    def surface(x: Array) -> Array:
        u, v = x.T[:2]
        return np.asarray(0.5 * np.sin(3 * u) * np.cos(2 * v) + np.asarray(is_high(u, v)))

    return surface


SURFACES: dict[str, Callable[[Array], Array]] = {
    "Franke": franke,
    "straight cliff": _cliff(lambda u, _: u > 0.55),
    "oblique cliff": _cliff(lambda u, v: v > 0.2 + 0.7 * u),
    "round cliff": _cliff(lambda u, v: np.hypot(u - 0.5, v - 0.5) < 0.3),
    "winding cliff": _cliff(lambda u, v: v > 0.5 + 0.2 * np.sin(2 * np.pi * u)),
    "Friedman": friedman,
}


class Problem(NamedTuple):
    x: Array
    y: Array
    f: Array
    new_x: Array
    new_f: Array


def draw(
    surface: Callable[[Array], Array], n: int, sd: float, d: int = 2, seed: int = 0
) -> Problem:
    rng = np.random.default_rng(seed)
    x, new_x = rng.random((n, d)), rng.random((20_000, d))
    f = surface(x)
    return Problem(x, f + sd * rng.standard_normal(n), f, new_x, surface(new_x))
