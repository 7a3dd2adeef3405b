"""Input that breaks other smoothers, through every entry point, method and law.

The truth is a line, which every method can follow. An answer is right if it is finite, ordered,
and nearer to that line than the readings are.
"""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb
from calls import (
    LAWS,
    METHODS,
    SD,
    Call,
    assert_near,
    assert_same,
    assert_sound,
    containers,
    line,
)
from locbayes.sklearn import LocalBayesRegressor

N = 64
EVEN = np.arange(N) / N


def every(*entries, methods=METHODS, laws=LAWS):
    return [Call(entry, method, law) for entry in entries for method in methods for law in laws]


def each(calls):
    return pytest.mark.parametrize("call", calls, ids=repr)


# The local methods take a stack as curves.
ALL = every("curve", "surface", "grid") + every("volume", "stack", methods=["tilings"])
everywhere = each(ALL)
with_x = each(every("curve", "surface"))


@everywhere
def test_no_readings_are_refused(call):
    with pytest.raises(ValueError, match=r"empty|and a cell"):
        call(np.zeros(0), np.zeros(0))
    with pytest.raises(ValueError, match="observed"):
        call(EVEN, np.full(N, np.nan))
    with pytest.raises(ValueError, match="observed"):
        call(EVEN, call.readings(EVEN), np.zeros(N))


def few_points_error(call):
    # Under the local methods, half of a ceiling's posterior then lies far above the readings.
    return 0.5 if call.name == "ceiling" and call.method != "tilings" else 2 * call.law.sd


def answer_or_too_few(call, x, u, tolerance):
    """A method with a set degree may refuse for lack of distinct x, and any method one reading."""
    try:
        fit = call(x, call.readings(u))
    except ValueError as error:
        if not re.search("too few|distinct|degree", str(error)):
            raise
        if call.method == "tilings" and u.size > 1:
            raise
    else:
        assert_near(fit, line(u), tolerance)


@everywhere
@pytest.mark.parametrize("n", [1, 2])
def test_one_or_two_points(call, n):
    u = np.arange(n) / n
    # Two readings say next to nothing of a ceiling.
    answer_or_too_few(call, u, u, 3 * SD if call.name != "ceiling" else 4)


@everywhere
def test_seven_points(call):
    u = np.arange(7) / 7
    assert_near(call(u, call.readings(u)), line(u), few_points_error(call))


@with_x
def test_ties_and_gaps(call):
    for u in (np.floor(3 * EVEN) / 2, np.floor(16 * EVEN) / 16, EVEN[::-1]):
        assert_near(call(u, call.readings(u)), line(u), call.law.sd)
    answer_or_too_few(call, np.full(N, 0.5), np.full(N, 0.5), call.law.sd)
    u = np.floor(2 * EVEN)
    assert_near(call(EVEN + 1e9 * u, call.readings(u)), line(u), call.law.sd)


@with_x
def test_x_in_any_unit(call):
    y, steps = call.readings(EVEN), np.arange(N)
    # Minimax's cube has one unit for all axes.
    cube = (call.method, call.entry) == ("minimax", "surface")
    plain = call(steps, y)
    stamps = 1_700_000_000_000_000_000 + (1 if cube else 7) * steps
    assert_same(call(stamps, y), plain)
    if cube:  # which then holds a handful of points
        return assert_near(call(steps * 1e-12, y), line(EVEN), few_points_error(call))
    assert_same(call(steps * 1e-12, y), plain)
    assert_same(call(1.7e18 + 2.0**20 * steps, y), plain)
    if call.entry == "curve":
        assert_same(call(stamps.astype("M8[ns]"), y, method=METHODS[call.method](441)), plain)


@everywhere
def test_little_or_no_noise(call):
    # Where the law fixes the noise, the posterior stays as wide as that.
    tolerance = 0.15 if call.name == "ceiling" else 1e-5 if call.law.has_unit else SD / 3
    wobble = 0 if call.law.count else 1e-9 * np.sin(1e3 * EVEN)
    for truth in (np.full(N, 0.4), line(EVEN), line(EVEN) + wobble):
        assert_near(call(EVEN, call.law.exact(truth)), truth, tolerance)


