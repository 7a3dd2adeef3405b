"""Tilings on scattered points: what it returns, and what must not matter."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import locbayes as lb
from seeds import over_seeds

RNG = np.random.default_rng(0)
X = RNG.random((600, 2))
NEW = RNG.uniform(0.02, 0.98, (300, 2))
NOISE = RNG.standard_normal(600)


def hills(x):
    return np.sin(4 * x[:, 0]) * np.cos(3 * x[:, 1])


def terrace(x):
    return hills(x) + 2 * (x[:, 1] > 0.2 + 0.5 * x[:, 0])


Y = terrace(X) + 0.1 * NOISE


def mean_error(x, f, **options):
    """Under noise of sd 0.1, as a share of its variance."""

    def error(rng):
        return np.mean((lb.regress(x, rng.normal(f, 0.1), **options).estimate - f) ** 2)

    return over_seeds(30, error) / 0.1**2


@pytest.fixture(scope="module")
def fit():
    return lb.regress(X, Y)


def test_results_have_the_shapes_of_the_points(fit):
    assert fit.estimate.shape == fit.std.shape == fit.noise_sd.shape == (600,)
    assert fit.bandwidth.shape == (600, 2)
    assert ((fit.bandwidth > 0) & (fit.bandwidth <= 1)).all()
    assert fit.predict(NEW.reshape(10, 30, 2)).shape == (10, 30)
    assert fit.predict([0.5, 0.5]).shape == ()
    assert fit.predict(NEW, derivative=1).shape == (300, 2)
    assert fit.predict(np.empty((0, 2))).shape == (0,)
    assert not fit.violated.any()


def test_predictions_at_the_inputs_are_the_estimates(fit):
    np.testing.assert_allclose(fit.predict(X), fit.estimate, atol=1e-10)
    np.testing.assert_allclose(fit.interval(X), fit.interval(), atol=1e-7)
    low, high = fit.interval()
    assert (low < fit.estimate).all()
    assert (fit.estimate < high).all()


def test_outside_the_box_the_surface_keeps_its_edge_value(fit):
    assert fit.predict([5.0, 0.9]) == fit.predict([X[:, 0].max(), 0.9])
    gradient = fit.predict([5.0, 0.9], derivative=1)
    assert gradient[0] == 0
    assert gradient[1] != 0


def test_a_cliff_stays_sharp(fit):
    assert mean_error(X, terrace(X)) < 0.095
    assert np.mean(np.abs(fit.predict(NEW) - terrace(NEW)) > 0.3) < 0.02
    assert fit.noise.sd == pytest.approx(0.1, rel=0.1)


def test_a_smooth_surface_has_no_seams():
    smooth = lb.regress(X, hills(X) + 0.1 * NOISE)
    line = np.linspace([0.05, 0.1], [0.95, 0.8], 5000)
    assert np.abs(np.diff(smooth.predict(line))).max() < 2 * np.abs(np.diff(hills(line))).max()


def test_the_gradient_is_in_the_columns_own_units():
    x = np.column_stack([1000 * X[:, 0], np.exp(12 * X[:, 1])])
    gradient = lb.regress(x, 3 * X[:, 0] - X[:, 1] + 1e-3 * NOISE).predict(x, derivative=1)
    assert np.median(gradient[:, 0]) == pytest.approx(3e-3, rel=0.01)
    assert np.median(gradient[:, 1] * x[:, 1]) == pytest.approx(-1 / 12, rel=0.05)


def test_a_plane_comes_close_to_least_squares():
    design = np.column_stack([np.ones(600), X])
    weights = RNG.uniform(0.2, 5, 600)
    y = design @ [1, 5, -7] + 0.1 * NOISE / np.sqrt(weights)
    fit = lb.regress(X, y, noise=lb.noise.Gaussian(0.1), weights=weights)
    covariance = np.linalg.inv(design.T @ (weights[:, None] * design))
    sd = 0.1 * np.sqrt(np.einsum("ij,jk,ik->i", design, covariance, design))
    expected = design @ covariance @ design.T @ (weights * y)
    assert np.median(np.abs(fit.estimate - expected) / sd) < 0.5
    assert 0.9 < np.median(fit.std / sd) < 1.8


@pytest.mark.parametrize(
    ("n", "d", "limit"),
    [(30, 2, 1.35), (25, 4, 1.13), (50, 8, 1.12), (100, 16, 1.33), (400, 16, 1.35)],
)
def test_a_linear_table_costs_little_more_than_least_squares(n, d, limit):
    errors = []
    for rng in map(np.random.default_rng, range(20)):
        x = rng.standard_normal((n, d)) + rng.standard_normal((n, 1))
        f = x @ rng.standard_normal(d)
        y = f + 0.2 * f.std() * rng.standard_normal(n)
        design = np.column_stack([np.ones(n), x])
        plain = design @ np.linalg.lstsq(design, y, rcond=None)[0]
        errors.append([np.mean((e - f) ** 2) / f.var() for e in (lb.regress(x, y).estimate, plain)])
    own, least_squares = np.mean(errors, axis=0)
    assert own < limit * least_squares


@pytest.mark.parametrize(("d", "limit"), [(2, 0.058), (6, 0.088)])
def test_a_steep_slope_hides_no_ripple(d, limit):
    errors = []
    for rng in map(np.random.default_rng, range(40)):
        x = rng.random((200, d))
        f = 0.5 * np.sin(16 * x[:, 0]) + 30 * x.sum(axis=1)
        fit = lb.regress(x, f + 0.3 * rng.standard_normal(200))
        errors.append(np.mean((fit.estimate - f) ** 2) / 0.3**2)
    assert max(errors[:6]) < 0.2
    assert np.mean(errors) < limit


def test_the_surface_stays_near_the_readings_in_a_void():
    swings = []
    for rng in map(np.random.default_rng, range(10)):
        x = rng.random((400, 1)) + 0.05 * rng.standard_normal((400, 2))
        y = np.tanh(8 * (x[:, 0] - 0.8 * x[:, 1] - 0.1)) + 0.2 * rng.standard_normal(400)
        swings.append(np.abs(lb.regress(x, y).predict(NEW)).max() / np.abs(y).max())
    assert np.median(swings) < 1.6


@pytest.mark.parametrize(
    "truth",
    [
        lambda x: np.full(len(x), 7.0),
        lambda x: 2 * x[:, 0] - x[:, 1],
        lambda x: x[:, 0] ** 2 * x[:, 1],
        lambda x: 1.0 * (x[:, 0] > 0.4),
    ],
)
def test_noiseless_data_come_back(truth):
    fit = lb.regress(X, truth(X))
    np.testing.assert_allclose(fit.estimate, truth(X), atol=1e-5)
    assert str(fit.findings) in ("", "readings pile up at 0 and 1")


def test_a_few_enormous_weights_pin_the_surface_and_no_more():
    pinned = np.arange(600) < 3

    def error(rng):
        fit = lb.regress(X, rng.normal(hills(X), 0.1 * ~pinned), weights=np.where(pinned, 1e20, 1))
        assert np.abs(fit.estimate - hills(X))[pinned].max() < 1e-3
        return np.mean((fit.estimate - hills(X)) ** 2) / 0.1**2

    assert over_seeds(30, error) < 0.037


def test_a_line_in_a_skewed_column_reaches_its_tail():
    x = np.random.default_rng(4).lognormal(0, 1.5, (600, 3))
    fit = lb.regress(x, x.sum(axis=1) + 0.1 * NOISE)
    assert np.abs(fit.estimate - x.sum(axis=1)).max() < 0.5
    assert np.median(fit.predict(x, derivative=1)) == pytest.approx(1, rel=0.02)


def test_order_and_threads_do_not_matter():
    x = np.random.default_rng(1).random((9000, 3)).round(2)
    y = terrace(x) + 0.2 * np.random.default_rng(2).standard_normal(9000)
    expected = lb.regress(x, y, threads=1).estimate
    rows = RNG.permutation(9000)
    shuffled = lb.regress(x[rows][:, [2, 0, 1]], y[rows], threads=3)
    np.testing.assert_array_equal(shuffled.estimate, expected[rows])


@pytest.mark.parametrize(("scale", "offset"), [(1e150, 0), (1e-150, 0), (-3.7, 0), (1, 1e7)])
def test_units_do_not_matter(fit, scale, offset):
    units = np.array([abs(scale), 1e-3])
    moved = lb.regress(X * units + [0, offset * 1e-6], Y * scale + offset)
    np.testing.assert_allclose((moved.estimate - offset) / scale, fit.estimate, atol=1e-4)
    np.testing.assert_allclose(moved.bandwidth / units, fit.bandwidth, rtol=1e-2)


@pytest.mark.parametrize("law", ["student", "uniform", "exponential", "gamma"])
def test_units_do_not_matter_under_other_laws(law):
    expected = lb.regress(X, Y + 2, noise=law).estimate
    np.testing.assert_allclose(
        lb.regress(X, 1e5 * (Y + 2), noise=law).estimate, 1e5 * expected, rtol=1e-4
    )


def test_constant_and_repeated_columns_change_nothing(fit):
    padded = np.column_stack([np.full(600, 3.0), X, 2 * X[:, 1]])
    difference = lb.regress(padded, Y).estimate - fit.estimate
    assert np.sqrt(np.mean(difference**2)) < 0.03


def test_unobserved_rows_have_no_say(fit):
    x = np.vstack([X, NEW])
    gaps = lb.regress(x, np.r_[Y, np.full(300, np.nan)])
    weightless = lb.regress(x, np.r_[Y, np.full(300, 1e6)], weights=np.arange(900) < 600)
    for other in (gaps, weightless):
        np.testing.assert_allclose(other.estimate, np.r_[fit.estimate, fit.predict(NEW)], atol=1e-9)


def test_a_table_may_mix_types_and_is_read_by_name():
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.floor(X[:, 0] * 700), "D"),
            "income": np.exp(10 * X[:, 1]),
            "member": np.random.default_rng(1).random(600) < 0.3,
            "rooms": np.random.default_rng(2).integers(1, 6, 600),
        }
    )
    truth = hills(X) + table["member"] + 0.2 * table["rooms"]
    fit = lb.regress(table, truth + 0.1 * NOISE)
    assert mean_error(table, truth.to_numpy()) < 0.047
    np.testing.assert_allclose(fit.predict(table[table.columns[::-1]]), fit.estimate, atol=1e-9)


@pytest.mark.parametrize(("d", "limit"), [(5, 0.04), (32, 0.061)])
def test_idle_columns_cost_little(d, limit):
    x = np.random.default_rng(d).random((600, d))
    fit = lb.regress(x, hills(x) + x[:, 4] + 0.1 * NOISE)
    new = np.random.default_rng(0).random((500, d))

    def error(rng):
        predicted = lb.regress(x, rng.normal(hills(x) + x[:, 4], 0.1)).predict(new)
        return np.mean((predicted - hills(new) - new[:, 4]) ** 2) / 0.1**2

    assert over_seeds(20, error) < limit
    assert np.median(fit.bandwidth[:, 2]) > np.median(fit.bandwidth[:, 0])


def test_idle_columns_leave_a_cliff_sharp():
    errors = []
    for rng in map(np.random.default_rng, range(6)):
        x = rng.random((1000, 6))
        y = terrace(x) + 0.1 * rng.standard_normal(1000)
        errors.append(
            [np.mean((lb.regress(a, y).estimate - terrace(x)) ** 2) for a in (x, x[:, :2])]
        )
    with_idle, without = np.mean(errors, axis=0)
    assert with_idle < 1.5 * without


@pytest.mark.parametrize(
    "law",
    ["auto", "uniform", "student", "exponential", "multiplicative_uniform", "poisson", "gamma"],
)
def test_small_and_degenerate_samples_give_sound_results(law):
    rng = np.random.default_rng(3)
    for n in (2, 3, 7, 14, 31, 70):
        spread = rng.random((n, 4))
        for x in (spread, spread[:, :2], np.ones((n, 2)), spread[:, [0, 0]].round(), spread**30):
            for y in (rng.poisson(3, n), np.zeros(n), np.full(n, 2.0), np.arange(n) == 1):
                fit = lb.regress(x, y, noise=law)
                new = np.vstack([x, rng.random((5, x.shape[1]))])
                low, high = fit.interval(new)
                value = fit.predict(new)
                assert np.isfinite([low, value, high]).all(), (n, x, y)
                assert ((low <= value) & (value <= high)).all(), (n, x, y)
                assert np.isfinite(fit.bandwidth).all()
                assert np.abs(value).max() < 30 * (1 + y.max()), (n, x, y)


def test_one_column_is_a_curve():
    np.testing.assert_array_equal(lb.regress(X[:, :1], Y).estimate, lb.regress(X[:, 0], Y).estimate)


def test_local_methods_get_the_noise_and_not_the_slope():
    steep = 30 * hills(X) + 0.1 * NOISE
    for law in ("auto", "gaussian"):
        fit = lb.regress(X, steep, noise=law, method=lb.Window(0.4, degree=1))
        assert fit.noise.sd == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: lb.regress(np.ones((600, 201)), Y), "201 columns, and the limit is 200"),
        (lambda _: lb.regress(np.where(X > 0.99, np.inf, X), Y), "in column.*x must be finite"),
        (lambda _: lb.regress(X[1:], Y), "differ in length: 599 and 600"),
        (lambda _: lb.regress(X, Y, method=lb.Tilings(6)), "max_degree must be"),
        (lambda fit: fit.predict(np.ones((4, 3))), "must have 2 columns"),
        (lambda fit: fit.predict([0.5, np.nan]), "x must be finite"),
        (lambda fit: fit.predict(NEW, derivative=2), "derivative must be 0 or 1"),
        (lambda fit: fit.coefficients(NEW), "has no coefficients"),
        (lambda fit: fit.jumps(), "curves only"),
    ],
)
def test_refusals_name_the_cause(fit, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(fit)


def test_plots_show_the_surface_or_the_agreement():
    table = pd.DataFrame({"$east": X[:, 0], "north": X[:, 1]})
    ax = lb.regress(table, Y).plot(Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$east", "north")
    assert ax.collections[0].get_array().max() == pytest.approx(terrace(X).max(), abs=0.3)
    wide = lb.regress(table.assign(idle=RNG.random(600)), Y)
    ax = wide.plot(Figure().subplots())
    np.testing.assert_allclose(np.sort(ax.lines[0].get_xdata()), np.sort(wide.estimate), atol=1e-9)
