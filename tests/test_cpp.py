"""C++ programs build on the core without Python, and get Python's numbers.

The default compiler builds the installed package, and Clang builds the core as a subdirectory. The
programs that use them are built for this processor, and the core for any.
"""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

import locbayes as lb
from laws import curve
from project import ROOT, build, code_blocks, needs_googletest, pages_with, run

NILE = ROOT / "examples" / "data" / "nile.csv"
CLANG = os.environ.get("LOCBAYES_CLANG") or shutil.which("clang++")
X, Y, F = curve("uniform", 200)
COUNTS = np.random.default_rng(0).poisson(F).astype(float)
POINTS = np.column_stack([X, COUNTS])
LAWS = ["auto", "gaussian", "uniform", "student", "exponential", "multiplicative_uniform", "gamma"]

RESULTS = {law: lambda law=law: lb.regress(X, Y, noise=law) for law in LAWS} | {
    "poisson": lambda: lb.regress(X, COUNTS, noise="poisson"),
    "binomial": lambda: lb.regress(X, COUNTS, noise=lb.noise.Binomial(40)),
    "custom": lambda: lb.regress(X, Y, noise=lb.noise.Custom(lambda y, f: -3 * abs(y - f))),
    "lepski": lambda: lb.regress(X, Y, noise="uniform", method=lb.Lepski(1)),
    "window": lambda: lb.regress(X, Y, noise="gaussian", method=lb.Window(0.3)),
    "minimax": lambda: lb.regress(X, Y, noise="gaussian", method=lb.Minimax(2, 50)),
    "scattered": lambda: lb.regress(POINTS, Y),
    "picture": lambda: lb.denoise(Y.reshape(10, -1)),
    "shrink": lambda: lb.shrink(Y),
    "trend": lambda: lb.shrink(Y, prior="normal", covariates=POINTS),
    "estimated": lambda: lb.shrink(Y, df=4),
    "groups": lambda: lb.shrink_groups(Y, np.arange(Y.size) // 10),
    "rates": lambda: lb.shrink_rates(COUNTS, 40),
    "counts": lambda: lb.shrink_counts(COUNTS, 2),
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    work = tmp_path_factory.mktemp("core")
    run("cmake", "--install", build(ROOT, work / "build"), "--prefix", work / "prefix")
    return work / "prefix"


def manual_as_a_program():
    """The C++ of each page, in a scope of its own."""
    scopes = "".join(f"{{\n{code_blocks(page, 'cpp')}}}\n" for page in pages_with("cpp"))
    include = re.compile("#include.*\n")
    return f"{''.join(include.findall(scopes))}int main() {{\n{include.sub('', scopes)}}}\n"


@pytest.fixture(scope="module", params=["find_package", "add_subdirectory"])
def programs(request, tmp_path_factory):
    work, source = tmp_path_factory.mktemp("consumer"), ROOT / "tests" / "cpp" / "consumer"
    (work / "manual.cpp").write_text(manual_as_a_program(), "utf-8")
    manual = f"-DMANUAL={work / 'manual.cpp'}"
    if request.param == "find_package":
        return build(source, work / "build", manual, prefix=request.getfixturevalue("prefix"))
    compiler = [f"-DCMAKE_CXX_COMPILER={CLANG}"] if CLANG else []
    quickly = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_FLAGS=-O1"]
    return build(source, work / "build", manual, f"-DLOCBAYES_SOURCE={ROOT}", *compiler, *quickly)


@pytest.fixture(scope="module")
def printed(programs):
    rows = "".join(f"{x} {y} {count}\n" for x, y, count in zip(X, Y, COUNTS, strict=True))
    lines = map(str.split, run(programs / "jobs", input=rows).splitlines())
    return {name: np.array(values, dtype=float) for name, *values in lines}


@pytest.mark.parametrize("name", RESULTS)
def test_cpp_gets_the_results_of_python(printed, name):
    result = RESULTS[name]()
    expected = {
        "estimate": result.estimate,
        "std": result.std,
        "low": result.interval(level=0.9)[0],
    }
    for column, values in expected.items():
        assert_allclose(
            printed[f"{name}.{column}"], values.ravel(), rtol=0, atol=1e-6, err_msg=column
        )


def test_cpp_gets_the_other_answers_of_python(printed):
    fit = lb.regress(X, Y)
    assert_allclose(printed["slopes"], fit.predict(X, 1), rtol=0, atol=1e-5)
    assert_allclose(printed["jumps"], fit.jumps().location)
    assert_allclose(printed["stein"], lb.james_stein(Y).estimate)
    assert_allclose(printed["eigen"], Y * Y[0] * (Y @ Y))
    assert printed["stops"] == 1


@needs_googletest
def test_the_cores_own_tests_pass(prefix, tmp_path):
    source = ROOT / "tests" / "core"
    run(build(source, tmp_path, prefix=prefix) / "core_tests", "--gtest_brief=1", cwd=source)


def test_the_cpp_of_the_manual_runs(programs):
    run(programs / "manual")


def test_the_example_gets_the_numbers_and_errors_of_python(prefix, tmp_path):
    program = build(ROOT / "examples" / "cpp", tmp_path, prefix=prefix) / "smooth_csv"
    table = np.loadtxt(run(program, NILE).splitlines(), delimiter=",", skiprows=1)
    year, flow = np.loadtxt(NILE, delimiter=",", skiprows=1, unpack=True)
    fit = lb.regress(year, flow)
    assert_allclose(table.T, [year, fit.estimate, *fit.interval()], rtol=1e-10)
    done = subprocess.run([program, NILE, "cauchy"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr[:26]) == (1, 'unknown noise law "cauchy"')
