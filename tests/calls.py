"""Each entry point, method and law behind one call, on readings around a line."""

from dataclasses import dataclass

import numpy as np

import locbayes as lb
from locbayes import noise

SD = 0.03


@dataclass
class Law:
    noise: object
    draw: object
    sd: float = SD
    count: int = 0  # what a reading is divided by, if it is a count
    additive: bool = True
    has_unit: bool = True

    def exact(self, f):
        return np.round(self.count * f) if self.count else f


def add(draw):
    return lambda rng, f: f + SD * draw(rng, f.size)


LAWS = {
    "auto": Law("auto", add(lambda rng, n: rng.standard_normal(n))),
    "gaussian": Law("gaussian", add(lambda rng, n: rng.standard_normal(n))),
    "uniform": Law("uniform", add(lambda rng, n: rng.uniform(-1.7, 1.7, n))),
    "student": Law("student", add(lambda rng, n: rng.standard_t(5, n))),
    "exponential": Law("exponential", add(lambda rng, n: rng.exponential(1, n))),
    "custom": Law(
        noise.Custom(lambda y, f: -abs(y - f) / SD),
        add(lambda rng, n: rng.laplace(0, 1, n)),
        has_unit=False,
    ),
    "ceiling": Law(
        "multiplicative_uniform", lambda rng, f: f * rng.uniform(size=f.size), 0.2, additive=False
    ),
    "gamma": Law("gamma", lambda rng, f: rng.gamma(150, f / 150), additive=False),
    "poisson": Law(noise.Poisson(400), lambda rng, f: rng.poisson(400 * f), SD, 400, False, False),
    "binomial": Law(
        noise.Binomial(400), lambda rng, f: rng.binomial(400, f), SD, 400, False, False
    ),
}
METHODS = {
    "tilings": lambda span: lb.Tilings(),
    "lepski": lambda span: lb.Lepski(1),
    "window": lambda span: lb.Window(span, 1),
    "minimax": lambda span: lb.Minimax(2, 0.01 / max(np.max(span), 1e-100) ** 2),
}


def line(u):
    return 0.3 + 0.2 * u


class Call:
    """One entry point, method and law. A surface has an idle second column. A grid is 8 wide."""

    def __init__(self, entry, method, law):
        self.entry, self.method, self.law = entry, method, LAWS[law]
        self.name = law

    def readings(self, u):
        return np.asarray(self.law.draw(np.random.default_rng(1), line(u)), dtype=float)

    def __call__(self, x, y, weights=None, method=None):
        options = {"noise": self.law.noise}
        if self.entry == "grid":
            shape = (len(y) // 8, 8) if len(y) >= 8 else (len(y), 1)
            weights = None if weights is None else weights.reshape(shape)
            y = y.reshape(shape) if isinstance(y, np.ndarray) else np.reshape(y, shape).tolist()
            method = method or METHODS[self.method](8)
            return lb.denoise(y, method=method, weights=weights, **options)
        span = float(np.ptp(x)) if len(x) > 0 and np.ptp(x) > 0 else 1.0
        if self.entry == "surface":
            idle = np.arange(len(x)) * 0.618 % 1
            x = np.column_stack(
                [np.asarray(x) - (np.min(x) if np.asarray(x).dtype.kind == "i" else 0), idle]
            )
            span = (span, 1.0)
        return lb.regress(
            x, y, method=method or METHODS[self.method](span), weights=weights, **options
        )


def assert_sound(fit):
    low, high = fit.interval()
    assert np.isfinite([fit.estimate, fit.std, low, high]).all()
    assert np.isfinite(fit.bandwidth).all()
    assert np.all((low <= fit.estimate) & (fit.estimate <= high))


def assert_near(fit, truth, tolerance):
    assert_sound(fit)
    assert np.sqrt(np.mean((np.ravel(fit.estimate) - truth) ** 2)) <= tolerance


def assert_same(fit, plain, scale=1.0, offset=0.0, tolerance=0.02):
    assert_sound(fit)
    moved = (np.ravel(fit.estimate) - offset) / scale
    assert np.all(abs(moved - np.ravel(plain.estimate)) <= tolerance * np.ravel(plain.std))
