"""Slow, plain versions of the shrinkage computations, which share no code with the library."""

import numpy as np
from scipy import stats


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


def posterior_mean(prior, x, se):
    """By Tweedie's formula, x + se² (ln f)'(x), with a numerical derivative."""
    step = 1e-5 * se
    below, above = (component_densities(prior, x + s, se) @ prior.weights for s in (-step, step))
    return x + se**2 * np.log(above / below) / (2 * step)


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


def prob_greater(core, x, se, t):
    """P(θ > t) under the cautious mixture of a fitted prior."""
    x, t, se = (x - core.target) / core.unit, (t - core.target) / core.unit, se / core.unit
    above = total = 0
    for part in core.cautious:
        if part.uniform:
            low, high = part.mean + np.sqrt(3) * part.sd * np.array([-1, 1])
            beyond = stats.norm(x, se).sf
            total += part.weight * (beyond(low) - beyond(high)) / (high - low)
            above += part.weight * (beyond(np.clip(t, low, high)) - beyond(high)) / (high - low)
        else:
            trust = part.sd**2 / (part.sd**2 + se**2)
            share = part.weight * stats.norm.pdf(x, part.mean, np.hypot(part.sd, se))
            mean, sd = part.mean + trust * (x - part.mean), np.sqrt(trust) * se
            total += share
            above += share * (stats.norm.sf(t, mean, sd) if part.sd else mean > t)
    return above / total
