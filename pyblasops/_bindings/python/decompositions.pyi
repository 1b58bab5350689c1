from typing import Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike, NDArray

from pyblasops._operations.failures import Errors
from pyblasops._operations.namesakes import QRResult, SVDResult

_Array: TypeAlias = NDArray[Any]
_Precision: TypeAlias = Literal["double", "input"]

@overload
def qr(
    a: ArrayLike,
    mode: Literal["reduced", "complete"] = "reduced",
    *,
    precision: _Precision = "double",
) -> QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"], *, precision: _Precision = "double") -> _Array: ...
@overload
def qr(
    a: ArrayLike, mode: Literal["raw"], *, precision: _Precision = "double"
) -> tuple[_Array, _Array]: ...
@overload
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
    *,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> SVDResult: ...
@overload
def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> Any: ...
def svdvals(
    x: ArrayLike, /, *, errors: Errors = "raise", precision: _Precision = "double"
) -> _Array: ...
def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = ...,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> _Array: ...
def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    rcond: float | None = None,
    *,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> tuple[_Array, _Array, Any, _Array]: ...
