"""What must not change the answer, over every pair of law and method."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import locbayes as lb
from laws import ADDITIVE, LAWS, curve

METHODS = [
    lb.Tilings(),
    lb.Lepski(0),
    lb.Lepski(1),
    lb.Lepski(2),
    lb.Window(0.3, 3),
    lb.Minimax(2, 100),
]
pairs = pytest.mark.parametrize(("law", "method"), [(a, b) for a in LAWS for b in METHODS], ids=str)


def assert_same(fit, other, rows=slice(None), scale=1.0, shift=0.0, tolerance=1e-5):
    error = np.abs((other.estimate - shift) / scale - fit.estimate[rows])
    np.testing.assert_array_less(error, tolerance * fit.std[rows])
    np.testing.assert_allclose(other.std / scale, fit.std[rows], rtol=tolerance)


@pairs
def test_threads_change_no_bit(law, method):
    x, y, _ = curve(law, 3500)
    one, three = (lb.regress(x, y, noise=law, method=method, threads=count) for count in (1, 3))
    for name in ("estimate", "std", "bandwidth"):
        np.testing.assert_array_equal(getattr(one, name), getattr(three, name))


def test_threads_change_no_bit_of_a_long_curve():
    x, y, _ = curve("gaussian", 400_000)
    one, three = (lb.regress(x, y, method=lb.Lepski(), threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.estimate, three.estimate)


@pairs
def test_the_order_of_tied_rows_changes_no_bit(law, method):
    x, y, _ = curve(law, 300)
    x = x.round(2)
    order = np.random.default_rng(0).permutation(300)
    fit, shuffled = (lb.regress(x[r], y[r], noise=law, method=method) for r in (slice(None), order))
    np.testing.assert_array_equal(shuffled.estimate, fit.estimate[order])
    np.testing.assert_array_equal(shuffled.bandwidth, fit.bandwidth[order])
    np.testing.assert_array_equal(shuffled.interval()[1], fit.interval()[1][order])


@pairs
def test_missing_masked_and_weightless_rows_are_dropped_rows(law, method):
    x, y, _ = curve(law, 300)
    gone = (np.arange(300) % 7 == 0) | ((x > 0.2) & (x < 0.3))
    expected = lb.regress(x[~gone], y[~gone], noise=law, method=method).predict(x)
    for readings, weights in [
        (np.where(gone, np.nan, y), None),
        (np.ma.array(np.where(gone, -1e9, y), mask=gone), None),
        (y, ~gone),
    ]:
        fit = lb.regress(x, readings, noise=law, method=method, weights=weights)
        np.testing.assert_array_equal(fit.estimate, expected)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_units(law, degree):
    x, y, _ = curve(law, 300)

    def fit(x, y):
        return lb.regress(x, y, noise=law, method=lb.Lepski(degree))

    plain = fit(x, y)
    for scale in (1e-150, 1e-12, 7.0, 1e15, 1e150):
        assert_same(plain, fit(x, scale * y), scale=scale)
        assert_same(plain, fit(scale * x, y))
    assert_same(plain, fit(x + 2000, y))
    if law in ADDITIVE:
        assert_same(plain, fit(x, y - 1e6), shift=-1e6, tolerance=1e-4)


readings = st.floats(0, 1e6, allow_subnormal=False) | st.integers(0, 3).map(float)
positions = st.floats(-1e6, 1e6).map(lambda value: round(value, 9)) | st.integers(0, 20).map(float)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(positions, readings), min_size=2, max_size=70),
    law=st.sampled_from(LAWS),
    degree=st.integers(0, 3),
    m=st.sampled_from([1, 2.5]),
    bound=st.sampled_from([None, None, 2.0, 1e7]),
)
def test_any_finite_data_gives_a_finite_and_ordered_answer(rows, law, degree, m, bound):
    x, y = np.array(rows).T
    degree = min(degree, np.unique(x).size - 1)
    fit = lb.regress(x, y, noise=law, method=lb.Lepski(degree, m=m, bound=bound))
    low, high = fit.interval()
    assert np.isfinite([fit.estimate, fit.std, fit.bandwidth, low, high]).all()
    assert np.isfinite(fit.coefficients((x[1:] + x[:-1]) / 2)).all()
    assert (low <= fit.estimate).all()
    assert (fit.estimate <= high).all()
    np.testing.assert_array_equal(fit.predict(x), fit.estimate)
