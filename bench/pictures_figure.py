"""Draws docs/figures/pictures.png: `denoise` beside BM3D, with its uncertainty and its windows."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from bm3d import bm3d
from matplotlib import pyplot
from scipy.special import digamma, polygamma

import locbayes as lb
import problems
from problems import Array

ROWS = [
    ("camera", "gaussian", np.s_[60:300, 150:390]),
    ("phantom", "poisson", np.s_[10:250, 80:320]),
    ("facets", "gamma", np.s_[150:390, 150:390]),
]


def peer(y: Array, noise: str) -> Array:
    """BM3D, told the noise's size, on a scale where that is steady."""
    if noise == "poisson":
        root = np.maximum(bm3d(2 * np.sqrt(y + 3 / 8), 1), 2 * np.sqrt(3 / 8))
        # Mäkitalo and Foi's closed form of the unbiased inverse
        tail = np.sqrt(1.5) * (1 / (4 * root) + 5 / (8 * root**3)) - 11 / (8 * root**2)
        return np.asarray(root**2 / 4 - 1 / 8 + tail)
    if noise == "gamma":
        return np.asarray(4 * np.exp(bm3d(np.log(y), np.sqrt(polygamma(1, 4))) - digamma(4)))
    return np.asarray(bm3d(y, 25))


def main() -> None:
    figure, panels = pyplot.subplots(len(ROWS), 5, figsize=(14, 8), layout="constrained")
    for row, (name, noise, part) in zip(panels, ROWS, strict=True):
        y, truth = (whole[part] for whole in problems.image(name, noise))
        fit = lb.denoise(y, noise=noise)
        shown = {f"{noise} noise": y, "BM3D": peer(y, noise), "locbayes": fit.estimate}
        for ax, (title, picture) in zip(row, shown.items(), strict=False):
            ax.imshow(picture, cmap="gray", vmin=truth.min(), vmax=truth.max())
            ax.set_title(f"{title}: error {np.mean((picture - truth) ** 2):.4g}", size=11)
        assert isinstance(fit, lb.GridFit)
        fit.plot(row[3], "std")
        fit.plot(row[4], "bandwidth")
        for ax in row:
            ax.set_axis_off()
    figure.savefig(Path(__file__).parents[1] / "docs" / "figures" / "pictures.png", dpi=90)


if __name__ == "__main__":
    main()
