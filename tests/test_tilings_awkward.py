"""Tilings on uneven x, and on data that do not quite follow the law they are given."""

import numpy as np
import pytest

import locbayes as lb
from laws import ADDITIVE

DESIGNS = {
    "few": lambda rng: rng.uniform(size=20),
    "skewed": lambda rng: rng.lognormal(0, 1.5, 200),
    "gap": lambda rng: np.append(rng.uniform(0, 0.3, 100), rng.uniform(0.7, 1, 100)),
}


def wave(x):
    return 3 + 1.5 * np.sin(5 * x + 1)


def skewed(rng, n):
    x = np.sort(rng.lognormal(0, 1.5, n))
    return x / x[-1]


@pytest.mark.parametrize("law", ADDITIVE)
@pytest.mark.parametrize("design", DESIGNS)
def test_a_noiseless_line_is_straight_across_gaps(law, design):
    for seed in range(10):
        x = DESIGNS[design](np.random.default_rng(seed))
        x /= x.max()
        fine = np.linspace(x.min(), 1, 500)
        fit = lb.regress(x, 2 + 3 * x, noise=law)
        np.testing.assert_allclose(fit.predict(fine), 2 + 3 * fine, atol=1e-6)


@pytest.mark.parametrize("n", [100, 1000])
def test_sparse_points_keep_the_curve_within_the_half_width(n):
    def excess(seed):
        rng = np.random.default_rng(seed)
        x = skewed(rng, n)
        y = wave(x) + rng.uniform(-0.5, 0.5, n)
        return np.abs(lb.regress(x, y, noise="uniform").estimate - y).max() / 0.5

    assert max(map(excess, range(60))) < 1.4


def test_a_ceiling_does_not_flare_where_x_thins_out():
    def highest(seed):
        rng = np.random.default_rng(seed)
        x = skewed(rng, 1000)
        fit = lb.regress(x, wave(x) * rng.uniform(size=x.size), noise="multiplicative_uniform")
        return fit.predict(np.linspace(0, 1, 300)).max()

    assert max(map(highest, range(60))) < 2 * 4.5


def test_a_ceiling_does_not_swing_between_a_few_uneven_points():
    def highest(seed):
        rng = np.random.default_rng(seed)
        x = skewed(rng, 30)
        y = np.where(np.sin(40 * x) > 0, 10, 1) * rng.uniform(size=x.size)
        fit = lb.regress(x, y, noise="multiplicative_uniform")
        return fit.predict(np.linspace(0, 1, 300)).max() / y.max()

    assert max(map(highest, range(200))) < 6


@pytest.mark.parametrize("seed", range(20))
def test_a_wave_does_not_overshoot_in_a_wide_gap(seed):
    t = np.linspace(0, 1, 200)
    y = np.sin(20 * t) + np.random.default_rng(seed).normal(0, 0.2, t.size)
    fit = lb.regress(t + 30 * (t > 0.5), y, noise="gaussian")
    assert abs(fit.predict(np.linspace(0, 31, 300))).max() < 1.25


@pytest.mark.parametrize("share", [0.8, 0.95, 0.99])
def test_a_half_width_that_is_a_little_too_small_does_no_harm(share):
    x = np.linspace(0, 1, 10_000)
    y = wave(x) + np.random.default_rng(0).uniform(-1, 1, x.size)
    fit = lb.regress(x, y, noise=lb.noise.Uniform(share))
    assert np.abs(fit.estimate - wave(x)).max() < 0.03
    assert len(fit.jumps()) == 0
    assert fit.noise == lb.noise.Uniform(share)


@pytest.mark.parametrize("half_width", [1.1, 1.5, 3, 1e6])
def test_a_half_width_that_is_too_large_widens_the_band_and_spares_the_curve(half_width):
    x = np.linspace(0, 1, 10_000)
    y = wave(x) + np.random.default_rng(0).uniform(-1, 1, x.size)
    fit = lb.regress(x, y, noise=lb.noise.Uniform(half_width))
    assert np.abs(fit.estimate - wave(x)).max() < 0.02
    # f could lie anywhere in the room that the noise leaves.
    np.testing.assert_allclose(fit.std, (half_width - 1) / 3**0.5, rtol=0.1)


def test_a_half_width_far_below_the_scatter_is_believed():
    y = np.random.default_rng(0).uniform(-1, 1, 200)
    fit = lb.regress(range(200), y, noise=lb.noise.Uniform(0.01))
    np.testing.assert_allclose(fit.estimate, y, atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_stray_zeros_do_not_pull_a_ceiling_down_but_a_stretch_of_them_does(seed):
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 1, 3000)
    y = wave(x) * rng.uniform(size=x.size) * (rng.uniform(size=x.size) > 0.2) * (x < 0.9)
    estimate = lb.regress(x, y, noise="multiplicative_uniform").estimate
    np.testing.assert_allclose(estimate[x < 0.89], wave(x[x < 0.89]), atol=0.3)
    np.testing.assert_array_less(estimate[x > 0.91], 0.01)


def test_a_half_width_near_the_rounding_of_y_does_not_blow_up_the_curve():
    for seed in range(120):
        rng = np.random.default_rng(seed)
        x = rng.integers(0, 7, 400) / 7 + rng.normal(0, 0.003, 400)
        y = wave(x) + 3 * (x > rng.uniform())
        fit = lb.regress(x, y, noise=lb.noise.Uniform(1e-16))
        np.testing.assert_allclose(fit.estimate, y, atol=0.01)


@pytest.mark.parametrize("n", [2, 3, 4, 6])
def test_bands_on_a_handful_of_points_allow_for_the_unknown_noise(n):
    def covers(seed):
        low, high = lb.regress(range(n), np.random.default_rng(seed).standard_normal(n)).interval()
        return np.mean((low <= 0) & (high >= 0))

    assert 0.92 < np.mean([covers(seed) for seed in range(2000)]) < 0.98


@pytest.mark.parametrize("marker", [1e15, 1e20, 9.97e36, -3.4e38])
@pytest.mark.parametrize("row", [0, 3, 170])
def test_an_enormous_reading_under_the_gaussian_law_spares_the_rest(marker, row):
    x = np.linspace(0, 1, 400)
    y = wave(x) + np.random.default_rng(0).normal(0, 0.1, x.size)
    y[row] = marker
    estimate = lb.regress(x, y, noise="gaussian").estimate
    assert estimate[row] == pytest.approx(marker)
    assert np.delete(abs(estimate - wave(x)), row).max() < 0.15


def test_gamma_readings_a_hundred_orders_apart_give_a_finite_curve():
    x = [0, -3, 0, 1, 3.9, 3, 0, 0, 0, -3, 1.1, 1, 2.2e-16, 1, -1.19e-7, 0]
    y = [0, 1e-7, 8e-37, 1e-38, 1e-38, 0, 1e-38, 6e-8, 0, 1e27, 1e-5, 6e-8, 3.6e67, 1, 1.3e41, 9.5]
    fit = lb.regress(x, y, noise="gamma")
    assert np.isfinite([fit.estimate, fit.std, *fit.interval()]).all()
