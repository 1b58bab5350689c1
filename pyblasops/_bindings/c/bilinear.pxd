# Bilinear forms as two products, a piece of the stack at a time. Python's `bilinear` uses the
# planner of contractions instead, which needs the GIL.

from pyblasops._bindings.c.detours cimport lend_rest
from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport DType, Index, View, absent, itemsize, strided, transposed
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._products.gram cimport multiply_alone
from pyblasops._products.plan cimport plan_product
from pyblasops._simd.table cimport Run
from pyblasops._tasks.stack cimport execute, plan, release
from pyblasops._tasks.task cimport EMPTY, KERNEL, Axis, Task, start_task
from pyblasops._tasks.unplanned cimport LONE_SIDE, are_small

cdef enum:  # the places of the operands
    X
    Y
    WEIGHT
    BIAS
    Z

cdef enum:
    PIECE_BYTES = 256 << 10  # of the weights times y, which stay in cache for the product with x
    LONG_PIECE = 256  # problems, which repay reading large weights again
    MOST_BYTES = 16 << 20  # of such a piece
    # Rough costs, which only decide how many threads a call is worth.
    PROBLEM_NS = 5
    TERMS_PER_NS = 16

cdef struct Forms:  # the details of the options
    Index weight_step
    int threads  # for each product


cdef inline void spread_forms(Task* task) noexcept nogil:
    """Make the axis of the weights the last batch axis, so that every operand is a plain stack."""
    cdef Axis* axis = &task.axes[task.ndim]
    cdef View* views = task.views
    task.ndim += 1
    axis.length, axis.strides[<int>X], axis.strides[<int>Y] = views[<int>Z].rows, 0, 0
    axis.strides[<int>WEIGHT] = views[<int>WEIGHT].step
    axis.strides[<int>BIAS] = views[<int>BIAS].row_stride
    axis.strides[<int>Z] = views[<int>Z].row_stride
    views[<int>BIAS].rows, views[<int>Z].rows = views[<int>BIAS].data != NULL, 1


cdef inline void gather_forms(Task* task, Forms* forms) noexcept nogil:
    """Undo `spread_forms`."""
    task.ndim -= 1
    cdef const Axis* axis = &task.axes[task.ndim]
    cdef int place
    forms.weight_step = axis.strides[<int>WEIGHT]
    for place in range(BIAS, Z + 1):
        if task.views[place].data:
            task.views[place].rows, task.views[place].row_stride = axis.length, axis.strides[place]


cdef inline void multiply(
    Run* run, Index count, View a, View b, View addend, View c
) noexcept nogil:
    """A stack of products, at the views' steps."""
    cdef Task task
    cdef int i
    start_task(&task)
    task.dtype, task.operands, task.outputs = c.dtype, OPERANDS, 1 << RESULT
    task.thread_limit = (<const Forms*>run.options.details).threads
    task.views[A], task.views[B], task.views[ADDEND], task.views[RESULT] = a, b, addend, c
    if count <= LONE_SIDE and are_small(a.rows, a.columns, b.columns):
        run.scratch.failed |= not multiply_alone(task.views, count, &task.options)
        return
    task.ndim, task.axes[0].length = 1, count
    for i in range(OPERANDS):
        task.axes[0].strides[i] = task.views[i].step
    lend_rest(&task, run.scratch)
    plan(&task, plan_product)
    if task.count:
        execute(&task, 0, task.count)
    run.scratch.failed |= task.failure != 0
    release(&task)


cdef inline Index piece_length(Index forms, Index m, DType dtype) noexcept nogil:
    cdef Index size = max(forms * m * itemsize(dtype), 1)
    return max(PIECE_BYTES // size, min(MOST_BYTES // size, <Index>LONG_PIECE), 1)


cdef inline void bilinear_run(Run* run, void* tag) noexcept nogil:
    cdef View x = run.views[<int>X], y = run.views[<int>Y], bias = run.views[<int>BIAS]
    cdef View z = run.views[<int>Z], weights = transposed(run.views[<int>WEIGHT]), sums
    cdef Index forms = z.rows, m = x.rows, size = itemsize(z.dtype), left = run.count, count
    cdef Index most = min(piece_length(forms, m, z.dtype), left)
    cdef void* memory = take(run.scratch, most * forms * m, size)
    weights.step = (<const Forms*>run.options.details).weight_step
    while left and not run.scratch.failed:
        count = min(left, most)
        sums = strided(memory, count, m, forms * m * size, size, z.dtype)
        sums.step = m * size
        multiply(
            run, forms, strided(y.data, count, y.rows, y.step, y.row_stride, y.dtype), weights,
            absent(), sums,
        )
        sums.rows, sums.row_stride, sums.step = forms, sums.step, sums.row_stride
        multiply(run, count, sums, x, bias, z)
        x.data, y.data = x.data + count * x.step, y.data + count * y.step
        bias.data, z.data = bias.data + count * bias.step, z.data + count * z.step
        left -= count


cdef inline void plan_bilinear(Task* task) noexcept nogil:
    cdef const View* weight = &task.views[<int>WEIGHT]
    cdef double forms = task.views[<int>Z].rows
    task.kernel, task.route = bilinear_run, KERNEL if forms else EMPTY
    cdef double terms = forms * weight.rows * weight.columns
    cdef Forms* details = <Forms*>task.options.details
    task.cost, details.threads = PROBLEM_NS + terms / <double>TERMS_PER_NS, 1
    # Threads that shared the stack would cut it so short that each mostly read the weights.
    if terms * itemsize(task.dtype) > PIECE_BYTES:
        details.threads, task.thread_limit = task.thread_limit, 1
