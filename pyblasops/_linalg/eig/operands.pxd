# The places of the operands among a problem's views.

cdef enum:
    A
    VALUES
    VECTORS  # may be absent
