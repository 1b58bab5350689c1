"""Plans stacks of products. The operands are a, b, an addend or an absent view, and the result."""

from .._kernels.table cimport (
    INNER_PRODUCT_FAMILY,
    LANE_PRODUCT_FAMILY,
    PRODUCT,
    TILE_PRODUCT_FAMILY,
    Options,
    active,
)
from .._runtime.view cimport (
    BOOL,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    OK,
    Index,
    Scalar,
    Status,
    View,
    itemsize,
    transpose,
)
from .dense cimport measure
from .logical cimport multiply_booleans
from .lone cimport are_small
from .routes cimport B, choose_route, has_int8_route, packed_operands, product_cost
from .task cimport (
    DOTS,
    EMPTY,
    FILL,
    LANES,
    LOGICAL,
    TILES,
    Axis,
    Problem,
    lane_count,
    problem_count,
)
from .tiles cimport multiply_on
from .tuning cimport ALWAYS, NEVER, tuning

cdef enum:
    SMALL_ELEMENTS = 16384  # larger operands need the blocks and panels of the general route


cdef inline Product make_product(
    const View* views, const Options* options, DType dtype
) noexcept nogil:
    return Product(
        views[0], views[1], views[2], views[3], options.alpha, options.beta, dtype, False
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


cdef Status multiply_one(Problem* problem) noexcept nogil:
    cdef Product product = make_product(problem.views, problem.options, problem.dtype)
    product.dtype = sum_type(&product)
    multiply_on(choose_route(&product), &product, problem.scratch, problem.threads)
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


cdef void fold(Task* task) noexcept nogil:
    fold_into_rows(task)
    if task.ndim:
        transpose_task(task)
        fold_into_rows(task)
        transpose_task(task)


cdef inline bint is_batch_last(const Task* task, int operand) noexcept nogil:
    return task.axes[task.ndim - 1].strides[operand] == itemsize(task.views[operand].dtype)


cdef bint suits_lanes(const Task* task, Index count) noexcept nogil:
    cdef View* views = <View*>task.views
    cdef Index m = views[3].rows, n = views[3].columns, k = views[0].columns
    cdef Index side = max(m, n, k)
    if task.dtype > COMPLEX128 or k == 0 or count < lane_count(task.dtype):
        return False
    if tuning.kernels == NEVER:
        return False
    if tuning.kernels == ALWAYS:
        return side <= 8 and count % 2
    # Lanes pay where they load without shuffles, or where rows would fill little of a register.
    if side > 8 or is_batch_last(task, 0) and is_batch_last(task, 1):
        return side <= 8
    if m > 1 and n > 1 and views[1].column_stride != itemsize(views[1].dtype):
        return side <= 6
    if m == 1 or n == 1:
        if side <= 4 and k > 1 and n == 1 and views[0].column_stride != itemsize(views[0].dtype):
            return True
        return m == k == 3 and task.dtype <= FLOAT64
    if task.dtype == FLOAT64 and m >= 3 and active.bytes == 64:  # masked rows cost nothing there
        return False
    return side <= 4 and (n * itemsize(task.dtype) < 32 or m == n == k and task.dtype == FLOAT32)


cdef void plan_product(Task* task) noexcept nogil:
    cdef View* views = task.views
    cdef Index count = 1
    cdef int i
    task.options.operation = PRODUCT
    if not (views[3].rows and views[3].columns):
        task.route, task.cost = EMPTY, 0
        return
    if not views[0].columns:
        task.options.alpha = Scalar(1, 0)
    if task.ndim:
        fold(task)
        count = problem_count(task)
    if views[0].dtype == views[1].dtype == views[3].dtype == BOOL:
        task.route, task.kernel = LOGICAL, multiply_booleans
        task.cost = 3 + views[3].rows * (1 + views[0].columns / 64.0) * views[3].columns
        return
    for i in range(4):
        if views[i].dtype != task.dtype and views[i].data:
            task.converted |= 1 << i
    if not (task.ndim or task.converted) and are_small(
        views[3].rows, views[3].columns, views[0].columns
    ):
        task.route, task.cost = TILES, 100
        task.kernel = active.kernels[<int>TILE_PRODUCT_FAMILY][<int>task.dtype][0]
        return
    cdef Product product = product_of(task)
    task.cost = product_cost(&product)
    if count > 1 and suits_lanes(task, count):
        task.route = LANES
        task.kernel = active.kernels[<int>LANE_PRODUCT_FAMILY][<int>task.dtype][1]
        task.cost *= 0.5
        return
    task.route = choose_route(&product)
    cdef Index m = product.c.rows, n = product.c.columns, k = product.a.columns
    if (
        (task.route == TILES or task.route == DOTS or task.route == FILL)
        and max(m * k, k * n, m * n) <= SMALL_ELEMENTS and not product.a.conjugate
        and (count > 1 or task.cost < tuning.parallel_ns)
        and (task.dtype <= COMPLEX128 or min(m, n) < 32)
        and (task.converted or not packed_operands(&product, task.route) & B)
    ):
        views[0], views[1], views[2], views[3] = product.a, product.b, product.addend, product.c
        if product.transposed:
            swap_factors(task)
            if (task.converted & 3) % 3:  # one factor is converted, and now it is the other
                task.converted ^= 3
        task.kernel = active.kernels[
            <int>(INNER_PRODUCT_FAMILY if task.route == DOTS else TILE_PRODUCT_FAMILY)
        ][<int>task.dtype][0]
    else:
        task.solver, task.splits = multiply_one, True
