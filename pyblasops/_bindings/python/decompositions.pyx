"""QR, eigenvalues and singular values, and the pseudo-inverse and least squares."""

import numpy as np
from numpy.linalg._linalg import EighResult, QRResult, SVDResult

cimport numpy as cnp
from numpy cimport ndarray

from pyblasops._bindings.python.call cimport (
    COLUMN,
    MATRIX,
    NO_AXIS,
    Call,
    begin,
    refuse,
    takes_errors,
    takes_precision,
)
from pyblasops._bindings.python.dispatch cimport DOUBLE, are_foreign, forward
from pyblasops._bindings.python.factoring cimport (
    common_type,
    descr_of,
    floating_type,
    named,
    read_matrices,
    real_descr_of,
    take_adjoint,
)
from pyblasops._core.view cimport FLOAT64, DType, Index, epsilon, strided, transpose
from pyblasops._linalg.eigh.plan cimport plan_eigh
from pyblasops._linalg.least_squares.plan cimport plan_least_squares, plan_pseudo_inverse
from pyblasops._linalg.qr.plan cimport plan_qr
from pyblasops._linalg.svd.plan cimport plan_svd
from pyblasops._operations.cutoffs cimport lstsq_cutoff, pinv_cutoff
from pyblasops._simd.table cimport QR, RAW_QR
from pyblasops._tasks.task cimport Task

cnp.import_array()

cdef object INT32 = np.dtype(np.int32)
cdef object NO_VALUE = np._NoValue


def qr(a, mode="reduced", *, precision=DOUBLE):
    """qr(a, mode='reduced', *, precision='double')\n--\n
    `a = Q @ R` for each matrix, with LAPACK's signs.

    `mode` is "reduced", "complete", "r" or "raw", as in NumPy.
    """
    if are_foreign("qr", a, None, None):
        return forward("qr", (a,), {"mode": mode, "precision": precision})
    cdef Task task
    cdef Call call = begin(&task, "qr", ("a",))
    cdef ndarray matrices = call.array(a, "a"), q = None, r
    if not (
        isinstance(mode, str) and mode in ("reduced", "complete", "r", "raw")
        and takes_precision(call, precision)
        and read_matrices(call, matrices, floating_type(matrices), False)
    ):
        refuse("qr", (matrices, mode), {"precision": precision})
    cdef Index m = task.views[0].rows, n = task.views[0].columns
    cdef Index inner = m if mode == "complete" else min(m, n)
    descr = descr_of(task.dtype)
    if mode == "raw":
        reflectors, factors = call.write(descr, n, m), call.write(descr, inner, NO_AXIS)
        transpose(&task.views[1])
        task.options.operation = RAW_QR
        call.run(plan_qr)
        return call.result(reflectors), factors
    if mode == "r":
        call.skip()
    else:
        q = call.write(descr, m, inner)
    r = call.write(descr, inner, n)
    task.options.operation = QR
    call.run(plan_qr)
    return call.result(r) if q is None else named(QRResult, (call.result(q), call.result(r)))


cdef object eigenpairs(str name, a, triangle, errors, precision, bint with_vectors):
    if are_foreign(name, a, None, None):
        return forward(name, (a,), {"UPLO": triangle, "errors": errors, "precision": precision})
    cdef Task task
    cdef Call call = begin(&task, name, ("a",))
    cdef ndarray matrices = call.array(a, "a"), values, vectors
    if not (
        isinstance(triangle, str) and triangle in ("L", "U", "l", "u")
        and takes_errors(call, errors) and takes_precision(call, precision)
        and read_matrices(call, matrices, floating_type(matrices), True)
    ):
        refuse(name, (matrices, triangle), {"errors": errors, "precision": precision})
    cdef Index n = task.views[0].rows
    if triangle in ("U", "u"):
        take_adjoint(&task.views[0])
    values = call.write(real_descr_of(task.dtype), n, NO_AXIS)
    if with_vectors:
        vectors = call.write(descr_of(task.dtype), n, n)
    else:
        call.skip()
    call.run(plan_eigh)
    return named(EighResult, (values, call.result(vectors))) if with_vectors else values


