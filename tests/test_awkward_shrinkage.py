"""The same awkward input through every shrinker and closed form, and what holds for any data."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb
from calls import containers, summary

PRIORS = ["auto", "normal", "point_normal", "scale_mixture", "unimodal", "npmle"]
NORMAL = {prior: partial(lb.shrink, prior=prior) for prior in PRIORS} | {"stein": lb.james_stein}
COUNTS = {"rates": lb.shrink_rates, "counts": lb.shrink_counts}
SHRINKERS = NORMAL | COUNTS
each_normal = pytest.mark.parametrize("name", NORMAL)
each_shrinker = pytest.mark.parametrize("name", SHRINKERS)


def draw(name, seed=0, n=64):
    """Whole numbers for the two columns of a call."""
    rng = np.random.default_rng(seed)
    if name in COUNTS:
        trials = rng.integers(20, 60, n)
        return 1.0 * rng.binomial(trials, rng.beta(3, 12, n)), 1.0 * trials
    se = 1.0 * rng.integers(20, 60, n)
    return np.round(rng.normal(60 * rng.standard_t(4, n), se)), se


def answers(name, *columns, **options):
    result = SHRINKERS[name](*columns, **options)
    return np.reshape(result.estimate, (1, -1)) if name == "stein" else summary(result)


@each_shrinker
def test_no_rows_are_refused(name):
    with pytest.raises(ValueError, match="empty"):
        SHRINKERS[name]([], 1)
    with pytest.raises(ValueError, match=r"no (observed )?row"):
        SHRINKERS[name]([np.nan] * 5, 1)


@each_shrinker
@pytest.mark.parametrize("n", [1, 2, 7])
def test_few_rows_stay_within_their_errors(name, n):
    first, second = draw(name, n=n)
    raw, se = (first / second, np.sqrt(first + 1) / second) if name in COUNTS else (first, second)
    assert np.all(abs(answers(name, first, second)[0] - raw) < 2.5 * se)


@each_normal
def test_three_distinct_values_are_drawn_together_in_their_order(name):
    x = np.arange(600) % 3 * 3.0
    estimate = answers(name, x, 1)[0]
    assert_allclose(estimate, np.tile(estimate[:3], 200), rtol=0, atol=1e-12)
    assert_allclose(estimate[:3], [0, 3, 6], atol=0.8)
    assert -1e-9 < estimate[0] < estimate[1] < estimate[2] < 6 + 1e-9


@each_normal
@pytest.mark.parametrize("n", [64, 5000])
def test_nearly_exact_rows_and_a_huge_gap_stay_put(name, n):
    x = draw(name, n=n)[0] + np.arange(n) / n
    assert_allclose(answers(name, x, 1e-9)[0], x, rtol=0, atol=1e-8)
    x += 1e9 * (np.arange(n) % 2)
    assert np.sqrt(np.mean((answers(name, x, 1)[0] - x) ** 2)) < 1


@each_shrinker
def test_mostly_zeros_stay_near_zero_and_the_rest_stand_out(name):
    first = np.where(np.arange(200) % 20 == 0, 40.0, 0)
    estimate = answers(name, first, 50 if name in COUNTS else 1)[0] * (50 if name in COUNTS else 1)
    assert_allclose(estimate, first, atol=1)


@each_shrinker
def test_one_enormous_outlier_stays_put(name):
    first, second = draw(name)
    first[27], second[27] = 1e9, 1e9 + 1 if name == "rates" else second[27]
    raw = first / second if name in COUNTS else first
    estimate = answers(name, first, second)[0]
    assert estimate[27] == pytest.approx(raw[27], rel=1e-6)
    assert np.sqrt(np.mean((estimate - raw) ** 2)) < (0.05 if name in COUNTS else 40)


@each_normal
@pytest.mark.parametrize(("scale", "offset"), [(1e150, 0), (1e-150, 0), (1, 1e12)])
def test_any_unit(name, scale, offset):
    x, se = draw(name)
    moved = answers(name, x * scale + offset, se * scale)
    moved[:3] -= offset
    assert_allclose(moved / scale, answers(name, x, se), rtol=0, atol=1e-3)


@each_shrinker
def test_any_container(name, tmp_path):
    columns = draw(name)
    plain = answers(name, *columns)
    for held in zip(*(containers(column, tmp_path).values() for column in columns), strict=True):
        assert_array_equal(answers(name, *held), plain)
        assert_array_equal(held, columns)
    assert_array_equal(answers(name, columns[0][:, None], columns[1]), plain)
    yes = columns[0] > np.median(columns[0])
    assert_array_equal(answers(name, yes, True), answers(name, 1.0 * yes, 1))


@settings(max_examples=100)
@given(st.sampled_from(list(SHRINKERS)), st.integers(0, 2**32), st.sampled_from([8, 64, 1500]))
def test_the_order_of_rows_and_missing_rows_change_nothing(name, seed, n):
    first, second = draw(name, seed, n)
    plain = answers(name, first, second)
    # A NaN, and a row of no precision or no trials
    more = np.r_[first, np.nan, 0], np.r_[second, 30, 0 if name in COUNTS else np.inf]
    order = np.random.default_rng(seed).permutation(n + 2)
    shuffled = answers(name, *(column[order] for column in more))[:, np.argsort(order)]
    assert_allclose(shuffled[:, :n], plain, rtol=0, atol=1e-5 * np.ptp(plain))
    assert_array_equal(shuffled[:, -1], shuffled[:, -2])


counts = st.integers(0, 3) | st.integers(0, 10**11)


@settings(max_examples=150)
@given(st.sampled_from(list(COUNTS)), st.lists(st.tuples(counts, counts), min_size=1, max_size=12))
def test_any_counts_give_finite_and_ordered_rates(name, rows):
    events, others = np.transpose(rows)
    estimate, low, high, std = answers(name, events, others + events * (name == "rates") + 1)
    assert np.isfinite([high, std]).all()
    assert np.all((low >= 0) & (low <= estimate) & (estimate <= high))
    assert name == "counts" or high.max() <= 1


CLOSED_FORMS = {
    "update": lambda v: lb.bayes.update(v, v),
    "on_grid": lambda v: lb.bayes.on_grid(v, v, v),
    "posterior": lambda v: lb.normal.Model(v, v, v).posterior(v).sd,
    "expected_loss": lambda v: lb.normal.Model(0, v).expected_loss(v, v),
    "james_stein": lambda v: lb.risk.james_stein(v, toward="mean"),
    "simulate": lambda v: lb.risk.simulate(np.copy, v, v, draws=5),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_a_closed_form_takes_any_container_and_refuses_nan(name, tmp_path):
    values = np.arange(1.0, 8)
    for held in containers(values, tmp_path).values():
        assert_array_equal(CLOSED_FORMS[name](held), CLOSED_FORMS[name](values))
    with pytest.raises(ValueError, match="NaN"):
        CLOSED_FORMS[name](np.where(values == 3, np.nan, values))


@pytest.mark.parametrize("scale", [1e150, 1e-150])
def test_the_closed_forms_in_any_unit(scale):
    values = np.arange(1.0, 8)
    for name, power in (("update", 0), ("on_grid", -1), ("posterior", 1), ("simulate", 2)):
        form = CLOSED_FORMS[name]
        assert_allclose(form(values * scale), np.multiply(form(values), scale**power), rtol=1e-9)
    model, plain = lb.normal.Model(scale, scale, scale), lb.normal.Model(1, 1, 1)
    assert_allclose(model.risk(values * scale), plain.risk(values) * scale**2)
    risk = lb.risk.james_stein(values * scale, scale)
    assert_allclose(risk, lb.risk.james_stein(values) * scale**2)


def test_the_closed_forms_on_timestamps_and_a_descending_grid():
    values = np.arange(1.0, 8)
    density = CLOSED_FORMS["on_grid"](values)
    assert_allclose(CLOSED_FORMS["on_grid"](values[::-1]), density[::-1])
    assert_allclose(lb.bayes.on_grid(values + 1e12, values, values), density)
    assert_allclose(lb.normal.Model(1e12, 1).estimate(values + 1e12) - 1e12, values / 2, atol=1e-3)
    assert CLOSED_FORMS["james_stein"](values + 1e12) == CLOSED_FORMS["james_stein"](values)
