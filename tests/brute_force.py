"""The posterior of one window, integrated straight from its definition. Slow, and shares no code
or formula with the library: it knows only each law's density."""

from dataclasses import dataclass
from itertools import chain, combinations_with_replacement

import numpy as np
from scipy import integrate, optimize, stats


@dataclass
class Marginals:
    median: np.ndarray
    sd: np.ndarray
    low: float = np.nan
    high: float = np.nan


TRIALS = 3


def log_likelihood(law, y, f, scale):
    """Of the readings y, for each row of values f. `law` is a name or a function logpdf(y, f)."""
    with np.errstate(all="ignore"):
        terms = law(y, f) if callable(law) else LOGPDF[law](y, f, scale)
    return np.where(np.isnan(terms), -np.inf, terms).sum(-1)


def _inside(allowed, value):
    return np.where(allowed, value, -np.inf)


LOGPDF = {
    "gaussian": lambda y, f, s: -0.5 * ((y - f) / s) ** 2,
    "uniform": lambda y, f, s: _inside(np.abs(y - f) <= s, 0.0),
    "multiplicative_uniform": lambda y, f, _: _inside(f >= y, -np.log(f)),
    "student": lambda y, f, s: -2 * np.log1p(((y - f) / s) ** 2 / 3),
    "exponential": lambda y, f, s: _inside(f <= y, (f - y) / s),
    "exponential_below": lambda y, f, s: _inside(f >= y, (y - f) / s),
    "poisson": lambda y, f, _: _inside(f > 0, y * np.log(f) - f),
    "negative_binomial": lambda y, f, _: _inside(f > 0, y * np.log(f) - (y + 5) * np.log(f + 5)),
    "gamma": lambda y, f, _: _inside(f > 0, -4 * (y / f + np.log(f))),
    "binomial": lambda y, f, _: y * np.log(f) + (TRIALS - y) * np.log1p(-f),
}


def window(x, centre, h):
    inside = np.abs(x - centre) <= np.divide(h, 2)
    return inside if x.ndim == 1 else inside.all(1)


def powers(u, degree):
    """1, u, v, u², uv, v², … for each row of u."""
    u = u.reshape(len(u), -1)
    factors = (combinations_with_replacement(range(u.shape[1]), k) for k in range(degree + 1))
    return np.column_stack([u[:, list(axes)].prod(1) for axes in chain(*factors)])


def marginals(law, x, y, centre, h, degree, *, scale=1.0, m=1, bound=None, draws=17):
    inside = window(x, centre, h)
    y, scale = y[inside], np.broadcast_to(scale, y.shape)[inside]
    design = powers((x[inside] - centre) / h, degree)
    if bound is None:
        small = law == "multiplicative_uniform" and y.size <= m * (design.shape[1] + 2)
        bound = 10 * y.max() if small else np.inf

    def log_density(t):
        value = log_likelihood(law, y, t @ design.T, scale) / m
        return np.where((np.abs(t) <= bound).all(-1), value, -np.inf)

    if degree == 0 and law in ("gaussian", "uniform", "multiplicative_uniform"):
        return _by_quadrature(log_density, *_support(law, y, scale, m, bound))
    start = _inner_point(law, design, y, scale, bound)
    return _by_sampling(log_density, start, design, scale, draws)


def on_grid(logpdf, y, grid):
    """The posterior of a constant, however many modes it has."""
    log_density = log_likelihood(logpdf, y, grid[:, None], 1.0)
    mass = np.exp(log_density - log_density.max())
    mass /= mass.sum()
    low, median, high = np.interp([0.025, 0.5, 0.975], np.cumsum(mass) - mass / 2, grid)
    sd = np.sqrt(mass @ (grid - mass @ grid) ** 2)
    return Marginals(np.array([median]), np.array([sd]), low, high)


def _support(law, y, scale, m, bound):
    if law == "gaussian":
        centre = np.clip(np.average(y, weights=scale**-2.0), -bound, bound)
        reach = 12 * np.sqrt(m / np.sum(scale**-2.0))
        low, high = centre - reach, centre + reach
    elif law == "uniform":
        low, high = (y - scale).max(), (y + scale).min()
    else:
        low, high = y.max(), y.max() * np.exp(40 / max(y.size / m - 3, 1))
    return max(low, -bound), min(high, bound)


