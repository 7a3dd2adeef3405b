"""Local Bayesian smoothing under the true noise law, with nothing to tune."""

from . import bayes, noise, normal, risk
from ._findings import NoiseFindings
from ._fit import Fit
from ._james_stein import JamesStein, james_stein
from ._jumps import Jumps
from ._methods import Lepski, Minimax, Tilings, Window
from ._priors import ConjugatePrior, MixturePrior
from ._regress import regress
from ._shrink import shrink, shrink_counts, shrink_rates
from ._shrunk import Shrunk

__all__ = [
    "ConjugatePrior",
    "Fit",
    "JamesStein",
    "Jumps",
    "Lepski",
    "Minimax",
    "MixturePrior",
    "NoiseFindings",
    "Shrunk",
    "Tilings",
    "Window",
    "bayes",
    "james_stein",
    "noise",
    "normal",
    "regress",
    "risk",
    "shrink",
    "shrink_counts",
    "shrink_rates",
]
