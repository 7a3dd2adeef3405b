"""The axes of a plot. matplotlib is optional, and is imported only here."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._abscissa import Abscissa
from ._arrays import Array
from ._extras import optional
from ._times import unit_of_time

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

Place = Callable[[Array], NDArray[Any]]
Style = dict[str, Any]
"""The caller's keyword arguments for matplotlib."""


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    pyplot = optional("matplotlib.pyplot", extra="plot")
    new: Axes = pyplot.subplots(figsize=(8, 4.5), layout="constrained")[1]
    return new


def panels_or_new(ax: Any, count: int) -> NDArray[Any]:
    """So many axes above each other: those given, the parts of one, or those of a new figure."""
    if ax is None:
        pyplot = optional("matplotlib.pyplot", extra="plot")
        figure = pyplot.figure(figsize=(8, 1 + 1.6 * count), layout="constrained")
        return np.asarray(figure.subplots(count, sharex=True))
    if np.ndim(ax) == 0:
        ax.set_axis_off()
        boxes = [(0, k / count, 1, 0.9 / count) for k in reversed(range(count))]
        top = ax.inset_axes(boxes[0])
        return np.array([top, *(ax.inset_axes(box, sharex=top) for box in boxes[1:])])
    if np.size(ax) != count:
        raise ValueError(
            f"ax holds {np.size(ax)} axes, and the plot has {count} panels: give one for the trend,"
            " one for each cycle and one for the residuals"
        )
    return np.ravel(ax)


def label_axis(axis: Axis, name: object) -> None:
    if name is not None:
        axis.set_label_text(str(name), parse_math=False)


def scale_axis(axis: Axis, abscissa: Abscissa, span: float, name: object) -> Place:
    """Prepares `axis` for floats of `abscissa` over `span`. Returns what places them on it."""
    tick = abscissa.tick
    if tick is not None and abscissa.origin.dtype.kind == "m":
        # matplotlib has no axis for durations.
        unit, step = unit_of_time(tick, span)
        label_axis(axis, unit if name is None else f"{name} ({unit})")
        return lambda floats: (abscissa.origin / tick + floats) * step
    label_axis(axis, name)
    if tick is not None:
        dates = optional("matplotlib.dates", extra="plot")
        axis.axis_date(abscissa.zone)
        locator = axis.get_major_locator()
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=abscissa.zone))
    return abscissa.values
