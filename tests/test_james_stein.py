import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb

X = np.random.default_rng(0).normal(3, 2, 37)
SE = np.linspace(0.5, 2, 37)


def test_the_formulas():
    gap = X - X.mean()
    assert_allclose(lb.james_stein(X).estimate, X.mean() + (1 - 34 / (gap @ gap)) * gap)
    gap = X - SE
    stein = lb.james_stein(X, 2, toward=SE)
    assert_allclose(stein.estimate, SE + (1 - 35 * 4 / (gap @ gap)) * gap)
    assert_allclose(stein.risk, 4 * (37 - 35**2 * 4 / (gap @ gap)))
    assert lb.james_stein(X, 10).factor == 0 > lb.james_stein(X, 10, positive_part=False).factor


@pytest.mark.parametrize("toward", ["mean", 0.0])
@pytest.mark.parametrize("far", [None, 0, -1])
def test_unequal_errors_are_minimax_with_an_unbiased_risk(toward, far):
    se, theta = np.linspace(0.3, 2, 15), np.zeros(15)
    if far is not None:
        theta[far] = 4 * se[far]
    draws = theta + se * np.random.default_rng(1).standard_normal((5000, 15))
    fits = [lb.james_stein(x, se, toward=toward) for x in draws]
    loss = np.array([np.sum((fit.estimate - theta) ** 2) for fit in fits])
    risk = np.array([fit.risk for fit in fits])
    assert risk.max() < se @ se
    assert abs(np.mean(risk - loss)) < 4 * np.std(risk - loss) / len(fits) ** 0.5


@pytest.mark.parametrize("se", [np.ones(37), SE])
def test_exact_and_missing_rows_leave_the_others_alone(se):
    clean = lb.james_stein(X, se)
    stein = lb.james_stein([*X, 99, 50, np.nan, 7], [*se, 0, np.inf, 1, np.nan])
    mean = np.average(X, weights=se**-2)
    assert_allclose(stein.estimate, [*clean.estimate, 99, mean, mean, mean])
    assert_allclose(stein.risk, clean.risk)


@pytest.mark.parametrize("x", [[4], [4, 9], [4, 9, -1], [2] * 10])
def test_nothing_to_shrink(x):
    assert_array_equal(lb.james_stein(x).estimate, x)
    assert_array_equal(lb.james_stein(x, 0).estimate, x)


@pytest.mark.parametrize("scale", [1e-100, 1e100, -3])
def test_units(scale):
    moved = lb.james_stein((X + 1e6) * scale, SE * abs(scale))
    assert_allclose(moved.estimate / scale - 1e6, lb.james_stein(X, SE).estimate, atol=1e-8)


def test_a_far_first_row_costs_no_digits():
    x = np.r_[1e4, np.tile(X, 3000)]
    share = (x.size - 3) / np.sum((x - x.mean()) ** 2)
    assert_allclose(1 - lb.james_stein(x).factor, share, rtol=1e-11)


def test_shapes_and_pickling():
    stein = lb.james_stein(X[:36].reshape(6, 6).T)
    assert_allclose(stein.estimate.T.ravel(), lb.james_stein(X[:36]).estimate)
    assert repr(pickle.loads(pickle.dumps(stein))) == repr(stein)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "x is empty"),
        (X, {"se": -1}, "se is -1"),
        (X, {"se": [1, 2]}, "se has shape"),
        ([1, 2, 3, np.inf], {}, "x is infinite at row 3"),
        ([np.nan] * 4, {}, "no observed row"),
        (X, {"toward": "median"}, "toward is 'median'"),
        (X, {"constant": -1}, "constant is -1"),
        ([1] * 5, {"positive_part": False}, "use positive_part"),
    ],
)
def test_refusals(x, options, message):
    with pytest.raises(ValueError, match=message):
        lb.james_stein(x, **options)
