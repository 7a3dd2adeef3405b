"""`shape=` on curves."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.isotonic import IsotonicRegression

import locbayes as lb
from locbayes.sklearn import LocalBayesRegressor
from seeds import over_seeds

# The order of the derivative, and its sign
SIGNS = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
PAIRS = [(a, b) for a in ("increasing", "decreasing") for b in ("convex", "concave")]
SHAPES = [*((name,) for name in SIGNS), *PAIRS]
READINGS = {
    "auto": lambda rng, f: rng.normal(f),
    "gaussian": lambda rng, f: rng.normal(f),
    "student": lambda rng, f: f + rng.standard_t(3, f.size),
    "uniform": lambda rng, f: rng.uniform(f - 1, f + 1),
    "exponential": lambda rng, f: f + rng.exponential(1, f.size),
    "multiplicative_uniform": lambda rng, f: rng.uniform(0, f),
    "poisson": lambda rng, f: rng.poisson(f),
    "negative_binomial": lambda rng, f: rng.negative_binomial(4, 4 / (4 + f)),
    "gamma": lambda rng, f: rng.gamma(4, f / 4),
    "binomial": lambda rng, f: rng.random(f.size) < f / 7,
    lb.noise.Quantile(0.8): lambda rng, f: rng.normal(f),
    lb.noise.Custom(lambda y, f: -np.logaddexp(y - f, f - y)): lambda rng, f: rng.normal(f),
}
WIDE = np.linspace(-1, 2, 1201)


def assert_shape(curves, shape):
    for order, sign in map(SIGNS.get, shape):
        rounding = 0 if order == 1 else 1e-12 * np.abs(curves).max()
        assert (sign * np.diff(curves, order)).min() >= -rounding


def rising_sample(n=200):
    rng = np.random.default_rng(0)
    x = rng.random(n)
    return x, rng.normal(np.maximum(x - 0.4, 0) + 0.1 * np.sin(12 * x), 0.05)


@pytest.mark.parametrize("law", READINGS, ids=lambda law: str(law)[:22])
def test_every_law_obeys_every_shape_even_a_false_one(law):
    rng = np.random.default_rng(1)
    for shape in SHAPES:
        x = rng.random(80)
        f = 3.1 + 3 * np.sin(rng.uniform(2, 9) * x + rng.uniform(0, 6))
        fit = lb.regress(x, READINGS[law](rng, f), noise=law, shape=shape)
        curve, (low, high) = fit.predict(WIDE), fit.interval(WIDE)
        assert_shape(curve, shape)
        assert_shape(fit.draws(WIDE, 3, seed=0), shape)
        assert_shape([low, high], [name for name in shape if SIGNS[name][0] == 1])
        assert (np.isfinite(high - low) & (low <= curve) & (curve <= high)).all()
        np.testing.assert_allclose(fit.predict([*x, 5])[:-1], fit.estimate, atol=1e-12)
        for order, sign in map(SIGNS.get, shape):
            assert (sign * np.array(fit.interval(WIDE, derivative=order))).min() >= 0
        if law in ("poisson", "gamma", "binomial"):
            assert fit.estimate.min() >= 0
            assert law != "binomial" or fit.estimate.max() <= 1


def nearest_curve(x, f, shape):
    """By non-negative least squares, on all the curves that span the shape."""
    signs = dict(map(SIGNS.get, shape))
    slope, bend, after = signs.get(1, 0), signs.get(2, 0), x[:, None] - x
    if not bend:
        return IsotonicRegression(increasing=slope > 0).fit_transform(x, f)
    hinges = bend * np.maximum(-after if slope * bend < 0 else after, 0)
    free = np.column_stack([np.ones_like(x)] + ([] if slope else [x]))
    columns = np.column_stack([hinges, free, -free])
    return columns @ nnls(columns, f, maxiter=20_000)[0]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_estimate_is_the_nearest_curve_of_its_shape(shape):
    rng, x = np.random.default_rng(2), np.linspace(0, 1, 200)
    for trend in (x, -x, 4 * (x - 0.5) ** 2, -4 * (x - 0.5) ** 2):
        y = rng.normal(trend + 0.15 * np.sin(14 * x), 0.03)
        free = lb.regress(x, y, noise="gaussian", periods=()).estimate
        fit = lb.regress(x, y, noise="gaussian", shape=shape)
        np.testing.assert_allclose(fit.estimate, nearest_curve(x, free, shape), atol=0.005)


def test_derivatives_are_those_of_the_curve():
    x, y = rising_sample()
    fit, grid = lb.regress(7 * x, y, shape="convex"), np.linspace(-1, 8, 40_001)
    for order in (1, 2):
        lower = fit.predict(grid, derivative=order - 1)
        summed = lower[0] + np.cumsum(fit.predict(grid, derivative=order)) * (grid[1] - grid[0])
        np.testing.assert_allclose(summed, lower, atol=0.01 * np.ptp(lower))


def test_a_jump_stays_sharp_if_it_goes_the_right_way():
    x = np.arange(2000.0)
    y = np.random.default_rng(3).normal(3.0 * (x > 700) - 1.0 * (x > 1500), 0.1)
    fit = lb.regress(x, y, shape="increasing")
    np.testing.assert_allclose(fit.estimate[699:703], [0, 0, 2.615, 2.615], atol=0.03)
    assert list(fit.jumps().location) == [700.5]
    assert fit.jumps().size[0] == pytest.approx(2.615, abs=0.05)
    assert len(lb.regress(x, y, shape="concave").jumps()) == 0


@pytest.mark.parametrize("shape", ["increasing", ("increasing", "convex")], ids=str)
def test_a_line_goes_on_past_the_data(shape):
    x = np.linspace(0, 1, 100)
    fit = lb.regress(x, np.random.default_rng(4).normal(2 * x - 1, 0.01), shape=shape)
    np.testing.assert_allclose(fit.predict([-0.3, 1.3]), [-1.6, 1.6], atol=0.06)
    assert np.isfinite(fit.predict([-1e308, 1e308])).all()


@pytest.mark.parametrize("shape", ["increasing", ("increasing", "convex")], ids=str)
def test_order_units_dates_and_gaps_change_nothing(shape):
    x, y = np.arange(200), np.random.default_rng(5).normal(np.linspace(-1, 1, 200) ** 2, 0.1)
    plain = lb.regress(x, y, shape=shape).estimate
    rows = np.random.default_rng(6).permutation(200)
    for unit in (1e-150, 1e150):
        fit = lb.regress(unit * np.r_[x[rows], 300], np.r_[y[rows], np.nan] / unit, shape=shape)
        np.testing.assert_allclose(fit.estimate[:200] * unit, plain[rows], atol=1e-3)
    dated = lb.regress(pd.Series(y, pd.date_range("2020", periods=200)), shape=shape)
    np.testing.assert_allclose(dated.estimate, plain, atol=1e-3)


@pytest.mark.parametrize("x", [[1, 1, 1], [0, 1], [0, 1e-9, 1]], ids=str)
def test_a_few_points_are_enough(x):
    for shape in SHAPES:
        assert_shape(lb.regress(x, [3, 1, 2][: len(x)], shape=shape).predict(WIDE), shape)


def test_a_local_method_takes_a_shape():
    fit = lb.regress(*rising_sample(), method=lb.Window(0.2), shape="increasing")
    assert_shape(fit.predict(WIDE), ["increasing"])


def test_a_shape_leaves_no_cycles():
    t = np.arange(240)
    y = np.random.default_rng(7).normal(t / 50 + np.sin(t * np.pi / 6), 0.2)
    assert lb.regress(t, y).cycles
    fit = lb.regress(t, y, shape="increasing")
    assert not fit.cycles
    assert (fit.trend == fit.estimate).all()


def test_a_shape_survives_pickling_and_cloning():
    x, y = rising_sample()
    fit = lb.regress(x, y, noise=lb.noise.Quantile(0.7), shape=["increasing", "convex"])
    again = pickle.loads(pickle.dumps(fit))
    assert (again.predict(WIDE) == fit.predict(WIDE)).all()
    assert "increasing and convex" in repr(again)
    assert again.noise == lb.noise.Quantile(0.7)
    model = clone(LocalBayesRegressor(shape="increasing")).fit(x[:, None], y)
    assert_shape(model.predict(WIDE[:, None]), ["increasing"])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"shape": "rising"}, ValueError, "shape is 'rising': give \"increasing\""),
        ({"shape": 1}, TypeError, "shape is 1"),
        ({"shape": ("convex", "concave")}, ValueError, "both convex and concave"),
        ({"shape": ("increasing", "decreasing")}, ValueError, "both increasing and decreasing"),
        ({"shape": "convex", "periods": 0.2}, ValueError, "either periods or shape"),
    ],
)
def test_a_shape_that_cannot_be_used_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        lb.regress(*rising_sample(), **options)


@pytest.mark.parametrize(
    ("n", "npbr"), [(25, 0.00836), (50, 0.00347), (100, 0.00129), (200, 0.00052)]
)
def test_a_rising_concave_frontier_beats_the_best_published_error(n, npbr):
    grid = (np.arange(500) + 0.5) / 500

    def error(rng):
        x = rng.random(n)
        y, shape = rng.uniform(0, x**0.5), ("increasing", "concave")
        fit = lb.regress(x, y, noise="multiplicative_uniform", shape=shape)
        return np.mean((fit.predict(grid) - grid**0.5) ** 2)

    assert over_seeds(250, error) < 0.9 * npbr


@pytest.mark.parametrize("law", ["auto", "poisson", "exponential", "multiplicative_uniform"])
@pytest.mark.parametrize("shape", ["increasing", "convex", "concave"])
def test_a_true_shape_lowers_the_error(law, shape):
    def errors(rng):
        x = rng.random(60)
        f = 2 + 3 * x ** (0.5 if shape == "concave" else 3)
        y = READINGS[law](rng, f)
        fits = [lb.regress(x, y, noise=law, shape=given, periods=()) for given in (shape, None)]
        return [np.mean((fit.estimate - f) ** 2) for fit in fits]

    shaped, free = over_seeds(40, errors)
    assert shaped < free


def test_a_rising_fit_beats_isotonic_regression_and_its_band_holds():
    def measure(rng):
        x = rng.random(300)
        f = np.tanh(6 * x - 3)
        y = rng.normal(f, 0.3)
        fit, steps = lb.regress(x, y, shape="increasing"), IsotonicRegression().fit_transform(x, y)
        low, high = fit.interval()
        held = np.mean((low < f) & (f < high))
        return np.mean((fit.estimate - f) ** 2), np.mean((steps - f) ** 2), held

    ours, isotonic, held = over_seeds(40, measure)
    assert ours < 0.45 * isotonic
    assert 0.92 < held < 0.995
