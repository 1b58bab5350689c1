"""The steps of norms, condition numbers and ranks that NumPy's ufuncs take."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Axes = tuple[int, ...]
Adder = Callable[[Array, Axes, bool], Any]  # sums over the axes, and keeps them or not
_FEW = 8  # numbers, which Python tests sooner than ufuncs do


@functools.cache
def _least_exact_sum(dtype: np.dtype[Any]) -> Any:
    """Below it, the terms that underflowed may exceed the rounding error of their sum."""
    limits = np.finfo(dtype)
    return limits.tiny / limits.eps**2


def add_in_numpy(terms: Array, axes: Axes, keepdims: bool) -> Any:
    return terms.sum(axes, keepdims=keepdims)


def _sum_of_powers(x: Array, order: float, axes: Axes, keepdims: bool, add: Adder) -> Any:
    if order == 2 and len(axes) == x.ndim and not keepdims:
        line = x.ravel("K")
        return np.vdot(line, line).real
    if order == 2:
        return add(np.asarray((x.conj() * x).real), axes, keepdims)
    terms = np.asarray(np.abs(x))
    terms **= order
    return add(terms, axes, keepdims)


def _root(sums: Any, order: float) -> Any:
    if order == 2:
        return np.sqrt(sums)
    return sums ** (1 / (np.longdouble(order) if sums.dtype.char == "g" else order))


def _rescaled_norms(vectors: Array, order: float, add: Adder) -> Any:
    """Of each row. Its largest term becomes 1."""
    sizes = np.abs(vectors)
    scales = sizes.max(1) if order > 0 else sizes.min(1)
    scales[(scales == 0) | (scales == np.inf)] = 1
    sizes /= scales[:, None]
    return _root(_sum_of_powers(sizes, order, (1,), False, add), order) * scales


def _is_out_of_range(sums: Any) -> Any:
    return (sums < _least_exact_sum(sums.dtype)) | (sums == np.inf)


def _has_any_out_of_range(sums: Any) -> bool:
    if sums.size > _FEW:
        return bool(_is_out_of_range(sums).any())
    least = _least_exact_sum(sums.dtype)
    return any(x < least or x == np.inf for x in sums.flat)


@np.errstate(all="ignore")
def power_norm(
    x: Array, order: float, axes: Axes, keepdims: bool, dtype: np.dtype[Any], add: Adder
) -> Any:
    """The vector norm of any finite order but 0, as `dtype`."""
    if x.dtype.char not in "fdgFDG":
        x = x.astype(np.promote_types(dtype, np.float32))
    sums = _sum_of_powers(x, order, axes, keepdims, add)
    norms = _root(sums, order)
    if _has_any_out_of_range(sums) and x.size:
        is_out, norms = _is_out_of_range(sums), np.asarray(norms)
        moved = np.moveaxis(x, axes, range(-len(axes), 0))
        vectors = moved[is_out.reshape(moved.shape[: x.ndim - len(axes)])]
        if order < 0 or np.count_nonzero(vectors):  # zeros are common, and need no second pass
            norms[is_out] = _rescaled_norms(vectors.reshape(len(vectors), -1), order, add)
        norms = norms[()]
    return norms if norms.dtype == dtype else norms.astype(dtype)


@np.errstate(all="ignore")
def condition(combine: np.ufunc, norm: Any, other: Any, dtype: np.dtype[Any]) -> Any:
    """The product or the quotient of two norms. It is NaN only if the first one is."""
    result = np.asarray(combine(norm, other), dtype)
    if np.count_nonzero(is_nan := np.isnan(result)):  # 0 / 0, or a matrix that has no inverse
        result[is_nan & ~np.isnan(norm)] = np.inf
    return result[()]


def are_cutoffs(cutoffs: Array, batch: tuple[int, ...]) -> bool:
    """Whether they are real numbers that broadcast with the batch axes."""
    pairs = zip(reversed(cutoffs.shape), reversed(batch), strict=False)
    return (
        cutoffs.dtype.kind in "biuf"
        and not np.count_nonzero(cutoffs != cutoffs)
        and all(m == n or 1 in (m, n) for m, n in pairs)
    )


def rank_of_vector(size: Any, cutoffs: Array | None, is_relative: bool) -> Any:
    """Unless the cutoffs are absolute, it matters only whether `size` is zero."""
    if cutoffs is None:
        return int(size > 0)
    ranks = (cutoffs < 1) & (size > 0) if is_relative else ~(size <= cutoffs)
    return ranks.astype(np.intp) if ranks.ndim else int(ranks)


def with_axes_together(x: Array, axes: Axes) -> Array:
    """A copy in whose memory these axes are the last."""
    last = range(-len(axes), 0)
    return np.moveaxis(np.moveaxis(x, axes, last).copy(), last, axes)


def first_terms(x: Array, axes: Axes, keepdims: bool) -> Array:
    """A view with the shape of a reduction's result, and the order in memory that suits it."""
    first = slice(1) if keepdims else 0
    return x[tuple(first if axis in axes else slice(None) for axis in range(x.ndim))]
