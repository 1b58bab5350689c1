"""`einsum`, and the other products that may have many factors."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pyblasops import shapes
from pyblasops._bindings.python.paths import chain_steps
from pyblasops._free_threading.caches import lru_cache
from pyblasops._operations import subscripts as notation
from pyblasops.autograd._engine.backend import DOUBLE, linalg, namespace, precision_keyword
from pyblasops.autograd._engine.tape import (
    Backward,
    Function,
    Shape,
    Sources,
    first_recorded,
    operand,
    plain,
    primitive,
    traced_out_error,
)
from pyblasops.autograd._engine.unused_nan import conjugate_factor

from .docstrings import documented_linalg
from .linalg.solvers import inv
from .products import dot, product
from .rearranging import broadcast_to, on_diagonal

_CACHED_PLANS = 512

_plain_einsum = linalg("einsum")
_plain_matrix_power = linalg("matrix_power")
_plain_multi_dot = linalg("multi_dot")


class _Transpose(NamedTuple):
    """The steps from the cotangent of a contraction to that of one of its operands."""

    subscripts: str  # contracts it with the other operands
    padded: Shape  # the result of that, with length 1 along the axes where it is constant
    full: Shape  # and with their true lengths
    diagonals: tuple[dict[str, Any], ...]  # it lies on these, where a subscript is repeated


@lru_cache(_CACHED_PLANS)
def _transpose(subscripts: str, operand_shapes: tuple[Shape, ...], index: int) -> _Transpose:
    """`subscripts` have an output and no ellipsis."""
    left, output = subscripts.split("->")
    terms = left.split(",")
    term = terms.pop(index)
    sizes = dict(zip(term, operand_shapes[index], strict=True))
    diagonals = []
    while repeated := [x for x in term if term.count(x) > 1]:
        first, last = term.index(repeated[0]), term.rindex(repeated[0])
        shape = tuple(sizes[x] for x in term)
        diagonals.append({"shape": shape, "offset": 0, "axis1": first, "axis2": last})
        term = term[:first] + term[first + 1 : last] + term[last + 1 :] + repeated[0]
    varying = set(output)
    for other, shape in zip(
        terms, operand_shapes[:index] + operand_shapes[index + 1 :], strict=True
    ):
        varying.update(x for x, size in zip(other, shape, strict=True) if size != 1)
    # Along an axis of length 1 the operand may have been broadcast, so that axis is summed.
    kept = "".join(x for x in term if x in varying and sizes[x] != 1)
    return _Transpose(
        f"{','.join([output, *terms])}->{kept}",
        tuple(sizes[x] if x in kept else 1 for x in term),
        tuple(sizes[x] for x in term),
        tuple(reversed(diagonals)),
    )


def _contraction_backward(
    operation: str, sources: Sources, subscripts: str | None, operands: tuple[Any, ...]
) -> Backward:
    if subscripts is None:
        raise ValueError(f"{operation}: traced operands may have at most 52 different axes")
    operand_shapes = tuple([x.shape for x in operands])

    def cotangent(g: Any, index: int) -> Any:
        steps = _transpose(subscripts, operand_shapes, index)
        others = [conjugate_factor(x) for i, x in enumerate(operands) if i != index]
        to_x = _einsum(g, *others, subscripts=steps.subscripts)
        if to_x.shape != steps.padded:
            to_x = to_x.reshape(steps.padded)
        if steps.padded != steps.full:
            to_x = broadcast_to(to_x, steps.full)
        for place in steps.diagonals:
            to_x = on_diagonal(to_x, **place)
        return to_x

    return lambda g: [source and cotangent(g, i) for i, source in enumerate(sources)]


def _einsum_rule(
    sources: Sources, result: Any, *operands: Any, subscripts: str, **_: Any
) -> Backward:
    spelled = notation.spelled_out(subscripts, tuple([len(x.shape) for x in operands]), True)
    return _contraction_backward("einsum", sources, spelled, operands)


def _tensordot_rule(sources: Sources, result: Any, a: Any, b: Any, axes: Any) -> Backward:
    a, b = operand("tensordot", a), operand("tensordot", b)
    pairs = notation.paired_axes(axes, a.ndim, b.ndim)
    subscripts = notation.of_tensordot(pairs, a.ndim, b.ndim)[0]
    return _contraction_backward("tensordot", sources, subscripts, (a, b))


def _compute_einsum(*operands: Any, subscripts: str, **keywords: Any) -> Any:
    return _plain_einsum(subscripts, *operands, **keywords)


_einsum: Function = primitive("einsum", _compute_einsum, _einsum_rule)
_einsum_view = primitive("einsum", _compute_einsum, _einsum_rule, is_view=True)
_tensordot = primitive("tensordot", linalg("tensordot"), _tensordot_rule)


def _only_rearranges(subscripts: str, a: Any) -> bool:
    terms = notation.read(subscripts, [a.ndim], True)
    return set(terms.inputs[0]) == set(terms.output)


@documented_linalg()
def einsum(
    *operands: Any,
    out: Any = None,
    dtype: Any = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Any:
    """`pyblasops.einsum`, differentiable in every array.

    Examples
    --------
    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> ag.grad(lambda x: ag.einsum("i,ij,j", x, a, x))(np.ones(2))
    array([ 7., 13.])
    """
    keywords = {
        "out": out,
        "dtype": dtype,
        "order": order,
        "casting": casting,
        "optimize": optimize,
    }
    if first_recorded(operands) is None:
        return _plain_einsum(*operands, **keywords)
    subscripts, given = notation.split_operands(operands)
    arrays = [operand("einsum", x) for x in given]
    if dtype is not None and np.dtype(dtype).kind not in "fc":
        arrays = [plain(x) for x in arrays]
    is_view = len(arrays) == 1 and _only_rearranges(subscripts, arrays[0])
    return (_einsum_view if is_view else _einsum)(*arrays, subscripts=subscripts, **keywords)


@documented_linalg()
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """`pyblasops.tensordot`, differentiable in both factors.

    Examples
    --------
    >>> ag.grad(ag.tensordot)(np.ones((1, 2)), np.array([[3.0, 4.0]]))
    array([[3., 4.]])
    """
    return _tensordot(a, b, axes=axes)


@documented_linalg()
def multi_dot(arrays: Any, *, out: Any = None) -> Any:
    """`pyblasops.multi_dot`, differentiable in every factor.

    Examples
    --------
    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> ag.grad(lambda x: ag.multi_dot([x, a, x]))(np.ones(2))
    array([ 7., 13.])
    """
    if first_recorded((arrays,)) is None:
        return _plain_multi_dot(arrays, out=out)
    if out is not None:
        raise traced_out_error("multi_dot")
    factors = [operand("multi_dot", x) for x in arrays]
    dtype = shapes.multi_dot(factors).dtype
    factors = [x if x.dtype == dtype else x.astype(dtype) for x in factors]
    if len(factors) == 2:
        return dot(*factors)
    has_row, has_column = factors[0].ndim == 1, factors[-1].ndim == 1
    if has_row:
        factors[0] = factors[0][None]
    if has_column:
        factors[-1] = factors[-1][:, None]
    for pair in chain_steps((factors[0].shape[-2], *(x.shape[-1] for x in factors)), 2):
        factors[pair] = [product(*factors[pair])]
    index = (0 if has_row else slice(None), 0 if has_column else slice(None))
    return factors[0][(slice(None),) * (factors[0].ndim - 2) + index]


@documented_linalg()
def matrix_power(a: Any, n: Any, *, errors: str = "raise", precision: str = DOUBLE) -> Any:
    """`pyblasops.matrix_power`, differentiable in `a`.

    Examples
    --------
    >>> ag.grad(lambda a: ag.matrix_power(a, 3)[0, 0])(2 * np.eye(2))
    array([[12.,  0.],
           [ 0.,  0.]])
    """
    keywords = {"errors": errors, **precision_keyword(precision)}
    if first_recorded((a,)) is None:
        return _plain_matrix_power(a, n, **keywords)
    a = operand("matrix_power", a)
    shapes.matrix_power(a, n, **keywords)
    if n == 0:
        xp = namespace(plain(a))
        return xp.broadcast_to(xp.eye(a.shape[-1], dtype=a.dtype), a.shape).copy()
    power = base = inv(a, **keywords) if n < 0 else a
    for digit in f"{abs(int(n)):b}"[1:]:
        power = product(power, power)
        power = product(power, base) if digit == "1" else power
    return power
