"""Core signatures, such as `a(m,n), b(m,k?) -> x(n,k?), real s(p)`.

Each operand has the axes in brackets, after any batch axes. Axes of one letter have one size, and
`p` is the shorter side of the first operand. An input that is 1-D lacks its axis with a `?`; then
a result lacks it too where it has the `?`, and otherwise has length 1 there. An operand has the
operation's type unless it is marked `real`, `complex` or `integer`; integer results are int32.
"""

import functools
import re
from typing import Any, NamedTuple

from .namesakes import result_class

SIZE_NAMES = "mnkp"
_OPERAND = re.compile(r"(?:(real|complex|integer) )?(\w+)\(([\w,?]*)\)")


class Operand(NamedTuple):
    name: str
    kind: str  # "real", "complex", "integer", or "" for the operation's type
    axes: tuple[str, ...]
    optional: tuple[str, ...]  # those of the axes that have a ?

    @property
    def least_axes(self) -> int:
        return len(self.axes) - len(self.optional)


class Core(NamedTuple):
    text: str
    inputs: tuple[Operand, ...]
    results: tuple[Operand, ...]
    result_class: Any  # NumPy's named tuple whose fields are the results' names, or None


def _operands(text: str) -> tuple[Operand, ...]:
    return tuple(
        Operand(name, kind, tuple(re.findall(r"\w", axes)), tuple(re.findall(r"(\w)\?", axes)))
        for kind, name, axes in _OPERAND.findall(text)
    )


@functools.cache
def parse(text: str) -> Core:
    inputs, results = map(_operands, text.split("->"))
    return Core(text, inputs, results, result_class({x.name: x.kind for x in results}))
