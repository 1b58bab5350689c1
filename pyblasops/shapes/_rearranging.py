"""Rules for the functions that select and rearrange elements."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _elementwise
from ._checks import Operands
from ._docstrings import documented
from ._spec import (
    Dim,
    Size,
    Spec,
    as_size,
    between,
    bounds,
    describe,
    integer,
    meet,
    product,
    smaller,
    total,
)


def _listed(shape: Any) -> list[Any]:
    return list(shape) if np.iterable(shape) else [shape]


@documented("[x]", "[Spec((Dim(), 3), 'float32')]")
def stop_gradient(x: Any) -> Any:
    """The Spec of `x`, or the Specs of a tuple, list or dict of arrays."""
    if isinstance(x, dict):
        return {key: stop_gradient(item) for key, item in x.items()}
    if isinstance(x, tuple | list):
        items = map(stop_gradient, x)
        return x._make(items) if hasattr(x, "_make") else type(x)(items)
    return None if x is None else describe(x)


@documented("x, 'int8'", "Spec((Dim(), 3), 'int8')")
def astype(x: Any, dtype: DTypeLike, /) -> Spec:
    """The shape of `x`, with another type."""
    return Spec(describe(x).shape, dtype)


def _quotient(dividend: Size, divisor: Size) -> Size | None:
    """The bounds of an exact quotient, or None if there can be none."""
    (low, high), (divisor_low, divisor_high) = bounds(dividend), bounds(divisor)
    if divisor_high == 0:
        return None
    low = min(low, 1) if divisor_high is None else -(-low // divisor_high)
    high = None if high is None else high // max(divisor_low, 1)
    return None if high is not None and high < low else between(low, high)


@documented("x, (3, -1)", "Spec((3, Dim()), 'float32')")
def reshape(a: Any, /, shape: Any) -> Spec:
    """The new shape, in which one -1 stands for what is left and a `Dim` for an unknown size."""
    a = describe(a)
    call = Operands("reshape", a=a)
    wanted = _listed(shape)
    # Like NumPy, take any negative size for the one to infer.
    open_axes = [i for i, n in enumerate(wanted) if isinstance(n, int | np.integer) and n < 0]
    if len(open_axes) > 1:
        raise call.error(f"shape {tuple(wanted)} leaves more than one axis to infer")
    sizes = [1 if i in open_axes else as_size("reshape", "shape", n) for i, n in enumerate(wanted)]
    count = product(a.shape)
    mismatch = call.error(f"the {count} elements of a do not fill shape {tuple(wanted)}")

    if open_axes:
        inferred = _quotient(count, product(sizes))
        if inferred is None:
            raise mismatch
        sizes[open_axes[0]] = inferred
    shared = meet(count, product(sizes))
    if shared is None:
        raise mismatch
    # The fixed axes of each shape must divide the number of elements.
    for side in (a.shape, sizes):
        fixed = product(n for n in side if not isinstance(n, Dim))
        if fixed != 0 and _quotient(shared, fixed) is None:
            raise mismatch
    return Spec(sizes, a.dtype)


@documented("x", "Spec((3, Dim()), 'float32')")
def transpose(a: Any, axes: Sequence[int] | None = None) -> Spec:
    """The axes in the given order, or reversed."""
    a = describe(a)
    if axes is None:
        return Spec(a.shape[::-1], a.dtype)
    call = Operands("transpose", a=a)
    axes = _listed(axes)
    if len(axes) == a.ndim:
        order = [call.axis(axis, a.ndim, "a") for axis in axes]
        if len(set(order)) == a.ndim:
            return Spec([a.shape[axis] for axis in order], a.dtype)
    raise call.error(f"axes {tuple(axes)} must name each axis of a once")


@documented("x, (2, 5, 3)", "Spec((2, 5, 3), 'float32')")
def broadcast_to(array: Any, shape: Any) -> Spec:
    """The given shape, narrowed by the array's."""
    array = describe(array)
    target = tuple(as_size("broadcast_to", "shape", size) for size in _listed(shape))
    return Spec(
        Operands("broadcast_to", array=array).broadcast_to("array", target, "shape"), array.dtype
    )


def _parts(operation: str, specs: list[Spec]) -> Operands:
    if not specs:
        raise ValueError(f"{operation}: arrays must hold at least one array")
    return Operands(operation, **{f"arrays[{i}]": spec for i, spec in enumerate(specs)})


def _common_rank_and_type(call: Operands) -> tuple[int, np.dtype[Any]]:
    ranks = {spec.ndim for spec in call.operands.values()}
    if len(ranks) > 1:
        raise call.error("the arrays must have equal rank")
    return ranks.pop(), np.result_type(*(spec.dtype for spec in call.operands.values()))


def _common_size(call: Operands, axis: int) -> Size:
    return call.agree("the arrays differ in size", *((name, axis) for name in call.operands))


@documented("[x, x], axis=1", "Spec((Dim(), 6), 'float32')")
def concatenate(arrays: Iterable[Any], /, axis: int | None = 0) -> Spec:
    """The sizes along `axis` add up; the others must agree. `axis=None` flattens first."""
    specs = [describe(array) for array in arrays]
    if axis is None:
        specs, axis = [Spec((product(spec.shape),), spec.dtype) for spec in specs], 0
    return joined("concatenate", specs, axis)


def joined(operation: str, specs: list[Spec], axis: int) -> Spec:
    call = _parts(operation, specs)
    call.need_axes("arrays[0]", 1)
    axis = call.axis(axis, specs[0].ndim, "arrays[0]")
    ndim, dtype = _common_rank_and_type(call)
    length = total(spec.shape[axis] for spec in specs)
    return Spec([length if i == axis else _common_size(call, i) for i in range(ndim)], dtype)


@documented("[x, x]", "Spec((2, Dim(), 3), 'float32')")
def stack(arrays: Iterable[Any], axis: int = 0) -> Spec:
    """The common shape of the arrays, with a new `axis` that counts them."""
    call = _parts("stack", [describe(array) for array in arrays])
    ndim, dtype = _common_rank_and_type(call)
    shape = [_common_size(call, i) for i in range(ndim)]
    shape.insert(call.axis(axis, ndim + 1, "the result"), len(call.operands))
    return Spec(shape, dtype)


def diagonal_of(call: Operands, offset: int, axis1: int, axis2: int) -> Spec:
    """Of the call's one operand."""
    ((name, a),) = call.operands.items()
    call.need_axes(name, 2)
    axes = call.axis(axis1, a.ndim, name), call.axis(axis2, a.ndim, name)
    if axes[0] == axes[1]:
        raise call.error(f"axis1 and axis2 are both axis {axes[0]}")
    offset = integer(call.operation, "offset", offset)
    shortened, whole = axes[::-1] if offset > 0 else axes
    low, high = bounds(a.shape[shortened])
    left = between(max(low - abs(offset), 0), None if high is None else max(high - abs(offset), 0))
    rest = [size for axis, size in enumerate(a.shape) if axis not in axes]
    return Spec((*rest, smaller(left, a.shape[whole])), a.dtype)


@documented("x", "Spec((Dim(0, 3),), 'float32')")
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Spec:
    """The two axes give way to a last one, of the diagonal's length."""
    return diagonal_of(Operands("diagonal", a=describe(a)), offset, axis1, axis2)


@documented("x", "Spec((), 'float32')")
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Spec:
    """The sum of `diagonal` over its last axis."""
    terms = diagonal_of(Operands("trace", a=describe(a)), offset, axis1, axis2)
    return _elementwise.sum(terms, -1)
