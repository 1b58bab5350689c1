"""Gives our results the form that the installed SciPy gives to its own.

Versions differ in the order of a result in memory, in the types of its scalars, and in which
functions take stacks. So the original is called once on a tiny matrix, and its result is the model.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from .factors import by_columns
from .guarded import Array

Converter = Callable[[Any], Any]

_SQUARE = np.array([[4.0, 1.0, 2.0], [1.0, 5.0, 3.0], [2.0, 3.0, 6.0]])
_STACK = 2  # matrices along each batch axis of a sample


def _sample(dtype: np.dtype[Any], ndim: int, columns: int) -> Array:
    core = _SQUARE[:, :columns] if ndim > 1 else _SQUARE[0]
    return np.tile(core, (_STACK,) * (ndim - 2) + (1,) * core.ndim).astype(dtype)


def _converter(model: Any, batch: tuple[int, ...], dtype: np.dtype[Any]) -> Converter:
    kind = type(model)
    if kind in (tuple, list):
        parts = [_converter(part, batch, dtype) for part in model]
        return lambda values: kind([convert(x) for convert, x in zip(parts, values, strict=True)])
    if kind is not np.ndarray:
        return kind
    if model.ndim > 1 and model.strides[-1] > model.strides[-2]:
        return by_columns
    if model.ndim and model.dtype == dtype and model.ndim > len(batch) + 1:
        return np.ascontiguousarray  # the commonest, and quicker than the general form below
    return functools.partial(np.asarray, dtype=model.dtype, order="C")


@functools.cache
def like_scipy(
    name: str,
    dtype: np.dtype[Any],
    a_ndim: int,
    b_ndim: int = 0,
    is_tall: bool = False,
    **options: Any,
) -> Converter:
    """For operands with so many axes. If SciPy refuses the sample, it refuses the real call too."""
    a: Any = _sample(dtype, a_ndim, 2 if is_tall else 3)
    batch = a.shape[:-2]
    if batch and name == "lu_factor":  # a SciPy that takes no stacks would misread this one
        scipy.linalg.svdvals(a)
    if name in ("cho_solve", "lu_solve"):
        a = (a, True if name == "cho_solve" else np.arange(3, dtype=np.int32))
    b = [_sample(dtype, b_ndim, 2)] if b_ndim else []
    return _converter(getattr(scipy.linalg, name)(a, *b, **options), batch, dtype)


@functools.cache
def widens_determinants() -> bool:
    """Whether `det` multiplies single pivots in double precision, or lets them underflow."""
    with np.errstate(under="ignore"):
        return bool(scipy.linalg.det(np.diag(np.full(3, 1e-20, np.float32))))


@functools.cache
def omits_residuals() -> bool:
    """Whether `lstsq` gives a tall matrix of deficient rank none, as it does a square one."""
    return bool(scipy.linalg.lstsq(_SQUARE[:, :2] * [1, 0], _SQUARE[0])[1].size == 0)


@functools.cache
def keeps_other_triangle() -> bool:
    """Whether `cho_factor` leaves the triangle that it does not read as it was, or clears it."""
    return bool(scipy.linalg.cho_factor(_SQUARE)[0][1, 0])
