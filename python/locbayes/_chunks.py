"""Denoises a Dask array in overlapping chunks, with one estimate of the noise for all of them.

On a picture, a cell's estimate depends only on the cells near it, so each chunk drops its overlap
and matches its neighbours. A curve's windows have no limit, so its chunks fade into each other.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._extras import optional
from ._grid import Grid, cell_parameter
from ._grid_fit import GridFit
from ._labels import PLAIN
from ._methods import Tilings
from ._scalars import as_threads
from .noise import Gaussian, Law

_CURVE_OVERLAP_DOUBLINGS = (13, 18)


class Chunks:
    def __init__(self, array: Any, grid: Grid, threads: int | None) -> None:
        self._dask = dask = optional("dask.array", extra="dask")
        if np.isnan(array.shape).any():
            raise ValueError("array has chunks of unknown size: call compute_chunk_sizes() first")
        self.array, self._grid = array, grid
        # Dask already runs a chunk on each core.
        self._threads = as_threads(1 if threads is None else threads)
        self._long = tuple(axis for axis in grid.axes if grid.shape[axis] > 1)
        chunks, self._depth = self._divide()
        extras = [
            *cell_parameter(grid.noise).values(),
            *([] if grid.weights is None else [grid.weights]),
        ]
        layers = [array, *(dask.broadcast_to(dask.asarray(extra), grid.shape) for extra in extras)]
        layers = [layer.rechunk(chunks) for layer in layers]
        self._samples = [self._sample(layer) for layer in layers]
        wide = [self._widen(layer) for layer in layers] if any(self._depth.values()) else layers
        self._chunks = layers[0].chunks
        # Tasks carry the settings alone, and get the arrays among them by the chunk.
        self._settings = dataclasses.replace(
            grid, noise=grid.law(lambda _: np.ones(1)), weights=None
        )
        shared = self._samples if any(self._depth.values()) else []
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
        values = self._fits.map_blocks(_read, name, level, meta=meta)
        if len(self._long) > 1 or name == "violated" or not any(self._depth.values()):
            values = values.map_blocks(
                _trim, self._depth, values.numblocks, chunks=self._chunks, meta=meta
            )
        else:
            (axis,) = self._long
            shape = (axis, self._depth[axis], values.numblocks[axis])
            faded = self._dask.overlap.overlap(
                values.map_blocks(_fade, *shape, meta=meta), self._depth, "none"
            )
            values = faded.map_blocks(_fold, *shape, chunks=self._chunks, meta=meta)
        return values.rechunk(self.array.chunks)

    def noise(self, noise_sd: Any) -> Law:
        given = self._grid.noise
        if cell_parameter(given) and not isinstance(given, str):
            return given
        layers = self._dask.compute(*self._samples)
        law = _fit(self._settings, layers, self._threads).noise
        varies = isinstance(law, Gaussian) and getattr(law.sd, "ndim", 0) == self.array.ndim
        return Gaussian(noise_sd) if varies else law

    def _divide(self) -> tuple[list[tuple[int, ...]], dict[int, int]]:
        """The chunks to work in, and their overlap along each axis."""
        chunks, depths = list(self.array.chunks), dict.fromkeys(range(self.array.ndim), 0)
        for axis in self._long:
            sizes, extent = chunks[axis], self.array.shape[axis]
            if len(sizes) == 1:
                continue
            if not isinstance(self._grid.method, Tilings):
                raise ValueError(
                    f"only Tilings smooths across chunks, and axis {axis} has {len(sizes)}:"
                    f" join them with rechunk({{{axis}: -1}})"
                )
            depth = _core.overlap(len(self._long))
            if len(self._long) == 1:
                # Powers of two give a piece the same candidate cuts as the whole curve has.
                depth = 2 ** int(np.clip(np.log2(max(sizes)), *_CURVE_OVERLAP_DOUBLINGS))
                (sizes,) = self._dask.core.normalize_chunks(2 * depth, (extent,))
            chunks[axis] = self._dask.overlap.ensure_minimum_chunksize(
                min(2 * depth, extent), sizes
            )
            depths[axis] = depth if len(chunks[axis]) > 1 else 0
        return chunks, depths

    def _widen(self, layer: Any) -> Any:
        """`layer` with an overlap on each chunk.

        Dask keeps a chunk until its last use, and with shared reads whole rows of them pile up. So
        each strip of the overlap comes from a read of its own, made after the samples are taken.
        """
        graphs = optional("dask.graph_manipulation", extra="dask")
        for axis, depth in self._depth.items():
            if not depth:
                continue
            before, count = (slice(None),) * axis, layer.numblocks[axis]
            strips = []
            for shift, part in (1, slice(-depth, None)), (-1, slice(depth)):
                chunks = (*layer.chunks[:axis], (depth,) * count, *layer.chunks[axis + 1 :])
                cut = graphs.clone(layer).map_blocks(
                    _cut, (*before, part), chunks=chunks, meta=layer._meta
                )
                strips.append(cut.blocks[(*before, np.roll(range(count), shift).tolist())])
            sizes = (
                n + depth * ((k > 0) + (k + 1 < count)) for k, n in enumerate(layer.chunks[axis])
            )
            chunks = (*layer.chunks[:axis], tuple(sizes), *layer.chunks[axis + 1 :])
            layer = self._dask.map_blocks(
                _join, layer, *strips, axis, count, chunks=chunks, meta=layer._meta
            )
        return graphs.bind(layer, self._samples)

    def _sample(self, layer: Any) -> Any:
        """The cells from which the noise is estimated, in one chunk for each group of series."""
        extents = tuple(layer.shape[axis] for axis in self._long)
        for axis, indices in zip(self._long, _core.survey_cells(extents), strict=True):
            runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
            before = (slice(None),) * axis
            parts = [layer[(*before, slice(run[0], run[-1] + 1))] for run in runs]
            layer = self._dask.concatenate(parts, axis)
        return layer.map_blocks(_cut, meta=layer._meta).rechunk(dict.fromkeys(self._long, -1))


def _cut(block: Any, part: tuple[slice, ...] = ()) -> Any:
    """A copy, as a view would keep its whole chunk in memory."""
    return block[part].copy()


def _join(own: Any, before: Any, after: Any, axis: int, count: int, block_id: Any = None) -> Any:
    parts = [before] * (block_id[axis] > 0) + [own] + [after] * (block_id[axis] + 1 < count)
    library: Any = np.ma if isinstance(own, np.ma.MaskedArray) else np
    return library.concatenate(parts, axis)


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


def _trim(
    values: NDArray[Any], depth: dict[int, int], counts: tuple[int, ...], block_id: Any = None
) -> NDArray[Any]:
    kept = (
        slice(
            depth[axis] * (place > 0), values.shape[axis] - depth[axis] * (place + 1 < counts[axis])
        )
        for axis, place in enumerate(block_id)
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
