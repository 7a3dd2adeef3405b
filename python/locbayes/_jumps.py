"""The table of a curve's jumps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._abscissa import Abscissa
from ._arrays import Array
from ._times import in_zone


class Jump(NamedTuple):
    """One row of `Jumps`."""

    location: Any
    size: float
    probability: float


@dataclass(frozen=True, eq=False, repr=False)
class Jumps:
    """The jumps that are more likely than not, by rising x.

    `location` is halfway between the two points that the jump most likely separates. For dates it
    is rounded up to their unit. `size` is f just after, less f just before. `jumps["size"]` is a
    column, `jumps[0]` a row, and `pandas.DataFrame(jumps)` the whole table.
    """

    location: NDArray[Any]
    size: Array
    probability: Array

    @staticmethod
    def _from_rows(rows: Array, abscissa: Abscissa) -> Jumps:
        location, size, probability = rows.T
        if abscissa.tick is not None:
            location = np.ceil(location)
        return Jumps(in_zone(abscissa.values(location), abscissa.zone), size, probability)

    def __len__(self) -> int:
        return self.size.size

    def __iter__(self) -> Iterator[Jump]:
        return map(Jump, self.location, self.size.tolist(), self.probability.tolist())

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return vars(self)[key]
        columns = (column[key] for column in vars(self).values())
        return Jump(*columns) if isinstance(key, int | np.integer) else Jumps(*columns)

    def __repr__(self) -> str:
        most_shown = 20
        if not self:
            return "No jumps"
        shown = self[:most_shown]
        places = [f"{at:.10g}" if isinstance(at, float) else str(at) for at in shown.location]
        width = max(20, *map(len, places))
        lines = [f"{'location':>{width}} {'size':>11} {'probability':>12}"]
        for place, (_, size, probability) in zip(places, shown, strict=True):
            lines.append(f"{place:>{width}} {size:>11.4g} {probability:>12.2f}")
        if len(self) > most_shown:
            lines.append(f"and {len(self) - most_shown} more")
        return "\n".join(lines)
