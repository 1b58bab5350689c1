"""Which gaps between the values of a decomposition are too narrow to divide by.

A gap lies between a value and the next, or between the last singular value and 0. Marks on the
gaps are called links, and a run of linked values is a cluster.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import in_double, namespace
from pyblasops.autograd._engine.tape import NARROW_TYPES, Function, plain
from pyblasops.autograd._rules.linalg.refusals import SAFETY, largest, rounding_level, tolerances
from pyblasops.autograd._rules.products import product

from .bases import Decomposition, Terms


def reach(decomposition: Decomposition) -> Any:
    """The distance over which a function of the values may be expected to change.

    That is the largest value, but at least 1, because of functions such as `exp`.
    """
    top = decomposition.top()
    return namespace(top).maximum(top, 1)


def find_suspects(decomposition: Decomposition) -> Any:
    """The matrices that have a narrow gap, or None. Most have none, and cost no more than this."""
    rough = tolerances(decomposition.values.dtype).rough
    is_close = decomposition.gaps() <= rough * reach(decomposition)
    return is_close.any(-1) if is_close.any() else None


def either_side(x: Any, gaps: Any) -> tuple[Any, Any]:
    """From a quantity for each value, that before each gap and that after it, or 0."""
    after = namespace(x).zeros(gaps.shape, x.dtype)
    after[..., : x.shape[-1] - 1] = x[..., 1:]
    return x[..., : gaps.shape[-1]], after


def larger_side(x: Any, gaps: Any) -> Any:
    return namespace(x).maximum(*either_side(abs(x), gaps))


def cluster_labels(links: Any, count: int) -> tuple[Any, Any]:
    """A label for each of `count` values, and whether it is linked at all.

    Linked values share a label, which is 0 if they are linked to 0.
    """
    xp = namespace(links)
    to_next = xp.zeros((*links.shape[:-1], count), bool)
    to_next[..., : links.shape[-1]] = links
    is_clustered = to_next.copy()
    is_clustered[..., 1:] |= to_next[..., :-1]
    return (~to_next)[..., ::-1].cumsum(-1)[..., ::-1], is_clustered


class Gaps:
    """The gaps of the suspect matrices. What it returns is for the whole stack."""

    def __init__(self, decomposition: Decomposition, suspects: Any, a: Any, read: Function) -> None:
        """`read(a)` is the matrix that was decomposed."""
        self._a, self._read = a, read
        self._suspects = suspects
        self._part = type(decomposition)([self._pick(x) for x in decomposition.results])
        self._gaps = self._part.gaps()
        self._xp = namespace(self._gaps)
        self._sets = self._part.columns(self._part.results)

    def _pick(self, x: Any) -> Any:
        return None if x is None else plain(x)[self._suspects]

    def _spread(self, x: Any) -> Any:
        whole = self._xp.zeros(self._suspects.shape + x.shape[1:], x.dtype)
        whole[self._suspects] = x
        return whole

    def _links(self, marks: Any) -> Any:
        left, right = self._sets[0], self._sets[-1]
        if self._part.is_svd and left.dtype.kind != "c" and left.shape[-2] == right.shape[-2]:
            # A single zero of a real square matrix leaves its vectors nothing to turn into.
            marks[:, -1] &= marks[:, -2] if marks.shape[-1] > 1 else False
        return self._spread(marks)

    @functools.cached_property
    def _in_double(self) -> tuple[Any, Any, Any]:
        """The matrices, and the left and right vectors of their values."""
        count = self._part.values.shape[-1]
        left, right = (in_double(self._sets[i][..., :count]) for i in (0, -1))
        return in_double(self._read(self._pick(self._a))), left, right

    @functools.cached_property
    def _errors(self) -> Any:
        """From each value to its Rayleigh quotient, which is nearly exact for rounded vectors."""
        matrix, left, right = self._in_double
        lengths = self._xp.sqrt((abs(left) ** 2).sum(-2) * (abs(right) ** 2).sum(-2))
        quotients = (left.conjugate() * product(matrix, right)).sum(-2).real / lengths
        return quotients - self._part.values

    def corrections(self) -> Any:
        """What values in single precision lost, which is much of a narrow gap, or None."""
        dtype = self._gaps.dtype
        return self._spread(self._errors.astype(dtype)) if dtype.char in NARROW_TYPES else None

    def _uncertainties(self, side: int) -> Any:
        """How far rounding may have moved each value.

        A bound relative to the largest would join the small values of a graded matrix, which are
        often accurate.
        """
        values = self._part.values
        matrix, left, right = self._in_double
        summed = (abs(left) * product(abs(matrix), abs(right))).sum(-2)
        return (
            2 * abs(self._errors)
            + rounding_level(summed.dtype, side) * summed
            + SAFETY * tolerances(values.dtype).epsilon * abs(values)
        )

    def ties(self) -> Any:
        """Links where rounding alone can explain the gap."""
        side = max(self._a.shape[-2:])
        is_tie = self._gaps <= rounding_level(self._gaps.dtype, side) * self._part.top()
        if (is_tie & (self._gaps > 0)).any():
            errors = self._uncertainties(side)
            before, after = either_side(errors, self._gaps)
            is_tie &= self._gaps <= before + after
        return self._links(is_tie)

    def noisy(
        self, cotangents: Sequence[Any], quotients: Terms, *, is_nested: bool
    ) -> tuple[Any, Any]:
        """Links where dividing by the gap would miss the fine tolerance, and the rough one.

        Unless the loss depends on the basis, a numerator nearly cancels at a narrow gap, and what
        is left of it is mostly the rounding error of the cotangents.
        """
        xp, gaps = self._xp, in_double(self._gaps)
        epsilon, fine, rough = tolerances(self._gaps.dtype)
        count = self._part.values.shape[-1]
        cotangents = [self._pick(g) for g in cotangents]
        to_values = cotangents[self._part.values_at]
        size = sum(largest(self._pick(q))[:, None] for q in quotients.values())
        weights = sum(
            abs(g[..., :count]).max(-2) for g in self._part.columns(cotangents) if g is not None
        )
        error = epsilon * in_double(larger_side(weights, gaps))
        magnitudes = larger_side(self._part.values, gaps)
        if to_values is not None:
            size = size + abs(to_values).max(-1, keepdims=True)
        if is_nested:
            # A second derivative divides by the gap again.
            error = error * magnitudes / xp.where(gaps > 0, gaps, np.inf)
        elif to_values is not None:
            # A function of the values is only as accurate as they are, even where it is small.
            error = error + epsilon * magnitudes * size
        is_close = gaps <= rough * reach(self._part)
        is_lost = is_close & (error > rough * size * gaps)
        return self._links(is_close & (error > fine * size * gaps)), self._links(is_lost)
