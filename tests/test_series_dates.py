"""Dates and durations as text, and the clocks by which cycles on dates run."""

import datetime
import pickle
import sys
from typing import NamedTuple
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb
from locbayes import _periods
from locbayes._abscissa import Abscissa
from locbayes._cycles import Cycles
from project import run

MONTH = 30.436875
YEAR = datetime.timedelta(12 * MONTH)
DAYS = pd.date_range("2025-01-01", periods=200)
PARIS = pd.date_range("2024-03-20", "2024-11-05", freq="h", tz="Europe/Paris")


def noise(size, sd=1.0):
    return np.random.default_rng(0).normal(0, sd, size)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture(scope="module")
def growth():
    return lb.regress(pd.Series(5.0 * np.arange(200) + noise(200), DAYS))


class Timed(NamedTuple):
    """A period as the core gets it."""

    abscissa: Abscissa
    length: float
    x: np.ndarray
    time: np.ndarray

    @property
    def days(self):
        return self.length / self.abscissa.length("1D", "")

    def turns(self, dates):
        """The number of cycles from the first of `dates` to each."""
        x = self.abscissa.floats(dates)
        time = x + np.interp(x, self.x, self.time - self.x) if self.x.size else x
        return (time - time[0]) / self.length


@pytest.fixture
def timed(monkeypatch):
    def periods_of(dates, periods):
        abscissa, x = Abscissa.read(dates)

        def record(length, knots, time):
            assert (np.diff(knots) > 0).all()
            assert (np.diff(time) > 0).all()
            return Timed(abscissa, length, np.array(knots), np.array(time))

        monkeypatch.setattr(_periods._core, "Period", record)
        lengths = _periods.read_periods(periods, abscissa, x)
        given, calendar = _periods.core_periods(lengths, abscissa, x)
        return calendar if given is None else given

    return periods_of


@pytest.mark.parametrize(
    ("text", "days"),
    [
        *[("1D", 1), ("D", 1), ("7d", 7), ("1W", 7), ("2 weeks", 14), ("365.25D", 365.25)],
        *[("12h", 0.5), ("90min", 1 / 16), ("1h30min", 1 / 16), (".5h", 1 / 48)],
        *[("1M", MONTH), ("1MS", MONTH), ("1mo", MONTH), ("1ms", 1 / 86_400_000)],
        *[("1Q", 3 * MONTH), ("1Y", 12 * MONTH), (np.timedelta64(1, "Y"), 12 * MONTH)],
        *[(pd.Timedelta("36h"), 1.5), (datetime.timedelta(2), 2), ("1000Y", 12_000 * MONTH)],
    ],
)
@pytest.mark.parametrize("unit", ["D", "ns"])
def test_a_duration_has_its_length_in_any_spelling(text, days, unit):
    abscissa, x = Abscissa.read(DAYS.to_numpy().astype(f"M8[{unit}]"))
    assert abscissa.length(text, "h") == pytest.approx(days * x[1], rel=1e-12)


@pytest.mark.parametrize("text", ["", "7", "weekly", "1D!", "1.D", "2025-01-01", "1B"])
def test_other_text_is_no_duration(text):
    with pytest.raises(ValueError, match=r"periods is .* not a duration: give a number and a unit"):
        lb.regress(DAYS, noise(200), periods=text)


def test_a_window_may_be_text():
    fits = (lb.regress(DAYS, noise(200), method=lb.Window(h)) for h in ("7D", pd.Timedelta("7D")))
    assert_array_equal(*(fit.estimate for fit in fits))


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-01",
        "2025-03",
        ["2025-03-01", "2025-03-02 12:00", "2025-03-03T01:02:03.5"],
        np.array(["2025-03-01"]),
        pd.Series(["2025-03-01", "2025-03-02"]),
        pl.Series(["2025-03-01"]),
        [pd.Timestamp("2025-03-01"), "2025-03-02"],
    ],
)
def test_points_may_be_text(growth, text):
    dates = pd.Timestamp(text) if isinstance(text, str) else list(map(pd.Timestamp, map(str, text)))
    assert_array_equal(growth.predict(text), growth.predict(dates))
    assert_array_equal(growth.interval(text), growth.interval(dates))


@pytest.mark.parametrize("text", ["01/03/2025", "20250301", "2025-02-30", "today", "", "7D"])
def test_text_that_is_no_iso_date_is_never_guessed(growth, text):
    with pytest.raises(ValueError, match=r"x holds .* not a date: write it as"):
        growth.predict(text)


