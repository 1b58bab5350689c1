"""The functions that differentiate functions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._engine.backend import PYTHON_SCALARS, as_array, namespace
from ._engine.containers import leaves, map_leaves, matching_leaves, with_leaves
from ._engine.replay import BackwardPass
from ._engine.tape import (
    Function,
    Recorded,
    Source,
    Tape,
    closed_tape_error,
    conform,
    operand,
    plain,
    propagate,
)
from ._engine.unused_nan import ignoring_nan, uses_non_finite
from ._tracing.traced import Traced


class _Trace:
    """One recorded call of a function, with some of its arguments traced."""

    def __init__(
        self,
        caller: str,
        function: Function,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        positions: Sequence[int],
        has_aux: bool,
    ) -> None:
        self._caller = caller
        self._tape = Tape()
        self._inputs: list[tuple[Any, Any, Any]] = []
        args = list(args)
        self._arguments = []
        for self._position in positions:
            traced = args[self._position] = map_leaves(self._trace_input, args[self._position])
            # Keep the structure alone, since the function may change the containers it is given.
            self._arguments.append(map_leaves(lambda _: True, traced))
        try:
            output = function(*args, **kwargs)
        finally:
            self._steps = self._tape.close()

        self.aux = None
        if has_aux:
            if not isinstance(output, tuple | list) or len(output) != 2:
                raise TypeError(f"{caller}: with has_aux, the function must return (value, aux)")
            output, aux = output
            self.aux = map_leaves(self._untrace_output, aux)
        self.value = map_leaves(self._untrace_output, output)
        # Only where each output's cotangent goes is kept, so that the output itself can be freed.
        self.outputs = [x._source if self._is_ours(x) else None for x in leaves(output)]
        self._plain_outputs = None
        if self._tape.allows_failures:
            self._plain_outputs = [plain(x) if self._is_ours(x) else None for x in leaves(output)]

    def _trace_input(self, leaf: Any) -> Traced:
        """One array or number of an argument, as a new input of the tape."""
        value: Any = leaf._frozen() if isinstance(leaf, Recorded) else as_array(self._caller, leaf)
        dtype = value.dtype
        if dtype.kind not in "fc":
            raise TypeError(
                f"{self._caller}: argument {self._position} has type {dtype}, which has no "
                "gradient; convert it to a floating-point type"
            )
        is_scalar = type(leaf) in PYTHON_SCALARS or isinstance(leaf, np.generic)
        if is_scalar:
            value = value[()]  # CuPy accepts NumPy's scalars, but not its arrays.
        elif not isinstance(value, Recorded):
            native = value if dtype.isnative else value.astype(dtype.newbyteorder("="))
            value = self._tape.snapshots.take(native)
        traced = Traced(value, self._tape)
        self._inputs.append((traced._source, None if is_scalar else namespace(plain(value)), dtype))
        return traced

    def _is_ours(self, x: Any) -> bool:
        return isinstance(x, Recorded) and x._tape is self._tape

    def _untrace_output(self, leaf: Any) -> Any:
        """An output as the caller gets it: a copy that this tape does not record."""
        if self._is_ours(leaf):
            return leaf._value.copy()
        if isinstance(leaf, Recorded) and leaf._tape.steps is None:
            raise closed_tape_error(self._caller)
        return leaf

    def gradients(self, seeds: list[Any], *, again: bool) -> tuple[Any, ...]:
        """The gradient of each traced argument. Unless needed `again`, the steps are used up."""
        self._tape.snapshots.verify()
        steps = dict(self._steps) if again else self._steps
        journal = self._tape.journal
        run = BackwardPass(Traced, journal, self.outputs, seeds).run if journal else None
        values = self._plain_outputs
        token = ignoring_nan.set(
            values is not None and not any(map(uses_non_finite, values, seeds))
        )
        try:
            totals = propagate(steps, self.outputs, seeds, run)
        finally:
            ignoring_nan.reset(token)
        found = []
        taken = set(map(id, seeds))
        for (key, shape, _), xp, dtype in self._inputs:
            g = totals.get(key)
            if g is None:
                g = (xp or np).zeros(shape, dtype)
            elif isinstance(g, Recorded):
                g = g._frozen()
            else:
                # Each gradient is an array of its own, which the caller may write to.
                is_shared = not g.flags.owndata or id(g) in taken
                taken.add(id(g))
                g = np.asarray(g) if isinstance(g, np.generic) else g
                g = g.astype(dtype) if is_shared or g.dtype != dtype else g
            found.append(g[()] if xp is None and type(g) is np.ndarray else g)
        return tuple(with_leaves(self._arguments, found))


def _positions(caller: str, argnums: Any, count: int) -> list[int]:
    wanted = argnums if isinstance(argnums, tuple | list) else (argnums,)
    positions = []
    for position in map(operator.index, wanted):
        if not -count <= position < count:
            raise TypeError(
                f"{caller}: argnums names argument {position}, but the call has {count} "
                "positional arguments"
            )
        positions.append(position % count)
    if len(set(positions)) != len(positions):
        raise ValueError(f"{caller}: argnums names an argument twice, in {argnums}")
    return positions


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
        trace = _Trace(caller, f, args, kwargs, _positions(caller, argnums, len(args)), has_aux)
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


def _seed(source: Source | None, xp: Any, cotangent: Any) -> Any:
    if source is None or cotangent is None:
        return None
    _, shape, dtype = source
    cotangent = xp.asarray(cotangent) if type(cotangent) in PYTHON_SCALARS else cotangent
    cotangent = operand("vjp", cotangent)
    if cotangent.shape != shape:
        raise ValueError(f"vjp: the cotangent has shape {cotangent.shape}, but its value {shape}")
    if cotangent.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError("vjp: the cotangent is complex, but its value is real")
    return conform(cotangent, shape, dtype)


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
    trace = _Trace("vjp", f, args, {}, range(len(args)), has_aux=False)
    structure = map_leaves(lambda _: True, trace.value)
    libraries = [namespace(plain(x)) for x in leaves(trace.value)]

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        try:
            cotangents = matching_leaves(structure, cotangent)
        except ValueError as error:
            raise ValueError(f"vjp: the cotangent must be shaped like the value: {error}") from None
        return trace.gradients(list(map(_seed, trace.outputs, libraries, cotangents)), again=True)

    return trace.value, pullback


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
    return map_leaves(lambda leaf: plain(leaf).copy() if isinstance(leaf, Recorded) else leaf, x)
