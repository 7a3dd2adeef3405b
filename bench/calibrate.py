"""Find the calibrated ρ of each law and degree, which the laws' source files hold as tables.

It is the smallest ρ at which, on pure noise, stopping early adds at most 5% to the risk of
the widest window (Spokoiny and Vial's propagation condition):

    E |chosen − widest| ≤ 0.05 E |widest − f|

The risk is absolute, since a squared one hangs on rare events under the multiplicative law.

Usage: python bench/calibrate.py LAW DEGREE [DRAWS]
"""

from __future__ import annotations

import sys
from dataclasses import dataclass

import numpy as np

import locbayes as lb
from problems import NOISES, Array

POINTS = 512
ADDED_RISK = 0.05
KNOWN_LAWS = {
    "gaussian": lb.noise.Gaussian(1.0),
    "uniform": lb.noise.Uniform(3**0.5),
    "multiplicative_uniform": lb.noise.MultiplicativeUniform(),
}


@dataclass
class Ladders:
    """By rung, then by point: the estimate's error, NaN past the ladder, and the unit of ρ."""

    error: Array
    unit: Array

    def added_risk(self, rho: float) -> float:
        low, high = np.full((2, self.error.shape[1]), [[-np.inf], [np.inf]])
        chosen = self.error[0]
        for error, unit in zip(self.error[::-1], self.unit[::-1], strict=True):
            chosen = np.where((low <= error) & (error <= high), error, chosen)
            low, high = np.fmax(low, error - rho * unit), np.fmin(high, error + rho * unit)
        return float(np.abs(chosen - self.error[0]).mean() / np.abs(self.error[0]).mean())


def pure_noise(law: str, degree: int, draws: int) -> Ladders:
    x = np.arange(POINTS, dtype=float)
    gamma = 2 if law == "gaussian" else 1
    fewest = degree + (4 if law == "multiplicative_uniform" else 1)
    errors, units = [], []
    for level in range(int(np.log2(POINTS / fewest)) + 1):
        h = (POINTS - 1) / 2**level
        counts = np.searchsorted(x, x + h / 2, "right") - np.searchsorted(x, x - h / 2)
        # With no threshold, Lepski is one window that widens where it holds too few points.
        method = lb.Lepski(degree, rho=np.inf, h_max=h)
        fits = [
            lb.regress(x, y, noise=KNOWN_LAWS[law], method=method, threads=1)
            for y in NOISES[law][1](np.random.default_rng(0), np.ones((draws, POINTS)))
        ]
        errors.append(
            np.where(counts >= fewest, [fit.estimate - 1 for fit in fits], np.nan).ravel()
        )
        units.append(np.ravel([fit.std for fit in fits]) * (1 + level * np.log(2)) ** (1 / gamma))
    return Ladders(np.array(errors), np.array(units))


def calibrate(ladders: Ladders) -> float:
    low, high = 0.0, 8.0
    while high - low > 0.002:
        middle = (low + high) / 2
        low, high = (low, middle) if ladders.added_risk(middle) <= ADDED_RISK else (middle, high)
    return high


if __name__ == "__main__":
    name, order = sys.argv[1], int(sys.argv[2])
    repeats = int(sys.argv[3]) if len(sys.argv) > 3 else 500
    print(f"{name}, degree {order}: rho = {calibrate(pure_noise(name, order, repeats)):.2f}")
