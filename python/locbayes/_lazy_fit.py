"""The result of `denoise` on a Dask array."""

from __future__ import annotations

import math
from typing import Any

from ._chunks import Chunks
from ._grid import Grid
from ._grid_fit import GridFit
from ._labels import Labels
from ._stored import State
from ._view import brief, html_view


class LazyFit(GridFit):
    """Its results for each cell are Dask arrays, and nothing is computed until they are.

    `noise` reads the few cells from which the noise is estimated. Results at points, `findings`,
    `cycles` and `series` need the whole fit, and so an array in memory.
    """

    def __init__(self, array: Any, grid: Grid, labels: Labels, threads: int | None) -> None:
        super().__init__(None, grid, labels)
        self._chunks = Chunks(array, grid, threads)

    @property
    def noise(self) -> Any:
        """The noise law. If its size varies from cell to cell, `sd` is a Dask array."""
        return self._chunks.noise(self._result("noise_sd"))

    def _work_out(self, name: str) -> Any:
        if name == "method":
            return self._grid.method
        if name in ("laws", "findings"):
            raise _needs_memory("findings")
        if name == "periods" and len(self._grid.axes) > 1:
            return {}
        if name == "periods":
            raise ValueError(
                "cycles needs an array in memory, as the periods are not known before the fit has"
                " run: estimate - trend is the sum of the cycles, and is lazy"
            )
        if name == "residuals":
            return self._rates(self._chunks.array) - self._result("estimate")
        return self._chunks.table(name)

    def _reading_band(self, level: float) -> Any:
        raise _needs_memory('an interval of kind "reading"')

    def _band(self, level: float) -> tuple[Any, Any]:
        return self._chunks.table("low", level), self._chunks.table("high", level)

    def _series_fit(self, number: int) -> Any:
        raise _needs_memory("a result at points, or for one series,")

    def _between_cells(self, table: Any, x: Any, gradient: bool) -> Any:
        raise _needs_memory("a result at points")

    def _summary(self) -> dict[str, str]:
        law = self._grid.noise
        return {
            "noise": law if isinstance(law, str) else type(law).__name__,
            "method": brief(self._grid.method),
            "estimate": f"lazy, in {math.prod(self._chunks.array.numblocks)} chunks",
        }

    def _repr_html_(self) -> str:
        return html_view(self._title(), self._summary(), {})

    def _state(self) -> State:
        raise TypeError("a lazy fit cannot be stored: store its estimate, as with to_zarr")


def _needs_memory(what: str) -> ValueError:
    return ValueError(f"{what} needs an array in memory: compute the part that you need first")
