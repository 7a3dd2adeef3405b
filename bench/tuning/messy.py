"""Random problems that cross signals, designs and the kinds of noise that real data have."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal, stats

from tuning.curves import DESIGN_SHARES, DESIGNS, SHAPES, Array, Problem


@dataclass(frozen=True)
class Readings:
    y: Array
    mean: Array
    sd: Array | float
    # The rows that one independent reading is spread over
    dependence: float = 1


# Each takes x and a shape between 0 and 1.
Noise = Callable[[Generator, Array, Array], Readings]


def _between(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.uniform())


def _curve(rng: Generator, shape: Array) -> Array:
    """In units of the noise's sd, about any level."""
    return _between(rng, 2, 60) * shape + float(rng.choice([0, -20, 100]))


def _amount(rng: Generator, shape: Array, low: float, high: float) -> Array:
    """A positive curve, which rises either in steps or in ratios."""
    least, ratio = _between(rng, low, high), _between(rng, 2, 200)
    return least * (ratio**shape if rng.integers(2) else 1 + (ratio - 1) * shape)


def _added(draw: Callable[[Generator, int], Array]) -> Noise:
    def noise(rng: Generator, x: Array, shape: Array) -> Readings:
        f = _curve(rng, shape)
        return Readings(f + draw(rng, x.size), f, 1)

    return noise


def _skewed(rng: Generator, n: int) -> Array:
    law = (
        stats.lognorm(rng.uniform(0.4, 1)) if rng.integers(2) else stats.gamma(rng.uniform(0.7, 4))
    )
    return np.asarray(rng.choice([-1, 1]) * (law.rvs(n, rng) - law.mean()) / law.std())


def _contaminated(rng: Generator, n: int) -> Array:
    far = (
        _between(rng, 10, 1000)
        * rng.uniform(1, 3, n)
        * rng.choice([-1, 1], n if rng.integers(2) else 1)
    )
    return np.asarray(rng.standard_normal(n) + far * (rng.random(n) < _between(rng, 0.003, 0.05)))


def drifting_scale(rng: Generator, x: Array, shape: Array) -> Readings:
    f, at = _curve(rng, shape), np.linspace(0, 1, x.size)
    course = [at, (at > rng.uniform(0.2, 0.8)) * 1.0, np.sin(rng.uniform(3, 12) * at) ** 2][
        rng.integers(3)
    ]
    sd = _between(rng, 2, 15) ** (course - 0.5)
    return Readings(rng.normal(f, sd), f, sd)


def proportional(rng: Generator, x: Array, shape: Array) -> Readings:
    f = _amount(rng, shape, 0.1, 100)
    sd = np.hypot(_between(rng, 0.02, 0.25) * f, rng.choice([0, 0.2]) * f.min())
    return Readings(rng.normal(f, sd), f, sd)


def poisson(rng: Generator, x: Array, shape: Array) -> Readings:
    f = _amount(rng, shape, 0.03, 30)
    return Readings(np.asarray(rng.poisson(f), float), f, np.sqrt(f))


def overdispersed(rng: Generator, x: Array, shape: Array) -> Readings:
    f, size = _amount(rng, shape, 0.1, 100), _between(rng, 0.7, 30)
    counts = rng.negative_binomial(size, size / (size + f))
    return Readings(np.asarray(counts, float), f, np.sqrt(f + f**2 / size))


def long_tailed_amounts(rng: Generator, x: Array, shape: Array) -> Readings:
    f = _amount(rng, shape, 0.1, 100)
    law = (
        stats.lognorm(rng.uniform(0.3, 1.2))
        if rng.integers(2)
        else stats.gamma(_between(rng, 0.5, 8))
    )
    return Readings(f * law.rvs(x.size, rng) / law.mean(), f, f * law.std() / law.mean())


def zero_heavy(rng: Generator, x: Array, shape: Array) -> Readings:
    chance = _between(rng, 0.15, 0.8) * (0.2 + 0.8 * shape)
    size = 5 * (1 + rng.choice([0, 3]) * shape)
    y = (rng.random(x.size) < chance) * rng.exponential(size)
    return Readings(y, chance * size, size * np.sqrt(chance * (2 - chance)))


def outcomes(rng: Generator, x: Array, shape: Array) -> Readings:
    chance = 1 / (1 + np.exp(rng.uniform(-1, 2) - rng.uniform(1, 6) * (shape - 0.5)))
    top = rng.choice([1, 1, 4, 10])
    return Readings(
        rng.binomial(top, chance) * 1.0, top * chance, np.sqrt(top * chance * (1 - chance))
    )


def scores(rng: Generator, x: Array, shape: Array) -> Readings:
    share, weight = 0.5 + rng.uniform(0.2, 0.9) * (shape - 0.5), _between(rng, 2, 30)
    top = rng.choice([1, 100])
    y = top * rng.beta(weight * share, weight * (1 - share))
    return Readings(y, top * share, top * np.sqrt(share * (1 - share) / (1 + weight)))


