"""pandas, Polars and xarray in, and the same kind out."""

import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb

RNG = np.random.default_rng(0)
N = 60
X = np.arange(N, dtype=float)
Y = np.sin(X / 9) + 3 * (X >= 30) + RNG.normal(0, 0.2, N)
SE = RNG.uniform(0.5, 2, N)
KEYS = pd.Index([f"row {k}" for k in RNG.permutation(N)], name="key")
SHUFFLE = RNG.permutation(N)
PLAIN = lb.regress(X, Y)
# These hours cross a change of the clocks.
HOURS = pd.date_range("2024-03-30", periods=N, freq="h", tz="Europe/Paris", name="time")

KINDS = {
    "pandas": lambda values, name: pd.Series(values, KEYS, name=name),
    "polars": lambda values, name: pl.Series(name, values),
    "xarray": lambda values, name: xr.DataArray(values, {"key": KEYS}, ["key"], name),
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
each_indexed_kind = pytest.mark.parametrize("kind", [KINDS["pandas"], KINDS["xarray"]])


def assert_is(result, expected):
    assert type(result) is type(expected)
    assert result.name == expected.name
    assert result.identical(expected) if hasattr(result, "identical") else result.equals(expected)


def shuffled(labelled):
    return labelled.iloc[SHUFFLE] if isinstance(labelled, pd.Series) else labelled[SHUFFLE]


@each_kind
def test_a_fit_comes_in_the_kind_of_y(kind):
    fit = lb.regress(kind(X, "x"), kind(Y, "flow"))
    for name in ("estimate", "std", "bandwidth", "noise_sd", "violated"):
        assert_is(getattr(fit, name), kind(getattr(PLAIN, name), "flow"))
    for result, expected in zip(fit.interval(), PLAIN.interval(), strict=True):
        assert_is(result, kind(expected, "flow"))


@each_kind
def test_new_points_give_their_own_kind(kind):
    fit = lb.regress(X, pd.Series(Y, name="flow"))
    assert_is(fit.predict(kind(X / 2, "x")), kind(PLAIN.predict(X / 2), "flow"))
    assert_is(fit.interval(kind(X / 2, "x"))[1], kind(PLAIN.interval(X / 2)[1], "flow"))
    assert type(fit.predict([1, 2])) is np.ndarray


@each_kind
def test_shrinkage_comes_in_the_kind_of_the_data(kind):
    shrunk, plain = lb.shrink(kind(Y, "lift"), kind(SE, "se")), lb.shrink(Y, SE)
    for name in ("estimate", "raw", "std", "false_sign_rate"):
        assert_is(getattr(shrunk, name), kind(getattr(plain, name), "lift"))
    assert_is(shrunk.interval()[0], kind(plain.interval()[0], "lift"))
    assert_is(shrunk.prob_greater(1), kind(plain.prob_greater(1), "lift"))
    stein = lb.james_stein(kind(Y, "lift"))
    assert_is(stein.estimate, kind(lb.james_stein(Y).estimate, "lift"))
    assert "60 values" in repr(stein)
    for call in (lb.shrink_rates, lb.shrink_counts):
        assert_is(call(kind(X, "hits"), 80).estimate, kind(call(X, 80).estimate, "hits"))


@each_indexed_kind
def test_arguments_are_paired_by_label(kind):
    y, x, se = kind(Y, "y"), shuffled(kind(X, "x")), shuffled(kind(SE, "se"))
    pairs = [
        (lb.regress(x, y, weights=se), lb.regress(X, Y, weights=SE)),
        (
            lb.regress(x, y, noise=lb.noise.Gaussian(se)),
            lb.regress(X, Y, noise=lb.noise.Gaussian(SE)),
        ),
        (lb.shrink(y, se, covariates=x), lb.shrink(Y, SE, covariates=X)),
        (lb.james_stein(y, se, toward=x), lb.james_stein(Y, SE, toward=X)),
        (lb.shrink_counts(kind(X, "y"), se), lb.shrink_counts(X, SE)),
    ]
    for labelled, plain in pairs:
        assert_is(labelled.estimate, kind(plain.estimate, "y"))


@pytest.mark.parametrize("index", [np.arange(N) + 1, np.arange(N) // 2])
def test_labels_that_cannot_be_paired_are_refused(index):
    with pytest.raises(ValueError, match=r"index of x does not match.*x\.to_numpy"):
        lb.regress(pd.Series(X, index), pd.Series(Y))
    with pytest.raises(ValueError, match="index of se does not match"):
        lb.shrink(xr.DataArray(Y, {"k": np.arange(N)}), xr.DataArray(SE, {"k": index}))


def test_tables_are_paired_along_both_axes():
    values, errors = Y[:36].reshape(6, 6), SE[:36].reshape(6, 6)
    expected = lb.shrink(values, errors).estimate
    x, se = (pd.DataFrame(table, columns=list("abcdef")) for table in (values, errors))
    shrunk = lb.shrink(x, se.iloc[::-1, ::-1])
    assert shrunk.estimate.equals(pd.DataFrame(expected, columns=x.columns))
    assert shrunk.to_frame().loc[(2, "e"), "estimate"] == expected[2, 4]
    x, se = (xr.DataArray(table, dims=["gene", "tissue"]) for table in (values, errors))
    assert_array_equal(lb.shrink(x, se.T).estimate, expected)
    assert_array_equal(lb.shrink(x, se[:, 0]).estimate, lb.shrink(values, errors[:, :1]).estimate)
    with pytest.raises(ValueError, match="se has the dimensions"):
        lb.shrink(x, se.rename(gene="protein"))


def test_units_stay_with_results_in_them_and_packing_does_not():
    y = xr.DataArray(Y, {"x": X}, attrs={"units": "m"})
    y.encoding["dtype"] = "int16"
    fit = lb.regress(y.x, y)
    assert (fit.estimate.attrs, fit.bandwidth.attrs) == ({"units": "m"}, {})
    assert (fit.estimate.encoding, y.encoding) == ({}, {"dtype": "int16"})


@pytest.mark.parametrize(
    "times",
    [
        HOURS,
        HOURS.as_unit("s"),
        pd.Series(HOURS),
        pd.Series(HOURS).to_frame(),
        HOURS.to_pydatetime(),
        list(HOURS),
        pl.Series(HOURS.to_pydatetime().tolist()),
        xr.DataArray(Y, {"time": HOURS}).time,
        HOURS - HOURS[0],
        pl.Series((HOURS - HOURS[0]).to_numpy()),
        pl.Series(np.datetime64("2020-01-01") + np.arange(N).astype("m8[D]")),
        pd.period_range("2020-01-01", periods=N, freq="D"),
        pd.Series(X, dtype="Int64"),
        pd.Series(np.arange(N) + 17 * 10**17, dtype="Int64"),
        pd.Series(np.arange(N) + 17 * 10**17, dtype=object),
        pd.Series(X, dtype="category"),
    ],
)
def test_times_of_every_kind_work_as_x(times):
    fit = lb.regress(times, Y)
    assert_allclose(fit.estimate, PLAIN.estimate, atol=1e-9)
    assert_allclose(fit.predict(times[5:9]), PLAIN.estimate[5:9], atol=1e-9)
    assert len(fit.to_frame()) == N
    figure = Figure()
    fit.plot(figure.subplots())
    figure.draw_without_rendering()


def test_a_time_zone_is_kept_and_never_guessed():
    fit = lb.regress(HOURS, pd.Series(Y, HOURS))
    tokyo = HOURS.tz_convert("Asia/Tokyo")
    assert fit.predict(tokyo).index.equals(tokyo)
    assert_allclose(fit.predict(tokyo), fit.estimate)
    assert fit.predict(tokyo[7]) == pytest.approx(fit.estimate.iloc[7])
    (jump,) = fit.jumps()
    assert jump.location == HOURS[29] + pd.Timedelta("30min")
    assert jump.location.utcoffset() == datetime.timedelta(hours=2)
    for each in (fit, lb.regress(HOURS, Y)):
        assert pd.Index(each.to_frame().reset_index()["time"]).equals(HOURS)
    offset = HOURS.tz_convert(datetime.timezone(datetime.timedelta(hours=2)))
    for times in (HOURS, offset):
        assert lb.regress(times, pl.Series(Y)).to_frame()["time"].to_list() == list(HOURS)
    with pytest.raises(TypeError, match="time zone None, and the data Europe/Paris"):
        fit.predict(HOURS.tz_localize(None))
    with pytest.raises(TypeError, match="mixes times"):
        lb.regress([HOURS[0], datetime.datetime(2024, 4, 1)], [1, 2])


def test_axes_show_local_times_and_durations():
    ax = lb.regress(HOURS, Y).plot(Figure().subplots())
    midnight = datetime.datetime(2024, 3, 31, tzinfo=ZoneInfo("Europe/Paris"))
    assert np.isclose(ax.get_xticks(), midnight.timestamp() / 86400, rtol=0, atol=1e-6).any()
    ax = lb.regress(HOURS - HOURS[0], Y).plot(Figure().subplots())
    assert ax.get_xlabel() == "time (hours)"
    assert_allclose(ax.lines[0].get_xdata(), X)


@pytest.mark.parametrize(
    "column",
    [
        lambda values: pd.Series(values, dtype="Float64"),
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.Series(values, dtype="boolean"),
        lambda values: pd.Series([pd.NA if v is None else v for v in values]),
        pl.Series,
        lambda values: pl.Series(values).cast(pl.Boolean),
        lambda values: pl.Series(values).cast(pl.Decimal(5, 2)),
    ],
)
def test_a_null_is_a_row_that_was_not_observed(column):
    y = [None if k % 7 == 3 else int(value > 2) for k, value in enumerate(Y)]
    assert_array_equal(
        lb.regress(X, column(y)).estimate, lb.regress(X, np.array(y, float)).estimate
    )
    with pytest.raises(ValueError, match="x must be finite"):
        lb.regress(column(y), Y)


@each_kind
def test_frames_hold_the_data_and_the_results(kind):
    y = np.where(X == 5, np.nan, Y)[SHUFFLE]
    fit = lb.regress(kind(X[SHUFFLE], "day"), kind(y, "std"))
    frame = fit.to_frame(level=0.8)
    assert list(frame.columns) == ["day", "std_", "estimate", "std", "low", "high"]
    expected = [X[SHUFFLE], y, fit.estimate, fit.std, *fit.interval(level=0.8)]
    assert_array_equal(frame.to_numpy().T, expected)
    shrunk = lb.shrink(kind(Y, "lift"))
    table = shrunk.to_frame()
    assert list(table.columns) == ["raw", "estimate", "std", "low", "high", "false_sign_rate"]
    assert_array_equal(table["high"], shrunk.interval()[1])
    for each in (frame, table):
        assert (
            isinstance(each, pl.DataFrame) if kind is KINDS["polars"] else each.index.equals(KEYS)
        )


def test_dates_as_other_text_than_iso_are_refused_with_the_remedy():
    with pytest.raises(TypeError, match="to_datetime"):
        lb.regress(pd.Series(HOURS.strftime("%d-%m-%Y")), Y)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_table_of_new_points_is_read_by_name(table):
    frame = table({"y": Y, "dose": X})
    assert_array_equal(lb.regress(frame["dose"], frame["y"]).predict(frame), PLAIN.predict(X))


def test_a_frame_keeps_every_nanosecond():
    times = np.datetime64("2020-01-01", "ns") + np.arange(N) * np.timedelta64(10**16 + 1, "ns")
    assert_array_equal(lb.regress(times, Y).to_frame()["x"], times)


def test_the_notebook_view_keeps_text_as_text():
    name = "<script>&"
    for result in (lb.regress(HOURS, pd.Series(Y, name=name)), lb.shrink(pd.Series(Y, name=name))):
        html = result._repr_html_()
        assert "&lt;script&gt;&amp;" in html
        assert "<script>" not in html
        assert f"{result.estimate[0]:.6g}" in html


def test_repr_is_brief_about_arrays_and_gives_durations_a_unit():
    assert "hours wide" in repr(lb.regress(HOURS, Y, method=lb.Window(pd.Timedelta("20h"))))
    text = repr(lb.regress(X, Y, noise=lb.noise.Gaussian(np.linspace(0.1, 0.3, N))))
    assert "Gaussian(sd=0.1 to 0.3)" in text
