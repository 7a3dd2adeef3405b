"""The project's own files, and how to run what is in them."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def code_blocks(page, language):
    """The blocks of a page as one program, since each may use what those above it define."""
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def pages_with(language):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in pages if code_blocks(page, language)]
