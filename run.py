"""Set up .venv with this checkout installed, then do one job.

python3 run.py example    smooth the Nile series, and save nile.png
python3 run.py test       run the tests
python3 run.py lint       run ruff, mypy, clang-format and clang-tidy
"""

from __future__ import annotations

import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def run(tool: str, *arguments: str | Path) -> None:
    path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([TOOLS / tool, *arguments], check=True, env={**os.environ, "PATH": path})


def install(extras: str) -> None:
    if not TOOLS.exists():
        venv.create(TOOLS.parent, with_pip=True)
    print("Building and installing locbayes, which takes a few minutes", flush=True)
    run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", f".[{extras}]")


def example() -> None:
    install("plot")
    run("python", "examples/nile.py")


def test() -> None:
    install("test")
    run("python", "-m", "pytest", *sys.argv[2:])


def lint() -> None:
    install("test,lint")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    cpp = [path for top in ("cpp", "examples", "tests") for path in Path(top).rglob("*.[ch]pp")]
    run("clang-format", "--dry-run", "--Werror", *cpp)

    packages = next(TOOLS.parent.glob("[Ll]ib/**/site-packages"))
    build = "build/lint"
    options = ["-DLOCBAYES_PYTHON=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    options.append("-DLOCBAYES_HAS_TARGET_CLONES=OFF")  # Clang cannot clone templates.
    run("cmake", "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={packages}", *options)
    sources = [path for path in cpp if path.suffix == ".cpp"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: run("clang-tidy", "--quiet", "-p", build, source), sources))


if __name__ == "__main__":
    jobs = {"example": example, "test": test, "lint": lint}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    os.chdir(ROOT)
    try:
        jobs[sys.argv[1]]()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
