"""`shrink` on awkward data, and what must not change its answer."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb
import problems

PRIORS = ["auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle"]
each_prior = pytest.mark.parametrize("prior", PRIORS)
X, SE, _, _ = problems.means("heavy", 200, equal=False)


def summary(shrunk):
    return np.array([shrunk.estimate, shrunk.std, *shrunk.interval()])


@each_prior
def test_exact_and_missing_rows(prior):
    clean = lb.shrink(X, SE, prior=prior)
    shrunk = lb.shrink([*X, 3.3, 50, np.nan, 7], [*SE, 0, np.inf, 1, np.nan], prior=prior)
    assert_allclose(summary(shrunk)[:, :-4], summary(clean), atol=1e-9)
    assert summary(shrunk)[:, -4].tolist() == [3.3, 0, 3.3, 3.3]
    assert_allclose(shrunk.estimate[-3:], clean.prior.mean, atol=1e-9)
    assert_allclose(shrunk.std[-3:], clean.prior.sd, rtol=0.35)
    assert shrunk.log_likelihood == pytest.approx(clean.log_likelihood)
    assert_array_equal(lb.shrink(X, 0, prior=prior).estimate, X)


@pytest.mark.parametrize("far", [40, -1e4])
@pytest.mark.parametrize("n", [20, 200, 5000])
@pytest.mark.parametrize("truth", problems.PRIORS)
def test_an_outlier_stays_put_and_leaves_the_others(truth, n, far):
    x = problems.means(truth, n)[0]
    clean, shrunk = lb.shrink(x), lb.shrink([*x, far])
    assert shrunk.estimate[-1] == pytest.approx(far, abs=0.2)
    assert shrunk.std[-1] == pytest.approx(1, abs=0.05)
    assert np.sqrt(np.mean((shrunk.estimate[:-1] - clean.estimate) ** 2)) < 0.03
    assert lb.shrink([far], prior=clean.prior).estimate[0] == pytest.approx(far, rel=0.05)


@each_prior
@pytest.mark.parametrize("x", [[4], [4, 9], [4, 9, -1], [2.5] * 10, [0] * 5000])
def test_few_or_equal_rows_are_kept(prior, x):
    shrunk = lb.shrink(x, prior=prior)
    assert_allclose(shrunk.estimate, x, atol=1e-9)
    assert_allclose(shrunk.std, 1, atol=1e-6 if len(x) <= 3 else 1 - 1e-6)


@each_prior
@pytest.mark.parametrize("n", [20, 3000])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1e100), (0, 1e-100), (1e4, 1), (3, -7)])
def test_units_and_order(prior, n, shift, scale):
    x, se, _, _ = problems.means("sparse", n, equal=False)
    plain = lb.shrink(x, se, prior=prior)
    moved = lb.shrink((x[::-1] + shift) * scale, se[::-1] * abs(scale), prior=prior)
    assert_allclose(moved.estimate[::-1] / scale - shift, plain.estimate, atol=1e-6)
    assert_allclose(moved.std[::-1] / abs(scale), plain.std, atol=1e-6)
    assert moved.log_likelihood + n * np.log(abs(scale)) == pytest.approx(plain.log_likelihood)


@each_prior
@pytest.mark.parametrize("n", [500, 20_000])
def test_precise_rows_are_barely_moved(prior, n):
    rng = np.random.default_rng(0)
    se = 10 ** rng.uniform(-6, -3, n)
    x = rng.normal(size=n)
    moves = np.abs(lb.shrink(x, se, prior=prior).estimate - x) / se
    assert np.mean(moves**2) < 0.05


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.floats(1e-9, 1e9)), min_size=1, max_size=30),
    st.sampled_from(PRIORS),
    st.sampled_from(["estimate", 0.0]),
)
def test_finite_input_gives_ordered_finite_output(rows, prior, toward):
    shrunk = lb.shrink(*np.transpose(rows), prior=prior, toward=toward)
    estimate, _, low, high = summary(shrunk)
    assert np.isfinite([*summary(shrunk), shrunk.false_sign_rate, shrunk.prob_greater(1)]).all()
    assert np.isfinite(shrunk.log_likelihood)
    assert ((low <= estimate) & (estimate <= high)).all()


def test_a_precise_row_at_the_very_end_of_a_uniform_component_stays_put():
    x = [0, 0, 0, 69211652.0, 190413350.5]
    assert_allclose(lb.shrink(x, [1, 1, 1, 1, 1e-9], prior="unimodal").estimate, x, atol=1e-5)


def test_threads_do_not_matter():
    x, se, _, _ = problems.means("heavy", 10_000, equal=False)
    one, three = (lb.shrink(x, se, threads=threads) for threads in (1, 3))
    assert_array_equal(summary(one), summary(three))
    assert one.log_likelihood == three.log_likelihood


def test_data_as_users_hold_them():
    whole = np.round(3 * X)
    expected = lb.shrink(np.where(whole == 2, np.nan, whole), SE).estimate
    masked = np.ma.masked_equal(whole.astype(">i4"), 2)
    assert_array_equal(lb.shrink(masked, list(SE)).estimate, expected)
    assert_array_equal(
        lb.shrink(masked[:, None], np.repeat(SE, 2)[::2]).estimate, expected[:, None]
    )
    x = X.copy()
    shrunk = lb.shrink(x, SE)
    x[:] = 0
    assert_array_equal(shrunk.std, lb.shrink(X, SE).std)


@pytest.mark.parametrize("options", [{}, {"toward": 1}, {"toward": SE}, {"covariates": SE**2}])
def test_a_fitted_prior_applies_to_new_data_and_pickles(options):
    shrunk = lb.shrink(X, SE, **options)
    restored = pickle.loads(pickle.dumps(shrunk))
    assert_array_equal(summary(restored), summary(shrunk))
    assert repr(restored) == repr(shrunk)
    some = {name: value[:2] for name, value in options.items() if np.ndim(value)}
    again = lb.shrink(X[:2], SE[:2], prior=restored.prior, **some)
    assert_allclose(summary(again), summary(shrunk)[:, :2], atol=1e-12)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "x is empty"),
        (X, {"se": -SE}, "cannot be negative"),
        (X, {"se": SE[1:]}, "se has shape"),
        ([1, np.inf], {}, "x is infinite at row 1"),
        ([np.nan] * 5, {}, "no row has both"),
        ([0, 1, 2, 1e200], {}, "check the units"),
        (X, {"prior": "laplace"}, 'prior is "laplace"'),
        (X, {"toward": np.nan}, "toward is nan"),
        (X, {"covariates": np.ones((3, 200))}, "covariates has shape"),
        (X, {"covariates": np.ones((200, 501))}, "at most 500"),
        (X, {"covariates": SE * np.nan}, "covariates is nan at row 0"),
        (X, {"threads": 0}, "threads must"),
    ],
)
def test_refusals(x, options, message):
    with pytest.raises(ValueError, match=message):
        lb.shrink(x, **options)


@pytest.mark.parametrize(
    ("fitted", "applied", "message"),
    [
        ({"covariates": SE}, {}, "fitted with 1 covariates"),
        ({"toward": SE}, {}, "give toward"),
        ({}, {"toward": 0}, "leave toward out"),
    ],
)
def test_a_fitted_prior_refuses_data_that_do_not_suit_it(fitted, applied, message):
    with pytest.raises(ValueError, match=message):
        lb.shrink(X, prior=lb.shrink(X, **fitted).prior, **applied)


def test_plot_joins_raw_and_shrunk_values():
    shrunk = lb.shrink([np.nan, *X[:9]])
    ax = shrunk.plot(Figure().subplots())
    assert_allclose([line.get_xdata() for line in ax.lines[:9]], np.c_[X[:9], shrunk.estimate[1:]])
    assert len(lb.shrink(np.tile(X, 50)).plot(Figure().subplots()).lines) == 202


def test_plot_of_intervals_names_the_rows_in_order():
    names = ["$a^$", "b", "c", "d", "e"]
    shrunk = lb.shrink(pd.Series([5, -4, 0, 9, 2], names, name="lift"))
    ax = shrunk.plot(Figure().subplots(), what="intervals", level=0.8)
    ax.figure.savefig(io.BytesIO())
    order = [1, 2, 4, 0, 3]
    assert [label.get_text() for label in ax.get_yticklabels()] == [names[row] for row in order]
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_allclose(ends, np.transpose(shrunk.interval(0.8))[order])
    assert ax.get_xlabel() == "lift"
    with pytest.raises(ValueError, match="what is 'bars'"):
        shrunk.plot(what="bars")


def test_plot_of_many_intervals_keeps_both_ends():
    shrunk = lb.shrink(X)
    labels = shrunk.plot(Figure().subplots(), what="intervals").get_yticklabels()
    assert [labels[k].get_text() for k in (0, 30, -1)] == [
        str(X.argmin()),
        "… 140 more",
        str(X.argmax()),
    ]


REGION = np.array(["west", "east", "north"])[np.arange(200) % 3]
TABLES = {
    "pandas": pd.DataFrame,
    "categorical": lambda columns: pd.DataFrame(columns).astype({"region": "category"}),
    "polars": pl.DataFrame,
    "dict": dict,
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("shrink", [lb.shrink, lb.shrink_counts])
def test_covariates_may_be_categories_and_go_by_name(kind, shrink):
    x = np.abs(X + 3 * (REGION == "west")).round()
    shrunk = shrink(x, 1, covariates=TABLES[kind]({"size": SE, "region": REGION}))
    by_hand = shrink(x, 1, covariates=np.c_[SE, REGION == "north", REGION == "west"])
    assert_array_equal(summary(shrunk), summary(by_hand))
    prior = pickle.loads(pickle.dumps(shrunk.prior))
    assert prior.covariate_names == ["size", "region[north]", "region[west]"]
    some = {"region": REGION[:9:3], "unused": X[:3], "size": SE[:9:3]}
    again = shrink(x[:9:3], 1, prior=prior, covariates=TABLES[kind](some))
    assert_allclose(summary(again), summary(shrunk)[:, :9:3], atol=1e-12)
    with pytest.raises(ValueError, match=r"column 'region' of covariates holds \['south'\]"):
        shrink([1], 1, prior=prior, covariates=TABLES[kind]({"size": [1], "region": ["south"]}))
    with pytest.raises(ValueError, match=r"lacks the columns \['size'\]"):
        shrink([1], 1, prior=prior, covariates=TABLES[kind]({"region": ["west"]}))


def test_a_missing_category_is_a_level_and_a_target_keeps_them_all():
    region = [None if name == "west" else name for name in REGION.tolist()]
    prior = lb.shrink(X + 3, SE, toward=0, covariates=region).prior
    assert prior.covariate_names == ["x0[east]", "x0[north]", "x0[None]"]
    assert_allclose(prior.coefficients, 3, atol=0.8)
