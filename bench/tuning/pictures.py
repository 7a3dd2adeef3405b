"""Training pictures: photographs and drawn scenes, under white and processed noise.

The photographs are the files of a folder, and none may be from a benchmark's set.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from tuning.curves import Array


@dataclass(frozen=True)
class Picture:
    law: str  # the kind of noise, which `denoise` is not told
    y: Array
    truth: Array
    least_error: float = 1.0  # about a photograph's own grain


def _field(rng: Generator, shape: tuple[int, ...], blur: float | Array) -> Array:
    field = ndimage.gaussian_filter(rng.standard_normal(shape), blur, axes=(0, 1))
    return np.asarray(field / field.std())


def _compressed(picture: Array, quality: int) -> Array:
    file = io.BytesIO()
    Image.fromarray(picture.round().clip(0, 255).astype("u1")).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file), float)


def _sd(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _white(rng: Generator, f: Array) -> tuple[Array, Array]:
    return rng.normal(f, _sd(rng, 8, 50)), f


def _faint(rng: Generator, f: Array) -> tuple[Array, Array]:
    return rng.normal(f, rng.choice([0, 0.5, 1, 2, 4])), f


def _filtered(rng: Generator, f: Array) -> tuple[Array, Array]:
    blur = rng.uniform(0.45, 1.1) * np.array([rng.choice([0, 1, 1, 1]), 1])
    return f + _sd(rng, 4, 25) * _field(rng, f.shape, blur), f


def _holed(rng: Generator, f: Array) -> tuple[Array, Array]:
    y = rng.normal(f, _sd(rng, 1, 20))
    y[_field(rng, f.shape[:2], _sd(rng, 2, 12)) > 0.7] = np.nan
    return y, f


def _jpeg(rng: Generator, f: Array) -> tuple[Array, Array]:
    return _compressed(rng.normal(f, _sd(rng, 6, 20)), int(rng.integers(70, 96))), f


def _camera(rng: Generator, f: Array) -> tuple[Array, Array]:
    """Shot and read noise on a mosaic, interpolation, a tone curve, sharpening and compression."""
    sites = np.add(*np.indices(f.shape[:2]) % 2)[..., None] == np.arange(3)
    light = (np.atleast_3d(f) / 255) ** 2.2 * sites + 0.005
    photons, sharpening, chroma_blur = _sd(rng, 60, 1500), rng.uniform(0, 1), rng.uniform(0, 2)

    def blurred(planes: Array, width: float) -> Array:
        return np.asarray(ndimage.gaussian_filter(planes, width, axes=(0, 1)))

    def develop(raw: Array) -> Array:
        planes = 255 * (blurred(raw * sites, 0.7) / blurred(1.0 * sites, 0.7)).clip(0, 1) ** 0.45
        grey = planes.mean(axis=2, keepdims=True)
        sharp = grey + sharpening * (grey - blurred(grey, 1))
        colour = sharp + blurred(planes - grey, chroma_blur)
        return np.asarray(sharp[..., 0] if f.ndim == 2 else colour)

    noisy = develop(rng.normal(rng.poisson(photons * light), 1) / photons)
    return _compressed(noisy, int(rng.integers(88, 100))), develop(light).clip(0, 255)


NOISES: dict[str, Callable[[Generator, Array], tuple[Array, Array]]] = {
    "white": _white,
    "faint": _faint,
    "filtered": _filtered,
    "jpeg": _jpeg,
    "camera": _camera,
    "holed": _holed,
}


def _drawn(rng: Generator, side: int) -> Array:
    """Shaded regions with sharp edges, or a random texture."""
    shape = (side, side, 3)
    if rng.random() < 0.5:
        slope, finest = rng.uniform(-0.5, 1.5), rng.uniform(0.6, 2)
        octaves = range(rng.integers(1, 6))
        texture = sum(2 ** (slope * k) * _field(rng, shape, finest * 2**k) for k in octaves)
        return np.asarray(128 + 30 * texture / np.std(texture)).clip(0, 255)
    regions = _field(rng, (side, side, 4), side / 10).argmax(axis=2)
    return np.asarray(rng.uniform(50, 200, (4, 3))[regions] + 10 * _field(rng, shape, side / 5))


def draw(law: str, files: list[Path], seed: int, index: int) -> Picture:
    rng = np.random.default_rng([seed, index, list(NOISES).index(law)])
    side = int(rng.choice([96, 192, 384]))
    if index % 6 == 5:
        f = _drawn(rng, side)
    else:
        photograph = Image.open(files[rng.integers(len(files))]).convert("RGB")
        # A camera with many pixels sees softer detail than a picture that was reduced.
        zoom = rng.choice([1, 1, 2, 3])
        f = np.asarray(photograph.resize([zoom * extent for extent in photograph.size]), float)
        top, left = (rng.integers(max(extent - side, 0) + 1) for extent in f.shape[:2])
        f = f[top : top + side, left : left + side]
    is_grey = index % 4 > 0 or np.ptp(f, axis=2).max() == 0
    y, truth = NOISES[law](rng, f[..., 1] if is_grey else f)
    cut = rng.choice([0, 3])  # A crop leaves the compressor's blocks.
    return Picture(law, y[cut:, cut:], truth[cut:, cut:])


def problems(count: int, seed: int, folder: Path) -> list[Picture]:
    files = sorted(folder.iterdir())
    return [draw(law, files, seed, index) for law in NOISES for index in range(count)]
