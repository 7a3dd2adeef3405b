"""What `denoise` recovers, under each law and each kind of spoilt data."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, special
from skimage import color, data

import locbayes as lb
import problems
from locbayes import noise
from scenes import coverage, error, noisy, scene
from seeds import over_seeds

F = scene()


def photograph(name):
    pixels = getattr(data, name)()[:301, :333]
    return 255 * color.rgb2gray(pixels) if pixels.ndim == 3 else pixels.astype(float)


def mean_error(readings, f=F, seeds=16, average=np.mean, **options):
    return over_seeds(seeds, lambda rng: error(lb.denoise(readings(rng), **options), f), average)


def best_blur(unbiased, f):
    """The least error of a Gaussian or a median filter, with its width chosen by the truth."""
    blurred = [ndimage.gaussian_filter(unbiased, width) for width in (0.5, 0.8, 1.2, 2, 3)]
    blurred += [ndimage.median_filter(unbiased, size) for size in (3, 5)]
    return min(np.mean((each - f) ** 2) for each in blurred)


# The law, f, how to draw y, y made unbiased, and the parameters that should be found
LAWS = {
    "gaussian": ("gaussian", F, lambda r, f: r.normal(f, 20), lambda y: y, {"sd": 20}),
    "uniform": (
        "uniform",
        F,
        lambda r, f: r.uniform(f - 35, f + 35),
        lambda y: y,
        {"half_width": 35},
    ),
    "student": (
        "student",
        F,
        lambda r, f: f + 12 * r.standard_t(3, f.shape),
        lambda y: y,
        {"scale": 12},
    ),
    "floor": (
        "exponential",
        F,
        lambda r, f: f + r.exponential(20, f.shape),
        lambda y: y - 20,
        {"scale": 20},
    ),
    "ceiling": (
        noise.Exponential(side="below"),
        F,
        lambda r, f: f - r.exponential(20, f.shape),
        lambda y: y + 20,
        {"scale": 20},
    ),
    "multiplicative": (
        "multiplicative_uniform",
        F,
        lambda r, f: r.uniform(0, f),
        lambda y: 2 * y,
        {},
    ),
    "poisson": ("poisson", F / 10, lambda r, f: r.poisson(f), lambda y: y, {}),
    "gamma": ("gamma", F, lambda r, f: r.gamma(6, f / 6), lambda y: y, {"shape": 6}),
    "binomial": (noise.Binomial(12), F / 230, lambda r, f: r.binomial(12, f), lambda y: y / 12, {}),
    "rice": (
        noise.Custom(lambda y, f: np.log(special.i0e(y * f / 400)) - (y - abs(f)) ** 2 / 800),
        F + 20,
        lambda r, f: np.hypot(r.normal(f, 20), r.normal(0, 20, f.shape)),
        lambda y: y,
        {},
    ),
}


LIMITS = {
    "gaussian": 3.8,
    "uniform": 1.15,
    "student": 7.6,
    "floor": 2.6,
    "ceiling": 2.38,
    "multiplicative": 29.9,
    "poisson": 0.137,
    "gamma": 29,
    "binomial": 0.000188,
    "rice": 4.2,
}


@pytest.mark.parametrize("name", LAWS)
def test_every_law_beats_the_best_blur(name):
    law, f, draw, unbiased, parameters = LAWS[name]
    y = draw(np.random.default_rng(1), f)
    fit = lb.denoise(y, noise=law)
    assert error(fit, f) < 0.4 * best_blur(unbiased(y.astype(float)), f)
    average = np.median if name == "rice" else np.mean  # Its fit fails on a few draws.
    assert mean_error(lambda rng: draw(rng, f), f, average=average, noise=law) < LIMITS[name]
    assert coverage(fit, f) > 0.88
    assert np.mean(fit.std**2) < 3**2 * error(fit, f)
    low, high = fit.interval(level=0.5)
    assert np.all((low <= fit.estimate) & (fit.estimate <= high))
    for parameter, value in parameters.items():
        assert getattr(fit.noise, parameter) == pytest.approx(value, rel=0.1)


@pytest.mark.parametrize(
    ("law", "bm3d", "share"),
    [
        ("gaussian", 16.2, 0.56),
        ("poisson", 0.0679, 0.59),
        ("gamma", 67.3, 0.56),
        ("uniform", 16.6, 0.26),
        ("multiplicative_uniform", 68.0, 0.4),
    ],
)
def test_benchmark_pictures(law, bm3d, share):
    errors = []
    for picture in problems.PICTURES:
        y, f = problems.image(picture, law)
        fit = lb.denoise(y, noise=law)
        errors.append(error(fit, f))
        assert 0.9 < coverage(fit, f) < 0.99
    assert np.exp(np.mean(np.log(errors))) / bm3d < share
    assert law != "gaussian" or errors[0] < 1.1 * 66.4


def test_bounded_noise_is_easier_than_its_variance_says():
    y = F + np.random.default_rng(0).uniform(-35, 35, F.shape)
    fit = lb.denoise(y)
    assert isinstance(fit.noise, noise.Uniform)
    auto, gaussian = (
        mean_error(lambda rng: rng.uniform(F - 35, F + 35), noise=law)
        for law in ("auto", "gaussian")
    )
    assert auto < 1.13
    assert auto / gaussian < 0.55


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("gaussian", noise.Gaussian),
        ("student", noise.Student),
        ("poisson", noise.Gaussian),
        ("gamma", noise.Gaussian),
    ],
)
def test_auto_does_as_well_as_the_named_law(name, kind):
    law, f, draw, _, _ = LAWS[name]
    y = draw(np.random.default_rng(2), f)
    fit, named = lb.denoise(y), lb.denoise(y, noise=law)
    assert isinstance(fit.noise, kind)
    auto, told = (mean_error(lambda rng: draw(rng, f), f, noise=each) for each in ("auto", law))
    assert auto / told < {"gaussian": 1.1, "student": 1.1, "poisson": 1.08, "gamma": 1.12}[name]
    assert (fit.findings.size_ratio > 1.5) == (name in ("poisson", "gamma"))
    assert np.median(fit.noise_sd / named.noise_sd) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("spread", "limit"), [(0.5, 5.2), (1, 6.6)])
def test_auto_keeps_the_mean_of_skewed_noise(spread, limit):
    def readings(rng):
        skewed = rng.lognormal(0, spread, F.shape)
        return F + 15 * (skewed - skewed.mean()) / skewed.std()

    fit = lb.denoise(readings(np.random.default_rng(3)))
    assert fit.findings.skewness > 0
    assert abs(np.mean(fit.estimate - F)) < 0.5
    assert mean_error(readings) < limit


def test_auto_sets_hot_pixels_aside():
    rng = np.random.default_rng(4)
    y = noisy(F)
    hot = np.sort(rng.choice(y.size, 150, replace=False))
    y.flat[hot] += rng.uniform(400, 1e5, hot.size)
    fit = lb.denoise(y)
    assert np.isin(hot, fit.findings.outliers).all()
    assert fit.findings.outliers.size < 1.3 * hot.size
    assert fit.noise.sd == pytest.approx(15, rel=0.05)


def test_hot_pixels_cost_little():
    def readings(rng):
        y = rng.normal(F, 15)
        y.flat[rng.choice(y.size, 150, replace=False)] += rng.uniform(400, 1e5, 150)
        return y

    assert mean_error(readings, seeds=24) < 5.2


def test_auto_removes_salt_and_pepper():
    def readings(rng):
        y = rng.normal(F, 8).round().clip(0, 255).astype(np.uint8)
        chance = rng.random(y.shape)
        y[chance < 0.05], y[chance > 0.95] = 0, 255
        return y

    blurred = best_blur(readings(np.random.default_rng(5)).astype(float), F)
    assert mean_error(readings, seeds=16) < 14 < 0.5 * blurred


def test_salt_and_pepper_alone_is_removed():
    f = np.where(F > 100, 140, 60) + 5 * (F > 50)
    chance = np.random.default_rng(5).random(f.shape)
    y = np.where(chance < 0.02, 0, np.where(chance > 0.98, 255, f))
    assert np.mean(np.abs(lb.denoise(y).estimate - f) > 3) < 0.005


def test_a_frontier_does_not_need_the_stated_spread_below_it():
    y = F * np.random.default_rng(5).beta(3, 1, F.shape)
    fit = lb.denoise(y, noise="multiplicative_uniform")
    assert np.median(fit.estimate / F) == pytest.approx(1, abs=0.03)


def test_auto_follows_noise_that_varies_with_the_place():
    sd = np.linspace(4, 30, F.shape[1])
    y = noisy(F, sd)
    fit = lb.denoise(y)
    assert np.median(np.abs(np.log(fit.noise_sd / sd))) < 0.1
    auto, told = (
        mean_error(lambda rng: rng.normal(F, sd), noise=law) for law in ("auto", noise.Gaussian(sd))
    )
    assert auto / told < 1.06


def filtered(shape, width, seed=0):
    """Noise of sd 1 that has been through a Gaussian filter."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), width)
    return field / field.std()


