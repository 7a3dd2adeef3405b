"""Draws the effects of columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._abscissa import Abscissa
from ._arrays import Array
from ._axes import Style, axes_or_new, label_axis, scale_axis
from ._columns import Axis
from ._effect import Effect
from ._extras import optional

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._scattered import ScatteredFit

_MOST_PANELS = 12
_MOST_NAMED_LEVELS = 24
_MOST_CURVES = 10


def plot_effects(fit: ScatteredFit, ax: Any, style: Style) -> NDArray[Any]:
    """A panel for each column, by falling importance and on one scale."""
    columns = list(fit.importance)[: _MOST_PANELS if ax is None else np.size(ax)]
    if ax is None:
        across = 2 if len(columns) == 4 else min(len(columns), 3)
        down = -(-len(columns) // across)
        pyplot = optional("matplotlib.pyplot", extra="plot")
        figure = pyplot.figure(figsize=(3.4 * across, 2.7 * down), layout="constrained")
        ax = figure.subplots(down, across, sharey=True)
        for spare in np.ravel(ax)[len(columns) :]:
            spare.remove()
    panels = np.ravel(ax)[: len(columns)]
    for panel, column in zip(panels, columns, strict=True):
        plot_effect(fit.effect(column), panel, style).set_ylabel("")
        panel.set_title(f"{fit.importance[column]:.0%} of the variance", fontsize="medium")
    label_axis(panels[0].yaxis, _effect_on(fit._labels.name))
    return panels


def plot_effect(effect: Effect, ax: Axes | None, style: Style) -> Axes:
    ax = axes_or_new(ax)
    ax.axhline(0, color="0.7", lw=0.8)
    label_axis(ax.yaxis, _effect_on(effect._labels.name))
    if len(effect.names) == 2:
        _draw_interaction(effect, ax, style)
        return ax
    axis, floats, (low, high) = effect._axes[0], effect._floats[:, 0], effect.interval()
    places = _place(ax, axis, floats, effect.names[0], effect.estimate)
    is_curve = isinstance(axis, Abscissa) and floats.size > 2
    line = ax.plot(places, effect.estimate, "-" if is_curve else "o", ms=4)[0]
    line.set(**style)
    if is_curve:
        ax.fill_between(places, low, high, color=line.get_color(), alpha=0.25, lw=0)
    else:
        ax.vlines(places, low, high, color=line.get_color(), alpha=0.5, lw=1)
    return ax


def _draw_interaction(effect: Effect, ax: Axes, style: Style) -> None:
    """A curve along the column with more values, for each of some values of the other."""
    across = int(np.argmax([np.unique(floats).size for floats in effect._floats.T]))
    groups, group = np.unique(effect._floats[:, 1 - across], return_inverse=True)
    other = effect._axes[1 - across]
    shown = range(
        0, groups.size, -(-groups.size // (5 if isinstance(other, Abscissa) else _MOST_CURVES))
    )
    floats = effect._floats[group == 0, across]
    places = _place(ax, effect._axes[across], floats, effect.names[across], np.arange(floats.size))
    marker = "-" if isinstance(effect._axes[across], Abscissa) else "o"
    lines = [ax.plot(places, effect.estimate[group == k], marker, **style)[0] for k in shown]
    legend = ax.legend(lines, _texts(other.values(groups[shown])), title=effect.names[1 - across])
    for text in (*legend.get_texts(), legend.get_title()):
        text.set_parse_math(False)


def _place(ax: Axes, axis: Axis, floats: Array, name: str, ranking: NDArray[Any]) -> NDArray[Any]:
    """Where the values go along x. Levels too many to name go in the order of `ranking`."""
    if isinstance(axis, Abscissa):
        ax.locator_params(axis="x", nbins=5)
        return scale_axis(ax.xaxis, axis, float(np.ptp(floats)), name)(floats)
    if floats.size > _MOST_NAMED_LEVELS:
        label_axis(ax.xaxis, f"{name}: {floats.size} levels")
        ax.set_xticks([])
        return np.argsort(np.argsort(ranking))
    label_axis(ax.xaxis, name)
    texts = _texts(axis.values(floats))
    slant: Style = {"rotation": 40, "ha": "right"} if sum(map(len, texts)) > 18 else {}
    ax.set_xticks(np.arange(floats.size), texts, parse_math=False, **slant)
    ax.set_xlim(-0.5, floats.size - 0.5)
    return np.arange(floats.size)


def _texts(values: NDArray[Any]) -> list[str]:
    return [
        "missing" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
        for value in values
    ]


def _effect_on(name: object) -> str:
    return "effect" if name is None else f"effect on {name}"
