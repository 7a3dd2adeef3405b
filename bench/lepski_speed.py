"""Time Lepski by law, degree, size and threads.

Usage: python bench/lepski_speed.py [laws] [threads]
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

import locbayes as lb
import problems
from every_call import brief, print_table
from timing import best_seconds

SIZES = (10**4, 10**5)
LAWS = ("gaussian", "uniform", "multiplicative_uniform", "exponential")


def lepski(law: str, n: int, degree: int, threads: int = 1) -> Callable[[], object]:
    x, y, _ = problems.curve("heavisine", law, n, scattered=True)
    return lambda: lb.regress(x, y, noise=law, method=lb.Lepski(degree), threads=threads)


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def laws() -> None:
    def cell(law: str, degree: int) -> str:
        small, large = (min(map(cpu_seconds, [lepski(law, n, degree)] * 2)) for n in SIZES)
        return f"{brief(large / SIZES[1] * 1e6)} µs ({large / small:.0f})"

    rows = ([law, *(cell(law, degree) for degree in range(3))] for law in LAWS)
    print_table([f"{SIZES[1]:,} points", "degree 0", "degree 1", "degree 2"], rows)


def threads() -> None:
    for law in LAWS[:3]:
        degree = 2 if law == "gaussian" else 1
        one, two = best_seconds(*(lepski(law, SIZES[1], degree, count) for count in (1, 2)))
        print(f"{law}: two threads give {one / two:.2f} (target 1.7)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (laws, threads)}
    for name in sys.argv[1:] or parts:
        parts[name]()
