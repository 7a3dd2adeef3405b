"""Windows longer than a piece of a curve, from one fit to the means of short bins of all of it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, as_floats
from ._grid import Grid, cell_parameter
from ._grid_fit import GridFit
from ._labels import PLAIN
from .noise import Binomial, Gamma, Gaussian, NegativeBinomial, Poisson

_MOST_BINS = 2**16
# The laws under which the mean of the readings tells about all there is to know of f
_NAMES = ("auto", "gaussian", "poisson", "negative_binomial", "gamma", "binomial")
_LAWS = (Gaussian, Poisson, NegativeBinomial, Gamma, Binomial)


def bin_width(grid: Grid, axis: int, depth: int) -> int:
    """A power of two that divides `depth`, or 0 if the law is not served by means."""
    if not (grid.noise in _NAMES if isinstance(grid.noise, str) else isinstance(grid.noise, _LAWS)):
        return 0
    return min(1 << (grid.shape[axis] // _MOST_BINS).bit_length(), depth)


def bin_sums(grid: Grid, readings: Any, axis: int, width: int) -> Array:
    """Σ w·y and Σ w of each bin, along a new last axis. Counts become rates."""
    y = as_floats(readings, "array")
    weight = np.where(np.isnan(y), 0.0, 1.0 if grid.weights is None else grid.weights)
    if isinstance(grid.noise, Gaussian):
        for sd in cell_parameter(grid.noise).values():
            weight = weight / np.square(sd)
    total = np.where(weight > 0, y, 0) * weight
    if isinstance(grid.noise, Poisson | NegativeBinomial | Binomial):
        amount = grid.noise.trials if isinstance(grid.noise, Binomial) else grid.noise.exposure
        weight = weight * (1 if amount is None else amount)
    starts = np.arange(0, y.shape[axis], width)
    return np.stack([np.add.reduceat(part, starts, axis) for part in (total, weight)], axis=-1)


def fit_bins(sums: Array, grid: Grid, axis: int, threads: int) -> Array:
    """The estimate, std and bandwidth at the bins, one after another along `axis`."""
    total, weight = sums[..., 0], sums[..., 1]
    means = np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 0)
    bins = dataclasses.replace(grid, shape=means.shape, axes=(axis,), noise="auto", weights=weight)
    fit = GridFit(bins.run(_core.denoise, means, threads), bins, PLAIN)
    estimate = np.asarray(fit.estimate)
    # A straight line between two bins misses the curve by up to an eighth of its bend.
    bend = np.gradient(np.gradient(estimate, axis=axis), axis=axis)
    return np.concatenate([estimate, np.hypot(fit.std, bend / 8), fit.bandwidth], axis)


@dataclasses.dataclass(frozen=True)
class Coarse:
    """The fit of the bins, as one piece of the curve sees it."""

    tables: Array
    axis: int
    width: int
    # Of the piece along the axis, and of its overlap
    start: int
    depth: int

    def improve(self, own: Callable[[str], Array], name: str) -> Array:
        """One of the piece's `own` results, moved toward the coarse fit where that is better."""
        fine, fine_std = own("estimate"), own("std")
        estimate, std, bandwidth = (
            self._at_cells(table, fine.shape[self.axis])
            for table in np.split(self.tables, 3, self.axis)
        )
        bandwidth *= self.width
        with np.errstate(divide="ignore", invalid="ignore"):
            share = _ramp(bandwidth / self.depth, 0.25, 0.5)  # The windows outgrow the overlap,
            share *= _ramp(own("bandwidth") / self.width, 8, 16)  # the bins hide no detail,
            share *= _ramp(np.abs(estimate - fine) / fine_std, 5, 3)  # the two fits agree,
            share *= _ramp(std / fine_std, 3, 2)  # the means have lost little,
            share *= own("trend") == fine  # and there is no cycle for them to lose.
            values = own(name)
            targets = {"estimate": estimate, "trend": estimate, "std": std, "bandwidth": bandwidth}
            target = targets.get(name)
            if target is None:  # an end of the band
                target = estimate + (values - fine) * std / fine_std
            return np.where(share > 0, values + share * (target - values), values)

    def _at_cells(self, table: Array, cells: int) -> Array:
        place = (self.start + np.arange(cells) + 0.5) / self.width - 0.5
        below = place.astype(int).clip(0, table.shape[self.axis] - 2)
        table = np.moveaxis(table, self.axis, -1)
        values: Array = table[..., below] + (place - below) * np.diff(table)[..., below]
        return np.moveaxis(values, -1, self.axis)


def _ramp(values: Array, zero: float, one: float) -> Array:
    ramp: Array = np.clip((values - zero) / (one - zero), 0, 1)
    return ramp
