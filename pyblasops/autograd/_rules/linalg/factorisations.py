"""The factorisations into triangles: Cholesky, LU and QR.

The rules follow Murray, "Differentiation of the Cholesky decomposition" (2016), and Seeger and
others, "Auto-differentiating linear algebra" (2017).
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import pyblasops
from pyblasops.autograd._engine.backend import (
    DOUBLE,
    INPUT,
    linalg,
    namespace,
    precision_keyword,
    precision_of,
)
from pyblasops.autograd._engine.replay import Replay
from pyblasops.autograd._engine.tape import (
    Backward,
    Function,
    NeedsReplay,
    Recorded,
    Sources,
    first_recorded,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import replaced, zero_where_failed
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import (
    adjoint,
    concatenate,
    diagonal_matrices,
    from_lower,
    identity_where,
    lower_mask,
    tril,
    triu,
)

from .given_factors import Factors, row_order, solve_triangular, take_rows
from .refusals import refuse, refuse_if_used, rounding_level
from .solvers import plain_lu_factor
from .spectral.bases import depends_on_complement_basis, fold_complement

_CHOLESKY_IN_BLOCKS_FROM = 128
_CHOLESKY_BLOCKS = 4

_plain_qr = linalg("qr")

_DEFICIENT = "the matrix is rank-deficient in its first {0} columns, so Q and R have no gradient"
_ARBITRARY = (
    "the columns of Q after the first {0} are arbitrary, so only the space that they span has a "
    'gradient; leave them out of the loss, or pass mode="reduced"'
)


def _times_inverse_adjoint(x: Any, upper: Any, precision: str) -> Any:
    """`x @ inv(upper)ᴴ`."""
    return adjoint(
        solve_triangular(upper, adjoint(x), lower=False, errors="nan", precision=precision)
    )


def _large_cholesky_cotangent(r: Any, g: Any, precision: str) -> Any:
    """The same rule for plain host arrays, in one buffer and with a third of the product."""
    side = r.shape[-1]
    step = -(-side // _CHOLESKY_BLOCKS)
    middle = np.empty(g.shape, g.dtype)
    for start in range(0, side, step):
        rows, stop = slice(start, start + step), start + step
        strip = middle[..., rows, :stop]
        pyblasops.addmm(0, r[..., rows, start:], g[..., start:, :stop], alpha=0.5, out=strip)
        middle[..., :start, rows] = adjoint(strip[..., :start])
        strip[..., start:] = from_lower(strip[..., start:])
    keywords: Any = {"lower": False, "errors": "nan", **precision_keyword(precision)}
    half = pyblasops.solve_triangular(r, middle, **keywords)
    return pyblasops.solve_triangular(r, adjoint(half), out=middle, **keywords)


def _cholesky_rule(sources: Sources, factor: Any, a: Any, upper: bool, **keywords: Any) -> Backward:
    precision = precision_of(keywords)

    def backward(g: Any) -> tuple[Any]:
        r, g = (factor, adjoint(g)) if upper else (adjoint(factor), g)
        if type(r) is type(g) is np.ndarray and r.shape[-1] >= _CHOLESKY_IN_BLOCKS_FROM:
            return (zero_where_failed(_large_cholesky_cotangent(r, g, precision), factor),)
        middle = from_lower(product(r, g)) * 0.5
        half = adjoint(_times_inverse_adjoint(middle, r, precision))
        return (zero_where_failed(_times_inverse_adjoint(half, r, precision), factor),)

    return backward


_cholesky = primitive("cholesky", linalg("cholesky"), _cholesky_rule)


@documented_linalg()
def cholesky(
    a: Any,
    /,
    *,
    upper: bool = False,
    out: Any = None,
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.cholesky`, differentiable.

    The gradient is Hermitian, although only one triangle is read.

    Examples
    --------
    >>> ag.grad(lambda a: ag.cholesky(a)[1, 0])(np.eye(2))
    array([[0. , 0.5],
           [0.5, 0. ]])
    """
    return _cholesky(a, upper=upper, out=out, errors=errors, **precision_keyword(precision))


