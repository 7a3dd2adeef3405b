"""Rates and counts beside the rule that knows the prior. Exits with 1 on a missed target.

Usage: python bench/shrink_count_scores.py [accuracy] [speed]
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats

import locbayes as lb
from problems import Array
from shrink_speed import Check, report
from timing import best_seconds

# The weight, mean and shape a of each beta or gamma law
PRIORS: dict[str, list[tuple[float, float, float]]] = {
    "one law": [(1, 0.2, 3)],
    "two clusters": [(0.7, 0.08, 25), (0.3, 0.3, 40)],
    "rare winners": [(0.98, 0.05, 50), (0.02, 0.2, 15)],
}
SHRINKERS = {"rates": lb.shrink_rates, "counts": lb.shrink_counts}


def draw(kind: str, prior: str, rows: int, seed: int) -> tuple[Array, Array, Array, Array]:
    """(events, trials or exposure, truth, the estimate of the Bayes rule)"""
    rng = np.random.default_rng([seed, rows])
    weight, mean, a = np.transpose(PRIORS[prior])
    pick = rng.choice(weight.size, rows, p=weight)
    n = np.exp(rng.uniform(np.log(10), np.log(1000), rows))
    if kind == "rates":
        n, b = n.astype(int), a / mean - a
        k = rng.binomial(n, truth := rng.beta(a[pick], b[pick]))
        share = weight * stats.betabinom.pmf(k[:, None], n[:, None], a, b)
    else:
        k = rng.poisson(n * (truth := rng.gamma(a[pick], (mean / a)[pick])))
        share = weight * stats.nbinom.pmf(k[:, None], a, a / (a + mean * n[:, None]))
    bayes = (share * (a + k[:, None]) / (a / mean + n[:, None])).sum(1) / share.sum(1)
    return k.astype(np.float64), n, truth, bayes


def scores(kind: str, prior: str, rows: int, draws: int) -> tuple[float, float]:
    """(error ÷ the Bayes rule's, the coverage of 95% intervals)"""
    ours = best = covered = 0.0
    for seed in range(draws):
        k, n, truth, bayes = draw(kind, prior, rows, seed)
        shrunk = SHRINKERS[kind](k, n)
        low, high = shrunk.interval()
        ours += np.sum((shrunk.estimate - truth) ** 2)
        best += np.sum((bayes - truth) ** 2)
        covered += np.mean((low <= truth) & (truth <= high)) / draws
    return ours / best, covered


def accuracy() -> Iterator[Check]:
    for kind in SHRINKERS:
        for prior in PRIORS:
            sizes = {8: 500, 20: 300, 100: 100, 10**4: 5}
            ratio, covered = np.transpose([scores(kind, prior, *size) for size in sizes.items()])
            yield (
                f"{kind}, {prior}, at {list(sizes)} rows: error/Bayes {ratio.round(3)},"
                f" coverage {covered.round(3)}",
                ratio[-1] <= 1.02 and covered.min() >= 0.93,
            )


def speed() -> Iterator[Check]:
    families = ("auto", "beta", "point_normal", "scale_mixture", "unimodal", "npmle")
    for prior in PRIORS:
        k, n, _, _ = draw("rates", prior, 10**5, 0)
        fits = (partial(lb.shrink_rates, k, n, prior=family, threads=1) for family in families)
        seconds = dict(zip(families, best_seconds(*fits), strict=True))
        times = ", ".join(f"{family} {1e3 * each:.0f} ms" for family, each in seconds.items())
        yield f"10⁵ rates, {prior}: {times}", max(seconds.values()) < 0.2


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "speed": speed}
    sys.exit(report(check for name in sys.argv[1:] or parts for check in parts[name]()))
