"""What the installed package holds, and what importing it brings in."""

import ast
import re
import sys
from collections import defaultdict
from pathlib import Path

import locbayes as lb
from locbayes import _core
from project import ROOT, run

PACKAGE = Path(lb.__file__).parent


def test_numpy_is_the_only_dependency_of_a_fit():
    script = (
        "import sys, numpy; before = set(sys.modules); import locbayes as lb;"
        "repr(lb.regress(range(9), range(9))), repr(lb.shrink(range(9)));"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(run(sys.executable, "-c", script).split())
    assert loaded - sys.stdlib_module_names - {"numpy"} == {"locbayes"}


def declared(body):
    """The public names of a stub's statements, each with its own statements."""
    names = {}
    for node in body:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        if isinstance(node, ast.ClassDef):
            names[node.name] = node.body
        elif name := getattr(node, "name", None) or getattr(target, "id", None):
            names[name] = None
    return {name: inner for name, inner in names.items() if not name.startswith("_")}


def public(owner):
    return {name for name in vars(owner) if not name.startswith("_")} - {"name", "value"}


def test_the_stub_names_all_that_the_core_has():
    assert (PACKAGE / "py.typed").exists()
    stub = declared(ast.parse((PACKAGE / "_core.pyi").read_text("utf-8")).body)
    assert set(stub) == public(_core)
    for name, body in stub.items():
        if body is not None:
            assert set(declared(body)) - {"name", "value"} == public(getattr(_core, name)), name


def test_the_version_is_the_same_everywhere():
    for name, line in {
        "pyproject.toml": f'version = "{lb.__version__}"',
        "CMakeLists.txt": f"VERSION {lb.__version__} ",
    }.items():
        assert line in (ROOT / name).read_text("utf-8")
    headings = re.findall(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert next(heading for heading in headings if heading != "Unreleased") == lb.__version__


def test_no_two_types_in_the_core_share_a_name():
    """Two in one namespace would break the one-definition rule, and no compiler need say so."""
    definition = r"\b(?:struct|class|enum|union) (?:alignas\(\w+\) )?(\w+)(?: final)? (?:\{|: )"
    alias = r"\busing (\w+) = (?![\w:]+::\1;)"  # unless it only brings a name into scope
    places = defaultdict(list)
    for path in (ROOT / "cpp").rglob("*.[ch]pp"):
        code = re.sub(r"//.*", "", path.read_text("utf-8"))
        for name in re.findall(definition, code) + re.findall(alias, code):
            places[name].append(path.name)
    assert "Law" in places
    assert {name: files for name, files in places.items() if len(files) > 1} == {}


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in lb.__all__ if f"::: locbayes.{name}\n" not in reference] == []
