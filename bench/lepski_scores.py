"""Score Lepski's defaults on the six test signals, beside R's smooth.spline.

A score is the geometric mean, over the signals, of the mean squared error on seeds 0 to 4.

Usage: python bench/lepski_scores.py
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import locbayes as lb
import problems

# R 4.2 on the same draws, with its own choice of smoothing.
SMOOTH_SPLINE = {"gaussian": 0.094, "uniform": 0.087, "multiplicative_uniform": 0.050}


def errors(law: str, seeds: int = 5) -> list[float]:
    def error(signal: str, seed: int) -> float:
        x, y, truth = problems.curve(signal, law, seed=seed)
        return float(
            np.mean((lb.regress(x, y, noise=law, method=lb.Lepski()).estimate - truth) ** 2)
        )

    return [
        sum(error(signal, seed) for seed in range(seeds)) / seeds for signal in problems.SIGNALS
    ]


def score(by_signal: ArrayLike) -> float:
    return float(np.exp(np.mean(np.log(by_signal))))


if __name__ == "__main__":
    print("| noise |", " | ".join(problems.SIGNALS), "| score | smooth.spline |")
    for name, spline in SMOOTH_SPLINE.items():
        row = errors(name)
        print(f"| {name} |", " | ".join(f"{e:.3g}" for e in (*row, score(row), spline)), "|")
