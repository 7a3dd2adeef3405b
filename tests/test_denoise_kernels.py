"""The stages of Tilings on grids, each against a slow and plain computation."""

import functools
import itertools

import numpy as np
import pytest
from scipy.fft import dctn, idctn
from scipy.linalg import block_diag

from kernels import build_kernels

MEAN, BAND, FLOOR, CEILING = range(4)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    parts = [
        f"smooth/grid/stages/{part}" for part in ("tile", "boxes", "wiener", "facets", "nonlocal")
    ]
    call = build_kernels(tmp_path_factory.mktemp("kernels"), "grid_kernels", parts)

    def run(name, fields, *settings):
        fields = np.array(fields, np.float32)
        call(name, np.array(fields.shape[1:]), fields.ndim - 1, fields, *settings)
        return fields[:2]

    return run


def one_box(summary, y, weight):
    """The log-likelihood, and the mean and variance of f."""
    root = np.sqrt(weight)
    if summary == MEAN:
        mean = np.average(y, weights=weight)
        return -weight @ (y - mean) ** 2 / 2, mean, 1 / weight.sum()
    if summary == BAND:
        low, high = (y - 1 / root).max(), (y + 1 / root).min()
        half, total = (high - low) / 2, root.sum()
        score = np.log(max(half, 0) * total + 1) + 5 * min(half, 0) * np.sqrt(total)
        return score, (low + high) / 2, (half**2 + (y.size > 1) / total**2) / 3
    if summary == FLOOR:
        return -root @ (y - y.min()), y.min() - 1 / root.sum(), root.sum() ** -2
    return np.log(y / y.max()).sum(), y.max() * (1 + 1 / y.size), (y.max() / y.size) ** 2


def all_partitions(y, weight, sides, summary, penalty, temperature):
    directions, top = sides[:, :-1], tuple(sides[:, -1])

    def halves(corner, level):
        for side in np.flatnonzero(level):
            half = tuple(np.subtract(level, np.eye(len(level), dtype=int)[side]))
            yield (corner, half), (tuple(corner + directions[side] * 2 ** half[side]), half)

    @functools.cache
    def box(corner, level):
        cells = corner + np.array(list(np.ndindex(*(2**k for k in level)))) @ directions
        cells = tuple(cells[((cells >= 0) & (cells < y.shape)).all(axis=1)].T)
        fit = one_box(summary, y[cells], weight[cells]) if cells[0].size else (0, 0, 0)
        cuts = list(halves(corner, level))
        ways = [(fit[0] - penalty) / temperature]
        ways += [box(*a)[0] + box(*b)[0] - np.log(len(cuts)) for a, b in cuts]
        total = np.logaddexp.reduce(ways)
        return total, np.exp(np.array(ways) - total), cells, fit, cuts

    sums = np.zeros((3, *y.shape))

    def spread(mass, corner, level):
        _, chances, cells, (_, mean, variance), cuts = box(corner, level)
        for power, value in zip(sums, (1, mean, mean**2 + variance), strict=True):
            power[cells] += mass * chances[0] * value
        for chance, pair in zip(chances[1:], cuts if cells[0].size else (), strict=False):
            for half in pair:
                spread(mass * chance, *half)

    reach = np.abs(directions).T @ (2 ** np.array(top) - 1)
    for corner in itertools.product(
        *(range(-r, n + r) for r, n in zip(reach, y.shape, strict=True))
    ):
        spread(1, corner, top)
    mean = sums[1] / sums[0]
    return mean, sums[2] / sums[0] - mean**2


@pytest.mark.parametrize(
    ("summary", "shape", "sides"),
    [
        (MEAN, (6, 7), [[1, 0, 2], [0, 1, 2]]),
        (MEAN, (5, 6), [[1, -1, 2], [0, 1, 1]]),
        (MEAN, (5, 4), [[1, 0, 1], [-2, 1, 1]]),
        (MEAN, (3, 4, 3), [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]),
        (FLOOR, (5, 6), [[1, 0, 1], [0, 1, 2]]),
        (CEILING, (5, 6), [[1, 0, 1], [0, 1, 2]]),
        (BAND, (9, 12), [[1, 0, 1], [0, 1, 2]]),
    ],
)
def test_boxes_sum_over_all_partitions(stage, summary, shape, sides):
    rng = np.random.default_rng(sum(shape))
    y = rng.uniform(0.1, 2, shape) + 1.5 * (np.indices(shape).sum(axis=0) > 4)
    weight = np.ones(shape) if summary == CEILING else rng.uniform(0.5, 2, shape)
    sides = np.array(sides)
    found = stage("boxes", [y, weight], sides, summary, 2.0, 1.3)
    wanted = all_partitions(y, weight, sides, summary, 2.0, 1.3)
    # A band's slack gives cells beyond the border a score of their own.
    inner = np.s_[:, 1:-1, 3:-3] if summary == BAND else np.s_[:]
    np.testing.assert_allclose(found[inner], np.array(wanted)[inner], rtol=0.01, atol=0.002)


