from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike, NDArray

from pyblasops._operations.failures import Errors

_Array: TypeAlias = NDArray[Any]
_Precision: TypeAlias = Literal["double", "input"]

def expm(
    a: ArrayLike,
    *,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "input",
) -> _Array: ...
def sqrtm(
    a: ArrayLike,
    *,
    hermitian: bool = False,
    errors: Errors = "raise",
    precision: _Precision = "input",
) -> _Array: ...
def logm(
    a: ArrayLike,
    *,
    hermitian: bool = False,
    errors: Errors = "raise",
    precision: _Precision = "input",
) -> _Array: ...
def powm(
    a: ArrayLike, t: ArrayLike, *, errors: Errors = "raise", precision: _Precision = "input"
) -> _Array: ...
def polar(
    a: ArrayLike,
    side: Literal["right", "left"] = "right",
    *,
    proper: bool = False,
    errors: Errors = "raise",
    precision: _Precision = "input",
) -> tuple[_Array, _Array]: ...
