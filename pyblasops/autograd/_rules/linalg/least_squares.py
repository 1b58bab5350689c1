"""The pseudo-inverse and least squares.

The rule is that of Golub and Pereyra, "The differentiation of pseudo-inverses and nonlinear least
squares problems whose variables separate" (1973). It holds the rank constant. Two of its terms
multiply the square of the condition number by something that may nearly cancel, so they are built
with care: from the solution and the residual, and with accurate projections.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops._operations.cutoffs import lstsq_cutoff
from pyblasops._operations.namesakes import NO_VALUE
from pyblasops.autograd._engine.backend import (
    DOUBLE,
    INPUT,
    in_double,
    linalg,
    namespace,
    precision_keyword,
    precision_of,
)
from pyblasops.autograd._engine.tape import (
    NARROW_TYPES,
    Backward,
    Function,
    Sources,
    first_recorded,
    operand,
    plain,
    primitive,
    sum_to_shape,
)
from pyblasops.autograd._engine.unused_nan import finite
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.products import product, summed_product
from pyblasops.autograd._rules.rearranging import adjoint, as_hermitian, broadcast_to

from .refusals import largest, refuse_or_nan, rounding_level, tolerances
from .spectral.bases import Singular
from .spectral.eigh_svd import thin_svd
from .spectral.gaps import find_narrow_gaps

# Caps the estimated error of one projection, and so the number of repeats. Beyond it, few digits
# of the pseudo-inverse itself are right.
_LARGEST_PROJECTION_ERROR = 0.01
# A projection that is accurate to this many roundings is not repeated.
_ACCEPTED_ROUNDINGS = 16


def _rank(a: Any, inverse: Any) -> Any:
    """The number of singular values that were kept, as the trace of a projector."""
    return np.rint((in_double(plain(inverse)) * plain(a).swapaxes(-1, -2)).real.sum((-2, -1)))


def _projection_error(a: Any, inverse: Any) -> float:
    """About epsilon times the largest condition number in the stack."""
    if not a.size:
        return 0.0
    conditions = in_double(largest(plain(a))) * largest(plain(inverse))
    worst = namespace(conditions).where(np.isfinite(conditions), conditions, 0).max()
    return tolerances(inverse.dtype).epsilon * float(worst)


def _outside_range(a: Any, inverse: Any, x: Any) -> Any:
    """The part of the columns `x` outside the range of `a`.

    One projection leaves a share of the part inside the range, of about epsilon times the
    condition number, so it is repeated until that share is below epsilon.
    """
    epsilon = tolerances(inverse.dtype).epsilon
    left = _projection_error(a, inverse)
    count = 1
    if left > _ACCEPTED_ROUNDINGS * epsilon:
        count = math.ceil(math.log(epsilon) / math.log(min(left, _LARGEST_PROJECTION_ERROR)))
    for _ in range(count):
        x = x - product(a, product(inverse, x))
    return x


def _truncation_term(operation: str, a: Any, rank: Any, g: Any, keywords: dict[str, Any]) -> Any:
    """What the singular values that were cut off, but are not 0, add to the cotangent of `a`."""
    k = min(a.shape[-2:])
    kept = namespace(plain(a)).arange(k) < rank[..., None]
    if kept.all():
        return None
    u, s, vh = thin_svd(operation, a, errors="nan", **precision_keyword(precision_of(keywords)))
    across = kept[..., None] & ~kept[..., None, :]
    large, small = where(across, s[..., None], 1), where(across, s[..., None, :], 0)
    is_tie = plain(large - small) <= rounding_level(s.dtype, k) * plain(large)
    is_split = is_tie.any((-2, -1)) & (plain(g) != 0).any((-2, -1))
    small = where(is_tie, 0, small)
    turned = product(product(adjoint(u), adjoint(g)), adjoint(vh))
    total = 0
    for sign in (1, -1):
        factor = small / (sign * large - small) / large / large
        total = total + (factor + factor.swapaxes(-1, -2)) * (turned + sign * adjoint(turned))
    term = product(product(u, total * 0.5), vh)
    cause = "the cutoff splits repeated singular values"
    return refuse_or_nan(operation, keywords.get("errors", "raise"), term, is_split, cause)


def _total(terms: list[Any]) -> Any:
    terms = [term for term in terms if term is not None]
    return sum(terms[1:], terms[0]) if terms else None


def _scale_of(x: Any) -> Any:
    """The size of each matrix. Dividing an inverse by it keeps its square in range."""
    if not x.size:
        return 1
    size = largest(plain(x))[..., None, None]
    return size + (size == 0)


def _pinv_cotangent(a: Any, inverse: Any, rank: Any, g: Any) -> Any:
    if a.shape[-2] < a.shape[-1]:
        return adjoint(_pinv_cotangent(adjoint(a), adjoint(inverse), rank, adjoint(g)))
    scale = _scale_of(inverse)
    a, inverse = a * scale, inverse / scale
    # With `a` tall, this order of products forms no square matrix of its longer side.
    inverse_h = adjoint(inverse)
    mixed = product(g, inverse_h)
    to_a = -product(inverse_h, mixed)
    # The projections come last, so that nothing multiplies their errors.
    if (rank < a.shape[-1]).any():
        to_a = to_a + adjoint(_outside_range(adjoint(a), inverse_h, product(mixed, inverse)))
    if (rank < a.shape[-2]).any():
        to_a = to_a + _outside_range(a, inverse, product(adjoint(g), product(inverse, inverse_h)))
    return to_a * scale * scale


def _pseudo_inverse(compute: Function) -> Function:
    def rule(sources: Sources, result: Any, a: Any, **keywords: Any) -> Backward:
        truncates = keywords["rcond"] is not None or "rtol" in keywords

        def backward(g: Any) -> tuple[Any]:
            matrix, inverse = finite(a), finite(result)
            is_widened = result.dtype.char in NARROW_TYPES and precision_of(keywords) != INPUT
            if is_widened and _projection_error(matrix, inverse) > tolerances(result.dtype).fine:
                # Rounding the result lost too much. The cutoff for rtol=None depends on the type.
                options = dict(keywords)
                if options.get("rtol", 0) is None:
                    options["rtol"] = max(a.shape[-2:]) * tolerances(result.dtype).epsilon
                matrix = in_double(matrix)
                inverse = function(matrix, **options)
            rank = _rank(matrix, inverse)
            cut_off = _truncation_term("pinv", matrix, rank, g, keywords) if truncates else None
            return (_total([_pinv_cotangent(matrix, inverse, rank, g), cut_off]),)

        return backward

    function = primitive("pinv", compute, rule)
    return function


_pinv = _pseudo_inverse(linalg("pinv"))
# A function that calls NumPy must get NumPy's cutoff, whether it is being traced or not.
_numpy_pinv = _pseudo_inverse(lambda a, **keywords: np.linalg.pinv(a, **keywords))


def _call_pinv(
    function: Function, a: Any, rcond: Any, hermitian: bool, rtol: Any, **keywords: Any
) -> Any:
    if hermitian and first_recorded((a,)) is not None:
        a = operand("pinv", a)
        shapes.pinv(a, hermitian=True)
        a = as_hermitian(a)
    cutoffs = {"rcond": rcond} if rtol is NO_VALUE else {"rcond": rcond, "rtol": rtol}
    return function(a, hermitian=hermitian, **cutoffs, **keywords)


@documented_linalg("if the cutoff splits repeated singular values")
def pinv(
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = NO_VALUE,
    out: Any = None,
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.pinv`, differentiable with the number of singular values kept held constant.

    With `hermitian`, the gradient is Hermitian.

    Examples
    --------
    >>> ag.grad(lambda a: ag.pinv(a).sum())(np.ones((2, 1)))
    array([[-0.5],
           [-0.5]])
    """
    return _call_pinv(
        _pinv, a, rcond, hermitian, rtol, out=out, errors=errors, **precision_keyword(precision)
    )


