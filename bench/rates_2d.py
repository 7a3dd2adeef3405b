"""Show the rate n^(−β/(γβ + 2)) of Minimax on scattered points in the plane, for γ = 2 and 1.

The error is taken along the line x₁ = ½, where |x₁ − ½|^β is as rough as its smoothness β allows.

Usage: python bench/rates_2d.py
"""

from __future__ import annotations

import numpy as np

import locbayes as lb
from calibrate import KNOWN_LAWS
from problems import NOISES
from rates import GAMMA, slope

SIZES = np.logspace(10, 16, 4, base=2)
LINE = np.column_stack([np.full(25, 0.5), np.linspace(0.25, 0.75, 25)])
LIPSCHITZ = 0.25


def risk(law: str, beta: int, n: int) -> float:
    rng = np.random.default_rng(n)
    method = lb.Minimax(beta, LIPSCHITZ)
    errors = []
    for _ in range(round(2000 / n**0.5)):
        x = rng.uniform(size=(n, 2))
        y = NOISES[law][1](rng, LIPSCHITZ * np.abs(x[:, 0] - 0.5) ** beta)
        errors.append(lb.regress(x, y, noise=KNOWN_LAWS[law], method=method).predict(LINE))
    return float(np.sqrt(np.mean(np.square(errors))))


if __name__ == "__main__":
    for name in ("gaussian", "uniform"):
        for smoothness in (1, 2):
            risks = np.array([risk(name, smoothness, int(size)) for size in SIZES])
            theory = -smoothness / (GAMMA[name] * smoothness + 2)
            print(
                f"{name}, β = {smoothness}: slope {slope(SIZES, risks):.3f} (theory {theory:.3f})"
            )
