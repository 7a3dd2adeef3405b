"""Time each law, and the default, as a multiple of the time under "gaussian". One thread.

Usage: python bench/noise_speed.py
"""

from __future__ import annotations

from functools import partial

import numpy as np

import locbayes as lb
import noise_problems
import problems
from problems import Array
from tilings_scores import print_row
from timing import best_seconds

LAWS = ("auto", "poisson", "gamma", "binomial", "student", "exponential")


def draw(signal: str, law: str, n: int) -> tuple[Array, Array]:
    if law == "binomial":
        x, chance = noise_problems.between(signal, 0.05, 0.95, n)
        return x, np.random.default_rng(0).binomial(1, chance).astype(float)
    return problems.curve(signal, "gaussian" if law == "auto" else law, n)[:2]


def ratios(signal: str, n: int) -> Array:
    jobs = [
        partial(lb.regress, *draw(signal, law, n), noise=law, threads=1)
        for law in ("gaussian", *LAWS)
    ]
    seconds = np.array(best_seconds(*jobs, rounds=3 if n > 10**5 else 9))
    return np.asarray(seconds[1:] / seconds[0])


if __name__ == "__main__":
    print_row("n", *LAWS)
    for size in (10**3, 10**4, 10**5, 10**6):
        table = np.array([ratios(signal, size) for signal in problems.SIGNALS])
        print_row(size, *(f"{column.min():.1f} to {column.max():.1f}" for column in table.T))
