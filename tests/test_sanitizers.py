"""The core's own tests, under the address, undefined-behaviour and thread sanitizers."""

import os

import pytest

from project import ROOT, build, needs_googletest, run


@needs_googletest
@pytest.mark.parametrize(
    ("sanitizers", "tests"), [("address,undefined", "*"), ("thread", "*Threads*")]
)
def test_the_core_runs_clean(sanitizers, tests, tmp_path):
    source = ROOT / "tests" / "core"
    compiler = f"-DCMAKE_CXX_COMPILER={os.environ['LOCBAYES_CLANG']}"
    build(source, tmp_path, compiler, "-DCMAKE_BUILD_TYPE=None", f"-DSANITIZE={sanitizers}")
    run(tmp_path / "core_tests", "--gtest_brief=1", f"--gtest_filter={tests}", cwd=source)
