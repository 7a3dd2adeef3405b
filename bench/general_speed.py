"""Time Window and Lepski under the laws with no closed form, and in several dimensions.

Usage: python bench/general_speed.py [curve] [scattered] [picture] [edges]

The problems are those of every_call.py. Each cell is the CPU time a point on one thread, and how
many times as long all the points take as a tenth of them.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence

from every_call import Job, brief, in_python, print_table

METHODS = ("Minimax", "Window", "Lepski")
SMOOTH = ("student", "poisson", "gamma", "binomial")
EDGES = ("uniform", "exponential", "multiplicative_uniform")


def table(call: str, laws: Sequence[str], n: int) -> None:
    def cell(job: Job) -> str:
        small, large = (in_python(job, size) for size in (n // 10, n))
        return f"{brief(large / n * 1e6)} µs ({large / small:.0f})"

    rows = ([law, *(cell(Job(call, method, law)) for method in METHODS)] for law in laws)
    print_table([f"{call}, {n:,} points", *METHODS], rows)


PARTS = {
    "curve": ("curve", (*SMOOTH, "custom"), 10**5),
    "scattered": ("scattered", ("gaussian", *SMOOTH), 10**5),
    "picture": ("picture", ("gaussian", *SMOOTH), 10**5),
    "edges": ("picture", EDGES, 10**4),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        table(*PARTS[name])
