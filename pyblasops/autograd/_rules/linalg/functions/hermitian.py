"""Derivatives of any order of `A**t @ log(A)**logs`, for a Hermitian positive definite `A`.

In the basis of the eigenvectors, the derivative of order k is a contraction of its k directions
with the divided differences of the eigenvalues (Daleckii and Krein). Nothing divides by a gap, and
any basis of a repeated value gives the same. The derivative's inner product with a cotangent is
symmetric in that cotangent and the directions, so its own gradients are derivatives again.
"""

from __future__ import annotations

import itertools
import string
from typing import Any

from pyblasops.autograd._engine.backend import in_double, linalg, namespace
from pyblasops.autograd._engine.tape import Backward, Sources, plain, primitive
from pyblasops.autograd._rules.linalg.refusals import is_singular, rounding_level
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import from_lower, hermitian_part

from .divided_differences import divided_differences

# More divided differences than this are made a few rows at a time, and are not kept.
_MOST_DIFFERENCES = 1 << 22

_plain_eigh = linalg("eigh")
_plain_einsum = linalg("einsum")


class Spectrum:
    """The eigenvectors and divided differences that all derivatives at one `a` and `t` share."""

    def __init__(self, a: Any, t: Any, precision: str) -> None:
        self.a, self.t, self._precision = a, t, precision
        values, self._vectors = _plain_eigh(a, errors="nan", precision=precision)
        self._values = in_double(values)
        self._differences: dict[tuple[int, int], Any] = {}

    def at(self, a: Any, t: Any) -> Spectrum:
        """This spectrum, unless a replay has changed the operands."""
        pairs = (a, self.a), (t, self.t)
        is_same = all(x is y or namespace(x).all(x == y) for x, y in pairs)
        return self if is_same else Spectrum(a, t, self._precision)

    def is_singular(self, within_rounding: bool) -> Any:
        """The matrices whose least eigenvalue is not positive or, if asked, may be a rounded 0."""
        least, largest = self._values[..., :1], self._values[..., -1:]
        marks = (least <= 0).any(-1)
        level = rounding_level(self._vectors.dtype, self.a.shape[-1])
        if within_rounding and (least <= level * largest).any():
            marks = marks | is_singular(from_lower(self.a))
        return marks

    def _differences_of(self, logs: int, order: int, rows: range) -> Any:
        found = self._differences.get((logs, order))
        if found is None:
            t = in_double(self.t) if hasattr(self.t, "dtype") else self.t
            found = divided_differences(self._values, t, logs, order, rows)
            found = found.astype(self._vectors.real.dtype, order="C", copy=False)
            if len(rows) == self.a.shape[-1]:
                self._differences[logs, order] = found
        return found

    def _contract(self, logs: int, directions: list[Any]) -> Any:
        """The sum over the orders of the directions, of which half are adjoints of the others."""
        order, side = len(directions), self.a.shape[-1]
        letters = string.ascii_lowercase[: order + 1]
        terms = ",".join(f"...{letters[i : i + 2]}" for i in range(order))
        subscripts = f"...{letters},{terms}->...{letters[0]}{letters[-1]}"
        step = max(_MOST_DIFFERENCES // (self._values.size * side ** (order - 1)), 1)
        slabs = []
        for start in range(0, side, step):
            differences = self._differences_of(logs, order, range(side)[start : start + step])
            parts = [
                _plain_einsum(
                    subscripts,
                    differences,
                    directions[first][..., start : start + step, :],
                    *(directions[i] for i in rest),
                )
                for first, *rest in itertools.permutations(range(order))
                if first < rest[-1]
            ]
            slabs.append(sum(parts[1:], parts[0]))
        half = slabs[0] if len(slabs) == 1 else namespace(slabs[0]).concatenate(slabs, -2)
        return 2 * hermitian_part(half)

    def derivative(self, logs: int, directions: tuple[Any, ...]) -> Any:
        """In the Hermitian parts of the directions."""
        vectors, rows = self._vectors, range(self.a.shape[-1])
        if not vectors.size:
            return vectors
        conjugate = vectors.conjugate()
        turned = [
            hermitian_part(product(product(conjugate, x, transpose_a=True), vectors))
            for x in directions
        ]
        if not turned:
            left = vectors * self._differences_of(logs, 0, rows)[..., None, :]
        elif len(turned) == 1:
            left = product(vectors, self._differences_of(logs, 1, rows) * turned[0])
        else:
            left = product(vectors, self._contract(logs, turned))
        return product(left, conjugate, transpose_b=True)


def cotangents(
    sources: Sources, g: Any, a: Any, t: Any, *directions: Any, spectrum: Spectrum, logs: int
) -> list[Any]:
    """Those of `a`, `t` and the directions, from that of the derivative in those directions."""
    spectrum = spectrum.at(plain(a), plain(t))
    to_a = sources[0] and _derivative(a, t, *directions, g, spectrum=spectrum, logs=logs)
    to_t = None
    if sources[1]:
        by_t = _derivative(a, t, *directions, spectrum=spectrum, logs=logs + 1)
        to_t = (g * by_t.conjugate()).real.sum((-2, -1))
    to_directions = [
        source
        and _derivative(
            a, t, *directions[:i], g, *directions[i + 1 :], spectrum=spectrum, logs=logs
        )
        for i, source in enumerate(sources[2:])
    ]
    return [to_a, to_t, *to_directions]


def _derivative_rule(sources: Sources, result: Any, *operands: Any, **keywords: Any) -> Backward:
    return lambda g: cotangents(sources, g, *operands, **keywords)


_derivative = primitive(
    "powm",
    lambda a, t, *directions, spectrum, logs: spectrum.at(a, t).derivative(logs, directions),
    _derivative_rule,
)
