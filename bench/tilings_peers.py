"""Run Tilings and its peers side by side, on other signals, sizes, designs and noise levels.

The peers estimate the mean, so under multiplicative noise they are given 2y.

Usage: python bench/tilings_peers.py [law] [setting]
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, field

import numpy as np

import curve_peers
import locbayes as lb
import problems
from lepski_scores import score
from problems import Array
from tilings_scores import LAWS, Signals, draw, print_row

# None of these had a part in choosing the method's constants.
OTHER_SIGNALS: Signals = {
    "sawtooth": lambda x: (4.3 * x) % 1,
    "arches": lambda x: np.abs(np.sin(10 * x)),
    "chirp": lambda x: np.sin(90 * x**3),
    "spectrum": lambda x: (1 / (1 + ((x[:, None] - [0.2, 0.23, 0.6, 0.85]) / 0.006) ** 2)).sum(1),
    "doses": lambda x: np.exp(-12 * ((x + 0.05) % 0.27)) + x,
    "beats": lambda x: np.sin(40 * x) + np.sin(47 * x),
}


@dataclass(frozen=True)
class Setting:
    signals: Signals = field(default_factory=lambda: problems.SIGNALS)
    n: int = 2048
    seeds: int = 5
    scattered: bool = False
    noise: float = 1


SETTINGS = {
    "usual": Setting(),
    "other": Setting(OTHER_SIGNALS),
    "noisy": Setting(noise=4),
    "short": Setting(n=256, seeds=10),
    "long": Setting(n=10**5, seeds=1),
    "scattered": Setting(scattered=True),
}


def compare(law: str, setting: Setting) -> dict[str, Array]:
    """Each method's mean squared error on each signal."""
    curves, truths = [], []
    for shape in setting.signals.values():
        for seed in range(setting.seeds):
            x, y, truth = draw(shape, law, setting.n, seed, setting.scattered)
            curves.append((x, y + (setting.noise - 1) * (y - truth)))
            truths.append(truth)
    fits = {"Tilings": [lb.regress(x, y, noise=law).estimate for x, y in curves]}

    if law == "multiplicative_uniform":
        curves = [(x, 2 * y) for x, y in curves]
    for name, peer in curve_peers.PYTHON_PEERS.items():
        fits[name] = [peer(y) for _, y in curves]
    for name in curve_peers.R_PEERS if curve_peers.has_r() else ():
        fits[name] = curve_peers.in_r(name, curves)
    return {
        name: ((np.array(fit) - truths) ** 2).reshape(len(setting.signals), -1).mean(1)
        for name, fit in fits.items()
    }


if __name__ == "__main__":
    if not curve_peers.has_r():
        print("Rscript is not installed, so these are left out:", *curve_peers.R_PEERS, sep="\n  ")
    print_row("noise", "setting", "Tilings", "best peer", "its score", "worst signal", "ratio")
    for noise in sys.argv[1:2] or LAWS:
        for label in sys.argv[2:] or SETTINGS:
            chosen = SETTINGS[label]
            if noise == "multiplicative_uniform" and chosen.noise != 1:
                continue
            errors = compare(noise, chosen)
            ours = errors.pop("Tilings")
            best = min(errors, key=lambda peer: score(errors[peer]))
            ratio = ours / np.min(list(errors.values()), axis=0)
            worst = list(chosen.signals)[ratio.argmax()]
            print_row(noise, label, score(ours), best, score(errors[best]), worst, ratio.max())
