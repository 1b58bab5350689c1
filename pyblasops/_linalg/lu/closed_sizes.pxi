# Passes each side that has a closed form to the including module's `closed_run`, as a constant.

from pyblasops._simd.vectors cimport UNROLLS


cdef inline bint tries_closed_form(Run* run, L* tag) noexcept nogil:
    """False if the side has none. The x86 baseline lacks the fused arithmetic that they need."""
    cdef Index n = run.views[0].rows
    if UNROLLS and n == 2:
        closed_run(run, 2, tag)
    elif UNROLLS and n == 3:
        closed_run(run, 3, tag)
    elif UNROLLS and n == 4 and not (<Num[L]*>NULL).is_complex:
        closed_run(run, 4, tag)
    else:
        return False
    return True
