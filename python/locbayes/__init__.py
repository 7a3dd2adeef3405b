"""Local Bayesian smoothing under the true noise law, with nothing to tune."""

import importlib
import typing

from . import noise
from ._changes import Changes
from ._cycles import Cycles
from ._denoise import denoise
from ._effect import Effect
from ._findings import NoiseFindings
from ._fit import Fit
from ._grid_fit import GridFit
from ._james_stein import JamesStein, james_stein
from ._jumps import Jumps
from ._methods import Lepski, Minimax, Tilings, Window
from ._priors import ConjugatePrior, MixturePrior
from ._regress import regress
from ._shrink import shrink, shrink_counts, shrink_groups, shrink_rates
from ._shrunk import Shrunk

__version__ = "0.3.0"
__all__ = [
    "Changes",
    "ConjugatePrior",
    "Cycles",
    "Effect",
    "Fit",
    "GridFit",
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
    "denoise",
    "james_stein",
    "noise",
    "normal",
    "regress",
    "risk",
    "shrink",
    "shrink_counts",
    "shrink_groups",
    "shrink_rates",
]


if typing.TYPE_CHECKING:
    from . import bayes, normal, risk
else:
    # These load when first used. scikit-learn is optional, and takes a second to import.
    def __getattr__(name: str) -> object:
        if name in ("bayes", "normal", "risk", "sklearn"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
