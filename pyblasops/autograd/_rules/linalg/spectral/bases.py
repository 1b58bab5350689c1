"""The derivatives of the orthonormal bases in an eigendecomposition and in an SVD.

The rules follow Townsend, "Differentiating the singular value decomposition" (2016), and for
complex matrices Wan and Zhang, "Automatic differentiation for complex valued SVD" (2019). Each
`1 / (s[j]**2 - s[i]**2)` is split into partial fractions: nothing is squared, and the part that
stays finite at repeated values is kept. So each term of a rule is a numerator, which is linear in
the cotangents of the vectors, over one of three divisors, which are linear in the values.
"""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from pyblasops._operations.namesakes import plain_einsum
from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.short_axes import linear_in_last, multiply
from pyblasops.autograd._engine.tape import Function, Recorded, plain
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.linalg.refusals import SAFETY, largest, tolerances
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import adjoint, diagonal_matrices

# The numerators, or the quotients, by their divisor.
Terms: TypeAlias = dict[Function, Any]


@linear_in_last(1)
def differences(values: Any) -> Any:
    return values[..., None, :] - values[..., None]


@linear_in_last(1)
def sums(values: Any) -> Any:
    return values[..., None, :] + values[..., None]


def with_infinite_diagonal(divisors: Any) -> Any:
    """`divisors` must be a new array, which this may overwrite."""
    if type(divisors) is np.ndarray:
        plain_einsum("...ii->...i", divisors)[...] = np.inf
        return divisors
    return where(namespace(plain(divisors)).eye(divisors.shape[-1], dtype=bool), np.inf, divisors)


def as_row(values: Any) -> Any:
    """The values as a row, which scales or divides each column by its own."""
    return values[..., None, :]


@linear_in_last(2)
def skew_part(x: Any) -> Any:
    return (x - adjoint(x)) * 0.5


@linear_in_last(1)
def _rises(values: Any) -> Any:
    return values[..., 1:] - values[..., :-1]


@linear_in_last(1)
def _falls(values: Any) -> Any:
    """To the next value, and from the last to 0."""
    falls = values.copy()
    falls[..., :-1] -= values[..., 1:]
    return falls


def _overlap(basis: Any, cotangent: Any) -> Any:
    return product(basis.conjugate(), cotangent, transpose_a=True)


def fold_complement(basis: Any, cotangent: Any, count: int) -> Any:
    """A cotangent of the first `count` columns that stands for one of the whole square `basis`.

    The other columns span the complement of those, and so move only as those do.
    """
    if cotangent is None or cotangent.shape[-1] == count:
        return cotangent
    leading, rest = cotangent[..., :count], cotangent[..., count:]
    if not isinstance(rest, Recorded) and not rest.any():
        return leading
    return leading - product(basis[..., count:], _overlap(rest, basis[..., :count]))


def depends_on_complement_basis(basis: Any, cotangent: Any, count: int) -> Any:
    """The matrices whose loss changes as the columns after the first `count` mix, or None."""
    rest = None if cotangent is None else plain(cotangent)[..., count:]
    if rest is None or not rest.any():
        return None
    turn = 2 * skew_part(_overlap(plain(basis)[..., count:], rest))
    return largest(turn) > SAFETY * tolerances(turn.dtype).fine * largest(rest)


class Decomposition(abc.ABC):
    """The results of one call. Cotangents come in their order, with None for those not used."""

    noun: str
    values_at: int
    # Singular values descend, and the vectors of a zero are arbitrary, like those of a cluster.
    is_svd: bool

    def __init__(self, results: Sequence[Any]) -> None:
        self.results = results
        self.values = results[self.values_at]

    @staticmethod
    @abc.abstractmethod
    def columns(results: Sequence[Any]) -> list[Any]:
        """Each set of vectors among results or cotangents, as columns."""

    @abc.abstractmethod
    def with_columns(self, columns: Sequence[Any]) -> Decomposition:
        """The same values with other vectors."""

    @abc.abstractmethod
    def numerators(self, cotangents: Sequence[Any]) -> Terms:
        """The numerator for each divisor. It is empty if the loss used no vector."""

    @abc.abstractmethod
    def assemble(self, to_values: Any, quotients: Terms) -> Any:
        """The cotangent of the matrix."""

    def gaps(self) -> Any:
        """The distance from each value to the next, and from the last singular value to 0."""
        return (_falls if self.is_svd else _rises)(plain(self.values))

    def largest_value(self) -> Any:
        """The largest magnitude, along an axis of length 1."""
        values = plain(self.values)
        first, last = values[..., :1], values[..., -1:]
        return first if self.is_svd else namespace(values).maximum(-first, last)


class Eigen(Decomposition):
    noun, values_at, is_svd = "eigenvalue", 0, False

    @staticmethod
    def columns(results: Sequence[Any]) -> list[Any]:
        return [results[1]]

    def with_columns(self, columns: Sequence[Any]) -> Eigen:
        return Eigen((self.values, *columns))

    def numerators(self, cotangents: Sequence[Any]) -> Terms:
        if cotangents[1] is None:
            return {}
        return {differences: skew_part(_overlap(self.results[1], cotangents[1]))}

    def assemble(self, to_values: Any, quotients: Terms) -> Any:
        vectors = self.results[1]
        if not quotients:
            left = multiply(vectors, as_row(to_values))
        elif to_values is None:
            left = product(vectors, quotients[differences])
        else:
            left = product(vectors, quotients[differences] + diagonal_matrices(to_values))
        return product(left, vectors.conjugate(), transpose_b=True)


class Singular(Decomposition):
    noun, values_at, is_svd = "singular value", 1, True

    @staticmethod
    def columns(results: Sequence[Any]) -> list[Any]:
        return [results[0], None if results[2] is None else adjoint(results[2])]

    def with_columns(self, columns: Sequence[Any]) -> Singular:
        return Singular((columns[0], self.values, adjoint(columns[1])))

    def numerators(self, cotangents: Sequence[Any]) -> Terms:
        count = self.values.shape[-1]
        terms: Terms = {}
        sets = zip(self.columns(self.results), self.columns(cotangents), (1, -1), strict=True)
        for basis, g, sign in sets:
            if g is None:
                continue
            if basis.shape[-1] > count:
                basis, g = basis[..., :count], fold_complement(basis, g, count)
            along = _overlap(basis, g)
            turn = skew_part(along)
            if differences in terms:
                terms[differences], terms[sums] = terms[differences] + turn, terms[sums] - turn
            else:
                terms[differences], terms[sums] = turn, turn if sign > 0 else -turn
            if basis.shape[-2] > count:
                # What lies outside the span of the longer vectors, without their projector.
                terms[as_row] = g - product(basis, along)
        return terms

    def assemble(self, to_values: Any, quotients: Terms) -> Any:
        u, s, vh = self.results
        if u.shape[-1] != vh.shape[-2]:
            u, vh = u[..., : s.shape[-1]], vh[..., : s.shape[-1], :]
        if not quotients:
            return product(multiply(u, as_row(to_values)), vh)
        middle = quotients[differences] + quotients[sums]
        if to_values is not None:
            middle = middle + diagonal_matrices(to_values)
        if as_row not in quotients:
            return product(product(u, middle), vh)
        if u.shape[-2] > vh.shape[-1]:
            return product(product(u, middle) + quotients[as_row], vh)
        return product(u, product(middle, vh) + adjoint(quotients[as_row]))
