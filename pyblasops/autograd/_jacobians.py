"""Forward mode, Jacobians and Hessians.

No rule is written for forward mode. A backward pass is linear in its seeds, so the backward pass
of that pass takes tangents of the arguments to tangents of the results.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._engine.backend import irregular, namespace
from ._engine.containers import leaves, matching_leaves, with_leaves
from ._engine.tape import Function, Shape, operand, plain
from ._rules.rearranging import move_axis, stack
from ._trace import Trace, positions
from ._transforms import conformed

# Takes an array, or None for 0, for each of one side's arrays, and gives the same for the other's.
LinearMap: TypeAlias = Callable[[Sequence[Any]], list[Any]]

# Preparing forward mode costs about as much as this many backward passes.
_PASSES_TO_TRANSPOSE = 2


class _Array(NamedTuple):
    """What is known of one array among the arguments or the results."""

    shape: Shape
    dtype: Any
    xp: Any


def _results(trace: Trace) -> list[_Array]:
    values = [plain(operand(trace.caller, x)) for x in leaves(trace.value)]
    return [_Array(x.shape, x.dtype, namespace(x)) for x in values]


def _arguments(trace: Trace, results: list[_Array]) -> list[_Array]:
    # A scalar that meets arrays on a device has its derivatives there.
    shared = next((x.xp for x in results if x.xp is not np), np)
    return [_Array(*x.source[1:], x.xp or shared) for x in trace.inputs]


def _forward_map(trace: Trace, results: list[_Array]) -> tuple[LinearMap, Trace, list[Any]]:
    """The map of tangents, the trace of the backward pass that it transposes, and its seeds.

    At repeated values a rule tests whether the loss has a gradient. Irregular seeds make a loss
    that has one only if every result has a derivative, which zeros would not.
    """
    seeds = [
        source and x.xp.asarray(irregular(x.shape, x.dtype, seed=i))
        for i, (source, x) in enumerate(zip(trace.outputs, results, strict=True))
    ]
    backward = functools.partial(trace.cotangents, again=False)
    transposed = Trace(trace.caller, backward, [seeds], {}, [0], copies=False)

    def forward(tangents: Sequence[Any]) -> list[Any]:
        reached = [x for x, g in zip(tangents, transposed.value, strict=True) if g is not None]
        found = iter(transposed.cotangents(reached, again=True))
        return [None if seed is None else next(found) for seed in seeds]

    return forward, transposed, seeds


def _check_linear(first: Sequence[Any], second: Sequence[Any]) -> None:
    """Raise unless two lists of pairs of arrays have the same inner product."""
    terms = [
        sign * (plain(x).conjugate() * plain(y)).real
        for sign, pairs in ((1, first), (-1, second))
        for x, y in pairs
        if x is not None and y is not None
    ]
    tolerance = max((np.finfo(x.dtype).eps ** 0.5 for x in terms), default=0)
    if abs(sum(x.sum() for x in terms)) > tolerance * sum(abs(x).sum() for x in terms):
        raise TypeError(
            "jvp: the backward function of a custom_vjp must be linear in its cotangent, and "
            "written in differentiable operations"
        )


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """The value of `f(*primals)`, and its derivative in the direction of `tangents`.

    It calls `f` once, and costs about two backward passes more.

    Parameters
    ----------
    f : callable
        It may return an array, or tuples, lists and dicts of arrays.
    primals : tuple or list
        The arguments of `f`, all of which are differentiated.
    tangents : tuple or list
        With the structure and shapes of `primals`, and None for any part that is held constant.

    Returns
    -------
    value
        `f(*primals)`.
    tangent
        With the structure, shapes and types of the value.

    Raises
    ------
    TypeError
        If `primals` is no tuple or list or holds integers or bool, a real argument has a complex
        tangent, or `f` does something that would drop the derivative.
    ValueError
        If the tangents differ from the arguments in structure or shape.
    LinAlgError
        If a result of `f` has no derivative, such as an eigenvector of a repeated value.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> ag.jvp(ag.square, [np.array([1.0, 2.0])], [np.array([1.0, 10.0])])
    (array([1., 4.]), array([ 2., 40.]))
    """
    if not isinstance(primals, tuple | list):
        raise TypeError("jvp: primals must be a tuple of the function's arguments")
    try:
        given = matching_leaves(primals, tangents)
    except ValueError as error:
        raise ValueError(f"jvp: the tangents must be shaped like the primals: {error}") from None
    trace = Trace("jvp", f, primals, {}, range(len(primals)))
    results = _results(trace)
    given = [
        conformed("jvp", "tangent", x.source, like.xp, tangent)
        for x, like, tangent in zip(trace.inputs, _arguments(trace, results), given, strict=True)
    ]
    forward, transposed, seeds = _forward_map(trace, results)
    found = forward(given)
    if trace.tape.has_custom_rules:
        _check_linear(
            list(zip(seeds, found, strict=True)), list(zip(transposed.value, given, strict=True))
        )
    arrays = [
        x.xp.zeros(x.shape, x.dtype) if tangent is None else tangent.copy()
        for x, tangent in zip(results, found, strict=True)
    ]
    return trace.value, with_leaves(trace.value, [x if x.shape else _scalar(x) for x in arrays])


def _scalar(x: Any) -> Any:
    return x[()] if type(x) is np.ndarray else x


def _passes(arrays: list[_Array], batch_axes: int) -> int:
    """One for each real number of a sample."""
    return sum(math.prod(x.shape[batch_axes:]) * (1 + (x.dtype.kind == "c")) for x in arrays)


def _responses(
    linear_map: LinearMap, count: int, index: int, seeded: _Array, batch_axes: int
) -> list[list[Any]]:
    """The map's values as each element of a sample of its array `index`, of `count`, is 1."""

    def response(element: Shape, unit: complex) -> list[Any]:
        seeds: list[Any] = [None] * count
        seeds[index] = seeded.xp.zeros(seeded.shape, seeded.dtype)
        seeds[index][(..., *element)] = unit
        return linear_map(seeds)

    found = []
    for element in np.ndindex(seeded.shape[batch_axes:]):
        parts = response(element, 1)
        if seeded.dtype.kind == "c":
            pairs = zip(parts, response(element, 1j), strict=True)
            parts = [None if x is None else x + 1j * y for x, y in pairs]
        found.append(parts)
    return found


