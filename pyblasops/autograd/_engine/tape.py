"""Reverse-mode differentiation on a tape. The engine knows no operation.

An operation is `primitive(name, compute, rule)`. When it meets a recorded value, it calls

    backward = rule(sources, result, *operands, **keywords)

with the operands' values. `sources[i]` is None where no gradient is wanted for operand `i`.
Later, `backward(cotangent)` returns one cotangent, or None for zero, per operand. It may leave
them broadcast or in a wider type. An operation with a tuple of results gets a list of cotangents,
with None for each result that was not used.

A cotangent is the gradient of the loss with respect to one value. Rules call that of their result
`g`, and `to_x` is that of an operand `x`. They write `sources[i] and ...` to compute one only if it
is wanted, and to give None otherwise.

Under nested differentiation the operands' values are themselves recorded, on an outer tape. A
rule written in differentiable operations therefore has derivatives of every order.

Sometimes the cotangent is not enough: at repeated eigenvalues, the gradient depends on how the loss
changes around the result. Such a rule returns `NeedsReplay(backward)`. From then on the tape keeps
a journal of the steps that depend on that one, so that `replay.py` can run them again.
"""

from __future__ import annotations

import itertools
import math
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy import ndarray  # Python cannot cache a lookup in `np`, which has a __getattr__.

from .backend import DOUBLE, PYTHON_SCALARS, as_array, in_double, on_device
from .short_axes import LARGE, add, is_thin, summed_to
from .snapshots import Snapshots

Shape: TypeAlias = tuple[int, ...]
# Where a value's cotangent is collected, and the shape and dtype that it must have.
Source: TypeAlias = tuple[int, Shape, Any]
Sources: TypeAlias = Sequence[Any]
Backward: TypeAlias = Callable[[Any], Sequence[Any]]
Function: TypeAlias = Callable[..., Any]
# A step's key is that of its result, or a tuple of those of its results.
Steps: TypeAlias = dict[Any, tuple[Any, Sources]]

# The error of a running sum grows with its length, so longer ones are kept in double precision.
LONGEST_NARROW_SUM = 32
NARROW_TYPES = "efF"

_SEQUENCES = (list, tuple)
_HOLDERS = (*_SEQUENCES, ndarray)
_serial = itertools.count()


class NeedsReplay(NamedTuple):
    """Wraps a `backward(cotangent, replay)`. `replay` is None if none is possible."""

    backward: Callable[[Any, Any], Sequence[Any]]


class Entry(NamedTuple):
    """All that is needed to run a step again."""

    key: Any
    call: Function
    rule: Function
    sources: Sources
    values: Sequence[Any]
    keywords: dict[str, Any]
    result: Any


class Tape:
    """The steps of one call of a differentiated function, in the order in which they ran."""

    __slots__ = (
        "allows_failures",
        "copies",
        "has_custom_rules",
        "journal",
        "journaled",
        "keep",
        "level",
        "lock",
        "snapshots",
        "steps",
    )

    def __init__(self, copies: bool = True) -> None:
        """Without `copies`, the arrays that the steps read are known not to change."""
        # A tape opened inside another has the higher level, whichever threads they run in.
        self.level = next(_serial)
        self.lock = threading.Lock()
        self.steps: Steps | None = {}
        self.snapshots = Snapshots()
        self.copies = copies
        self.keep: Function = self.snapshots.take if copies else lambda array: array
        self.allows_failures = self.has_custom_rules = False
        self.journal: list[Entry] = []
        self.journaled: set[int | None] = set()

    def close(self) -> Steps:
        """Stop recording, and hand over the steps."""
        steps, self.steps = self.steps, None
        assert steps is not None
        self.snapshots.finish()
        return steps


class Recorded:
    """A value whose uses a tape records. The subclass gives it the methods of an array."""

    __slots__ = ("__weakref__", "_source", "_tape", "_value", "_views")

    def __init__(self, value: Any, tape: Tape) -> None:
        self._value = value
        self._tape = tape
        self._source: Source = next(_serial), value.shape, value.dtype
        # All the values that NumPy would keep in one piece of memory with this one.
        self._views: list[weakref.ref[Any]] | None = None

    @property
    def shape(self) -> Shape:
        return self._source[1]

    @property
    def dtype(self) -> Any:
        return self._source[2]

    def _first_views(self) -> list[weakref.ref[Any]]:
        """Begin `_views`. Threads that take the first views together must get the same list."""
        with self._tape.lock:
            self._views = self._views or [weakref.ref(self)]
            return self._views

    def _frozen(self) -> Recorded:
        """A second object for this value, which keeps it if `+=` later changes the first."""
        twin = type(self)(self._value, self._tape)
        twin._source = self._source
        return twin

    @staticmethod
    def _assemble(items: Any) -> Any:
        """The array that a list, or an array of objects, with recorded values stands for."""
        raise NotImplementedError


