from typing import Any, Literal, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from pyblasops._operations.failures import Errors

_Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
_Order: TypeAlias = float | Literal["fro", "nuc"]
_Precision: TypeAlias = Literal["double", "input"]

def norm(
    x: ArrayLike,
    ord: _Order | None = None,
    axis: _Axes = None,
    keepdims: bool = False,
    *,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> Any: ...
def vector_norm(
    x: ArrayLike, /, *, axis: _Axes = None, keepdims: bool = False, ord: float = 2
) -> Any: ...
def matrix_norm(
    x: ArrayLike,
    /,
    *,
    keepdims: bool = False,
    ord: _Order = "fro",
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> Any: ...
def trace(x: ArrayLike, /, *, offset: SupportsIndex = 0, dtype: DTypeLike | None = None) -> Any: ...
def cond(
    x: ArrayLike,
    p: _Order | None = None,
    *,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> Any: ...
def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
    errors: Errors = "raise",
    precision: _Precision = "double",
) -> Any: ...
