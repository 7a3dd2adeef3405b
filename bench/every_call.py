"""Time every public call, with every law and method, from Python and from C++.

Usage: python bench/every_call.py TWIN [--budget SECONDS] [curve scattered picture shrinkage memory]

TWIN is the program built from every_call.cpp. The tables of docs/timings.md go to standard
output, and a line for each job to standard error.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

import locbayes as lb
from problems import Array

# Each is ten times the one two places before it.
SIZES = [size * 10**power for power in range(5) for size in (40, 125)]
FITS = ("curve", "scattered", "picture")
METHODS = ("Tilings", "Lepski", "Window", "Minimax")
PRIORS = ("normal", "point_normal", "scale_mixture", "unimodal", "npmle", "auto")
DRAWS: dict[str, Callable[[np.random.Generator, Array], Any]] = {
    "gaussian": lambda rng, f: rng.normal(f, 0.1),
    "auto": lambda rng, f: rng.normal(f, 0.1),
    "uniform": lambda rng, f: rng.uniform(f - 0.17, f + 0.17),
    "multiplicative_uniform": lambda rng, f: rng.uniform(0, f),
    "exponential": lambda rng, f: f + rng.exponential(0.1, f.size),
    "student": lambda rng, f: f + 0.06 * rng.standard_t(3, f.size),
    "poisson": lambda rng, f: rng.poisson(25 * f),
    "gamma": lambda rng, f: rng.gamma(10, f / 10),
    "binomial": lambda rng, f: rng.binomial(1, f),
    "custom": lambda rng, f: rng.logistic(f, 0.05),
}


def logistic(y: Array, f: Array) -> Array:
    z = abs(y - f) / 0.05
    return np.asarray(-z - 2 * np.log1p(np.exp(-z)))


def awkward_points(n: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Unsorted points in the unit cube. Half lie in five clusters, and a fifth are repeats."""
    x = rng.uniform(size=(n, dimensions))
    centres = np.random.default_rng(1).uniform(0.1, 0.9, (5, dimensions))
    x[::2] = centres[rng.integers(5, size=len(x[::2]))] + 0.1 * (x[::2] - 0.5) * x[::2]
    x[::5] = x[rng.integers(n, size=len(x[::5]))]
    return x


def rough(x: Array) -> Array:
    """Between 0.1 and 0.9, with a step, and with waves at eight scales."""
    u, v = x[:, 0], x[:, -1]
    waves = sum(0.5**k * np.sin(2.3**k * (5 * u + 2 * v) + k) for k in range(8))
    return np.asarray(0.4 + 0.15 * waves + 0.2 * (u + v * v > 0.9))


def cpu_seconds(call: Callable[[], object]) -> float:
    """The best of as many runs as fit in 10 ms, and of two unless they are long.

    A first run also pays for fresh memory, and for tables that are made once.
    """
    times: list[float] = []
    while sum(times) < (0.3 if len(times) < 2 else 0.01):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


@dataclass(frozen=True)
class Job:
    call: str
    variant: str = "-"
    law: str = "gaussian"

    def __str__(self) -> str:
        return f"{self.call} {self.variant}".removesuffix(" -")

    def data(self, n: int) -> tuple[Array, Array, int]:
        """(x, y, the span of x). In shrinkage, x holds the standard errors or the trials."""
        rng = np.random.default_rng(n)
        if self.call == "picture":
            side = round(n**0.5)
            f = rough(np.indices((side, side)).reshape(2, -1).T / side)
            return np.empty(0), 1.0 * DRAWS[self.law](rng, f).reshape(side, side), side
        if self.call in FITS:
            x = awkward_points(n, 1 + FITS.index(self.call), rng)
            return x.squeeze(), 1.0 * DRAWS[self.law](rng, rough(x)), 1
        if self.call in ("shrink_rates", "shrink_counts"):
            trials = rng.geometric(0.01, n)
            return trials.astype(float), rng.binomial(trials, rng.beta(2, 30, n)).astype(float), 1
        se = rng.lognormal(0, 0.7, n)
        return se, rng.normal(3 * rng.standard_t(3, n) * (rng.uniform(size=n) < 0.3), se), 1

    def run(self, x: Array, y: Array, span: int) -> Any:
        if self.call == "james_stein":
            return lb.james_stein(y, x)
        if self.call not in FITS:
            prior = {"prior": self.variant} if self.call == "shrink" else {}
            return getattr(lb, self.call)(y, x, threads=1, **prior)
        methods = (lb.Tilings(), lb.Lepski(), lb.Window(0.4 * span), lb.Minimax(2, 20 / span**2))
        options: dict[str, Any] = {
            "noise": lb.noise.Custom(logistic) if self.law == "custom" else self.law,
            "method": methods[METHODS.index(self.variant)],
            "threads": 1,
        }
        return lb.denoise(y, **options) if self.call == "picture" else lb.regress(x, y, **options)

    def in_cpp(self, twin: str, n: int) -> tuple[float, float]:
        """CPU seconds, and peak bytes."""
        x, y, span = self.data(n)
        command = [twin, self.call, self.variant, self.law, str(y.size), str(span)]
        seconds, peak = subprocess.check_output(command, input=x.tobytes() + y.tobytes()).split()
        return float(seconds), float(peak)


