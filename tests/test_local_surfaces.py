"""Window, Minimax and Lepski in several dimensions."""

from itertools import compress

import numpy as np
import pytest

import brute_force
import locbayes as lb
from calibrate import SHARP_LAWS
from laws import GENERAL, LAWS, draw, in_range, known


def grid(*shape):
    return np.indices(shape, dtype=float).reshape(len(shape), -1).T


def scatter(n, dimensions, seed=0):
    return np.random.default_rng([seed, n]).uniform(size=(n, dimensions))


def readings(law, x, seed=0, *, tilt=1, step=0.0):
    u = x / np.ptp(x, axis=0)
    f = 5 + tilt * (2 * u[:, 0] - 1.5 * u[:, -1]) + step * (u.sum(1) > 1)
    return draw(law, in_range(law, f), np.random.default_rng(seed))


def check(law, x, y, centre, h, degree, *, bound=None, draws=15):
    exact = brute_force.marginals(law, x, y, centre, h, degree, bound=bound, draws=draws)
    fit = lb.regress(x, y, noise=known(law), method=lb.Window(h, degree, bound=bound))
    closed_form = degree == 0 and law in LAWS
    tolerance = np.array([1e-8]) if closed_form else 0.05 * exact.sd
    np.testing.assert_array_less(np.abs(fit.coefficients(centre) - exact.median), tolerance)
    return fit, exact


@pytest.mark.parametrize("law", LAWS + GENERAL)
@pytest.mark.parametrize("degree", [0, 1])
def test_medians_and_interval_of_a_wide_window(law, degree):
    x = scatter(900, 2) * [1, 1000]
    y = readings(law, x, tilt=degree)
    centre = np.array([0.6, 200])
    fit, exact = check(law, x, y, centre, (0.7, 900), degree, draws=15 if degree else 12)
    assert fit.interval(centre) == pytest.approx((exact.low, exact.high), abs=0.2 * exact.sd[0])
    np.testing.assert_array_equal(fit.bandwidth[0], (0.7, 900))


@pytest.mark.parametrize("law", [*LAWS, "student", "exponential", "poisson"])
def test_medians_of_a_quadratic(law):
    x = grid(6, 7)
    check(
        law, x, readings(law, x), np.array([2.0, 3.0]), 14, 2, draws=19 if law in SHARP_LAWS else 16
    )


@pytest.mark.parametrize("law", ["gaussian", "uniform", "poisson"])
def test_a_binding_bound_is_honoured(law):
    x = scatter(60, 2)
    y, centre = readings(law, x), np.array([0.5, 0.5])
    free = lb.regress(x, y, noise=known(law), method=lb.Window(2, 1)).predict(centre)
    fit, exact = check(law, x, y, centre, 2, 1, bound=float(free))
    assert free - fit.predict(centre) > 0.2 * exact.sd[0]


