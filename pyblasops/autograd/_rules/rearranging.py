"""Functions that select and rearrange elements."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import PYTHON_SCALARS, namespace
from pyblasops.autograd._engine.short_axes import LARGE, linear_in_last, summed_to
from pyblasops.autograd._engine.tape import (
    Backward,
    Recorded,
    Shape,
    Sources,
    operand,
    plain,
    primitive,
)

from .docstrings import documented
from .elementwise import where

# Building a mask costs more than a small matrix's whole rule, so small ones are kept.
_LARGEST_KEPT_MASK = 64 * 64


def _unchanged_rule(sources: Sources, result: Any, x: Any, **_: Any) -> Backward:
    """The engine itself undoes broadcasting and changes of type."""
    return lambda g: (g,)


def _reshape_rule(sources: Sources, result: Any, a: Any, shape: Any) -> Backward:
    original = a.shape
    return lambda g: (g.reshape(original),)


def _transpose_rule(sources: Sources, result: Any, a: Any, axes: Any) -> Backward:
    inverse = None
    if axes is not None:
        order = [axis % a.ndim for axis in (axes if np.iterable(axes) else [axes])]
        inverse = [order.index(axis) for axis in range(a.ndim)]
    return lambda g: (g.transpose(inverse),)


def _reverse_backward(g: Any) -> tuple[Any]:
    return (g.T,)


def _swapaxes_rule(sources: Sources, result: Any, a: Any, first: int, second: int) -> Backward:
    return lambda g: (g.swapaxes(first, second),)


_astype = primitive("astype", lambda x, dtype: x.astype(dtype), _unchanged_rule)
copy = primitive("copy", lambda x, order: x.copy(order), _unchanged_rule)
_broadcast_to = primitive(
    "broadcast_to",
    lambda x, shape: namespace(x).broadcast_to(x, shape),
    _unchanged_rule,
    is_view=True,
)
_reshape = primitive("reshape", lambda a, shape: a.reshape(shape), _reshape_rule, is_view=True)
_transpose = primitive(
    "transpose", lambda a, axes: a.transpose(axes), _transpose_rule, is_view=True
)
reverse_axes = primitive("transpose", lambda a: a.T, lambda *_: _reverse_backward, is_view=True)
swapaxes = primitive("swapaxes", lambda a, i, j: a.swapaxes(i, j), _swapaxes_rule, is_view=True)


@documented("A copy of `x`.", dtype=("dtype", "The new type."), TypeError="If `dtype` is no type.")
def astype(x: Any, dtype: Any, /) -> Any:
    """`x` in another type. Integers and bool have no gradient, and are returned as plain arrays.

    The gradient has the type of `x`.

    Examples
    --------
    >>> ag.grad(lambda x: ag.astype(x, np.float64).sum())(np.ones(2, np.float32))
    array([1., 1.], dtype=float32)
    """
    x = operand("astype", x)
    return _astype(x if np.dtype(dtype).kind in "fc" else plain(x), dtype=dtype)


@documented("A read-only view.", ValueError="If `array` does not broadcast to `shape`.")
def broadcast_to(array: Any, shape: Any) -> Any:
    """`array` repeated to fill `shape`.

    The gradient is summed over the repeats.

    Examples
    --------
    >>> ag.grad(lambda x: ag.broadcast_to(x, (3, 2)).sum())(np.ones(2))
    array([3., 3.])
    """
    return _broadcast_to(operand("broadcast_to", array), shape=shape)


@documented("A view if that is possible, else a copy.", ValueError="If the sizes differ.")
def reshape(a: Any, /, shape: Any) -> Any:
    """The elements of `a`, in row-major order, in another shape.

    One length in `shape` may be -1, for whatever the others leave.

    Examples
    --------
    >>> ag.grad(lambda a: ag.reshape(a, (2, 2))[1, 0])(np.ones(4))
    array([0., 0., 1., 0.])
    """
    return _reshape(operand("reshape", a), shape=shape)


@documented(
    "A view of `a`.",
    axes=("sequence of int, optional", "For each axis of the result, the axis of `a` that it is."),
    ValueError="If `axes` is not a permutation of the axes.",
)
def transpose(a: Any, axes: Sequence[int] | None = None) -> Any:
    """`a` with its axes in the given order, or reversed.

    Examples
    --------
    >>> ag.grad(lambda a: ag.transpose(a)[1, 0])(np.ones((1, 2)))
    array([[0., 1.]])
    """
    return _transpose(operand("transpose", a), axes=axes)


def move_axis(a: Any, source: int, destination: int) -> Any:
    order = list(range(a.ndim))
    order.insert(destination % a.ndim, order.pop(source))
    return a.transpose(order)


def adjoint(a: Any) -> Any:
    """The conjugate transpose of each matrix."""
    return a.conjugate().swapaxes(-1, -2)


def _concatenate_rule(sources: Sources, result: Any, *parts: Any, axis: int | None) -> Backward:
    lengths = [np.size(plain(x)) if axis is None else x.shape[axis] for x in parts]
    spans = list(itertools.pairwise(itertools.accumulate(lengths, initial=0)))
    before = (slice(None),) * ((axis or 0) % result.ndim)
    return lambda g: [
        source and g[(*before, slice(*span))].reshape(source[1])
        for source, span in zip(sources, spans, strict=True)
    ]


def _stack_rule(sources: Sources, result: Any, *parts: Any, axis: int) -> Backward:
    before = (slice(None),) * (axis % result.ndim)
    return lambda g: [source and g[(*before, i)] for i, source in enumerate(sources)]


_concatenate = primitive(
    "concatenate",
    lambda *parts, axis: namespace(*parts).concatenate(parts, axis),
    _concatenate_rule,
    reads_operands=False,
)
_stack = primitive(
    "stack",
    lambda *parts, axis: namespace(*parts).stack(parts, axis),
    _stack_rule,
    reads_operands=False,
)


@documented(
    "The joined array.",
    axis=("int or None, optional", "The axis along which the arrays are joined."),
    ValueError="If there are no arrays, `axis` is out of range, or the other axes differ.",
)
def concatenate(arrays: Iterable[Any], /, axis: int | None = 0) -> Any:
    """The arrays joined along an existing axis. `axis=None` flattens them first.

    Examples
    --------
    >>> ag.grad(lambda x: ag.concatenate([x, 2 * x]).sum())(np.ones(2))
    array([3., 3.])
    """
    return _concatenate(*[operand("concatenate", x) for x in arrays], axis=axis)


@documented(
    "The joined array.",
    axis=("int, optional", "The position of the new axis in the result."),
    ValueError="If there are no arrays, `axis` is out of range, or the shapes differ.",
)
def stack(arrays: Iterable[Any], axis: int = 0) -> Any:
    """The arrays joined along a new axis.

    Examples
    --------
    >>> ag.grad(lambda x: ag.stack([x, 2 * x])[1, 0])(np.ones(2))
    array([2., 0.])
    """
    return _stack(*arrays, axis=axis)


def assemble(items: Any) -> Any:
    """The array of a list with traced values. Python numbers take the type of the other items."""
    if isinstance(items, np.ndarray):  # of objects
        return assemble(list(items.flat)).reshape(items.shape)
    parts = [x if type(x) in PYTHON_SCALARS else operand("stack", x) for x in items]
    values = [plain(x) for x in parts]
    xp = namespace(*values)
    dtype = np.result_type(*[getattr(x, "dtype", x) for x in values])
    return stack([x if isinstance(x, Recorded) else xp.asarray(x, dtype) for x in parts])


def _on_diagonal(g: Any, *, shape: Shape, offset: int, axis1: int, axis2: int) -> Any:
    """Zeros of `shape`, but for `g` broadcast along one diagonal."""
    xp = namespace(g)
    result = xp.zeros(shape, g.dtype)
    is_last = (axis1 % len(shape), axis2 % len(shape)) == (len(shape) - 2, len(shape) - 1)
    matrices = result if is_last else xp.moveaxis(result, (axis1, axis2), (-2, -1))
    square = matrices[..., max(-offset, 0) :, max(offset, 0) :]
    steps = xp.arange(min(square.shape[-2:]))
    square[..., steps, steps] = g
    return result


def _on_diagonal_rule(
    sources: Sources, result: Any, x: Any, shape: Shape, **place: int
) -> Backward:
    return lambda g: (_diagonal(g, **place),)


def _diagonal_rule(sources: Sources, result: Any, a: Any, **place: int) -> Backward:
    return lambda g: (on_diagonal(g, shape=sources[0][1], **place),)


def _compute_trace(a: Any, **place: int) -> Any:
    terms = a.diagonal(**place) if a.size >= LARGE else None
    sums = None if terms is None else summed_to(terms, (*terms.shape[:-1], 1))
    return a.trace(**place) if sums is None else sums[..., 0]


def _trace_rule(sources: Sources, result: Any, a: Any, **place: int) -> Backward:
    return lambda g: (on_diagonal(g[..., None], shape=sources[0][1], **place),)


on_diagonal = primitive("diag", _on_diagonal, _on_diagonal_rule)
_diagonal = primitive(
    "diagonal", lambda a, **place: a.diagonal(**place), _diagonal_rule, is_view=True
)
_trace = primitive("trace", _compute_trace, _trace_rule)


_BAD_AXES = "If `a` has fewer than two axes, or those named are equal or out of range."


@documented("A view, without `axis1` and `axis2`.", ValueError=_BAD_AXES)
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """A diagonal of two axes, as a new last axis.

    Examples
    --------
    >>> ag.grad(lambda a: ag.diagonal(a)[1])(np.ones((2, 2)))
    array([[0., 0.],
           [0., 1.]])
    """
    return _diagonal(operand("diagonal", a), offset=offset, axis1=axis1, axis2=axis2)


@documented("The sums, without `axis1` and `axis2`.", ValueError=_BAD_AXES)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The sum along a diagonal of two axes.

    Examples
    --------
    >>> ag.grad(ag.trace)(np.ones((2, 2)))
    array([[1., 0.],
           [0., 1.]])
    """
    return _trace(operand("trace", a), offset=offset, axis1=axis1, axis2=axis2)


