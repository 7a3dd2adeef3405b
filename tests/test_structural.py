"""The Kalman smoother, against the same model as a dense Gaussian process."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kernels import build_kernels

VALUES = {
    "white": 0.3,
    "shared": 0.2,
    "shared_rate": 0.4,
    "walk": 0.02,
    "slope": 1e-3,
    "damping": 0.1,
    "first_level": 9.0,
    "long_run_slope": 1e-4,
    "period": 41.3,
    "renewal": 2e-3,
}


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    parts = [f"structural/{name}" for name in ("model", "blocks", "kalman", "posterior")]
    return build_kernels(tmp_path_factory.mktemp("structural"), "structural_kernels", parts)


def covariance(s, t, harmonics, jump_at):
    """Of f. The slope is an Ornstein-Uhlenbeck process, and the level has its integral from 0."""
    v, s, t = VALUES, s[:, None], t[None, :]
    lag, rate = np.abs(s - t), v["damping"]
    ends = np.exp(-rate * s) + np.exp(-rate * t) - np.exp(-rate * lag) - 1
    total = v["slope"] / (2 * rate**3) * (2 * rate * np.minimum(s, t) + ends)
    total += v["first_level"] + v["walk"] * np.minimum(s, t) + v["long_run_slope"] * s * t
    for k in range(1, harmonics + 1):
        total += np.exp(-v["renewal"] * lag) * np.cos(2 * np.pi * k * lag / v["period"]) / k
    return total + 25.0 * (s >= jump_at) * (t >= jump_at)


@pytest.mark.parametrize("harmonics", [0, 2, 5, 13])
def test_the_smoother_matches_a_dense_solve(call, harmonics):
    rng = np.random.default_rng(harmonics)
    steps = rng.choice([0, 1, 1, 1, 0.37, 9], 1100)
    steps[[0, 600]] = 0, 1
    x, y, factor = steps.cumsum(), rng.normal(size=steps.size), rng.uniform(0.5, 2, steps.size)
    outlier, jump = np.zeros((2, x.size))
    outlier[40], jump[600] = 100, 25
    wanted = np.sort(np.r_[x[::7], rng.uniform(0, x[-1] + 60, 200)])

    out = np.empty(2 * wanted.size + 1)
    table, values = np.column_stack([x, y, factor, outlier, jump]), np.array([*VALUES.values()])
    call("posterior", table, x.size, values, harmonics, wanted, wanted.size, out)

    halfway = x[600] - 0.5
    noise = VALUES["shared"] * np.exp(-VALUES["shared_rate"] * np.abs(x[:, None] - x))
    noise += np.diag(VALUES["white"] * factor + outlier)
    whole = covariance(x, x, harmonics, halfway) + noise
    across = covariance(wanted, x, harmonics, halfway)
    gain = np.linalg.solve(whole, across.T).T
    prior = np.diag(covariance(wanted, wanted, harmonics, halfway))
    assert_allclose(out[: wanted.size], gain @ y, atol=1e-7)
    assert_allclose(out[wanted.size : -1], prior - np.sum(gain * across, axis=1), atol=1e-7)
    assert out[-1] == pytest.approx(
        -(np.linalg.slogdet(whole)[1] + y @ np.linalg.solve(whole, y)) / 2
    )