@pytest.mark.parametrize("zone", [ZoneInfo("Europe/Paris"), dateutil.tz.gettz("Europe/Paris")])
def test_text_is_in_the_zone_of_the_data_unless_it_names_an_offset(zone, growth):
    hours = PARIS[240:340].tz_convert(zone)
    fit = lb.regress(hours, np.arange(100) + noise(100, 0.01))
    texts = ["2024-03-30", "2024-04-01", "2024-03-31T22:00Z", "2024-04-01 07:00+09:00"]
    assert_allclose(fit.predict(texts), [0, 47, 47, 47], atol=0.05)
    with pytest.raises(TypeError, match="time zone"):
        growth.predict("2025-03-01T00:00Z")


def test_the_data_may_be_iso_dates_and_points_on_durations_may_be_text(growth):
    y = growth.estimate.to_numpy() + noise(200)
    assert_allclose(lb.regress(DAYS.astype(str), y).estimate, lb.regress(DAYS, y).estimate)
    fit = lb.regress(DAYS - DAYS[10], y)
    assert_allclose(fit.predict(["-2D", "1W", "48h"]), fit.estimate[[8, 17, 12]])


def test_per_is_the_unit_of_a_derivative(growth):
    assert growth.predict("2025-03-01", derivative=1, per="1D") == pytest.approx(5, rel=0.01)
    assert growth.predict("2025-03-01", derivative=1, per="1Y") == pytest.approx(1826, rel=0.01)
    band = growth.interval("2025-03-01", derivative=1, per=pd.Timedelta("7D"))
    assert_allclose(band, 35, rtol=0.02)
    bowl = lb.regress(DAYS, np.arange(200) ** 2 + noise(200))
    assert bowl.predict("2025-03-01", derivative=2, per="1W") == pytest.approx(98, rel=0.05)


def test_text_needs_no_pandas():
    script = (
        "import sys, numpy as np, locbayes as lb;"
        "fit = lb.regress(np.arange('2025-01', '2025-03', dtype='M8[D]'), range(59), periods='1W');"
        "repr(fit), '7D' in fit.cycles, list(fit.cycles);"
        "print(fit.predict('2025-02-01', 1, per='1W').round(3), 'pandas' in sys.modules)"
    )
    assert run(sys.executable, "-c", script).split() == ["7.0", "False"]


def test_a_count_of_rows_is_no_period_on_dates():
    months = pd.date_range("2000-01-01", periods=60, freq="MS")
    for dates in (months, months.to_numpy().astype("M8[M]")):
        with pytest.raises(ValueError, match=r"periods holds 12, which counts the unit of x.*1Y"):
            lb.regress(dates, noise(60), periods=12)


def test_the_search_is_told_the_calendar(timed):
    assert_allclose([p.days for p in timed(DAYS, "auto")], [1 / 24, 1, 7, MONTH, 12 * MONTH])
    assert_allclose([p.days for p in timed(DAYS - DAYS[0], "auto")], [1 / 24, 1, 7])
    assert timed(np.arange(9), "auto") == []


@pytest.mark.parametrize(
    "zone",
    [
        *["Europe/Paris", "America/Sao_Paulo", "Australia/Lord_Howe", "Africa/Casablanca"],
        *["Pacific/Apia", "Asia/Kolkata", "UTC", "dateutil/America/New_York"],
    ],
)
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_day_follows_local_time_also_past_the_data(timed, zone, unit):
    hours = pd.date_range("2009-05-01", "2018-01-01", freq="h", tz=zone, unit=unit)
    day = timed(hours[:9000], "auto")[1]
    wall = hours.tz_localize(None)
    assert_allclose(day.turns(hours), (wall - wall[0]) / pd.Timedelta("1D"), rtol=0, atol=1e-6)


