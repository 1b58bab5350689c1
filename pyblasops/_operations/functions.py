"""The records of the matrix functions and of the polar decomposition."""

from typing import Any

from .failures import Status
from .record import ITERATING, Types, operation

_DEFINITE = (Status.NOT_POSITIVE_DEFINITE, *ITERATING)


@operation(Types.FLOATING, statuses=(Status.NOT_FINITE,))
def expm(a: Any, *, out: Any = None, errors: str = "raise", precision: str = "input") -> str:
    """The exponential of each square matrix.

    Returns
    -------
    exponential : (..., N, N) ndarray
        Each matrix gets its own scaling, so a large one costs the others no accuracy.

    Examples
    --------
    >>> print(la.expm(np.array([[0.0, 3.0], [0.0, 0.0]])))
    [[1. 3.]
     [0. 1.]]
    """
    return "a(n,n) -> exponential(n,n)"


@operation(Types.FLOATING, statuses=(Status.SINGULAR, *_DEFINITE))
def sqrtm(
    a: Any, *, hermitian: bool = False, errors: str = "raise", precision: str = "input"
) -> str:
    """The principal square root of each square matrix.

    Eigenvalues that are negative only by rounding, within 16 eps of the norm, count as zero.

    Returns
    -------
    root : (..., N, N) ndarray
        With `hermitian`, exactly Hermitian. Without it, the result for a real `a` is complex if
        any of its matrices has a negative eigenvalue.

    Examples
    --------
    >>> print(la.sqrtm(np.array([[4.0, 5.0], [0.0, 9.0]])))
    [[2. 1.]
     [0. 3.]]
    """
    return "a(n,n) -> root(n,n)"


@operation(Types.FLOATING, statuses=(Status.SINGULAR, *_DEFINITE))
def logm(
    a: Any, *, hermitian: bool = False, errors: str = "raise", precision: str = "input"
) -> str:
    """The principal logarithm of each square matrix.

    Returns
    -------
    logarithm : (..., N, N) ndarray
        With `hermitian`, exactly Hermitian. Without it, the result for a real `a` is complex if
        any of its matrices has a negative eigenvalue.

    Examples
    --------
    >>> print(la.logm(np.array([[1.0, 3.0], [0.0, 1.0]])))
    [[0. 3.]
     [0. 0.]]
    """
    return "a(n,n) -> logarithm(n,n)"


@operation(Types.FLOATING, statuses=_DEFINITE)
def powm(a: Any, t: Any, *, errors: str = "raise", precision: str = "input") -> str:
    """A real power of each Hermitian positive definite matrix, from its lower triangle.

    Parameters
    ----------
    t : float or (...) array_like
        The exponent, such as -0.5 for whitening. It broadcasts with the batch axes.

    Returns
    -------
    power : (..., N, N) ndarray
        Exactly Hermitian.

    Examples
    --------
    >>> print(la.powm(np.array([[4.0, 0.0], [0.0, 16.0]]), -0.5))
    [[0.5  0.  ]
     [0.   0.25]]
    """
    return "a(n,n) -> power(n,n)"


@operation(Types.FLOATING, statuses=ITERATING, choices={"side": ("right", "left")})
def polar(
    a: Any,
    side: str = "right",
    *,
    proper: bool = False,
    errors: str = "raise",
    precision: str = "input",
) -> str:
    """The factors of `a = u @ p` or `a = p @ u` for each matrix.

    Parameters
    ----------
    side : {"right", "left"}, optional
        The side on which `p` stands.
    proper : bool, optional
        For real square matrices: make `u` the nearest rotation, whose determinant is +1. Where
        that of `a` is negative, `p` then has one negative eigenvalue.

    Returns
    -------
    u : (..., M, N) ndarray
        The nearest matrix with orthonormal columns, or rows if `a` is wide.
    p : (..., N, N) or (..., M, M) ndarray
        Exactly Hermitian, and positive semidefinite.

    Examples
    --------
    >>> print(la.polar(np.array([[0.0, -2.0], [3.0, 0.0]]))[1])
    [[3. 0.]
     [0. 2.]]
    """
    if proper:
        return "a(n,n) -> u(n,n), p(n,n)"
    return "a(m,n) -> u(m,n), p(m,m)" if side == "left" else "a(m,n) -> u(m,n), p(n,n)"
