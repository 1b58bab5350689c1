"""The careful route of every composed operation."""

from pyblasops._core.view cimport NO_CONVERGENCE, OK
from pyblasops._linalg.composed.recipe cimport Recipe
from pyblasops._simd.dense cimport fill
from pyblasops._simd.table cimport UNFINISHED, Options, Run, active, detailed_options
from pyblasops._tasks.staging cimport run_staged, widening


cdef Status compose_blocked(Problem* p) noexcept nogil:
    cdef Recipe recipe = (<const Recipe*>p.options.details)[0]
    cdef Options options = detailed_options(&recipe)
    cdef Run run
    cdef int i
    if not (p.views[0].rows and p.views[0].columns):
        for i in range(recipe.operands):
            if recipe.outputs >> i & 1:
                fill(p.views[i], 0, 0)
        return OK
    recipe.threads = p.threads
    run.views, run.count, run.flagged_count = p.views, 1, 0
    run.options, run.scratch = &options, p.scratch
    run_staged(
        active.kernels[<int>recipe.family][<int>p.dtype][0], &run,
        widening(p.dtype, p.views, recipe.operands, recipe.outputs),
    )
    if not run.flagged_count:
        return OK
    return NO_CONVERGENCE if run.statuses[0] == UNFINISHED else <Status>run.statuses[0]
