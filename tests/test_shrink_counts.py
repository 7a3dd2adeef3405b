import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import locbayes as lb
import shrink_count_scores
import shrink_reference as reference

each_model = pytest.mark.parametrize("shrink", [lb.shrink_rates, lb.shrink_counts])
FAMILIES = ["auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle"]
ONE_LAW = {lb.shrink_rates: "beta", lb.shrink_counts: "gamma"}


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
    shrunk = shrink(k, n, prior=ONE_LAW[shrink])
    assert shrunk.prior.family == ONE_LAW[shrink]
    a, b = shrunk.prior.alpha, shrunk.prior.beta
    assert shrunk.log_likelihood == pytest.approx(marginal(shrink, k, n, a, b), rel=1e-10)
    best = optimize.minimize(lambda p: -marginal(shrink, k, n, *p), [3, 12], method="Nelder-Mead")
    assert shrunk.log_likelihood == pytest.approx(-best.fun, abs=0.02)
    assert_allclose(shrunk.estimate, (a + k) / (b + n + a * (shrink is lb.shrink_rates)), rtol=5e-3)


@each_model
@pytest.mark.parametrize(("size", "a", "b"), [(10**4, 0.5, 2), (10**6, 3e3, 1e4), (10**11, 2, 1e9)])
def test_many_distinct_rows_get_the_prior_that_is_best_for_them(shrink, size, a, b):
    k, n, _ = draw(shrink, 5000, size=size, a=a, b=b)
    prior = shrink(k, n, prior=ONE_LAW[shrink]).prior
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
@pytest.mark.parametrize("family", ["auto", "normal", "npmle"])
def test_the_posterior_against_scipy(shrink, size, a, b, family):
    k, n, _ = draw(shrink, 60, size=size, a=a, b=b)
    shrunk = shrink(k, n, prior=family)
    shares, law = reference.count_posterior(shrunk.prior._core, k, n, shrink is lb.shrink_rates)
    # On so many trials, both lose digits in the log-likelihood.
    close = 2e-3 if size > 10**9 else 1e-4
    mean = (shares * law.mean()).sum(0)
    assert_allclose(shrunk.estimate, mean, rtol=close / 10 if size < 10**9 else close)
    variance = (shares * (law.var() + (law.mean() - mean) ** 2)).sum(0)
    assert_allclose(shrunk.std**2, variance, rtol=close)
    low, high = shrunk.interval(0.9)
    assert_allclose(
        [(shares * law.cdf(low)).sum(0), (shares * law.sf(high)).sum(0)], 0.05, atol=close
    )
    assert_allclose(shrunk.prob_greater(mean), (shares * law.sf(mean)).sum(0), atol=close)
    higher = (shares * law.sf(shrunk.prior.mean)).sum(0)
    assert_allclose(shrunk.false_sign_rate, np.minimum(higher, 1 - higher), atol=close)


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
    limits = {lb.shrink_rates: {1: 0.37, 10: 0.12}, lb.shrink_counts: {1: 0.33, 10: 0.08}}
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
        (lambda: lb.shrink_counts([1], prior="beta"), 'prior is "beta": give "auto", "gamma"'),
        (lambda: lb.shrink_counts([1, 2], covariates=[1, np.nan]), "covariates is nan at row 1"),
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


@pytest.mark.parametrize("kind", shrink_count_scores.SHRINKERS)
@pytest.mark.parametrize("prior", shrink_count_scores.PRIORS)
def test_many_rows_come_near_the_bayes_rule(kind, prior):
    ratio, covered = shrink_count_scores.scores(kind, prior, 10**4, draws=2)
    assert ratio < 1.02
    assert covered > 0.93


@each_model
@pytest.mark.parametrize("family", FAMILIES[3:])
def test_weights_from_the_summary_are_the_best_for_the_exact_rows(shrink, family):
    k, n, _ = draw(shrink, 3000, size=300, a=1, b=10)
    shrunk = shrink(k, n, prior=family)
    mean = shrunk.prior.locations
    shape = (mean / np.maximum(shrunk.prior.scales, 1e-4 * mean)) ** 2
    if shrink is lb.shrink_rates:
        a = shape * (1 - mean) - mean
        densities = stats.betabinom.pmf(k[:, None], n[:, None], a, a / mean - a)
    else:
        densities = stats.nbinom.pmf(k[:, None], shape, shape / (shape + mean * n[:, None]))
    own = np.log(densities @ shrunk.prior.weights).sum()
    assert shrunk.log_likelihood == pytest.approx(own, abs=0.05)
    assert own > reference.best_log_likelihood(densities) - 0.1


