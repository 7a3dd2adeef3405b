"""The entry point for curves."""

from __future__ import annotations

from numpy.typing import ArrayLike

from . import _core
from ._abscissa import Abscissa
from ._arrays import as_column, as_floats, flat_column
from ._columns import Columns, has_columns
from ._fit import Fit
from ._methods import Method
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
) -> Fit:
    """Recover the curve f behind noisy points.

    Parameters
    ----------
    x
        Numbers, dates or durations, in any order, with ties if need be.
    y
        One reading for each x. NaN or a mask means "not observed": the row still gets an estimate.
    noise
        "auto", "gaussian", "uniform", "multiplicative_uniform", or a law from `locbayes.noise`.
    method
        `Tilings` (the default), `Lepski`, `Window` or `Minimax`.
    weights
        Relative precisions. Weight w divides an additive law's scale by √w, and 0 drops the row.
    threads
        By default, every core that the process may use. The result does not depend on it.

    Examples
    --------
    >>> import locbayes as lb
    >>> fit = lb.regress([0, 1, 2, 3, 4, 5], [1, 3, float("nan"), 7, 9, 11])
    >>> fit.estimate.round(6).tolist()
    [1.0, 3.0, 5.0, 7.0, 9.0, 11.0]
    """
    if not isinstance(noise, str | Law):
        raise TypeError(f'noise must be a name such as "gaussian" or a law object, got {noise!r}')
    if not isinstance(method, Method | None):
        raise TypeError(f"method must be an object such as locbayes.Lepski(), got {method!r}")
    space, positions = Columns.read(x) if has_columns(x) else Abscissa.read(x)
    readings = as_floats(y, "y")
    core = _core.regress(
        positions if isinstance(space, Columns) else flat_column(positions, "x"),
        flat_column(readings, "y"),
        _core.noise_named(noise) if isinstance(noise, str) else noise._to_core(),
        _core.default_method() if method is None else method._to_core(space),
        None if weights is None else as_column(weights, "weights"),
        as_threads(threads),
    )
    if isinstance(space, Columns):
        return ScatteredFit(core, space, readings.shape, _label(y))
    return Fit(core, space, readings.shape, (_label(x), _label(y)))


def _label(values: object) -> str:
    name = getattr(values, "name", None)
    return "" if name is None else str(name)
