"""Ranks the default's worst failures on messy problems.

Usage: python bench/messy_scores.py [count] [seed]
"""

from __future__ import annotations

import sys
from dataclasses import dataclass

import numpy as np
from scipy import interpolate, linalg

import locbayes as lb
from tuning.curves import Array
from tuning.messy import NOISES, MessyProblem, identifiable

LEAST_COVERAGE, MOST_ERROR = 0.7, 2
TARGETS = {"bands cover under 70%": 0.01, "twice the error": 0.005}


def cross_validated_spline(x: Array, y: Array) -> Array:
    """A cubic P-spline with knots at quantiles, whose penalty minimises GCV."""
    distinct = np.unique(x)
    inner = np.quantile(distinct, np.linspace(0, 1, min(distinct.size // 3, 80) + 2))
    knots = np.r_[[x[0]] * 3, inner, [x[-1]] * 3]
    basis = interpolate.BSpline.design_matrix(x, knots, 3)
    gram = (basis.T @ basis).toarray()
    middle = (inner[1:] + inner[:-1]) / 2
    curvature = interpolate.BSpline(knots, np.eye(len(gram)), 3)(middle, 2)
    penalty = curvature.T * np.diff(inner) @ curvature
    penalty *= np.trace(gram) / np.trace(penalty)
    # In this basis both matrices are diagonal.
    fitted, vectors = linalg.eigh(gram, gram + penalty + 1e-10 * np.eye(len(gram)))
    centred = y - y.mean()
    pull = vectors.T @ (basis.T @ centred)
    gain = 1 / (fitted + np.geomspace(1e-5, 1e13, 73)[:, None] * np.maximum(1 - fitted, 1e-14))
    squares = centred @ centred - (2 * gain - gain**2 * fitted) @ pull**2
    best = np.argmin(squares / (x.size - gain @ fitted) ** 2)
    return np.asarray(y.mean() + basis @ (vectors @ (gain[best] * pull)))


@dataclass(frozen=True)
class Score:
    problem: MessyProblem
    coverage: float
    # Over that of the better of the readings and the spline
    error: float

    def faults(self) -> tuple[bool, bool]:
        return self.coverage < LEAST_COVERAGE, self.error > MOST_ERROR


def score(problem: MessyProblem) -> Score:
    x, y, mean = problem.x, problem.readings.y, problem.readings.mean
    fit = lb.regress(x, y, threads=1)
    low, high = fit.interval()
    # A band that ends at a floor holds a mean that lies all but on it.
    slack = 1e-3 * problem.readings.sd
    errors = [np.mean((f - mean) ** 2) for f in (fit.estimate, y, cross_validated_spline(x, y))]
    covered = np.mean((low - slack <= mean) & (mean <= high + slack))
    return Score(problem, float(covered), float(errors[0] / min(errors[1:])))


def main(count: int = 5000, seed: int = 1) -> int:
    found = [score(problem) for problem in identifiable(count, seed)]
    print(f"{count} of {found[-1].problem.index + 1} problems are identifiable\n")
    print("| noise | bands cover | error over the spline's |", " | ".join(TARGETS), "|")
    for noise in (*NOISES, "all"):
        own = [one for one in found if noise in (one.problem.noise, "all")]
        covered = np.mean([one.coverage for one in own])
        error = np.exp(np.mean([np.log(one.error) for one in own]))
        shares = np.mean([one.faults() for one in own], axis=0)
        print(f"| {noise} | {covered:.1%} | {error:.2f} | {shares[0]:.1%} | {shares[1]:.1%} |")
    for key in (lambda one: one.coverage, lambda one: -one.error):
        print()
        for one in sorted(found, key=key)[:12]:
            print(f"{one.problem.index}: {one.problem.label}: {one.coverage:.0%}, {one.error:.1f}")
    return int(any(shares >= list(TARGETS.values())))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