def clipped(rng: Generator, x: Array, shape: Array) -> Readings:
    room = _between(rng, 3, 40) * (shape - rng.uniform(0, 0.5))
    side, edge = rng.choice([-1, 1]), rng.choice([0, 50])
    mean = room * stats.norm.cdf(room) + stats.norm.pdf(room)
    y = edge + side * np.maximum(rng.normal(room), 0)
    return Readings(y, edge + side * mean, 1)


def coded(rng: Generator, x: Array, shape: Array) -> Readings:
    f = _curve(rng, shape)
    block = np.arange(x.size) // rng.choice([1, 1, 8])
    is_missing = (rng.random(x.size) < _between(rng, 0.01, 0.25))[block]
    return Readings(np.where(is_missing, rng.choice([-999, 9999]), rng.normal(f)), f, 1)


def rounded(rng: Generator, x: Array, shape: Array) -> Readings:
    f, step = _curve(rng, shape), rng.uniform(0.5, 2)
    return Readings(step * np.round(rng.normal(f) / step), f, 1)


def copied(rng: Generator, x: Array, shape: Array) -> Readings:
    f, length = _curve(rng, shape), rng.integers(2, 7)
    return Readings(rng.normal(f)[np.arange(x.size) // length * length], f, 1, float(length))


def clustered(rng: Generator, x: Array, shape: Array) -> Readings:
    """The rows of one x share an error."""
    f, share = _curve(rng, shape), rng.uniform(0.2, 0.95)
    tie = np.unique(x, return_inverse=True)[1]
    y = (
        f
        + np.sqrt(share) * rng.standard_normal(x.size)[tie]
        + rng.normal(0, np.sqrt(1 - share), x.size)
    )
    return Readings(y, f, 1, x.size / (tie.max() + 1))


def correlated(rng: Generator, x: Array, shape: Array) -> Readings:
    f, phi, share = _curve(rng, shape), rng.uniform(0.3, 0.92), rng.choice([1, 1, 0.5])
    drift = signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.standard_normal(x.size + 100))[
        100:
    ]
    y = f + np.sqrt(share) * drift + rng.normal(0, np.sqrt(1 - share), x.size)
    return Readings(y, f, 1, (1 + phi) / (1 - phi))


NOISES: dict[str, Noise] = {
    "gaussian": _added(lambda rng, n: rng.standard_normal(n)),
    "uniform": _added(lambda rng, n: rng.uniform(-1.73, 1.73, n)),
    "student": _added(lambda rng, n: 0.7 * rng.standard_t(rng.uniform(2, 6), n)),
    "skewed": _added(_skewed),
    "contaminated": _added(_contaminated),
    **{
        noise.__name__: noise
        for noise in (
            *(drifting_scale, proportional, poisson, overdispersed, long_tailed_amounts),
            *(zero_heavy, outcomes, scores, clipped, coded, rounded, copied, clustered, correlated),
        )
    },
}


@dataclass(frozen=True)
class MessyProblem:
    index: int
    noise: str
    label: str
    x: Array
    readings: Readings
    jumps: tuple[float, ...]

    def is_identifiable(self) -> bool:
        """Whether signal and noise can be told apart.

        That needs 40 independent readings, and no detail of the noise's size that is narrower than
        three of them.
        """
        readings = self.readings
        width = 2 * round(2.5 * readings.dependence - 0.4) + 1
        detail = readings.mean - ndimage.median_filter(readings.mean, width, mode="nearest")
        is_resolved = np.max(np.abs(detail) / readings.sd) < 2
        return bool(is_resolved and self.x.size >= 40 * readings.dependence)


def draw(seed: int, index: int) -> MessyProblem:
    """The kinds of noise take turns. n is from 60 to 5,000."""
    rng = np.random.default_rng([seed, index])
    noise = list(NOISES)[index % len(NOISES)]
    kind = SHAPES[rng.integers(len(SHAPES))]
    n = round(_between(rng, 60, 5000))
    design = {"clustered": "tied", "copied": "even", "correlated": "even"}.get(
        noise, str(rng.choice(list(DESIGNS), p=DESIGN_SHARES))
    )
    x = np.sort(DESIGNS[design](rng, n))
    x = (x - x[0]) / (x[-1] - x[0])
    shape = kind(rng)
    f = shape.f(x)
    readings = NOISES[noise](rng, x, (f - f.min()) / np.ptp(f) if np.ptp(f) > 0 else f * 0 + 0.5)
    label = f"{noise}, {kind.__name__}, {design}, n = {n}"
    return MessyProblem(index, noise, label, x, readings, shape.jumps)


def identifiable(count: int, seed: int) -> Iterator[MessyProblem]:
    drawn = (draw(seed, index) for index in itertools.count())
    return itertools.islice(filter(MessyProblem.is_identifiable, drawn), count)


def problems(count: int, seed: int) -> list[Problem]:
    """About `count` for each kind of noise. The mean is known only at the points."""

    def training(problem: MessyProblem) -> Problem:
        x, y, mean = problem.x, problem.readings.y, problem.readings.mean
        least = float(np.mean(np.square(problem.readings.sd))) / x.size
        return Problem("auto", problem.label, x, y, mean, x, mean, problem.jumps, least)

    return [training(problem) for problem in identifiable(count * len(NOISES), seed)]
