# The places of the operands among a problem's views.

cdef enum:
    A
    VALUES
    U  # both may be absent
    VH