@everywhere
def test_mostly_zeros(call):
    assert_near(call(EVEN, np.zeros(N)), 0, SD / 3 if not call.law.has_unit else 1e-6)
    y = np.zeros(N)
    y[[5, 20, 21, 50]] = 1
    fit = call(EVEN, y)
    assert_sound(fit)
    estimate = np.ravel(fit.estimate) * (call.law.count or 1)
    # Taken literally, a bounded law puts f at the top of the readings or halfway up. Under the flat
    # prior of the local methods, a positive law puts it above their mean.
    literal = call.method != "tilings" and (call.name == "uniform" or not call.law.additive)
    if literal or call.name == "ceiling":
        assert -0.6 < estimate.min() <= estimate.max() < (3 if call.name == "ceiling" else 1.5)
    else:
        assert np.median(abs(estimate)) < 0.1
        assert -0.3 < estimate.min() <= estimate.max() < 1.1


def is_picture(call):
    return call.entry in ("grid", "volume") and call.method == "tilings"


@everywhere
@pytest.mark.parametrize("size", [1e9, 1e200])
def test_one_enormous_outlier(call, size):
    y = call.readings(EVEN)
    y[27] = size
    if call.name == "binomial" or (call.name in ("poisson", "negative_binomial") and size > 1e18):
        with pytest.raises(ValueError, match=r"exceeds trials|too large|orders of magnitude"):
            call(EVEN, y)
    elif call.name in ("auto", "student") or (call.name, call.method) == ("exponential", "tilings"):
        assert_near(call(EVEN, y), line(EVEN), SD)
    elif size > 1e50 and call.name != "exponential" and not is_picture(call):
        with pytest.raises(ValueError, match="orders of magnitude"):
            call(EVEN, y)
    else:
        assert_sound(call(EVEN, y))


@each(every("curve", "surface", "grid", methods=["window"], laws=["gaussian"]))
def test_a_law_that_is_named_takes_an_outlier_at_its_word(call):
    y = call.readings(EVEN)
    y[27] = 1e9
    x = np.indices((8, 8)).reshape(2, -1).T if call.entry == "grid" else call.points(EVEN)
    design = np.column_stack([np.ones(N), x])
    fit = call(EVEN, y, method=lb.Window(1e3, 1))
    assert_allclose(np.ravel(fit.estimate), design @ np.linalg.lstsq(design, y, rcond=None)[0])


@each(
    every(
        "curve", "surface", "grid", methods=["tilings"], laws=[n for n in LAWS if n != "binomial"]
    )
)
def test_the_default_method_keeps_an_outlier_from_the_far_points(call):
    u = np.arange(8 * N) / (8 * N)
    y = call.readings(u)
    y[27] = 1e9
    error = (np.ravel(call(u, y).estimate) - line(u))[u > 0.5]
    assert np.sqrt(np.mean(error**2)) < call.law.sd


@everywhere
def test_missing_readings(call):
    y = call.readings(EVEN)
    for gone in (np.arange(N) % 3 == 0, abs(EVEN - 0.5) < 0.15, abs(EVEN - 0.5) > 0.37):
        fit = call(EVEN, np.where(gone, np.nan, y))
        assert_near(fit, line(EVEN), call.law.sd * 1.3)
        assert_array_equal(call(EVEN, y, 1.0 - gone).estimate, fit.estimate)


@each([call for call in ALL if call.law.has_unit])
def test_y_in_any_unit(call):
    y = call.readings(EVEN)
    # Minimax is given a constant in the units of y.
    method = lb.Window(8, 1) if call.method == "minimax" else None
    plain = call(EVEN, y, method=method)
    for scale in (1e150, 1e-150):
        assert_same(call(EVEN, scale * y, method=method), plain, scale)
    if call.law.additive:
        # Three digits of the noise are left.
        assert_same(call(EVEN, 30 * y + 1e12, method=method), plain, 30, 1e12, tolerance=0.3)


# What holds the numbers is undone before a law sees them.
@each(every("curve", "surface", "grid", "stack", laws=["auto", "poisson"]))
def test_any_container(call, tmp_path):
    y = np.round(call.readings(EVEN) * (1 if call.law.count else 200))
    columns = np.arange(N), y, 1.0 * (np.arange(N) % 5 > 0)
    plain = call(*columns).estimate
    for held in zip(*(containers(column, tmp_path).values() for column in columns), strict=True):
        assert_array_equal(call(*held).estimate, plain)
        assert_array_equal(held, columns)
    yes = y > np.median(y)
    assert_array_equal(
        call(EVEN, yes, ~yes[::-1]).estimate, call(EVEN, 1.0 * yes, 1.0 - yes[::-1]).estimate
    )
    if call.entry == "curve":
        assert_array_equal(call(*(column[:, None] for column in columns)).estimate[:, 0], plain)


