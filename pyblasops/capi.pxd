# The C API, for `cimport`. pyblasops.h, under `pyblasops.get_include()`, describes each routine.

from libc.stddef cimport ptrdiff_t


cdef extern from "pyblasops/pyblasops.h":
    int import_pyblasops() except -1

cdef extern from "pyblasops/pyblasops.h" nogil:
    const int API_VERSION "PYBLASOPS_API_VERSION"

    ctypedef enum DType "pyblasops_dtype":
        FLOAT32 "PYBLASOPS_FLOAT32"
        FLOAT64 "PYBLASOPS_FLOAT64"
        COMPLEX64 "PYBLASOPS_COMPLEX64"
        COMPLEX128 "PYBLASOPS_COMPLEX128"

    ctypedef enum Status "pyblasops_status":
        OK "PYBLASOPS_OK"
        ILL_CONDITIONED "PYBLASOPS_ILL_CONDITIONED"
        SINGULAR "PYBLASOPS_SINGULAR"
        NOT_POSITIVE_DEFINITE "PYBLASOPS_NOT_POSITIVE_DEFINITE"
        NOT_FINITE "PYBLASOPS_NOT_FINITE"
        NO_CONVERGENCE "PYBLASOPS_NO_CONVERGENCE"
        NO_MEMORY "PYBLASOPS_NO_MEMORY"
        TOO_LARGE "PYBLASOPS_TOO_LARGE"
        BAD_ARGUMENT "PYBLASOPS_BAD_ARGUMENT"

    ctypedef enum Routine "pyblasops_routine":
        GEMM "PYBLASOPS_GEMM"
        GEMV "PYBLASOPS_GEMV"
        DOT "PYBLASOPS_DOT"
        INV "PYBLASOPS_INV"
        SOLVE "PYBLASOPS_SOLVE"
        DET "PYBLASOPS_DET"
        CHOLESKY "PYBLASOPS_CHOLESKY"
        QR "PYBLASOPS_QR"
        EIGH "PYBLASOPS_EIGH"
        SVD "PYBLASOPS_SVD"

    ctypedef struct Operand "pyblasops_operand":
        void* data
        ptrdiff_t row_stride
        ptrdiff_t column_stride
        ptrdiff_t stack_stride

    ctypedef struct Stack "pyblasops_stack":
        ptrdiff_t count
        unsigned char* statuses
        void* scratch
        size_t scratch_bytes
        int threads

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
