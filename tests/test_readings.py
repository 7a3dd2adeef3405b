"""Residuals, the noise's scale at new points, and intervals for a new reading."""

import pickle

import numpy as np
import pandas as pd
import pytest

import locbayes as lb
from scenes import scene
from seeds import over_seeds

DRAWS = {
    "gaussian": lambda rng, f: rng.normal(f),
    "growing": lambda rng, f: rng.normal(f, f / 5),
    "skewed": lambda rng, f: f - 20 + rng.lognormal(0, 0.8, f.size),
    "student": lambda rng, f: f + rng.standard_t(3, f.size),
    "amounts": lambda rng, f: rng.gamma(1.5, f),
    "counts": lambda rng, f: rng.poisson(8 * f),
}


def level_at(x):
    return 6 + 4 * np.sin(5 * x.reshape(len(x), -1).mean(1))


@pytest.mark.parametrize("shape", [(600,), (600, 2)], ids=["curve", "surface"])
@pytest.mark.parametrize("kind", DRAWS)
def test_new_readings_fall_on_either_side_as_often_as_stated(kind, shape):
    def beyond(rng):
        x, new = rng.random((2, *shape))
        fit = lb.regress(x, DRAWS[kind](rng, level_at(x)))
        low, high = fit.interval(new, level=0.9, kind="reading")
        y = DRAWS[kind](rng, level_at(new))
        return np.mean(y < low), np.mean(y > high)

    assert over_seeds(10, beyond) == pytest.approx([0.05, 0.05], abs=0.017)


@pytest.mark.parametrize(
    ("noise", "draw"),
    [
        ("uniform", lambda rng, f: rng.uniform(f - 1, f + 1)),
        ("multiplicative_uniform", lambda rng, f: rng.uniform(0, f)),
        ("exponential", lambda rng, f: f + rng.exponential(size=f.size)),
        ("gamma", DRAWS["amounts"]),
        ("poisson", DRAWS["counts"]),
    ],
)
@pytest.mark.parametrize("method", [None, lb.Window(0.1)], ids=["tilings", "window"])
def test_readings_of_a_named_law_are_held(noise, draw, method):
    x = np.linspace(0, 1, 800)

    def held(rng):
        fit = lb.regress(x, draw(rng, level_at(x)), noise=noise, method=method)
        (low, high), y = fit.interval(kind="reading"), draw(rng, level_at(x))
        return np.mean((low <= y) & (y <= high))

    assert over_seeds(5, held) == pytest.approx(0.95, abs=0.015)


def test_a_reading_has_its_rows_weight_and_elsewhere_the_weight_one():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 2000)
    weights = rng.choice([1, 16], x.size)
    fit = lb.regress(x, rng.normal(x, weights**-0.5), weights=weights)
    np.testing.assert_allclose(
        np.diff(fit.interval(kind="reading"), axis=0)[0], 3.92 * weights**-0.5, rtol=0.1
    )
    np.testing.assert_allclose(np.diff(fit.interval(x, kind="reading"), axis=0), 3.92, rtol=0.1)


@pytest.mark.parametrize("shape", [(3000,), (3000, 2)], ids=["curve", "surface"])
def test_the_scale_is_known_at_new_points(shape):
    rng = np.random.default_rng(0)
    x, new = rng.random((2, *shape))
    fit = lb.regress(x, rng.normal(0, level_at(x)))
    assert np.mean(np.abs(np.log(fit.noise_sd_at(new) / level_at(new)))) < 0.1
    np.testing.assert_allclose(fit.noise_sd_at(x), fit.noise_sd)


def test_residuals_keep_labels_and_gaps_and_survive_a_pickle():
    y = pd.Series(np.random.default_rng(0).normal(size=50), pd.date_range("2020", periods=50))
    y.iloc[4] = np.nan
    fit = lb.regress(y.index, y)
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_series_equal(each.residuals, y - fit.estimate, check_names=False)
        np.testing.assert_array_equal(each.interval(kind="reading"), fit.interval(kind="reading"))


def test_residuals_of_counts_are_in_the_units_of_the_rate():
    rng = np.random.default_rng(0)
    exposure = rng.uniform(1, 50, 200)
    y = rng.poisson(3 * exposure)
    fit = lb.regress(np.arange(200), y, noise=lb.noise.Poisson(exposure))
    np.testing.assert_allclose(fit.residuals, y / exposure - fit.estimate)


def test_a_stack_answers_as_its_series_do():
    x, stack = np.arange(40), np.random.default_rng(0).normal(size=(40, 3))
    fit, one = lb.denoise(stack, axes=0), lb.regress(x, stack[:, 1])
    np.testing.assert_allclose(fit.residuals, stack - fit.estimate)
    np.testing.assert_allclose(fit.noise_sd_at([2.5])[:, 1], one.noise_sd_at([2.5]))
    for at in (None, x + 0.5):
        band = np.array(fit.interval(at, kind="reading"))
        np.testing.assert_allclose(band[..., 1], one.interval(at, kind="reading"))


def test_a_picture_keeps_its_readings():
    y = np.random.default_rng(0).normal(size=(20, 30))
    given = np.ma.array(y.copy(), mask=y > 2)
    fit = lb.denoise(given)
    given[:] = 0
    np.testing.assert_allclose(fit.noise_sd_at([[3, 4]]), fit.noise_sd[3, 4])
    np.testing.assert_array_equal(fit.residuals, np.where(y > 2, np.nan, y) - fit.estimate)
    stored = pickle.loads(pickle.dumps(fit))
    np.testing.assert_array_equal(stored.interval(kind="reading"), fit.interval(kind="reading"))


def test_a_picture_too_large_to_copy_notices_a_change(monkeypatch):
    monkeypatch.setattr("locbayes._picture_readings._MOST_COPIED_BYTES", 100)
    y = np.random.default_rng(0).normal(size=(20, 30))
    read, unread = lb.denoise(y), lb.denoise(y)
    np.testing.assert_array_equal(read.residuals, y - read.estimate)
    y[4, 5] += 1
    with pytest.raises(ValueError, match="subtract the estimate"):
        _ = unread.residuals


@pytest.mark.parametrize(
    ("law", "draw"),
    [
        ("auto", lambda rng, f: rng.normal(f, 9)),
        ("student", lambda rng, f: f + 5 * rng.standard_t(2, f.shape)),
        ("exponential", lambda rng, f: f + rng.exponential(9, f.shape)),
        ("multiplicative_uniform", lambda rng, f: rng.uniform(0, f)),
        ("gamma", lambda rng, f: rng.gamma(2, f / 2)),
        (lb.noise.Poisson(3), lambda rng, f: rng.poisson(3 * f)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_band_of_a_picture_holds_a_new_reading(law, draw):
    rng, f = np.random.default_rng(0), scene()
    low, high = lb.denoise(draw(rng, f), noise=law).interval(level=0.9, kind="reading")
    new = draw(rng, f) / getattr(law, "exposure", 1)
    assert [np.mean(new < low), np.mean(new > high)] == pytest.approx([0.05, 0.05], abs=0.025)


def test_an_unknown_kind_of_interval_is_refused():
    with pytest.raises(ValueError, match="kind is 'prediction'"):
        lb.regress([0, 1, 2], [0, 1, 3]).interval(kind="prediction")