def _lu_cotangent(lu: Any, g: Any, precision: str) -> Any:
    """The cotangent of `L @ U`, from that of the two factors packed in one matrix."""
    rows, columns = lu.shape[-2:]
    k = min(rows, columns)
    square, to_square = lu[..., :k, :k], g[..., :k, :k]

    def solve_lower_adjoint(x: Any) -> Any:
        return solve_triangular(
            square, x, lower=True, trans="C", unit_diagonal=True, precision=precision
        )

    middle = where(
        lower_mask(square, -1),
        to_square + product(adjoint(tril(square, -1)), tril(to_square, -1)),
        product(triu(to_square), adjoint(triu(square))),
    )
    if rows > k:
        middle = middle - triu(product(adjoint(lu[..., k:, :]), g[..., k:, :]))
        return _times_inverse_adjoint(
            concatenate([solve_lower_adjoint(middle), g[..., k:, :]], -2), square, precision
        )
    if columns > k:
        middle = middle - tril(product(g[..., k:], adjoint(lu[..., k:])), -1)
    return solve_lower_adjoint(
        concatenate([_times_inverse_adjoint(middle, square, precision), g[..., k:]], -1)
    )


def _refusing_deficient(
    operation: str, is_deficient: Any, cause: str, result: Any, backward: Function
) -> Backward | NeedsReplay:
    """A backward pass that refuses the deficient matrices if the loss uses them, else gives 0.

    `backward(cotangents, regularise)` must apply `regularise` to the triangle that it divides
    by. That replaces the triangles of the deficient matrices with the identity.
    """
    if not is_deficient.any():
        return lambda cotangents: (backward(cotangents, lambda triangle: triangle),)

    def without_deficient(cotangents: list[Any], replay: Replay | None) -> tuple[Any]:
        refuse_if_used(operation, is_deficient, cause, result, replay)
        to_a = backward(cotangents, functools.partial(identity_where, is_deficient))
        return (replaced(to_a, is_deficient[..., None, None], 0),)

    return NeedsReplay(without_deficient)


def _lu_factor_rule(
    sources: Sources, result: Any, a: Any, **keywords: Any
) -> Backward | NeedsReplay:
    lu, pivots = result

    def backward(cotangents: list[Any], regularise: Function) -> Any:
        to_product = _lu_cotangent(regularise(lu), cotangents[0], precision_of(keywords))
        order = row_order(pivots, lu.shape[-2])
        return zero_where_failed(take_rows(to_product, order.argsort(-1)), lu)

    is_singular = (plain(lu).diagonal(0, -2, -1) == 0).any(-1)
    cause = "the matrix is singular, so its factors have no gradient"
    return _refusing_deficient("lu_factor", is_singular, cause, result, backward)


_lu_factor = primitive("lu_factor", plain_lu_factor, _lu_factor_rule)


@documented_linalg("if the loss uses the factors of a singular matrix")
def lu_factor(a: Any, *, precision: str = INPUT) -> Any:
    """`pyblasops.lu_factor`, differentiable in the factors.

    The pivots are a plain array, and are held constant.

    Examples
    --------
    >>> ag.grad(lambda a: ag.lu_factor(a)[0][1, 1])(np.array([[2.0, 1.0], [1.0, 3.0]]))
    array([[ 0.25, -0.5 ],
           [-0.5 ,  1.  ]])
    """
    if not isinstance(a, Recorded):
        return _lu_factor(a, **precision_keyword(precision))
    factors = Factors(_lu_factor(a, **precision_keyword(precision)))
    factors.matrix, factors.source = a._frozen(), factors[0]._source
    return factors


def _qr_cotangent(q: Any, r: Any, to_q: Any, to_r: Any, precision: str) -> Any:
    """The cotangent of `q @ r`, from those of its reduced factors, of which one may be None."""
    k = q.shape[-1]
    square = r[..., :k]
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
    leading = _times_inverse_adjoint(leading if to_q is None else leading + to_q, square, precision)
    if r.shape[-1] == k:
        return leading
    if is_wide:
        return concatenate([leading, product(q, to_r[..., k:])], -1)
    return concatenate([leading, namespace(plain(r)).zeros(r[..., k:].shape, r.dtype)], -1)


