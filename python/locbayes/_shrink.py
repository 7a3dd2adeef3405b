"""The entry points for empirical Bayes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import as_column, as_floats
from ._covariates import check_finite, read_covariates
from ._group_labels import labels_of_groups
from ._labels import labels_of
from ._levels import levels_of
from ._priors import ConjugatePrior, MixturePrior
from ._progress import progress_bar
from ._rows import per_row, target
from ._scalars import as_threads
from ._shrunk import Shrunk


def shrink(
    x: ArrayLike,
    se: ArrayLike = 1.0,
    df: ArrayLike | None = None,
    *,
    prior: str | MixturePrior = "auto",
    toward: ArrayLike = "estimate",
    covariates: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Shrunk[MixturePrior]:
    """Improve each noisy estimate by the others: x ~ N(θ, se²), with the law of θ learnt from x.

    Parameters
    ----------
    x
        Independent estimates. A NaN or a masked value gets the prior.
    se
        Their standard errors. Where ∞ or NaN, the row gets the prior. Where 0, x is kept, unless
        `df` is given.
    df
        The degrees of freedom on which se was estimated, as one number or one per row: n − 1 for a
        mean of n. The errors are then shrunk together too. Where ∞, se is known; where 0, it is
        ignored, and the other rows supply it.
    prior
        "auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle", or the `prior` of
        an earlier result, which is then applied without a new fit.
    toward
        The prior's centre: "estimate", a number, or one number per row.
    covariates
        A column or a table, of numbers or categories. The centre then follows a regression on
        them, which has an intercept unless `toward` is given. With a fitted prior, they go by name.
    threads
        By default, every core that the process may use. The result does not depend on it.
    progress
        Shows a progress bar, also when the result is asked for something slow. Needs tqdm.

    Examples
    --------
    >>> import locbayes as lb
    >>> lb.shrink([-4, -2, 0, 2, 4], prior="normal").estimate.round(1).tolist()[3:]
    [1.9, 3.8]
    """
    if not isinstance(prior, str | MixturePrior):
        raise TypeError(f"prior must be a name, or the prior of a result of shrink, got {prior!r}")
    values, labels = as_floats(x, "x"), labels_of(x)
    centre = target(toward, "estimate", values.shape, labels)
    known = None if isinstance(prior, str) else prior._coding
    design, coding = read_covariates(covariates, values.shape, labels, known, centre is None)
    with progress_bar(progress):
        core = _core.Shrunk(
            values,
            per_row(se, "se", values.shape, labels),
            None if df is None else per_row(df, "df", values.shape, labels),
            prior if isinstance(prior, str) else prior._core,
            centre,
            design,
            as_threads(threads),
        )
    fitted = MixturePrior(core.prior, coding) if isinstance(prior, str) else prior
    return Shrunk(core, fitted, values.shape, labels, progress)


def shrink_groups(
    y: ArrayLike,
    groups: Any,
    covariates: Any = None,
    *,
    prior: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> Shrunk[MixturePrior]:
    """Shrink the means of groups, from their raw rows. The result has one row for each group.

    Parameters
    ----------
    y
        One reading for each row. A NaN or a masked value is left out.
    groups
        Each row's group, as numbers, text or categories. A row with none is left out. The result
        is in their sorted order, and has them as its labels and as `.groups`.
    covariates
        A column or a table, of numbers or categories. One that varies within groups is held at its
        mean over all rows, so that the groups are compared like for like. One that is constant in
        each group helps to predict the group's level.
    prior
        The family of the groups' levels, as in `shrink`.
    threads, progress
        As in `shrink`.

    Examples
    --------
    >>> import locbayes as lb
    >>> shrunk = lb.shrink_groups([7, 9, 8, 4, 5, 6, 5, 9], list("aaabbcdd"))
    >>> shrunk.groups.tolist(), shrunk.raw.tolist()
    (['a', 'b', 'c', 'd'], [8.0, 4.5, 6.0, 7.0])
    """
    if not isinstance(prior, str):
        raise TypeError(f'prior must be the name of a family, such as "auto", got {prior!r}')
    values, labels = as_column(y, "y"), labels_of(y).rows(1, None)
    levels, codes = levels_of(labels.align(groups, "groups"), "groups")
    design, coding = read_covariates(covariates, values.shape, labels)
    if design is not None and coding is not None and codes.shape == values.shape:
        check_finite(design, coding, ~np.isnan(values) & (codes >= 0))
    with progress_bar(progress):
        core, slopes = _core.shrink_groups(values, codes, prior, design, as_threads(threads))
    fitted = MixturePrior(core.prior, coding, slopes)
    return Shrunk(core, fitted, (len(levels),), labels_of_groups(y, groups, levels), progress)


def shrink_rates(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    prior: str | ConjugatePrior | None = "auto",
    covariates: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Shrunk[ConjugatePrior]:
    """Shrink proportions: successes ~ Binomial(trials, p), with the law of p learnt from the rows.

    Parameters
    ----------
    successes, trials
        A row with no trials, or with a NaN, gets the prior.
    prior
        "auto", "beta", "point_normal", "scale_mixture", "unimodal", "npmle", or the `prior` of an
        earlier result. "auto" also notices a mean that follows the trials.
    covariates
        A column or a table, of numbers or categories. The log-odds of the prior's mean is linear
        in them.
    threads, progress
        As in `shrink`.

    Examples
    --------
    >>> import locbayes as lb
    >>> rates = lb.shrink_rates([0, 48, 52, 3], [2, 100, 100, 3]).estimate
    >>> bool(0.1 < rates[0] < rates[3] < 0.9)
    True
    """
    model, names = _core.CountModel.beta_binomial, ("successes", "trials")
    return _counts(model, successes, trials, names, prior, covariates, threads, progress)


def shrink_counts(
    counts: ArrayLike,
    exposure: ArrayLike = 1.0,
    *,
    prior: str | ConjugatePrior | None = "auto",
    covariates: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Shrunk[ConjugatePrior]:
    """Shrink rates of events: counts ~ Poisson(exposure·rate), with the law of the rates learnt.

    The estimate is the rate. The arguments are those of `shrink_rates`, with "gamma" for "beta",
    and with the log of the prior's mean linear in the covariates.
    """
    model, names = _core.CountModel.gamma_poisson, ("counts", "exposure")
    return _counts(model, counts, exposure, names, prior, covariates, threads, progress)


def _counts(
    model: _core.CountModel,
    counts: ArrayLike,
    exposure: ArrayLike,
    names: tuple[str, str],
    prior: str | ConjugatePrior | None,
    covariates: Any,
    threads: int | None,
    progress: bool,
) -> Shrunk[ConjugatePrior]:
    prior = "auto" if prior is None else prior
    if not isinstance(prior, str | ConjugatePrior):
        raise TypeError(f"prior must be a name, or the prior of such a result, got {prior!r}")
    events, labels = as_floats(counts, names[0]), labels_of(counts)
    amounts = per_row(exposure, names[1], events.shape, labels)
    known = None if isinstance(prior, str) else prior._coding
    design, coding = read_covariates(covariates, events.shape, labels, known)
    given = prior if isinstance(prior, str) else prior._core
    with progress_bar(progress):
        core = _core.ShrunkCounts(model, events, amounts, given, design, as_threads(threads))
    return Shrunk(core, ConjugatePrior(core.prior, coding), events.shape, labels, progress)
