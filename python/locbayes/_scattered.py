"""The result of `regress` on points of several dimensions."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ._abscissa import Length
from ._arrays import Array
from ._columns import Columns
from ._effect import Effect
from ._fit import Fit
from ._labels import Labelled
from ._query import ValueKind, read_order


class ScatteredFit(Fit):
    """A fitted surface or table. New points have their coordinates along the last axis."""

    @cached_property
    def importance(self) -> Mapping[Any, float]:
        """For each column, the share of f's variance that involves it. The largest comes first."""
        shares = self._ask(self._core.importance)
        names = self._columns.names or range(shares.size)
        return {names[k]: float(shares[k]) for k in np.argsort(-shares, kind="stable")}

    def effect(self, column: str | int, other: str | int | None = None) -> Effect:
        """A column's main effect on f, with the mean 0 over the rows, or the interaction of two."""
        columns = self._columns
        places = [columns.place(one) for one in (column, other) if one is not None]
        second = None if other is None else places[1]
        x, estimate, std = self._ask(self._core.effect, places[0], second)
        names = tuple(columns.names[k] if columns.names else f"x{k}" for k in places)
        axes = tuple(columns.axes[k] for k in places)
        return Effect(names, axes, x.reshape(estimate.size, -1), estimate, std, self._labels)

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
        A level that was not seen gets the prior of its column.
        """
        order = read_order(derivative, kind, ValueKind)
        if not order or per is not None:
            return super().predict(x, order, kind, per)
        points, shape = self._points(x)
        gradient = self._ask(self._core.predict, points, order)
        return gradient.reshape(*shape, len(self._axes))

    def plot(self, ax: Any = None, what: str = "fit", **style: Any) -> Any:
        """Draw the surface and the points, or past two columns each reading against its estimate.

        `what="effects"` draws the main effects of the twelve columns that matter most, and returns
        an array of axes. `style` goes to matplotlib's `pcolormesh` for the surface, and else to
        `plot`. Needs matplotlib.
        """
        from ._plot_effects import plot_effects
        from ._plot_surface import plot_surface

        if what == "effects":
            return plot_effects(self, ax, style)
        if what != "fit":
            raise ValueError(f'what is {what!r}: give "fit" or "effects". Only a curve has parts')
        name = self._labels.name
        return plot_surface(self._core, self._columns, "" if name is None else str(name), ax, style)

    @property
    def _columns(self) -> Columns:
        return cast(Columns, self._call.space)

    def _at_points(self, x: ArrayLike, values: Array) -> Labelled:
        """The labels of a single point are those of its columns."""
        return super()._at_points(x, values) if values.ndim else values

    def _points(self, x: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        points = self._call.space.floats(x)
        return points.reshape(-1), points.shape[:-1]
