"""Series in Python: what the calls take, return and refuse, and what their plots show."""

import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb
from locbayes._abscissa import Abscissa
from locbayes._cycles import shared_periods
from locbayes._plot_marks import thinned
from locbayes.sklearn import LocalBayesRegressor

X = np.arange(240.0)
NOISE = np.random.default_rng(0).normal(0, 0.3, 240)
STEP = np.sin(X / 40) + 4 * (X >= 100) + NOISE
SEASON = 3 * np.sin(2 * np.pi * X / 12)
SEASONAL = X / 50 + SEASON + NOISE
DAYS = pd.date_range("2025-01-01", periods=240, name="day")
POINTS = np.random.default_rng(1).uniform(0, 1, (240, 2))


@pytest.fixture(scope="module")
def step():
    return lb.regress(X, STEP)


def drawn(fit, **options):
    figure = Figure()
    axes = fit.plot(figure.subplots(), **options)
    figure.draw_without_rendering()
    return axes


def labelled(ax, label):
    (artist,) = (each for each in ax.get_children() if each.get_label() == label)
    return artist


@pytest.mark.parametrize("index", [DAYS, DAYS.to_period(), DAYS - DAYS[0], pd.Index(X**1.1)])
def test_a_series_alone_has_its_index_as_x(index):
    series = pd.Series(STEP, index, name="sales")
    expected = lb.regress(index, series).estimate
    pd.testing.assert_series_equal(lb.regress(series).estimate, expected)


def test_a_data_array_alone_has_its_coordinate_as_x(step):
    array = xr.DataArray(STEP, {"day": DAYS}, name="sales", attrs={"units": "kg"})
    fit = lb.regress(array)
    xr.testing.assert_identical(fit.trend, lb.regress(array["day"], array).trend)
    assert fit.interval(derivative=1)[0].attrs == {}
    assert_array_equal(lb.regress(xr.DataArray(STEP)).estimate, step.estimate)


@pytest.mark.parametrize(
    "alone",
    [
        STEP,
        pd.DataFrame({"x": X, "y": STEP}),
        xr.DataArray(POINTS),
        pd.Series(STEP, pd.MultiIndex.from_arrays([X, X])),
    ],
)
def test_anything_else_alone_is_refused(alone):
    with pytest.raises((TypeError, ValueError), match="y is missing"):
        lb.regress(alone)


