"""Draws from each law, with its true parameters."""

import numpy as np

import locbayes as lb

LAWS = ("gaussian", "uniform", "multiplicative_uniform")
ADDITIVE = LAWS[:2]


def known(law, scale=1.0):
    if law == "gaussian":
        return lb.noise.Gaussian(scale)
    return lb.noise.Uniform(scale) if law == "uniform" else lb.noise.MultiplicativeUniform()


def draw(law, f, rng, scale=1.0):
    if law == "gaussian":
        return f + scale * rng.standard_normal(f.shape)
    if law == "uniform":
        return f + scale * rng.uniform(-1, 1, f.shape)
    return f * rng.uniform(0, 1, f.shape)


def curve(law, n, seed=0, *, scattered=True):
    """(x, y, f) for a positive curve with a wave and a jump."""
    rng = np.random.default_rng([seed, n])
    x = np.sort(rng.uniform(0, 1, n)) if scattered else np.arange(n) / n
    f = 6 + 3 * np.sin(7 * x) + 5 * (x > 0.6)
    return x, draw(law, f, rng), f