@pytest.mark.parametrize(("shape", "sides"), [((13, 21), (8, 8)), ((5, 9, 6), (4, 4, 2))], ids=str)
def test_wiener_filter_averages_every_patch(stage, shape, sides):
    rng = np.random.default_rng(0)
    y, guide = 3 * rng.standard_normal((2, *shape))
    noise, texture = rng.uniform(0.5, 2, (2, *shape))
    colour = rng.uniform(0.1, 3, sides).astype(np.float32)
    frequency = sum((k / side) ** 2 for k, side in zip(np.indices(sides), sides, strict=True))
    sums = np.zeros((3, *shape))
    for corner in np.ndindex(*(np.subtract(shape, sides) + 1)):
        patch = tuple(slice(first, first + side) for first, side in zip(corner, sides, strict=True))
        own, variance = dctn(y[patch], norm="ortho"), noise[patch].mean() * colour
        signal = 0.5 * dctn(guide[patch], norm="ortho") ** 2 + np.maximum(own**2 - 4 * variance, 0)
        signal += texture[patch].mean() / (1 + frequency / 0.35**2)
        gain = np.where(frequency == 0, 1, signal / (signal + variance))
        passed = (variance * gain**2).sum()
        for total, value in zip(
            sums, (1, idctn(gain * own, norm="ortho"), passed / gain.size), strict=True
        ):
            total[patch] += value / passed
    found = stage("wiener", [y, noise, guide, texture], np.array(sides), 0.5, 4.0, colour.T.copy())
    np.testing.assert_allclose(found, sums[1:] / sums[0], atol=1e-4)


@pytest.mark.parametrize("shape", [(9, 11), (5, 6, 7)], ids=str)
def test_facets_are_weighted_least_squares(stage, shape):
    rng = np.random.default_rng(1)
    value = rng.standard_normal(shape)
    weight, tolerance = rng.uniform(0.5, 2, (2, *shape))
    slopes = 0.2 * rng.standard_normal((len(shape), *shape))
    found = stage("facets", [value, weight, tolerance, *slopes], 2.3, 2, 3.0, 0.1)
    cells = np.indices(shape).reshape(len(shape), -1).T
    slope = slopes.reshape(len(shape), -1).T
    for i, cell in enumerate(cells):
        way = cells - cell
        near = (way % 2 == 0).all(axis=1) & (np.linalg.norm(way, axis=1) <= 2 * 2.3)
        gap = value.ravel() - value.flat[i] - ((slope + slope[i]) * way).sum(axis=1) / 2
        misfit = gap**2 + 3 * ((slope - slope[i]) ** 2).sum(axis=1)
        share = near * weight.ravel() * 2 ** -(misfit / (tolerance.ravel() + tolerance.flat[i]))
        design = np.c_[np.ones(len(way)), way]
        ridge = np.diag([0] + [0.1 * 2**2 * share.sum()] * len(shape))
        plane = np.linalg.solve(design.T * share @ design + ridge, design.T * share @ value.ravel())
        np.testing.assert_allclose(found[(..., *cell)], plane[:2], atol=2e-3)


def nonlocal_by_hand(y, guide, variance, cells, correlation, size, trust, penalty):
    """The change at each cell, from one group after another."""
    inside = [
        anchor
        for anchor in np.ndindex(variance.shape)
        if ((anchor + cells >= 0) & (anchor + cells < variance.shape)).all()
        and variance[tuple((anchor + cells).T)].max() < 1e29
    ]
    anchors = np.array(inside)
    rows, columns = np.moveaxis(anchors[:, None] + cells, 2, 0)
    patches, guides = (np.hstack(layers[:, rows, columns]) for layers in (y, guide))
    noise = variance[rows, columns].mean(axis=1)
    detail = np.abs(np.diff(np.diff(y[0] - guide[0], axis=0), axis=1))[tuple(anchors.T)]
    sums, counts = np.zeros(y.shape), np.zeros(variance.shape)
    for k, anchor in enumerate(anchors):
        apart = ((anchors - anchor) ** 2).sum(axis=1)
        if detail[k] < detail[apart <= 2.3**2].max():
            continue
        distance = ((guides - guides[k]) ** 2).sum(axis=1) / noise[k] + penalty * apart
        distance[np.abs(anchors - anchor).max(axis=1) > 15] = np.inf
        # The limit has 7 bits after its first, and patches that tie to those are left out.
        fraction, exponent = np.frexp(np.sort(distance)[size])
        group = distance < np.ldexp(np.floor(256 * fraction) / 256, exponent)
        sigma = noise[group].mean() * correlation
        gain = np.linalg.solve(trust * np.cov(guides[group].T) + sigma, sigma)
        f = patches[group] - (patches[group] - patches[group].mean(axis=0)) @ gain
        for layer, change in zip(sums, np.hsplit(f - guides[group], 2), strict=True):
            np.add.at(layer, (rows[group], columns[group]), change)
        np.add.at(counts, (rows[group], columns[group]), 1)
    return sums / (counts + 1)


@pytest.mark.parametrize(("count", "radius"), [(12, 1.6), (24, 2.6)])
def test_groups_of_patches(stage, count, radius):
    rng = np.random.default_rng(count)
    guide = rng.normal(size=(2, 45, 21)).cumsum(axis=2).astype(np.float32).astype(float)
    y, variance = guide + rng.normal(size=guide.shape), rng.uniform(0.5, 2, guide.shape[1:])
    variance[20:23, 5:8] = 1e30
    cells = np.argwhere(np.hypot(*np.indices((8, 8)) - 3.5) < radius) - 3
    apart = np.abs(cells[:, None] - cells).sum(axis=2)
    correlations = np.array([0.5**apart, 2.0 * (apart == 0)], np.float32)
    found = stage("nonlocal", [*y, *guide, variance], count, correlations, 20, 0.8, 0.01)
    wanted = nonlocal_by_hand(y, guide, variance, cells, block_diag(*correlations), 20, 0.8, 0.01)
    assert np.abs(wanted).mean() > 0.1
    np.testing.assert_allclose(found, wanted, atol=2e-3)
