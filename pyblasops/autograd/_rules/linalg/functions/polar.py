"""The polar decomposition.

Where `A = U P` is tall or square, `U` turns by the skew matrix `Y` that solves
`P Y + Y P = Uᴴ dA - dAᴴ U`. That divides by sums of singular values, and never by their gaps.
"""

from __future__ import annotations

from typing import Any

from pyblasops.autograd._engine.backend import INPUT, linalg, precision_keyword
from pyblasops.autograd._engine.tape import Backward, Function, Sources, plain, primitive
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.linalg.refusals import excluding, rounding_level
from pyblasops.autograd._rules.linalg.solvers import solve
from pyblasops.autograd._rules.linalg.spectral.bases import skew_part, sums, with_infinite_diagonal
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import adjoint, hermitian_part

_plain_eigh = linalg("eigh")

_UNDEFINED = "the matrix is rank-deficient, or its nearest rotation is not unique"


class _Lyapunov:
    """Solves `P Y + Y P = C - Cᴴ` for one Hermitian `P`."""

    def __init__(self, p: Any, precision: str) -> None:
        self._p, self._precision = p, precision
        self._values, self._vectors = _plain_eigh(p, errors="nan", precision=precision)
        self._half_sums = sums(self._values / 2)
        if p.dtype.kind != "c":  # Then the diagonal of Y is 0, whatever the sums are.
            self._half_sums = with_infinite_diagonal(self._half_sums)

    def at(self, p: Any) -> _Lyapunov:
        """This solver, unless a replay has changed `p`."""
        return self if p is self._p or (p == self._p).all() else _Lyapunov(p, self._precision)

    def is_singular(self, is_square: bool) -> Any:
        """The matrices for which a divisor is only rounding error."""
        values = self._values
        is_single_zero_fine = is_square and self._p.dtype.kind != "c"
        least = values[..., :1] + values[..., 1:2] if is_single_zero_fine else values[..., :1]
        return (least <= rounding_level(values.dtype, values.shape[-1]) * values[..., -1:]).any(-1)

    def solve(self, c: Any) -> Any:
        vectors, conjugate = self._vectors, self._vectors.conjugate()
        turned = product(product(conjugate, c, transpose_a=True), vectors)
        middle = skew_part(turned) / self._half_sums
        return product(product(vectors, middle), conjugate, transpose_b=True)


def _turn_rule(sources: Sources, y: Any, p: Any, c: Any, solver: _Lyapunov) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        to_c = _turn(p, g, solver=solver)
        if sources[0] is None:
            return None, to_c
        return hermitian_part(product(to_c, y)), to_c

    return backward


_turn: Function = primitive("polar", lambda p, c, solver: solver.at(p).solve(c), _turn_rule)


def _polar_rule(sources: Sources, result: Any, a: Any, side: str, **keywords: Any) -> Any:
    u, p = result
    rows, columns = a.shape[-2:]
    precision = keywords.get("precision", "input")
    # The adjoint of a wide matrix is tall, and has the same factors in the other order.
    is_flipped = rows < columns or (rows == columns and side == "left")
    is_small = is_flipped == (side == "left")
    if is_flipped:
        a, u = adjoint(a), adjoint(u)
    small = p if is_small else hermitian_part(product(adjoint(u), a))
    solver = _Lyapunov(plain(small), precision)

    def backward(cotangents: list[Any], regularise: Function) -> tuple[Any]:
        to_u, to_p = cotangents
        matrix, basis, factor = regularise(a), regularise(u), regularise(small)
        to_u = adjoint(to_u) if is_flipped and to_u is not None else to_u
        direct = None
        if to_p is not None:  # p is the Hermitian part of uᴴ a, or of a uᴴ.
            to_p = hermitian_part(to_p)
            direct, through_u = (
                product(x, to_p) if is_small else product(to_p, x) for x in (basis, matrix)
            )
            to_u = through_u if to_u is None else to_u + through_u
        along = product(basis.conjugate(), to_u, transpose_a=True)
        to_a = product(basis, _turn(factor, along, solver=solver.at(plain(factor))))
        if rows != columns:
            outside = adjoint(to_u - product(basis, along))
            to_a = to_a + adjoint(solve(factor, outside, errors="nan", precision=precision))
        to_a = to_a if direct is None else to_a + direct
        return (adjoint(to_a) if is_flipped else to_a,)

    undefined = solver.is_singular(rows == columns)
    return excluding("polar", keywords["errors"], result, undefined, _UNDEFINED, backward)


_polar = primitive("polar", linalg("polar"), _polar_rule)


@documented_linalg("if the loss uses the factors of a matrix that does not determine `u`")
def polar(
    a: Any,
    side: str = "right",
    *,
    proper: bool = False,
    errors: str = "raise",
    precision: str = INPUT,
) -> Any:
    """`pyblasops.polar`, differentiable to any order, also at repeated singular values.

    A real square matrix may have one zero singular value. The sign of `det(u)` is held constant.

    Examples
    --------
    >>> ag.grad(lambda a: ag.polar(a)[0][0, 1])(np.eye(2)) + 0
    array([[ 0. ,  0.5],
           [-0.5,  0. ]])
    """
    return _polar(a, side=side, proper=proper, errors=errors, **precision_keyword(precision))
