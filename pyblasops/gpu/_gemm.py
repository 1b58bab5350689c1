"""`c = alpha * a @ b + beta * c` on stacks of matrices, in the types that cuBLAS has."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from . import _device, _passes, _plan
from ._device import PREFIXES, Array, cupy
from ._plan import Plan
from ._strides import Axis, without_repeats

# A dot product longer than this is summed in double, since single precision would lose digits.
_LONG_DOT = 2**16
_DOT_LANES = 2**18
# float16 and int8 take one batch stride per call. Beyond this many calls, copying is cheaper.
_MAX_CALLS = 32


def gemm(
    a: Array, b: Array, c: Array, alpha: complex = 1, beta: complex = 0, conjugate: bool = False
) -> Plan | None:
    """`a` and `b` have one type and broadcast to the batch of `c`, which overlaps neither.

    No size is zero. `c` is not read if `beta` is zero. `conjugate` applies to `a`. Returns the
    plan if its one routine, with `alpha` and `beta` in the type of `c`, was all that was needed.
    """
    inner, char = a.shape[-1], a.dtype.char
    scaled = alpha != 1 or beta != 0
    if inner > _LONG_DOT and c.size == 1 and char in "fF" and not scaled:
        _long_dot(a, b, c, conjugate)
    elif max(c.size, inner) > _plan.INT_MAX:
        _in_halves(a, b, c, alpha, beta, conjugate)
    elif not _plan.fits(c.shape, c.strides, c.itemsize):
        _through_copy(a, b, c, alpha, beta, conjugate)
    else:
        given_a, given_b, a, b = a, b, _packed(a), _packed(b)
        layouts = (a.shape, a.strides), (b.shape, b.strides), (c.shape, c.strides)
        plan = _plan.plan(*layouts, char + char + _device.type_char(c), conjugate, scaled)
        if plan is None:
            gemm(without_repeats(a).conj(), b, c, alpha, beta)
        elif char in "eb" and math.prod(size for size, _ in plan.loops) > _MAX_CALLS:
            _through_copy(_spread(a, c), _spread(b.mT, c).mT, c, alpha, beta, conjugate)
        else:
            _execute(plan, a, b, c, alpha, beta)
            is_one_call = plan.after_c and not (plan.loops or plan.listed) and char in PREFIXES
            if is_one_call and a is given_a and b is given_b:
                return plan
    return None


def _packed(stack: Array) -> Array:
    if _plan.fits(stack.shape, stack.strides, stack.itemsize):
        return stack
    return without_repeats(stack).copy()


def _spread(stack: Array, c: Array) -> Array:
    return cupy.broadcast_to(stack, c.shape[:-2] + stack.shape[-2:]).copy()


def _through_copy(
    a: Array, b: Array, c: Array, alpha: complex, beta: complex, conjugate: bool
) -> None:
    if c.flags.c_contiguous:
        gemm(a, b, c, alpha, beta, conjugate)
    else:
        packed = c.copy() if beta else cupy.empty(c.shape, c.dtype)
        gemm(a, b, packed, alpha, beta, conjugate)
        c[...] = packed


def _in_halves(
    a: Array, b: Array, c: Array, alpha: complex, beta: complex, conjugate: bool
) -> None:
    """Halve a product whose sizes do not fit cuBLAS's 32-bit arguments."""
    if a.shape[-1] > _plan.INT_MAX:
        half = a.shape[-1] // 2
        gemm(a[..., :half], b[..., :half, :], c, alpha, beta, conjugate)
        gemm(a[..., half:], b[..., half:, :], c, alpha, 1, conjugate)
        return
    a, b = (cupy.broadcast_to(x, c.shape[:-2] + x.shape[-2:]) for x in (a, b))
    axis = c.shape.index(max(c.shape))
    half = 1 << (c.shape[axis] - 1).bit_length() - 1  # a power of two keeps int8 aligned
    for part in (slice(half), slice(half, None)):
        index = (*[slice(None)] * axis, part)
        a_part = a if axis == c.ndim - 1 else a[index]
        b_part = b if axis == c.ndim - 2 else b[index]
        gemm(a_part, b_part, c[index], alpha, beta, conjugate)


def _long_dot(row: Array, column: Array, c: Array, conjugate: bool) -> None:
    sums = cupy.empty(_DOT_LANES, np.promote_types(c.dtype, np.float64))
    _passes.partial_dots(row, column, sums, conjugates=conjugate)
    c[...] = sums.sum()


def _walk(loops: tuple[Axis, ...], start: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    moves = ([[i * step for step in steps] for i in range(size)] for size, steps in loops)
    return (tuple(map(sum, zip(start, *move, strict=True))) for move in itertools.product(*moves))


def _execute(plan: Plan, a: Array, b: Array, c: Array, alpha: complex, beta: complex) -> None:
    routine, swapped, head, after_a, after_b, after_c, loops, listed = plan
    if swapped:
        a, b = b, a
    if not after_c:
        # Only dot has nothing after its result.
        _device.cublas_to_device(routine, *head, a, *after_a, b, *after_b, c)
        return
    char = _device.type_char(c)
    call = _device.cublas
    if char == "e":
        char, call = "f", _device.cublas_with_wide_sums
    factor_ab, factor_c = _device.host_scalar(alpha, char), _device.host_scalar(beta, char)
    start = a.data.ptr, b.data.ptr, c.data.ptr
    for bases in _walk(loops, start) if loops else (start,):
        at_a, at_b, at_c = bases if not listed else _address_lists(bases, *listed)
        call(routine, *head, factor_ab, at_a, *after_a, at_b, *after_b, factor_c, at_c, *after_c)


def _address_lists(bases: tuple[int, ...], outer: Axis, inner: Axis) -> list[Array]:
    return [
        _passes.addresses(base, (outer.size, inner.size), (outer_stride, inner_stride))
        for base, outer_stride, inner_stride in zip(
            bases, outer.strides, inner.strides, strict=True
        )
    ]
