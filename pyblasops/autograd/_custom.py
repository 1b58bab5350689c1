"""Functions whose rule the user writes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ._engine.backend import namespace
from ._engine.containers import leaves, map_leaves, matching_leaves, with_leaves
from ._engine.tape import (
    Backward,
    Function,
    Recorded,
    Sources,
    first_recorded,
    levels,
    operand,
    plain,
    primitive,
)
from ._trace import structure_of
from ._transforms import conformed


def _own_copy(x: Any) -> Any:
    """The user's code may write to what it is given, or later to what it has returned."""
    return x.copy() if hasattr(x, "shape") and hasattr(x, "copy") else x


class _Call:
    """One traced call. Its operands are the traced arrays among the arguments."""

    def __init__(
        self, name: str, rules: tuple[Function, Function], args: Any, kwargs: dict[str, Any]
    ) -> None:
        self._name, (self._forward, self._backward) = name, rules
        self._is_traced = [first_recorded([x]) is not None for x in leaves(args)]
        self.operands = [operand(name, x) for x in leaves(args) if first_recorded([x]) is not None]
        self._constants = map_leaves(
            lambda x: True if first_recorded([x]) is not None else _own_copy(x), args
        )
        self._kwargs = map_leaves(_own_copy, kwargs)
        self.structure: Any = None  # of the result
        self._residuals: Any = None

    def _run_forward(self, operands: Sequence[Any]) -> tuple[Any, Any]:
        remaining = iter(operands)
        pairs = zip(self._is_traced, leaves(self._constants), strict=True)
        arrays = [_own_copy(next(remaining) if is_traced else x) for is_traced, x in pairs]
        found = self._forward(*with_leaves(self._constants, arrays), **self._kwargs)
        if not isinstance(found, tuple | list) or len(found) != 2:
            raise TypeError(f"{self._name}: its forward function must return (value, residuals)")
        return found[0], found[1]

    def compute(self, *operands: Any) -> tuple[Any, ...]:
        value, self._residuals = self._run_forward(operands)
        if first_recorded(leaves([value, self._residuals])) is not None:
            raise TypeError(
                f"{self._name}: it uses a traced value that is not among its positional "
                "arguments, and whose gradient its rule cannot give"
            )
        self.structure = structure_of(value)
        return tuple(_own_copy(operand(self._name, x)[()]) for x in leaves(value))

    def rule(self, sources: Sources, results: Sequence[Any], *operands: Any) -> Backward:
        residuals = self._residuals
        if first_recorded(operands) is not None:  # An outer tape must see how they were made.
            residuals = self._run_forward(operands)[1]
        libraries = [namespace(plain(x)) for x in operands]

        def backward(cotangents: list[Any]) -> list[Any]:
            filled = [
                namespace(plain(x)).zeros(x.shape, x.dtype)[()] if g is None else g.copy()
                for g, x in zip(cotangents, results, strict=True)
            ]
            found = self._backward(residuals, with_leaves(self.structure, filled))
            try:
                found = matching_leaves(self._constants, found)
            except ValueError as error:
                raise ValueError(
                    f"{self._name}: its backward function must return a gradient or None for each "
                    f"positional argument: {error}"
                ) from None
            wanted = [g for g, is_traced in zip(found, self._is_traced, strict=True) if is_traced]
            return [
                _own_copy(conformed(self._name, "gradient", *parts))
                for parts in zip(sources, libraries, wanted, strict=True)
            ]

        return backward


class CustomFunction:
    """What `custom_vjp` returns."""

    def __init__(self, f: Function) -> None:
        functools.update_wrapper(self, f, updated=())
        self._function, self._name = f, getattr(f, "__name__", "custom_vjp")
        self._rules: tuple[Function, Function] | None = None

    def defvjp(self, forward: Function, backward: Function) -> None:
        """Give the function its rule. See `custom_vjp`."""
        self._rules = forward, backward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if first_recorded(leaves(kwargs)) is not None:
            raise TypeError(f"{self._name}: a traced value must be a positional argument")
        if first_recorded(leaves(args)) is None:
            return self._function(*args, **kwargs)
        if self._rules is None:
            raise TypeError(f"{self._name}: it has no rule yet; call its defvjp first")
        call = _Call(self._name, self._rules, args, kwargs)
        for x in call.operands:
            level: Recorded
            for level in levels(x):
                level._tape.has_custom_rules = True
        results = primitive(self._name, call.compute, call.rule)(*call.operands)
        return with_leaves(call.structure, list(results))


def custom_vjp(f: Function) -> CustomFunction:
    """`f` with a rule of your own, which `defvjp(forward, backward)` then gives it.

    In a trace, `forward` is called in place of `f`, on plain arrays, so it may run any code. It
    returns `(value, residuals)`. Later `backward(residuals, cotangent)` returns a tuple with a
    gradient, or None for 0, for each positional argument. Keyword arguments are constants.

    `jvp` needs `backward` to be linear in the cotangent and written in differentiable operations.
    Higher derivatives need the latter of `forward` too, which may call the decorated function.

    Parameters
    ----------
    f : callable
        Its arguments and results may be arrays, and tuples, lists and dicts of them.

    Returns
    -------
    callable
        It is called as `f` is, and has the method `defvjp`.

    Raises
    ------
    TypeError
        From that function, if it has no rule yet, or uses a traced value that is not among its
        positional arguments. In the backward pass, if a real argument gets a complex gradient.
    ValueError
        In the backward pass, if a gradient differs from its argument in structure or shape.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import special
    >>> from pyblasops import autograd as ag
    >>> gammaln = ag.custom_vjp(special.gammaln)
    >>> gammaln.defvjp(lambda x: (gammaln(x), x), lambda x, g: (g * special.digamma(x),))
    >>> print(round(ag.grad(gammaln)(1.0), 4))
    -0.5772
    """
    return CustomFunction(f)
