"""What the types of its arguments say about one call in Numba's code."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype, from_dtype

from pyblasops._operations.dtypes import operation_type
from pyblasops._operations.record import Arguments, Operation, Types
from pyblasops._operations.routines import routine_of
from pyblasops.shapes import Spec

from .reporting import apply_rule

# These may vary while the code runs. Any other keyword selects the code to compile.
SWITCHES = ("full_matrices", "lower", "upper", "unit_diagonal")
# These are operands, or numbers that may vary, beside the inputs of the core signature.
_OTHER_OPERANDS = ("out", "input", "alpha", "beta", "bias", "t", "rcond", "rtol")
_WEAK = ("input", "alpha", "beta")  # a number takes the precision of the arrays, as Python's do
_NUMBERS = types.Number | types.Boolean


def by_name(record: Operation[...], arguments: Any) -> dict[str, Any]:
    """The types of the arguments that are given. `lu_and_piv` counts as its two parts."""
    given = {}
    for name, kind in zip(record.defaults, arguments, strict=True):
        if name == "lu_and_piv":
            if not (isinstance(kind, types.BaseTuple) and len(kind) == 2):
                raise TypeError("lu_solve: lu_and_piv must be the tuple that lu_factor returns")
            given["lu"], given["piv"] = kind
        elif not (isinstance(kind, types.Omitted) and kind.value is record.defaults[name]):
            given[name] = kind
    return given


def _is_none(kind: Any) -> bool:
    return isinstance(kind, types.NoneType) or getattr(kind, "value", ...) is None


def _constant(operation: str, name: str, kind: Any) -> Any:
    if _is_none(kind):
        return None
    if isinstance(kind, types.Omitted):
        return kind.value
    if isinstance(kind, types.DTypeSpec):
        return as_dtype(kind.dtype).name
    if isinstance(kind, types.BaseTuple):
        return tuple(_constant(operation, name, part) for part in kind)
    if not isinstance(kind, types.Literal):
        raise TypeError(f"{operation}: under Numba, {name} must be a constant")
    return kind.literal_value


class Site:
    """Raises TypingError for what the shape rule refuses whatever the lengths are."""

    def __init__(self, record: Operation[...], arguments: Any) -> None:
        self.record = record
        self.constants: Arguments = {}
        self.switches: list[str] = []
        self.operands: dict[str, Any] = {}  # the types of arrays and numbers
        try:
            self._read(by_name(record, arguments))
            self._infer()
        except (TypeError, ValueError, IndexError) as error:
            raise TypingError(str(error)) from None

    def _read(self, given: dict[str, Any]) -> None:
        operation = self.record.name
        inputs = [x.name for x in self.record.core().inputs]
        for name, kind in given.items():
            if name in inputs or (name in (*_OTHER_OPERANDS, "b") and not _is_none(kind)):
                self._add_operand(name, kind)
            elif name in SWITCHES and type(kind) in (types.Boolean, types.Integer):
                self.switches.append(name)
            else:
                self.constants[name] = _constant(operation, name, kind)

    def _add_operand(self, name: str, kind: Any) -> None:
        operation = self.record.name
        if isinstance(kind, types.Omitted):  # the default of the calling function
            kind = from_dtype(np.asarray(kind.value).dtype)
        is_array = isinstance(kind, types.Array)
        if not isinstance(kind.dtype if is_array else kind, _NUMBERS):
            raise TypeError(f"{operation}: {name} must be an array of numbers, but is {kind}")
        if name == "out" and not (is_array and kind.mutable):
            raise TypeError(f"{operation}: out must be a writable array, but is {kind}")
        self.operands[name] = types.unliteral(kind)

    def _infer(self) -> None:
        record = self.record
        self.arrays = {
            name: (getattr(kind, "ndim", 0), as_dtype(getattr(kind, "dtype", kind)))
            for name, kind in self.operands.items()
            if isinstance(kind, types.Array) or name not in _WEAK
        }
        # What the rule is given in place of the values that only the running code has.
        self.stand_ins = self.constants | dict.fromkeys(self.switches, True)
        for name in self.operands.keys() - self.arrays.keys():
            self.stand_ins[name] = np.ones((), as_dtype(self.operands[name])).item()
        specs = {name: Spec((None,) * ndim, dtype) for name, (ndim, dtype) in self.arrays.items()}
        self.results = apply_rule(record.name, self.stand_ins | specs)

        self.keywords: Arguments = record.defaults | self.stand_ins
        self.keywords |= dict.fromkeys(self.arrays, ...)
        self.routine = routine_of(record, self.keywords)
        self.core = record.core(**{name: self.keywords[name] for name in record.defaults})
        if record.types is Types.PRODUCT:
            self.dtype = self.results.dtype
        else:
            dtypes = [self.arrays[x.name][1] for x in self.core.inputs]
            self.dtype = operation_type(record, self.core, dtypes)
        if self.dtype.char not in "fdFD":
            names = " or ".join(operand.name for operand in self.core.inputs)
            raise TypeError(
                f"{record.name}: under Numba, {names} must be floating; convert one with astype"
            )

    @property
    def return_type(self) -> Any:
        if "out" in self.operands:
            return self.operands["out"]
        if not isinstance(self.results, tuple):
            return _type_of(self.results)
        return types.BaseTuple.from_types(list(map(_type_of, self.results)), type(self.results))


def _type_of(spec: Spec) -> Any:
    number = from_dtype(spec.dtype)
    return types.Array(number, spec.ndim, "C") if spec.ndim else number
