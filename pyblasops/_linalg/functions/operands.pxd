# The places of the operands among a problem's views.

cdef enum:
    A
    RESULT

cdef enum:  # of a function of a Hermitian matrix, after A
    EXPONENT = 1  # in double precision; absent except in a power
    HERMITIAN_RESULT

cdef enum:  # of a polar decomposition, after A
    UNITARY = 1
    HERMITIAN  # in C order
