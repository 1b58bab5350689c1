# The C API, for `cimport`. pyblasops.h, under `pyblasops.get_include()`, describes each routine.

from libc.stddef cimport ptrdiff_t

from pyblasops._bindings.c.header cimport *


cdef extern from "pyblasops/pyblasops.h" nogil:
    Operand strided "pyblasops_strided"(
        const void* data, ptrdiff_t row_stride, ptrdiff_t column_stride, ptrdiff_t stack_stride
    )
    Operand dense "pyblasops_dense"(const void* data, ptrdiff_t rows, ptrdiff_t columns)
    Operand none "pyblasops_none"()

    size_t scratch_size "pyblasops_scratch_size"(
        Routine routine, DType dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, ptrdiff_t count
    )
    Status gemm "pyblasops_gemm"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, const void* alpha, Operand a, Operand b,
        const void* beta, Operand c, const Stack* stack,
    )
    Status gemv "pyblasops_gemv"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, const void* alpha, Operand a, Operand x,
        const void* beta, Operand y, const Stack* stack,
    )
    Status dot "pyblasops_dot"(
        DType dtype, ptrdiff_t n, bint conjugate, Operand x, Operand y, Operand result,
        const Stack* stack,
    )
    Status inv "pyblasops_inv"(
        DType dtype, ptrdiff_t n, Operand a, Operand inverse, const Stack* stack
    )
    Status solve "pyblasops_solve"(
        DType dtype, ptrdiff_t n, ptrdiff_t k, Operand a, Operand b, Operand x, const Stack* stack
    )
    Status det "pyblasops_det"(
        DType dtype, ptrdiff_t n, Operand a, Operand result, const Stack* stack
    )
    Status cholesky "pyblasops_cholesky"(
        DType dtype, ptrdiff_t n, Operand a, Operand factor, const Stack* stack
    )
    Status qr "pyblasops_qr"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, bint complete, Operand a, Operand q, Operand r,
        const Stack* stack,
    )
    Status eigh "pyblasops_eigh"(
        DType dtype, ptrdiff_t n, Operand a, Operand values, Operand vectors, const Stack* stack
    )
    Status svd "pyblasops_svd"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, bint full, Operand a, Operand values, Operand u,
        Operand vh, const Stack* stack,
    )
    Status addmm "pyblasops_addmm"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, const void* alpha, Operand x, Operand y,
        const void* beta, Operand input, Operand c, const Stack* stack,
    )
    Status vecmat "pyblasops_vecmat"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, Operand x, Operand a, Operand y, const Stack* stack,
    )
    Status bilinear "pyblasops_bilinear"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, Operand x, Operand y, Operand weight,
        Operand bias, Operand z, const Stack* stack,
    )
    Status cross "pyblasops_cross"(
        DType dtype, Operand x, Operand y, Operand product, const Stack* stack,
    )
    Status outer "pyblasops_outer"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, Operand x, Operand y, Operand product,
        const Stack* stack,
    )
    Status slogdet "pyblasops_slogdet"(
        DType dtype, ptrdiff_t n, Operand a, Operand sign, Operand logabsdet, const Stack* stack,
    )
    Status lu_factor "pyblasops_lu_factor"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, int flags, Operand a, Operand lu, Operand pivots,
        const Stack* stack,
    )
    Status lu_solve "pyblasops_lu_solve"(
        DType dtype, ptrdiff_t n, ptrdiff_t k, int flags, Operand lu, Operand pivots, Operand b,
        Operand x, const Stack* stack,
    )
    Status cho_solve "pyblasops_cho_solve"(
        DType dtype, ptrdiff_t n, ptrdiff_t k, int flags, Operand factor, Operand b, Operand x,
        const Stack* stack,
    )
    Status solve_triangular "pyblasops_solve_triangular"(
        DType dtype, ptrdiff_t n, ptrdiff_t k, int flags, Operand a, Operand b, Operand x,
        const Stack* stack,
    )
    Status qr_raw "pyblasops_qr_raw"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, Operand a, Operand h, Operand tau,
        const Stack* stack,
    )
    Status eigh_generalised "pyblasops_eigh_generalised"(
        DType dtype, ptrdiff_t n, int flags, Operand a, Operand b, Operand values, Operand vectors,
        const Stack* stack,
    )
    Status eig "pyblasops_eig"(
        DType dtype, ptrdiff_t n, int flags, Operand a, Operand values, Operand vectors,
        const Stack* stack,
    )
    Status pinv "pyblasops_pinv"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, int flags, Operand a, Operand rcond, Operand inverse,
        const Stack* stack,
    )
    Status lstsq "pyblasops_lstsq"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, int flags, Operand a, Operand b,
        Operand rcond, Operand x, Operand residuals, Operand rank, Operand values,
        const Stack* stack,
    )
    Status expm "pyblasops_expm"(
        DType dtype, ptrdiff_t n, int flags, Operand a, Operand exponential, const Stack* stack,
    )
    Status sqrtm "pyblasops_sqrtm"(
        DType dtype, ptrdiff_t n, int flags, Operand a, Operand root, const Stack* stack,
    )
    Status logm "pyblasops_logm"(
        DType dtype, ptrdiff_t n, int flags, Operand a, Operand logarithm, const Stack* stack,
    )
    Status powm "pyblasops_powm"(
        DType dtype, ptrdiff_t n, int flags, Operand a, Operand t, Operand power,
        const Stack* stack,
    )
    Status polar "pyblasops_polar"(
        DType dtype, ptrdiff_t m, ptrdiff_t n, int flags, Operand a, Operand u, Operand p,
        const Stack* stack,
    )