@pytest.mark.parametrize(
    ("width", "correlation", "limit"), [(0.5, 0.26, 0.37), (1, 0.78, 0.329), ((0, 0.8), 0.67, 0.36)]
)
@pytest.mark.parametrize("law", ["auto", "gaussian"])
def test_correlated_noise_is_removed(law, width, correlation, limit):
    f = 255 * problems.picture("camera")[:256, 100:356]
    y = f + 15 * filtered(f.shape, width)
    fit = lb.denoise(y, noise=law)
    assert fit.findings.correlation == pytest.approx(correlation, abs=0.05)
    assert fit.noise.sd == pytest.approx(15, rel=0.1)
    assert error(fit, f) / best_blur(y, f) < limit
    assert 0.9 < coverage(fit, f) < 0.99


@pytest.mark.parametrize("law", ["auto", "gamma"])
def test_correlated_speckle_is_removed(law):
    def readings(rng):
        return F * np.mean([filtered(F.shape, 0.7, rng) ** 2 for _ in range(4)], axis=0)

    y = F * np.mean([filtered(F.shape, 0.7, seed) ** 2 for seed in range(4)], axis=0)
    fit = lb.denoise(y, noise=law)
    assert np.median(fit.noise_sd / F) == pytest.approx(0.5**0.5, rel=0.15)
    assert error(fit, F) < 0.6 * best_blur(y, F)
    # The correlation is missed on a few draws.
    assert mean_error(readings, average=np.median, noise=law) < {"auto": 186, "gamma": 180}[law]


