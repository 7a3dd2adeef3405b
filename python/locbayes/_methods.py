"""The ways to choose windows.

On the closed window of width h around x₀, f is taken for the polynomial Σ θ_p ((x − x₀)/h)^p.
The estimate θ̂ is the vector of marginal medians of the density ∝ likelihood^(1/m) on the box
[−bound, bound]^(degree + 1). With `bound=None` the box is too wide to matter.

In several dimensions the window is a box, and the powers are all those of that total degree, by
rising degree and then as in a dictionary: 1, u, v, u², uv, v², …
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from . import _core
from ._abscissa import Abscissa, Length
from ._columns import Columns
from ._scalars import as_integer, as_optional_real, as_real


@dataclass(frozen=True)
class Window:
    """One given window of full width `h`, in the units of x. It may have one for each axis."""

    h: Length | Sequence[Length]
    degree: int = 2
    m: float = 1
    bound: float | None = None

    def _to_core(self, abscissa: Abscissa | Columns) -> _core.Window:
        h, sides = _widths(self.h, "h", abscissa)
        return _core.Window(h, as_integer(self.degree, "degree"), *_posterior(self), sides)


@dataclass(frozen=True)
class Minimax:
    """The window and degree that are best for Hölder smoothness `beta` with constant `lipschitz`.

    The degree is the largest below `beta`. `lipschitz` is in the units of x and y.
    """

    beta: float
    lipschitz: float
    m: float = 1
    bound: float | None = None

    def _to_core(self, abscissa: Abscissa | Columns) -> _core.Minimax:
        return _core.Minimax(
            as_real(self.beta, "beta"), as_real(self.lipschitz, "lipschitz"), *_posterior(self)
        )


@dataclass(frozen=True)
class Lepski:
    """At each point, the widest of the windows h_max·2^(−l) that agrees with all narrower ones.

    `rho` sets how closely they must agree: "calibrated" on pure noise, the "theory" constant,
    which oversmooths, or a number in the units of y. `h_max` may have a width for each axis,
    and is the span of each by default.
    """

    degree: int = 2
    rho: Literal["calibrated", "theory"] | float = "calibrated"
    m: float = 1
    bound: float | None = None
    h_max: Length | Sequence[Length] | None = None

    def _to_core(self, abscissa: Abscissa | Columns) -> _core.Lepski:
        if isinstance(self.rho, str) and self.rho not in _core.Rho.__members__:
            raise ValueError(f'rho must be "calibrated", "theory" or a number, got {self.rho!r}')
        h_max, sides = (None, []) if self.h_max is None else _widths(self.h_max, "h_max", abscissa)
        return _core.Lepski(
            as_integer(self.degree, "degree"),
            _core.Rho[self.rho] if isinstance(self.rho, str) else as_real(self.rho, "rho"),
            *_posterior(self),
            h_max,
            sides,
        )


@dataclass(frozen=True)
class Tilings:
    """The average over every way of cutting x into windows, smoothed except at its jumps.

    Each window has a polynomial of its own degree, from 0 to `max_degree`. On a curve, detail
    narrower than `min_width` is left to the noise, and jumps stay. It is in the units of x, or a
    duration.
    """

    max_degree: int = 5
    min_width: Length | None = None

    def _to_core(self, abscissa: Abscissa | Columns) -> _core.Tilings:
        width = None if self.min_width is None else abscissa.length(self.min_width, "min_width")
        return _core.Tilings(as_integer(self.max_degree, "max_degree"), width)


Method = Tilings | Window | Minimax | Lepski


def _posterior(method: Window | Minimax | Lepski) -> tuple[float, float | None]:
    return as_real(method.m, "m"), as_optional_real(method.bound, "bound")


def _widths(
    given: Length | Sequence[Length], name: str, space: Abscissa | Columns
) -> tuple[float, list[float]]:
    """One width for every axis, or else one for each."""
    if np.ndim(np.asarray(given, dtype=object)) == 0:
        return space.length(cast("Length", given), name), []
    widths = cast("Sequence[Length]", given)
    axes = space.axes if isinstance(space, Columns) else (space,)
    if len(widths) != len(axes):
        raise ValueError(
            f"{name} holds {len(widths)} widths, and x has {len(axes)} dimensions:"
            " give one width, or one for each"
        )
    sides = [axis.length(width, name) for axis, width in zip(axes, widths, strict=True)]
    return sides[0], sides if len(sides) > 1 else []


def method_from_core(method: _core._Method) -> Method:
    """A method as the core reports that it ran."""
    if isinstance(method, _core.Tilings):
        return Tilings(method.max_degree, method.min_width)
    if isinstance(method, _core.Window):
        return Window(tuple(method.sides) or method.h, method.degree, method.m, method.bound)
    assert isinstance(method, _core.Lepski)
    rho: Literal["calibrated"] | float = (
        "calibrated" if isinstance(method.rho, _core.Rho) else method.rho
    )
    return Lepski(method.degree, rho, method.m, method.bound, tuple(method.sides) or method.h_max)
