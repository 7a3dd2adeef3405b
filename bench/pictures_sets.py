"""PSNR and coverage of `denoise` on a folder of pictures, with no noise level given.

Usage: python bench/pictures_sets.py FOLDER [SD]

Files named *_real.* are compared with their *_mean.*, and those in noisy/ with those in clean/.
Any others get Gaussian noise of that sd, by default 25, which is neither clipped nor rounded.

The sets are in these GitHub repositories: Set12 and CBSD68 in cszn/FFDNet, CC15 (Nam et al., 2016)
in csjunxu/MCWNNM-ICCV2017, and the confocal part of FMD (Zhang et al., 2019) in
jason-lequyer/Noise2Fast.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import locbayes as lb
from problems import Array


def read(path: Path) -> Array:
    return np.asarray(Image.open(path), float)


def pairs(folder: Path, sd: float) -> Iterator[tuple[Array, Array]]:
    if shots := sorted(folder.glob("*_real.*")):
        for path in shots:
            yield read(path), read(path.with_name(path.name.replace("_real.", "_mean.")))
    elif (folder / "noisy").is_dir():
        for path in sorted((folder / "noisy").iterdir()):
            yield read(path), read(folder / "clean" / path.name)
    else:
        for seed, path in enumerate(sorted(folder.iterdir())):
            truth = read(path)
            yield np.random.default_rng(seed).normal(truth, sd), truth


def psnr(picture: Array, truth: Array) -> float:
    return float(10 * np.log10(255**2 / (np.mean((picture.clip(0, 255) - truth) ** 2) + 1e-12)))


def main(folder: str, sd: str = "25") -> None:
    rows = []
    for y, truth in pairs(Path(folder), float(sd)):
        fit = lb.denoise(y, axes=(0, 1))
        low, high = fit.interval()
        covered = np.mean((low <= truth) & (truth <= high))
        rows.append((psnr(y, truth), psnr(fit.estimate, truth), covered))
    before, after, coverage = np.transpose(rows)
    print(
        f"{before.mean():.2f} dB becomes {after.mean():.2f}, and at worst {after.min():.2f}."
        f" The least gain is {np.min(after - before):.2f}. Bands cover {coverage.mean():.1%}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
