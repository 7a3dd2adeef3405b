"""`denoise` on Dask arrays."""

from collections import Counter

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from dask.callbacks import Callback
from distributed import Client, LocalCluster

import locbayes as lb
from locbayes import noise
from scenes import error, noisy, scene

F = scene((330, 600))
Y = noisy(F)


def test_nothing_is_computed_until_asked():
    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        fit = lb.denoise(da.from_array(Y, 150))
        assert fit.estimate.chunks == fit.interval()[0].chunks == da.from_array(Y, 150).chunks
        assert "lazy" in repr(fit)
        assert "lazy" in fit._repr_html_()


def test_chunks_give_the_result_in_memory():
    wanted, fit = lb.denoise(Y), lb.denoise(da.from_array(Y, (150, 20)))
    estimate, std, high = dask.compute(fit.estimate, fit.std, fit.interval(level=0.9)[1])
    np.testing.assert_allclose(estimate, wanted.estimate, atol=0.01 * 15)
    np.testing.assert_allclose(std, wanted.std, atol=0.01 * 15)
    np.testing.assert_allclose(high, wanted.interval(level=0.9)[1], atol=0.02 * 15)
    assert fit.noise == wanted.noise


def test_channels_gaps_and_array_parameters_follow_their_chunks():
    exposure = np.linspace(1, 3, 600)
    counts = np.random.default_rng(0).poisson(F[:120, :, None] * exposure[:, None] / [10, 40])
    counts = np.ma.array(counts, mask=np.random.default_rng(1).random(counts.shape) < 0.1)
    weights = np.arange(120)[:, None, None] % 9 > 0
    options = {"noise": noise.Poisson(exposure[:, None]), "axes": (0, 1)}
    lazy = lb.denoise(
        da.from_array(counts, (120, 130, 1), asarray=False),
        weights=da.from_array(weights),
        **options,
    )
    np.testing.assert_allclose(
        lazy.estimate, lb.denoise(counts, weights=weights, **options).estimate, atol=0.03
    )


def test_the_chunks_held_at_once_do_not_grow_with_the_array():
    def most_held(side):
        held = []

        def count(key, result, graph, state, worker):
            held.append(
                sum(
                    np.size(value)
                    for value in state["cache"].values()
                    if isinstance(value, np.ndarray)
                )
            )

        estimate = lb.denoise(da.ones((128 * side,) * 2, chunks=128), noise="gaussian").estimate
        with Callback(posttask=count):
            estimate.sum().compute(scheduler="synchronous")
        return max(held)

    assert most_held(16) < 1.3 * most_held(8)


def test_a_blank_chunk_is_filled():
    y = Y.copy()
    y[:, 100:] = np.nan
    assert np.isfinite(lb.denoise(da.from_array(y, (330, 200))).estimate).all()


def test_a_volume_in_xarray():
    f = scene((30, 64, 40))
    y = noisy(f, 25)
    cube = xr.DataArray(y, {"z": np.arange(30)}, ("z", "v", "u"), "density").chunk({"v": 32})
    fit = lb.denoise(cube)
    assert fit.estimate.chunks == cube.chunks
    assert fit.estimate.name == "density"
    assert error(fit, f) == pytest.approx(error(lb.denoise(y), f), rel=0.02)


def test_a_long_curve_fades_between_chunks():
    x = np.arange(2**20 + 50_000)
    f = np.sin(x / 1500) + (x // 17_000) % 2
    y = noisy(f, 0.3)
    wanted, fit = lb.denoise(y), lb.denoise(da.from_array(y, 25_000))
    estimate = fit.estimate.compute()
    assert not np.array_equal(estimate, wanted.estimate)
    assert np.mean((estimate - f) ** 2) < 1.02 * error(wanted, f)
    assert np.abs(np.diff(estimate - f)[2**18 - 1 :: 2**18]).max() < 0.001
    assert fit.noise.sd == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize("law", ["auto", "poisson"])
def test_windows_may_be_longer_than_the_chunks(law):
    rng = np.random.default_rng(0)
    f = 5 + np.linspace(0, 1, 100_000)[:, None] * rng.uniform(-1, 1, 16)
    if law == "poisson":
        exposure = rng.uniform(1, 3, (len(f), 1))
        y, law = rng.poisson(exposure * f), noise.Poisson(exposure)
    else:
        y = np.where(rng.random(f.shape) < 0.1, np.nan, noisy(f, 1))
    fit = lb.denoise(da.from_array(y, (10_000, -1)), noise=law, axes=0)
    estimate, low, high = dask.compute(fit.estimate, *fit.interval())
    whole = lb.denoise(y, noise=law, axes=0)
    assert np.mean((estimate - f) ** 2) < 1.02 * error(whole, f)
    assert np.mean((low <= f) & (f <= high)) > 0.9
    assert np.mean(high - low) < 1.05 * np.diff(whole.interval(), axis=0).mean()


def test_a_chunk_is_read_at_most_four_times_besides_the_survey():
    reads = Counter()

    def read(block, block_id=None):
        reads[block_id] += 1
        return block

    array = da.ones((600, 600), chunks=100).map_blocks(read, meta=np.empty((0, 0)))
    lb.denoise(array, noise="gaussian").estimate.compute(scheduler="synchronous")
    assert max(reads.values()) <= 5


def test_whole_series_need_no_overlap():
    method = lb.Lepski(degree=1)
    lazy = lb.denoise(da.from_array(Y[:6], (2, -1)), axes=1, method=method)
    np.testing.assert_array_equal(lazy.estimate, lb.denoise(Y[:6], axes=1, method=method).estimate)
    with pytest.raises(ValueError, match="rechunk"):
        lb.denoise(da.from_array(Y, 100), method=method)
    with pytest.raises(ValueError, match="in memory"):
        lazy.predict([1.5])


def test_from_zarr_to_zarr_on_a_cluster(tmp_path):
    da.from_array(Y.astype(np.float32), (110, 200)).to_zarr(tmp_path / "in.zarr")
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        lb.denoise(da.from_zarr(tmp_path / "in.zarr")).estimate.to_zarr(tmp_path / "out.zarr")
        held = lb.denoise(da.from_zarr(tmp_path / "in.zarr").persist()).estimate.compute()
    wanted = lb.denoise(Y.astype(np.float32)).estimate
    np.testing.assert_allclose(held, wanted, atol=0.01 * 15)
    np.testing.assert_allclose(zarr.open(tmp_path / "out.zarr")[:], wanted, atol=0.01 * 15)
