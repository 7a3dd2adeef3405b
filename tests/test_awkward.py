"""Input that breaks other smoothers, through every entry point, method and law.

The truth is a line, which every method can follow. An answer is right if it is finite, ordered,
and nearer to that line than the readings are.
"""

import re

import numpy as np
import pytest

import locbayes as lb
from calls import LAWS, METHODS, SD, Call, assert_near, assert_same, assert_sound, line

N = 64
EVEN = np.arange(N) / N


def every(*entries):
    calls = [Call(entry, method, law) for entry in entries for method in METHODS for law in LAWS]
    return pytest.mark.parametrize("call", calls, ids=lambda c: f"{c.entry}-{c.method}-{c.name}")


everywhere = every("curve", "surface", "grid")
with_x = every("curve", "surface")


@everywhere
def test_no_readings_are_refused(call):
    with pytest.raises(ValueError, match=r"empty|and a cell"):
        call(np.zeros(0), np.zeros(0))
    with pytest.raises(ValueError, match="observed"):
        call(EVEN, np.full(N, np.nan))
    with pytest.raises(ValueError, match="observed"):
        call(EVEN, call.readings(EVEN), np.zeros(N))


def answer_or_too_few(call, x, u, tolerance):
    """Only a method with a set degree may refuse for lack of distinct x."""
    try:
        fit = call(x, call.readings(u))
    except ValueError as error:
        cause = "too few" if call.method == "tilings" else "too few|distinct|degree"
        if not re.search(cause, str(error)) or (call.method == "tilings" and u.size > 1):
            raise
    else:
        assert_near(fit, line(u), tolerance)


@everywhere
@pytest.mark.parametrize("n", [1, 2, 7])
def test_few_points(call, n):
    u = np.arange(n) / n
    # Two readings say next to nothing of a ceiling.
    answer_or_too_few(call, u, u, call.law.sd * (3 if call.name != "ceiling" or n > 2 else 20))


@with_x
def test_ties_and_gaps(call):
    for u in (np.floor(3 * EVEN) / 2, np.floor(16 * EVEN) / 16, EVEN[::-1]):
        assert_near(call(u, call.readings(u)), line(u), call.law.sd)
    answer_or_too_few(call, np.full(N, 0.5), np.full(N, 0.5), call.law.sd)
    u = np.floor(2 * EVEN)
    assert_near(call(EVEN + 1e9 * u, call.readings(u)), line(u), call.law.sd)


@with_x
def test_x_in_any_unit(call):
    y = call.readings(EVEN)
    plain = call(np.arange(N), y)
    if call.method == "minimax" and call.entry == "surface":
        return assert_sound(call(np.arange(N) * 1e-12, y))  # its cube has one unit for all axes
    assert_same(call(1_700_000_000_000_000_000 + 7 * np.arange(N), y), plain)
    assert_same(call(np.arange(N) * 1e-12, y), plain)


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
    assert np.all((fit.estimate > -1.5) & (fit.estimate < (12 if call.name == "ceiling" else 2.5)))


@everywhere
@pytest.mark.parametrize("size", [1e9, 1e200])
def test_one_enormous_outlier(call, size):
    y = call.readings(EVEN)
    y[27] = size
    scaled_laws = ["gamma"] if call.entry == "curve" else ["gamma", "ceiling"]
    if call.name == "binomial" or (call.name == "poisson" and size > 1e18):
        with pytest.raises(ValueError, match=r"exceeds trials|too large to be a count"):
            call(EVEN, y)
    elif call.name in ("auto", "student") or (call.name, call.method) == ("exponential", "tilings"):
        assert_near(call(EVEN, y), line(EVEN), SD)
    elif size > 1e40 and call.method != "tilings" and call.name in scaled_laws:
        with pytest.raises(ValueError, match="orders of magnitude"):
            call(EVEN, y)
    else:
        assert_sound(call(EVEN, y))


@everywhere
def test_missing_readings(call):
    y = call.readings(EVEN)
    for gone in (np.arange(N) % 3 == 0, abs(EVEN - 0.5) < 0.15, abs(EVEN - 0.5) > 0.37):
        fit = call(EVEN, np.where(gone, np.nan, y))
        assert_near(fit, line(EVEN), call.law.sd * 1.3)
        np.testing.assert_array_equal(call(EVEN, y, 1.0 - gone).estimate, fit.estimate)


@everywhere
def test_y_in_any_unit(call):
    if not call.law.has_unit:
        pytest.skip("the law fixes the unit of y")
    y = call.readings(EVEN)
    method = lb.Window(8 if call.entry == "grid" else 1, 1) if call.method == "minimax" else None
    plain = call(EVEN, y, method=method)
    for scale in (1e150, 1e-150):
        assert_same(call(EVEN, scale * y, method=method), plain, scale)
    if call.law.additive:
        # Three digits of the noise are left.
        assert_same(call(EVEN, 30 * y + 1e12, method=method), plain, 30, 1e12, tolerance=0.3)


@every("curve", "grid")
def test_any_container(call, tmp_path):
    y = np.round(call.readings(EVEN) * (1 if call.law.count else 200))
    plain = call(np.arange(N), y).estimate
    mapped = np.memmap(tmp_path / "y", float, "w+", shape=N)
    mapped[:] = y
    frozen = np.frombuffer(y.tobytes())
    strided = np.repeat(y, 3)[::3]
    for held in (
        y.tolist(),
        y.astype(int),
        y.astype("f4"),
        y.astype(">f8"),
        mapped,
        frozen,
        strided,
    ):
        np.testing.assert_array_equal(call(np.arange(N), held).estimate, plain)
    yes = y > np.median(y)
    np.testing.assert_array_equal(call(EVEN, yes).estimate, call(EVEN, 1.0 * yes).estimate)
    if call.entry == "curve":
        np.testing.assert_array_equal(call(np.arange(N)[:, None], y[:, None]).estimate[:, 0], plain)


@with_x
def test_queries_outside_the_data_get_the_edge(call):
    fit = call(EVEN, call.readings(EVEN))
    points = np.array([[-1e300, 0.5], [0, 0.5], [EVEN[-1], 0.5], [7, 0.5]])
    values = fit.predict(points if call.entry == "surface" else points[:, 0])
    np.testing.assert_array_equal(values[[0, 3]], values[[1, 2]])


@pytest.mark.parametrize("entry", ["curve", "surface", "grid"])
@pytest.mark.parametrize("law", LAWS)
def test_wide_windows_and_high_degrees(entry, law):
    call = Call(entry, "window", law)
    y = call.readings(EVEN)
    assert_near(call(EVEN, y, method=lb.Window(1e6, 1)), line(EVEN), call.law.sd)
    high = lb.Window(20, 5 if entry == "curve" else 3)
    assert_near(call(EVEN, y, method=high), line(EVEN), call.law.sd * 1.5)
    with pytest.raises(ValueError, match="degree"):
        call(EVEN, y, method=lb.Window(1, 50))


@pytest.mark.parametrize("law", LAWS)
def test_a_window_of_a_hundred_thousand_points(law):
    call = Call("curve", "window", law)
    u = np.arange(100_000) // 500 / 200
    assert_near(call(u, call.readings(u), method=lb.Window(3, 1)), line(u), call.law.sd / 50)
