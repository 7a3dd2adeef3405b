"""Draws shrunk values: the way from the raw ones, or their intervals."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._axes import axes_or_new, label_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES = 200
_MOST_NAMES = 100
_NAMES_AT_AN_END = 30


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


def plot_intervals(
    raw: Array,
    estimate: Array,
    ends: tuple[Array, Array],
    level: float,
    names_of: Callable[[NDArray[Any]], list[str]],
    quantity: object,
    ax: Axes | None,
) -> Axes:
    rows = np.argsort(estimate, kind="stable")
    hidden = rows.size - 2 * _NAMES_AT_AN_END if rows.size > _MOST_NAMES else 0
    places = np.arange(rows.size - hidden)
    if hidden:
        rows = np.delete(rows, np.s_[_NAMES_AT_AN_END:-_NAMES_AT_AN_END])
        places[_NAMES_AT_AN_END:] += 1
    is_new, ax = ax is None, axes_or_new(ax)
    if is_new:
        figure: Any = ax.figure
        figure.set_figheight(max(3, 1.2 + 0.17 * rows.size))
    ax.hlines(places, ends[0][rows], ends[1][rows], lw=1.5, label=f"{100 * level:g}% interval")
    ax.plot(estimate[rows], places, "o", ms=4.5, label="shrunk")
    ax.plot(raw[rows], places, "x", color="0.5", ms=4.5, zorder=1, label="raw")
    ticks, names = places.tolist(), names_of(rows)
    if hidden:
        ticks.insert(_NAMES_AT_AN_END, _NAMES_AT_AN_END)
        names.insert(_NAMES_AT_AN_END, f"… {hidden:,} more")
        ax.axhline(_NAMES_AT_AN_END, color="0.8", lw=0.8, ls=":")
    ax.set_yticks(ticks, names, parse_math=False, size="small" if rows.size > 20 else None)
    ax.set_ylim(-0.8, places[-1] + 0.8)
    label_axis(ax.xaxis, quantity)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)
    return ax
