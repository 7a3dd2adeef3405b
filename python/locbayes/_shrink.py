"""The entry points for empirical Bayes."""

from __future__ import annotations

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, as_floats
from ._priors import ConjugatePrior, MixturePrior
from ._rows import per_row, target
from ._scalars import as_threads
from ._shrunk import Shrunk


def shrink(
    x: ArrayLike,
    se: ArrayLike = 1.0,
    *,
    prior: str | MixturePrior = "auto",
    toward: ArrayLike = "estimate",
    covariates: ArrayLike | None = None,
    threads: int | None = None,
) -> Shrunk[MixturePrior]:
    """Improve each noisy estimate by the others: x ~ N(θ, se²), with the law of θ learnt from x.

    Parameters
    ----------
    x
        Independent estimates. A NaN or a masked value gets the prior.
    se
        Their standard errors. Where 0, x is kept; where ∞ or NaN, the row gets the prior.
    prior
        "auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle", or the `prior` of
        an earlier result, which is then applied without a new fit.
    toward
        The prior's centre: "estimate", a number, or one number per row.
    covariates
        Shape (n,) or (n, p). The centre then follows a regression on them, which has an intercept
        unless `toward` is given.
    threads
        By default, every core that the process may use. The result does not depend on it.

    Examples
    --------
    >>> import locbayes as lb
    >>> lb.shrink([-2, -1, 0, 1, 2], prior="normal").estimate.round(2).tolist()[3:]
    [0.8, 1.6]
    """
    if not isinstance(prior, str | MixturePrior):
        raise TypeError(f"prior must be a name, or the prior of a result of shrink, got {prior!r}")
    values = as_floats(x, "x")
    core = _core.Shrunk(
        values,
        per_row(se, "se", values.shape),
        prior if isinstance(prior, str) else prior._core,
        target(toward, "estimate", values.shape),
        None if covariates is None else _design(covariates, values.size),
        as_threads(threads),
    )
    return Shrunk(core, MixturePrior(core.prior), values.shape)


def shrink_rates(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    prior: ConjugatePrior | None = None,
    threads: int | None = None,
) -> Shrunk[ConjugatePrior]:
    """Shrink proportions: successes ~ Binomial(trials, p), with p from a fitted beta law.

    A row with no trials, or with a NaN, gets the prior. `prior` applies an earlier fit.

    Examples
    --------
    >>> import locbayes as lb
    >>> rates = lb.shrink_rates([0, 48, 52, 3], [2, 100, 100, 3]).estimate
    >>> bool(0.2 < rates[0] < rates[3] < 0.8)
    True
    """
    events = as_floats(successes, "successes")
    exposure = per_row(trials, "trials", events.shape)
    return _conjugate(_core.CountModel.beta_binomial, events, exposure, prior, threads)


def shrink_counts(
    counts: ArrayLike,
    exposure: ArrayLike = 1.0,
    *,
    prior: ConjugatePrior | None = None,
    threads: int | None = None,
) -> Shrunk[ConjugatePrior]:
    """Shrink rates of events: counts ~ Poisson(exposure·rate), with a fitted gamma law of rates.

    The estimate is the rate. A row with no exposure, or with a NaN, gets the prior. `prior`
    applies an earlier fit.
    """
    events = as_floats(counts, "counts")
    amounts = per_row(exposure, "exposure", events.shape)
    return _conjugate(_core.CountModel.gamma_poisson, events, amounts, prior, threads)


def _conjugate(
    model: _core.CountModel,
    events: Array,
    exposure: Array | float,
    prior: ConjugatePrior | None,
    threads: int | None,
) -> Shrunk[ConjugatePrior]:
    if not isinstance(prior, ConjugatePrior | None):
        raise TypeError(
            f"prior must be None, or the prior of an earlier such result, got {prior!r}"
        )
    given = None if prior is None else prior._core
    core = _core.ShrunkCounts(model, events, exposure, given, as_threads(threads))
    return Shrunk(core, ConjugatePrior(core.prior), events.shape)


def _design(covariates: ArrayLike, rows: int) -> Array:
    design = as_floats(covariates, "covariates")
    if design.ndim not in (1, 2) or len(design) != rows:
        raise ValueError(f"covariates has shape {design.shape}: give ({rows},) or ({rows}, p)")
    return design
