# Routes eigenvalues and eigenvectors.

from pyblasops._core.view cimport Index
from pyblasops._linalg.eigh.blocked cimport eigh_blocked
from pyblasops._linalg.spectral.crossovers cimport BLAS_THREADS_SIDE
from pyblasops._simd.table cimport EIGH, EIGH_FAMILY
from pyblasops._tasks.task cimport Task, choose_kernel


cdef inline void plan_eigh(Task* task) noexcept nogil:
    cdef double n = task.views[0].rows
    task.options.operation, task.uses_blas_threads = EIGH, n >= BLAS_THREADS_SIDE
    task.uses_pool = n > 64 and not task.uses_blas_threads
    choose_kernel(
        task, EIGH_FAMILY, eigh_blocked, <Index>n, 64, 64,
        n * n * (150 + n * (6 if task.views[2].data else 1)),
    )
