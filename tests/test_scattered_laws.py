"""Tilings on scattered points under each law, and what "auto" finds there."""

import numpy as np
import pytest

import locbayes as lb
from seeds import over_seeds

N = 2000
X = np.random.default_rng(0).random((N, 2))
HILLS = 1.5 + np.sin(5 * X[:, 0]) * np.cos(4 * X[:, 1])
TERRACE = HILLS + 1.5 * (np.hypot(X[:, 0] - 0.4, X[:, 1] - 0.5) < 0.3)


def error(estimate, f=HILLS):
    return np.mean((estimate - f) ** 2)


def mean_error(readings, f=HILLS, x=X, average=np.mean, **options):
    return over_seeds(
        32, lambda rng: error(lb.regress(x, readings(rng), **options).estimate, f), average
    )


def coverage(fit, f):
    low, high = fit.interval()
    return np.mean((low <= f) & (f <= high))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("f", [HILLS, TERRACE], ids=["hills", "terrace"])
def test_gaussian_bands_cover(f):
    rngs = map(np.random.default_rng, range(8))
    fits = [lb.regress(X, f + 0.2 * rng.standard_normal(N)) for rng in rngs]
    assert 0.9 < np.mean([coverage(fit, f) for fit in fits]) < 0.995
    assert all(isinstance(fit.noise, lb.noise.Gaussian) for fit in fits)
    assert not any(str(fit.findings) for fit in fits)


@pytest.mark.parametrize(("n", "d"), [(60, 2), (N, 2), (100, 5), (500, 10)])
def test_bands_cover_what_heavy_noise_half_hides(n, d):
    covered = []
    for rng in map(np.random.default_rng, range(12)):
        x = rng.random((n, d))
        f = np.exp(-20 * ((x[:, :2] - 0.3) ** 2).sum(axis=1)) + x[:, -1] ** 2
        covered.append(coverage(lb.regress(x, f + 0.02 * np.sqrt(n) * rng.standard_normal(n)), f))
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    "law", ["gaussian", "poisson", "gamma", lb.noise.Custom(lambda y, f: -abs(y - f) / 5)]
)
def test_an_enormous_reading_leaves_the_surface_alone(rng, law):
    y = rng.poisson(20 * HILLS).astype(float)
    clean = error(lb.regress(X, y, noise=law).estimate, 20 * HILLS)
    y[27] = 1e9
    assert error(lb.regress(X, y, noise=law).estimate, 20 * HILLS) < 1.1 * clean


BOUNDED = {
    "uniform": (lambda u: HILLS + 0.8 * u - 0.4, lambda mean: mean, 1),
    "exponential": (lambda u: HILLS - 0.3 * np.log(u), lambda mean: mean - 0.3, -1),
    "multiplicative_uniform": (lambda u: HILLS * u, lambda mean: 2 * mean, 1),
}


@pytest.mark.parametrize(
    ("law", "violations", "limit"),
    [
        ("uniform", 0, 0.000169),
        ("uniform", 15, 0.00017),
        ("exponential", 0, 0.000123),
        ("exponential", 15, 0.00023),
        ("multiplicative_uniform", 0, 0.00155),
        ("multiplicative_uniform", 15, 0.00146),
    ],
)
def test_bounded_laws_gain_from_their_edge(law, violations, limit):
    readings, from_mean, outward = BOUNDED[law]

    def measure(rng):
        y = readings(rng.random(N))
        plain = from_mean(lb.regress(X, y, noise="gaussian").estimate)
        y[:violations] = HILLS[:violations] + outward * rng.uniform(1, 2, violations)
        fit = lb.regress(X, y, noise=law)
        return error(fit.estimate), error(plain), coverage(fit, HILLS)

    own, least_squares, covered = over_seeds(32, measure)
    assert own < limit < 0.6 * least_squares
    assert covered > 0.85


def test_scales_are_estimated_at_weight_one(rng):
    weights = rng.choice([1.0, 4.0], N)
    uniform = HILLS + rng.uniform(-0.4, 0.4, N) / np.sqrt(weights)
    fit = lb.regress(X, uniform, noise="uniform", weights=weights)
    assert fit.noise.half_width == pytest.approx(0.4, rel=0.03)
    below = HILLS - rng.exponential(0.3, N) / np.sqrt(weights)
    fit = lb.regress(X, below, noise=lb.noise.Exponential(side="below"), weights=weights)
    assert fit.noise.scale == pytest.approx(0.3, rel=0.08)
    options = {"noise": lb.noise.Exponential(side="below"), "weights": weights}
    assert (
        mean_error(lambda rng: HILLS - rng.exponential(0.3 / np.sqrt(weights)), **options) < 5.3e-5
    )


@pytest.mark.parametrize("law", ["student", "auto"])
def test_cauchy_noise_does_little_harm(rng, law):
    fit = lb.regress(X, TERRACE + 0.1 * rng.standard_cauchy(N), noise=law)
    assert fit.noise.df < 1.4
    assert np.median(np.abs(fit.estimate - TERRACE)) < 0.03
    assert error(fit.estimate, TERRACE) < 0.01
    usual = mean_error(
        lambda rng: TERRACE + 0.1 * rng.standard_cauchy(N), TERRACE, average=np.median, noise=law
    )
    assert usual < {"student": 0.0046, "auto": 0.007}[law]


