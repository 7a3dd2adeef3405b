"""Reproduce the rates and tails that Chichignoud's theory claims, and draw docs/figures/rates.png.

Usage: python bench/rates.py
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

import locbayes as lb
from calibrate import KNOWN_LAWS
from problems import NOISES, Array

GAMMA = {"gaussian": 2, "uniform": 1, "multiplicative_uniform": 1}
SIZES = np.logspace(7, 14, 8, base=2)
FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "rates.png"


def errors(
    law: str,
    f: Callable[[Array], Array],
    method: lb.Window | lb.Minimax | lb.Lepski,
    n: int,
    draws: int,
) -> Array:
    """The error at x = ½ in each of `draws` samples of n + 1 evenly spaced points."""
    x = np.linspace(0, 1, n + 1)
    truth, rng = f(x), np.random.default_rng(n)
    fits = (
        lb.regress(x, NOISES[law][1](rng, truth), noise=KNOWN_LAWS[law], method=method, threads=1)
        for _ in range(draws)
    )
    return np.array([fit.estimate[n // 2] - truth[n // 2] for fit in fits])


def risks(
    law: str, f: Callable[[Array], Array], method: lb.Window | lb.Minimax | lb.Lepski
) -> Array:
    return np.array([np.sqrt(np.mean(errors(law, f, method, int(n), 300) ** 2)) for n in SIZES])


def slope(x: Array, y: Array) -> float:
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def constant(ax: Axes, law: str) -> None:
    risk = risks(law, np.ones_like, lb.Window(1, degree=0))
    print(f"constant, {law}: slope {slope(SIZES, risk):.3f} (theory {-1 / GAMMA[law]:.3f})")
    ax.loglog(SIZES, risk, "o-", label=law)
    ax.set(title="A constant", xlabel="n", ylabel="root mean squared error")


def cusp(ax: Axes, law: str) -> None:
    def f(x: Array) -> Array:
        return 1 + np.abs(x - 0.5)

    rate = 1 / (GAMMA[law] + 1)
    minimax, lepski = risks(law, f, lb.Minimax(1, 1)), risks(law, f, lb.Lepski(degree=0))
    ratio = lepski / minimax
    print(
        f"cusp, {law}: Minimax slope {slope(SIZES, minimax):.3f} (theory {-rate:.3f});"
        f" Lepski/Minimax {ratio.min():.2f} to {ratio.max():.2f},"
        f" at most {np.max(ratio / np.log(SIZES) ** rate):.2f} (ln n)^{rate:.2f}"
    )
    (line,) = ax.loglog(SIZES, minimax, "o-")
    ax.loglog(SIZES, lepski, "--", color=line.get_color())
    ax.set(title="The cusp: Minimax (solid), Lepski (dashed)", xlabel="n")


def tail(ax: Axes, law: str) -> None:
    """Fits ln P(N^(1/γ) |error| ≥ ε) = a − c ε^γ, for the γ that fits best."""
    n = 256
    scaled = np.abs(errors(law, np.ones_like, lb.Window(1, degree=0), n, 200_000)) * n ** (
        1 / GAMMA[law]
    )
    chance = np.geomspace(0.1, 2e-4, 30)
    epsilon = np.quantile(scaled, 1 - chance)
    powers = np.arange(0.5, 3, 0.01)
    fit = [np.corrcoef(epsilon**power, np.log(chance))[0, 1] for power in powers]
    print(f"tail, {law}: exponent {powers[np.argmin(fit)]:.2f} (theory {GAMMA[law]})")
    ax.semilogy(epsilon ** GAMMA[law], chance, "o-", ms=3)
    ax.set(title="Tails: straight if exp(−c ε^γ)", xlabel="ε^γ", ylabel="P(scaled error ≥ ε)")


if __name__ == "__main__":
    figure, panels = pyplot.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
    for panel, claim in zip(panels, (constant, cusp, tail), strict=True):
        for name in GAMMA:
            claim(panel, name)
    panels[0].legend()
    figure.savefig(FIGURE, dpi=90)