def _block(parts: list[Any], result: _Array, argument: _Array, batch_axes: int, axis: int) -> Any:
    """One result's Jacobian by one argument, from its rows or columns, which go along `axis`."""
    shape = result.shape + argument.shape[batch_axes:]
    dtype = argument.dtype
    if result.dtype.kind == "c":
        dtype = np.promote_types(dtype, np.complex64)
    present = [x for x in parts if x is not None]
    if not present:
        return _scalar(argument.xp.zeros(shape, dtype))
    if len(present) < len(parts):
        zeros = namespace(plain(present[0])).zeros(present[0].shape, present[0].dtype)
        parts = [zeros if x is None else x for x in parts]
    # Each part is written whole, which is faster than interleaving them.
    block = move_axis(stack(parts), 0, axis).reshape(shape)
    block = block if block.dtype == dtype else block.astype(dtype)
    return block if shape else _scalar(block)


def _check_samples(
    caller: str, results: list[_Array], arguments: list[_Array], batch_axes: int
) -> None:
    batches = {x.shape[:batch_axes] for x in (*arguments, *results)}
    if len(batches) > 1 or any(len(batch) < batch_axes for batch in batches):
        shapes = [[x.shape for x in side] for side in (arguments, results)]
        raise ValueError(
            f"{caller}: with batch_axes={batch_axes}, all must start with the same batch axes, but "
            f"the arguments have shapes {shapes[0]} and the results {shapes[1]}"
        )
    if all(any(x.dtype.kind == "c" for x in side) for side in (arguments, results)):
        raise TypeError(
            f"{caller}: a complex result has two derivatives by a complex argument; return its "
            "real and imaginary parts, or use jvp"
        )