class Deferred:
    """A cotangent that is not yet an array. Rules never receive one."""

    __slots__ = ()

    def dense(self) -> Any:
        raise NotImplementedError


def plain(x: Any) -> Any:
    """The array under all levels of recording."""
    while isinstance(x, Recorded):
        x = x._value
    return x


def in_precision(a: Any, precision: str) -> Any:
    """`a` in the type that a namesake of `numpy.linalg` computes in."""
    is_double = not on_device(plain(a)) if precision is DOUBLE else precision == "double"
    return in_double(a) if is_double else a


def levels(x: Any) -> list[Recorded]:
    """`x` as each tape that records it sees it, innermost first."""
    return [x, *levels(x._value)] if isinstance(x, Recorded) else []


def is_journaled(x: Any) -> bool:
    """Whether a replay may give `x` another value. If so, no constant may be derived from it."""
    return any(level._source[0] in level._tape.journaled for level in levels(x))


def as_tuple(x: Any) -> tuple[Any, ...]:
    return x if isinstance(x, tuple) else (x,)


def dense(cotangent: Any) -> Any:
    """The cotangent as an array, if it was `Deferred`."""
    return cotangent.dense() if isinstance(cotangent, Deferred) else cotangent


def _items_of(x: Any) -> Iterable[Any]:
    if isinstance(x, _SEQUENCES):
        return x
    # np.array makes an array of objects out of recorded values.
    return x.flat if type(x) is ndarray and x.dtype.hasobject else ()


def first_recorded(items: Iterable[Any]) -> Recorded | None:
    """The first recorded value among the items, or in their lists, tuples and arrays of objects."""
    for item in items:
        if isinstance(item, Recorded):
            return item
        if type(item) is ndarray and not item.dtype.hasobject:
            continue
        if isinstance(item, _HOLDERS) and (found := first_recorded(_items_of(item))) is not None:
            return found
    return None


def holds_recorded(x: Any) -> bool:
    return first_recorded(_items_of(x)) is not None


def operand(operation: str, x: Any) -> Any:
    """`x` as a recorded value or an array."""
    if isinstance(x, Recorded):
        return x
    found = first_recorded(_items_of(x))
    return as_array(operation, x) if found is None else found._assemble(x)


def closed_tape_error(operation: str) -> Exception:
    """The error for a recorded value that has outlived its tape."""
    return RuntimeError(
        f"{operation}: a traced value was used after its differentiated function returned; "
        "keep stop_gradient(value) instead, or return it with has_aux=True"
    )


def traced_out_error(operation: str) -> Exception:
    return TypeError(f"{operation}: out= cannot be used with traced values; use the result")


def primitive(
    name: str,
    compute: Function,
    rule: Callable[..., Backward | NeedsReplay],
    *,
    reads_operands: bool = True,
    is_view: bool = False,
) -> Function:
    """The differentiable form of `compute`. Operands are positional; keywords are constants.

    Without `reads_operands`, the backward pass must not read the values of constant operands.
    With `is_view`, NumPy's result may share the memory of the only operand.
    """

    def apply(*operands: Any, **keywords: Any) -> Any:
        innermost = None
        for x in operands:
            if type(x) is ndarray and not x.dtype.hasobject:
                continue
            if isinstance(x, Recorded):
                if innermost is None or x._tape.level > innermost._tape.level:
                    innermost = x
            elif isinstance(x, _HOLDERS) and holds_recorded(x):
                assembled = (operand(name, y) if y is x else y for y in operands)
                return apply(*assembled, **keywords)
        if innermost is None:
            return compute(*operands, **keywords)

        tape = innermost._tape
        steps = tape.steps
        if steps is None:
            raise closed_tape_error(name)
        if keywords:
            if keywords.get("out") is not None:
                raise traced_out_error(name)
            if keywords.get("errors") == "nan":
                tape.allows_failures = True
        # Unwrap the operands of this tape. If any is still recorded, on an outer tape, the result
        # is computed by calling `apply` again, so that the outer tape records the step too.
        values = []
        sources = []
        call = compute
        for x in operands:
            source = None
            if isinstance(x, Recorded):
                if x._tape is tape:
                    source = x._source
                    x = x._value
                else:
                    x = x._frozen()
                if isinstance(x, Recorded):
                    call = apply
            elif x is not None and type(x) not in PYTHON_SCALARS:
                x = as_array(name, x)
                if reads_operands:
                    x = tape.keep(x)
            values.append(x)
            sources.append(source)

        result = call(*values, **keywords)
        backward = rule(sources, result, *values, **keywords)
        recorded: Any
        if isinstance(result, tuple):
            key, recorded = _record_several(type(innermost), result, tape)
        else:
            recorded = type(innermost)(result, tape)
            key = recorded._source[0]
            if is_view and (type(result) is ndarray or not isinstance(result, np.generic)):
                recorded._views = innermost._views or innermost._first_views()
                recorded._views.append(weakref.ref(recorded))
        steps[key] = backward, sources
        if type(backward) is NeedsReplay or (
            tape.journal and any(source and source[0] in tape.journaled for source in sources)
        ):
            if not reads_operands:
                values = [
                    tape.keep(x) if source is None and hasattr(x, "nbytes") else x
                    for source, x in zip(sources, values, strict=True)
                ]
            tape.journal.append(Entry(key, apply, rule, sources, values, keywords, result))
            tape.journaled.update(as_tuple(key))
        return recorded

    vars(apply).update(rule=rule, reads_operands=reads_operands)
    apply.__name__ = apply.__qualname__ = name
    # Pickle finds a public primitive by this module and its name.
    apply.__module__ = "pyblasops.autograd"
    return apply


