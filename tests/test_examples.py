"""The examples run, and a C++ program built on the installed package gets Python's numbers."""

import doctest
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import locbayes as lb
from laws import LAWS

ROOT = Path(__file__).parents[1]
NILE = ROOT / "examples" / "data" / "nile.csv"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_nile_example_prints_a_summary_and_saves_a_plot(tmp_path):
    output = run(sys.executable, ROOT / "examples" / "nile.py", cwd=tmp_path)
    levels = dict(re.findall(r"Level in (\d+): (\d+)", output))
    assert int(levels["1880"]) == pytest.approx(1100, abs=60)
    assert int(levels["1920"]) == pytest.approx(850, abs=60)
    assert (tmp_path / "nile.png").read_bytes().startswith(b"\x89PNG")


def test_the_stein_example_prints_its_errors_and_saves_two_plots(tmp_path):
    assert "Stein: 0.0213" in run(sys.executable, ROOT / "examples" / "stein.py", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"baseball.png", "risk_curves.png"}


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if python_blocks(page)],
    ids=lambda page: page.name,
)
def test_the_python_of_a_page_runs(page):
    matplotlib.use("agg")
    exec("\n".join(python_blocks(page)), {})


def test_the_docstring_of_regress_is_true():
    (example,) = doctest.DocTestFinder().find(lb.regress)
    assert doctest.DocTestRunner().run(example) == (0, 3)


@pytest.fixture(scope="module")
def smooth_csv(tmp_path_factory):
    work = tmp_path_factory.mktemp("cpp")
    packages = sysconfig.get_path("purelib")
    for source, search in [(ROOT, packages), (ROOT / "examples" / "cpp", work / "prefix")]:
        build = work / source.name
        run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={search}", "-GNinja")
        run("cmake", "--build", build, "--parallel", str(os.cpu_count()))
        run("cmake", "--install", build, "--prefix", work / "prefix")
    return build / "smooth_csv"


@pytest.mark.parametrize("law", ["auto", *LAWS])
def test_cpp_gets_the_numbers_of_python(smooth_csv, law):
    table = np.loadtxt(run(smooth_csv, NILE, law).splitlines(), delimiter=",", skiprows=1)
    year, flow = np.loadtxt(NILE, delimiter=",", skiprows=1, unpack=True)
    fit = lb.regress(year, flow, noise=law)
    np.testing.assert_allclose(table.T, [year, fit.estimate, *fit.interval()], rtol=1e-10)


def test_cpp_gets_the_errors_of_python(smooth_csv):
    done = subprocess.run([smooth_csv, NILE, "cauchy"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr[:26]) == (1, 'unknown noise law "cauchy"')
