"""`shrink` with `df`, and `shrink_groups`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import locbayes as lb
import shrink_estimated_errors as bench
import shrink_reference as reference
from calls import summary

PRIORS = ["auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle"]


def draw(n, df, seed=0, prior_df=6):
    """(x, se, truth), under the model itself"""
    rng = np.random.default_rng(seed)
    sd = np.sqrt(prior_df / rng.chisquare(prior_df, n))
    truth = rng.normal(0, 4, n) * (rng.random(n) < 0.3)
    return rng.normal(truth, sd), sd * np.sqrt(rng.chisquare(df, n) / df), truth


def coverage(shrunk, truth):
    low, high = shrunk.interval()
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("n", [500, 20_000])
def test_the_law_of_the_variances_maximises_the_likelihood(n):
    x, se, _ = draw(n, 4)
    law = lb.shrink(x, se, df=4, prior="normal").prior._core.variances

    def deviance(p):
        return -stats.f.logpdf(se**2, 4, p[0], scale=p[1] ** 2).sum()

    best = optimize.minimize(deviance, [6, 1], method="Nelder-Mead")
    assert deviance([law.df, law.se]) < best.fun + 0.05


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("df", [2, 20])
def test_the_posterior_against_a_fine_quadrature(prior, df):
    x, se, _ = draw(300, df)
    shrunk = lb.shrink(x, se, df, prior=prior, toward=0)
    core = shrunk.prior._core
    total = core.variances.df + df
    scale = np.sqrt((core.variances.df * core.variances.se**2 + df * se**2) / total)
    mean, above = reference.posterior(core, x[:80], scale[:80], 0.7, total)
    assert_allclose((shrunk.estimate[:80] - mean) / scale[:80], 0, atol=0.02)
    assert_allclose(shrunk.prob_greater(0.7)[:80], above, atol=0.005)
    high = shrunk.interval(0.9)[1]
    assert_allclose(
        shrunk.prob_greater(high)[(high != 0) & (high != shrunk.estimate)], 0.05, atol=1e-5
    )


@pytest.mark.parametrize("seed", range(3))
def test_null_genes_are_no_discoveries(seed):
    rng = np.random.default_rng(seed)
    arms = rng.normal(size=(2, 10**4, 3)) * rng.lognormal(0, 0.5, (10**4, 1))
    assert np.sum(bench.moderated(arms).false_sign_rate < 0.05) <= 2


@pytest.mark.parametrize("replicates", [3, 10])
@pytest.mark.parametrize("kind", ["independent", "scaled"])
def test_few_signs_are_wrong(replicates, kind):
    arms, truth = bench.genes(replicates, kind, 0)
    shrunk = bench.moderated(arms)
    called = shrunk.false_sign_rate < 0.05
    assert called.sum() > 25 * replicates
    assert np.mean((np.sign(shrunk.estimate) != np.sign(truth))[called]) < 0.05


def test_few_rows_with_few_replicates_are_covered():
    draws = (draw(8, 2, seed) for seed in range(150))
    assert np.mean([coverage(lb.shrink(x, se, df=2), truth) for x, se, truth in draws]) > 0.93


def test_tiny_groups_with_an_se_of_0_do_not_top_the_table():
    rng = np.random.default_rng(0)
    size = np.r_[2, 2, rng.integers(2, 200, 300)]
    group = np.repeat(np.arange(302), size)
    y = rng.normal(rng.normal(6, 0.5, 302)[group], 2).round()
    y[:4] = 10
    table = pd.Series(y).groupby(group).agg(["mean", "sem"])
    for shrunk in (lb.shrink(table["mean"], table["sem"], df=size - 1), lb.shrink_groups(y, group)):
        assert np.all(shrunk.estimate[:2] < 7)
        assert_allclose(shrunk.std[:2], 0.47, atol=0.08)


def test_known_missing_and_absent_errors():
    x, se, _ = draw(100, 4)
    assert_array_equal(summary(lb.shrink(x, se, df=np.inf)), summary(lb.shrink(x, se)))
    shrunk = lb.shrink(
        [*x, 30, 30, 30, 30], [*se, 0, np.nan, np.nan, 1], df=[*[4] * 100, np.inf, 0, 4, np.nan]
    )
    assert (shrunk.estimate[100], shrunk.std[100]) == (30, 0)
    assert shrunk.estimate[101] > 20
    assert_allclose(shrunk.estimate[102:], shrunk.prior.mean)
    with pytest.raises(ValueError, match="df is -1 at row 0"):
        lb.shrink(x, se, df=-1)
    with pytest.raises(ValueError, match="df has shape"):
        lb.shrink(x, se, df=[4, 4])


@pytest.mark.parametrize("n", [30, 3000])
@pytest.mark.parametrize("scale", [1e-100, -1e100])
def test_units_order_and_reuse(n, scale):
    df = 1 + np.arange(n) % 5
    x, se, _ = draw(n, df)
    shrunk = lb.shrink(x, se, df)
    moved = lb.shrink(scale * x[::-1], abs(scale) * se[::-1], df[::-1])
    assert_allclose(moved.estimate[::-1] / scale, shrunk.estimate, atol=1e-5)
    again = lb.shrink(x[:2], se[:2], df[:2], prior=pickle.loads(pickle.dumps(shrunk.prior)))
    assert_allclose(summary(again), summary(shrunk)[:, :2], atol=1e-12)


sizes = st.floats(1e-9, 1e9) | st.just(0.0)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), sizes, st.floats(1e-3, 1e6)), min_size=1, max_size=12),
    st.sampled_from(PRIORS),
)
def test_finite_input_gives_ordered_finite_output(rows, prior):
    shrunk = lb.shrink(*np.transpose(rows), prior=prior)
    estimate, low, high, std = summary(shrunk)
    assert np.isfinite([low, high, std, shrunk.false_sign_rate]).all()
    assert np.isfinite([shrunk.log_likelihood, *shrunk.prior.mean_interval()]).all()
    assert ((low <= estimate) & (estimate <= high)).all()


def mixed_model(y, group, z):
    """(the levels, the slopes) by restricted maximum likelihood, with the covariates at 0"""
    n = np.bincount(group)
    table = np.column_stack([np.ones(y.size), z.reshape(y.size, -1), y])
    sums = np.transpose([np.bincount(group, column) for column in table.T])

    def solve(ratio):
        gram = table.T @ table - sums.T * (ratio / (1 + n * ratio)) @ sums
        slopes = np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])
        left = (y.size - slopes.size) * np.log(gram[-1, -1] - slopes @ gram[:-1, -1])
        return left + np.log1p(n * ratio).sum() + np.linalg.slogdet(gram[:-1, :-1])[1], slopes

    ratio = optimize.minimize_scalar(lambda r: solve(r)[0], bounds=(0, 50)).x
    slopes = solve(ratio)[1]
    return slopes[0] + ratio / (1 + n * ratio) * (sums @ np.r_[-slopes, 1]), slopes[1:]


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        ("normal", 1.02),
        ("covariate", 1.02),
        ("skewed noise", 1.02),
        ("unequal noise", 0.95),
        ("skewed", 0.85),
        ("sparse", 0.55),
    ],
)
def test_groups_beside_a_mixed_model(kind, limit):
    ours = theirs = covered = 0
    for seed in range(6):
        y, group, z, level = bench.groups(kind, 500, seed)
        shrunk = lb.shrink_groups(y, group, z if z.size else None)
        expected, slopes = mixed_model(y, group, z)
        assert_allclose(shrunk.prior.coefficients, slopes, atol=0.01)
        ours += np.sum((shrunk.estimate - level) ** 2)
        theirs += np.sum((expected - level) ** 2)
        covered += coverage(shrunk, level) / 6
    assert ours < limit * theirs
    assert covered > 0.93


@pytest.mark.parametrize("readings", ["marks", "yes or no"])
def test_whole_numbers_and_groups_of_one_are_covered(readings):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(1000), rng.geometric(0.12, 1000))
    level = rng.normal(6, 1.5, 1000) if readings == "marks" else rng.beta(6, 12, 1000)
    y = (
        rng.normal(level[group], 2).round()
        if readings == "marks"
        else rng.random(group.size) < level[group]
    )
    prior = "auto" if readings == "marks" else "normal"
    assert 0.93 < coverage(lb.shrink_groups(y, group, prior=prior), level) < 0.98


def test_groups_are_compared_like_for_like_and_keep_what_describes_them():
    rng = np.random.default_rng(0)
    urban = rng.random(300) < 0.5
    level = 3 * urban + rng.normal(size=300)
    group = rng.integers(0, 300, 3000)
    # The better groups get the better intake, which misleads a mixed model.
    intake = 50 + (level - 3 * urban)[group] + rng.normal(0, 0.5, 3000)
    y = level[group] + 2 * (intake - intake.mean()) + rng.normal(size=3000)
    shrunk = lb.shrink_groups(y, group, {"intake": intake, "urban": urban[group]})
    assert_allclose(shrunk.prior.coefficients, [2, 3], rtol=0.07)
    assert coverage(shrunk, level) > 0.92


Y, GROUP, _, _ = bench.groups("normal", 12, 0)
NAMES = np.array(list("abcdefghijkl"))


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, pl.Series, xr.DataArray])
def test_groups_as_users_hold_them(kind):
    order = np.random.default_rng(0).permutation(Y.size)
    y, names = [*Y[order], np.nan, 99], [*NAMES[GROUP][order].tolist(), "m", None]
    shrunk = lb.shrink_groups(
        kind(y), kind(np.array(names, object) if kind is xr.DataArray else names)
    )
    plain = lb.shrink_groups(Y, GROUP)
    assert_allclose(shrunk.estimate, [*plain.estimate, plain.prior.mean], atol=1e-6)
    assert_allclose(plain.raw, np.bincount(GROUP, Y) / np.bincount(GROUP))
    frame = shrunk.to_frame()
    labels = frame["group"] if kind is pl.Series else frame.index
    assert list(labels) == shrunk.groups.tolist() == [*NAMES, "m"]


def test_pandas_groups_become_the_index():
    school = pd.Categorical(NAMES[GROUP], [*NAMES[::-1], "unused"])
    rows = pd.DataFrame({"mark": Y, "school": school})
    estimate = lb.shrink_groups(rows["mark"], rows["school"][::-1]).estimate
    assert (estimate.name, estimate.index.name) == ("mark", "school")
    assert estimate.index.tolist() == NAMES[::-1].tolist()
    assert_allclose(estimate[::-1], lb.shrink_groups(Y, GROUP).estimate, atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e150, 0), (1e-150, 0), (1, 1e8)])
def test_groups_in_any_unit(scale, offset):
    z = np.cos(np.arange(Y.size))
    moved = lb.shrink_groups(Y * scale + offset, GROUP, z / scale + offset)
    assert_allclose(
        (moved.estimate - offset) / scale, lb.shrink_groups(Y, GROUP, z).estimate, atol=1e-4
    )


def test_groups_without_noise_are_exact():
    shrunk = lb.shrink_groups(0.1 * GROUP, GROUP)
    assert_array_equal([shrunk.estimate, shrunk.std], [0.1 * np.arange(12), np.zeros(12)])


@pytest.mark.parametrize(
    ("y", "groups", "error", "message"),
    [
        ([], [], ValueError, "y is empty"),
        (Y, GROUP[1:], ValueError, "groups has"),
        ([1, np.inf], [0, 0], ValueError, "y is infinite at row 1"),
        ([1, 2, 3], [0, 1, 2], ValueError, "give some group more rows"),
        ([np.nan, 2], [0, np.nan], ValueError, "no row has both"),
        ([1, 2], ["a", 1], TypeError, "groups cannot be sorted"),
    ],
)
def test_refusals_of_groups(y, groups, error, message):
    with pytest.raises(error, match=message):
        lb.shrink_groups(y, groups)


def skewed_groups(seed, count=2000, spread=0.1):
    """(y, each row's group, the groups' levels), with long-tailed, skewed noise of sd 1"""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(count), rng.geometric(0.25, count))
    level, noise = rng.normal(0, spread, count), stats.lognorm(0.9)
    y = level[group] + (noise.rvs(group.size, random_state=rng) - noise.mean()) / noise.std()
    return y, group, level


@pytest.mark.parametrize("prior", ["auto", "normal"])
@pytest.mark.parametrize("seed", range(4))
def test_skewed_noise_in_small_groups_is_not_taken_for_their_levels(seed, prior):
    y, group, level = skewed_groups(seed, spread=0.2)
    shrunk = lb.shrink_groups(y, group, prior=prior)
    low, high = shrunk.prior.mean_interval()
    assert shrunk.prior.se_power == 0
    assert low < shrunk.prior.mean < high
    assert abs(shrunk.estimate.mean() - y.mean()) < 2 * y.std() / np.sqrt(y.size)
    assert np.mean((shrunk.estimate - level) ** 2) < np.mean((y.mean() - level) ** 2)


def test_skewed_noise_in_small_groups_is_covered():
    draws = (skewed_groups(seed, spread=0.2) for seed in range(20))
    assert np.mean([coverage(lb.shrink_groups(y, g), level) for y, g, level in draws]) > 0.93


def test_a_far_group_stands_out_of_skewed_noise():
    y, group, _ = skewed_groups(0)
    far = np.argmax(np.bincount(group) == 10)
    shrunk = lb.shrink_groups(y + 5 * (group == far), group)
    assert shrunk.estimate[far] > 4


def test_groups_with_skewed_noise_keep_their_own_errors():
    rng = np.random.default_rng(0)
    group, sd = np.repeat(np.arange(600), 12), np.tile([0.2, 2], 300)
    y = rng.normal(0, 0.3, 600)[group] + sd[group] * (rng.exponential(size=group.size) - 1)
    std = lb.shrink_groups(y, group).std
    assert np.median(std[1::2]) > 2 * np.median(std[::2])


def test_the_mean_of_a_prior_that_widens_with_se_is_not_that_of_the_groups():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(150), 12)
    y = rng.lognormal(0, 1.5, 150)[group] * rng.normal(1, 0.3, group.size)
    shrunk = lb.shrink_groups(y, group)
    assert shrunk.prior.se_power > 0
    assert shrunk.prior.mean_interval()[1] < y.mean() / 2
    assert_allclose(shrunk.estimate.mean(), y.mean(), rtol=0.05)


def test_rows_that_are_left_out_need_no_covariates():
    table = {"age": np.cos(np.arange(Y.size)), "size": np.sin(GROUP)}
    plain = lb.shrink_groups(Y, GROUP, table)
    longer = {name: np.r_[np.nan, np.nan, np.nan, column] for name, column in table.items()}
    y, group = np.r_[np.nan, 1, np.nan, Y], np.r_[0, np.nan, 12, GROUP]
    for covariates in (longer, np.column_stack([*longer.values()])):
        estimate = lb.shrink_groups(y, group, covariates).estimate
        assert_allclose(estimate[:12], plain.estimate)
        assert plain.estimate.min() < estimate[12] < plain.estimate.max()
    longer["size"][5] = np.nan
    with pytest.raises(ValueError, match="nan at row 5, column 'size'"):
        lb.shrink_groups(y, group, longer)
    with pytest.raises(ValueError, match="nan at row 5, column 1"):
        lb.shrink_groups(y, group, np.column_stack([*longer.values()]))


def test_groups_take_no_fitted_prior():
    with pytest.raises(TypeError, match="name of a family"):
        lb.shrink_groups(Y, GROUP, prior=lb.shrink_groups(Y, GROUP).prior)


def test_a_normal_prior_erases_a_far_group_with_a_large_error():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(200), 12)
    y = rng.normal(size=200)[group] + rng.normal(size=group.size)
    y[:12] = rng.normal(100, 100, 12)
    assert abs(lb.shrink_groups(y, group, prior="normal").estimate[0]) < 1
