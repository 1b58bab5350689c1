"""The Hermitian eigendecomposition and the singular value decomposition."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops.autograd._engine.backend import DOUBLE, linalg, precision_keyword
from pyblasops.autograd._engine.replay import Replay
from pyblasops.autograd._engine.tape import (
    Backward,
    Function,
    NeedsReplay,
    Sources,
    first_recorded,
    operand,
    plain,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import zero_where_failed
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.linalg.refusals import largest, refuse_or_nan, tolerances
from pyblasops.autograd._rules.rearranging import adjoint, from_lower, hermitian_part

from .bases import (
    Decomposition,
    Eigen,
    Singular,
    Terms,
    depends_on_complement_basis,
    differences,
    with_infinite_diagonal,
)
from .clusters import Clusters
from .gaps import Gaps, find_narrow_gaps
from .pencils import Pencil

_plain_eigh = linalg("eigh")
_PLAIN_HERMITIAN = {"eigh": _plain_eigh, "eigvalsh": linalg("eigvalsh")}
_plain_svd = linalg("svd")
_plain_svdvals = linalg("svdvals")

_PHASE = "the loss depends on the arbitrary phase of a complex vector, so it has no gradient"
# For the docstrings: when the backward pass fails.
_DEPENDS_ON_BASIS = (
    "if the loss depends on an arbitrary choice, such as a basis for repeated values or the phase "
    "of a complex vector, or if rounding would swamp the derivative at nearly repeated values"
)
_HAS_KINK = "if the loss treats repeated values unequally, or has a kink at repeated zeros"


def _divide(numerators: Terms, values: Any) -> Terms:
    """The quotients where no gap is narrow, so that only the diagonal of the differences is 0."""
    quotients = {}
    for divisor, numerator in numerators.items():
        divisors = divisor(values)
        if divisor is differences:
            divisors = with_infinite_diagonal(divisors)
        quotients[divisor] = numerator / divisors
    return quotients


def _arbitrary_choices(
    decomposition: Decomposition, cotangents: list[Any], numerators: Terms
) -> dict[str, Any]:
    """By cause, the matrices whose loss depends on a choice that distinct values leave open."""
    failures = {}
    count = decomposition.values.shape[-1]
    bases = decomposition.columns([plain(x) for x in decomposition.results])
    sets = decomposition.columns([plain(g) for g in cotangents])
    turn = plain(numerators[differences])
    if turn.dtype.kind == "c" and turn.size:
        weights = sum(largest(g) for g in sets if g is not None)
        drift = abs(turn.diagonal(0, -2, -1)).max(-1)
        failures[_PHASE] = drift > tolerances(turn.dtype).fine * weights
    for basis, g, what in zip(bases, sets, ("columns of U", "rows of Vh"), strict=False):
        failed = depends_on_complement_basis(basis, g, count) if basis.shape[-1] > count else None
        if failed is not None:
            cause = (
                f"the {what} after the first {count} are arbitrary, so only the space that they "
                "span has a gradient; leave them out of the loss, or pass full_matrices=False"
            )
            failures[cause] = failed
    return failures


def _rule(
    decomposition: Decomposition, a: Any, read: Function, operation: str, errors: str
) -> Backward | NeedsReplay:
    """The backward pass of either decomposition. `read(a)` is the matrix that was decomposed."""
    has_narrow_gap = find_narrow_gaps(decomposition)
    if has_narrow_gap is None:
        a = None  # It is not needed, and so need not be kept.

    def backward(cotangents: list[Any], replay: Replay | None = None) -> tuple[Any]:
        values = decomposition.values
        numerators = decomposition.numerators(cotangents)
        if has_narrow_gap is None:
            quotients = numerators and _divide(numerators, values)
            to_a = decomposition.assemble(cotangents[decomposition.values_at], quotients)
        else:
            gaps = Gaps(decomposition, has_narrow_gap, a, read)
            clusters = Clusters(decomposition, cotangents, numerators, gaps, replay)
            to_a = clusters.cotangent(operation, errors)
        if numerators:
            for cause, failed in _arbitrary_choices(decomposition, cotangents, numerators).items():
                to_a = refuse_or_nan(operation, errors, to_a, failed, cause)
        if decomposition.is_svd and read is from_lower:
            to_a = hermitian_part(to_a)
        return (zero_where_failed(to_a, values, -1),)

    return backward if has_narrow_gap is None else NeedsReplay(backward)


def _eigh_rule(
    sources: Sources,
    result: Any,
    a: Any,
    operation: str,
    UPLO: str,
    errors: str = "raise",
    **_: Any,
) -> Backward | NeedsReplay:
    read = from_lower if UPLO.upper() == "L" else lambda a: from_lower(adjoint(a))
    return _rule(Eigen(result), a, read, operation, errors)


def _svd_rule(
    sources: Sources,
    result: Any,
    a: Any,
    operation: str,
    hermitian: bool,
    errors: str = "raise",
    **_: Any,
) -> Backward | NeedsReplay:
    return _rule(Singular(result), a, from_lower if hermitian else plain, operation, errors)


def _decomposition(name: str, compute: Function, rule: Function) -> Function:
    """A primitive whose rule words its errors for the `operation` that the user called."""
    return primitive(name, lambda a, operation, **keywords: compute(a, **keywords), rule)


def _compute_rounded_eigh(a: Any, dtype: Any, **keywords: Any) -> Any:
    """The rule takes its tolerances from the type of the results, which the loss will use."""
    result = _plain_eigh(a, precision="input", **keywords)
    return result._make([result[0].astype(np.finfo(dtype).dtype), result[1].astype(dtype)])


_eigh = _decomposition("eigh", _plain_eigh, _eigh_rule)
_rounded_eigh = _decomposition("eigh", _compute_rounded_eigh, _eigh_rule)
_svd = _decomposition("svd", _plain_svd, _svd_rule)
# A function that calls NumPy must get NumPy's signs, whether it is being traced or not.
_numpy_eigh = _decomposition("eigh", lambda a, UPLO: np.linalg.eigh(a, UPLO), _eigh_rule)
_numpy_svd = _decomposition("svd", lambda a, **keywords: np.linalg.svd(a, **keywords), _svd_rule)


def thin_svd(operation: str, a: Any, hermitian: bool = False, **keywords: Any) -> Any:
    return _svd(a, operation=operation, full_matrices=False, hermitian=hermitian, **keywords)


def _hermitian_problem(
    operation: str, a: Any, UPLO: str, b: Any, type: int, errors: str, precision: str
) -> Any:
    keywords = {"UPLO": UPLO, "errors": errors, **precision_keyword(precision)}
    is_standard = b is None and type == 1
    pencil = {} if is_standard else {"b": b, "type": type}
    if first_recorded((a, b)) is None:
        return _PLAIN_HERMITIAN[operation](a, **pencil, **keywords)
    if not is_standard:
        a, pencil["b"] = operand(operation, a), b if b is None else operand(operation, b)
        dtype = shapes.eigh(a, **pencil, **keywords).eigenvectors.dtype
    if b is None:
        result = _eigh(a, operation=operation, **keywords)
        return result if operation == "eigh" else result[0]
    try:
        problem = Pencil(a, pencil["b"], UPLO, type, dtype, errors, precision)
        result = _rounded_eigh(
            problem.matrix, operation=operation, UPLO="L", errors=errors, dtype=dtype
        )
    except np.linalg.LinAlgError:  # The function itself says better which operand is at fault.
        _PLAIN_HERMITIAN[operation](plain(a), b=plain(pencil["b"]), type=type, **keywords)
        raise
    if operation == "eigvalsh":
        return result[0]
    return result._replace(eigenvectors=problem.vectors(result[1]).astype(dtype))


@documented_linalg(_DEPENDS_ON_BASIS)
def eigh(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    type: int = 1,
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.eigh`, differentiable in the eigenvalues and the eigenvectors, by `a` and `b`.

    A gradient is Hermitian, although only one triangle is read. At repeated eigenvalues it exists
    if the loss is the same in every basis of their eigenvectors.

    Examples
    --------
    >>> def logarithm(a):
    ...     w, v = ag.eigh(a)
    ...     return ((v * ag.log(w)) @ v.T)[0, 1]
    >>> np.allclose(ag.grad(logarithm)(np.eye(2)), [[0, 0.5], [0.5, 0]])
    True
    """
    return _hermitian_problem("eigh", a, UPLO, b, type, errors, precision)


