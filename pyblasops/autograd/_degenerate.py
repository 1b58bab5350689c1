"""Where a decomposition is not unique, and whether a loss still has a gradient there.

Within a cluster of equal eigenvalues or singular values, any basis is as good as another. A loss
that uses only the cluster's values, or only the space of its vectors, has a gradient that the
cotangents determine. One that uses both needs second derivatives of the loss, which no cotangent
holds, and one that depends on the basis has no gradient. Both are refused.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ._backend import namespace
from ._elementwise import where
from ._engine import Recorded, dense, plain
from ._indexing import carry, used_elements

_BOTH = (
    "the loss uses both the values and the vectors of a cluster of repeated {0}s, "
    "where their cotangents do not determine the gradient"
)
_BASIS = (
    "the loss depends on the basis chosen within a cluster of repeated {0}s, so it has no gradient"
)
_NULL_SPACE = (
    "the loss depends on the basis chosen for the null space of repeated zero singular values, "
    "so it has no gradient"
)
_PHASE = "the loss depends on the arbitrary phase of a complex vector, so it has no gradient"


def refuse(operation: str, failed: Any, cause: str) -> None:
    """Raise for the matrices of a stack that `failed` marks, if there are any."""
    if failed.any():
        indices = list(map(tuple, namespace(failed).argwhere(failed).tolist()))
        more = f" and {len(indices) - 1} more" if len(indices) > 1 else ""
        place = f" (at {indices[0]}{more})" if failed.ndim else ""
        error: Any = np.linalg.LinAlgError(f"{operation}: {cause}{place}")
        error.indices = indices
        raise error


@functools.cache
def _epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps)


def rounding_level(dtype: Any, side: int) -> float:
    """The relative difference up to which two results of a factorisation count as equal.

    It is 90 roundings in double precision but only 7 in single, where the true gaps of a large
    random matrix are not much wider, times the square root of the side.
    """
    return float(_epsilon(dtype) ** 0.875 * math.sqrt(side))


def leading_columns(operation: str, cotangent: Any, count: int, what: str, remedy: str) -> Any:
    """The cotangent of the columns that the matrix determines. The others' must be zero."""
    if cotangent is None or cotangent.shape[-1] == count:
        return cotangent
    cause = (
        f"the {what} after the first {count} are arbitrary, so they have no gradient; "
        f"leave them out of the loss, or pass {remedy}"
    )
    refuse(operation, (abs(plain(dense(cotangent))[..., count:]) > 0).any((-2, -1)), cause)
    return carry(cotangent, lambda x: x[..., :count])


def _largest(x: Any) -> Any:
    return abs(x).max((-2, -1), keepdims=True)


def _either(marks: Any) -> Any:
    return marks[..., None] | marks[..., None, :]


