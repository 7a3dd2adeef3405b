import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import locbayes as lb


def test_update_survives_tiny_likelihoods_and_takes_rows():
    posterior = lb.bayes.update([1e-200, 3e-200], [[1e-200, 1e-200], [3, 1]])
    assert_allclose(posterior, [[0.25, 0.75], [0.5, 0.5]])


def test_quadrature_agrees_with_the_normal_model():
    grid = np.sinh(np.linspace(3, -3, 4001))
    density = lb.bayes.on_grid(grid, stats.norm(1, 2).pdf, lambda t: stats.norm.pdf(3, t, 0.5))
    model = lb.normal.Model(1, 2, 0.5)
    posterior = model.posterior(3)
    assert_allclose(density, stats.norm.pdf(grid, posterior.mean, posterior.sd), atol=1e-5)
    loss = -integrate.trapezoid(density * (grid - 0.7) ** 2, grid)
    assert_allclose(model.expected_loss(0.7, 3), loss, rtol=1e-5)


def test_vectors_total_their_coordinates():
    model, theta = lb.normal.Model([0, 1, 2], [1, 2, 3], 2), [1, 1, 5]
    parts = [lb.normal.Model(mean, mean + 1, 2) for mean in range(3)]
    assert_allclose(model.bayes_risk(), sum(part.bayes_risk() for part in parts))
    simulated = lb.risk.simulate(model.estimate, theta, 2, draws=4000)
    assert abs(simulated.risk - model.risk(theta)) < 3 * simulated.se < 0.3


def test_limits_of_the_normal_model():
    model = lb.normal.Model(1, [0, np.inf, 1e-200], [1, 1, 1e-200])
    assert_allclose(model.estimate(5), [1, 5, 3])
    assert_allclose(model.posterior(5).sd, [0, 1, 1e-200 / 2**0.5])
    assert lb.normal.Model(1, 2).posterior(np.nan).sd == 2


@pytest.mark.parametrize("positive_part", [False, True])
@pytest.mark.parametrize(("n", "length"), [(3, 0.1), (4, 2), (10, 3), (200, 10), (10, 100)])
def test_exact_risk_against_quadrature(n, length, positive_part):
    a, law = n - 2, stats.ncx2(n, length**2)
    cut = a if positive_part else 0
    ends = [cut, max(law.ppf(1e-14), cut + 1), law.mean() + 2, law.isf(1e-14)]
    above = sum(integrate.quad(lambda s: law.pdf(s) / s, *ends[i : i + 2])[0] for i in range(3))
    below = integrate.quad(lambda s: law.pdf(s) * (s - 2 * n), 0, cut)[0]
    theta = np.full(n, length / n**0.5)
    risk = lb.risk.james_stein(theta, positive_part=positive_part)
    assert_allclose(risk, n - a**2 * above + below, rtol=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {"toward": "mean", "positive_part": True},
        {"toward": [1, 0, 2, 1, 0, 1, 3], "positive_part": False},
        {"toward": "mean", "positive_part": True, "constant": 9},
    ],
)
def test_exact_risk_is_that_of_the_estimator(options):
    theta = np.arange(7.0)
    simulated = lb.risk.simulate(lambda x: lb.james_stein(x, 2, **options), theta, 2)
    assert abs(simulated.risk - lb.risk.james_stein(theta, 2, **options)) < 3 * simulated.se


def test_exact_risk_in_two_dimensions():
    options = {"toward": 0, "positive_part": True, "constant": 1}
    simulated = lb.risk.simulate(lambda x: lb.james_stein(x, **options), [1, 0.5])
    assert abs(simulated.risk - lb.risk.james_stein([1, 0.5], **options)) < 3 * simulated.se
    assert lb.risk.james_stein([1, 0.5]) == 2


def test_compare():
    thetas = [np.full(8, size) for size in (0, 1, 5)]

    def verdict(a, b):
        return lb.risk.compare(a, b, thetas, draws=500)

    def stein(x):
        return lb.james_stein(x, toward=0)

    assert verdict(stein, np.copy) == "better"
    assert verdict(np.copy, stein) == "worse"
    assert verdict(lb.normal.Model(0, 1).estimate, np.copy) == "neither"
    assert verdict(np.copy, np.copy) == "neither"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lb.bayes.update([1, 0], [0, 1]), "likelihood is 0"),
        (lambda: lb.bayes.update([1, 1], [-1, 1]), "likelihood holds a negative"),
        (lambda: lb.bayes.update([1, 1], [1, 1, 1]), "one value per cause"),
        (lambda: lb.bayes.on_grid([0, 2, 1], 1, 1), "grid must"),
        (lambda: lb.normal.Model(0, -1), "prior_sd"),
        (lambda: lb.normal.Model(0, 0, 0), "both 0"),
        (lambda: lb.normal.Model([0, 1], 1).risk([1, 2, 3]), "theta has shape"),
        (lambda: lb.risk.james_stein([np.nan] * 4), "theta holds NaN"),
        (lambda: lb.risk.simulate(lambda x: x[:2], [0, 0, 0]), "returned 2 values"),
        (lambda: lb.risk.compare(np.copy, np.copy, []), "thetas is empty"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
