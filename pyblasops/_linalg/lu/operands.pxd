# The places of the operands among a problem's views.

cdef enum:  # of LU
    A
    FACTORS
    PIVOTS

cdef enum:  # of DETERMINANT, after A
    VALUE = 1  # only its sign, if there is a logarithm
    LOGARITHM  # may be absent
