"""θ̂ on curves under the laws that have no closed form, against brute-force integration."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import brute_force
import locbayes as lb
from laws import GENERAL, curve, draw, in_range, known

TOLERANCE_IN_SD = 0.05


def sample(law, n, seed=0, shape=lambda x: 3 + 4 * x - 3 * x**2):
    rng = np.random.default_rng([seed, n])
    x = np.sort(rng.uniform(size=n))
    return x, draw(law, in_range(law, shape(x)), rng)


def check(law, x, y, centre, h, degree, *, m=1, bound=None, noise=None, scale=1.0, weights=None):
    draws = 16 if y.size < 200 else 15
    exact = brute_force.marginals(
        law, x, y, centre, h, degree, m=m, bound=bound, scale=scale, draws=draws
    )
    noise = noise or (lb.noise.Custom(law) if callable(law) else known(law))
    fit = lb.regress(x, y, noise=noise, method=lb.Window(h, degree, m, bound), weights=weights)
    theta = fit.coefficients(centre)
    np.testing.assert_array_less(np.abs(theta - exact.median), TOLERANCE_IN_SD * exact.sd)
    return fit, exact


@pytest.mark.parametrize("law", GENERAL)
@pytest.mark.parametrize(
    ("degree", "n", "m", "place"), [(0, 2, 1, 0), (1, 5, 1, 0.5), (2, 14, 2, 1), (3, 60, 1, 0.3)]
)
def test_medians_of_a_whole_sample(law, degree, n, m, place):
    x, y = sample(law, n)
    check(law, x, y, x[0] + place * np.ptp(x), 2.1, degree, m=m)


@pytest.mark.parametrize("law", GENERAL)
def test_a_wide_window_that_the_polynomial_does_not_fit(law):
    x, y = sample(law, 1500, shape=lambda x: 7 + 3 * np.sin(12 * x))
    fit, exact = check(law, x, y, x[850], 0.5, 2)
    assert fit.std[850] == pytest.approx(exact.sd[0], rel=0.07)
    assert fit.interval(x[850]) == pytest.approx((exact.low, exact.high), abs=0.2 * exact.sd[0])
    assert fit.predict(x[850]) == fit.estimate[850]


@pytest.mark.parametrize("law", GENERAL)
def test_a_binding_bound_is_honoured(law):
    x, y = sample(law, 50)
    free = lb.regress(x, y, noise=known(law), method=lb.Window(2.1, 1)).coefficients(0.5)
    fit, exact = check(law, x, y, 0.5, 2.1, 1, bound=np.abs(free).max())
    assert (np.abs(fit.coefficients(0.5) - free) > 0.2 * exact.sd).any()


@pytest.mark.parametrize(("law", "reading"), [("poisson", 0), ("binomial", 0), ("binomial", 3)])
@pytest.mark.parametrize(("n", "degree"), [(6, 1), (800, 2)])
def test_readings_that_are_all_at_an_end_of_their_range(law, reading, n, degree):
    x = np.linspace(0, 1, n)
    fit, _ = check(law, x, np.full(n, reading), 0.4, 0.9, degree)
    low, high = fit.interval(np.linspace(0, 1, 23))
    assert ((low >= 0) & (low < high) & (high <= (1 if law == "binomial" else np.inf))).all()


def test_a_rate_that_is_zero_over_part_of_the_window():
    x, y = sample("poisson", 900, shape=lambda x: 8 * np.maximum(x - 0.5, 0))
    check("poisson", x, y, 0.55, 0.8, 1)


def test_a_wide_parabola_slides_along_a_rate_of_zero_to_its_peak():
    rng = np.random.default_rng(1)
    x = rng.uniform(0.25, 0.75, 12000)
    y = rng.poisson(80 * np.maximum(x - 0.5, 0))
    fit = lb.regress(x, y, noise="poisson", method=lb.Window(0.4))
    for centre in (0.46, 0.48, 0.497):
        inside = brute_force.window(x, centre, 0.4)
        u, counts = (x[inside] - centre) / 0.4, y[inside]

        def loss(rate, counts=counts):
            return -brute_force.log_likelihood("poisson", counts, np.maximum(rate, 1e-9), 1.0)

        touching = optimize.minimize(
            lambda p, u=u: loss(p[0] * (u - p[1]) ** 2), [25, -0.2], method="Nelder-Mead"
        )
        assert loss(brute_force.powers(u, 2) @ fit.coefficients(centre)) < touching.fun + 2


def test_heavy_tails_in_small_windows_do_not_amplify_rounding():
    rng = np.random.default_rng(0)
    x, y, noise = rng.uniform(size=600), rng.standard_t(1.4, 600), lb.noise.Student(1.4, 1)
    plain, moved = (
        lb.regress(x + shift, y, noise=noise, method=lb.Lepski(2, np.inf, h_max=8 / 600))
        for shift in (0, 1313)
    )
    np.testing.assert_array_less(np.abs(moved.estimate - plain.estimate), 0.01 * plain.std)


def test_large_counts_beside_a_rate_of_zero():
    x, y = np.array([0, 0.01, 0.02, 0.5, 0.7, 1]), np.array([0, 0, 1, 23, 45, 54])
    check("poisson", x, y, 0.01, 2.1, 1)


def test_a_custom_density_whose_f_lies_far_from_its_readings():
    x, y = np.arange(12.0), np.random.default_rng(0).geometric(0.2, 12) + 1
    noise = lb.noise.Custom(stats.geom.logpmf)
    fit = lb.regress(x, y, noise=noise, method=lb.Window(30, 0))
    exact = stats.beta(1 + y.size, 1 + (y - 1).sum())
    assert fit.estimate == pytest.approx(exact.median(), abs=TOLERANCE_IN_SD * exact.std())


def test_a_constant_rate_with_exposures_has_a_gamma_posterior():
    exposure, y = np.array([0.5, 2, 7, 0.1]), np.array([0, 1, 3, 0])
    fit = lb.regress(range(4), y, noise=lb.noise.Poisson(exposure), method=lb.Window(9, 0))
    exact = stats.gamma(y.sum() + 1, scale=1 / exposure.sum())
    assert fit.estimate == pytest.approx(exact.median(), abs=0.01 * exact.std())


@pytest.mark.parametrize("law", ["student", "exponential"])
def test_weights_divide_the_scale_by_their_root(law):
    rng = np.random.default_rng(3)
    x, weights = np.sort(rng.uniform(size=60)), rng.uniform(0.2, 5, 60)
    y = draw(law, 2 + x, rng, weights**-0.5)
    check(law, x, y, 0.4, 2.1, 1, scale=weights**-0.5, weights=weights)


def test_readings_that_span_too_many_orders_of_magnitude_are_refused():
    with pytest.raises(ValueError, match="orders of magnitude"):
        lb.regress(range(17), [1.0] * 16 + [1e150], noise=known("gamma"), method=lb.Window(9, 0))


def laplace(y, f):
    return -np.abs(y - f)


def triangular(y, f):
    return np.log(2 - np.abs(y - f))


def negative_binomial(y, f):
    return np.where(f > 0, special.xlogy(y, f) - (y + 3) * np.log(3 + f), -np.inf)


@pytest.mark.parametrize(
    ("logpdf", "drawn"),
    [
        (laplace, lambda f, rng: rng.laplace(f)),
        (triangular, lambda f, rng: f + rng.triangular(-2, 0, 2, f.size)),
        (negative_binomial, lambda f, rng: rng.negative_binomial(3, 3 / (3 + f)).astype(float)),
    ],
)
@pytest.mark.parametrize(("n", "degree", "h"), [(9, 1, 2.1), (70, 2, 2.1), (700, 1, 0.8)])
def test_custom_densities_with_kinks_edges_and_limits(logpdf, drawn, n, degree, h):
    rng = np.random.default_rng(n)
    x = np.linspace(0, 1, n)
    check(logpdf, x, drawn(6 + 2 * x, rng), 0.45, h, degree)


@pytest.mark.parametrize("size", [0.5, 3, 1e6])
@pytest.mark.parametrize(("n", "degree"), [(20, 0), (80, 2), (600, 1)])
def test_negative_binomial_counts_with_exposures(size, n, degree):
    rng = np.random.default_rng(n)
    x, exposure = np.linspace(0, 1, n), rng.uniform(0.3, 3, n)
    counts = rng.negative_binomial(size, size / (size + exposure * (4 + 4 * x)))

    def logpdf(_, f):
        return counts * np.log(f) - (counts + size) * np.log1p(exposure * f / size)

    exact = brute_force.marginals(logpdf, x, counts / exposure, 0.45, 2.1, degree, draws=15)
    noise = lb.noise.NegativeBinomial(size, exposure)
    theta = lb.regress(x, counts, noise=noise, method=lb.Window(2.1, degree)).coefficients(0.45)
    np.testing.assert_array_less(np.abs(theta - exact.median), TOLERANCE_IN_SD * exact.sd)


def by_values(law):
    return lb.noise.Custom(lambda y, f: brute_force.log_likelihood(law, y[:, None], f[:, None], 1))


@pytest.mark.parametrize("law", ["uniform", "exponential", "multiplicative_uniform"])
@pytest.mark.parametrize(
    ("n", "degree", "h"), [(12, 0, 2.1), (12, 1, 2.1), (70, 2, 2.1), (700, 1, 0.8)]
)
def test_a_custom_density_with_a_sharp_edge(law, n, degree, h):
    check(
        law,
        *sample(law, n, shape=lambda x: 3 + x * (degree > 0)),
        0.45,
        h,
        degree,
        noise=by_values(law),
    )


@pytest.mark.parametrize(
    ("law", "gamma"),
    [
        ("uniform", 1),
        ("exponential", 1),
        ("multiplicative_uniform", 1),
        ("poisson", 2),
        ("binomial", 2),
        (triangular, 2),
    ],
)
def test_only_a_custom_density_that_jumps_to_zero_gets_the_faster_rate(law, gamma):
    x, y = sample("uniform" if callable(law) else law, 60)
    wide, narrow = (
        lb.regress(x, y, noise=by_values(law), method=lb.Minimax(1, constant)).method.h
        for constant in (0.1, 0.2)
    )
    assert np.log2(wide / narrow) == pytest.approx(gamma / (gamma + 1))


@pytest.mark.parametrize("degree", [0, 1])
def test_lepski_stops_short_of_windows_where_a_custom_ceiling_has_no_variance(degree):
    law = "multiplicative_uniform"
    x, y, f = curve(law, 400)
    fit = lb.regress(x, y, noise=by_values(law), method=lb.Lepski(degree))
    counts = (np.abs(x - x[:, None]) <= fit.bandwidth / 2).sum(0)
    assert counts.min() > degree + 3
    assert np.quantile(fit.estimate / f, 0.01) > 0.7


@pytest.mark.parametrize(("low", "high"), [(3, 3), (7, 6), (6, 8), (200, 203)])
def test_a_window_with_a_mode_on_either_side_of_a_jump(low, high):
    y = np.repeat([0.0, 14.0], [low, high]) + np.random.default_rng(low).standard_t(3, low + high)
    exact = brute_force.on_grid("student", y, np.linspace(-10, 24, 4000))
    fit = lb.regress(range(y.size), y, noise=known("student"), method=lb.Window(2 * y.size, 0))
    assert fit.estimate == pytest.approx(exact.median[0], abs=TOLERANCE_IN_SD * exact.sd[0])


@pytest.mark.parametrize("law", ["student", "poisson", "gamma"])
def test_a_constant_that_follows_a_trend(law):
    """The two ends of the window pull opposite ways, so together they seem to do nothing."""
    x, y = sample(law, 6000, shape=lambda x: 2 + 9 * x)
    fit = lb.regress(x, y, noise=known(law), method=lb.Window(0.3, 0))
    for row in range(100, 6000, 650):
        grid = fit.estimate[row] + fit.std[row] * np.linspace(-8, 8, 400)
        exact = brute_force.on_grid(law, y[brute_force.window(x, x[row], 0.3)], grid)
        assert fit.estimate[row] == pytest.approx(exact.median[0], abs=0.03 * exact.sd[0])


def test_no_far_node_takes_over_a_small_gamma_window():
    rng = np.random.default_rng(12)
    x, y = np.sort(rng.uniform(size=1500)), rng.gamma(2, 0.5, 1500)
    fit = lb.regress(x, y, noise=lb.noise.Gamma(2), method=lb.Lepski(2, np.inf, h_max=0.008))
    assert fit.estimate.max() < 2 * y.max()
    assert (fit.std > 0.1 * fit.estimate).all()


def test_a_wide_window_across_several_jumps_finds_its_best_mode():
    rng = np.random.default_rng(2500)
    x = rng.uniform(size=2500)
    y = (0.05 + 0.85 * (np.sin(25 * x**2) > 0) * x) / 0.03 + rng.standard_t(3, x.size)
    fit = lb.regress(x, y, noise=known("student"), method=lb.Window(0.5))
    for centre in (0.709, 0.809, 0.9425, 0.999):
        inside = brute_force.window(x, centre, 0.5)
        design, readings = brute_force.powers((x[inside] - centre) / 0.5, 2), y[inside]
        triples = rng.integers(readings.size, size=(200, 3))
        t = (np.linalg.pinv(design[triples]) @ readings[triples, None])[..., 0]
        outer = (design[:, :, None] * design[:, None]).reshape(-1, 9)
        for _ in range(30):
            weight = 1 / (3 + (readings - t @ design.T) ** 2)
            sums = (weight * readings) @ design
            t = np.linalg.solve((weight @ outer).reshape(-1, 3, 3), sums[..., None])[..., 0]
        found = np.vstack([fit.coefficients(centre), t])
        value = brute_force.log_likelihood("student", readings, found @ design.T, 1.0)
        assert value[0] > value.max() - 3


@pytest.mark.parametrize("law", ["student", "poisson", "binomial"])
def test_shortcuts_pick_the_literal_index(law):
    x = np.arange(1025.0)
    f = in_range(law, 6 + 3 * np.sin(x / 150) + 5 * (x > 600))
    y, options = draw(law, f, np.random.default_rng(4)), {"noise": known(law)}
    fit = lb.regress(x, y, method=lb.Lepski(1), **options)
    levels = [lb.regress(x, y, method=lb.Window(1024 / 2**k, 1), **options) for k in range(10)]
    noisiest = {"student": 1.5, "poisson": y.max(), "binomial": 1 / 12}[law] ** 0.5

    def threshold(level, sd, count):
        return (
            np.inf if sd > 1.001 * noisiest else 1.39 * 1.15 * sd * (1 + level * np.log(2)) ** 0.5
        )

    columns = [zip(single.estimate, single.std, y, strict=True) for single in levels]
    expected = [brute_force.literal_index(own, threshold) for own in zip(*columns, strict=True)]
    assert len(set(expected)) > 3
    np.testing.assert_array_equal(np.log2(1024 / fit.bandwidth), expected)


def test_a_bound_far_below_gamma_readings_holds_the_estimate():
    y = 1e150 * np.random.default_rng(0).gamma(4, 1, 40)
    fit = lb.regress(range(40), y, noise="gamma", method=lb.Window(20, 1, bound=0.5))
    assert fit.estimate == pytest.approx(0.5)
    assert np.isfinite(fit.std).all()