def test_rates_stay_in_range(rng):
    rate = np.where(X[:, 0] > 0.5, 4 * HILLS, 0)
    exposure = rng.uniform(0.5, 2, N)
    fit = lb.regress(X, rng.poisson(rate * exposure), noise=lb.noise.Poisson(exposure))
    assert (fit.interval()[0] >= 0).all()
    assert np.quantile(fit.estimate[rate == 0], 0.95) < 0.05
    assert mean_error(lambda rng: rng.poisson(rate * exposure), rate, noise=fit.noise) < 0.064


def test_probabilities_stay_in_range(rng):
    x = rng.standard_normal((N, 5))
    chance = 1 / (1 + np.exp(-3 * x[:, 0] + 2 * x[:, 1] - x[:, 2]))
    fit = lb.regress(x, rng.random(N) < chance, noise="binomial")
    low, high = fit.interval(3 * x)
    assert (low >= 0).all()
    assert (high <= 1).all()
    assert mean_error(lambda rng: rng.random(N) < chance, chance, x, noise="binomial") < 0.00074


def test_a_small_table_rules_no_outcome_out():
    for rng in map(np.random.default_rng, range(20)):
        x = rng.standard_normal((80, 3))
        y = rng.random(80) < 1 / (1 + np.exp(1.5 - x[:, 0] - x[:, 1]))
        fit = lb.regress(x, y, noise="binomial")
        low, high = fit.interval(level=0.9)
        assert (fit.estimate[high > 0] > 0).all()
        assert (fit.estimate[low < 1] < 1).all()


def test_gamma_noise_over_many_decades(rng):
    f = np.exp(5 * HILLS)
    fit = lb.regress(X, f * rng.gamma(5, 0.2, N), noise="gamma")
    assert fit.noise.shape == pytest.approx(5, rel=0.15)

    def log_error(rng):
        return error(np.log(lb.regress(X, f * rng.gamma(5, 0.2, N), noise="gamma").estimate / f), 0)

    assert over_seeds(32, log_error) < 0.0037


def test_a_custom_density_is_used():
    gumbel = lb.noise.Custom(lambda y, f: -(y - f) / 0.2 - np.exp(np.minimum((f - y) / 0.2, 500)))
    assert mean_error(lambda rng: rng.gumbel(HILLS, 0.2), noise=gumbel) < 0.00063


def test_auto_recognises_uniform_noise(rng):
    fit = lb.regress(X, HILLS + rng.uniform(-0.4, 0.4, N))
    assert fit.noise.half_width == pytest.approx(0.4, rel=0.03)


def test_auto_sets_outliers_aside():
    errors, mistakes = [], []
    for rng in map(np.random.default_rng, range(8)):
        y = TERRACE + 0.1 * rng.standard_normal(N)
        y[:20] += np.r_[1e30, -1e9, rng.uniform(3, 8, 18)]
        fit = lb.regress(X, y)
        mistakes.append(len(set(fit.findings.outliers) ^ set(range(20))))
        errors.append(error(fit.estimate[20:], TERRACE[20:]))
    assert max(mistakes) <= 2
    assert np.mean(errors) < 0.00085


def test_a_lone_outlier_gets_no_wild_estimate():
    for rng in map(np.random.default_rng, range(5)):
        x = np.vstack([rng.random((400, 1)) + 0.05 * rng.standard_normal((400, 2)), [0.75, 0.25]])
        y = np.cos(15 * (x[:, 0] - x[:, 1])) + 0.1 * rng.standard_normal(401)
        y[-1] = -1e6
        assert abs(lb.regress(x, y).estimate[-1]) < 1.5


def test_auto_follows_the_scale_of_the_noise(rng):
    sd = 0.03 * np.exp(3 * X[:, 1])
    y = HILLS + sd * rng.standard_normal(N)
    fit = lb.regress(X, y)
    assert np.median(np.abs(np.log(fit.noise_sd / sd))) < 0.1
    auto, told = (
        mean_error(lambda rng: rng.normal(HILLS, sd), noise=law)
        for law in ("auto", lb.noise.Gaussian(sd))
    )
    assert auto / told < 1.15


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng: 0.2 * (rng.lognormal(size=N) - np.exp(0.5)),
        lambda rng: (rng.random(N) < 0.03 * HILLS) / 0.03 - HILLS,
    ],
    ids=["lognormal", "rare events"],
)
def test_auto_gives_the_mean_of_skewed_noise(rng, noise):
    y = HILLS + noise(rng)
    assert abs(np.mean(lb.regress(X, y.round(9)).estimate - y)) < 0.03 * np.std(y - HILLS)


def test_a_large_grid_gives_a_local_method_its_noise(rng):
    x = np.stack(np.meshgrid(*[np.arange(200.0)] * 2), axis=-1).reshape(-1, 2)
    y = 20 * np.sin(x[:, 0] / 15) * np.cos(x[:, 1] / 20) + 0.1 * rng.standard_normal(len(x))
    y[::4000] += 5
    fit = lb.regress(x, y, method=lb.Window(3, degree=0))
    assert fit.noise.sd == pytest.approx(0.1, rel=0.05)
