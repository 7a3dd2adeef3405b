"""Counts and successes that scatter more than the plain Poisson and binomial laws allow."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb
from locbayes.noise import Binomial, NegativeBinomial, Poisson
from seeds import over_seeds

N = 800
X = np.linspace(0, 1, N)
RATE = np.exp(3 + 2 * np.sin(6 * X))


def counts(rng, mean, ratio):
    """With `ratio` times Poisson's variance."""
    return rng.poisson(rng.gamma(mean / (ratio - 1), ratio - 1))


def successes(rng, trials, f, ratio):
    """Beta-binomial, with `ratio` times the binomial variance."""
    size = (trials - 1) / (ratio - 1) - 1
    return rng.binomial(trials, rng.beta(size * f, size * (1 - f)))


def draw(rng, kind, wave, amount):
    """(law, y, f, the variance of y / amount as a function of f), for these exposures or trials."""
    if kind.endswith("binomial"):
        f = 0.4 + 0.3 * wave
        ratio = 4 if kind == "quasi-binomial" else 1 + 0.1 * (amount - 1)
        return Binomial, successes(rng, amount, f, ratio), f, lambda p: ratio * p * (1 - p) / amount
    f = np.exp(1.5 * wave)
    factor, shared = (5, 0) if kind == "quasi-poisson" else (1, 0.25)
    y = counts(rng, amount * f, factor + shared * amount * f)
    return Poisson, y, f, lambda rate: factor * rate / amount + shared * rate**2


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


KINDS = ["quasi-poisson", "gamma-poisson", "quasi-binomial", "beta-binomial"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("amounts", [(40, 40), (8, 400)], ids=["equal", "unequal"])
@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("method", [None, lb.Window(0.25)], ids=["tilings", "window"])
def test_each_row_gets_its_own_variance_and_the_bands_cover(kind, amounts, columns, method):
    def measure(rng):
        x = rng.uniform(size=(N, columns))
        amount = rng.permutation(np.geomspace(*amounts, N).round().astype(int))
        law, y, f, variance = draw(rng, kind, np.sin(4 * x.mean(axis=1)), amount)
        fit = lb.regress(x, y, noise=law(amount), method=method)
        low, high = fit.interval()
        ratio = fit.noise_sd**2 / variance(fit.estimate)
        return rms(np.log(ratio)), np.mean((low <= f) & (f <= high))

    misjudged, covered = over_seeds(20 if columns == 1 else 2, measure)
    assert misjudged < 0.15
    assert covered > 0.88


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", [None, lb.Lepski()], ids=["tilings", "lepski"])
def test_a_smooth_curve_does_not_shatter(kind, method):
    def measure(rng):
        law, y, f, _ = draw(rng, kind, np.sin(6 * X), 40)
        fits = (lb.regress(X, y, noise=law(40, given), method=method) for given in (None, 1))
        return [rms(fit.estimate - f) for fit in fits]

    estimated, literal = over_seeds(4, measure)
    assert estimated < 0.5 * literal


@pytest.mark.parametrize("level", [3, 30, 500])
def test_naming_poisson_costs_little_beside_knowing_the_true_law(level):
    def measure(rng):
        f = level * (1 + 0.5 * np.sin(6 * X))
        y = counts(rng, f, 1 + f / 2)
        fits = [lb.regress(X, y, noise=law) for law in ("poisson", NegativeBinomial(2))]
        return [rms(fit.estimate - f) for fit in fits] + [fits[0].noise.dispersion]

    named, known, dispersion = over_seeds(10, measure)
    assert named < 1.1 * known
    assert dispersion == pytest.approx(1 + level / 2, rel=0.1)


@pytest.mark.parametrize(
    "rate", [RATE, RATE / 200, np.where(X % 0.4 < 0.2, 20, 900)], ids=["smooth", "rare", "jumps"]
)
def test_plain_counts_get_the_literal_fit(rate):
    rng = np.random.default_rng(0)
    for law, y in (Poisson, rng.poisson(rate)), (Binomial, rng.binomial(1000, rate / 1000)):
        fit, literal = (lb.regress(X, y, noise=law(1000, given)) for given in (None, 1))
        assert fit.noise == law(1000, 1)
        assert_array_equal(fit.estimate, literal.estimate)


@pytest.mark.parametrize(
    "rate",
    [np.where(np.arange(N) % 40, 20, 900), 3000 + 2500 * np.sin(400 * X)],
    ids=["peaks", "waves"],
)
def test_detail_that_parts_neighbours_does_not_pass_for_scatter(rate):
    def measure(rng):
        y = rng.poisson(rate)
        fits = [lb.regress(X, y, noise=Poisson(dispersion=given)) for given in (None, 1)]
        return [rms(fit.estimate - rate) for fit in fits] + [fits[0].noise.dispersion]

    estimated, literal, dispersion = over_seeds(5, measure)
    assert estimated < 1.1 * literal
    assert dispersion < 1.05


def test_the_effects_of_many_columns_do_not_pass_for_scatter():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(N, 5))
    y = rng.poisson(np.exp(2 + 2 * x[:, 0] + np.sin(5 * x[:, 1]) + x[:, 2]))
    assert lb.regress(x, y, noise="poisson").noise.dispersion == 1


