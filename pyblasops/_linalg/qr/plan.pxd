# Routes QR factors.

from pyblasops._linalg.qr.blocked cimport qr_blocked
from pyblasops._linalg.qr.operands cimport A, Q
from pyblasops._simd.table cimport QR_FAMILY
from pyblasops._tasks.task cimport Task, choose_kernel, side_for
from pyblasops._tuning.sides cimport sides


cdef inline void plan_qr(Task* task) noexcept nogil:
    """For QR or RAW_QR, which the caller has set."""
    cdef double m = task.views[A].rows, n = task.views[A].columns
    cdef double q_columns = task.views[Q].columns  # RAW_QR has its reflectors in that place
    cdef double work = m * (n + q_columns) * (sides.qr.element_work + min(m, n))
    task.uses_pool = work > sides.qr_pool_work and max(m, n) >= sides.qr.pool
    choose_kernel(task, QR_FAMILY, qr_blocked, side_for(m, max(n, q_columns)), sides.qr, work)
