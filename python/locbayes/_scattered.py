"""The result of `regress` on points of several dimensions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array
from ._columns import Columns
from ._fit import Fit
from ._scalars import as_integer

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ScatteredFit(Fit):
    """A fitted surface. New points have their coordinates along the last axis."""

    def __init__(
        self, core: _core.Fit, columns: Columns, shape: tuple[int, ...], y_label: str
    ) -> None:
        super().__init__(core, columns.axes[0], shape, ("", y_label))
        self._columns = columns

    @property
    def bandwidth(self) -> Array:
        """The width of the window at each input along each column, in that column's units."""
        return self._core.bandwidth.reshape(-1, self._core.dimensions)

    def predict(self, x: ArrayLike, derivative: int = 0) -> Array:
        """f at any points, or with `derivative=1` its gradient along a last axis.

        Outside the box that holds the data, f keeps its value at the nearest point of the box.
        """
        points, shape = self._points(x)
        values = self._core.predict(points, as_integer(derivative, "derivative"))
        return values.reshape((*shape, self._core.dimensions) if derivative else shape)

    def coefficients(self, x: ArrayLike) -> Array:
        """θ̂ at each point, along a last axis, constant term first."""
        points, shape = self._points(x)
        theta = self._core.coefficients(points)
        return theta.reshape(*shape, theta.size * self._core.dimensions // max(points.size, 1))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the surface and the points, or past two columns each reading against its estimate.

        Needs matplotlib.
        """
        from ._plot_surface import plot_surface

        return plot_surface(self._core, self._columns, self._labels[1], ax)

    def _points(self, x: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        points = self._columns.floats(x)
        return points.reshape(-1), points.shape[:-1]
