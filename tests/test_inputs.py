"""Data as users hold it, and the errors for data that cannot be used."""

import datetime

import numpy as np
import pandas as pd
import pytest

import locbayes as lb
from laws import ADDITIVE, LAWS, curve

X = np.arange(40.0)
Y = np.random.default_rng(0).integers(1, 30, 40).astype(float)
DAYS = np.datetime64("2020-01-01") + np.arange(40).astype("m8[D]")


@pytest.mark.parametrize(
    "convert",
    [
        list,
        pd.Series,
        lambda a: a.astype(np.uint8),
        lambda a: a.astype(np.float32),
        lambda a: a.astype(">f8"),
        lambda a: a.astype(object),
        lambda a: np.repeat(a, 2)[::2],
        lambda a: a[:, None],
        lambda a: pd.array(a.astype(int), dtype="Int64"),
    ],
)
def test_containers_and_types(convert):
    fit = lb.regress(convert(X), convert(Y))
    assert fit.estimate.shape == np.shape(convert(Y))
    np.testing.assert_array_equal(np.ravel(fit.estimate), lb.regress(X, Y).estimate)


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        DAYS.astype("datetime64[ns]"),
        DAYS.tolist(),
        DAYS.astype("datetime64[s]").tolist(),
        DAYS - DAYS[0],
        pd.Series(pd.date_range("2020-01-01", periods=40, tz="Europe/Paris")),
        np.datetime64("2024-01-01", "ns") + np.arange(40).astype("m8[ns]"),
        1_700_000_000_000_000_001 + np.arange(40),
    ],
)
def test_dates_durations_and_timestamps(times):
    fit = lb.regress(times, Y)
    np.testing.assert_allclose(fit.estimate, lb.regress(X, Y).estimate)
    np.testing.assert_allclose(fit.predict(times[5:9]), fit.estimate[5:9])


@pytest.mark.parametrize("h", [7, np.timedelta64(1, "W"), datetime.timedelta(days=7)])
def test_a_window_on_dates(h):
    fit = lb.regress(DAYS, Y, method=lb.Window(h))
    np.testing.assert_allclose(fit.estimate, lb.regress(X, Y, method=lb.Window(7)).estimate)
    noon = np.datetime64("2020-01-03T12")
    assert fit.predict(noon) == pytest.approx(lb.regress(X, Y, method=lb.Window(7)).predict(2.5))


def test_inputs_are_neither_changed_nor_watched():
    x, y, weights = X[::-1].copy(), Y.copy(), np.full(40, 2.0)
    fit = lb.regress(x, y, weights=weights)
    np.testing.assert_array_equal([x, y, weights], [X[::-1], Y, np.full(40, 2.0)])
    before = fit.predict(X)
    x[:] = y[:] = 0
    np.testing.assert_array_equal(fit.predict(X), before)


@pytest.mark.parametrize("law", ADDITIVE)
@pytest.mark.parametrize("coefficients", [[0.0], [5.0], [2, -1], [0.1, -3, 4]])
def test_a_noiseless_polynomial_comes_back(law, coefficients):
    y = np.polyval(coefficients, X)
    fit = lb.regress(X, y, noise=law, method=lb.Lepski())
    np.testing.assert_allclose(fit.estimate, y, atol=1e-9)


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_a_ceiling_over_zeros_is_near_zero(degree):
    x, y, f = curve("multiplicative_uniform", 1000, scattered=False)
    y[:300] = 0
    fit = lb.regress(x, y, noise="multiplicative_uniform", method=lb.Lepski(degree))
    assert fit.estimate[:200].max() < 0.05
    assert np.median(np.abs(fit.estimate - f)[350:]) < 0.6


@pytest.mark.parametrize("law", LAWS)
def test_one_enormous_outlier_stays_local(law):
    x, y, f = curve(law, 1000, scattered=False)
    y[100] = 1e15
    fit = lb.regress(x, y, noise=law, method=lb.Lepski())
    assert np.median(np.abs(fit.estimate - f)[130:]) < 0.4


@pytest.mark.parametrize("law", LAWS)
def test_two_bursts_far_apart(law):
    x, y, f = curve(law, 1000)
    fit = lb.regress(np.where(x < 0.5, x, x + 1e8), y, noise=law, method=lb.Lepski())
    assert np.median(np.abs(fit.estimate - f)) < 0.4


