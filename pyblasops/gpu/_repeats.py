"""A shortcut for a product whose operands lie as those of an earlier one did.

The time of a small product is all Python's. Once the checks and the planner have reduced a call to
one routine or kernel on the operands' own memory, the next such call needs only the new addresses.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._device import Array, cublas_words, cupy, host_scalar, type_char
from ._launching import Launch
from ._plan import Plan

Run = Callable[[Array, Array, Array], None]
_MAX_KNOWN = 1024
_known: dict[Any, tuple[Any, ...]] = {}


def describe(a: Any, b: Any, out: Any, *options: Any) -> tuple[Any, ...] | None:
    """All that the checks and the plan of a call depend on, or None if it has no shortcut."""
    if out is None and type(a) is type(b) is cupy.ndarray:
        layouts = a.shape, a.strides, a.dtype, b.shape, b.strides, b.dtype
        return a.data.device_id, b.data.device_id, layouts, options
    return None


def remember(description: Any, done: Plan | Launch | None, c: Array) -> None:
    """`done` is what `multiply` returned, on views that begin where the operands and `c` do."""
    if description and done:
        if len(_known) >= _MAX_KNOWN:
            _known.clear()
        run = _routine(done, type_char(c)) if isinstance(done, Plan) else _kernel(done)
        _known[description] = c.shape, c.dtype, run


def _kernel(launch: Launch) -> Run:
    return lambda a, b, c: launch.start((a, b, c, 1 + 0j, 0j))


def _routine(plan: Plan, char: str) -> Run:
    routine, swapped, head, after_a, after_b, after_c, *_ = plan
    one, zero = host_scalar(1, char), host_scalar(0, char)

    def run(a: Array, b: Array, c: Array) -> None:
        first, second = (b.data.ptr, a.data.ptr) if swapped else (a.data.ptr, b.data.ptr)
        words = *head, one.data.ptr, first, *after_a, second, *after_b, zero.data.ptr, c.data.ptr
        cublas_words(c.device, routine, words + after_c)

    return run


def repeat(description: Any, a: Array, b: Array) -> Array | None:
    """The product, or None if there is no shortcut to it."""
    known = _known.get(description)
    if known is None or description[0] != cupy.cuda.runtime.getDevice():
        return None
    shape, dtype, run = known
    c = cupy.ndarray(shape, dtype)
    run(a, b, c)
    return c
