"""The sections that the docstrings of the operations share.

An operation's own docstring has its summary, what is particular to its gradient, and its examples.
The decorators here put Parameters, Returns and Raises before the examples.
"""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

_ARRAY = "array_like or Traced"
_RESULT = "ndarray, scalar or Traced"
_IMPORTS = ">>> import numpy as np\n>>> from pyblasops import autograd as ag\n"
_WIDTH = 88

# An entry is the type of a parameter or result, and its description.
Entry = tuple[str, str]

_PARAMETERS: dict[str, Entry] = {
    **dict.fromkeys(["a", "array", "x"], (_ARRAY, "The input.")),
    "x1": (_ARRAY, "The first operand."),
    "x2": (_ARRAY, "The second operand, which broadcasts against the first."),
    "arrays": (f"iterable of {_ARRAY}", "The arrays to join."),
    "axis": ("int or sequence of int, optional", "The axes to reduce. By default, all of them."),
    "axis1": ("int, optional", "The axis of the rows."),
    "axis2": ("int, optional", "The axis of the columns."),
    "dtype": ("dtype, optional", "The result's type. Integers and bool have no gradient."),
    "keepdims": ("bool, optional", "Whether the reduced axes stay, with length 1."),
    "offset": ("int, optional", "How far above the main diagonal. A negative one is below."),
    "shape": ("int or tuple of int", "The result's shape."),
}
# The operands of the linear algebra functions that have a default.
_OPTIONAL_OPERANDS = ("alpha", "b", "beta", "bias")

BAD_ARRAY = "If the input does not hold numbers, is masked, or has operators of its own."
BAD_AXIS = "If an axis is out of range."
BAD_SHAPES = "If the shapes do not broadcast."
_TRACED_OUT = "If `out` is given with a traced operand."


def _section(title: str, items: dict[str, str]) -> str:
    lines = [title, "-" * len(title)]
    for heading, text in items.items():
        lines += [heading, textwrap.indent(textwrap.fill(text, _WIDTH), "    ")]
    return "\n".join(lines) + "\n\n" if items else ""


def _complete(
    function: F, parameters: dict[str, Entry], result: Entry, raises: dict[str, str]
) -> F:
    if function.__doc__ is not None:  # python -OO drops docstrings.
        summary, heading, examples = inspect.cleandoc(function.__doc__).partition(
            "Examples\n--------\n"
        )
        described = {f"{name} : {kind}": text for name, (kind, text) in parameters.items()}
        function.__doc__ = (
            summary
            + _section("Parameters", described)
            + _section("Returns", dict([result]))
            + _section("Raises", raises)
            + f"{heading}{_IMPORTS}{examples}\n"
        )
    return function


def documented(returns: str, *, is_plain: bool = False, **entries: Any) -> Callable[[F], F]:
    """For an array function. `is_plain` says that its result is never traced.

    The `entries` are conditions by the name of their exception, and an `Entry` for each parameter
    whose shared description does not fit.
    """

    def decorate(function: F) -> F:
        known = _PARAMETERS | entries
        parameters = {name: known[name] for name in inspect.signature(function).parameters}
        raises = {name: text for name, text in entries.items() if name not in parameters}
        kind = "ndarray or scalar" if is_plain else _RESULT
        return _complete(function, parameters, (kind, returns), raises)

    return decorate


def document_ufunc(function: Callable[..., Any], gradient: str, point: str, output: str) -> None:
    """For a ufunc of one or two operands. `output` is its gradient at `point`, as printed."""
    name = function.__name__
    is_binary = getattr(np, name).nin == 2
    parameters = {x: _PARAMETERS[x] for x in (("x1", "x2") if is_binary else ("x",))}
    operands = [inspect.Parameter(x, inspect.Parameter.POSITIONAL_ONLY) for x in parameters]
    keywords = inspect.Parameter("keywords", inspect.Parameter.VAR_KEYWORD)
    vars(function)["__signature__"] = inspect.Signature([*operands, keywords])
    parameters["**keywords"] = ("optional", f"Passed to `numpy.{name}`, for plain arrays only.")
    call = f"*ag.grad(ag.{name}, (0, 1))" if is_binary else f"ag.grad(ag.{name})"
    function.__doc__ = (
        f"`numpy.{name}`, differentiable.\n\n{textwrap.fill(gradient, _WIDTH)}\n\n"
        f"Examples\n--------\n>>> print({call}({point}))\n{output}"
    )
    raises = {"TypeError": _TRACED_OUT} | ({"ValueError": BAD_SHAPES} if is_binary else {})
    result = _RESULT, "The value for each element. It is traced if an operand is."
    _complete(function, parameters, result, raises)


def documented_linalg(no_gradient: str = "") -> Callable[[F], F]:
    """For a function of `pyblasops`. `no_gradient` says when its backward pass fails."""

    def decorate(function: F) -> F:
        host = f"`pyblasops.{function.__name__}`"
        parameters = {}
        for name, p in inspect.signature(function).parameters.items():
            suffix = "" if p.default is p.empty else ", optional"
            is_required_operand = p.default is p.empty and p.kind is not p.KEYWORD_ONLY
            if name == "lu_and_piv":
                parameters[name] = "tuple", "The pair from `lu_factor`. Its factors may be traced."
            elif is_required_operand or name in _OPTIONAL_OPERANDS:
                parameters[name] = _ARRAY + suffix, f"As in {host}."
            elif name == "out":
                parameters[name] = "ndarray, optional", f"As in {host}, for plain operands only."
            else:
                parameters[name] = "constant" + suffix, f"As in {host}."
        refused = f"If {host} refuses the arguments."
        raises = {"ValueError": refused, "TypeError": refused}
        if "out" in parameters:
            raises["TypeError"] += " Also if `out` is given with a traced operand."
        failures = [f"If {host} fails on a matrix."] if "errors" in parameters else []
        if no_gradient:
            failures.append(f"In the backward pass, {no_gradient}.")
        if failures:
            raises["LinAlgError"] = " ".join(failures)
        returns = f"The results of {host}. Those with a gradient are traced if an operand is."
        return _complete(function, parameters, (f"as {host}", returns), raises)

    return decorate
