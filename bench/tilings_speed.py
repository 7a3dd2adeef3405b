"""Time Tilings beside the fastest peers, and against itself by law and threads.

Usage: python bench/tilings_speed.py [peers] [detail] [laws] [threads] [memory]
"""

from __future__ import annotations

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import curve_peers
import locbayes as lb
import problems
from problems import Array
from tilings_scores import LAWS, print_row
from timing import best_seconds

# Curves whose detail grows with their length, as in a long record
DETAILED: dict[str, Callable[[Array], Array]] = {
    "a cycle every 500 points": lambda i: 5 * np.sin(i / 80),
    "a cycle every 50 points": lambda i: 5 * np.sin(i / 8),
    "a jump every 50 points": lambda i: 5 * np.sin((i // 50) ** 2),
}


def detailed(name: str, n: int) -> tuple[Array, Array]:
    x = np.arange(float(n))
    return x, DETAILED[name](x) + np.random.default_rng(0).standard_normal(n)


def tilings(signal: str, law: str, n: int, threads: int = 1) -> Callable[[], object]:
    x, y = detailed(signal, n) if signal in DETAILED else problems.curve(signal, law, n)[:2]
    return partial(lb.regress, x, y, noise=law, threads=threads)


def span(values: Array, digits: int = 3) -> str:
    return f"{values.min():.{digits}g} to {values.max():.{digits}g}"


def peers() -> None:
    print_row("n", "Tilings, ms", "times as fast as TI Haar", "as Whittaker")
    for n in (10**3, 10**4, 10**5, 10**6):
        y = problems.curve("heavisine", "gaussian", n)[1]
        haar, whittaker = best_seconds(
            partial(curve_peers.wavelets, y),
            partial(curve_peers.whittaker, y),
            rounds=1 + 10**5 // (10 * n),
        )
        ours = np.array(best_seconds(*(tilings(s, "gaussian", n) for s in problems.SIGNALS)))
        print_row(n, span(ours * 1e3), span(haar / ours), span(whittaker / ours))


def detail() -> None:
    print_row("curve", "n", "Tilings, ns a point", "times as fast as TI Haar")
    for name in DETAILED:
        for n in (10**5, 10**6):
            haar = partial(curve_peers.wavelets, detailed(name, n)[1])
            ours, theirs = best_seconds(tilings(name, "gaussian", n), haar, rounds=2)
            print_row(name, n, round(ours / n * 1e9), theirs / ours)


def laws() -> None:
    print_row("n", *(f"{law}: times the Gaussian's time (all six together)" for law in LAWS[1:]))
    for n in (10**3, 10**5, 10**6):
        times = np.array(
            [
                best_seconds(*(tilings(s, law, n) for law in LAWS), rounds=3)
                for s in problems.SIGNALS
            ]
        )
        gaussian, *others = times.T
        print_row(n, *(f"{span(t / gaussian, 2)} ({t.sum() / gaussian.sum():.1f})" for t in others))


def threads() -> None:
    print_row("curve", "n", "gain from two threads")
    cases = [("doppler", 10**6), ("doppler", 10**7), *((name, 10**6) for name in DETAILED)]
    for signal, n in cases:
        one, two = best_seconds(*(tilings(signal, "gaussian", n, count) for count in (1, 2)))
        print_row(signal, n, one / two)


def _peak_bytes(signal: str, law: str, n: int) -> float:
    """Of a whole process that makes the data and fits it."""
    tilings(signal, law, n, 2)()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / n


def memory() -> None:
    print_row("curve", "noise", "peak bytes a point at n = 10⁷")
    for signal, law in [*(("doppler", law) for law in LAWS), *((d, "gaussian") for d in DETAILED)]:
        with ProcessPoolExecutor(1) as process:
            print_row(signal, law, process.submit(_peak_bytes, signal, law, 10**7).result())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, detail, laws, threads, memory)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
