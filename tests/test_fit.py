"""What a Fit offers."""

import gc
import threading

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import locbayes as lb
from laws import LAWS, curve, draw, known


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_intervals_cover_a_polynomial(law, degree):
    x, rng = np.linspace(0, 1, 4000), np.random.default_rng(degree)
    f = np.polyval([1, -1, 4][2 - degree :], x)
    fit = lb.regress(x, draw(law, f, rng), noise=known(law), method=lb.Window(0.015, degree))
    low, high = fit.interval(level=0.8)
    assert np.mean((low <= f) & (f <= high)) == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("law", LAWS)
def test_derivatives_are_in_the_units_of_x(law):
    x = np.linspace(10, 30, 5000)
    y = draw(law, 3 + (x - 18) ** 2 / 50, np.random.default_rng(0), 0.3)
    fit = lb.regress(x, y, noise=law, method=lb.Window(16))
    assert fit.predict([20, 22], derivative=1) == pytest.approx([0.08, 0.16], abs=0.01)
    assert fit.predict(20, derivative=2) == pytest.approx(0.04, abs=0.003)
    with pytest.raises(ValueError, match="derivative=3 needs"):
        fit.predict(20, derivative=3)


def test_shapes_follow_the_points():
    fit = lb.regress(*curve("gaussian", 50)[:2], method=lb.Lepski())
    assert fit.predict(0.5).shape == ()
    assert fit.predict([]).shape == (0,)
    assert fit.interval([[0.2], [0.1]])[0].shape == (2,)
    assert fit.coefficients(0.5).shape == (3,)
    np.testing.assert_allclose(fit.coefficients([0.7, 0.1])[1], fit.coefficients(0.1))


def test_bad_requests_are_named():
    fit = lb.regress(*curve("gaussian", 50)[:2])
    with pytest.raises(ValueError, match="level must lie between 0 and 1"):
        fit.interval(level=95)
    with pytest.raises(ValueError, match="x must be finite"):
        fit.predict([0.1, np.nan])
    with pytest.raises(ValueError, match="derivative must be 0 or more"):
        fit.predict(0.1, derivative=-1)


def test_results_are_read_only_and_outlive_the_fit():
    x, y, _ = curve("gaussian", 50_000)
    estimate = lb.regress(x, y).estimate
    copy = estimate.copy()
    gc.collect()
    lb.regress(x, -y)
    np.testing.assert_array_equal(estimate, copy)
    with pytest.raises(ValueError, match="read-only"):
        estimate[0] = 0


def test_other_threads_run_during_a_fit():
    x, y, _ = curve("multiplicative_uniform", 4000)
    options = {"noise": "multiplicative_uniform", "method": lb.Lepski(), "threads": 1}
    worker = threading.Thread(target=lb.regress, args=(x, y), kwargs=options)
    worker.start()
    turns = 0
    while worker.is_alive():
        worker.join(0.001)
        turns += 1
    assert turns > 10


def test_repr_names_the_law_and_the_method():
    text = repr(lb.regress(*curve("uniform", 80)[:2], noise="uniform", method=lb.Lepski(1)))
    assert "80 points" in text
    assert "Uniform(half_width=" in text
    assert "Lepski(degree=1" in text


def test_plot_shows_data_estimate_and_band_on_dates_with_names_as_text():
    _, y, _ = curve("gaussian", 60)
    x = pd.Series(pd.date_range("2020-01-01", periods=60), name="day")
    fit = lb.regress(x, pd.Series(y, name=r"cost in $ \frac $"), method=lb.Lepski())
    figure = Figure()
    ax = fit.plot(figure.subplots())
    figure.draw_without_rendering()
    data, estimate = ax.lines
    np.testing.assert_array_equal(data.get_xdata(), x)
    np.testing.assert_array_equal(data.get_ydata(), y)
    np.testing.assert_allclose(estimate.get_ydata(), fit.estimate)
    assert len(ax.collections) == 1
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("day", r"cost in $ \frac $")
