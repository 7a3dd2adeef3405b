"""The examples run, and so does the Python of the README, the manual and the docstrings."""

import doctest
import importlib
import pkgutil
import re
import runpy
import sys

import matplotlib
import pytest
from matplotlib import pyplot

import locbayes as lb
from project import ROOT, code_blocks, pages_with, run


def test_the_nile_example_prints_a_summary_and_saves_a_plot(tmp_path):
    output = run(sys.executable, ROOT / "examples" / "nile.py", cwd=tmp_path)
    levels = dict(re.findall(r"Level in (\d+): (\d+)", output))
    assert int(levels["1880"]) == pytest.approx(1100, abs=60)
    assert int(levels["1920"]) == pytest.approx(850, abs=60)
    assert (tmp_path / "nile.png").read_bytes().startswith(b"\x89PNG")


def test_the_stein_example_prints_its_errors_and_saves_two_plots(tmp_path):
    assert "Stein: 0.0213" in run(sys.executable, ROOT / "examples" / "stein.py", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"baseball.png", "risk_curves.png"}


@pytest.mark.parametrize("name", ["clock_offset", "event_rate", "frontier"])
def test_an_example_saves_its_plot(name, tmp_path):
    run(sys.executable, ROOT / "examples" / f"{name}.py", cwd=tmp_path)
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("page", pages_with("python"), ids=lambda page: page.name)
def test_the_python_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    exec(compile(code_blocks(page, "python"), page, "exec"), {})
    pyplot.close("all")


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(lb.__path__)])
def test_the_examples_in_docstrings_are_true(name):
    assert doctest.testmod(importlib.import_module(f"locbayes.{name}")).failed == 0


def test_the_benchmarks_that_the_manual_quotes_exist():
    commands = runpy.run_path(str(ROOT / "run.py"))["quoted_benchmarks"]([])
    assert {"bench/shrink_speed.py", "bench/every_call.py build/bench/every_call"} <= set(commands)
    assert [command for command in commands if not (ROOT / command.split()[0]).exists()] == []
