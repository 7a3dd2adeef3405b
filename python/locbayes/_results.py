"""The results of the core that the pickle of a `Fit` holds."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arrays import read_only
from ._findings import NoiseFindings
from ._methods import method_from_core
from ._stored import State
from .noise import Law

USUAL_LEVEL = 0.95
# How to get each from the core
RESULTS: dict[str, Callable[[_core.Fit], Any]] = {
    "inputs": lambda core: core.inputs(),
    "estimate": lambda core: core.estimate,
    "periods": lambda core: core.periods(),
    "trend": lambda core: read_only(core.trend()),
    "cycles": lambda core: [core.cycle(index) for index in range(len(core.periods()))],
    "std": lambda core: core.std,
    "bandwidth": lambda core: core.bandwidth,
    "violated": lambda core: core.violated.view(np.bool_),
    "noise_sd": lambda core: core.noise_sd(),
    "interval": lambda core: core.interval(None, USUAL_LEVEL),
    "jumps": lambda core: np.reshape(core.jumps(), (-1, 3)),
    "noise": lambda core: Law._from_core(core.noise),
    "findings": lambda core: NoiseFindings._from_core(core.findings),
    "method": lambda core: method_from_core(core.method),
}


def to_store(result: Callable[[str], Any]) -> State:
    """All the results, given what gets one by its name."""
    results = {name: result(name) for name in RESULTS if name != "jumps"}
    if not results["periods"]:
        results["trend"] = results["estimate"]  # which pickle then writes once
    # Not every method looks for jumps.
    with contextlib.suppress(ValueError):
        results["jumps"] = result("jumps")
    return results


def from_store(results: State) -> State:
    """Stored results, read-only again. Earlier releases fitted no cycles."""
    for values in results.values():
        if isinstance(values, np.ndarray):
            read_only(values)
    return {"periods": [], "trend": results["estimate"], "cycles": []} | results
