"""The checked arguments of `regress`, which a fit keeps so that it can be stored."""

from __future__ import annotations

from dataclasses import dataclass

from . import _core
from ._abscissa import Abscissa
from ._arrays import Array
from ._columns import Columns
from ._labels import Labels
from ._methods import Method
from ._periods import Lengths, core_periods
from ._shapes import ShapeName, core_shape
from ._stored import Stored
from .noise import Law


@dataclass(frozen=True, eq=False, repr=False)
class Call(Stored):
    """All but the values of x and y, which the core keeps."""

    space: Abscissa | Columns
    x_names: tuple[object, ...]
    shape: tuple[int, ...]
    labels: Labels
    noise: str | Law
    method: Method | None
    weights: Array | None
    # Earlier releases stored no periods, and fitted no cycles.
    periods: Lengths = ()
    constraints: tuple[ShapeName, ...] = ()
    # The places of a table's monotone columns
    increasing: tuple[int, ...] = ()
    decreasing: tuple[int, ...] = ()

    def run(self, x: Array, y: Array, threads: int) -> _core.Fit:
        noise, method = self.noise, self.method
        return _core.regress(
            x,
            y,
            _core.noise_named(noise) if isinstance(noise, str) else noise._to_core(),
            _core.default_method() if method is None else method._to_core(self.space),
            self.weights,
            threads,
            *core_periods(self.periods, self.space, x),
            core_shape(self.constraints),
            self.space.categories if isinstance(self.space, Columns) else [],
            list(self.increasing),
            list(self.decreasing),
        )
