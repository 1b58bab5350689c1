# The places of the operands among a problem's views.

cdef enum:  # of LEAST_SQUARES
    A
    CUTOFF
    B
    X
    RESIDUALS
    RANK
    VALUES

cdef enum:  # of PSEUDO_INVERSE, after A and CUTOFF
    RESULT = 2