def spoiled(values, value):
    return np.where(np.arange(40) == 3, value, values)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": [], "y": []}, "x and y are empty"),
        ({"y": Y[:-1]}, "differ in length: 40 and 39"),
        ({"x": spoiled(X, np.inf)}, "x must be finite, but row 3"),
        ({"x": spoiled(X, np.nan)}, "x must be finite, but row 3"),
        ({"x": spoiled(DAYS, np.datetime64("NaT", "D"))}, "NaT"),
        ({"x": np.ones((X.size, 2, 2))}, r"x must have shape \(n,\)"),
        ({"y": spoiled(Y, -np.inf)}, "y is infinite at row 3"),
        ({"y": np.full(40, np.nan)}, "no observed value"),
        ({"y": spoiled(Y, -1), "noise": "multiplicative_uniform"}, "y is negative at row 3"),
        ({"noise": "cauchy"}, 'unknown noise law "cauchy".*"gaussian"'),
        ({"noise": lb.noise.Gaussian(0)}, "sd must be positive"),
        ({"noise": lb.noise.Gaussian(spoiled(Y, -1))}, "sd must be positive.*row 3"),
        ({"noise": lb.noise.Gaussian([1, 2])}, "sd and y differ in length"),
        ({"noise": lb.noise.Uniform(np.nan)}, "half_width must be positive"),
        ({"weights": spoiled(Y, -1)}, "weights must be finite and not negative"),
        ({"weights": Y[1:]}, "weights and y differ in length"),
        ({"weights": Y, "noise": "multiplicative_uniform"}, "weights must be 0 or 1"),
        ({"method": lb.Window(0)}, "h must be positive"),
        ({"method": lb.Window(-1)}, "h must be positive"),
        ({"method": lb.Window(2)}, "too few points for degree 2.*widen h"),
        ({"x": X // 20, "method": lb.Lepski()}, "too few points for degree 2.*there are 2"),
        ({"method": lb.Lepski(degree=6)}, "degree must be between 0 and 5"),
        ({"method": lb.Lepski(m=0.5)}, "m must be at least 1"),
        ({"method": lb.Lepski(bound=-1)}, "bound must be positive"),
        ({"method": lb.Lepski(h_max=0)}, "h_max must be positive"),
        ({"method": lb.Lepski(rho=-1)}, "rho must be"),
        ({"method": lb.Lepski(rho="best")}, "rho must be"),
        ({"method": lb.Lepski(rho="theory")}, "needs m > 1"),
        ({"method": lb.Minimax(0, 1)}, "beta must be above 0"),
        ({"method": lb.Minimax(1, 0)}, "lipschitz must be positive"),
        ({"threads": 0}, "threads must be at least 1"),
    ],
)
def test_bad_values_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lb.regress(**{"x": X, "y": Y, **arguments})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": ["a"] * 40}, "y must hold real numbers"),
        ({"y": Y + 1j}, "y must hold real numbers"),
        ({"noise": lb.noise.Gaussian}, "noise must be a name"),
        ({"method": "lepski"}, "method must be an object"),
        ({"method": lb.Lepski(degree=1.5)}, "degree must be an integer"),
        ({"method": lb.Window("wide")}, "h must be a number"),
        ({"method": lb.Window(np.timedelta64(3, "D"))}, "h is a duration, but x holds numbers"),
    ],
)
def test_bad_types_are_named(arguments, cause):
    with pytest.raises(TypeError, match=cause):
        lb.regress(**{"x": X, "y": Y, **arguments})


def test_a_lone_reading_among_heavy_ties_does_not_send_the_ceiling_to_infinity():
    x = np.repeat([0, 1, 2], [40, 1, 40])
    y = np.random.default_rng(1).uniform(0, 1, 81)
    fit = lb.regress(x, y, noise="multiplicative_uniform", method=lb.Window(4.0))
    assert fit.interval()[1].max() <= 10 * y.max()


@pytest.mark.parametrize("law", LAWS)
def test_x_spaced_by_its_own_rounding_error(law):
    _, y, f = curve(law, 1300, scattered=False)
    fit = lb.regress(1.7e18 + 256.0 * np.arange(1300), y, noise=law, method=lb.Lepski(1))
    assert np.median(np.abs(fit.estimate - f)) < 0.4


def test_dates_beyond_the_range_of_nanoseconds():
    fit = lb.regress(DAYS.astype("datetime64[ns]"), Y)
    far = np.array(["2600-01-01", "1500-01-01"], dtype="datetime64[D]")
    np.testing.assert_allclose(fit.predict(far), lb.regress(DAYS, Y).predict(far), rtol=1e-4)
    centuries = np.datetime64("1700-01-01") + np.timedelta64(4000, "D") * np.arange(40)
    np.testing.assert_allclose(
        lb.regress(centuries.astype("datetime64[ns]"), Y).estimate, fit.estimate
    )


def test_a_window_in_months_has_their_mean_length():
    months = np.arange("2020-01", "2023-05", dtype="M8[M]")
    fit = lb.regress(months, Y, method=lb.Window(np.timedelta64(9, "M")))
    assert fit.method.h == 9 * 30.436875
