from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike, NDArray

from pyblasops._operations.failures import Errors
from pyblasops._operations.namesakes import SlogdetResult

_Array: TypeAlias = NDArray[Any]
_Precision: TypeAlias = Literal["double", "input"]
_Transposition: TypeAlias = Literal[0, 1, 2, "N", "T", "C"]

def inv(
    a: ArrayLike,
    *,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> _Array: ...
def cholesky(
    a: ArrayLike,
    /,
    *,
    upper: bool = False,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> _Array: ...
def det(a: ArrayLike, *, precision: _Precision = "double") -> Any: ...
def slogdet(a: ArrayLike, *, precision: _Precision = "double") -> SlogdetResult: ...
def lu_factor(a: ArrayLike, *, precision: _Precision = "input") -> tuple[_Array, _Array]: ...
def solve(
    a: ArrayLike,
    b: ArrayLike,
    *,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> _Array: ...
def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: _Transposition = 0,
    *,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "input",
) -> _Array: ...
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    *,
    lower: bool,
    trans: _Transposition = "N",
    unit_diagonal: bool = False,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "input",
) -> _Array: ...
def cho_solve(
    factor: ArrayLike,
    b: ArrayLike,
    *,
    upper: bool | None = None,
    out: _Array | None = None,
    errors: Errors = "raise",
    precision: _Precision = "input",
) -> _Array: ...
