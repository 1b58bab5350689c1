# Routes eigenvalues and eigenvectors.

from pyblasops._core.view cimport Index
from pyblasops._linalg.eigh.blocked cimport eigh_blocked
from pyblasops._linalg.eigh.operands cimport A, VECTORS
from pyblasops._linalg.spectral.crossovers cimport in_type
from pyblasops._simd.table cimport EIGH, EIGH_FAMILY
from pyblasops._tasks.task cimport Task, choose_kernel
from pyblasops._tuning.sides cimport Limits, sides

cdef enum:
    VECTORS_WORK = 6  # the multiply-adds with eigenvectors, over those without


cdef inline void plan_eigh(Task* task) noexcept nogil:
    cdef double n = task.views[A].rows
    cdef Limits limits = sides.eigh
    if not task.views[VECTORS].data:  # Sturm's counts overtake one lane sooner than merges do
        limits.lanes, limits.kernel = sides.svdvals.lanes, limits.kernel * 2 // 3
    cdef double cubes = VECTORS_WORK if task.views[VECTORS].data else 1
    cdef double work = n * n * (sides.eigh.element_work + n * cubes)
    task.options.operation, task.uses_pool = EIGH, n >= sides.eigh.pool
    choose_kernel(task, EIGH_FAMILY, eigh_blocked, <Index>n, in_type(limits, task.dtype), work)
