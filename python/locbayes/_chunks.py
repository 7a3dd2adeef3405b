"""Denoises a Dask array in overlapping chunks, with one estimate of the noise for all of them.

Chunks are joined into pieces for the work. On a picture, a cell's estimate depends only on the
cells near it, so each piece drops its overlap and matches its neighbours. A curve's windows have no
limit, so its pieces fade into each other, and take their longest from a coarse fit of the whole.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._coarse_curve import Coarse, bin_sums, bin_width, fit_bins
from ._extras import optional
from ._grid import Grid, cell_parameter
from ._grid_fit import GridFit
from ._labels import PLAIN
from ._methods import Tilings
from ._scalars import as_threads
from .noise import Gaussian, Law

# Chunks are joined only up to so many cells.
_PIECE_CELLS = 2**21
_CURVE_OVERLAP_DOUBLINGS = (13, 18)
_SAME_IN_ANY_WINDOW = ("noise_sd", "violated")


class Chunks:
    def __init__(self, array: Any, grid: Grid, threads: int | None) -> None:
        self._dask = dask = optional("dask.array", extra="dask")
        self._graphs = optional("dask.graph_manipulation", extra="dask")
        if np.isnan(array.shape).any():
            raise ValueError("array has chunks of unknown size: call compute_chunk_sizes() first")
        self.array, self._grid = array, grid
        # Dask already runs a chunk on each core.
        self._threads = as_threads(1 if threads is None else threads)
        self._long = tuple(axis for axis in grid.axes if grid.shape[axis] > 1)
        self._pieces, self._depth = self._divide()
        # Tasks carry the settings alone, and get the arrays among them by the piece.
        self._settings = dataclasses.replace(
            grid, noise=grid.law(lambda _: np.ones(1)), weights=None
        )
        extras = [
            *cell_parameter(grid.noise).values(),
            *([] if grid.weights is None else [grid.weights]),
        ]
        series_chunks = {axis: self._pieces[axis] for axis in grid.others}
        layers = [array] + [
            dask.broadcast_to(dask.asarray(extra), grid.shape).rechunk(array.chunks)
            for extra in extras
        ]
        layers = [layer.rechunk(series_chunks, method="tasks") for layer in layers]
        self._samples = [self._sample(layer) for layer in layers]
        shared = self._samples if self._depth else []
        self._coarse = self._fit_coarsely(layers)
        first = shared if self._coarse is None else [*shared, self._coarse[0]]
        wide = [self._widen(layer, first, self._long) for layer in layers]
        self._fits = dask.map_blocks(
            _Task(self._settings, len(layers), self._threads),
            *wide,
            *shared,
            chunks=wide[0].chunks,
            meta=np.empty((0,) * array.ndim),
        )

    def table(self, name: str, level: float = 0.95) -> Any:
        """One result for each cell."""
        meta = np.empty((0,) * self.array.ndim, bool if name == "violated" else float)
        if self._coarse is None or name in _SAME_IN_ANY_WINDOW:
            values = self._fits.map_blocks(_read, name, level, meta=meta)
        else:
            values = self._improved(name, level, *self._coarse)
        if len(self._long) > 1 or name == "violated" or not self._depth:
            values = values.map_blocks(
                _trim, self._depth, values.numblocks, chunks=self._pieces, meta=meta
            )
        else:
            (axis,) = self._long
            shape = (axis, self._depth[axis], values.numblocks[axis])
            faded = self._dask.overlap.overlap(
                values.map_blocks(_fade, *shape, meta=meta), self._depth, "none"
            )
            values = faded.map_blocks(_fold, *shape, chunks=self._pieces, meta=meta)
        return values.rechunk(self.array.chunks, method="tasks")

    def noise(self, noise_sd: Any) -> Law:
        given = self._grid.noise
        if cell_parameter(given) and not isinstance(given, str):
            return given
        layers = self._dask.compute(*self._samples)
        law = _fit(self._settings, layers, self._threads).noise
        varies = isinstance(law, Gaussian) and getattr(law.sd, "ndim", 0) == self.array.ndim
        return Gaussian(noise_sd) if varies else law

    def _divide(self) -> tuple[tuple[tuple[int, ...], ...], dict[int, int]]:
        """The pieces' sizes, and their overlap along each axis that has several."""
        pieces, depths = list(self.array.chunks), {}
        if (channel := self._grid.channel_axis) is not None:
            pieces[channel] = (self.array.shape[channel],)
        elif self.array.ndim == 3 and self._grid.axes == (0, 1) and {3, 4} & set(pieces[2]):
            # The core would take such a piece for colour.
            pieces[2] = (1,) * self.array.shape[2]
        for axis in self._long:
            sizes, extent = pieces[axis], self.array.shape[axis]
            if len(sizes) == 1:
                continue
            if not isinstance(self._grid.method, Tilings):
                raise ValueError(
                    f"only Tilings smooths across chunks, and axis {axis} has {len(sizes)}:"
                    f" join them with rechunk({{{axis}: -1}})"
                )
            room = _PIECE_CELLS / math.prod(map(max, pieces))
            if len(self._long) == 1:
                # Powers of two give a piece the same candidate cuts as the whole curve has.
                longest = max(sizes) * max(room / 8, 1)
                depth = 2 ** int(np.clip(np.log2(longest), *_CURVE_OVERLAP_DOUBLINGS))
                (sizes,) = self._dask.core.normalize_chunks(2 * depth, (extent,))
            else:
                depth = _core.overlap(len(self._long))
                if room >= 2:
                    sizes = tuple(sum(sizes[k : k + 2]) for k in range(0, len(sizes), 2))
            pieces[axis] = _joined(sizes, 2 * depth)
            if len(pieces[axis]) > 1:
                depths[axis] = depth
        return tuple(pieces), depths

    def _widen(self, layer: Any, first: list[Any], axes: tuple[int, ...]) -> Any:
        """`layer` in pieces with their overlap along `axes`, read only once `first` is computed.

        Dask keeps a chunk until its last use, and with shared reads whole rows of them pile up. So
        each strip of the overlap comes from a read of its own, which `bind` makes.
        """
        if not axes:
            return self._graphs.bind(layer, first) if first else layer
        axis, others = axes[0], axes[1:]
        if axis not in self._depth:
            return self._widen(layer, first, others).rechunk({axis: -1}, method="tasks")
        below, own, above = (self._widen(layer, first, others) for _ in range(3))
        depth, parts, sizes = self._depth[axis], [], []
        for start, end in itertools.pairwise(np.cumsum((0, *self._pieces[axis])).tolist()):
            low, high = max(start - depth, 0), min(end + depth, layer.shape[axis])
            spans = (below, low, start), (own, start, end), (above, end, high)
            parts += [_span(read, axis, a, b) for read, a, b in spans if a < b]
            sizes.append(high - low)
        return self._dask.concatenate(parts, axis).rechunk({axis: tuple(sizes)}, method="tasks")

    def _sample(self, layer: Any) -> Any:
        """The cells from which the noise is estimated, in one chunk for each group of series."""
        extents = tuple(layer.shape[axis] for axis in self._long)
        for axis, indices in zip(self._long, _core.survey_cells(extents), strict=True):
            runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
            parts = [_span(layer, axis, run[0], run[-1] + 1) for run in runs]
            layer = self._dask.concatenate(parts, axis)
        # A view would keep its whole chunk in memory.
        layer = layer.map_blocks(methodcaller("copy"), meta=layer._meta)
        return layer.rechunk(dict.fromkeys(self._long, -1), method="tasks")

    def _fit_coarsely(self, layers: list[Any]) -> tuple[Any, int] | None:
        """For a curve in pieces: the fit of its bins, and their width."""
        if len(self._long) > 1 or not self._depth:
            return None
        ((axis, depth),) = self._depth.items()
        width = bin_width(self._grid, axis, depth)
        if not width:
            return None
        bins = list(self._pieces)
        bins[axis] = tuple(-(-size // width) for size in bins[axis])
        meta = np.empty((0,) * (len(bins) + 1))
        sums = self._dask.map_blocks(
            partial(_sum_bins, self._settings, axis, width),
            *(layer.rechunk(self._pieces, method="tasks") for layer in layers),
            new_axis=len(bins),
            chunks=(*bins, (2,)),
            meta=meta,
        ).rechunk({axis: -1}, method="tasks")
        fit = partial(fit_bins, grid=self._settings, axis=axis, threads=self._threads)
        bins[axis] = (3 * sum(bins[axis]),)
        return sums.map_blocks(
            fit, drop_axis=len(bins), chunks=tuple(bins), meta=meta.sum(0)
        ), width

    def _improved(self, name: str, level: float, tables: Any, width: int) -> Any:
        ((axis, depth),) = self._depth.items()
        starts = [max(start - depth, 0) for start in itertools.accumulate((0, *self._pieces[axis]))]
        coarse = partial(Coarse, axis=axis, width=width, depth=depth)

        def read(fit: GridFit, tables: Any, block_id: Any = None) -> NDArray[Any]:
            piece = coarse(tables, start=starts[block_id[axis]])
            return piece.improve(lambda own: _read(fit, own, level), name)

        return self._fits.map_blocks(read, tables, chunks=self._fits.chunks, meta=self._fits._meta)


def _joined(sizes: Sequence[int], least: int) -> tuple[int, ...]:
    """Sums of neighbouring `sizes` that are at least so large, if all together are."""
    joined = [0]
    for size in sizes:
        joined += [0] * (joined[-1] >= least)
        joined[-1] += size
    if len(joined) > 1 and joined[-1] < least:
        joined[-2:] = [sum(joined[-2:])]
    return tuple(joined)


def _span(layer: Any, axis: int, start: int, end: int) -> Any:
    return layer[(*(slice(None),) * axis, slice(start, end))]


def _for_chunk(settings: Grid, layers: Sequence[Any]) -> Grid:
    """`layers` are the readings, then the law's array if it has one, then any weights."""
    weighted = len(layers) > 1 + len(cell_parameter(settings.noise))
    return dataclasses.replace(
        settings,
        shape=layers[0].shape,
        noise=settings.law(lambda _: layers[1]),
        weights=np.asarray(layers[-1], float) if weighted else None,
    )


def _fit(
    settings: Grid, layers: Sequence[Any], threads: int, survey: _core.NoiseSurvey | None = None
) -> GridFit:
    grid = _for_chunk(settings, layers)
    return GridFit(grid.run(_core.denoise, layers[0], threads, survey), grid, PLAIN)


@dataclasses.dataclass(frozen=True)
class _Task:
    """Fits one chunk. Its blocks are the layers, and then perhaps their samples."""

    settings: Grid
    layers: int
    threads: int

    def __call__(self, *blocks: Any) -> GridFit:
        layers, samples = blocks[: self.layers], blocks[self.layers :]
        survey = None
        if samples:
            survey = _for_chunk(self.settings, samples).run(
                _core.survey_noise, samples[0], self.threads
            )
        return _fit(self.settings, layers, self.threads, survey)


def _read(fit: GridFit, name: str, level: float) -> NDArray[Any]:
    ends = ("low", "high")
    return np.asarray(
        fit.interval(level=level)[ends.index(name)] if name in ends else getattr(fit, name)
    )


def _sum_bins(settings: Grid, axis: int, width: int, *layers: Any) -> NDArray[Any]:
    return bin_sums(_for_chunk(settings, layers), layers[0], axis, width)


def _trim(
    values: NDArray[Any], depth: dict[int, int], counts: tuple[int, ...], block_id: Any = None
) -> NDArray[Any]:
    kept = [slice(None)] * values.ndim
    for axis, cells in depth.items():
        place = block_id[axis]
        kept[axis] = slice(
            cells if place > 0 else None, -cells if place + 1 < counts[axis] else None
        )
    return values[tuple(kept)].copy()


def _fade(
    values: NDArray[Any], axis: int, depth: int, count: int, block_id: Any = None
) -> NDArray[Any]:
    """Tapers both overlaps, so that the tapers of two neighbours add up to 1."""
    faded = np.moveaxis(values.copy(), axis, -1)
    rise = np.sin(np.pi / 2 * (np.arange(2 * depth) + 0.5) / (2 * depth)) ** 2
    if block_id[axis] > 0:
        faded[..., : 2 * depth] *= rise
    if block_id[axis] + 1 < count:
        faded[..., -2 * depth :] *= rise[::-1]
    return np.moveaxis(faded, -1, axis)


def _fold(
    values: NDArray[Any], axis: int, depth: int, count: int, block_id: Any = None
) -> NDArray[Any]:
    """Adds what each neighbour says of this chunk, which lies just beyond this chunk's overlap."""
    wide = np.moveaxis(values, axis, -1)
    before, after = block_id[axis] > 0, block_id[axis] + 1 < count
    own = wide[..., 2 * depth * before : wide.shape[-1] - 2 * depth * after].copy()
    if before:
        own[..., :depth] += wide[..., :depth]
    if after:
        own[..., -depth:] += wide[..., -depth:]
    return np.moveaxis(own, -1, axis)
