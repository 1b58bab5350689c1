# The places of the operands among a problem's views.

cdef enum:
    A
    B
    ADDEND  # may be absent
    RESULT
    OPERANDS  # their number
