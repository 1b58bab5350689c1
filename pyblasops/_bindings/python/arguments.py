"""The uncommon arguments: whatever is not a plain array, and the reasons to refuse or copy one."""

from __future__ import annotations

import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from pyblasops._operations.namesakes import is_foreign_dtype

from .items import unusual_items

_DLPACK_HOST_DEVICES = (1, 3, 11)  # main memory, and memory pinned by CUDA or ROCm
# The other functions refuse an operand without axes by its shape, with NumPy's type of exception.
_TAKE_SCALARS: tuple[str, ...] = ("dot", "addmm", "norm", "vector_norm", "matrix_rank")
_TAKE_SCALARS += ("einsum", "tensordot", "multi_dot")


def _refusal(argument: Any) -> str | None:
    # Nothing can be masked or sparse unless its module has been imported.
    if "numpy.ma" in sys.modules and np.ma.is_masked(argument):
        return "has masked entries; call .filled(value) to say what they stand for"
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(argument):
        return "is a sparse matrix; call .toarray(), or use scipy.sparse.linalg"
    if hasattr(argument, "__cuda_array_interface__") or (
        hasattr(argument, "__dlpack_device__")
        and argument.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES
    ):
        return "is on a device; call the function of pyblasops.gpu, or copy it to the host"
    return None


def check_convertible(operation: str, name: str, item: Any) -> None:
    if refusal := _refusal(item):
        raise TypeError(f"{operation}: {name} {refusal}")


def _check_numbers(operation: str, name: str, objects: NDArray[Any]) -> None:
    """NumPy makes an array of objects out of anything, and would fail only when it multiplies."""
    for item in objects.flat:
        multiplies = hasattr(item, "__mul__") or hasattr(item, "__rmul__")
        if not multiplies or isinstance(item, str | bytes):
            what = "None" if item is None else f"a {type(item).__name__}"
            verb = "holds" if objects.ndim else "is"
            raise TypeError(f"{operation}: {name} {verb} {what}, which is not a number")


def as_array(operation: str, name: str, argument: Any) -> NDArray[Any]:
    for item in unusual_items(argument):
        check_convertible(operation, name, item)
    if hasattr(argument, "__dlpack__") and not hasattr(argument, "__array__"):
        return np.from_dlpack(argument)
    try:
        array = np.asarray(argument)
    except ValueError as error:
        raise ValueError(f"{operation}: {name} cannot be made an array: {error}") from None
    if is_foreign_dtype(array.dtype):  # which the argument did not show, or NumPy would have it
        raise TypeError(f"{operation}: {name} holds {array.dtype}; pass np.asarray({name})")
    is_made_of_objects = array.dtype.kind == "O" and not isinstance(argument, np.ndarray)
    if is_made_of_objects and (array.ndim or operation in _TAKE_SCALARS):
        _check_numbers(operation, name, array)
    return array


def choose_wrapper(first: Any, second: Any) -> Any:
    """The argument whose subclass a result takes."""
    if first is None or second.__array_priority__ > first.__array_priority__:
        return second
    return first


def reason_to_convert(array: NDArray[Any], dtype: np.dtype[Any]) -> str:
    if not array.dtype.isnative:
        return "its byte order is not native"
    if array.dtype != dtype:
        return f"its type is {array.dtype}, and is converted to {dtype}"
    return "its elements are not aligned"


def note_widening(copies: dict[str, str], names: tuple[str, ...], has_out: bool) -> None:
    """Add to a plan's `copies` what precision="double" does to single precision."""
    reasons = dict.fromkeys(names, "it is converted to double precision as it is loaded")
    if has_out:
        reasons["out"] = "it is rounded from double precision as it is stored"
    for name, reason in reasons.items():
        copies[name] = f"{copies[name]}, and {reason}" if name in copies else reason


def refuse_out(operation: str, out: Any) -> NoReturn:
    raise TypeError(f"{operation}: out must be a NumPy array, got {type(out).__name__}")


def writable(operation: str, out: NDArray[Any]) -> NDArray[Any]:
    if not out.flags.writeable:
        raise ValueError(f"{operation}: out is read-only")
    return as_array(operation, "out", out)


def has_shared_elements(array: NDArray[Any]) -> bool:
    """Two elements that coincide can be shifted until one has index 0 where they first differ."""
    while array.ndim and array.size:
        if np.shares_memory(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False


def check_range(operation: str, sums: NDArray[Any], dtype: np.dtype[Any]) -> None:
    limits = np.iinfo(dtype)
    for extreme in (sums.min(initial=0), sums.max(initial=0)):
        if not limits.min <= extreme <= limits.max:
            raise OverflowError(
                f"{operation}: a sum of int8 products is {extreme}, which overflows {dtype}; "
                "ask matmul for a wider dtype, or convert the operands"
            )
