"""Scores guesses at the hidden readings of real series, beside an ARIMA that is told the period.

Usage: python bench/series_scores.py
"""

from __future__ import annotations

import warnings

import numpy as np
from statsmodels.tsa.statespace.sarimax import SARIMAX

import locbayes as lb
from problems import Array
from tuning import series
from tuning.curves import Problem

COUNT = 200
SEED = 1  # Odd seeds hold the series that set no constant.
PERIODS = {"monthly": 12, "quarterly": 4}


def airline(problem: Problem) -> Array:
    """ARIMA(0, 1, 1)(0, 1, 1), of the logarithm where the readings vary threefold."""
    period = PERIODS.get(problem.label.split(", ")[1], 0)
    takes_logs = 0 < 3 * problem.y.min() < problem.y.max()
    y = np.full(int(problem.grid[-1]) + 1, np.nan)
    y[problem.x.astype(int)] = np.log(problem.y) if takes_logs else problem.y
    unit = np.nanstd(y)
    seasonal = (0, 1, 1, period) if period else (0, 0, 0, 0)
    fit = SARIMAX(y / unit, order=(0, 1, 1), seasonal_order=seasonal).fit(disp=False)
    guess = unit * fit.smoother_results.smoothed_forecasts[0][problem.grid.astype(int)]
    return np.asarray(np.exp(guess) if takes_logs else guess)


def score(problem: Problem) -> list[float]:
    """Within the data and then ahead: the logarithm of the ratio of errors, and the coverage."""
    fit, truth = lb.regress(problem.x, problem.y), problem.truth_on_grid
    ours = (fit.predict(problem.grid, kind="reading") - truth) ** 2 + problem.least_error
    theirs = (airline(problem) - truth) ** 2 + problem.least_error
    low, high = fit.interval(problem.grid, kind="reading")
    holds = (low <= truth) & (truth <= high)
    parts = problem.grid < problem.x[-1], problem.grid > problem.x[-1]
    return [
        *(np.log(ours[part].mean() / theirs[part].mean()) for part in parts),
        *(holds[part].mean() for part in parts),
    ]


def main() -> None:
    warnings.simplefilter("ignore")
    scores = np.reshape([score(one) for one in series.problems(COUNT, SEED)], (2, COUNT, 4))
    print("| series | error in gaps | error ahead | coverage in gaps | coverage ahead |")
    for name, (gaps, ahead, *held) in zip(("M3", "tourism"), scores.mean(axis=1), strict=True):
        print(
            f"| {name} | {np.exp(gaps):.2f} | {np.exp(ahead):.2f} | {held[0]:.0%} | {held[1]:.0%} |"
        )


if __name__ == "__main__":
    main()
