"""What locbayes costs beyond its core: the import, small calls, and other libraries' objects."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import xarray as xr
from numpy.typing import ArrayLike
from statsmodels.nonparametric.smoothers_lowess import lowess

import locbayes as lb
import problems
from locbayes.sklearn import LocalBayesRegressor
from shrink_speed import one_liner
from timing import best_seconds

Check = tuple[str, bool]
Job = Callable[[], object]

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


def median_ratio(job: Job, baseline: Job, rounds: int = 200) -> tuple[float, float]:
    """Over turns taken in pairs, and the baseline's median seconds."""

    def seconds(timed: Job) -> float:
        start = time.perf_counter()
        timed()
        return time.perf_counter() - start

    pairs = np.array([(seconds(job), seconds(baseline)) for _ in range(rounds)])
    return float(np.median(pairs[:, 0] / pairs[:, 1])), float(np.median(pairs[:, 1]))


def adapters(size: int = 10**5) -> Iterator[Check]:
    x, y = sine(size)
    dates = pd.date_range("2020", periods=size, freq="min", tz="Europe/Paris")
    frame, array = pd.DataFrame({"x": x, "y": y}), xr.DataArray(y, {"x": x})
    arguments = {
        "pandas": (frame["x"], frame["y"]),
        "pandas, dated": (dates, pd.Series(y, dates)),
        "Polars": (pl.Series(x), pl.Series(y)),
        "xarray": (array["x"], array),
    }
    jobs: dict[str, Job] = {name: partial(estimate, *data) for name, data in arguments.items()}
    jobs["scikit-learn"] = partial(LocalBayesRegressor().fit, x[:, None], y)
    jobs["scikit-learn on pandas"] = partial(LocalBayesRegressor().fit, frame[["x"]], frame["y"])
    for name, job in jobs.items():
        bare = dates.tz_convert(None).to_numpy() if "dated" in name else x
        ratio, plain = median_ratio(job, partial(estimate, bare, y))
        yield f"{name} adds {ratio - 1:.1%} to a fit of {plain * 1e3:.2f} ms", ratio < 1.1


def main() -> int:
    checks = [*small_calls(), *adapters()]
    for line, met in checks:
        print("ok    " if met else "MISSED", line)
    return int(not all(met for _, met in checks))


if __name__ == "__main__":
    sys.exit(main())
