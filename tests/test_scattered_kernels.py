"""The fast kernels for scattered points, each against a slow and plain computation."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from kernels import build_kernels


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    parts = [f"smooth/scattered/{part}" for part in ("rows", "cosine_basis", "patch", "tile")]
    return build_kernels(tmp_path_factory.mktemp("kernels"), "scattered_kernels", parts)


@pytest.mark.parametrize("size", [1, 5, 16, 50])
def test_the_blocked_inverse(call, size):
    root = 10 * np.random.default_rng(size).standard_normal((size, 1 + size // 2))
    out = np.empty((size, size))
    call("invert", np.triu(root @ root.T), size, out)
    np.testing.assert_allclose(out, np.linalg.inv(np.eye(size) + root @ root.T), atol=1e-11)


@pytest.mark.parametrize(("axes", "count"), [(2, 7), (2, 4500), (3, 300)])
def test_the_terms_are_products_of_cosines_and_the_coordinates(call, axes, count):
    rng = np.random.default_rng(count)
    x = rng.uniform(-1, 1, (axes, count))
    frequencies = np.unique(rng.integers(0, 10, (30, axes)), axis=0).astype(float)
    cosines = len(frequencies)
    size = cosines + axes
    data = rng.uniform(0.5, 2, (2, count))
    mean, root = rng.standard_normal(size), rng.standard_normal((size, size))
    products, sums = np.empty((size + 1, size + 1)), np.empty((2, count))
    call("cosines", x, axes, count, frequencies, cosines, data, mean, root @ root.T, products, sums)

    angle = np.arccos(1.06 * x - 0.17 * x**3)
    basis = np.vstack([np.cos(frequencies[:, :, None] * angle).prod(axis=1), x])
    with_y = np.vstack([basis, data[1]])
    np.testing.assert_allclose(np.triu(products), np.triu(with_y * data[0] @ with_y.T), atol=1e-9)
    np.testing.assert_allclose(sums, [mean @ basis, ((root.T @ basis) ** 2).sum(axis=0)], atol=1e-9)


@pytest.mark.parametrize("count", [25, 2500])
def test_a_tile_averages_its_least_squares_fits(call, count):
    rng = np.random.default_rng(count)
    x = rng.uniform(0.2, 0.5, (2, count))
    precision = rng.uniform(1, 3, count)
    process = 1e3 + 10 * x[0] ** 2 / np.sqrt(count / 25)
    y = process + 0.7 * rng.standard_normal(count) / np.sqrt(precision)
    data = np.array([y, precision, process, np.full(count, 2 / count)])
    results, scores = np.empty((4, count)), np.empty(2)
    call("tile", x, count, data, results, scores)

    costs, values, variances, borrows = [], [], [], []
    for over, degree in [(0, b) for b in range(4)] + [(1, b) for b in range(-1, 4)]:
        powers = [(a, b) for a in range(degree + 1) for b in range(degree + 1 - a)]
        design = np.reshape([x[0] ** a * x[1] ** b for a, b in powers], (-1, count)).T
        basis = np.linalg.qr(np.sqrt(precision)[:, None] * design)[0] / np.sqrt(precision)[:, None]
        value = over * process + basis @ (basis.T @ (precision * (y - over * process)))
        costs.append(precision @ (y - value) ** 2 + 3 * len(powers) + 3.4 * 2 * over)
        values.append(value)
        variances.append((basis**2).sum(axis=1))
        borrows.append(over)
    log_weights = -np.array(costs) / (2 * 1.7)
    weights = softmax(log_weights)
    np.testing.assert_allclose(scores, [logsumexp(log_weights), weights @ borrows], rtol=1e-6)
    mean = (1 - scores[1]) * results[0] + scores[1] * (process + results[1])
    np.testing.assert_allclose(mean, weights @ values, atol=1e-6)
    np.testing.assert_allclose(results[2], weights @ variances, rtol=1e-5)
