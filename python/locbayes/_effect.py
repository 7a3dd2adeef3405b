"""What a column of x adds to f."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._columns import Axis
from ._labels import PLAIN, Labels, PolarsLabels
from ._query import read_level
from ._stored import Stored
from ._times import in_zone
from ._view import text_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Stored):
    """The main effect of a column, or the interaction of two, in the units of y.

    Attributes
    ----------
    names
        Of the column, or of both.
    estimate, std
        The effect at each of `x`, and its standard error.
    """

    names: tuple[str, ...]
    _axes: tuple[Axis, ...]
    _floats: Array
    estimate: Array
    std: Array
    _labels: Labels

    @property
    def x(self) -> Any:
        """A grid, or the levels, with None for a missing one. For two columns, a pair of those."""
        columns = [in_zone(values, axis.zone) for axis, values in self._values()]
        return columns[0] if len(columns) == 1 else tuple(columns)

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """(low, high) at each of `x`."""
        reach = NormalDist().inv_cdf((1 + read_level(level)) / 2) * self.std
        return self.estimate - reach, self.estimate + reach

    def to_frame(self, level: float = 0.95) -> Any:
        """A data frame of x, then estimate, std, and the interval from low to high."""
        low, high = self.interval(level)
        results = {"estimate": self.estimate, "std": self.std, "low": low, "high": high}
        names = [f"{name}_" if name in results else name for name in self.names]
        columns = dict(zip(names, self._values(), strict=True))
        table = {name: values for name, (_, values) in columns.items()}
        zones = {name: axis.zone for name, (axis, _) in columns.items() if axis.zone}
        labels = self._labels if isinstance(self._labels, PolarsLabels) else PLAIN
        return labels.frame(table | results, zones)

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw the effect with its 95% band, and return the axes. Needs matplotlib."""
        from ._plot_effects import plot_effect

        return plot_effect(self, ax, style)

    def __repr__(self) -> str:
        kind = "Effect" if len(self.names) == 1 else "Interaction"
        span = f"{self.estimate.min():.4g} to {self.estimate.max():.4g}"
        summary = {"estimate": f"{span}, with median std {np.median(self.std):.3g}"}
        return text_view(f"{kind} of {' and '.join(self.names)}", summary)

    def _values(self) -> list[tuple[Axis, NDArray[Any]]]:
        pairs = zip(self._axes, self._floats.T, strict=True)
        return [(axis, axis.values(floats)) for axis, floats in pairs]
