"""Tables with categories and missing values, and the effects of their columns."""

import pickle

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb
from locbayes.sklearn import LocalBayesClassifier, LocalBayesRegressor
from seeds import over_seeds

LIFT = np.array([-1.5, 0.2, 0.9, -0.4, 0.0, 1.1])


def rms(error):
    return np.sqrt(np.mean(np.square(error)))


def houses(rng, rows=1500):
    size, town = rng.random(rows), rng.integers(0, LIFT.size, rows)
    age = size + rng.normal(size=rows)
    table = pd.DataFrame({"size": size, "town": np.array([*"abcdef"])[town], "age": age})
    return table, np.sin(5 * size) + LIFT[town] + 0.5 * age


TABLE, F = houses(np.random.default_rng(0))
Y = F + np.random.default_rng(1).normal(0, 0.5, F.size)
FIT = lb.regress(TABLE, Y)
NEW, NEW_F = houses(np.random.default_rng(2))


def test_an_additive_table_is_nearly_as_good_as_least_squares_on_its_true_terms():
    def terms(x):
        return np.c_[np.sin(5 * x["size"]), x["age"], pd.get_dummies(x["town"])].astype(float)

    def errors(rng):
        y = F + rng.normal(0, 0.5, F.size)
        oracle = terms(NEW) @ np.linalg.lstsq(terms(TABLE), y, rcond=None)[0]
        return rms(lb.regress(TABLE, y).predict(NEW) - NEW_F), rms(oracle - NEW_F)

    assert np.divide(*over_seeds(8, errors)) < 1.6


@pytest.mark.parametrize("levels", [60, 400])
def test_levels_are_shrunk_as_by_the_rule_that_knows_their_variance(levels):
    rng = np.random.default_rng(0)
    level, lift = rng.integers(0, levels, 4 * levels), rng.normal(size=levels)
    y = lift[level] + rng.normal(size=level.size)
    fit = lb.regress(pd.DataFrame({"level": pd.Categorical(level), "idle": 1}), y, noise="gaussian")
    known = np.bincount(level, y - y.mean())[level] / (np.bincount(level)[level] + 1) + y.mean()
    assert rms(fit.estimate - known) < 0.1


def test_identifiers_and_idle_categories_do_no_harm():
    rng = np.random.default_rng(0)
    extra = {
        "id": [f"r{k}" for k in range(F.size)],
        "clerk": rng.integers(0, 300, F.size).astype(str),
    }
    fit = lb.regress(TABLE.assign(**extra), Y)
    assert rms(fit.estimate - F) < 1.1 * rms(FIT.estimate - F)


def test_an_unseen_level_gets_the_prior():
    rows = pd.DataFrame({"size": 0.5, "town": [*"abcdef", "z"], "age": 0.5})
    f, (low, high) = FIT.predict(rows).to_numpy(), map(np.asarray, FIT.interval(rows))
    assert f[-1] == pytest.approx(f[:-1].mean(), abs=0.05)
    assert low[-1] < f.min() < f.max() < high[-1]


def test_missing_values_of_every_type_are_fitted_and_may_tell_something():
    gap = np.random.default_rng(0).random((3, F.size)) < 0.1
    sold = pd.Series(pd.date_range("2020-01-01", periods=F.size, tz="Europe/Oslo"))
    table = TABLE.assign(sold=sold.mask(gap[0]), new=pd.array(gap[2], "boolean"))
    table.loc[gap[1], ["town", "new"]] = None
    fit = lb.regress(table, Y + 2 * gap[0])
    assert rms((fit.estimate - F - 2 * gap[0])[~gap[1]]) < 0.12
    assert_array_equal(fit.to_frame().iloc[:, :5].isna(), table.isna())
    assert fit.effect("town").x.tolist() == [None, *"abcdef"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype({"town": "category"}),
        lambda x: pl.DataFrame(x.to_dict("list")),
        lambda x: pl.DataFrame(x.to_dict("list")).cast({"town": pl.Categorical}),
        lambda x: x.to_numpy(),
        lambda x: x.to_numpy().tolist(),
    ],
)
def test_every_container_gives_the_same_fit(convert):
    assert_array_equal(lb.regress(convert(TABLE), Y).predict(convert(NEW)), FIT.predict(NEW))


