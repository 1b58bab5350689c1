"""Gives the device's functions their signatures, checks and docstrings from the records."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pyblasops._operations.docstrings import render, sections_of
from pyblasops._operations.namesakes import NO_VALUE
from pyblasops._operations.record import Operation, P, Types
from pyblasops._operations.signatures import Core, Operand

from ..shapes import Spec
from ..shapes._rules import infer
from ._call import SCALARS, DeviceCall, check_supported
from ._device import PREFIXES, Array, cupy
from ._outcome import Outcome
from ._stacks import check_size

Function = TypeVar("Function", bound=Callable[..., Any])
_DOUBLE = {char: np.promote_types(char, np.float64) for char in PREFIXES}
_PLAIN = {str, bool, int, float, complex, type(None)}
_MAX_CHECKED = 1024


def _docstring(record: Operation[...]) -> str:
    sections = sections_of(record)
    sections[""] += f"\n\nThis is `pyblasops.{record.name}` on a CUDA device."
    for heading in ("Parameters", "Returns"):
        sections[heading] = re.sub("array_like|ndarray", "cupy.ndarray", sections[heading])
    example = sections["Examples"].replace("np.array(", "cupy.asarray(").replace("la.", "gpu.")
    example = example.replace("np.", "cupy.")
    sections["Examples"] = re.sub(r"print\((.*)\)", r"print(\1.get())", example)
    return render(sections)


def documented(record: Operation[...]) -> Callable[[Function], Function]:
    """For a product, which binds its own arguments so that a repeated call skips the checks."""

    def document(function: Function) -> Function:
        function.__doc__ = _docstring(record)
        return function

    return document


class Call(NamedTuple):
    """What a body gets beside its arguments."""

    device: DeviceCall
    outcome: Outcome
    specs: Any  # of the results
    precision: str | None

    def working(self, dtype: Any) -> Any:
        """The type in which to compute a result of this one."""
        return _DOUBLE[dtype.char] if self.precision == "double" else dtype

    def target(self) -> Array:
        """Where to put the one result."""
        return self.device.target(self.specs)


def new(spec: Spec) -> Array:
    return cupy.ndarray(spec.shape, spec.dtype)


def _outline(values: Iterable[Any]) -> tuple[Any, ...]:
    """All of the arguments that the checks depend on. LookupError if that cannot be told."""
    outline: list[Any] = []
    for x in values:
        kind = type(x)
        if kind is cupy.ndarray:
            outline.append((x.shape, x.dtype))
        elif kind is tuple:
            outline.append(_outline(x))
        elif kind in _PLAIN or isinstance(x, np.generic):
            outline.append((kind, x))
        else:
            raise LookupError
    return tuple(outline)


def _readable(x: Array, operand: Operand) -> Array:
    """Kernels read floating types, and integers where they expect them."""
    if x.dtype.char in _DOUBLE or x.dtype.char == "e" or (operand.kind and x.dtype == np.int32):
        return x
    return x.astype(np.int64 if operand.kind else np.float64)


def _infer(record: Operation[...], arguments: dict[str, Any], core: Core) -> Any:
    specs = infer(record, arguments, core)
    for spec, result in zip(specs if len(core.results) > 1 else [specs], core.results, strict=True):
        check_supported(record.name, "the result", spec.dtype)
        if record.types is Types.FLOATING and len(result.axes) == 2:
            check_size(record.name, spec.shape[-2:])
    return specs


def implements(
    record: Operation[P], *optional_arrays: str
) -> Callable[[Callable[..., Any]], Callable[P, Any]]:
    """Make the public function out of `body(call, ...)`.

    The body runs on the operands' device once the arguments have been checked, which is done only
    once for alike ones. It gets a `Call`, and those of the arguments that it names.
    `optional_arrays` are the keywords that take a device array, a scalar or None.
    """
    defaults: dict[str, Any] = record.defaults | {"precision": record.device_precision}
    checked: dict[Any, tuple[Core, Any]] = {}

    def decorate(body: Callable[..., Any]) -> Callable[P, Any]:
        wanted = list(inspect.signature(body).parameters)[1:]

        @functools.wraps(body)
        def function(*args: P.args, **kwargs: P.kwargs) -> Any:
            try:
                key = _outline(args), _outline(kwargs.values()), *kwargs
            except LookupError:
                key = None
            core, specs = checked.get(key) or (record.bind(args, kwargs)[1], None)
            arguments: dict[str, Any] = defaults | dict(zip(defaults, args, strict=False)) | kwargs
            if record.prepare:
                record.prepare(arguments)
            arrays = {x.name: arguments[x.name] for x in core.inputs}
            for name in optional_arrays:
                if isinstance(arguments[name], SCALARS):
                    check_supported(record.name, name, np.asarray(arguments[name]).dtype)
                elif arguments[name] is not None and arguments[name] is not NO_VALUE:
                    arrays[name] = arguments[name]
            device = DeviceCall(record.name, arguments.get("out"), **arrays)
            if specs is None:
                arguments.update(zip(arrays, device.inputs, strict=True), out=device.out)
                specs = _infer(record, arguments, core)
                if key is not None:
                    if len(checked) >= _MAX_CHECKED:
                        checked.clear()
                    checked[key] = core, specs
            with device as inputs:
                arguments.update(zip(arrays, inputs, strict=True))
                for x in core.inputs if record.types is Types.FLOATING else ():
                    arguments[x.name] = _readable(arguments[x.name], x)
                outcome = Outcome(record.name, arguments.get("errors") == "raise")
                call = Call(device, outcome, specs, arguments["precision"])
                result = body(call, *[arguments[name] for name in wanted])
                outcome.report()
                return device.deliver(result)

        parameters = [
            x.replace(default=defaults[x.name]) for x in record.signature.parameters.values()
        ]
        vars(function)["__signature__"] = inspect.Signature(parameters)
        function.__doc__ = _docstring(record)
        return function

    return decorate
