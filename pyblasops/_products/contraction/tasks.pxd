# Turns a stage into a task.

from pyblasops._core.view cimport BOOL, INT32, Index, absent, itemsize
from pyblasops._products.contraction.chain cimport Chain
from pyblasops._products.contraction.network cimport (
    NO_LABEL,
    Labels,
    Line,
    Network,
    Tensor,
    matrix_of,
    rest_of,
)
from pyblasops._products.contraction.stages cimport COPYING, FUSED, PROBLEM_NS, STREAMING, Stage
from pyblasops._products.costs cimport streaming_ns
from pyblasops._products.operands cimport A, ADDEND, OPERANDS, RESULT
from pyblasops._products.plan cimport plan_product
from pyblasops._simd.table cimport CHAIN_FAMILY, Run, active, detailed_options
from pyblasops._tasks.task cimport KERNEL, LANES, SYRK, Planner, Task, start_task


cdef inline void plan_chain(Task* task) noexcept nogil:
    task.route, task.cost = LANES, (<const Chain*>task.options.details).cost
    task.kernel = active.kernels[<int>CHAIN_FAMILY][<int>task.dtype][0]


cdef inline void plan_column_sums(Task* task) noexcept nogil:
    cdef double numbers = (2.0 * task.views[A].rows + 1) * task.views[A].columns
    task.route, task.options = KERNEL, detailed_options(NULL)
    task.kernel = active.kernels[<int>CHAIN_FAMILY][<int>task.dtype][0]
    task.cost = PROBLEM_NS + streaming_ns(numbers * itemsize(task.dtype))


cdef inline void copy_run(Run* run, void* tag) noexcept nogil:
    active.copy(&run.views[1], &run.views[0], run.count)


cdef inline void plan_copy(Task* task) noexcept nogil:
    task.route, task.kernel = KERNEL, copy_run
    cdef double numbers = 2.0 * task.views[0].rows * task.views[0].columns
    task.cost = PROBLEM_NS + streaming_ns(numbers * itemsize(task.dtype))


cdef inline void plan_folded_product(Task* task) noexcept nogil:
    """Its rows or columns were a stack, so a long one is cut into parts for the sake of Ctrl-C."""
    plan_product(task)
    if task.route != SYRK:
        task.positions *= task.views[RESULT].rows * task.views[RESULT].columns


cdef inline void add_operand(
    Task* task, const Stage* stage, const Index* lengths, const Tensor* tensor, char* data,
    Line rows, Line columns,
) noexcept nogil:
    cdef int axis
    task.views[task.operands] = matrix_of(lengths, tensor, data, rows, columns)
    for axis in range(task.ndim):
        task.axes[axis].strides[task.operands] = tensor.strides[stage.axes[axis]]
    task.operands += 1


cdef inline Planner fill_task(
    Task* task, const Network* network, const Stage* stage, const Index* lengths, char** data,
    bint adds,
) noexcept nogil:
    """`data` has the address of each tensor. If it `adds`, a product is added to its result."""
    cdef Line none = Line(0, NO_LABEL)
    cdef Line rows[<int>OPERANDS]
    cdef Line columns[<int>OPERANDS]
    cdef int i, tensor
    start_task(task)
    task.ndim, task.dtype = stage.axis_count, INT32 if network.dtype == BOOL else network.dtype
    for i in range(task.ndim):
        task.axes[i].length = lengths[stage.axes[i]]
    if stage.kind == FUSED or stage.kind == COPYING:
        task.options = detailed_options(stage.chain)
        for i in range(stage.tensor_count):
            tensor = stage.tensors[i]
            add_operand(
                task, stage, lengths, &network.tensors[tensor], data[tensor],
                stage.rows if stage.kind == COPYING else none,
                stage.columns if stage.kind == COPYING else none,
            )
        task.outputs = 1 << (task.operands - 1)
        return plan_copy if stage.kind == COPYING else plan_chain
    if stage.kind == STREAMING:
        rows[:] = [stage.terms, stage.terms, none, none]
        columns[:] = [stage.columns, stage.columns, stage.columns, stage.columns]
    else:
        rows[:] = [stage.rows, stage.terms, stage.rows, stage.rows]
        columns[:] = [stage.terms, stage.columns, stage.columns, stage.columns]
    for i in range(OPERANDS):
        tensor = stage.tensors[min(i, <int>ADDEND)]
        add_operand(
            task, stage, lengths, &network.tensors[tensor], data[tensor], rows[i], columns[i]
        )
    if not adds:
        task.views[ADDEND] = absent()
        for i in range(task.ndim):
            task.axes[i].strides[<int>ADDEND] = 0
    task.outputs = 1 << RESULT
    if stage.kind == STREAMING:
        return plan_column_sums
    cdef Labels sides = stage.rows.labels | stage.columns.labels
    if sides & network.merged or rest_of(stage.rows.labels) or rest_of(stage.columns.labels):
        return plan_folded_product
    return plan_product
