"""The rules of `pyblasops.trace` and `pyblasops.diagonal`, which take the last two axes.

They stand apart as `numpy.linalg.trace` does from `numpy.trace`. The rules of those names in
`pyblasops.shapes` take the first two axes, as `pyblasops.autograd` does.
"""

from __future__ import annotations

from pyblasops._operations import tensors
from pyblasops._operations.dtypes import need_numbers

from ._elementwise import summed_type
from ._rearranging import diagonal_of
from ._rules import Inference, rule
from ._spec import Spec

__all__ = ["diagonal", "trace"]


def _diagonal(call: Inference) -> Spec:
    return diagonal_of(call, call.arguments["offset"], -2, -1)


def _trace(call: Inference) -> Spec:
    terms = _diagonal(call)
    need_numbers("trace", x=terms.dtype)
    return Spec(terms.shape[:-1], summed_type("trace", terms, call.arguments["dtype"]))


diagonal = rule(tensors.diagonal, _diagonal, "shapes.linalg")
trace = rule(tensors.trace, _trace, "shapes.linalg")
