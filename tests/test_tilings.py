"""Tilings through the public interface: exact cases, awkward data and the results' forms."""

from pathlib import Path

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import locbayes as lb
from laws import ADDITIVE, LAWS, curve, draw, known
from test_invariance import assert_same, positions, readings

DATA = Path(__file__).parents[1] / "examples" / "data"
SHAPES = {
    "constant": lambda x: 0 * x + 3.7,
    "line": lambda x: 1 - 2 * x,
    "parabola": lambda x: 5 * (x - 0.3) ** 2,
    "step": lambda x: 2.0 * (x > 0.47),
}


def test_it_is_the_default():
    x, y, _ = curve("gaussian", 50)
    assert lb.regress(x, y).method == lb.Tilings(max_degree=5)


@pytest.mark.parametrize("law", ADDITIVE)
@pytest.mark.parametrize("n", [12, 100, 50_000])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scattered", [False, True])
def test_noiseless_shapes_come_back_exactly(law, n, shape, scattered):
    x, _, _ = curve(law, n, scattered=scattered)
    fit = lb.regress(x, SHAPES[shape](x), noise=law)
    np.testing.assert_allclose(fit.estimate, SHAPES[shape](x), atol=1e-10)
    if shape != "step":
        between = np.linspace(x[0], x[-1], 77)
        np.testing.assert_allclose(fit.predict(between), SHAPES[shape](between), atol=1e-10)
    if n > 12:
        assert len(fit.jumps()) == (shape == "step")


def test_a_noiseless_parabola_has_exact_derivatives_in_any_unit():
    x = np.linspace(0, 3000, 40)
    fit = lb.regress(x, x**2)
    np.testing.assert_allclose(fit.predict(x, 1), 2 * x, atol=1e-6)
    np.testing.assert_allclose(fit.predict(x, 2), 2, rtol=1e-8)


def test_a_kink_is_no_jump():
    x = np.arange(100) / 100
    fit = lb.regress(x, abs(x - 0.4))
    np.testing.assert_allclose(fit.estimate, abs(x - 0.4), atol=1e-8)
    assert len(fit.jumps()) == 0


@pytest.mark.parametrize("law", LAWS)
def test_one_distinct_x_gives_the_posterior_of_a_constant(law):
    y = draw(law, np.full(400, 5.0), np.random.default_rng(0))
    fit = lb.regress(np.zeros(400), y, noise=known(law))
    mean, sd = {
        "gaussian": (y.mean(), 1 / 20),
        "uniform": ((y.min() + y.max()) / 2, (2 - np.ptp(y)) / 12**0.5),
        "multiplicative_uniform": (y.max() * (1 + 1 / 400), y.max() / 400),
    }[law]
    assert fit.estimate[0] == pytest.approx(mean, abs=0.2 * sd)
    assert fit.std[0] == pytest.approx(sd, rel=0.15)


@pytest.mark.parametrize("law", LAWS)
def test_pure_noise_gives_a_flat_line(law):
    rng = np.random.default_rng(0)
    fits = [lb.regress(range(500), draw(law, np.ones(500), rng), noise=law) for _ in range(40)]
    assert np.median([np.ptp(fit.estimate) for fit in fits]) < 0.07
    assert sum(len(fit.jumps()) for fit in fits) <= 1


@pytest.mark.parametrize("law", LAWS)
def test_a_smooth_curve_has_no_steps_and_a_usable_slope(law):
    x = np.sort(np.random.default_rng(1).uniform(size=3000))
    fit = lb.regress(x, draw(law, 6 + 3 * np.sin(7 * x), np.random.default_rng(2)), noise=law)
    fine = np.linspace(x[0], x[-1], 20_001)
    slope = fit.predict(fine, 1)
    np.testing.assert_allclose(np.gradient(fit.predict(fine), fine), slope, atol=0.02)
    np.testing.assert_allclose(np.gradient(slope, fine), fit.predict(fine, 2), atol=3)
    assert np.sqrt(np.mean((slope - 21 * np.cos(7 * fine)) ** 2)) < 0.1 * 21


