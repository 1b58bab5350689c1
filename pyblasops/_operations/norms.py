"""The records of norms, condition numbers and ranks."""

from typing import Any

from .record import ITERATING, Types, operation


@operation(Types.FLOATING, statuses=ITERATING)
def norm(
    x: Any,
    ord: Any = None,
    axis: Any = None,
    keepdims: bool = False,
    *,
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """A vector or matrix norm, which overflows or underflows only if its value does.

    `errors` and `precision` concern only the matrix norms 2, -2 and "nuc", which take singular
    values. In the others NaN and inf propagate.

    Parameters
    ----------
    x : array_like
        The vectors or matrices.
    ord : number, "fro" or "nuc", optional
        As in `vector_norm` over one axis, and as in `matrix_norm` over two. The default is the
        root of the sum of the squared magnitudes.
    axis : int or pair of int, optional
        The axes to reduce. The default is all, of which there may be more than two only without
        `ord`.

    Returns
    -------
    norm : ndarray
        Real, of the precision of `x`. Integers give float64.

    Refusals
    --------
    ValueError
        If `ord` does not suit the axes, or asks for the smallest of no values.
    AxisError
        If `x` lacks an axis.
    TypeError
        If `x` is not numeric, or its singular values are needed and `svdvals` refuses its type.

    Examples
    --------
    >>> print(la.norm(np.array([[3.0, 4.0], [5.0, 12.0]]), axis=1))
    [ 5. 13.]
    """
    return "x() -> real norm()"


@operation(Types.FLOATING)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> str:
    """The norm of each vector, which overflows or underflows only if its value does.

    Parameters
    ----------
    x : array_like
        The vectors.
    axis : int or tuple of int, optional
        The axes that make up one vector. The default is all.
    ord : number, optional
        The norm is `sum(abs(x) ** ord) ** (1 / ord)`. But inf and -inf give the largest and the
        smallest magnitude, and 0 counts the elements that are not zero.

    Returns
    -------
    norm : ndarray
        Real, of the precision of `x`. Integers give float64.

    Refusals
    --------
    ValueError
        If `ord` is a string or asks for the smallest of no values, or an axis is named twice.
    AxisError
        If `x` lacks an axis.
    TypeError
        If `x` is not numeric.

    Examples
    --------
    >>> print(la.vector_norm(np.array([[1.0, -2.0], [3.0, 4.0]]), ord=1))
    10.0
    """
    return "x() -> real norm()"


@operation(Types.FLOATING, statuses=ITERATING)
def matrix_norm(
    x: Any,
    /,
    *,
    keepdims: bool = False,
    ord: Any = "fro",
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """The norm of each matrix, which overflows or underflows only if its value does.

    `errors` and `precision` concern only the norms 2, -2 and "nuc". In the others NaN and inf
    propagate.

    Parameters
    ----------
    ord : {"fro", "nuc", 1, -1, 2, -2, inf, -inf}, optional
        "fro" is the root of the sum of the squared magnitudes. 1 is the largest sum of magnitudes
        in a column, inf that in a row, and 2 the largest singular value; their negatives take the
        smallest. "nuc" is the sum of the singular values.

    Returns
    -------
    norm : (...) ndarray
        Real, of the precision of `x`. Integers give float64.

    Refusals
    --------
    ValueError
        If `ord` is none of those, or asks for the smallest of no values.
    AxisError
        If `x` has fewer than two axes.
    TypeError
        If `x` is not numeric, or its singular values are needed and `svdvals` refuses its type.

    Examples
    --------
    >>> print(la.matrix_norm(np.array([[1.0, -2.0], [3.0, 4.0]]), ord=1))
    6.0
    """
    return "x(m,n) -> real norm()"


@operation(Types.FLOATING, statuses=ITERATING)
def cond(x: Any, p: Any = None, *, errors: str = "raise", precision: str = "double") -> str:
    """The condition number of each matrix: its norm times that of its inverse.

    A singular matrix is no failure. Only the norms that take singular values can fail.

    Parameters
    ----------
    p : {2, -2, 1, -1, inf, -inf, "fro", "nuc"}, optional
        The norm, as in `matrix_norm`. The default is 2. The matrices must not be empty, and must
        be square unless `p` is 2 or -2.

    Returns
    -------
    condition : (...) ndarray
        Real. For a singular matrix it is inf, or huge where singular values are taken.

    Examples
    --------
    >>> print(la.cond(np.array([[1.0, 0.0], [0.0, 8.0]])))
    8.0
    """
    return "x(m,n) -> real condition()"


@operation(Types.FLOATING, statuses=ITERATING)
def matrix_rank(
    A: Any,
    tol: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = None,
    errors: str = "raise",
    precision: str = "double",
) -> str:
    """The number of singular values of each matrix that exceed a cutoff.

    Parameters
    ----------
    A : (..., M, N) or (N,) array_like
        A matrix, or a stack of them. The one singular value of a vector is its length.
    tol : float or (...) array_like, optional
        The cutoff.
    rtol : float or (...) array_like, optional
        In place of `tol`, the cutoff relative to the largest singular value. The default is
        `max(M, N) * eps`.

    Returns
    -------
    rank : (...) ndarray
        Of intp. It is -1 for a matrix that failed.

    Examples
    --------
    >>> print(la.matrix_rank(np.array([[1.0, 2.0], [3.0, 6.0]])))
    1
    """
    return "A(n,n) -> integer rank()" if hermitian else "A(m,n) -> integer rank()"
