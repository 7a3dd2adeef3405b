"""The fast kernels of Tilings, each against a slow and plain computation."""

import itertools

import numpy as np
import pytest

from kernels import build_kernels


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    names = ("tiles/moments", "tiles/tile_table", "edge/propagation", "path/spline")
    parts = [f"smooth/curve/{name}" for name in names]
    return build_kernels(tmp_path_factory.mktemp("kernels"), "tilings_kernels", parts)


@pytest.mark.parametrize("cuts", [[0, 9], [0, 1, 2, 7, 8, 40], [0, 300, 301, 1000]], ids=str)
def test_merged_moments_give_least_squares(call, cuts):
    rng = np.random.default_rng(cuts[-1])
    x = 1e4 + np.sort(rng.uniform(size=cuts[-1]))
    y = 1e6 + np.sin(5 * x) + rng.standard_normal(x.size)
    weight = rng.uniform(0.1, 3, x.size)
    out = np.empty((2, 6))
    call("least_squares", x, y, weight, np.array(cuts, np.uintp), len(cuts) - 1, x[3], out)
    for degree in range(6):
        fitted = np.polynomial.Legendre.fit(x, y - 1e6, degree, w=np.sqrt(weight))(x)
        assert out[0, degree] == pytest.approx(weight @ (y - 1e6 - fitted) ** 2, rel=1e-6)
        assert out[1, degree] - 1e6 == pytest.approx(fitted[3], abs=1e-6)


@pytest.mark.parametrize("cells", [1, 2, 11])
def test_two_passes_sum_over_every_tiling(call, cells):
    log_weight = 3 * np.random.default_rng(cells).standard_normal((cells, cells)) - 2
    expected = np.zeros((cells, cells))
    for made in itertools.product([False, True], repeat=cells - 1):
        cuts = np.flatnonzero([True, *made, True])
        tiles = cuts[:-1], cuts[1:] - 1
        expected[tiles] += np.exp(log_weight[tiles].sum())
    expected /= expected[0].sum()

    cut = np.empty(cells + 1)
    call("sum_tilings", log_weight, cells, cut)
    np.testing.assert_allclose(np.triu(log_weight), expected, atol=1e-12)
    np.testing.assert_allclose(cut, [*expected.sum(axis=1), 1], atol=1e-12)


@pytest.mark.parametrize("count", [3, 4, 25])
def test_the_spline_solves_its_normal_equations(call, count):
    rng = np.random.default_rng(count)
    x = np.cumsum(rng.uniform(0.2, 1, count))
    y = rng.standard_normal(count)
    *penalties, slack = 10 ** rng.uniform(-2, 1, (4, count))
    jets, variance = np.empty((count, 4)), np.empty(count)
    call("spline", np.column_stack([x, y, *penalties, slack]), count, jets, variance)

    # The unknowns are the first node's f, f' and f'', and then each interval's f'''.
    unknowns = np.eye(count + 2)
    states = [unknowns[:3]]
    for h, control in zip(np.diff(x), unknowns[3:], strict=True):
        step = np.array([[1, h, h**2 / 2, h**3 / 6], [0, 1, h, h**2 / 2], [0, 0, 1, h]])
        states.append(step @ np.vstack([states[-1], control]))
    states = np.array(states)
    normal = np.einsum("kj,jka,jkb->ab", penalties, states, states)
    covariance = np.linalg.inv(normal + np.diag([0, 0, 0, *1 / slack[:-1]]))
    solution = covariance @ (penalties[0] * y @ states[:, 0])
    np.testing.assert_allclose(jets[:, :3], states @ solution, atol=1e-6)
    np.testing.assert_allclose(jets[:-1, 3], solution[3:], atol=1e-6)
    np.testing.assert_allclose(
        variance, np.diag(states[:, 0] @ covariance @ states[:, 0].T), rtol=1e-6
    )


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("count", [15, 80])
def test_propagation_is_close_to_quadrature(call, count, sides):
    rng = np.random.default_rng(count)
    design = np.column_stack([np.ones(count), np.linspace(-1.7, 1.7, count)])
    y = rng.uniform(-1, 1, count) if sides == 2 else -rng.exponential(size=count)
    constraints = np.column_stack([design, y])
    slope = design.sum(axis=0)
    if sides == 2:
        constraints, slope = np.vstack([constraints, -constraints]) - [0, 0, 1], np.zeros(2)
    out = np.empty(6)
    call("posterior", constraints, len(constraints), slope, 1.0, out)

    axis = np.linspace(-20, 20, 601) / count
    theta = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    density = np.exp(-(theta**2).sum(axis=1) / 2 - theta @ slope)
    for *normal, bound in constraints:
        density *= theta @ normal >= bound
    sd = np.sqrt(np.diag(np.cov(theta.T, aweights=density, ddof=0)))
    np.testing.assert_array_less(abs(out[:2] - np.average(theta, 0, density)), 0.1 * sd)
    np.testing.assert_allclose(np.sqrt(out[[2, 4]]), sd, rtol=0.2)
    assert out[5] == pytest.approx(np.log(density.sum() * (axis[1] - axis[0]) ** 2), abs=0.25)
