"""Estimated errors beside limma, and raw groups beside lme4. Exits with 1 on a missed target.

Usage: python bench/shrink_estimated_errors.py [genes] [groups] [speed]
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import locbayes as lb
import problems
from problems import Array
from shrink_speed import Check, has_peer, report, run_peer
from timing import best_seconds

GENES = 10**4
GROUPS = ("normal", "skewed", "sparse", "skewed noise", "unequal noise", "covariate")


def genes(replicates: int, kind: str, seed: int) -> tuple[Array, Array]:
    """(two arms of replicates, the true differences), of which a fifth are not 0."""
    rng = np.random.default_rng([seed, replicates])
    sd = rng.lognormal(0, 0.5, GENES)
    truth = (rng.random(GENES) < 0.2) * rng.normal(0, 2, GENES) * (sd if kind == "scaled" else 1)
    arms = rng.normal(size=(2, GENES, replicates)) * sd[:, None]
    arms[1] += truth[:, None]
    return arms, truth


def moderated(arms: Array) -> lb.Shrunk[lb.MixturePrior]:
    n = arms.shape[2]
    se = np.sqrt(arms.var(2, ddof=1).sum(0) / n)
    return lb.shrink(arms[1].mean(1) - arms[0].mean(1), se, df=2 * n - 2, toward=0)


def true_finds(right: Array, rank: Array, wrong_share: float) -> int:
    """In the longest list, by rising `rank`, that has at most this share of wrong signs."""
    found = np.cumsum(right[np.argsort(rank)])
    return int(found[1 - found / np.arange(1, found.size + 1) <= wrong_share].max(initial=0))


def against_limma(draws: int = 10) -> Iterator[Check]:
    for kind in ("independent", "scaled"):
        for replicates in (2, 3, 5, 10):
            called = wrong = ours = theirs = 0
            for seed in range(draws):
                arms, truth = genes(replicates, kind, seed)
                shrunk = moderated(arms)
                t = run_peer("limma", y=np.hstack([*arms]).T, size=np.array([float(GENES)]))[1]
                right, rate = np.sign(shrunk.estimate) == np.sign(truth), shrunk.false_sign_rate
                called += np.sum(rate < 0.05)
                wrong += np.sum(~right[rate < 0.05])
                ours += true_finds(right, rate, 0.05)
                theirs += true_finds(np.sign(t) == np.sign(truth), -np.abs(t), 0.05)
            yield (
                f"{kind} effects, {replicates} replicates: {wrong / max(called, 1):.3f} of"
                f" {called / draws:.0f} signs wrong; at 5% wrong, {ours / draws:.0f} true finds,"
                f" limma {theirs / draws:.0f}",
                wrong <= 0.05 * called and ours >= theirs,
            )


def groups(kind: str, count: int, seed: int, size: float = 8) -> tuple[Array, Any, Array, Array]:
    """(y, each row's group, its covariate if any, the groups' levels)"""
    rng = np.random.default_rng([seed, count])
    level = {
        "skewed": rng.lognormal(0, 0.8, count),
        "sparse": rng.normal(0, 3, count) * (rng.random(count) < 0.1),
    }.get(kind, rng.normal(size=count))
    group = np.repeat(np.arange(count), rng.geometric(1 / size, count))
    noise = (
        rng.exponential(2, group.size) - 2
        if kind == "skewed noise"
        else rng.normal(0, 2, group.size)
    )
    if kind == "unequal noise":
        noise *= rng.lognormal(0, 0.5, count)[group]
    if kind != "covariate":
        return level[group] + noise, group, np.empty(0), level
    z = rng.normal(size=count)[group] + rng.normal(size=group.size)
    return level[group] + 1.5 * (z - z.mean()) + noise, group, z - z.mean(), level


def against_lme4() -> Iterator[Check]:
    for kind in GROUPS:
        for count, draws in ((8, 400), (30, 200), (500, 20)):
            data = [groups(kind, count, seed) for seed in range(draws)]
            y, group, z, level = map(np.concatenate, zip(*data, strict=True))
            size = np.array([float(each[0].size) for each in data])
            theirs = run_peer("lme4", y=y, group=1.0 * group, z=z, size=size)[1]
            fits = [lb.shrink_groups(y, group, z if z.size else None) for y, group, z, _ in data]
            ours, low, high = np.hstack([[fit.estimate, *fit.interval()] for fit in fits])
            ratio = np.sum((ours - level) ** 2) / np.sum((theirs - level) ** 2)
            covered = np.mean((low <= level) & (level <= high))
            yield (
                f"{count} groups, {kind}: error/lme4's {ratio:.3f}, coverage {covered:.3f}",
                ratio <= (1 if kind in ("skewed", "sparse") else 1.02) and covered >= 0.93,
            )


def speed() -> Iterator[Check]:
    for prior in problems.PRIORS:
        x, se, _, _ = problems.means(prior, 10**5, equal=False)
        se = se * np.sqrt(np.random.default_rng(0).chisquare(4, se.size) / 4)
        with_df, without = best_seconds(
            *(partial(lb.shrink, x, se, df, threads=1) for df in (4, None))
        )
        yield (
            f"10⁵ rows, {prior}: {with_df * 1e3:.0f} ms with df,"
            f" {with_df / without:.1f} times as long",
            with_df <= 3 * without,
        )
    if has_peer("lme4"):
        y, group, z, _ = groups("normal", 10**4, 0, size=100)
        order = np.random.default_rng(0).permutation(y.size)
        y, group = y[order], group[order]
        theirs = run_peer("lme4", y=y, group=1.0 * group, z=z, size=np.array([1.0 * y.size]))[0]
        (ours,) = best_seconds(partial(lb.shrink_groups, y, group, threads=1))
        yield (
            f"10⁶ rows in 10⁴ groups: {ours * 1e3:.0f} ms, lme4 {theirs:.1f} s,"
            f" {theirs / ours:.0f} times as fast",
            theirs >= 20 * ours,
        )


def checks(names: list[str]) -> Iterator[Check]:
    if "genes" in names and has_peer("limma"):
        yield from against_limma()
    if "groups" in names and has_peer("lme4"):
        yield from against_lme4()
    if "speed" in names:
        yield from speed()


if __name__ == "__main__":
    sys.exit(report(checks(sys.argv[1:] or ["genes", "groups", "speed"])))
