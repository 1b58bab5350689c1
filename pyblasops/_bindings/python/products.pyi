from typing import Any, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike, NDArray

# A product of two vectors is a scalar, so most results are `Any`, as NumPy's are.
def matmul(
    a: ArrayLike,
    b: ArrayLike,
    /,
    out: NDArray[Any] | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: DTypeLike | None = None,
) -> Any: ...
def batched_matmul(
    a: ArrayLike,
    b: ArrayLike,
    /,
    out: NDArray[Any] | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: DTypeLike | None = None,
) -> NDArray[Any]: ...
def dot(
    a: ArrayLike, b: ArrayLike, out: NDArray[Any] | None = None, *, broadcast: bool = False
) -> Any: ...
def matvec(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: NDArray[Any] | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> NDArray[Any]: ...
def vecmat(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: NDArray[Any] | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> NDArray[Any]: ...
def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: NDArray[Any] | None = None,
    *,
    axis: SupportsIndex = -1,
    dtype: DTypeLike | None = None,
) -> Any: ...
def addmm(
    input: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    *,
    beta: complex = 1,
    alpha: complex = 1,
    out: NDArray[Any] | None = None,
) -> Any: ...
