"""The drivers, for compiled callers: `cimport pyblasops.capi`, or include pyblasops.h."""

from cpython.pycapsule cimport PyCapsule_New
from libc.string cimport memcpy, memset

from pyblasops._core.view cimport (
    DType as Code,
    Index,
    Scalar,
    View,
    absent,
    imag_at,
    in_double,
    is_complex,
    itemsize,
    real_at,
    real_type,
    strided as view_of,
    transpose,
)
from pyblasops._linalg.cholesky.plan cimport plan_cholesky
from pyblasops._linalg.eigh.plan cimport plan_eigh
from pyblasops._linalg.lu.plan cimport plan_determinant
from pyblasops._linalg.qr.plan cimport plan_qr
from pyblasops._linalg.solve.plan cimport plan_inverse, plan_solve
from pyblasops._linalg.svd.operands cimport U, VH
from pyblasops._linalg.svd.plan cimport plan_svd
from pyblasops._products.gram cimport multiply_alone
from pyblasops._products.operands cimport A, B
from pyblasops._products.plan cimport plan_product
from pyblasops._simd.table cimport (
    CHOLESKY_FAMILY,
    DETERMINANT,
    INVERSE,
    LU_FAMILY,
    QR as QR_OPERATION,
    SOLVE as SOLVE_OPERATION,
    SOLVE_FAMILY,
    options_for,
    product_options,
)
from pyblasops._tasks.stack cimport execute, plan, release
from pyblasops._tasks.staging cimport widening
from pyblasops._tasks.task cimport Planner, Task, lane_count, start_task
from pyblasops._tasks.unplanned cimport are_small, run_alone


cdef extern from "pyblasops/pyblasops.h" nogil:
    ctypedef struct Request "pyblasops_call":
        int routine
        int dtype
        ptrdiff_t m
        ptrdiff_t n
        ptrdiff_t k
        int flag
        const void* alpha
        const void* beta
        Operand operands[4]

    ctypedef struct Table "pyblasops_table":
        int version
        Status (*run)(const Request*, const Stack*) noexcept nogil
        size_t (*scratch_size)(
            Routine, DType, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t
        ) noexcept nogil

cdef enum Role:
    INPUT = 0
    RESULT = 1
    REAL = 2
    OPTIONAL = 4


cdef inline void skip(Task* task) noexcept nogil:
    task.views[task.operands] = absent()
    task.operands += 1


cdef inline void add(
    Task* task, const Operand* operand, Index rows, Index columns, int role
) noexcept nogil:
    cdef Code dtype = real_type(task.dtype) if role & REAL else task.dtype
    cdef Index size = itemsize(dtype)
    cdef View* view = &task.views[task.operands]
    if operand.data == NULL and role & OPTIONAL:
        skip(task)
        return
    view[0] = view_of(
        operand.data, rows, columns, operand.row_stride * size, operand.column_stride * size, dtype
    )
    view.step = operand.stack_stride * size
    cdef bint overlaps_itself = (
        rows > 1 and not view.row_stride or columns > 1 and not view.column_stride
        or task.ndim and not view.step
    )
    if rows and columns and (operand.data == NULL or role & RESULT and overlaps_itself):
        task.failure = BAD_ARGUMENT
    task.outputs |= (role & RESULT) << task.operands
    task.operands += 1


cdef inline Scalar scalar_at(const void* place, double default, Code dtype) noexcept nogil:
    cdef View view = view_of(<void*>place, 1, 1, 0, 0, dtype)
    return Scalar(real_at(view, 0, 0), imag_at(view, 0, 0)) if place else Scalar(default, 0)


cdef inline void add_product(
    Task* task, const Request* call, Index m, Index n, Index k
) noexcept nogil:
    cdef Scalar alpha = scalar_at(call.alpha, 1, task.dtype)
    cdef Scalar beta = scalar_at(call.beta, 0, task.dtype)
    task.options = product_options(alpha, beta)
    if not (alpha.real or alpha.imag):
        k = 0
    if call.routine == DOT:  # as y^T conj(x), since only the second factor can be conjugated
        add(task, &call.operands[1], k, 1, INPUT)
        transpose(&task.views[A])
        add(task, &call.operands[0], k, 1, INPUT)
        task.views[B].conjugate = call.flag and is_complex(task.dtype)
    else:
        add(task, &call.operands[0], m, k, INPUT)
        add(task, &call.operands[1], k, n, INPUT)
    if beta.real or beta.imag:
        add(task, &call.operands[2], m, n, INPUT)
    else:
        skip(task)
    add(task, &call.operands[2], m, n, RESULT)


