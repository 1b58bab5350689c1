from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike, NDArray

from pyblasops._operations.failures import Errors
from pyblasops._operations.namesakes import EighResult, EigResult

_Array: TypeAlias = NDArray[Any]
_Precision: TypeAlias = Literal["double", "input"]
_Triangle: TypeAlias = Literal["L", "U", "l", "u"]

def eigh(
    a: ArrayLike,
    UPLO: _Triangle = "L",
    *,
    b: ArrayLike | None = None,
    type: Literal[1, 2, 3] = 1,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> EighResult: ...
def eigvalsh(
    a: ArrayLike,
    UPLO: _Triangle = "L",
    *,
    b: ArrayLike | None = None,
    type: Literal[1, 2, 3] = 1,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> _Array: ...
def eig(
    a: ArrayLike, *, errors: Errors = "raise", precision: _Precision = "double"
) -> EigResult: ...
def eigvals(
    a: ArrayLike, *, errors: Errors = "raise", precision: _Precision = "double"
) -> _Array: ...
