"""How results show themselves, as text and in a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROWS_SHOWN = 5


def brief(settings: object) -> str:
    """A law or a method on one line, with arrays as their range and functions as their name."""
    shown = (
        f"{name}={_show(value)}" for name, value in vars(settings).items() if value is not None
    )
    return f"{type(settings).__name__}({', '.join(shown)})"


def _show(value: object) -> str:
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return f"{np.nanmin(value):.4g} to {np.nanmax(value):.4g}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_show, value))})"
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


def text_view(title: str, summary: Mapping[str, str]) -> str:
    width = max(map(len, summary)) + 1
    return "\n".join([title, *(f"  {key + ':':<{width}} {text}" for key, text in summary.items())])


def html_view(title: str, summary: Mapping[str, str], table: Mapping[Any, NDArray[Any]]) -> str:
    """The summary, above the first rows of `table`."""
    from html import escape  # It takes longer to import than this module.

    def row(tag: str, cells: Iterable[object], style: str = "") -> str:
        texts = (f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}{style}>{escape(text)}</{tag}>' for text in texts)}</tr>"

    facts = "".join(row("td", item, ' style="text-align:left"') for item in summary.items())
    heads = (column.flat[:ROWS_SHOWN] for column in table.values())
    rows = "".join(row("td", cells) for cells in zip(*heads, strict=True))
    if any(column.size > ROWS_SHOWN for column in table.values()):
        rows += row("td", "…" * len(table))
    return (
        f"<div><strong>{escape(title)}</strong><table>{facts}</table>"
        f"<table><thead>{row('th', table)}</thead><tbody>{rows}</tbody></table></div>"
    )
