"""Rules for the products that may have many factors."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from pyblasops._operations import contractions, subscripts
from pyblasops._operations.dtypes import einsum_type, factorisation_type, promoted_type

from ._products import dot_shape
from ._rules import INNER_SIZES, Inference, rule
from ._spec import Size, Spec, broadcast, describe, integer


def _described(call: Inference, name: str, operand: Any) -> Spec:
    try:
        return describe(operand)
    except ValueError as error:
        raise ValueError(f"{call.operation}: {name} cannot be made an array: {error}") from None


def _types(call: Inference) -> dict[str, np.dtype[Any]]:
    return {name: x.dtype for name, x in call.operands.items()}


def _einsum(call: Inference) -> Spec:
    """The axes of one subscript are equal within an operand, and broadcast between operands."""
    text, operands = subscripts.split_operands(call.arguments["operands"])
    for index, operand in enumerate(operands):
        call.operands[f"operand {index}"] = _described(call, f"operand {index}", operand)
    ndims = [x.ndim for x in call.operands.values()]
    terms = subscripts.read(text, ndims, call.arguments["optimize"] is not False)
    sizes: dict[str, Size] = {}
    for name, term in zip(call.operands, terms.inputs, strict=True):
        for letter in dict.fromkeys(term):
            what = f"subscript {letter!r}" if letter in subscripts.LETTERS else "the ellipsis"
            axes = [(name, axis) for axis, x in enumerate(term) if x == letter]
            size = call.agree(f"the axes of {what} differ", *axes)
            if (common := broadcast(sizes.get(letter, 1), size)) is None:
                raise call.error(
                    f"the axes of {what} do not broadcast: axis {axes[0][1]} of {name} has size "
                    f"{size}, and an earlier one {sizes[letter]}"
                )
            sizes[letter] = common
    out = call.arguments["out"]
    out_type = getattr(out, "dtype", None)
    dtype = einsum_type(_types(call), out_type, call.arguments["dtype"], call.arguments["casting"])
    shape = tuple(sizes[letter] for letter in terms.output)
    return call.result(shape, dtype if out_type is None else out_type, out)


def _tensordot(call: Inference) -> Spec:
    a, b = call.operands.values()
    a_axes, b_axes = subscripts.paired_axes(call.arguments["axes"], a.ndim, b.ndim)
    for i, j in zip(a_axes, b_axes, strict=True):
        call.agree("shape-mismatch for sum", ("a", i), ("b", j))
    shape = [size for axis, size in enumerate(a.shape) if axis not in a_axes]
    shape += [size for axis, size in enumerate(b.shape) if axis not in b_axes]
    return Spec(shape, promoted_type("tensordot", _types(call), "dot"))


def _multi_dot(call: Inference) -> Spec:
    arrays = call.arguments["arrays"]
    if not subscripts.is_sequence(arrays):
        raise TypeError(f"multi_dot: arrays must be a sequence, got {type(arrays).__name__}")
    if len(arrays) < 2:
        raise ValueError(f"multi_dot: arrays must have at least two items, but has {len(arrays)}")
    for index, array in enumerate(arrays):
        call.operands[f"arrays[{index}]"] = _described(call, f"arrays[{index}]", array)
    names, specs = list(call.operands), list(call.operands.values())
    if len(names) == 2:
        shape = dot_shape(call)
    else:
        for name in names:
            call.need_axes(name, 1 if name in (names[0], names[-1]) else 2, LinAlgError)
        for left, right in itertools.pairwise(names):
            call.agree(INNER_SIZES, (left, -1), (right, -min(call.operands[right].ndim, 2)))
        columns = specs[-1].shape[-1:] if specs[-1].ndim > 1 else ()
        shape = call.broadcast(**dict.fromkeys(names, 2)) + specs[0].shape[-2:-1] + columns
    dtype = promoted_type("multi_dot", _types(call), "dot")
    return call.result(shape, dtype, call.arguments["out"], ValueError)


def _matrix_power(call: Inference) -> Spec:
    call.need_axes("a", 2, LinAlgError)
    side = call.agree("a must be square", ("a", -2), ("a", -1), kind=LinAlgError)
    if integer("matrix_power", "the exponent n", call.arguments["n"]) < 0:
        dtype = factorisation_type("matrix_power", **_types(call))
    else:
        dtype = promoted_type("matrix_power", _types(call), "matmul")
    return Spec((*call.operands["a"].shape[:-2], side, side), dtype)


einsum = rule(contractions.einsum, _einsum)
matrix_power = rule(contractions.matrix_power, _matrix_power)
multi_dot = rule(contractions.multi_dot, _multi_dot)
tensordot = rule(contractions.tensordot, _tensordot)
