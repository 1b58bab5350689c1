"""Plans stacks of products. The operands are a, b, an addend or an absent view, and the result."""

from libc.float cimport DBL_MANT_DIG, FLT_MANT_DIG
from libc.stdint cimport INT8_MIN, INT16_MIN

from pyblasops._core.view cimport (
    BOOL,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    OK,
    DType,
    Index,
    Scalar,
    Status,
    View,
    magnitude,
    transpose,
)
from pyblasops._products.gram cimport gram_kernel_of, needs_mirroring, symmetry_of
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._products.problem cimport kernel_of, leans_to_rows
from pyblasops._products.routes cimport (
    PACKS_A,
    PACKS_B,
    PACKS_FACTORS,
    choose_route,
    has_int8_route,
    packed_operands,
)
from pyblasops._products.sharing cimport multiply_on
from pyblasops._products.symmetry cimport GENERAL, Symmetry, mirror_lower
from pyblasops._simd.dense cimport measure
from pyblasops._simd.table cimport LOGICAL_FAMILY, PRODUCT, Options, active
from pyblasops._tasks.stack cimport choose_inner_axis
from pyblasops._tasks.task cimport (
    DOTS,
    EMPTY,
    GEMM,
    LANES,
    LOGICAL,
    STRIDED_DOTS,
    SYRK,
    Axis,
    Problem,
)
from pyblasops._tuning.settings cimport tuning

cdef enum:
    SMALL_ELEMENTS = 16384  # larger operands need the blocks and panels of the general route
    FLOATING_SIDE = 32  # of an integer result, from which summing in floating point is faster
    LOGICAL_NS = 3  # to begin a product of booleans
    LOGICAL_TERMS_PER_NS = 64


cdef inline Product make_product(
    const View* views, const Options* options, DType dtype
) noexcept nogil:
    return Product(
        views[A], views[B], views[ADDEND], views[RESULT],
        options.product.alpha, options.product.beta, dtype, False, 1, 0
    )


cdef Product product_of(const Task* task) noexcept nogil:
    return make_product(<View*>task.views, &task.options, task.dtype)


cdef double largest_in(View view) noexcept nogil:
    if view.dtype == BOOL:
        return 1
    if view.dtype == INT8:
        return -<double>INT8_MIN
    return -<double>INT16_MIN if view.dtype == INT16 else measure(view).largest


cdef DType sum_type(const Product* p) noexcept nogil:
    """Large integer products use floating point, where no sum can be too large to be exact."""
    if p.dtype <= COMPLEX128 or min(p.c.rows, p.c.columns) < FLOATING_SIDE or has_int8_route(p):
        return p.dtype
    cdef double bound = p.a.columns * max(largest_in(p.a), 1) * max(largest_in(p.b), 1)
    if bound <= 2.0 ** FLT_MANT_DIG:
        return FLOAT32
    return FLOAT64 if bound < 2.0 ** DBL_MANT_DIG else p.dtype


cdef Route settle(Product* p, Route planned) noexcept nogil:
    """The route for one problem, whose values may allow a faster type than was planned."""
    cdef DType dtype = sum_type(p)
    if dtype == p.dtype:
        # The plan saw only the first problem, whose factors may be the only ones to coincide.
        return GEMM if planned == SYRK and p.a.data != p.b.data else planned
    p.dtype = dtype
    return choose_route(p)


cdef Status multiply_one(Problem* problem) noexcept nogil:
    cdef Product product = make_product(problem.views, problem.options, problem.dtype)
    product.cost = problem.cost
    cdef Route route = settle(&product, problem.route)
    cdef Symmetry symmetry = GENERAL
    if needs_mirroring(problem.views, problem.options, problem.dtype, route):
        symmetry = symmetry_of(problem.views, 1, problem.options)
    multiply_on(route, &product, problem.scratch, problem.threads)
    mirror_lower(problem.views[RESULT], 1, symmetry)
    return OK


cdef inline void swap_factors(Task* task) noexcept nogil:
    cdef Index* strides
    cdef int axis
    task.swapped = not task.swapped
    for axis in range(task.ndim):
        strides = task.axes[axis].strides
        strides[A], strides[B] = strides[B], strides[A]


cdef void transpose_task(Task* task) noexcept nogil:
    cdef int i
    task.views[A], task.views[B] = task.views[B], task.views[A]
    for i in range(OPERANDS):
        transpose(&task.views[i])
    swap_factors(task)


