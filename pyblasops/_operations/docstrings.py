"""Completes a record's docstring, and writes docstrings in NumPy's style."""

from __future__ import annotations

import inspect
import re
from typing import Any

from .failures import Status, cause_of
from .namesakes import NO_VALUE
from .record import Operation, Types

Sections = dict[str, str]  # by heading; the summary's is ""
_ORDER = ("", "Parameters", "Returns", "Raises", "Warns", "Examples")
_HEADING = re.compile(r"\n\n(\w+)\n-+\n")
_ENTRY = re.compile(r"^(\w+) : (.*(?:\n .*)*)", re.MULTILINE)

_SHARED_PARAMETERS = {
    "out": """ndarray, optional
    Receives the result, whose shape and type it must have. It may overlap an input.""",
    "errors": """{"raise", "nan"}, optional
    Whether a matrix that fails raises `LinAlgError`, or gets NaN as its results.""",
    "precision": """{"double", "input"}, optional
    Whether float32 and complex64 are computed in double precision, or as they are. The
    results' types are the same.""",
    "dtype": """dtype, optional
    The result's type, and sums are at least that wide. By default it is the factors' common type,
    or int32 if they are int8.""",
    "transpose_a": """bool, optional
    Swap the last two axes of `a`, without conjugating.""",
    "transpose_b": """bool, optional
    Swap the last two axes of `b`, without conjugating.""",
    "trans": """{"N", "T", "C", 0, 1, 2}, optional
    Solve with the matrix ("N", 0), its transpose ("T", 1) or its conjugate transpose ("C", 2).""",
    "keepdims": """bool, optional
    Keep each reduced axis, with length 1.""",
    "offset": """int, optional
    How far the diagonal lies above the main one.""",
    "UPLO": """{"L", "U"}, optional
    Whether the lower or the upper triangle is read. The other is ignored.""",
    "b": """(..., N, N) array_like, optional
    Hermitian and positive definite, for the generalised problem. The same triangle is read.""",
    "type": """{1, 2, 3}, optional
    With `b`, the problem: `a @ x = w * b @ x`, `a @ b @ x = w * x` or `b @ a @ x = w * x`.""",
    "hermitian": """bool, optional
    Take the matrices to be Hermitian, and read only their lower triangles.""",
}
_REFUSALS = {
    Types.PRODUCT: """ValueError
    If the shapes do not fit.
TypeError
    If the types cannot be multiplied, or are not those of `out`.""",
    Types.FLOATING: """LinAlgError
    If the matrices do not have the shape above.
ValueError
    If other shapes do not fit, or a keyword has a value that is not allowed.
TypeError
    If a type is not float32, float64, complex64, complex128, an integer or bool.""",
}
_OVERFLOW = """OverflowError
    If a sum of int8 products does not fit the result's type."""
_FAILURE = """LinAlgError
    If a matrix fails and `errors` is "raise". Its `indices` list those that failed. The causes:"""
_DOUBT = """LinAlgWarning
    If a matrix is singular to working precision. Its `indices` list those matrices."""


def _parameters(record: Operation[...], own: str) -> str:
    """An operand that the record does not describe is described by its core signature."""
    entries = _SHARED_PARAMETERS.copy()
    for operand in record.core().inputs:
        shape = f"(..., {', '.join(operand.axes).upper()})"
        if operand.optional:
            (kept,) = set(operand.axes) - set(operand.optional)
            shape += f" or ({kept.upper()},)"
        what = "matrix" if len(operand.axes) == 2 else "vector"
        entries[operand.name] = f"{shape} array_like\n    A {what}, or a stack of them."
    entries |= dict(_ENTRY.findall(own))
    return "\n".join(f"{name} : {entries[name]}" for name in record.defaults)


def _own_sections(record: Operation[...]) -> Sections:
    parts = _HEADING.split(inspect.cleandoc(record.definition.__doc__ or ""))
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def refusals(record: Operation[...]) -> str:
    """The entries of "Raises" that concern shapes, types and keywords.

    A record for which the usual ones do not hold has its own, under the heading "Refusals".
    """
    return _own_sections(record).get("Refusals", _REFUSALS[record.types])


def sections_of(record: Operation[...]) -> Sections:
    sections = _own_sections(record)
    if record.definition.__doc__ is None:  # under python -OO
        return dict.fromkeys(_ORDER, "")
    sections["Parameters"] = _parameters(record, sections.get("Parameters", ""))
    raises = [refusals(record), sections.get("Raises", "")]
    if record.types is Types.PRODUCT and "Refusals" not in sections:
        raises.append(_OVERFLOW)
    if failures := [x for x in record.statuses if x != Status.ILL_CONDITIONED]:
        raises += [
            _FAILURE + "\n",
            *(f"    - {cause_of(record.name, status)}." for status in failures),
        ]
    sections["Raises"] = "\n".join(filter(None, raises))
    if Status.ILL_CONDITIONED in record.statuses:
        sections["Warns"] = _DOUBT
    return sections


def render(sections: Sections) -> str:
    return "\n\n".join(
        f"{heading}\n{'-' * len(heading)}\n{sections[heading]}" if heading else sections[heading]
        for heading in _ORDER
        if sections.get(heading)
    )


def for_compiled(record: Operation[...]) -> str:
    """With the first lines from which `inspect` reads a compiled function's signature."""
    plain: list[Any] = [x.replace(annotation=x.empty) for x in record.signature.parameters.values()]
    signature = str(inspect.Signature(plain)).replace(repr(NO_VALUE), "...")
    return f"{record.name}{signature}\n--\n\n{render(sections_of(record))}"
