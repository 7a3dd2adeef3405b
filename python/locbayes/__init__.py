"""Local Bayesian smoothing under the true noise law, with nothing to tune."""

from . import noise
from ._fit import Fit
from ._methods import Lepski, Minimax, Window
from ._regress import regress

__all__ = ["Fit", "Lepski", "Minimax", "Window", "noise", "regress"]
