"""The error of `denoise` beside BM3D's, and the coverage of its bands.

BM3D 4.0's errors on the standard problems are in data/peer_pictures.csv. It was given the noise's
true size, after Anscombe's transform with its unbiased inverse for counts, the logarithm for
speckle, and the logarithm of 2 × 2 maxima for multiplicative noise. With --others, BM3D runs on
photographs that played no part in tuning the estimate.
"""

from __future__ import annotations

import csv
import sys
from pathlib import Path

import numpy as np

import locbayes as lb
import problems
from problems import Array


def measure(y: Array, truth: Array, noise: str, axes: tuple[int, ...] | None = None) -> Array:
    """The mean squared error, and the share of cells that the 95% band covers."""
    fit = lb.denoise(y, noise=noise, axes=axes)
    low, high = fit.interval()
    covered = (low <= truth) & (truth <= high)
    return np.array([np.mean((fit.estimate - truth) ** 2), covered.mean()])


def standard() -> None:
    with (Path(__file__).parent / "data" / "peer_pictures.csv").open() as table:
        peer = {(row["noise"], row["picture"]): float(row["mse"]) for row in csv.DictReader(table)}
    for noise in problems.IMAGE_NOISES:
        images = [problems.image(name, noise) for name in problems.PICTURES]
        errors, covered = np.transpose([measure(y, truth, noise) for y, truth in images])
        shares = errors / [peer[noise, name] for name in problems.PICTURES]
        print(
            f"{noise:23} errors {' / '.join(f'{error:.3g}' for error in errors):26}"
            f" over BM3D's {shares.round(2)}, score {np.exp(np.log(shares).mean()):.2f},"
            f" coverage {covered.round(3)}"
        )


def volume() -> None:
    for noise, (scale, draw) in problems.IMAGE_NOISES.items():
        truth = scale(problems.ellipsoids(64))
        y = draw(np.random.default_rng(0), truth)
        (error, covered), (sliced, _) = measure(y, truth, noise), measure(y, truth, noise, (1, 2))
        print(f"{noise:23} volume over slices {error / sliced:.2f}, coverage {covered:.3f}")


def others() -> None:
    from bm3d import bm3d
    from skimage import data

    for name in ("moon", "text", "clock", "gravel", "immunohistochemistry", "retina"):
        clean = np.atleast_3d(getattr(data, name)())[..., 0]
        step = 1 + len(clean) // 1000 * 3
        truth = clean[::step, ::step][:301, :333].astype(float)
        y = truth + 25 * np.random.default_rng(0).standard_normal(truth.shape)
        error, covered = measure(y, truth, "gaussian")
        share = error / np.mean((bm3d(y, 25) - truth) ** 2)
        print(f"{name:23} error {error:.3g}, over BM3D's {share:.2f}, coverage {covered:.3f}")


def correlated() -> None:
    from scipy.ndimage import gaussian_filter

    for width in (0.5, 0.7, 1.0):
        results = []
        for name in problems.PICTURES:
            truth = 255 * problems.picture(name)
            noise = gaussian_filter(np.random.default_rng(0).standard_normal(truth.shape), width)
            results.append(measure(truth + 15 * noise / noise.std(), truth, "auto"))
        errors, covered = np.transpose(results)
        print(
            f"noise blurred by {width} cells: error over the input's {(errors / 15**2).round(2)},"
            f" coverage {covered.round(3)}"
        )


if __name__ == "__main__":
    if "--others" in sys.argv:
        others()
    else:
        standard()
        volume()
        correlated()
