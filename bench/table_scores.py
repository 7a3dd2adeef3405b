"""Scores and times the default on real tables, beside gradient boosting, on one thread.

Usage: python bench/table_scores.py
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import locbayes as lb
from problems import Array
from tuning import tables

FOLDS = 3


def ours(x: Any, y: Array) -> Any:
    return lb.regress(x, y, threads=1)


def catboost(x: Any, y: Array) -> Any:
    text = list(x.select_dtypes(exclude="number"))
    model = CatBoostRegressor(
        cat_features=text, thread_count=1, verbose=0, allow_writing_files=False
    )
    return model.fit(x, y)


def held_out(fit: Callable[[Any, Array], Any], x: Any, y: Array) -> Array:
    """The mean squared error, the CPU seconds of one fit, and what our bands cover."""
    scores = []
    for fold in range(FOLDS):
        new = np.arange(y.size) % FOLDS == fold
        start = time.process_time()
        model = fit(x[~new], y[~new])
        seconds = time.process_time() - start
        low, high = model.interval(x[new], kind="reading") if fit is ours else (0, 0)
        held = np.mean((low <= y[new]) & (y[new] <= high))
        scores.append([np.mean((model.predict(x[new]) - y[new]) ** 2), seconds, held])
    return np.asarray(np.mean(scores, axis=0))


def large() -> None:
    rng, rows = np.random.default_rng(0), 1_000_000
    numbers, codes = (
        rng.normal(size=(2, rows, 15)),
        rng.integers(0, (3, 5, 12, 40, 200), (2, rows, 5)),
    )
    f = np.sin(2 * numbers[..., 0]) + numbers[..., 1] * (codes[..., 0] + 1) + np.cos(codes[..., 4])
    numbers[rng.random(numbers.shape) < 0.02] = np.nan
    x, new = (
        pd.DataFrame(numbers[k])
        .join(pd.DataFrame(codes[k]).astype("category"), rsuffix="c")
        .rename(columns=str)
        for k in range(2)
    )
    y = f[0] + rng.normal(size=rows)
    for name, fit in (
        ("locbayes", ours),
        ("histogram boosting", HistGradientBoostingRegressor().fit),
    ):
        start = time.process_time()
        model = fit(x, y)
        seconds = time.process_time() - start
        error = np.mean((model.predict(new[:50_000]) - f[1, :50_000]) ** 2)
        print(f"10⁶ rows of 20 columns, {name}: {seconds:.1f} s, with the error {error:.3f}")


def main() -> None:
    print("| table | rows and columns | error over CatBoost's | times as fast | bands cover |")
    ratios = []
    for name, (x, y) in tables.load(tables.SCORING).items():
        filled = x.fillna(dict.fromkeys(x.select_dtypes(exclude="number"), "missing"))
        (error, seconds, held), peer = held_out(ours, x, y), held_out(catboost, filled, y)
        ratios.append([error / peer[0], peer[1] / seconds, held])
        print(
            "| {} | {} | {:.2f} | {:.0f} | {:.0%} |".format(name, x.shape, *ratios[-1]), flush=True
        )
    print(
        "| geometric mean | | {:.2f} | {:.0f} | {:.0%} |".format(
            *np.exp(np.log(ratios).mean(axis=0))
        )
    )
    with threadpool_limits(1):
        large()


if __name__ == "__main__":
    main()
