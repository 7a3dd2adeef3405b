"""What a fit found in the noise, beyond its law."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import read_only


@dataclass(frozen=True, eq=False)
class NoiseFindings:
    """What a fit found in the noise that its law does not say. `str` puts it in words.

    Attributes
    ----------
    size_ratio
        The largest local size of the noise over the smallest, or 1 if it is steady.
    correlation
        Between the noise of one reading and the next, or 0 if none is evident.
    rounding
        The step to which the readings are rounded, or 0 if the noise hides it.
    skewness
        Of the noise, or 0 if none is evident.
    blur
        Under a bounded law, the sd of the blur on its edge, as a share of the noise's scale.
    outliers
        The positions of the rows that were set aside.
    follows_level
        Whether the noise's size follows f, as that of counts and amounts does.
    tie_variance_ratio
        The variance of the mean of tied rows, over that which their scatter implies.
    floor, ceiling
        The values at which readings pile up, and which f does not pass, or None.
    codes
        Values that were taken to mark missing readings. Their rows are among the outliers.
    copies
        The number of rows that repeat a reading, and do not count again.
    """

    size_ratio: float
    correlation: float
    rounding: float
    skewness: float
    blur: float
    outliers: NDArray[np.intp]
    # Earlier releases stored none of these.
    follows_level: bool = False
    tie_variance_ratio: float = 1.0
    floor: float | None = None
    ceiling: float | None = None
    codes: tuple[float, ...] = ()
    copies: int = 0

    @staticmethod
    def _from_core(found: _core.NoiseFindings) -> NoiseFindings:
        values = {field.name: getattr(found, field.name) for field in fields(NoiseFindings)}
        values["outliers"] = read_only(found.outliers.astype(np.intp))
        values["codes"] = tuple(found.codes)
        return NoiseFindings(**values)

    def __str__(self) -> str:
        count = self.outliers.size
        varies = f"varies {float(f'{self.size_ratio:.2g}'):g}-fold"
        codes = " and ".join(f"{code:g}" for code in self.codes)
        piles = " and ".join(f"{end:g}" for end in (self.floor, self.ceiling) if end is not None)
        phrases = [
            (
                self.size_ratio > 1,
                f"the noise's size {varies}{' with f' if self.follows_level else ''}",
            ),
            (bool(piles), f"readings pile up at {piles}"),
            (self.tie_variance_ratio > 1, "tied rows share part of their noise"),
            (self.copies > 0, f"{self.copies} copied rows do not count again"),
            (self.correlation != 0, f"neighbours' noise is correlated ({self.correlation:.2f})"),
            (self.rounding > 0, f"the readings are rounded to steps of {self.rounding:.4g}"),
            (self.skewness != 0, f"the noise is skewed ({self.skewness:.2g}), and f is the mean"),
            (self.blur > 0, f"the noise's edge is blurred by {self.blur:.1%} of its scale"),
            (
                count > 0,
                "1 outlier is set aside" if count == 1 else f"{count} outliers are set aside",
            ),
            (bool(codes), f"readings of {codes} are taken to be missing"),
        ]
        return "; ".join(phrase for holds, phrase in phrases if holds)
