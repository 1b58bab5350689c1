# For a kernel of square matrices. It passes the smallest sides to the including module's
# `sized_run` as constants, which unrolls its loops.

from pyblasops._simd.vectors cimport UNROLLS
from pyblasops._simd.vectors cimport OneF64, Unrolled


cdef void sized_entry(Run* run, L* tag) noexcept nogil:
    cdef Index n = run.views[0].rows
    if UNROLLS and L in Unrolled and n == 2:
        sized_run(run, 2, tag)
    elif UNROLLS and L in Unrolled and n == 3:
        sized_run(run, 3, tag)
    elif UNROLLS and L in Unrolled and n == 4:
        sized_run(run, 4, tag)
    elif UNROLLS and L is OneF64 and 5 <= n <= 8:
        medium_entry(run, n)
    else:
        sized_run(run, n, tag)


cdef void medium_entry(Run* run, Index n) noexcept nogil:
    if n == 5:
        sized_run(run, 5, <OneF64*>NULL)
    elif n == 6:
        sized_run(run, 6, <OneF64*>NULL)
    elif n == 7:
        sized_run(run, 7, <OneF64*>NULL)
    else:
        sized_run(run, 8, <OneF64*>NULL)
