# The sides at which the factorisations change their route. `profiles.py` has the values.

from pyblasops._core.view cimport Index

cdef enum:
    MAX_KERNEL_SIDE = 64  # the most that `lanes` and `kernel` may be, except in `eig`

cdef struct Limits:
    Index lanes  # the largest side at which a stack runs in lanes
    Index kernel  # the largest at which a lone matrix runs in the kernel
    Index pool  # the smallest at which the blocked form shares a matrix among the pool's threads
    double element_work  # the overhead of each element, in multiply-adds

cdef struct Nanoseconds:
    double problem
    double multiply_add

cdef struct Sides:
    Limits lu
    Limits solve  # and the inverse
    Limits cholesky
    Limits qr
    Limits eigh
    Limits svd  # and the operations that rest on it
    Limits svdvals
    Limits eig  # and the functions of a Schur form
    Limits expm
    double qr_pool_work  # QR needs more multiply-adds than this to use the pool
    Index blas_threads  # below it, the BLAS's threads gain less than they can lose to NumPy's
    Index large  # from here, the blocked forms run near the speed of gemm
    # These only decide how many threads a stack is worth.
    Nanoseconds in_lanes
    Nanoseconds in_kernel
    Nanoseconds in_blocks
    Nanoseconds in_large_blocks

cdef Sides sides
