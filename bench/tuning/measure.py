"""Scores the smoother on training problems, with some of its constants changed."""

from __future__ import annotations

import multiprocessing
import os
import signal
import time
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tuning.curves import Array, Problem
from tuning.pictures import Picture

if TYPE_CHECKING:
    from locbayes import Fit

TAIL = 0.025
MOST_SECONDS = 5  # of CPU for one fit, since a wild constant can keep a loop from ending

Problems = Sequence[Problem | Picture]
Scores = NDArray[np.void]
SCORES = np.dtype(
    [
        ("error", float),  # ln mean squared error at the points
        ("grid_error", float),  # the same on an even grid, which also looks into the gaps
        ("roughness", float),  # ln total variation of the error on the grid
        ("interval", float),  # ln interval score (Gneiting and Raftery, 2007) of the 95% band
        ("coverage", float),
        ("wrong_jumps", float),  # missed or invented, as a share of one more than there are
        ("time", float),  # ln CPU seconds
    ]
)


def _wrong_jumps(problem: Problem, found: Array) -> float:
    """A jump is found if one is reported within two points of it."""
    true, reported = np.searchsorted(problem.x, problem.jumps), np.searchsorted(problem.x, found)
    close = np.abs(true[:, None] - reported) <= 2
    return float((~close.any(axis=0)).sum() + (~close.any(axis=1)).sum()) / (1 + true.size)


def _score_readings(problem: Problem, fit: Fit, seconds: float) -> tuple[float, ...]:
    """The errors are those among the readings, and past them. A table has no such order."""
    hidden = problem.truth_on_grid
    is_ahead = problem.grid > problem.x[-1] if problem.x.ndim == 1 else None
    squares = (fit.predict(problem.grid, kind="reading") - hidden) ** 2 + problem.least_error
    low, high = fit.interval(problem.grid, kind="reading")
    miss = np.maximum(low - hidden, 0) + np.maximum(hidden - high, 0)
    parts = (squares, squares) if is_ahead is None else (squares[~is_ahead], squares[is_ahead])
    errors = np.log([part.mean() for part in parts])
    interval = np.log(np.mean(high - low + miss / TAIL))
    return (*errors, 0, interval, np.mean(miss == 0), 0, np.log(max(seconds, 1e-6)))


def _score_picture(picture: Picture, fit: Fit, seconds: float) -> tuple[float, ...]:
    """The errors are those at all the cells, and at those that were observed."""
    squares = (fit.estimate - picture.truth) ** 2 + picture.least_error
    low, high = fit.interval()
    miss = np.maximum(low - picture.truth, 0) + np.maximum(picture.truth - high, 0)
    errors = np.log([squares.mean(), squares[~np.isnan(picture.y)].mean()])
    interval = np.log(np.mean(high - low + miss / TAIL) + np.sqrt(picture.least_error))
    return (*errors, 0, interval, np.mean(miss == 0), 0, np.log(max(seconds, 1e-6)))


def _score(problem: Problem | Picture) -> tuple[float, ...]:
    import locbayes as lb

    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    start = time.process_time()
    if isinstance(problem, Picture):
        fit = lb.denoise(problem.y, axes=(0, 1), threads=1)
        return _score_picture(problem, fit, time.process_time() - start)
    fit = lb.regress(problem.x, problem.y, noise=problem.law, threads=1)
    seconds = time.process_time() - start
    if problem.truth is None:
        return _score_readings(problem, fit, seconds)
    low, high = fit.interval()
    miss = np.maximum(low - problem.truth, 0) + np.maximum(problem.truth - high, 0)
    on_grid = fit.predict(problem.grid) - problem.truth_on_grid
    # The least error keeps a lucky fit of a flat curve from outweighing the rest.
    least = problem.least_error
    return (
        np.log(np.mean((fit.estimate - problem.truth) ** 2) + least),
        np.log(np.mean(on_grid**2) + least),
        np.log(np.abs(np.diff(on_grid)).sum() + np.sqrt(least)),
        np.log(np.mean(high - low + miss / TAIL)),
        np.mean(miss == 0),
        _wrong_jumps(problem, np.asarray(fit.jumps().location)),
        np.log(max(seconds, 1e-6)),
    )


def _work(problems: Problems, constants: Mapping[str, float], out: Connection) -> None:
    os.environ.update({f"LOCBAYES_{name}": repr(value) for name, value in constants.items()})
    out.send(np.array([_score(problem) for problem in problems], SCORES))


def measure(problems: Problems, constants: Mapping[str, float]) -> Scores:
    """A row of `SCORES` for each problem, or NaN throughout if a fit fails or does not end.

    The core reads its constants as it is loaded. So each call forks a process, and the caller must
    not have imported locbayes.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_work, args=(problems, constants, sender)
    )
    child.start()
    sender.close()
    try:
        scores: Scores = receiver.recv()
    except EOFError:
        scores = np.full(len(problems), np.nan).astype(SCORES)
    child.join()
    return scores