def test_order_units_threads_and_pickling_change_nothing():
    order = np.random.default_rng(0).permutation(F.size)
    moved = TABLE.assign(size=1000 * TABLE["size"] + 7).iloc[order]
    assert_allclose(
        lb.regress(moved, Y[order], threads=1).estimate, FIT.estimate.iloc[order], atol=1e-5
    )
    assert_array_equal(pickle.loads(pickle.dumps(FIT)).predict(NEW), FIT.predict(NEW))


def test_effects_have_the_mean_zero_and_bands_that_hold():
    def held(rng):
        table, f = houses(rng)
        fit = lb.regress(table, f + rng.normal(size=f.size))
        size, town = fit.effect("size"), fit.effect("town")
        assert np.interp(table["size"], size.x, size.estimate).mean() == pytest.approx(0, abs=1e-9)
        shares = table["town"].value_counts(normalize=True).sort_index()
        truths = np.sin(5 * size.x) - np.sin(5 * table["size"]).mean(), LIFT - LIFT @ shares
        return [
            np.mean(abs(e.estimate - t) < 1.96 * e.std)
            for e, t in zip((size, town), truths, strict=True)
        ]

    assert_allclose(over_seeds(12, held), 0.95, atol=0.045)


def test_importance_is_the_share_of_the_variance():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(
        {"a": rng.normal(size=3000), "b": rng.choice(["u", "v"], 3000), "c": rng.random(3000)}
    )
    shares = lb.regress(x, x["a"] + 4 * (x["b"] == "u") + rng.normal(size=3000)).importance
    assert list(shares) == ["b", "a", "c"]
    assert_allclose(list(shares.values()), [0.8, 0.2, 0], atol=0.04)


def test_a_curve_may_differ_by_group_and_may_jump():
    rng = np.random.default_rng(0)
    f = TABLE["age"].clip(-1, 2) * (TABLE["town"] < "d") + 2 * (TABLE["size"] > 0.5)
    fit = lb.regress(TABLE, f + rng.normal(0, 0.2, f.size))
    both = fit.effect("age", "town").to_frame().query("0 < age < 2")
    slopes = both.groupby("town").apply(lambda one: np.polyfit(one["age"], one["estimate"], 1)[0])
    assert_allclose(slopes, [0.5] * 3 + [-0.5] * 3, atol=0.12)
    assert np.diff(np.interp([0.46, 0.54], fit.effect("size").x, fit.effect("size").estimate)) > 1.8


def test_effects_that_multiply_are_found_as_such():
    y = np.exp(F) * np.random.default_rng(0).gamma(50, 1 / 50, F.size)
    assert rms(lb.regress(TABLE, y).predict(NEW) / np.exp(NEW_F) - 1) < 0.04


def test_outcomes_give_probabilities():
    y = np.random.default_rng(5).random(F.size) < 1 / (1 + np.exp(-2 * F))
    p = lb.regress(TABLE, y).predict(NEW)
    assert 0 <= p.min() < p.max() <= 1
    assert rms(p - 1 / (1 + np.exp(-2 * NEW_F))) < 0.05


@pytest.mark.parametrize("y", [Y, Y > 0, np.exp(Y)], ids=["numbers", "outcomes", "amounts"])
def test_a_monotone_column_is_obeyed_at_any_point(y):
    fit = lb.regress(TABLE, y, shape={"size": "decreasing", "age": "increasing"})
    for column, sign in ("size", -1), ("age", 1):
        steps = [fit.predict(NEW[:50].assign(**{column: at})) for at in np.linspace(-1, 2, 40)]
        assert (sign * np.diff(steps, axis=0)).min() >= -1e-12