def test_the_nile_drops_once():
    year, flow = np.loadtxt(DATA / "nile.csv", delimiter=",", skiprows=1, unpack=True)
    fit = lb.regress(year, flow)
    ((location, size, probability),) = fit.jumps()
    assert (location, size) == (1898.5, pytest.approx(-250, abs=30))
    assert 0.5 < probability <= 1
    assert np.ptp(fit.estimate[year <= 1898]) < 30
    assert np.ptp(fit.estimate[year >= 1899]) < 30


def test_co2_follows_the_seasons_and_bridges_a_gap():
    table = pd.read_csv(DATA / "co2.csv", parse_dates=["date"])
    hidden = table.date.between("1980-04-01", "1980-07-01")
    fit = lb.regress(table.date, table.co2.mask(hidden), periods=())
    error = fit.estimate - table.co2
    assert error[~hidden].std() < 0.35
    assert error[hidden].abs().max() < 1.2
    assert fit.std[hidden].max() > 1.5 * np.median(fit.std)
    assert len(fit.jumps()) == 0


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("gap", [0.5, 30, 1e9])
def test_a_gap_is_crossed_calmly_with_a_wide_band(law, gap):
    x = np.arange(400) / 200
    f = 3 + np.sin(5 * x)
    x[200:] += gap
    fit = lb.regress(x, draw(law, f, np.random.default_rng(0), 0.2), noise=law)
    assert np.sqrt(np.mean((fit.estimate - f) ** 2)) < 0.2
    across = np.linspace(x[199], x[200], 101)
    np.testing.assert_array_less(abs(fit.predict(across) - 3), 2.5)
    low, high = fit.interval(across[50])
    assert high - low > 4 * np.median(fit.std)


@pytest.mark.parametrize("law", ADDITIVE)
def test_an_enormous_outlier_harms_no_other_point(law):
    x, y, f = curve(law, 1000)
    y[300] = 1e12
    error = np.delete(lb.regress(x, y, noise=law).estimate - f, 300)
    assert np.abs(error).max() < 1


@pytest.mark.parametrize("law", ADDITIVE)
def test_weights_and_ties_are_used(law):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 400, 3000) / 400
    weights = 10 ** rng.uniform(-2, 2, x.size)
    y = draw(law, np.sin(7 * x), rng, weights**-0.5)
    fit = lb.regress(x, y, noise=law, weights=weights)
    # What a fit of 25 degrees of freedom would leave. Without the weights it is 100 times more.
    assert np.mean((fit.estimate - np.sin(7 * x)) ** 2) < 25 / weights.sum()
    assert next(iter(vars(fit.noise).values())) == pytest.approx(1, rel=0.08)


@pytest.mark.parametrize("law", ADDITIVE)
def test_a_given_noise_is_kept_and_an_estimated_one_is_close(law):
    x, y, _ = curve(law, 5000)
    assert lb.regress(x, y, noise=known(law, 1.25)).noise == known(law, 1.25)
    (size,) = vars(lb.regress(x, y, noise=law).noise).values()
    assert size == pytest.approx(1, rel=0.03 if law == "gaussian" else 0.01)


def test_windows_are_narrow_where_the_curve_has_detail():
    x = np.linspace(0, 100, 4000)
    y = 5 * np.sin(3 * x) * (x < 50) + np.random.default_rng(0).standard_normal(x.size)
    bandwidth = lb.regress(x, y, periods=()).bandwidth
    assert np.median(bandwidth[x < 45]) == pytest.approx(2.5, rel=0.5)
    assert np.median(bandwidth[x > 55]) > 15


def test_max_degree_limits_the_tiles():
    x, y, _ = curve("gaussian", 2000)
    widths = [np.median(lb.regress(x, y, method=lb.Tilings(k)).bandwidth) for k in (0, 1, 5)]
    assert widths == sorted(widths)
    assert widths[0] < widths[2] / 3