@linear_in_last(1)
def diagonal_matrices(values: Any) -> Any:
    shape = (*values.shape, values.shape[-1])
    return on_diagonal(values, shape=shape, offset=0, axis1=-2, axis2=-1)


_kept_mask = functools.lru_cache(maxsize=256)(np.tri)


def lower_mask(a: Any, offset: int = 0) -> Any:
    """True on and below a diagonal of the matrices of `a`."""
    rows, columns = a.shape[-2:]
    xp = namespace(plain(a))
    is_kept = xp is np and rows * columns <= _LARGEST_KEPT_MASK
    return (_kept_mask if is_kept else xp.tri)(rows, columns, offset, bool)


def tril(m: Any, k: int = 0) -> Any:
    return where(lower_mask(m, k), m, 0)


def triu(m: Any, k: int = 0) -> Any:
    return where(lower_mask(m, k - 1), 0, m)


def identity_where(marks: Any, a: Any) -> Any:
    """The stack `a`, with the identity for each matrix that is marked."""
    return where(marks[..., None, None], namespace(marks).eye(*a.shape[-2:], dtype=a.dtype), a)


@linear_in_last(2)
def hermitian_part(a: Any) -> Any:
    return (a + adjoint(a)) * 0.5


def from_lower(a: Any) -> Any:
    """The Hermitian matrices that have the lower triangle of `a`."""
    # Taking the Hermitian part of the mirrored matrix only makes its diagonal real.
    mirrored = where(lower_mask(a), a, adjoint(a))
    return hermitian_part(mirrored) if a.dtype.kind == "c" else mirrored


# `from_lower` with the Hermitian gradient that the functions of Hermitian matrices have.
as_hermitian = primitive(
    "hermitian", from_lower, lambda sources, result, a: lambda g: (hermitian_part(g),)
)
