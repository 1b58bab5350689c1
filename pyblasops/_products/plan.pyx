"""Plans stacks of products. The operands are a, b, an addend or an absent view, and the result."""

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
from pyblasops._products.problem cimport kernel_of, leans_to_rows
from pyblasops._products.routes cimport A, B, choose_route, has_int8_route, packed_operands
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


cdef inline Product make_product(
    const View* views, const Options* options, DType dtype
) noexcept nogil:
    return Product(
        views[0], views[1], views[2], views[3], options.product.alpha, options.product.beta, dtype, False, 1, 0
    )


cdef Product product_of(const Task* task) noexcept nogil:
    return make_product(<View*>task.views, &task.options, task.dtype)


cdef double largest_in(View view) noexcept nogil:
    if view.dtype == BOOL:
        return 1
    return 128 if view.dtype == INT8 else 32768 if view.dtype == INT16 else measure(view).largest


cdef DType sum_type(const Product* p) noexcept nogil:
    """Large integer products use floating point, exact while no sum can pass its digits."""
    if p.dtype <= COMPLEX128 or min(p.c.rows, p.c.columns) < 32 or has_int8_route(p):
        return p.dtype
    cdef double bound = p.a.columns * max(largest_in(p.a), 1) * max(largest_in(p.b), 1)
    if bound <= 2.0 ** 24:
        return FLOAT32
    return FLOAT64 if bound < 2.0 ** 53 else p.dtype


cdef Route settle(Product* p, Route planned) noexcept nogil:
    """The route for one problem, whose values may allow a faster type than was planned."""
    cdef DType dtype = sum_type(p)
    if dtype == p.dtype:  # the factors may have been the same array in the first problem alone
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
    mirror_lower(problem.views[3], 1, symmetry)
    return OK


cdef inline void swap_factors(Task* task) noexcept nogil:
    cdef Index* strides
    cdef int axis
    task.swapped = not task.swapped
    for axis in range(task.ndim):
        strides = task.axes[axis].strides
        strides[0], strides[1] = strides[1], strides[0]


cdef void transpose_task(Task* task) noexcept nogil:
    cdef int i
    task.views[0], task.views[1] = task.views[1], task.views[0]
    for i in range(4):
        transpose(&task.views[i])
    swap_factors(task)


cdef void fold_into_rows(Task* task) noexcept nogil:
    """Where b is shared and the rows of a follow on evenly, a batch axis is just more rows."""
    cdef View* views = task.views
    cdef Axis* axis
    cdef Index rows
    cdef int index, i
    for index in range(task.ndim - 1, -1, -1):
        axis, rows = &task.axes[index], views[3].rows
        if not axis.strides[0] and rows == views[3].columns:
            continue  # it may repeat a Gram product, which must stay square to be recognised
        if axis.strides[1] or rows > 1 and not (
            axis.strides[0] == rows * views[0].row_stride
            and axis.strides[2] == rows * views[2].row_stride
            and axis.strides[3] == rows * views[3].row_stride
        ):
            continue
        for i in range(4):
            if i != 1:
                views[i].row_stride = axis.strides[i] if rows == 1 else views[i].row_stride
                views[i].rows = rows * axis.length
        task.ndim -= 1
        for i in range(index, task.ndim):
            task.axes[i] = task.axes[i + 1]


cdef void sort_axes(Task* task) noexcept nogil:
    """By the result's strides, so that it is written in order."""
    cdef Axis* axes = task.axes
    cdef int axis, i
    for axis in range(1, task.ndim):
        i = axis
        while i and magnitude(axes[i - 1].strides[3]) < magnitude(axes[i].strides[3]):
            axes[i - 1], axes[i] = axes[i], axes[i - 1]
            i -= 1


cdef void fold(Task* task) noexcept nogil:
    sort_axes(task)
    fold_into_rows(task)
    if task.ndim and not task.axes[task.ndim - 1].strides[0] or task.ndim > 1:
        transpose_task(task)
        fold_into_rows(task)
        transpose_task(task)


cdef inline bint suits_kernel(const Task* task, const Product* p) noexcept nogil:
    """Whether the kernel can take whole problems, with no blocks and on one thread each."""
    cdef Index m = p.c.rows, n = p.c.columns, k = p.a.columns
    return task.route == LANES or (
        task.route <= STRIDED_DOTS and max(m * k, k * n, m * n) <= SMALL_ELEMENTS
        and not p.a.conjugate and (task.ndim or task.cost < tuning.parallel_ns)
        and (task.dtype <= COMPLEX128 or min(m, n) < 32)
    )


cdef void hand_to_kernel(Task* task, const Product* p) noexcept nogil:
    cdef View* views = task.views
    cdef int i
    for i in range(4):
        if views[i].dtype != task.dtype and views[i].data:
            task.converted |= 1 << i
            task.by_columns |= (not leans_to_rows(views[i])) << i
    if task.route == DOTS:
        task.converted |= packed_operands(p, DOTS) & (A | B)
        task.by_columns = task.by_columns & ~A | B
    # A stack is searched only if it begins with a Gram product. Even a glance at each problem
    # would add a fifth to the time of other small products.
    if needs_mirroring(views, &task.options, task.dtype, task.route) and (
        not task.ndim or symmetry_of(views, 1, &task.options) != GENERAL
    ):
        task.kernel = gram_kernel_of(task.route)
    else:
        task.kernel = kernel_of(task.route, task.dtype)


cdef void plan_product(Task* task) noexcept nogil:
    cdef View* views = task.views
    cdef Index count = 1
    task.options.operation = PRODUCT
    if not (views[3].rows and views[3].columns):
        task.route, task.cost = EMPTY, 0
        return
    if not views[0].columns:
        task.options.product.alpha = Scalar(1, 0)
    if task.ndim:
        fold(task)
    if task.ndim:
        count = choose_inner_axis(task, True)
    if views[0].dtype == views[1].dtype == views[3].dtype == BOOL:
        task.route, task.kernel = LOGICAL, active.kernels[<int>LOGICAL_FAMILY][0][0]
        task.cost = 3 + views[3].rows * (1 + views[0].columns / 64.0) * views[3].columns
        return
    cdef Product product = product_of(task)
    product.count = count
    task.route = choose_route(&product)
    task.cost = product.cost
    views[0], views[1], views[2], views[3] = product.a, product.b, product.addend, product.c
    if product.transposed:
        swap_factors(task)
    if suits_kernel(task, &product):
        hand_to_kernel(task, &product)
    else:
        task.solver, task.uses_pool = multiply_one, True
