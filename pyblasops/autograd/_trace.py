"""One recorded call of a function, on which all the transforms are built."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ._engine.backend import PYTHON_SCALARS, namespace
from ._engine.containers import leaves, map_leaves, with_leaves
from ._engine.replay import BackwardPass
from ._engine.short_axes import is_thin
from ._engine.tape import (
    Function,
    Recorded,
    Source,
    Tape,
    closed_tape_error,
    holds_recorded,
    operand,
    plain,
    propagate,
)
from ._engine.unused_nan import ignoring_nan, uses_non_finite
from ._tracing.traced import Traced


class Input(NamedTuple):
    """One array or number among the traced arguments."""

    source: Source
    xp: Any  # its library, or None for a scalar
    dtype: Any  # in the caller's byte order


def positions(caller: str, argnums: Any, count: int) -> list[int]:
    """The arguments that `argnums` names, of a call with `count` positional ones."""
    wanted = argnums if isinstance(argnums, tuple | list) else (argnums,)
    found = []
    for position in map(operator.index, wanted):
        if not -count <= position < count:
            raise TypeError(
                f"{caller}: argnums names argument {position}, but the call has {count} "
                "positional arguments"
            )
        found.append(position % count)
    if len(set(found)) != len(found):
        raise ValueError(f"{caller}: argnums names an argument twice, in {argnums}")
    return found


def structure_of(tree: Any) -> Any:
    """The containers alone, which keep no array alive."""
    return True if type(tree) is Traced else map_leaves(lambda _: True, tree)


class Trace:
    """Calls `function` with the arguments at `positions` traced.

    Without `copies`, the caller vouches that no array changes until the last backward pass.
    """

    def __init__(
        self,
        caller: str,
        function: Function,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        positions: Sequence[int],
        *,
        has_aux: bool = False,
        copies: bool = True,
    ) -> None:
        self.caller = caller
        self.tape = Tape(copies)
        self.inputs: list[Input] = []
        args = list(args)
        self.arguments = []
        for self._position in positions:
            traced = args[self._position] = map_leaves(self._trace_input, args[self._position])
            # The function may change the containers that it is given.
            self.arguments.append(structure_of(traced))
        try:
            output = function(*args, **kwargs)
            if has_aux and (not isinstance(output, tuple | list) or len(output) != 2):
                raise TypeError(f"{caller}: with has_aux, the function must return (value, aux)")
            output, aux = output if has_aux else (output, None)
            found = list(map(self._assembled, leaves(output)))
            aux = map_leaves(self._assembled, aux)
        finally:
            self._steps = self.tape.close()

        self.aux = map_leaves(self._untrace_output, aux)
        self.value = with_leaves(output, list(map(self._untrace_output, found)))
        # Only where each output's cotangent goes is kept, so that the output itself can be freed.
        self.outputs = [x._source if self._is_ours(x) else None for x in found]
        self._plain_outputs = None
        if self.tape.allows_failures:
            self._plain_outputs = [plain(x) if self._is_ours(x) else None for x in found]

    def _assembled(self, leaf: Any) -> Any:
        is_objects = type(leaf) is ndarray and holds_recorded(leaf)
        return operand(self.caller, leaf) if is_objects else leaf

    def _trace_input(self, leaf: Any) -> Traced:
        """One array or number of an argument, as a new input of the tape."""
        is_array = type(leaf) is ndarray and not leaf.dtype.hasobject
        value = leaf if is_array else operand(self.caller, leaf)
        dtype = value.dtype
        if dtype.kind not in "fc":
            raise TypeError(
                f"{self.caller}: argument {self._position} has type {dtype}, which has no "
                "gradient; convert it to a floating-point type"
            )
        is_scalar = not is_array and (type(leaf) in PYTHON_SCALARS or isinstance(leaf, np.generic))
        if is_scalar:
            value = value[()]  # CuPy accepts NumPy's scalars, but not its arrays.
        elif isinstance(value, Recorded):
            value = value._frozen()
        else:
            native = value if dtype.isnative else value.astype(dtype.newbyteorder("="))
            value = self.tape.keep(native)
        traced = Traced(value, self.tape)
        xp = np if is_array else None if is_scalar else namespace(plain(value))
        self.inputs.append(Input(traced._source, xp, dtype))
        return traced

    def _is_ours(self, x: Any) -> bool:
        return isinstance(x, Recorded) and x._tape is self.tape

    def _untrace_output(self, leaf: Any) -> Any:
        """An output as the caller gets it, which this tape does not record."""
        if self._is_ours(leaf):
            return leaf._value.copy() if self.tape.copies else leaf._value
        if isinstance(leaf, Recorded) and leaf._tape.steps is None:
            raise closed_tape_error(self.caller)
        return leaf

    def cotangents(self, seeds: Sequence[Any], *, again: bool) -> list[Any]:
        """That of each input, or None for 0, from those of the outputs. They may share memory.

        Unless the steps are needed `again`, they are used up.
        """
        if self.tape.copies:
            self.tape.snapshots.verify()
        steps = self._steps.copy() if again else self._steps
        journal = self.tape.journal
        run = BackwardPass(Traced, journal, self.outputs, seeds).run if journal else None
        values = self._plain_outputs
        token = ignoring_nan.set(
            values is not None and not any(map(uses_non_finite, values, seeds))
        )
        try:
            totals = propagate(steps, self.outputs, seeds, run)
        finally:
            ignoring_nan.reset(token)
        return [totals.get(x.source[0]) for x in self.inputs]

    def gradients(self, seeds: Sequence[Any], *, again: bool) -> tuple[Any, ...]:
        """The gradient of each traced argument, in arrays that the caller may write to."""
        found = []
        taken = set(map(id, seeds))
        cotangents = self.cotangents(seeds, again=again)
        for g, ((_, shape, _), xp, dtype) in zip(cotangents, self.inputs, strict=True):
            if g is None:
                g = (xp or np).zeros(shape, dtype)
            elif isinstance(g, Recorded):
                g = g._frozen()
            else:
                is_shared = not g.flags.owndata or id(g) in taken
                taken.add(id(g))
                g = np.asarray(g) if isinstance(g, np.generic) else g
                if is_thin(shape) and type(g) is ndarray and not g.flags.c_contiguous:
                    g = g.astype(dtype, order="C")  # Keeping it by columns was our own choice.
                elif is_shared or g.dtype != dtype:
                    g = g.astype(dtype)
            found.append(g[()] if xp is None and type(g) is ndarray else g)
        return tuple(with_leaves(self.arguments, found))
