"""Draws a fitted curve."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import _core
from ._abscissa import Abscissa
from ._arrays import Array
from ._axes import Place, axes_or_new, label_axis, scale_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POSITIONS = 4000


def plot_curve(
    fit: _core.Fit, abscissa: Abscissa, names: tuple[object, ...], ax: Axes | None
) -> Axes:
    ax = axes_or_new(ax)
    x, y = fit.data()
    place = scale_axis(ax.xaxis, abscissa, x[-1] - x[0], names[0])
    label_axis(ax.yaxis, names[1])
    many = x.size > _MOST_POSITIONS
    size = float(np.clip(40 / x.size**0.5, 1, 4))
    ax.plot(place(x), y, ".", color="0.6", ms=size, rasterized=many, label="data")

    positions = np.unique(x[np.linspace(0, x.size - 1, _MOST_POSITIONS).astype(int)] if many else x)
    if isinstance(fit.method, _core.Tilings):
        positions = _mark_jumps(fit, abscissa, place, positions, ax)
    along = place(positions)
    (line,) = ax.plot(along, fit.predict(positions, 0), zorder=3, label="estimate")
    low, high = fit.interval(positions, 0.95)
    ax.fill_between(along, low, high, color=line.get_color(), alpha=0.25, lw=0, label="95% band")
    return ax


def _mark_jumps(
    fit: _core.Fit, abscissa: Abscissa, place: Place, positions: Array, ax: Axes
) -> Array:
    """Draw the jumps. Returns positions that also show them upright, and the curve in any gap."""
    places = np.array([location for location, _, _ in fit.jumps()])
    if places.size:
        ax.vlines(
            place(places),
            0,
            1,
            transform=ax.get_xaxis_transform(),
            colors="C3",
            linestyles=":",
            lw=1,
            label="jump",
        )
    between = np.linspace(positions[0], positions[-1], _MOST_POSITIONS // 4)
    added = np.concatenate([between, places, np.nextafter(places, -np.inf)])
    return np.union1d(positions, added if abscissa.tick is None else np.rint(added))
