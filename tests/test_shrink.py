"""`shrink` against slow references, and its accuracy and calibration on simulated data."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import locbayes as lb
import problems
import shrink_accuracy
import shrink_reference as reference

FAMILIES = ["normal", "point_normal", "scale_mixture", "unimodal", "npmle"]


@pytest.mark.parametrize("family", [*FAMILIES, "auto"])
@pytest.mark.parametrize("prior", ["sparse", "three_points"])
def test_estimate_and_likelihood_follow_from_the_prior(family, prior):
    x, se, _, _ = problems.means(prior, 1500, equal=False)
    shrunk = lb.shrink(x + 5, se, prior=family)
    densities = reference.component_densities(shrunk.prior, x + 5, se)
    assert_allclose(shrunk.log_likelihood, np.log(densities @ shrunk.prior.weights).sum())
    assert_allclose(
        shrunk.estimate, reference.posterior(shrunk.prior._core, x + 5, se)[0], atol=1e-6
    )


@pytest.mark.parametrize("family", FAMILIES[2:])
@pytest.mark.parametrize(("prior", "n"), [("normal", 30), ("heavy", 900), ("three_points", 5000)])
def test_weights_reach_the_maximum_on_the_exact_rows(family, prior, n):
    x, se, _, _ = problems.means(prior, n, equal=False)
    shrunk = lb.shrink(x, se, prior=family)
    best = reference.best_log_likelihood(reference.component_densities(shrunk.prior, x, se))
    assert shrunk.log_likelihood == pytest.approx(best, abs=1e-5 * n)


def test_npmle_is_as_good_as_on_a_fine_even_grid():
    x, se, _, _ = problems.means("sparse", 5000, equal=False)
    shrunk = lb.shrink(x, se, prior="npmle")
    densities = stats.norm.pdf(x[:, None], np.linspace(x.min(), x.max(), 150), se[:, None])
    assert set(shrunk.prior.shapes) == {"atom"}
    assert shrunk.log_likelihood > reference.best_log_likelihood(densities) - 1e-5 * x.size


def test_point_normal_reaches_the_maximum():
    x, se, _, _ = problems.means("sparse", 5000, equal=False)

    def deviance(p):
        slab = stats.norm.pdf(x, p[0], np.hypot(se, p[2]))
        return -np.log((1 - p[1]) * stats.norm.pdf(x, p[0], se) + p[1] * slab).sum()

    best = optimize.minimize(deviance, [0, 0.1, 4], method="Nelder-Mead")
    assert lb.shrink(x, se, prior="point_normal").log_likelihood == pytest.approx(
        -best.fun, abs=0.02
    )


@pytest.mark.parametrize("spread", [0.5, 1.3, 20])
def test_the_best_normal_prior_is_james_and_steins(spread):
    x = np.random.default_rng(0).normal(1, spread, 25)
    for ours, stein in (("estimate", "mean"), (1.5, 1.5)):
        prior = lb.shrink(x, prior="normal", toward=ours).prior
        centre, factor = prior.locations[0], prior.sd**2 / (1 + prior.sd**2)
        expected = lb.james_stein(x, toward=stein).estimate
        assert_allclose(centre + factor * (x - centre), expected, atol=1e-5)


@pytest.mark.parametrize("family", [*FAMILIES, "auto"])
@pytest.mark.parametrize("toward", ["estimate", 0])
def test_intervals_tails_and_std_describe_one_law(family, toward):
    x, se, _, _ = problems.means("sparse", 60, seed=3, equal=False)
    shrunk = lb.shrink(x, se, prior=family, toward=toward)
    low, high = shrunk.interval(0.9)
    for end, tail in ((low, 0.95), (high, 0.05)):
        free = end != shrunk.estimate
        assert (shrunk.prob_greater(end + 1e-7)[free] < tail + 1e-6).all()
        assert (shrunk.prob_greater(end - 1e-7)[free] > tail - 1e-6).all()
    steps = np.linspace(0, 4, 400) ** 2
    beyond = [
        shrunk.prob_greater(shrunk.estimate + step)
        + 1
        - shrunk.prob_greater(shrunk.estimate - step)
        for step in steps
    ]
    variance = np.diff(steps**2) @ (np.add(beyond[1:], beyond[:-1]) / 2)
    assert_allclose(shrunk.std**2, variance, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("family", [*FAMILIES, "auto"])
@pytest.mark.parametrize("toward", ["estimate", 0])
def test_tails_follow_from_the_averaged_prior(family, toward):
    x, se, _, _ = problems.means("heavy", 2000, equal=False)
    shrunk = lb.shrink(x, se, prior=family, toward=toward)
    expected = reference.posterior(shrunk.prior._core, x[:300], se[:300], 0.7)[1]
    assert_allclose(shrunk.prob_greater(0.7)[:300], expected, atol=1e-9)
    high = shrunk.interval(1 - 2e-6)[1][:300]
    beyond = reference.posterior(shrunk.prior._core, x[:300], se[:300], high)[1]
    assert_allclose(beyond[high != 0], 1e-6, rtol=1e-3)  # at 0, the end lies on an atom


@pytest.mark.parametrize("equal", [True, False])
@pytest.mark.parametrize("prior", problems.PRIORS)
def test_accuracy_and_coverage(prior, equal):
    checks = shrink_accuracy.measure(prior, equal, draws=400)
    assert [line for line, met in checks if not met] == []


@pytest.mark.parametrize("seed", range(3))
def test_false_sign_rates_are_calibrated(seed):
    x, se, truth, _ = problems.means("sparse", 20_000, seed, equal=False)
    shrunk = lb.shrink(x, se, toward=0)
    called = shrunk.false_sign_rate < 0.3
    wrong = np.sign(shrunk.estimate) != np.sign(truth)
    assert called.sum() > 700
    assert wrong[called].mean() == pytest.approx(shrunk.false_sign_rate[called].mean(), abs=0.025)


@pytest.mark.parametrize("offset", [0, 0.03])
def test_null_rows_do_not_take_the_sign_of_an_estimated_centre(offset):
    """The offset is three of that centre's standard errors."""
    x, se, truth, _ = problems.means("sparse", 20_000, equal=False)
    shrunk = lb.shrink(x + offset, se)
    called = shrunk.false_sign_rate < 0.05
    assert called.sum() > 600
    assert np.mean((np.sign(shrunk.estimate) != np.sign(truth))[called]) < 0.05


