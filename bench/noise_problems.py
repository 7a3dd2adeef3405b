"""Noise as it really comes: varying, with outliers, correlated, skewed, or over a blurred edge."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import problems
from problems import Array

Draw = Callable[[np.random.Generator, int], Array]

# Each is the sd at n points, and varies tenfold.
SIZES: dict[str, Callable[[int], Array]] = {
    "rising": lambda n: np.geomspace(0.3, 3, n),
    "stepping": lambda n: np.where(np.arange(n) > 0.55 * n, 3, 0.3),
    "waving": lambda n: 10 ** (np.sin(np.linspace(0, 15, n)) / 2),
}


def correlated(rng: np.random.Generator, n: int, phi: float = 0.7) -> Array:
    """AR(1) noise of sd 1."""
    noise = rng.standard_normal(n)
    for i in range(1, n):
        noise[i] = phi * noise[i - 1] + np.sqrt(1 - phi**2) * noise[i]
    return noise


def outliers(rng: np.random.Generator, n: int) -> Array:
    """0, but for 10 to 30 of either sign at 1% of the points."""
    spikes = np.zeros(n)
    spikes[rng.choice(n, n // 100, replace=False)] = rng.uniform(10, 30, n // 100)
    return np.asarray(spikes * rng.choice([-1, 1], n))


# Each has mean 0 and sd 1.
SKEWED: dict[str, Draw] = {
    "exponential": lambda rng, n: rng.exponential(1, n) - 1,
    "log-normal": lambda rng, n: (rng.lognormal(0, 1, n) - np.exp(0.5)) / np.sqrt(np.e**2 - np.e),
}


def signal(name: str, n: int = 2048) -> tuple[Array, Array]:
    """(x, truth), with sd 7."""
    x, _, truth = problems.curve(name, "gaussian", n)
    return x, truth


def between(name: str, low: float, high: float, n: int = 2048) -> tuple[Array, Array]:
    """(x, truth), from low to high."""
    x, shape = signal(name, n)
    return x, low + (high - low) * (shape - shape.min()) / np.ptp(shape)


def yes_or_no(name: str, seed: int) -> tuple[Array, Array, Array]:
    """(x, y, truth), with one trial at each x and probabilities from .05 to .95."""
    x, truth = between(name, 0.05, 0.95)
    return x, np.random.default_rng([seed, 1]).binomial(1, truth).astype(float), truth


def spoilt_edge(name: str, law: str, fault: str, seed: int) -> tuple[Array, Array, Array]:
    """(x, y, truth) under a bounded law, whose edge is "clean", has "strays" or has a "blur"."""
    x, y, truth = problems.curve(name, law, seed=seed)
    rng = np.random.default_rng([seed, 2])
    scale = {"uniform": np.sqrt(3), "exponential": 1, "multiplicative_uniform": truth}[law]
    if fault == "blur":
        y = np.maximum(y + 0.05 * scale * rng.standard_normal(x.size), 0 if np.ndim(scale) else -99)
    if fault == "strays":
        beyond = scale * rng.uniform(0.5, 2, x.size)
        stray = truth - beyond if law == "exponential" else truth + beyond
        y = np.where(rng.uniform(size=x.size) < 0.005, stray + (law == "uniform") * scale, y)
    return x, y, truth
