"""What a fit found in the noise, beyond its law."""

from __future__ import annotations

from dataclasses import dataclass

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
    """

    size_ratio: float
    correlation: float
    rounding: float
    skewness: float
    blur: float
    outliers: NDArray[np.intp]

    @staticmethod
    def _from_core(found: _core.NoiseFindings) -> NoiseFindings:
        outliers = read_only(found.outliers.astype(np.intp))
        return NoiseFindings(
            found.size_ratio,
            found.correlation,
            found.rounding,
            found.skewness,
            found.blur,
            outliers,
        )

    def __str__(self) -> str:
        count = self.outliers.size
        phrases = [
            (
                self.size_ratio > 1,
                f"the noise's size varies {float(f'{self.size_ratio:.2g}'):g}-fold",
            ),
            (self.correlation != 0, f"neighbours' noise is correlated ({self.correlation:.2f})"),
            (self.rounding > 0, f"the readings are rounded to steps of {self.rounding:.4g}"),
            (self.skewness != 0, f"the noise is skewed ({self.skewness:.2g}), and f is the mean"),
            (self.blur > 0, f"the noise's edge is blurred by {self.blur:.1%} of its scale"),
            (
                count > 0,
                "1 outlier is set aside" if count == 1 else f"{count} outliers are set aside",
            ),
        ]
        return "; ".join(phrase for holds, phrase in phrases if holds)
