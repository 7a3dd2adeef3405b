"""The chosen window, against a literal transcription of the rule."""

import numpy as np
import pytest

import brute_force
import calibrate
import lepski_scores
import locbayes as lb
import problems
from laws import LAWS, curve, draw, known

GAMMA = {"gaussian": 2, "uniform": 1, "multiplicative_uniform": 1}


def levels_at(law, x, y, centre, degree, m, bound):
    """(estimate, sd, count) for each window, or None where no polynomial fits."""
    levels = []
    for level in range(60):
        h = np.ptp(x) / 2**level
        inside = np.abs(x - centre) <= h / 2 * (1 + 1e-12)
        distinct = np.unique(x[inside]).size
        too_small = law == "multiplicative_uniform" and inside.sum() <= m * (degree + 3)
        if distinct <= degree or (too_small and level > 0):
            break
        # Without a bound the fit ignores h, so one wide window gives this level from its own rows.
        method = (
            lb.Window(4.0, degree, m) if bound is None else lb.Lepski(degree, np.inf, m, bound, h)
        )
        fit = lb.regress(x[inside], y[inside], noise=known(law), method=method, threads=1)
        row = np.flatnonzero(x[inside] == centre)[0]
        empty = fit.violated[row] or fit.bandwidth[row] < h
        levels.append(None if empty else (fit.estimate[row], fit.std[row], inside.sum()))
        if distinct == 1:
            break
    return levels


def chosen_index(fit, x):
    return np.rint(np.log2(np.ptp(x) / fit.bandwidth)).astype(int)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(
    ("degree", "m", "bound", "scattered"),
    [
        (0, 1, None, True),
        (1, 1, None, False),
        (1, 2, None, True),
        (2, 1, None, True),
        (0, 2, 15, False),
    ],
)
def test_a_given_rho_picks_the_literal_index(law, degree, m, bound, scattered):
    x, y, _ = curve(law, 150, degree, scattered=scattered)
    rows = np.arange(0, 150, 7)
    by_point = [levels_at(law, x, y, x[row], degree, m, bound) for row in rows]
    for rho in np.array([0.7, 2, 5]) * (8 if law == "multiplicative_uniform" else 1):

        def threshold(level, sd, count, rho=rho):
            return rho * ((1 + level * np.log(2)) / count) ** (1 / GAMMA[law])

        fit = lb.regress(x, y, noise=known(law), method=lb.Lepski(degree, rho, m, bound))
        expected = [brute_force.literal_index(levels, threshold) for levels in by_point]
        assert len(set(expected)) > 1
        np.testing.assert_array_equal(chosen_index(fit, x)[rows], expected)


def assert_literal(law, x, y, degree, rho, *, vaguest=np.inf, weights=None):
    """The calibrated rule at every point, with each level from one window that has no threshold."""

    def regress(method):
        return lb.regress(x, y, noise=known(law), method=method, weights=weights)

    gamma = 1 if law in calibrate.SHARP_LAWS else 2
    low, high, expected = np.full((3, x.size), [[-np.inf], [np.inf], [np.nan]])
    for level in range(x.size.bit_length() + 7, -1, -1):
        h = np.ptp(x) / 2**level
        counts = np.searchsorted(x, x + h / 2 + 1e-14) - np.searchsorted(x, x - h / 2 - 1e-14)
        exists = counts > (degree + 3 if law == "multiplicative_uniform" else degree)
        if not exists.any():
            continue
        single = regress(lb.Lepski(degree, np.inf, h_max=h))
        exists &= single.bandwidth == h
        expected[exists & (low <= single.estimate) & (single.estimate <= high)] = level
        reach = rho * single.std * (1 + level * np.log(2)) ** (1 / gamma)
        reach[~exists | (single.std > 1.001 * vaguest)] = np.inf
        low, high = np.fmax(low, single.estimate - reach), np.fmin(high, single.estimate + reach)
    np.testing.assert_array_equal(chosen_index(regress(lb.Lepski(degree)), x), expected)
    return np.unique(expected).size


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("scattered", [False, True])
def test_the_calibrated_rho_picks_the_literal_index_at_every_point(law, degree, scattered):
    x, y, _ = curve(law, 1500, 1, scattered=scattered)
    assert_literal(law, x, y, degree, TABLED_RHO[law][degree])


@pytest.mark.parametrize("law", calibrate.SHARP_LAWS)
@pytest.mark.parametrize("degree", [1, 2])
def test_shortcuts_pick_the_literal_index_where_most_windows_fit_badly(law, degree):
    x = np.sort(np.random.default_rng(1).uniform(size=1500))
    f = 20 + 16 * problems.SIGNALS["doppler"](x) + 8 * (x > 0.6)
    y = draw(law, f, np.random.default_rng(2))
    vaguest = y.max() if law == "multiplicative_uniform" else 1
    assert assert_literal(law, x, y, degree, TABLED_RHO[law][degree], vaguest=vaguest) > 4


LONG_DESIGNS = {
    # The ends of the windows fall on rows.
    "even": lambda rng: np.arange(2**15 + 1.0),
    "uneven": lambda rng: rng.uniform(size=40_000),
    "tied": lambda rng: rng.integers(30_000, size=40_000).astype(float),
    "clustered": lambda rng: np.append(rng.uniform(size=20_000), rng.normal(2, 0.1, 20_000)),
}


