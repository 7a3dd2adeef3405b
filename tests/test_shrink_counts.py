import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import locbayes as lb

each_model = pytest.mark.parametrize("shrink", [lb.shrink_rates, lb.shrink_counts])


def draw(shrink, n, seed=0, size=40, a=3.0, b=12.0):
    rng = np.random.default_rng(seed)
    if shrink is lb.shrink_rates:
        truth, trials = rng.beta(a, b, n), rng.integers(1, size, n)
        return rng.binomial(trials, truth), trials, truth
    truth, exposure = rng.gamma(a, 1 / b, n), rng.uniform(0.1, size, n)
    return rng.poisson(truth * exposure), exposure, truth


def marginal(shrink, k, n, a, b):
    if shrink is lb.shrink_rates:
        return stats.betabinom.logpmf(k, n, a, b).sum()
    return stats.nbinom.logpmf(k, a, b / (b + n)).sum()


@each_model
def test_the_prior_maximises_the_likelihood(shrink):
    k, n, _ = draw(shrink, 3000)
    shrunk = shrink(k, n)
    a, b = shrunk.prior.alpha, shrunk.prior.beta
    assert shrunk.log_likelihood == pytest.approx(marginal(shrink, k, n, a, b), rel=1e-10)
    best = optimize.minimize(lambda p: -marginal(shrink, k, n, *p), [3, 12], method="Nelder-Mead")
    assert shrunk.log_likelihood == pytest.approx(-best.fun, abs=0.02)
    assert_allclose(shrunk.estimate, (a + k) / (b + n + a * (shrink is lb.shrink_rates)))


@each_model
@pytest.mark.parametrize(("size", "a", "b"), [(10**4, 0.5, 2), (10**6, 3e3, 1e4), (10**11, 2, 1e9)])
def test_many_distinct_rows_get_the_prior_that_is_best_for_them(shrink, size, a, b):
    k, n, _ = draw(shrink, 5000, size=size, a=a, b=b)
    prior = shrink(k, n).prior
    # SciPy's beta-binomial loses its digits on so many trials, where the Poisson limit holds.
    model = lb.shrink_counts if size > 10**9 else shrink

    def deviance(logs):
        return -marginal(model, k, n, *np.exp([logs[0], logs[0] + logs[1]]))

    ours = np.log([prior.alpha, prior.beta / prior.alpha])
    assert deviance(ours) < optimize.minimize(deviance, ours, method="Nelder-Mead").fun + 0.02


@each_model
@pytest.mark.parametrize(
    ("size", "a", "b"), [(40, 3, 12), (30, 0.2, 0.3), (10**7, 5, 50), (10**11, 2, 1e10)]
)
def test_intervals_and_tails_against_scipy(shrink, size, a, b):
    shrunk = shrink(*draw(shrink, 500, size=size, a=a, b=b)[:2])
    mean, variance = shrunk.estimate, shrunk.std**2
    if shrink is lb.shrink_rates:
        worth = mean * (1 - mean) / variance - 1
        law = stats.beta(worth * mean, worth * (1 - mean))
    else:
        law = stats.gamma(mean**2 / variance, scale=variance / mean)
    assert_allclose(shrunk.interval(0.9), [law.ppf(0.05), law.isf(0.05)], rtol=1e-5)
    assert_allclose(shrunk.prob_greater(mean), law.sf(mean), atol=1e-5)
    higher = law.sf(shrunk.prior.mean)
    assert_allclose(shrunk.false_sign_rate, np.minimum(higher, 1 - higher), atol=1e-5)


@each_model
@pytest.mark.parametrize("worth", [1, 10])
def test_few_rows_are_improved_and_covered(shrink, worth):
    covered, error, raw_error = [], 0, 0
    for seed in range(200):
        k, n, truth = draw(shrink, 20, seed, a=3 * worth, b=12 * worth)
        shrunk = shrink(k, n)
        low, high = shrunk.interval()
        covered.append((low <= truth) & (truth <= high))
        error += np.sum((shrunk.estimate - truth) ** 2)
        raw_error += np.sum((shrunk.raw - truth) ** 2)
    assert np.mean(covered) > 0.93
    limits = {lb.shrink_rates: {1: 0.37, 10: 0.105}, lb.shrink_counts: {1: 0.33, 10: 0.073}}
    assert error / raw_error < limits[shrink][worth]


@each_model
def test_rows_without_data_get_the_prior(shrink):
    k, n, _ = draw(shrink, 50)
    clean, shrunk = shrink(k, n), shrink([*k, 0, np.nan, 3], [*n, 0, 5, np.nan])
    assert_allclose(shrunk.estimate, [*clean.estimate, *[clean.prior.mean] * 3])
    assert np.isnan(shrunk.raw[-3:]).all()


@each_model
@pytest.mark.parametrize("rows", [1, 2, 3, 1000])
@pytest.mark.parametrize("k", [0, 30, 100])
def test_equal_rows(shrink, rows, k):
    shrunk = shrink([k] * rows, 100)
    low, high = shrunk.interval()
    assert_allclose(shrunk.estimate, k / 100, atol=0.02 / rows**0.5)
    assert ((low >= 0) & (low < high) & (high < low + 0.5)).all()


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_exposure_in_any_units(scale):
    k, n, _ = draw(lb.shrink_counts, 40)
    plain, scaled = lb.shrink_counts(k, n), lb.shrink_counts(k, n * scale)
    assert_allclose(scaled.estimate * scale, plain.estimate, rtol=1e-6)
    assert_allclose(np.multiply(scaled.interval(), scale), plain.interval(), rtol=1e-6)


@each_model
def test_a_fitted_prior_applies_to_new_data_and_pickles(shrink):
    k, n, _ = draw(shrink, 40)
    shrunk = shrink(k, n)
    restored = pickle.loads(pickle.dumps(shrunk))
    assert repr(restored) == repr(shrunk)
    assert_array_equal(shrink(k[:2], n[:2], prior=restored.prior).std, shrunk.std[:2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lb.shrink_rates([5, 1], [4, 4]), "successes is 5 at row 0, where trials is 4"),
        (lambda: lb.shrink_rates([0.25, 0, 1], [4, 9, 2]), "as proportions do"),
        (lambda: lb.shrink_rates([0, 0], 0), "no row has both"),
        (lambda: lb.shrink_counts([1, -1]), "counts is -1 at row 1"),
        (lambda: lb.shrink_counts([1, 2], [1, 0]), "impossible"),
        (lambda: lb.shrink_counts([1, 2], np.inf), "exposure is inf"),
        (lambda: lb.shrink_counts([1], prior=lb.shrink_rates([1], 2).prior), "other kind"),
        (lambda: lb.shrink_counts([1]).interval(95), "level must lie between 0 and 1.*got 95"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("rows", "trials", "mean"), [(20, 50, 1e-3), (200, 100, 1e-4)])
def test_intervals_cover_rates_so_rare_that_often_no_row_succeeds(rows, trials, mean):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(100):
        rates = rng.beta(2, 2 / mean, rows)
        low, high = lb.shrink_rates(rng.binomial(trials, rates), trials).interval()
        covered.append(np.mean((low <= rates) & (rates <= high)))
    assert np.mean(covered) > 0.93
