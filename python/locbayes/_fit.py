"""The result of `regress`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._abscissa import Abscissa
from ._arrays import Array, flat_column
from ._findings import NoiseFindings
from ._jumps import Jumps
from ._methods import Method, method_from_core
from ._scalars import as_integer, as_real
from .noise import Law

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Fit:
    """A fitted curve. Its arrays are read-only, and in the order and shape of the caller's y."""

    def __init__(
        self, core: _core.Fit, abscissa: Abscissa, shape: tuple[int, ...], labels: tuple[str, str]
    ) -> None:
        self._core = core
        self._abscissa = abscissa
        self._shape = shape
        self._labels = labels

    @property
    def estimate(self) -> Array:
        """f at the inputs."""
        return self._core.estimate.reshape(self._shape)

    @property
    def std(self) -> Array:
        """The posterior standard deviation of f at the inputs."""
        return self._core.std.reshape(self._shape)

    @property
    def bandwidth(self) -> Array:
        """The width of the window used at each input, in the units of x."""
        return self._core.bandwidth.reshape(self._shape)

    @property
    def violated(self) -> NDArray[np.bool_]:
        """Where no polynomial keeps within the noise's bounds, and the closest one stands in."""
        return self._core.violated.view(np.bool_).reshape(self._shape)

    @property
    def noise(self) -> Law:
        """The noise law, with every parameter filled in."""
        return Law._from_core(self._core.noise)

    @property
    def noise_sd(self) -> Array:
        """The standard deviation of the noise at each input."""
        return self._core.noise_sd().reshape(self._shape)

    @property
    def findings(self) -> NoiseFindings:
        """What else the fit found in the noise: outliers, correlation, a varying size."""
        return NoiseFindings._from_core(self._core.findings)

    @property
    def method(self) -> Method:
        """The method as it ran: `Minimax` as its `Window`, and `Lepski` with its numbers."""
        return method_from_core(self._core.method)

    def predict(self, x: ArrayLike, derivative: int = 0) -> Array:
        """f or a derivative at any points. Outside the data, f keeps its value at the edge."""
        points, shape = self._points(x)
        return self._core.predict(points, as_integer(derivative, "derivative")).reshape(shape)

    def interval(self, x: ArrayLike | None = None, level: float = 0.95) -> tuple[Array, Array]:
        """(low, high): the pointwise posterior interval of f, at the inputs or at `x`."""
        points, shape = (None, self._shape) if x is None else self._points(x)
        low, high = self._core.interval(points, as_real(level, "level"))
        return low.reshape(shape), high.reshape(shape)

    def coefficients(self, x: ArrayLike) -> Array:
        """θ̂ at each point, along a last axis: the coefficients of ((x − x₀)/h)^p from p = 0."""
        points, shape = self._points(x)
        theta = self._core.coefficients(points)
        return theta.reshape(*shape, theta.size // max(points.size, 1))

    def jumps(self) -> Jumps:
        """Where f jumps, by how much, and how surely. Only `Tilings` looks for jumps."""
        return Jumps._from_core(self._core, self._abscissa)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the data, the estimate, its 95% band and its jumps. Needs matplotlib."""
        from ._plot_curve import plot_curve

        return plot_curve(self._core, self._abscissa, self._labels, ax)

    def __repr__(self) -> str:
        widths = self.bandwidth
        lines = [
            f"Fit of {widths.size} points",
            f"  noise:    {_brief(self.noise)}",
            f"  method:   {_brief(self.method)}",
            f"  estimate: {self.estimate.min():.4g} to {self.estimate.max():.4g},"
            f" with median std {np.median(self.std):.3g}",
            f"  windows:  {widths.min():.4g} to {widths.max():.4g} wide",
        ]
        if found := str(self.findings):
            lines.insert(2, f"  found:    {found}")
        if self.violated.any():
            lines.append(f"  the noise's bounds are violated at {self.violated.sum()} points")
        return "\n".join(lines)

    def _points(self, x: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        points = self._abscissa.floats(x)
        if points.ndim > 1:
            points = flat_column(points, "x")
        return points.reshape(-1), points.shape


def _brief(settings: Law | Method) -> str:
    def show(value: object) -> str:
        if isinstance(value, np.ndarray):
            return "one for each row"
        return f"{value:.4g}" if isinstance(value, float) else repr(value)

    shown = (f"{name}={show(value)}" for name, value in vars(settings).items() if value is not None)
    return f"{type(settings).__name__}({', '.join(shown)})"
