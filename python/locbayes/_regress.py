"""The entry point for curves and surfaces."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from ._abscissa import Abscissa
from ._arrays import as_column, as_floats, flat_column, is_from
from ._call import Call
from ._columns import Columns, has_columns
from ._fit import Fit
from ._labels import PLAIN, aligned_law, labels_of, name_of
from ._methods import Method
from ._periods import Periods, read_periods
from ._progress import progress_bar
from ._scalars import as_threads
from ._scattered import ScatteredFit
from ._shapes import Shape, read_shape
from .noise import Law


def regress(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    noise: str | Law = "auto",
    method: Method | None = None,
    periods: Periods = "auto",
    shape: Shape = None,
    weights: ArrayLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Fit:
    """Recover the curve or surface f behind noisy points.

    Parameters
    ----------
    x
        Numbers, dates or durations, in any order, with ties if need be. A table, or an array of
        shape (n, d), gives points of d dimensions; its columns may also hold text, categories and
        missing values. A pandas Series or a DataArray of one dimension
        may come alone: it is then y, and its index is x.
    y
        One reading for each x. NaN or a mask means "not observed": the row still gets an estimate.
        Results come in its kind. Labelled arguments are matched to it by their labels.
    noise
        "auto", "gaussian", "student", "uniform", "exponential", "multiplicative_uniform",
        "poisson", "negative_binomial", "binomial", "gamma", or a law from `locbayes.noise`.
        "poisson" and "binomial" estimate extra scatter; `Poisson(dispersion=1)` is the plain law.
    method
        `Tilings` (the default), `Lepski`, `Window` or `Minimax`.
    periods
        "auto" finds the cycles of a curve, and `()` means none. Or give one period or several, as
        numbers in the units of x or as durations: `12`, `["1D", "7D"]`, `"1Y"`. Days and weeks
        follow local time across daylight saving, and months follow the calendar.
    shape
        "increasing", "decreasing", "convex", "concave", or a tuple such as ("increasing",
        "concave"). The curve obeys it everywhere, past the data too, and has no cycles. For several
        columns, a mapping from some of them to "increasing" or "decreasing".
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
    if y is None:
        x, y = _index_of(x), x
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
    law, lengths = aligned_law(noise, rows), read_periods(periods, space, positions)
    call = Call(
        space,
        names,
        readings.shape,
        labels,
        law,
        method,
        precisions,
        lengths,
        *read_shape(shape, space),
    )
    with progress_bar(progress):
        core = call.run(positions, flat_column(readings, "y"), as_threads(threads))
    return kind(core, call, progress)


def _index_of(series: Any) -> Any:
    """The x of a series that came alone."""
    if not (is_from(series, "pandas", "Series") or is_from(series, "xarray", "DataArray")):
        raise TypeError(
            f"y is missing, and x is a {type(series).__name__}: give regress(x, y). Only a pandas"
            " Series or a DataArray of one dimension may come alone, with its index as x"
        )
    if series.ndim != 1:
        raise ValueError(
            f"y is missing, and x has the dimensions {series.dims}: select one series, or smooth"
            " them all with denoise(array, axes=…)"
        )
    index = series.index if is_from(series, "pandas", "Series") else series.get_index(*series.dims)
    if index.nlevels > 1:
        raise ValueError(
            f"y is missing, and the index of x has {index.nlevels} levels: select one series, or"
            " give regress(x, y) with one level as x"
        )
    return index


def check_choices(noise: object, method: object) -> None:
    if not isinstance(noise, str | Law):
        raise TypeError(f'noise must be a name such as "gaussian" or a law object, got {noise!r}')
    if not isinstance(method, Method | None):
        raise TypeError(f"method must be an object such as locbayes.Lepski(), got {method!r}")
