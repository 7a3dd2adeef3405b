import enum
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[np.float64]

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

_Noise: TypeAlias = Auto | Gaussian | Uniform | MultiplicativeUniform

def noise_named(name: str, /) -> _Noise: ...

class Rho(enum.Enum):
    calibrated = 0
    theory = 1

class Window:
    h: float
    degree: int
    m: float
    bound: float | None
    def __init__(self, h: float, degree: int, m: float, bound: float | None, /) -> None: ...

class Minimax:
    def __init__(self, beta: float, lipschitz: float, m: float, bound: float | None, /) -> None: ...

class Lepski:
    degree: int
    rho: Rho | float
    m: float
    bound: float | None
    h_max: float | None
    def __init__(
        self, degree: int, rho: Rho | float, m: float, bound: float | None, h_max: float | None, /
    ) -> None: ...

_Method: TypeAlias = Lepski | Window | Minimax

def default_method() -> _Method: ...

class Fit:
    estimate: _Array
    std: _Array
    bandwidth: _Array
    violated: NDArray[np.uint8]
    noise: _Noise
    method: _Method
    def data(self) -> tuple[_Array, _Array]: ...
    def predict(self, x: _Array, derivative: int, /) -> _Array: ...
    def interval(self, x: _Array | None, level: float, /) -> tuple[_Array, _Array]: ...
    def coefficients(self, x: _Array, /) -> _Array: ...

def regress(
    x: _Array, y: _Array, noise: _Noise, method: _Method, weights: _Array | None, threads: int, /
) -> Fit: ...
