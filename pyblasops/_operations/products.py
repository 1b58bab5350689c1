"""The records of the products."""

from typing import Any

from .record import Types, operation


def _matrix_product(transpose_a: bool, transpose_b: bool) -> str:
    a, b = "k,m" if transpose_a else "m?,k", "n,k" if transpose_b else "k,n?"
    return f"a({a}), b({b}) -> c(m?,n?)"


@operation(Types.PRODUCT)
def matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: Any = None,
) -> str:
    """The matrix product, with NumPy's broadcasting and its rules for vectors.

    Returns
    -------
    c : (..., M, N) ndarray
        `a @ b`. It lacks M if `a` is 1-D, and N if `b` is.

    Examples
    --------
    >>> a = np.array([[1, 2], [3, 4]])
    >>> print(la.matmul(a, a, transpose_a=True))
    [[10 14]
     [14 20]]
    """
    return _matrix_product(transpose_a, transpose_b)


@operation(Types.PRODUCT)
def batched_matmul(
    a: Any,
    b: Any,
    /,
    out: Any = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    dtype: Any = None,
) -> str:
    """The matrix products of two stacks, without broadcasting.

    Parameters
    ----------
    a : (..., M, K) array_like
        A stack of 3 or more axes.
    b : (..., K, N) array_like
        A stack with the same batch axes.

    Returns
    -------
    c : (..., M, N) ndarray
        `a @ b`.

    Examples
    --------
    >>> a = np.array([[[1, 2]], [[3, 4]]])
    >>> print(la.batched_matmul(a, a, transpose_b=True)[:, 0, 0])
    [ 5 25]
    """
    return _matrix_product(transpose_a, transpose_b)


@operation(Types.PRODUCT)
def dot(a: Any, b: Any, out: Any = None, *, broadcast: bool = False) -> str:
    """NumPy's dot: the sum over the last axis of `a` and the last but one, or only one, of `b`.

    Parameters
    ----------
    a : array_like
        The left factor. A scalar multiplies every element of the other.
    b : array_like
        The right factor.
    broadcast : bool, optional
        Let a vector of length 1 broadcast against the other vector.

    Returns
    -------
    c : ndarray
        With the other axes of `a`, and then those of `b`.

    Examples
    --------
    >>> a = np.array([1, 2, 3])
    >>> print(la.dot(a, a))
    14
    """
    return "a(m?,k), b(k,n?) -> c(m?,n?)"  # but the batch axes combine as in an outer product


@operation(Types.PRODUCT)
def matvec(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> str:
    """Matrices times vectors.

    Returns
    -------
    y : (..., M) ndarray
        The sum over `j` of `x1[..., i, j] * x2[..., j]`.

    Examples
    --------
    >>> a = np.array([[1, 2], [3, 4]])
    >>> print(la.matvec(a, np.array([1, 10])))
    [21 43]
    """
    return "x1(m,n), x2(n) -> y(m)"


@operation(Types.PRODUCT)
def vecmat(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> str:
    """Conjugated vectors times matrices.

    Returns
    -------
    y : (..., N) ndarray
        The sum over `i` of `conj(x1[..., i]) * x2[..., i, j]`.

    Examples
    --------
    >>> a = np.array([[1, 2], [3, 4]])
    >>> print(la.vecmat(np.array([1, 1j]), a))
    [1.-3.j 2.-4.j]
    """
    return "x1(m), x2(m,n) -> y(n)"


@operation(Types.PRODUCT)
def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: int = -1, dtype: Any = None) -> str:
    """The inner products of vectors, of which the first is conjugated.

    Parameters
    ----------
    axis : int, optional
        The axis of each operand to sum over. The others broadcast.

    Returns
    -------
    y : (...) ndarray
        The sum over `axis` of `conj(x1) * x2`.

    Examples
    --------
    >>> z = np.array([3, 4j])
    >>> print(la.vecdot(z, z))
    (25+0j)
    """
    return "x1(n), x2(n) -> y()"


@operation(Types.PRODUCT)
def addmm(input: Any, x: Any, y: Any, *, beta: Any = 1, alpha: Any = 1, out: Any = None) -> str:
    """`beta * input + alpha * x @ y`, in one pass. `out=input` accumulates in place.

    Parameters
    ----------
    input : array_like
        What is added. It must broadcast to the product's shape.
    beta : scalar, optional
        The factor of `input`, which is not read if this is zero.
    alpha : scalar, optional
        The factor of the product, which is not computed if this is zero.

    Returns
    -------
    c : (..., M, N) ndarray
        The sum, with the shape of `x @ y`.

    Examples
    --------
    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> print(la.addmm(np.array([100.0, 200.0]), a, a, alpha=2))
    [[114. 220.]
     [130. 244.]]
    """
    return "x(m?,k), y(k,n?) -> c(m?,n?)"


@operation(Types.PRODUCT)
def bilinear(x: Any, y: Any, weight: Any, bias: Any = None, *, out: Any = None) -> str:
    """Several bilinear forms of each pair of vectors.

    Parameters
    ----------
    weight : (K, M, N) array_like
        The matrix of each form. It has no batch axes.
    bias : (K,) or (1, K) array_like, optional
        What is added to each form.

    Returns
    -------
    z : (..., K) ndarray
        `z[..., k] = x[..., :] @ weight[k] @ y[..., :] + bias[k]`.

    Examples
    --------
    >>> x = np.array([1.0, 2.0])
    >>> weight = np.array([[[1.0, 0.0], [0.0, 1.0]], [[0.0, 1.0], [1.0, 0.0]]])
    >>> print(la.bilinear(x, x, weight))
    [5. 4.]
    """
    return "x(m), y(n), weight(k,m,n) -> z(k)"
