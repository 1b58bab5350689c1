# The places of the operands among a problem's views.

cdef enum:  # of the four solving operations
    A  # the matrix, or its factors
    B
    PIVOTS  # absent except in LU_SOLVE
    X

cdef enum:  # of INVERSE, after A
    RESULT = 1
