"""What every pair of law and method promises."""

from dataclasses import fields
from functools import cache

import numpy as np
import pytest

import brute_force
import locbayes as lb
from laws import draw, in_range, known

POINTS = 240
MISSING = [7, 100, 101, 239]


def logistic(y, f):
    return -2 * np.logaddexp((y - f) / 1.2, (f - y) / 1.2)


# name: (what the caller gives, the law that draws y)
LAWS = {
    "auto": ("auto", "gaussian"),
    **{name: (name, name) for name in ("gaussian", "uniform", "multiplicative_uniform")},
    **{name: (name, name) for name in ("student", "exponential", "poisson", "gamma")},
    "negative_binomial": ("negative_binomial", "negative_binomial"),
    "exponential_below": (lb.noise.Exponential(side="below"), "exponential_below"),
    "binomial": (known("binomial"), "binomial"),
    "custom": (lb.noise.Custom(logistic), "gaussian"),
}
METHODS = {
    "tilings": lb.Tilings(),
    "window": lb.Window(0.3),
    "minimax": lb.Minimax(2, 20),
    "lepski": lb.Lepski(),
}
RANGES = {
    "multiplicative_uniform": (0, np.inf),
    "poisson": (0, np.inf),
    "negative_binomial": (0, np.inf),
    "gamma": (0, np.inf),
    "binomial": (0, 1),
}

every_pair = pytest.mark.parametrize(("law", "method"), [(a, b) for a in LAWS for b in METHODS])


@cache
def problem(law, points=POINTS):
    rng = np.random.default_rng(5)
    x = np.sort(rng.uniform(size=points))
    f = in_range(LAWS[law][1], 8 + 6 * np.sin(5 * x))
    return x, draw(LAWS[law][1], f, rng), f


def regress(law, method, x, y, threads=1, **options):
    return lb.regress(x, y, noise=LAWS[law][0], method=METHODS[method], threads=threads, **options)


@cache
def fitted(law, method):
    return regress(law, method, *problem(law)[:2])


@every_pair
def test_results_are_finite_ordered_and_in_range(law, method):
    fit = fitted(law, method)
    for values in (fit.estimate, fit.std, fit.bandwidth):
        assert values.shape == (POINTS,)
        assert np.isfinite(values).all()
    assert (fit.std > 0).all()
    assert (fit.bandwidth > 0).all()
    new = np.linspace(-0.1, 1.1, 37)
    least, most = RANGES.get(law, (-np.inf, np.inf))
    for estimate, (low, high) in (
        (fit.estimate, fit.interval()),
        (fit.predict(new), fit.interval(new)),
    ):
        assert np.isfinite([low, high]).all()
        assert ((least <= low) & (low <= estimate) & (estimate <= high) & (high <= most)).all()


@every_pair
def test_predictions_at_the_inputs_are_the_estimates(law, method):
    fit, (x, _, _) = fitted(law, method), problem(law)
    np.testing.assert_array_less(
        np.abs(fit.predict(x[::-7]) - fit.estimate[::-7]), 1e-6 * fit.std[::-7]
    )
    assert np.isfinite(fit.predict(x[::7], derivative=1)).all()


@every_pair
def test_every_parameter_is_filled_in(law, method):
    noise = fitted(law, method).noise
    assert all(getattr(noise, field.name) is not None for field in fields(noise))


@every_pair
def test_the_curve_is_recovered(law, method):
    _, _, f = problem(law)
    assert np.mean((fitted(law, method).estimate - f) ** 2) < 0.08 * f.var()


@every_pair
def test_the_order_of_the_rows_does_not_matter(law, method):
    x, y, _ = problem(law)
    order = np.random.default_rng(0).permutation(POINTS)
    shuffled = regress(law, method, x[order], y[order])
    np.testing.assert_array_equal(shuffled.estimate, fitted(law, method).estimate[order])


@every_pair
def test_a_missing_row_is_one_of_weight_zero(law, method):
    x, y, _ = problem(law)
    observed = ~np.isin(np.arange(POINTS), MISSING)
    missing = regress(law, method, x, np.where(observed, y, np.nan))
    weightless = regress(law, method, x, y, weights=observed)
    assert np.isfinite(missing.estimate).all()
    np.testing.assert_array_equal(missing.estimate, weightless.estimate)


@every_pair
def test_threads_change_nothing(law, method):
    x, y, _ = problem(law, 1100)
    one, three = (regress(law, method, x, y, threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.estimate, three.estimate)
    np.testing.assert_array_equal(one.std, three.std)


@pytest.mark.parametrize("law", brute_force.LOGPDF)
def test_a_custom_law_with_a_built_in_density_agrees_with_that_law(law):
    x, y, f = problem(law)
    custom = lb.noise.Custom(lambda y, f: brute_force.LOGPDF[law](y, f, 1.0))

    def both(method):
        return [lb.regress(x, y, noise=noise, method=method) for noise in (custom, known(law))]

    # Lepski's threshold and widths go by the law's name, so there only the errors are alike.
    ours, theirs = (np.mean((fit.estimate - f) ** 2) for fit in both(lb.Lepski()))
    assert ours < 1.25 * theirs
    ours, theirs = both(METHODS["window"])
    np.testing.assert_array_less(np.abs(ours.estimate - theirs.estimate), 0.05 * theirs.std)
