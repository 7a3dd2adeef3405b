"""`regress` as a scikit-learn estimator. Needs the `sklearn` extra."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, as_floats, is_from
from ._extras import optional
from ._methods import Method
from ._regress import regress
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
        self, noise: str | Law = "auto", method: Method | None = None, threads: int | None = None
    ) -> None:
        self.noise = noise
        self.method = method
        self.threads = threads

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> LocalBayesRegressor:
        """Fit f to the rows of X and y. Returns the estimator."""
        points, readings = _if_clean(X, 2), _if_clean(y, 1)
        if points is None or readings is None or not 1 < len(points) == len(readings):
            points, readings = _validation.validate_data(
                self, X, y, y_numeric=True, ensure_min_samples=2
            )
        else:
            self._check_columns(X, points, reset=True)
        weights = None if sample_weight is None else _as_weights(sample_weight, len(readings))
        self.fit_ = regress(
            points,
            readings,
            noise=self.noise,
            method=self.method,
            weights=weights,
            threads=self.threads,
        )
        return self

    def predict(self, X: ArrayLike) -> Array:
        """f at the rows of X."""
        if not hasattr(self, "fit_"):
            _validation.check_is_fitted(self, "fit_")
        points = _if_clean(X, 2)
        if points is None:
            points = _validation.validate_data(self, X, reset=False)
        else:
            self._check_columns(X, points, reset=False)
        return np.asarray(self.fit_.predict(points))

    def _check_columns(self, X: Any, points: Array, reset: bool) -> None:
        """Records or compares the columns. scikit-learn deals with all but the plain cases."""
        names = [] if X is points else X.columns.tolist()
        known = list(getattr(self, "feature_names_in_", []))
        plain = all(type(name) is str for name in names) and len(set(names)) == len(names)
        if reset and plain and (names or not known):
            self.n_features_in_ = points.shape[1]
            if names:
                self.feature_names_in_ = np.array(names, dtype=object)
        elif reset or names != known or points.shape[1] != self.n_features_in_:
            _validation.validate_data(self, X, reset=reset, skip_check_array=True)


def _if_clean(values: Any, ndim: int) -> Any:
    """`values` as an array, if scikit-learn's checks, which are slow, would pass it."""
    array = values.to_numpy() if is_from(values, "pandas", "Series", "DataFrame") else values
    if type(array) is np.ndarray and array.dtype == np.float64 and array.ndim == ndim:
        # One quick pass. A sum that overflows only costs the full checks.
        return array if array.size and np.isfinite(np.einsum("i->", array.ravel("K"))) else None
    return None


def _as_weights(sample_weight: ArrayLike, rows: int) -> Array:
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}: give one for each of {rows} rows"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: give some row a positive weight")
    return np.broadcast_to(weights, rows)
