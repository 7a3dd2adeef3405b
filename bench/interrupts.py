"""The longest that Ctrl-C can wait in large calls. Arguments pick calls by part of their name."""

from __future__ import annotations

import contextlib
import signal
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import locbayes as lb
from problems import Array

Job = Callable[[], object]
LONGEST_RUN = 3.0


def longest_wait(job: Job) -> float:
    """Signals keep coming while `job` runs, and the last one stops it."""
    times = [time.perf_counter()]

    def handle(*_: object) -> None:
        times.append(time.perf_counter())
        if times[-1] - times[0] > LONGEST_RUN:
            signal.setitimer(signal.ITIMER_REAL, 0)
            times.pop()
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    with contextlib.suppress(KeyboardInterrupt):
        job()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff([*times, time.perf_counter()]).max())


rng = np.random.default_rng(0)


def regress(shape: tuple[int, ...], noise: str, method: lb.Lepski | lb.Window | None = None) -> Job:
    x = rng.random(shape)
    f = 9 + 3 * np.sin(40 * x.reshape(len(x), -1).sum(axis=1))
    y = rng.poisson(f) if noise == "poisson" else f * rng.random(f.size)
    return partial(lb.regress, x, y, noise=noise, method=method)


def heavy(rows: int) -> Array:
    return rng.standard_t(2, rows)


def counts(rows: int) -> Array:
    return np.floor(rng.lognormal(8, 2, rows))


JOBS: dict[str, Callable[[], Job]] = {
    "curve, auto, 5·10⁶": lambda: regress((5 * 10**6,), "auto"),
    "curve, ceiling, 5·10⁶": lambda: regress((5 * 10**6,), "multiplicative_uniform"),
    "curve, Student, 10⁶": lambda: regress((10**6,), "student"),
    "curve, Poisson, 10⁶": lambda: regress((10**6,), "poisson"),
    "Lepski, ceiling, 10⁶": lambda: regress((10**6,), "multiplicative_uniform", lb.Lepski()),
    "Lepski, Student, 10⁶": lambda: regress((10**6,), "student", lb.Lepski()),
    "Lepski, plane, 10⁵": lambda: regress((10**5, 2), "gaussian", lb.Lepski()),
    "Window, Student, 5·10⁶": lambda: regress((5 * 10**6,), "student", lb.Window(0.5)),
    "Window, Poisson, plane, 10⁶": lambda: regress((10**6, 2), "poisson", lb.Window(0.5)),
    "scattered, 10⁶ × 2": lambda: regress((10**6, 2), "auto"),
    "scattered, 10⁵ × 6": lambda: regress((10**5, 6), "auto"),
    "picture, 4000²": lambda: partial(lb.denoise, rng.normal(size=(4000, 4000))),
    "volume, 200³": lambda: partial(lb.denoise, rng.poisson(3, (200,) * 3), noise="poisson"),
    "shrink, 10⁷": lambda: partial(lb.shrink, heavy(10**7), 1 + rng.random(10**7)),
    "shrink, interval, 10⁶": lambda: lb.shrink(heavy(10**6)).interval,
    "shrink, covariates, 10⁵ × 200": lambda: partial(
        lb.shrink, heavy(10**5), covariates=rng.random((10**5, 200))
    ),
    "shrink_counts, 5·10⁶": lambda: partial(
        lb.shrink_counts, counts(5 * 10**6), 1 + counts(5 * 10**6)
    ),
}


def main() -> int:
    missed = False
    for name, prepare in JOBS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            wait = longest_wait(prepare())
            print("ok    " if wait < 0.2 else "MISSED", f"{name}: {wait * 1e3:.0f} ms", flush=True)
            missed |= wait >= 0.2
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
