# Routes inverses and solutions.

from pyblasops._core.view cimport DType, Index, is_complex
from pyblasops._linalg.solve.blocked cimport invert_blocked, solve_blocked
from pyblasops._linalg.solve.operands cimport A, B, PIVOTS, X
from pyblasops._simd.table cimport INVERSE, LU_SOLVE, SOLVE, SOLVE_FAMILY
from pyblasops._tasks.task cimport POSITION, Axis, Task, choose_kernel, lane_count
from pyblasops._tuning.settings cimport NEVER, tuning
from pyblasops._tuning.sides cimport Limits, sides

cdef enum:
    KERNEL_COLUMNS = 128  # the most right-hand sides that the kernel takes with one matrix
    TOO_LARGE_SIDE = 1 << 20  # for any kernel
    POOL_COLUMNS = 64  # more right-hand sides are worth sharing among threads
    COLUMN_WORK = 4  # the overhead of each element of a right-hand side, in multiply-adds
    INVERSE_PERCENT = 75  # of the sides that the kernels solve: tiles gain more on an inverse
    # Many right-hand sides of a small matrix become a stack.
    STACKING_SIDE = 16
    STACKING_COLUMNS = 32
    STACKING_COLUMNS_PER_ROW = 4
    JOINING_SIDE = 32  # above it, vectors that share a matrix become one right-hand side


cdef inline void plan_inverse(Task* task) noexcept nogil:
    cdef double n = task.views[A].rows
    cdef double work = n * n * (sides.solve.element_work + n * 4 / 3)
    task.options.operation, task.uses_pool = INVERSE, n >= sides.solve.pool
    cdef Limits limits = sides.solve
    limits.lanes = limits.lanes * INVERSE_PERCENT // 100
    limits.kernel = limits.kernel * INVERSE_PERCENT // 100
    choose_kernel(task, SOLVE_FAMILY, invert_blocked, <Index>n, limits, work)


cdef inline void columns_to_stack(Task* task) noexcept nogil:
    """Make each right-hand side a problem of its own, so that they fill the lanes."""
    cdef Axis* axis = &task.axes[task.ndim]
    cdef int i
    task.ndim += 1
    axis.length = task.views[B].columns
    for i in range(POSITION + 1):
        axis.strides[i] = task.views[i].column_stride if i == B or i == X else 0
    task.views[B].columns = task.views[X].columns = 1


cdef inline void stack_to_columns(Task* task) noexcept nogil:
    """Make vectors that share a matrix the columns of one right-hand side."""
    task.ndim = 0
    task.views[B].columns = task.views[X].columns = task.axes[0].length
    task.views[B].column_stride = task.axes[0].strides[B]
    task.views[X].column_stride = task.axes[0].strides[X]
    task.shares_status = True


cdef inline bint columns_suit_lanes(Index n, Index columns, DType dtype) noexcept nogil:
    cdef Index side = STACKING_SIDE
    # With so many columns the rival is the blocked form, which only enough lanes can beat.
    if columns > KERNEL_COLUMNS:
        side = min(side, (lane_count(dtype) + 1) * (2 if is_complex(dtype) else 1))
    return n <= side and columns >= STACKING_COLUMNS and columns >= STACKING_COLUMNS_PER_ROW * n


cdef inline void plan_solve(Task* task) noexcept nogil:
    """For any of the solving operations, which the caller has set."""
    cdef Index n = task.views[A].rows, columns = task.views[B].columns
    cdef bint shared = task.ndim == 1 and task.axes[0].strides[A] == 0 and (
        task.options.operation != LU_SOLVE or task.axes[0].strides[PIVOTS] == 0
    )
    if columns_suit_lanes(n, columns, task.dtype) and tuning.kernels != NEVER:
        columns_to_stack(task)
        shared, columns = True, 1
    elif n > JOINING_SIDE and columns == 1 and shared:
        stack_to_columns(task)
        shared, columns = False, task.views[B].columns
    task.reuses_first, task.uses_pool = True, n >= sides.solve.pool or columns > POOL_COLUMNS
    cdef double work = <double>n * (n + COLUMN_WORK) * columns
    if task.options.operation == SOLVE and not shared:  # each problem factors its own matrix
        work += <double>n * n * (sides.solve.element_work + n / 3.0)
    cdef Index side = n if 0 < columns <= KERNEL_COLUMNS else TOO_LARGE_SIDE
    choose_kernel(task, SOLVE_FAMILY, solve_blocked, side, sides.solve, work)
