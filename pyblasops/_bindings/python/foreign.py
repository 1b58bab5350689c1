"""Who computes a call on another library's arrays: `shapes`, `autograd`, `gpu` or NumPy."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from pyblasops._operations import OPERATIONS
from pyblasops._operations.namesakes import NAMESAKES, is_foreign_dtype, refusal
from pyblasops._operations.record import Types
from pyblasops.shapes import Spec

from .arguments import check_convertible
from .items import unusual_items

# Our keywords that the namesakes lack. Those in numpy.linalg also lack `out`.
_OWN_KEYWORDS = {"errors", "precision", "transpose_a", "transpose_b", "broadcast", "b", "type"}
_NOT_DIFFERENTIATED = {"out", "rcond", "rtol"}


class Default(str):
    """A keyword's default, which can be told from an equal string that the caller gave."""


class _Found(NamedTuple):
    argument: str
    item: Any


def _is_instance(item: Any, module: str, kind: str) -> bool:
    # No instance can exist unless its module has been imported.
    return isinstance(item, getattr(sys.modules.get(module), kind, ()))


def _overrides(item: Any, protocol: str) -> bool:
    default = getattr(np.ndarray, protocol)
    return getattr(type(item), protocol, default) is not default


def _has_own_meaning(operation: str, item: Any) -> bool:
    if _overrides(item, "__array_function__"):
        return True
    if not _overrides(item, "__array_ufunc__"):
        return False
    # A namesake that is no ufunc reads such an operand as a plain array, as we do. But if the
    # operand can wrap results, as xarray's can and pandas' cannot, it takes part after all.
    namesake = NAMESAKES.get(operation)
    return namesake is None or isinstance(namesake, np.ufunc) or hasattr(item, "__array_wrap__")


def route_of(operation: str, item: Any) -> str | None:
    """Who must compute on this item. None if we may convert it to a plain array."""
    if _is_instance(item, "pyblasops.autograd", "Traced"):
        return "autograd"
    if type(item) is Spec:
        return "shapes"
    if _is_instance(item, "cupy", "ndarray"):
        return "gpu"
    if _has_own_meaning(operation, item) or is_foreign_dtype(getattr(item, "dtype", None)):
        return "numpy"
    return None


def _is_default(operation: str, name: str, value: Any) -> bool:
    default = OPERATIONS[operation].defaults[name]
    if isinstance(value, str):
        return bool(value == default)
    return value is default or (type(value) is type(default) and bool(value == default))


def _check_namesake(operation: str, found: _Found, given: dict[str, Any]) -> None:
    if operation not in NAMESAKES:
        raise refusal(operation, *found, f"NumPy has no {operation}")
    takes_out = OPERATIONS[operation].types is Types.PRODUCT
    for name in given:
        if name in _OWN_KEYWORDS or (name == "out" and not takes_out):
            raise refusal(operation, *found, f"NumPy's {operation} has no keyword {name}")


@functools.cache
def _module_with(route: str, operation: str) -> Any:
    module = import_module(f"pyblasops.{route}")
    # `trace` and `diagonal` stand apart in a module that also has NumPy's of those names.
    return module.linalg if hasattr(getattr(module, "linalg", None), operation) else module


def _function_in(route: str, operation: str) -> Any:
    return getattr(_module_with(route, operation), operation)


@functools.cache
def _plain_call(operation: str) -> tuple[int, tuple[Any, ...]]:
    """How many operands a call has, and the very objects that follow if it gives no keyword."""
    record = OPERATIONS[operation]
    _, keywords = record.split(record.defaults.values())
    defaults = tuple(Default(x) if x == "double" else x for x in keywords.values())
    return len(record.defaults) - len(defaults), defaults


def _traced_operands(operation: str, values: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """The operands, if they are traced values and plain arrays, and the call has no keyword."""
    count, defaults = _plain_call(operation)
    traced = getattr(sys.modules.get("pyblasops.autograd"), "Traced", None)
    for x in values[:count]:
        if type(x) is not traced and (type(x) is not np.ndarray or x.dtype.isbuiltin != 1):
            return None
    is_default = [
        x is y or type(x) is Default for x, y in zip(values[count:], defaults, strict=True)
    ]
    return values[:count] if all(is_default) else None


def prepare(operation: str, values: tuple[Any, ...]) -> tuple[str, Callable[[], Any]]:
    """The route of a call for which `route_of` has found one, and the call, ready to be made."""
    if (arrays := _traced_operands(operation, values)) is not None:  # as in a loop of small calls
        return "autograd", functools.partial(_function_in("autograd", operation), *arrays)
    record = OPERATIONS[operation]
    operands, keywords = record.split(values)
    found: dict[str | None, list[_Found]] = {}
    for name, value in zip(record.defaults, values, strict=True):
        for item in unusual_items(value):
            found.setdefault(route_of(operation, item), []).append(_Found(name, item))
    route = next(route for route in ("shapes", "autograd", "gpu", "numpy") if route in found)
    if route == "shapes":  # which reads only the shapes and types of the other operands
        return route, functools.partial(_function_in(route, operation), *operands, **keywords)

    if route != "gpu":  # which takes other libraries' device arrays, and words its own refusals
        for name, item in found.get(None, ()):
            check_convertible(operation, name, item)
    for name, _ in found.get("autograd", ()):
        if name in _NOT_DIFFERENTIATED and operation != "matrix_rank":
            raise TypeError(f"{operation}: {name} cannot be a traced value")
    if route == "autograd" and "numpy" in found:
        raise refusal(operation, *found["numpy"][0], "another operand is traced")

    given = {name: x for name, x in keywords.items() if not _is_default(operation, name, x)}
    if route == "numpy":
        _check_namesake(operation, found[route][0], given)
        return "numpy", functools.partial(NAMESAKES[operation], *operands, **given)
    precision = keywords.get("precision")
    if type(precision) is str and precision == "double":  # given, and not a Default
        given["precision"] = precision
    return route, functools.partial(_function_in(route, operation), *operands, **given)
