"""Makes a rule out of an operation's record."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from pyblasops._operations.dtypes import operation_type, result_type
from pyblasops._operations.record import Arguments, Operation, P, Types
from pyblasops._operations.signatures import Core, Operand

from ._checks import Operands
from ._docstrings import from_record
from ._spec import Shape, Size, describe, smaller

INNER_SIZES = "the inner sizes differ"
_STACK_OF_VECTORS = " (b is a vector only if it is 1-D: pass b[..., None] for a stack of vectors)"


class Inference(Operands):
    """One call of a recorded operation. `follow` does all that its core signature says."""

    __slots__ = ("arguments", "core", "record", "sizes")

    def __init__(self, record: Operation[...], arguments: Arguments, core: Core) -> None:
        super().__init__(record.name, **{x.name: describe(arguments[x.name]) for x in core.inputs})
        self.record, self.arguments, self.core = record, arguments, core
        self.sizes: dict[str, Size] = {}  # by letter; without those that 1-D inputs lack

    def follow(self) -> Any:
        return self.results(self.match(), self.dtype())

    def match(self) -> Shape:
        """Find the size of each letter, and return the batch shape."""
        places: dict[str, list[tuple[str, int]]] = {}
        is_floating = self.record.types is Types.FLOATING
        for operand in self.core.inputs:
            name, shape = operand.name, self.operands[operand.name].shape
            kind = LinAlgError if is_floating and not places else self.record.mismatch_error
            self.need_axes(name, operand.least_axes, kind)
            letters = operand.axes
            if len(shape) < len(letters):
                letters = tuple(x for x in letters if x not in operand.optional)
            for axis, letter in enumerate(letters, -len(letters)):
                places.setdefault(letter, []).append((name, axis))
                if self.sizes.setdefault(letter, shape[axis]) != shape[axis]:
                    cause = self._mismatch(operand)
                    self.sizes[letter] = self.agree(cause, *places[letter], kind=kind)
        if is_floating:
            self.sizes["p"] = smaller(*map(self.sizes.__getitem__, self.core.inputs[0].axes))
        return self.broadcast(**{x.name: len(x.axes) for x in self.core.inputs})

    def _mismatch(self, operand: Operand) -> str:
        first = self.core.inputs[0]
        if self.record.types is Types.PRODUCT:
            return INNER_SIZES
        if operand is first:
            return f"{first.name} must be square"
        cause = f"{operand.name} must have as many rows as {first.name}"
        shape = self.operands[operand.name].shape
        if operand.optional and len(shape) > 1 and shape == self.operands[first.name].shape[:-1]:
            return cause + _STACK_OF_VECTORS
        return cause

    def dtype(self) -> np.dtype[Any]:
        dtypes = [self.operands[x.name].dtype for x in self.core.inputs]
        return operation_type(self.record, self.core, dtypes, self.arguments.get("dtype"))

    def shape(self, result: Operand, batch: Shape) -> Shape:
        kept = [x for x in result.axes if x in self.sizes or x not in result.optional]
        return (*batch, *(self.sizes.get(letter, 1) for letter in kept))

    def results(self, batch: Shape, dtype: np.dtype[Any]) -> Any:
        out = self.arguments.get("out")
        specs = [
            self.result(self.shape(x, batch), result_type(x, dtype), out) for x in self.core.results
        ]
        if self.core.result_class:
            return self.core.result_class(*specs)
        return specs[0] if len(specs) == 1 else tuple(specs)


Steps = Callable[[Inference], Any]
_STEPS: dict[str, Steps] = {}


def infer(record: Operation[...], arguments: Arguments, core: Core) -> Any:
    """The Specs of the results, for arguments that the record has bound."""
    return _STEPS[record.name](Inference(record, arguments, core))


def rule(
    record: Operation[P], steps: Steps = Inference.follow, module: str = "shapes"
) -> Callable[P, Any]:
    """The public rule. It has `steps` of its own only if the core signature does not say all."""

    @functools.wraps(record.definition, assigned=("__name__", "__qualname__"))
    def apply(*args: P.args, **kwargs: P.kwargs) -> Any:
        return infer(record, *record.bind(args, kwargs))

    _STEPS[record.name] = steps
    apply.__doc__, apply.__module__ = from_record(record, module), f"pyblasops.{module}"
    vars(apply)["__signature__"] = record.signature.replace(return_annotation=Any)
    return apply
