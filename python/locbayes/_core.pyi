import enum
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[np.float64]

reporter: ContextVar[Callable[[int, float], object] | None]

class Auto: ...

class Gaussian:
    sd: float | _Array | None
    @overload
    def __init__(self, sd: float | None) -> None: ...
    @overload
    def __init__(self, *, row_sd: _Array) -> None: ...

class Uniform:
    half_width: float | None
    def __init__(self, half_width: float | None) -> None: ...

class MultiplicativeUniform: ...

class Student:
    df: float | None
    scale: float | None
    def __init__(self, df: float | None, scale: float | None) -> None: ...

class Exponential:
    scale: float | None
    side: str
    def __init__(self, scale: float | None, above: bool, /) -> None: ...

class Poisson:
    exposure: float | _Array
    dispersion: float | None
    def __init__(self, exposure: _Array, dispersion: float | None, /) -> None: ...

class NegativeBinomial:
    size: float | None
    exposure: float | _Array
    def __init__(self, size: float | None, exposure: _Array, /) -> None: ...

class Gamma:
    shape: float | None
    def __init__(self, shape: float | None) -> None: ...

class Binomial:
    trials: float | _Array
    dispersion: float | None
    def __init__(self, trials: _Array, dispersion: float | None, /) -> None: ...

class Quantile:
    q: float
    def __init__(self, q: float) -> None: ...

class Custom:
    logpdf: Callable[..., object]
    def __init__(self, law: Callable[[_Array, _Array], _Array], /) -> None: ...

_Noise: TypeAlias = (
    Auto
    | Gaussian
    | Uniform
    | MultiplicativeUniform
    | Student
    | Exponential
    | Poisson
    | NegativeBinomial
    | Gamma
    | Binomial
    | Quantile
    | Custom
)

class NoiseFindings:
    follows_level: bool
    tie_variance_ratio: float
    floor: float | None
    ceiling: float | None
    codes: list[float]
    copies: int
    size_ratio: float
    correlation: float
    rounding: float
    skewness: float
    blur: float
    outliers: NDArray[np.uint64]

def noise_named(name: str, /) -> _Noise: ...

class Rho(enum.Enum):
    calibrated = 0
    theory = 1

class Window:
    h: float
    degree: int
    m: float
    bound: float | None
    sides: list[float]
    def __init__(
        self, h: float, degree: int, m: float, bound: float | None, sides: list[float], /
    ) -> None: ...

class Minimax:
    def __init__(self, beta: float, lipschitz: float, m: float, bound: float | None, /) -> None: ...

class Lepski:
    degree: int
    rho: Rho | float
    m: float
    bound: float | None
    h_max: float | None
    sides: list[float]
    def __init__(
        self,
        degree: int,
        rho: Rho | float,
        m: float,
        bound: float | None,
        h_max: float | None,
        sides: list[float],
        /,
    ) -> None: ...

class Tilings:
    max_degree: int
    min_width: float | None
    def __init__(self, max_degree: int, min_width: float | None, /) -> None: ...

_Method: TypeAlias = Tilings | Lepski | Window | Minimax

def default_method() -> _Method: ...

class Period:
    def __init__(self, length: float, x: list[float], time: list[float], /) -> None: ...

class Fit:
    dimensions: int
    estimate: _Array
    std: _Array
    bandwidth: _Array
    violated: NDArray[np.uint8]
    noise: _Noise
    findings: NoiseFindings
    method: _Method
    def noise_sd(self) -> _Array: ...
    def noise_sd_at(self, x: _Array, /) -> _Array: ...
    def reading_interval(self, x: _Array | None, level: float, /) -> tuple[_Array, _Array]: ...
    def inputs(self) -> tuple[_Array, _Array]: ...
    def data(self) -> tuple[_Array, _Array]: ...
    def predict(self, x: _Array, derivative: int, /) -> _Array: ...
    def interval(self, x: _Array | None, level: float, /) -> tuple[_Array, _Array]: ...
    def jumps(self) -> list[list[float]]: ...
    def predict_reading(self, x: _Array, /) -> _Array: ...
    def derivative_interval(
        self, x: _Array, order: int, level: float, /
    ) -> tuple[_Array, _Array]: ...
    def simultaneous_interval(self, x: _Array, level: float, /) -> tuple[_Array, _Array]: ...
    def draws(self, x: _Array, count: int, seed: int, /) -> _Array: ...
    def periods(self) -> list[float]: ...
    def trend(self) -> _Array: ...
    def cycle(self, index: int, /) -> _Array: ...
    def effect(self, column: int, other: int | None, /) -> tuple[_Array, _Array, _Array]: ...
    def importance(self) -> _Array: ...
    def changes(self) -> list[list[float]]: ...
    def coefficients(self, x: _Array, /) -> _Array: ...

