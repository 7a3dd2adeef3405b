"""The scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import locbayes as lb
from laws import curve
from locbayes.sklearn import LocalBayesClassifier, LocalBayesRegressor

X, Y, _ = curve("uniform", 300)


def expected_failures(_):
    return {"check_sample_weight_equivalence_on_dense_data": "weights are precisions, not counts"}


@parametrize_with_checks(
    [LocalBayesRegressor(), LocalBayesClassifier()], expected_failed_checks=expected_failures
)
def test_the_conventions_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_it_gives_the_numbers_of_regress(convert):
    options, weights = {"noise": "gaussian", "method": lb.Lepski(1)}, 1 + X
    model = lb.sklearn.LocalBayesRegressor(**options).fit(convert(X[:, None]), Y, weights)
    expected = lb.regress(X, Y, weights=weights, **options).predict(X / 2)
    assert_array_equal(model.predict(convert(X[:, None] / 2)), expected)


def test_column_names_are_checked_and_forgotten_on_a_new_fit():
    model = LocalBayesRegressor().fit(pd.DataFrame({"dose": X}), Y)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(pd.DataFrame({"age": X}))
    assert not hasattr(model.fit(X[:, None], Y), "feature_names_in_")


def test_a_grid_search_over_a_pipeline_picks_the_sensible_method():
    pipeline = make_pipeline(StandardScaler(), LocalBayesRegressor())
    grid = {"localbayesregressor__method": [lb.Window(100, 0), lb.Tilings()]}
    search = GridSearchCV(pipeline, grid, cv=KFold(3, shuffle=True, random_state=0), n_jobs=2)
    assert search.fit(X[:, None], Y).best_params_ == {"localbayesregressor__method": lb.Tilings()}