def test_a_tide_takes_no_notice_of_daylight_saving(timed):
    hour, half, tide, week = timed(PARIS, ["1W", "12.42h", "12h", "1h"])
    assert [period.x.size > 0 for period in (hour, half, tide, week)] == [False, True, False, True]


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Tokyo"])
def test_months_have_equal_length_on_daily_dates(timed, zone):
    month, quarter, year = timed(DAYS[17:].tz_localize(zone), ["1M", "1Q", "1Y"])
    starts = pd.date_range("2025-01-01", periods=120, freq="MS", tz=zone)
    assert_allclose(month.turns(starts), np.arange(120), atol=1e-9)
    assert_allclose(quarter.turns(starts), np.arange(120) / 3, atol=1e-9)
    assert_allclose(year.turns(starts), list((starts.date - starts.date[0]) / YEAR), atol=1e-9)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize(
    ("freq", "shift", "months"),
    [("MS", 0, 1), ("ME", 0, 1), ("MS", 14, 1), ("QS", 0, 3), ("QE", 0, 3), ("QS", 44, 3)],
)
@pytest.mark.parametrize("period", ["auto", "1Y", "365D", datetime.timedelta(365.2425)])
def test_a_year_is_twelve_equal_months_on_monthly_dates(timed, zone, freq, shift, months, period):
    dates = pd.date_range("2000-01-01", periods=72, freq=freq)
    dates = (dates + pd.DateOffset(months=shift // 30, days=shift % 30)).tz_localize(zone)
    year = timed(dates[np.r_[47:20:-1, 0:15, 3]], period)[-1]
    assert year.days == pytest.approx(12 * MONTH, rel=1e-12)
    assert_allclose(year.turns(dates), np.arange(72) * months / 12, atol=1e-9)


@pytest.mark.parametrize("freq", ["BME", "BMS"])
def test_business_days_at_the_ends_of_months_are_monthly(timed, freq):
    dates = pd.date_range("2000-01-01", periods=72, freq=freq)
    assert_allclose(timed(dates, "1Y")[0].turns(dates), np.arange(72) / 12, atol=1e-9)


def test_dates_four_weeks_apart_are_not_monthly(timed):
    assert timed(pd.date_range("2000-01-03", periods=12, freq="28D"), "1Y")[0].x.size == 0


def test_cycles_on_dates_are_found_by_any_duration():
    abscissa, x = Abscissa.read(DAYS)
    cycles = Cycles([x[1] * days for days in (0.5175, 7, 12 * MONTH)], abscissa, "abc".__getitem__)
    assert list(cycles) == [pd.Timedelta("12.42h"), pd.Timedelta("7D"), YEAR]
    assert list(cycles.values()) == ["a", "b", "c"]
    for week in ("7D", "1W", pd.Timedelta("7D"), np.timedelta64(1, "W"), datetime.timedelta(7.05)):
        assert week in cycles
        assert cycles[week] == "b"
    assert cycles["1Y"] == cycles["365D"] == "c"
    assert not any(key in cycles for key in ("12h", "8D", "often", None, 7, np.nan, pd.NaT))
    assert repr(cycles) == "Cycles: every 12.42 hours, every week, every year"
    with pytest.raises(KeyError, match="'1D': the fit has every 12"):
        cycles["1D"]


@pytest.mark.parametrize("periods", ["auto", "1D"])
def test_office_hours_keep_local_time(periods):
    f = 10.0 * ((PARIS.hour >= 9) & (PARIS.hour < 17))
    series = pd.Series(f + noise(f.size), PARIS)
    fit = lb.regress(series[:-400], periods=periods)
    assert list(fit.cycles) == [pd.Timedelta("1D")]
    assert "every day" in repr(fit)
    assert rms(fit.predict(PARIS) - f) < 0.3
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(PARIS), fit.predict(PARIS))


@pytest.mark.parametrize("freq", ["MS", "ME", "period"])
def test_december_peaks_in_december(freq):
    if freq == "period":
        dates = pd.period_range("2000-01", periods=144, freq="M")
    else:
        dates = pd.date_range("2000-01-01", periods=144, freq=freq)
    f = 50 + 20.0 * (dates.month == 12)
    fit = lb.regress(pd.Series(f + noise(144), dates)[:120])
    assert "1Y" in fit.cycles
    assert rms(fit.predict(dates[120:]) - f[120:]) < 1


@pytest.mark.parametrize("periods", ["auto", "7D"])
def test_business_days_have_a_weekly_cycle(periods):
    days = pd.bdate_range("2024-01-01", periods=300)
    f = np.array([8.0, 0, 1, 2, -5])[days.day_of_week]
    fit = lb.regress(pd.Series(f + noise(300), days)[:280], periods=periods)
    assert "7D" in fit.cycles
    assert rms(fit.predict(days) - f) < 0.4
