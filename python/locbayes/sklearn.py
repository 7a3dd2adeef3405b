"""`regress` as scikit-learn estimators. Needs the `sklearn` extra."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Array, as_floats
from ._columns import has_columns
from ._extras import optional
from ._methods import Method
from ._periods import Periods
from ._regress import regress
from ._shapes import Shape
from .noise import Binomial, Law

__all__ = ["LocalBayesClassifier", "LocalBayesRegressor"]

_ONE_SD = 0.6826895  # the level of an interval that reaches so far

_base = optional("sklearn.base", extra="sklearn")
_validation = optional("sklearn.utils.validation", extra="sklearn")
_multiclass = optional("sklearn.utils.multiclass", extra="sklearn")


class _TableEstimator(_base.BaseEstimator):  # type: ignore[misc, name-defined]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _points(self, X: ArrayLike, reset: bool = False) -> Any:
        """A dataframe keeps its columns' types."""
        if hasattr(type(X), "columns") and has_columns(X):
            return _validation.validate_data(self, X, reset=reset, skip_check_array=True)
        return _validation.validate_data(
            self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset
        )

    def _rows(self, X: ArrayLike, y: Any) -> tuple[Any, NDArray[Any]]:
        points = self._points(X, reset=True)
        if y is None:
            raise ValueError("this estimator requires y to be passed, but the target y is None")
        y = _validation.column_or_1d(y, warn=True)
        _validation.assert_all_finite(y, input_name="y")
        _validation.check_consistent_length(points, y)
        return points, y


class LocalBayesRegressor(_base.RegressorMixin, _TableEstimator):  # type: ignore[misc, name-defined]
    """`locbayes.regress` for pipelines and searches. The parameters are its own.

    As elsewhere in scikit-learn, rows are paired by position, and NaN in y is refused. X of
    several columns may have missing values, and a dataframe may have text and categories.
    `sample_weight` holds relative precisions, so a weight of 2 is not a repeated row.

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
        points, readings = self._rows(X, y)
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

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """f at the rows of X, and with `return_std` its posterior standard deviation."""
        _validation.check_is_fitted(self, "fit_")
        points = self._points(X)
        f = np.asarray(self.fit_.predict(points))
        if not return_std:
            return f
        low, high = self.fit_.interval(points, _ONE_SD)
        return f, np.asarray(high - low) / 2


class LocalBayesClassifier(_base.ClassifierMixin, _TableEstimator):  # type: ignore[misc, name-defined]
    """Probabilities of classes, from `locbayes.regress` under the binomial law.

    X and the parameters are as for `LocalBayesRegressor`. With more than two classes, each is
    fitted against the rest.

    Attributes
    ----------
    classes_
        The labels, sorted.
    fits_
        A `Fit` for the probability of each class, or of the second alone if there are two.
    """

    def __init__(self, threads: int | None = None, shape: Shape = None) -> None:
        self.threads = threads
        self.shape = shape

    def fit(self, X: ArrayLike, y: ArrayLike) -> LocalBayesClassifier:
        """Fit the probability of each label in y. Returns the estimator."""
        points, labels = self._rows(X, y)
        _multiclass.check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        law = Binomial(1, dispersion=1)
        self.fits_ = [
            regress(
                points,
                labels == label,
                noise=law,
                shape=self.shape,
                threads=self.threads,
            )
            for label in self.classes_[1 if self.classes_.size == 2 else 0 :]
        ]
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """A row for each of X, and a column for each class."""
        _validation.check_is_fitted(self, "fits_")
        points = self._points(X)
        shares = [np.asarray(fit.predict(points)) for fit in self.fits_]
        table = np.column_stack([1 - shares[0], *shares] if self.classes_.size == 2 else shares)
        table = np.maximum(table, np.finfo(float).tiny)
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def _as_weights(sample_weight: ArrayLike, rows: int) -> Array:
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}: give one for each of {rows} rows"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: give some row a positive weight")
    return np.broadcast_to(weights, rows)
