"""The normal model in closed form: x ~ N(θ, σ²), with θ ~ N(μ, τ²).

Every formula uses B = σ²/(σ² + τ²), the share of the way from x to μ that the estimate goes.
Coordinates are independent, and the risk or loss of a vector is the total over them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_finite, as_floats

__all__ = ["Model", "Normal"]


@dataclass(frozen=True, eq=False)
class Normal:
    """A normal law, or a vector of independent ones."""

    mean: float | Array
    sd: float | Array


class Model:
    """A normal prior and normal noise. Each argument is a number or a vector.

    Examples
    --------
    >>> model = Model(prior_mean=0, prior_sd=1)
    >>> round(model.estimate(3), 9), round(model.bayes_risk(), 9)
    (1.5, 0.5)
    """

    def __init__(self, prior_mean: ArrayLike, prior_sd: ArrayLike, noise_sd: ArrayLike = 1) -> None:
        mean, tau, sigma = _together(
            prior_mean=as_finite(prior_mean, "prior_mean"),
            prior_sd=_as_sd(prior_sd, "prior_sd"),
            noise_sd=_as_sd(noise_sd, "noise_sd"),
        )
        if ((tau == sigma) & ((tau == 0) | np.isinf(tau))).any():
            raise ValueError("prior_sd and noise_sd are both 0, or both infinite: change one")
        self.prior_mean, self.prior_sd, self.noise_sd = (
            _plain(a.copy()) for a in (mean, tau, sigma)
        )
        # In ratios, which are right at 0 and ∞, and in any units.
        with np.errstate(divide="ignore", over="ignore"):
            self._pull = 1 / (1 + (tau / sigma) ** 2)
            self._trust = 1 / (1 + (sigma / tau) ** 2)
        self._sd = np.minimum(tau, sigma) * np.sqrt(np.maximum(self._pull, self._trust))

    def posterior(self, x: ArrayLike) -> Normal:
        """N(μ + (1 − B)(x − μ), (1 − B)σ²). Where x is NaN, the prior."""
        values = self._beside_prior(as_floats(x, "x"), "x")
        if np.isinf(values).any():
            raise ValueError("x is infinite: use NaN for a missing value")
        missing = np.isnan(values)
        mean = self._pull * self.prior_mean + self._trust * values
        return Normal(
            _plain(np.where(missing, self.prior_mean, mean)),
            _plain(np.where(missing, self.prior_sd, self._sd)),
        )

    def predictive(self) -> Normal:
        """The law of x before it is seen: N(μ, σ² + τ²)."""
        return Normal(self.prior_mean, _plain(np.hypot(self.prior_sd, self.noise_sd)))

    def estimate(self, x: ArrayLike) -> float | Array:
        """The Bayes estimate under squared error, which is the posterior mean."""
        return self.posterior(x).mean

    def risk(self, theta: ArrayLike) -> float:
        """The estimate's mean squared error at a true θ: Σ (1 − B)²σ² + B²(θ − μ)²."""
        gap = self._beside_prior(as_finite(theta, "theta"), "theta") - self.prior_mean
        return float(np.sum(self._trust * self._sd**2 + (self._pull * gap) ** 2))

    def bayes_risk(self) -> float:
        """That risk averaged over the prior, for as many coordinates as it has: Σ (1 − B)σ²."""
        return float(np.sum(self._sd**2))

    def expected_loss(self, action: ArrayLike, x: ArrayLike) -> float:
        """The posterior mean of ‖action − θ‖²: Σ (action − estimate)² + (1 − B)σ²."""
        posterior = self.posterior(x)
        chosen, mean = _together(action=as_finite(action, "action"), x=np.asarray(posterior.mean))
        return float(np.sum((chosen - mean) ** 2 + np.square(posterior.sd)))

    def __repr__(self) -> str:
        prior = f"prior_mean={self.prior_mean}, prior_sd={self.prior_sd}"
        return f"Model({prior}, noise_sd={self.noise_sd})"

    def _beside_prior(self, values: Array, name: str) -> Array:
        return _together(**{name: values}, prior=np.asarray(self.prior_mean))[0]


def _as_sd(values: ArrayLike, name: str) -> Array:
    sd = as_floats(values, name)
    if not (sd >= 0).all():
        raise ValueError(f"{name} is negative or NaN: give a standard deviation, 0 or more")
    return sd


def _together(**arrays: Array) -> list[Array]:
    try:
        return list(np.broadcast_arrays(*arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
        raise ValueError(f"{shapes}: give one value, or one per coordinate") from None


def _plain(array: Array) -> float | Array:
    return float(array) if array.ndim == 0 else array
