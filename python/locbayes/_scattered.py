"""The result of `regress` on points of several dimensions."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ._abscissa import Length
from ._arrays import Array
from ._columns import Columns
from ._fit import Fit
from ._labels import Labelled
from ._query import ValueKind, read_order


class ScatteredFit(Fit):
    """A fitted surface. New points have their coordinates along the last axis."""

    @property
    def bandwidth(self) -> Array:
        """The width of the window at each input along each column, in that column's units."""
        return np.reshape(self._result("bandwidth"), (-1, len(self._axes)))

    def predict(
        self,
        x: ArrayLike,
        derivative: int = 0,
        kind: ValueKind = "curve",
        per: Length | None = None,
    ) -> Labelled:
        """f at any points, in the kind of `x`, or with `derivative=1` an array of its gradients.

        Outside the box that holds the data, f keeps its value at the nearest point of the box.
        """
        order = read_order(derivative, kind, ValueKind)
        if not order or per is not None:
            return super().predict(x, order, kind, per)
        points, shape = self._points(x)
        gradient = self._ask(self._core.predict, points, order)
        return gradient.reshape(*shape, len(self._axes))

    def plot(self, ax: Any = None, what: str = "fit", **style: Any) -> Any:
        """Draw the surface and the points, or past two columns each reading against its estimate.

        `style` goes to matplotlib's `pcolormesh` for the surface, and else to `plot`. Needs
        matplotlib.
        """
        from ._plot_surface import plot_surface

        if what != "fit":
            raise ValueError(f'what is {what!r}: give "fit", as only a curve has other plots')
        columns, name = cast(Columns, self._call.space), self._labels.name
        return plot_surface(self._core, columns, "" if name is None else str(name), ax, style)

    def _points(self, x: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        points = self._call.space.floats(x)
        return points.reshape(-1), points.shape[:-1]
