"""NumPy's functions of our names, which compute on the types that other libraries define."""

from collections.abc import Callable
from typing import Any

import numpy as np

# Taken at import, so that a program which puts our functions into NumPy does not call in a circle.
# NumPy has matvec only from 2.2 on.
NAMESAKES: dict[str, Callable[..., Any]] = {
    **{name: getattr(np.linalg, name) for name in np.linalg.__all__},
    **{name: vars(np)[name] for name in ("dot", "matmul", "matvec", "vecdot") if name in vars(np)},
}


def is_foreign_dtype(dtype: object) -> bool:
    """Whether this is a dtype that another library has added to NumPy, such as bfloat16."""
    return isinstance(dtype, np.dtype) and dtype.type.__module__ not in ("numpy", "builtins")


def refusal(operation: str, name: str, item: object, cause: str) -> TypeError:
    """The error for an operand, or its dtype, that NumPy would have to compute on but cannot."""
    dtype, kind = getattr(item, "dtype", item), type(item)
    if is_foreign_dtype(dtype):
        what, advice = f"has type {dtype}", "convert it with astype"
    else:
        what = f"is of class {kind.__name__} from {kind.__module__.partition('.')[0]}"
        advice = "pass its plain values, if they mean the same"
    return TypeError(f"{operation}: {name} {what}, which is left to NumPy, but {cause}; {advice}")
