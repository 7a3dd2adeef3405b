"""The noise laws. A parameter left as `None` is estimated from the data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, as_column, as_floats
from ._scalars import as_optional_real, as_real

__all__ = [
    "Binomial",
    "Custom",
    "Exponential",
    "Gamma",
    "Gaussian",
    "Law",
    "MultiplicativeUniform",
    "NegativeBinomial",
    "Poisson",
    "Quantile",
    "Student",
    "Uniform",
]


@dataclass(frozen=True)
class Law:
    """The base of every law. The core has a class of the same name and fields for each."""

    def _to_core(self) -> _core._Noise:
        parameters = {f.name: as_optional_real(getattr(self, f.name), f.name) for f in fields(self)}
        law: _core._Noise = getattr(_core, type(self).__name__)(**parameters)
        return law

    def _divisor(self) -> Array | float:
        """What takes a reading to the units of f."""
        divisor = getattr(self, "exposure", getattr(self, "trials", None))
        return 1.0 if divisor is None else np.asarray(divisor, float)

    @staticmethod
    def _from_core(law: _core._Noise) -> Law:
        kind: type[Law] = globals()[type(law).__name__]
        return kind(**{field.name: getattr(law, field.name) for field in fields(kind)})


@dataclass(frozen=True)
class Gaussian(Law):
    """y = f + N(0, sd²). `sd` may be an array, with one value for each row."""

    sd: ArrayLike | None = None

    def _to_core(self) -> _core._Noise:
        if self.sd is None or np.ndim(self.sd) == 0:
            return super()._to_core()
        return _core.Gaussian(row_sd=as_column(self.sd, "sd"))


@dataclass(frozen=True)
class Uniform(Law):
    """y = f + U[−half_width, half_width]."""

    half_width: float | None = None


@dataclass(frozen=True)
class MultiplicativeUniform(Law):
    """y = f·U[0, 1], so f is the ceiling of the data."""


@dataclass(frozen=True)
class Student(Law):
    """y = f + scale·t, where t has Student's law with `df` degrees of freedom."""

    df: float | None = None
    scale: float | None = None


@dataclass(frozen=True)
class Exponential(Law):
    """y = f + Exp, so f is the floor of the data. With side="below", y = f − Exp: the ceiling."""

    scale: float | None = None
    side: Literal["above", "below"] = "above"

    def _to_core(self) -> _core._Noise:
        if self.side not in ("above", "below"):
            raise ValueError(f'side must be "above" or "below", got {self.side!r}')
        return _core.Exponential(as_optional_real(self.scale, "scale"), self.side == "above")


def _restore_counts(law: Law, state: dict[str, object]) -> None:
    """Releases up to 0.3 had no `dispersion`, and took these laws literally."""
    vars(law).update(state, dispersion=state.get("dispersion", 1.0))


@dataclass(frozen=True)
class Poisson(Law):
    """y ~ Poisson(exposure·f), so f is the rate. `exposure`, 1 by default, may be an array.

    `dispersion` multiplies the variance, so 1 takes the law literally. If it is None, extra scatter
    is estimated. That may grow with the count, and `fit.noise` reports its mean over the rows.
    On a picture or a volume None means 1, since texture would pass for scatter.
    """

    exposure: ArrayLike | None = None
    dispersion: float | None = None

    __setstate__ = _restore_counts

    def _to_core(self) -> _core._Noise:
        dispersion = as_optional_real(self.dispersion, "dispersion")
        return _core.Poisson(_exposures(self.exposure), dispersion)


@dataclass(frozen=True)
class NegativeBinomial(Law):
    """Counts of mean μ = exposure·f and variance μ + μ²/size, so f is the rate.

    `exposure`, 1 by default, may be an array. A `size` of infinity gives Poisson's law.
    """

    size: float | None = None
    exposure: ArrayLike | None = None

    def _to_core(self) -> _core._Noise:
        size = as_optional_real(self.size, "size")
        return _core.NegativeBinomial(size, _exposures(self.exposure))


@dataclass(frozen=True)
class Gamma(Law):
    """y = f·G, where G has a gamma law of mean 1. Speckle of L looks has the shape L."""

    shape: float | None = None


@dataclass(frozen=True)
class Binomial(Law):
    """y ~ Binomial(trials, f), so f is the probability. `trials` may be an array.

    `dispersion` is as for `Poisson`. Single trials cannot show extra scatter: their estimate is 1.
    """

    trials: ArrayLike = 1
    dispersion: float | None = None

    __setstate__ = _restore_counts

    def _to_core(self) -> _core._Noise:
        dispersion = as_optional_real(self.dispersion, "dispersion")
        return _core.Binomial(_one_or_many(self.trials, "trials"), dispersion)


@dataclass(frozen=True)
class Quantile(Law):
    """f is the `q`-th quantile of y: a reading lies below it with the probability `q`.

    The noise may have any law, and its scale may change along x.
    """

    q: float

    def _to_core(self) -> _core._Noise:
        return _core.Quantile(as_real(self.q, "q"))


@dataclass(frozen=True)
class Custom(Law):
    """Your own density. `logpdf(y, f)` takes two arrays of one length, and returns a third.

    It gives −inf or NaN where f cannot produce y. Terms that f does not enter may be left out.
    """

    logpdf: Callable[[Array, Array], ArrayLike]

    def _to_core(self) -> _core._Noise:
        if not callable(self.logpdf):
            raise TypeError(f"logpdf must be a function of y and f, got {self.logpdf!r}")
        return _core.Custom(self)

    def __call__(self, y: Array, f: Array) -> Array:
        """`logpdf(y, f)`, checked."""
        # The search for f also tries values that the density does not allow.
        with np.errstate(all="ignore"):
            values = as_floats(self.logpdf(y, f), "the result of logpdf")
        if values.shape != y.shape:
            raise ValueError(
                f"logpdf must return one value for each y, of shape {y.shape}, got {values.shape}"
            )
        return values


def _exposures(exposure: ArrayLike | None) -> Array:
    return _one_or_many(1 if exposure is None else exposure, "exposure")


def _one_or_many(values: ArrayLike, name: str) -> Array:
    return as_column(as_floats(values, name).reshape(1) if np.ndim(values) == 0 else values, name)
