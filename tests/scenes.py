"""Clean pictures and volumes for the tests of `denoise`."""

import numpy as np


def scene(shape=(128, 144)):
    """A slope, a dome and a slanted bar, between 20 and 220."""
    axes = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")
    radius = sum((along - 0.4) ** 2 for along in axes)
    f = np.where(radius < 0.09, 170 - 300 * radius, 20 + 50 * axes[0] + 20 * axes[-1])
    return np.where(np.abs(axes[0] + 0.6 * axes[-1] - 1.3) < 0.08, 220.0, f)


def noisy(f, sd=15, seed=0):
    return f + sd * np.random.default_rng(seed).standard_normal(np.shape(f))


def error(fit, f):
    return float(np.mean((np.asarray(fit.estimate) - f) ** 2))


def coverage(fit, f):
    low, high = fit.interval()
    return float(np.mean((low <= f) & (f <= high)))
