"""Coverage of derivative bands, simultaneous bands and draws, on random smooth curves.

It also prints the value that it would choose for each constant of cpp/src/fit/error_tuning.hpp.
That is one step toward a fixed point: after a large change, build and run it again.

Usage: python bench/curve_errors.py [--seed 1] [--count 300]
The constants were chosen on seed 0.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

import locbayes as lb
from locbayes._methods import Method
from tuning import curves, table
from tuning.curves import Array, Function

TABLE = Path(__file__).parents[1] / "cpp/src/fit/error_tuning.hpp"
GRID = np.linspace(0, 1, 201)
AT_END = (GRID < 0.03) | (GRID > 0.97)
LEVEL = 0.95
Z = NormalDist().inv_cdf((1 + LEVEL) / 2)

# The law that the fit is told, and its method, for each kind of noise
SETTINGS: dict[str, tuple[str, Method | None]] = {
    "gaussian": ("gaussian", None),
    "poisson": ("poisson", None),
    "uniform": ("uniform", None),
    "varying": ("auto", None),
    "correlated": ("auto", None),
    "window": ("gaussian", lb.Window(0.1)),
    "lepski": ("gaussian", lb.Lepski()),
}
TILED = [name for name, (_, method) in SETTINGS.items() if method is None]
COLUMNS = ("f", "f'", "f''", "f'''", "f' ends", "f'' ends", "whole", "width", "area", "peak")
Scores = dict[str, list[float]]


def growth(rng: Generator) -> Function:
    """Shifted, since its derivatives are infinite at 0."""
    f = curves.growth(rng).f
    return lambda x: f(0.1 + x)


SHAPES: dict[str, Callable[[Generator], Function]] = {
    "smooth": lambda rng: curves.smooth(rng).f,
    "growth": growth,
}


def signal(rng: Generator, setting: str, shape: Function) -> Function:
    """sd(f) is 1.5 to 12 noise sds."""
    heights = shape(GRID)
    gain = 1.5 * 8 ** rng.uniform() / (heights.std() or 1)
    if setting == "poisson":
        return lambda x: 2 + 4 * gain * (shape(x) - heights.min())
    return lambda x: gain * shape(x)


def observe(rng: Generator, setting: str, f: Function) -> lb.Fit:
    """150 to 3000 points, even or scattered."""
    n = round(150 * 20 ** rng.uniform())
    x = np.linspace(0, 1, n)
    if rng.integers(2):
        x[1:-1] = np.sort(rng.uniform(size=n - 2))
    noise = rng.standard_normal(n)
    if setting == "uniform":
        noise = np.sqrt(3) * rng.uniform(-1, 1, n)
    elif setting == "varying":
        noise *= 0.3 + 1.5 * x
    elif setting == "correlated":
        noise = lfilter([np.sqrt(0.75)], [1, -0.5], noise)
    y = rng.poisson(f(x)) if setting == "poisson" else f(x) + noise
    law, method = SETTINGS[setting]
    return lb.regress(x, y, noise=law, method=method)


def derivative(f: Function, x: Array, order: int) -> Array:
    step = 5e-4
    if order == 0:
        return f(x)
    return (derivative(f, x + step, order - 1) - derivative(f, x - step, order - 1)) / (2 * step)


def misses(band: tuple[Array, Array], estimate: Array, truth: Array) -> Array:
    """The error over the band's reach on that side, so the band holds where it is at most 1."""
    reach = np.where(truth > estimate, band[1] - estimate, estimate - band[0])
    return np.asarray(np.abs(truth - estimate) / np.maximum(reach, 1e-300))


def score_bands(fit: lb.Fit, f: Function, scores: Scores) -> None:
    pointwise = fit.interval(GRID)
    scores["f"].extend(misses(pointwise, fit.predict(GRID), f(GRID)))
    for order in range(1, getattr(fit.method, "degree", 3) + 1):
        band = fit.interval(GRID, LEVEL, derivative=order)
        missed = misses(band, fit.predict(GRID, order), derivative(f, GRID, order))
        scores["f" + "'" * order].extend(missed)
        scores["f" + "'" * order + " ends"].extend(missed[AT_END])
    whole = fit.interval(GRID, LEVEL, kind="simultaneous")
    scores["whole"].append(misses(whole, fit.predict(GRID), f(GRID)).max())
    scores["width"].append(np.mean(whole[1] - whole[0]) / np.mean(pointwise[1] - pointwise[0]))


def score_draws(rng: Generator, fit: lb.Fit, f: Function, scores: Scores) -> None:
    """The area over a random range, and the place of the highest point if that is inside."""
    drawn = fit.draws(GRID, 200, rng)
    truth = f(GRID)
    first, last = np.sort(rng.choice(GRID.size, 2, replace=False))
    area = drawn[:, first:last].sum(axis=1)
    scores["area"].append(abs(area.mean() - truth[first:last].sum()) / (Z * area.std()))
    top = int(truth.argmax())
    if 0.05 < GRID[top] < 0.95:
        near = np.linspace(GRID[top] - 0.05, GRID[top] + 0.05, 401)
        places = fit.draws(near, 200, top).argmax(axis=1)
        low, high = np.quantile(places, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        scores["peak"].append(0 if low <= f(near).argmax() <= high else np.inf)


def measure(setting: str, shape: str, seed: int, count: int) -> Scores:
    scores: Scores = defaultdict(list)
    for index in range(count):
        rng = np.random.default_rng([seed, list(SETTINGS).index(setting), index])
        f = signal(rng, setting, SHAPES[shape](rng))
        fit = observe(rng, setting, f)
        score_bands(fit, f, scores)
        score_draws(rng, fit, f, scores)
    return scores


def cell(name: str, values: list[float]) -> str:
    if not values:
        return ""
    return (
        f"{np.mean(values):.2f}" if name == "width" else f"{np.mean(np.less_equal(values, 1)):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=500, help="of curves in each row")
    options = parser.parse_args()

    results: dict[tuple[str, str], Scores] = {}
    print(f"{'':18}" + "".join(f"{name:>9}" for name in COLUMNS))
    for shape, setting in product(SHAPES, SETTINGS):
        scores = results[shape, setting] = measure(setting, shape, options.seed, options.count)
        cells = "".join(f"{cell(name, scores[name]):>9}" for name in COLUMNS)
        print(f"{shape:7}{setting:11}{cells}")

    def needed(name: str, shapes: Iterable[str] = SHAPES, settings: Iterable[str] = TILED) -> float:
        """The factor on a band's width at which it would hold its level."""
        rows = [results[row][name] for row in product(shapes, settings)]
        return float(np.quantile(np.concatenate(rows), LEVEL))

    # Each constant answers for the bands that it sways most.
    factors = {
        "kLengthsPerTile": needed("f'", ["growth"]),
        "kLengthsPerCubic": needed("f'", ["smooth"]),
        "kEndFactor": np.sqrt(needed("f' ends") * needed("f'' ends")),
        "kOrderFactor": needed("f''") / needed("f'"),
        "kSharpEdgeFactor": needed("whole", settings=["uniform"]),
        "kCorrelatedFactor": needed("whole", settings=["correlated"]),
        "kLepskiFactor": needed("whole", settings=["lepski"]),
    }
    for entry in table.read(TABLE):
        assert entry.value is not None
        print(f"{entry.name} is {entry.value:g}; chosen: {entry.value * factors[entry.name]:.3g}")


if __name__ == "__main__":
    main()
