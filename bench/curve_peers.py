"""Other smoothers, each with its own automatic tuning."""

from __future__ import annotations

import io
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pywt
from whittaker_eilers import WhittakerSmoother

from problems import Array

R_PEERS = ("mgcv", "mgcv adaptive", "smooth.spline")


def wavelets(y: Array, wavelet: str = "haar") -> Array:
    """Translation-invariant hard thresholding, to level log₂ n − 4. It takes x for even."""
    level = int(np.log2(y.size)) - 4
    layers = pywt.swt(np.pad(y, (0, -y.size % 2**level), mode="symmetric"), wavelet, level)
    threshold = np.median(np.abs(layers[-1][1])) / 0.6745 * np.sqrt(2 * np.log(y.size))
    kept = [(smooth, pywt.threshold(detail, threshold, "hard")) for smooth, detail in layers]
    return np.asarray(pywt.iswt(kept, wavelet)[: y.size])


def whittaker(y: Array) -> Array:
    best = WhittakerSmoother(1.0, 2, y.size).smooth_optimal(y.tolist()).get_optimal()
    return np.asarray(best.get_smoothed())


PYTHON_PEERS: dict[str, Callable[[Array], Array]] = {
    "TI Haar": wavelets,
    "TI sym8": partial(wavelets, wavelet="sym8"),
    "Whittaker": whittaker,
}


def has_r() -> bool:
    return shutil.which("Rscript") is not None


def in_r(peer: str, curves: Sequence[tuple[Array, Array]]) -> list[Array]:
    rows = io.StringIO()
    for index, (x, y) in enumerate(curves):
        np.savetxt(rows, np.column_stack([np.full(x.size, index), x, y]), "%.12g")
    command = ["Rscript", str(Path(__file__).with_suffix(".R")), peer]
    done = subprocess.run(
        command, input=rows.getvalue(), stdout=subprocess.PIPE, text=True, check=True
    )
    return [np.array(line.split(), float) for line in done.stdout.splitlines()]