SCHOOLS = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]


@pytest.mark.parametrize("family", [*FAMILIES, "auto"])
def test_the_eight_schools_have_one_posterior(family):
    shrunk = lb.shrink(*SCHOOLS, prior=family)
    above = shrunk.prob_greater(0)
    assert_allclose(shrunk.false_sign_rate, np.minimum(above, 1 - above), atol=1e-12)
    grid = np.linspace(-120, 120, 1201)
    mass = -np.diff([shrunk.prob_greater(t) for t in grid], axis=0)
    assert_allclose((grid[1:] + grid[:-1]) / 2 @ mass, shrunk.estimate, atol=0.01)


def test_the_eight_schools_agree_with_full_bayes():
    """With flat priors on μ and τ, the first school has 11.4 ± 8.3."""
    shrunk = lb.shrink(*SCHOOLS)
    assert shrunk.estimate[0] == pytest.approx(11.4, abs=8.3 / 2)
    assert 6 < shrunk.std[0] < 10.5
    x, se = np.array(SCHOOLS)
    mu, tau = np.linspace(-60, 80, 1401), np.arange(0.05, 100, 0.1)[:, None, None]
    below = np.cumsum(stats.norm.pdf(x, mu[:, None], np.hypot(se, tau)).prod(2).sum(0))
    expected = np.interp([0.025, 0.975], below / below[-1], mu + 0.05)
    assert_allclose(shrunk.prior.mean_interval(), expected, atol=0.15)


@pytest.mark.parametrize("prior", ["normal", "heavy"])
@pytest.mark.parametrize("n", [8, 300])
def test_the_interval_of_the_pooled_effect_covers(prior, n):
    draws = (problems.means(prior, n, seed, equal=False)[:2] for seed in range(600))
    low, high = np.transpose(
        [lb.shrink(*rows, prior="normal").prior.mean_interval() for rows in draws]
    )
    assert 0.92 < np.mean((low < 0) & (high > 0)) < 0.99


def test_a_weak_signal_is_found():
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 0.2, 10**5)
    x = truth + rng.standard_normal(truth.size)
    shrunk = lb.shrink(x)
    assert shrunk.prior.sd == pytest.approx(0.2, abs=0.03)
    assert np.mean((shrunk.estimate - truth) ** 2) < 1.003 * np.mean((x / 26 - truth) ** 2)