def eigh(a, UPLO="L", *, errors="raise", precision=DOUBLE):
    """eigh(a, UPLO='L', *, errors='raise', precision='double')\n--\n
    The ascending eigenvalues and the eigenvectors, as columns, of each Hermitian matrix.

    Only the triangle that `UPLO` names is read. NaN or inf in it raises LinAlgError, or gives NaN.
    """
    return eigenpairs("eigh", a, UPLO, errors, precision, True)


def eigvalsh(a, UPLO="L", *, errors="raise", precision=DOUBLE):
    """eigvalsh(a, UPLO='L', *, errors='raise', precision='double')\n--\n
    The eigenvalues of `eigh`.
    """
    return eigenpairs("eigvalsh", a, UPLO, errors, precision, False)


cdef object singular_triplets(
    str name, str operand, a, bint full, bint with_vectors, bint hermitian, errors, precision
):
    cdef Task task
    cdef Call call = begin(&task, name, (operand,))
    cdef ndarray matrices = call.array(a, operand), values, u, vh
    if not (
        takes_errors(call, errors) and takes_precision(call, precision)
        and read_matrices(call, matrices, floating_type(matrices), hermitian)
    ):
        refuse(
            name, (matrices, full, True, True) if hermitian else (matrices,),
            {"errors": errors, "precision": precision},
        )
    cdef Index m = task.views[0].rows, n = task.views[0].columns, count = min(m, n)
    task.options.svd.hermitian = hermitian
    values = call.write(real_descr_of(task.dtype), count, NO_AXIS)
    if with_vectors:
        u = call.write(descr_of(task.dtype), m, m if full else count)
        vh = call.write(descr_of(task.dtype), n if full else count, n)
    else:
        call.skip()
        call.skip()
    call.run(plan_svd)
    return named(SVDResult, (call.result(u), values, call.result(vh))) if with_vectors else values


def svd(
    a, bint full_matrices=True, bint compute_uv=True, bint hermitian=False, *, errors="raise",
    precision=DOUBLE,
):
    """svd(a, full_matrices=True, compute_uv=True, hermitian=False, *, errors='raise', \
precision='double')\n--\n
    `a = (U * S) @ Vh` for each matrix, with S descending, as in NumPy.

    NaN or inf in a matrix raises LinAlgError, or gives NaN with `errors="nan"`.
    """
    if are_foreign("svd", a, None, None):
        return forward(
            "svd", (a,),
            {
                "full_matrices": full_matrices, "compute_uv": compute_uv, "hermitian": hermitian,
                "errors": errors, "precision": precision,
            },
        )
    return singular_triplets("svd", "a", a, full_matrices, compute_uv, hermitian, errors, precision)


def svdvals(x, /, *, errors="raise", precision=DOUBLE):
    """svdvals(x, /, *, errors='raise', precision='double')\n--\n
    The singular values of `svd`.
    """
    if are_foreign("svdvals", x, None, None):
        return forward("svdvals", (x,), {"errors": errors, "precision": precision})
    return singular_triplets("svdvals", "x", x, False, False, False, errors, precision)


cdef inline double working_epsilon(Call call) noexcept:
    return epsilon(FLOAT64 if call.widens else call.task.dtype)


cdef void read_constant(Call call, double* value) noexcept:
    call.skip()
    call.task.views[call.task.operands - 1] = strided(value, 1, 1, 0, 0, FLOAT64)


cdef ndarray as_cutoffs(Call call, cutoff, str name):
    cdef ndarray cutoffs = call.array(cutoff, name)
    if (<object>cutoffs).dtype.kind not in "biuf":
        raise TypeError(f"{call.name}: {name} must be real, but has type {(<object>cutoffs).dtype}")
    if not (cutoffs == cutoffs).all():
        raise ValueError(f"{call.name}: {name} is NaN")
    return call.converted(cutoffs, descr_of(FLOAT64), name)


