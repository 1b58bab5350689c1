"""The steps of norms, condition numbers and ranks that NumPy's ufuncs take."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Axes = tuple[int, ...]
# `vector_norm`, of which only the orders 1, inf and -inf of numbers that are not negative are used.
Reducer = Callable[..., Any]
_METHODS = {1: "sum", np.inf: "max", -np.inf: "min"}
# By type. Below it, the terms that underflowed may exceed the rounding error of their sum.
_LEAST_EXACT_SUMS = {x: np.finfo(x).tiny / np.finfo(x).eps ** 2 for x in "fdg"}


def reduce_in_numpy(
    terms: Array, *, ord: float, axis: Axes | None = None, keepdims: bool = False
) -> Any:
    return getattr(terms, _METHODS[ord])(axis, keepdims=keepdims)


def _sum_of_powers(x: Array, order: float, axes: Axes, keepdims: bool, reduce: Reducer) -> Any:
    is_whole = len(axes) == x.ndim and not keepdims
    if order == 2 and is_whole:
        line = x.ravel("K")
        return np.vdot(line, line).real
    if order == 2:
        terms = (x.conj() * x).real
    else:
        terms = np.abs(x)
        terms **= order
    return reduce(terms, ord=1, axis=None if is_whole else axes, keepdims=keepdims)


def _root(sums: Any, order: float) -> Any:
    if order == 2:
        return np.sqrt(sums)
    return sums ** (1 / (np.longdouble(order) if sums.dtype.char == "g" else order))


def _rescaled_norms(vectors: Array, order: float, reduce: Reducer) -> Any:
    """Of each row. Its largest term becomes 1."""
    sizes = np.abs(vectors)
    scales = sizes.max(1) if order > 0 else sizes.min(1)
    scales[(scales == 0) | (scales == np.inf)] = 1
    sizes /= scales[:, None]
    return _root(_sum_of_powers(sizes, order, (1,), False, reduce), order) * scales


def _are_in_range(sums: Any, least: Any, reduce: Reducer) -> Any:
    if not sums.ndim:
        return least <= sums < np.inf
    return least <= reduce(sums, ord=-np.inf) and reduce(sums, ord=np.inf) < np.inf


@np.errstate(all="ignore")
def power_norm(
    x: Array, order: float, axes: Axes, keepdims: bool, dtype: np.dtype[Any], reduce: Reducer
) -> Any:
    """The vector norm of any finite order but 0, as `dtype`."""
    if x.dtype.char not in "fdgFDG":
        x = x.astype(np.promote_types(dtype, np.float32))
    sums = _sum_of_powers(x, order, axes, keepdims, reduce)
    norms, least = _root(sums, order), _LEAST_EXACT_SUMS[sums.dtype.char]
    if x.size and not _are_in_range(sums, least, reduce):
        is_out, norms = (sums < least) | (sums == np.inf), np.asarray(norms)
        moved = np.moveaxis(x, axes, range(-len(axes), 0))
        vectors = moved[is_out.reshape(moved.shape[: x.ndim - len(axes)])]
        if np.count_nonzero(vectors):  # zeros are common, and need no second pass
            norms[is_out] = _rescaled_norms(vectors.reshape(len(vectors), -1), order, reduce)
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


def rank_of_vector(length: Any, cutoffs: Array | None, is_relative: bool) -> Any:
    """As in NumPy, a vector that holds NaN has rank 1."""
    if cutoffs is None:
        return int(length != 0)
    ranks = (cutoffs < 1) & (length != 0) if is_relative else ~(length <= cutoffs)
    return ranks.astype(np.intp) if ranks.ndim else int(ranks)


def with_axes_together(x: Array, axes: Axes) -> Array:
    """A copy in whose memory these axes are the last."""
    last = range(-len(axes), 0)
    return np.moveaxis(np.moveaxis(x, axes, last).copy(), last, axes)


def first_terms(x: Array, axes: Axes, keepdims: bool) -> Array:
    """A view with the shape of a reduction's result, and the order in memory that suits it."""
    first = slice(1) if keepdims else 0
    return x[tuple(first if axis in axes else slice(None) for axis in range(x.ndim))]