def numpy_pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = NO_VALUE) -> Any:
    return _call_pinv(_numpy_pinv, a, rcond, hermitian, rtol)


def _lstsq_rule(
    sources: Sources, result: Any, a: Any, b: Any, rcond: Any, **keywords: Any
) -> Backward:
    x, residuals, _, values = result
    is_vector = len(b.shape) == 1
    truncates = rcond is not None
    epsilon = tolerances(x.dtype if precision_of(keywords) == INPUT else float).epsilon
    # The cutoffs that lstsq takes for None and for a number outside (0, 1).
    if rcond is None:
        rcond = lstsq_cutoff(a.shape[-2], a.shape[-1], epsilon)
    rcond = float(rcond) if 0 < rcond < 1 else epsilon / 2

    def outer(left: Any, right: Any) -> Any:
        return summed_product(left, right.conjugate(), a.shape, False, True) if sources[0] else None

    def backward(cotangents: list[Any]) -> list[Any]:
        to_x, to_residuals, _, to_values = cotangents
        matrix = finite(a if a.dtype == x.dtype else a.astype(x.dtype))
        matrix = matrix if precision_of(keywords) == INPUT else in_double(matrix)
        columns, solution = map(finite, (b[:, None], x[..., None]) if is_vector else (b, x))
        uses_residuals = to_residuals is not None and residuals.shape[-1] > 0
        to_a: list[Any] = []
        to_b: list[Any] = []
        if to_x is not None or uses_residuals:
            inverse = _pinv(matrix, rcond=rcond, **keywords)
            rank, inverse_h = _rank(matrix, inverse), adjoint(inverse)
            is_onto = (rank == a.shape[-2]).all()
            residual = None if is_onto else _outside_range(matrix, inverse, columns)
        if to_x is not None:
            to_x = to_x[..., None] if is_vector else to_x
            to_b.append(product(inverse_h, to_x))
            if sources[0] and residual is not None:
                scale = _scale_of(inverse)
                to_a.append(outer(residual * scale, product(inverse / scale, to_b[0])))
            if sources[0] and (rank < a.shape[-1]).any():
                to_a.append(
                    outer(
                        product(inverse_h, solution),
                        _outside_range(adjoint(matrix), inverse_h, to_x),
                    )
                )
            if sources[0] and truncates:
                to_inverse = summed_product(to_x, columns.conjugate(), inverse.shape, False, True)
                to_a.append(_truncation_term("lstsq", matrix, rank, to_inverse, keywords))
        if uses_residuals and residual is not None:
            is_defined = plain(residuals) == plain(residuals)
            to_b.append(residual * where(is_defined, to_residuals + to_residuals, 0)[..., None, :])
        to_columns = _total(to_b)
        if to_columns is not None:
            to_a.append(outer(-to_columns, solution))
        if to_values is not None and sources[0]:
            factors = _svd_for_each_system(matrix, values, keywords)
            to_a.append(sum_to_shape(Singular(factors).assemble(to_values, {}), a.shape))
        is_column = is_vector and to_columns is not None
        return [_total(to_a), to_columns[..., 0] if is_column else to_columns]

    return backward


