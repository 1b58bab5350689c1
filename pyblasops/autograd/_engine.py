"""Reverse-mode differentiation on a tape. The engine knows no operation.

An operation is `primitive(name, compute, rule)`. When it meets a recorded value, it calls

    backward = rule(sources, result, *operands, **keywords)

with the operands' values. `sources[i]` is None where no gradient is wanted for operand `i`.
Later, `backward(cotangent)` returns one cotangent, or None for zero, per operand. It may leave
them broadcast or in a wider type. An operation with a tuple of results gets a list of cotangents,
with None for each result that was not used.

Under nested differentiation those values are themselves recorded, on an outer tape. A rule
written in differentiable operations therefore has derivatives of every order.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from ._backend import PYTHON_SCALARS, as_array
from ._snapshots import Snapshots

Shape: TypeAlias = tuple[int, ...]
# Where a value's cotangent is collected, and the shape and dtype that it must have.
Source: TypeAlias = tuple[int, Shape, Any]
Sources: TypeAlias = Sequence[Any]
Backward: TypeAlias = Callable[[Any], Sequence[Any]]
Function: TypeAlias = Callable[..., Any]
_Steps: TypeAlias = dict[Any, tuple[Backward, Sources, bool]]

_serial = itertools.count()


class Tape:
    """The steps of one call of a differentiated function, in the order in which they ran."""

    __slots__ = ("level", "snapshots", "steps")

    def __init__(self) -> None:
        # A tape opened inside another has the higher level, whichever threads they run in.
        self.level = next(_serial)
        self.steps: _Steps | None = {}
        self.snapshots = Snapshots()

    def close(self) -> _Steps:
        """Stop recording, and hand over the steps."""
        steps, self.steps = self.steps, None
        assert steps is not None
        self.snapshots.finish()
        return steps


class Recorded:
    """A value whose uses a tape records. The subclass gives it the methods of an array."""

    __slots__ = ("_source", "_tape", "_value", "dtype", "shape")

    def __init__(self, value: Any, tape: Tape) -> None:
        self._value = value
        self._tape = tape
        self.shape: Shape = value.shape
        self.dtype: Any = value.dtype
        self._source: Source = (next(_serial), self.shape, self.dtype)

    @staticmethod
    def _assemble(items: Sequence[Any]) -> Any:
        """The array that a list holding recorded values stands for."""
        raise NotImplementedError


class Deferred:
    """A cotangent that is not yet an array. Only a `selective` rule is given one."""

    __slots__ = ()

    def dense(self) -> Any:
        raise NotImplementedError


def plain(x: Any) -> Any:
    """The array under all levels of recording."""
    while isinstance(x, Recorded):
        x = x._value
    return x


def dense(cotangent: Any) -> Any:
    return cotangent.dense() if isinstance(cotangent, Deferred) else cotangent


def first_recorded(items: Iterable[Any]) -> Recorded | None:
    """The first recorded value among the items, or in their lists and tuples."""
    for item in items:
        found = first_recorded(item) if isinstance(item, list | tuple) else item
        if isinstance(found, Recorded):
            return found
    return None


def operand(operation: str, x: Any) -> Any:
    """`x` as a recorded value or an array."""
    if isinstance(x, Recorded):
        return x
    found = first_recorded(x) if isinstance(x, list | tuple) else None
    return as_array(operation, x) if found is None else found._assemble(x)


def escaped(operation: str) -> Exception:
    return RuntimeError(
        f"{operation}: a traced value was used after its differentiated function returned; "
        "keep stop_gradient(value) instead, or return it with has_aux=True"
    )


def primitive(
    name: str,
    compute: Function,
    rule: Callable[..., Backward],
    *,
    reads_operands: bool = True,
    selective: bool = False,
) -> Function:
    """The differentiable form of `compute`. Operands are positional; keywords are constants.

    Without `reads_operands`, the backward pass must not read the values of constant operands.
    """

    def apply(*operands: Any, **keywords: Any) -> Any:
        innermost = None
        for x in operands:
            if isinstance(x, Recorded):
                if innermost is None or x._tape.level > innermost._tape.level:
                    innermost = x
            elif type(x) in (list, tuple) and first_recorded(x) is not None:
                assembled = (operand(name, y) if y is x else y for y in operands)
                return apply(*assembled, **keywords)
        if innermost is None:
            return compute(*operands, **keywords)

        tape = innermost._tape
        steps = tape.steps
        if steps is None:
            raise escaped(name)
        if keywords and keywords.get("out") is not None:
            raise TypeError(f"{name}: out= cannot be used with traced values; use the result")
        values = []
        sources = []
        call = compute
        for x in operands:
            source = None
            if isinstance(x, Recorded):
                if x._tape is tape:
                    source = x._source
                    x = x._value
                if isinstance(x, Recorded):
                    call = apply
            elif x is not None and type(x) not in PYTHON_SCALARS:
                x = as_array(name, x)
                if reads_operands:
                    x = tape.snapshots.take(x)
            values.append(x)
            sources.append(source)

        result = call(*values, **keywords)
        step = (rule(sources, result, *values, **keywords), sources, selective)
        if isinstance(result, tuple):
            return _record_several(type(innermost), result, tape, steps, step)
        recorded = type(innermost)(result, tape)
        steps[recorded._source[0]] = step
        return recorded

    apply.__name__ = apply.__qualname__ = name
    # Pickle finds a public primitive by this module and its name.
    apply.__module__ = __package__
    return apply


def _record_several(
    kind: type[Recorded], results: Any, tape: Tape, steps: _Steps, step: Any
) -> tuple[Any, ...]:
    # Integer results, such as pivots, have no gradient. They are copied because the rule may
    # have saved them.
    parts = [kind(x, tape) if x.dtype.kind in "fc" else x.copy() for x in results]
    steps[tuple([x._source[0] if isinstance(x, kind) else None for x in parts])] = step
    several: tuple[Any, ...] = getattr(results, "_make", tuple)(parts)
    return several


def sum_to_shape(x: Any, shape: Shape) -> Any:
    """Undo the broadcasting of `shape` to `x.shape`."""
    if x.shape == shape:
        return x
    added = len(x.shape) - len(shape)
    stretched = [added + i for i, n in enumerate(shape) if n != x.shape[added + i]]
    # Half precision stops counting at 2048.
    dtype = "float32" if x.dtype.char == "e" else None
    total = x.sum((*range(added), *stretched), dtype)
    return total.reshape(shape) if stretched else total


def conform(cotangent: Any, shape: Shape, dtype: Any) -> Any:
    """The cotangent of a value that was broadcast and promoted before it was used."""
    cotangent = dense(cotangent)
    if cotangent.dtype.kind == "c" and dtype.kind != "c":
        cotangent = cotangent.real
    cotangent = sum_to_shape(cotangent, shape)
    return cotangent if cotangent.dtype == dtype else cotangent.astype(dtype)


def propagate(steps: _Steps, sources: Sources, seeds: Sequence[Any]) -> dict[int, Any]:
    """Run the steps backwards from the cotangents `seeds` of `sources`, dropping each when done.

    Returns the cotangents of the values that no step made, by their keys.
    """
    totals: dict[Any, Any] = {}
    cotangents = seeds
    while True:
        for source, cotangent in zip(sources, cotangents):  # noqa: B905 (strict= doubles its cost)
            if source is None or cotangent is None:
                continue
            key, shape, dtype = source
            if cotangent.shape != shape or cotangent.dtype != dtype:
                cotangent = conform(cotangent, shape, dtype)
            if key not in totals:
                totals[key] = cotangent
            elif isinstance(cotangent, Deferred) and not isinstance(totals[key], Deferred):
                totals[key] = cotangent + totals[key]
            else:
                totals[key] = totals[key] + cotangent
        if not steps:
            return totals

        key, (backward, sources, selective) = steps.popitem()
        cotangents = ()
        if key in totals:
            cotangent = totals.pop(key)
            if isinstance(cotangent, Deferred) and not selective:
                cotangent = cotangent.dense()
            cotangents = backward(cotangent)
        elif isinstance(key, tuple) and not totals.keys().isdisjoint(key):
            cotangent = [totals.pop(part, None) for part in key]
            cotangents = backward(cotangent if selective else list(map(dense, cotangent)))
