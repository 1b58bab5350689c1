# The places of the operands of `narrow_kernel.pyx`.

cdef enum:
    PANEL
    PANEL_PIVOTS  # for LU
    PANEL_T = 1  # for QR
    PANEL_R
