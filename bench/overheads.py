"""What locbayes costs beyond its core: the import, and small calls."""

from __future__ import annotations

import statistics
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from statsmodels.nonparametric.smoothers_lowess import lowess

import locbayes as lb
import problems
from shrink_speed import one_liner
from timing import best_seconds

Check = tuple[str, bool]

TIME_THE_IMPORT = (
    "import numpy, time; t = time.perf_counter(); import locbayes; print(time.perf_counter() - t)"
)


def small_calls() -> Iterator[Check]:
    command = [sys.executable, "-c", TIME_THE_IMPORT]
    seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(9))
    yield f"import locbayes, after NumPy: {seconds * 1e3:.1f} ms", seconds < 0.03

    means = problems.means("normal", 18)[0]
    ours, peer = best_seconds(lambda: lb.james_stein(means), lambda: one_liner(means), rounds=999)
    yield f"james_stein on 18: {ours * 1e6:.1f} µs, NumPy's {peer * 1e6:.1f} µs", ours <= peer

    x, y = sine(100)
    ours, peer = best_seconds(lambda: estimate(x, y), lambda: lowess(y, x), rounds=99)
    yield f"a fit of 100 points: {ours * 1e3:.2f} ms, lowess {peer * 1e3:.2f} ms", ours < peer


def sine(size: int) -> tuple[problems.Array, problems.Array]:
    x = np.linspace(0, 1, size)
    return x, np.sin(8 * x) + np.random.default_rng(0).normal(0, 0.3, size)


def estimate(x: ArrayLike, y: ArrayLike) -> object:
    return lb.regress(x, y).estimate


def main() -> int:
    checks = list(small_calls())
    for line, met in checks:
        print("ok    " if met else "MISSED", line)
    return int(not all(met for _, met in checks))


if __name__ == "__main__":
    sys.exit(main())
