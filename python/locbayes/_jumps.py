"""The table of a curve's jumps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ._abscissa import Abscissa
from ._arrays import Array
from ._events import Events, locations


class Jump(NamedTuple):
    """One row of `Jumps`."""

    location: Any
    size: float
    probability: float


@dataclass(frozen=True, eq=False, repr=False)
class Jumps(Events[Jump]):
    """The jumps that are more likely than not, by rising x.

    `location` is halfway between the two points that the jump most likely separates. For dates it
    is rounded up to their unit. `size` is the trend just after, less the trend just before.
    `jumps["size"]` is a column, `jumps[0]` a row, and `pandas.DataFrame(jumps)` the whole table.
    """

    _row = Jump

    location: NDArray[Any]
    size: Array
    probability: Array

    @staticmethod
    def _from_rows(rows: Array, abscissa: Abscissa) -> Jumps:
        location, size, probability = rows.T
        return Jumps(locations(location, abscissa), size, probability)