def _is_rank_deficient(r: Any, rows: int) -> Any:
    """Whether a diagonal element of R is only rounding error, for the size of its column."""
    k = min(r.shape[-2:])
    sizes = abs(plain(r)[..., :k, :k])
    level = rounding_level(r.dtype, rows) * sizes.max(-2) if k else 0
    return (sizes.diagonal(0, -2, -1) <= level).any(-1)


def _qr_rule(sources: Sources, result: Any, a: Any, **keywords: Any) -> Backward | NeedsReplay:
    q, r = result
    k = min(a.shape[-2:])

    def backward(cotangents: list[Any], regularise: Function) -> Any:
        to_q, to_r = cotangents
        factors = q, regularise(r)
        if q.shape[-1] > k:
            failed = depends_on_complement_basis(q, to_q, k)
            if failed is not None:
                refuse("qr", failed, _ARBITRARY.format(k))
            to_q = fold_complement(q, to_q, k)
            to_r = None if to_r is None else to_r[..., :k, :]
            factors = q[..., :k], factors[1][..., :k, :]
        return zero_where_failed(_qr_cotangent(*factors, to_q, to_r, precision_of(keywords)), r)

    is_deficient = _is_rank_deficient(r, q.shape[-2])
    return _refusing_deficient("qr", is_deficient, _DEFICIENT.format(k), result, backward)


def _raw_qr_rule(sources: Sources, result: Any, a: Any, **keywords: Any) -> Backward:
    """The reflectors are the L of an LU of `I - Q` without pivoting, and tau the diagonal of U."""
    h, tau = result
    precision = precision_of(keywords)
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
        q, r = _qr(a, mode="reduced", **precision_keyword(precision))
        k = q.shape[-1]
        refuse("qr", _is_rank_deficient(r, rows), _DEFICIENT.format(k))
        packed, to_packed = h.swapaxes(-1, -2), to_h.swapaxes(-1, -2)
        difference = xp.eye(count, dtype=a.dtype) - q[..., :count, :count]
        upper = solve_triangular(
            packed[..., :count, :count],
            difference,
            lower=True,
            unit_diagonal=True,
            precision=precision,
        )
        embedding = xp.eye(rows, count, dtype=a.dtype)
        below = lower_mask(embedding, -1)
        to_upper = product(embedding, diagonal_matrices(to_tau[..., :count]))
        to_difference = _lu_cotangent(
            where(below, packed[..., :count], product(embedding, upper)),
            where(below, to_packed[..., :count], to_upper),
            precision,
        )
        to_q = -product(to_difference, xp.eye(count, k, dtype=a.dtype))
        return (_qr_cotangent(q, r, to_q, triu(to_packed[..., :k, :]), precision),)

    return backward


_qr = primitive("qr", _plain_qr, _qr_rule)
_raw_qr = primitive("qr", _plain_qr, _raw_qr_rule)


@documented_linalg(
    "if the loss uses the factors of a rank-deficient matrix or the basis of the extra columns of "
    'a complete Q, or if a column is already triangular in mode "raw"'
)
def qr(a: Any, mode: str = "reduced", *, precision: str = DOUBLE) -> Any:
    """`pyblasops.qr`, differentiable where the leading columns of `a` have full rank.

    The signs of R's diagonal are held constant.

    Examples
    --------
    >>> ag.grad(lambda a: abs(ag.qr(a).R[0, 0]))(np.array([[3.0], [4.0]]))
    array([[0.6],
           [0.8]])
    """
    if mode == "r" and first_recorded((a,)) is not None:
        return _qr(a, mode="reduced", **precision_keyword(precision))[1]
    return (_raw_qr if mode == "raw" else _qr)(a, mode=mode, **precision_keyword(precision))
