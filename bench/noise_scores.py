"""Score Tilings under every law, and the default under noise that follows none of them.

Usage: python bench/noise_scores.py [--record]

With --record it first runs mgcv on the binomial problems, which needs R.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable

import numpy as np
from scipy.linalg import solveh_banded

import locbayes as lb
import noise_problems as cases
import problems
from lepski_scores import score
from problems import Array
from tilings_scores import DATA, measure, print_row, recorded_errors

LAWS = ("exponential", "student", "poisson", "gamma")
BOUNDED = ("uniform", "exponential", "multiplicative_uniform")
SIGNALS = ("sine", "heavisine", "bumps")
SEEDS = range(10)
BINOMIAL_PEERS = ("mgcv binomial", "mgcv adaptive binomial")


def judge(fit: lb.Fit, truth: Array) -> Array:
    """(mean squared error, coverage of the 95% band)"""
    low, high = fit.interval()
    return np.array(
        [np.mean((fit.estimate - truth) ** 2), np.mean((low <= truth) & (truth <= high))]
    )


def on_average(draws: Iterable[tuple[Array, Array, Array]], noise: str = "auto") -> Array:
    return np.array(
        np.mean([judge(lb.regress(x, y, noise=noise), truth) for x, y, truth in draws], 0)
    )


def binomial() -> Array:
    """A row of errors and one of coverages, with a column for each signal."""
    draws = ([cases.yes_or_no(name, seed) for seed in range(5)] for name in problems.SIGNALS)
    return np.transpose([on_average(some, "binomial") for some in draws])


def binomial_peers() -> Array:
    """A row of recorded errors for each peer."""
    return np.loadtxt(DATA / "peer_binomial.csv", delimiter=",")


def record_binomial_peers() -> None:
    from curve_peers import in_r

    draws = [cases.yes_or_no(name, seed) for name in problems.SIGNALS for seed in range(5)]
    truths = np.array([truth for _, _, truth in draws])
    fits = np.array([in_r(peer, [(x, y) for x, y, _ in draws]) for peer in BINOMIAL_PEERS])
    errors = ((fits - truths) ** 2).reshape(len(fits), len(problems.SIGNALS), -1).mean(2)
    header = f"rows: {', '.join(BINOMIAL_PEERS)}; columns: {', '.join(problems.SIGNALS)}"
    np.savetxt(DATA / "peer_binomial.csv", errors, "%.4g", ",", header=header)


def auto_over_named(law: str) -> float:
    """The default's score as a multiple of the named law's."""
    draws = [
        [problems.curve(name, law, seed=seed) for seed in range(5)] for name in problems.SIGNALS
    ]
    return score([on_average(some)[0] / on_average(some, law)[0] for some in draws])


def picks_uniform(n: int, draws: int = 500) -> float:
    """The share of draws of Gaussian noise in which the default takes it for uniform."""
    shapes = list(problems.PLAIN)
    fits = (lb.regress(*problems.plain(shapes[seed % 3], n, seed)[:2]) for seed in range(draws))
    return sum(isinstance(fit.noise, lb.noise.Uniform) for fit in fits) / draws


def beside(
    name: str, draw: cases.Draw, rival: Callable[[Array, Array, Array], Array]
) -> tuple[float, float]:
    """The default's error as a multiple of that of `rival(x, y, truth)`, and its coverage."""
    x, truth = cases.signal(name)
    readings = [truth + draw(np.random.default_rng([seed, 3]), x.size) for seed in SEEDS]
    error, coverage = on_average((x, y, truth) for y in readings)
    return error / np.mean([(rival(x, y, truth) - truth) ** 2 for y in readings]), coverage


def varying(name: str, size: str) -> tuple[float, float]:
    """Beside a fit that is told the true sd."""
    sd = cases.SIZES[size](2048)
    return beside(
        name,
        lambda rng, n: sd * rng.standard_normal(n),
        lambda x, y, _: lb.regress(x, y, noise=lb.noise.Gaussian(sd)).estimate,
    )


def with_outliers(name: str) -> tuple[float, float]:
    """Beside the same noise without them."""
    x, truth = cases.signal(name)
    generators = [np.random.default_rng([seed, 4]) for seed in SEEDS]
    clean = [truth + rng.standard_normal(x.size) for rng in generators]
    dirty = [y + cases.outliers(rng, x.size) for y, rng in zip(clean, generators, strict=True)]
    error, coverage = on_average((x, y, truth) for y in dirty)
    return error / on_average((x, y, truth) for y in clean)[0], coverage


def best_spline(x: Array, y: Array, truth: Array) -> Array:
    """The smoothing spline, with second differences for f″, whose penalty gives the least error."""
    bands = np.array([[1.0], [-4], [6]]) * np.ones(x.size)
    bands[2, [0, -1]], bands[2, [1, -2]], bands[1, [1, -1]] = 1, 5, -2
    identity = np.array([[0], [0], [1]])
    fits = [solveh_banded(identity + penalty * bands, y) for penalty in np.geomspace(0.1, 1e9, 60)]
    return np.asarray(min(fits, key=lambda fit: np.mean((fit - truth) ** 2)))


def correlated(name: str) -> tuple[float, float]:
    """Beside the smoothing spline that is best against the truth."""
    return beside(name, cases.correlated, best_spline)


def skew_bias(name: str, kind: str) -> float:
    """The mean of estimate − y, in sds of the noise. Unlike estimate − truth, it holds no luck."""
    x, truth = cases.between(name, 0.02, 0.4) if kind == "counts" else cases.signal(name)

    def once(rng: np.random.Generator) -> float:
        y = rng.poisson(truth) if kind == "counts" else truth + cases.SKEWED[kind](rng, x.size)
        return float(np.mean(lb.regress(x, y).estimate - y) / np.std(y - truth))

    return float(np.mean([once(np.random.default_rng([seed, 5])) for seed in SEEDS]))


def spoilt(law: str, fault: str, signals: Iterable[str] = problems.SIGNALS) -> float:
    """The score under a bounded law whose edge has a fault."""
    draws = ([cases.spoilt_edge(name, law, fault, seed) for seed in range(40)] for name in signals)
    return score([on_average(some, law)[0] for some in draws])


if __name__ == "__main__":
    if "--record" in sys.argv:
        record_binomial_peers()
    print_row("noise", "", *problems.SIGNALS, "score", "coverage")
    for law in (*LAWS, "binomial"):
        ours, covered = binomial() if law == "binomial" else measure(law)
        best = (binomial_peers() if law == "binomial" else recorded_errors(law)).min(0)
        print_row(law, "Tilings", *ours, score(ours), covered.mean())
        print_row("", "best peer for each signal", *best, score(best), "")
    for law in ("gaussian", "uniform", "student"):
        print_row("auto over named", law, auto_over_named(law))
    print_row("picks uniform", *(picks_uniform(n) for n in (30, 60, 100, 300, 2000)))
    for name in SIGNALS:
        for size in cases.SIZES:
            print_row(name, size, *varying(name, size))
        print_row(name, "outliers", *with_outliers(name))
        print_row(name, "AR(1)", *correlated(name))
        print_row(name, "bias", *(skew_bias(name, kind) for kind in (*cases.SKEWED, "counts")))
    for law in BOUNDED:
        print_row(law, *(spoilt(law, fault) for fault in ("clean", "strays", "blur")))
