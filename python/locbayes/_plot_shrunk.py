"""Draws the way from raw to shrunk values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ._arrays import Array
from ._axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES = 200


def plot_shrunk(raw: Array, estimate: Array, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    rows = np.flatnonzero(~np.isnan(raw))
    if rows.size > _MOST_LINES:
        ax.set_xlabel(f"{_MOST_LINES} of {rows.size:,} rows, evenly spaced in rank")
        ranks = np.linspace(0, rows.size - 1, _MOST_LINES).round().astype(int)
        rows = rows[np.argsort(raw[rows])[ranks]]
    opacity = float(np.clip(5 / max(rows.size, 1) ** 0.5, 0.3, 0.8))
    ax.plot([raw[rows], estimate[rows]], [1, 0], color="0.5", lw=0.8, alpha=opacity)
    ax.plot(raw[rows], np.ones(rows.size), "o", color="0.35", ms=4, alpha=opacity, label="raw")
    ax.plot(estimate[rows], np.zeros(rows.size), "o", ms=4, alpha=opacity, label="shrunk")
    ax.set_yticks([0, 1], ["shrunk", "raw"])
    return ax
