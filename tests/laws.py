"""Draws from each law, with its true parameters."""

import numpy as np

import locbayes as lb

LAWS = ("gaussian", "uniform", "multiplicative_uniform")
ADDITIVE = LAWS[:2]


# The laws beyond the paper's three.
GENERAL = (
    "student",
    "exponential",
    "exponential_below",
    "poisson",
    "negative_binomial",
    "gamma",
    "binomial",
)


def known(law, scale=1.0):
    return {
        "gaussian": lb.noise.Gaussian(scale),
        "uniform": lb.noise.Uniform(scale),
        "multiplicative_uniform": lb.noise.MultiplicativeUniform(),
        "student": lb.noise.Student(3, scale),
        "exponential": lb.noise.Exponential(scale),
        "exponential_below": lb.noise.Exponential(scale, "below"),
        "poisson": lb.noise.Poisson(dispersion=1),
        "negative_binomial": lb.noise.NegativeBinomial(5),
        "gamma": lb.noise.Gamma(4),
        "binomial": lb.noise.Binomial(3, dispersion=1),
    }[law]


def draw(law, f, rng, scale=1.0):
    return {
        "gaussian": lambda: f + scale * rng.standard_normal(f.shape),
        "uniform": lambda: f + scale * rng.uniform(-1, 1, f.shape),
        "multiplicative_uniform": lambda: f * rng.uniform(0, 1, f.shape),
        "student": lambda: f + scale * rng.standard_t(3, f.shape),
        "exponential": lambda: f + scale * rng.exponential(1, f.shape),
        "exponential_below": lambda: f - scale * rng.exponential(1, f.shape),
        "poisson": lambda: rng.poisson(f).astype(float),
        "negative_binomial": lambda: rng.negative_binomial(5, 5 / (5 + f)).astype(float),
        "gamma": lambda: f * rng.gamma(4, 1 / 4, f.shape),
        "binomial": lambda: rng.binomial(3, f).astype(float),
    }[law]()


def in_range(law, f):
    """A curve between 0 and 16, as the law can have it."""
    return f / 16 if law == "binomial" else f


def curve(law, n, seed=0, *, scattered=True):
    """(x, y, f) for a positive curve with a wave and a jump."""
    rng = np.random.default_rng([seed, n])
    x = np.sort(rng.uniform(0, 1, n)) if scattered else np.arange(n) / n
    f = in_range(law, 6 + 3 * np.sin(7 * x) + 5 * (x > 0.6))
    return x, draw(law, f, rng), f
