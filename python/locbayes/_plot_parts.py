"""Draws the trend, the cycles and the residuals of a curve, above each other."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from . import _core
from ._abscissa import Abscissa
from ._axes import Style, label_axis, panels_or_new, scale_axis
from ._call import Call
from ._cycles import period_in_words
from ._plot_marks import Readings, full_names, jump_places, line_style, mark_jumps, thinned


def plot_parts(fit: _core.Fit, call: Call, ax: Any, style: Style) -> Any:
    abscissa, periods = cast(Abscissa, call.space), fit.periods()
    panels = panels_or_new(ax, len(periods) + 2)
    style, readings = full_names(style), Readings(fit, call)
    x, order = readings.x, readings.order
    for panel in panels:
        place = scale_axis(panel.xaxis, abscissa, x[-1] - x[0], call.x_names[0])
    for panel in panels[:-1]:
        panel.tick_params(labelbottom=False)
        panel.xaxis.label.set_visible(False)
        panel.xaxis.get_offset_text().set_visible(False)
    if call.labels.name is not None:
        panels[0].set_title(str(call.labels.name), parse_math=False)

    # About the trend lie the readings less their cycles.
    trend, residuals = fit.trend()[order], readings.y - fit.estimate[order]
    readings.draw(panels[0], place, trend + residuals, trend, style)
    mark_jumps(panels[0], place(jump_places(fit)), style)
    names = ["trend", *(period_in_words(period, abscissa) for period in periods)]
    parts = [trend, *(fit.cycle(index)[order] for index in range(len(periods)))]
    for panel, name, part in zip(panels, names, parts, strict=False):
        kept = thinned(x, part)
        panel.plot(place(x[kept]), part[kept], **{"label": name} | line_style(part[kept], style))
        label_axis(panel.yaxis, name)
    readings.draw(panels[-1], place, residuals, np.zeros(1), style)
    panels[-1].axhline(0, color="0.3", lw=0.6)
    label_axis(panels[-1].yaxis, "residuals")
    return panels
