"""Change points: against a dense reference, on planted changes, and on series with none."""

import numpy as np
import pytest
from scipy.signal import lfilter

import locbayes as lb
from seeds import over_seeds
from tuning import changes as script
from tuning import table

K = {entry.name: entry.value for entry in table.read(script.TABLE)}
CORRELATIONS = (0, 0.4, 0.7, 0.9, 1)


def changes(y, x=None, **options):
    """Locations, kinds and probabilities."""
    x = np.arange(len(y)) if x is None else x
    fit = lb.regress(x, y, **{"noise": "gaussian", **options})
    found = fit.changes()
    return found.location, list(found.kind), found.probability


def dense_series(y):
    """The clipped readings, and their usual variance, for up to 17 rows."""
    spikes = np.maximum(y[1:-1] - np.maximum(y[:-2], y[2:]), np.minimum(y[:-2], y[2:]) - y[1:-1])
    spike = np.median(spikes[spikes > 0]) if np.sum(spikes > 0) >= 5 else 0
    step = max(np.quantile(np.abs(np.diff(y)), 0.5, method="higher"), spike)
    centres = np.clip(np.arange(y.size), 3, y.size - 4)
    medians = np.array([np.median(y[centre - 3 : centre + 4]) for centre in centres])
    slopes = np.array([np.median(np.diff(y[centre - 3 : centre + 4])) for centre in centres])
    limit = K["kClipSteps"] * step + 2 * np.abs((np.arange(y.size) - centres) * slopes)
    clipped = np.clip(y, medians - limit, medians + limit)
    return np.where(np.abs(y - medians) > 2 * limit, medians, clipped), spike**2


def dense_evidence(x, y, weight, usual_variance, least_variance):
    def evidence(rho, terms):
        whiten = np.eye(x.size) - rho * np.eye(x.size, k=-1)
        whiten[0, 0] = np.sqrt(1 - rho**2)
        whiten *= np.sqrt(weight)[:, None]
        design = whiten @ np.vander(x, terms)
        residual = whiten @ y - design @ np.linalg.lstsq(design, whiten @ y, rcond=None)[0]
        variance = (residual @ residual + K["kPriorRows"] * usual_variance) / (x.size - terms)
        variance += least_variance * (1 + rho**2)
        penalty = K["kCorrelationPenalty"] * rho + K["kSlopePenalty"] * (terms - 1)
        return -(x.size * np.log(variance) + x.size - terms) / 2 - penalty

    return max(evidence(rho, terms) for rho in CORRELATIONS for terms in (1, 2))


def dense_cuts(x, y, weight):
    """The best of all partitions."""
    n, weight = y.size, weight / weight.mean()
    y, usual_variance = dense_series(y)
    least_variance = K["kSegmentResolution"] ** 2 * np.cov(y, aweights=weight, bias=True) / n
    penalty = K["kSegmentPenalty"] + K["kSegmentPenaltyPerLog"] * np.log(n)
    best = {0: (0, [])}
    for last in range(4, n + 1):
        options = []
        for first, (score, cuts) in best.items():
            if last - first >= 4:
                rows = slice(first, last)
                gain = dense_evidence(
                    x[rows], y[rows], weight[rows], usual_variance, least_variance
                )
                options.append((score + gain - penalty, [*cuts, first]))
        best[last] = max(options)
    return best[n][1][1:]


def test_steps_lie_on_the_best_of_all_partitions():
    compared = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x, weight = np.cumsum(rng.uniform(0.2, 1, 17)), rng.uniform(0.5, 2, 17)
        y = 3 * (x > np.median(x)) + lfilter([1], [1, -0.4], rng.normal(size=17))
        location, kinds, _ = changes(y, x, weights=weight)
        steps = np.searchsorted(x, location[[kind != "slope" for kind in kinds]])
        assert set(steps) <= set(dense_cuts(x, y, weight))
        compared += steps.size
    assert compared >= 15


def test_generated_series_score_as_documented():
    problems = script.generated(25, seed=7)
    by_group = script.group_scores(problems)
    assert by_group["f1"][list(script.CHANGING)].min() > 0.75
    assert by_group["right kind"].min() > 0.8
    steady = by_group["any"][list(script.STEADY)].drop("noisy walk")
    assert steady.mean() < 0.1
    assert steady.max() < 0.3


ROW = np.arange(300)
PLANTED = {
    "level": lambda noise: 3.0 * (ROW >= 120) + noise,
    "slope": lambda noise: 0.15 * np.abs(ROW - 120) + noise,
    "spread": lambda noise: np.where(ROW >= 120, 4, 1) * noise,
}


