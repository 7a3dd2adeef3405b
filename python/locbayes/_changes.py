"""The table of a curve's changes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._abscissa import Abscissa
from ._arrays import Array
from ._events import Events, locations

# In the order of the core's Change::Kind
_KINDS = ("level", "slope", "spread")


class Change(NamedTuple):
    """One row of `Changes`."""

    location: Any
    kind: str
    probability: float


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Events[Change]):
    """The changes that are more likely than not, by rising x.

    `location` is halfway between the two points that the change most likely separates. For dates it
    is rounded up to their unit. `kind` is "level", "slope" or "spread". `changes["kind"]` is a
    column, `changes[0]` a row, and `pandas.DataFrame(changes)` the whole table.
    """

    _row = Change

    location: NDArray[Any]
    kind: NDArray[np.str_]
    probability: Array

    @staticmethod
    def _from_rows(rows: Array, abscissa: Abscissa) -> Changes:
        location, kind, probability = rows.T
        return Changes(
            locations(location, abscissa), np.take(_KINDS, kind.astype(int)), probability
        )