def _svd_for_each_system(a: Any, values: Any, keywords: dict[str, Any]) -> Any:
    return thin_svd("lstsq", broadcast_to(a, values.shape[:-1] + a.shape[-2:]), **keywords)


_lstsq = primitive("lstsq", linalg("lstsq"), _lstsq_rule)


@documented_linalg(
    "if the cutoff splits repeated singular values, or the loss treats such values unequally"
)
def lstsq(
    a: Any, b: Any, rcond: Any = None, *, errors: str = "raise", precision: str = DOUBLE
) -> Any:
    """`pyblasops.lstsq`, differentiable in the solution, the residuals and the singular values.

    The rank is a plain array, and is held constant.

    Examples
    --------
    >>> ag.grad(lambda b: ag.lstsq(np.ones((2, 1)), b)[0].sum())(np.array([1.0, 3.0]))
    array([0.5, 0.5])
    """
    keywords = {"errors": errors, **precision_keyword(precision)}
    result = _lstsq(a, b, rcond=rcond, **keywords)
    x, *_, values = result
    if first_recorded((a,)) is None or find_narrow_gaps(Singular((None, values, None))) is None:
        return result
    # Singular values that may repeat need the whole rule of the SVD.
    matrix = operand("lstsq", a).astype(x.dtype)
    return (*result[:-1], _svd_for_each_system(matrix, values, keywords)[1])
