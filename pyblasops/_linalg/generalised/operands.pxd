# The places of the operands among a problem's views.

cdef enum:
    A
    B
    VALUES
    VECTORS  # may be absent