def test_rows_far_apart_are_not_drawn_to_chance_clusters():
    rng = np.random.default_rng(0)
    truth = rng.exponential(50, (20, 300))
    x = truth + rng.standard_normal(truth.shape)
    estimate = np.array([lb.shrink(row).estimate for row in x])
    assert np.mean((estimate - truth) ** 2) < 1.02 * np.mean((x - truth) ** 2)


def following_errors(kind, seed, n=400):
    """(x, se, truth)"""
    rng = np.random.default_rng(seed)
    se = rng.lognormal(0, 1, n)
    truth = {"size": 2 * se * rng.normal(size=n), "value": 3 * se, "none": rng.normal(0, 2, n)}
    if kind == "own":  # se is computed from x
        truth = rng.lognormal(4, 1, n)
        x = rng.poisson(truth)
        return x, np.sqrt(x + 0.5), truth
    return 7 + truth[kind] + se * rng.standard_normal(n), se, 7 + truth[kind]


@pytest.mark.parametrize(("kind", "gain"), [("size", 0.9), ("value", 1), ("own", 1.03)])
def test_true_values_that_follow_their_errors_are_not_harmed(kind, gain):
    ours = raw = covered = 0
    for seed in range(20):
        x, se, truth = following_errors(kind, seed)
        shrunk = lb.shrink(x, se)
        low, high = shrunk.interval()
        ours += np.sum((shrunk.estimate - truth) ** 2)
        raw += np.sum((x - truth) ** 2)
        covered += np.mean((low <= truth) & (truth <= high)) / 20
    assert ours < gain * raw
    assert covered > 0.93


def test_a_power_of_se_is_found_only_where_there_is_one():
    powers = [
        lb.shrink(*following_errors("none", seed, 60)[:2]).prior.se_power for seed in range(200)
    ]
    assert np.count_nonzero(powers) <= 4
    x, se, _ = following_errors("size", 0, 5000)
    shrunk = lb.shrink(x, se)
    prior = pickle.loads(pickle.dumps(shrunk.prior))
    assert (prior.se_power, prior.mean) == (1, pytest.approx(7, abs=0.05))
    # In its own errors, every row has the same prior.
    z, unit = prior.mean + (x - prior.mean) / se * prior._core.unit, prior._core.unit
    densities = reference.component_densities(prior, z, unit) @ prior.weights
    assert shrunk.log_likelihood == pytest.approx(np.log(densities * unit / se).sum())
    assert_allclose(
        lb.shrink(x[:9], se[:9], prior=prior).interval(), np.array(shrunk.interval())[:, :9]
    )
    moved = lb.shrink(1e50 * x[::-1], 1e50 * se[::-1])
    assert_allclose(moved.estimate[::-1] / 1e50, shrunk.estimate, atol=1e-5)


def regression(n, sparse, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, 3)) * [1, 1e6, 1e-6] + [5, 0, 0]
    effects = 4 * rng.normal(size=n) * (rng.random(n) < 0.1) if sparse else rng.normal(0, 0.5, n)
    truth = 7 + z @ [2, 1e-6, 0] + effects
    se = rng.uniform(0.5, 2, n)
    return truth + se * rng.standard_normal(n), se, z, truth


def test_covariates_under_a_normal_prior_give_generalised_least_squares():
    x, se, z, _ = regression(300, sparse=False)
    shrunk = lb.shrink(x, se, prior="normal", covariates=z)
    sd = np.hypot(se, shrunk.prior.sd)
    design = np.column_stack([np.ones(x.size), z / z.std(axis=0)])
    line = design @ np.linalg.lstsq(design / sd[:, None], x / sd, rcond=None)[0]
    prior = shrunk.prior
    assert_allclose(
        prior.locations + (z - prior.covariate_origin) @ prior.coefficients, line, atol=1e-3
    )


@pytest.mark.parametrize("sparse", [False, True])
def test_covariates_are_as_good_as_knowing_the_trend(sparse):
    x, se, z, truth = regression(5000, sparse)
    x[0] = truth[0] = 1e4
    shrunk = lb.shrink(x, se, covariates=np.column_stack([z, z[:, 0], np.ones(x.size)]))
    told = lb.shrink(x, se, toward=7 + z @ [2, 1e-6, 0])
    assert np.mean((shrunk.estimate - truth) ** 2) < 1.03 * np.mean((told.estimate - truth) ** 2)


@pytest.mark.parametrize("sparse", [False, True])
def test_intervals_allow_for_the_trend(sparse):
    covered = []
    for seed in range(150):
        x, se, z, truth = regression(25, sparse, seed)
        low, high = lb.shrink(x, se, covariates=z).interval()
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered) > 0.93
