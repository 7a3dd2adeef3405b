"""The error and coverage of `shrink` with its defaults. Exits with 1 on a missed target."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import numpy as np
from scipy import stats

import locbayes as lb
import problems
from problems import Array


def true_widths(prior: str, x: Array, se: Array) -> Array:
    """Of the 95% intervals that know the normal or the heavy prior, by quadrature."""
    theta = x[:, None] + se[:, None] * (errors := np.linspace(-9, 9, 721))
    density = stats.norm.pdf(theta, 0, 2) if prior == "normal" else stats.t.pdf(theta, 3, 0, 1.5)
    below = np.cumsum(density * np.exp(-(errors**2) / 2), axis=1)
    ends = np.array([np.interp([0.025, 0.975], row / row[-1], errors) for row in below])
    return np.asarray(se * np.ptp(ends, axis=1))


def measure(prior: str, equal: bool, draws: int) -> Iterator[tuple[str, bool]]:
    """Each figure, and whether it meets its target."""
    x, se, truth, bayes = problems.means(prior, 10**5, equal=equal)
    ratio = float(np.sum((lb.shrink(x, se).estimate - truth) ** 2) / np.sum((bayes - truth) ** 2))
    yield f"error/Bayes at 10⁵ {ratio:.4f}", ratio <= 1.01

    for n in (20, 50):
        ours = stein = covered = 0.0
        for seed in range(draws):
            x, se, truth, _ = problems.means(prior, n, seed, equal=equal)
            shrunk = lb.shrink(x, se)
            low, high = shrunk.interval()
            ours += np.sum((shrunk.estimate - truth) ** 2)
            stein += np.sum((lb.james_stein(x, se).estimate - truth) ** 2)
            covered += np.mean((low <= truth) & (truth <= high)) / draws
        goal = 0.7 if prior == "sparse" else 1.05
        yield f"error/Stein at {n} {ours / stein:.3f}", ours <= goal * stein
        yield f"coverage {covered:.3f}", covered >= 0.93

    x, se, truth, _ = problems.means(prior, 10**4, equal=equal)
    low, high = lb.shrink(x, se).interval()
    covered = float(np.mean((low <= truth) & (truth <= high)))
    yield f"coverage at 10⁴ {covered:.3f}", covered >= 0.93
    if prior in ("normal", "heavy"):
        ratio = np.mean((high - low)[:2000]) / true_widths(prior, x[:2000], se[:2000]).mean()
        yield f"width/true {ratio:.3f}", ratio <= 1.05


def main() -> int:
    missed = False
    for prior in problems.PRIORS:
        for equal in (True, False):
            checks = list(measure(prior, equal, draws=2000))
            figures = ", ".join(line if met else f"MISSED {line}" for line, met in checks)
            print(f"{prior}, {'equal' if equal else 'unequal'} errors: {figures}", flush=True)
            missed |= not all(met for _, met in checks)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
