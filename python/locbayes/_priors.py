"""Fitted priors, to read and to apply to new data."""

from __future__ import annotations

import math

import numpy as np

from ._arrays import Array
from ._core import CountModel, CountPrior, Prior
from ._covariates import CovariateCoding
from ._scalars import as_real


class _FittedPrior:
    """What the priors of estimates and of counts share."""

    _core: Prior | CountPrior
    _coding: CovariateCoding | None = None  # which earlier releases did not store

    @property
    def _mixture(self) -> Prior:
        return self._core if isinstance(self._core, Prior) else self._core.on_link

    @property
    def families(self) -> dict[str, float]:
        """The share of each family in the fit. Only "auto" gives more than one."""
        return self._mixture.families

    @property
    def family(self) -> str:
        """The family with the largest share; "flat" if the rows were too few to shrink."""
        return max(self.families, key=self.families.__getitem__)

    @property
    def weights(self) -> Array:
        """Each component's weight. The points of a grid that got none are listed too."""
        return np.array([part.weight for part in self._mixture.best])

    @property
    def coefficients(self) -> Array:
        """The slope in each covariate, of the log-odds of a rate or the log of a count's."""
        return self._given(self._mixture.trend.coefficients)

    @property
    def covariate_origin(self) -> Array:
        """The covariates at which the prior is described."""
        return self._given(self._mixture.trend.origin)

    @property
    def covariate_names(self) -> list[str]:
        """One for each coefficient. Those of a category are like "region[north]"."""
        if self._coding is None:
            return [f"x{k}" for k in range(self.coefficients.size)]
        return self._coding.terms

    def mean_interval(self, level: float = 0.95) -> tuple[float, float]:
        """(low, high) for the pooled effect: the mean of the law that the true values come from.

        It allows for the doubt about their spread, and is estimated even if `toward` was given.
        """
        return self._core.mean_interval(as_real(level, "level"))

    def _given(self, values: list[float]) -> Array:
        """Without the terms in the exposure."""
        return np.array(values[: len(values) - getattr(self._core, "exposure_degree", 0)])

    def _repr(self, *shown: str) -> str:
        shares = sorted(self.families.items(), key=lambda item: -item[1])
        blend = " + ".join(f"{share:.0%} {name}" for name, share in shares)
        parts = [blend if len(shares) > 1 else self.family, *filter(None, shown)]
        if slopes := ", ".join(f"{slope:.4g}" for slope in self.coefficients):
            parts.append(f"coefficients=[{slopes}]")
        return f"{type(self).__name__}({', '.join(parts)})"


class MixturePrior(_FittedPrior):
    """The prior that fits estimates best: a mixture of atoms, normal laws and uniform laws.

    Around one target per row, it is the law of θ − target. With covariates, it is the law of θ
    where they equal `covariate_origin`. With an `se_power`, it holds at the median se.
    """

    _core: Prior
    _slopes: list[float] | None = None  # of `shrink_groups`, which also has those within groups

    def __init__(
        self,
        core: Prior,
        coding: CovariateCoding | None = None,
        slopes: list[float] | None = None,
    ) -> None:
        self._core, self._coding, self._slopes = core, coding, slopes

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
        """The pooled effect, which a row without data gets. It allows for the doubt."""
        core = self._core
        # A prior that was stored without the error of its mean keeps that of its best fit.
        parts = core.averaged if core.pooled else core.best
        return (core.target or 0.0) + core.unit * sum(part.weight * part.mean for part in parts)

    @property
    def sd(self) -> float:
        gaps = self._offsets() - self.weights @ self._offsets()
        return math.hypot(*np.sqrt(self.weights) * np.hypot(gaps, self.scales))

    @property
    def se_power(self) -> float:
        """0, unless "auto" found that θ's distance from its centre grows as this power of se."""
        return self._core.se_power

    @property
    def se_df(self) -> float:
        """The degrees of freedom that the other rows lend to each se, if `df` was given; else 0."""
        return self._core.variances.df

    @property
    def coefficients(self) -> Array:
        """The slope in each covariate."""
        return super().coefficients if self._slopes is None else np.array(self._slopes)

    def __repr__(self) -> str:
        return self._repr(
            f"mean={self.mean:.4g}, sd={self.sd:.4g}",
            f"se_power={self.se_power:g}" if self.se_power else "",
            f"se_df={self.se_df:.3g}" if self.se_df else "",
        )

    def _offsets(self) -> Array:
        return np.array([self._core.unit * part.mean for part in self._core.best])


class ConjugatePrior(_FittedPrior):
    """The prior that fits rates best: a mixture of beta laws, or for counts of gamma laws.

    With covariates, or where it follows the exposure, it is the law at their average.
    """

    _core: CountPrior

    def __init__(self, core: CountPrior, coding: CovariateCoding | None = None) -> None:
        self._core, self._coding = core, coding

    @property
    def locations(self) -> Array:
        """Each component's mean rate."""
        return np.array([part.mean for part in self._core.rates()])

    @property
    def scales(self) -> Array:
        """Each component's standard deviation, which is 0 for an atom."""
        return np.array([part.sd for part in self._core.rates()])

    @property
    def mean(self) -> float:
        """The pooled rate, which a row without data gets. It allows for the doubt."""
        return self._core.mean()

    @property
    def sd(self) -> float:
        return self._core.sd()

    @property
    def alpha(self) -> float:
        """With `beta`, the one beta law with this mixture's moments, or the gamma law's shape."""
        return self._one_law()[0]

    @property
    def beta(self) -> float:
        """That beta law's second parameter, or the gamma law's rate."""
        return self._one_law()[1]

    @property
    def follows_exposure(self) -> bool:
        """Whether "auto" found that the mean rate changes with the trials or the exposure."""
        return self._core.exposure_degree > 0

    def __repr__(self) -> str:
        single = self.families.keys() <= {"beta", "gamma"}
        return self._repr(
            f"alpha={self.alpha:.4g}, beta={self.beta:.4g}" if single else "",
            f"mean={self.mean:.4g}, sd={self.sd:.4g}",
            "follows_exposure=True" if self.follows_exposure else "",
        )

    def _one_law(self) -> tuple[float, float]:
        """Its parameters are vast for an atom, but finite."""
        mean = float(self.weights @ self.locations)
        shape = 1 / max((self.sd / mean) ** 2, 1e-18)
        if self._core.model == CountModel.gamma_poisson:
            return shape, shape / mean
        trials = shape * (1 - mean) / mean - 1
        return trials * mean, trials * (1 - mean)
