# The routines, on the types that the including file has named. A type that starts with New is that
# of a result. Shapes that do not fit are a BAD_ARGUMENT, and a result may overlap an input.

from pyblasops._bindings.c cimport header
from pyblasops._bindings.c.header cimport (
    ADJOINT,
    BAD_ARGUMENT,
    HERMITIAN,
    ILL_CONDITIONED,
    IN_DOUBLE,
    LEFT,
    LOWER,
    NO_CONVERGENCE,
    NO_MEMORY,
    NOT_FINITE,
    NOT_POSITIVE_DEFINITE,
    OK,
    PROPER,
    SINGULAR,
    TOO_LARGE,
    TRANSPOSE,
    TYPE_2,
    TYPE_3,
    UNIT_DIAGONAL,
    UPPER,
    Stack,
    Status,
    import_pyblasops,
)


cdef extern from "pyblasops/memoryviews.h" nogil:
    Array _layers "PYBLASOPS_MATRICES"(...)
    Array _shared_vector "PYBLASOPS_VECTOR"(...)
    Array _number "pyblasops_number"(const void*)
    # After the type, routine, flags, alpha, beta and stack, the arrays.
    Status _apply "PYBLASOPS_APPLY"(int, int, int, const void*, const void*, const Stack*, ...)


cdef inline Array _cutoff(const double* rcond) noexcept nogil:
    return _number(NULL if rcond[0] < 0 else rcond)


cdef inline int _fullness(Array left, Array right) noexcept nogil:
    """Factors are full if they are square."""
    cdef bint are_square = left.rows == left.columns and right.rows == right.columns
    return header.FULL if left.data and are_square else 0


cdef inline Status matmul(Matrix a, Matrix b, NewMatrix c, const Stack* stack=NULL) noexcept nogil:
    return _apply(DTYPE, header.GEMM, 0, NULL, NULL, stack, _matrix(a), _matrix(b), _matrix(c))


cdef inline Status matvec(Matrix a, Vector x, NewVector y, const Stack* stack=NULL) noexcept nogil:
    return _apply(DTYPE, header.GEMV, 0, NULL, NULL, stack, _matrix(a), _vector(x), _vector(y))


cdef inline Status vecmat(Vector x, Matrix a, NewVector y, const Stack* stack=NULL) noexcept nogil:
    return _apply(DTYPE, header.VECMAT, 0, NULL, NULL, stack, _vector(x), _matrix(a), _vector(y))


cdef inline Status vecdot(
    Vector x, Vector y, NewNumber result, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.DOT, header.CONJUGATE, NULL, NULL, stack, _vector(x), _vector(y),
        _result(result)
    )


cdef inline Status addmm(
    Matrix input, Matrix x, Matrix y, NewMatrix c, Number alpha=1, Number beta=1,
    const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.ADDMM, 0, &alpha, &beta, stack, _matrix(x), _matrix(y), _matrix(input),
        _matrix(c)
    )


cdef inline Status addmv(
    Vector input, Matrix a, Vector x, NewVector y, Number alpha=1, Number beta=1,
    const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.ADDMM, 0, &alpha, &beta, stack, _matrix(a), _vector(x), _vector(input),
        _vector(y)
    )


cdef inline Status bilinear(
    Vector x, Vector y, const Number[:, :, :] weight, const Number[:] bias, NewVector z,
    const Stack* stack=NULL
) noexcept nogil:
    """`bias` may be None."""
    return _apply(
        DTYPE, header.BILINEAR, 0, NULL, NULL, stack, _vector(x), _vector(y), _layers(weight),
        _shared_vector(bias), _vector(z)
    )


cdef inline Status cross(
    Vector x, Vector y, NewVector product, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.CROSS, 0, NULL, NULL, stack, _vector(x), _vector(y), _vector(product)
    )


cdef inline Status outer(
    Vector x, Vector y, NewMatrix product, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.OUTER, 0, NULL, NULL, stack, _vector(x), _vector(y), _matrix(product)
    )


cdef inline Status inv(
    Matrix a, NewMatrix inverse, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.INV, flags, NULL, NULL, stack, _matrix(a), _matrix(inverse))


cdef inline Status det(
    Matrix a, NewNumber result, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.DET, flags, NULL, NULL, stack, _matrix(a), _result(result))


cdef inline Status slogdet(
    Matrix a, NewNumber sign, NewReal logabsdet, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.SLOGDET, flags, NULL, NULL, stack, _matrix(a), _result(sign),
        _result(logabsdet)
    )


cdef inline Status lu_factor(
    Matrix a, NewMatrix lu, NewPivots pivots, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.LU_FACTOR, flags, NULL, NULL, stack, _matrix(a), _matrix(lu), _vector(pivots)
    )


cdef inline Status cholesky(
    Matrix a, NewMatrix factor, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.CHOLESKY, flags, NULL, NULL, stack, _matrix(a), _matrix(factor))


cdef inline Status solve(
    Matrix a, Matrix b, NewMatrix x, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.SOLVE, flags, NULL, NULL, stack, _matrix(a), _matrix(b), _matrix(x))


cdef inline Status solve_vector(
    Matrix a, Vector b, NewVector x, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.SOLVE, flags, NULL, NULL, stack, _matrix(a), _vector(b), _vector(x))