@pytest.mark.parametrize(
    ("x", "periods", "cause"),
    [
        (X, 0, "periods must be positive"),
        (X, [12, np.nan], "periods must be positive"),
        (DAYS, "-7D", "periods must be positive"),
        (X, "7D", "periods must be a number in x's units"),
        (X, [[7, 12]], "periods must be a number"),
        (X, None, r"\(\) for none"),
        (X, True, r"\(\) for none"),
        (POINTS, 12, "periods are for curves only"),
    ],
)
def test_bad_periods_are_refused(x, periods, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        lb.regress(x, STEP, periods=periods)


@pytest.mark.parametrize("periods", ["auto", 12, [12.0], np.array([12, 12])])
def test_the_parts_add_up_and_are_labelled_like_the_estimate(periods):
    order = np.random.default_rng(0).permutation(240)
    fit = lb.regress(pd.Series(SEASONAL, X, name="sales").iloc[order], periods=periods)
    assert list(fit.cycles) == [pytest.approx(12, rel=0.002)]
    assert 12.1 in fit.cycles
    assert 12.3 not in fit.cycles
    pd.testing.assert_series_equal(fit.trend + fit.cycles[12], fit.estimate)
    assert_allclose(fit.cycles[12], SEASON[order], atol=0.4)
    assert "period 12" in repr(fit) or "period 11.9" in repr(fit)


@pytest.mark.parametrize("x", [X, POINTS])
def test_without_cycles_the_trend_is_the_estimate(x):
    fit = lb.regress(x, SEASONAL, periods=())
    assert fit.cycles == {}
    assert "cycles" not in repr(fit)
    assert_array_equal(fit.trend, fit.estimate)


def test_a_pickle_holds_its_parts_read_only_and_refits_with_its_periods():
    fit = lb.regress(X, SEASONAL, periods=[12, 31])
    restored = pickle.loads(pickle.dumps(fit))
    assert_array_equal(restored.trend, fit.trend)
    np.testing.assert_equal(dict(restored.cycles), dict(fit.cycles))
    assert restored._fitted is None
    for each in (fit, restored):
        assert not each.trend.flags.writeable
        assert not each.cycles[12].flags.writeable
    assert_array_equal(restored.predict(X + 100), fit.predict(X + 100))


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 cannot open the arrays of NumPy 2")
@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3"])
def test_fits_of_releases_before_cycles_have_none(release):
    stored = pickle.loads((Path(__file__).parent / "stored" / f"{release}.pickle").read_bytes())
    for fit in (result for result, _ in stored if isinstance(result, lb.Fit)):
        assert fit.cycles == {}
        assert_array_equal(fit.trend, fit.estimate)
        assert isinstance(fit, lb.GridFit) or fit._call.periods == ()


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda fit: fit.predict(X, kind="simultaneous"), "kind is 'simultaneous': give"),
        (lambda fit: fit.predict(X, 1, "reading"), "has no derivative"),
        (lambda fit: fit.interval(kind="reading", derivative=1), "has no derivative"),
        (lambda fit: fit.interval(kind="simultaneous", derivative=1), "has no derivative"),
        (lambda fit: fit.interval(derivative=-1), "derivative must be 0 or more"),
        (lambda fit: fit.interval(level=95, derivative=1), "level must lie between"),
        (lambda fit: fit.predict(X, per=2), "per is the unit of a derivative"),
        (lambda fit: fit.predict(X, 1, per=0), "per must be positive"),
        (lambda fit: fit.predict(X, 1, per="1D"), "per must be a number in x's units"),
        (lambda fit: fit.draws(X, 0), "n is the number of curves"),
        (lambda fit: fit.draws(X, 10**6), "over 100,000,000 values"),
        (lambda fit: fit.draws(X, 2, seed=-1), "seed is -1"),
        (lambda fit: fit.draws(X, 2, seed=0.5), "seed is 0.5"),
        (lambda fit: fit.plot(what="cycles"), "what is 'cycles'"),
        (lambda fit: fit.plot(Figure().subplots(5), "parts"), "ax holds 5 axes"),
    ],
)
def test_senseless_questions_are_refused(step, ask, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ask(step)


@pytest.mark.parametrize("options", [{"kind": "simultaneous"}, {"derivative": 1, "per": 10}])
def test_a_band_without_x_is_at_the_inputs(options):
    x = pd.Series(X[::-1])
    fit = lb.regress(x, STEP)
    for own, asked in zip(fit.interval(**options), fit.interval(x, **options), strict=True):
        pd.testing.assert_series_equal(own, asked)


def test_bands_of_each_kind_differ_as_they_should(step):
    assert np.ptp(step.interval(50, kind="simultaneous")) > 1.2 * np.ptp(step.interval(50))
    low, high = step.interval(50, derivative=1, per=40)
    assert low < np.cos(50 / 40) < high < low + 1.5


def test_draws_follow_the_posterior_and_the_seed(step):
    at = [200, 50]
    curves = step.draws(at, 500, seed=1)
    assert curves.shape == (500, 2)
    assert_allclose(curves.mean(axis=0), step.predict(at), atol=0.03)
    assert_allclose(curves.std(axis=0), step.std[at], rtol=0.3)
    assert_array_equal(step.draws(at, 500, seed=1), curves)
    generator = np.random.default_rng(1)
    assert_array_equal(step.draws(at, 500, generator), curves)
    assert (step.draws(at, 500, generator) != curves).all()


def test_changes_are_a_table_like_that_of_jumps():
    changes = lb.regress(pd.Series(4 * (X >= 100) + NOISE, DAYS)).changes()
    frame = pd.DataFrame(changes)
    assert list(frame) == ["location", "kind", "probability"]
    assert frame.iloc[:, :2].to_numpy().tolist() == [[DAYS[99] + pd.Timedelta("12h"), "level"]]
    rows = np.array([[1.5, 0, 0.9], [4.5, 1, 0.8], [7.5, 2, 0.7]])
    changes = pickle.loads(pickle.dumps(lb.Changes._from_rows(rows, Abscissa())))
    assert changes[1] == (4.5, "slope", 0.8)
    assert list(changes[changes["kind"] == "spread"]) == [(7.5, "spread", 0.7)]
    assert repr(changes).splitlines()[1].split() == ["1.5", "level", "0.90"]
    assert repr(changes[:0]) == "No changes"


def test_surfaces_and_pictures_refuse_what_is_for_curves():
    picture = lb.denoise(STEP.reshape(12, 20))
    assert picture.cycles == {}
    assert_array_equal(picture.trend, picture.estimate)
    for fit in (lb.regress(POINTS, STEP), picture):
        assert_array_equal(fit.predict(POINTS, kind="reading"), fit.predict(POINTS))
        for name, options in [
            ("changes", {}),
            ("draws", {"x": POINTS, "n": 2}),
            ("interval", {"kind": "simultaneous"}),
            ("interval", {"derivative": 1}),
            ("predict", {"x": POINTS, "derivative": 1, "per": 2}),
            ("plot", {"what": "parts"}),
        ]:
            with pytest.raises(ValueError, match=r"curve|two axes or more"):
                getattr(fit, name)(**options)


def test_a_stack_answers_as_its_series_do():
    fit = lb.denoise(np.column_stack([STEP, SEASONAL]), axes=0)
    one = fit.series(1)
    assert_array_equal(fit.predict(X, kind="reading")[:, 1], one.predict(X, kind="reading"))
    assert_array_equal(fit.predict(X, 1, per=7)[:, 1], 7 * one.predict(X, 1))
    for x in (None, [3, 300]):
        for options in ({"kind": "simultaneous"}, {"derivative": 1, "per": 7}):
            assert_array_equal(
                np.array(fit.interval(x, **options))[..., 1], one.interval(x, **options)
            )
    with pytest.raises(ValueError, match=r"series\(i\).changes\(\)"):
        fit.changes()


def test_a_stack_has_the_cycles_of_its_series():
    table = pd.DataFrame({"step": STEP, "up": SEASONAL, "down": NOISE[::-1] - SEASON})
    fit = lb.denoise(table, axes=0)
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        assert len(each.cycles) == 1
        assert_allclose(each.cycles[12], np.outer(SEASON, [0, 1, -1]), atol=0.4)
        pd.testing.assert_frame_equal(each.trend + each.cycles[12], each.estimate)
    assert_array_equal(each.predict(X + 100), fit.predict(X + 100))
    lazy = lb.denoise(da.from_array(table.to_numpy(), chunks=(240, 1)), axes=0)
    assert_allclose(lazy.trend.compute(), fit.trend)
    with pytest.raises(ValueError, match="estimate - trend"):
        _ = lazy.cycles


def test_nearly_equal_periods_of_a_stack_count_as_one():
    assert shared_periods([12.05, 7, 11.9, 12]) == {7: 7, 11.9: 12, 12: 12, 12.05: 12}


def test_the_estimator_passes_on_its_periods():
    assert LocalBayesRegressor(periods=12).fit(X[:, None], STEP).fit_._call.periods == (12,)


def test_style_goes_to_the_curve_and_a_label_is_one_entry(step):
    ax = drawn(step, c="green", label="mine", lw=3, alpha=0.5, ls="--")
    (line,), labels = ax.get_legend_handles_labels()
    assert labels == ["mine"]
    assert (line.get_color(), line.get_lw(), line.get_alpha()) == ("green", 3, 0.5)
    assert labelled(ax, "_95% band").get_facecolor()[0, 1] > 0.5


def test_outliers_are_marked_and_far_codes_leave_the_axis_alone():
    y = STEP.copy()
    y[[20, 70, 150, 151]], y[180] = -999, -0.5
    ax = drawn(lb.regress(X[::-1], y[::-1]))
    marks = {line.get_marker(): line.get_xdata().tolist() for line in ax.lines}
    assert (marks["v"], marks["x"]) == ([20, 70, 150, 151], [180])
    assert ax.get_ylim()[0] > -2


@pytest.mark.parametrize("law", [lb.noise.Poisson, lb.noise.Binomial])
def test_counts_are_drawn_as_rates_on_the_scale_of_the_curve(law):
    amount = np.where(X % 10 == 0, 1, 2000 + 5 * X).astype(int)
    y = np.random.default_rng(0).binomial(amount, 0.1)
    y[10] = 1
    ax = drawn(lb.regress(X, y, noise=law(amount)))
    assert 0.1 < ax.get_ylim()[1] < 0.2
    assert_allclose(np.median(labelled(ax, "data").get_offsets()[:, 1].data), 0.1, rtol=0.05)


def test_a_hundred_jumps_are_ticks():
    rng = np.random.default_rng(0)
    y = np.repeat(rng.normal(0, 30, 100), rng.integers(30, 90, 100))
    ax = drawn(lb.regress(np.arange(y.size), y + rng.normal(size=y.size)))
    marks = np.array(labelled(ax, "jump").get_segments())
    assert len(marks) > 50
    assert marks[..., 1].max() < 0.05


def test_thinning_loses_no_peak():
    x = np.arange(200_000.0)
    y = 9 * np.exp(-(((x - 77_777) / 4) ** 2)) + np.random.default_rng(0).normal(0, 0.1, x.size)
    fit = lb.regress(x, y)
    line = labelled(fit.plot(Figure().subplots()), "estimate").get_ydata()
    assert line.size <= 8000
    assert line.max() >= fit.estimate.max() > 8
    kept = thinned(x, y)
    assert {*np.argsort(y)[[0, -1]], 0, x.size - 1} <= set(kept)


@pytest.mark.parametrize("periods", [(), ("12D",)])
def test_parts_have_a_panel_each_with_names_as_text(periods):
    name = r"cost in $ \frac $"
    fit = lb.regress(pd.Series(SEASONAL, DAYS.rename(name), name=name), periods=periods)
    panels = drawn(fit, what="parts")
    names = ["trend", *["every 12 days"] * len(periods), "residuals"]
    assert [panel.get_ylabel() for panel in panels] == names
    for panel, part in zip(panels, [fit.trend, *fit.cycles.values()], strict=False):
        assert_array_equal(labelled(panel, panel.get_ylabel()).get_ydata(), part)
    assert_allclose(labelled(panels[-1], "data").get_ydata(), fit.residuals)
    assert (panels[0].get_title(), panels[-1].get_xlabel()) == (name, name)
