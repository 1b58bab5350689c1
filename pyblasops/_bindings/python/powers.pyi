from typing import Any, Literal, SupportsIndex

from numpy.typing import ArrayLike, NDArray

def matrix_power(
    a: ArrayLike,
    n: SupportsIndex,
    *,
    errors: Literal["raise", "nan"] = "raise",
    precision: Literal["double", "input"] = "double",
) -> NDArray[Any]: ...