@pytest.mark.parametrize("seed", range(2))
def test_real_extremes_survive(seed):
    rng = np.random.default_rng(seed)
    visits = rng.integers(1000, 20_000, 5000)
    sales = rng.binomial(visits, rng.beta(12, 1400, 5000))
    sales[0], visits[0] = 3650, 7000
    assert lb.shrink_rates(sales, visits).estimate[0] == pytest.approx(0.52, abs=0.02)

    rates = np.r_[[0.25] * 5, np.full(20_000, 0.05)]
    assert lb.shrink_rates(rng.binomial(200, rates), 200).estimate[:5].mean() > 0.2

    people = rng.lognormal(9.5, 1.3, 3000).round()
    cases = rng.poisson(people * rng.gamma(100, 1e-5, 3000))
    cases[0], people[0] = 30, 3000
    assert 7e-3 < lb.shrink_counts(cases, people).estimate[0] < 11e-3


def test_two_events_among_many_rows_are_no_extremes():
    counts = np.r_[1, 1, np.zeros(10**5)]
    assert lb.shrink_counts(counts).estimate[0] < 0.1


@each_model
@pytest.mark.parametrize("seed", range(2))
def test_a_mean_that_follows_the_exposure_is_noticed(shrink, seed):
    rng = np.random.default_rng(seed)
    n = np.geomspace(20, 5000, 2000).round()
    truth = rng.normal(0.1 + 0.032 * np.log(n / 20), 0.012)
    k = rng.binomial(n.astype(int), truth) if shrink is lb.shrink_rates else rng.poisson(n * truth)
    shrunk = shrink(k, n)
    low, high = shrunk.interval()
    assert shrunk.prior.follows_exposure
    assert np.mean(((low <= truth) & (truth <= high))[n < 60]) > (
        0.9 if shrink is lb.shrink_rates else 0.8
    )
    assert not shrink(k, n, prior=ONE_LAW[shrink]).prior.follows_exposure
    # The curve stays level beyond the exposures that it was fitted to.
    prior = pickle.loads(pickle.dumps(shrunk.prior))
    assert_array_equal(shrink(k[:3], n[:3], prior=prior).std, shrunk.std[:3])
    unseen = shrink([0, np.nan, np.nan], [0, 1e9, np.nan], prior=prior).estimate
    assert_allclose(unseen, [0.1, 0.277, prior.mean], atol=0.015)


@each_model
def test_such_a_mean_is_seldom_imagined(shrink):
    assert (
        sum(shrink(*draw(shrink, 60, seed)[:2]).prior.follows_exposure for seed in range(100)) <= 1
    )


@each_model
@pytest.mark.parametrize("outlier", [False, True])
def test_covariates_act_on_the_link(shrink, outlier):
    rng = np.random.default_rng(0)
    z, n = rng.normal(size=(3000, 2)) * [1, 1e6] + [5, 0], rng.integers(5, 300, 3000)
    link = -7 + z @ [0.8, -4e-7] + rng.normal(0, 0.25, 3000)
    truth = 1 / (1 + np.exp(-link)) if shrink is lb.shrink_rates else np.exp(link)
    if outlier:
        truth[z[:, 0].argmin()], n[z[:, 0].argmin()] = 0.9, 10**6
    k = rng.binomial(n, truth) if shrink is lb.shrink_rates else rng.poisson(n * truth)
    shrunk = shrink(k, n, covariates=z)
    low, high = shrunk.interval()
    assert_allclose(shrunk.prior.coefficients, [0.8, -4e-7], rtol=0.06)
    assert 0.93 < np.mean((low <= truth) & (truth <= high)) < 0.98
    assert np.mean((shrunk.estimate - truth) ** 2) < 0.6 * np.mean(
        (shrink(k, n).estimate - truth) ** 2
    )
    doubled = shrink(k[::-1], n[::-1], covariates=np.c_[z, z[:, 0], 0 * n][::-1])
    assert_allclose(doubled.estimate[::-1], shrunk.estimate, rtol=5e-3)


@each_model
def test_a_category_without_events_gets_a_small_rate(shrink):
    k, n, _ = draw(shrink, 200)
    k[:40] = 0
    shrunk = shrink(k, n, covariates=["closed"] * 40 + ["open"] * 160)
    assert (shrunk.estimate[:40] > 0).all()
    assert shrunk.interval()[1][:40].max() < 0.02


@each_model
@pytest.mark.parametrize("rows", [10, 200])
def test_the_interval_of_the_pooled_rate_covers(shrink, rows):
    priors = (shrink(*draw(shrink, rows, seed)[:2]).prior for seed in range(100))
    low, high = np.transpose([prior.mean_interval() for prior in priors])
    mean = 3 / 15 if shrink is lb.shrink_rates else 3 / 12
    assert np.mean((low < mean) & (mean < high)) > 0.91
    assert np.median(high - low) < 1 / rows**0.5
