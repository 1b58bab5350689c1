# Routes inverses and solutions.

from pyblasops._core.view cimport Index, is_complex
from pyblasops._linalg.solve.blocked cimport invert_blocked, solve_blocked
from pyblasops._simd.table cimport INVERSE, LU_SOLVE, SOLVE, SOLVE_FAMILY
from pyblasops._tasks.task cimport POSITION, Axis, Task, choose_kernel, lane_count
from pyblasops._tuning.settings cimport NEVER, tuning


cdef inline void plan_inverse(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.uses_pool = INVERSE, n > 48
    choose_kernel(task, SOLVE_FAMILY, invert_blocked, <Index>n, 64, 20, n * n * (6 + n * 4 / 3))


cdef inline void columns_to_stack(Task* task) noexcept nogil:
    """Make each right-hand side a problem of its own, so that they fill the lanes."""
    cdef Axis* axis = &task.axes[task.ndim]
    cdef int i
    task.ndim += 1
    axis.length = task.views[1].columns
    for i in range(POSITION + 1):
        axis.strides[i] = task.views[i].column_stride if i == 1 or i == 3 else 0
    task.views[1].columns = task.views[3].columns = 1


cdef inline void stack_to_columns(Task* task) noexcept nogil:
    """Make vectors that share a matrix the columns of one right-hand side."""
    task.ndim = 0
    task.views[1].columns = task.views[3].columns = task.axes[0].length
    task.views[1].column_stride = task.axes[0].strides[1]
    task.views[3].column_stride = task.axes[0].strides[3]
    task.shares_status = True


cdef inline void plan_solve(Task* task) noexcept nogil:
    """For any of the solving operations, which the caller has set."""
    cdef Index n = task.views[0].rows, columns = task.views[1].columns
    cdef bint factors = task.options.operation == SOLVE
    cdef bint shared = task.ndim == 1 and task.axes[0].strides[0] == 0 and (
        task.options.operation != LU_SOLVE or task.axes[0].strides[2] == 0
    )
    # A lane waits for each term of its sums, so wide registers must make up for long ones.
    cdef Index side = 16 if columns <= 128 else min(
        (lane_count(task.dtype) + 1) * (1 + is_complex(task.dtype)), 16
    )
    if n <= side and columns >= max(32, 4 * n) and tuning.kernels != NEVER:
        columns_to_stack(task)
        shared, columns = True, 1
    elif n > 32 and columns == 1 and shared:
        stack_to_columns(task)
        shared, columns = False, task.views[1].columns
    task.reuses_first, task.uses_pool = True, n > 48 or columns > 64
    choose_kernel(
        task, SOLVE_FAMILY, solve_blocked, n if 0 < columns <= 128 else 1 << 20, 64, 20,
        <double>n * ((n + 4.0) * columns + (n * (6 + n / 3.0) if factors and not shared else 0)),
    )