def pinv(
    a, rcond=None, bint hermitian=False, *, rtol=NO_VALUE, out=None, errors="raise",
    precision=DOUBLE,
):
    """pinv(a, rcond=None, hermitian=False, *, rtol=..., out=None, errors='raise', \
precision='double')\n--\n
    The pseudo-inverse of each matrix.

    Singular values up to `rcond` (or `rtol`) times the largest count as zero. The default is
    `max(M, N) * eps`, kept between 1e-15 and 1e-13; `rtol=None` means `max(M, N) * eps`.
    """
    cutoff, name = (rcond, "rcond") if rtol is NO_VALUE else (rtol, "rtol")
    if are_foreign("pinv", a, cutoff, out):
        return forward(
            "pinv", (a,),
            {
                "rcond": rcond, "hermitian": hermitian, "rtol": rtol, "out": out, "errors": errors,
                "precision": precision,
            },
        )
    cdef Task task
    cdef Call call = begin(&task, "pinv", ("a",))
    cdef ndarray matrices = call.array(a, "a"), result = None
    cdef DType dtype = floating_type(matrices)
    cdef double constant
    cdef Index m, n
    if (
        takes_errors(call, errors) and takes_precision(call, precision)
        and read_matrices(call, matrices, dtype, hermitian)
        and (rcond is None or rtol is NO_VALUE)
    ):
        m, n = task.views[0].rows, task.views[0].columns
        if rtol is None:
            constant = max(m, n) * epsilon(dtype)
        elif cutoff is None:
            constant = pinv_cutoff(m, n, working_epsilon(call))
        elif type(cutoff) is float and cutoff == cutoff:
            constant, cutoff = cutoff, None
        if cutoff is None:
            read_constant(call, &constant)
        if cutoff is None or call.read_like_result(
            as_cutoffs(call, cutoff, name), NO_AXIS, NO_AXIS
        ):
            result = call.write_to(out, descr_of(dtype), n, m)
    if result is None:
        refuse(
            "pinv", (matrices, rcond, hermitian),
            {"out": out, "errors": errors, "precision": precision}
            | ({} if rtol is NO_VALUE else {"rtol": rtol}),
        )
    task.options.svd.hermitian = hermitian
    call.run(plan_pseudo_inverse)
    return call.result(result)


def lstsq(a, b, rcond=None, *, errors="raise", precision=DOUBLE):
    """lstsq(a, b, rcond=None, *, errors='raise', precision='double')\n--\n
    `(x, residuals, rank, s)` of the least-squares problem `a @ x = b`.

    For a stack the residuals have shape `(..., K)`, and are NaN where NumPy's would be empty.
    """
    if are_foreign("lstsq", a, b, rcond):
        return forward("lstsq", (a, b), {"rcond": rcond, "errors": errors, "precision": precision})
    cdef Task task
    cdef Call call = begin(&task, "lstsq", ("a", "b"))
    cdef ndarray matrices = call.array(a, "a")
    call.wrapper = None
    cdef ndarray targets = call.array(b, "b")
    cdef DType dtype = common_type(matrices, targets)
    cdef bint is_vector = cnp.PyArray_NDIM(targets) == 1
    cdef double cutoff
    cdef bint fits = (
        takes_errors(call, errors) and takes_precision(call, precision)
        and read_matrices(call, matrices, dtype, False)
    )
    if fits:
        read_constant(call, &cutoff)
        fits = call.read(
            call.converted(targets, descr_of(dtype), "b"), COLUMN if is_vector else MATRIX
        )
    if not (fits and task.views[2].rows == task.views[0].rows):
        refuse("lstsq", (matrices, targets, rcond), {"errors": errors, "precision": precision})
    cdef Index m = task.views[0].rows, n = task.views[0].columns, columns = task.views[2].columns
    if rcond is None:
        cutoff = lstsq_cutoff(m, n, working_epsilon(call))
    elif type(rcond) is float and rcond == rcond:
        cutoff = rcond
    elif np.ndim(rcond):
        raise TypeError(f"lstsq: rcond must be a number, but has shape {np.shape(rcond)}")
    else:
        cutoff = as_cutoffs(call, rcond, "rcond")[()]
    if not 0 < cutoff < 1:  # as LAPACK reads it
        cutoff = working_epsilon(call) / 2
    x = call.write(descr_of(dtype), n, NO_AXIS if is_vector else columns)
    residuals = call.write(real_descr_of(dtype), columns, NO_AXIS)
    cdef ndarray rank = call.write(INT32, NO_AXIS, NO_AXIS)
    values = call.write(real_descr_of(dtype), min(m, n), NO_AXIS)
    call.run(plan_least_squares)
    if call.batch_ndim == 0 and (m <= n or 0 <= (<int*>cnp.PyArray_DATA(rank))[0] < n):
        residuals = np.empty(0, residuals.dtype)
    return call.result(x), call.result(residuals), rank if call.batch_ndim else rank[()], values
