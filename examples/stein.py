"""Cellier's examples, from Bayes' rule to Stein's paradox.

Usage: python examples/stein.py [FOLDER]. The two figures go to FOLDER, by default the current one.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import locbayes as lb


def load(name: str, columns: tuple[int, ...] | None = None) -> NDArray[np.float64]:
    path = Path(__file__).parent / "data" / f"{name}.csv"
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=columns, unpack=True)


def bayes_rule() -> None:
    print("A faulty bolt came from each machine with probability")
    print("  ", lb.bayes.update([0.25, 0.75], [0.003, 0.008]).round(3))
    p = np.linspace(0, 1, 1001)
    density = lb.bayes.on_grid(p, prior=1, likelihood=p**7 * (1 - p) ** 3)
    print(f"After 7 successes in 10, the rate's mean is {np.average(p, weights=density):.3f}")


def fixed_priors() -> None:
    means, truth = load("five_samples").mean(axis=1), np.arange(0, 25, 5)
    print("Total error on five sample means")
    for sd in (1, 5, 10):
        errors = [
            np.sum((lb.normal.Model(0, sd, noise).estimate(means) - truth) ** 2)
            for noise in (1, 20**-0.5)
        ]
        print(f"   prior sd {sd}: {errors[0]:.2f} with variance 1, {errors[1]:.2f} with 1/20")

    truth, x = load("ten_means")
    print("Total error on ten distant means")
    for name, estimate in {
        "x itself": x,
        "Stein": lb.james_stein(x, constant=8).estimate,
        "prior sd 1": lb.normal.Model(x.mean(), 1).estimate(x),
        "prior sd 10": lb.normal.Model(x.mean(), 10).estimate(x),
    }.items():
        print(f"   {name}: {np.sum((estimate - truth) ** 2):.3f}")


def baseball() -> Figure:
    hits, at_bats, truth = load("baseball", (1, 2, 3))
    average = hits / at_bats
    stein = lb.james_stein(average, np.sqrt(average.mean() * (1 - average.mean()) / at_bats))
    rates = lb.shrink_rates(hits, at_bats)
    print(f"Total error on 18 batting averages (Stein's factor is {stein.factor:.3f})")
    for name, estimate in {
        "raw": average,
        "Stein": stein.estimate,
        "rates": rates.estimate,
    }.items():
        print(f"   {name}: {np.sum((estimate - truth) ** 2):.4f}")

    figure = Figure(figsize=(7, 3), layout="constrained")
    ax = rates.plot(figure.subplots())
    ax.set(xlabel="batting average", title="18 players after 45 at-bats")
    return figure


def risk_curves() -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    one, ten = figure.subplots(1, 2)
    thetas = np.linspace(-4, 4, 161)
    one.axhline(1, color="0.4", label="x itself")
    for sd, colour in ((1, "C0"), (2, "C4")):
        risks = [lb.normal.Model(0, sd).risk(theta) for theta in thetas]
        one.plot(thetas, risks, colour, label=f"Bayes, prior sd {sd}")
    one.set(xlabel="θ", ylabel="risk", ylim=(0, 2), title="One mean: the curves cross")

    lengths = np.linspace(0, 10, 101)
    vectors = np.outer(lengths, np.full(10, 10**-0.5))
    ten.axhline(10, color="0.4", label="x itself")
    ten.plot(lengths, [lb.normal.Model(0, 1).risk(v) for v in vectors], label="Bayes, prior sd 1")
    for positive_part, label in ((False, "James–Stein"), (True, "its positive part")):
        risks = [lb.risk.james_stein(v, positive_part=positive_part) for v in vectors]
        ten.plot(lengths, risks, label=label)
    ten.set(xlabel="‖θ‖", ylim=(0, 14), title="Ten means: Stein's stays below")
    one.legend(loc="upper center")
    ten.legend(loc="lower right")
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    bayes_rule()
    fixed_priors()
    baseball().savefig(folder / "baseball.png", dpi=110)
    risk_curves().savefig(folder / "risk_curves.png", dpi=110)
