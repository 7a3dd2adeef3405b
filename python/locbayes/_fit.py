"""The result of `regress`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._abscissa import Abscissa, Length
from ._arrays import Array, flat_column, read_only
from ._call import Call
from ._changes import Changes
from ._columns import values_of
from ._cycles import Cycles
from ._findings import NoiseFindings
from ._jumps import Jumps
from ._labels import Labelled, Labels, labels_of_points
from ._methods import Method
from ._progress import progress_bar
from ._query import (
    BandKind,
    ValueKind,
    derivative_unit,
    read_count,
    read_level,
    read_order,
    read_seed,
)
from ._results import RESULTS, USUAL_LEVEL, from_store, to_store
from ._scalars import as_threads
from ._stored import State, Stored
from ._times import Zone, in_zone, unit_of_time
from ._view import ROWS_SHOWN, brief, html_view, text_view
from .noise import Law

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Answer = TypeVar("Answer")

_RESULT_COLUMNS = ("estimate", "std", "low", "high")


class Fit(Stored):
    """A fitted curve. Its results are read-only, and in the order, shape and kind of y."""

    _tick: np.timedelta64 | None = None
    _constraints: tuple[str, ...] = ()

    def __init__(self, core: _core.Fit | None, call: Call, progress: bool = False) -> None:
        self._fitted = core
        self._unpickled: State = {}
        self._call = call
        self._shape = call.shape
        self._constraints = call.constraints
        self._labels: Labels = call.labels
        self._progress = progress
        if isinstance(call.space, Abscissa):
            self._tick = call.space.tick

    @property
    def estimate(self) -> Labelled:
        """f at the inputs: the trend with its cycles."""
        return self._at_inputs(self._result("estimate"))

    @property
    def trend(self) -> Labelled:
        """The estimate without its cycles."""
        return self._at_inputs(self._result("trend"))

    @property
    def cycles(self) -> Cycles:
        """A mapping from each period to its part. With the trend, they add up to the estimate."""
        return Cycles(self._result("periods"), self._axes[0], self._cycle)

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

    def predict(
        self,
        x: ArrayLike,
        derivative: int = 0,
        kind: ValueKind = "curve",
        per: Length | None = None,
    ) -> Labelled:
        """f or a derivative at any points, in the kind of `x`. A curve goes on past the data.

        Parameters
        ----------
        x
            Points like those of the data. Times may be text, such as "2025-03-01", which is taken
            in the zone of the data unless it names an offset.
        derivative
            Its order, or 0 for f.
        kind
            "reading" gives the best guess at y, which also uses the noise that neighbours share.
        per
            The step of x to which a derivative refers, such as "1D". By default, the unit of x.
        """
        order = read_order(derivative, kind, ValueKind)
        unit = derivative_unit(per, order, self._call.space)
        points, shape = self._points(x)
        if kind == "reading":
            values = self._ask(self._core.predict_reading, points)
        else:
            values = self._ask(self._core.predict, points, order)
            values *= unit
        return self._at_points(x, values.reshape(shape))

    def noise_sd_at(self, x: ArrayLike) -> Labelled:
        """The standard deviation of the noise at any points, for a reading of weight 1."""
        points, shape = self._points(x)
        return self._at_points(x, self._ask(self._core.noise_sd_at, points).reshape(shape))

    def interval(
        self,
        x: ArrayLike | None = None,
        level: float = 0.95,
        kind: BandKind = "curve",
        derivative: int = 0,
        per: Length | None = None,
    ) -> tuple[Labelled, Labelled]:
        """(low, high): an interval at the inputs or at `x`. Past the data it widens.

        Parameters
        ----------
        x
            Points, as in `predict`, or None for the inputs.
        level
            The probability that the interval holds.
        kind
            "curve" holds f at each point, and "simultaneous" at all points in the span of the data
            at once. "reading" holds a new y: at an input it has the row's weight or exposure, and
            elsewhere the weight 1.
        derivative, per
            As in `predict`, for `kind="curve"`.
        """
        level = read_level(level)
        order = read_order(derivative, kind, BandKind)
        unit = derivative_unit(per, order, self._call.space)
        if order or kind == "simultaneous":
            self._require_curve("an interval of a derivative" if order else "a simultaneous band")
        points, shape = (None, self._shape) if x is None else self._points(x)
        if order:
            band = self._ask(self._core.derivative_interval, self._or_inputs(points), order, level)
            low, high = (end * unit for end in band)
        elif kind == "simultaneous":
            low, high = self._ask(self._core.simultaneous_interval, self._or_inputs(points), level)
        elif kind == "reading":
            low, high = self._ask(self._core.reading_interval, points, level)
        elif points is not None:
            low, high = self._ask(self._core.interval, points, level)
        elif level == USUAL_LEVEL and "interval" in self._unpickled:
            low, high = map(np.copy, self._result("interval"))
        else:
            low, high = self._ask(self._core.interval, None, level)
            if self._unpickled:  # Another release may have stored the estimate.
                estimate = self._result("estimate")
                low, high = np.minimum(low, estimate), np.maximum(high, estimate)
        if x is None:
            return self._at_inputs(low, attrs=not order), self._at_inputs(high, attrs=not order)
        return self._at_points(x, low.reshape(shape)), self._at_points(x, high.reshape(shape))

    def draws(self, x: ArrayLike, n: int, seed: int | np.random.Generator | None = None) -> Array:
        """`n` curves from the posterior of f, as an array of shape (n, len(x)).

        They give an error bar to anything that follows from the curve, such as a peak's place or
        an area. One call returns at most 10⁸ values. The same `seed` gives the same curves.
        """
        self._require_curve("draws()")
        points, shape = self._points(x)
        count = read_count(n, points.size)
        return self._ask(self._core.draws, points, count, read_seed(seed)).reshape(count, *shape)

    def coefficients(self, x: ArrayLike) -> Array:
        """θ̂ at each point, along a last axis: the coefficients of ((x − x₀)/h)^p from p = 0."""
        points, shape = self._points(x)
        theta = self._ask(self._core.coefficients, points)
        return theta.reshape(*shape, theta.size * self._core.dimensions // max(points.size, 1))

    def jumps(self) -> Jumps:
        """Where the trend jumps, by how much, and how surely. Only `Tilings` looks for jumps."""
        return Jumps._from_rows(self._result("jumps"), self._axes[0])

    def changes(self) -> Changes:
        """Where the level, the slope or the spread changes, and how surely."""
        self._require_curve("changes()")
        return Changes._from_rows(np.reshape(self._ask(self._core.changes), (-1, 3)), self._axes[0])

    def to_frame(self, level: float = 0.95) -> Any:
        """A data frame of the data, then estimate, std, and the interval from low to high.

        It is Polars' if the data were, and otherwise pandas', with the index of the data.
        """
        results = map(np.asarray, (self.estimate, self.std, *self.interval(level=level)))
        table = self._table() | dict(zip(_RESULT_COLUMNS, results, strict=True))
        return self._labels.frame(table, self._zones())

    def plot(self, ax: Axes | Sequence[Axes] | None = None, what: str = "fit", **style: Any) -> Any:
        """Draw the fit, and return the axes. Needs matplotlib.

        Parameters
        ----------
        ax
            By default, those of a new figure. For "parts", one for each panel, or one to divide.
        what
            "fit" shows the data, the estimate, its 95% band, jumps and outliers. "parts" shows the
            trend, each cycle and the residuals in stacked panels, and returns an array of axes.
        style
            For the curve, as in matplotlib's `plot`: `color`, `label`, `lw`, `alpha` and so on.
        """
        from ._plot_curve import plot_curve
        from ._plot_parts import plot_parts

        if what not in ("fit", "parts"):
            raise ValueError(f'what is {what!r}: give "fit", or "parts" for the trend and cycles')
        plot = plot_curve if what == "fit" else plot_parts
        return plot(self._core, self._call, ax, style)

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
            "shape": " and ".join(self._constraints),
            "estimate": f"{estimate.min():.4g} to {estimate.max():.4g},"
            f" with median std {np.median(self._result('std')):.3g}",
            "cycles": self.cycles and self.cycles._listed(),
            "windows": f"{span.rstrip()} wide",
            "warning": violations and f"the noise's bounds are violated at {violations} points",
        }
        return {key: text for key, text in summary.items() if text}

    def _table(self) -> dict[str, NDArray[Any]]:
        """The data, column by column."""
        x, y = self._result("inputs")
        columns = map(values_of, self._axes, x.reshape(y.size, -1).T)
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
    def _axes(self) -> tuple[Any, ...]:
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

    def _or_inputs(self, points: Array | None) -> Array:
        return self._result("inputs")[0] if points is None else points

    def _cycle(self, index: int) -> Labelled:
        part = self._unpickled["cycles"][index] if self._unpickled else self._core.cycle(index)
        return self._at_inputs(read_only(part))

    def _require_curve(self, what: str) -> None:
        if len(self._axes) > 1:
            raise ValueError(
                f"{what} is for curves only, and x has {len(self._axes)} columns:"
                " fit y to one of them"
            )

    def _at_inputs(self, values: NDArray[Any], attrs: bool = True) -> Labelled:
        return self._labels.wrap(values.reshape(self._shape), attrs)

    def _at_points(self, x: ArrayLike, values: Array) -> Labelled:
        return labels_of_points(x, values.ndim, self._labels.name).wrap(values)

    def _ask(self, query: Callable[..., Answer], *arguments: object) -> Answer:
        with progress_bar(self._progress, delay=0.5):
            return query(*arguments)

    def _result(self, name: str) -> Any:
        return self._unpickled[name] if name in self._unpickled else RESULTS[name](self._core)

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
        return {"call": self._call, "results": to_store(self._result)}

    @classmethod
    def _from_state(cls, state: State) -> Fit:
        fit = cls(None, state["call"])
        fit._unpickled = from_store(state["results"])
        return fit
