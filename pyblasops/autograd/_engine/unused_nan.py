"""NaN from failed matrices that the loss does not use.

Their cotangent is 0, but 0 times NaN is NaN, which would reach every argument that the stack
shares. A finite loss cannot have used a NaN, so the rules may then replace each NaN with a number.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from .backend import PYTHON_SCALARS, namespace
from .tape import Backward, Sources, plain, primitive

# Set for the backward pass of a finite loss that passed errors="nan" to some operation.
ignoring_nan = ContextVar("ignoring_nan", default=False)

# Every elementwise function has a finite derivative here.
_NAN_SUBSTITUTE = 0.5


def uses_non_finite(value: Any, cotangent: Any) -> bool:
    """Whether an output has a non-zero cotangent at an element that is not finite."""
    if value is None or cotangent is None:
        return False
    return bool((~np.isfinite(value) & (plain(cotangent) != 0)).any())


def _replace_rule(sources: Sources, result: Any, x: Any, marks: Any, number: float) -> Backward:
    return lambda g: (_replace(g, marks, number=0), None)


_replace = primitive(
    "where", lambda x, marks, number: namespace(x).where(marks, number, x), _replace_rule
)


def replaced(x: Any, marks: Any, number: float) -> Any:
    """`x` with `number` where `marks` is true."""
    return _replace(x, marks, number=number) if marks.any() else x


def without_nan(x: Any, number: float = _NAN_SUBSTITUTE) -> Any:
    """A value that a rule saved, with `number` for each NaN that is known to be unused."""
    if not ignoring_nan.get() or type(x) in PYTHON_SCALARS:
        return x
    return replaced(x, np.isnan(plain(x)), number)


def finite(x: Any) -> Any:
    """A saved factor of a product, with 0 for each NaN or infinity that is known to be unused."""
    if not ignoring_nan.get() or type(x) in PYTHON_SCALARS:
        return x
    return replaced(x, ~np.isfinite(plain(x)), 0)


def conjugate_factor(x: Any) -> Any:
    """`finite(x)`, conjugated: what the rule of a product multiplies the cotangent by."""
    return (finite(x) if ignoring_nan.get() else x).conjugate()


def zero_where_failed(cotangent: Any, result: Any, axes: Any = (-2, -1)) -> Any:
    """The cotangent of a stack, with 0 for each unused matrix whose `result` has NaN on `axes`."""
    if not ignoring_nan.get():
        return cotangent
    return replaced(cotangent, np.isnan(plain(result)).any(axes)[..., None, None], 0)


class Shared:
    """What a rule computes when first needed, for all backward passes that treat NaN alike."""

    __slots__ = ("_compute", "_values")

    def __init__(self, compute: Callable[[], Any]) -> None:
        self._compute = compute
        self._values: dict[bool, Any] = {}

    def __call__(self) -> Any:
        key = ignoring_nan.get()
        if key not in self._values:
            self._values[key] = self._compute()
        return self._values[key]
