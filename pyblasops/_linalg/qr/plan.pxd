# Routes QR factors.

from pyblasops._linalg.qr.blocked cimport qr_blocked
from pyblasops._simd.table cimport QR_FAMILY
from pyblasops._tasks.task cimport Task, choose_kernel, side_for


cdef inline void plan_qr(Task* task) noexcept nogil:
    """For QR or RAW_QR, which the caller has set."""
    cdef double m = task.views[0].rows, n = task.views[0].columns
    cdef double operations = m * (n + task.views[1].columns) * (6 + min(m, n))
    task.uses_pool = operations > 2e5
    choose_kernel(
        task, QR_FAMILY, qr_blocked, side_for(m, max(n, task.views[1].columns)), 64, 40, operations
    )
