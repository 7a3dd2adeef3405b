"""The project's own files, and how to run what is in them."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
needs_googletest = pytest.mark.skipif(
    "LOCBAYES_CLANG" not in os.environ, reason="set LOCBAYES_CLANG, with GoogleTest installed"
)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(source, directory, *options, prefix=""):
    search = f"-DCMAKE_PREFIX_PATH={sysconfig.get_path('purelib')};{prefix}"
    no_python = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("Python", "Python3")]
    run("cmake", "-S", source, "-B", directory, "-GNinja", search, *no_python, *options)
    run("cmake", "--build", directory, "--parallel", str(os.cpu_count()))
    return directory


def code_blocks(page, language):
    """The blocks of a page as one program, since each may use what those above it define."""
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def pages_with(language):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in pages if code_blocks(page, language)]
