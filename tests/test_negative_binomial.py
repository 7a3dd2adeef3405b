"""The negative binomial law: its size, its exposures, and its gain over Poisson's."""

import pickle

import numpy as np
import pytest

import locbayes as lb
from locbayes.noise import NegativeBinomial
from seeds import over_seeds

X = np.linspace(0, 1, 2000)
RATE = np.exp(2.5 + 2 * np.sin(7 * X))


def counts(rng, mean, size):
    return rng.negative_binomial(size, size / (size + mean))


@pytest.mark.parametrize("size", [0.5, 4, 40])
@pytest.mark.parametrize("method", [None, lb.Window(0.1)], ids=["tilings", "window"])
def test_the_size_is_estimated_and_the_bands_cover(size, method):
    def measure(rng):
        exposure = rng.uniform(0.3, 3, X.size)
        y = counts(rng, exposure * RATE, size)
        fit = lb.regress(X, y, noise=NegativeBinomial(exposure=exposure), method=method)
        low, high = fit.interval()
        return fit.noise.size, np.mean((low <= RATE) & (high >= RATE))

    found, covered = over_seeds(3, measure)
    assert found == pytest.approx(size, rel=0.15)
    assert covered > 0.88


def test_counts_with_no_extra_scatter_have_an_infinite_size():
    fit = lb.regress(
        X, np.random.default_rng(0).binomial(200, RATE / 200), noise="negative_binomial"
    )
    assert fit.noise.size == np.inf
    assert pickle.loads(pickle.dumps(fit)).noise == fit.noise
    again = lb.regress(X, np.round(RATE), noise=fit.noise)
    np.testing.assert_allclose(again.noise_sd**2, again.estimate)


@pytest.mark.parametrize("entry", ["points", "picture"])
def test_a_surface_beats_the_gaussian_fit(entry):
    u, v = np.indices((64, 64)) / 64
    rate = np.exp(2 + 2 * np.sin(5 * u) * np.cos(4 * v))
    y = counts(np.random.default_rng(0), rate, 2)

    def fit(law):
        if entry == "picture":
            return lb.denoise(y, noise=law)
        return lb.regress(np.column_stack([u.ravel(), v.ravel()]), y.ravel(), noise=law)

    own, gaussian = fit("negative_binomial"), fit("gaussian")
    assert own.noise.size == pytest.approx(2, rel=0.2)
    errors = [np.mean((np.ravel(f.estimate) / rate.ravel() - 1) ** 2) for f in (own, gaussian)]
    assert errors[0] < 0.5 * errors[1]


def test_a_bad_size_is_named():
    with pytest.raises(ValueError, match="size must be at least"):
        lb.regress(X, np.round(RATE), noise=NegativeBinomial(0))


def test_a_window_on_long_tailed_counts_has_no_spikes():
    day = np.arange(120.0)
    for rng in map(np.random.default_rng, range(40)):
        exposure = rng.uniform(700, 1000, day.size)
        y = rng.poisson(exposure * 0.01 * rng.lognormal(0, 1.5, day.size))
        fit = lb.regress(day, y, noise=NegativeBinomial(0.3, exposure), method=lb.Window(72.8, 1))
        rise = fit.estimate[1:-1] - np.maximum(fit.estimate[2:], fit.estimate[:-2])
        assert (rise < np.minimum(fit.std[2:], fit.std[:-2])).all()
