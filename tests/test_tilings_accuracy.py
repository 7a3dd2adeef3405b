"""Tilings against the recorded errors of its peers, and its bands and jumps against the truth."""

import numpy as np
import pytest

import tilings_scores as scores
from laws import ADDITIVE, LAWS


@pytest.mark.parametrize(("law", "limit"), list(zip(LAWS, (0.0174, 0.0027, 0.0085), strict=True)))
def test_error_and_coverage_on_the_six_signals(law, limit):
    errors, coverage = scores.measure(law)
    assert scores.score(errors) <= limit
    np.testing.assert_array_less(errors, 1.15 * scores.recorded_errors(law).min(axis=0))
    assert 0.93 <= coverage.mean() <= 0.98
    assert coverage.min() >= 0.88


def test_everyday_data_loses_nothing_to_mgcv():
    ratios = [ours / mgcv for _, _, ours, mgcv in scores.everyday_rows()]
    assert max(ratios) <= 1.1
    assert scores.score(ratios) < 1


@pytest.mark.parametrize(
    ("n", "limit"), [(25, 0.015), (50, 0.0066), (100, 0.00217), (200, 0.00062)]
)
def test_frontiers_on_few_points(n, limit):
    assert scores.frontier_error(n) < limit < scores.FRONTIER_BY_BIC[n] / 2


@pytest.mark.parametrize("law", ADDITIVE)
def test_jumps_are_found_and_not_invented(law):
    assert scores.blocks_found(law, seeds=10) == 1
    assert scores.false_jumps(law, seeds=25) < 0.05


@pytest.mark.parametrize(("law", "limit"), list(zip(LAWS, (0.00051, 1.99e-6, 4e-6), strict=True)))
def test_the_error_keeps_falling_on_long_curves(law, limit):
    def error(n):
        return scores.measure(law, {"wave": lambda x: np.sin(50 * x)}, n, seeds=4)[0][0]

    # Fifty times the data: n^(-12/13) for Gaussian noise, and nearly n^-2 for bounded noise.
    long = error(200_000)
    assert long < limit
    assert long < error(4000) / (20 if law == "gaussian" else 200)