class Spectrum:
    """The values of one decomposition, with the cotangents of those and of its sets of vectors.

    `vectors` has a cotangent or None for each set, with one column per value: one set for an
    eigendecomposition, and U and V for an SVD, whose matrix has the given `sides`.
    """

    def __init__(
        self,
        operation: str,
        values: Any,
        to_values: Any,
        vectors: list[Any],
        sides: tuple[int, ...],
    ) -> None:
        self._operation = operation
        self._is_svd = len(vectors) == 2
        self._noun = "singular value" if self._is_svd else "eigenvalue"
        self._is_traced = isinstance(values, Recorded)
        self._to_values = to_values
        self._vectors = vectors
        self._sides = sides
        values = self._all_values = plain(values)
        self._xp = namespace(values)
        self._level = rounding_level(values.dtype, max(sides))
        self._loose = math.sqrt(_epsilon(values.dtype))

        # Most matrices have well separated values, and cost no more than this.
        if self._is_svd:
            top = values[..., :1]
            gaps = values.copy()
            gaps[..., :-1] -= values[..., 1:]
        else:
            top = self._xp.maximum(-values[..., :1], values[..., -1:])
            gaps = values[..., 1:] - values[..., :-1]
        is_close = gaps <= self._loose * top
        self._suspect = is_close.any(-1) if is_close.any() else None
        if self._suspect is not None:
            self._examine(values[self._suspect], top[self._suspect])

    def _refuse(self, marks: Any, cause: str) -> None:
        """Raise for the suspect matrices that have any mark."""
        if marks.any():
            failed = self._xp.zeros(self._all_values.shape[:-1], bool)
            failed[self._suspect] = marks.reshape(len(marks), -1).any(-1)
            refuse(self._operation, failed, cause.format(self._noun))

    def _examine(self, values: Any, top: Any) -> None:
        """Refuse what can be told from which elements were used and from the values' cotangent."""
        xp = self._xp
        self._values, self._top = values, top
        unused = xp.zeros(values.shape, bool)
        masks = [None if g is None else used_elements(g)[self._suspect] for g in self._vectors]
        columns = [unused if mask is None else mask.any(-2) for mask in masks]
        self._values_used = unused
        if self._to_values is not None:
            self._values_used = used_elements(self._to_values)[self._suspect]

        # The values are sorted, so a cluster is a run of equal neighbours.
        gaps = abs(values[:, 1:] - values[:, :-1])
        tied = gaps <= self._level * top
        for vectors_used in columns:
            both = self._values_used[:, 1:] | self._values_used[:, :-1]
            self._refuse(tied & both & (vectors_used[:, 1:] | vectors_used[:, :-1]), _BOTH)
        for mask in [self._values_used[:, None], *masks]:
            if mask is not None:
                self._refuse(tied & (mask[..., 1:] != mask[..., :-1]).any(-2), _BASIS)

        is_zero = self._is_zero = abs(values) <= self._level * top
        if self._to_values is not None:
            g = plain(dense(self._to_values))[self._suspect]
            self._refuse(tied & self._differs(g[:, 1:] - g[:, :-1], gaps, g), _BASIS)
            if self._is_svd:
                shares_null_space = self._sides[0] != self._sides[1] or is_zero.sum(-1) > 1
                is_kink = is_zero & self._differs(g, values, g)
                self._refuse(is_kink.any(-1) & shares_null_space, _NULL_SPACE)
        if self._is_svd:
            for side, vectors_used in zip(self._sides, columns, strict=True):
                if side > values.shape[-1]:
                    self._refuse(is_zero & vectors_used, _NULL_SPACE)
            if any(g is not None and g.dtype.kind == "c" for g in self._vectors):
                # A zero value ties with its own negative, whose vectors differ by a phase.
                self._refuse(is_zero & self._values_used & columns[0] & columns[1], _BOTH)

    def _differs(self, change: Any, distance: Any, g: Any) -> Any:
        """Whether a smooth loss cannot explain a change of `g` over such a tiny distance."""
        relative = distance / (self._top + (self._top == 0))
        return abs(change) > self._loose * abs(g).max(-1, keepdims=True) + relative / self._loose

    def _cotangent_size(self, chosen: Any) -> Any:
        sizes = [_largest(plain(dense(g))[chosen]) for g in self._vectors if g is not None]
        return functools.reduce(self._xp.maximum, sizes)

    def check_phases(self, turn: Any) -> None:
        """Refuse a loss that changes when the vectors of one value turn by a common phase."""
        if turn.dtype.kind == "c":
            # At a minimum of the loss the cotangents are all rounding error, hence the floor.
            drift = abs(plain(turn).diagonal(0, -2, -1)) - 16 * _epsilon(turn.dtype)
            if (drift > 0).any():
                limit = self._loose * self._cotangent_size(...)[..., 0]
                refuse(self._operation, (drift > limit).any(-1), _PHASE)

    def reciprocals(self, values: Any, turn: Any, *, of_sums: bool = False) -> Any:
        """`1 / (values[j] - values[i])` at [i, j], or of their sum, to multiply `turn` by.

        Where that is 0 / 0 and the loss has a gradient, the term is 0, and so is the factor.
        """
        xp = self._xp
        same = xp.eye(values.shape[-1], dtype=bool) & (not of_sums)
        dropped = same
        if self._suspect is not None:
            ours, top = self._values, self._top[..., None]
            distance = abs(ours[:, None] + (ours[..., None] if of_sums else -ours[..., None]))
            size = self._cotangent_size(self._suspect)
            strength = abs(plain(turn)[self._suspect])
            tied = (distance <= self._level * top) & ~same
            self._refuse(tied & (strength > self._loose * size), _NULL_SPACE if of_sums else _BASIS)
            if not self._is_traced:
                # Near a tie, dividing would only amplify the rounding error of a term that is 0.
                is_noise = (strength <= self._level * size) & ~_either(self._values_used)
                tied |= is_noise & (distance <= self._loose * top)
            dropped = xp.zeros(turn.shape, bool)
            dropped[self._suspect] = tied
            dropped |= same
        row, column = values[..., None, :], values[..., None]
        return 1.0 / where(dropped, np.inf, row + column if of_sums else row - column)

    def nonzero(self, values: Any) -> Any:
        """The values as divisors, with infinity for each zero, whose vectors are known unused."""
        if self._suspect is None:
            return values
        is_zero = self._xp.zeros(values.shape, bool)
        is_zero[self._suspect] = self._is_zero
        return where(is_zero, np.inf, values)
