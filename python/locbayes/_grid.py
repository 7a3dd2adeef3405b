"""The checked arguments of `denoise`, and their way into the core."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._abscissa import Abscissa
from ._arrays import as_floats, as_numpy
from ._columns import Columns
from ._methods import Method, Tilings
from ._stored import Stored
from .noise import Law

Answer = TypeVar("Answer")


def cell_parameter(noise: str | Law) -> dict[str, Any]:
    """The law's parameter that is an array, if it has one, under its name."""
    fields = {} if isinstance(noise, str) else vars(noise)
    return {name: value for name, value in fields.items() if not callable(value) and np.ndim(value)}


def require_fit(values: Any, shape: tuple[int, ...], name: str) -> None:
    """Refuses `values` unless they broadcast to `shape`."""
    own = np.shape(values)
    pairs = zip(own[::-1], shape[::-1], strict=False)
    if len(own) > len(shape) or any(extent not in (1, wanted) for extent, wanted in pairs):
        raise ValueError(
            f"{name} has the shape {own}, and the array {shape}: give one value for each cell,"
            " or a shape that broadcasts"
        )


def as_grid(values: Any, name: str) -> NDArray[Any]:
    """`values` in a type that the core reads in place. Only unusual types are copied."""
    array = as_numpy(values)
    if array.dtype == np.bool_:
        return array.view(np.uint8)
    readable = array.dtype.kind in "iu" or array.dtype.char in "fd"
    if readable and array.dtype.isnative and array.flags.aligned:
        return array
    return np.require(as_floats(array, name), requirements="A")


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Stored):
    """How an array is to be smoothed. Arrays among its members broadcast to `shape`."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]
    noise: str | Law
    method: Method
    weights: NDArray[Any] | None
    channel_axis: int | None = None

    @property
    def extents(self) -> tuple[int, ...]:
        """The shape of one series."""
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def others(self) -> tuple[int, ...]:
        """The axes that count series."""
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.axes)

    @property
    def series_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.others)

    @property
    def is_picture(self) -> bool:
        """Whether it is Tilings on two axes or more, which knows f at the cells only."""
        return isinstance(self.method, Tilings) and len(self.axes) > 1

    @property
    def space(self) -> Abscissa | Columns:
        return Abscissa() if len(self.axes) == 1 else Columns((Abscissa(),) * len(self.axes), ())

    def by_series(self, values: Any) -> NDArray[Any]:
        """A view of one value for each cell, with the axes that count series first."""
        return np.broadcast_to(values, self.shape).transpose(*self.others, *self.axes)

    def by_cell(self, values: Any) -> NDArray[Any]:
        """The way back, from the series one after another."""
        stack = np.reshape(values, self.series_shape + self.extents)
        return stack.transpose(np.argsort(self.others + self.axes))

    def law(self, select: Callable[[Any], Any]) -> str | Law:
        """The law, with `select` applied to a parameter that is an array."""
        arrays = {name: select(value) for name, value in cell_parameter(self.noise).items()}
        return (
            self.noise if isinstance(self.noise, str) else dataclasses.replace(self.noise, **arrays)
        )

    def run(
        self,
        job: Callable[..., Answer],
        array: Any,
        threads: int,
        survey: _core.NoiseSurvey | None = None,
    ) -> Answer:
        mask = np.ma.getmask(array) if hasattr(type(array), "filled") else None
        law = self.law(lambda values: np.broadcast_to(values, self.shape).reshape(-1))
        return job(
            as_grid(array, "array"),
            mask.view(np.uint8) if isinstance(mask, np.ndarray) else None,
            None if self.weights is None else np.broadcast_to(self.weights, self.shape),
            _core.noise_named(law) if isinstance(law, str) else law._to_core(),
            self.method._to_core(self.space),
            self.axes,
            self.channel_axis,
            threads,
            survey,
        )
