"""Draws a fit to scattered points."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from . import _core
from ._abscissa import Abscissa
from ._arrays import Array
from ._axes import Style, axes_or_new, scale_axis
from ._columns import Columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 4000
_CELLS = 300


def plot_surface(
    fit: _core.Fit, columns: Columns, y_label: str, ax: Axes | None, style: Style
) -> Axes:
    ax = axes_or_new(ax)
    x, y = fit.data()
    x = x.reshape(y.size, -1)
    shown = slice(None, None, -(-y.size // _MOST_POINTS))
    low, high = x.min(axis=0), x.max(axis=0)
    if fit.dimensions == 2 and (low < high).all() and not columns.categories:
        ticks = np.linspace(low, high, _CELLS)
        _draw_map(fit, columns, ticks, x[shown], y[shown], y_label, ax, style)
    else:
        _draw_agreement(fit, x[shown], y[shown], y_label, ax, style)
    return ax


def _draw_map(
    fit: _core.Fit,
    columns: Columns,
    ticks: Array,
    x: Array,
    y: Array,
    y_label: str,
    ax: Axes,
    style: Style,
) -> None:
    """The surface in colour, fading far from the data, and each point in its reading's colour."""
    grid = np.stack(np.meshgrid(*ticks.T), axis=-1).reshape(-1)
    surface = fit.predict(grid, 0).reshape(_CELLS, _CELLS)
    low, high = fit.estimate.min(), fit.estimate.max()
    spans, names = ticks[-1] - ticks[0], columns.names or (None, None)
    first, second = cast(tuple[Abscissa, Abscissa], columns.axes)
    across = scale_axis(ax.xaxis, first, spans[0], names[0])
    up = scale_axis(ax.yaxis, second, spans[1], names[1])
    fading = np.clip(_nearness(ticks, x), 0.15, 1)
    usual: Style = {"alpha": fading, "rasterized": True}
    if "norm" not in style:
        usual |= {"vmin": low, "vmax": high}
    mesh = ax.pcolormesh(across(ticks[:, 0]), up(ticks[:, 1]), surface, **usual | style)
    size = float(np.clip(6000 / y.size, 2, 30))
    points = ax.scatter(
        across(x[:, 0]),
        up(x[:, 1]),
        s=size,
        c=y,
        cmap=mesh.cmap,
        norm=mesh.norm,  # type: ignore[arg-type]
        edgecolors="0.15",
        linewidths=size / 50,
        label="data",
    )
    ax.figure.colorbar(points, ax=ax).set_label(y_label or "estimate", parse_math=False)


def _nearness(ticks: Array, x: Array) -> Array:
    """About the number of points near each cell, with a row for each value of the second column."""
    reach = (ticks[-1] - ticks[0]) * max(0.04, 1.5 / len(x) ** 0.5)
    across, up = (np.exp(-(((ticks[:, k, None] - x[:, k]) / reach[k]) ** 2)) for k in range(2))
    return np.asarray(2 * up @ across.T)


def _draw_agreement(
    fit: _core.Fit, x: Array, y: Array, y_label: str, ax: Axes, style: Style
) -> None:
    """Each reading against its estimate, and the 95% interval of f there."""
    estimate = fit.predict(x.reshape(-1), 0)
    low, high = fit.interval(x.reshape(-1), 0.95)
    ax.vlines(estimate, low, high, color="C0", alpha=0.25, lw=1, label="95% band")
    ax.plot(estimate, y, ".", color="0.5", ms=float(np.clip(80 / y.size**0.5, 1, 5)), label="data")
    ends = [estimate.min(), estimate.max()]
    ax.plot(ends, ends, color="C0", label="estimate")[0].set(**style)
    ax.set_xlabel("estimate")
    ax.set_ylabel(y_label or "reading", parse_math=False)
