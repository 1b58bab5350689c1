# cython: freethreading_compatible=True
"""Every routine of the C API, on arrays of shape (count, rows, columns), and on memoryviews."""

from cython.parallel cimport prange

cimport pyblasops.capi as la
cimport pyblasops.typed.complex64_stacks as stacks
cimport pyblasops.typed.complex128 as c128
cimport pyblasops.typed.float32 as f32
cimport pyblasops.typed.float64 as f64

la.import_pyblasops()

DTYPES = {"f": la.FLOAT32, "d": la.FLOAT64, "F": la.COMPLEX64, "D": la.COMPLEX128}


cdef void* address(array) except? NULL:
    return NULL if array is None else <void*><size_t>array.ctypes.data


cdef la.Operand operand(array) except *:
    if array is None:
        return la.none()
    step, row, column = [stride // array.itemsize for stride in array.strides]
    return la.strided(address(array), row, column, step)


cdef la.Stack stack_of(count, statuses, scratch, threads) except *:
    return la.Stack(
        count or 0, <unsigned char*>address(statuses), address(scratch),
        0 if scratch is None else scratch.nbytes, threads,
    )


def scratch_size(routine, dtype, m, n, k, count):
    return la.scratch_size(routine, DTYPES[dtype], m, n, k, count)


def call(
    routine, Py_ssize_t m, Py_ssize_t n, Py_ssize_t k, arrays, *, int flags=0, alpha=None,
    beta=None, count=None, statuses=None, scratch=None, threads=0,
):
    """The status. Without `count`, the call has no stack."""
    cdef la.DType dtype = DTYPES.get(arrays[0].dtype.char, 9)
    cdef la.Stack settings = stack_of(count, statuses, scratch, threads)
    cdef la.Stack* stack = NULL if count is None else &settings
    cdef void* weights[2]
    cdef la.Operand[7] x
    weights[:] = [address(alpha), address(beta)]
    for i, array in enumerate([*arrays, *[None] * 7][:7]):
        x[i] = operand(array)
    if routine == "gemm":
        return la.gemm(dtype, m, n, k, weights[0], x[0], x[1], weights[1], x[2], stack)
    if routine == "gemv":
        return la.gemv(dtype, m, n, weights[0], x[0], x[1], weights[1], x[2], stack)
    if routine == "dot":
        return la.dot(dtype, n, flags, x[0], x[1], x[2], stack)
    if routine == "addmm":
        return la.addmm(dtype, m, n, k, weights[0], x[0], x[1], weights[1], x[2], x[3], stack)
    if routine == "vecmat":
        return la.vecmat(dtype, m, n, x[0], x[1], x[2], stack)
    if routine == "bilinear":
        return la.bilinear(dtype, m, n, k, x[0], x[1], x[2], x[3], x[4], stack)
    if routine == "cross":
        return la.cross(dtype, x[0], x[1], x[2], stack)
    if routine == "outer":
        return la.outer(dtype, m, n, x[0], x[1], x[2], stack)
    if routine == "inv":
        return la.inv(dtype, n, x[0], x[1], stack)
    if routine == "solve":
        return la.solve(dtype, n, k, x[0], x[1], x[2], stack)
    if routine == "det":
        return la.det(dtype, n, x[0], x[1], stack)
    if routine == "slogdet":
        return la.slogdet(dtype, n, x[0], x[1], x[2], stack)
    if routine == "lu_factor":
        return la.lu_factor(dtype, m, n, flags, x[0], x[1], x[2], stack)
    if routine == "lu_solve":
        return la.lu_solve(dtype, n, k, flags, x[0], x[1], x[2], x[3], stack)
    if routine == "cholesky":
        return la.cholesky(dtype, n, x[0], x[1], stack)
    if routine == "cho_solve":
        return la.cho_solve(dtype, n, k, flags, x[0], x[1], x[2], stack)
    if routine == "solve_triangular":
        return la.solve_triangular(dtype, n, k, flags, x[0], x[1], x[2], stack)
    if routine == "qr":
        return la.qr(dtype, m, n, flags, x[0], x[1], x[2], stack)
    if routine == "qr_raw":
        return la.qr_raw(dtype, m, n, x[0], x[1], x[2], stack)
    if routine == "eigh":
        return la.eigh(dtype, n, x[0], x[1], x[2], stack)
    if routine == "eigh_generalised":
        return la.eigh_generalised(dtype, n, flags, x[0], x[1], x[2], x[3], stack)
    if routine == "eig":
        return la.eig(dtype, n, flags, x[0], x[1], x[2], stack)
    if routine == "svd":
        return la.svd(dtype, m, n, flags, x[0], x[1], x[2], x[3], stack)
    if routine == "pinv":
        return la.pinv(dtype, m, n, flags, x[0], x[1], x[2], stack)
    if routine == "lstsq":
        return la.lstsq(dtype, m, n, k, flags, x[0], x[1], x[2], x[3], x[4], x[5], x[6], stack)
    if routine == "expm":
        return la.expm(dtype, n, flags, x[0], x[1], stack)
    if routine == "sqrtm":
        return la.sqrtm(dtype, n, flags, x[0], x[1], stack)
    if routine == "logm":
        return la.logm(dtype, n, flags, x[0], x[1], stack)
    if routine == "powm":
        return la.powm(dtype, n, flags, x[0], x[1], x[2], stack)
    return la.polar(dtype, m, n, flags, x[0], x[1], x[2], stack)


def call_typed(routine, x, int flags=0, alpha=1, beta=1, statuses=None):
    """The status, for stacks of complex64 in the order of the C routine's operands."""
    cdef la.Stack stack = stack_of(0, statuses, None, 2)
    has_vector = len(x) > 2 and x[-1] is not None and x[-1].ndim == 2
    if routine == "gemm":
        return stacks.matmul(x[0], x[1], x[2])
    if routine == "gemv":
        return stacks.matvec(x[0], x[1], x[2])
    if routine == "dot":
        return stacks.vecdot(x[0], x[1], x[2])
    if routine == "addmm" and has_vector:
        return stacks.addmv(x[2], x[0], x[1], x[3], alpha, beta)
    if routine == "addmm":
        return stacks.addmm(x[2], x[0], x[1], x[3], alpha, beta)
    if routine == "vecmat":
        return stacks.vecmat(x[0], x[1], x[2])
    if routine == "bilinear":
        return stacks.bilinear(x[0], x[1], x[2], x[3], x[4])
    if routine == "cross":
        return stacks.cross(x[0], x[1], x[2])
    if routine == "outer":
        return stacks.outer(x[0], x[1], x[2])
    if routine == "inv":
        return stacks.inv(x[0], x[1], flags, &stack)
    if routine == "solve" and has_vector:
        return stacks.solve_vector(x[0], x[1], x[2])
    if routine == "solve":
        return stacks.solve(x[0], x[1], x[2])
    if routine == "det":
        return stacks.det(x[0], x[1])
    if routine == "slogdet":
        return stacks.slogdet(x[0], x[1], x[2])
    if routine == "lu_factor":
        return stacks.lu_factor(x[0], x[1], x[2])
    if routine == "lu_solve" and has_vector:
        return stacks.lu_solve_vector(x[0], x[1], x[2], x[3], flags)
    if routine == "lu_solve":
        return stacks.lu_solve(x[0], x[1], x[2], x[3], flags)
    if routine == "cholesky":
        return stacks.cholesky(x[0], x[1], flags)
    if routine == "cho_solve" and has_vector:
        return stacks.cho_solve_vector(x[0], x[1], x[2], flags)
    if routine == "cho_solve":
        return stacks.cho_solve(x[0], x[1], x[2], flags)
    if routine == "solve_triangular" and has_vector:
        return stacks.solve_triangular_vector(x[0], x[1], x[2], flags)
    if routine == "solve_triangular":
        return stacks.solve_triangular(x[0], x[1], x[2], flags)
    if routine == "qr":
        return stacks.qr(x[0], x[1], x[2])
    if routine == "qr_raw":
        return stacks.qr_raw(x[0], x[1], x[2])
    if routine == "eigh":
        return stacks.eigh(x[0], x[1], x[2], flags)
    if routine == "eigh_generalised":
        return stacks.eigh_generalised(x[0], x[1], x[2], x[3], flags)
    if routine == "eig":
        return stacks.eig(x[0], x[1], x[2])
    if routine == "svd":
        return stacks.svd(x[0], x[2], x[1], x[3], flags & la.HERMITIAN)
    if routine == "pinv":
        return stacks.pinv(x[0], x[2], -1, flags)
    if routine == "lstsq" and x[1].ndim == 2:
        return stacks.lstsq_vector(x[0], x[1], x[3])
    if routine == "lstsq":
        return stacks.lstsq_full(x[0], x[1], x[3], x[4], x[5], x[6])
    if routine == "expm":
        return stacks.expm(x[0], x[1])
    if routine == "sqrtm":
        return stacks.sqrtm(x[0], x[1], flags)
    if routine == "logm":
        return stacks.logm(x[0], x[1], flags)
    if routine == "powm":
        return stacks.powm(x[0], x[1].item(), x[2])
    return stacks.polar(x[0], x[1], x[2], flags)


def fit(double[:, ::1] a, const double[::1, :] b, double[:, :] x, double rcond):
    return f64.lstsq(a, b, x, rcond)


def determinant(float[:, :] a):
    cdef float sign, logarithm
    return f32.slogdet(a, &sign, &logarithm, f32.IN_DOUBLE), sign, logarithm


def eigenvalues(double complex[:, :] a, double[:] values):
    return c128.eigh(a, values, None, c128.UPPER)


def invert_in_prange(const double[:, :, ::1] a, double[:, :, ::1] inverses):
    """The number of failures."""
    cdef Py_ssize_t i, failures = 0
    for i in prange(a.shape[0], nogil=True, num_threads=4):
        failures += f64.inv(a[i], inverses[i]) != f64.OK
    return failures
