# The places of the operands among a problem's views.

cdef enum:
    TRIANGLE
    SIDES  # the right-hand sides, which the solution replaces
