"""Draws a fitted curve."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from . import _core
from ._abscissa import Abscissa
from ._arrays import Array
from ._axes import Style, axes_or_new, label_axis, scale_axis
from ._call import Call
from ._plot_marks import (
    Readings,
    full_names,
    jump_places,
    legend_entry,
    line_style,
    mark_jumps,
    thinned,
)

# The positions that are added across the data, to show the curve between them
_BETWEEN = 1000
_MOST_IN_GAPS = 100_000
# A gap is longer than so many usual steps, and so than a weekend.
_GAP_STEPS = 4.5


def plot_curve(fit: _core.Fit, call: Call, ax: Any, style: Style) -> Any:
    ax, abscissa = axes_or_new(ax), cast(Abscissa, call.space)
    style, readings, jumps = full_names(style), Readings(fit, call), jump_places(fit)
    x, first = np.unique(readings.x, return_index=True)
    estimate = fit.estimate[readings.order[first]]
    place = scale_axis(ax.xaxis, abscissa, x[-1] - x[0], call.x_names[0])
    label_axis(ax.yaxis, call.labels.name)
    readings.draw(ax, place, readings.y, estimate, style)
    mark_jumps(ax, place(jumps), style)

    if isinstance(fit.method, _core.Tilings) and x.size > 1:
        if fit.periods():
            added = _in_gaps(x)
        else:  # Each jump gets both of its sides, and so stands upright.
            between = np.linspace(x[0], x[-1], _BETWEEN)
            added = np.concatenate([between, jumps, np.nextafter(jumps, -np.inf)])
        added = added if abscissa.tick is None else np.rint(added)
        x, first = np.unique(np.concatenate([x, added]), return_index=True)
        estimate = np.concatenate([estimate, fit.predict(added, 0)])[first]
    kept = thinned(x, estimate)
    x, estimate = x[kept], estimate[kept]
    (line,) = ax.plot(place(x), estimate, **{"label": "estimate"} | line_style(estimate, style))
    ax.fill_between(
        place(x),
        *fit.interval(x, 0.95),
        color=line.get_color(),
        alpha=0.25 * (style.get("alpha") or 1),
        lw=0,
        label=legend_entry("95% band", style),
    )
    return ax


def _in_gaps(x: Array) -> Array:
    """Positions that go on through the gaps at the usual step. Data say little of other phases."""
    steps = np.diff(x)
    step = max(float(np.median(steps)), (x[-1] - x[0]) / _MOST_IN_GAPS)
    gaps = np.flatnonzero(steps > _GAP_STEPS * step)
    return np.concatenate([x[:1], *(np.arange(x[k], x[k + 1], step) for k in gaps)])
