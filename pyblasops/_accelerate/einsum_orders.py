"""Finds the order in memory that NumPy gives to the result of an `einsum`.

It follows from the operands' strides, by rules that differ between versions and with `optimize`.
So NumPy is asked: on operands cut down to two elements along each axis or, since the steps of
`optimize` depend on the true sizes, on zeros of those sizes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .guarded import Array

# The `order` to ask of our einsum, and what is still to be done to its result, or None.
Arrangement = tuple[str, Callable[[Any], Any] | None]


def _long_axes(array: Array) -> list[int]:
    """From the outermost in memory."""
    axes = [axis for axis, length in enumerate(array.shape) if length > 1]
    return sorted(axes, key=lambda axis: -array.strides[axis])


def _rearranging(axes: list[int], ndim: int) -> Callable[[Array], Array]:
    order = [*(axis for axis in range(ndim) if axis not in axes), *axes]
    back = np.argsort(order).tolist()
    return lambda result: np.ascontiguousarray(result.transpose(order)).transpose(back)


def find_arrangement(subscripts: str, operands: tuple[Array, ...], optimize: Any) -> Arrangement:
    samples = [np.zeros_like(x) if optimize else x[(slice(2),) * x.ndim] for x in operands]
    model = np.einsum(subscripts, *samples, optimize=optimize)
    if model.ndim == 0:
        return "C", np.asarray if type(model) is np.ndarray else None
    axes = _long_axes(model)
    if axes == sorted(axes):
        return "C", None
    if axes == sorted(axes, reverse=True):
        return "F", None
    return "K", _rearranging(axes, model.ndim)
