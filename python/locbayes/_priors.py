"""Fitted priors, to read and to apply to new data."""

from __future__ import annotations

import math

import numpy as np

from . import _core
from ._arrays import Array


class MixturePrior:
    """The prior that `shrink` fitted: a mixture of atoms, normal laws and uniform laws.

    Around one target per row, it is the law of θ − target. With covariates, it is the law of θ
    where they equal `covariate_origin`. With an `se_power`, it holds at the median se.
    """

    def __init__(self, core: _core.Prior) -> None:
        self._core = core

    @property
    def families(self) -> dict[str, float]:
        """The share of each family in the fit. Only "auto" gives more than one."""
        return self._core.families

    @property
    def family(self) -> str:
        """The family with the largest share; "flat" if the rows were too few to shrink."""
        return max(self.families, key=self.families.__getitem__)

    @property
    def weights(self) -> Array:
        """Each component's weight. The points of a grid that got none are listed too."""
        return np.array([part.weight for part in self._core.best])

    @property
    def locations(self) -> Array:
        """Each component's mean. For "npmle", these are the grid."""
        return (self._core.target or 0.0) + self._offsets()

    @property
    def scales(self) -> Array:
        """Each component's standard deviation, which is 0 for an atom."""
        return np.array([self._core.unit * part.sd for part in self._core.best])

    @property
    def shapes(self) -> list[str]:
        """Each component's kind: "atom", "normal" or "uniform"."""
        return [
            "atom" if part.sd == 0 else "uniform" if part.uniform else "normal"
            for part in self._core.best
        ]

    @property
    def mean(self) -> float:
        return (self._core.target or 0.0) + float(self.weights @ self._offsets())

    @property
    def sd(self) -> float:
        gaps = self._offsets() - self.weights @ self._offsets()
        return math.hypot(*np.sqrt(self.weights) * np.hypot(gaps, self.scales))

    @property
    def se_power(self) -> float:
        """0, unless "auto" found that θ's distance from its centre grows as this power of se."""
        return self._core.se_power

    @property
    def coefficients(self) -> Array:
        """The slope of the prior's centre in each covariate."""
        return np.array(self._core.trend.coefficients)

    @property
    def covariate_origin(self) -> Array:
        return np.array(self._core.trend.origin)

    def __repr__(self) -> str:
        shares = sorted(self.families.items(), key=lambda item: -item[1])
        blend = " + ".join(f"{share:.0%} {name}" for name, share in shares)
        shown = [
            blend if len(shares) > 1 else self.family,
            f"mean={self.mean:.4g}, sd={self.sd:.4g}",
        ]
        if slopes := ", ".join(f"{slope:.4g}" for slope in self.coefficients):
            shown.append(f"coefficients=[{slopes}]")
        if self.se_power:
            shown.append(f"se_power={self.se_power:g}")
        return f"MixturePrior({', '.join(shown)})"

    def _offsets(self) -> Array:
        return np.array([self._core.unit * part.mean for part in self._core.best])


class ConjugatePrior:
    """Beta(alpha, beta) from `shrink_rates`, or from `shrink_counts` the gamma law with shape
    alpha and rate beta."""

    def __init__(self, core: _core.CountPrior) -> None:
        self._core = core

    @property
    def family(self) -> str:
        """Either "beta" or "gamma"."""
        return "beta" if self._core.model == _core.CountModel.beta_binomial else "gamma"

    @property
    def alpha(self) -> float:
        return self._core.best.events

    @property
    def beta(self) -> float:
        return self._core.best.exposure - (self.alpha if self.family == "beta" else 0)

    @property
    def mean(self) -> float:
        return self.alpha / self._core.best.exposure

    @property
    def sd(self) -> float:
        if self.family == "gamma":
            return self.mean / math.sqrt(self.alpha)
        return math.sqrt(self.mean * (1 - self.mean) / (self.alpha + self.beta + 1))

    def __repr__(self) -> str:
        return (
            f"ConjugatePrior({self.family}, alpha={self.alpha:.4g}, beta={self.beta:.4g}, "
            f"mean={self.mean:.4g}, sd={self.sd:.4g})"
        )
