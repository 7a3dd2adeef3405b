import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["shrinkage.md", "stein.md"])
def test_the_code_of_a_page_runs(page):
    matplotlib.use("agg")
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["stein.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "stein.py"), run_name="__main__")
    assert "Stein: 0.0213" in capsys.readouterr().out
    assert {path.name for path in tmp_path.iterdir()} == {"baseball.png", "risk_curves.png"}
