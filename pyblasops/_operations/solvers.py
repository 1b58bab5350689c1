"""The records of inverses, determinants and linear systems."""

from typing import Any

import numpy as np

from .failures import Status
from .record import Arguments, Types, operation

TRANSPOSITIONS = {"N": "N", "T": "T", "C": "C", 0: "N", 1: "T", 2: "C"}
_INVERTING = (Status.ILL_CONDITIONED, Status.SINGULAR)


@operation(Types.FLOATING, statuses=_INVERTING)
def inv(a: Any, *, out: Any = None, errors: str = "raise", precision: str = "double") -> str:
    """The inverse of each matrix.

    Returns
    -------
    inverse : (..., N, N) ndarray
        Its product with `a` is the identity.

    Examples
    --------
    >>> print(la.inv(np.array([[2.0, 2.0], [2.0, 4.0]])))
    [[ 1.  -0.5]
     [-0.5  0.5]]
    """
    return "a(n,n) -> inverse(n,n)"


@operation(Types.FLOATING, statuses=_INVERTING)
def solve(
    a: Any, b: Any, *, out: Any = None, errors: str = "raise", precision: str = "double"
) -> str:
    """The solution of each system `a @ x = b`. A matrix that is broadcast is factored once.

    Parameters
    ----------
    b : (..., N, K) or (N,) array_like
        The right-hand sides. It is a vector only if it is 1-D: pass a stack of vectors as
        `b[..., None]`.

    Returns
    -------
    x : (..., N, K) or (..., N) ndarray
        The solutions.

    Examples
    --------
    >>> a = np.array([[2.0, 2.0], [2.0, 4.0]])
    >>> print(la.solve(a, np.array([6.0, 10.0])))
    [1. 2.]
    """
    return "a(n,n), b(n,k?) -> x(n,k?)"


@operation(Types.FLOATING)
def det(a: Any, *, precision: str = "double") -> str:
    """The determinant of each matrix.

    Returns
    -------
    determinant : (...) ndarray
        It overflows or underflows only if the true value does, and is 0 for a singular matrix.

    Examples
    --------
    >>> print(la.det(np.array([[2.0, 2.0], [2.0, 4.0]])))
    4.0
    """
    return "a(n,n) -> determinant()"


@operation(Types.FLOATING)
def slogdet(a: Any, *, precision: str = "double") -> str:
    """The sign of each determinant, and the natural logarithm of its magnitude.

    Returns
    -------
    sign : (...) ndarray
        Of magnitude 1, or 0 for a singular matrix.
    logabsdet : (...) ndarray
        Real, and -inf for a singular matrix.

    Examples
    --------
    >>> print(la.slogdet(np.array([[0.0, 1.0], [1.0, 0.0]])).sign)
    -1.0
    """
    return "a(n,n) -> sign(), real logabsdet()"


