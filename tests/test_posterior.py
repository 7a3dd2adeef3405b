"""θ̂ is the vector of marginal medians, against brute-force integration."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import brute_force
import locbayes as lb
import problems
from laws import ADDITIVE, LAWS, draw, known

TOLERANCE_IN_SD = {1: 0.01, 2: 0.05, 3: 0.05}


def sample(law, n, degree, seed):
    rng = np.random.default_rng([seed, n, degree])
    x = np.sort(rng.uniform(0, 1, n))
    return x, draw(law, np.polyval([1.5, -1, 1.2, 2][3 - degree :], x), rng)


def check(law, x, y, centre, h, degree, *, m=1, bound=None, weights=None):
    scale = 1.0 if weights is None else weights**-0.5
    exact = brute_force.marginals(law, x, y, centre, h, degree, scale=scale, m=m, bound=bound)
    fit = lb.regress(x, y, noise=known(law), method=lb.Window(h, degree, m, bound), weights=weights)
    tolerance = TOLERANCE_IN_SD[degree] * exact.sd if degree else np.array([1e-9])
    theta = fit.coefficients(centre)
    np.testing.assert_array_less(np.abs(theta - exact.median), tolerance)
    assert fit.predict(centre) == theta[0]
    return fit, exact


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize(("n", "place"), [(10, 0.5), (12, 0.0), (40, 0.3), (200, 1.0)])
def test_medians_of_a_whole_sample(law, degree, m, n, place):
    x, y = sample(law, n, degree, m)
    check(law, x, y, x[0] + place * np.ptp(x), 2.1, degree, m=m)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [0, 1, 2, 3])
@pytest.mark.parametrize("row", [3, 250])
def test_medians_spread_and_interval_of_a_window_inside_a_longer_sample(law, degree, row):
    x, y = sample(law, 500, degree, 0)
    fit, exact = check(law, x, y, x[row], 0.3, degree)
    assert fit.std[row] == pytest.approx(exact.sd[0], rel=0.05)
    assert fit.interval(x[row]) == pytest.approx((exact.low, exact.high), abs=0.2 * exact.sd[0])


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize(("n", "m", "place"), [(15, 2, 0.5), (60, 1, 0.0), (150, 1, 0.5)])
def test_a_binding_bound_is_honoured(law, degree, n, m, place):
    x, y = sample(law, n, degree, 1)
    centre = x[0] + place * np.ptp(x)
    free = brute_force.marginals(law, x, y, centre, 2.1, degree, m=m)
    largest = np.abs(free.median).argmax()
    fit, exact = check(law, x, y, centre, 2.1, degree, m=m, bound=abs(free.median[largest]))
    moved = fit.coefficients(centre)[largest] - free.median[largest]
    assert abs(moved) > 0.2 * exact.sd[largest]


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_a_bound_far_below_gaussian_data(degree):
    x, y = sample("gaussian", 100, degree, 2)
    check("gaussian", x, y + 3, 0.5, 2.1, degree, bound=1.0)


@pytest.mark.parametrize("law", ADDITIVE)
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_weights_divide_the_scale_by_their_root(law, degree):
    rng = np.random.default_rng(3)
    x, weights = np.sort(rng.uniform(0, 1, 80)), rng.uniform(0.2, 5, 80)
    check(
        law, x, draw(law, np.full(80, 2.0), rng, weights**-0.5), 0.4, 2.1, degree, weights=weights
    )


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [1, 2])
def test_tied_x(law, degree):
    rng = np.random.default_rng(4)
    x = rng.integers(0, 7, 120).astype(float)
    check(law, x, draw(law, 3 + x / 4, rng), 2.0, 13.0, degree)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("ceiling", [lambda x: 0.02 + x, lambda x: 2 + np.sin(5 * x)])
def test_steep_and_curved_ceilings_in_a_wide_window(degree, ceiling):
    rng = np.random.default_rng(5)
    x = np.sort(rng.uniform(0, 1, 700))
    check("multiplicative_uniform", x, ceiling(x) * rng.uniform(size=700), 0.4, 1.3, degree)


@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize("h", [0.01, 0.4])
def test_gaussian_windows_are_least_squares(degree, h):
    rng = np.random.default_rng(6)
    x, weights = np.sort(rng.uniform(0, 1, 6000)), rng.uniform(0.5, 2, 6000)
    y = np.sin(9 * x) + rng.standard_normal(6000)
    fit = lb.regress(x, y, noise=known("gaussian"), method=lb.Window(h, degree), weights=weights)
    for row in [0, 1, 511, 512, 2999, 5999]:
        inside = brute_force.window(x, x[row], h)
        theta, covariance = np.polyfit(
            (x[inside] - x[row]) / h, y[inside], degree, w=weights[inside] ** 0.5, cov="unscaled"
        )
        assert fit.estimate[row] == pytest.approx(theta[-1], abs=1e-6 * fit.std[row])
        assert fit.std[row] == pytest.approx(covariance[-1, -1] ** 0.5, rel=1e-6)


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_an_empty_polytope_gives_the_least_violation_and_says_so(degree):
    x, y = sample("uniform", 300, degree, 7)
    y[150] += 6
    fit = lb.regress(x, y, noise=known("uniform"), method=lb.Window(0.3, degree))
    np.testing.assert_array_equal(fit.violated, brute_force.window(x, x[150], 0.3))
    inside = brute_force.window(x, x[140], 0.3)
    design = np.vander((x[inside] - x[140]) / 0.3, degree + 1, increasing=True)
    _, least = brute_force.least_violation(design, y[inside], 1.0)
    worst = np.abs(y[inside] - design @ fit.coefficients(x[140])).max()
    assert worst == pytest.approx(1 + least, abs=1e-7)
    assert "violated" in repr(fit)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_a_result_depends_on_its_window_alone(law, degree):
    x, y = sample(law, 3000, degree, 8)
    fit = lb.regress(x, y, noise=known(law), method=lb.Window(0.2, degree))
    rows = np.arange(5, 3000, 331)
    alone = [fit.predict(x[row]) for row in rows]
    np.testing.assert_array_less(np.abs(alone - fit.estimate[rows]), 1e-6 * fit.std[rows])


def test_the_window_is_closed_in_any_units():
    y = np.random.default_rng(9).standard_normal(200)
    means = np.convolve(y, np.ones(7) / 7, "valid")
    for step, start in [(1, 0), (0.1, 0), (1 / 3, -20), (1e-12, 0), (0.01, 2000)]:
        fit = lb.regress(start + step * np.arange(200), y, method=lb.Window(6 * step, 0))
        np.testing.assert_allclose(fit.estimate[3:-3], means, atol=1e-12)


@pytest.mark.parametrize("degree", [1, 2])
def test_a_ceiling_over_skewed_x(degree):
    rng = np.random.default_rng(11)
    x = np.sort(rng.lognormal(0, 1, 400))
    check("multiplicative_uniform", x, 3 * rng.uniform(size=400), x[-3], 4 * x[-1], degree)


def test_a_bound_on_a_polynomial_that_the_design_hardly_fixes():
    rng = np.random.default_rng(0)
    x = np.repeat([0.0, 1.0, 2.0], 10) + 0.01 * rng.uniform(size=30)
    y = rng.normal(3, 1, 30)
    fit = lb.regress(x, y, noise=known("gaussian"), method=lb.Window(1.5, bound=1e4))
    assert np.isfinite(fit.interval(np.linspace(0, 2, 41))).all()
    check("gaussian", x, y, 0.2, 1.5, 2, bound=1e4)


@pytest.mark.parametrize("law", ["uniform", "multiplicative_uniform", "exponential"])
@pytest.mark.parametrize("degree", [1, 2])
def test_interpolated_wide_windows_are_close_to_their_own_fits(law, degree):
    x, y = sample(law, 3000, degree, 9)
    # With a bound, however far, every window is fitted.
    fit, direct = (
        lb.regress(x, y, noise=known(law), method=lb.Window(0.4, degree, bound=bound))
        for bound in (None, 1e3)
    )
    apart = np.abs(fit.estimate - direct.estimate) / direct.std
    assert apart.mean() < 0.01 * degree
    assert np.quantile(apart, 0.99) < 0.03 * degree
    assert np.abs(fit.std / direct.std - 1).mean() < 0.02
    bands = np.abs(np.subtract(fit.interval(x[::30]), direct.interval(x[::30])))
    assert (bands / direct.std[::30]).mean() < 0.05


def test_the_two_sides_of_exponential_noise_mirror_each_other():
    x, y = sample("exponential", 800, 2, 0)
    floor, ceiling = (
        lb.regress(x, sign * y, noise=lb.noise.Exponential(1.0, side), method=lb.Window(0.5))
        for sign, side in [(1, "above"), (-1, "below")]
    )
    np.testing.assert_array_less(np.abs(floor.estimate + ceiling.estimate), 0.05 * floor.std)
    np.testing.assert_array_less(
        np.abs(floor.interval()[0] + ceiling.interval()[1]), 0.2 * floor.std
    )


@pytest.mark.parametrize("signal", ["blocks", "bumps"])
def test_a_ceiling_that_fits_badly_takes_its_likeliest_mode(signal):
    x, y, _ = problems.curve(signal, "multiplicative_uniform", 2000, scattered=True)
    fit = lb.regress(x, y, noise="multiplicative_uniform", method=lb.Window(0.5))
    for row in range(0, 2000, 40):
        inside = brute_force.window(x, x[row], 0.5)
        design = brute_force.powers(x[inside] - x[row], 2)
        # Every mode is a parabola through three rows, which is an upper facet of their lifted hull.
        facets = ConvexHull(np.c_[design[:, 1:], y[inside]]).equations
        facets = facets[facets[:, 2] > 1e-9]
        parabolas = -facets[:, [3, 0, 1]] / facets[:, [2]]
        costs = np.log(parabolas @ design.T).sum(1)
        likely = parabolas[costs < costs.min() + 3, 0]
        assert np.abs(likely - fit.estimate[row]).min() < 6 * fit.std[row]


@pytest.mark.parametrize("degree", [0, 1])
def test_a_band_far_thinner_than_the_rounding_of_a_reading(degree):
    x, y = [0, 1, 0, 0, 0], [5.4, 1.88e86, 6.5e38, 3, 0]
    fit = lb.regress(x, y, noise="uniform", method=lb.Window(4 if degree else 0.5, degree))
    assert np.isfinite([fit.std, *fit.interval()]).all()
    assert fit.estimate == pytest.approx(y, abs=1e-13 * max(y))
