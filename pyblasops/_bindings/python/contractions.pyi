from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike, NDArray

# A full contraction is a scalar, so these results are `Any`, as NumPy's are.
def einsum(
    *operands: Any,
    out: NDArray[Any] | None = None,
    dtype: DTypeLike | None = None,
    order: Literal["K", "C", "F", "A"] | None = "K",
    casting: Literal["safe", "no", "equiv", "same_kind", "unsafe"] = "safe",
    optimize: bool | str | Sequence[Any] | None = False,
) -> Any: ...
def multi_dot(arrays: Sequence[ArrayLike], *, out: NDArray[Any] | None = None) -> Any: ...
def tensordot(
    a: ArrayLike,
    b: ArrayLike,
    axes: SupportsIndex | Sequence[SupportsIndex | Sequence[SupportsIndex]] = 2,
) -> NDArray[Any]: ...
