"""Time and memory of `denoise`. Name the parts to run: peers, laws, large, holes, dask."""

from __future__ import annotations

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import locbayes as lb
import problems
from timing import best_seconds


def peers() -> None:
    from bm3d import BM3DProfile, bm3d
    from skimage.restoration import denoise_nl_means

    y, _ = problems.image("camera", "gaussian")
    one, two, means = best_seconds(
        lambda: lb.denoise(y, noise="gaussian", threads=1),
        lambda: lb.denoise(y, noise="gaussian", threads=2),
        lambda: denoise_nl_means(y, patch_size=7, patch_distance=11, h=15, sigma=25),
        rounds=10,
    )
    profile = BM3DProfile()
    profile.num_threads = 1
    (blocks,) = best_seconds(lambda: bm3d(y, 25, profile), rounds=1)
    print(f"512 × 512: {1e3 * one:.0f} ms, {one / two:.2f} times as fast on two threads")
    print(f"BM3D takes {blocks / one:.0f} times as long, non-local means {means / one:.1f} times")


def laws() -> None:
    cases = [(noise, noise) for noise in problems.IMAGE_NOISES]
    cases += [("gaussian", "auto"), ("gaussian", "student"), ("gaussian", "exponential")]
    jobs = [
        partial(lb.denoise, problems.image("camera", drawn)[0], noise=noise, threads=1)
        for drawn, noise in cases
    ]
    seconds = best_seconds(*jobs, rounds=2)
    for (_, noise), each in zip(cases, seconds, strict=True):
        print(f"{noise:23} {each / seconds[0]:.1f} times the Gaussian's time")


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def fit_large(shape: tuple[int, ...], spoilt: bool = False) -> str:
    y = np.random.default_rng(0).standard_normal(shape, np.float32)
    if spoilt:
        y *= np.linspace(1, 4, shape[-1], dtype=np.float32)
        y[1000:5000, 1000:5000] = np.nan
    y += np.arange(shape[-1]) // 100 % 2 * 3
    weights = np.random.default_rng(1).integers(1, 3, shape, np.uint8) if spoilt else None
    before, start = peak_megabytes(), time.process_time()
    estimate = lb.denoise(y, weights=weights).estimate
    spent, extra = time.process_time() - start, peak_megabytes() - before - estimate.nbytes / 2**20
    return f"{shape}: {1e9 * spent / y.size:.0f} ns of CPU a cell, {extra:.0f} MB beyond the arrays"


def large() -> None:
    for shape in [(512, 512), (2048, 2048), (8192, 8192), (64, 64, 64), (256, 256, 256)]:
        with ProcessPoolExecutor(1) as fresh:
            print(fresh.submit(fit_large, shape).result())


def holes() -> None:
    """With weights, a large hole, and noise whose size varies with the place."""
    with ProcessPoolExecutor(1) as fresh:
        print(fresh.submit(fit_large, (8192, 8192), True).result())


def dask() -> None:
    import dask.array as da
    from distributed import Client

    for shape, chunk in [
        ((2048,) * 2, 512),
        ((5120,) * 2, 512),
        ((2**23,), 2**19),
        ((2**26,), 2**19),
    ]:
        client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with client, tempfile.TemporaryDirectory() as folder:
            da.random.default_rng(0).standard_normal(shape, chunks=chunk).to_zarr(f"{folder}/in")
            lb.denoise(da.from_zarr(f"{folder}/in")).estimate.to_zarr(f"{folder}/out")
            print(f"{shape}: a worker's peak is {max(client.run(peak_megabytes).values()):.0f} MB")


if __name__ == "__main__":
    for part in (peers, laws, large, holes, dask):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
