"""Set up .venv with this checkout installed, then do one job.

python3 run.py example    smooth the Nile series, and save nile.png
python3 run.py test       run the tests; further arguments go to pytest
python3 run.py lint       run ruff, mypy, clang-format and clang-tidy
python3 run.py docs       build the manual into build/site
python3 run.py figures    draw every figure of the manual again
python3 run.py release    build an sdist and its wheel into dist/, and do all the above on them
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
TOOLS = ROOT / ".venv" / SCRIPTS


def run(tool: str, *arguments: str | Path, tools: Path = TOOLS, cwd: Path = ROOT) -> None:
    environment = {**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([tools / tool, *arguments], check=True, env=environment, cwd=cwd)


def install(*requirements: str, tools: Path = TOOLS) -> None:
    if not tools.exists():
        venv.create(tools.parent, with_pip=True)
    print("Installing", *requirements, flush=True)
    pip = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    run("python", *pip, *requirements, tools=tools)


def example() -> None:
    run("python", "examples/nile.py")


def run_tests(source: Path = ROOT) -> None:
    run(
        "python",
        "-m",
        "pytest",
        "--numprocesses=auto",
        "--dist=loadfile",
        *sys.argv[2:],
        cwd=source,
    )


def lint() -> None:
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    cpp = [path for top in ("cpp", "examples", "tests") for path in (ROOT / top).rglob("*.[ch]pp")]
    run("clang-format", "--dry-run", "--Werror", *cpp)

    packages = next(TOOLS.parent.glob("[Ll]ib/**/site-packages"))
    build = "build/lint"
    options = ["-DLOCBAYES_PYTHON=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    run("cmake", "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={packages}", *options)
    sources = [path for path in cpp if path.suffix == ".cpp"]
    tidy = ("--quiet", "-p", build, f"--extra-arg=-isystem{packages}/cmeel.prefix/include/eigen3")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: run("clang-tidy", *tidy, source), sources))


def docs() -> None:
    run("mkdocs", "build", "--strict")


def figures() -> None:
    folder = ROOT / "docs" / "figures"
    drawn = ("tilings_figure", "noise_real", "pictures_figure", "scattered_figure", "rates")
    for script in drawn:
        run("python", ROOT / "bench" / f"{script}.py")
    for script in ("clock_offset", "event_rate", "frontier", "stein"):
        run("python", ROOT / "examples" / f"{script}.py", cwd=folder)


def build_wheel(work: Path) -> tuple[Path, Path]:
    """The unpacked sdist, and the manylinux wheel that it gives."""
    shutil.rmtree(ROOT / "dist", ignore_errors=True)
    run("python", "-m", "build", "--sdist")
    with tarfile.open(next(ROOT.glob("dist/*.tar.gz"))) as sdist:
        sdist.extractall(work, filter="data")
    (source,) = work.iterdir()
    run("python", "-m", "build", "--wheel", "--outdir", work, source)
    run("auditwheel", "repair", "--wheel-dir", "dist", *work.glob("*.whl"))
    return source, next(ROOT.glob("dist/*.whl"))


def run_readme(wheel: Path, work: Path) -> None:
    """Runs the README's Python outside the checkout, where only the wheel is installed."""
    tools = work / "clean" / SCRIPTS
    install(f"{wheel}[plot]", tools=tools)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    run("python", "-c", "\n".join(blocks), tools=tools, cwd=work)


def release() -> None:
    with tempfile.TemporaryDirectory() as work:
        source, wheel = build_wheel(Path(work))
        run_readme(wheel, Path(work))
        install("--force-reinstall", "--no-deps", str(wheel))
        install(f"{wheel}[test,lint,docs]")
        run_tests(source)
    lint()
    docs()


JOBS: dict[str, tuple[Callable[[], None], list[str]]] = {
    "example": (example, [".[plot]"]),
    "test": (run_tests, [".[test]"]),
    "lint": (lint, [".[test,lint]"]),
    "docs": (docs, [".[docs]"]),
    "figures": (figures, [".[bench]"]),
    "release": (release, ["build", "auditwheel", "patchelf"]),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    job, needs = JOBS[sys.argv[1]]
    print("Building locbayes takes a few minutes the first time", flush=True)
    try:
        install(*needs)
        job()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