def regress(
    x: _Array,
    y: _Array,
    noise: _Noise,
    method: _Method,
    weights: _Array | None,
    threads: int,
    periods: list[Period] | None,
    calendar: list[Period],
    shape: list[int],
    categories: list[int],
    increasing: list[int],
    decreasing: list[int],
    /,
) -> Fit: ...

class Denoised:
    def estimate(self) -> _Array: ...
    def std(self) -> _Array: ...
    def bandwidth(self) -> _Array: ...
    def noise_sd(self) -> _Array: ...
    def interval(self, level: float, /) -> tuple[_Array, _Array]: ...
    def limits(self) -> tuple[float, float]: ...
    def noise(self, series: int, /) -> _Noise: ...
    def findings(self, series: int, /) -> NoiseFindings: ...
    def series_fit(self, series: int, /) -> Fit: ...

class NoiseSurvey: ...

def denoise(
    array: NDArray[np.generic],
    mask: NDArray[np.uint8] | None,
    weights: _Array | None,
    noise: _Noise,
    method: _Method,
    axes: tuple[int, ...],
    channel_axis: int | None,
    threads: int,
    survey: NoiseSurvey | None,
    /,
) -> Denoised: ...
def survey_noise(
    array: NDArray[np.generic],
    mask: NDArray[np.uint8] | None,
    weights: _Array | None,
    noise: _Noise,
    method: _Method,
    axes: tuple[int, ...],
    channel_axis: int | None,
    threads: int,
    survey: None,
    /,
) -> NoiseSurvey: ...
def resolve_axes(
    shape: tuple[int, ...], axes: list[int], channel_axis: int | None, /
) -> tuple[list[int], int | None]: ...
def survey_cells(extents: tuple[int, ...], /) -> list[list[int]]: ...
def overlap(axes: int, /) -> int: ...

class PriorComponent:
    weight: float
    mean: float
    sd: float
    uniform: bool
    blurred_atom: bool
    rival: bool

class PriorTrend:
    coefficients: list[float]
    origin: list[float]
    covariance_root: list[float]

class VariancePrior:
    df: float
    se: float
    df_power: float

class Prior:
    families: dict[str, float]
    target: float | None
    target_was_given: bool
    unit: float
    trend: PriorTrend
    best: list[PriorComponent]
    averaged: list[PriorComponent]
    se_power: float
    target_sd: float
    variances: VariancePrior
    pooled: list[PriorComponent]
    def mean_interval(self, level: float, /) -> tuple[float, float]: ...
    def taken_as_certain(self) -> Prior: ...

class CountModel:
    beta_binomial: CountModel
    gamma_poisson: CountModel

class PseudoCounts:
    weight: float
    events: float
    exposure: float

class SpreadAlongTrend:
    power: float
    slope_sd: float

class CountPrior:
    model: CountModel
    on_link: Prior
    exposure_degree: int
    least_log_exposure: float
    most_log_exposure: float
    spread: SpreadAlongTrend
    def rates(self) -> list[PriorComponent]: ...
    def mean(self) -> float: ...
    def sd(self) -> float: ...
    def mean_interval(self, level: float, /) -> tuple[float, float]: ...
    def taken_as_certain(self) -> CountPrior: ...

class ShrunkRows:
    estimate: _Array
    log_likelihood: float
    def std(self) -> _Array: ...
    def interval(self, level: float, /) -> tuple[_Array, _Array]: ...
    def prob_greater(self, threshold: _Array | float, /) -> _Array: ...
    def false_sign_rate(self) -> _Array: ...

class Shrunk(ShrunkRows):
    prior: Prior
    x: _Array
    se: _Array
    df: _Array
    toward: _Array
    covariates: _Array
    def __init__(
        self,
        x: _Array,
        se: _Array | float,
        df: _Array | float | None,
        prior: str | Prior,
        toward: _Array | float | None,
        covariates: _Array | None,
        threads: int,
        /,
    ) -> None: ...

class ShrunkCounts(ShrunkRows):
    prior: CountPrior
    events: _Array
    exposure: _Array
    covariates: _Array
    def __init__(
        self,
        model: CountModel,
        events: _Array,
        exposure: _Array | float,
        prior: str | CountPrior,
        covariates: _Array | None,
        threads: int,
        /,
    ) -> None: ...

def shrink_groups(
    y: _Array, groups: NDArray[np.int64], prior: str, covariates: _Array | None, threads: int, /
) -> tuple[Shrunk, list[float]]: ...
def james_stein(
    x: _Array,
    se: _Array | float,
    toward: _Array | float | None,
    positive_part: bool,
    constant: float | None,
    /,
) -> tuple[_Array, float, float]: ...
