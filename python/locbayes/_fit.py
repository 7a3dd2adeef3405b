"""The result of `regress`."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._abscissa import Abscissa
from ._arrays import Array, flat_column, read_only
from ._call import Call
from ._findings import NoiseFindings
from ._jumps import Jumps
from ._labels import Labelled, Labels, labels_of_points
from ._methods import Method, method_from_core
from ._progress import progress_bar
from ._scalars import as_integer, as_real, as_threads
from ._stored import State, Stored
from ._times import Zone, in_zone, unit_of_time
from ._view import ROWS_SHOWN, brief, html_view, text_view
from .noise import Law

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Answer = TypeVar("Answer")

_USUAL_LEVEL = 0.95
_RESULT_COLUMNS = ("estimate", "std", "low", "high")
# What a pickle holds of the core's results, and how to get each.
_RESULTS: dict[str, Callable[[_core.Fit], Any]] = {
    "inputs": lambda core: core.inputs(),
    "estimate": lambda core: core.estimate,
    "std": lambda core: core.std,
    "bandwidth": lambda core: core.bandwidth,
    "violated": lambda core: core.violated.view(np.bool_),
    "noise_sd": lambda core: core.noise_sd(),
    "interval": lambda core: core.interval(None, _USUAL_LEVEL),
    "jumps": lambda core: np.reshape(core.jumps(), (-1, 3)),
    "noise": lambda core: Law._from_core(core.noise),
    "findings": lambda core: NoiseFindings._from_core(core.findings),
    "method": lambda core: method_from_core(core.method),
}


class Fit(Stored):
    """A fitted curve. Its results are read-only, and in the order, shape and kind of y."""

    _tick: np.timedelta64 | None = None

    def __init__(self, core: _core.Fit | None, call: Call, progress: bool = False) -> None:
        self._fitted = core
        self._unpickled: State = {}
        self._call = call
        self._shape = call.shape
        self._labels: Labels = call.labels
        self._progress = progress
        if isinstance(call.space, Abscissa):
            self._tick = call.space.tick

    @property
    def estimate(self) -> Labelled:
        """f at the inputs."""
        return self._at_inputs(self._result("estimate"))

    @property
    def std(self) -> Labelled:
        """The posterior standard deviation of f at the inputs."""
        return self._at_inputs(self._result("std"))

    @property
    def bandwidth(self) -> Labelled:
        """The width of the window used at each input, in the units of x."""
        return self._at_inputs(self._result("bandwidth"), attrs=False)

    @property
    def violated(self) -> Labelled:
        """Where no polynomial keeps within the noise's bounds, and the closest one stands in."""
        return self._at_inputs(self._result("violated"), attrs=False)

    @property
    def noise(self) -> Law:
        """The noise law, with every parameter filled in."""
        law: Law = self._result("noise")
        return law

    @property
    def noise_sd(self) -> Labelled:
        """The standard deviation of the noise at each input."""
        return self._at_inputs(self._result("noise_sd"))

    @property
    def residuals(self) -> Labelled:
        """y less the estimate. A count is first divided by its exposure or its trials."""
        y = self._result("inputs")[1]
        with np.errstate(invalid="ignore"):
            return self._at_inputs(read_only(y / self.noise._divisor() - self._result("estimate")))

    @property
    def findings(self) -> NoiseFindings:
        """What else the fit found in the noise: outliers, correlation, a varying size."""
        found: NoiseFindings = self._result("findings")
        return found

    @property
    def method(self) -> Method:
        """The method as it ran: `Minimax` as its `Window`, and `Lepski` with its numbers."""
        method: Method = self._result("method")
        return method

    def predict(self, x: ArrayLike, derivative: int = 0) -> Labelled:
        """f or a derivative at any points, in the kind of `x`.

        Outside the data, f keeps its value at the edge.
        """
        points, shape = self._points(x)
        values = self._ask(self._core.predict, points, as_integer(derivative, "derivative"))
        return self._at_points(x, values.reshape(shape))

    def noise_sd_at(self, x: ArrayLike) -> Labelled:
        """The standard deviation of the noise at any points, for a reading of weight 1."""
        points, shape = self._points(x)
        return self._at_points(x, self._ask(self._core.noise_sd_at, points).reshape(shape))

    def interval(
        self,
        x: ArrayLike | None = None,
        level: float = 0.95,
        kind: Literal["curve", "reading"] = "curve",
    ) -> tuple[Labelled, Labelled]:
        """(low, high): a pointwise interval, at the inputs or at `x`.

        It holds f, or with `kind="reading"` a new y. At an input that reading has the row's
        weight or exposure, and elsewhere the weight 1.
        """
        level = as_real(level, "level")
        if kind not in ("curve", "reading"):
            raise ValueError(f'kind is {kind!r}: give "curve" for f, or "reading" for a new y')
        if x is not None:
            points, shape = self._points(x)
            query = self._core.interval if kind == "curve" else self._core.reading_interval
            low, high = self._ask(query, points, level)
            return self._at_points(x, low.reshape(shape)), self._at_points(x, high.reshape(shape))
        if kind == "reading":
            low, high = self._ask(self._core.reading_interval, None, level)
        elif level == _USUAL_LEVEL and "interval" in self._unpickled:
            low, high = map(np.copy, self._result("interval"))
        else:
            low, high = self._ask(self._core.interval, None, level)
            if self._unpickled:  # Another release may have stored the estimate.
                estimate = self._result("estimate")
                low, high = np.minimum(low, estimate), np.maximum(high, estimate)
        return self._at_inputs(low), self._at_inputs(high)

    def coefficients(self, x: ArrayLike) -> Array:
        """θ̂ at each point, along a last axis: the coefficients of ((x − x₀)/h)^p from p = 0."""
        points, shape = self._points(x)
        theta = self._ask(self._core.coefficients, points)
        return theta.reshape(*shape, theta.size * self._core.dimensions // max(points.size, 1))

    def jumps(self) -> Jumps:
        """Where f jumps, by how much, and how surely. Only `Tilings` looks for jumps."""
        return Jumps._from_rows(self._result("jumps"), self._axes[0])

    def to_frame(self, level: float = 0.95) -> Any:
        """A data frame of the data, then estimate, std, and the interval from low to high.

        It is Polars' if the data were, and otherwise pandas', with the index of the data.
        """
        results = map(np.asarray, (self.estimate, self.std, *self.interval(level=level)))
        table = self._table() | dict(zip(_RESULT_COLUMNS, results, strict=True))
        return self._labels.frame(table, self._zones())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the data, the estimate, its 95% band and its jumps. Needs matplotlib."""
        from ._plot_curve import plot_curve

        return plot_curve(self._core, self._axes[0], (*self._call.x_names, self._labels.name), ax)

    def __repr__(self) -> str:
        return text_view(self._title(), self._summary())

    def _repr_html_(self) -> str:
        zones = self._zones()
        table = self._table() | {"estimate": np.asarray(self.estimate), "std": np.asarray(self.std)}
        heads = {key: in_zone(table[key].flat[: ROWS_SHOWN + 1], zones.get(key)) for key in table}
        return html_view(self._title(), self._summary(), heads)

    def _title(self) -> str:
        name = self._labels.name
        return f"Fit of {self._shape[0]} points{'' if name is None else f' of {name}'}"

    def _summary(self) -> dict[str, str]:
        estimate, widths = self._result("estimate"), self._result("bandwidth")
        violations = self._result("violated").sum()
        unit, step = ("", 1) if self._tick is None else unit_of_time(self._tick, widths.max())
        span = f"{widths.min() * step:.4g} to {widths.max() * step:.4g} {unit}"
        summary = {
            "noise": brief(self.noise),
            "found": str(self.findings),
            "method": brief(self.method),
            "estimate": f"{estimate.min():.4g} to {estimate.max():.4g},"
            f" with median std {np.median(self._result('std')):.3g}",
            "windows": f"{span.rstrip()} wide",
            "warning": violations and f"the noise's bounds are violated at {violations} points",
        }
        return {key: text for key, text in summary.items() if text}

    def _table(self) -> dict[str, NDArray[Any]]:
        """The data, column by column."""
        x, y = self._result("inputs")
        columns = map(Abscissa.inputs, self._axes, x.reshape(y.size, -1).T)
        return dict(zip(self._headings(), [*columns, y], strict=True))

    def _zones(self) -> dict[str, Zone]:
        pairs = zip(self._headings(), self._axes, strict=False)
        return {heading: axis.zone for heading, axis in pairs if axis.zone}

    def _headings(self) -> list[str]:
        """The caller's names for the columns of the data, made distinct."""
        count = len(self._axes)
        usual = ["x", "y"] if count == 1 else [*(f"x{k}" for k in range(count)), "y"]
        headings: list[str] = []
        for name, fallback in zip((*self._call.x_names, self._labels.name), usual, strict=True):
            heading = fallback if name is None else str(name)
            while heading in headings or heading in _RESULT_COLUMNS:
                heading += "_"
            headings.append(heading)
        return headings

    @property
    def _axes(self) -> tuple[Abscissa, ...]:
        space = self._call.space
        return (space,) if isinstance(space, Abscissa) else space.axes

    def _points(self, x: Any) -> tuple[Array, tuple[int, ...]]:
        name = self._call.x_names[0]
        if hasattr(type(x), "columns") and name in x.columns:
            x = x[name]
        points = self._call.space.floats(x)
        if points.ndim > 1:
            points = flat_column(points, "x")
        return points.reshape(-1), points.shape

    def _at_inputs(self, values: NDArray[Any], attrs: bool = True) -> Labelled:
        return self._labels.wrap(values.reshape(self._shape), attrs)

    def _at_points(self, x: ArrayLike, values: Array) -> Labelled:
        return labels_of_points(x, values.ndim, self._labels.name).wrap(values)

    def _ask(self, query: Callable[..., Answer], *arguments: object) -> Answer:
        with progress_bar(self._progress, delay=0.5):
            return query(*arguments)

    def _result(self, name: str) -> Any:
        return self._unpickled[name] if name in self._unpickled else _RESULTS[name](self._core)

    @property
    def _core(self) -> _core.Fit:
        """An unpickled fit runs again when it is first asked for more than it holds."""
        if self._fitted is None:
            x, y = self._result("inputs")
            points = x.reshape(y.size, -1)
            self._fitted = self._call.run(points, y, as_threads(None))
            stored, std = self._result("estimate"), self._result("std")
            if (abs(self._fitted.estimate - stored) > 0.1 * std + 1e-9 * abs(stored).max()).any():
                warnings.warn(
                    "this fit was stored by another release of locbayes: its results at the inputs "
                    "are the stored ones, and all others come from this release's fit to its data",
                    stacklevel=3,
                )
        return self._fitted

    def _state(self) -> State:
        results = {name: self._result(name) for name in _RESULTS if name != "jumps"}
        # Not every method looks for jumps.
        with contextlib.suppress(ValueError):
            results["jumps"] = self._result("jumps")
        return {"call": self._call, "results": results}

    @classmethod
    def _from_state(cls, state: State) -> Fit:
        fit = cls(None, state["call"])
        fit._unpickled = results = state["results"]
        for values in results.values():
            if isinstance(values, np.ndarray):
                read_only(values)
        return fit
