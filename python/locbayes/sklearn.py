"""`regress` as a scikit-learn estimator. Needs the `sklearn` extra."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_floats
from ._extras import optional
from ._methods import Method
from ._periods import Periods
from ._regress import regress
from ._shapes import Shape
from .noise import Law

__all__ = ["LocalBayesRegressor"]

_base = optional("sklearn.base", extra="sklearn")
_validation = optional("sklearn.utils.validation", extra="sklearn")


class LocalBayesRegressor(_base.RegressorMixin, _base.BaseEstimator):  # type: ignore[misc, name-defined]
    """`locbayes.regress` for pipelines and searches. The parameters are its own.

    As elsewhere in scikit-learn, X is a table of numbers, rows are paired by position, and NaN is
    refused. `sample_weight` holds relative precisions, so a weight of 2 is not a repeated row.

    Attributes
    ----------
    fit_
        The `Fit`, which has the intervals, the noise law and the plot.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if it had any.

    Examples
    --------
    >>> from locbayes.sklearn import LocalBayesRegressor
    >>> model = LocalBayesRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.predict([[1.5]]).round(6).tolist()
    [4.0]
    """

    def __init__(
        self,
        noise: str | Law = "auto",
        method: Method | None = None,
        threads: int | None = None,
        periods: Periods = "auto",
        shape: Shape = None,
    ) -> None:
        self.noise = noise
        self.method = method
        self.threads = threads
        self.periods = periods
        self.shape = shape

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> LocalBayesRegressor:
        """Fit f to the rows of X and y. Returns the estimator."""
        points, readings = _validation.validate_data(
            self, X, y, y_numeric=True, ensure_min_samples=2
        )
        weights = None if sample_weight is None else _as_weights(sample_weight, len(readings))
        self.fit_ = regress(
            points,
            readings,
            noise=self.noise,
            method=self.method,
            periods=self.periods,
            shape=self.shape,
            weights=weights,
            threads=self.threads,
        )
        return self

    def predict(self, X: ArrayLike) -> Array:
        """f at the rows of X."""
        _validation.check_is_fitted(self, "fit_")
        return np.asarray(self.fit_.predict(_validation.validate_data(self, X, reset=False)))


def _as_weights(sample_weight: ArrayLike, rows: int) -> Array:
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}: give one for each of {rows} rows"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: give some row a positive weight")
    return np.broadcast_to(weights, rows)
