"""The format of pickles: the name of a kind, a version, and a dict of plain data.

Every pickle that a release has written must open in all later ones. So `restore`, the names of the
kinds and the keys of their states are fixed. To change a state, raise `FORMAT`, and bring older
states up to date in `restore`.
"""

from __future__ import annotations

from typing import Any

from .noise import Binomial, Poisson

FORMAT = 2
State = dict[str, Any]

# What these names meant in format 1
_LITERAL_LAWS = {"poisson": Poisson(dispersion=1.0), "binomial": Binomial(dispersion=1.0)}
_KINDS: dict[str, type[Stored]] = {}


class Stored:
    """Pickles as its state, which by default holds the arguments of a dataclass."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _KINDS[cls.__name__] = cls

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self).__name__, FORMAT, self._state())

    def _state(self) -> State:
        return vars(self)

    @classmethod
    def _from_state(cls, state: State) -> Stored:
        return cls(**state)


def restore(kind: str, version: int, state: State) -> Stored:
    if version > FORMAT or kind not in _KINDS:
        raise ValueError(f"this {kind} was stored by a later release: upgrade locbayes to open it")
    if version == 1 and isinstance(name := state.get("noise"), str):
        state = state | {"noise": _LITERAL_LAWS.get(name, name)}
    return _KINDS[kind]._from_state(state)
