"""What holds for any data, through every entry point, method and law."""

import re

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

import locbayes as lb
from calls import LAWS, METHODS, Call, assert_same, assert_sound, summary

quick = settings(max_examples=150)
seeds = st.integers(0, 2**32)


def calls(*entries, laws=tuple(LAWS), methods=tuple(METHODS)):
    return st.builds(Call, *map(st.sampled_from, (entries, methods, laws)))


def draw(call, seed):
    """A generator, and scattered x with some ties, under a wave and a jump."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 200, 8 * rng.integers(3, 9)) * 1.0
    f = 0.4 + 0.15 * np.sin(x / rng.uniform(20, 90)) + 0.2 * (x > rng.uniform(0, 200))
    return rng, x, np.asarray(call.law.draw(rng, f), dtype=float)


def points(call, rng, x):
    return x if call.entry == "curve" else np.column_stack([x, rng.uniform(0, 200, x.size)])


def regress(call, x, y, **options):
    return lb.regress(x, y, noise=call.law.noise, method=METHODS[call.method](150), **options)


@quick
@given(calls("curve", "surface"), seeds)
def test_the_order_of_rows_and_the_threads_change_no_bit(call, seed):
    rng, x, y = draw(call, seed)
    x, order = points(call, rng, x), rng.permutation(y.size)
    fit, shuffled = regress(call, x, y, threads=1), regress(call, x[order], y[order], threads=3)
    np.testing.assert_array_equal(summary(shuffled), summary(fit)[:, order])


@settings(max_examples=50)
@given(calls("grid", "volume", "stack"), seeds)
def test_on_a_grid_the_threads_change_no_bit_and_predict_is_the_estimate(call, seed):
    _, x, y = draw(call, seed)
    fit = call(x, y, threads=1)
    np.testing.assert_array_equal(summary(call(x, y, threads=3)), summary(fit))
    if call.entry != "stack":
        cells = np.moveaxis(np.indices(fit.estimate.shape), 0, -1)
        np.testing.assert_allclose(fit.predict(cells), fit.estimate, rtol=1e-12)


@quick
@given(calls("curve", "surface"), seeds)
def test_predict_at_the_inputs_is_the_estimate(call, seed):
    rng, x, y = draw(call, seed)
    x = points(call, rng, x)
    fit = regress(call, x, y)
    assert_sound(fit)
    np.testing.assert_allclose(fit.predict(x), fit.estimate, rtol=1e-12)
    np.testing.assert_allclose(fit.interval(x), fit.interval(), rtol=1e-12)


@quick
@given(calls("curve", "surface", "grid"), seeds)
def test_a_missing_row_is_one_of_weight_zero(call, seed):
    rng, x, y = draw(call, seed)
    seen = rng.uniform(size=y.size) > 0.2
    missing, weightless = call(x, np.where(seen, y, np.nan)), call(x, y, 1.0 * seen)
    np.testing.assert_array_equal(summary(missing), summary(weightless))


FREE_OF_UNITS = ("tilings", "lepski", "window")  # Minimax is given a constant in the units


@quick
@given(
    calls("curve", "surface", methods=FREE_OF_UNITS),
    seeds,
    st.floats(-30, 30),
    st.integers(-(10**6), 10**6),
)
def test_x_may_be_moved_and_stretched(call, seed, exponent, shift):
    rng, x, y = draw(call, seed)
    x += rng.uniform(0, 0.5, x.size)  # so that no point lies exactly on the end of a window
    assert_same(call((x + shift) * np.exp(exponent), y), call(x, y), tolerance=0.1)


@quick
@given(
    calls(
        "curve",
        "surface",
        "grid",
        laws=[name for name in LAWS if LAWS[name].has_unit],
        methods=FREE_OF_UNITS,
    ),
    seeds,
    st.floats(-300, 300),
    st.floats(-1e3, 1e3),
)
def test_y_may_be_stretched_and_under_additive_noise_moved(call, seed, exponent, shift):
    _, x, y = draw(call, seed)
    scale = np.exp(exponent)
    offset = shift * scale * call.law.additive
    assert_same(call(x, y * scale + offset), call(x, y), scale, offset, tolerance=0.1)


numbers = st.floats(-1e100, 1e100) | st.floats(-10, 10) | st.integers(0, 3).map(float)
FAIR_REFUSALS = "distinct|too few|orders of magnitude|limits of floating point|-inf or NaN"


@settings(quick, max_examples=400)
@given(
    calls("curve", "surface", "grid", "volume", "stack"),
    st.lists(st.tuples(numbers, numbers), min_size=2, max_size=24),
)
@example(Call("curve", "lepski", "auto"), [(0, 0), (1, 0), (2e-311, 0)])
@example(Call("curve", "lepski", "auto"), [(0, 0), (0, 0), (1, 2e-311)])
@example(Call("curve", "lepski", "uniform"), [(3, 3), (0, 0), (2e-308, 0), (0, 3)])
@example(Call("curve", "tilings", "gamma"), [(0, 0), (0, 1), (1, 0), (-2e-311, 8e43)])
@example(Call("grid", "minimax", "custom"), [(0, -1e-173), (1, 0)])
def test_finite_input_gives_finite_and_ordered_output(call, rows):
    x, y = np.array(rows[: len(rows) // 8 * 8 or 7]).T
    if call.law.count:
        y = np.minimum(np.floor(abs(y)), call.law.count)
    try:
        fit = call(x, y if call.law.additive else abs(y))
    except ValueError as error:
        if not re.search(FAIR_REFUSALS, str(error)):
            raise
    else:
        assert_sound(fit)
