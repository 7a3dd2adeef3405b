"""Estimated noise parameters."""

import numpy as np
import pytest

import locbayes as lb
import problems
from laws import curve, draw

QUICK = lb.Lepski(degree=0)


@pytest.mark.parametrize("signal", problems.SIGNALS)
@pytest.mark.parametrize("scattered", [False, True])
def test_parameters_survive_jumps_and_peaks(signal, scattered):
    def estimated(law):
        x, y, _ = problems.curve(signal, law, 4000, seed=11, scattered=scattered)
        return lb.regress(x, y, noise=law, method=QUICK).noise

    assert estimated("gaussian").sd == pytest.approx(1, rel=0.06)
    assert 0.995 < estimated("uniform").half_width / 3**0.5 < 1.06


def test_the_half_width_converges_faster_than_a_mean_could():
    rng = np.random.default_rng(0)
    y = rng.uniform(-2, 2, 10_000)
    assert (
        2
        <= lb.regress(np.arange(y.size), y, noise="uniform", method=QUICK).noise.half_width
        < 2.004
    )


@pytest.mark.parametrize(("law", "parameter"), [("gaussian", "sd"), ("uniform", "half_width")])
@pytest.mark.parametrize("sites", [1, 5, 500])
def test_parameters_with_ties_and_weights(law, parameter, sites):
    rng = np.random.default_rng(1)
    x, weights = rng.integers(0, sites, 30_000), rng.uniform(1, 9, 30_000)
    y = draw(law, np.sin(x / 100), rng, 3 / weights**0.5)
    fit = lb.regress(x, y, noise=law, method=QUICK, weights=weights)
    assert getattr(fit.noise, parameter) == pytest.approx(3, rel=0.03)


def test_given_parameters_are_reported_as_given():
    x, y, _ = curve("uniform", 100)
    for law in (lb.noise.Gaussian(0.7), lb.noise.Uniform(1.1)):
        assert lb.regress(x, y, noise=law, method=QUICK, weights=np.full(100, 3)).noise == law


def test_an_sd_for_each_row_acts_as_weights():
    x, y, _ = curve("gaussian", 300)
    sd = np.linspace(0.5, 3, 300)
    by_sd = lb.regress(x[::-1], y[::-1], noise=lb.noise.Gaussian(sd[::-1]), method=lb.Lepski())
    by_weight = lb.regress(x, y, noise=lb.noise.Gaussian(1), method=lb.Lepski(), weights=sd**-2)
    np.testing.assert_allclose(by_sd.estimate[::-1], by_weight.estimate)
    np.testing.assert_allclose(by_sd.std[::-1], by_weight.std)
    np.testing.assert_array_equal(by_sd.noise.sd, sd[::-1])


def test_auto_means_gaussian():
    x, y, _ = curve("gaussian", 100)
    assert lb.regress(x, y).noise == lb.regress(x, y, noise="gaussian").noise


def test_rare_counts_are_noise_with_or_without_a_trend():
    x, counts = np.linspace(0, 1, 1000), np.random.default_rng(0).poisson(0.05, 1000)
    for trend in (0, np.sin(3 * x)):
        fit = lb.regress(x, counts + trend, method=QUICK)
        assert fit.noise_sd.mean() == pytest.approx(0.22, rel=0.15)


def test_one_noiseless_step_is_not_noise():
    y = np.repeat([0.0, 1.0], 50)
    np.testing.assert_allclose(lb.regress(np.arange(100), y, method=QUICK).estimate, y, atol=1e-9)
