"""Rules for products."""

from __future__ import annotations

from typing import Any

from pyblasops._operations import products
from pyblasops._operations.dtypes import is_weak, sum_type

from ._checks import Operands
from ._rules import INNER_SIZES, Inference, rule
from ._spec import Shape, Spec, describe, may_be, meet


def _batched_matmul(call: Inference) -> Any:
    """The batch axes are equal, and do not broadcast."""
    a, b = call.operands.values()
    call.need_axes("a", 3)
    call.need_axes("b", 3)
    if a.ndim != b.ndim:
        raise call.error(f"a and b must have equal rank, but have {a.ndim} and {b.ndim} axes")
    batch = tuple(
        call.agree("the batch axes must be equal", ("a", axis), ("b", axis))
        for axis in range(a.ndim - 2)
    )
    call.match()
    return call.results(batch, call.dtype())


def dot_shape(call: Operands) -> Shape:
    """The result has every axis that is not summed, and an operand may be a scalar."""
    (left, a), (right, b) = call.operands.items()
    if not (a.shape and b.shape):
        return a.shape + b.shape
    call.agree(INNER_SIZES, (left, -1), (right, -min(b.ndim, 2)))
    return a.shape[:-1] + (b.shape[:-2] + b.shape[-1:] if b.ndim > 1 else ())


def _dot(call: Inference) -> Spec:
    a, b = call.operands.values()
    shape: Shape = ()
    if call.arguments["broadcast"] and a.ndim == b.ndim == 1:
        call.broadcast("vectors", a=0, b=0)
    else:
        shape = dot_shape(call)
    return call.result(shape, call.dtype(), call.arguments["out"], ValueError)


def _vecdot(call: Inference) -> Any:
    """The core axis need not be the last."""
    summed, rest = [], {}
    for name, x in call.operands.items():
        call.need_axes(name, 1)
        axis = call.axis(call.arguments["axis"], x.ndim, name)
        summed.append((name, axis))
        rest[f"{name} without axis {axis}"] = Spec(x.shape[:axis] + x.shape[axis + 1 :], x.dtype)
    if call.arguments["axis"] == -1:
        return call.follow()
    call.agree(INNER_SIZES, *summed)
    return call.results(
        Operands("vecdot", **rest).broadcast(**dict.fromkeys(rest, 0)), call.dtype()
    )


def _addmm(call: Inference) -> Spec:
    """`input` broadcasts to the product, and it and the two factors take part in the type."""
    terms = {name: call.arguments[name] for name in ("input", "beta", "alpha")}
    call.operands = {"input": describe(terms["input"])} | call.operands
    product = call.shape(call.core.results[0], call.match())
    shape = call.broadcast_to("input", product, "the product's shape")
    for name, term in terms.items():
        if not is_weak(term):
            spec = describe(term)
            if spec.shape and name != "input":
                raise TypeError(f"addmm: {name} must be a scalar, but has shape {spec.shape}")
            terms[name] = spec.dtype
    return call.result(shape, sum_type("addmm", call.dtype(), **terms), call.arguments["out"])


def _bilinear(call: Inference) -> Any:
    """`weight` has no batch axes, and `bias` has one value for each of its matrices."""
    if (ndim := call.operands["weight"].ndim) != 3:
        raise call.error(f"weight must have 3 axes (O, X, Y), but has {ndim}")
    batch, dtype = call.match(), call.dtype()
    if call.arguments["bias"] is not None:
        bias = call.operands["bias"] = describe(call.arguments["bias"])
        is_row = bias.ndim == 1 or (bias.ndim == 2 and may_be(bias.shape[0], 1))
        outputs = call.sizes["k"]
        narrowed = meet(outputs, bias.shape[-1]) if is_row else None
        if narrowed is None:
            raise call.error(f"bias must have shape ({outputs},) or (1, {outputs})")
        call.sizes["k"], dtype = narrowed, sum_type("bilinear", dtype, bias=bias.dtype)
    return call.results(batch, dtype)


addmm = rule(products.addmm, _addmm)
batched_matmul = rule(products.batched_matmul, _batched_matmul)
bilinear = rule(products.bilinear, _bilinear)
dot = rule(products.dot, _dot)
matmul = rule(products.matmul)
matvec = rule(products.matvec)
vecdot = rule(products.vecdot, _vecdot)
vecmat = rule(products.vecmat)