@operation(
    Types.FLOATING,
    statuses=(Status.NOT_POSITIVE_DEFINITE, Status.NOT_FINITE),
)
def cholesky(
    a: Any,
    /,
    *,
    upper: bool = False,
    out: Any = None,
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """The Cholesky factor of each Hermitian positive definite matrix.

    Parameters
    ----------
    upper : bool, optional
        Read only the upper triangle and give the upper factor, in place of the lower ones.

    Returns
    -------
    factor : (..., N, N) ndarray
        `L` with `a = L @ L.conj().mT`, or with `upper` its conjugate transpose.

    Examples
    --------
    >>> print(la.cholesky(np.array([[4.0, 2.0], [2.0, 5.0]])))
    [[2. 0.]
     [1. 2.]]
    """
    return "a(n,n) -> factor(n,n)"


@operation(Types.FLOATING)
def lu_factor(a: Any, *, precision: str = "input") -> str:
    """The pivoted LU factors of each matrix, singular or not, as `scipy.linalg` gives them.

    Returns
    -------
    lu : (..., M, N) ndarray
        U, and below the diagonal L, whose own diagonal is 1.
    piv : (..., min(M, N)) ndarray
        Of int32, counting from 0. Row `i` was swapped with row `piv[i]`.

    Examples
    --------
    >>> print(la.lu_factor(np.array([[1.0, 3.0], [2.0, 4.0]]))[0])
    [[2.  4. ]
     [0.5 1. ]]
    """
    return "a(m,n) -> lu(m,n), integer piv(p)"


def _unpack_factors(arguments: Arguments) -> None:
    pair = arguments["lu_and_piv"]
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError("lu_solve: lu_and_piv must be the pair (lu, piv) that lu_factor returns")
    arguments["lu"], arguments["piv"] = pair


@operation(
    Types.FLOATING,
    statuses=(Status.SINGULAR,),
    choices={"trans": tuple(TRANSPOSITIONS)},
    prepare=_unpack_factors,
)
def lu_solve(
    lu_and_piv: Any,
    b: Any,
    trans: int | str = 0,
    *,
    out: Any = None,
    errors: str = "raise",
    precision: str = "input",
) -> str:
    """The solution of each system `a @ x = b`, from the LU factors of `a`.

    Parameters
    ----------
    lu_and_piv : tuple of (..., N, N) and (..., N) array_like
        What `lu_factor` returns.

    Returns
    -------
    x : (..., N, K) or (..., N) ndarray
        The solutions.

    Raises
    ------
    ValueError
        If some `piv[i]` is below `i`, or beyond the last row.

    Examples
    --------
    >>> factors = la.lu_factor(np.array([[2.0, 2.0], [2.0, 4.0]]))
    >>> print(la.lu_solve(factors, np.array([6.0, 10.0])))
    [1. 2.]
    """
    return "lu(n,n), integer piv(n), b(n,k?) -> x(n,k?)"


@operation(Types.FLOATING, statuses=(Status.SINGULAR,), choices={"trans": tuple(TRANSPOSITIONS)})
def solve_triangular(
    a: Any,
    b: Any,
    *,
    lower: bool,
    trans: int | str = "N",
    unit_diagonal: bool = False,
    out: Any = None,
    errors: str = "raise",
    precision: str = "input",
) -> str:
    """The solution of each system `a @ x = b`, for one triangle of `a`.

    Parameters
    ----------
    lower : bool
        Whether the lower or the upper triangle is read. The other is ignored.
    unit_diagonal : bool, optional
        Take the diagonal to be 1, without reading it.

    Returns
    -------
    x : (..., N, K) or (..., N) ndarray
        The solutions.

    Examples
    --------
    >>> a = np.array([[2.0, 0.0], [1.0, 2.0]])
    >>> print(la.solve_triangular(a, np.array([2.0, 5.0]), lower=True))
    [1. 2.]
    """
    return "a(n,n), b(n,k?) -> x(n,k?)"


def refuse_scipy_pair(factor: Any) -> None:
    """Refuse `(c, lower)`, whose flag is a bool, or from SciPy 1.18 an array of them."""
    if not (isinstance(factor, tuple) and len(factor) == 2):
        return
    matrices, flag = factor
    if isinstance(flag, int | np.bool_) or (
        isinstance(flag, np.ndarray) and flag.dtype == bool and flag.ndim == np.ndim(matrices) - 2
    ):
        raise TypeError(
            "cho_solve: factor is the Cholesky factor itself, not SciPy's (c, lower) tuple; "
            "call cho_solve(c, b, upper=not lower)"
        )


def wrong_pivot(rows: int) -> str:
    return f"piv is out of range: piv[i] must lie between i and {rows - 1}"


def wrong_triangle(upper: bool | None, in_both: bool) -> str:
    """Why `cho_solve` refuses the values of a factor."""
    if in_both:
        return (
            "factor has entries in both triangles; say which one to read with upper=True or "
            "upper=False (scipy.linalg.cho_factor's default is the upper)"
        )
    found = "lower" if upper else "upper"
    return f"factor has entries only in its {found} triangle; pass upper={not upper}"


@operation(
    Types.FLOATING,
    statuses=(Status.SINGULAR,),
    prepare=lambda arguments: refuse_scipy_pair(arguments["factor"]),
)
def cho_solve(
    factor: Any,
    b: Any,
    *,
    upper: bool | None = None,
    out: Any = None,
    errors: str = "raise",
    precision: str = "input",
) -> str:
    """The solution of each system `a @ x = b`, from the Cholesky factor of `a`.

    Parameters
    ----------
    factor : (..., N, N) array_like
        `cholesky(a, upper=upper)`, and not SciPy's tuple.
    upper : bool, optional
        Which triangle to read. If it is not given, the factor must be lower triangular.

    Returns
    -------
    x : (..., N, K) or (..., N) ndarray
        The solutions.

    Raises
    ------
    ValueError
        If the factor has entries only in the other triangle, or in both while `upper` is None.

    Examples
    --------
    >>> factor = la.cholesky(np.array([[4.0, 2.0], [2.0, 5.0]]))
    >>> print(la.cho_solve(factor, np.array([8.0, 12.0])))
    [1. 2.]
    """
    return "factor(n,n), b(n,k?) -> x(n,k?)"