def _record_several(kind: type[Recorded], results: Any, tape: Tape) -> tuple[Any, Any]:
    """The key of a step with several results, and those results."""
    # Integer results, such as pivots, have no gradient. They are copied because the rule may
    # have saved them.
    parts = [kind(x, tape) if x.dtype.kind in "fc" else x.copy() for x in results]
    key = tuple([x._source[0] if type(x) is kind else None for x in parts])
    return key, getattr(results, "_make", tuple)(parts)


def accumulator(dtype: Any, count: float) -> str | None:
    """The type in which to add up `count` terms, if `dtype` is too narrow for that."""
    if count <= LONGEST_NARROW_SUM or dtype.char not in NARROW_TYPES:
        return None
    return "complex128" if dtype.kind == "c" else "float64"


def sum_to_shape(x: Any, shape: Shape) -> Any:
    """Undo the broadcasting of `shape` to `x.shape`."""
    if x.shape == shape:
        return x
    if (total := summed_to(x, shape)) is not None:
        return total
    added = len(x.shape) - len(shape)
    stretched = [added + i for i, n in enumerate(shape) if n != x.shape[added + i]]
    count = x.size // (math.prod(shape) or 1)
    total = x.sum((*range(added), *stretched), accumulator(x.dtype, count))
    return total.reshape(shape) if stretched else total


def conform(cotangent: Any, shape: Shape, dtype: Any) -> Any:
    """The cotangent of a value that was broadcast and promoted before it was used."""
    if cotangent.shape == shape and cotangent.dtype == dtype:
        return cotangent
    cotangent = dense(cotangent)
    if cotangent.dtype.kind == "c" and dtype.kind != "c":
        cotangent = cotangent.real
    cotangent = sum_to_shape(cotangent, shape)
    return cotangent if cotangent.dtype == dtype else cotangent.astype(dtype)


def propagate(
    steps: Steps, sources: Sources, seeds: Sequence[Any], run: Function | None = None
) -> dict[int, Any]:
    """Run the steps backwards from the cotangents `seeds` of `sources`, dropping each when done.

    `run(key, backward, cotangent)` takes the place of `backward(cotangent)`. Returns the
    cotangents of the values that no step made, by their keys.
    """
    totals: dict[Any, Any] = {}
    # A total of a narrow type moves to double precision after many additions. These hold the
    # counts so far, and the types to return to.
    additions: dict[int, int] = {}
    widened: dict[int, Any] = {}

    def take(key: int) -> Any:
        total = dense(totals.pop(key, None))
        return total.astype(widened.pop(key)) if key in widened else total

    cotangents = seeds
    while True:
        for source, cotangent in zip(sources, cotangents):  # noqa: B905 (strict= doubles its cost)
            if source is None or cotangent is None:
                continue
            key, shape, dtype = source
            if cotangent.shape != shape or cotangent.dtype is not dtype:
                cotangent = conform(cotangent, shape, dtype)
            if key not in totals:
                totals[key] = cotangent
                continue
            if type(cotangent) is ndarray and cotangent.size < LARGE:
                totals[key] = totals[key] + cotangent
            elif isinstance(cotangent, Deferred) and not isinstance(totals[key], Deferred):
                totals[key] = cotangent + totals[key]
            elif is_thin(shape):
                totals[key] = add(totals[key], cotangent)
            else:  # NumPy adds in place to a large array that nothing else refers to.
                totals[key] = totals.pop(key) + cotangent
            if dtype.char in NARROW_TYPES and not isinstance(totals[key], Deferred):
                additions[key] = additions.get(key, 0) + 1
                if additions[key] == LONGEST_NARROW_SUM:
                    totals[key], widened[key] = in_double(totals[key]), dtype
        if not steps:
            return {key: take(key) for key in list(totals)}

        key, (backward, sources) = steps.popitem()
        if key in totals:
            cotangent = take(key) if widened else totals.pop(key)
            if type(cotangent) is not ndarray and isinstance(cotangent, Deferred):
                cotangent = cotangent.dense()
        elif isinstance(key, tuple) and not totals.keys().isdisjoint(key):
            cotangent = list(map(take, key))
        else:
            cotangents = ()
            continue
        cotangents = backward(cotangent) if run is None else run(key, backward, cotangent)
