"""Random training problems for the curve smoother. None is a benchmark's signal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]
Function = Callable[[Array], Array]

EDGE_LAWS = ("uniform", "exponential", "multiplicative_uniform")
LAWS = ("gaussian", *EDGE_LAWS, "student")


@dataclass(frozen=True)
class Shape:
    """A function on [0, 1], and where it jumps."""

    f: Function
    jumps: tuple[float, ...] = ()


def _places(rng: Generator, most: int) -> Array:
    return np.sort(rng.uniform(0.04, 0.96, rng.integers(1, most + 1)))


def _heights(rng: Generator, count: int) -> Array:
    return np.asarray(rng.choice([-1, 1], count) * rng.uniform(0.3, 1, count))


def _cosines(rng: Generator, frequency: Array, amplitude: Array) -> Shape:
    phase = rng.uniform(0, 2 * np.pi, frequency.size)
    amplitude = amplitude * rng.standard_normal(frequency.size)
    return Shape(lambda x: np.cos(np.outer(x, frequency) + phase) @ amplitude)


def smooth(rng: Generator) -> Shape:
    """About a draw from a Gaussian process with a squared-exponential kernel."""
    return _cosines(rng, rng.normal(0, 2 * 15 ** rng.uniform(), 12), np.full(12, 0.3))


def rough(rng: Generator) -> Shape:
    """A spectrum that falls as a power, so that the curve is equally rough everywhere."""
    order = np.arange(1.0, 49)
    return _cosines(rng, np.pi * order, order ** -rng.uniform(1.2, 2.5))


def steps(rng: Generator) -> Shape:
    places = _places(rng, 12)
    heights = _heights(rng, places.size)
    return Shape(lambda x: (x[:, None] > places) @ heights, tuple(places))


def kinks(rng: Generator) -> Shape:
    places = np.array([0, *_places(rng, 8), 1])
    values = rng.standard_normal(places.size)
    return Shape(lambda x: np.interp(x, places, values))


def peaks(rng: Generator) -> Shape:
    """Cusps for a power below 1, and rounded peaks above it."""
    places = _places(rng, 8)
    heights = _heights(rng, places.size)
    widths = 0.004 * 20 ** rng.uniform(size=places.size)
    power = rng.uniform(0.7, 2.2)
    return Shape(lambda x: np.exp(-(np.abs((x[:, None] - places) / widths) ** power)) @ heights)


def chirp(rng: Generator) -> Shape:
    cycles, power, decay, phase = rng.uniform([2, 1, -2, 0], [25, 4, 2, 2 * np.pi])
    return Shape(lambda x: np.exp(decay * x) * np.sin(2 * np.pi * cycles * x**power + phase))


def growth(rng: Generator) -> Shape:
    """A curve that saturates, as doses and learning do."""
    half, power = rng.uniform([0.05, 0.6], [0.7, 6])
    return Shape(lambda x: x**power / (x**power + half**power))


def line(rng: Generator) -> Shape:
    """Flat one time in two."""
    slope = float(rng.integers(2))
    return Shape(lambda x: slope * x)


def mixed(rng: Generator) -> Shape:
    trend, jumping, peaked = smooth(rng), steps(rng), peaks(rng)
    share = rng.uniform()
    return Shape(lambda x: trend.f(x) + jumping.f(x) + share * peaked.f(x), jumping.jumps)


SHAPES = (smooth, rough, steps, kinks, peaks, chirp, growth, line, mixed)


def _clusters(rng: Generator, n: int) -> Array:
    centres = np.array([0, *_places(rng, 6), 1])
    return np.asarray(rng.choice(centres, n) + rng.normal(0, 0.003 * 10 ** rng.uniform(), n))


def _tied(rng: Generator, n: int) -> Array:
    distinct = max(n // int(rng.integers(2, 10)), 12)
    return rng.integers(0, distinct, n).astype(float)


DESIGNS: dict[str, Callable[[Generator, int], Array]] = {
    "even": lambda rng, n: np.linspace(0, 1, n),
    "scattered": lambda rng, n: rng.uniform(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, rng.uniform(0.3, 1), n),
    "gap": lambda rng, n: (rng.uniform(0, 0.8, n) + rng.uniform(0.4, 0.8)) % 1,
    "clusters": _clusters,
    "tied": _tied,
}
DESIGN_SHARES = (0.35, 0.25, 0.1, 0.1, 0.1, 0.1)
QUIET_SHARE = 0.1  # of problems with up to a million times less noise
FLAWS = {"clean": 0.75, "outliers": 0.15, "blurred": 0.1}  # shares, under the sharp-edge laws


@dataclass(frozen=True)
class Problem:
    law: str
    label: str
    x: Array
    y: Array
    truth: Array | None  # None for real data, whose grid holds hidden readings
    grid: Array  # between the points too
    truth_on_grid: Array
    jumps: tuple[float, ...]
    least_error: float  # about that of fitting one constant


def _spoil(rng: Generator, law: str, flaw: str, y: Array, f: Array) -> Array:
    """Real edges are seldom clean: a few readings lie far beyond them, or all are a little off."""
    multiplies = law == "multiplicative_uniform"
    if flaw == "blurred":
        blur = rng.normal(0, rng.uniform(0.03, 0.25), y.size)
        return y * np.exp(blur) if multiplies else y + blur
    rows = rng.choice(y.size, 1 + rng.binomial(y.size, 0.02 * rng.uniform()), replace=False)
    beyond = 0.3 * 30 ** rng.uniform(size=rows.size)
    spoilt = y.copy()
    if multiplies:
        spoilt[rows] = f[rows] * (1 + beyond)
    elif law == "uniform":
        spoilt[rows] = f[rows] + rng.choice([-1, 1], rows.size) * (np.sqrt(3) + beyond)
    else:
        spoilt[rows] = f[rows] - beyond
    return spoilt


def draw(law: str, seed: int, index: int) -> Problem:
    """The shapes take turns. n is from 15 to 5000, and sd(f) mostly from 0.5 to 20 noise sds."""
    rng = np.random.default_rng([LAWS.index(law), seed, index])
    kind = SHAPES[index % len(SHAPES)]
    shape = kind(rng)
    n = round(15 * (5000 / 15) ** rng.uniform())
    design = str(rng.choice(list(DESIGNS), p=DESIGN_SHARES))
    x = np.sort(DESIGNS[design](rng, n))
    x = (x - x[0]) / (x[-1] - x[0])
    grid = (np.arange(400) + 0.5) / 400

    f = shape.f(np.append(x, grid))
    if law == "multiplicative_uniform":
        f = 1 + 0.5 * 40 ** rng.uniform() * (f - f.min()) / (np.ptp(f) or 1)
        y = f[:n] * rng.uniform(size=n)
    else:
        quiet = 1e6 ** rng.uniform() if rng.uniform() < QUIET_SHARE else 1
        f = quiet * 0.5 * 40 ** rng.uniform() * f / (f.std() or 1)
        noise = {
            "gaussian": rng.standard_normal(n),
            "uniform": np.sqrt(3) * rng.uniform(-1, 1, n),
            "exponential": rng.exponential(size=n),
            "student": rng.standard_t(4, n),
        }
        y = f[:n] + noise[law]
    flaw = str(rng.choice(list(FLAWS), p=list(FLAWS.values()))) if law in EDGE_LAWS else "clean"
    if flaw != "clean":
        y = _spoil(rng, law, flaw, y, f[:n])
    least_error = 6 / n**2 if law in EDGE_LAWS else 1 / n
    label = f"{kind.__name__}, {design}, {flaw}, n = {n}"
    return Problem(law, label, x, y, f[:n], grid, f[n:], shape.jumps, least_error)


def problems(count: int, seed: int) -> list[Problem]:
    """`count` for each law, but thrice as many for the Gaussian, which is used most."""
    counts = {law: 3 * count if law == "gaussian" else count for law in LAWS}
    return [draw(law, seed, index) for law in LAWS for index in range(counts[law])]
