from typing import Any

from numpy.typing import ArrayLike, NDArray

def bilinear(
    x: ArrayLike,
    y: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
