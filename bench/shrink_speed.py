"""Times shrinkage beside ashr, mixsqp and NumPy, on one thread. Exits with 1 on a missed target.

Usage: python bench/shrink_speed.py [ashr] [mixsqp] [alone] [--priors NAME ...]
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import locbayes as lb
import problems
from problems import Array
from timing import best_seconds

ROWS = 10**5
Check = tuple[str, bool]


def has_peer(package: str) -> bool:
    command = ["Rscript", "-e", f"library({package})"]
    if shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode:
        return True
    print(f"skipped: R with {package} is not installed")
    return False


def run_peer(package: str, **arrays: Array) -> tuple[float, Array]:
    """(seconds, the answer)"""
    with tempfile.TemporaryDirectory() as folder:
        for name, values in arrays.items():
            values.tofile(Path(folder, name))
        finished = subprocess.run(
            ["Rscript", Path(__file__).with_name("shrink_peers.R"), package, folder],
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        if finished.returncode:
            raise RuntimeError(f"{package} failed: {finished.stderr}")
        answer = np.fromfile(Path(folder, "answer"))
    return answer[0], answer[1:]


def against_peer(package: str, priors: list[str]) -> Iterator[Check]:
    if not has_peer(package):
        return
    family = "unimodal" if package == "ashr" else "npmle"
    for prior in priors:
        x, se, _, _ = problems.means(prior, ROWS, equal=False)
        fit = partial(lb.shrink, x, se, prior=family, threads=1)
        ours = fit()
        theirs, (log_likelihood,) = run_peer(package, x=x, se=se, grid=ours.prior.locations)
        (seconds,) = best_seconds(fit)
        lead = (ours.log_likelihood - log_likelihood) / ROWS
        yield (
            f"{family} on {prior}: {seconds * 1e3:.1f} ms, {package} {theirs:.1f} s, "
            f"{theirs / seconds:.0f} times as fast, log-likelihood {lead:+.1e} a point",
            theirs >= 100 * seconds and lead >= -1e-5,
        )


def one_liner(x: Array) -> Array:
    return np.asarray((m := x.mean()) + (1 - (x.size - 3) / np.sum((x - m) ** 2)) * (x - m))


def bytes_per_row(rows: int) -> float:
    """The peak memory of a fresh process that holds the data and shrinks them."""
    script = (
        "import resource, numpy as np, locbayes as lb; rng = np.random.default_rng(0);"
        f"lb.shrink(3 * rng.standard_t(3, {rows}), rng.uniform(0.5, 2, {rows})).std;"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", script]))
    return peak * (1 if sys.platform == "darwin" else 1024) / rows


def alone(priors: list[str]) -> Iterator[Check]:
    for prior in priors:
        x, se, _, _ = problems.means(prior, ROWS, equal=False)
        auto, npmle = best_seconds(
            *(partial(lb.shrink, x, se, prior=name, threads=1) for name in ("auto", "npmle"))
        )
        yield (
            f"auto on {prior}: {auto * 1e3:.1f} ms, {auto / npmle:.2f} times NPMLE",
            auto <= 3 * npmle,
        )
    x = problems.means("normal", 10**6)[0]
    ours, numpy = best_seconds(partial(lb.james_stein, x), partial(one_liner, x), rounds=200)
    yield (
        f"james_stein on 10⁶: {ours * 1e3:.2f} ms, {numpy / ours:.1f} times NumPy's speed",
        numpy >= 2 * ours,
    )
    memory = bytes_per_row(10**7)
    yield f"10⁷ rows: {memory:.0f} bytes a row, the data and Python included", memory <= 100


def report(checks: Iterable[Check]) -> int:
    """Prints each check, and returns the exit code."""
    missed = False
    for line, met in checks:
        print("ok    " if met else "MISSED", line, flush=True)
        missed |= not met
    return int(missed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["alone", "ashr", "mixsqp"])
    parser.add_argument("--priors", nargs="+", default=problems.PRIORS, choices=problems.PRIORS)
    arguments = parser.parse_args()
    priors = arguments.priors
    parts = (
        alone(priors) if part == "alone" else against_peer(part, priors) for part in arguments.parts
    )
    return report(check for part in parts for check in part)


if __name__ == "__main__":
    sys.exit(main())
