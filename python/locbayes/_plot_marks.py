"""What the plots of a curve are made of: readings, jumps, and a line thinned to the pixels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Array
from ._axes import Place, Style
from ._call import Call
from .noise import Law

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More than a plot has pixels across
_COLUMNS = 2000
_MANY_POINTS = 4000
# More jumps than this are ticks along the bottom, as lines would hide the curve.
_FEW_JUMPS = 12
# A doubtful reading stretches the axis by at most this share of the others' range.
_STRETCH = 0.5
_ALERT = "C3"


class Readings:
    """The rows of a fit by rising x, with y in the units of f."""

    def __init__(self, fit: _core.Fit, call: Call) -> None:
        x, y = fit.inputs()
        self.order = order = np.argsort(x, kind="stable")
        divisor = Law._from_core(fit.noise)._divisor()
        with np.errstate(divide="ignore", invalid="ignore"):
            self.x, self.y = x[order], (y / divisor)[order]
        weights = 1.0 if call.weights is None else call.weights
        self._precision = np.broadcast_to(weights * divisor, y.shape)[order]
        self._observed = np.isfinite(self.y) & (self._precision > 0)
        self._outlier = np.isin(order, fit.findings.outliers.astype(np.intp))

    def draw(self, ax: Axes, place: Place, y: Array, curve: Array, style: Style) -> None:
        """Draws `y`, one for each row, about the values `curve`.

        Outliers and readings of little weight that lie far off become arrows at the edge.
        """
        usual, outlier = self._observed & ~self._outlier, self._observed & self._outlier
        typical = np.median(self._precision[self._observed])
        trusted = np.concatenate([y[usual & (self._precision >= typical)], curve])
        room = _STRETCH * np.ptp(trusted)
        below, above = y < trusted.min() - room, y > trusted.max() + room
        near = ~below & ~above

        x, precision = place(self.x), self._precision[usual & near]
        size = float(np.clip(40 / self._observed.sum() ** 0.5, 1, 4))
        many = precision.size > _MANY_POINTS
        dots: Style = {"color": "0.6", "rasterized": many, "label": legend_entry("data", style)}
        if "color" in style:
            dots |= {"color": style["color"], "alpha": 0.35 * (style.get("alpha") or 1)}
        if many or (precision == typical).all():
            ax.plot(x[usual & near], y[usual & near], ".", ms=size, **dots)
        else:
            areas = size**2 * np.clip(precision / typical, 0.2, 6)
            ax.scatter(x[usual & near], y[usual & near], areas, marker=".", **dots)

        label = legend_entry("outlier", style)
        if (shown := outlier & near).any():
            ax.plot(x[shown], y[shown], "x", color=_ALERT, ms=4, mew=0.8, label=label)
            label = "_outlier"
        for far, edge, arrow in ((below, 0.015, "v"), (above, 0.985, "^")):
            look: Style = {"ms": 4, "mew": 0, "transform": ax.get_xaxis_transform()}
            if (at := x[usual & far]).size:
                ax.plot(at, np.full(at.size, edge), arrow, color=dots["color"], **look)
            if (at := x[outlier & far]).size:
                ax.plot(at, np.full(at.size, edge), arrow, color=_ALERT, label=label, **look)
                label = "_outlier"


def full_names(style: Style) -> Style:
    """`style` with `color` for `c`, `linewidth` for `lw` and so on."""
    from matplotlib import cbook, lines

    return cbook.normalize_kwargs(style, lines.Line2D)


def legend_entry(name: str, style: Style) -> str:
    """A fit that the caller has labelled is one entry of a legend."""
    return f"_{name}" if "label" in style else name


def jump_places(fit: _core.Fit) -> Array:
    return np.array(
        [jump[0] for jump in fit.jumps()] if isinstance(fit.method, _core.Tilings) else []
    )


def mark_jumps(ax: Axes, places: NDArray[Any], style: Style) -> None:
    if places.size:
        few = places.size <= _FEW_JUMPS
        ax.vlines(
            places,
            0,
            1 if few else 0.025,
            transform=ax.get_xaxis_transform(),
            colors=style.get("color", _ALERT),
            linestyles=":" if few else "-",
            lw=1 if few else 0.6,
            label=legend_entry("jump", style),
        )


def thinned(x: Array, y: Array) -> NDArray[np.intp]:
    """Rows that draw the same line: each pixel column's ends, lowest and highest. `x` rises."""
    if x.size <= _MANY_POINTS:
        return np.arange(x.size)
    starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _COLUMNS, endpoint=False)))
    counts = np.diff(starts, append=x.size)
    kept = [starts, starts + counts - 1]
    for extreme in (np.minimum, np.maximum):
        rows = np.flatnonzero(y == np.repeat(extreme.reduceat(y, starts), counts))
        kept.append(rows[np.searchsorted(rows, starts)])
    return np.unique(np.concatenate(kept))


def line_style(y: Array, style: Style) -> Style:
    """`style`, with a thinner line for a curve that turns so often that it would blot."""
    turns = np.count_nonzero(np.diff(np.sign(np.diff(y))))
    return ({"linewidth": 0.7} if turns > 150 else {}) | {"zorder": 3} | style
