"""The entry point for pictures, volumes and stacks of series."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import as_floats, is_from
from ._fit import Fit
from ._grid import Grid, as_grid, cell_parameter, require_fit
from ._grid_fit import GridFit
from ._labels import labels_of
from ._methods import Method, Tilings
from ._picture_readings import Readings
from ._progress import progress_bar
from ._regress import regress
from ._scalars import as_integer, as_threads
from .noise import Law


def denoise(
    array: ArrayLike,
    *,
    noise: str | Law = "auto",
    method: Method | None = None,
    axes: Hashable | Iterable[Hashable] | None = None,
    channel_axis: Hashable | None = None,
    weights: ArrayLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Fit:
    """Recover the picture, the volume or the series behind noisy readings on a regular grid.

    Parameters
    ----------
    array
        Numbers of any real type, which are not rescaled. NaN or a mask means "not observed", and
        such cells are filled in. Results come in its kind, and are lazy for a Dask array.
    noise
        "auto", the name of a law such as "poisson", or a law from `locbayes.noise`. A parameter
        that is an array must broadcast to the shape of `array`.
    method
        `Tilings` (the default), `Lepski`, `Window` or `Minimax`. Widths are in cells.
    axes
        The axes to smooth along, by number or by xarray's names. By default all but the
        `channel_axis`. The others count independent series, each with its own noise. One of the
        two must be given for a DataFrame of several columns, and for what looks like colour.
    channel_axis
        The axis of a picture's colours or bands, which `Tilings` fits together. With
        `axes=(0, 1)`, a third and last axis of 3 or 4 cells is taken for it.
    weights
        Relative precisions. Weight w divides an additive law's scale by √w, and 0 drops the cell.
    threads
        By default, every core that the process may use. The result does not depend on it.
    progress
        Shows a progress bar. Needs tqdm.

    Returns
    -------
    A `GridFit`, or for an array of one axis what `regress` gives on x = 0, 1, 2, …

    Examples
    --------
    >>> import numpy as np, locbayes as lb
    >>> rate = np.where(np.arange(64) < 32, 2.0, 9.0) * np.ones((64, 1))
    >>> fit = lb.denoise(np.random.default_rng(0).poisson(rate), noise="poisson")
    >>> fit.estimate[32, [10, 50]].round().tolist()
    [2.0, 9.0]
    """
    if not isinstance(noise, str | Law):
        raise TypeError(f'noise must be a name such as "gaussian" or a law object, got {noise!r}')
    if not isinstance(method, Method | None):
        raise TypeError(f"method must be an object such as locbayes.Lepski(), got {method!r}")
    labels, cells = labels_of(array), _bare(array)
    lazy = _is_lazy(cells)
    if not lazy and not isinstance(cells, np.ndarray):
        cells = as_grid(cells, "array")
    shape = cells.shape
    if not shape or 0 in shape:
        raise ValueError(f"array must have one axis or more and a cell, got the shape {shape}")
    is_table = any(is_from(array, library, "DataFrame") for library in ("pandas", "polars"))
    if axes is None and channel_axis is None and is_table and shape[1] > 1:
        raise ValueError(
            "the columns of a DataFrame may be separate series or one picture: give axes=0 to"
            " smooth each column, or axes=(0, 1) to smooth across them too"
        )
    names = array.dims if is_from(array, "xarray", "DataArray") else ()  # type: ignore[union-attr]
    smoothed, channel = _read_axes(axes, channel_axis, shape, names)

    if not isinstance(method, Tilings | None):
        # No polynomial is determined along an axis of one cell.
        smoothed = tuple(axis for axis in smoothed if shape[axis] > 1) or smoothed[:1]

    method = Tilings() if method is None else method
    grid = Grid(shape, smoothed, noise, method, None, channel)

    def aligned(values: Any, name: str, is_kept: bool = True) -> Any:
        values = _bare(labels.align(values, name))
        require_fit(values, shape, name)
        if lazy and _is_lazy(values):
            return values
        if not is_kept and type(values) is np.ndarray:
            return as_grid(values, name)
        return np.array(as_floats(values, name))

    if not isinstance(noise, str):
        arrays = {name: aligned(value, name) for name, value in cell_parameter(noise).items()}
        noise = dataclasses.replace(noise, **arrays)
    # A picture's weights are read in place, as its fit has no more need of them.
    keeps_weights = lazy or not grid.is_picture
    precisions = None if weights is None else aligned(weights, "weights", keeps_weights)
    grid = dataclasses.replace(grid, noise=noise, weights=precisions)
    if lazy:
        from ._lazy_fit import LazyFit

        return LazyFit(cells, grid, labels, threads)
    if len(shape) == 1:
        return regress(
            np.arange(shape[0]),
            array,
            noise=grid.law(grid.by_series),
            method=method,
            weights=None if precisions is None else grid.by_series(precisions),
            threads=threads,
            progress=progress,
        )
    with progress_bar(progress):
        core = grid.run(_core.denoise, cells, as_threads(threads))
    grid = grid if keeps_weights else dataclasses.replace(grid, weights=None)
    return GridFit(core, grid, labels, progress, Readings(cells) if grid.is_picture else None)


def _bare(values: Any) -> Any:
    return values.data if is_from(values, "xarray", "DataArray") else values


def _is_lazy(values: object) -> bool:
    return is_from(values, "dask.array", "Array")


def _read_axes(
    axes: Any, channel_axis: Any, shape: tuple[int, ...], names: tuple[Hashable, ...]
) -> tuple[tuple[int, ...], int | None]:
    """The smoothed axes, rising, and that of the channels."""

    def number(axis: Any, argument: str, subject: str) -> int:
        if not isinstance(axis, str):
            return as_integer(axis, subject)
        if axis not in names:
            raise ValueError(
                f"{argument} names {axis!r}, but the array's dimensions are {names or 'unnamed'}"
            )
        return names.index(axis)

    given = list(axes) if np.iterable(axes) and not isinstance(axes, str) else [axes]
    if not given:
        raise ValueError(f"axes must name one axis or more, got {axes!r}")
    smoothed, channel = _core.resolve_axes(
        shape,
        [] if axes is None else [number(axis, "axes", "each of axes") for axis in given],
        None if channel_axis is None else number(channel_axis, "channel_axis", "channel_axis"),
    )
    return tuple(smoothed), channel
