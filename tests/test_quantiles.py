"""The law `Quantile`."""

import numpy as np
import pytest
from scipy import stats

import locbayes as lb
from locbayes.noise import Quantile
from seeds import over_seeds


def pinball(residuals, q):
    return np.mean(residuals * (q - (residuals < 0)))


@pytest.mark.parametrize("q", [0.03, 0.5, 0.97])
def test_a_centile_of_skewed_growth_has_its_share_of_new_readings_below_it(q):
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 18, 30_000)
    size = (10 + age**1.3) * np.exp(rng.normal(0, 0.05 + age / 100))
    below = size[5000:] < lb.regress(age[:5000], size[:5000], noise=Quantile(q)).predict(age[5000:])
    spread = np.sqrt(q * (1 - q) / 5000)
    assert below.mean() == pytest.approx(q, abs=3 * spread)
    for third in range(3):
        assert below[age[5000:] // 6 == third].mean() == pytest.approx(q, abs=6 * spread)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("q", [0.05, 0.5, 0.9])
def test_the_loss_is_near_that_of_the_true_quantile_where_the_skew_changes(q, columns):
    def losses(rng):
        x = rng.random((6000, columns))
        law = stats.gamma(1 + 5 * x[:, 0], loc=3 * np.sin(5 * x[:, -1]))
        y = law.rvs(random_state=rng)
        guess = lb.regress(x[:1500], y[:1500], noise=Quantile(q)).predict(x[1500:])
        return pinball(y[1500:] - guess, q), pinball((y - law.ppf(q))[1500:], q)

    assert np.divide(*over_seeds(3, losses)) < 1.03


def test_the_band_holds_the_true_quantile():
    def held(rng):
        x = rng.random(1500)
        law = stats.norm(np.sin(5 * x), 0.2 + x)
        low, high = lb.regress(x, law.rvs(random_state=rng), noise=Quantile(0.9)).interval()
        return np.mean((low < law.ppf(0.9)) & (law.ppf(0.9) < high))

    assert 0.9 < over_seeds(20, held) < 0.99


def test_ties_give_each_group_its_own_quantile():
    x = np.repeat(np.arange(5.0), 4000)
    y = np.random.default_rng(1).normal(x % 2, 1 + x**2)
    fit = lb.regress(x, y, noise=Quantile(0.1))
    shares = np.mean((y < fit.estimate).reshape(5, -1), axis=1)
    np.testing.assert_allclose(shares, 0.1, atol=0.012)


def test_weights_divide_the_scale_and_order_and_units_change_nothing():
    rng = np.random.default_rng(2)
    x, weights = rng.random(2000), rng.choice([1, 25], 2000)
    y = rng.normal(x, weights**-0.5)
    fit = lb.regress(x, y, noise=Quantile(0.5), weights=weights)
    assert np.abs(fit.estimate - x).max() < 0.04
    other = lb.regress(x[::-1] * 1e9, y[::-1] * 1e-9, noise=Quantile(0.5), weights=weights[::-1])
    np.testing.assert_allclose(other.estimate[::-1] * 1e9, fit.estimate, atol=1e-3)


def test_wild_readings_do_not_move_the_median():
    x = np.linspace(0, 1, 500)
    y = np.random.default_rng(3).normal(np.sin(4 * x), 0.1)
    y[7::50] = 1e6
    assert np.abs(lb.regress(x, y, noise=Quantile(0.5)).estimate - np.sin(4 * x)).max() < 0.1


def test_amounts_stay_at_zero_or_above():
    x = np.linspace(0, 1, 1000)
    fit = lb.regress(x, np.random.default_rng(4).poisson(20 * x**4), noise=Quantile(0.1))
    assert fit.interval()[0].min() >= 0
    assert fit.estimate[:400].max() < 0.1
    assert fit.estimate[-1] == pytest.approx(stats.poisson(20).ppf(0.1), abs=2)


@pytest.mark.parametrize("y", [[2.0] * 50, np.arange(50.0)], ids=["flat", "line"])
def test_exact_values_are_their_own_quantile(y):
    fit = lb.regress(np.arange(len(y)), y, noise=Quantile(0.9))
    np.testing.assert_allclose(fit.estimate, y, atol=1e-6)


def test_what_cannot_be_done_is_refused():
    x = np.arange(30.0)
    for q in (0, 1, 97, np.nan):
        with pytest.raises(ValueError, match="q must lie strictly between 0 and 1"):
            lb.regress(x, x, noise=Quantile(q))
    with pytest.raises(TypeError, match="q must"):
        lb.regress(x, x, noise=Quantile("median"))
    with pytest.raises(ValueError, match="leave out the method"):
        lb.regress(x, x, noise=Quantile(0.5), method=lb.Lepski())
    with pytest.raises(ValueError, match="Quantile on a picture"):
        lb.denoise(np.outer(x, x), noise=Quantile(0.5))


@pytest.mark.parametrize("q", [0.1, 0.5, 0.9])
def test_a_stretch_without_noise_does_not_disturb_the_rest(q):
    x = np.linspace(0, 1, 2000)
    y = np.where(x < 0.5, -3, np.random.default_rng(5).normal(3 * x - 3))
    error = lb.regress(x, y, noise=Quantile(q)).estimate - (3 * x - 3 + stats.norm.ppf(q))
    assert np.sqrt(np.mean(error[x > 0.6] ** 2)) < 0.15