@pytest.mark.parametrize("design", LONG_DESIGNS)
@pytest.mark.parametrize("degree", range(4))
def test_a_long_gaussian_series_gets_the_literal_index(design, degree):
    rng = np.random.default_rng(degree)
    x = np.sort(LONG_DESIGNS[design](rng))
    u = (x - x[0]) / np.ptp(x)
    weights = rng.uniform(0.3, 1, x.size) if design == "tied" else np.ones(x.size)
    y = 0.1 * 3**degree * np.sin(9 * u) + (u > 0.4) + rng.standard_normal(x.size) / weights**0.5
    # Blips of every length, each about as high as a threshold.
    for length in np.repeat(2 ** np.arange(10), 3):
        start = rng.integers(x.size)
        y[start : start + length] += 4.5 / length**0.5
    y[rng.integers(x.size, size=500)] = np.nan
    y[[0, -1]] = 0
    vaguest = weights[~np.isnan(y)].min() ** -0.5
    rho = TABLED_RHO["gaussian"][degree]
    assert assert_literal("gaussian", x, y, degree, rho, vaguest=vaguest, weights=weights) > 6


@pytest.mark.parametrize("law", ["student", "exponential", "poisson", "gamma", "binomial"])
def test_shortcuts_pick_the_literal_index_under_the_other_laws(law):
    x, y, _ = curve(law, 700, 2)
    rho = 2.11 if law == "exponential" else (1.25 if law == "gamma" else 1.15) * 1.39
    one_reading = {
        "student": 1.5**0.5,
        "exponential": 1,
        "poisson": y.max() ** 0.5,
        "gamma": y.max() / 2,
        "binomial": 12**-0.5,
    }[law]
    assert assert_literal(law, x, y, 1, rho, vaguest=one_reading) > 2


TABLED_RHO = {
    "gaussian": [1.49, 1.39, 1.46, 1.39],
    "uniform": [0.93, 1.07, 1.16],
    "multiplicative_uniform": [3.07, 2.11, 2.00],
    "exponential": [3.07, 2.11, 2.00],
}


@pytest.mark.parametrize("law", LAWS)
def test_the_tabled_rho_meets_the_propagation_condition(law):
    fits = calibrate.pure_noise(law, 1, 200)
    assert calibrate.calibrate(fits) == pytest.approx(TABLED_RHO[law][1], rel=0.1)


@pytest.mark.parametrize(
    ("law", "method", "c3"),
    [
        (lb.noise.Gaussian(3.0), lb.Lepski(0, "theory", m=2), 1 / (8 * 3.0**2)),
        (lb.noise.Uniform(0.5), lb.Lepski(0, "theory"), 1),
        (lb.noise.MultiplicativeUniform(), lb.Lepski(0, "theory", m=2, bound=4), 1 / (2 * 4)),
        (lb.noise.Exponential(3.0), lb.Lepski(0, "theory", m=2), 1 / (2 * 3)),
    ],
)
def test_the_theoretical_rho_of_a_constant(law, method, c3):
    gamma = 2 if isinstance(law, lb.noise.Gaussian) else 1
    rho = (2 ** (3 * gamma + 1) * (2 * gamma + 4) / (c3 * gamma)) ** (1 / gamma)
    y = np.random.default_rng(0).uniform(0, 1, 50)
    assert lb.regress(np.arange(50), y, noise=law, method=method).method.rho == pytest.approx(rho)


def test_the_theoretical_rho_grows_with_the_least_eigenvalue_of_the_design():
    x, y, _ = curve("uniform", 200)
    design = np.vander((x - (x[0] + x[-1]) / 2) / np.ptp(x), 3)
    c3 = np.linalg.eigvalsh(design.T @ design / 200)[0] / 3 / 2
    fit = lb.regress(x, y, noise=known("uniform"), method=lb.Lepski(2, "theory"))
    assert fit.method.rho == pytest.approx(2**4 * 6 * 3 / c3)


def test_an_outlier_under_uniform_noise_spoils_only_its_neighbours():
    x, y, f = curve("uniform", 2000, scattered=False)
    y[500] += 50
    fit = lb.regress(x, y, noise="uniform", method=lb.Lepski())
    assert not fit.violated.any()
    assert np.abs(fit.estimate - f)[~brute_force.window(x, x[500], 0.01)][:1100].max() < 0.7


@pytest.mark.parametrize("law", LAWS)
def test_defaults_beat_a_smoothing_spline(law):
    assert (
        lepski_scores.score(lepski_scores.errors(law, seeds=2)) < lepski_scores.SMOOTH_SPLINE[law]
    )


@pytest.mark.parametrize("seed", range(10))
def test_no_spikes_between_points_or_in_a_gap(seed):
    rng = np.random.default_rng(20 + seed)
    x = np.sort(rng.uniform(size=200))
    y = np.where(np.abs(x - 0.45) < 0.05, np.nan, np.sin(15 * x) + 0.3 * rng.standard_normal(200))
    fit = lb.regress(x, y, method=lb.Lepski())
    assert np.abs(fit.predict(np.linspace(0, 1, 20_000))).max() < 2.5
