"""Fit a table of constants, or switch off each of its corrections in turn.

It needs a core built with LOCBAYES_TUNING: see docs/tuning.md.

Usage, from bench/: python -m tuning {ablate,fit} [NAME ...] [OPTION ...]
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tuning import curves, messy, pictures, series, table, tables
from tuning.curves import Array
from tuning.measure import SCORES, Problems, Scores, measure
from tuning.table import Entry

Measure = Callable[[Problems, Mapping[str, float]], Scores]

PROBLEMS = {
    "curve": curves.problems,
    "auto": messy.problems,
    "series": series.problems,
    "table": tables.problems,
}
LOSS = {"error": 0.4, "grid_error": 0.2, "roughness": 0.2, "interval": 0.2, "wrong_jumps": 0.2}
STEP = 1.3  # the factor by which the fit moves a constant
MOST_STEPS = 4
LEAST_GAIN = 0.01  # of the loss, on fresh problems


def loss(scores: Scores) -> Array:
    return np.asarray(sum(weight * scores[name] for name, weight in LOSS.items()))


def mean_and_error(differences: Array) -> tuple[float, float]:
    return float(differences.mean()), float(differences.std() / np.sqrt(differences.size))


class Experiment:
    """Problems, and their scores under the constants that have been accepted so far."""

    def __init__(self, problems: Problems, measure: Measure = measure) -> None:
        self.problems, self.measure = problems, measure
        self.laws = np.array([problem.law for problem in problems])
        self.constants: dict[str, float] = {}
        self.scores = measure(problems, {})
        if not np.isfinite(loss(self.scores)).all():
            sys.exit("A fit failed with the constants as they are")

    def attempt(self, entry: Entry, value: float) -> Scores:
        """The scores with one more constant changed."""
        rows = np.flatnonzero(np.isin(self.laws, curves.EDGE_LAWS) | (not entry.edge_only))
        scores = self.scores.copy()
        constants = {**self.constants, entry.name: value}
        scores[rows] = self.measure([self.problems[row] for row in rows.tolist()], constants)
        return scores

    def accept(self, entry: Entry, value: float, scores: Scores) -> None:
        self.constants[entry.name], self.scores = value, scores

    def affected(self, scores: Scores) -> NDArray[np.bool_]:
        """The problems under each law that a change has reached. Others would dilute its gain."""
        return np.isin(self.laws, self.laws[loss(scores) != loss(self.scores)])

    def gain(self, scores: Scores) -> tuple[float, float]:
        """How far the loss falls, and the standard error of that."""
        differences = (loss(self.scores) - loss(scores))[self.affected(scores)]
        return mean_and_error(differences) if differences.size else (0.0, 0.0)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def ablate(entries: Sequence[Entry], experiment: Experiment) -> None:
    """Prints how far each score rises without each correction, in percent."""
    names = SCORES.names or ()
    print_row("without", "noise", *names, "loss")
    kinds = np.where(np.isin(experiment.laws, curves.EDGE_LAWS), "edge", experiment.laws)
    for entry in entries:
        if entry.off is None:
            continue
        scores = experiment.attempt(entry, entry.off)
        affected = experiment.affected(scores)
        if not affected.any():
            print_row(entry.name, "no change")
        for kind in dict.fromkeys(kinds[affected]):
            rows = affected & (kinds == kind)
            off, on = scores[rows], experiment.scores[rows]
            rises = [f"{100 * np.mean(off[name] - on[name]):.1f}" for name in names]
            rise, error = mean_and_error(100 * (loss(off) - loss(on)))
            print_row(entry.name, kind, *rises, f"{rise:.1f} ± {error:.1f}")


def line_search(entry: Entry, start: float, training: Experiment) -> tuple[float, Scores]:
    """Steps up, or else down, for as long as the loss falls by more than its standard error."""
    best, best_scores, best_gain = start, training.scores, 0.0
    for factor in (STEP, 1 / STEP):
        for _ in range(MOST_STEPS):
            value = float(f"{best * factor:.3g}")
            scores = training.attempt(entry, value)
            gain, error = training.gain(scores)
            if not gain > best_gain + error:
                break
            best, best_scores, best_gain = value, scores, gain
        if best != start:
            break
    return best, best_scores


def fit(entries: Sequence[Entry], training: Experiment, fresh: Experiment) -> dict[str, float]:
    """One sweep of coordinate descent. A move stands only if fresh problems confirm it."""
    print_row("constant", "from", "to", "gain on fresh problems, %", "accepted")
    for entry in entries:
        if entry.value is None:
            continue
        value, scores = line_search(entry, entry.value, training)
        if value == entry.value:
            print_row(entry.name, entry.value, "the same")
            continue
        fresh_scores = fresh.attempt(entry, value)
        gain, error = fresh.gain(fresh_scores)
        clear = gain > max(LEAST_GAIN, 2 * error)
        print_row(entry.name, entry.value, value, f"{100 * gain:.1f} ± {100 * error:.1f}", clear)
        if clear:
            training.accept(entry, value, scores)
            fresh.accept(entry, value, fresh_scores)
    return training.constants


def obeys_environment(problems: Problems) -> bool:
    usual, changed = (measure(problems[:1], one) for one in ({}, {"kVarianceLeft": 100.0}))
    return bool(loss(usual)[0] != loss(changed)[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tuning", description=__doc__.split("\n")[0])
    parser.add_argument("task", choices=["ablate", "fit"])
    parser.add_argument("names", nargs="*", help="entries of the table; all by default")
    parser.add_argument("--table", choices=table.TABLES, default="curve")
    parser.add_argument("--count", type=int, default=180, help="problems for each law")
    parser.add_argument("--seed", type=int, default=0, help="`fit` confirms on the next one")
    parser.add_argument("--write", action="store_true", help="put the fitted values in the table")
    parser.add_argument("--photographs", type=Path, help="a folder, for the picture table")
    options = parser.parse_intermixed_args()

    if options.table == "picture" and not (options.photographs and options.photographs.is_dir()):
        parser.error("the picture table needs --photographs, a folder of clean ones")
    draws: dict[str, Callable[[int, int], Problems]] = {
        **PROBLEMS,
        "picture": partial(pictures.problems, folder=options.photographs),
    }
    path, draw = table.TABLES[options.table], draws[options.table]
    entries = table.read(path)
    if unknown := set(options.names) - {entry.name for entry in entries}:
        parser.error(f"not in the {options.table} table: {', '.join(sorted(unknown))}")
    if options.count < 1:
        parser.error("--count must be at least 1")
    entries = [entry for entry in entries if not options.names or entry.name in options.names]
    problems = draw(options.count, options.seed)
    if not obeys_environment(curves.problems(1, 0)):
        sys.exit("The core's constants are fixed: build it with -DLOCBAYES_TUNING=ON")

    if options.task == "ablate":
        ablate(entries, Experiment(problems))
        return
    fresh = Experiment(draw(options.count, options.seed + 1))
    fitted = fit(entries, Experiment(problems), fresh)
    if options.write:
        table.write(path, fitted)


if __name__ == "__main__":
    main()