@documented_linalg(_HAS_KINK)
def eigvalsh(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    type: int = 1,
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.eigvalsh`, differentiable.

    The gradient is Hermitian. It needs the eigenvectors, so a traced call computes them too.

    Examples
    --------
    >>> ag.grad(lambda a: ag.eigvalsh(a)[-1])(np.array([[2.0, 1.0], [1.0, 2.0]]))
    array([[0.5, 0.5],
           [0.5, 0.5]])
    """
    return _hermitian_problem("eigvalsh", a, UPLO, b, type, errors, precision)


@documented_linalg(_DEPENDS_ON_BASIS)
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    errors: str = "raise",
    precision: str = DOUBLE,
) -> Any:
    """`pyblasops.svd`, differentiable in any of U, S and Vh, also without `compute_uv`.

    At repeated singular values the gradient exists if the loss is the same in every basis of their
    vectors. With `hermitian`, the gradient is Hermitian.

    Examples
    --------
    >>> def polar(a):
    ...     u, _, vh = ag.svd(a)
    ...     return (u @ vh)[0, 1]
    >>> np.allclose(ag.grad(polar)(np.eye(2)), [[0, 0.5], [-0.5, 0]])
    True
    """
    if not compute_uv and first_recorded((a,)) is not None:
        return thin_svd("svd", a, hermitian, errors=errors, **precision_keyword(precision))[1]
    return _svd(
        a,
        operation="svd",
        full_matrices=full_matrices,
        compute_uv=compute_uv,
        hermitian=hermitian,
        errors=errors,
        **precision_keyword(precision),
    )


@documented_linalg(_HAS_KINK)
def svdvals(x: Any, /, *, errors: str = "raise", precision: str = DOUBLE) -> Any:
    """`pyblasops.svdvals`, differentiable.

    The gradient needs the singular vectors, so a traced call computes them too.

    Examples
    --------
    >>> ag.grad(lambda a: ag.svdvals(a)[0])(np.array([[3.0, 4.0]]))
    array([[0.6, 0.8]])
    """
    if first_recorded((x,)) is None:
        return _plain_svdvals(x, errors=errors, **precision_keyword(precision))
    return thin_svd("svdvals", x, errors=errors, **precision_keyword(precision))[1]


def numpy_eigh(a: Any, UPLO: str = "L") -> Any:
    return _numpy_eigh(a, operation="eigh", UPLO=UPLO)


def numpy_svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    if not compute_uv:
        return thin_svd("svd", a, hermitian)[1]
    return _numpy_svd(a, operation="svd", full_matrices=full_matrices, hermitian=hermitian)
