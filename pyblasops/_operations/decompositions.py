"""The records of QR, eigenvalues and singular values, and the pseudo-inverse and least squares."""

from typing import Any

from numpy.linalg import LinAlgError

from .failures import Status
from .namesakes import NO_VALUE
from .record import ITERATING, Types, operation

_TRIANGLES = ("L", "U", "l", "u")
_QR_RESULTS = {
    "reduced": "Q(m,p), R(p,n)",
    "complete": "Q(m,m), R(m,n)",
    "r": "R(p,n)",
    "raw": "h(n,m), tau(p)",
}
_hermitian_problem = operation(
    Types.FLOATING,
    statuses=(Status.NOT_POSITIVE_DEFINITE, *ITERATING),
    choices={"UPLO": _TRIANGLES, "type": (1, 2, 3)},
)


def _pencil(b: Any) -> str:
    return "a(n,n)" if b is None else "a(n,n), b(n,n)"


@operation(Types.FLOATING, choices={"mode": tuple(_QR_RESULTS)})
def qr(a: Any, mode: str = "reduced", *, precision: str = "double") -> str:
    """The factors of `a = Q @ R` for each matrix, with LAPACK's signs.

    Parameters
    ----------
    mode : {"reduced", "complete", "r", "raw"}, optional
        P below is `min(M, N)`, or M for "complete". "r" gives R alone, and "raw" gives LAPACK's
        reflectors and their factors, as in NumPy.

    Returns
    -------
    Q : (..., M, P) ndarray
        With orthonormal columns.
    R : (..., P, N) ndarray
        Upper triangular.

    Examples
    --------
    >>> print(la.qr(np.array([[3.0], [4.0]])).R)
    [[-5.]]
    """
    return f"a(m,n) -> {_QR_RESULTS[mode]}"


