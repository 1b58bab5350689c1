# Sets the options of a task that solves with given factors, and checks those factors.

from pyblasops._bindings.given_factors cimport (
    any_matrix,
    has_bad_pivot,
    has_upper_entries,
    is_only_upper,
)
from pyblasops._core.view cimport View, adjoint, transposed
from pyblasops._linalg.solve.operands cimport PIVOTS, A
from pyblasops._simd.table cimport (
    CHOLESKY_SOLVE,
    LU_SOLVE,
    TRIANGULAR_SOLVE,
    options_for,
    solve_options,
)
from pyblasops._tasks.task cimport Task

# Why a call is refused. Python's entries meet only those of the factors here.
cdef enum Fault:
    NO_FAULT
    BAD_PIVOT
    OTHER_TRIANGLE
    BOTH_TRIANGLES
    NAN_PARAMETER
    SHARED_ELEMENTS  # of a result
    MISFIT  # of shapes or flags


cdef inline void turn(View* view, bint transposes, bint conjugates) noexcept nogil:
    if transposes:
        view[0] = adjoint(view[0]) if conjugates else transposed(view[0])


cdef inline Fault set_lu_solve(Task* task, bint transposes, bint conjugates) noexcept nogil:
    if any_matrix(has_bad_pivot, task.views[PIVOTS], PIVOTS, task.axes, task.ndim):
        return BAD_PIVOT
    turn(&task.views[A], transposes, conjugates)
    task.options = solve_options(LU_SOLVE, lower=False, unit_diagonal=False, transposed=transposes)
    return NO_FAULT


cdef inline void set_triangular_solve(
    Task* task, bint lower, bint unit_diagonal, bint transposes, bint conjugates
) noexcept nogil:
    turn(&task.views[A], transposes, conjugates)
    lower = not lower if transposes else lower
    task.options = solve_options(TRIANGULAR_SOLVE, lower, unit_diagonal, transposed=False)


cdef inline Fault set_cho_solve(Task* task, bint names_triangle, bint upper) noexcept nogil:
    """Refuses a factor whose triangle, the one that will be read, is probably not meant."""
    turn(&task.views[A], upper, True)
    task.options = options_for(CHOLESKY_SOLVE)
    cdef View factor = task.views[A]
    if not (names_triangle or any_matrix(has_upper_entries, factor, A, task.axes, task.ndim)):
        return NO_FAULT
    if any_matrix(is_only_upper, factor, A, task.axes, task.ndim):
        return OTHER_TRIANGLE
    return NO_FAULT if names_triangle else BOTH_TRIANGLES
