"""The peers on scattered points, tuned by five-fold cross-validation."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from skmisc.loess import loess

from problems import Array

Predictor = Callable[[Array], Array]
Fitter = Callable[[Array, Array], Predictor]

MANY = 20_000


def _folds(x: Array) -> list[tuple[Any, Any]]:
    return list(KFold(5, shuffle=True, random_state=0).split(x))


def _tuned(
    x: Array, y: Array, fit: Callable[[Array, Array, Any], Predictor], grid: Iterable[Any]
) -> Predictor:
    def error(setting: Any) -> float:
        return sum(
            float(np.sum((fit(x[a], y[a], setting)(x[b]) - y[b]) ** 2)) for a, b in _folds(x)
        )

    return fit(x, y, min(grid, key=error))


def _by_columns(x: Array) -> Array:
    """scikit-misc reads the memory of x column by column, whatever its shape says."""
    return x.ravel("F").reshape(x.shape)


def tuned_loess(x: Array, y: Array) -> Predictor:
    def fit(x: Array, y: Array, points: float) -> Predictor:
        model = loess(_by_columns(x), y, span=points / y.size, degree=2)
        model.fit()
        low, high = x.min(0), x.max(0)  # It refuses to extrapolate.
        return lambda new: np.array(model.predict(_by_columns(np.clip(new, low, high))).values)

    return _tuned(x, y, fit, y.size**0.6 * np.array([0.4, 0.8, 1.5, 3, 6]))


def tuned_neighbours(x: Array, y: Array) -> Predictor:
    def fit(x: Array, y: Array, k: int) -> Any:
        return KNeighborsRegressor(k).fit(x, y).predict

    return _tuned(x, y, fit, [3, 5, 10, 20, 40, 80] if y.size < MANY else [5, 15, 50, 150])


def _boosted(x: Array, y: Array, make: Callable[[int, int], Any], hasty: bool) -> Predictor:
    """Tries two depths and up to 300 trees, or if `hasty` one depth and 150 on one fold."""
    depths, most, folds = ((6,), 150, 1) if hasty else ((3, 6), 300, 5)
    errors = {depth: np.zeros(most) for depth in depths}
    for depth, error in errors.items():
        for a, b in _folds(x)[:folds]:
            stages = make(depth, most).fit(x[a], y[a]).staged_predict(x[b])
            error += [np.sum((stage - y[b]) ** 2) for stage in stages]
    depth = min(errors, key=lambda depth: errors[depth].min())
    predict: Predictor = make(depth, int(errors[depth].argmin()) + 1).fit(x, y).predict
    return predict


def tuned_boosting(x: Array, y: Array) -> Predictor:
    def make(depth: int, trees: int) -> Any:
        return GradientBoostingRegressor(max_depth=depth, n_estimators=trees, random_state=0)

    return _boosted(x, y, make, hasty=y.size >= MANY)


def tuned_histogram_boosting(x: Array, y: Array) -> Predictor:
    def make(depth: int, trees: int) -> Any:
        return HistGradientBoostingRegressor(max_depth=depth, max_iter=trees, early_stopping=False)

    return _boosted(x, y, make, hasty=False)


def random_forest(x: Array, y: Array) -> Predictor:
    predict: Predictor = RandomForestRegressor(random_state=0).fit(x, y).predict
    return predict


PEERS: dict[str, Fitter] = {
    "loess": tuned_loess,
    "neighbours": tuned_neighbours,
    "histogram boosting": tuned_histogram_boosting,
    "boosting": tuned_boosting,
    "forest": random_forest,
}