@pytest.mark.parametrize("method", [None, lb.Window(0.1), lb.Lepski()], ids=repr)
@pytest.mark.parametrize("law", [Poisson, Binomial])
def test_a_given_dispersion_counts_so_many_events_as_one(law, method):
    y = np.random.default_rng(0).binomial(200, RATE / 200)
    fit = lb.regress(X, 4 * y, noise=law(800, dispersion=4), method=method)
    plain = lb.regress(X, y, noise=law(200, dispersion=1), method=method)
    assert fit.noise == law(800, 4)
    assert_allclose(fit.noise_sd, plain.noise_sd, rtol=0.01)
    assert np.abs((fit.estimate - plain.estimate) / plain.std).max() < 0.05
    assert_allclose(fit.std, plain.std, rtol=0.05)


@pytest.mark.parametrize("method", [None, lb.Window(6, 1)], ids=["tilings", "window"])
@pytest.mark.parametrize("kind", ["quasi-poisson", "quasi-binomial"])
def test_a_picture_is_literal_unless_a_dispersion_is_given(kind, method):
    wave = np.sin(np.indices((40, 40)).sum(axis=0) / 20)
    law, y, f, variance = draw(np.random.default_rng(0), kind, wave, 40)
    ratio = 5 if law is Poisson else 4
    default, literal, told = (
        lb.denoise(y, noise=law(40, given), method=method) for given in (None, 1, ratio)
    )
    assert default.noise == law(40, 1)
    assert_array_equal(default.estimate, literal.estimate)
    assert np.mean(told.noise_sd**2 / variance(f)) == pytest.approx(1, abs=0.05)
    low, high = told.interval()
    assert np.mean((low <= f) & (f <= high)) > 0.9


def test_each_series_of_a_stack_has_its_own_dispersion():
    rng = np.random.default_rng(0)
    stack = np.stack([rng.poisson(RATE), counts(rng, RATE, 6)])
    assert_allclose(lb.denoise(stack, noise="poisson", axes=1).noise.dispersion, [1, 6], rtol=0.15)


def test_the_pieces_of_a_curve_do_not_share_a_mean_dispersion():
    rate = np.geomspace(5, 5000, 40_000)
    y = counts(np.random.default_rng(0), rate, 1 + rate / 5)
    fit = lb.denoise(da.from_array(y, chunks=10_000), noise="poisson")
    assert rms(np.log(np.asarray(fit.noise_sd) ** 2 / (rate + rate**2 / 5))) < 0.2


@pytest.mark.parametrize("dispersion", [0, -1, np.nan, np.inf])
@pytest.mark.parametrize("law", [Poisson, Binomial])
def test_a_bad_dispersion_is_named(law, dispersion):
    with pytest.raises(ValueError, match="dispersion must"):
        lb.regress(X, np.ones(N), noise=law(5, dispersion))
