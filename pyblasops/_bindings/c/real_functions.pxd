# `sqrtm` and `logm` of real matrices, for callers whose result cannot become complex. The kernel
# only says that some matrix of a run has no real result; these find out which, and make it fail.

from libc.math cimport NAN
from libc.stdint cimport int64_t

from pyblasops._core.scratch cimport Mark
from pyblasops._core.view cimport NOT_POSITIVE_DEFINITE, Index, Status, View
from pyblasops._linalg.composed.plan cimport plan_composed
from pyblasops._linalg.composed.recipe cimport Recipe
from pyblasops._linalg.functions.operands cimport RESULT
from pyblasops._simd.dense cimport fill
from pyblasops._simd.table cimport Kernel, Options, Run, detailed_options
from pyblasops._tasks.task cimport Problem, Solver, Task

cdef struct RealFunction:
    Recipe recipe  # first, because the planner takes the details for a recipe
    Kernel kernel
    Solver solver


cdef inline void flag(Run* run, Index index, int status) noexcept nogil:
    run.flagged[run.flagged_count], run.statuses[run.flagged_count] = index, status
    run.flagged_count += 1


cdef inline void real_run(Run* run, void* tag) noexcept nogil:
    """Halves a range until it is real or one matrix, and then lets the ranges grow again."""
    cdef RealFunction function = (<const RealFunction*>run.options.details)[0]
    cdef Options options = detailed_options(&function)
    cdef Mark mark = run.scratch.used
    cdef View views[RESULT + 1]
    cdef Run part
    cdef int64_t is_complex
    cdef Index first = 0, i
    function.recipe.is_complex = &is_complex
    part.views, part.count, part.options, part.scratch = views, run.count, &options, run.scratch
    while part.count and not run.scratch.failed:
        for i in range(RESULT + 1):
            views[i] = run.views[i]
            views[i].data += first * views[i].step
        is_complex = part.flagged_count = 0
        function.kernel(&part, NULL)
        run.scratch.used = mark
        if is_complex and part.count > 1:
            part.count //= 2
            continue
        if is_complex:
            fill(views[RESULT], NAN, NAN)
            flag(run, first, NOT_POSITIVE_DEFINITE)
        else:
            for i in range(part.flagged_count):
                flag(run, first + part.flagged[i], part.statuses[i])
        first += part.count
        part.count = min(part.count if is_complex else 2 * part.count, run.count - first)


cdef inline Status real_problem(Problem* problem) noexcept nogil:
    cdef const Options* shared = problem.options
    cdef RealFunction function = (<const RealFunction*>shared.details)[0]
    cdef Options options = detailed_options(&function)
    cdef int64_t is_complex = 0
    function.recipe.is_complex, problem.options = &is_complex, &options
    cdef Status status = function.solver(problem)
    problem.options = shared
    return NOT_POSITIVE_DEFINITE if is_complex else status


cdef inline void plan_real_function(Task* task) noexcept nogil:
    cdef RealFunction* function = <RealFunction*>task.options.details
    plan_composed(task)
    function.kernel, function.solver, task.solver = task.kernel, task.solver, real_problem
    if task.kernel:
        task.kernel = real_run
