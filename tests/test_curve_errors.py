"""Draws, derivative bands and simultaneous bands."""

import numpy as np
import pytest
from scipy.signal import lfilter

import locbayes as lb


def draws(fit, x, count, seed=0):
    return fit.draws(x, count, seed)


def derivative_band(fit, x, order, level=0.95):
    return fit.interval(x, level, derivative=order)


def simultaneous_band(fit, x, level=0.95):
    return fit.interval(x, level, kind="simultaneous")


X = np.linspace(0, 1, 500)
GRID = np.linspace(0, 1, 101)
NOISES = ["gaussian", "poisson", "uniform", "varying", "correlated"]


def wave(x, order=0):
    return 10 * 13**order * np.sin(13 * x + 1 + order * np.pi / 2) + 20 * (order == 0)


def fit_wave(noise, seed, method=None):
    rng = np.random.default_rng(seed)
    normal = rng.normal(0, 3, X.size)
    y = {
        "gaussian": wave(X) + normal,
        "poisson": rng.poisson(wave(X)),
        "uniform": wave(X) + rng.uniform(-5, 5, X.size),
        "varying": wave(X) + normal * (0.3 + X),
        "correlated": wave(X) + lfilter([0.6], [1, -0.5], normal),
    }[noise]
    law = "auto" if noise in ("varying", "correlated") else noise
    return lb.regress(X, y, noise=law, method=method)


def holds(band, truth):
    return (band[0] <= truth) & (truth <= band[1])


@pytest.mark.parametrize("noise", NOISES)
def test_bands_hold_their_level(noise):
    fits = [fit_wave(noise, seed) for seed in range(100)]
    for order in (1, 2):
        held = np.array([holds(derivative_band(f, GRID, order), wave(GRID, order)) for f in fits])
        assert 0.92 < held.mean() < 0.993
        assert held[:, [0, 1, -2, -1]].mean() > 0.88
    assert np.mean([holds(simultaneous_band(f, GRID), wave(GRID)).all() for f in fits]) >= 0.92
    widths = [np.ptp(band, axis=0) for band in (simultaneous_band(fits[0], X), fits[0].interval())]
    assert 1.3 < np.mean(widths[0] / widths[1]) < (2.3 if noise in NOISES[2::2] else 1.7)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_window_has_the_derivative_band_of_least_squares(order):
    x = np.linspace(0, 1, 4001)
    y = np.random.default_rng(0).normal(size=x.size)
    fit = lb.regress(x, y, noise=lb.noise.Gaussian(1), method=lb.Window(0.2, degree=3))
    for at in (0, 0.04, 0.5, 1):
        design = np.vander(x[abs(x - at) <= 0.1] - at, 4, increasing=True)
        sd = np.sqrt(np.linalg.inv(design.T @ design)[order, order]) * [1, 1, 2, 6][order]
        assert np.ptp(derivative_band(fit, [at], order)) == pytest.approx(2 * 1.96 * sd, rel=0.02)


def test_a_window_holds_a_whole_parabola():
    def is_held(seed):
        y = X**2 + np.random.default_rng(seed).normal(size=X.size)
        fit = lb.regress(X, y, noise="gaussian", method=lb.Window(0.2))
        return holds(simultaneous_band(fit, X, 0.8), X**2).all()

    assert 0.75 < np.mean([is_held(seed) for seed in range(200)]) < 0.93


@pytest.mark.parametrize("method", [None, lb.Window(0.2), lb.Lepski()])
@pytest.mark.parametrize("noise", ["gaussian", "poisson"])
def test_draws_spread_as_the_band_does(noise, method):
    fit = fit_wave(noise, 0, method)
    low, high = fit.interval(GRID, 0.9)
    drawn = draws(fit, GRID, 3000)
    assert np.mean(drawn < low) == pytest.approx(0.05, abs=0.006)
    assert np.mean(drawn > high) == pytest.approx(0.05, abs=0.006)


def test_the_simultaneous_band_holds_its_share_of_the_draws():
    fit = fit_wave("gaussian", 0)
    held = holds(simultaneous_band(fit, X, 0.9), draws(fit, X, 3000)).all(axis=1)
    assert held.mean() == pytest.approx(0.9, abs=0.02)


def test_draws_keep_to_the_range():
    rng = np.random.default_rng(0)
    rates = draws(lb.regress(X, rng.poisson(3 * X**4), noise="poisson"), GRID, 200)
    shares = draws(lb.regress(X, rng.binomial(1, X**2), noise="binomial"), GRID, 200)
    assert rates.min() == shares.min() == 0
    assert shares.max() <= 1


