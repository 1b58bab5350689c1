"""The public products, each reduced to products of stacks of matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pyblasops._operations import products
from pyblasops._operations.dtypes import product_type

from .. import shapes
from ..shapes._spec import integer
from . import _repeats
from ._call import SCALARS, DeviceCall
from ._device import Array, cupy
from ._multiply import check_fit, multiply
from ._records import documented
from ._strides import merge_axes, same_view

# A third as much again may go to copies of broadcast operands, which makes 64 MiB.
_BILINEAR_SCRATCH_BYTES = 48 * 2**20


def _dtype(dtype: DTypeLike | None) -> np.dtype[Any] | None:
    return None if dtype is None else np.dtype(dtype)


def _as_matrices(a: Array, b: Array, c: Array) -> tuple[Array, Array, Array]:
    """Views of `c = a @ b` in which a vector `a` is a row and a vector `b` a column."""
    if b.ndim == 1:
        b, c = b[:, None], c[..., None]
    if a.ndim == 1:
        a, c = a[None], c[..., None, :]
    return a, b, c


def _matmul(
    operation: str, a: Any, b: Any, out: Any, transpose_a: bool, transpose_b: bool, dtype: Any
) -> Array:
    transpose_a, transpose_b, dtype = bool(transpose_a), bool(transpose_b), _dtype(dtype)
    description = _repeats.describe(a, b, out, operation, transpose_a, transpose_b, dtype)
    if (c := _repeats.repeat(description, a, b)) is not None:
        return c
    call = DeviceCall(operation, out, a=a, b=b)
    rule = getattr(shapes, operation)
    spec = call.infer(rule, transpose_a=transpose_a, transpose_b=transpose_b, dtype=dtype)
    with call as (a, b):
        a, b, c = a.mT if transpose_a else a, b.mT if transpose_b else b, call.target(spec)
        _repeats.remember(description, multiply(operation, *_as_matrices(a, b, c)), c)
        return call.deliver(c)


@documented(products.matmul)
def matmul(
    a: Array,
    b: Array,
    /,
    out: Array = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: DTypeLike | None = None,
) -> Array:
    return _matmul("matmul", a, b, out, transpose_a, transpose_b, dtype)


@documented(products.batched_matmul)
def batched_matmul(
    a: Array,
    b: Array,
    /,
    out: Array = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: DTypeLike | None = None,
) -> Array:
    return _matmul("batched_matmul", a, b, out, transpose_a, transpose_b, dtype)


@documented(products.dot)
def dot(a: Array, b: Array, out: Array = None, *, broadcast: bool = False) -> Array:
    description = _repeats.describe(a, b, out, "dot", bool(broadcast))
    if (result := _repeats.repeat(description, a, b)) is not None:
        return result
    call = DeviceCall("dot", out, a=a, b=b)
    spec = call.infer(shapes.dot, broadcast=bool(broadcast))
    with call as (a, b):
        result = c = call.target(spec)
        if not (a.ndim and b.ndim):
            cupy.multiply(a.astype(c.dtype, copy=False), b.astype(c.dtype, copy=False), out=c)
            return call.deliver(result)
        if a.ndim == b.ndim == 1 and a.shape != b.shape:
            a, b = cupy.broadcast_arrays(a, b)
        elif b.ndim > 2:
            # Each row of a meets every matrix of b.
            a, c = a[(..., *[None] * (b.ndim - 1), slice(None))], c[..., None, :]
        _repeats.remember(description, multiply("dot", *_as_matrices(a, b, c)), result)
        return call.deliver(result)


@documented(products.matvec)
def matvec(x1: Array, x2: Array, /, out: Array = None, *, dtype: DTypeLike | None = None) -> Array:
    description = _repeats.describe(x1, x2, out, "matvec", _dtype(dtype))
    if (c := _repeats.repeat(description, x1, x2)) is not None:
        return c
    call = DeviceCall("matvec", out, x1=x1, x2=x2)
    spec = call.infer(shapes.matvec, dtype=_dtype(dtype))
    with call as (x1, x2):
        c = call.target(spec)
        done = multiply("matvec", x1, x2[..., None], c[..., None])
        _repeats.remember(description, done, c)
        return call.deliver(c)


@documented(products.vecmat)
def vecmat(x1: Array, x2: Array, /, out: Array = None, *, dtype: DTypeLike | None = None) -> Array:
    description = _repeats.describe(x1, x2, out, "vecmat", _dtype(dtype))
    if (c := _repeats.repeat(description, x1, x2)) is not None:
        return c
    call = DeviceCall("vecmat", out, x1=x1, x2=x2)
    spec = call.infer(shapes.vecmat, dtype=_dtype(dtype))
    with call as (x1, x2):
        c = call.target(spec)
        done = multiply("vecmat", x1[..., None, :], x2, c[..., None, :], conjugate=True)
        _repeats.remember(description, done, c)
        return call.deliver(c)


@documented(products.vecdot)
def vecdot(
    x1: Array, x2: Array, /, out: Array = None, *, axis: int = -1, dtype: DTypeLike | None = None
) -> Array:
    axis = integer("vecdot", "axis", axis)
    description = _repeats.describe(x1, x2, out, "vecdot", axis, _dtype(dtype))
    if (c := _repeats.repeat(description, x1, x2)) is not None:
        return c
    call = DeviceCall("vecdot", out, x1=x1, x2=x2)
    spec = call.infer(shapes.vecdot, axis=axis, dtype=_dtype(dtype))
    with call as (x1, x2):
        if axis != -1:
            x1, x2 = cupy.moveaxis(x1, axis, -1), cupy.moveaxis(x2, axis, -1)
        c = call.target(spec)
        matrices = x1[..., None, :], x2[..., None], c[..., None, None]
        _repeats.remember(description, multiply("vecdot", *matrices, conjugate=True), c)
        return call.deliver(c)


def _scalar(value: Any) -> Any:
    """A 0-d array as a NumPy scalar, and anything else as it is."""
    if isinstance(value, SCALARS) or getattr(value, "shape", None) != ():
        return value
    return value.dtype.type(value.item())


@documented(products.addmm)
def addmm(
    input: Array, x: Array, y: Array, *, beta: Any = 1, alpha: Any = 1, out: Array = None
) -> Array:
    call = DeviceCall("addmm", out, input=input, x=x, y=y)
    beta, alpha = _scalar(beta), _scalar(alpha)
    if not (isinstance(beta, SCALARS) and isinstance(alpha, SCALARS)):
        shapes.addmm(*call.inputs, beta=beta, alpha=alpha)
        raise TypeError(f"addmm: beta and alpha must be numbers, got {beta!r} and {alpha!r}")
    # Only their types decide the result's, so all values share one cached answer.
    spec = call.infer(shapes.addmm, beta=type(beta)(1), alpha=type(alpha)(1))
    with call as (input, x, y):
        c = call.target(spec, accumulator=input)
        if x.dtype.kind in "fc" or y.dtype.kind in "fc":
            if beta != 0 and not same_view(c, input):
                c[...] = input
            multiply("addmm", *_as_matrices(x, y, c), alpha, beta)
        else:
            _add_integer_product(input, x, y, c, spec.dtype.type(alpha), spec.dtype.type(beta))
        return call.deliver(c)


def _add_integer_product(input: Array, x: Array, y: Array, c: Array, alpha: Any, beta: Any) -> None:
    total = cupy.zeros(c.shape, product_type("addmm", x=x.dtype, y=y.dtype))
    if alpha != 0:
        multiply("addmm", *_as_matrices(x, y, total))
    total = total.astype(c.dtype, copy=False)
    total *= alpha
    if beta != 0:
        total += input.astype(c.dtype, copy=False) * beta
    c[...] = total


@documented(products.bilinear)
def bilinear(x: Array, y: Array, weight: Array, bias: Array = None, *, out: Array = None) -> Array:
    call = DeviceCall("bilinear", out, x=x, y=y, weight=weight, bias=bias)
    spec = call.infer(shapes.bilinear)
    with call as (x, y, weight, bias):
        result = call.target(spec)
        bias = None if bias is None else bias.reshape(weight.shape[0])
        if any(factor.dtype.kind in "fc" for factor in (x, y, weight)):
            dtype = np.promote_types(result.dtype, np.float32)
            direct = dtype == result.dtype and result.flags.c_contiguous
            sums = result if direct else cupy.empty(result.shape, dtype)
            if bias is not None:
                sums[...] = bias
            _add_forms(x, y, weight, sums, beta=int(bias is not None))
            if not direct:
                result[...] = sums
        else:
            _integer_forms(x, y, weight, bias, result)
        return call.deliver(result)


def _integer_forms(x: Array, y: Array, weight: Array, bias: Array, result: Array) -> None:
    sums = cupy.empty(result.shape, np.int64)
    _add_forms(x, y, weight, sums, beta=0)
    is_exact = x.dtype.char == y.dtype.char == weight.dtype.char == "b"
    if not is_exact:
        sums = sums.astype(product_type("bilinear", x=x.dtype, y=y.dtype, weight=weight.dtype))
    if bias is not None:
        sums = sums + bias
    if is_exact:
        check_fit("bilinear", sums, result.dtype)
    result[...] = sums


def _add_forms(x: Array, y: Array, weight: Array, sums: Array, beta: int) -> None:
    """Per block, one gemm of `y` with all the weights, then a batched product with `x`."""
    batch, count = sums.shape[:-1], math.prod(sums.shape[:-1])
    x, y = (cupy.broadcast_to(v, batch + v.shape[-1:]) for v in (x, y))
    copied = sum(v.nbytes for v in (x, y) if len(merge_axes(batch, v.strides[:-1])) > 1)
    if copied > _BILINEAR_SCRATCH_BYTES // 3:
        # Halves of the outermost axis keep `sums` contiguous.
        axis = next(axis for axis, size in enumerate(batch) if size > 1)
        for half in (slice(batch[axis] // 2), slice(batch[axis] // 2, None)):
            index = (*[0] * axis, half)
            _add_forms(x[index], y[index], weight, sums[index], beta)
        return
    if x.shape[-1] > y.shape[-1]:
        x, y, weight = y, x, weight.mT  # the scratch then spans the shorter side
    x, y = (v.reshape(count, v.shape[-1]) for v in (x, y))
    outputs, side = weight.shape[:2]
    sums = sums.reshape(count, outputs)
    pairs = _BILINEAR_SCRATCH_BYTES // (max(side, 1) * sums.itemsize)
    block_outputs = max(min(outputs, max(math.isqrt(pairs), pairs // max(count, 1))), 1)
    block_rows = max(pairs // block_outputs, 1)
    scratch = cupy.empty(min(block_rows, count) * block_outputs * side, sums.dtype)
    for first_row in range(0, count, block_rows):
        rows = slice(first_row, first_row + block_rows)
        for first_output in range(0, outputs, block_outputs):
            columns = slice(first_output, first_output + block_outputs)
            block = sums[rows, columns]
            partial = scratch[: block.size * side].reshape(*block.shape, side)
            multiply("bilinear", y[rows], weight[columns].mT, partial.swapaxes(0, 1))
            multiply("bilinear", partial, x[rows, :, None], block[..., None], beta=beta)
