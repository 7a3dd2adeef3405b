"""The numbers of Cellier's text. Where the text errs, the right value is tested."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import locbayes as lb

DATA = Path(__file__).parents[1] / "examples" / "data"


def table(name, **options):
    return np.loadtxt(DATA / f"{name}.csv", delimiter=",", skiprows=1, unpack=True, **options)


def test_bolts():
    assert_allclose(lb.bayes.update([0.25, 0.75], [0.003, 0.008]), [1 / 9, 8 / 9])


def test_binomial_posterior_is_a_beta_law():
    p = np.linspace(0, 1, 2001)
    density = lb.bayes.on_grid(p, stats.beta(2, 3).pdf, stats.binom.pmf(7, 10, p))
    assert_allclose(density, stats.beta.pdf(p, 9, 6), atol=1e-9)


@pytest.mark.parametrize(("mu", "tau", "x", "theta"), [(0, 1, 2, 0.5), (3, 0.4, -1, 7)])
def test_normal_model(mu, tau, x, theta):
    model, b = lb.normal.Model(mu, tau), 1 / (1 + tau**2)
    posterior, predictive = model.posterior(x), model.predictive()
    assert_allclose([posterior.mean, posterior.sd**2], [mu + (1 - b) * (x - mu), 1 - b])
    assert_allclose([predictive.mean, predictive.sd**2], [mu, 1 + tau**2])
    assert_allclose(model.risk(theta), (1 - b) ** 2 + b**2 * (theta - mu) ** 2)
    assert_allclose(model.bayes_risk(), 1 - b)
    # The text's density lacks τ√(2π); with it, the risk averages to the Bayes risk.
    average = integrate.quad(lambda t: model.risk(t) * stats.norm.pdf(t, mu, tau), mu - 12, mu + 12)
    assert_allclose(average[0], model.bayes_risk())


def test_baseball():
    hits, at_bats, truth = table("baseball", usecols=(1, 2, 3))
    y = hits / at_bats
    stein = lb.james_stein(y, np.sqrt(y.mean() * (1 - y.mean()) / 45))
    raw, shrunk = (y - truth) ** 2, (stein.estimate - truth) ** 2
    assert_allclose([stein.estimate.mean(), stein.factor], [0.26543, 0.21165], atol=5e-6)
    assert_allclose([raw.sum(), shrunk.sum()], [0.0753, 0.0213], atol=5e-5)
    assert_allclose(raw.sum() / shrunk.sum(), 3.535, atol=5e-4)
    assert (shrunk < raw).sum() == 16
    # The formula as printed, with no σ² and with 16 for 15
    assert round(lb.james_stein(y, constant=16, positive_part=False).factor) == -193


@pytest.mark.parametrize(
    ("sd", "weight", "estimates", "errors"),
    [
        (np.inf, 1, [-0.16, 5.12, 10.20, 14.76, 20.19], [0.025, 0.014, 0.041, 0.056, 0.035]),
        (1, 1 / 2, [-0.08, 2.56, 5.10, 7.38, 10.09], [0.006, 5.959, 23.994, 58.039, 98.126]),
        (10, 100 / 101, [-0.16, 5.07, 10.10, 14.62, 19.99], [0.024, 0.004, 0.010, 0.147, 0]),
        (5, 25 / 26, [-0.15, 4.92, 9.81, 14.20, 19.41], [0.023, 0.006, 0.036, 0.647, 0.346]),
    ],
)
def test_table_3(sd, weight, estimates, errors):
    means = table("five_samples").mean(axis=1)
    estimate = lb.normal.Model(0, sd).estimate(means)
    assert_allclose(estimate, weight * means)
    assert_allclose(estimate, estimates, atol=0.005)
    assert_allclose((estimate - [0, 5, 10, 15, 20]) ** 2, errors, atol=0.003)


def test_table_3_with_the_variance_of_a_mean():
    estimate = lb.normal.Model(0, 1, 20**-0.5).estimate(table("five_samples").mean(axis=1))
    assert_allclose(np.sum((estimate - [0, 5, 10, 15, 20]) ** 2), 1.60, atol=0.005)


def test_table_4():
    truth, x = table("ten_means")
    stein = lb.james_stein(x, constant=8)
    narrow, wide = (lb.normal.Model(x.mean(), sd).estimate(x) for sd in (1, 10))
    assert_allclose(1 - stein.factor, 0.000951, atol=5e-7)
    errors = (np.array([x, stein.estimate, wide, narrow]) - truth) ** 2
    assert_allclose(errors[:3].sum(axis=1), [9.636, 9.481, 8.767], atol=5e-4)
    assert_allclose(errors[3].sum(), 2027.00, atol=5e-3)
    printed = [
        [-0.21, 10.54, 19.23, 30.26, 39.01, 50.85, 58.99, 72.06, 81.12, 89.50],
        [22.44, 27.82, 32.17, 37.69, 42.07, 47.99, 52.07, 58.61, 63.14, 67.34],
        [0.19, 10.85, 19.46, 30.39, 39.06, 50.80, 58.87, 71.82, 80.80, 89.10],
    ]
    assert_allclose([stein.estimate, narrow, wide], printed, atol=0.01)
    assert_allclose(errors[3, 6], 62.86, atol=0.05)
    assert errors[1, 0] < errors[0, 0]
