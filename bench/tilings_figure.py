"""Draw Tilings beside two peers, and on real data, into docs/figures.

Usage: python bench/tilings_figure.py
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import curve_peers
import locbayes as lb
import problems

ROOT = Path(__file__).parents[1]
CASES = (("blocks", "gaussian"), ("doppler", "uniform"), ("heavisine", "multiplicative_uniform"))


def side_by_side() -> Figure:
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    for row, (signal, law) in zip(figure.subplots(3, 3, sharey="row"), CASES, strict=True):
        x, y, truth = problems.curve(signal, law, 1024)
        centred = 2 * y if law == "multiplicative_uniform" else y
        fits = {
            "Tilings": lb.regress(x, y, noise=law).estimate,
            "TI wavelets (sym8)": curve_peers.wavelets(centred, "sym8"),
            "Whittaker": curve_peers.whittaker(centred),
        }
        for ax, (name, estimate) in zip(row, fits.items(), strict=True):
            ax.plot(x, y, ".", color="0.75", ms=2)
            ax.plot(x, truth, "k", lw=0.6)
            ax.plot(x, estimate, lw=1.2)
            ax.set_title(f"{name}: error {np.mean((estimate - truth) ** 2):.2g}", fontsize=10)
        row[0].set_ylabel(f"{signal}, {law}")
    return figure


def real_data() -> Figure:
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    nile, co2 = figure.subplots(1, 2)
    data = ROOT / "examples" / "data"
    lb.regress(*np.loadtxt(data / "nile.csv", delimiter=",", skiprows=1).T).plot(nile)
    nile.set_title("The Nile's yearly flow at Aswan")
    rows = np.genfromtxt(data / "co2.csv", "datetime64[D],f8", delimiter=",", skip_header=1)[:450]
    lb.regress(rows["f0"], rows["f1"]).plot(co2)
    co2.set_title("Weekly CO₂ at Mauna Loa, with gaps")
    return figure


if __name__ == "__main__":
    for draw in (side_by_side, real_data):
        draw().savefig(ROOT / "docs" / "figures" / f"tilings_{draw.__name__}.png", dpi=80)