def test_a_draw_depends_on_its_seed_alone():
    fit = fit_wave("gaussian", 0)
    x = np.linspace(0, 1, 10_001)
    some = [9000, 3, 5000, 5000]
    np.testing.assert_allclose(draws(fit, x[some], 2, 7), draws(fit, x, 5, 7)[:2, some], 1e-12)
    assert not np.isin(draws(fit, GRID, 5, 8), draws(fit, GRID, 5, 7)).any()


def test_the_generator_is_the_same_everywhere():
    fit = lb.regress(X, 0 * X, noise=lb.noise.Gaussian(1), method=lb.Window(0.2))
    scores = fit._core.draws(X[:1], 3, 1).ravel() / fit.std[0]
    np.testing.assert_allclose(scores, [0.12697, -1.76511, 1.07190], atol=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_draws_are_smooth_but_independent_across_a_jump(sign):
    fit = lb.regress(sign * X, 3 * (X > 0.4) + np.random.default_rng(0).normal(0, 0.2, X.size))
    correlation = np.corrcoef(draws(fit, sign * X[198:202], 4000).T)
    assert min(correlation[0, 1], correlation[2, 3]) > 0.98
    assert abs(correlation[1, 2]) < 0.05


def test_a_peak_and_an_area_get_error_bars_of_the_right_size():
    near = np.linspace(0.45, 0.6, 601)
    inside = GRID[20:70]
    errors, sds = [], []
    for seed in range(80):
        fit = fit_wave("gaussian", seed)
        peaks = near[draws(fit, near, 100, seed).argmax(axis=1)]
        areas = draws(fit, inside, 100, seed).sum(axis=1)
        errors.append([peaks.mean() - (2.5 * np.pi - 1) / 13, areas.mean() - wave(inside).sum()])
        sds.append([peaks.std(), areas.std()])
    ratio = np.sqrt(np.mean(np.square(sds), axis=0) / np.mean(np.square(errors), axis=0))
    assert np.all((ratio > 0.85) & (ratio < 1.4))


NOISY = wave(X) + np.random.default_rng(0).normal(size=X.size)
AWKWARD = {
    **{f"{n} points": (X[:n], NOISY[:n]) for n in (2, 3, 4, 5)},
    "constant": (X, 0 * X),
    "noiseless": (X, wave(X) + 9 * (X > 0.5)),
    "ties": (np.round(X * 3), NOISY),
    "gap": (X + 1e9 * (X > 0.5), NOISY),
    "adjacent floats": (1 + np.arange(X.size) * 2.0**-52, NOISY + 50 * (X > 0.5)),
    "tiny": (X * 1e-90, NOISY * 1e-300),
    "huge": (X * 1e90, NOISY * 1e300),
}


@pytest.mark.parametrize("method", [None, lb.Lepski(degree=1)])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_give_finite_results(case, method):
    x, y = AWKWARD[case]
    fit = lb.regress(x, y, method=method)
    at = np.append(x, np.linspace(x[0], x[-1], 50))
    assert np.isfinite(draws(fit, at, 3)).all()
    orders = (1,) if method else (1, 2, 3)
    for low, high in [simultaneous_band(fit, at), *(derivative_band(fit, at, k) for k in orders)]:
        assert np.isfinite([low, high]).all()
        assert np.all(low <= high)


def test_results_follow_the_units():
    fit = lb.regress(X, NOISY, noise="gaussian")
    scaled = lb.regress(X * 2.0**-70, NOISY * 2.0**40, noise="gaussian")
    at = GRID * 2.0**-70
    np.testing.assert_allclose(draws(scaled, at, 3), draws(fit, GRID, 3) * 2.0**40, 1e-6)
    widths = np.ptp(derivative_band(scaled, at, 2), 0), np.ptp(derivative_band(fit, GRID, 2), 0)
    np.testing.assert_allclose(widths[0], widths[1] * 2.0**180, 1e-5)


def test_no_points_give_no_values():
    fit = fit_wave("gaussian", 0)
    assert draws(fit, [], 3).size == derivative_band(fit, [], 1)[0].size == 0


def test_what_cannot_be_had_is_refused():
    with pytest.raises(ValueError, match="derivative"):
        derivative_band(fit_wave("gaussian", 0, lb.Window(0.2, degree=1)), GRID, 2)
    with pytest.raises(ValueError, match="level"):
        simultaneous_band(fit_wave("gaussian", 0), GRID, 1.5)
    points = np.random.default_rng(0).uniform(size=(50, 2))
    with pytest.raises(ValueError, match="curves only"):
        draws(lb.regress(points, points.sum(axis=1)), points[0], 1)
