"""Slow, plain versions of the shrinkage computations, which share no code with the library."""

import numpy as np
from scipy import special, stats


def component_densities(prior, x, se):
    """The density of each x (rows) under each component of a fitted prior (columns)."""
    x, se = x[:, None], np.broadcast_to(se, x.shape)[:, None]
    gap = np.abs(x - prior.locations)
    normal = stats.norm.pdf(gap, scale=np.hypot(se, prior.scales))
    is_uniform = np.array(prior.shapes) == "uniform"
    if not is_uniform.any():
        return normal
    half = np.where(is_uniform, np.sqrt(3) * prior.scales, 1)
    uniform = (stats.norm.sf((gap - half) / se) - stats.norm.sf((gap + half) / se)) / (2 * half)
    return np.where(is_uniform, uniform, normal)


def best_log_likelihood(densities):
    """The highest log-likelihood over all weights, by Newton's method inside a falling barrier."""
    n, k = densities.shape
    w = np.full(k, 1 / k)
    for barrier in n / k * 0.1 ** np.arange(1, 9):
        for _ in range(50):
            shares = densities * w / (densities @ w)[:, None]
            gradient = shares.sum(0) - n * w + barrier
            step = np.linalg.solve(shares.T @ shares + barrier * np.eye(k), gradient)
            w = w * (1 + step / max(1, -step.min() / 0.9))
            if gradient @ step < barrier:
                break
    return np.log(densities @ w / w.sum()).sum()


def _shares(parts, densities):
    """The posterior weight of each component (rows). Rivals keep their weights in proportion."""
    weights = np.array([[part.weight] for part in parts])
    shares, rival = weights * densities, np.array([part.rival for part in parts])
    if rival.any():
        shares[rival] = shares[rival].sum(0) * weights[rival] / weights[rival].sum()
    return shares / shares.sum(0)


def _update(part, x, se, t):
    """(the density of x, the posterior mean, P(θ > t)) under one component"""
    if part.uniform:
        low, high = part.mean + np.sqrt(3) * part.sd * np.array([-1, 1])
        side = np.where(x < part.mean, 1, -1)  # so that no two numbers near 1 are subtracted
        beyond = [special.ndtr(side * (x - end) / se) for end in (low, np.clip(t, low, high), high)]
        mass = np.maximum(side * (beyond[0] - beyond[2]), 1e-300)
        pull = se**2 * (stats.norm.pdf(low, x, se) - stats.norm.pdf(high, x, se))
        return mass / (high - low), x + pull / mass, side * (beyond[1] - beyond[2]) / mass
    trust = part.sd**2 / (part.sd**2 + se**2)
    mean, sd = part.mean + trust * (x - part.mean), np.sqrt(trust) * se
    above = special.ndtr((mean - t) / sd) if part.sd else mean > t
    return stats.norm.pdf(x, part.mean, np.hypot(part.sd, se)), mean, above


def posterior(core, x, se, t=0, df=None):
    """(the mean, P(θ > t)) under the averaged mixture of a fitted prior.

    With `df`, se is the scale of Student's law, whose precision is integrated out on a fine grid.
    """
    x, t, se = (x - core.target) / core.unit, (t - core.target) / core.unit, se / core.unit
    precision = np.ones((1, 1)) if df is None else np.exp(np.linspace(-12, 3, 150))[:, None]
    weight = precision if df is None else precision * stats.chi2.pdf(df * precision, df)
    rows = []
    for part in core.averaged:
        density, *answers = _update(part, x, se / np.sqrt(precision), t)
        total = np.maximum((weight * density).sum(0), 1e-300)
        rows.append([total, *((weight * density * each).sum(0) / total for each in answers)])
    densities, means, above = np.swapaxes(rows, 0, 1)
    shares = _shares(core.averaged, densities)
    return core.target + core.unit * (shares * means).sum(0), (shares * above).sum(0)


def count_posterior(core, k, n, binomial):
    """(each component's share, its posterior as a SciPy law), for a prior with no trend"""
    parts = core.on_link.averaged
    odds = np.exp([[core.on_link.target + part.mean] for part in parts])
    worth = np.array([[part.sd**-2] for part in parts])
    if binomial:
        a, b = worth * (1 + odds), worth * (1 + 1 / odds)
        logs, law = stats.betabinom.logpmf(k, n, a, b), stats.beta(a + k, b + n - k)
    else:
        b = worth / odds
        logs = stats.nbinom.logpmf(k, worth, b / (b + n))
        law = stats.gamma(worth + k, scale=1 / (b + n))
    return _shares(parts, np.exp(logs - logs.max(0))), law
