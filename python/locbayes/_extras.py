"""Imports the optional dependencies, when they are used."""

from __future__ import annotations

import importlib
from typing import Any


def optional(module: str, extra: str) -> Any:
    """`module`, or an error that names the extra of locbayes that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'this needs {module.partition(".")[0]}: install it, or locbayes with its "{extra}"'
            f' extra, as in pip install ".[{extra}]"'
        ) from error
