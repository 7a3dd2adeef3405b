"""Results pickle, cross process boundaries, and open in every later release.

Each file in stored/ holds a list of (result, what `read` gave for it) as a release wrote it.
Never rewrite one. To add one, run `python tests/test_pickles.py tests/stored/NAME.pickle`.
"""

import dataclasses
import multiprocessing
import pickle
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import locbayes as lb

RNG = np.random.default_rng(0)
X = RNG.permutation(40).astype(float)
Y = 5 + np.sin(X / 6) + 3 * (X >= 20) + RNG.normal(0, 0.2, 40)
GAPPY = np.where(X % 9 == 0, np.nan, Y)
SE = RNG.uniform(0.5, 2, 40)
POINTS = RNG.uniform(0, 1, (40, 2))
TIMES = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(X, "h")


def laplace(y, f):
    return -np.abs(y - f) / 0.2


RESULTS = {
    "default": lambda: lb.regress(X, GAPPY, weights=SE),
    "lepski": lambda: lb.regress(X, Y, noise="uniform", method=lb.Lepski(1)),
    "counts": lambda: lb.regress(X, Y.round(), noise=lb.noise.Poisson(SE), method=lb.Window(20)),
    "trials": lambda: lb.regress(X, Y.round(), noise=lb.noise.Binomial(20 + X)),
    "scattered": lambda: lb.regress(pd.DataFrame(POINTS, columns=["u", "v"]), Y),
    "grid": lambda: lb.denoise(GAPPY.reshape(5, 8)),
    "pandas": lambda: lb.regress(TIMES, pd.Series(Y, name="y")),
    "polars": lambda: lb.regress(X, pl.Series("y", Y)),
    "xarray": lambda: lb.regress(X, xr.DataArray(Y, {"x": X}, name="y", attrs={"units": "m"})),
    "shrink": lambda: lb.shrink(pd.Series(GAPPY), SE, covariates=POINTS),
    "power": lambda: lb.shrink(5 * SE**4 * (-1) ** X, SE**4),
    "rates": lambda: lb.shrink_rates(X, 50),
    "estimated_errors": lambda: lb.shrink(Y, SE, df=1 + X % 4),
    "groups": lambda: lb.shrink_groups(pd.Series(Y), X // 4, {"side": np.where(X % 2, "l", "r")}),
    "events": lambda: lb.shrink_counts(Y.round(), SE, covariates=POINTS),
    "stein": lambda: lb.james_stein(Y, SE),
}


def read(result):
    """The numbers that a result holds."""
    found = {"estimate": result.estimate}
    if isinstance(result, lb.JamesStein):
        found |= {"factor": result.factor, "risk": result.risk}
    else:
        found |= {"std": result.std, "interval": result.interval()}
    if isinstance(result, lb.Shrunk):
        found |= {"raw": result.raw, "prior": [result.prior.mean, result.prior.sd]}
    if isinstance(result, lb.Fit):
        found |= {"bandwidth": result.bandwidth, "noise_sd": result.noise_sd}
    return {name: np.array(values) for name, values in found.items()}


def assert_same(restored, result):
    assert type(restored) is type(result)
    assert type(restored.estimate) is type(result.estimate)
    assert repr(restored) == repr(result)
    np.testing.assert_equal(read(restored), read(result))
    if not isinstance(result, lb.JamesStein):
        assert restored.to_frame(0.5).equals(result.to_frame(0.5))


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize("name", RESULTS)
def test_a_result_comes_back_the_same(name, protocol):
    result = RESULTS[name]()
    once = pickle.loads(pickle.dumps(result, protocol))
    assert_same(pickle.loads(pickle.dumps(once)), result)


def test_priors_pickle_under_the_oldest_protocol():
    for result in (RESULTS["shrink"](), RESULTS["rates"]()):
        assert repr(pickle.loads(pickle.dumps(result.prior, 0))) == repr(result.prior)


def test_an_unpickled_fit_predicts_and_stays_read_only():
    fit = lb.regress(X, Y, noise=lb.noise.Custom(laplace), method=lb.Window(12, 1))
    restored = pickle.loads(pickle.dumps(fit))
    assert restored.noise.logpdf is laplace
    assert_array_equal(restored.predict(X + 0.5, 1), fit.predict(X + 0.5, 1))
    with pytest.raises(ValueError, match="read-only"):
        restored.estimate[0] = 0
    with pytest.raises(ValueError, match="only Tilings"):
        restored.jumps()


def test_a_pickle_ignores_later_changes_to_the_inputs():
    x, y, sd, weights = X.copy(), Y.copy(), SE / 5, SE.copy()
    fit = lb.regress(x, y, noise=lb.noise.Gaussian(sd), weights=weights)
    x[:], y[:], sd[:], weights[:] = 1, 1, 1, 1
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(X + 0.5), fit.predict(X + 0.5))


