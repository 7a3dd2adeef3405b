"""Find the calibrated ρ of each law and degree, which the laws' source files hold as tables.

It is the smallest ρ at which, on pure noise, stopping early adds at most 5% to the risk of
the widest window (Spokoiny and Vial's propagation condition):

    E |chosen − widest| ≤ 0.05 E |widest − f|

The risk is absolute, since a squared one hangs on rare events under the multiplicative law.

Usage: python bench/calibrate.py LAW DEGREE [DRAWS] [DIMENSIONS]
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass

import numpy as np

import locbayes as lb
from problems import NOISES, Array

# By dimension: the side of the grid.
SIDES = {1: 512, 2: 32, 3: 12}
ADDED_RISK = 0.05
KNOWN_LAWS = {
    "gaussian": lb.noise.Gaussian(1.0),
    "uniform": lb.noise.Uniform(3**0.5),
    "multiplicative_uniform": lb.noise.MultiplicativeUniform(),
    "exponential": lb.noise.Exponential(1.0),
    "student": lb.noise.Student(3.0, 1.0),
    "poisson": lb.noise.Poisson(dispersion=1),
    "gamma": lb.noise.Gamma(4.0),
    "binomial": lb.noise.Binomial(),
}
# A window with a greater sd than this has no say. Under the other laws, next to none is so vague.
VAGUEST = {"student": 1.5**0.5}
SHARP_LAWS = ("uniform", "multiplicative_uniform", "exponential")


@dataclass
class NestedFits:
    """By bandwidth, then by point: the error, NaN where too narrow, and the unit of ρ."""

    error: Array
    unit: Array

    def added_risk(self, rho: float) -> float:
        low, high = np.full((2, self.error.shape[1]), [[-np.inf], [np.inf]])
        chosen = self.error[0]
        for error, unit in zip(self.error[::-1], self.unit[::-1], strict=True):
            chosen = np.where((low <= error) & (error <= high), error, chosen)
            low, high = np.fmax(low, error - rho * unit), np.fmin(high, error + rho * unit)
        return float(np.abs(chosen - self.error[0]).mean() / np.abs(self.error[0]).mean())


def pure_noise(law: str, degree: int, draws: int, dimensions: int = 1) -> NestedFits:
    side = SIDES[dimensions]
    x = np.indices((side,) * dimensions, dtype=float).reshape(dimensions, -1).T
    gamma = 1 if law in SHARP_LAWS else 2
    fewest = math.comb(degree + dimensions, degree) + (3 if law == "multiplicative_uniform" else 0)
    f = np.full((draws, len(x)), 0.5 if law == "binomial" else 1.0)
    rng = np.random.default_rng(0)
    samples = 1.0 * (rng.uniform(size=f.shape) < f) if law == "binomial" else NOISES[law][1](rng, f)
    errors, units = [], []
    for level in range(int(np.log2(side / (degree + 1))) + 1):
        h = (side - 1) / 2**level
        along = np.minimum(x, h // 2) + np.minimum(side - 1 - x, h // 2) + 1
        exists = (along > degree).all(1) & (along.prod(1) >= fewest)
        if not exists.any():
            break
        # With no threshold, Lepski is one window that widens where it holds too few points.
        method = lb.Lepski(degree, rho=np.inf, h_max=h)
        fits = [lb.regress(x, y, noise=KNOWN_LAWS[law], method=method, threads=1) for y in samples]
        errors.append(np.where(exists, [fit.estimate for fit in fits] - f, np.nan).ravel())
        sd = np.ravel([fit.std for fit in fits])
        sd[sd > VAGUEST.get(law, np.inf)] = np.inf
        units.append(sd * (1 + level * np.log(2)) ** (1 / gamma))
    return NestedFits(np.array(errors), np.array(units))


def calibrate(fits: NestedFits) -> float:
    low, high = 0.0, 8.0
    while high - low > 0.002:
        middle = (low + high) / 2
        low, high = (low, middle) if fits.added_risk(middle) <= ADDED_RISK else (middle, high)
    return high


if __name__ == "__main__":
    name, order = sys.argv[1], int(sys.argv[2])
    repeats = int(sys.argv[3]) if len(sys.argv) > 3 else 500
    axes = int(sys.argv[4]) if len(sys.argv) > 4 else 1
    found = calibrate(pure_noise(name, order, repeats, axes))
    print(f"{name}, degree {order}, d = {axes}: rho = {found:.2f}")