@cache
def in_python(job: Job, n: int) -> float:
    data = job.data(n)
    return cpu_seconds(lambda: job.run(*data))


@dataclass(frozen=True)
class Timing:
    job: Job
    n: int
    microseconds: float
    over_gaussian: float
    growth: float
    tiny_ms: float
    tiny_cpp_ms: float
    cpp_share: float
    interval_share: float
    predict_share: float


def measure(job: Job, twin: str, budget: float) -> Timing:
    """At the greatest size that should take less than `budget` seconds, and at a tenth of it."""
    step = 2
    while step + 1 < len(SIZES) and 3.2 * in_python(job, SIZES[step]) < budget:
        step += 1
    n, tenth, tiny = SIZES[step], SIZES[step - 2], SIZES[0]
    x, y, span = job.data(tenth)
    result = job.run(x, y, span)
    interval = cpu_seconds(result.interval) if hasattr(result, "interval") else np.nan
    predict = cpu_seconds(lambda: result.predict(x + 1e-4)) if job.call in FITS[:2] else np.nan
    gaussian = replace(job, law="gaussian") if job.call in FITS else Job("shrink", "normal")
    seconds = in_python(job, n)
    timing = Timing(
        job,
        n,
        microseconds=seconds / n * 1e6,
        over_gaussian=seconds / in_python(gaussian, n),
        growth=seconds / in_python(job, tenth),
        tiny_ms=in_python(job, tiny) * 1e3,
        tiny_cpp_ms=job.in_cpp(twin, tiny)[0] * 1e3,
        cpp_share=job.in_cpp(twin, n)[0] / seconds,
        interval_share=interval / in_python(job, tenth),
        predict_share=predict / in_python(job, tenth),
    )
    figures = (f"{key}={brief(value)}" for key, value in list(vars(timing).items())[1:])
    print(job, job.law, *figures, file=sys.stderr)
    return timing


def brief(value: float) -> str:
    return "" if np.isnan(value) else f"{float(f'{value:.2g}'):,.10g}"


def print_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(row), "|")
    print(flush=True)


def print_laws(call: str, timings: Sequence[Timing]) -> None:
    def cell(t: Timing) -> str:
        gaussian = t.job.law == "gaussian"
        cost = f"{brief(t.microseconds)} µs" if gaussian else f"{brief(t.over_gaussian)}×"
        return f"{cost} ({t.growth:.0f} at {t.n:,})"

    rows = ([law, *(cell(t) for t in timings if t.job.law == law)] for law in DRAWS)
    print_table([call, *METHODS], rows)


def print_calls(timings: Sequence[Timing]) -> None:
    columns = {
        "40 points, ms": "tiny_ms",
        "the same in C++": "tiny_cpp_ms",
        "C++ / Python, large": "cpp_share",
        "`interval` / fit": "interval_share",
        "`predict` / fit": "predict_share",
    }

    def cell(name: str, field: str) -> str:
        values = [getattr(t, field) for t in timings if str(t.job) == name]
        figures = [np.median(values), max(values)] if len(values) > 1 else values
        return ", ".join(filter(None, map(brief, figures)))

    names = dict.fromkeys(str(t.job) for t in timings)
    rows = ([name, *(cell(name, field) for field in columns.values())] for name in names)
    print_table(["call", *columns], rows)


def print_shrinkage(timings: Sequence[Timing]) -> None:
    print_table(
        ["call", "rows", "µs a row", "over the normal prior", "growth"],
        (
            [str(t.job), f"{t.n:,}", *map(brief, (t.microseconds, t.over_gaussian, t.growth))]
            for t in timings
        ),
    )


def print_memory(twin: str) -> None:
    usual = {
        Job("curve", "Tilings", "auto"): 10**5,
        Job("curve", "Lepski"): 10**5,
        Job("scattered", "Tilings", "auto"): 10**4,
        Job("picture", "Tilings", "auto"): 512**2,
        Job("shrink", "auto"): 10**5,
        Job("shrink_rates"): 10**5,
    }

    def cell(job: Job, n: int) -> str:
        seconds, peak = job.in_cpp(twin, n)
        return f"{brief(seconds)} s, {peak / 1e6:.0f} MB"

    print_table(
        ["call", "usual size", "at that", "at ten times that"],
        ([str(job), f"{n:,}", cell(job, n), cell(job, 10 * n)] for job, n in usual.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twin")
    parser.add_argument("parts", nargs="*", default=[*FITS, "shrinkage", "memory"])
    parser.add_argument("--budget", type=float, default=0.2)
    options = parser.parse_intermixed_args()
    timings: list[Timing] = []

    def measure_all(jobs: Iterable[Job]) -> list[Timing]:
        found = [measure(job, options.twin, options.budget) for job in jobs]
        timings.extend(found)
        return found

    for call in FITS:
        if call in options.parts:
            print_laws(call, measure_all(Job(call, m, law) for m in METHODS for law in DRAWS))
    if "shrinkage" in options.parts:
        others = map(Job, ("james_stein", "shrink_rates", "shrink_counts"))
        print_shrinkage(measure_all([*(Job("shrink", prior) for prior in PRIORS), *others]))
    if timings:
        print_calls(timings)
    if "memory" in options.parts:
        print_memory(options.twin)


if __name__ == "__main__":
    main()
