"""The exponential, the square root, the logarithm and real powers of matrices."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pyblasops import shapes
from pyblasops.autograd._engine.backend import (
    INPUT,
    PYTHON_SCALARS,
    linalg,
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
from pyblasops.autograd._rules.rearranging import broadcast_to

from . import general
from .hermitian import Spectrum, cotangents

_SINGULAR = "the matrix is singular to working precision, where the derivative is infinite"
# As `t` and `logs` in `x**t * log(x)**logs`.
_MEMBERS = {"sqrtm": (0.5, 0), "logm": (0.0, 1)}


def _hermitian_rule(
    name: str, sources: Sources, result: Any, a: Any, t: Any, logs: int, keywords: dict[str, Any]
) -> Any:
    spectrum = Spectrum(plain(a), plain(t), keywords.get("precision", "input"))

    def backward(g: Any, regularise: Function) -> list[Any]:
        return cotangents(sources, g, regularise(a), t, spectrum=spectrum, logs=logs)

    # Only the root succeeds on a matrix whose least eigenvalue is 0.
    undefined = spectrum.is_singular(within_rounding=name == "sqrtm")
    return excluding(name, keywords["errors"], result, undefined, _SINGULAR, backward)


def _root_or_logarithm(name: str) -> Function:
    is_root = name == "sqrtm"

    def rule(sources: Sources, result: Any, a: Any, hermitian: bool, **keywords: Any) -> Any:
        if hermitian:
            return _hermitian_rule(name, (*sources, None), result, a, *_MEMBERS[name], keywords)
        on_block = functools.partial(
            differentiable, hermitian=False, **keywords | {"errors": "nan"}
        )

        def backward(g: Any, regularise: Function) -> tuple[Any]:
            matrix = regularise(a)
            if not g.size:
                return (None,)
            if result.dtype.kind == "c":
                turn = np.exp(1j * general.middle_angle(regularise(plain(result)), is_root))
                matrix, g = matrix / turn, g * (np.sqrt(turn) if is_root else turn)
            return (general.cotangent(on_block, matrix, g, general.size_of(matrix)),)

        undefined = is_singular(plain(a)) if is_root else None
        return excluding(name, keywords["errors"], result, undefined, _SINGULAR, backward)

    differentiable: Function = primitive(name, linalg(name), rule)
    return differentiable


def _expm_rule(sources: Sources, result: Any, a: Any, **keywords: Any) -> Any:
    on_block = functools.partial(_expm, **keywords | {"errors": "nan"})

    def backward(g: Any, regularise: Function) -> tuple[Any]:
        return (general.cotangent(on_block, regularise(a), g, 1) if g.size else None,)

    return excluding("expm", keywords["errors"], result, None, "", backward)


def _powm_rule(sources: Sources, result: Any, a: Any, t: Any, **keywords: Any) -> Any:
    a = a if a.shape == result.shape else broadcast_to(a, result.shape)
    return _hermitian_rule("powm", sources, result, a, t, 0, keywords)


_expm: Function = primitive("expm", linalg("expm"), _expm_rule)
_sqrtm = _root_or_logarithm("sqrtm")
_logm = _root_or_logarithm("logm")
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
