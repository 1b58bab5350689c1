"""A shortcut for a product whose operands lie as those of an earlier one did.

The time of a small product is all Python's. Once the checks and the planner have reduced a call to
one cuBLAS routine on the operands' own memory, the next such call needs only the new addresses.
"""

from __future__ import annotations

from typing import Any

from ._device import Array, cublas_words, cupy, host_scalar
from ._plan import Plan

_MAX_KNOWN = 1024
_known: dict[Any, tuple[Any, ...]] = {}


def describe(a: Any, b: Any, out: Any, *options: Any) -> tuple[Any, ...] | None:
    """All that the checks and the plan of a call depend on, or None if it has no shortcut."""
    if out is None and type(a) is type(b) is cupy.ndarray:
        return a.shape, a.strides, a.dtype, b.shape, b.strides, b.dtype, options
    return None


def remember(description: Any, plan: Plan | None, c: Array) -> None:
    """`plan` is what `multiply` returned, on views that begin where the operands and `c` do."""
    if description and plan:
        if len(_known) >= _MAX_KNOWN:
            _known.clear()
        one, zero = host_scalar(1, c.dtype.char), host_scalar(0, c.dtype.char)
        head, after_b = (*plan.head, one.data.ptr), (*plan.after_b, zero.data.ptr)
        arguments = head, plan.after_a, after_b, plan.after_c
        _known[description] = c.shape, c.dtype, plan.routine, plan.swapped, *arguments, (one, zero)


def repeat(description: Any, a: Array, b: Array) -> Array | None:
    """The product, or None if there is no shortcut to it."""
    known = _known.get(description)
    if known is None:
        return None
    shape, dtype, routine, swapped, head, after_a, after_b, after_c, _ = known
    first, second = (b.data, a.data) if swapped else (a.data, b.data)
    device = cupy.cuda.Device()
    if not first.device_id == second.device_id == device.id:
        return None
    c = cupy.ndarray(shape, dtype)
    words = *head, first.ptr, *after_a, second.ptr, *after_b, c.data.ptr, *after_c
    cublas_words(device, routine, words)
    return c
