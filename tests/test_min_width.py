"""`Tilings(min_width=)` leaves narrow detail to the noise, and keeps jumps."""

import pickle

import numpy as np
import pytest

import locbayes as lb

X = np.linspace(0, 1, 2000)
TREND = np.sin(5 * X) + 1.5 * (X > 0.6)
NOISE = np.random.default_rng(0).normal(0, 0.15, X.size)
METHOD = lb.Tilings(min_width=0.05)


def wave(period):
    return 0.5 * np.sin(2 * np.pi * X / period)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("period", [0.008, 0.02, 0.05])
@pytest.mark.parametrize("noise", ["auto", "gaussian", "student", "uniform", "poisson"])
def test_a_fast_wave_goes_and_the_jump_stays(noise, period):
    rng = np.random.default_rng(1)
    f = 5 + TREND + wave(period)
    y = rng.poisson(100 * f) if noise == "poisson" else 100 * (f + rng.uniform(-0.3, 0.3, X.size))
    fit = lb.regress(X, y, noise=noise, method=METHOD)
    assert rms(fit.estimate / 100 - 5 - TREND) < 0.07
    assert fit.jumps().location == pytest.approx([0.6], abs=0.003)


@pytest.mark.parametrize("noise", ["auto", "gaussian"])
def test_the_wave_joins_the_noise(noise):
    fit = lb.regress(X, TREND + wave(0.02) + NOISE, noise=noise, method=METHOD)
    assert np.median(fit.noise_sd) == pytest.approx(rms(wave(0.02) + NOISE), rel=0.05)


def test_a_slow_wave_stays():
    f = TREND + wave(0.25)
    assert rms(lb.regress(X, f + NOISE, method=METHOD).estimate - f) < 0.03


@pytest.mark.parametrize(
    "peak",
    [
        np.exp(-(((X - 0.3) / 0.003) ** 2)),
        (X > 0.3) & (X < 0.315),
        (X > 0.3) * np.exp(-abs(X - 0.3) / 0.004),
    ],
    ids=["bell", "pulse", "sharp rise"],
)
def test_a_narrow_peak_is_flattened_and_makes_no_jump(peak):
    fit = lb.regress(X, TREND + 3 * peak + NOISE, noise="gaussian", method=METHOD)
    assert np.max(fit.estimate - TREND) < 1.2
    assert fit.jumps().location == pytest.approx([0.6], abs=0.001)


def test_a_random_walk_turns_less_as_the_width_grows():
    y = np.cumsum(NOISE)
    methods = [lb.Tilings(min_width=width) for width in (0.01, 0.04, 0.16)]
    fits = [lb.regress(X, y, noise="gaussian", method=method) for method in methods]
    turns = [np.count_nonzero(np.diff(np.sign(fit.predict(X, 1)))) for fit in fits]
    assert turns[0] > 2 * turns[1] > 4 * turns[2]


@pytest.mark.parametrize("width", [1e-300, 1e-5])
def test_a_width_below_the_spacing_changes_little(width):
    y = TREND + wave(0.05) + NOISE
    fit = lb.regress(X, y, method=lb.Tilings(min_width=width))
    assert rms(fit.estimate - lb.regress(X, y).estimate) < 0.005


@pytest.mark.parametrize("width", [1e-300, 0.3, 1e300])
@pytest.mark.parametrize(
    "x", [X[:2], X[:3], X[:5], np.round(3 * X), X + 1e9 * (X > 0.5), X * 1e-99]
)
def test_awkward_data_stay_near_the_readings(x, width):
    for y in (0 * x, TREND[: x.size], (TREND + NOISE)[: x.size]):
        fit = lb.regress(x, y, method=lb.Tilings(min_width=width))
        assert np.isfinite(fit.std).all()
        assert rms(fit.estimate - y) <= 1.2 * y.std() + 1e-9


def test_a_duration_is_counted_in_the_ticks_of_x():
    hours = np.datetime64("2020-01-01T00") + np.arange(X.size)
    y = TREND + wave(0.02) + NOISE
    fit = lb.regress(hours, y, method=lb.Tilings(min_width=np.timedelta64(4, "D")))
    assert fit.method == lb.Tilings(min_width=96)
    assert rms(fit.estimate - TREND) < 0.05


def test_a_series_is_denoised_alike():
    y = TREND + wave(0.02) + NOISE
    assert rms(lb.denoise(y, method=lb.Tilings(min_width=100)).estimate - TREND) < 0.05


def test_pickles_open_with_and_without_the_field():
    assert pickle.loads(pickle.dumps(lb.regress(X, NOISE, method=METHOD))).method == METHOD
    earlier = lb.Tilings(3)
    del vars(earlier)["min_width"]
    assert pickle.loads(pickle.dumps(earlier)) == lb.Tilings(3, None)


@pytest.mark.parametrize("width", [0, -1, np.inf, np.nan])
def test_the_width_is_positive_and_finite(width):
    with pytest.raises(ValueError, match="min_width"):
        lb.regress(X, NOISE, method=lb.Tilings(min_width=width))


def test_only_curves_take_it():
    with pytest.raises(ValueError, match="min_width is for curves only"):
        lb.regress(NOISE.reshape(-1, 2), NOISE[:1000], method=METHOD)
    with pytest.raises(ValueError, match="min_width is for curves only"):
        lb.denoise(NOISE.reshape(40, 50), method=METHOD)
