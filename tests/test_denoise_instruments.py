"""`denoise` on pictures as instruments deliver them: masked, clipped, processed and in channels."""

import io

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from PIL import Image
from scipy import ndimage, special
from skimage import data

import locbayes as lb
from locbayes import noise
from scenes import coverage, error, noisy, scene

GREY = data.camera()[60:220, 180:340].astype(float)
COLOUR = data.astronaut()[40:168, 150:294].astype(float)
ROWS, COLUMNS = np.indices(GREY.shape)
DISC = np.hypot(ROWS - 90, COLUMNS - 70) < 55


def squared(a, b):
    return np.mean((a - b) ** 2)


def smooth_field(rng, shape, width):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), width, axes=(0, 1))
    return field / field.std()


def as_jpeg(picture, quality):
    stored = io.BytesIO()
    Image.fromarray(picture.round().clip(0, 255).astype("u1")).save(stored, "JPEG", quality=quality)
    return np.array(Image.open(stored))


@pytest.mark.parametrize("code", [0, -9999])
@pytest.mark.parametrize("law", ["auto", "gaussian"])
def test_a_region_of_one_value_is_as_good_as_missing(law, code):
    y = noisy(GREY, 10)
    coded, missing = (lb.denoise(np.where(DISC, y, fill), noise=law) for fill in (code, np.nan))
    np.testing.assert_allclose(coded.estimate[DISC], missing.estimate[DISC], atol=1e-9)
    assert np.all(coded.estimate[~DISC] == code)
    assert coded.findings.codes == (code,)
    assert coded.findings.outliers.size == missing.findings.outliers.size


def test_clipped_highlights_do_not_hide_the_noise():
    f = 1.5 * GREY
    fit = lb.denoise(noisy(f, 6).round().clip(0, 255))
    assert np.median(fit.noise_sd[f < 230]) == pytest.approx(6, rel=0.15)
    assert error(fit, f.clip(0, 255)) < 0.6 * 6**2 * np.mean(f < 255)


