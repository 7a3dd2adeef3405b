"""The progress bar of a long call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from . import _core
from ._extras import optional

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"


def progress_bar(wanted: bool, delay: float = 0) -> AbstractContextManager[None]:
    """If `wanted`, shows how far the core has got, once it has run for `delay` seconds."""
    return _bar(delay) if wanted else nullcontext()


@contextmanager
def _bar(delay: float) -> Iterator[None]:
    tqdm = optional("tqdm.auto", extra="progress").tqdm
    with tqdm(total=100, desc="locbayes", bar_format=_FORMAT, delay=delay, miniters=0) as bar:

        def report(sweep: int, done: float) -> None:
            bar.set_description_str(f"locbayes, pass {sweep}", refresh=False)
            bar.update(int(100 * done) - bar.n)

        token = _core.reporter.set(report)
        try:
            yield
        finally:
            _core.reporter.reset(token)
        bar.update(100 - bar.n)