@pytest.mark.parametrize("law", LAWS)
def test_threads_change_no_bit_of_a_long_and_detailed_curve(law):
    x = np.arange(70_000.0)
    y = draw(law, 10 + 8 * np.sin(x / 40), np.random.default_rng(0))
    one, three = (lb.regress(x, y, noise=law, threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.estimate, three.estimate)
    np.testing.assert_array_equal(one.std, three.std)
    # The series is summed in several stretches, and their seams do not show.
    assert np.abs(one.estimate - 10 - 8 * np.sin(x / 40))[50:-50].max() < (
        1.2 if law in ADDITIVE else 7
    )


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("scattered", [False, True])
def test_units(law, scattered):
    x, y, _ = curve(law, 700, scattered=scattered)
    plain = lb.regress(x, y, noise=law)
    for scale in (1e-150, 1e-12, 7.0, 1e15, 1e150):
        assert_same(plain, lb.regress(x, scale * y, noise=law), scale=scale)
        other = lb.regress(scale * x, y, noise=law)
        assert_same(plain, other)
        np.testing.assert_allclose(other.bandwidth, scale * plain.bandwidth, rtol=1e-6)
    assert_same(plain, lb.regress(x + 2000, y, noise=law))
    if law in ADDITIVE:
        assert_same(plain, lb.regress(x, y - 1e6, noise=law), shift=-1e6, tolerance=1e-4)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(positions | st.floats(0, 1), readings), min_size=2, max_size=70),
    law=st.sampled_from(LAWS),
    max_degree=st.sampled_from([0, 2, 5]),
)
def test_any_finite_data_gives_a_finite_and_ordered_answer(rows, law, max_degree):
    x, y = np.array([*rows, (7.0, 1.0)]).T
    fit = lb.regress(x, y, noise=law, method=lb.Tilings(max_degree))
    np.testing.assert_array_equal(fit.predict(x), fit.estimate)
    points = np.concatenate([x, (x[1:] + x[:-1]) / 2])
    low, high = fit.interval(points)
    assert np.isfinite([low, high, fit.predict(points, 1)]).all()
    assert np.isfinite([fit.std, fit.bandwidth]).all()
    assert (low <= fit.predict(points)).all()
    assert (fit.predict(points) <= high).all()


@pytest.fixture
def two_steps():
    days = np.datetime64("2024-01-01") + np.arange(90)
    return days, np.repeat([0.0, 9, 4], 30) + np.random.default_rng(0).normal(0, 0.3, 90)


def test_the_table_of_jumps(two_steps):
    days, y = two_steps
    jumps = lb.regress(days[::-1], y[::-1]).jumps()
    np.testing.assert_array_equal(jumps.location, days[[30, 60]])
    np.testing.assert_allclose(jumps.size, [9, -5], atol=0.3)
    np.testing.assert_array_less(0.95, jumps["probability"])
    assert jumps[1].location == jumps[jumps.size < 0].location[0] == days[60]
    assert list(pd.DataFrame(jumps)) == ["location", "size", "probability"]
    assert "2024-01-31" in repr(jumps)
    assert repr(lb.regress(days, 0 * y).jumps()) == "No jumps"


def test_a_jump_in_a_ceiling_has_its_size_in_the_units_of_y():
    f = np.repeat([2e100, 8e100], 500)
    y = draw("multiplicative_uniform", f, np.random.default_rng(0))
    (jump,) = lb.regress(range(1000), y, noise="multiplicative_uniform").jumps()
    assert jump.location == pytest.approx(499.5, abs=2)
    assert jump.size == pytest.approx(6e100, rel=0.03)


def test_the_band_between_the_points_of_a_jump_holds_both_levels(two_steps):
    low, high = lb.regress(range(90), two_steps[1]).interval([29, 29.2, 30])
    np.testing.assert_allclose([low, high], [[0, 0, 9], [0, 9, 9]], atol=0.4)


def test_the_plot_marks_the_jumps(two_steps):
    ax = lb.regress(*two_steps).plot(matplotlib.figure.Figure().subplots())
    (marks,) = (drawn for drawn in ax.collections if drawn.get_label() == "jump")
    assert len(marks.get_segments()) == 2


def test_refusals():
    x, y, _ = curve("gaussian", 50)
    with pytest.raises(ValueError, match="max_degree must be between 0 and 5"):
        lb.regress(x, y, method=lb.Tilings(6))
    with pytest.raises(ValueError, match="derivative must be at most 3"):
        lb.regress(x, y).predict(x, 4)
    with pytest.raises(ValueError, match="one window for each point"):
        lb.regress(x, y).coefficients(x)
    with pytest.raises(ValueError, match="only Tilings looks for jumps"):
        lb.regress(x, y, method=lb.Lepski()).jumps()