@pytest.mark.parametrize("kind", PLANTED)
def test_a_clear_change_has_its_kind_and_place(kind):
    def right(rng):
        location, kinds, _ = changes(PLANTED[kind](rng.normal(size=ROW.size)))
        return kinds == [kind] and abs(location[0] - 119.5) <= 6

    assert over_seeds(40, right) >= 0.85


@pytest.mark.parametrize("kind", PLANTED)
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-9, 1e150), (3e12, -7e-200)])
def test_units_do_not_matter(kind, x_unit, y_unit):
    y = PLANTED[kind](np.random.default_rng(0).normal(size=ROW.size))
    location, kinds, probability = changes(y)
    scaled = changes((y + 1e4) * y_unit, (ROW + 1e6) * x_unit)
    np.testing.assert_allclose(scaled[0] / x_unit - 1e6, location)
    assert scaled[1] == kinds
    np.testing.assert_allclose(scaled[2], probability, rtol=1e-6)


@pytest.mark.parametrize("n", [30, 200, 20_000])
def test_noiseless_series(n):
    row, t = np.arange(n), np.linspace(0, 1, n)
    for steady in (np.full(n, 0.1), 3 * t, t**2, np.exp(3 * t), 1.0 * (row == n // 2)):
        assert changes(steady)[1] == []
    location, kinds, _ = changes(1.0 * (row >= n // 3))
    assert (location.tolist(), kinds) == ([n // 3 - 0.5], ["level"])
    location, kinds, _ = changes(np.abs(row - n // 3))
    assert kinds == ["slope"]
    assert location[0] == pytest.approx(n // 3, abs=1)


@pytest.mark.parametrize("n", range(3, 10))
def test_very_short_series(n):
    assert len(changes(1.0 * (np.arange(n) >= n // 2))[1]) <= (n >= 8)


def test_outliers_are_not_changes():
    def count(rng):
        y = rng.normal(size=300)
        y[[0, 50, 51, 200, 201, 202, 299]] += [1e6, 20, 30, -50, -50, -50, 15]
        return len(changes(y)[1])

    assert over_seeds(30, count) <= 0.2


def test_a_change_in_the_rate_of_successes():
    def right(rng):
        location, kinds, _ = changes(1.0 * (rng.random(600) < np.repeat([0.1, 0.6], 300)))
        return kinds == ["level"] and abs(location[0] - 300) < 20

    assert over_seeds(30, right) >= 0.8


@pytest.mark.parametrize("repeats", [3, 50])
def test_tied_x(repeats):
    x = np.repeat(np.arange(40), repeats)
    noise = np.random.default_rng(0).normal(size=x.size)
    assert changes(noise, x)[1] == []
    location, kinds, _ = changes(4 * (x >= 25) + noise, x)
    assert (location.tolist(), kinds) == ([24.5], ["level"])


def test_uneven_x_makes_no_kink_in_a_line():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(0, 1, 150), rng.uniform(5, 20, 150)])
    assert changes(2 * x + rng.normal(size=300), x)[1] == []


def test_weights_explain_a_change_of_spread():
    y = PLANTED["spread"](np.random.default_rng(0).normal(size=ROW.size))
    assert changes(y, weights=np.where(ROW >= 120, 1, 16))[1] == []


@pytest.mark.parametrize("kind", PLANTED)
def test_many_changes_in_a_long_series(kind):
    row = np.arange(100_000)
    noise = np.random.default_rng(0).normal(size=row.size)
    y = {
        "level": 4 * (row // 500) + noise,
        "slope": np.abs(row % 1000 - 500) / 30 + noise,
        "spread": (1 + 3 * (row // 500 % 2)) * noise,
    }[kind]
    location, kinds, _ = changes(y, periods=())
    assert len(kinds) == 199
    assert kinds.count(kind) >= 180
    assert np.abs(location - np.arange(500, row.size, 500)).max() < 25


def test_awkward_series_give_a_valid_table():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(8, 150))
        x = np.cumsum(rng.exponential(size=n) ** rng.integers(6) * (rng.random(n) < rng.random()))
        x[-1] += 1
        y = np.cumsum(rng.standard_cauchy(n) * (rng.random(n) < rng.random())).round(seed % 3)
        location, _, probability = changes(y, x, weights=10 ** rng.uniform(-(seed % 9), 0, n))
        assert (np.diff(location) > 0).all()
        assert ((x[0] <= location) & (location <= x[-1])).all()
        assert ((probability >= 0.5) & (probability <= 1)).all()


def test_the_scores_of_a_known_answer():
    assert script.covering([50], [], 100) == 0.5
    assert script.covering([50], [25], 100) == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert script.f1([[50], []], [52, 80], margin=5) == pytest.approx(0.8)