def _blocks(trace: Trace, batch_axes: int) -> list[list[Any]]:
    """For each result, its Jacobian by each argument."""
    results = _results(trace)
    arguments = _arguments(trace, results)
    _check_samples(trace.caller, results, arguments, batch_axes)
    varying = [x for x, source in zip(results, trace.outputs, strict=True) if source]
    rows, columns = _passes(varying, batch_axes), _passes(arguments, batch_axes)

    # A user's rule may be one that cannot be transposed.
    if columns + _PASSES_TO_TRANSPOSE < rows and not trace.tape.has_custom_rules:
        forward = _forward_map(trace, results)[0]
        blocks: list[list[Any]] = [[] for _ in results]
        for j, argument in enumerate(arguments):
            found = _responses(forward, len(arguments), j, argument, batch_axes)
            for i, result in enumerate(results):
                blocks[i].append(_block([x[i] for x in found], result, argument, batch_axes, -1))
        return blocks

    remaining = iter(reversed(range(rows)))

    def backward(seeds: Sequence[Any]) -> list[Any]:
        return trace.cotangents(seeds, again=next(remaining) > 0)

    blocks = []
    for i, (result, source) in enumerate(zip(results, trace.outputs, strict=True)):
        found = _responses(backward, len(results), i, result, batch_axes) if source else []
        blocks.append(
            [
                _block([x[j] for x in found], result, argument, batch_axes, batch_axes)
                for j, argument in enumerate(arguments)
            ]
        )
    return blocks


def _jacobian(caller: str, f: Function, argnums: Any, batch_axes: int, has_aux: bool) -> Function:
    if operator.index(batch_axes) < 0:
        raise ValueError(f"{caller}: batch_axes must not be negative, got {batch_axes}")

    @functools.wraps(f, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        traced = positions(caller, argnums, len(args))
        trace = Trace(caller, f, args, kwargs, traced, has_aux=has_aux)
        is_several = isinstance(argnums, tuple | list)
        arguments = tuple(trace.arguments) if is_several else trace.arguments[0]
        rows = [with_leaves(arguments, row) for row in _blocks(trace, batch_axes)]
        result = with_leaves(trace.value, rows)
        return (result, trace.aux) if has_aux else result

    return differentiated


def jacobian(
    f: Function, argnums: int | Sequence[int] = 0, *, batch_axes: int = 0, has_aux: bool = False
) -> Function:
    """The function that gives the derivative of each element of `f` by each of its argument.

    It calls `f` once, and then makes one pass for each element of the argument or of the result,
    whichever has fewer.

    Parameters
    ----------
    f : callable
        It may return an array, or tuples, lists and dicts of arrays.
    argnums : int or sequence of int, optional
        As in `grad`.
    batch_axes : int, optional
        So many leading axes of the argument and the result count samples. Each gets its own
        Jacobian, and only the elements of one sample cost passes. No sample's result may depend
        on another's argument, which is not checked.
    has_aux : bool, optional
        As in `grad`.

    Returns
    -------
    callable
        It takes the arguments of `f`, and returns the Jacobian, or `(jacobian, aux)`. That has the
        axes of the result and then those of a sample of the argument, whose precision it has. The
        result's containers hold those of the argument.

    Raises
    ------
    TypeError
        From that function, as in `grad`, or if both an argument and a result are complex.
    ValueError
        If `batch_axes` is negative. From that function, if the batch axes differ.
    LinAlgError
        From that function, if a result of `f` has no derivative.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> ag.jacobian(ag.square)(np.array([1.0, 2.0]))
    array([[2., 0.],
           [0., 4.]])
    >>> ag.jacobian(ag.inv, batch_axes=1)(np.ones((500, 1, 1)) * np.eye(3)).shape
    (500, 3, 3, 3, 3)
    """
    return _jacobian("jacobian", f, argnums, batch_axes, has_aux)


def hessian(
    f: Function, argnums: int | Sequence[int] = 0, *, batch_axes: int = 0, has_aux: bool = False
) -> Function:
    """The function that gives the second derivatives of `f`: the Jacobian of its Jacobian.

    Parameters
    ----------
    f, argnums, batch_axes, has_aux
        As in `jacobian`. With batch axes, `f` returns a value for each sample, and not their sum.

    Returns
    -------
    callable
        It takes the arguments of `f`, and returns the Hessian, or `(hessian, aux)`. That has the
        axes of the result, and then twice those of a sample of the argument.

    Raises
    ------
    TypeError, ValueError, LinAlgError
        As in `jacobian`. The argument must be real.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> ag.hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0]))
    array([[6., 2.],
           [2., 0.]])
    """
    first = _jacobian("hessian", f, argnums, batch_axes, has_aux)
    return _jacobian("hessian", first, argnums, batch_axes, has_aux)