cdef inline Planner add_operands(Task* task, const Request* call) noexcept nogil:
    cdef Routine routine = <Routine>call.routine
    cdef Index n = call.n, m = call.m if routine == QR or routine == SVD else n, inner = min(m, n)
    if routine <= DOT:
        add_product(
            task, call, 1 if routine == DOT else call.m, n if routine == GEMM else 1,
            call.k if routine == GEMM else n,
        )
        return plan_product
    add(task, &call.operands[0], m, n, INPUT)
    if routine == INV or routine == CHOLESKY:
        add(task, &call.operands[1], n, n, RESULT)
        return plan_inverse if routine == INV else plan_cholesky
    if routine == SOLVE:
        add(task, &call.operands[1], n, call.k, INPUT)
        skip(task)
        add(task, &call.operands[2], n, call.k, RESULT)
        task.options = options_for(SOLVE_OPERATION)
        return plan_solve
    if routine == DET:
        add(task, &call.operands[1], 1, 1, RESULT)
        skip(task)
        return plan_determinant
    if routine == QR:
        add(task, &call.operands[1], m, m if call.flag else inner, RESULT | OPTIONAL)
        add(task, &call.operands[2], m if call.flag else inner, n, RESULT)
        task.options = options_for(QR_OPERATION)
        return plan_qr
    add(task, &call.operands[1], inner, 1, RESULT | REAL)
    add(task, &call.operands[2], m, m if call.flag else inner, RESULT | OPTIONAL)
    if routine == EIGH:
        return plan_eigh
    add(task, &call.operands[3], n if call.flag else inner, n, RESULT | OPTIONAL)
    if inner and (task.views[U].data == NULL) != (task.views[VH].data == NULL):
        task.failure = BAD_ARGUMENT
    return plan_svd


cdef inline bint finish_alone(Task* task, Routine routine) noexcept nogil:
    cdef View* views = task.views
    cdef Index columns = views[B].columns
    if routine > CHOLESKY or not are_small(views[A].rows, views[A].columns, columns):
        return False
    if routine <= DOT:
        return multiply_alone(views, 1, &task.options)
    if routine == DET:
        task.options = options_for(DETERMINANT)
    elif routine == INV:
        task.options = options_for(INVERSE)
    return run_alone(
        LU_FAMILY if routine == DET else CHOLESKY_FAMILY if routine == CHOLESKY else SOLVE_FAMILY,
        views, 1, widening(task.dtype, views, task.operands, task.outputs), &task.options,
    )


cdef Status collect(Task* task, const Stack* stack) noexcept nogil:
    """The gravest status."""
    cdef unsigned char gravest = 0
    cdef Index i
    if task.statuses:
        for i in range(task.positions):
            gravest = max(gravest, task.statuses[i])
    if stack and stack.statuses:
        if task.statuses and not task.shares_status:
            memcpy(stack.statuses, task.statuses, stack.count)
        else:
            memset(stack.statuses, gravest, stack.count)
    release(task)
    return <Status>(task.failure or gravest)


cdef inline Status run_call(const Request* call, const Stack* stack, bint widens) noexcept nogil:
    cdef Task task
    cdef int i
    if (
        <unsigned>call.routine > <unsigned>SVD or <unsigned>call.dtype > <unsigned>COMPLEX128
        or call.m | call.n | call.k < 0 or stack and (stack.count < 0 or stack.threads < 0)
    ):
        return BAD_ARGUMENT
    start_task(&task)
    task.dtype, task.thread_limit = <Code>call.dtype, 1
    if stack:
        if stack.count == 0:
            return OK
        task.ndim, task.thread_limit = stack.count > 1, max(stack.threads, 1)
        task.buffer, task.buffer_bytes = stack.scratch, stack.scratch_bytes
    cdef Planner planner = add_operands(&task, call)
    if task.failure:
        return BAD_ARGUMENT
    if widens:
        task.dtype = in_double(task.dtype)
    if not stack and finish_alone(&task, <Routine>call.routine):
        return OK
    if task.ndim:
        task.axes[0].length = stack.count
        for i in range(task.operands):
            task.axes[0].strides[i] = task.views[i].step
    plan(&task, planner)
    if task.count:
        execute(&task, 0, task.count)
    return collect(&task, stack) if stack or task.statuses or task.failure else OK


cdef Status run(const Request* call, const Stack* stack) noexcept nogil:
    return run_call(call, stack, False)


cdef Status run_in_double(const Request* call, const Stack* stack) noexcept nogil:
    """For Numba's factorisations with `precision="double"`."""
    return run_call(call, stack, True)


cdef size_t size_of_scratch(
    Routine routine, DType dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, ptrdiff_t count
) noexcept nogil:
    """A bound over all routes: a few padded copies of the operands, and LAPACK's workspace."""
    cdef Code code = <Code>min(<unsigned>dtype, <unsigned>COMPLEX128)
    cdef double rows = max(m if routine == QR or routine == SVD else n, 0) + 16
    cdef double columns = max(n, 0) + 16
    cdef double numbers = 3 * rows * (columns + max(k, 0)) + 256 * (rows + columns)
    if routine <= DOT:
        numbers = 3 * 1040.0 * min(max(m, n, k, 0) + 16, 1040) + 4 * 2048
    elif routine >= QR:
        numbers += 8 * min(rows, columns) ** 2 + max(rows, columns) * min(max(rows, columns), 256)
    if count > 1 and routine > DOT:
        numbers = max(numbers, min(numbers, 65536) * lane_count(code))
    if routine == SVD and k:  # LAPACK may need its own copy of a full U or Vh
        numbers += max(rows, columns) ** 2
    return <size_t>min(numbers * itemsize(code), 2.0 ** 62)


cdef Table api = Table(API_VERSION, run, size_of_scratch)
table = PyCapsule_New(&api, b"pyblasops.capi.table", NULL)
run_address = <size_t>&run
run_in_double_address = <size_t>&run_in_double
