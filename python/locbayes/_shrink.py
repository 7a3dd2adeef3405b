"""The entry points for empirical Bayes."""

from __future__ import annotations

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, as_floats
from ._labels import Labels, labels_of
from ._priors import ConjugatePrior, MixturePrior
from ._progress import progress_bar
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
    progress: bool = False,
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
    progress
        Shows a progress bar, also when the result is asked for something slow. Needs tqdm.

    Examples
    --------
    >>> import locbayes as lb
    >>> lb.shrink([-2, -1, 0, 1, 2], prior="normal").estimate.round(2).tolist()[3:]
    [0.8, 1.6]
    """
    if not isinstance(prior, str | MixturePrior):
        raise TypeError(f"prior must be a name, or the prior of a result of shrink, got {prior!r}")
    values, labels = as_floats(x, "x"), labels_of(x)
    with progress_bar(progress):
        core = _core.Shrunk(
            values,
            per_row(se, "se", values.shape, labels),
            prior if isinstance(prior, str) else prior._core,
            target(toward, "estimate", values.shape, labels),
            None if covariates is None else _design(covariates, values, labels),
            as_threads(threads),
        )
    return Shrunk(core, MixturePrior(core.prior), values.shape, labels, progress)


def shrink_rates(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    prior: ConjugatePrior | None = None,
    threads: int | None = None,
    progress: bool = False,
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
    model = _core.CountModel.beta_binomial
    return _conjugate(model, successes, trials, ("successes", "trials"), prior, threads, progress)


def shrink_counts(
    counts: ArrayLike,
    exposure: ArrayLike = 1.0,
    *,
    prior: ConjugatePrior | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Shrunk[ConjugatePrior]:
    """Shrink rates of events: counts ~ Poisson(exposure·rate), with a fitted gamma law of rates.

    The estimate is the rate. A row with no exposure, or with a NaN, gets the prior. `prior`
    applies an earlier fit.
    """
    model = _core.CountModel.gamma_poisson
    return _conjugate(model, counts, exposure, ("counts", "exposure"), prior, threads, progress)


def _conjugate(
    model: _core.CountModel,
    counts: ArrayLike,
    exposure: ArrayLike,
    names: tuple[str, str],
    prior: ConjugatePrior | None,
    threads: int | None,
    progress: bool,
) -> Shrunk[ConjugatePrior]:
    if not isinstance(prior, ConjugatePrior | None):
        raise TypeError(
            f"prior must be None, or the prior of an earlier such result, got {prior!r}"
        )
    given = None if prior is None else prior._core
    events, labels = as_floats(counts, names[0]), labels_of(counts)
    amounts = per_row(exposure, names[1], events.shape, labels)
    with progress_bar(progress):
        core = _core.ShrunkCounts(model, events, amounts, given, as_threads(threads))
    return Shrunk(core, ConjugatePrior(core.prior), events.shape, labels, progress)


def _design(covariates: ArrayLike, x: Array, labels: Labels) -> Array:
    rows = x.size
    if x.shape[:1] == (rows,):
        covariates = labels.rows(1, None).align(covariates, "covariates")
    design = as_floats(covariates, "covariates")
    if design.ndim not in (1, 2) or len(design) != rows:
        raise ValueError(f"covariates has shape {design.shape}: give ({rows},) or ({rows}, p)")
    return design
