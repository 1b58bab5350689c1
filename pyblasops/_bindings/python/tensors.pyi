from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, NDArray

from pyblasops._operations.failures import Errors

_Array: TypeAlias = NDArray[Any]
_Precision: TypeAlias = Literal["double", "input"]

def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> _Array: ...
def outer(x1: ArrayLike, x2: ArrayLike, /) -> _Array: ...
def diagonal(x: ArrayLike, /, *, offset: SupportsIndex = 0) -> _Array: ...
def matrix_transpose(x: ArrayLike, /) -> _Array: ...
def tensorinv(
    a: ArrayLike, ind: int = 2, *, errors: Errors = "raise", precision: _Precision = "double"
) -> _Array: ...
def tensorsolve(
    a: ArrayLike,
    b: ArrayLike,
    axes: Iterable[int] | None = None,
    *,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> _Array: ...
