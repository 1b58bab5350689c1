"""The generalised Hermitian problem as a standard one, by the Cholesky factor of `b`."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops.autograd._engine.tape import in_precision, plain
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.linalg.factorisations import cholesky
from pyblasops.autograd._rules.linalg.given_factors import solve_triangular
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import adjoint, as_hermitian, hermitian_part

from .signs import leading


class Pencil:
    """`matrix` has the eigenvalues of the problem, and `vectors` turns its eigenvectors."""

    def __init__(
        self, a: Any, b: Any, triangle: str, type: int, dtype: Any, errors: str, precision: str
    ) -> None:
        a, b = (in_precision(x.astype(dtype), precision) for x in (a, b))
        if triangle.upper() == "U":
            a, b = adjoint(a), adjoint(b)
        self._type, self._errors = type, errors
        self._factor = cholesky(b, errors=errors, precision="input")
        if type == 1:
            reduced = self._solve(adjoint(self._solve(as_hermitian(a), "N")), "N")
        else:
            reduced = product(adjoint(self._factor), product(as_hermitian(a), self._factor))
        self.matrix = hermitian_part(reduced)

    def _solve(self, b: Any, trans: str) -> Any:
        return solve_triangular(self._factor, b, lower=True, trans=trans, errors=self._errors)

    def vectors(self, standard: Any) -> Any:
        vectors = product(self._factor, standard) if self._type == 3 else self._solve(standard, "C")
        if not vectors.size:
            return vectors
        # The phase is arbitrary to the rule of eigh, so a constant one will do.
        pivots = where(leading(plain(vectors)), plain(vectors), 0).sum(-2, keepdims=True)
        with np.errstate(invalid="ignore"):
            return vectors * (abs(pivots) / pivots)
