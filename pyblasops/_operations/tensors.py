"""The records of products of vectors, of diagonals, and of systems with many axes."""

from typing import Any

from .failures import Status
from .record import Types, operation

_SOLVING = (Status.ILL_CONDITIONED, Status.SINGULAR)


@operation(Types.PRODUCT)
def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> str:
    """The cross product of each pair of vectors.

    Parameters
    ----------
    x1 : (..., 3) array_like
        A vector, or a stack of them.
    x2 : (..., 3) array_like
        A vector, or a stack of them.
    axis : int, optional
        The axis of length 3, in both operands and in the result.

    Returns
    -------
    product : (..., 3) ndarray
        Of the operands' common type. Integers wrap, as in NumPy.

    Refusals
    --------
    ValueError
        If `axis` does not have length 3, or the other axes do not broadcast.
    AxisError
        If an operand lacks that axis.
    TypeError
        If an operand is not numeric, or both are bool.

    Examples
    --------
    >>> print(la.cross(np.array([1, 0, 0]), np.array([0, 1, 0])))
    [0 0 1]
    """
    return "x1(n), x2(n) -> product(n)"


@operation(Types.PRODUCT)
def outer(x1: Any, x2: Any, /) -> str:
    """Each element of one vector times each of another, with neither conjugated.

    Parameters
    ----------
    x1 : (M,) array_like
        One vector.
    x2 : (N,) array_like
        One vector.

    Returns
    -------
    product : (M, N) ndarray
        Of the operands' common type. Integers wrap, as in NumPy.

    Refusals
    --------
    ValueError
        If an operand does not have exactly one axis.
    TypeError
        If an operand is not numeric.

    Examples
    --------
    >>> print(la.outer(np.array([1, 2]), np.array([3, 4])))
    [[3 4]
     [6 8]]
    """
    return "x1(m), x2(n) -> product(m,n)"


@operation(Types.PRODUCT)
def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> str:
    """The sum of the diagonal of each matrix. Unlike `numpy.trace`, it takes the last two axes.

    Parameters
    ----------
    dtype : dtype, optional
        The type of the sums. By default it is that of `x`, but narrow integers widen.

    Returns
    -------
    trace : (...) ndarray
        The sums.

    Refusals
    --------
    ValueError
        If `x` has fewer than two axes.
    TypeError
        If `x` is not numeric, or `offset` is no integer.

    Examples
    --------
    >>> print(la.trace(np.array([[1.0, 2.0], [3.0, 4.0]])))
    5.0
    """
    return "x(m,n) -> trace()"


@operation(Types.PRODUCT)
def diagonal(x: Any, /, *, offset: int = 0) -> str:
    """The diagonal of each matrix. Unlike `numpy.diagonal`, it takes the last two axes.

    Returns
    -------
    diagonal : (..., P) ndarray
        A read-only view of `x`.

    Refusals
    --------
    ValueError
        If `x` has fewer than two axes.
    TypeError
        If `offset` is no integer.

    Examples
    --------
    >>> print(la.diagonal(np.array([[1, 2], [3, 4]])))
    [1 4]
    """
    return "x(m,n) -> diagonal(p)"


@operation(Types.PRODUCT)
def matrix_transpose(x: Any, /) -> str:
    """The transpose of each matrix, not conjugated.

    Returns
    -------
    transpose : (..., N, M) ndarray
        A view of `x`.

    Refusals
    --------
    ValueError
        If `x` has fewer than two axes.

    Examples
    --------
    >>> print(la.matrix_transpose(np.array([[1, 2]])))
    [[1]
     [2]]
    """
    return "x(m,n) -> transpose(n,m)"


@operation(Types.FLOATING, statuses=_SOLVING)
def tensorinv(a: Any, ind: int = 2, *, errors: str = "raise", precision: str = "double") -> str:
    """The inverse of an array, read as one matrix whose rows and columns have several axes.

    Parameters
    ----------
    a : array_like
        Its first `ind` axes must hold as many elements as the others.
    ind : int, optional
        How many axes count the rows. It must be positive.

    Returns
    -------
    inverse : ndarray
        Of shape `a.shape[ind:] + a.shape[:ind]`.

    Examples
    --------
    >>> print(la.tensorinv(np.array([[[2.0, 0.0]], [[0.0, 4.0]]])))
    [[[0.5 ]
      [0.  ]]
    <BLANKLINE>
     [[0.  ]
      [0.25]]]
    """
    return "a(n,n) -> inverse(n,n)"


@operation(Types.FLOATING, statuses=_SOLVING)
def tensorsolve(
    a: Any, b: Any, axes: Any = None, *, errors: str = "raise", precision: str = "double"
) -> str:
    """The solution `x` of one system `tensordot(a, x, x.ndim) = b`.

    Parameters
    ----------
    a : array_like
        Its first `b.ndim` axes must hold as many elements as the others, and as `b`.
    b : array_like
        The right-hand side.
    axes : sequence of int, optional
        Axes of `a` that are first moved to its end, in this order.

    Returns
    -------
    x : ndarray
        Of shape `a.shape[b.ndim:]`.

    Examples
    --------
    >>> print(la.tensorsolve(np.array([[[2.0, 0.0]], [[0.0, 4.0]]]), np.array([2.0, 2.0])))
    [[1.  0.5]]
    """
    return "a(n,n), b(n) -> x(n)"


def moved_axes(ndim: int, axes: Any) -> list[int] | None:
    """The order that `axes` gives to the axes of `a` in `tensorsolve`. None if it is wrong."""
    order = list(range(ndim))
    try:
        for axis in () if axes is None else axes:
            order.append(order.pop(order.index(axis)))
    except (TypeError, ValueError):
        return None
    return order
