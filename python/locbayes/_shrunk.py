"""The result of `shrink`, `shrink_groups`, `shrink_rates` and `shrink_counts`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, read_only
from ._group_labels import GroupLabels, row_names
from ._labels import PLAIN, Labelled, Labels
from ._priors import ConjugatePrior, MixturePrior
from ._progress import progress_bar
from ._rows import per_row
from ._scalars import as_real, as_threads
from ._stored import State, Stored
from ._view import html_view, text_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FittedPrior = TypeVar("FittedPrior", MixturePrior, ConjugatePrior)
Answer = TypeVar("Answer")


class Shrunk(Stored, Generic[FittedPrior]):
    """The posterior of each row's true value θ, in the shape and kind of the caller's data.

    Every answer comes from that one posterior, which allows for the doubt about the prior. The
    measures of uncertainty are computed on request.
    """

    def __init__(
        self,
        core: _core.Shrunk | _core.ShrunkCounts,
        prior: FittedPrior,
        shape: tuple[int, ...],
        labels: Labels = PLAIN,
        progress: bool = False,
    ) -> None:
        self._core = core
        self._shape = shape
        self._labels = labels
        self._progress = progress
        self._answers: dict[str, Array] = {}
        self._estimate = self._shaped(core.estimate)
        self.prior: FittedPrior = prior
        """The prior that fits best. Pass it as `prior=` to apply it to new data."""
        self.log_likelihood: float = core.log_likelihood
        """Of the rows that took part, under that prior and with every constant."""

    @property
    def estimate(self) -> Labelled:
        """The posterior mean."""
        return self._wrap(self._estimate)

    @property
    def raw(self) -> Labelled:
        """Each row's own estimate: x, a group's mean, or the rate. It is NaN without data."""
        return self._wrap(self._raw)

    @property
    def groups(self) -> Any:
        """The group of each row of a result of `shrink_groups`, as an array; else None."""
        return np.array(self._labels.groups) if isinstance(self._labels, GroupLabels) else None

    @property
    def std(self) -> Labelled:
        """The posterior standard deviation."""
        return self._wrap(self._once("std"))

    @property
    def false_sign_rate(self) -> Labelled:
        """min(P(θ ≥ 0), P(θ ≤ 0)). For rates and counts, the prior mean takes the place of 0."""
        return self._labels.wrap(self._once("false_sign_rate"), attrs=False)

    def interval(self, level: float = 0.95) -> tuple[Labelled, Labelled]:
        """(low, high), with equal tails, but never short of the estimate."""
        low, high = self._ask(self._core.interval, as_real(level, "level"))
        return self._wrap(low.reshape(self._shape)), self._wrap(high.reshape(self._shape))

    def prob_greater(self, t: ArrayLike) -> Labelled:
        """P(θ > t), for one threshold or one per row."""
        chances = self._ask(self._core.prob_greater, per_row(t, "t", self._shape, self._labels))
        return self._labels.wrap(chances.reshape(self._shape), attrs=False)

    def to_frame(self, level: float = 0.95) -> Any:
        """A data frame of raw, estimate, std, low, high and false_sign_rate.

        It is Polars' if the data were, and otherwise pandas', with the index of the data.
        """
        low, high = self._ask(self._core.interval, as_real(level, "level"))
        spread = {"std": self._once("std"), "low": low, "high": high}
        return self._labels.frame(
            self._table() | spread | {"false_sign_rate": self._once("false_sign_rate")}
        )

    def plot(
        self,
        ax: Axes | None = None,
        *,
        what: Literal["shrinkage", "intervals"] = "shrinkage",
        level: float = 0.95,
    ) -> Axes:
        """Draw a line from each raw value to its shrunk one. Needs matplotlib.

        With `what="intervals"`, draw the rows by name, in the order of their estimates, each with
        its interval at `level`. Of many rows, those at the two ends are drawn.
        """
        from ._plot_shrunk import plot_intervals, plot_shrunk

        raw, estimate = self._raw.ravel(), self._estimate.ravel()
        if what == "shrinkage":
            return plot_shrunk(raw, estimate, ax)
        if what != "intervals":
            raise ValueError(f'what is {what!r}: give "shrinkage" or "intervals"')
        ends = self._ask(self._core.interval, as_real(level, "level"))
        names = partial(row_names, self._labels, self._shape)
        quantity = self._labels.name if isinstance(self._core, _core.Shrunk) else "rate"
        return plot_intervals(raw, estimate, ends, level, names, quantity, ax)

    def __repr__(self) -> str:
        return text_view(self._title(), self._summary())

    def _repr_html_(self) -> str:
        return html_view(self._title(), self._summary(), self._table())

    def _title(self) -> str:
        name = self._labels.name
        return f"Shrunk of {self._estimate.size} rows{'' if name is None else f' of {name}'}"

    def _summary(self) -> dict[str, str]:
        return {
            "prior": repr(self.prior),
            "estimate": f"{self._estimate.min():.4g} to {self._estimate.max():.4g}",
            "log-likelihood": f"{self.log_likelihood:.6g}",
        }

    def _table(self) -> dict[str, Array]:
        return {"raw": self._raw, "estimate": self._estimate}

    @property
    def _raw(self) -> Array:
        if isinstance(self._core, _core.Shrunk):
            return self._shaped(self._core.x)
        exposure = self._core.exposure
        return self._shaped(self._core.events / np.where(exposure > 0, exposure, np.nan))

    # Before Python 3.12, all instances share the lock of a cached_property, which a fork may copy.
    def _once(self, query: str) -> Array:
        if query not in self._answers:
            self._answers[query] = self._shaped(self._ask(getattr(self._core, query)))
        return self._answers[query]

    def _ask(self, query: Callable[..., Answer], *arguments: object) -> Answer:
        with progress_bar(self._progress, delay=0.5):
            return query(*arguments)

    def _shaped(self, values: Array) -> Array:
        return read_only(values).reshape(self._shape)

    def _wrap(self, values: Array) -> Labelled:
        # A rate is not in the units of its counts.
        return self._labels.wrap(values, attrs=isinstance(self._core, _core.Shrunk))

    # The data and the fitted prior determine all the rest. The estimates are kept even so, as a
    # later release may compute them otherwise.
    def _state(self) -> State:
        normal = isinstance(self._core, _core.Shrunk)
        columns: list[str] = ["x", "se", "df", "toward"] if normal else ["events", "exposure"]
        data = {name: getattr(self._core, name) for name in (*columns, "covariates", "estimate")}
        return data | {"prior": self.prior, "shape": self._shape, "labels": self._labels}

    @classmethod
    def _from_state(cls, state: State) -> Shrunk[Any]:
        prior = state["prior"]._core
        core = _apply(prior, state)
        # Up to release 0.3, they were not stored, and came from the best prior alone.
        kept = state.get("estimate")
        core.estimate[:] = (
            _apply(prior.taken_as_certain(), state).estimate if kept is None else kept
        )
        return cls(core, state["prior"], state["shape"], state["labels"])


def _apply(prior: Any, data: State) -> _core.Shrunk | _core.ShrunkCounts:
    last = data.get("covariates"), as_threads(None)
    if "x" in data:
        return _core.Shrunk(data["x"], data["se"], data.get("df"), prior, data["toward"], *last)
    return _core.ShrunkCounts(prior.model, data["events"], data["exposure"], prior, *last)


def _restore(
    kind: Any, arguments: tuple[Any, ...], prior: FittedPrior, shape: tuple[int, ...]
) -> Shrunk[FittedPrior]:
    """Opens the pickles of release 0.1."""
    normal = ("x", "se", "prior", "toward", "covariates")
    names = normal if kind is _core.Shrunk else ("model", "events", "exposure", "prior")
    data = dict(zip(names, arguments, strict=True))
    return Shrunk._from_state(data | {"prior": prior, "shape": shape, "labels": PLAIN})
