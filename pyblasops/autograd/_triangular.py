"""The factorisations into triangles: Cholesky, LU and QR.

The rules follow Murray, "Differentiation of the Cholesky decomposition" (2016), and Seeger and
others, "Auto-differentiating linear algebra" (2017).
"""

from __future__ import annotations

from typing import Any

from ._backend import linalg, namespace
from ._degenerate import leading_columns, refuse, rounding_level
from ._elementwise import where
from ._engine import Backward, Recorded, Sources, first_recorded, plain, primitive
from ._products import product
from ._rearranging import (
    adjoint,
    concatenate,
    diagonal_matrices,
    from_lower,
    lower_mask,
    tril,
    triu,
)
from ._solvers import Factors, plain_lu_factor, row_order, solve_triangular, take_rows

_plain_qr = linalg("qr")


def _times_inverse_adjoint(x: Any, upper: Any) -> Any:
    """`x @ inv(upper)ᴴ`."""
    return adjoint(solve_triangular(upper, adjoint(x), lower=False, errors="nan"))


def _cholesky_rule(sources: Sources, factor: Any, a: Any, upper: bool, **_: Any) -> Backward:
    def backward(g: Any) -> tuple[Any]:
        r, g = (factor, adjoint(g)) if upper else (adjoint(factor), g)
        middle = from_lower(product(r, g)) * 0.5
        return (_times_inverse_adjoint(adjoint(_times_inverse_adjoint(middle, r)), r),)

    return backward


_cholesky = primitive("cholesky", linalg("cholesky"), _cholesky_rule)


def cholesky(a: Any, /, *, upper: bool = False, out: Any = None, errors: str = "raise") -> Any:
    """`pyblasops.cholesky`, differentiable. The gradient is Hermitian."""
    return _cholesky(a, upper=upper, out=out, errors=errors)


def _lu_cotangent(lu: Any, g: Any) -> Any:
    """The cotangent of `L @ U`, from that of the two factors packed in one matrix."""
    rows, columns = lu.shape[-2:]
    k = min(rows, columns)
    square, to_square = lu[..., :k, :k], g[..., :k, :k]

    def solve_lower_adjoint(x: Any) -> Any:
        return solve_triangular(square, x, lower=True, trans="C", unit_diagonal=True)

    middle = where(
        lower_mask(square, -1),
        to_square + product(adjoint(tril(square, -1)), tril(to_square, -1)),
        product(triu(to_square), adjoint(triu(square))),
    )
    if rows > k:
        middle = middle - triu(product(adjoint(lu[..., k:, :]), g[..., k:, :]))
        return _times_inverse_adjoint(
            concatenate([solve_lower_adjoint(middle), g[..., k:, :]], -2), square
        )
    if columns > k:
        middle = middle - tril(product(g[..., k:], adjoint(lu[..., k:])), -1)
    return solve_lower_adjoint(
        concatenate([_times_inverse_adjoint(middle, square), g[..., k:]], -1)
    )


def _refuse_small_pivots(operation: str, triangle: Any, level: Any, cause: str) -> None:
    refuse(operation, (abs(plain(triangle).diagonal(0, -2, -1)) <= level).any(-1), cause)


def _lu_factor_rule(sources: Sources, result: Any, a: Any) -> Backward:
    lu, pivots = result

    def backward(cotangents: list[Any]) -> tuple[Any]:
        cause = "the matrix is singular, so its factors have no gradient"
        _refuse_small_pivots("lu_factor", lu, 0, cause)
        order = row_order(pivots, lu.shape[-2])
        return (take_rows(_lu_cotangent(lu, cotangents[0]), order.argsort(-1)),)

    return backward


_lu_factor = primitive("lu_factor", plain_lu_factor, _lu_factor_rule)


def lu_factor(a: Any) -> Any:
    """`pyblasops.lu_factor`, differentiable in the factors. The pivots are a plain array."""
    if not isinstance(a, Recorded):
        return _lu_factor(a)
    factors = Factors(_lu_factor(a))
    factors.matrix = a
    return factors