def compute(name):
    return RESULTS[name]()


def test_results_cross_process_boundaries():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for name, result in zip(RESULTS, pool.map(compute, RESULTS), strict=True):
            assert_same(result, compute(name))


def test_a_fit_from_another_release_keeps_its_numbers_and_says_so():
    restore, (kind, version, state) = lb.regress(X, Y).__reduce__()
    state["call"] = dataclasses.replace(state["call"], method=lb.Window(100, 0))
    fit = restore(kind, version, state)
    with pytest.warns(UserWarning, match="another release"):
        fit.predict(3.5)
    assert_array_equal(fit.estimate, lb.regress(X, Y).estimate)
    low, high = fit.interval(level=0.5)
    assert ((low <= fit.estimate) & (fit.estimate <= high)).all()
    with pytest.raises(ValueError, match="later release: upgrade"):
        restore(kind, version + 1, state)


@pytest.mark.parametrize("name", ["poisson", "binomial"])
@pytest.mark.parametrize("is_named", [True, False])
def test_counts_stored_before_they_had_a_dispersion_refit_literally(name, is_named):
    law = getattr(lb.noise, name.title())(1)
    restore, (kind, _, state) = lb.regress(X, X % 2, noise=name)._call.__reduce__()
    if not is_named:
        del vars(law)["dispersion"]
        state = state | {"noise": pickle.loads(pickle.dumps(law))}
    noise = restore(kind, 1, state).noise
    assert (type(noise), noise.dispersion) == (type(law), 1)


def test_an_estimated_dispersion_is_estimated_again():
    fit = lb.regress(X, (20 * SE**3).round(), noise="poisson")
    assert fit.noise.dispersion > 5
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(X + 0.5), fit.predict(X + 0.5))


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 cannot open the arrays of NumPy 2")
@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("stored/*")), ids=lambda p: p.stem
)
def test_what_a_release_stored_opens_whole(path):
    for result, expected in pickle.loads(path.read_bytes()):
        assert repr(result)
        for name, values in read(result).items():
            prior = getattr(result, "prior", None)
            if name == "interval" and isinstance(prior, lb.ConjugatePrior):
                # These were a single beta or gamma law's, and now follow the whole posterior.
                assert np.all(abs(values - expected[name]) < 0.5 * expected["std"])
            else:
                assert_allclose(values, expected[name], rtol=1e-7, err_msg=name)
        if isinstance(result, lb.Shrunk):
            assert_array_equal(pickle.loads(pickle.dumps(result)).estimate, result.estimate)
        if not isinstance(result, lb.JamesStein):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "this fit was stored by another release")
                frame = result.to_frame(0.999)
            assert (
                (frame["low"] <= frame["estimate"]) & (frame["estimate"] <= frame["high"])
            ).all()


if __name__ == "__main__":
    results = [make() for make in RESULTS.values()]
    with open(sys.argv[1], "xb") as file:
        pickle.dump([(result, read(result)) for result in results], file, protocol=4)
