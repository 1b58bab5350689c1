"""The record of an operation, which is written as a decorated function.

The function's parameters and defaults are the operation's, and its docstring is the public one
without the parts that `docstrings` adds. It returns the core signature, which may depend on the
keywords but not on the operands.
"""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, ParamSpec

import numpy as np

from .failures import Status
from .signatures import Core, parse

P = ParamSpec("P")
Arguments = dict[str, Any]  # by parameter, with the defaults filled in

OPERATIONS: dict[str, Operation[...]] = {}
ITERATING = (Status.NOT_FINITE, Status.NO_CONVERGENCE)  # the statuses of an iterative method
_SHARED_CHOICES = {"errors": ("raise", "nan"), "precision": ("double", "input")}


class Types(enum.Enum):
    """How the operands' types decide the results'. The rules are in `dtypes`."""

    PRODUCT = enum.auto()
    FLOATING = enum.auto()


@dataclass(eq=False)
class Operation(Generic[P]):
    definition: Callable[P, str]
    types: Types
    statuses: tuple[Status, ...] = ()  # that one matrix can get, other than OK
    choices: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # by keyword
    prepare: Callable[[Arguments], None] | None = None  # checks or unpacks unusual arguments
    mismatch_error: type[Exception] = ValueError  # NumPy's, for operands that do not fit together
    device_precision: str = "input"  # the default in `gpu`

    def __post_init__(self) -> None:
        self.name = self.definition.__name__
        self.signature = inspect.signature(self.definition)
        self.defaults = {name: x.default for name, x in self.signature.parameters.items()}
        kinds = [x.kind for x in self.signature.parameters.values()]
        self._is_variadic = kinds[0] == inspect.Parameter.VAR_POSITIONAL  # its value is a tuple
        if self._is_variadic:
            self.defaults[next(iter(self.defaults))] = ()
        self.choices |= {name: x for name, x in _SHARED_CHOICES.items() if name in self.defaults}

    @cached_property
    def _operand_count(self) -> int:
        parameters = self.signature.parameters.values()
        return sum(x.default is x.empty and x.kind != x.KEYWORD_ONLY for x in parameters)

    def split(self, values: Iterable[Any]) -> tuple[list[Any], Arguments]:
        """The operands and the keywords of a call, from a value for each parameter."""
        pairs = list(zip(self.defaults, values, strict=True))
        operands = [x for _, x in pairs[: self._operand_count]]
        keywords = dict(pairs[self._operand_count :])
        return list(operands[0]) if self._is_variadic else operands, keywords

    def core(self, **keywords: Any) -> Core:
        """The core signature for these keywords, and the defaults of the others."""
        definition: Callable[..., str] = self.definition
        operands, keywords = self.split((self.defaults | keywords).values())
        return parse(definition(*operands, **keywords))

    def bind(self, args: tuple[Any, ...], kwargs: Arguments) -> tuple[Arguments, Core]:
        """Check a call's keywords, and find its core signature."""
        values = (args,) if self._is_variadic else args
        arguments = self.defaults | dict(zip(self.defaults, values, strict=False)) | kwargs
        for name, choices in self.choices.items():
            value = arguments[name]
            if isinstance(value, np.ndarray) or value not in choices:
                listed = ", ".join(map(repr, choices[:-1]))
                raise ValueError(
                    f"{self.name}: {name} must be {listed} or {choices[-1]!r}, got {value!r}"
                )
        core = parse(self.definition(*args, **kwargs))  # Python refuses a call that does not fit
        if self.prepare:
            self.prepare(arguments)
        return arguments, core


def operation(types: Types, **fields: Any) -> Callable[[Callable[P, str]], Operation[P]]:
    def record(definition: Callable[P, str]) -> Operation[P]:
        OPERATIONS[definition.__name__] = made = Operation(definition, types, **fields)
        return made

    return record
