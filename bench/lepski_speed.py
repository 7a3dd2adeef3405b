"""Time Lepski beside fastlowess, and against itself by law, degree, size and threads.

Usage: python bench/lepski_speed.py [peer] [laws] [degree] [threads]
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from itertools import product

import fastlowess

import locbayes as lb
import problems
from timing import best_seconds

SIZES = (10**5, 10**6)
LAWS = ("gaussian", "uniform", "multiplicative_uniform")
DESIGNS = {"even": False, "uneven": True}


def lepski(law: str, n: int, design: str, degree: int, threads: int = 1) -> Callable[[], object]:
    x, y, _ = problems.curve("heavisine", law, n, scattered=DESIGNS[design])
    return lambda: lb.regress(x, y, noise=law, method=lb.Lepski(degree), threads=threads)


def lowess(n: int, design: str, every_point: bool) -> Callable[[], object]:
    """By default fastlowess fits about 100 points, and joins them with straight lines."""
    x, y, _ = problems.curve("heavisine", "gaussian", n, scattered=DESIGNS[design])
    span = 0.01 * (n / 1000) ** -0.2
    delta = {"delta": 0.0} if every_point else {}
    return lambda: fastlowess.Lowess(fraction=span, iterations=0, parallel=False, **delta).fit(x, y)


def peer() -> None:
    for n, design in product(SIZES, DESIGNS):
        ours, theirs = best_seconds(lepski("gaussian", n, design, 2), lowess(n, design, False))
        print(
            f"n={n} {design}: {ours / n * 1e9:.0f} ns a point,"
            f" {theirs / ours:.2f} times as fast as fastlowess (target 2)"
        )
        if n == SIZES[0]:
            (exact,) = best_seconds(lowess(n, design, True), rounds=1)
            print(f"  and {exact / ours:.0f} times as fast as fastlowess fitting every point")


def laws() -> None:
    for design, degree in product(DESIGNS, (0, 1)):
        small, large = (
            best_seconds(*(lepski(law, n, design, degree) for law in LAWS), rounds=rounds)
            for n, rounds in zip(SIZES, (3, 2), strict=True)
        )
        for k, law in enumerate(LAWS):
            print(
                f"{design}, degree {degree}, {law}: {small[k] * 1e4:.0f} ns a point;"
                f" {small[k] / small[0]:.0f} and {large[k] / large[0]:.0f} times the Gaussian's"
                f" time (target 50); ten times the data {large[k] / small[k]:.1f} (target 15)"
            )


def degree() -> None:
    for law, design in product(LAWS[1:], DESIGNS):
        line, parabola = best_seconds(*(lepski(law, 10**4, design, d) for d in (1, 2)), rounds=2)
        print(
            f"{law}, {design}: degree 2 takes {parabola * 100:.0f} µs a point,"
            f" {parabola / line:.0f} times degree 1 (target 30)"
        )


def threads() -> None:
    for law, n in product(LAWS, SIZES):
        order = 2 if law == "gaussian" else 1
        jobs = (lepski(law, n, "uneven", order, count) for count in (1, 2))
        one, two = best_seconds(*jobs, rounds=9 if law == "gaussian" else 2)
        print(f"{law}, n={n}: two threads give {one / two:.2f} (target 1.7)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, laws, degree, threads)}
    for name in sys.argv[1:] or parts:
        parts[name]()
