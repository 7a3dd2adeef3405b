"""Set up .venv with this checkout installed, then do one job.

python3 run.py example    smooth the Nile series, and save nile.png
python3 run.py test       run the tests; further arguments go to pytest
python3 run.py lint       run ruff, mypy, clang-format and clang-tidy
python3 run.py docs       build the manual into build/site
python3 run.py figures    draw every figure of the manual again
python3 run.py measure    print its measured tables again; further arguments pick pages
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
import time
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


def site_packages() -> Path:
    return next(TOOLS.parent.glob("[Ll]ib/**/site-packages"))


def configure(source: str, build: str, *options: str) -> None:
    prefix = f"-DCMAKE_PREFIX_PATH={site_packages()}"
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", prefix, *options)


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

    configure(".", "build/lint", "-DLOCBAYES_PYTHON=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    sources = [path for path in cpp if path.suffix == ".cpp"]
    eigen = site_packages() / "cmeel.prefix" / "include" / "eigen3"
    tidy = ("--quiet", "-p", "build/lint", f"--extra-arg=-isystem{eigen}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda source: run("clang-tidy", *tidy, source), sources))


def docs() -> None:
    run("mkdocs", "build", "--strict")


def figures() -> None:
    folder = ROOT / "docs" / "figures"
    started = time.time()
    for script in sorted([*ROOT.glob("bench/*.py"), *ROOT.glob("examples/*.py")]):
        if "savefig" in script.read_text("utf-8") and script.stem != "nile":
            run("python", script, cwd=folder)
    if stale := [path.name for path in folder.iterdir() if path.stat().st_mtime < started]:
        sys.exit(f"No script draws {', '.join(stale)}")


def quoted_benchmarks(pages: list[str]) -> list[str]:
    """The commands behind the manual's measurements, but for those with blanks to fill."""
    paths = [ROOT / "docs" / f"{Path(page).stem}.md" for page in pages]
    text = "".join(path.read_text("utf-8") for path in paths or sorted(ROOT.glob("docs/*.md")))
    quoted = re.findall(r"`python\s+(bench/[^`]+)`|^python (bench/.+)", text, re.MULTILINE)
    commands = dict.fromkeys(" ".join("".join(groups).split()) for groups in quoted)
    return [command for command in commands if not re.search(r"[A-Z\[]|_figure", command)]


def measure() -> None:
    commands = quoted_benchmarks(sys.argv[2:])
    if any("build/bench" in command for command in commands):
        configure("bench", "build/bench", "-DCMAKE_BUILD_TYPE=Release")
        run("cmake", "--build", "build/bench")
    failed = []
    for command in commands:
        print(f"\n## python {command}\n", flush=True)
        try:
            run("python", *command.split())
        except subprocess.CalledProcessError:
            failed.append(command)
    if failed:
        sys.exit(f"These failed, or missed a target: {', '.join(failed)}")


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
    "measure": (measure, [".[bench,test]"]),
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
