"""Generates the code of a call, in place: it makes the results, and fills in a C request.

The routine itself checks the shapes, so here each size is simply read where it first occurs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import _empty_nd_impl
from numba.np.numpy_support import from_dtype

from pyblasops._operations.dtypes import result_type
from pyblasops._operations.routines import KEYWORD_FLAGS, Flag, Routine, Slot, flags_of, slots_of
from pyblasops._operations.signatures import Operand

from . import entry, reporting
from .sites import Site
from .strided import ONE, POINTER, SIZE, ZERO, Strided, extreme, on_stack, product, stored

DTYPES = "fdFD"  # as the header numbers them
# The header's pyblasops_array and pyblasops_request, and the Call of entry.pyx.
INT = ir.IntType(32)
ARRAY = ir.LiteralStructType([POINTER, *[SIZE] * 5, POINTER, POINTER])
MOST_ARRAYS = 7
REQUEST = ir.LiteralStructType([INT, INT, INT, POINTER, POINTER, ir.ArrayType(ARRAY, MOST_ARRAYS)])
CALL = ir.LiteralStructType([REQUEST, ir.LiteralStructType([INT, INT, POINTER])])
REQUEST_PLACE, ARRAYS_PLACE, OUTCOME_PLACE = (0,), (0, 5), (1,)
REFUSED_FLAGS = INT(-1)  # all of them, which no routine takes

# Names, unlike addresses, stay valid in Numba's cache.
binding.add_symbol("pyblasops_apply", entry.apply_address)
binding.add_symbol("pyblasops_settle", entry.settle_address)


def _as_pivots(array: Any) -> Any:
    """A value that int32 lacks must stay out of range."""
    return np.minimum(np.maximum(array.astype(np.int64), -1), 2**31 - 1).astype(np.int32)


@functools.cache  # so that Numba compiles each once
def _conversion(scalar: Any) -> Any:
    return _as_pivots if scalar is np.int32 else lambda array: array.astype(scalar)


class Result(NamedTuple):
    get_value: Callable[[], Any]  # after the call
    memory: Strided
    letters: tuple[str, ...]


class Lowering:
    """Does all that the core signature says. `unusual.py` has the operations that say more."""

    def __init__(self, site: Site, context: Any, builder: Any, values: dict[str, Any]) -> None:
        self.site, self.context, self.builder, self.values = site, context, builder, values
        self.core, self.keywords = site.core, site.keywords
        self.flags = flags_of({x: y for x, y in self.keywords.items() if x not in site.switches})
        self.flags |= Flag.CONJUGATE if site.routine is Routine.DOT else 0
        self.slots = slots_of(site.routine, self.flags)
        self.inputs: dict[str, Strided] = {}
        self.sizes: dict[str, Any] = {}  # by letter; without those that 1-D inputs lack
        self.batch: list[Any] = []
        self.fits: Any = None  # a condition that the routine does not check
        self.weights = [POINTER(None), POINTER(None)]  # alpha and beta
        self.temporaries: list[tuple[Any, Any]] = []
        self.allocated: list[tuple[Any, Any]] = []

    def arrange_inputs(self) -> None:
        """Give the inputs of the core signature its axes, as their last."""

    def add_others(self) -> None:
        """Add the other inputs, now that the sizes are known."""

    def result_shape(self, shape: list[Any]) -> list[Any]:
        """What the caller gets in place of the batch and core axes."""
        return shape

    def arrange_result(self, result: Strided) -> Strided:
        """Undo `result_shape`."""
        return result

    def finish(self, results: list[Any]) -> list[Any]:
        """Change the results' values after the call."""
        return results

    def generate(self) -> Any:
        for operand in self.core.inputs:
            self.inputs[operand.name] = self.read(operand.name, self.dtype_of(operand))
        self.arrange_inputs()
        pairs = zip(self.core.inputs, self.slots, strict=False)
        arrays: list[Strided | None] = [self.measure(*pair) for pair in pairs]
        self.add_others()
        results = {x.name: self.make_result(x) for x in self.core.results}
        for slot in self.slots[len(arrays) :]:
            name, axes = slot.operand.name, slot.operand.axes
            if slot.is_result and name in results:
                arrays.append(as_matrices(results[name].memory, results[name].letters, axes))
            elif not slot.is_result and name in self.inputs:
                arrays.append(as_matrices(self.inputs[name], axes, axes))
            else:
                arrays.append(None)
        self.call(arrays)
        self.release(self.temporaries)
        parts = self.finish([result.get_value() for result in results.values()])
        if len(parts) == 1:
            return parts[0]
        return self.context.make_tuple(self.builder, self.site.return_type, parts)

    def dtype_of(self, operand: Operand) -> np.dtype[Any]:
        return result_type(operand, self.site.dtype)

    def converted(self, function: Any, target: Any, kind: Any, value: Any) -> Any:
        """The new array that a function makes of another, which lives until the call ends."""
        value = self.context.compile_internal(self.builder, function, target(kind), [value])
        self.temporaries.append((target, value))
        return value

    def read(self, name: str, dtype: Any) -> Strided:
        return self.view(self.site.operands[name], self.values[name], dtype)

    def view(self, kind: Any, value: Any, dtype: Any) -> Strided:
        """An array or a number, in this type."""
        number = from_dtype(dtype)
        if not isinstance(kind, types.Array):
            value = self.context.cast(self.builder, value, kind, number)
            return Strided(stored(self.builder, [value]))
        if kind.dtype != number:
            target = types.Array(number, kind.ndim, "F" if kind.layout == "F" else "C")
            value, kind = self.converted(_conversion(dtype.type), target, kind, value), target
        return Strided.of_array(self.context, self.builder, kind, value)

    def measure(self, operand: Operand, slot: Slot) -> Strided:
        """Take an input's sizes and batch axes, and return it as the routine wants it."""
        array, letters = self.inputs[operand.name], operand.axes
        if len(array.axes) < len(letters):
            letters = tuple(x for x in letters if x not in operand.optional)
        batch_axes = len(array.axes) - len(letters)
        lengths = array.shape[batch_axes:]
        self.sizes = dict(zip(letters, lengths, strict=True)) | self.sizes
        if len(lengths) == 2 and operand is self.core.inputs[0]:
            self.sizes["p"] = extreme(self.builder, "<", *lengths)
        self.join_batch(array.shape[:batch_axes])
        return as_matrices(array, letters, slot.operand.axes)

    def join_batch(self, shape: list[Any]) -> None:
        longer, shorter = sorted((self.batch, shape), key=len, reverse=True)
        stack = Strided(None, tuple((length, ZERO) for length in longer))
        self.batch = stack.broadcast(self.builder, shorter).shape

    def size(self, result: Operand, axis: int) -> Any:
        length = self.sizes.get(result.axes[axis], ONE)
        if "full_matrices" in self.site.switches:
            thin = self.site.record.core(hermitian=self.keywords["hermitian"], full_matrices=False)
            letter = next(x for x in thin.results if x.name == result.name).axes[axis]
            length = self.builder.select(self.values["full_matrices"], length, self.sizes[letter])
        return length

    def make_result(self, result: Operand) -> Result:
        context, builder, number = self.context, self.builder, from_dtype(self.dtype_of(result))
        kept = [i for i, x in enumerate(result.axes) if x in self.sizes or x not in result.optional]
        letters = tuple(result.axes[i] for i in kept)
        shape = self.result_shape(self.batch + [self.size(result, i) for i in kept])
        if "out" in self.site.operands:
            kind, value = self.site.operands["out"], self.values["out"]

            def new_reference() -> Any:
                context.nrt.incref(builder, kind, value)
                return value

            return Result(new_reference, Strided.of_array(context, builder, kind, value), letters)
        if not shape:
            place = on_stack(builder, context.get_data_type(number))
            memory = Strided(builder.bitcast(place, POINTER))
            return Result(lambda: builder.load(place), self.arrange_result(memory), letters)
        kind = types.Array(number, len(shape), "C")
        value = _empty_nd_impl(context, builder, kind, shape)._getvalue()
        self.allocated.append((kind, value))
        memory = Strided.of_array(context, builder, kind, value)
        return Result(lambda: value, self.arrange_result(memory), letters)

    def require(self, first: Any, second: Any) -> None:
        """Refuse the call unless two lengths are equal."""
        equal = self.builder.icmp_signed("==", first, second)
        self.fits = equal if self.fits is None else self.builder.and_(self.fits, equal)

    def release(self, arrays: list[tuple[Any, Any]]) -> None:
        for kind, value in arrays:
            self.context.nrt.decref(self.builder, kind, value)

    def fill(self, call: Any, path: tuple[int, ...], fields: list[Any]) -> None:
        for index, field in enumerate(fields):
            self.builder.store(field, cgutils.gep_inbounds(self.builder, call, 0, *path, index))

    def call_entry(self, name: str, *arguments: Any) -> Any:
        kind = ir.FunctionType(INT, [x.type for x in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"pyblasops_{name}")
        return self.builder.call(function, arguments)

    def call(self, arrays: list[Strided | None]) -> None:
        builder, site = self.builder, self.site
        call, flags = on_stack(builder, CALL), INT(int(self.flags))
        for name in site.switches:
            choices = (INT(int(KEYWORD_FLAGS[name].get(x, 0))) for x in (True, False))
            flags = builder.or_(flags, builder.select(self.values[name], *choices))
        if self.fits is not None:
            flags = builder.select(self.fits, flags, REFUSED_FLAGS)
        routine, dtype = INT(site.routine.number), INT(DTYPES.index(site.dtype.char))
        self.fill(call, REQUEST_PLACE, [routine, dtype, flags, *self.weights])
        raises = self.keywords.get("errors", "raise") == "raise"
        self.fill(call, OUTCOME_PLACE, [INT(int(raises)), INT(0), POINTER(None)])
        for index, array in enumerate(arrays):
            if array is None:
                self.fill(call, (*ARRAYS_PLACE, index), [POINTER(None), *[ZERO] * 5])
                continue
            *batch, (rows, row_stride), (columns, column_stride) = array.axes
            fields = [array.data, row_stride, column_stride, rows, columns, SIZE(len(batch))]
            fields += [stored(builder, list(part)) for part in zip(*batch, strict=True)]
            self.fill(call, (*ARRAYS_PLACE, index), fields)
        result = next(i for i, slot in enumerate(self.slots) if slot.is_result and arrays[i])
        status = self.call_entry("apply", call, SIZE(result))
        with builder.if_then(cgutils.is_not_null(builder, status), likely=False):
            self.settle(call, status)

    def settle(self, call: Any, status: Any) -> None:
        context, builder, site = self.context, self.builder, self.site
        lengths = []
        for name in site.arrays:
            if isinstance(kind := site.operands[name], types.Array):
                lengths += Strided.of_array(context, builder, kind, self.values[name]).shape
        lengths += self.batch
        text = reporting.describe(site.record.name, site.stand_ins, site.arrays)
        number = self.call_entry(
            "settle",
            call,
            status,
            context.insert_const_string(builder.module, text),
            stored(builder, lengths),
            SIZE(len(lengths)),
            product(builder, self.batch),
        )
        with builder.if_then(cgutils.is_not_null(builder, number)):
            self.release(self.temporaries + self.allocated)
            for place, kind in enumerate(reporting.PENDING[:-1], 1):
                with builder.if_then(builder.icmp_signed("==", number, INT(place))):
                    context.call_conv.return_user_exc(builder, kind, ())
            context.call_conv.return_user_exc(builder, reporting.PENDING[-1], ())


def as_matrices(array: Strided, letters: tuple[str, ...], wanted: tuple[str, ...]) -> Strided:
    """An array whose last axes have these letters, with the rows and columns of a routine."""
    count = len(array.axes)
    if not letters:
        return array.with_unit_axes(count, 2)
    if len(letters) == 1:
        return array.with_unit_axes(count if letters[0] == wanted[0] else count - 1)
    return array.with_last(-2) if letters == wanted[::-1] != wanted else array
