# One small real product goes straight to its kernel: filling in a task would double its time.
# Each function returns False, with nothing written, for a call that is unusual or wrong. The
# routine is passed on as a constant, which leaves few of the tests in each copy.

from pyblasops._bindings.c cimport header
from pyblasops._core.view cimport FLOAT64, DType, Index, itemsize, magnitude
from pyblasops._products.small cimport Matrix, SmallProduct, multiply_small
from pyblasops._tasks.unplanned cimport are_small


cdef inline double weight_at(const void* place, int dtype) noexcept nogil:
    if place == NULL:
        return 1
    return (<const double*>place)[0] if dtype == FLOAT64 else (<const float*>place)[0]


cdef inline bint has_distinct_elements(const Matrix* c, Index m, Index n) noexcept nogil:
    cdef Index down = c.row_stride, across = c.column_stride
    if 0 < across and (n - 1) * across < down:
        return True
    down, across = magnitude(down), magnitude(across)
    if m == 1 or n == 1:
        return (m == 1 or down) and (n == 1 or across)
    return down and across >= m * down


cdef inline bint multiply_directly(
    SmallProduct* p, int routine, int dtype, const void* alpha, const void* beta
) noexcept nogil:
    """The header's operands and arrays both begin as a Matrix does, so they need no copying."""
    cdef Matrix row
    p.alpha, p.beta = weight_at(alpha, dtype), weight_at(beta, dtype)
    if not (
        p.a.data and p.b.data and p.addend.data and p.c.data and p.alpha != 0
        and has_distinct_elements(p.c, p.rows, p.columns)
    ):
        return False
    if routine == header.DOT:
        row.data, row.row_stride, row.column_stride = p.a.data, 0, p.a.row_stride
        p.a = &row
    if routine != header.ADDMM and beta == NULL or p.beta == 0:
        p.addend = NULL
    multiply_small(<DType>dtype, p)
    return True


cdef inline bint run_product(const header.Call* call, int routine) noexcept nogil:
    cdef bint has_input = routine == header.ADDMM
    cdef SmallProduct p
    p.rows, p.columns, p.depth = 1 if routine == header.DOT else call.m, call.n, call.k
    if routine == header.GEMV or routine == header.DOT:
        p.columns, p.depth = 1, call.n
    if not are_small(p.rows, p.columns, p.depth) or call.m | call.k < 0 or has_input and call.flag:
        return False
    p.unit = itemsize(<DType>call.dtype)
    p.a, p.b = <const Matrix*>&call.operands[0], <const Matrix*>&call.operands[1]
    p.addend, p.c = <const Matrix*>&call.operands[2], <const Matrix*>&call.operands[2 + has_input]
    return multiply_directly(&p, routine, call.dtype, call.alpha, call.beta)


cdef inline bint is_plain(
    const header.Array* array, Index rows, Index columns, Index size
) noexcept nogil:
    """Whether it is one aligned matrix of this shape."""
    return array.rows == rows and array.columns == columns and not (
        (<Index>array.data | array.row_stride | array.column_stride) & size - 1 | array.batch_axes
    )


cdef inline bint apply_product(const header.Request* request, int routine) noexcept nogil:
    cdef const header.Array* a = &request.arrays[0]
    cdef const header.Array* b = &request.arrays[1]
    cdef const header.Array* addend = &request.arrays[2]
    cdef const header.Array* c = &request.arrays[2 + (routine == header.ADDMM)]
    cdef Index m = c.rows, n = c.columns, k = b.rows, size = itemsize(<DType>request.dtype)
    cdef SmallProduct p
    if routine == header.DOT:
        if request.flags & ~header.CONJUGATE or m | n != 1 or not is_plain(a, k, 1, size):
            return False
    elif request.flags or not is_plain(a, m, k, size):
        return False
    if not (
        are_small(m, n, k) and is_plain(b, k, n, size) and is_plain(c, m, n, size)
        and is_plain(addend, m, n, size)
    ):
        return False
    p.rows, p.columns, p.depth, p.unit = m, n, k, 1
    p.a, p.b = <const Matrix*>a, <const Matrix*>b
    p.addend, p.c = <const Matrix*>addend, <const Matrix*>c
    return multiply_directly(&p, routine, request.dtype, request.alpha, request.beta)


cdef inline bint run_directly(const header.Call* call) noexcept nogil:
    if <unsigned>call.dtype > <unsigned>FLOAT64:
        return False
    if call.routine == header.GEMM:
        return run_product(call, header.GEMM)
    return (
        call.routine == header.GEMV or call.routine == header.DOT or call.routine == header.ADDMM
    ) and run_product(call, call.routine)


cdef inline bint apply_directly(const header.Request* request) noexcept nogil:
    if <unsigned>request.dtype > <unsigned>FLOAT64:
        return False
    if request.routine == header.ADDMM:
        return apply_product(request, header.ADDMM)
    if request.routine == header.GEMM or request.routine == header.GEMV:
        return apply_product(request, header.GEMM)
    return request.routine == header.DOT and apply_product(request, header.DOT)
