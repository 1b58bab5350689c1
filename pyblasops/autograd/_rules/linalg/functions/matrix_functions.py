"""The exponential, the square root, the logarithm and real powers of matrices."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops.autograd._engine.backend import (
    INPUT,
    PYTHON_SCALARS,
    linalg,
    namespace,
    precision_keyword,
)
from pyblasops.autograd._engine.tape import (
    Function,
    Sources,
    first_recorded,
    operand,
    plain,
    primitive,
)
from pyblasops.autograd._rules.docstrings import documented_linalg
from pyblasops.autograd._rules.linalg.refusals import excluding, is_singular
from pyblasops.autograd._rules.rearranging import adjoint, broadcast_to

from . import blocks
from .hermitian import Spectrum, cotangents
from .sylvester import solve_sylvester

_SINGULAR = "the matrix is singular to working precision, where the derivative is infinite"
# The most that the eigenvalues in a block matrix may differ by in magnitude.
_WIDEST_RATIO = 32

_plain_eigvals = linalg("eigvals")


def _hermitian_rule(
    name: str, sources: Sources, result: Any, a: Any, t: Any, logs: int, keywords: dict[str, Any]
) -> Any:
    """For the function `x**t * log(x)**logs` of the eigenvalues."""
    spectrum = Spectrum(plain(a), plain(t), keywords.get("precision", "input"))

    def backward(g: Any, regularise: Function) -> list[Any]:
        return cotangents(sources, g, regularise(a), t, spectrum=spectrum, logs=logs)

    # Only the root succeeds on a matrix whose least eigenvalue is 0.
    undefined = spectrum.is_singular(within_rounding=name == "sqrtm")
    return excluding(name, keywords["errors"], result, undefined, _SINGULAR, backward)


def _roots_needed(result: Any, log_sizes: Any) -> int:
    """How many square roots make the block matrix safe, from the logarithms of the eigenvalues.

    It has two copies of each. Rounding can put those of a negative one on different branches, and
    its error grows with the square of their ratio. But it suffers least from non-normality.
    """
    spreads = log_sizes.max(-1) - log_sizes.min(-1)
    spread = float(namespace(spreads).where(np.isfinite(spreads), spreads, 0).max())
    count = math.ceil(math.log2(max(spread / math.log(_WIDEST_RATIO), 1)))
    return max(count, int(result.dtype.kind == "c"))


def _sqrtm_rule(sources: Sources, result: Any, a: Any, hermitian: bool, **keywords: Any) -> Any:
    if hermitian:
        return _hermitian_rule("sqrtm", (*sources, None), result, a, 0.5, 0, keywords)
    on_block = functools.partial(_sqrtm, **keywords | {"hermitian": False, "errors": "nan"})

    def backward(g: Any, regularise: Function) -> tuple[Any]:
        if not g.size:
            return (None,)
        matrix, root = regularise(a), regularise(result)
        with np.errstate(divide="ignore"):
            log_sizes = 2 * np.log(abs(_plain_eigvals(plain(root), errors="nan")))
        if _roots_needed(root, log_sizes):
            return (solve_sylvester(adjoint(root), g),)
        return (blocks.cotangent(on_block, matrix, g, blocks.size_of(matrix)),)

    undefined = is_singular(plain(a))
    return excluding("sqrtm", keywords["errors"], result, undefined, _SINGULAR, backward)


def _logm_rule(sources: Sources, result: Any, a: Any, hermitian: bool, **keywords: Any) -> Any:
    if hermitian:
        return _hermitian_rule("logm", (*sources, None), result, a, 0.0, 1, keywords)
    options = keywords | {"hermitian": False, "errors": "nan"}

    def backward(g: Any, regularise: Function) -> tuple[Any]:
        if not g.size:
            return (None,)
        roots = [regularise(a)]
        log_sizes = _plain_eigvals(regularise(plain(result)), errors="nan").real
        for _ in range(_roots_needed(result, log_sizes)):
            roots.append(_sqrtm(roots[-1], **options))
        on_block = functools.partial(_logm, **options)
        g = blocks.cotangent(on_block, roots[-1], g, blocks.size_of(roots[-1]))
        for root in roots[:0:-1]:  # The logarithm of a matrix is twice that of its root.
            g = solve_sylvester(adjoint(root), g + g)
        return (g,)

    return excluding("logm", keywords["errors"], result, None, "", backward)


def _expm_rule(sources: Sources, result: Any, a: Any, **keywords: Any) -> Any:
    on_block = functools.partial(_expm, **keywords | {"errors": "nan"})

    def backward(g: Any, regularise: Function) -> tuple[Any]:
        return (blocks.cotangent(on_block, regularise(a), g, 1) if g.size else None,)

    return excluding("expm", keywords["errors"], result, None, "", backward)


def _powm_rule(sources: Sources, result: Any, a: Any, t: Any, **keywords: Any) -> Any:
    a = a if a.shape == result.shape else broadcast_to(a, result.shape)
    return _hermitian_rule("powm", sources, result, a, t, 0, keywords)


_expm: Function = primitive("expm", linalg("expm"), _expm_rule)
_sqrtm: Function = primitive("sqrtm", linalg("sqrtm"), _sqrtm_rule)
_logm: Function = primitive("logm", linalg("logm"), _logm_rule)
_powm = primitive("powm", linalg("powm"), _powm_rule)


@documented_linalg()
def expm(a: Any, *, out: Any = None, errors: str = "raise", precision: str = INPUT) -> Any:
    """`pyblasops.expm`, differentiable at every matrix.

    Examples
    --------
    >>> ag.grad(lambda a: ag.expm(a)[0, 1])(np.zeros((2, 2)))
    array([[0., 1.],
           [0., 0.]])
    """
    return _expm(a, out=out, errors=errors, **precision_keyword(precision))


@documented_linalg("if the loss uses the root of a matrix that is singular to working precision")
def sqrtm(a: Any, *, hermitian: bool = False, errors: str = "raise", precision: str = INPUT) -> Any:
    """`pyblasops.sqrtm`, differentiable to any order, also at repeated eigenvalues.

    With `hermitian`, the gradient is Hermitian. A negative eigenvalue is held on its branch.

    Examples
    --------
    >>> ag.grad(lambda a: ag.sqrtm(a)[0, 1])(np.eye(2)).round(12) + 0
    array([[0. , 0.5],
           [0. , 0. ]])
    """
    return _sqrtm(a, hermitian=hermitian, errors=errors, **precision_keyword(precision))


@documented_linalg()
def logm(a: Any, *, hermitian: bool = False, errors: str = "raise", precision: str = INPUT) -> Any:
    """`pyblasops.logm`, differentiable to any order, also at repeated eigenvalues.

    With `hermitian`, the gradient is Hermitian. A negative eigenvalue is held on its branch.

    Examples
    --------
    >>> ag.grad(lambda a: ag.logm(a, hermitian=True)[0, 1])(np.eye(2))
    array([[0. , 0.5],
           [0.5, 0. ]])
    """
    return _logm(a, hermitian=hermitian, errors=errors, **precision_keyword(precision))


@documented_linalg()
def powm(a: Any, t: Any, *, errors: str = "raise", precision: str = INPUT) -> Any:
    """`pyblasops.powm`, differentiable to any order in `a` and `t`, also at repeated eigenvalues.

    The gradient for `a` is Hermitian.

    Examples
    --------
    >>> ag.grad(lambda a: ag.powm(a, -0.5)[0, 1])(np.eye(2)) + 0
    array([[ 0.  , -0.25],
           [-0.25,  0.  ]])
    """
    if first_recorded((a, t)) is not None and type(t) not in PYTHON_SCALARS:
        a, t = operand("powm", a), operand("powm", t)
        dtype = shapes.powm(a, t).dtype
        a = a if a.dtype == dtype else a.astype(dtype)
    return _powm(a, t, errors=errors, **precision_keyword(precision))
