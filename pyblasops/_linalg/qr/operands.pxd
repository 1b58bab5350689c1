# The places of the operands among a problem's views.

cdef enum:  # of QR
    A
    Q  # may be absent
    R

cdef enum:  # of RAW_QR, after A
    REFLECTORS = 1  # with R above them
    TAUS
