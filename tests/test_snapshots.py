"""Every law, geometry and method against stored results, so that a change of numbers is seen.

`python tests/test_snapshots.py PATTERN` stores anew the cases whose names match a regular
expression, and prints how far each moved.
"""

import dataclasses
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import locbayes as lb
from laws import GENERAL, LAWS, draw, in_range

FOLDER = Path(__file__).with_name("snapshots")
PROBES = 5
# In posterior sds for the estimate, std and band, and relative for the law's parameters.
TOLERANCE = 0.02


def logistic(y, f):
    return -2 * np.logaddexp(y - f, f - y)


# Noise that follows no law, made from white noise e.
FAULTS = {
    "outliers": lambda e: e + 15 * (np.arange(e.size).reshape(e.shape) % 47 == 20),
    "varying": lambda e: e * np.geomspace(0.3, 3, e.size).reshape(e.shape),
    "correlated": lambda e: sum(0.7**lag * np.roll(e, lag) for lag in range(12)),
}
# For each: the argument `noise`, and the law or the fault that draws the readings.
NOISES = {law: (law, law) for law in (*LAWS, *GENERAL)} | {
    "exponential_below": (lb.noise.Exponential(side="below"), "exponential_below"),
    "binomial": (lb.noise.Binomial(3), "binomial"),
    "custom": (lb.noise.Custom(logistic), "gaussian"),
    **{f"auto_{law}": ("auto", law) for law in ("gaussian", "uniform", "student", "poisson")},
    **{f"auto_{fault}": ("auto", fault) for fault in FAULTS},
}


def fit_case(geometry, method, noise):
    noise, law = NOISES[noise]
    # NumPy promises that this generator's streams never change.
    rng = np.random.RandomState(0)
    is_local = method != "tilings"
    if geometry == "curve":
        x = u = v = np.sort(rng.uniform(0, 1, 300 if is_local else 1000))
    elif geometry == "points":
        x = rng.uniform(0, 1, (200 if is_local else 800, 2))
        u, v = x.T
    else:
        side = 16 if is_local else 64
        u, v = np.indices((side, side)) / side
    f = in_range(law, 6 + 3 * np.sin(5 * u) + 5 * (v > 0.6))
    y = f + FAULTS[law](rng.standard_normal(f.shape)) if law in FAULTS else draw(law, f, rng)
    span = len(y) if geometry == "picture" else 1
    options = {
        "noise": noise,
        "threads": 1,
        "method": {
            "tilings": lb.Tilings(),
            "window": lb.Window(0.3 if geometry == "curve" else 0.6 * span),
            "minimax": lb.Minimax(2, in_range(law, 10) / span**2),
            "lepski": lb.Lepski(2 if geometry == "curve" else 1),
        }[method],
    }
    return lb.denoise(y, **options) if geometry == "picture" else lb.regress(x, y, **options)


def summarise(fit):
    """The law's name and parameters, and a row each for the estimate, std, low and high.

    A row holds the values at a few inputs, and then the mean over all.
    """
    results = np.reshape([fit.estimate, fit.std, *fit.interval()], (4, -1))
    probes = (np.linspace(0.02, 0.97, PROBES) * results.shape[1]).astype(int)
    fields = (getattr(fit.noise, field.name) for field in dataclasses.fields(fit.noise))
    parameters = [np.mean(value) for value in fields if isinstance(value, float | np.ndarray)]
    rows = np.column_stack([results[:, probes], results.mean(axis=1)])
    return type(fit.noise).__name__, np.array(parameters), rows


def to_text(law, parameters, rows):
    return law + " " + " | ".join(" ".join(f"{v:.7g}" for v in row) for row in (parameters, *rows))


def from_text(text):
    law, numbers = text.split(" ", 1)
    parameters, *rows = (np.array(part.split(), float) for part in numbers.split("|"))
    return law, parameters, np.array(rows)


def movement(old, new):
    """The largest change of each result, in the units of `TOLERANCE`."""
    (old_law, old_parameters, old_rows), (law, parameters, rows) = old, new
    estimate, std, low, high = np.max(np.abs(rows - old_rows) / old_rows[1], axis=1)
    is_same_law = law == old_law and parameters.shape == old_parameters.shape
    change = np.abs(parameters / old_parameters - 1).max(initial=0) if is_same_law else np.inf
    return {"estimate": estimate, "std": std, "band": np.maximum(low, high), "law": change}


def describe(moved):
    return ", ".join(f"{result} {distance:.3f}" for result, distance in moved.items())


def path_of(case):
    geometry, method, _ = case.split("-")
    return FOLDER / f"{geometry}_{'tilings' if method == 'tilings' else 'local'}.txt"


def read(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split(" ", 1) for line in lines)


CASES = [
    f"{geometry}-{method}-{noise}"
    for geometry in ("curve", "points", "picture")
    for method in ("tilings", "window", "minimax", "lepski")
    for noise in NOISES
]


@pytest.mark.parametrize("case", CASES)
def test_the_results_are_as_stored(case):
    stored = from_text(read(path_of(case))[case])
    moved = movement(stored, summarise(fit_case(*case.split("-"))))
    assert all(distance <= TOLERANCE for distance in moved.values()), describe(moved)


def rewrite(pattern):
    for case in filter(re.compile(pattern).search, CASES):
        entries = read(path_of(case))
        old, new = entries.get(case), summarise(fit_case(*case.split("-")))
        entries[case] = to_text(*new)
        if entries[case] != old:
            print(f"{case}: {describe(movement(from_text(old), new)) if old else 'new'}")
            lines = (f"{name} {entries[name]}\n" for name in CASES if name in entries)
            path_of(case).write_text("".join(lines))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rewrite(sys.argv[1])
