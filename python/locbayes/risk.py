"""The risk of an estimator of θ from x ~ N(θ, se²): its mean total squared error."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_finite
from ._rows import per_row, target
from ._scalars import as_integer, as_real

__all__ = ["Risk", "Verdict", "compare", "james_stein", "simulate"]

Estimator = Callable[[Any], Any]
"""Takes x, and returns an estimate of θ or a result that has an `estimate`."""


class Risk(NamedTuple):
    """A simulated risk, and its standard error."""

    risk: float
    se: float

    def __float__(self) -> float:
        return self.risk


class Verdict(str, enum.Enum):
    """How one estimator stands to another. It equals its word: `verdict == "better"`."""

    BETTER = "better"
    WORSE = "worse"
    NEITHER = "neither"

    def __str__(self) -> str:
        return self.value


def james_stein(
    theta: ArrayLike,
    se: float = 1.0,
    *,
    toward: ArrayLike = 0.0,
    positive_part: bool = False,
    constant: float | None = None,
) -> float:
    """The exact risk of Stein's estimator, for equal errors.

    The defaults are the classical estimator: plain, and toward 0. For that of
    `locbayes.james_stein` with its own defaults, pass `toward="mean", positive_part=True`.

    Examples
    --------
    >>> round(james_stein(np.zeros(10)), 9)
    2.0
    """
    truth = _as_theta(theta)
    error = as_real(se, "se")
    if not 0 < error < math.inf:
        raise ValueError(f"se is {error}: give one positive, finite number")
    centre = target(toward, "mean", truth.shape)
    gaps = truth.ravel() - (truth.mean() if centre is None else as_finite(centre, "toward").ravel())
    free = truth.size - (centre is None)
    a = max(free - 2, 0) if constant is None else as_real(constant, "constant")
    if not 0 <= a < math.inf:
        raise ValueError(f"constant is {a}: give a finite number, 0 or more")
    if a == 0 or free == 0:
        return truth.size * error**2
    if free <= 2 and not positive_part:
        return math.inf

    # S = ‖x − target‖²/se² is χ² with free + 2K degrees of freedom, and K is Poisson. The risk is
    # the mean of Stein's estimate: n + a(a − 2·free + 4)/S, or n + S − 2·free where S is cut at a.
    counts, weights = _poisson(min(math.hypot(*gaps / error), 1e100) ** 2 / 2)
    degrees = free + 2 * counts
    if not positive_part:
        change = a * (a - 2 * free + 4) / (degrees - 2)
    else:
        cut = degrees * _chi2_below(a, degrees + 2) - 2 * free * _chi2_below(a, degrees)
        change = cut + a * (a - 2 * free + 4) * _inverse_mean_above(a, degrees)
    return (truth.size + float(weights @ change)) * error**2


def simulate(
    estimator: Estimator,
    theta: ArrayLike,
    se: ArrayLike = 1.0,
    *,
    draws: int = 10_000,
    seed: int = 0,
) -> Risk:
    """The risk of any estimator at `theta`, from `draws` simulated x."""
    return _mean(_losses([estimator], theta, se, draws, seed)[0])


def compare(
    a: Estimator,
    b: Estimator,
    thetas: Iterable[ArrayLike],
    se: ArrayLike = 1.0,
    *,
    draws: int = 10_000,
    seed: int = 0,
) -> Verdict:
    """Whether `a` is "better" than `b`, "worse", or "neither", over these values of θ.

    Better means a lower risk at some θ and a higher one at none. Both see the same draws, and a
    difference counts if it exceeds four standard errors.
    """
    signs = set()
    for theta in thetas:
        first, second = _losses([a, b], theta, se, draws, seed)
        gap = _mean(first - second)
        rounding = 1e-12 * first.mean()
        signs.add(math.copysign(1, gap.risk) if abs(gap.risk) > 4 * gap.se + rounding else 0)
    if not signs:
        raise ValueError("thetas is empty: give at least one value of θ")
    signs.discard(0)
    return Verdict.BETTER if signs == {-1} else Verdict.WORSE if signs == {1} else Verdict.NEITHER


def _as_theta(theta: ArrayLike) -> Array:
    truth = as_finite(theta, "theta")
    if truth.size == 0:
        raise ValueError("theta is empty: give at least one value")
    return truth


def _losses(
    estimators: list[Estimator], theta: ArrayLike, se: ArrayLike, draws: int, seed: int
) -> Array:
    truth = _as_theta(theta)
    errors = as_finite(per_row(se, "se", truth.shape), "se")
    if (errors < 0).any():
        raise ValueError("se is negative: give standard errors, 0 or more")
    errors = errors.reshape(truth.shape if errors.ndim else ())
    if as_integer(draws, "draws") < 2:
        raise ValueError(f"draws is {draws}: give at least 2")
    rng = np.random.default_rng(seed)
    losses = np.empty((len(estimators), draws))
    for draw in range(draws):
        x = truth + errors * rng.standard_normal(truth.shape)
        for index, estimator in enumerate(estimators):
            result: Any = estimator(x.copy())
            if hasattr(result, "estimate"):
                result = result.estimate
            estimate = as_finite(result, "the estimator's result")
            if estimate.size not in (1, truth.size):
                raise ValueError(
                    f"the estimator returned {estimate.size} values: it must return {truth.size}"
                )
            gap = estimate.ravel() - truth.ravel()
            losses[index, draw] = gap @ gap
    return losses


def _mean(values: Array) -> Risk:
    size = np.abs(values).max() or 1.0
    return Risk(float(values.mean()), float(size * (values / size).std(ddof=1) / values.size**0.5))


def _poisson(mean: float) -> tuple[Array, Array]:
    """The values that a Poisson variable takes, and their probabilities."""
    if mean == 0 or mean > 1e8:  # its spread then changes no digit of the risk
        return np.array([float(round(mean))]), np.ones(1)
    reach = 10 * math.sqrt(mean) + 30
    counts = np.arange(max(math.floor(mean - reach), 0), mean + reach, dtype=float)
    logs = np.concatenate([[0], np.cumsum(np.log(mean / counts[1:]))])
    weights = np.exp(logs - logs.max())
    return counts, weights / weights.sum()


def _chi2_below(a: float, degrees: Array) -> Array:
    """P(χ² < a), for degrees of freedom that rise in steps of 2.

    With h = a/2, it is the sum of h^s e^(−h) / Γ(s + 1) over s = degrees/2, degrees/2 + 1, ...
    """
    half, first = a / 2, degrees[0] / 2
    reach = 10 * math.sqrt(half) + 30
    start = first + max(math.floor(half - reach - first), 0)
    if start > half + reach:
        return np.zeros(degrees.size)
    orders = start + np.arange(min(2 * reach + 2, 1e6))
    terms = np.exp(orders * math.log(half) - half - [math.lgamma(s + 1) for s in orders])
    return np.asarray(np.interp(degrees / 2, orders, np.cumsum(terms[::-1])[::-1], right=0))


def _inverse_mean_above(a: float, degrees: Array) -> Array:
    """E[1/χ²; χ² > a], which is P(χ² with 2 fewer degrees > a) / (degrees − 2)."""
    if degrees[0] > 2:
        return (1 - _chi2_below(a, degrees - 2)) / (degrees - 2)
    # With 1 or 2 degrees, Gauss-Legendre quadrature in ln χ².
    nodes, weights = np.polynomial.legendre.leggauss(200)
    width, half = math.log1p(100 / a), degrees[0] / 2
    s = a * np.exp(width * (nodes + 1) / 2)
    lowest = width / 2 * weights @ (s ** (half - 1) * np.exp(-s / 2)) / (2**half * math.gamma(half))
    return np.append(lowest, _inverse_mean_above(a, degrees[1:]) if degrees.size > 1 else [])
