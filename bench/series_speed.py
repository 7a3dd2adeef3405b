"""Times the default on series beside statsmodels and wavelets, on one thread.

Usage: python bench/series_speed.py
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import signal
from statsmodels.tsa.seasonal import MSTL
from statsmodels.tsa.statespace.sarimax import SARIMAX

import curve_peers
import locbayes as lb
from problems import Array
from timing import best_seconds

RNG = np.random.default_rng(0)
LONG = np.arange(1e6)


def monthly() -> Array:
    drift = RNG.normal(0, 0.004, (25, 12)).cumsum(axis=0)
    season = (RNG.normal(0, 0.1, 12) + drift).ravel()
    level = 5 + RNG.normal(0.003, 0.015, 300).cumsum()
    return np.asarray(np.exp(level + season + RNG.normal(0, 0.02, 300)))


def hourly() -> Array:
    hour = np.arange(8760)
    day = np.exp(np.sin(hour * np.pi / 12) + 0.5 * np.cos(hour * np.pi / 6))
    week = np.where(hour % 168 < 120, 0, -1.0)
    noise = signal.lfilter([0.2], [1, -0.7], RNG.normal(size=hour.size))
    return np.asarray(10 + day + week + np.sin(hour / 900) + noise)


def airline(y: Array) -> object:
    return SARIMAX(np.log(y), order=(0, 1, 1), seasonal_order=(0, 1, 1, 12)).fit(disp=False)


def white() -> Array:
    return RNG.normal(size=LONG.size)


LONG_SERIES: dict[str, Callable[[], Array]] = {
    "a trend": lambda: np.sin(LONG / 1e5) + white(),
    "a noiseless curve": lambda: np.sin(LONG / 1e5),
    "a random walk": lambda: white().cumsum(),
    "a smooth cycle": lambda: 3 * np.sin(LONG / 8) + white(),
    "a sharp cycle on a walk": lambda: 5 * (LONG % 7 > 4) + 0.3 * white().cumsum() + white(),
    "two cycles": lambda: np.exp(np.sin(LONG * np.pi / 12)) + (LONG % 168 > 120) + white(),
    "counts with a cycle": lambda: RNG.poisson(5 + 3 * np.sin(LONG * np.pi / 12)).astype(float),
}


def compare(name: str, y: Array, peer: str, rival: Callable[[], object], target: float) -> bool:
    fit = partial(lb.regress, np.arange(float(y.size)), y, threads=1)
    ours, theirs = best_seconds(fit, rival, rounds=3)
    ratio = theirs / ours
    print(f"| {name} | {1e3 * ours:.0f} | {peer} | {ratio:.2g} | {target} |", flush=True)
    return ratio >= target


def main() -> int:
    warnings.simplefilter("ignore")
    print("| series | ms | beside | times as fast | target |")
    sales, load = monthly(), hourly()
    met = [
        compare("300 months", sales, "the airline model", partial(airline, sales), 20),
        compare("8,760 hours", load, "MSTL", MSTL(load, periods=(24, 168)).fit, 10),
    ]
    for name, make in LONG_SERIES.items():
        y = make()
        met.append(compare(name, y, "TI Haar", partial(curve_peers.wavelets, y), 2))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
