"""Timing that holds up on a machine whose speed drifts."""

from __future__ import annotations

import time
from collections.abc import Callable


def best_seconds(*jobs: Callable[[], object], rounds: int = 5) -> list[float]:
    """The least time of each job. The jobs take turns, so a slow spell hits them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best
