"""Each entry point, method and law behind one call, on readings around a line."""

import math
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
        "multiplicative_uniform", lambda rng, f: f * rng.uniform(size=f.size), 0.07, additive=False
    ),
    "gamma": Law("gamma", lambda rng, f: rng.gamma(150, f / 150), additive=False),
    "poisson": Law(noise.Poisson(400), lambda rng, f: rng.poisson(400 * f), SD, 400, False, False),
    "negative_binomial": Law(
        noise.NegativeBinomial(exposure=400),
        lambda rng, f: rng.negative_binomial(500, 500 / (500 + 400 * f)),
        SD,
        400,
        False,
        False,
    ),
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
FOLDS = {"grid": (8,), "volume": (4, 2), "stack": (2,)}


def line(u):
    return 0.3 + 0.2 * u


class Call:
    """One entry point, method and law, on flat columns.

    A surface has an idle second column. The other entries but "curve" ignore x, and fold y into a
    grid 8 wide, a volume 4 × 2 wide, or two series.
    """

    def __init__(self, entry, method, law):
        self.entry, self.method, self.law = entry, method, LAWS[law]
        self.name = law

    def __repr__(self):
        return f"{self.entry}-{self.method}-{self.name}"

    def readings(self, u):
        return np.asarray(self.law.draw(np.random.default_rng(1), line(u)), dtype=float)

    def points(self, x):
        if self.entry != "surface":
            return x
        idle = np.arange(len(x)) * 618 % 1001
        whole = np.array_equal(x, np.round(x))  # timestamps must stay integers
        return np.column_stack([x, idle if whole else idle / 1024])

    def __call__(self, x, y, weights=None, method=None, threads=None):
        options = {"noise": self.law.noise, "threads": threads}
        if self.entry in FOLDS:
            return self.denoise(y, weights, method, options)
        points = self.points(x)
        span = np.ptp(points, axis=0) if len(x) > 0 else 0
        method = method or METHODS[self.method](np.where(span > 0, span, 1.0).tolist())
        return lb.regress(points, y, method=method, weights=weights, **options)

    def denoise(self, y, weights, method, options):
        fold = FOLDS[self.entry] if len(y) >= 8 else (1,) * len(FOLDS[self.entry])
        shape = (len(y) // math.prod(fold), *fold)
        return lb.denoise(
            y.reshape(shape) if isinstance(y, np.ndarray) else np.reshape(y, shape).tolist(),
            method=method or METHODS[self.method](max(shape[0], 8)),
            axes=0 if self.entry == "stack" else range(len(shape)),
            weights=None if weights is None else np.reshape(weights, shape),
            **options,
        )


def containers(values, folder):
    """Whole numbers, in each of the ways that users hold them."""
    mapped = np.memmap(folder / f"{len(list(folder.iterdir()))}", float, "w+", shape=values.shape)
    mapped[:] = values
    return {
        "list": values.tolist(),
        "integer": values.astype(int),
        "float32": values.astype("f4"),
        "big-endian": values.astype(">f8"),
        "read-only": np.frombuffer(values.astype(float).tobytes()),
        "mapped": mapped,
        "strided": np.repeat(values.astype(float), 3)[::3],
    }


def assert_sound(fit):
    low, high = fit.interval()
    assert np.isfinite([fit.estimate, fit.std, low, high]).all()
    assert np.isfinite(fit.bandwidth).all()
    assert np.all((low <= fit.estimate) & (fit.estimate <= high))


def assert_near(fit, truth, tolerance):
    assert_sound(fit)
    assert np.sqrt(np.mean((np.ravel(fit.estimate) - truth) ** 2)) <= tolerance


def summary(result):
    return np.reshape([result.estimate, *result.interval(), result.std], (4, -1))


def assert_same(fit, plain, scale=1.0, offset=0.0, tolerance=0.02):
    """The estimates agree to `tolerance` times std. Some posteriors are sampled, so that the
    interval and std, which come from their tails, get five and two times as much."""
    assert_sound(fit)
    moved = (summary(fit) - offset * np.c_[[1, 1, 1, 0]]) / scale
    allowed = tolerance * np.ravel(plain.std) * np.c_[[1, 5, 5, 2]]
    assert np.max(abs(moved - summary(plain)) - allowed) <= 0