def test_two_hundred_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 200))
    f = 2 * x[:, 7] + np.abs(x[:, 150])
    assert rms(lb.regress(x, f + rng.normal(0, 0.5, 600), noise="gaussian").estimate - f) < 0.3


def test_whole_ages_in_two_groups_give_one_turn():
    def turns(rng):
        age, group = rng.normal(40, 12, 3000).clip(18, 80).round(), rng.integers(0, 2, 3000)
        y = 0.1 * group - 7e-4 * (age - 45) ** 2 + rng.normal(0, 0.3, 3000)
        curve = lb.regress(np.c_[age, group], y).predict(np.c_[20:66, np.zeros(46)])
        return np.count_nonzero(np.diff(np.sign(np.diff(curve))))

    assert over_seeds(6, turns) == 1


@pytest.mark.parametrize("rows", [2, 3, 10])
@pytest.mark.parametrize("y", [Y, 0 * Y, 1e200 * Y, Y > 0])
def test_a_handful_of_rows_gives_finite_results(rows, y):
    fit = lb.regress(TABLE[:rows].assign(empty=np.nan), y[:rows])
    results = fit.estimate, fit.std, *fit.interval(kind="reading"), fit.effect("size").estimate
    assert np.isfinite(np.concatenate([*results, list(fit.importance.values())])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lb.regress(TABLE.assign(age=np.inf), Y), "column 'age'.*finite"),
        (lambda: lb.regress(TABLE.astype({"age": str}), Y), "column 'age'.*numbers as text"),
        (lambda: lb.regress(TABLE, Y, method=lb.Lepski()), "only the method Tilings"),
        (lambda: lb.regress(TABLE, Y, shape={"town": "increasing"}), "'town', a category"),
        (lambda: lb.regress(TABLE, Y, shape={"age": "convex"}), "shape of 'age'"),
        (lambda: FIT.predict(NEW.assign(age="old")), "column 'age'"),
        (lambda: FIT.effect("price"), "no column 'price'"),
        (lambda: FIT.effect("age", "age"), "two different columns"),
    ],
)
def test_errors_name_the_column(call, message):
    with pytest.raises((ValueError, TypeError, KeyError), match=message):
        call()


def test_plots_show_each_effect_with_names_as_text():
    matplotlib.use("agg")
    fit = lb.regress(
        TABLE.assign(town="$" + TABLE["town"] + "^$").rename(columns={"age": "$_$"}), Y
    )
    panels = fit.plot(what="effects")
    assert [panel.get_xlabel() for panel in panels] == list(fit.importance)
    for ax in panels[0], fit.effect("size", "town").plot(), fit.plot():
        ax.figure.canvas.draw()
    pyplot.close("all")


def test_the_estimators_take_a_dataframe_as_it_is():
    f, sd = LocalBayesRegressor().fit(TABLE, Y).predict(TABLE, return_std=True)
    assert_allclose([f, sd], [FIT.estimate, FIT.std], rtol=1e-6)
    labels = np.array(["low", "mid", "top"])
    model = LocalBayesClassifier().fit(TABLE, labels[np.digitize(Y, [-0.5, 1])])
    assert model.score(NEW, labels[np.digitize(NEW_F, [-0.5, 1])]) > 0.9


def test_one_row_gives_one_prediction():
    assert np.shape(FIT.predict(NEW.iloc[0])) == ()


def test_new_points_are_never_taken_for_the_inputs_of_a_surface():
    rng = np.random.default_rng(0)
    x = rng.random((150, 2))
    y = rng.random(150) < x[:, 0]
    for _ in range(5):
        fit, new = lb.regress(x, y), rng.random((150, 2))
        assert_allclose(fit.predict(new), [fit.predict(point) for point in new], atol=1e-9)