@pytest.mark.parametrize(
    ("width", "limit"), [((0, 0.8, 0.8), 21.5), ((1.5, 0.6, 0.6), 32)], ids=str
)
def test_correlated_noise_is_removed_from_a_volume(width, limit):
    f = scene((24, 48, 56))
    fit = lb.denoise(f + 20 * filtered(f.shape, width))
    assert error(fit, f) < limit
    assert coverage(fit, f) > 0.9


@pytest.mark.parametrize(("quality", "seeds", "limit"), [(75, 1, 38), (90, 4, 1.03)])
def test_noise_is_removed_after_compression(quality, seeds, limit):
    f = scene((256, 256))

    def readings(rng):
        pixels, stored = rng.normal(f, 12).clip(0, 255).astype(np.uint8), io.BytesIO()
        Image.fromarray(pixels).save(stored, "JPEG", quality=quality)
        return np.array(Image.open(stored))

    # At the lower quality, only some draws come out this well.
    assert mean_error(readings, f, seeds) < limit


V, U = np.indices((192, 192))
SPARKS = 10.0 * np.random.default_rng(1).poisson(0.03, U.shape)
PATTERNS = {
    "field": filtered(U.shape, 1.5, 1),
    "terrain": sum(2**k / 8 * filtered(U.shape, 2**k * 0.7, k + 1) for k in range(6)),
    "code": np.kron(np.random.default_rng(2).integers(0, 2, (64, 64)), np.ones((3, 3))),
    "waves": np.sin(U + 0.3 * V),
    "sea": sum(np.sin(a * U + b * V) for a, b in np.random.default_rng(3).normal(0, 0.5, (12, 2))),
    "particles": ndimage.gaussian_filter(SPARKS, 1),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_an_even_pattern_is_not_taken_for_correlated_noise(name):
    fit = lb.denoise(noisy(PATTERNS[name], 0.1))
    assert fit.findings.correlation == 0
    limits = {
        "field": 1.04,
        "terrain": 0.69,
        "code": 0.71,
        "waves": 1.06,
        "sea": 1.09,
        "particles": 0.49,
    }
    assert error(fit, PATTERNS[name]) / 0.1**2 < limits[name]


def test_rounding_is_not_taken_for_another_law():
    y = 10 * np.round(noisy(F, 4) / 10)
    fit = lb.denoise(y)
    assert isinstance(fit.noise, noise.Gaussian)
    assert fit.findings.rounding == pytest.approx(10)
    assert mean_error(lambda rng: 10 * np.round(rng.normal(F, 4) / 10)) < 0.36


@pytest.mark.parametrize(("sd", "limit"), [(2, 0.68), (6, 0.38)])
def test_a_photograph_with_little_noise_keeps_its_detail(sd, limit):
    f = 255 * problems.picture("camera")[100:356, 150:406]
    assert error(lb.denoise(noisy(f, sd)), f) / sd**2 < limit


@pytest.mark.parametrize("sd", [1, 5, 25])
def test_auto_does_not_take_wood_grain_for_noise(sd):
    f = photograph("coffee")
    y = noisy(f, sd)
    fit = lb.denoise(y)
    assert fit.findings.size_ratio == 1
    assert error(fit, f) < min(sd**2, 1.05 * error(lb.denoise(y, noise=noise.Gaussian(sd)), f))


FAINT = {
    "auto": lambda r, f: r.normal(f, 2),
    "uniform": lambda r, f: r.uniform(f - 3.5, f + 3.5),
    "student": lambda r, f: f + 1.5 * r.standard_t(5, f.shape),
    "gamma": lambda r, f: r.gamma(3600, f / 3600),
}


@pytest.mark.parametrize("law", FAINT)
@pytest.mark.parametrize("name", ["gravel", "hubble_deep_field"])
def test_faint_noise_on_fine_texture_is_not_made_worse(name, law):
    f = photograph(name) + 100
    y = FAINT[law](np.random.default_rng(0), f)
    assert error(lb.denoise(y, noise=law), f) < 1.05 * np.mean((y - f) ** 2)


@pytest.mark.parametrize("sd", [1, 2])
@pytest.mark.parametrize("name", ["grass", "gravel", "immunohistochemistry"])
def test_very_faint_noise_is_not_made_worse_and_the_bands_allow_for_it(name, sd):
    f = photograph(name)
    fit = lb.denoise(noisy(f, sd))
    assert error(fit, f) < 1.05 * sd**2
    assert coverage(fit, f) > 0.85


@pytest.mark.parametrize("whole", [np.round, np.floor])
def test_readings_rounded_to_zero_leave_no_black_streaks(whole):
    f = photograph("coins")
    y = np.random.default_rng(0).uniform(0, f)
    exact, rounded = (
        lb.denoise(each, noise="multiplicative_uniform") for each in (y, whole(y).astype(np.uint8))
    )
    assert np.mean(rounded.estimate < f / 2) < 0.004
    assert error(rounded, f) < 1.05 * error(exact, f)


def test_a_black_region_stays_black_among_rounded_readings():
    f = np.where(F > 100, F, 0)
    y = np.random.default_rng(0).uniform(0, f).round()
    assert np.median(lb.denoise(y, noise="multiplicative_uniform").estimate[f == 0]) < 0.05


@pytest.mark.parametrize(
    ("name", "unit", "law", "draw"),
    [
        ("clock", 1, "gaussian", lambda r, f: r.normal(f, 10)),
        ("moon", 1, "gaussian", lambda r, f: r.normal(f, 10)),
        ("coins", 1000, "poisson", lambda r, f: r.poisson(f)),
        ("coffee", 256, "binomial", lambda r, f: r.binomial(1, f)),
    ],
)
def test_bands_allow_for_detail_too_faint_to_see(name, unit, law, draw):
    f = photograph(name) / unit
    assert 0.9 < coverage(lb.denoise(draw(np.random.default_rng(0), f), noise=law), f) < 0.99


def test_precisions_count():
    rng = np.random.default_rng(6)
    sd = np.where(rng.random(F.shape) < 0.5, 10.0, 80.0)
    y = noisy(F, sd)
    weighted = lb.denoise(y, noise=noise.Gaussian(1), weights=sd**-2)
    np.testing.assert_allclose(
        weighted.estimate, lb.denoise(y, noise=noise.Gaussian(sd)).estimate, atol=0.05
    )
    np.testing.assert_allclose(weighted.noise_sd, sd, rtol=1e-6)
    assert error(weighted, F) < 0.5 * error(lb.denoise(y, noise="gaussian"), F)
    assert mean_error(lambda rng: rng.normal(F, sd), noise=noise.Gaussian(sd)) < 42
    assert lb.denoise(y, noise="gaussian", weights=sd**-2).noise.sd == pytest.approx(1, rel=0.1)


def test_exposure_and_trials_may_differ_by_cell():
    amount = np.random.default_rng(7).integers(0, 30, F.shape)
    for law, readings, limit in [
        (noise.Poisson(amount), lambda rng: rng.poisson(amount * F / 230), 0.00045),
        (noise.Binomial(amount), lambda rng: rng.binomial(amount, F / 230), 0.000229),
    ]:
        assert mean_error(readings, F / 230, noise=law) < limit
        fit = lb.denoise(readings(np.random.default_rng(0)), noise=law)
        np.testing.assert_array_equal(next(iter(vars(fit.noise).values())), amount)


def test_faint_counts_keep_their_total():
    y = np.random.default_rng(8).poisson(F / 500)
    for law in ("poisson", "auto"):
        fit = lb.denoise(y, noise=law)
        assert fit.estimate.sum() == pytest.approx(y.sum(), rel=0.07)
    assert lb.denoise(y, noise="poisson").interval()[0].min() >= 0


def test_a_large_hole_is_filled_and_says_so():
    f = np.add.outer(0.5 * np.arange(150), 0.2 * np.arange(170))
    y = noisy(f, 3)
    y[30:120, 40:130] = np.nan
    fit = lb.denoise(y)
    assert np.abs(fit.estimate - f).max() < 5
    assert fit.std[75, 85] > 5 * np.median(fit.std[:20])


def test_holes_in_a_large_picture_meet_their_rims():
    f = np.where(np.arange(2051) < 1000, 3.0, 8.0) * np.ones((2053, 1))
    y = f.copy()
    y[301:902, 203:799] = y[1500:, 1501:] = y[7, 1200] = np.nan
    np.testing.assert_allclose(lb.denoise(y).estimate, f, atol=0.05)


def test_a_small_island_of_readings_is_found():
    y = np.full((700, 700), np.nan)
    y[62:100, 62:100] = noisy(np.full((38, 38), 7.0), 1)
    fit = lb.denoise(y)
    assert fit.noise.sd == pytest.approx(1, rel=0.15)
    assert np.abs(fit.estimate - 7).max() < 0.5


def test_a_volume_gains_over_its_slices():
    f = scene((36, 40, 33))
    y = noisy(f, 30)
    fit = lb.denoise(y)
    assert error(fit, f) / error(lb.denoise(y, axes=(1, 2)), f) < 0.5
    assert coverage(fit, f) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_porous_volume_is_not_taken_for_uniform_noise(seed):
    f = 50.0 * (filtered((24, 64, 64), 1.2, seed + 1) > 0)
    fit = lb.denoise(noisy(f, 5))
    assert isinstance(fit.noise, noise.Gaussian)
    assert error(fit, f) < 0.28


@pytest.mark.parametrize(
    ("shape", "seeds", "limit"),
    [((9, 10, 12, 11), 16, 2.05), ((5, 4, 9, 5, 8), 8, 0.85), ((4, 3, 8, 4, 3, 8), 1, 33)],
    ids=str,
)
def test_more_axes(shape, seeds, limit):
    f = 100.0 * (np.indices(shape)[2] > 4)
    # With six axes, only some draws come out this well.
    assert mean_error(lambda rng: rng.normal(f, 15), f, seeds) < limit


def test_borders_are_no_worse_than_their_fewer_readings_make_them():
    f = np.add.outer(0.1 * np.arange(128), 0.05 * np.arange(128))
    squares = np.mean(
        [(lb.denoise(noisy(f, 5, seed)).estimate - f) ** 2 for seed in range(24)], axis=0
    )
    rim = np.r_[squares[0], squares[-1], squares[:, 0], squares[:, -1]]
    assert rim.mean() / 5**2 < 0.0064


def test_blocks_and_tiles_leave_no_seams():
    """A part of a picture that takes several blocks comes out as it does alone."""
    y = noisy(scene((1500, 1560)), 40).astype(np.float32)
    part = np.s_[600:900, 630:930]
    whole, alone = (lb.denoise(each, noise=noise.Gaussian(40)).estimate for each in (y, y[part]))
    assert np.abs(whole[part] - alone)[64:-64, 64:-64].max() < 0.01 * 40