@pytest.mark.parametrize("shape", [(128, 128), (97, 121)], ids=str)
@pytest.mark.parametrize("law", ["auto", "poisson"])
def test_a_raw_mosaic_does_as_well_as_its_planes(law, shape):
    gains = np.tile([[1.5, 3], [3, 1]], (64, 64))[: shape[0], : shape[1]]
    f = gains * scene(shape)
    y = np.random.default_rng(0).poisson(f)
    planes = [np.s_[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    apart = np.mean([error(lb.denoise(y[plane], noise=law), f[plane]) for plane in planes])
    assert error(lb.denoise(y, noise=law), f) < 1.1 * apart


def test_a_developed_photograph_gains():
    sites = (np.arange(256)[:, None] % 2 + np.arange(320) % 2)[..., None] == np.arange(3)
    light = 0.02 + 0.9 * (data.coffee()[:256, 100:420] / 255) ** 2.2

    def develop(raw):
        sums, counts = (ndimage.gaussian_filter(a * sites, (0.7, 0.7, 0)) for a in (raw, 1.0))
        return 255 * (sums / counts).clip(0, 1) ** (1 / 2.2)

    f, y = develop(light), as_jpeg(develop(np.random.default_rng(0).poisson(200 * light) / 200), 92)
    fit = lb.denoise(y, channel_axis=-1)
    assert error(fit, f) < 0.63 * squared(y, f)
    assert coverage(fit, f) > 0.8


@pytest.mark.parametrize("quality", [95, 85, 80])
def test_compression_does_not_hide_the_noise(quality):
    f = data.camera()[:200, 100:340].astype(float)
    y = as_jpeg(noisy(f, 10), quality)
    assert error(lb.denoise(y), f) < 1.12 * error(lb.denoise(y, noise=noise.Gaussian(10)), f)


def test_the_noise_found_hardly_changes_with_a_flip():
    y = GREY + 10 * smooth_field(np.random.default_rng(0), GREY.shape, 0.7)
    sds = [np.median(lb.denoise(each).noise_sd) for each in (y, y[::-1], y.T, y[3:, ::-1])]
    assert min(sds) > 9
    assert max(sds) < min(13, 1.2 * min(sds))


@pytest.mark.parametrize(
    ("law", "level"), [("auto", 0.03), ("poisson", 0.03), ("poisson", 0.5), ("gamma", 1)]
)
def test_the_light_of_a_star_field_is_kept(law, level):
    rng = np.random.default_rng(0)
    sky = np.maximum(data.hubble_deep_field()[300:492, 300:556, 1] - 10.0, 1)
    sky *= level / sky.mean()
    y = rng.exponential(sky) if law == "gamma" else rng.poisson(sky)
    estimate = lb.denoise(y, noise=law).estimate
    assert estimate.sum() == pytest.approx(y.sum(), rel=0.003)
    assert estimate[:, :128].sum() == pytest.approx(y[:, :128].sum(), rel=0.03)


def test_steep_shading_beats_a_blur():
    f = 1500 + 30_000 * np.exp(-((ROWS - 70) ** 2 + (COLUMNS - 90) ** 2) / 3000)
    y = np.random.default_rng(0).poisson(f).astype("u2")
    assert error(lb.denoise(y), f) < 0.64 * squared(ndimage.gaussian_filter(y * 1.0, 1.5), f)


def test_colours_gain_from_each_other():
    y = noisy(COLOUR, 25)
    fit = lb.denoise(y, axes=(0, 1))
    apart = lb.denoise(y.transpose(2, 0, 1), axes=(1, 2)).estimate.transpose(1, 2, 0)
    assert error(fit, COLOUR) < 0.7 * squared(apart, COLOUR)
    assert 0.9 < coverage(fit, COLOUR) < 0.995


@pytest.mark.parametrize(("photons", "limit"), [(0.002, 1.0001), (0.2, 0.8)])
@pytest.mark.parametrize("law", ["auto", "poisson"])
def test_channels_are_mixed_unless_counts_are_scarce(law, photons, limit):
    f = photons * COLOUR
    y = np.random.default_rng(0).poisson(f)
    apart = np.dstack([lb.denoise(y[..., k], noise=law).estimate for k in range(3)])
    assert error(lb.denoise(y, noise=law, axes=(0, 1)), f) < limit * squared(apart, f)


def test_the_place_of_the_channels_changes_nothing():
    y = noisy(COLOUR[:70, :80], 15)
    wanted = lb.denoise(y, axes=(0, 1), threads=1).estimate
    first = xr.DataArray(y.transpose(2, 0, 1), dims=("band", "v", "u"))
    np.testing.assert_array_equal(
        lb.denoise(first, channel_axis="band", threads=3).estimate, wanted.transpose(2, 0, 1)
    )
    stack = lb.denoise(np.stack([y[::-1], y]), axes=(1, 2), channel_axis=3)
    np.testing.assert_array_equal(stack.estimate[1], wanted)
    opaque = lb.denoise(np.dstack([y, np.full(y.shape[:2], 255)]), axes=(0, 1)).estimate
    np.testing.assert_array_equal(opaque[..., :3], wanted)
    assert np.all(opaque[..., 3] == 255)


def test_grey_in_three_channels_is_still_grey():
    y = noisy(GREY, 15)
    fit = lb.denoise(np.dstack([y] * 3), axes=(0, 1))
    assert error(fit, GREY[..., None]) < 1.08 * error(lb.denoise(y), GREY)


def test_gaps_in_one_channel_spare_the_others():
    y = noisy(COLOUR, 15)
    y[30:80, 40:100, 0] = np.nan
    y[np.random.default_rng(0).random(y.shape) < 0.05] = np.nan
    fit = lb.denoise(y, axes=(0, 1))
    green = lb.denoise(y[..., 1]).estimate
    hole = np.s_[30:80, 40:100]
    assert squared(fit.estimate[hole][..., 1], COLOUR[hole][..., 1]) < 1.15 * squared(
        green[hole], COLOUR[hole][..., 1]
    )
    assert np.median(fit.std[hole][..., 0]) > 1.5 * np.median(fit.std[hole][..., 1])


def test_chunks_of_a_colour_picture_agree():
    y = noisy(data.astronaut()[:96, :420].astype(float), 15)
    lazy = lb.denoise(da.from_array(y, (96, 105, 1)), channel_axis=2)
    fit = lb.denoise(y, channel_axis=2)
    assert np.sqrt(squared(lazy.residuals.compute(), fit.residuals)) < 0.003 * 15


def test_a_chunk_of_three_series_is_not_colour():
    y = noisy(np.dstack([GREY[:40, :40]] * 6), 15)
    lazy = lb.denoise(da.from_array(y, (40, 40, 3)), axes=(0, 1))
    np.testing.assert_array_equal(lazy.estimate, lb.denoise(y, axes=(0, 1)).estimate)


def test_frames_of_a_still_scene_beat_their_mean():
    f = GREY[40:104, 40:112]
    y = noisy(f + np.zeros((32, 1, 1)), 25)
    fit = lb.denoise(y)
    assert error(fit, f) < squared(y.mean(axis=0), f)
    assert np.median(fit.noise.sd) == pytest.approx(25, rel=0.1)


@pytest.mark.parametrize("channel_axis", [None, 2])
def test_quiet_bands_mend_loud_ones(channel_axis):
    spectra = 0.4 + 0.3 * np.cos(np.arange(32) / [[5], [11]])
    f = np.dstack([GREY[40:104, 40:112], data.coins()[100:164, :72]]) @ spectra
    y = noisy(f, np.where(np.arange(32) % 9 == 4, 40, 3))
    assert error(lb.denoise(y, channel_axis=channel_axis), f) < 0.3 * 3**2


def test_bands_hold_the_peaks_of_faint_stars():
    f = np.zeros((200, 200))
    f[10::15, 10::15] = 45
    peaks, f = f > 0, ndimage.gaussian_filter(f, 1.3)
    low, high = lb.denoise(noisy(f, 1)).interval()
    assert np.mean(((low <= f) & (f <= high))[peaks]) > 0.8


def test_bands_hold_rough_ground_under_clouds():
    rng = np.random.default_rng(0)
    f = sum(np.sqrt(width) * smooth_field(rng, (200, 200), width) for width in (1, 3, 9))
    clouds = smooth_field(rng, f.shape, 10) > 0.5
    low, high = lb.denoise(np.where(clouds, np.nan, noisy(f, 0.3))).interval()
    assert 0.88 < np.mean(((low <= f) & (f <= high))[clouds]) < 0.995


def test_a_density_with_no_information_at_zero_settles():
    def rice(y, f):
        return np.where(f >= 0, np.log(special.i0e(y * f / 64)) - (y - f) ** 2 / 128, -np.inf)

    f = np.where(DISC, scene(DISC.shape), 0)
    y = np.hypot(noisy(f, 8), noisy(0 * f, 8, seed=1))
    assert error(lb.denoise(y, noise=noise.Custom(rice)), f) < 0.1 * squared(y, f)
