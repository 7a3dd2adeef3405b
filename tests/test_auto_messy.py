"""The default on curves as they really come: counts, amounts, codes, copies and shared errors."""

import numpy as np
import pytest
from scipy import signal

import locbayes as lb
import messy_scores
from seeds import over_seeds
from tuning.messy import identifiable

WEEKS = np.arange(160)


def bell(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2) / 2)


def overdispersed(rng, mean, size):
    return rng.poisson(rng.gamma(size, mean / size))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def holds(fit, truth):
    low, high = fit.interval()
    return (low <= truth) & (truth <= high)


def test_a_slice_of_the_messy_problems():
    scores = [messy_scores.score(problem) for problem in identifiable(600, seed=2)]
    narrow, wrong = np.sum([score.faults() for score in scores], axis=0)
    assert narrow <= 11
    assert wrong <= 20
    assert np.mean([score.coverage for score in scores]) > 0.95
    assert np.exp(np.mean([np.log(score.error) for score in scores])) < 0.185


def test_a_short_wave_of_counts_keeps_its_height_and_its_band_its_sign():
    def kept(rng):
        y = overdispersed(rng, 0.2 + 25 * bell(WEEKS, 100, 6), 2)
        fit = lb.regress(WEEKS, y)
        assert fit.interval()[0].min() >= 0
        return fit.estimate[94:107].sum() / y[94:107].sum()

    assert over_seeds(200, kept, np.min) > 0.7


def test_zeros_at_the_start_do_not_stop_the_smoothing_later():
    mean = 3e4 * bell(WEEKS, 150, 30)

    def ratio(rng):
        y = np.where(WEEKS < 35, 0, overdispersed(rng, mean, 30))
        return rms((lb.regress(WEEKS, y).estimate - mean)[110:]) / rms((y - mean)[110:])

    assert over_seeds(40, ratio) < 0.3


def test_days_without_a_report_seldom_make_a_notch():
    mean = 200 + 3000 * bell(WEEKS, 90, 30)

    def lowest(rng):
        y = np.where(WEEKS < 20, 0, overdispersed(rng, mean, 15))
        missed = rng.choice(np.arange(50, 150, 5), 3, replace=False)
        y[missed + 1] += y[missed]
        y[missed] = 0
        return np.min(lb.regress(WEEKS, y).estimate[missed] / mean[missed])

    assert over_seeds(100, lambda rng: lowest(rng) < 0.3) <= 0.04


def test_bands_hold_by_day_where_counts_stop_at_night():
    hour = np.arange(24 * 40)
    mean = np.maximum(-200 * np.cos(hour * np.pi / 12), 0) * (1 + hour / 2000)
    covered = over_seeds(10, lambda rng: holds(lb.regress(hour, rng.poisson(mean)), mean))
    assert covered[mean > 1].mean() > 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_a_floor_or_a_ceiling_is_reported_and_makes_few_jumps(sign):
    t = np.arange(1500)

    def clipped(rng):
        wave = rng.uniform(10, 30) * np.sin(t / rng.uniform(4, 10))
        return lb.regress(t, sign * np.maximum(rng.normal(wave), 4))

    assert over_seeds(40, lambda rng: len(clipped(rng).jumps())) < 2
    fit = clipped(np.random.default_rng(0))
    assert (fit.findings.floor, fit.findings.ceiling) == ((4, None) if sign > 0 else (None, -4))
    assert np.min(sign * np.array(fit.interval())) >= 4
    assert f"pile up at {4 * sign}" in repr(fit)


def test_bands_hold_the_mean_of_rare_amounts():
    day = np.arange(1200)
    chance = 0.12 + 0.08 * np.cos(day / 70)

    def covered(rng):
        return holds(
            lb.regress(day, rng.binomial(1, chance) * rng.gamma(1, 8, day.size)), 8 * chance
        )

    assert over_seeds(60, covered).mean() > 0.88


@pytest.mark.parametrize(("n", "share", "spread"), [(10_000, 0.05, 1.3), (250, 1, 2)])
def test_a_long_tail_of_amounts_keeps_its_total(n, share, spread):
    def ratio(rng):
        y = rng.binomial(1, share, n) * rng.lognormal(5, spread, n)
        return lb.regress(rng.gamma(3, size=n).round(2), y).estimate.sum() / y.sum()

    assert over_seeds(40, ratio) == pytest.approx(1, abs=0.02)


def test_large_amounts_that_are_common_are_no_outliers():
    def set_aside(rng):
        y = rng.lognormal(0, 0.5, 2000) * np.where(rng.random(2000) < 0.12, 1000, 1)
        return lb.regress(rng.random(2000), y).findings.outliers.size

    assert over_seeds(10, set_aside, np.max) < 10


def test_a_long_skewed_series_has_no_spikes():
    x = np.arange(30_000)
    f = 2 + 4 * bell(x, 10_000, 1500)

    def worst(rng):
        return np.abs(lb.regress(x, f * rng.gamma(0.5, 2, x.size)).estimate / f - 1).max()

    assert over_seeds(20, lambda rng: worst(rng) > 0.5) <= 0.05


def test_scores_that_fill_their_range_keep_their_trend():
    x = np.linspace(0, 1, 1500)
    rising = 0.2 + 0.6 * x  # the weight of the density 2y, beside that of 2 - 2y

    def covered(rng):
        y = np.sqrt(rng.random(x.size))
        return holds(
            lb.regress(x, np.where(rng.random(x.size) < rising, y, 1 - y)), (1 + rising) / 3
        )

    assert over_seeds(30, covered).mean() > 0.93


