"""The result of `denoise` on an array of several axes."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, noise
from ._abscissa import Abscissa, Length
from ._arrays import Array, read_only
from ._call import Call
from ._cycles import Cycles, shared_periods
from ._findings import NoiseFindings
from ._fit import Fit
from ._grid import Grid
from ._interpolate import interpolate
from ._jumps import Jumps
from ._labels import PLAIN, Labelled, Labels, PandasLabels, XarrayLabels
from ._picture_readings import Readings, reading_band
from ._query import BandKind, ValueKind, derivative_unit, read_level, read_order
from ._scattered import ScatteredFit
from ._stored import State
from ._times import Zone
from ._view import ROWS_SHOWN, html_view
from .noise import Law

_TABLES = ("estimate", "std", "bandwidth", "noise_sd")
_ESTIMATED = ("sd", "half_width", "df", "scale", "shape", "dispersion")


def _extent(finding: float | tuple[float, ...] | None) -> float:
    if isinstance(finding, tuple):
        return len(finding)
    return -1 if finding is None else abs(finding)


class GridFit(Fit):
    """A fitted picture, volume or stack of series.

    Results for each cell are read-only, and in the shape and kind of the array. A point has one
    coordinate for each smoothed axis, counted in cells. Results at points hold every series: the
    points' shape stands where the first smoothed axis stood.
    """

    def __init__(
        self,
        core: _core.Denoised | None,
        grid: Grid,
        labels: Labels,
        progress: bool = False,
        readings: Readings | None = None,
    ) -> None:
        self._readings = readings
        self._denoised = core
        self._known: State = {}
        self._grid = grid
        self._shape = grid.shape
        self._labels = labels
        self._progress = progress

    @property
    def noise(self) -> Law:
        """The noise law, with every parameter filled in.

        With several series, a parameter that was estimated is an array with one value for each.
        If "auto" chose different laws for them, this is the Gaussian with each cell's `noise_sd`.
        """
        laws, grid = self._result("laws"), self._grid
        if len({type(law) for law in laws}) > 1:
            return noise.Gaussian(self._result("noise_sd"))
        given = {} if isinstance(grid.noise, str) else vars(grid.noise)
        merged = {}
        for name in vars(laws[0]):
            values = [getattr(law, name) for law in laws]
            if any(isinstance(value, np.ndarray) for value in values):
                cells = math.prod(grid.extents)
                merged[name] = grid.by_cell([np.broadcast_to(value, cells) for value in values])
            elif grid.others and given.get(name) is None and name in _ESTIMATED:
                merged[name] = np.reshape(values, grid.series_shape)
        law: Law = dataclasses.replace(laws[0], **merged)
        return law

    @property
    def findings(self) -> NoiseFindings:
        """The most that was found in any series. Outliers are positions in the flattened array."""
        found: list[NoiseFindings] = self._result("findings")
        grid = self._grid
        steps = np.cumprod((1, *grid.shape[:0:-1]))[::-1]
        outliers = [
            np.dot(index, steps[list(grid.others)]).astype(np.intp)
            + steps[list(grid.axes)] @ np.unravel_index(each.outliers, grid.extents)
            for index, each in zip(np.ndindex(grid.series_shape), found, strict=True)
        ]
        names = vars(found[0]).keys() - {"outliers"}
        most = {name: max((getattr(each, name) for each in found), key=_extent) for name in names}
        return NoiseFindings(**most, outliers=read_only(np.sort(np.concatenate(outliers))))

    @property
    def cycles(self) -> Cycles:
        """The cycles of a stack of curves. A part is 0 in a series that lacks that cycle.

        Periods within about 1% of each other count as one. A picture has no cycles.
        """
        return Cycles(sorted(set(self._result("periods").values())), Abscissa(), self._cycle)

    @property
    def residuals(self) -> Labelled:
        """y less the estimate. A count is first divided by its exposure or its trials."""
        if self._grid.is_picture:
            return self._at_inputs(self._result("residuals"))
        by_series = [fit.residuals for fit in self._series_fits()]
        return self._at_inputs(read_only(self._grid.by_cell(by_series)))

    def noise_sd_at(self, x: ArrayLike) -> Labelled:
        """The standard deviation of the noise at any points."""
        if self._grid.is_picture:
            return self._between_cells(self._result("noise_sd"), x, False)
        return self._from_series(x, lambda fit: fit.noise_sd_at(x))

    def series(self, *index: int) -> Fit:
        """The fit of one series, by its index along the axes that were not smoothed.

        It is what `regress` gives on the cells' coordinates, so it has `jumps()` and `plot()`.
        Pictures under `Tilings` have none.
        """
        grid = self._grid
        if grid.is_picture:
            raise ValueError(
                "Tilings on two axes or more has results at the cells only: index them"
            )
        numbers = np.arange(math.prod(grid.series_shape)).reshape(grid.series_shape)
        if len(index) != numbers.ndim:
            raise ValueError(f"give an index into the shape {numbers.shape}, got {index}")
        return self._series_fit(int(numbers[index]))

    def predict(
        self,
        x: ArrayLike,
        derivative: int = 0,
        kind: ValueKind = "curve",
        per: Length | None = None,
    ) -> Labelled:
        """f at any points, or a derivative: on several axes the gradient, along a last axis.

        Under `Tilings` on several axes it is linear between the cells. Outside the grid a curve
        goes on, and a picture keeps its value at the edge. `kind` and `per` are as in `Fit`.
        """
        order = read_order(derivative, kind, ValueKind)
        if not self._grid.is_picture:
            return self._from_series(x, lambda fit: fit.predict(x, order, kind, per))
        derivative_unit(per, order, self._grid.space)
        if order > 1:
            raise ValueError(f"derivative must be 0, or 1 for the gradient, got {order}")
        return self._between_cells(self._result("estimate"), x, order == 1)

    def interval(
        self,
        x: ArrayLike | None = None,
        level: float = 0.95,
        kind: BandKind = "curve",
        derivative: int = 0,
        per: Length | None = None,
    ) -> tuple[Labelled, Labelled]:
        """(low, high): an interval at the cells or at `x`, for each series as in `Fit`.

        A picture under `Tilings` has only pointwise intervals, of f and of a reading.
        """
        level, order = read_level(level), read_order(derivative, kind, BandKind)
        derivative_unit(per, order, self._grid.space)
        if order:
            self._refuse_picture("interval of a derivative", "leave out derivative")
        if kind == "simultaneous":
            self._refuse_picture(f"interval of kind {kind!r}", "leave out kind")

        def ask(fit: Fit) -> tuple[Array, Array]:
            return fit.interval(x, level, kind, order, per)

        if self._grid.is_picture:
            band = self._reading_band(level) if kind == "reading" else self._band(level)
            low, high = (
                self._at_inputs(end) if x is None else self._between_cells(end, x, False)
                for end in band
            )
        elif x is None:
            band = self._band_by_series(ask) if order or kind != "curve" else self._band(level)
            low, high = (self._at_inputs(end, attrs=not order) for end in band)
        else:
            both = self._from_series(x, lambda fit: np.stack(ask(fit), axis=-1))
            low, high = both[..., 0], both[..., 1]
        return low, high

    def coefficients(self, x: ArrayLike) -> Array:
        """θ̂ at each point, along a last axis. `Tilings` has none."""
        if self._grid.is_picture:
            raise ValueError("Tilings has no one polynomial at a point: choose Window or Lepski")
        return self._from_series(x, lambda fit: fit.coefficients(x))

    def jumps(self) -> Jumps:
        """Only a curve has jumps. For one series of a stack, ask `series(i).jumps()`."""
        raise ValueError("only a curve has jumps: for one series of a stack, ask series(i).jumps()")

    def plot(self, ax: Any = None, what: str = "estimate", **style: Any) -> Any:
        """Draw the estimate, its uncertainty, its window sizes or the noise. Needs matplotlib.

        `what` is "estimate", "std", "bandwidth" or "noise_sd". Of a volume it draws the middle
        slice, and of a stack the middle picture. `style` goes to matplotlib's `imshow`.
        """
        from ._plot_picture import plot_picture

        if what == "parts":
            self._require_curve('plot(what="parts")')
        what = "estimate" if what == "fit" else what
        if what not in _TABLES:
            raise ValueError(f"what must be one of {_TABLES}, got {what!r}")
        return plot_picture(self._result(what), self._grid.axes, what, ax, style)

    def _repr_html_(self) -> str:
        heads = {name: self._result(name).flat[: ROWS_SHOWN + 1] for name in ("estimate", "std")}
        return html_view(self._title(), self._summary(), heads)

    def _title(self) -> str:
        name, grid = self._labels.name, self._grid
        stack = f"{math.prod(grid.series_shape)} series of " if grid.others else ""
        cells = " × ".join(map(str, grid.extents))
        return f"Fit of {stack}{cells} cells{'' if name is None else f' of {name}'}"

    def _summary(self) -> dict[str, str]:
        kinds = sorted({type(law).__name__ for law in self._result("laws")})
        return super()._summary() | ({"noise": ", ".join(kinds)} if len(kinds) > 1 else {})

    def _table(self) -> dict[str, NDArray[Any]]:
        """The cells' coordinates, unless the frame's index holds them."""
        if isinstance(self._labels, PandasLabels | XarrayLabels):
            return {}
        return {f"x{axis}": along for axis, along in enumerate(np.indices(self._shape))}

    def _zones(self) -> dict[str, Zone]:
        return {}

    def _cycle(self, index: int) -> Labelled:
        shared, period = self._result("periods"), list(self.cycles)[index]
        parts = np.zeros((math.prod(self._grid.series_shape), *self._grid.extents))
        for part, fit in zip(parts, self._series_fits(), strict=True):
            part += sum(fit.cycles[own] for own in fit.cycles if shared[own] == period)
        return self._at_inputs(read_only(self._grid.by_cell(parts)))

    def _require_curve(self, what: str) -> None:
        raise ValueError(f"{what} is for one curve: of a stack of curves, ask series(i).{what}")

    def _result(self, name: str) -> Any:
        if name not in self._known:
            self._known[name] = self._work_out(name)
        return self._known[name]

    def _work_out(self, name: str) -> Any:
        core, grid = self._denoised, self._grid
        numbers = range(math.prod(grid.series_shape))
        if name == "method":
            return grid.method if grid.is_picture else self._series_fit(0).method
        if name == "periods":  # those of every series, each with the one that stands for it
            curves = self._series_fits() if len(grid.axes) == 1 else ()
            return shared_periods([period for fit in curves for period in fit._result("periods")])
        if name == "trend":
            if not self._result("periods"):
                return self._result("estimate")
            return read_only(grid.by_cell([fit.trend for fit in self._series_fits()]))
        if name == "violated":
            if grid.is_picture:
                return np.broadcast_to(False, grid.shape)
            return read_only(grid.by_cell([fit.violated for fit in self._series_fits()]))
        if name == "residuals":
            if self._readings is None or not self._readings.are_intact():
                raise ValueError(
                    "the fit no longer has its readings, as it was stored without them or a large"
                    " array has changed since: subtract the estimate from the array, or fit again"
                )
            return read_only(self._rates(self._readings.floats()) - self._result("estimate"))
        assert core is not None  # A pickle holds all the rest.
        if name == "limits":
            return core.limits()
        if name == "laws":
            return [Law._from_core(core.noise(number)) for number in numbers]
        if name == "findings":
            return [NoiseFindings._from_core(core.findings(number)) for number in numbers]
        return read_only(self._ask(getattr(core, name))).reshape(grid.shape)

    def _band(self, level: float) -> tuple[Array, Array]:
        if self._grid.is_picture:
            low, high = _normal_band(
                self._result("estimate"), self._result("std"), self._result("limits"), level
            )
        elif self._denoised is not None:
            low, high = self._ask(self._denoised.interval, level)
        else:
            return self._band_by_series(lambda fit: fit.interval(None, level))
        return low.reshape(self._shape), high.reshape(self._shape)

    def _rates(self, readings: Any) -> Any:
        law = self._grid.noise
        with np.errstate(invalid="ignore"):
            return readings if isinstance(law, str) else readings / law._divisor()

    def _reading_band(self, level: float) -> tuple[Array, Array]:
        tables = (self._result(name) for name in ("estimate", "std", "noise_sd", "residuals"))
        estimate, std, noise_sd, residuals = tables
        low, high = reading_band(estimate, std, noise_sd, residuals, level)
        return np.clip(low, *self._result("limits")), np.clip(high, *self._result("limits"))

    def _band_by_series(self, ask: Callable[[Fit], tuple[Array, Array]]) -> tuple[Array, Array]:
        bands = map(ask, self._series_fits())
        low, high = map(self._grid.by_cell, zip(*bands, strict=True))
        return low.reshape(self._shape), high.reshape(self._shape)

    def _refuse_picture(self, what: str, remedy: str) -> None:
        if self._grid.is_picture:
            raise ValueError(f"Tilings on two axes or more has no {what}: {remedy}")

    def _series_fit(self, number: int) -> Fit:
        if self._denoised is None:
            stored: Fit = self._known["series"][number]
            return stored
        grid = self._grid
        index = np.unravel_index(number, grid.series_shape)

        def own(values: Any) -> Array:
            return np.ravel(grid.by_series(values)[index])

        call = Call(
            grid.space,
            (None,) * len(grid.axes),
            (math.prod(grid.extents),),
            PLAIN,
            grid.law(own),
            grid.method,
            None if grid.weights is None else own(grid.weights),
            periods=None,
        )
        kind = Fit if len(grid.axes) == 1 else ScatteredFit
        return kind(self._denoised.series_fit(number), call, self._progress)

    def _series_fits(self) -> Iterator[Fit]:
        return map(self._series_fit, range(math.prod(self._grid.series_shape)))

    def _from_series(self, x: ArrayLike, ask: Callable[[Fit], Any]) -> Array:
        answers = np.array([ask(fit) for fit in self._series_fits()])
        answers = answers.reshape(self._grid.series_shape + answers.shape[1:])
        return self._among_series(answers, np.ndim(x) - (len(self._grid.axes) > 1))

    def _between_cells(self, table: Array, x: ArrayLike, gradient: bool) -> Array:
        points = self._grid.space.floats(x)
        values = interpolate(self._grid.by_series(table), points, gradient)
        return self._among_series(values, points.ndim - 1)

    def _among_series(self, values: Array, point_axes: int) -> Array:
        """Moves the axes of the points from behind those of the series to their own place."""
        span = np.arange(point_axes)
        return np.moveaxis(values, len(self._grid.others) + span, self._grid.axes[0] + span)

    def _state(self) -> State:
        results = {name: self._result(name) for name in (*_TABLES, "laws", "findings", "limits")}
        if not self._grid.is_picture:
            results["series"] = list(self._series_fits())
        elif "residuals" in self._known or (self._readings and self._readings.are_intact()):
            results["residuals"] = self._result("residuals")
        return {"grid": self._grid, "labels": self._labels, "results": results}

    @classmethod
    def _from_state(cls, state: State) -> GridFit:
        fit = cls(None, state["grid"], state["labels"])
        fit._known = state["results"]
        for name in fit._known.keys() & {*_TABLES, "residuals"}:
            read_only(fit._known[name])
        return fit


def _normal_band(
    estimate: Array, std: Array, limits: tuple[float, float], level: float
) -> tuple[Array, Array]:
    """The interval of a picture, from what a pickle holds too."""
    from statistics import NormalDist

    half = NormalDist().inv_cdf((1 + level) / 2) * std
    return np.clip(estimate - half, *limits), np.clip(estimate + half, *limits)
