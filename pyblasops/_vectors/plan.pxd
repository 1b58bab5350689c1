# Routes reductions and products of vectors.

from libc.math cimport INFINITY, sqrt

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport (
    FLOAT64,
    OK,
    DType,
    Index,
    Status,
    View,
    columns_of,
    epsilon,
    even_part,
    is_complex,
    itemsize,
    magnitude,
    real_type,
    rows_of,
    strided,
    tiny,
)
from pyblasops._simd.table cimport CROSS_FAMILY, NORM_FAMILY, Options, Run, active, detailed_options
from pyblasops._tasks.ranges cimport share_range
from pyblasops._tasks.stack cimport LONG_RUN, merge_axes
from pyblasops._tasks.task cimport (
    EMPTY,
    KERNEL,
    LANES,
    POSITION,
    Axis,
    Problem,
    Task,
    problem_count,
)
from pyblasops._tuning.settings cimport tuning
from pyblasops._vectors.operands cimport (
    CROSS,
    LENGTH,
    NONZEROS,
    PRODUCTS,
    SQUARES,
    SUM,
    TOTAL,
    Measure,
    Reduction,
    VectorProduct,
    X,
    least_exact_sum,
)

cdef enum:
    SHORT_BYTES = 512  # of a problem; up to here, transposing into lanes beats combining them
    FEW_PROBLEMS = 4  # too few to be worth transposing
    MAX_PIECES = 64  # of one long problem
    PIECE_NS = 6000
    PIECE_UNIT = 64  # elements, so that pieces are whole vectors
    # Rough costs, which only decide how many threads a call is worth.
    BYTES_PER_NS = 48
    PROBLEM_NS = 1

cdef struct Pieces:
    View x
    DType dtype
    Measure measure
    bint by_rows
    Index width  # of each piece
    double totals[<int>MAX_PIECES]


cdef inline void reduce_one(
    View x, void* total, DType total_type, DType dtype, Measure measure
) noexcept nogil:
    """Run the kernel on one problem, with no plan."""
    cdef Reduction reduction = Reduction(measure, False, 1, 0, 0)
    cdef Options options = detailed_options(&reduction)
    cdef View views[TOTAL + 1]
    cdef Run run
    views[X], views[TOTAL] = x, strided(total, 1, 1, 0, 0, total_type)
    run.views, run.count, run.options = views, 1, &options
    active.kernels[<int>NORM_FAMILY][<int>dtype][0](&run, NULL)


cdef inline void reduce_piece(
    void* context, Index start, Index stop, Scratch* scratch
) noexcept nogil:
    cdef Pieces* pieces = <Pieces*>context
    reduce_one(
        rows_of(pieces.x, start, stop) if pieces.by_rows else columns_of(pieces.x, start, stop),
        &pieces.totals[start // pieces.width], FLOAT64, pieces.dtype, pieces.measure,
    )


cdef inline Status reduce_in_pieces(Problem* problem) noexcept nogil:
    """Share one long problem among threads. The pieces do not depend on their number."""
    cdef Measure measure = (<const Reduction*>problem.options.details).measure
    cdef View x = problem.views[X], result = problem.views[TOTAL]
    cdef Pieces pieces
    cdef double total
    pieces.x, pieces.dtype = x, problem.dtype
    pieces.measure = SQUARES if measure == LENGTH else measure
    pieces.by_rows = x.rows >= min(x.columns, <Index>MAX_PIECES)
    cdef Index length = x.rows if pieces.by_rows else x.columns
    cdef Index count = min(<Index>MAX_PIECES, 2 + <Index>(problem.cost / PIECE_NS))
    pieces.width = even_part(length, length // count + 1, 1 if pieces.by_rows else PIECE_UNIT)
    share_range(reduce_piece, &pieces, length, pieces.width, problem.scratch, problem.threads)

    count = (length + pieces.width - 1) // pieces.width
    cdef View totals = strided(pieces.totals, 1, count, 0, sizeof(double), FLOAT64)
    if measure == LENGTH:
        reduce_one(totals, &total, FLOAT64, FLOAT64, SUM)
        if total == INFINITY or 0 < total < least_exact_sum(
            tiny(problem.dtype), epsilon(problem.dtype)
        ):
            reduce_one(x, result.data, result.dtype, problem.dtype, LENGTH)  # which rescales
            return OK
        pieces.totals[0], totals.columns = sqrt(total), 1
    measure = SUM if measure == LENGTH or measure == NONZEROS else measure
    reduce_one(totals, result.data, result.dtype, FLOAT64, measure)
    return OK


cdef inline void follow_memory(Task* task) noexcept nogil:
    """Sort the batch axes by the first operand's strides, and merge them. No problem may fail."""
    cdef Axis* axes = task.axes
    cdef int i, j
    for i in range(task.ndim):
        axes[i].strides[<int>POSITION], j = 0, i
        while j and magnitude(axes[j - 1].strides[X]) < magnitude(axes[j].strides[X]):
            axes[j - 1], axes[j] = axes[j], axes[j - 1]
            j -= 1
    merge_axes(task)


cdef inline void split_complex(Task* task) noexcept nogil:
    """Make the real and the imaginary parts problems of their own."""
    cdef Axis* axis = &task.axes[task.ndim]
    cdef int i
    task.ndim += 1
    task.dtype, axis.length = real_type(task.dtype), 2
    for i in range(task.operands):
        task.views[i].dtype, axis.strides[i] = task.dtype, itemsize(task.dtype)


cdef inline void plan_reduction(Task* task) noexcept nogil:
    """The first operand's columns have the smaller stride."""
    cdef Reduction* reduction = <Reduction*>task.options.details
    cdef const View* x = &task.views[X]
    cdef Index size = x.rows * x.columns
    cdef Axis inner
    if reduction.measure == SUM and is_complex(task.dtype):
        split_complex(task)
    task.kernel = active.kernels[<int>NORM_FAMILY][<int>task.dtype][0]
    task.cost = PROBLEM_NS + <double>size * itemsize(task.dtype) / BYTES_PER_NS
    follow_memory(task)
    if task.ndim:
        inner = task.axes[task.ndim - 1]
        reduction.in_lanes = 0 < magnitude(inner.strides[X]) < x.column_stride or (
            size * itemsize(task.dtype) <= SHORT_BYTES and problem_count(task) >= FEW_PROBLEMS
        )
        # The walk would follow a longer axis, and so pass through the whole array many times.
        if task.ndim > 1 and inner.length < LONG_RUN:
            reduction.neighbours, reduction.neighbour_stride = inner.length, inner.strides[X]
            reduction.neighbour_total_stride = inner.strides[TOTAL]
            task.ndim, task.cost = task.ndim - 1, task.cost * inner.length
    elif size and task.cost >= tuning.parallel_ns:
        task.kernel = NULL
        task.solver, task.uses_pool = reduce_in_pieces, True
    task.route = LANES if reduction.in_lanes else KERNEL


cdef inline void plan_vector_product(Task* task) noexcept nogil:
    cdef Index length = task.views[PRODUCTS].columns
    task.kernel = active.kernels[<int>CROSS_FAMILY][<int>task.dtype][0]
    task.cost = PROBLEM_NS + <double>length * itemsize(task.dtype) / BYTES_PER_NS
    if (<const VectorProduct*>task.options.details)[0] == CROSS:
        task.route, task.cost = LANES if task.ndim else KERNEL, 2 * task.cost
    else:
        task.route = KERNEL if length else EMPTY