def _qr_cotangent(q: Any, r: Any, to_q: Any, to_r: Any) -> Any:
    """The cotangent of `q @ r`, from those of its reduced factors, of which one may be None."""
    k = q.shape[-1]
    square = r[..., :k]
    if k:
        column_sizes = abs(plain(square)).max(-2)
        cause = (
            f"the matrix is rank-deficient in its first {k} columns, so Q and R have no gradient"
        )
        _refuse_small_pivots(
            "qr", square, rounding_level(r.dtype, q.shape[-2]) * column_sizes, cause
        )

    middle = None if to_r is None else product(to_r, adjoint(r))
    if to_q is not None:
        turn = product(adjoint(q), to_q)
        middle = -turn if middle is None else middle - turn
    is_wide = to_r is not None and r.shape[-1] > k
    if is_wide:
        # The columns beyond the square are q @ r[..., k:], and pass their cotangent on to q.
        beyond = product(r[..., k:], adjoint(to_r[..., k:]))
        middle = middle - beyond - adjoint(beyond)
    # from_lower reads only the upper triangle of middle, where to_r's lower one has no effect.
    mirrored = from_lower(adjoint(middle))
    leading = product(q, mirrored + beyond if is_wide else mirrored)
    leading = _times_inverse_adjoint(leading if to_q is None else leading + to_q, square)
    if r.shape[-1] == k:
        return leading
    if is_wide:
        return concatenate([leading, product(q, to_r[..., k:])], -1)
    return concatenate([leading, namespace(plain(r)).zeros(r[..., k:].shape, r.dtype)], -1)


def _qr_rule(sources: Sources, result: Any, a: Any, mode: str) -> Backward:
    q, r = result
    k = min(a.shape[-2:])

    def backward(cotangents: list[Any]) -> tuple[Any]:
        to_q, to_r = cotangents
        if q.shape[-1] == k:
            return (_qr_cotangent(q, r, to_q, to_r),)
        to_q = leading_columns("qr", to_q, k, "columns of Q", 'mode="reduced"')
        to_r = None if to_r is None else to_r[..., :k, :]
        return (_qr_cotangent(q[..., :k], r[..., :k, :], to_q, to_r),)

    return backward


def _raw_qr_rule(sources: Sources, result: Any, a: Any, mode: str) -> Backward:
    """The reflectors are the L of an LU of `I - Q` without pivoting, and tau the diagonal of U."""
    h, tau = result
    rows, columns = a.shape[-2:]
    # A real matrix with no row below its last pivot needs no last reflector.
    count = min(rows - (a.dtype.kind != "c" and rows > 0), columns)

    def backward(cotangents: list[Any]) -> tuple[Any]:
        xp = namespace(plain(a))
        to_h, to_tau = (
            xp.zeros(x.shape, x.dtype) if g is None else g
            for x, g in zip(result, cotangents, strict=True)
        )
        cause = "a column is already triangular, where the reflectors are discontinuous"
        refuse("qr", (plain(tau)[..., :count] == 0).any(-1), cause)
        q, r = _qr(a, mode="reduced")
        k = q.shape[-1]
        packed, to_packed = h.swapaxes(-1, -2), to_h.swapaxes(-1, -2)
        difference = xp.eye(count, dtype=a.dtype) - q[..., :count, :count]
        upper = solve_triangular(
            packed[..., :count, :count], difference, lower=True, unit_diagonal=True
        )
        lift = xp.eye(rows, count, dtype=a.dtype)
        below = lower_mask(lift, -1)
        to_upper = product(lift, diagonal_matrices(to_tau[..., :count]))
        to_difference = _lu_cotangent(
            where(below, packed[..., :count], product(lift, upper)),
            where(below, to_packed[..., :count], to_upper),
        )
        to_q = -product(to_difference, xp.eye(count, k, dtype=a.dtype))
        return (_qr_cotangent(q, r, to_q, triu(to_packed[..., :k, :])),)

    return backward


_qr = primitive("qr", _plain_qr, _qr_rule)
_raw_qr = primitive("qr", _plain_qr, _raw_qr_rule)


def qr(a: Any, mode: str = "reduced") -> Any:
    """`pyblasops.qr`, differentiable where the leading columns of `a` have full rank."""
    if mode == "r" and first_recorded((a,)) is not None:
        return _qr(a, mode="reduced")[1]
    return (_raw_qr if mode == "raw" else _qr)(a, mode=mode)
