"""The records of the products that may have many factors."""

from typing import Any

from .failures import Status
from .record import Types, operation

_ORDERS = ("K", "C", "F", "A", "k", "c", "f", "a", None)
_CASTINGS = ("safe", "no", "equiv", "same_kind", "unsafe")


@operation(Types.PRODUCT, choices={"order": _ORDERS, "casting": _CASTINGS})
def einsum(
    *operands: Any,
    out: Any = None,
    dtype: Any = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> str:
    """Sums of products in Einstein's notation, in a good order whatever `optimize` is.

    Parameters
    ----------
    operands : str and array_like
        The subscripts, such as "...ij,...jk->...ik", and then the arrays. Or each array and then a
        list of its subscripts as numbers, and optionally a last list for the output.
    out : ndarray, optional
        Receives the result, whose shape it must have. Its type takes part in the promotion. It may
        overlap an input.
    dtype : dtype, optional
        What all operands are converted to before any is multiplied. By default, their common type.
    order : {"K", "C", "F", "A"}, optional
        The result's layout: as the operands', row-major, column-major, or column-major if all the
        operands are.
    casting : {"safe", "no", "equiv", "same_kind", "unsafe"}, optional
        The conversions that are allowed.
    optimize : bool, str or list, optional
        As in `numpy.einsum`. It chooses the first steps if there are more than six operands.

    Returns
    -------
    c : ndarray
        With the output's subscripts as its axes. If one operand is only transposed, or its
        diagonal taken, this is a view of it.

    Refusals
    --------
    ValueError
        If the subscripts are malformed or do not fit the shapes, or a keyword's value is unknown.
    TypeError
        If the types cannot be multiplied, or need a cast that `casting` does not allow.

    Examples
    --------
    >>> a, p = np.array([[[1.0, 2.0]], [[3.0, 4.0]]]), np.eye(2)
    >>> print(la.einsum("nij,jk,nik->n", a, p, a))
    [ 5. 25.]
    """
    return "-> c()"  # the subscripts say the rest


@operation(Types.PRODUCT)
def tensordot(a: Any, b: Any, axes: Any = 2) -> str:
    """The sum of products over pairs of axes.

    Parameters
    ----------
    a : array_like
        The left factor.
    b : array_like
        The right factor.
    axes : int or pair, optional
        Sum over the last so many axes of `a` and the first of `b`. Or the axis or axes of `a`, and
        those of `b` that go with them.

    Returns
    -------
    c : ndarray
        With the other axes of `a`, and then those of `b`.

    Refusals
    --------
    ValueError
        If an axis is missing or named twice, or the lengths of a pair differ.
    TypeError
        If the types cannot be multiplied.

    Examples
    --------
    >>> a = np.array([[1, 2], [3, 4]])
    >>> print(la.tensordot(a, a, axes=(0, 0)))
    [[10 14]
     [14 20]]
    """
    return "a(), b() -> c()"  # `axes` says the rest


@operation(Types.PRODUCT)
def multi_dot(arrays: Any, *, out: Any = None) -> str:
    """The product of a chain of matrices, in the cheapest order.

    Parameters
    ----------
    arrays : sequence of array_like
        Three or more matrices, or stacks of them that broadcast. The first and the last may be
        1-D. Two arrays are multiplied as by `numpy.dot`, which does not broadcast stacks.

    Returns
    -------
    c : (..., M, N) ndarray
        It lacks M if the first array is 1-D, and N if the last is.

    Refusals
    --------
    LinAlgError
        If one of three or more arrays has too few axes.
    ValueError
        If there are fewer than two arrays, the shapes do not fit, or `out` has another type.
    TypeError
        If the types cannot be multiplied.

    Examples
    --------
    >>> a, x = np.array([[1, 2], [3, 4]]), np.array([1, 1])
    >>> print(la.multi_dot([x, a, a, x]))
    54
    """
    return "-> c()"  # it has any number of operands


@operation(Types.PRODUCT, statuses=(Status.SINGULAR, Status.ILL_CONDITIONED))
def matrix_power(a: Any, n: Any, *, errors: str = "raise", precision: str = "double") -> str:
    """An integer power of square matrices, by repeated squaring.

    Parameters
    ----------
    n : int
        The exponent. A negative one gives a power of the inverse, and only then do `errors` and
        `precision` matter: they are those of `inv`.

    Returns
    -------
    power : (..., N, N) ndarray
        It has the type of `a`, or that of its inverse. For an exponent of 1 it is `a` itself.

    Refusals
    --------
    LinAlgError
        If the matrices are not square.
    ValueError
        If a keyword has a value that is not allowed.
    TypeError
        If `n` is no integer, or the type cannot be multiplied or, for a negative `n`, inverted.

    Raises
    ------
    OverflowError
        If a power of integers does not fit their type.

    Examples
    --------
    >>> print(la.matrix_power(np.array([[1, 1], [1, 0]]), 10))
    [[89 55]
     [55 34]]
    """
    return "a(n,n) -> power(n,n)"
