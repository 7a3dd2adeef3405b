"""The entry point for curves and surfaces."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ._abscissa import Abscissa
from ._arrays import as_column, as_floats, flat_column
from ._call import Call
from ._columns import Columns, has_columns
from ._fit import Fit
from ._labels import PLAIN, aligned_law, labels_of, name_of
from ._methods import Method
from ._progress import progress_bar
from ._scalars import as_threads
from ._scattered import ScatteredFit
from .noise import Law


def regress(
    x: ArrayLike,
    y: ArrayLike,
    *,
    noise: str | Law = "auto",
    method: Method | None = None,
    weights: ArrayLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Fit:
    """Recover the curve or surface f behind noisy points.

    Parameters
    ----------
    x
        Numbers, dates or durations, in any order, with ties if need be. A table, or an array of
        shape (n, d), gives points of d dimensions.
    y
        One reading for each x. NaN or a mask means "not observed": the row still gets an estimate.
        Results come in its kind. Labelled arguments are matched to it by their labels.
    noise
        "auto", "gaussian", "student", "uniform", "exponential", "multiplicative_uniform",
        "poisson", "negative_binomial", "binomial", "gamma", or a law from `locbayes.noise`.
        "poisson" and "binomial" estimate extra scatter; `Poisson(dispersion=1)` is the plain law.
    method
        `Tilings` (the default), `Lepski`, `Window` or `Minimax`.
    weights
        Relative precisions. Weight w divides an additive law's scale by √w, and 0 drops the row.
    threads
        By default, every core that the process may use. The result does not depend on it.
    progress
        Shows a progress bar, also when the fit is asked for something slow. Needs tqdm.

    Examples
    --------
    >>> import locbayes as lb
    >>> fit = lb.regress([0, 1, 2, 3, 4, 5], [1, 3, float("nan"), 7, 9, 11])
    >>> fit.estimate.round(6).tolist()
    [1.0, 3.0, 5.0, 7.0, 9.0, 11.0]
    """
    check_choices(noise, method)
    readings, labels = as_floats(y, "y"), labels_of(y)
    if labels is PLAIN and readings.ndim == 1:
        labels = labels_of(x).rows(1, None)
    rows = labels.rows(1, None) if readings.ndim > 1 else labels
    x = rows.align(x, "x")
    space: Abscissa | Columns
    if has_columns(x):
        space, positions = Columns.read(x)
        kind: type[Fit] = ScatteredFit
        names: tuple[object, ...] = space.names or (None,) * len(space.axes)
    else:
        space, positions = Abscissa.read(x)
        kind, names, positions = Fit, (name_of(x),), flat_column(positions, "x")
    precisions = None
    if weights is not None:
        precisions = as_column(rows.align(weights, "weights"), "weights").copy()
    call = Call(space, names, readings.shape, labels, aligned_law(noise, rows), method, precisions)
    with progress_bar(progress):
        core = call.run(positions, flat_column(readings, "y"), as_threads(threads))
    return kind(core, call, progress)


def check_choices(noise: object, method: object) -> None:
    if not isinstance(noise, str | Law):
        raise TypeError(f'noise must be a name such as "gaussian" or a law object, got {noise!r}')
    if not isinstance(method, Method | None):
        raise TypeError(f"method must be an object such as locbayes.Lepski(), got {method!r}")
