"""Gives the device's functions their signatures, checks and docstrings from the records."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from pyblasops._operations.docstrings import render, sections_of
from pyblasops._operations.namesakes import NO_VALUE
from pyblasops._operations.record import Operation, P

from ..shapes._rules import infer
from ._call import SCALARS, DeviceCall, check_supported

Function = TypeVar("Function", bound=Callable[..., Any])


def _docstring(record: Operation[...]) -> str:
    sections = sections_of(record)
    for name in record.host_keywords:
        sections["Parameters"] = re.sub(rf"\n{name} : .*(\n .*)*", "", sections["Parameters"])
    sections[""] += f"\n\nThis is `pyblasops.{record.name}` on a CUDA device."
    for heading in ("Parameters", "Returns"):
        sections[heading] = re.sub("array_like|ndarray", "cupy.ndarray", sections[heading])
    example = sections["Examples"].replace("np.array(", "cupy.asarray(").replace("la.", "gpu.")
    sections["Examples"] = re.sub(r"print\((.*)\)", r"print(\1.get())", example)
    return render(sections)


def documented(record: Operation[...]) -> Callable[[Function], Function]:
    """For a product, which binds its own arguments so that a repeated call skips the checks."""

    def document(function: Function) -> Function:
        function.__doc__ = _docstring(record)
        return function

    return document


def implements(
    record: Operation[P], *optional_arrays: str
) -> Callable[[Callable[..., Any]], Callable[P, Any]]:
    """Make the public function out of `body(call, specs, ...)`.

    The body runs on the operands' device once the arguments have been checked. It gets the
    `DeviceCall`, the Specs of the results, and those of the arguments that it names.
    `optional_arrays` are the keywords that take a device array or a scalar.
    """

    def decorate(body: Callable[..., Any]) -> Callable[P, Any]:
        wanted = list(inspect.signature(body).parameters)[2:]

        @functools.wraps(body)
        def function(*args: P.args, **kwargs: P.kwargs) -> Any:
            if lacking := [name for name in record.host_keywords if name in kwargs]:
                raise TypeError(f"{record.name}: {lacking[0]} is offered only for host arrays")
            arguments, core = record.bind(args, {"precision": record.device_precision} | kwargs)
            names = [x.name for x in core.inputs]
            names += [name for name in optional_arrays if arguments[name] is not NO_VALUE]
            call = DeviceCall(record.name, arguments.get("out"), **{x: arguments[x] for x in names})
            arguments.update(zip(names, call.inputs, strict=True), out=call.out)
            for name in optional_arrays:
                if isinstance(arguments[name], SCALARS):
                    check_supported(record.name, name, np.asarray(arguments[name]).dtype)
            specs = infer(record, arguments, core)
            with call as inputs:
                arguments.update(zip(names, inputs, strict=True))
                return body(call, specs, *(arguments[name] for name in wanted))

        parameters = [
            x.replace(default=record.device_precision) if x.name == "precision" else x
            for x in record.signature.parameters.values()
            if x.name not in record.host_keywords
        ]
        vars(function)["__signature__"] = inspect.Signature(parameters)
        function.__doc__ = _docstring(record)
        return function

    return decorate
