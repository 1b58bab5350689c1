"""The pseudo-inverse and least squares.

The rule is that of Golub and Pereyra, "The differentiation of pseudo-inverses and nonlinear least
squares problems whose variables separate" (1973). It holds the rank constant.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops.shapes._factorisations import NO_VALUE

from ._backend import linalg, namespace
from ._degenerate import refuse, rounding_level
from ._elementwise import where
from ._engine import (
    Backward,
    Sources,
    dense,
    first_recorded,
    operand,
    plain,
    primitive,
    sum_to_shape,
)
from ._products import product, summed_product
from ._rearranging import adjoint, broadcast_to, from_lower, hermitian_part
from ._spectral import svd_cotangent, thin_svd


def _truncation_term(operation: str, a: Any, inverse: Any, g: Any) -> Any:
    """What the singular values that were cut off, but are not 0, add to the cotangent of `a`."""
    xp = namespace(plain(a))
    k = min(a.shape[-2:])
    rank = xp.rint((plain(inverse) * plain(a).swapaxes(-1, -2)).real.sum((-2, -1)))
    kept = xp.arange(k) < rank[..., None]
    if kept.all():
        return 0
    u, s, vh = thin_svd(operation, a, "nan")
    across = kept[..., None] & ~kept[..., None, :]
    large, small = where(across, s[..., None], 1), where(across, s[..., None, :], 0)
    is_tie = plain(large - small) <= rounding_level(s.dtype, k) * plain(large)
    refuse(operation, is_tie.any((-2, -1)), "the cutoff splits repeated singular values")
    turned = product(product(adjoint(u), adjoint(g)), adjoint(vh))
    total = 0
    for sign in (1, -1):
        factor = small / (sign * large - small) / large / large
        total = total + (factor + factor.swapaxes(-1, -2)) * (turned + sign * adjoint(turned))
    return product(product(u, total * 0.5), vh)


def _pinv_cotangent(operation: str, a: Any, inverse: Any, g: Any, truncates: bool) -> Any:
    if a.shape[-2] < a.shape[-1]:
        flipped = adjoint(a), adjoint(inverse), adjoint(g)
        return adjoint(_pinv_cotangent(operation, *flipped, truncates))
    # With `a` tall, this order of products forms no square matrix of its longer side.
    back = adjoint(inverse)
    mixed = product(g, back)
    off_range = adjoint(g) - product(a, adjoint(mixed))
    off_domain = adjoint(mixed) - product(adjoint(mixed), product(inverse, a))
    to_a = product(back, off_domain - mixed) + product(off_range, product(inverse, back))
    return to_a + _truncation_term(operation, a, inverse, g) if truncates else to_a


def _pinv_rule(sources: Sources, inverse: Any, a: Any, **keywords: Any) -> Backward:
    truncates = keywords["rcond"] is not None or "rtol" in keywords
    return lambda g: (_pinv_cotangent("pinv", a, inverse, g, truncates),)


_pinv = primitive("pinv", linalg("pinv"), _pinv_rule)
# The matrix that a call with hermitian=True reads, with the Hermitian gradient of eigh.
_as_hermitian = primitive(
    "pinv", from_lower, lambda sources, result, a: lambda g: (hermitian_part(g),)
)


def pinv(
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = NO_VALUE,
    out: Any = None,
    errors: str = "raise",
) -> Any:
    """`pyblasops.pinv`, differentiable with the number of singular values kept held constant."""
    if hermitian and first_recorded((a,)) is not None:
        a = operand("pinv", a)
        shapes.pinv(a, hermitian=True)
        a = _as_hermitian(a)
    cutoffs = {"rcond": rcond} if rtol is NO_VALUE else {"rcond": rcond, "rtol": rtol}
    return _pinv(a, hermitian=hermitian, out=out, errors=errors, **cutoffs)


def _lstsq_rule(sources: Sources, result: Any, a: Any, b: Any, rcond: Any, errors: str) -> Backward:
    x, residuals, _, values = result
    is_vector = len(b.shape) == 1
    truncates = rcond is not None
    # The cutoffs that lstsq takes for None and for a number outside (0, 1).
    epsilon = float(np.finfo(float).eps)
    if rcond is None:
        rcond = epsilon * max(a.shape[-2:])
    rcond = float(rcond) if 0 < rcond < 1 else epsilon / 2

    def backward(cotangents: list[Any]) -> list[Any]:
        to_x, to_residuals, to_values = dense(cotangents[0]), dense(cotangents[1]), cotangents[3]
        matrix = a if a.dtype == x.dtype else a.astype(x.dtype)
        columns, solution = (b[:, None], x[..., None]) if is_vector else (b, x)
        to_a: list[Any] = []
        to_b: list[Any] = []
        if to_x is not None:
            to_x = to_x[..., None] if is_vector else to_x
            inverse = _pinv(matrix, rcond=rcond, errors=errors)
            if sources[0]:
                to_inverse = summed_product(to_x, columns.conjugate(), inverse.shape, False, True)
                to_a.append(_pinv_cotangent("lstsq", matrix, inverse, to_inverse, truncates))
            if sources[1]:
                to_b.append(product(inverse.conjugate(), to_x, transpose_a=True))
        if to_residuals is not None and residuals.shape[-1]:
            is_defined = plain(residuals) == plain(residuals)
            weights = where(is_defined, to_residuals + to_residuals, 0)[..., None, :]
            to_b.append((columns - product(matrix, solution)) * weights)
            if sources[0]:
                to_a.append(summed_product(-to_b[-1], solution.conjugate(), a.shape, False, True))
        if to_values is not None and sources[0]:
            factors = thin_svd(
                "lstsq", broadcast_to(matrix, values.shape[:-1] + a.shape[-2:]), errors
            )
            to_a.append(
                sum_to_shape(svd_cotangent("lstsq", factors, None, to_values, None), a.shape)
            )
        to_b = [term[..., 0] for term in to_b] if is_vector else to_b
        return [sum(terms[1:], terms[0]) if terms else None for terms in (to_a, to_b)]

    return backward


_lstsq = primitive("lstsq", linalg("lstsq"), _lstsq_rule, selective=True)


def lstsq(a: Any, b: Any, rcond: Any = None, *, errors: str = "raise") -> Any:
    """`pyblasops.lstsq`, differentiable in the solution, the residuals and the singular values."""
    return _lstsq(a, b, rcond=rcond, errors=errors)
