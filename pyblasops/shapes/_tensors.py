"""Rules for products of vectors, the transpose, and systems with many axes."""

from __future__ import annotations

import numpy as np
from numpy.linalg import LinAlgError

from pyblasops._operations import tensors
from pyblasops._operations.dtypes import need_numbers

from ._checks import Operands
from ._rules import Inference, rule
from ._spec import Shape, Size, Spec, integer, may_be, meet, product


def _common_type(call: Inference) -> np.dtype[np.generic]:
    need_numbers(call.operation, **{name: x.dtype for name, x in call.operands.items()})
    return np.promote_types(call.operands["x1"].dtype, call.operands["x2"].dtype)


def _cross(call: Inference) -> Spec:
    axis, rest = call.arguments["axis"], {}
    for name, x in call.operands.items():
        index = call.axis(axis, x.ndim, name)
        if not may_be(x.shape[index], 3):
            cause = f"axis {index} of {name} has size {x.shape[index]}"
            raise call.error(f"input arrays must be (arrays of) 3-dimensional vectors: {cause}")
        rest[f"{name} without axis {index}"] = Spec(x.shape[:index] + x.shape[index + 1 :], x.dtype)
    shape = list(Operands("cross", **rest).broadcast(**dict.fromkeys(rest, 0)))
    shape.insert(call.axis(axis, len(shape) + 1, "the result"), 3)
    if (dtype := _common_type(call)).kind == "b":
        raise TypeError("cross: x1 and x2 have type bool, which cannot be subtracted")
    return Spec(shape, dtype)


def _outer(call: Inference) -> Spec:
    for name, x in call.operands.items():
        if x.ndim != 1:
            raise call.error(f"Input arrays must be one-dimensional, but {name} has {x.ndim} axes")
    return Spec([x.shape[0] for x in call.operands.values()], _common_type(call))


def _matrix_transpose(call: Inference) -> Spec:
    if call.operands["x"].ndim < 2:
        raise call.error("the array must be at least 2-dimensional")
    return Spec(call.shape(call.core.results[0], call.match()), call.operands["x"].dtype)


def _side(call: Inference, rows: Shape, columns: Shape) -> Size:
    """Of the square matrix whose rows and columns have these axes."""
    side = meet(product(rows), product(columns))
    if side is None:
        cause = f"the axes {rows} and {columns} of a must hold equally many elements"
        raise call.error(cause, LinAlgError)
    return side


def _tensorinv(call: Inference) -> Spec:
    shape, ind = call.operands["a"].shape, integer("tensorinv", "ind", call.arguments["ind"])
    if ind <= 0:
        raise ValueError(f"tensorinv: ind must be positive, got {ind}")
    _side(call, shape[:ind], shape[ind:])
    return Spec(shape[ind:] + shape[:ind], call.dtype())


def _tensorsolve(call: Inference) -> Spec:
    a, b = call.operands.values()
    axes = call.arguments["axes"]
    if (order := tensors.moved_axes(a.ndim, axes)) is None:
        cause = f"axes must be a sequence of axes of a, counted from 0, got {axes!r}"
        raise call.error(cause, ValueError if np.iterable(axes) else TypeError)
    shape, split = tuple(a.shape[i] for i in order), b.ndim - a.ndim
    if meet(_side(call, shape[:split], shape[split:]), product(b.shape)) is None:
        raise call.error(f"b must hold as many elements as the axes {shape[:split]} of a")
    return Spec(shape[split:], call.dtype())


cross = rule(tensors.cross, _cross)
matrix_transpose = rule(tensors.matrix_transpose, _matrix_transpose)
outer = rule(tensors.outer, _outer)
tensorinv = rule(tensors.tensorinv, _tensorinv)
tensorsolve = rule(tensors.tensorsolve, _tensorsolve)