@pytest.mark.parametrize(
    ("x", "h", "degree"),
    [
        (grid(70, 50), (40, 22), 2),
        (grid(40, 40), 9, 3),
        (grid(14, 15, 16), 10, 2),
        (scatter(3000, 2), 0.5, 5),
        (scatter(600, 10), 1.8, 2),
    ],
)
def test_gaussian_windows_are_least_squares(x, h, degree):
    rng = np.random.default_rng(1)
    weights = rng.uniform(0.5, 2, len(x)) * (rng.uniform(size=len(x)) > 0.1)
    y = np.sin(x.sum(1)) + rng.standard_normal(len(x))
    fit = lb.regress(x, y, noise=known("gaussian"), method=lb.Window(h, degree), weights=weights)
    for row in np.flatnonzero(weights)[:: len(x) // 20]:
        inside = brute_force.window(x, x[row], fit.bandwidth[row])
        root = weights[inside] ** 0.5
        inverse = np.linalg.pinv(
            root[:, None] * brute_force.powers((x[inside] - x[row]) / fit.bandwidth[row], degree)
        )
        theta, sd = inverse @ (root * y[inside]), np.linalg.norm(inverse, axis=1)
        np.testing.assert_array_less(np.abs(fit.coefficients(x[row]) - theta), 1e-6 * sd)
        assert fit.std[row] == pytest.approx(sd[0], rel=1e-6)
        slopes = theta[1 : 1 + x.shape[1]] / fit.bandwidth[row]
        assert fit.predict(x[row], derivative=1) == pytest.approx(slopes, abs=1e-5)


def test_an_empty_polytope_gives_the_least_violation_and_says_so():
    x = grid(30, 30)
    y = readings("uniform", x)
    y[465] += 6
    fit = lb.regress(x, y, noise=known("uniform"), method=lb.Window(16, 1))
    np.testing.assert_array_equal(fit.violated, brute_force.window(x, x[465], 16))
    inside = brute_force.window(x, x[400], 16)
    design = brute_force.powers((x[inside] - x[400]) / 16, 1)
    _, least = brute_force.least_violation(design, y[inside], 1.0)
    worst = np.abs(y[inside] - design @ fit.coefficients(x[400])).max()
    assert worst == pytest.approx(1 + least, abs=1e-7)


@pytest.mark.parametrize(
    ("law", "degree", "rho"),
    [("gaussian", 2, 3.0), ("uniform", 1, 4.0), ("exponential", 0, 5.0), ("poisson", 1, 5.0)],
)
def test_lepski_picks_the_literal_index(law, degree, rho):
    x = scatter(900, 2) * [1, 50]
    y, spans = readings(law, x, step=4), np.ptp(x, axis=0)
    fit = lb.regress(x, y, noise=known(law), method=lb.Lepski(degree, rho))
    np.testing.assert_array_equal(fit.method.h_max, spans)
    rows, gamma = range(0, 900, 9), 2 if law in ("gaussian", "poisson") else 1
    by_point = [[] for _ in rows]
    for level in range(12):
        h = spans / 2**level
        windows = [x[brute_force.window(x, x[row], h)] for row in rows]
        size = brute_force.powers(x[:1], degree).size
        wanted = [
            len(w) >= size and not (r and r[-1] and r[-1][2] == 1)
            for w, r in zip(windows, by_point, strict=True)
        ]
        if not any(wanted):
            break
        single = lb.regress(x, y, noise=known(law), method=lb.Lepski(degree, np.inf, h_max=h))
        for row, window, levels in compress(zip(rows, windows, by_point, strict=True), wanted):
            fits = single.bandwidth[row, 0] == h[0]
            levels.append((single.estimate[row], single.std[row], len(window)) if fits else None)

    def threshold(level, sd, count):
        return rho * ((1 + level * np.log(2)) / count) ** (1 / gamma)

    expected = [brute_force.literal_index(levels, threshold) for levels in by_point]
    assert len(set(expected)) > 2
    np.testing.assert_array_equal(np.log2(spans / fit.bandwidth[rows])[:, 1], expected)


def test_rough_fits_of_wide_windows_pick_the_literal_index():
    x = grid(65, 65)
    y = readings("poisson", x, step=3)
    fit = lb.regress(x, y, noise="poisson", method=lb.Lepski(1))
    levels = [lb.regress(x, y, noise="poisson", method=lb.Window(64 / 2**k, 1)) for k in range(6)]

    def threshold(level, sd, count):
        z = 1.39 * 1.15 * 2**0.3
        return np.inf if sd > 1.001 * y.max() ** 0.5 else z * sd * (1 + level * np.log(2)) ** 0.5

    columns = [zip(single.estimate, single.std, y, strict=True) for single in levels]
    expected = [brute_force.literal_index(own, threshold) for own in zip(*columns, strict=True)]
    assert {0, 1, 2} <= set(expected)
    np.testing.assert_array_equal(np.log2(64 / fit.bandwidth[:, 0]), expected)


@pytest.mark.parametrize("dimensions", [1, 2])
@pytest.mark.parametrize("law", ["gaussian", "uniform", "poisson"])
def test_the_windows_kept_at_the_inputs_are_those_that_the_rule_picks(law, dimensions):
    x = scatter(300, dimensions) * [3, 70][:dimensions]
    # The diagonal step lies at the very end of a curve, so there is a second one inside.
    y = readings(law, x, step=9) + 9 * (x[:, 0] < 1)
    x, y[::7] = x.squeeze(), np.nan
    fit = lb.regress(x, y, noise=known(law), method=lb.Lepski(1))
    assert np.unique(fit.bandwidth).size > 2
    for ask in (lambda at: np.transpose(fit.interval(at)), fit.coefficients):
        np.testing.assert_allclose(ask(x)[1:], ask(x[1:]), rtol=1e-9)


def test_lepski_does_not_depend_on_the_units_of_a_column():
    x = scatter(500, 3)
    y = readings("gaussian", x, step=5)
    plain, scaled = (
        lb.regress(points, y, noise=known("gaussian"), method=lb.Lepski(1))
        for points in (x, x * [1e-150, 3, 1e150] + [0, 1e6, 0])
    )
    np.testing.assert_allclose(scaled.estimate, plain.estimate, atol=1e-6)


@pytest.mark.parametrize(("law", "gamma"), [("gaussian", 2), ("uniform", 1)])
def test_minimax_balances_bias_and_noise(law, gamma):
    x = scatter(400, 2) * [3, 5]
    fit = lb.regress(x, readings(law, x), noise=known(law, 1.5), method=lb.Minimax(2, 0.02))
    count = 400 * fit.method.h**2 / np.ptp(x, axis=0).prod()
    assert 0.02 * 2 * fit.method.h**2 == pytest.approx(1.5 * count ** (-1 / gamma))
    assert fit.method.degree == 1


def test_the_theoretical_rho_counts_the_dimensions():
    x = scatter(200, 2)
    design = brute_force.powers((x - (x.min(0) + x.max(0)) / 2) / np.ptp(x, axis=0), 1)
    c3 = np.linalg.eigvalsh(design.T @ design / 200)[0] / 3 / 2
    fit = lb.regress(
        x, readings("uniform", x), noise=known("uniform"), method=lb.Lepski(1, "theory")
    )
    assert fit.method.rho == pytest.approx(2**4 * (2 + 2 * 2 * 2) * 3 / c3)


@pytest.mark.parametrize(("shape", "degree"), [((4, 4, 4), 2), ((7, 7), 3)])
@pytest.mark.parametrize("law", ["uniform", "exponential", "binomial"])
def test_ten_coefficients(law, shape, degree):
    x = grid(*shape)
    f = in_range(law, 4 + x[:, 0] * x[:, 1] / 5)
    y = draw(law, f, np.random.default_rng(2))
    fit = lb.regress(x, y, noise=known(law), method=lb.Window(20, degree))
    assert fit.coefficients(x[0]).shape == (10,)
    assert np.sqrt(np.mean(((fit.estimate - f) / fit.std) ** 2)) < 2


def test_a_corner_with_too_few_points_is_widened():
    x = grid(9, 9)
    fit = lb.regress(x, x[:, 0] * x[:, 1], noise=known("gaussian"), method=lb.Window(2))
    assert fit.bandwidth[[0, 40], 0].tolist() == [4, 2]
    np.testing.assert_allclose(fit.estimate, x[:, 0] * x[:, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("x", "law", "method", "message"),
    [
        (grid(9, 9), "gaussian", lb.Window(1), "widen h"),
        (grid(9, 9), "gaussian", lb.Window((4, 4, 4)), "h holds 3 widths"),
        (grid(9, 9), "gaussian", lb.Lepski(h_max=(4, -1)), "h_max must be positive"),
        (grid(2, 40), "gaussian", lb.Lepski(), "do not determine"),
        (scatter(50, 1) * [1, 2], "gaussian", lb.Lepski(1), "follows from the others"),
        (scatter(400, 10), "gaussian", lb.Lepski(3), "286 coefficients"),
        (scatter(400, 5), "uniform", lb.Lepski(), "21 coefficients"),
    ],
)
def test_refusals(x, law, method, message):
    with pytest.raises(ValueError, match=message):
        lb.regress(x, np.ones(len(x)), noise=known(law), method=method)


@pytest.mark.parametrize("law", ["student", "poisson"])
@pytest.mark.parametrize("x", [scatter(12100, 2), grid(110, 110) / 110], ids=["strips", "table"])
def test_wide_windows_that_fit_badly_are_summed_closely(law, x):
    y = draw(law, 9 + 2 * np.sin(6 * x[:, 0] + 4 * x[:, 1]), np.random.default_rng(0))
    check(law, x, y, np.array([0.315, 0.875]), 0.5, 1, draws=13)


@pytest.mark.parametrize("row", [42, 112, 302, 473])
def test_a_ceiling_that_dives_toward_low_readings(row):
    """It has several modes. Above each pair of slopes the density falls about exponentially."""
    rng, law = np.random.default_rng(500), "multiplicative_uniform"
    x = rng.uniform(size=(500, 2))
    y = draw(law, 0.01 + 0.5 * np.exp(-(((x.mean(1) - 0.5) / 0.04) ** 2)), rng)
    inside = brute_force.window(x, x[row], 0.5)
    tilts = (grid(300, 300) / 50 - 3) @ (x[inside] - x[row]).T
    lowest = (y[inside] - tilts).max(1)
    f = lowest[:, None] + tilts
    log_mass = -np.log(f).sum(1) - np.log((1 / f).sum(1))
    fit = lb.regress(x, y, noise=law, method=lb.Window(0.5, 1))
    assert fit.estimate[row] == pytest.approx(lowest[log_mass.argmax()], abs=0.01)


def test_gamma_readings_and_points_that_are_worlds_apart():
    x = np.column_stack([[3.4e38, 0, 0, 2, 0, -8e-282, -1e12, 0], np.arange(8) * 0.618 % 1])
    fit = lb.regress(x, [0, 3, 2, 2, 3, 0, 2, 2.2e-308], noise="gamma", method=lb.Lepski(1))
    assert np.isfinite([fit.estimate, fit.std, *fit.interval()]).all()