cdef inline Status lu_solve(
    Matrix lu, Pivots pivots, Matrix b, NewMatrix x, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.LU_SOLVE, flags, NULL, NULL, stack, _matrix(lu), _vector(pivots), _matrix(b),
        _matrix(x)
    )


cdef inline Status lu_solve_vector(
    Matrix lu, Pivots pivots, Vector b, NewVector x, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.LU_SOLVE, flags, NULL, NULL, stack, _matrix(lu), _vector(pivots), _vector(b),
        _vector(x)
    )


cdef inline Status cho_solve(
    Matrix factor, Matrix b, NewMatrix x, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.CHO_SOLVE, flags, NULL, NULL, stack, _matrix(factor), _matrix(b), _matrix(x)
    )


cdef inline Status cho_solve_vector(
    Matrix factor, Vector b, NewVector x, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.CHO_SOLVE, flags, NULL, NULL, stack, _matrix(factor), _vector(b), _vector(x)
    )


cdef inline Status solve_triangular(
    Matrix a, Matrix b, NewMatrix x, int flags, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.SOLVE_TRIANGULAR, flags, NULL, NULL, stack, _matrix(a), _matrix(b), _matrix(x)
    )


cdef inline Status solve_triangular_vector(
    Matrix a, Vector b, NewVector x, int flags, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.SOLVE_TRIANGULAR, flags, NULL, NULL, stack, _matrix(a), _vector(b), _vector(x)
    )


cdef inline Status qr(
    Matrix a, NewMatrix q, NewMatrix r, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    """`q` may be None."""
    flags |= _fullness(_matrix(q), _matrix(q))
    return _apply(DTYPE, header.QR, flags, NULL, NULL, stack, _matrix(a), _matrix(q), _matrix(r))


cdef inline Status qr_raw(
    Matrix a, NewMatrix h, NewVector tau, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.QR_RAW, flags, NULL, NULL, stack, _matrix(a), _matrix(h), _vector(tau)
    )


cdef inline Status eigh(
    Matrix a, NewReals values, NewMatrix vectors, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    """`vectors` may be None."""
    return _apply(
        DTYPE, header.EIGH, flags, NULL, NULL, stack, _matrix(a), _vector(values), _matrix(vectors)
    )


cdef inline Status eigh_generalised(
    Matrix a, Matrix b, NewReals values, NewMatrix vectors, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    """`vectors` may be None."""
    return _apply(
        DTYPE, header.EIGH_GENERALISED, flags, NULL, NULL, stack, _matrix(a), _matrix(b),
        _vector(values), _matrix(vectors)
    )


cdef inline Status eig(
    Matrix a, NewComplexVector values, NewComplexMatrix vectors, int flags=0,
    const Stack* stack=NULL
) noexcept nogil:
    """`vectors` may be None."""
    return _apply(
        DTYPE, header.EIG, flags, NULL, NULL, stack, _matrix(a), _vector(values), _matrix(vectors)
    )


cdef inline Status svd(
    Matrix a, NewMatrix u, NewReals values, NewMatrix vh, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    """`u` and `vh` may both be None."""
    flags |= _fullness(_matrix(u), _matrix(vh))
    return _apply(
        DTYPE, header.SVD, flags, NULL, NULL, stack, _matrix(a), _vector(values), _matrix(u),
        _matrix(vh)
    )


cdef inline Status pinv(
    Matrix a, NewMatrix inverse, double rcond=-1, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.PINV, flags, NULL, NULL, stack, _matrix(a), _cutoff(&rcond), _matrix(inverse)
    )


cdef inline Status lstsq(
    Matrix a, Matrix b, NewMatrix x, double rcond=-1, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.LSTSQ, flags, NULL, NULL, stack, _matrix(a), _matrix(b), _cutoff(&rcond),
        _matrix(x), _number(NULL), _number(NULL), _number(NULL)
    )


cdef inline Status lstsq_vector(
    Matrix a, Vector b, NewVector x, double rcond=-1, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.LSTSQ, flags, NULL, NULL, stack, _matrix(a), _vector(b), _cutoff(&rcond),
        _vector(x), _number(NULL), _number(NULL), _number(NULL)
    )


cdef inline Status lstsq_full(
    Matrix a, Matrix b, NewMatrix x, NewReals residuals, NewRank rank, NewReals values,
    double rcond=-1, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.LSTSQ, flags, NULL, NULL, stack, _matrix(a), _matrix(b), _cutoff(&rcond),
        _matrix(x), _vector(residuals), _result(rank), _vector(values)
    )


cdef inline Status expm(
    Matrix a, NewMatrix exponential, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.EXPM, flags, NULL, NULL, stack, _matrix(a), _matrix(exponential))


cdef inline Status sqrtm(
    Matrix a, NewMatrix root, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.SQRTM, flags, NULL, NULL, stack, _matrix(a), _matrix(root))


cdef inline Status logm(
    Matrix a, NewMatrix logarithm, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.LOGM, flags, NULL, NULL, stack, _matrix(a), _matrix(logarithm))


cdef inline Status powm(
    Matrix a, double t, NewMatrix power, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(
        DTYPE, header.POWM, flags, NULL, NULL, stack, _matrix(a), _number(&t), _matrix(power)
    )


cdef inline Status polar(
    Matrix a, NewMatrix u, NewMatrix p, int flags=0, const Stack* stack=NULL
) noexcept nogil:
    return _apply(DTYPE, header.POLAR, flags, NULL, NULL, stack, _matrix(a), _matrix(u), _matrix(p))