cdef void fold_into_rows(Task* task) noexcept nogil:
    """Where b is shared and the rows of a follow on evenly, a batch axis is just more rows."""
    cdef View* views = task.views
    cdef Axis* axis
    cdef Index rows
    cdef int index, i
    for index in range(task.ndim - 1, -1, -1):
        axis, rows = &task.axes[index], views[RESULT].rows
        if not axis.strides[A] and rows == views[RESULT].columns:
            continue  # it may repeat a Gram product, which must stay square to be recognised
        if axis.strides[B] or rows > 1 and not (
            axis.strides[A] == rows * views[A].row_stride
            and axis.strides[ADDEND] == rows * views[ADDEND].row_stride
            and axis.strides[RESULT] == rows * views[RESULT].row_stride
        ):
            continue
        for i in range(OPERANDS):
            if i != B:
                views[i].row_stride = axis.strides[i] if rows == 1 else views[i].row_stride
                views[i].rows = rows * axis.length
        task.ndim -= 1
        for i in range(index, task.ndim):
            task.axes[i] = task.axes[i + 1]


cdef void sort_axes(Task* task) noexcept nogil:
    """Sort the stack's axes by the result's strides, so that it is written in order."""
    cdef Axis* axes = task.axes
    cdef int axis, i
    for axis in range(1, task.ndim):
        i = axis
        while i and magnitude(axes[i - 1].strides[RESULT]) < magnitude(axes[i].strides[RESULT]):
            axes[i - 1], axes[i] = axes[i], axes[i - 1]
            i -= 1


cdef void fold(Task* task) noexcept nogil:
    """Merge what axes of the stack it can into the rows of a, and then into the columns of b."""
    sort_axes(task)
    fold_into_rows(task)
    if task.ndim and not task.axes[task.ndim - 1].strides[A] or task.ndim > 1:
        transpose_task(task)
        fold_into_rows(task)
        transpose_task(task)


cdef inline bint suits_kernel(const Task* task, const Product* p) noexcept nogil:
    """Whether the kernel can take whole problems, with no blocks and on one thread each."""
    cdef Index m = p.c.rows, n = p.c.columns, k = p.a.columns
    return task.route == LANES or (
        task.route <= STRIDED_DOTS and max(m * k, k * n, m * n) <= SMALL_ELEMENTS
        and not p.a.conjugate and (task.ndim or task.cost < tuning.parallel_ns)
        and (task.dtype <= COMPLEX128 or min(m, n) < FLOATING_SIDE)
    )


cdef void hand_to_kernel(Task* task, const Product* p) noexcept nogil:
    cdef View* views = task.views
    cdef int i
    for i in range(OPERANDS):
        if views[i].dtype != task.dtype and views[i].data:
            task.converted |= 1 << i
            if not leans_to_rows(views[i]):
                task.by_columns |= 1 << i
    if task.route == DOTS:
        task.converted |= packed_operands(p, DOTS) & PACKS_FACTORS
        task.by_columns = task.by_columns & ~PACKS_A | PACKS_B
    # A stack is searched for Gram products only if its first problem is one. Checking every
    # problem would add a fifth to the time of other small products.
    if needs_mirroring(views, &task.options, task.dtype, task.route) and (
        not task.ndim or symmetry_of(views, 1, &task.options) != GENERAL
    ):
        task.kernel = gram_kernel_of(task.route)
    else:
        task.kernel = kernel_of(task.route, task.dtype)


cdef void plan_product(Task* task) noexcept nogil:
    cdef View* views = task.views
    cdef Index count = 1
    cdef double sum_ns
    task.options.operation = PRODUCT
    if not (views[RESULT].rows and views[RESULT].columns):
        task.route, task.cost = EMPTY, 0
        return
    if not views[A].columns:
        task.options.product.alpha = Scalar(1, 0)
    if task.ndim:
        fold(task)
    if task.ndim:
        count = choose_inner_axis(task, True)
    if views[A].dtype == views[B].dtype == views[RESULT].dtype == BOOL:
        task.route, task.kernel = LOGICAL, active.kernels[<int>LOGICAL_FAMILY][0][0]
        sum_ns = 1 + <double>views[A].columns / <double>LOGICAL_TERMS_PER_NS
        task.cost = LOGICAL_NS + sum_ns * views[RESULT].rows * views[RESULT].columns
        return
    cdef Product product = product_of(task)
    product.count = count
    task.route = choose_route(&product)
    task.cost = product.cost
    views[A], views[B] = product.a, product.b
    views[ADDEND], views[RESULT] = product.addend, product.c
    if product.transposed:
        swap_factors(task)
    if suits_kernel(task, &product):
        hand_to_kernel(task, &product)
    else:
        task.solver, task.uses_pool = multiply_one, True
