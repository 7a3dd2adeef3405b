"""Stein's estimator."""

from __future__ import annotations

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from . import _core
from ._arrays import as_floats
from ._labels import Labelled, labels_of
from ._rows import per_row, target
from ._scalars import as_optional_real
from ._stored import Stored


@dataclass(eq=False)
class JamesStein(Stored):
    """The result of `james_stein`."""

    estimate: Labelled
    """μ + c(x − μ), in the shape and kind of x."""
    factor: float
    """c: 1 leaves x as it is, and 0 puts every value on its target."""
    risk: float
    """Stein's unbiased estimate of the total squared error. Being unbiased, it can be negative."""

    def __repr__(self) -> str:
        size = math.prod(self.estimate.shape)
        return f"JamesStein({size} values, factor={self.factor:.4g}, risk={self.risk:.4g})"


def james_stein(
    x: ArrayLike,
    se: ArrayLike = 1.0,
    *,
    toward: ArrayLike = "mean",
    positive_part: bool = True,
    constant: float | None = None,
) -> JamesStein:
    """Pull every estimate toward a target by one factor, which never raises the total risk.

    Parameters
    ----------
    x
        Independent estimates with normal errors. A NaN gets its target.
    se
        Their standard errors. Where 0, x is kept. Unequal errors get Bock's form, which is still
        minimax; `shrink` gains more from them.
    toward
        "mean" (weighted by precision), a number, or one number for each x.
    positive_part
        Keeps the factor from falling below 0, which lowers the risk.
    constant
        Replaces n − 2 (a given target) or n − 3 (the mean).

    Examples
    --------
    >>> import locbayes as lb
    >>> lb.james_stein([-2, 0, 2, 0], toward=0).estimate.tolist()
    [-1.5, 0.0, 1.5, 0.0]
    """
    values, labels = as_floats(x, "x"), labels_of(x)
    estimate, factor, risk = _core.james_stein(
        values,
        per_row(se, "se", values.shape, labels),
        target(toward, "mean", values.shape, labels),
        bool(positive_part),
        as_optional_real(constant, "constant"),
    )
    return JamesStein(labels.wrap(estimate), factor, risk)
