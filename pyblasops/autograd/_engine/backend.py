"""Which library computes on an array: NumPy and `pyblasops`, or CuPy and `pyblasops.gpu`."""

from __future__ import annotations

import functools
import importlib
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

import pyblasops

PYTHON_SCALARS = frozenset({bool, int, float, complex})
_IRREGULAR_PERIOD = 10007  # a prime, so that it matches no shape
_UFUNCS = ndarray.__array_ufunc__


def on_device(x: Any) -> bool:
    # A CuPy array can exist only after its owner has imported CuPy.
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(x, cupy.ndarray)


def namespace(*arrays: Any) -> Any:
    """`cupy` if any of the arrays is CuPy's, else `numpy`."""
    for x in arrays:
        if type(x) is not ndarray and on_device(x):
            return sys.modules["cupy"]
    return np


def linalg(name: str) -> Callable[..., Any]:
    """The function of that name in `pyblasops` or `pyblasops.gpu`, as its arguments require."""
    on_host = getattr(pyblasops, name)

    def compute(*arguments: Any, **keywords: Any) -> Any:
        if type(arguments[-1]) is ndarray or namespace(*arguments) is np:
            return on_host(*arguments, **keywords)
        return getattr(importlib.import_module("pyblasops.gpu"), name)(*arguments, **keywords)

    return compute


class _HostDefault(str):
    """The host's default for `precision`. It is not passed on, since the GPU has its own."""


DOUBLE = _HostDefault("double")
INPUT = _HostDefault("input")


def precision_keyword(precision: str) -> dict[str, Any]:
    """The keyword that passes `precision` on, if the caller chose it."""
    return {} if isinstance(precision, _HostDefault) else {"precision": precision}


def precision_of(keywords: dict[str, Any]) -> str:
    """The `precision` that a rule passes on: the caller's, or else the marker of the default."""
    precision: str = keywords.get("precision", DOUBLE)
    return precision


def in_double(x: Any) -> Any:
    """`x` as float64 or complex128, without a copy if it is that already."""
    wide = np.promote_types(x.dtype, float)
    return x if x.dtype == wide else x.astype(wide)


def irregular(shape: tuple[int, ...], dtype: Any, seed: int = 0) -> Any:
    """Host numbers without a pattern and none near 0, the same at every call with one `seed`."""
    if dtype.kind == "c":
        parts = irregular((2, *shape), np.finfo(dtype).dtype, seed)
        return np.asarray(parts[0] + 1j * parts[1], dtype)
    numbers, size = _irregular_numbers(seed), math.prod(shape)
    return (
        (numbers[:size] if size < len(numbers) else np.resize(numbers, size))
        .reshape(shape)
        .astype(dtype)
    )


@functools.lru_cache(maxsize=16)
def _irregular_numbers(seed: int) -> Any:
    rng = np.random.default_rng(seed)
    return rng.uniform(0.5, 1, _IRREGULAR_PERIOD) * rng.choice([-1, 1], _IRREGULAR_PERIOD)


def _as_numbers(objects: Any) -> Any:
    """Part of what `np.array` made of traced values and numbers may hold only the numbers."""
    is_numeric = all(isinstance(x, int | float | complex | np.number) for x in objects.flat)
    return np.array(objects.tolist()).reshape(objects.shape) if is_numeric else objects


def as_array(operation: str, x: Any) -> Any:
    """`x` as an array of the base class, on which operators mean what the rules expect."""
    if type(x) is ndarray:
        return _as_numbers(x) if x.dtype.hasobject else x
    if isinstance(x, np.generic) or on_device(x):
        return x
    if np.ma.is_masked(x):
        raise TypeError(f"{operation}: an array has masked entries; call its filled() method first")
    if isinstance(x, np.matrix) or getattr(type(x), "__array_ufunc__", _UFUNCS) is not _UFUNCS:
        raise TypeError(
            f"{operation}: {type(x).__name__} gives the operators its own meaning, which would be "
            "lost; pass np.asarray of it"
        )
    array = np.asarray(x)
    if array.dtype.kind == "O":
        raise TypeError(f"{operation}: expected an array of numbers, got {type(x).__name__}")
    return array
