"""Determinants. The gradient of `det` is the matrix of cofactors, which a singular matrix has too.

Stewart, "On the adjugate matrix" (1998), shows that `det(a) * inv(a)` is accurate however near
singular `a` is, provided that both come from the same factorisation.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import (
    DOUBLE,
    linalg,
    namespace,
    precision_keyword,
    precision_of,
)
from pyblasops.autograd._engine.replay import Replay
from pyblasops.autograd._engine.short_axes import multiply
from pyblasops.autograd._engine.tape import (
    Backward,
    NeedsReplay,
    Recorded,
    Sources,
    in_precision,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import Shared, finite, replaced, zero_where_failed
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.magnitudes import length
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import (
    adjoint,
    diagonal,
    diagonal_matrices,
    identity_where,
    trace,
)

from .refusals import refuse_if_used
from .solvers import inv, plain_lu_factor, plain_lu_solve

_plain_det = linalg("det")
_plain_svd = linalg("svd")


def _from_svd(a: Any, left_out: int) -> tuple[Any, Any, Any]:
    """`U`, `Vh`, and `det(U @ Vh)` times products of singular values.

    Each product leaves out one value, or with `left_out=2` a pair, and there is one for each.
    The products go through logarithms, because a part of one may overflow where the whole does not.
    """
    xp = namespace(a)
    u, s, vh = _plain_svd(a, errors="nan")
    is_zero = (s == 0).astype(int)
    remaining = []
    for terms in (xp.log(s.astype(float) + is_zero), is_zero):
        rest = terms.sum(-1, keepdims=True) - terms
        remaining.append(rest if left_out == 1 else rest[..., None] - terms[..., None, :])
    logs, zeros = remaining
    if left_out == 2:
        zeros = xp.where(xp.eye(s.shape[-1], dtype=bool), 1, zeros)
    products = xp.exp(xp.where(zeros > 0, -np.inf, logs)).astype(s.dtype)
    phase = _plain_det(product(u, vh))
    return u, vh, products * phase.reshape(phase.shape + (1,) * left_out)


def _in_range(x: Any) -> Any:
    limits, size = np.finfo(x.dtype), abs(x)
    return (size >= limits.tiny) & (size <= limits.max)


def _compute_cofactors(a: Any, precision: str) -> Any:
    a = in_precision(a, precision)
    xp = namespace(a)
    side = a.shape[-1]
    lu, pivots = plain_lu_factor(a)
    if side == 0:
        return lu
    inverse = plain_lu_solve((lu, pivots), xp.eye(side, dtype=a.dtype), 1, errors="nan")
    terms = lu.diagonal(0, -2, -1)
    terms = xp.where(pivots == xp.arange(side), terms, -terms)
    with np.errstate(all="ignore"):
        partial = terms.cumprod(-1)
        determinant = partial[..., -1]
        if not _in_range(partial).all():
            # The cofactors may be in range although the determinant, or a part of it, is not.
            sizes = abs(terms)
            root = xp.exp(xp.log(sizes.astype(float)).sum(-1) / 2).astype(sizes.dtype)
            inverse *= root[..., None, None]
            determinant = (terms / sizes).prod(-1) * root
        cofactors = inverse * determinant[..., None, None]
    is_finite = xp.isfinite(cofactors)
    if not is_finite.all():
        failed = ~is_finite.all((-2, -1))
        u, vh, products = _from_svd(a[failed], 1)
        cofactors[failed] = product(u.conjugate() * products[:, None], vh.conjugate())
    return cofactors


def _is_well_conditioned(a: Any, cofactors: Any) -> bool:
    """Whether the second derivative, written with the inverse, keeps most of its digits."""
    determinant = _plain_det(a)
    size, cofactor_size = (length(x, axis=(-2, -1), keepdims=False) for x in (a, cofactors))
    with np.errstate(all="ignore"):
        # The product of two Frobenius norms is at least the side.
        condition = cofactor_size / abs(determinant) * size / max(a.shape[-1], 1)
    return bool(((condition < np.finfo(a.dtype).eps ** -0.25) & _in_range(determinant)).all())


def _cofactors_rule(sources: Sources, cofactors: Any, a: Any, precision: str) -> Backward:
    # A Hessian makes many passes, which share these.
    @Shared
    def inverse() -> Any:
        is_usable = _is_well_conditioned(plain(a), plain(cofactors))
        return inv(a, precision=precision) if is_usable else None

    pair_products = Shared(lambda: _from_svd(in_precision(a, precision), 2))

    def backward(g: Any) -> tuple[Any]:
        # The Hessian of det is symmetric, so this is the cofactors' change in that direction.
        direction = g.conjugate()
        if inverse() is not None:
            ratio = product(inverse(), direction)
            scale = trace(ratio, 0, -2, -1)[..., None, None]
            swapped = product(cofactors, ratio, transpose_b=True)
            return ((multiply(cofactors, scale) - swapped).conjugate(),)
        if isinstance(a, Recorded):
            raise np.linalg.LinAlgError(
                "det: third derivatives are not available at a singular or ill-conditioned matrix"
            )
        u, vh, products = pair_products()
        turned = product(product(adjoint(u), direction), adjoint(vh))
        along = product(products, diagonal(turned, 0, -2, -1)[..., None])[..., 0]
        change = diagonal_matrices(along) - products * turned.swapaxes(-1, -2)
        return (product(product(u, change.conjugate()), vh),)

    return backward


def _det_rule(sources: Sources, result: Any, a: Any, **keywords: Any) -> Backward:
    cofactors = Shared(lambda: _cofactors(finite(a), precision=precision_of(keywords)))
    return lambda g: (multiply(g[..., None, None], cofactors().conjugate()),)


def _slogdet_rule(sources: Sources, result: Any, a: Any, **keywords: Any) -> Backward | NeedsReplay:
    sign = result[0]
    is_singular = plain(sign) == 0
    has_singular = bool(is_singular.any() if is_singular.ndim else is_singular)

    def backward(cotangents: list[Any], replay: Replay | None = None) -> tuple[Any]:
        to_sign, scale = cotangents
        if to_sign is not None and a.dtype.kind == "c":
            turn = (to_sign * sign.conjugate()).imag * 1j
            scale = turn if scale is None else scale + turn
        if scale is None:
            return (None,)
        matrices = a
        if has_singular:
            cause = "the matrix is singular, so the logarithm of its determinant has no gradient"
            refuse_if_used("slogdet", is_singular, cause, result, replay)
            scale, matrices = replaced(scale, is_singular, 0), identity_where(is_singular, a)
        scales = scale[..., None, None] if scale.shape else scale
        to_a = multiply(scales, adjoint(inv(matrices, **keywords)))
        return (zero_where_failed(to_a, result[1], ()),)

    return NeedsReplay(backward) if has_singular else backward


_cofactors = primitive("det", _compute_cofactors, _cofactors_rule)
_det = primitive("det", _plain_det, _det_rule)
_slogdet = primitive("slogdet", linalg("slogdet"), _slogdet_rule)


@documented_linalg("for a third derivative at a singular or ill-conditioned matrix")
def det(a: Any, *, precision: str = DOUBLE) -> Any:
    """`pyblasops.det`, differentiable, also at singular matrices.

    The gradient is the matrix of cofactors, conjugated if it is complex.

    Examples
    --------
    >>> ag.grad(ag.det)(np.array([[1.0, 3.0], [2.0, 6.0]]))
    array([[ 6., -2.],
           [-3.,  1.]])
    """
    return _det(a, **precision_keyword(precision))


@documented_linalg("if the loss uses the results of a singular matrix")
def slogdet(a: Any, *, precision: str = DOUBLE) -> Any:
    """`pyblasops.slogdet`, differentiable in the logarithm and in a complex sign.

    Examples
    --------
    >>> ag.grad(lambda a: ag.slogdet(a).logabsdet)(np.array([[2.0, 1.0], [1.0, 1.0]]))
    array([[ 1., -1.],
           [-1.,  2.]])
    """
    return _slogdet(a, **precision_keyword(precision))
