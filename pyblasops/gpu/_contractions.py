"""The products that may have many factors. Each is a sequence of products of stacks of matrices."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyblasops._bindings.python import paths
from pyblasops._operations import contractions, subscripts
from pyblasops._operations.dtypes import einsum_type

from .. import shapes
from ..shapes import Spec
from ._call import DeviceCall
from ._device import Array, cupy
from ._multiply import product
from ._passes import converted
from ._records import Call, documented, implements
from ._solvers import find_inverse

# Sums of products of residues fit 64 bits, and no nonzero integer of 64 bits is a multiple of all.
_PRIMES = (1048573, 1048571, 1048559, 1048549)


def _as_type(x: Array, dtype: Any) -> Array:
    return x if x.dtype == dtype else converted(x, dtype)


def _as_factor(x: Array, dtype: np.dtype[Any]) -> Array:
    """In the type of the products on the way to a result: integers wrap only at the end."""
    parts = np.int64 if dtype.kind in "iu" else np.float32 if dtype == np.float16 else dtype
    return _as_type(_as_type(x, dtype), parts)


def _reduced(x: Array, term: str, needed: str) -> tuple[Array, str]:
    """With its diagonals taken, and the sums over the subscripts that nothing else has."""
    for letter in dict.fromkeys(term):
        while term.count(letter) > 1:
            first, second = term.index(letter), term.rindex(letter)
            x = x.diagonal(0, first, second)
            term = term[:first] + term[first + 1 : second] + term[second + 1 :] + letter
    if summed := tuple(axis for axis, letter in enumerate(term) if letter not in needed):
        x = x.any(axis=summed) if x.dtype.kind == "b" else x.sum(axis=summed, dtype=x.dtype)
    return x, "".join(letter for letter in term if letter in needed)


def _as_matrices(x: Array, term: str, batch: str, rows: str, columns: str, sizes: Any) -> Array:
    x = x.transpose([term.index(letter) for letter in batch + rows + columns])
    leading, core = x.shape[: len(batch)], tuple(sizes[letter] for letter in rows + columns)
    if x.shape != leading + core:
        x = cupy.broadcast_to(x, leading + core)
    return x.reshape(*leading, math.prod(core[: len(rows)]), math.prod(core[len(rows) :]))


def _step(name: str, text: str, factors: Sequence[Array]) -> Array:
    """Of one or two factors, whose subscripts are spelled out."""
    inputs, _, output = text.partition("->")
    terms = inputs.split(",")
    x, left = _reduced(factors[0], terms[0], "".join(terms[1:]) + output)
    if len(factors) > 1:
        y, right = _reduced(factors[1], terms[1], left + output)
        sizes = dict(zip(left, x.shape, strict=True))
        sizes |= {k: n for k, n in zip(right, y.shape, strict=True) if n != 1 or k not in left}
        batch = "".join(k for k in output if k in left and k in right)
        rows, columns = ("".join(k for k in output if k not in other) for other in (right, left))
        inner = "".join(k for k in left if k not in output)
        x = _as_matrices(x, left, batch, rows, inner, sizes)
        y = _as_matrices(y, right, batch, inner, columns, sizes)
        x = product(name, x, y) if inner else x * y
        left = batch + rows + columns
        x = x.reshape([sizes[letter] for letter in left])
    return x.transpose([left.index(letter) for letter in output])


def _contract(
    name: str, text: str | None, arrays: Sequence[Array], dtype: Any, optimize: Any = False
) -> Array:
    steps, sides = None, tuple(x.shape for x in arrays)
    if text is not None:
        is_flag = optimize is None or type(optimize) is bool
        path = None if is_flag else paths.chosen_path(text, sides, optimize)
        steps = paths.einsum_steps(text, sides, optimize is not False, path, 2)
    if steps is None:
        raise ValueError(f"{name}: the operands have over {len(subscripts.LETTERS)} distinct axes")
    factors = [_as_factor(x, dtype) for x in arrays]
    for step in steps:
        factors.append(_step(name, step.subscripts, [factors[place] for place in step.taken]))
        for place in step.taken:
            factors[place] = None
    return _as_type(factors[-1], dtype)


def _einsum_rule(*operands: Spec, text: str, **keywords: Any) -> Any:
    return shapes.einsum(text, *operands, **keywords)


@documented(contractions.einsum)
def einsum(
    *operands: Any,
    out: Array = None,
    dtype: Any = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    text, arrays = subscripts.split_operands(operands)
    call = DeviceCall("einsum", out, **{f"operand {i}": x for i, x in enumerate(arrays)})
    keywords = {"dtype": dtype, "order": order, "casting": casting}
    spec = call.infer(_einsum_rule, text=text, optimize=optimize is not False, **keywords)
    with call as inputs:
        common = spec.dtype
        if out is not None:
            types = {f"operand {i}": x.dtype for i, x in enumerate(inputs)}
            common = einsum_type(types, spec.dtype, dtype, casting)
        result = _contract("einsum", text, inputs, common, optimize)
        layout = (order or "K").upper()
        if layout == "A":
            layout = "F" if all(x.flags.f_contiguous for x in inputs) else "C"
        return call.deliver(result if layout == "K" else cupy.asarray(result, order=layout))


@implements(contractions.tensordot)
def tensordot(call: Call, a: Array, b: Array, axes: Any) -> Array:
    text = subscripts.of_tensordot.__wrapped__(axes, a.ndim, b.ndim)[0]
    return _contract("tensordot", text, (a, b), call.specs.dtype)


def _multi_dot_rule(*arrays: Spec, out: Spec | None) -> Any:
    return shapes.multi_dot(arrays, out=out)


@documented(contractions.multi_dot)
def multi_dot(arrays: Any, *, out: Array = None) -> Array:
    if not subscripts.is_sequence(arrays) or len(arrays) < 2:
        shapes.multi_dot(arrays)
    call = DeviceCall("multi_dot", out, **{f"arrays[{i}]": x for i, x in enumerate(arrays)})
    spec = call.infer(_multi_dot_rule)
    with call as inputs:
        if len(inputs) == 2:
            text = subscripts.of_dot(inputs[0].ndim, inputs[1].ndim)
            return call.deliver(_contract("multi_dot", text, inputs, spec.dtype))
        chain = [_as_factor(x, spec.dtype) for x in inputs]
        chain[0] = chain[0][None] if chain[0].ndim == 1 else chain[0]
        chain[-1] = chain[-1][:, None] if chain[-1].ndim == 1 else chain[-1]
        for run in paths.chain_steps((chain[0].shape[-2], *(x.shape[-1] for x in chain)), 2):
            chain[run] = [product("multi_dot", *chain[run])]
        return call.deliver(_as_type(chain[0], spec.dtype).reshape(spec.shape))


def _power(a: Array, exponent: int, modulus: int | None = None) -> Array:
    """From its highest bit down, each bit squares the power, and a 1 multiplies it once more."""

    def times(x: Array, y: Array) -> Array:
        result = product("matrix_power", x, y)
        return result if modulus is None else result % modulus

    result = a
    for bit in f"{exponent:b}"[1:]:
        result = times(times(result, result), a) if bit == "1" else times(result, result)
    return result


def _residues(integers: Array, prime: int) -> Array:
    wide = integers if integers.itemsize == 8 else integers.astype(np.int64)
    return (wide % prime).astype(np.int64, copy=False)


@implements(contractions.matrix_power)
def matrix_power(call: Call, a: Array, n: Any) -> Array:
    exponent, dtype = operator.index(n), call.specs.dtype
    if exponent == 0:
        return cupy.broadcast_to(cupy.eye(a.shape[-1], dtype=dtype), a.shape).copy()
    if exponent < 0:
        inverse = cupy.ndarray(a.shape, dtype)
        a = find_inverse(call.outcome, _as_type(a, dtype), inverse, call.working(dtype))
    if abs(exponent) == 1:
        return a
    result = _as_type(_power(_as_factor(a, dtype), abs(exponent)), dtype)
    if dtype.kind in "iu":  # wrapping arithmetic gives the right power if that fits
        wrong = (_power(_residues(a, p), exponent, p) != _residues(result, p) for p in _PRIMES)
        if functools.reduce(operator.or_, wrong).any():
            raise OverflowError(
                f"matrix_power: a to the power {exponent} overflows {dtype}; convert a to a "
                "wider integer or to float64"
            )
    return result
