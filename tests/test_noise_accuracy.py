"""Tilings under each law against recorded peers, and the default under noise that follows none."""

import numpy as np
import pytest

import locbayes as lb
import noise_problems
import noise_real
import noise_scores as scores
import tilings_scores


@pytest.mark.parametrize(
    ("law", "limit"),
    [("exponential", 0.0014), ("student", 0.025), ("poisson", 0.26), ("gamma", 0.14)],
)
def test_error_and_coverage_on_the_six_signals(law, limit):
    errors, coverage = tilings_scores.measure(law)
    assert scores.score(errors) <= limit
    assert 0.92 <= coverage.mean() <= 0.98


def test_probabilities_have_less_error_than_mgcv():
    errors, coverage = scores.binomial()
    assert scores.score(errors) < 0.00299 < min(map(scores.score, scores.binomial_peers()))
    assert 0.92 <= coverage.mean() <= 0.98


@pytest.mark.parametrize(("law", "limit"), [("gaussian", 1.05), ("uniform", 1.1), ("student", 1.1)])
def test_the_default_does_about_as_well_as_the_named_law(law, limit):
    assert scores.auto_over_named(law) <= limit


@pytest.mark.parametrize("n", [30, 100, 2000])
def test_gaussian_noise_is_seldom_taken_for_uniform(n):
    assert scores.picks_uniform(n, draws=300) < 0.02


@pytest.mark.parametrize("signal", ["sine", "heavisine"])
@pytest.mark.parametrize("fault", [*noise_problems.SIZES, "outliers", "correlated"])
def test_awkward_noise_costs_little(signal, fault):
    special = {"outliers": scores.with_outliers, "correlated": scores.correlated}
    ratio, coverage = special[fault](signal) if fault in special else scores.varying(signal, fault)
    assert ratio <= ({"sine": 0.98, "heavisine": 0.46}[signal] if fault == "correlated" else 1.1)
    assert 0.88 <= coverage <= 0.99


@pytest.mark.parametrize("kind", [*noise_problems.SKEWED, "counts"])
@pytest.mark.parametrize("signal", scores.SIGNALS)
def test_skewed_noise_gives_the_mean(signal, kind):
    assert abs(scores.skew_bias(signal, kind)) < 0.03


NOISES = {
    "varying": lambda rng, n: noise_problems.SIZES["rising"](n) * rng.standard_normal(n),
    "outliers": lambda rng, n: rng.standard_normal(n) + noise_problems.outliers(rng, n),
    "correlated": noise_problems.correlated,
    "student": lambda rng, n: rng.standard_t(3, n),
    **noise_problems.SKEWED,
}


@pytest.mark.parametrize("noise", NOISES)
def test_narrow_peaks_survive(noise):
    x, truth = noise_problems.signal("bumps")
    tops = np.flatnonzero((truth[1:-1] > truth[:-2]) & (truth[1:-1] > truth[2:])) + 1
    for seed in range(5):
        fit = lb.regress(x, truth + NOISES[noise](np.random.default_rng(seed), x.size))
        assert np.median(fit.estimate[tops] / truth[tops]) > 0.85
        assert np.min(fit.estimate[tops] / truth[tops]) > 0.55


@pytest.mark.parametrize("n", [256, 512])
@pytest.mark.parametrize("signal", ["blocks", "bumps"])
def test_barely_resolved_detail_is_not_taken_for_noise(signal, n):
    draws = [scores.problems.curve(signal, "gaussian", n, seed) for seed in range(5)]
    assert scores.on_average(draws)[0] < 1.1 * scores.on_average(draws, "gaussian")[0]


@pytest.mark.parametrize(
    ("law", "fault", "limit"),
    [
        ("uniform", "strays", 0.00145),
        ("exponential", "strays", 0.00038),
        ("multiplicative_uniform", "strays", 0.0037),
        ("uniform", "blur", 0.0022),
        ("exponential", "blur", 0.00143),
        ("multiplicative_uniform", "blur", 0.0075),
    ],
)
def test_a_spoilt_edge_still_beats_least_squares(law, fault, limit):
    signals = ("sine", "heavisine", "peak")
    to_mean = {"uniform": (1, 0), "exponential": (1, -1), "multiplicative_uniform": (2, 0)}
    factor, shift = to_mean[law]

    def least_squares(name):
        draws = (noise_problems.spoilt_edge(name, law, "clean", seed) for seed in range(5))
        return scores.on_average(((x, factor * y + shift, f) for x, y, f in draws), "gaussian")[0]

    share = 0.25 if fault == "strays" else 0.6
    error = scores.spoilt(law, fault, signals)
    assert error < limit
    assert error < share * scores.score([*map(least_squares, signals)])


def test_real_series_lose_nothing_to_mgcv():
    assert noise_real.shares_of_peers().mean(0).max() <= 1


def test_the_motorcycle_curve_is_smooth_and_its_band_widens():
    x, y = noise_real.load("mcycle")
    fit = lb.regress(x, y)
    low, high = fit.interval()
    assert np.median((high - low)[x < 14]) < 0.25 * np.median((high - low)[x > 16])
    assert len(fit.jumps()) == 0
    slope = fit.predict(np.linspace(14, 40, 500), derivative=1)
    assert np.count_nonzero(np.diff(np.sign(slope))) == 2
