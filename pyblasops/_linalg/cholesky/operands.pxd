# The places of the operands among a problem's views.

cdef enum:
    A
    FACTOR  # the lower one
