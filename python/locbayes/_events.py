"""What the tables of jumps and of changes share: a row for each place along x."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._abscissa import Abscissa
from ._arrays import Array
from ._times import in_zone

Row = TypeVar("Row")
_MOST_SHOWN = 20


def locations(floats: Array, abscissa: Abscissa) -> NDArray[Any]:
    """Places as values of x. Times are rounded up to their unit."""
    whole = floats if abscissa.tick is None else np.ceil(floats)
    return in_zone(abscissa.values(whole), abscissa.zone)


class Events(Generic[Row]):
    """The base of a dataclass of three columns: location, one of its own, and probability."""

    _row: ClassVar[Callable[..., Any]]
    location: NDArray[Any]

    def __len__(self) -> int:
        return self.location.size

    def __iter__(self) -> Iterator[Row]:
        location, *others = vars(self).values()
        return map(type(self)._row, location, *(column.tolist() for column in others))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return vars(self)[key]
        kind = type(self)._row if isinstance(key, int | np.integer) else type(self)
        return kind(*(column[key] for column in vars(self).values()))

    def __repr__(self) -> str:
        if not self:
            return f"No {type(self).__name__.lower()}"
        rows = [tuple(vars(self))]
        for at, own, probability in self[:_MOST_SHOWN]:
            rows.append((_text(at, ".10g"), _text(own, ".4g"), f"{probability:.2f}"))
        width = max(20, *(len(row[0]) for row in rows))
        lines = [f"{at:>{width}} {own:>11} {probability:>12}" for at, own, probability in rows]
        if len(self) > _MOST_SHOWN:
            lines.append(f"and {len(self) - _MOST_SHOWN} more")
        return "\n".join(lines)


def _text(value: object, digits: str) -> str:
    return format(value, digits) if isinstance(value, float) else str(value)
