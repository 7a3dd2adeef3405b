"""Score Tilings beside the recorded errors of its peers, and check its bands and jumps.

A score is the geometric mean, over the signals, of the mean squared error on seeds 0 to 4.

Usage: python bench/tilings_scores.py
"""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

import locbayes as lb
import problems
from lepski_scores import score
from problems import Array

DATA = Path(__file__).parent / "data"
LAWS = ("gaussian", "uniform", "multiplicative_uniform")
Signals = Mapping[str, Callable[[Array], Array]]

# The mean integrated squared error that the npbr package's paper reports for its polynomial
# chosen by BIC, on y = √x U[0, 1] with x uniform.
FRONTIER_BY_BIC = {25: 0.0514, 50: 0.0172, 100: 0.00512, 200: 0.00164}


def draw(
    shape: Callable[[Array], Array], law: str, n: int, seed: int, scattered: bool = False
) -> tuple[Array, Array, Array]:
    """What `problems.curve` gives, for any shape."""
    rng = np.random.default_rng([seed, n])
    x = np.sort(rng.uniform(0, 1, n)) if scattered else np.arange(1, n + 1) / n
    return x, *problems.observe(shape(x), law, rng)


def measure(
    law: str, signals: Signals = problems.SIGNALS, n: int = 2048, seeds: int = 5
) -> tuple[Array, Array]:
    """(mean squared error, coverage of the 95% band) for each signal."""

    def once(shape: Callable[[Array], Array], seed: int) -> Array:
        x, y, truth = draw(shape, law, n, seed)
        fit = lb.regress(x, y, noise=law)
        low, high = fit.interval()
        covered = (low <= truth) & (truth <= high)
        return np.array([np.mean((fit.estimate - truth) ** 2), covered.mean()])

    table = np.mean([[once(shape, seed) for shape in signals.values()] for seed in range(seeds)], 0)
    return table[:, 0], table[:, 1]


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / name).read_text().splitlines()))


def recorded_errors(law: str) -> Array:
    """A row for each peer and a column for each signal. What a peer did not run is infinite."""
    rows = [row for row in _rows("peer_curves.csv") if row["noise"] == law]
    error = {(row["peer"], row["signal"]): float(row["mse"]) for row in rows}
    peers = {row["peer"] for row in rows}
    return np.array([[error.get((p, s), np.inf) for s in problems.SIGNALS] for p in peers])


def everyday_rows() -> Iterator[tuple[str, int, float, float]]:
    """(signal, n, our error, mgcv's) on seeds 0 to 39."""
    for row in _rows("peer_plain.csv"):
        signal, n = row["signal"], int(row["n"])
        draws = (problems.plain(signal, n, seed) for seed in range(40))
        error = np.mean([(lb.regress(x, y).estimate - truth) ** 2 for x, y, truth in draws])
        yield signal, n, float(error), float(row["mse"])


def frontier_error(n: int, seeds: int = 200) -> float:
    grid = (np.arange(1000) + 0.5) / 1000

    def error(seed: int) -> float:
        x, share = np.random.default_rng([seed, n]).uniform(size=(2, n))
        fit = lb.regress(x, np.sqrt(x) * share, noise="multiplicative_uniform")
        return float(np.mean((fit.predict(grid) - np.sqrt(grid)) ** 2))

    return sum(map(error, range(seeds))) / seeds


def blocks_found(law: str, seeds: int = 100) -> float:
    """The share of draws in which exactly the 11 jumps are found, each within one sample."""

    def found(seed: int) -> bool:
        x, y, truth = problems.curve("blocks", law, seed=seed)
        true = x[:-1][np.diff(truth) != 0] + 0.5 / x.size
        places = lb.regress(x, y, noise=law).jumps().location
        return places.size == true.size and bool(np.all(abs(places - true) <= 1.001 / x.size))

    return sum(map(found, range(seeds))) / seeds


def false_jumps(law: str, seeds: int = 100) -> float:
    """The share of smooth curves on which a jump is reported."""
    shapes = [*problems.PLAIN.values(), problems.SIGNALS["sine"], problems.SIGNALS["peak"]]
    draws = (
        draw(shape, law, n, seed) for shape in shapes for n in (256, 2048) for seed in range(seeds)
    )
    return float(np.mean([len(lb.regress(x, y, noise=law).jumps()) > 0 for x, y, _ in draws]))


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|")


if __name__ == "__main__":
    print_row("noise", "", *problems.SIGNALS, "score or mean")
    for name in LAWS:
        ours, coverage = measure(name)
        theirs = recorded_errors(name)
        print_row(name, "Tilings", *ours, score(ours))
        print_row("", "best peer for each signal", *theirs.min(0), score(theirs.min(0)))
        print_row("", "best single peer", *min(theirs, key=score), min(map(score, theirs)))
        print_row("", "coverage", *coverage, coverage.mean())
    print_row("signal", "n", "Tilings", "mgcv", "ratio")
    for *label, error, mgcv in everyday_rows():
        print_row(*label, error, mgcv, error / mgcv)
    print_row("frontier, n", "Tilings", "polynomial by BIC")
    for size, peer in FRONTIER_BY_BIC.items():
        print_row(size, frontier_error(size), peer)
    print_row("noise", "all jumps of blocks found", "a jump on a smooth curve")
    for name in LAWS:
        print_row(name, blocks_found(name), false_jumps(name))
