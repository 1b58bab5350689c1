"""Which gaps between the values of a decomposition are too narrow to divide by.

A gap lies between a value and the next, or between the last singular value and 0. Marks on the
gaps are called links, and a run of linked values is a cluster. A tie is a gap that rounding alone
can explain, so that its two values count as equal.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import in_double, namespace
from pyblasops.autograd._engine.replay import is_loss_hidden
from pyblasops.autograd._engine.tape import NARROW_TYPES, Function, plain
from pyblasops.autograd._rules.linalg.refusals import SAFETY, largest, rounding_level, tolerances
from pyblasops.autograd._rules.products import product

from .bases import Decomposition, Terms


def value_scale(decomposition: Decomposition) -> Any:
    """The distance over which a function of the values may be expected to change.

    That is the largest value, but at least 1, because of functions such as `exp`.
    """
    largest_value = decomposition.largest_value()
    return namespace(largest_value).maximum(largest_value, 1)


def find_narrow_gaps(decomposition: Decomposition) -> Any:
    """A mark on each matrix that has a narrow gap, or None. Only those get the costly tests."""
    rough = tolerances(decomposition.values.dtype).rough
    gaps, values = decomposition.gaps(), plain(decomposition.values)
    if not gaps.size or gaps.min() > rough * np.maximum(abs(values).max(), 1):
        return None  # Most stacks pass this quicker test.
    is_close = gaps <= rough * value_scale(decomposition)
    return is_close.any(-1) if is_close.any() else None


def either_side(x: Any, gaps: Any) -> tuple[Any, Any]:
    """`x` has an entry for each value. Returns those before and after each gap; 0 past the end."""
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
    """Examines the matrices that have narrow gaps. Results cover the stack, with 0 for the rest."""

    def __init__(
        self, decomposition: Decomposition, has_narrow_gap: Any, a: Any, read: Function
    ) -> None:
        """`read(a)` is the matrix that was decomposed."""
        self._a, self._read = a, read
        self._has_narrow_gap = has_narrow_gap
        self._selected = type(decomposition)([self._select(x) for x in decomposition.results])
        self._gaps = self._selected.gaps()
        self._xp = namespace(self._gaps)
        self._sets = self._selected.columns(self._selected.results)

    def _select(self, x: Any) -> Any:
        return None if x is None else plain(x)[self._has_narrow_gap]

    def _to_whole_stack(self, x: Any) -> Any:
        whole = self._xp.zeros(self._has_narrow_gap.shape + x.shape[1:], x.dtype)
        whole[self._has_narrow_gap] = x
        return whole

    def _links(self, marks: Any) -> Any:
        left, right = self._sets[0], self._sets[-1]
        if self._selected.is_svd and left.dtype.kind != "c" and left.shape[-2] == right.shape[-2]:
            # The vectors of a single zero of a real square matrix are fixed up to sign, so the last
            # value is linked to 0 only if the one before is linked to it.
            marks[:, -1] &= marks[:, -2] if marks.shape[-1] > 1 else False
        return self._to_whole_stack(marks)

    @functools.cached_property
    def _in_double(self) -> tuple[Any, Any, Any]:
        """The matrices, and the left and right vectors of their values."""
        count = self._selected.values.shape[-1]
        left, right = (in_double(self._sets[i][..., :count]) for i in (0, -1))
        return in_double(self._read(self._select(self._a))), left, right

    @functools.cached_property
    def _errors(self) -> Any:
        """The error of each value, judged by its Rayleigh quotient, which is far more accurate."""
        matrix, left, right = self._in_double
        lengths = self._xp.sqrt((abs(left) ** 2).sum(-2) * (abs(right) ** 2).sum(-2))
        quotients = (left.conjugate() * product(matrix, right)).sum(-2).real / lengths
        return quotients - self._selected.values

    def corrections(self) -> Any:
        """The errors of values in single precision, which matter in a narrow gap. Else None."""
        dtype = self._gaps.dtype
        return (
            self._to_whole_stack(self._errors.astype(dtype)) if dtype.char in NARROW_TYPES else None
        )

    def _uncertainties(self, side: int) -> Any:
        """How far rounding may have moved each value.

        A bound relative to the largest would join the small values of a graded matrix, which are
        often accurate.
        """
        values = self._selected.values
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
        is_tie = (
            self._gaps <= rounding_level(self._gaps.dtype, side) * self._selected.largest_value()
        )
        if (is_tie & (self._gaps > 0)).any():
            errors = self._uncertainties(side)
            before, after = either_side(errors, self._gaps)
            is_tie &= self._gaps <= before + after
        return self._links(is_tie)

    def noisy_links(
        self, cotangents: Sequence[Any], quotients: Terms, *, is_nested: bool
    ) -> tuple[Any, Any]:
        """Two sets of links: where dividing by the gap misses the fine tolerance, and the rough.

        Unless the loss depends on the basis, a numerator nearly cancels at a narrow gap, and what
        is left of it is mostly the rounding error of the cotangents.
        """
        xp, gaps = self._xp, in_double(self._gaps)
        epsilon, fine, rough = tolerances(self._gaps.dtype)
        count = self._selected.values.shape[-1]
        cotangents = [self._select(g) for g in cotangents]
        to_values = cotangents[self._selected.values_at]
        size = sum(largest(self._select(q))[:, None] for q in quotients.values())
        weights = sum(
            abs(g[..., :count]).max(-2) for g in self._selected.columns(cotangents) if g is not None
        )
        error = epsilon * in_double(larger_side(weights, gaps))
        magnitudes = larger_side(self._selected.values, gaps)
        if to_values is not None:
            size = size + abs(to_values).max(-1, keepdims=True)
        if is_nested:
            # A second derivative divides by the gap again.
            error = error * magnitudes / xp.where(gaps > 0, gaps, np.inf)
        elif to_values is not None or is_loss_hidden.get():
            # A function of the values is only as accurate as they are, even where it is small.
            error = error + epsilon * magnitudes * size
        is_close = gaps <= rough * value_scale(self._selected)
        is_swamped = is_close & (error > rough * size * gaps)
        return self._links(is_close & (error > fine * size * gaps)), self._links(is_swamped)
