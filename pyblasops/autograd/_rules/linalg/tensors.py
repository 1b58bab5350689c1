"""Products of vectors, diagonals, and systems with many axes."""

from __future__ import annotations

import math
from typing import Any

from pyblasops import shapes
from pyblasops._operations.tensors import moved_axes
from pyblasops.autograd._engine.backend import DOUBLE, linalg, precision_keyword
from pyblasops.autograd._engine.tape import (
    Backward,
    Function,
    Sources,
    first_recorded,
    operand,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import conjugate_factor
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import move_axis, on_diagonal
from pyblasops.autograd._rules.reductions import summand

from .solvers import inv, solve

_plain_tensorinv = linalg("tensorinv")
_plain_tensorsolve = linalg("tensorsolve")


def _cross_rule(sources: Sources, result: Any, x1: Any, x2: Any, axis: int) -> Backward:
    if axis == -1:
        return lambda g: (
            sources[0] and _cross(conjugate_factor(x2), g, axis=-1),
            sources[1] and _cross(g, conjugate_factor(x1), axis=-1),
        )
    # The axis is counted in each operand, and they may differ in their numbers of axes.
    along_last = _cross_rule(sources, result, move_axis(x1, axis, -1), move_axis(x2, axis, -1), -1)

    def backward(g: Any) -> list[Any]:
        found = along_last(move_axis(g, axis, -1))
        return [
            source and move_axis(to_x, -1, axis % len(source[1]) - len(source[1]))
            for source, to_x in zip(sources, found, strict=True)
        ]

    return backward


def _outer_rule(sources: Sources, result: Any, x1: Any, x2: Any) -> Backward:
    return lambda g: (
        sources[0] and product(g, conjugate_factor(x2)),
        sources[1] and product(conjugate_factor(x1), g),
    )


def _diagonal_rule(sources: Sources, result: Any, x: Any, offset: int) -> Backward:
    return lambda g: (on_diagonal(g, shape=sources[0][1], offset=offset, axis1=-2, axis2=-1),)


def _trace_rule(sources: Sources, result: Any, x: Any, offset: int, dtype: Any) -> Backward:
    backward = _diagonal_rule(sources, result, x, offset)
    return lambda g: backward(g[..., None])


_cross: Function = primitive("cross", linalg("cross"), _cross_rule)
_outer = primitive("outer", linalg("outer"), _outer_rule)
_diagonal = primitive("diagonal", linalg("diagonal"), _diagonal_rule, is_view=True)
_trace = primitive("trace", linalg("trace"), _trace_rule)
_matrix_transpose = primitive(
    "matrix_transpose",
    linalg("matrix_transpose"),
    lambda sources, result, x: lambda g: (g.swapaxes(-1, -2),),
    is_view=True,
)


@documented_linalg()
def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    """`pyblasops.cross`, differentiable in both vectors.

    Examples
    --------
    >>> ag.grad(lambda x: ag.cross(x, [0.0, 1.0, 0.0])[2])(np.ones(3))
    array([1., 0., 0.])
    """
    return _cross(x1, x2, axis=axis)


@documented_linalg()
def outer(x1: Any, x2: Any, /) -> Any:
    """`pyblasops.outer`, differentiable in both vectors.

    Examples
    --------
    >>> ag.grad(lambda x: ag.outer(x, x)[0, 1])(np.array([2.0, 3.0]))
    array([3., 2.])
    """
    return _outer(x1, x2)


@documented_linalg()
def diagonal(x: Any, /, *, offset: int = 0) -> Any:
    """`pyblasops.diagonal`, which takes the last two axes, differentiable.

    Examples
    --------
    >>> ag.grad(lambda x: ag.linalg.diagonal(x)[0, 1])(np.ones((1, 2, 2)))
    array([[[0., 0.],
            [0., 1.]]])
    """
    return _diagonal(x, offset=offset)


@documented_linalg()
def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Any:
    """`pyblasops.trace`, which takes the last two axes, differentiable.

    Examples
    --------
    >>> ag.grad(lambda x: ag.linalg.trace(x)[0])(np.ones((1, 2, 2)))
    array([[[1., 0.],
            [0., 1.]]])
    """
    return _trace(x if dtype is None else summand("trace", x, dtype), offset=offset, dtype=dtype)


@documented_linalg()
def matrix_transpose(x: Any, /) -> Any:
    """`pyblasops.matrix_transpose`, differentiable.

    Examples
    --------
    >>> ag.grad(lambda x: ag.matrix_transpose(x)[1, 0])(np.ones((1, 2)))
    array([[0., 1.]])
    """
    return _matrix_transpose(x)


@documented_linalg()
def tensorinv(a: Any, ind: int = 2, *, errors: str = "raise", precision: str = DOUBLE) -> Any:
    """`pyblasops.tensorinv`, differentiable.

    Examples
    --------
    >>> ag.grad(lambda a: ag.tensorinv(a).sum())(np.full((1, 1, 1), 2.0))
    array([[[-0.25]]])
    """
    keywords = {"errors": errors, **precision_keyword(precision)}
    if first_recorded((a,)) is None:
        return _plain_tensorinv(a, ind, **keywords)
    a = operand("tensorinv", a)
    shape, side = shapes.tensorinv(a, ind, **keywords).shape, math.prod(a.shape[:ind])
    return inv(a.reshape(side, side), **keywords).reshape(shape)


@documented_linalg()
def tensorsolve(
    a: Any, b: Any, axes: Any = None, *, errors: str = "raise", precision: str = DOUBLE
) -> Any:
    """`pyblasops.tensorsolve`, differentiable in `a` and `b`.

    Examples
    --------
    >>> a = np.diag([2.0, 4.0]).reshape(2, 1, 2)
    >>> ag.grad(lambda b: ag.tensorsolve(a, b).sum())(np.ones(2))
    array([0.5 , 0.25])
    """
    keywords = {"errors": errors, **precision_keyword(precision)}
    if first_recorded((a, b)) is None:
        return _plain_tensorsolve(a, b, axes, **keywords)
    a, b = operand("tensorsolve", a), operand("tensorsolve", b)
    shape = shapes.tensorsolve(a, b, axes, **keywords).shape
    matrix = a.transpose(moved_axes(a.ndim, axes)).reshape(b.size, b.size)
    return solve(matrix, b.reshape(b.size), **keywords).reshape(shape)
