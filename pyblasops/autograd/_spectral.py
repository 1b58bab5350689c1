"""The Hermitian eigendecomposition and the singular value decomposition.

The rules follow Townsend, "Differentiating the singular value decomposition" (2016), and for
complex matrices Wan and Zhang, "Automatic differentiation for complex valued SVD" (2019). Each
`1 / (s[j]**2 - s[i]**2)` is split into partial fractions: nothing is squared, and the part that
stays finite at repeated values is kept.
"""

from __future__ import annotations

from typing import Any

from ._backend import linalg
from ._degenerate import Spectrum, leading_columns
from ._engine import Backward, Sources, dense, first_recorded, primitive
from ._indexing import carry
from ._products import product
from ._rearranging import adjoint, diagonal_matrices, hermitian_part

_plain_eigvalsh = linalg("eigvalsh")
_plain_svdvals = linalg("svdvals")


def _skew(x: Any) -> Any:
    return x - adjoint(x)


def _eigh_rule(sources: Sources, result: Any, a: Any, operation: str, **_: Any) -> Backward:
    values, vectors = result

    def backward(cotangents: list[Any]) -> tuple[Any]:
        to_values, to_vectors = cotangents
        spectrum = Spectrum(operation, values, to_values, [to_vectors], vectors.shape[-2:])
        conjugate = vectors.conjugate()
        if to_vectors is None:
            left = vectors * dense(to_values)[..., None, :]
        else:
            turn = _skew(product(conjugate, dense(to_vectors), transpose_a=True)) * 0.5
            spectrum.check_phases(turn)
            middle = turn * spectrum.reciprocals(values, turn)
            if to_values is not None:
                middle = middle + diagonal_matrices(dense(to_values))
            left = product(vectors, middle)
        return (product(left, conjugate, transpose_b=True),)

    return backward


def svd_cotangent(operation: str, factors: Any, to_u: Any, to_s: Any, to_vh: Any) -> Any:
    """The cotangent of `(U * s) @ Vh`, from those of its thin or full factors, or Nones."""
    u, s, vh = factors
    rows, k, columns = u.shape[-2], s.shape[-1], vh.shape[-1]
    if u.shape[-1] != vh.shape[-2]:
        u, vh = u[..., :k], vh[..., :k, :]
    # The cotangent of Vh is held as its transpose, so that both have a column per value.
    to_vt = None if to_vh is None else carry(to_vh, lambda x: x.swapaxes(-1, -2))
    to_u = leading_columns(operation, to_u, k, "columns of U", "full_matrices=False")
    to_vt = leading_columns(operation, to_vt, k, "rows of Vh", "full_matrices=False")
    spectrum = Spectrum(operation, s, to_s, [to_u, to_vt], (rows, columns))
    to_u, to_s, to_vt = dense(to_u), dense(to_s), dense(to_vt)
    if to_u is None and to_vt is None:
        return product(u * to_s[..., None, :], vh)

    if to_u is not None:
        along_u = product(u.conjugate(), to_u, transpose_a=True)
        together = apart = _skew(along_u)
    if to_vt is not None:
        along_v = product(vh, to_vt.conjugate())
        turn = _skew(along_v)
        together, apart = (turn, -turn) if to_u is None else (together + turn, apart - turn)
    spectrum.check_phases(together)
    middle = 0.5 * (
        together * spectrum.reciprocals(s, together)
        + apart * spectrum.reciprocals(s, apart, of_sums=True)
    )
    if to_s is not None:
        middle = middle + diagonal_matrices(to_s)

    # What lies outside the span of the longer vectors, without forming their projector.
    if columns > k and to_vt is not None:
        outside = to_vt.swapaxes(-1, -2) - product(along_v.conjugate(), vh, transpose_a=True)
        return product(u, product(middle, vh) + outside * (1.0 / spectrum.nonzero(s))[..., None])
    left = product(u, middle)
    if rows > k and to_u is not None:
        left = left + (to_u - product(u, along_u)) * (1.0 / spectrum.nonzero(s))[..., None, :]
    return product(left, vh)


def _svd_rule(
    sources: Sources, result: Any, a: Any, operation: str, hermitian: bool, **_: Any
) -> Backward:
    def backward(cotangents: list[Any]) -> tuple[Any]:
        to_a = svd_cotangent(operation, result, *cotangents)
        return (hermitian_part(to_a) if hermitian else to_a,)

    return backward


def _decomposition(name: str, rule: Any) -> Any:
    """A primitive whose rule words its errors for the `operation` that the user called."""
    compute = linalg(name)
    return primitive(
        name, lambda a, operation, **keywords: compute(a, **keywords), rule, selective=True
    )


_eigh = _decomposition("eigh", _eigh_rule)
_svd = _decomposition("svd", _svd_rule)


def thin_svd(operation: str, a: Any, errors: str, hermitian: bool = False) -> Any:
    return _svd(a, operation=operation, full_matrices=False, hermitian=hermitian, errors=errors)


def eigh(a: Any, UPLO: str = "L", *, errors: str = "raise") -> Any:
    """`pyblasops.eigh`, differentiable. The gradient is Hermitian."""
    return _eigh(a, operation="eigh", UPLO=UPLO, errors=errors)


def eigvalsh(a: Any, UPLO: str = "L", *, errors: str = "raise") -> Any:
    """`pyblasops.eigvalsh`, differentiable: for a traced matrix it computes the vectors too."""
    if first_recorded((a,)) is None:
        return _plain_eigvalsh(a, UPLO, errors=errors)
    return _eigh(a, operation="eigvalsh", UPLO=UPLO, errors=errors)[0]


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    errors: str = "raise",
) -> Any:
    """`pyblasops.svd`, differentiable in any of U, S and Vh, also without `compute_uv`."""
    if not compute_uv and first_recorded((a,)) is not None:
        return thin_svd("svd", a, errors, hermitian)[1]
    return _svd(
        a,
        operation="svd",
        full_matrices=full_matrices,
        compute_uv=compute_uv,
        hermitian=hermitian,
        errors=errors,
    )


def svdvals(x: Any, /, *, errors: str = "raise") -> Any:
    """`pyblasops.svdvals`, differentiable: for a traced matrix it computes the vectors too."""
    if first_recorded((x,)) is None:
        return _plain_svdvals(x, errors=errors)
    return thin_svd("svdvals", x, errors)[1]
