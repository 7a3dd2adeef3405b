"""The result of `shrink`, `shrink_rates` and `shrink_counts`."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, read_only
from ._priors import ConjugatePrior, MixturePrior
from ._rows import per_row
from ._scalars import as_real

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FittedPrior = TypeVar("FittedPrior", MixturePrior, ConjugatePrior)


class Shrunk(Generic[FittedPrior]):
    """The posterior of each row's true value θ, in the shape of the caller's data.

    `estimate` uses the prior that fits best. The measures of uncertainty are computed on request,
    and allow for the prior having been estimated.
    """

    def __init__(
        self, core: _core.Shrunk | _core.ShrunkCounts, prior: FittedPrior, shape: tuple[int, ...]
    ) -> None:
        self._core = core
        self._shape = shape
        self.prior: FittedPrior = prior
        """The fitted prior. Pass it as `prior=` to apply it to new data."""
        self.estimate: Array = self._shaped(core.estimate)
        """The posterior mean."""
        self.log_likelihood: float = core.log_likelihood
        """The marginal log-likelihood of the rows that took part, with every constant."""

    @cached_property
    def raw(self) -> Array:
        """Each row's own estimate: x, or the observed rate, which is NaN without exposure."""
        if isinstance(self._core, _core.Shrunk):
            return self._shaped(self._core.x)
        exposure = self._core.exposure
        return self._shaped(self._core.events / np.where(exposure > 0, exposure, np.nan))

    @cached_property
    def std(self) -> Array:
        """The posterior standard deviation, about `estimate`."""
        return self._shaped(self._core.std())

    @cached_property
    def false_sign_rate(self) -> Array:
        """min(P(θ ≥ 0), P(θ ≤ 0)). For rates and counts, the prior mean takes the place of 0."""
        return self._shaped(self._core.false_sign_rate())

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """(low, high), with equal tails, and stretched where needed to hold the estimate."""
        low, high = self._core.interval(as_real(level, "level"))
        return low.reshape(self._shape), high.reshape(self._shape)

    def prob_greater(self, t: ArrayLike) -> Array:
        """P(θ > t), for one threshold or one per row."""
        return self._core.prob_greater(per_row(t, "t", self._shape)).reshape(self._shape)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a line from each raw value to its shrunk one. Needs matplotlib."""
        from ._plot_shrunk import plot_shrunk

        return plot_shrunk(self.raw.ravel(), self.estimate.ravel(), ax)

    def __repr__(self) -> str:
        return (
            f"Shrunk of {self.estimate.size} rows\n"
            f"  prior:          {self.prior!r}\n"
            f"  estimate:       {self.estimate.min():.4g} to {self.estimate.max():.4g}\n"
            f"  log-likelihood: {self.log_likelihood:.6g}"
        )

    # The data and the fitted prior give all the rest again.
    def __reduce__(self) -> tuple[Any, ...]:
        core = self._core
        arguments: tuple[Any, ...]
        if isinstance(core, _core.Shrunk):
            arguments = (core.x, core.se, core.prior, core.toward, core.covariates)
        else:
            arguments = (core.prior.model, core.events, core.exposure, core.prior)
        return _restore, (type(core), arguments, self.prior, self._shape)

    def _shaped(self, values: Array) -> Array:
        return read_only(values).reshape(self._shape)


def _restore(
    kind: Any, arguments: tuple[Any, ...], prior: FittedPrior, shape: tuple[int, ...]
) -> Shrunk[FittedPrior]:
    return Shrunk(kind(*arguments, 0), prior, shape)
