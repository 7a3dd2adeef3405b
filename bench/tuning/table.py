"""Reads and writes a table of fitted constants, which is a C++ header."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_SOURCE = Path(__file__).parents[2] / "cpp/src"
TABLES = {
    "curve": _SOURCE / "smooth/curve/tuning.hpp",
    "auto": _SOURCE / "fit/auto/tuning.hpp",
    "series": _SOURCE / "structural/tuning.hpp",
    "table": _SOURCE / "smooth/table/tuning.hpp",
    "picture": _SOURCE / "smooth/grid/tuning.hpp",
}
EDGE_HEADING = "\n// Under a sharp edge only"

_ENTRY = re.compile(
    r"^/// .+?(?: Off at (?P<off>\S+)\.)?\n"
    r"LOCBAYES_(?:FITTED|SWITCH)\((?P<name>\w+)(?:, (?P<value>\S+))?\);$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Entry:
    name: str
    value: float | None  # None for a switch
    off: float | None  # the value that switches it off, if it is a correction
    edge_only: bool


def read(path: Path) -> list[Entry]:
    text = path.read_text("utf-8")

    def entry(found: re.Match[str]) -> Entry:
        edge_only = EDGE_HEADING in text[: found.start()]
        if found["value"] is None:
            return Entry(found["name"], None, 0.0, edge_only)
        off = float(found["off"]) if found["off"] else None
        return Entry(found["name"], float(found["value"]), off, edge_only)

    return [entry(found) for found in _ENTRY.finditer(text)]


def write(path: Path, values: Mapping[str, float]) -> None:
    text = path.read_text("utf-8")
    for name, value in values.items():
        text = re.sub(rf"(?<=^LOCBAYES_FITTED\({name}, )[^)]+", f"{value:g}", text, flags=re.M)
    path.write_text(text, "utf-8")