def test_small_ties_count_for_their_rows():
    rng = np.random.default_rng(0)
    between = rng.random(10_000) < 0.04
    y = rng.normal(50 + 8 * between, 15)
    assert abs(lb.regress(rng.integers(0, 40, y.size) + between / 2, y).residuals.mean()) < 0.1


def test_the_steep_end_of_a_sparse_curve_is_no_outlier():
    def worst(rng):
        x = rng.lognormal(1, 1.4, 120)
        f = 5 * np.log(x)
        return np.abs(lb.regress(x, f + rng.gamma(1, size=x.size)).estimate - f - 1).max()

    assert over_seeds(1000, lambda rng: worst(rng) > 10) <= 0.003


@pytest.mark.parametrize("code", [-999, 9999, -1])
@pytest.mark.parametrize("count", [3, 63, 64, 400])
def test_codes_for_missing_readings_are_left_out(code, count):
    rng, t = np.random.default_rng(count), np.arange(1500)
    y = rng.normal(20 + 6 * np.cos(t / 250))
    rows = np.sort(rng.choice(t, count, replace=False))
    y[rows] = np.nan
    fit = lb.regress(t, np.nan_to_num(y, nan=code))
    np.testing.assert_allclose(fit.estimate, lb.regress(t, y).estimate, atol=0.05)
    assert np.isin(rows, fit.findings.outliers).all()
    if (code, count) != (-1, 3):  # three may be mere outliers
        assert f"readings of {code} are taken to be missing" in repr(fit)


def test_replicates_that_share_an_error_count_as_their_mean():
    def errors(rng):
        x = rng.random(150)
        f = 4 * np.cos(4 * x)
        y = rng.normal(rng.normal(f), 0.3, (4, x.size))
        fit = lb.regress(np.tile(x, 4), y.ravel())
        assert "tied rows share part of their noise" in repr(fit)
        return rms(fit.predict(x) - f), rms(lb.regress(x, y.mean(0)).estimate - f)

    rows, means = over_seeds(30, errors)
    assert rows < 1.1 * means


def test_copied_readings_count_once():
    t = np.arange(1800)
    f = 4 * np.cos(t / 150)

    def errors(rng):
        y = rng.normal(f[::6])
        fit = lb.regress(t, np.repeat(y, 6))
        assert fit.findings.copies == 1500
        return rms(fit.estimate - f), rms(lb.regress(t[::6], y).predict(t) - f)

    copied, distinct = over_seeds(30, errors)
    assert copied < 1.1 * distinct


def test_bands_allow_for_a_drift_beneath_white_noise():
    t = np.arange(2500)
    f = 4 * np.cos(t / 400)

    def covered(rng):
        drift = signal.lfilter([0.5], [1, -0.88], rng.normal(size=t.size))
        return holds(lb.regress(t, rng.normal(f + drift)), f)

    assert over_seeds(40, covered).mean() > 0.92


def test_narrow_peaks_over_zeros_leave_no_dip():
    rng, x = np.random.default_rng(0), np.arange(3000)
    f = sum(bell(x, at, 1.3) * 10 ** rng.uniform(2, 5) for at in rng.uniform(0, 3000, 25))
    y = rng.normal(f, 20 + 0.02 * f)
    assert lb.regress(x, np.where(y > 80, y, 0)).predict(np.arange(0, 2999, 0.25)).min() >= 0


@pytest.mark.parametrize("noise", ["auto", "gaussian", "student"])
def test_the_direction_of_x_has_no_say(noise):
    for rng in map(np.random.default_rng, range(10)):
        x = rng.integers(0, 300, 200)
        y = 3 * np.cos(x / 20) + 3 * (x > 130) + rng.lognormal(0, 0.8, x.size)
        y[7] = -50
        fit, mirror = (lb.regress(sign * x, y, noise=noise) for sign in (1, -1))
        np.testing.assert_allclose(fit.interval(), mirror.interval(), atol=1e-9)
        np.testing.assert_allclose(fit.predict(x, 1), -mirror.predict(-x, 1), atol=1e-9)
        np.testing.assert_allclose(fit.jumps()["size"], -mirror.jumps()["size"][::-1])
        np.testing.assert_array_equal(fit.findings.outliers, mirror.findings.outliers)


@pytest.mark.parametrize("columns", [1, 2])
def test_a_repeated_table_gives_the_fit_of_one(columns):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 20, (150, columns)).astype(float)
    y = np.round(x.sum(axis=1) + rng.normal(0, 2, 150))
    once, often = lb.regress(x, y), lb.regress(np.tile(x, (5, 1)), np.tile(y, 5))
    assert (once.findings.copies, often.findings.copies) == (0, 600)
    np.testing.assert_allclose(often.std[:150], once.std, rtol=1e-6)


def test_codes_in_a_table_give_the_fit_of_missing_readings():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = np.exp(x[:, 0] + 0.3 * rng.normal(size=200))
    lost = (x[:, 0] > 1.5) | (rng.random(200) < 0.1)
    coded, missing = (lb.regress(x, np.where(lost, mark, y)) for mark in (-999, np.nan))
    np.testing.assert_allclose(coded.estimate, missing.estimate, rtol=1e-6)
