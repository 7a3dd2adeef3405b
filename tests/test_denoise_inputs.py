"""The arrays that `denoise` takes, and what its result offers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import locbayes as lb
from locbayes import noise
from scenes import noisy, scene

F = scene((60, 70))
Y = noisy(F + 30, 8).round().clip(0, 255)
STACK = noisy(
    np.sin(np.arange(200) / 20) + (np.arange(200) > 120) * np.c_[[3, 4, 5]], np.c_[[0.1, 0.2, 0.4]]
)


@pytest.fixture(scope="module")
def fit():
    return lb.denoise(Y)


@pytest.mark.parametrize(
    "held",
    [
        *(
            lambda y, kind=kind: y.astype(kind)
            for kind in ("u1", "u2", "i2", "i4", "u8", "f2", "f4", ">f8", object)
        ),
        np.asfortranarray,
        lambda y: y[::-1, ::-1].copy()[::-1, ::-1],
        lambda y: np.repeat(y, 3, axis=1)[:, ::3],
        lambda y: np.frombuffer(b"\0" + y.tobytes(), offset=1).reshape(y.shape),
        lambda y: y.tolist(),
        lambda y: y[:, None, :],
    ],
)
def test_the_way_that_it_is_held_changes_nothing(fit, held):
    np.testing.assert_array_equal(np.squeeze(lb.denoise(held(Y)).estimate), fit.estimate)


@pytest.mark.parametrize(("scale", "offset"), [(1e150, 0), (1e-150, 0), (-1, 0), (1, 1e12)])
@pytest.mark.parametrize("law", ["auto", "uniform", "student"])
def test_units_change_nothing(law, scale, offset):
    y = F + np.random.default_rng(0).uniform(-9, 9, F.shape)
    plain, moved = lb.denoise(y, noise=law), lb.denoise(y * scale + offset, noise=law)
    np.testing.assert_allclose((moved.estimate - offset) / scale, plain.estimate, atol=0.2)
    assert np.median(moved.std / abs(scale) / plain.std) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("scale", [1e150, 1e-150])
@pytest.mark.parametrize("law", ["gamma", "multiplicative_uniform"])
def test_units_change_nothing_where_the_noise_follows_f(law, scale):
    y = F * np.random.default_rng(0).uniform(size=F.shape)
    np.testing.assert_allclose(
        lb.denoise(y * scale, noise=law).estimate / scale,
        lb.denoise(y, noise=law).estimate,
        rtol=1e-3,
    )


def test_turning_the_picture_turns_the_estimate():
    def run(y):
        return lb.denoise(y, noise=noise.Gaussian(8)).estimate

    np.testing.assert_allclose(run(np.rot90(Y)), np.rot90(run(Y)), atol=0.1)


def test_threads_change_nothing():
    y = noisy(scene((300, 330)))
    one, three = (lb.denoise(y, threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.estimate, three.estimate)
    np.testing.assert_array_equal(one.std, three.std)


def test_nan_a_mask_and_weight_zero_agree():
    gone = np.random.default_rng(0).random(Y.shape) < 0.2
    junk = np.where(gone, 1e9, Y)
    before = junk.copy()
    wanted = lb.denoise(np.where(gone, np.nan, Y)).estimate
    np.testing.assert_array_equal(lb.denoise(np.ma.array(junk, mask=gone)).estimate, wanted)
    np.testing.assert_array_equal(lb.denoise(junk, weights=~gone).estimate, wanted)
    np.testing.assert_array_equal(junk, before)


@pytest.mark.parametrize(
    "f",
    [np.zeros((20, 20)), np.full((9, 40), 1e12), F, F > 100],
    ids=["zero", "constant", "scene", "mask"],
)
def test_noiseless_pictures_come_back(f):
    np.testing.assert_allclose(lb.denoise(f).estimate, f, atol=1e-3)


def test_a_range_beyond_single_precision_does_no_harm():
    f = np.where(np.arange(80) > 50, 1e13, 0) + np.zeros((64, 1))
    y = noisy(f, 1)
    misses = lb.denoise(y, noise=noise.Gaussian(1)).estimate - f
    assert misses[:, :40].std() < 0.1
    assert misses[:, 40:].std() < 1.05


LAWS = [
    "auto",
    "gaussian",
    "uniform",
    "student",
    "exponential",
    "poisson",
    "gamma",
    "multiplicative_uniform",
    noise.Binomial(9),
]


@pytest.mark.parametrize("law", LAWS, ids=str)
@pytest.mark.parametrize(
    "shape", [(2, 2), (2, 90), (3, 5), (17, 9), (2, 2, 2), (7, 2, 33)], ids=str
)
def test_small_and_odd_arrays_give_finite_ordered_results(law, shape):
    rng = np.random.default_rng(sum(shape))
    y = rng.integers(0, 10, shape).astype(float)
    sparse = np.where(rng.random(shape) < 0.8, np.nan, y)
    sparse.flat[:2] = 3, 5
    for array in (y, sparse, 0 * y):
        fit = lb.denoise(array, noise=law)
        low, high = fit.interval()
        assert np.isfinite([low, high, fit.bandwidth]).all()
        assert np.all((low <= fit.estimate) & (fit.estimate <= high))
        assert np.abs(fit.estimate).max() < 40


@pytest.mark.parametrize("law", ["auto", "gaussian", "poisson", "gamma", "uniform"])
@pytest.mark.parametrize(
    "shape", [(2, 2, 3), (1, 9, 2), (5, 40, 4), (33, 18, 7), (9, 8, 7, 2)], ids=str
)
def test_small_and_odd_channels_give_finite_ordered_results(law, shape):
    rng = np.random.default_rng(sum(shape))
    y = rng.integers(20, 30, shape).astype(float)
    sparse = np.where(rng.random(shape) < 0.6, np.nan, y)
    sparse[0, :2] = y[0, :2]
    for array in (y, sparse, y[..., :1] + 0 * y):
        fit = lb.denoise(array, noise=law, channel_axis=-1)
        low, high = fit.interval()
        assert np.isfinite([low, high, fit.bandwidth, *fit.interval(kind="reading")]).all()
        assert np.all((low <= fit.estimate) & (fit.estimate <= high))
        assert np.abs(fit.estimate - 25).max() < 20


def test_channels_have_their_own_noise():
    sd = np.array([4, 8, 16])
    y = noisy(F[..., None] + np.zeros(3), sd)
    y[5, 6, 2] = 1e4
    fit = lb.denoise(y, axes=(0, 1))
    np.testing.assert_allclose(fit.noise.sd, sd, rtol=0.1)
    apart = lb.denoise(np.moveaxis(y, 2, 0), axes=(1, 2))
    np.testing.assert_array_equal(apart.estimate[1], lb.denoise(y[..., 1]).estimate)
    assert fit.findings.outliers.tolist() == [np.ravel_multi_index((5, 6, 2), y.shape)]
    np.testing.assert_array_equal(fit.predict([[3, 4], [7, 8]]), fit.estimate[[3, 7], [4, 8]])


@pytest.mark.parametrize("method", [None, lb.Lepski(degree=1), lb.Window(15)], ids=str)
def test_along_one_axis_it_is_regress(method):
    x, points = np.arange(200), [3.5, 77]
    weights = np.linspace(1, 2, 200)
    fit = lb.denoise(STACK.T, axes=0, method=method, weights=weights[:, None])
    for k, y in enumerate(STACK):
        wanted = lb.regress(x, y, method=method, weights=weights)
        np.testing.assert_array_equal(
            lb.denoise(y, method=method, weights=weights).estimate, wanted.estimate
        )
        for name in ("estimate", "std", "bandwidth", "noise_sd", "violated"):
            np.testing.assert_array_equal(getattr(fit, name)[:, k], getattr(wanted, name))
        np.testing.assert_array_equal(
            fit.interval(level=0.8)[1][:, k], wanted.interval(level=0.8)[1]
        )
        np.testing.assert_array_equal(fit.predict(points, 1)[:, k], wanted.predict(points, 1))
        np.testing.assert_array_equal(fit.interval(points)[0][:, k], wanted.interval(points)[0])
    if method is None:
        assert fit.series(1).jumps().location.tolist() == [120.5]


def test_a_stack_too_large_to_keep_its_fits_answers_alike():
    y = np.random.default_rng(0).standard_normal((43, 100_000), np.float32)
    fit = lb.denoise(y, axes=1, noise="gaussian")
    wanted = lb.denoise(y[7], noise="gaussian")
    y[:] = 0
    np.testing.assert_array_equal(fit.std[7], wanted.std)


def test_each_series_gets_its_own_part_of_an_array_parameter():
    exposure = np.random.default_rng(0).integers(1, 9, (2, 50))
    counts = np.random.default_rng(1).poisson(3 * exposure)
    fit = lb.denoise(counts, axes=1, noise=noise.Poisson(exposure))
    wanted = lb.regress(np.arange(50), counts[1], noise=noise.Poisson(exposure[1]))
    np.testing.assert_array_equal(fit.estimate[1], wanted.estimate)


@pytest.mark.parametrize(
    "method", [lb.Window((5, 7), degree=1), lb.Lepski(degree=1), lb.Minimax(2, 0.5)], ids=str
)
def test_local_methods_get_the_cells_as_points(method):
    y = Y[:14, :17]
    cells = np.argwhere(np.ones_like(y))
    fit = lb.denoise(y, noise="gaussian", method=method)
    wanted = lb.regress(cells, y.ravel(), noise="gaussian", method=method)
    np.testing.assert_array_equal(fit.estimate.ravel(), wanted.estimate)
    np.testing.assert_array_equal(fit.coefficients([[4.5, 6]]), wanted.coefficients([[4.5, 6]]))
    np.testing.assert_allclose(fit.bandwidth.ravel(), np.sqrt(wanted.bandwidth.prod(axis=1)))


def test_local_methods_pass_over_an_axis_of_one_cell():
    row, wanted = (lb.denoise(y, method=lb.Window(9)) for y in (Y[:1], Y[0]))
    np.testing.assert_array_equal(row.predict([2.5])[0], wanted.predict([2.5]))


def test_predict_is_linear_between_cells(fit):
    corners = fit.estimate[10:12, 20:22]
    assert fit.predict([10.5, 20.5]) == pytest.approx(corners.mean())
    np.testing.assert_allclose(
        fit.predict([[10.5, 20.5]], 1), [[np.diff(corners, axis=k).mean() for k in (0, 1)]]
    )
    assert fit.predict([-5, 1e9]) == fit.estimate[0, -1]
    assert fit.interval([10, 20])[1] == fit.interval()[1][10, 20]


def test_windows_are_narrow_at_edges(fit):
    edge = np.abs(np.gradient(F)).max(axis=0) > 20
    assert np.median(fit.bandwidth[edge]) < 0.7 * np.median(fit.bandwidth)


def test_labels_come_back(fit):
    picture = xr.DataArray(np.stack([Y, Y]), {"v": np.arange(60) / 2}, ("t", "v", "u"), "depth")
    labelled = lb.denoise(picture, axes=("u", "v"), weights=xr.DataArray(np.ones(60), dims="v"))
    xr.testing.assert_identical(labelled.estimate, picture.copy(data=[fit.estimate] * 2))
    assert labelled.to_frame().index.names == ["t", "v", "u"]
    frame = pd.DataFrame(STACK.T, columns=list("abc"))
    assert lb.denoise(frame, axes=0).std.columns.tolist() == list("abc")
    assert lb.denoise(frame["b"]).estimate.name == "b"
    assert lb.denoise(frame[["b"]]).estimate.columns.tolist() == ["b"]
    assert fit.to_frame().loc[71, ["x0", "x1", "estimate"]].tolist() == [1, 1, fit.estimate[1, 1]]


@pytest.mark.parametrize(
    ("y", "options", "x"),
    [(Y // 100, {"noise": "poisson"}, [[2.5, 3]]), (STACK, {"axes": 1}, [2.5])],
)
def test_a_pickle_answers_alike(y, options, x):
    fit = lb.denoise(y, **options)
    stored = pickle.loads(pickle.dumps(fit))
    assert repr(stored) == repr(fit)
    np.testing.assert_allclose(stored.interval(level=0.9), fit.interval(level=0.9), atol=1e-9)
    np.testing.assert_array_equal(stored.predict(x), fit.predict(x))


def test_it_shows_itself(fit):
    assert repr(fit).startswith("Fit of 60 × 70 cells")
    assert "Gaussian" in fit._repr_html_()
    np.testing.assert_array_equal(fit.plot(what="std").images[0].get_array(), fit.std)
    assert lb.denoise(np.dstack([Y] * 3), axes=(0, 1)).plot().images[0].get_array().shape == (
        60,
        70,
        3,
    )
    with pytest.raises(ValueError, match="read-only"):
        fit.estimate[0, 0] = 0


def spoilt(value):
    y = Y.copy()
    y[41, 67] = value
    return y


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (np.zeros((8, 8, 3)), {}, "colour: give axes"),
        (np.zeros((4, 8, 8)), {}, "first axis .* channel_axis=0"),
        (np.zeros((8, 8, 5)), {"channel_axis": 3}, "channel_axis is 3"),
        (np.zeros((8, 8, 5)), {"channel_axis": -1, "axes": (0, 2)}, "which is the channel_axis"),
        (Y[0], {"channel_axis": 0}, "only axis"),
        (Y, {"axes": 2}, "axes holds 2"),
        (Y, {"axes": (0, -2)}, "each once"),
        (Y, {"axes": "u"}, "unnamed"),
        (np.zeros((0, 4)), {}, "shape"),
        (3.0, {}, "one axis or more"),
        (np.zeros((2,) * 7), {}, "at most 6 axes"),
        (spoilt(np.inf), {}, r"array is inf at cell \(41, 67\)"),
        (spoilt(-1), {"noise": "gamma"}, "negative"),
        (spoilt(0.5), {"noise": "poisson"}, "whole counts"),
        (Y, {"noise": noise.Binomial(9)}, "exceeds trials"),
        (Y, {"noise": "poisson", "weights": 2 + 0 * Y}, "exposure"),
        (Y, {"weights": spoilt(-1)}, "weights is -1"),
        (Y, {"weights": np.ones(60)}, "weights has the shape"),
        (Y, {"noise": noise.Gaussian(spoilt(0))}, "sd must be positive.* it is 0"),
        (Y, {"noise": noise.Gaussian(-1)}, "sd must be positive"),
        (Y, {"method": lb.Tilings(9)}, "max_degree"),
        (np.stack([Y, np.nan * Y]), {"axes": (1, 2)}, r"array\[1, :, :\] has no observed cell"),
        (
            np.stack([Y[0], np.nan * Y[0]]),
            {"axes": 1},
            r"array\[1, :\] has no .* leave that series out",
        ),
        (pd.DataFrame(Y), {}, "DataFrame .* give axes=0"),
        (pl.DataFrame(Y), {}, "DataFrame .* give axes=0"),
    ],
)
def test_bad_input_is_named(array, options, message):
    with pytest.raises(ValueError, match=message):
        lb.denoise(array, **options)


def test_complex_numbers_are_refused():
    with pytest.raises(TypeError, match="real numbers"):
        lb.denoise(Y * 1j)
