"""The eigendecomposition of any square matrix.

The rule follows Boeddeker and others, "On the computation of complex-valued gradients with
application to statistically optimum beamforming" (2017). It also holds the phase of each vector as
the sign rule does, so a loss may depend on that phase.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import (
    DOUBLE,
    linalg,
    namespace,
    precision_keyword,
)
from pyblasops.autograd._engine.replay import Replay, untraced
from pyblasops.autograd._engine.tape import (
    Function,
    NeedsReplay,
    Recorded,
    Sources,
    first_recorded,
    in_precision,
    operand,
    plain,
    primitive,
)
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.elementwise import where
from pyblasops.autograd._rules.linalg.refusals import (
    SAFETY,
    excluding,
    largest,
    quiet_inverse,
    refuse_or_nan,
    tolerances,
)
from pyblasops.autograd._rules.linalg.solvers import inv
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import adjoint, diagonal_matrices

from .bases import as_row, differences, sums
from .signs import leading, leading_in_lapack

_plain_eig = linalg("eig")
_plain_eigvals = linalg("eigvals")

_DEFECTIVE = "the matrix is defective, or nearly so, and its eigenvectors are no basis"
_KINK = "the loss treats repeated eigenvalues unequally, so it has no gradient"
_TOO_CLOSE = (
    "the loss uses eigenvectors of repeated or nearly repeated eigenvalues; for a function of the "
    "matrix, use expm, sqrtm or logm"
)
# For the docstrings: when the backward pass fails.
_AT_TIES = "if the matrix is defective, or the loss treats repeated eigenvalues unequally"


class _Separation:
    """Which eigenvalues rounding leaves distinct, by bounds that no scaling of the axes changes."""

    def __init__(self, a: Any, values: Any, vectors: Any, used_as: Any, is_nested: bool) -> None:
        xp = namespace(vectors)
        epsilon, _, rough = tolerances(vectors.dtype)
        self.inverse = quiet_inverse(vectors)
        left = self.inverse.swapaxes(-1, -2)
        sizes = abs(left)
        residuals = product(a, vectors) - vectors * as_row(values)
        errors = abs((left * residuals).sum(-2))
        errors = sums(errors + epsilon * (sizes * product(abs(a), abs(vectors))).sum(-2))
        gaps = xp.where(xp.eye(a.shape[-1], dtype=bool), np.inf, abs(differences(values)))
        self.ties = gaps <= SAFETY**2 * errors

        # The rule for a vector divides by the gap, and that of a second derivative does so twice.
        def least_gap(error: Any, dtype: Any) -> Any:
            level = tolerances(dtype)
            return error / ((level.rough * level.epsilon) ** 0.5 if is_nested else level.rough)

        noise = tolerances(used_as).epsilon * sums(abs(values)) / 2
        limit = xp.maximum(least_gap(errors, vectors.dtype), least_gap(noise, used_as))
        self.is_close = (gaps <= limit).any(-2)
        is_no_basis = ~((sizes * abs(vectors)).sum(-2) * epsilon <= rough)
        self.conditions = sizes.sum(-2)
        is_parallel = self.ties.any(-2) & (self.conditions * rough > 1)
        self.is_defective = (is_no_basis | is_parallel).any(-1)


def _before_normalisation(vectors: Any, g: Any, find_leading: Function) -> Any:
    """The cotangent of vectors that are then scaled to length 1 and a real leading component."""
    along = (vectors.conjugate() * g).sum(-2, keepdims=True)
    g = g - vectors * along.real
    if vectors.dtype.kind != "c" or not vectors.size:
        return g
    is_leading = find_leading(plain(vectors))
    pivots = where(is_leading, vectors.real, 0).sum(-2, keepdims=True)
    return g - where(is_leading, along.imag / pivots * 1j, 0)


def _uses_close_vectors(result: Any, is_close: Any, g: Any, replay: Replay | None) -> Any:
    """A cotangent of 0 does not show that a vector is unused: `V log(w) inv(V)` has one at `I`."""
    xp, has_close = namespace(is_close), is_close.any(-1)
    if replay is None:
        return has_close
    has_cotangent = (is_close & (plain(g) != 0).any(-2)).any(-1)
    values, vectors = map(untraced, result)
    rest = is_close & ~has_cotangent[..., None]
    is_used = rest.any() and replay.reaches_loss([values, xp.where(as_row(rest), np.nan, vectors)])
    return has_close if is_used else has_cotangent


def _eig_rule(
    sources: Sources,
    result: Any,
    a: Any,
    operation: str,
    used_as: Any,
    find_leading: Function,
    errors: str = "raise",
    **_: Any,
) -> Any:
    values, vectors = result
    is_nested = isinstance(values, Recorded)
    xp = namespace(plain(a))
    with np.errstate(all="ignore"):
        separation = _Separation(plain(a), plain(values), plain(vectors), used_as, is_nested)
    is_regular = ~separation.is_defective[..., None]
    is_close = separation.is_close & is_regular

    def without_defective(cotangents: list[Any], regularise: Function) -> tuple[Any]:
        to_values, to_vectors = cotangents
        basis = regularise(vectors)
        inverse = inv(basis, precision="input") if is_nested else regularise(separation.inverse)
        if to_vectors is None:
            left, weights = adjoint(inverse) * as_row(to_values), abs(plain(to_values))
        else:
            is_dropped = xp.eye(a.shape[-1], dtype=bool) | as_row(is_close | ~is_regular)
            overlaps = product(
                adjoint(basis), _before_normalisation(basis, to_vectors, find_leading)
            )
            middle = overlaps / where(is_dropped, np.inf, differences(values)).conjugate()
            middle = middle if to_values is None else middle + diagonal_matrices(to_values)
            left, weights = product(adjoint(inverse), middle), abs(plain(middle)).sum(-1)
        to_a = product(left, adjoint(basis))
        if not to_a.size:
            return (to_a,)
        # The terms of nearly parallel vectors are large, and a smooth loss makes them cancel.
        epsilon, _, rough = tolerances(used_as)
        noise = epsilon * (xp.where(is_regular, separation.conditions, 0) * weights).max(-1)
        is_swamped = noise > rough * xp.maximum(largest(plain(to_a)), weights.max(-1))
        return (refuse_or_nan(operation, errors, to_a, is_swamped, _DEFECTIVE),)

    rule = excluding(
        operation, errors, result, separation.is_defective, _DEFECTIVE, without_defective
    )
    if not is_close.any():
        return rule

    def backward(cotangents: list[Any], replay: Replay | None) -> tuple[Any]:
        to_values, to_vectors = cotangents
        (to_a,) = (
            rule.backward(cotangents, replay) if type(rule) is NeedsReplay else rule(cotangents)
        )
        if to_vectors is not None:
            failed = _uses_close_vectors(result, is_close, to_vectors, replay)
            to_a = refuse_or_nan(operation, errors, to_a, failed, _TOO_CLOSE)
        if to_values is not None:
            g = plain(to_values)
            allowed = SAFETY * tolerances(used_as).fine * abs(g).max(-1)[..., None, None]
            is_kink = separation.ties & as_row(is_close) & (abs(differences(g)) > allowed)
            to_a = refuse_or_nan(operation, errors, to_a, is_kink.any((-2, -1)), _KINK)
        return (to_a,)

    return NeedsReplay(backward)


def _decomposition(compute: Function) -> Function:
    return primitive(
        "eig",
        lambda a, operation, used_as, find_leading, **keywords: compute(a, **keywords),
        _eig_rule,
    )


_eig = _decomposition(_plain_eig)
# A function that calls NumPy must get NumPy's order and signs, whether it is being traced or not.
_numpy_eig = _decomposition(lambda a: np.linalg.eig(a))


def _traced_eig(operation: str, a: Any, errors: str, precision: str) -> Any:
    """Results that are computed in double precision are rounded only after the rule's step."""
    a = operand(operation, a)
    matrix = in_precision(a, precision) if a.dtype.char in "fF" else a
    result = _eig(
        matrix,
        operation=operation,
        used_as=a.dtype,
        find_leading=leading,
        errors=errors,
        **precision_keyword(precision),
    )
    return result if matrix is a else result._make(x.astype("complex64") for x in result)


