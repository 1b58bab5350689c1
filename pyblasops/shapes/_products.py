"""Rules for products."""

from __future__ import annotations

from typing import Any

from numpy.typing import DTypeLike

from ._checks import Call
from ._dtypes import is_weak, product_type, sum_type
from ._spec import Shape, Spec, describe, may_be, meet

_INNER = "the inner sizes differ"


def _matrix_product(
    call: Call, left: str, right: str, transpose_left: bool = False, transpose_right: bool = False
) -> Shape:
    """The shape of `left @ right`, under NumPy's rules for vectors and stacks."""
    kept: Shape = ()
    summed = []
    for name, transposed, axis in ((left, transpose_left, -1), (right, transpose_right, -2)):
        shape = call.operands[name].shape
        if len(shape) >= 2:
            axis = -3 - axis if transposed else axis
            kept += (shape[-3 - axis],)
        else:
            call.need_axes(name, 1)
            if transposed:
                raise call.error(f"transpose_{name} swaps two axes, but {name} is a vector")
            axis = -1
        summed.append((name, axis))
    call.agree(_INNER, *summed)
    return call.broadcast(**{left: 2, right: 2}) + kept


def matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: DTypeLike | None = None,
) -> Spec:
    """`(..., M, K), (..., K, N) -> (..., M, N)`; a 1-D operand has no M or N."""
    a, b = describe(a), describe(b)
    call = Call("matmul", a=a, b=b)
    shape = _matrix_product(call, "a", "b", transpose_a, transpose_b)
    return call.result(shape, product_type("matmul", dtype, a=a.dtype, b=b.dtype), out)


def batched_matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: DTypeLike | None = None,
) -> Spec:
    """As `matmul`, for operands of equal rank, 3 or more, with equal batch axes."""
    a, b = describe(a), describe(b)
    call = Call("batched_matmul", a=a, b=b)
    call.need_axes("a", 3)
    call.need_axes("b", 3)
    if a.ndim != b.ndim:
        raise call.error(f"a and b must have equal rank, but have {a.ndim} and {b.ndim} axes")
    batch = a.shape[:-2]
    if batch != b.shape[:-2]:
        batch = tuple(
            call.agree("the batch axes must be equal", ("a", axis), ("b", axis))
            for axis in range(len(batch))
        )
    shape = batch + _matrix_product(call, "a", "b", transpose_a, transpose_b)[-2:]
    return call.result(shape, product_type("batched_matmul", dtype, a=a.dtype, b=b.dtype), out)


def dot(a: Any, b: Any, out: Any = None, *, broadcast: bool = False) -> Spec:
    """Sum over the last axis of `a` and the last but one (or the only one) of `b`."""
    a, b = describe(a), describe(b)
    call = Call("dot", a=a, b=b)
    shape: Shape = ()
    if not (a.shape and b.shape):
        shape = a.shape + b.shape
    elif broadcast and a.ndim == b.ndim == 1:
        call.broadcast("vectors", a=0, b=0)
    elif b.ndim == 1:
        call.agree(_INNER, ("a", -1), ("b", -1))
        shape = a.shape[:-1]
    else:
        call.agree(_INNER, ("a", -1), ("b", -2))
        shape = a.shape[:-1] + b.shape[:-2] + b.shape[-1:]
    return call.result(shape, product_type("dot", a=a.dtype, b=b.dtype), out, ValueError)


def matvec(x1: Any, x2: Any, /, out: Any = None, *, dtype: DTypeLike | None = None) -> Spec:
    """`(..., M, N), (..., N) -> (..., M)`."""
    x1, x2 = describe(x1), describe(x2)
    call = Call("matvec", x1=x1, x2=x2)
    call.need_axes("x1", 2)
    call.need_axes("x2", 1)
    call.agree(_INNER, ("x1", -1), ("x2", -1))
    shape = (*call.broadcast(x1=2, x2=1), x1.shape[-2])
    return call.result(shape, product_type("matvec", dtype, x1=x1.dtype, x2=x2.dtype), out)


def vecdot(
    x1: Any, x2: Any, /, out: Any = None, *, axis: int = -1, dtype: DTypeLike | None = None
) -> Spec:
    """Sum over `axis` of each operand; the other axes broadcast."""
    x1, x2 = describe(x1), describe(x2)
    call = Call("vecdot", x1=x1, x2=x2)
    summed = []
    for name, operand in call.operands.items():
        call.need_axes(name, 1)
        summed.append((name, call.axis(axis, operand.ndim, name)))
    call.agree("the vectors' lengths differ", *summed)
    if axis == -1:
        shape = call.broadcast(x1=1, x2=1)
    else:
        rest = {
            f"{name} without axis {index}": Spec(x.shape[:index] + x.shape[index + 1 :], x.dtype)
            for (name, index), x in zip(summed, (x1, x2), strict=True)
        }
        shape = Call("vecdot", **rest).broadcast(**dict.fromkeys(rest, 0))
    return call.result(shape, product_type("vecdot", dtype, x1=x1.dtype, x2=x2.dtype), out)


def addmm(input: Any, x: Any, y: Any, *, beta: Any = 1, alpha: Any = 1, out: Any = None) -> Spec:
    """The shape of `x @ y`, to which `input` must broadcast."""
    addend, x, y = describe(input), describe(x), describe(y)
    call = Call("addmm", input=addend, x=x, y=y)
    shape = call.broadcast_to("input", _matrix_product(call, "x", "y"), "the product's shape")
    terms = {"input": input if is_weak(input) else addend.dtype, "beta": beta, "alpha": alpha}
    for name in ("beta", "alpha"):
        if not is_weak(terms[name]):
            factor = describe(terms[name])
            if factor.shape:
                raise TypeError(f"addmm: {name} must be a scalar, but has shape {factor.shape}")
            terms[name] = factor.dtype
    product = product_type("addmm", x=x.dtype, y=y.dtype)
    return call.result(shape, sum_type("addmm", product, **terms), out)


def bilinear(x: Any, y: Any, weight: Any, bias: Any = None, *, out: Any = None) -> Spec:
    """`(..., X), (..., Y), (O, X, Y) -> (..., O)`; `bias` is `(O,)` or `(1, O)`."""
    x, y, weight = describe(x), describe(y), describe(weight)
    call = Call("bilinear", x=x, y=y, weight=weight)
    call.need_axes("x", 1)
    call.need_axes("y", 1)
    if weight.ndim != 3:
        raise call.error(f"weight must have 3 axes (O, X, Y), but has {weight.ndim}")
    call.agree("x does not match weight", ("x", -1), ("weight", 1))
    call.agree("y does not match weight", ("y", -1), ("weight", 2))
    batch = call.broadcast(x=1, y=1)
    outputs = weight.shape[0]
    dtype = product_type("bilinear", x=x.dtype, y=y.dtype, weight=weight.dtype)
    if bias is not None:
        bias = call.operands["bias"] = describe(bias)
        is_row = bias.ndim == 1 or (bias.ndim == 2 and may_be(bias.shape[0], 1))
        narrowed = meet(outputs, bias.shape[-1]) if is_row else None
        if narrowed is None:
            raise call.error(f"bias must have shape ({outputs},) or (1, {outputs})")
        outputs = narrowed
        dtype = sum_type("bilinear", dtype, bias=bias.dtype)
    return call.result((*batch, outputs), dtype, out)
