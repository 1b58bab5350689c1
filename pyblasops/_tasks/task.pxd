# One call, as the drivers see it: a stack of problems, and the route that a planner chose.

from libc.math cimport ceil, sqrt
from libc.stdint cimport int64_t, uint8_t

from pyblasops._core.scratch cimport Scratch
from pyblasops._core.view cimport DType, Index, Status, View, is_complex, itemsize, real_type
from pyblasops._platform.pool cimport MAX_THREADS
from pyblasops._simd.table cimport (
    MAX_OPERANDS,
    PRODUCT,
    Family,
    Kernel,
    Options,
    active,
    options_for,
)
from pyblasops._tasks.staging cimport Staging, widening
from pyblasops._tuning.settings cimport ALWAYS, NEVER, tuning
from pyblasops._tuning.sides cimport MAX_KERNEL_SIDE, Limits, Nanoseconds, sides

cdef enum:
    MAX_AXES = 65  # NumPy's limit, and one that a planner may add
    POSITION = 7  # the strides that give a problem's place among the statuses

cdef enum Route:
    EMPTY
    FILL
    LANES
    KERNEL
    TILES
    DOTS
    STRIDED_DOTS
    INT8_TILES
    LOGICAL
    GEMV
    SYRK
    GEMM
    LAPACK

cdef struct Axis:
    Index length
    Index strides[POSITION + 1]

cdef struct Problem:
    View views[<int>MAX_OPERANDS]
    const Options* options
    DType dtype  # that it is computed in
    Route route
    double cost
    Scratch* scratch
    int threads
    bint repeats  # the first operand, and the scratch memory, are as the last problem left them

ctypedef Status (*Solver)(Problem* problem) noexcept nogil

cdef struct Task:
    # Set by the caller:
    View views[<int>MAX_OPERANDS]
    int operands
    unsigned outputs  # a bit per operand
    Options options
    DType dtype
    int ndim
    Axis axes[<int>MAX_AXES]
    int thread_limit
    void* buffer  # the caller's memory for scratch, or NULL
    size_t buffer_bytes
    # Set by a planner:
    Route route
    Kernel kernel  # NULL if `solver` takes every problem
    Solver solver  # the careful route, for what the kernel leaves
    double cost  # of one problem, in rough nanoseconds
    unsigned converted  # the operands that the kernel needs in another type or layout
    unsigned by_columns  # those among them whose copies are column-major
    bint reuses_first  # reusing the first operand saves work
    bint shares_status  # the whole stack has become one problem
    bint swapped  # the product has been transposed, so its factors changed places
    bint uses_pool  # `solver` can share one problem among the pool's threads
    bint uses_blas_threads  # or among the BLAS's
    # Set by the walk:
    Index count
    Index positions
    int threads
    bint is_cut  # into parts, which share their workers
    uint8_t* statuses  # by position, from malloc; NULL while all are OK
    int64_t failure  # a status that ends the call
    void* workers

ctypedef void (*Planner)(Task* task) noexcept nogil


cdef inline void start_task(Task* task) noexcept nogil:
    task.operands = task.ndim = task.outputs = task.converted = task.by_columns = 0
    task.options = options_for(PRODUCT)
    task.swapped = task.reuses_first = task.shares_status = False
    task.uses_pool = task.uses_blas_threads = False
    task.thread_limit = MAX_THREADS
    task.buffer = NULL
    task.kernel = NULL
    task.statuses = NULL
    task.workers = NULL
    task.failure = task.is_cut = 0


cdef inline Index problem_count(const Task* task) noexcept nogil:
    cdef Index count = 1
    cdef int axis
    for axis in range(task.ndim):
        count *= task.axes[axis].length
    return count


cdef inline Index lane_count(DType dtype) noexcept nogil:
    return active.bytes // itemsize(real_type(dtype))


cdef inline double time_for(Nanoseconds rates, double work) noexcept nogil:
    return rates.problem + rates.multiply_add * work


cdef inline void choose_kernel(
    Task* task, Family family, Solver solver, Index side, Limits limits, double work
) noexcept nogil:
    """Route a factorisation whose `work` is about so many multiply-adds."""
    cdef const View* matrix = task.views  # every factorisation's first operand
    cdef Index count = problem_count(task), lanes = lane_count(task.dtype)
    task.solver, task.route = solver, LAPACK
    if is_complex(task.dtype):
        work *= 4  # real multiply-adds in a complex one
    task.cost = time_for(sides.in_blocks if side < sides.large else sides.in_large_blocks, work)
    if tuning.kernels == ALWAYS:
        limits.lanes = limits.kernel = MAX_KERNEL_SIDE
    if tuning.kernels == NEVER or not (matrix.rows and matrix.columns):
        return
    # Half of the lanes must be filled to beat the blocked form, and one more to beat the kernel.
    cdef bint suits_kernel = side <= limits.kernel
    if side <= limits.lanes and count > 1 and 2 * (count - 1 if suits_kernel else count) >= lanes:
        task.route, task.cost = LANES, time_for(sides.in_lanes, work / lanes)
    elif suits_kernel:
        task.route, task.cost = KERNEL, time_for(sides.in_kernel, work)
    else:
        return
    task.kernel = active.kernels[<int>family][<int>task.dtype][task.route == LANES]
    cdef Staging staging = widening(task.dtype, task.views, task.operands, task.outputs)
    task.converted, task.by_columns = staging.converted, staging.by_columns


cdef inline Index side_for(double rows, double columns) noexcept nogil:
    """The side of a square matrix with as many elements."""
    return <Index>ceil(sqrt(rows * columns))