@documented_linalg(f"{_AT_TIES} or uses their vectors")
def eig(a: Any, *, errors: str = "raise", precision: str = DOUBLE) -> Any:
    """`pyblasops.eig`, differentiable in the eigenvalues and the eigenvectors.

    The order of the values, and which component of each vector is real, are held constant.

    Examples
    --------
    >>> ag.grad(lambda a: ag.eig(a).eigenvectors[1, 0].real)(np.diag([3.0, 1.0])) + 0
    array([[0. , 0. ],
           [0.5, 0. ]])
    """
    if first_recorded((a,)) is None:
        return _plain_eig(a, errors=errors, **precision_keyword(precision))
    return _traced_eig("eig", a, errors, precision)


@documented_linalg(_AT_TIES)
def eigvals(a: Any, *, errors: str = "raise", precision: str = DOUBLE) -> Any:
    """`pyblasops.eigvals`, differentiable.

    The gradient needs the eigenvectors, so a traced call computes them too.

    Examples
    --------
    >>> ag.grad(lambda a: abs(ag.eigvals(a)[0]))(np.diag([1.0, -3.0])) + 0
    array([[ 0.,  0.],
           [ 0., -1.]])
    """
    if first_recorded((a,)) is None:
        return _plain_eigvals(a, errors=errors, **precision_keyword(precision))
    return _traced_eig("eigvals", a, errors, precision)[0]


def numpy_eig(a: Any) -> Any:
    return _numpy_eig(a, operation="eig", used_as=a.dtype, find_leading=leading_in_lapack)


def numpy_eigvals(a: Any) -> Any:
    return numpy_eig(a)[0]
