"""Draws one result of a fitted grid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._axes import Style, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The label and the colours of each result
_LOOKS = {
    "estimate": ("estimate", "gray"),
    "std": ("posterior std", "magma"),
    "bandwidth": ("window side, in cells", "viridis"),
    "noise_sd": ("noise sd", "magma"),
}


def plot_picture(
    table: Any, smoothed: tuple[int, ...], what: str, ax: Axes | None, style: Style
) -> Axes:
    ax = axes_or_new(ax)
    label, colours = _LOOKS[what]
    if table.ndim == 1:
        ax.plot(np.asarray(table), **style)
        ax.set_ylabel(label)
        return ax
    if what == "estimate" and smoothed == (0, 1) and table.shape[2:] in ((3,), (4,)):
        rgb = np.asarray(table[..., :3])
        ax.imshow((rgb - rgb.min()) / (np.ptp(rgb) or 1), **style)
        return ax
    shown = sorted(range(table.ndim), key=lambda axis: axis in smoothed)[-2:]
    middle = (slice(None) if axis in shown else n // 2 for axis, n in enumerate(table.shape))
    usual: Style = {"cmap": colours, "aspect": "equal" if len(smoothed) > 1 else "auto"}
    image = ax.imshow(np.asarray(table[tuple(middle)]), **usual | style)
    ax.figure.colorbar(image, ax=ax, label=label)
    return ax
