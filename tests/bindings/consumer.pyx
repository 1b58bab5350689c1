"""Every routine of the C API, on arrays of shape (count, rows, columns)."""

from cython.parallel cimport prange

cimport pyblasops.capi as la

la.import_pyblasops()

DTYPES = {"f": la.FLOAT32, "d": la.FLOAT64, "F": la.COMPLEX64, "D": la.COMPLEX128}
ROUTINES = dict(
    gemm=la.GEMM, gemv=la.GEMV, dot=la.DOT, inv=la.INV, solve=la.SOLVE, det=la.DET,
    cholesky=la.CHOLESKY, qr=la.QR, eigh=la.EIGH, svd=la.SVD,
)


cdef void* address(array) except? NULL:
    return NULL if array is None else <void*><size_t>array.ctypes.data


cdef la.Operand operand(array) except *:
    if array is None:
        return la.none()
    step, row, column = [stride // array.itemsize for stride in array.strides]
    return la.strided(address(array), row, column, step)


def scratch_size(routine, dtype, m, n, k, count):
    return la.scratch_size(ROUTINES[routine], DTYPES[dtype], m, n, k, count)


def call(
    routine, m, n, k, arrays, *, flag=False, alpha=None, beta=None, count=None, statuses=None,
    scratch=None, threads=0,
):
    """The status. Without `count`, the call has no stack."""
    cdef la.DType dtype = DTYPES.get(arrays[0].dtype.char, 9)
    cdef la.Stack settings = la.Stack(
        count or 0, <unsigned char*>address(statuses), address(scratch),
        0 if scratch is None else scratch.nbytes, threads,
    )
    cdef la.Stack* stack = NULL if count is None else &settings
    cdef la.Operand[4] x
    for i, array in enumerate([*arrays, None, None][:4]):
        x[i] = operand(array)
    if routine == "gemm":
        return la.gemm(dtype, m, n, k, address(alpha), x[0], x[1], address(beta), x[2], stack)
    if routine == "gemv":
        return la.gemv(dtype, m, n, address(alpha), x[0], x[1], address(beta), x[2], stack)
    if routine == "dot":
        return la.dot(dtype, n, flag, x[0], x[1], x[2], stack)
    if routine == "inv":
        return la.inv(dtype, n, x[0], x[1], stack)
    if routine == "solve":
        return la.solve(dtype, n, k, x[0], x[1], x[2], stack)
    if routine == "det":
        return la.det(dtype, n, x[0], x[1], stack)
    if routine == "cholesky":
        return la.cholesky(dtype, n, x[0], x[1], stack)
    if routine == "qr":
        return la.qr(dtype, m, n, flag, x[0], x[1], x[2], stack)
    if routine == "eigh":
        return la.eigh(dtype, n, x[0], x[1], x[2], stack)
    return la.svd(dtype, m, n, flag, x[0], x[1], x[2], x[3], stack)


def invert_in_prange(const double[:, :, ::1] a, double[:, :, ::1] inverses):
    """The number of failures."""
    cdef Py_ssize_t i, n = a.shape[1], failures = 0
    for i in prange(a.shape[0], nogil=True, num_threads=4):
        failures += la.OK != la.inv(
            la.FLOAT64, n, la.dense(&a[i, 0, 0], n, n), la.dense(&inverses[i, 0, 0], n, n), NULL
        )
    return failures
