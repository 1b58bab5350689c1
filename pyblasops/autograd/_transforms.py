"""Reverse mode: the functions that give gradients."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._engine.backend import PYTHON_SCALARS, namespace
from ._engine.containers import leaves, map_leaves, matching_leaves
from ._engine.tape import Function, Source, conform, first_recorded, operand, plain
from ._trace import Trace, positions, structure_of


def _unit_cotangent(caller: str, value: Any) -> Any:
    if value is None or isinstance(value, tuple | list | dict):
        found = "None" if value is None else f"a {type(value).__name__}"
    else:
        value = plain(operand(caller, value))
        if value.shape == () and value.dtype.kind in "biuf":
            return (
                value.dtype.type(1) if namespace(value) is np else namespace(value).ones_like(value)
            )
        found = f"shape {value.shape} and type {value.dtype}"
    raise TypeError(
        f"{caller}: the function must return a real scalar, but returned {found}; "
        "reduce it to one, or use vjp"
    )


def _differentiate(
    caller: str, f: Function, argnums: Any, has_aux: bool, finish: Function
) -> Function:
    @functools.wraps(f, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        traced = positions(caller, argnums, len(args))
        trace = Trace(caller, f, args, kwargs, traced, has_aux=has_aux)
        gradients = trace.gradients([_unit_cotangent(caller, trace.value)], again=False)
        return finish(trace, gradients if isinstance(argnums, tuple | list) else gradients[0])

    return differentiated


def grad(f: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False) -> Function:
    """The function that gives the gradient of `f`, which must return a real scalar.

    The gradient for a complex `z` is dL/dRe(z) + i dL/dIm(z), so subtracting it descends. Calls
    nest, for derivatives of any order.

    Parameters
    ----------
    f : callable
        The arguments to differentiate may be arrays, floats, and tuples, lists and dicts of them.
    argnums : int or sequence of int, optional
        The position of the argument to differentiate, or several for a tuple of gradients.
    has_aux : bool, optional
        Whether `f` returns `(value, aux)`, of which only `value` is differentiated.

    Returns
    -------
    callable
        It takes the arguments of `f`, and returns the gradient, or `(gradient, aux)`. A gradient is
        a new array, with the structure, shape and type of its argument.

    Raises
    ------
    TypeError
        From that function, if `argnums` is out of range, an argument that it names holds integers
        or bool, `f` returns no real scalar, or `f` does something that would drop the gradient.
    ValueError
        From that function, if `argnums` names an argument twice.
    LinAlgError
        From that function, if a factorisation in `f` has no gradient at its matrix.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> ag.grad(lambda x: ag.sum(x**3))(np.array([1.0, 2.0]))
    array([ 3., 12.])
    >>> print(ag.grad(ag.grad(lambda x: x**3))(2.0))
    12.0
    """
    return _differentiate("grad", f, argnums, has_aux, lambda t, g: (g, t.aux) if has_aux else g)


def value_and_grad(
    f: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Function:
    """The function that gives both the value of `f` and its gradient, from one call of `f`.

    Parameters
    ----------
    f, argnums, has_aux
        As in `grad`.

    Returns
    -------
    callable
        It takes the arguments of `f`, and returns `(value, gradient)`, or with `has_aux`
        `((value, aux), gradient)`.

    Raises
    ------
    TypeError, ValueError, LinAlgError
        From that function, as in `grad`.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> print(*ag.value_and_grad(ag.square)(3.0))
    9.0 6.0
    """
    return _differentiate(
        "value_and_grad",
        f,
        argnums,
        has_aux,
        lambda t, g: ((t.value, t.aux) if has_aux else t.value, g),
    )


def conformed(caller: str, noun: str, source: Source | None, xp: Any, given: Any) -> Any:
    """A tangent or cotangent that the user has given for the value of `source`, in its type."""
    if source is None or given is None:
        return None
    _, shape, dtype = source
    given = operand(caller, xp.asarray(given) if type(given) in PYTHON_SCALARS else given)
    if given.shape != shape:
        raise ValueError(f"{caller}: the {noun} has shape {given.shape}, but its value {shape}")
    if given.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"{caller}: the {noun} is complex, but its value is real")
    return conform(given, shape, dtype)


def vjp(f: Function, *args: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """The value of `f(*args)`, and a function from its cotangent to one gradient per argument.

    Parameters
    ----------
    f : callable
        It may return an array, or tuples, lists and dicts of arrays.
    *args
        The arguments of `f`, all of which are differentiated.

    Returns
    -------
    value
        `f(*args)`.
    pullback : callable
        It takes a cotangent with the structure of `value`, with None for any part that is not
        used, and returns a tuple of gradients. It may be called many times.

    Raises
    ------
    TypeError
        If an argument holds integers or bool, or `f` does something that would drop the gradient.
        From `pullback`, if a real value gets a complex cotangent.
    ValueError
        From `pullback`, if the cotangent differs from the value in structure or shape.
    LinAlgError
        From `pullback`, if a factorisation in `f` has no gradient at its matrix.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> value, pullback = ag.vjp(ag.square, np.array([1.0, 2.0]))
    >>> pullback(np.array([1.0, 10.0]))
    (array([ 2., 40.]),)
    """
    trace = Trace("vjp", f, args, {}, range(len(args)))
    structure = structure_of(trace.value)
    libraries = [namespace(plain(x)) for x in leaves(trace.value)]

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        try:
            cotangents = matching_leaves(structure, cotangent)
        except ValueError as error:
            raise ValueError(f"vjp: the cotangent must be shaped like the value: {error}") from None
        seeds = [
            conformed("vjp", "cotangent", *parts)
            for parts in zip(trace.outputs, libraries, cotangents, strict=True)
        ]
        return trace.gradients(seeds, again=True)

    return trace.value, pullback


def _held_constant(leaf: Any) -> Any:
    return leaf if first_recorded([leaf]) is None else plain(operand("stop_gradient", leaf)).copy()


def stop_gradient(x: Any) -> Any:
    """`x` as plain arrays, through which no gradient flows at any level of nesting.

    Parameters
    ----------
    x : array_like, Traced, or a tuple, list or dict of them
        The values to hold constant.

    Returns
    -------
    like `x`
        The same containers, with a plain copy of each traced value.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> print(ag.grad(lambda x: x * ag.stop_gradient(x))(3.0))
    3.0
    """
    return map_leaves(_held_constant, x)
