"""The axes of a plot. matplotlib is optional, and is imported only here."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ._abscissa import Abscissa
from ._arrays import Array
from ._extras import optional
from ._times import unit_of_time

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

Place = Callable[[Array], NDArray[Any]]


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    pyplot = optional("matplotlib.pyplot", extra="plot")
    new: Axes = pyplot.subplots(figsize=(8, 4.5), layout="constrained")[1]
    return new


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
