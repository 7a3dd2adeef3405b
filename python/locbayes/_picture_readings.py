"""The readings behind a picture's residuals, and the band that holds a new one."""

from __future__ import annotations

from statistics import NormalDist
from typing import Any

import numpy as np

from ._arrays import Array
from ._grid import as_grid

_MOST_COPIED_BYTES = 2**26
_MOST_SAMPLED_CELLS = 2**18


class Readings:
    """A copy of the caller's array. One too large for that is only watched for changes."""

    def __init__(self, array: Any) -> None:
        values = as_grid(array, "array")
        masked = hasattr(type(array), "filled") and np.ma.is_masked(array)
        self._mask = np.ma.getmaskarray(array).copy() if masked else None
        is_copied = values.nbytes <= _MOST_COPIED_BYTES
        self._values = values.copy() if is_copied else values
        self._checksum = None if is_copied else self._sum_of_bits()

    def are_intact(self) -> bool:
        return self._checksum is None or self._checksum == self._sum_of_bits()

    def floats(self) -> Array:
        """NaN where they were masked."""
        values = self._values.astype(float)
        if self._mask is not None:
            values[self._mask] = np.nan
        return values

    def _sum_of_bits(self) -> int:
        return int(self._values.view(f"u{self._values.itemsize}").sum(dtype=np.uint64))


def reading_band(
    estimate: Array, std: Array, noise_sd: Array, residuals: Array, level: float
) -> tuple[Array, Array]:
    """It takes its shape from the residuals, so that one rule serves every law.

    With m the mean of the residuals in noise sds, and q a quantile of them, an end is
    f + m noise_sd + (q - m) √(noise_sd² + std²).
    """
    step = (residuals.size // _MOST_SAMPLED_CELLS) | 1
    with np.errstate(divide="ignore", invalid="ignore"):
        z = residuals.flat[::step] / noise_sd.flat[::step]
    z = z[np.isfinite(z) & (z != 0)]
    tails = (1 - level) / 2, (1 + level) / 2
    middle, ends = 0.0, np.array([NormalDist().inv_cdf(tail) for tail in tails])
    if z.size * tails[0] >= 2 and z.std() > 0:
        middle = float(np.clip(z, *np.quantile(z, [0.001, 0.999])).mean())
        # The fit has followed some of the noise, so that residuals are smaller than it.
        ends = (np.quantile(z, tails) - middle) / min(z.std(), 1)
    centre, width = estimate + middle * noise_sd, np.hypot(noise_sd, std)
    return centre + ends[0] * width, centre + ends[1] * width
