"""The docstrings of the rules, from an operation's record or from a summary and an example."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from pyblasops._operations.docstrings import refusals, render, sections_of
from pyblasops._operations.record import Operation

Rule = TypeVar("Rule", bound=Callable[..., Any])

_OPERAND = "Spec or array_like\n    An operand, of which only the shape and the type are read."
_AXIS = "int, optional\n    One of the two axes that hold the diagonal."
_PARAMETERS = {
    **dict.fromkeys(
        ["a", "array", "b", "condition", "object", "start", "stop", "x", "x1", "x2", "y"], _OPERAND
    ),
    "arrays": "iterable of Spec or array_like\n    The operands to join.",
    "axes": "sequence of int, optional\n    The new order of the axes.",
    "axis": "int, optional\n    The axis. Reductions also take a sequence, or None for all.",
    "axis1": _AXIS,
    "axis2": _AXIS,
    "dtype": "dtype\n    The result's type.",
    "endpoint": "bool, optional\n    Whether `stop` is included. It does not change the result.",
    "indices": "Spec or array_like\n    Integer positions, whose range is not checked.",
    "keepdims": "bool, optional\n    Keep each reduced axis, with length 1.",
    "mode": '{"raise", "wrap", "clip"}, optional\n    It does not change the result.',
    "num": "int, Dim, Spec or None, optional\n    The number of samples.",
    "offset": "int, optional\n    How far the diagonal lies above the main one.",
    "shape": "sequence of int or Dim\n    The result's shape.",
}
_RETURNS = "Spec\n    The shape and type of the operation's result."
_RAISES = "ValueError, TypeError\n    As the operation, if no sizes within the bounds would work."


def from_record(record: Operation[...], module: str) -> str:
    sections = sections_of(record)
    summary = f"The shapes and types that `pyblasops.{record.name}` gives.\n\n{sections['']}"
    setup, _, shown = sections["Examples"].partition(">>> print(la.")
    call = shown.partition("\n")[0].removesuffix(")")
    return render(
        {
            "": summary,
            "Parameters": re.sub("array_like|ndarray", r"Spec or \g<0>", sections["Parameters"]),
            "Returns": sections["Returns"].replace("ndarray", "Spec"),
            "Raises": refusals(record),
            "Examples": f"{setup}>>> spec = {module}.{call}\n>>> spec.admits(la.{call})\nTrue",
        }
    )


def documented(arguments: str, result: str) -> Callable[[Rule], Rule]:
    """Complete the docstring of a rule without a record. Its example has these arguments."""

    def complete(rule: Rule) -> Rule:
        names = inspect.signature(rule).parameters
        rule.__doc__ = render(
            {
                "": inspect.cleandoc(rule.__doc__ or ""),
                "Parameters": "\n".join(f"{name} : {_PARAMETERS[name]}" for name in names),
                "Returns": _RETURNS,
                "Raises": _RAISES,
                "Examples": '>>> x = shapes.Spec((None, 3), "float32")\n'
                f">>> shapes.{rule.__name__}({arguments})\n{result}",
            }
        )
        return rule

    return complete