def _by_quadrature(log_density, low, high):
    edges = low + (high - low) * np.append(0, np.geomspace(1e-12, 1, 120))
    peak = log_density(edges[1:-1, None]).max()

    def integral(end, power=0, about=0.0):
        def integrand(t):
            return (t - about) ** power * np.exp(log_density(t[:, None]) - peak)

        stops = np.append(edges[edges < end], end)
        return sum(integrate.fixed_quad(integrand, a, b, n=24)[0] for a, b in zip(stops, stops[1:]))  # noqa: B905, RUF007

    total = integral(high)
    mean = integral(high, 1) / total
    low_end, median, high_end = (
        optimize.brentq(lambda t, q=q: integral(t) / total - q, edges[1], high, xtol=1e-14)
        for q in (0.025, 0.5, 0.975)
    )
    sd = np.sqrt(integral(high, 2, mean) / total)
    return Marginals(np.array([median]), np.array([sd]), low_end, high_end)


def _inner_point(law, design, y, scale, bound):
    size = design.shape[1]
    if law in ("gaussian", "student") or callable(law):
        inner = 0.999 * bound
        return optimize.lsq_linear(design / scale[:, None], y / scale, (-inner, inner), "bvls").x
    box = [(-0.999 * bound, 0.999 * bound)] * size
    if law == "uniform":
        return least_violation(design, y, scale, box)[0]
    if law in ("poisson", "negative_binomial", "gamma", "binomial"):
        mean = (y.sum() + 0.5) / (y.size * (TRIALS if law == "binomial" else 1) + 1)
        return np.append(min(mean, 0.999 * bound), np.zeros(size - 1))
    side = -1 if law == "exponential" else 1
    room = (y if law == "multiplicative_uniform" else scale) * 0.1 / y.size
    return optimize.linprog(side * design.mean(0), -side * design, -side * y - room, bounds=box).x


def least_violation(design, y, half_width, box=None):
    """(t, e) with the least e such that |y − design t| ≤ half_width + e."""
    rows, size = design.shape
    ones = np.ones((rows, 1))
    result = optimize.linprog(
        np.append(np.zeros(size), 1),
        np.block([[design, -ones], [-design, -ones]]),
        np.concatenate([y + half_width, half_width - y]),
        bounds=[*(box or [(None, None)] * size), (None, None)],
    )
    return result.x[:-1], result.x[-1]


def _by_sampling(log_density, centre, design, scale, log2_draws):
    """Importance sampling from Student's law on Sobol points, re-aimed until it is efficient."""
    rows, size = design.shape
    root = np.linalg.cholesky(np.linalg.inv(design.T @ design)) * np.mean(scale) / np.sqrt(rows)
    uniforms = stats.qmc.Sobol(size, seed=0).random_base2(log2_draws)
    # Student's law with 2 degrees of freedom has a closed inverse.
    draws = (2 * uniforms - 1) / np.sqrt(2 * uniforms * (1 - uniforms))
    log_proposal = -1.5 * np.log(2 + draws**2).sum(1)

    def sample(count):
        t = centre + draws[:count] @ root.T
        chunks = np.array_split(t, max(count // 2048, 1))
        log_weight = np.concatenate([log_density(c) for c in chunks]) - log_proposal[:count]
        if not np.isfinite(log_weight).any():
            return t, None
        weight = np.exp(log_weight - log_weight.max())
        return t, weight / weight.sum()

    pilot, good_rounds = 4096, 0
    for _ in range(60):
        t, weight = sample(pilot)
        if weight is None:
            root = root / 5
            continue
        # Far draws count for less, or a heavy tail would stretch the proposal without end.
        weight /= 1 + (draws[:pilot] ** 2).sum(1) / 50
        weight /= weight.sum()
        centre = weight @ t
        covariance = (t - centre).T * weight @ (t - centre) + root @ root.T * (weight @ weight) / 4
        root = 0.8 * np.linalg.cholesky(covariance)
        good_rounds += weight @ weight < 3.0**size / pilot
        if good_rounds == (12 if size > 3 or log2_draws >= 17 else 5):
            break

    t, weight = sample(len(draws))
    assert weight @ weight < 1 / 2000, "the reference itself is too coarse here"

    def quantile(values, q):
        order = np.argsort(values)
        return values[order][np.searchsorted(np.cumsum(weight[order]), q)]

    median = np.array([quantile(column, 0.5) for column in t.T])
    sd = np.sqrt(weight @ (t - weight @ t) ** 2)
    return Marginals(median, sd, *quantile(t[:, 0], [0.025, 0.975]))


def literal_index(levels, threshold):
    """Lepski's rule, for windows of (estimate, sd, count), or None where no polynomial fits."""
    for k, wide in enumerate(levels):
        if wide is not None and all(
            abs(wide[0] - levels[level][0]) <= threshold(level, *levels[level][1:])
            for level in range(k + 1, len(levels))
        ):
            return k
    return len(levels) - 1