@each(every("curve", "surface", "grid"))
def test_outside_the_data_a_curve_goes_on_and_a_surface_keeps_its_edge(call):
    fit = call(EVEN * 7 / EVEN[-1], call.readings(EVEN))
    points = np.array([[-1e300, 3], [0, 3], [7, 3], [50, 3]])
    if call.entry == "curve":
        x = [-1e300, -1e-9, 0, 7, 7 + 1e-9, 9]
        f, (low, high) = fit.predict(x), fit.interval(x)
        assert np.isfinite([low, f, high]).all()
        for values in (low, f, high):
            assert_allclose(values[[1, 4]], values[[2, 3]], atol=1e-3 * call.law.sd)
        assert high[5] - low[5] > high[3] - low[3]
        assert low[5] < line(9 / 7) < high[5]
        return
    for values in (fit.predict(points), *fit.interval(points)):
        assert_allclose(values[[0, 3]], values[[1, 2]], rtol=1e-12)
    assert_allclose(fit.predict(points), line(np.array([0, 0, 1, 1])), atol=4 * call.law.sd)


@pytest.mark.parametrize("entry", ["curve", "surface", "grid"])
@pytest.mark.parametrize("law", LAWS)
def test_wide_windows_and_high_degrees(entry, law):
    call = Call(entry, "window", law)
    y = call.readings(EVEN)
    assert_near(call(EVEN, y, method=lb.Window(1e6, 1)), line(EVEN), call.law.sd)
    high = lb.Window(20, 5 if entry == "curve" else 3)
    assert_near(call(EVEN, y, method=high), line(EVEN), 0.2 if law == "ceiling" else 1.5 * SD)
    for method in (lb.Window(1, 50), lb.Lepski(50), lb.Tilings(50), lb.Minimax(50, 1)):
        with pytest.raises(ValueError, match=r"degree|beta"):
            call(EVEN, y, method=method)


@pytest.mark.parametrize("law", LAWS)
def test_a_window_of_a_hundred_thousand_points(law):
    call = Call("curve", "window", law)
    u = np.arange(100_000) // 500 / 200
    assert_near(call(u, call.readings(u), method=lb.Window(3, 1)), line(u), call.law.sd / 50)


@pytest.mark.parametrize("law", ["auto", "uniform", "poisson"])
def test_a_window_of_a_hundred_thousand_scattered_points(law):
    call = Call("surface", "window", law)
    u = np.arange(100_000) // 20_000 / 5
    assert_near(call(u, call.readings(u), method=lb.Window(99, 1)), line(u), call.law.sd / 50)


NOISY = Call("curve", "tilings", "auto").readings(EVEN)
FOR_SKLEARN = {
    "two points": (EVEN[:2], NOISY[:2]),
    "three distinct x": (np.floor(3 * EVEN), NOISY),
    "equal x": (0 * EVEN, NOISY),
    "descending x, with a gap": (-EVEN - 1e9 * (EVEN > 0.5), NOISY),
    "timestamps": (1_700_000_000_000_000_000 + 7 * np.arange(N), NOISY),
    "tiny x and huge y": (1e-12 * EVEN, 1e150 * NOISY),
    "float32": (EVEN.astype("f4"), NOISY.astype("f4")),
    "big-endian and boolean": (EVEN.astype(">f8"), NOISY > 0.4),
    "constant y": (EVEN, 0 * NOISY),
    "an outlier": (EVEN, np.where(EVEN == 0.5, 1e200, NOISY)),
}


@pytest.mark.parametrize("case", FOR_SKLEARN)
def test_the_estimator_answers_as_regress_does(case):
    x, y = FOR_SKLEARN[case]
    for points in (x[:, None], np.column_stack([x, x[np.arange(x.size) * 21 % x.size]])):
        predicted = LocalBayesRegressor().fit(points, y).predict(points)
        assert_allclose(predicted, lb.regress(points, y).estimate, rtol=1e-9)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (EVEN[:0], NOISY[:0], "0 sample"),
        (EVEN[:1], NOISY[:1], "1 sample"),
        (EVEN, NOISY * np.nan, "NaN"),
    ],
)
def test_the_estimator_refuses_what_scikit_learn_does(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        LocalBayesRegressor().fit(x[:, None], y)
