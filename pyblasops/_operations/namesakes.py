"""What we take from NumPy: its functions of our names, its named tuples and its "no value".

No other module imports NumPy's private names.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy._core import multiarray
from numpy.linalg._linalg import EighResult as EighResult
from numpy.linalg._linalg import EigResult as EigResult
from numpy.linalg._linalg import QRResult as QRResult
from numpy.linalg._linalg import SlogdetResult as SlogdetResult
from numpy.linalg._linalg import SVDResult as SVDResult

NO_VALUE: Any = vars(np)["_NoValue"]
_RESULT_CLASSES: dict[tuple[str, ...], Any] = {
    kind._fields: kind for kind in (EighResult, QRResult, SlogdetResult, SVDResult)
}

# They compute on the types that other libraries define.
# Taken at import, so that a program which puts our functions into NumPy does not call in a circle.
NAMESAKES: dict[str, Callable[..., Any]] = {
    **{name: getattr(np.linalg, name) for name in np.linalg.__all__},
    **{name: x for name, x in vars(np).items() if name == "dot" or isinstance(x, np.ufunc)},
}
NAMESAKES |= {"einsum": np.einsum, "tensordot": np.tensordot}
# NumPy's einsum without the Python around it, which takes as long as a small call.
plain_einsum: Callable[..., Any] = vars(multiarray)["c_einsum"]
einsum_path: Callable[..., Any] = np.einsum_path


def result_class(kinds: dict[str, str]) -> Any:
    """NumPy's named tuple for results of these names and kinds, or None."""
    found = _RESULT_CLASSES.get(tuple(kinds))
    return EigResult if found is EighResult and kinds["eigenvalues"] == "complex" else found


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
