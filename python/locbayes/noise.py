"""The noise laws. A parameter left as `None` is estimated from the data."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import as_column
from ._scalars import as_optional_real

__all__ = ["Gaussian", "Law", "MultiplicativeUniform", "Uniform"]


@dataclass(frozen=True)
class Law:
    """The base of every law. The core has a class of the same name and fields for each."""

    def _to_core(self) -> _core._Noise:
        parameters = {f.name: as_optional_real(getattr(self, f.name), f.name) for f in fields(self)}
        law: _core._Noise = getattr(_core, type(self).__name__)(**parameters)
        return law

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