@_hermitian_problem
def eigh(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    type: int = 1,
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """The eigenvalues and eigenvectors of each Hermitian matrix.

    Returns
    -------
    eigenvalues : (..., N) ndarray
        Real, and ascending.
    eigenvectors : (..., N, N) ndarray
        As orthonormal columns. In each, the first component whose magnitude is within 0.1% of
        the largest is real and positive. With `b` they are orthonormal in its inner product, or
        for type 3 in that of its inverse.

    Examples
    --------
    >>> print(la.eigh(np.array([[5.0, 12.0], [12.0, -2.0]])).eigenvectors)
    [[-0.6  0.8]
     [ 0.8  0.6]]
    """
    return f"{_pencil(b)} -> real eigenvalues(n), eigenvectors(n,n)"


@_hermitian_problem
def eigvalsh(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    type: int = 1,
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """The eigenvalues of each Hermitian matrix.

    Returns
    -------
    eigenvalues : (..., N) ndarray
        Real, and ascending.

    Examples
    --------
    >>> print(la.eigvalsh(np.array([[2.0, 1.0], [1.0, 2.0]])))
    [1. 3.]
    """
    return f"{_pencil(b)} -> real eigenvalues(n)"


@operation(Types.FLOATING, statuses=ITERATING)
def eig(a: Any, *, errors: str = "raise", precision: str = "double") -> str:
    """The eigenvalues and right eigenvectors of each square matrix, which is first balanced.

    Returns
    -------
    eigenvalues : (..., N) ndarray
        Always complex, and descending in magnitude. Those of a real matrix are exactly real or in
        exactly conjugate pairs, with the positive imaginary part first.
    eigenvectors : (..., N, N) ndarray
        Complex columns of unit length. In each, the first component whose magnitude is within
        0.1% of the largest is real and positive.

    Examples
    --------
    >>> print(la.eig(np.array([[1.0, 2.0], [3.0, 2.0]])).eigenvalues)
    [ 4.+0.j -1.+0.j]
    """
    return "a(n,n) -> complex eigenvalues(n), complex eigenvectors(n,n)"


@operation(Types.FLOATING, statuses=ITERATING)
def eigvals(a: Any, *, errors: str = "raise", precision: str = "double") -> str:
    """The eigenvalues of each square matrix.

    Returns
    -------
    eigenvalues : (..., N) ndarray
        Always complex, and in the order of `eig`.

    Examples
    --------
    >>> print(la.eigvals(np.array([[0.0, -1.0], [1.0, 0.0]])))
    [0.+1.j 0.-1.j]
    """
    return "a(n,n) -> complex eigenvalues(n)"


@operation(Types.FLOATING, statuses=ITERATING)
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """The singular value decomposition of each matrix.

    Parameters
    ----------
    full_matrices : bool, optional
        Make U and Vh square. Otherwise they have P = `min(M, N)` vectors, and `a = (U * S) @ Vh`.
    compute_uv : bool, optional
        If false, S alone is returned.

    Returns
    -------
    U : (..., M, M) or (..., M, P) ndarray
        The left singular vectors, as columns. In each, the first component whose magnitude is
        within 0.1% of the largest is real and positive.
    S : (..., P) ndarray
        The singular values: real, and descending.
    Vh : (..., N, N) or (..., P, N) ndarray
        The conjugates of the right singular vectors, as rows.

    Examples
    --------
    >>> print(la.svd(np.array([[3.0], [4.0]]), full_matrices=False).U)
    [[0.6]
     [0.8]]
    """
    m = "n" if hermitian else "m"
    if not compute_uv:
        return f"a({m},n) -> real S(p)"
    if full_matrices:
        return f"a({m},n) -> U({m},{m}), real S(p), Vh(n,n)"
    return f"a({m},n) -> U({m},p), real S(p), Vh(p,n)"


@operation(Types.FLOATING, statuses=ITERATING)
def svdvals(x: Any, /, *, errors: str = "raise", precision: str = "double") -> str:
    """The singular values of each matrix.

    Returns
    -------
    S : (..., min(M, N)) ndarray
        Real, and descending.

    Examples
    --------
    >>> print(la.svdvals(np.array([[0.0, 2.0], [-3.0, 0.0]])))
    [3. 2.]
    """
    return "x(m,n) -> real S(p)"


@operation(Types.FLOATING, statuses=ITERATING, device_precision="double")
def pinv(
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = NO_VALUE,
    out: Any = None,
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """The pseudo-inverse of each matrix.

    Parameters
    ----------
    rcond : float or (...) array_like, optional
        Singular values up to this times the largest count as zero. The default is
        `max(M, N) * eps`, kept between 1e-15 and 1e-13 in double precision.
    rtol : float or (...) array_like, optional
        In place of `rcond`, except that None means `max(M, N) * eps`.

    Returns
    -------
    inverse : (..., N, M) ndarray
        The Moore-Penrose inverse.

    Examples
    --------
    >>> print(la.pinv(np.array([[3.0], [4.0]])))
    [[0.12 0.16]]
    """
    return "a(n,n) -> inverse(n,n)" if hermitian else "a(m,n) -> inverse(n,m)"


@operation(
    Types.FLOATING, statuses=ITERATING, mismatch_error=LinAlgError, device_precision="double"
)
def lstsq(
    a: Any, b: Any, rcond: Any = None, *, errors: str = "raise", precision: str = "double"
) -> str:
    """The least-squares solution of each system `a @ x = b`.

    Parameters
    ----------
    rcond : float, optional
        Singular values up to this times the largest count as zero. The default is
        `max(M, N) * eps`.

    Returns
    -------
    x : (..., N, K) or (..., N) ndarray
        The solutions of least norm. A column of `b` that is not finite gives NaN in that column.
    residuals : (..., K) ndarray
        The squared norm of each column of `b - a @ x`. Unless `a` is tall and of full rank, they
        are empty for a single problem, and NaN in a stack.
    rank : (...) ndarray
        Of int32. It is -1 for a matrix that failed.
    s : (..., min(M, N)) ndarray
        The singular values of `a`.

    Examples
    --------
    >>> a = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])
    >>> print(la.lstsq(a, np.array([1.0, 3.0, 5.0]))[0])
    [1. 2.]
    """
    return "a(m,n), b(m,k?) -> x(n,k?), real residuals(k), integer rank(), real s(p)"
