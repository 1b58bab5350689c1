# Routes the composed operations.

from pyblasops._core.view cimport Index
from pyblasops._linalg.composed.blocked cimport compose_blocked
from pyblasops._linalg.composed.recipe cimport Recipe
from pyblasops._linalg.spectral.crossovers cimport in_type, side_like
from pyblasops._simd.table cimport (
    EIG_FAMILY,
    EXPONENTIAL_FAMILY,
    POLAR_FAMILY,
    SCHUR_FUNCTION_FAMILY,
)
from pyblasops._tasks.task cimport Task, choose_kernel
from pyblasops._tuning.sides cimport Limits, sides

cdef enum:
    CUBIC_WORK = 10  # multiply-adds, times m n^2. Each of these operations takes about so many.
    LARGEST_LANE_FACTOR = 128  # a larger Hermitian factor of `polar` is made faster by tiles


cdef inline void plan_composed(Task* task) noexcept nogil:
    cdef Recipe* recipe = <Recipe*>task.options.details
    cdef double m = task.views[0].rows, n = task.views[0].columns
    cdef Index side = side_like(max(m, n), min(m, n), 0), factor_side
    cdef Limits limits = in_type(sides.eigh, task.dtype)
    if recipe.family == EIG_FAMILY or recipe.family == SCHUR_FUNCTION_FAMILY:
        limits, task.uses_blas_threads = sides.eig, n >= sides.blas_threads
    elif recipe.family == EXPONENTIAL_FAMILY:
        limits = sides.expm
    elif recipe.family == POLAR_FAMILY:
        limits = in_type(sides.svd, task.dtype)
        factor_side = task.views[task.operands - 1].rows
        if factor_side > LARGEST_LANE_FACTOR:
            side = factor_side
    recipe.operands, recipe.outputs, recipe.threads = task.operands, task.outputs, 0
    task.uses_pool = side >= limits.pool and not task.uses_blas_threads
    cdef double work = m * n * (limits.element_work + CUBIC_WORK * min(m, n))
    choose_kernel(task, recipe.family, compose_blocked, side, limits, work)
