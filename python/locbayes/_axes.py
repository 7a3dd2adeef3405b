"""The one place that imports matplotlib, which is optional."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            'plot() needs matplotlib: install it, or locbayes with its "plot" extra'
        ) from error
    return pyplot.subplots(figsize=(8, 4.5), layout="constrained")[1]
