# The types of pyblasops.h, for its users and for the code behind it.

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
        ADDMM "PYBLASOPS_ADDMM"
        VECMAT "PYBLASOPS_VECMAT"
        BILINEAR "PYBLASOPS_BILINEAR"
        CROSS "PYBLASOPS_CROSS"
        OUTER "PYBLASOPS_OUTER"
        SLOGDET "PYBLASOPS_SLOGDET"
        LU_FACTOR "PYBLASOPS_LU_FACTOR"
        LU_SOLVE "PYBLASOPS_LU_SOLVE"
        CHO_SOLVE "PYBLASOPS_CHO_SOLVE"
        SOLVE_TRIANGULAR "PYBLASOPS_SOLVE_TRIANGULAR"
        QR_RAW "PYBLASOPS_QR_RAW"
        EIGH_GENERALISED "PYBLASOPS_EIGH_GENERALISED"
        EIG "PYBLASOPS_EIG"
        PINV "PYBLASOPS_PINV"
        LSTSQ "PYBLASOPS_LSTSQ"
        EXPM "PYBLASOPS_EXPM"
        SQRTM "PYBLASOPS_SQRTM"
        LOGM "PYBLASOPS_LOGM"
        POWM "PYBLASOPS_POWM"
        POLAR "PYBLASOPS_POLAR"

    ctypedef enum Flag "pyblasops_flag":
        FULL "PYBLASOPS_FULL"
        HERMITIAN "PYBLASOPS_HERMITIAN"
        LEFT "PYBLASOPS_LEFT"
        PROPER "PYBLASOPS_PROPER"
        LOWER "PYBLASOPS_LOWER"
        UPPER "PYBLASOPS_UPPER"
        TRANSPOSE "PYBLASOPS_TRANSPOSE"
        ADJOINT "PYBLASOPS_ADJOINT"
        UNIT_DIAGONAL "PYBLASOPS_UNIT_DIAGONAL"
        CONJUGATE "PYBLASOPS_CONJUGATE"
        TYPE_2 "PYBLASOPS_TYPE_2"
        TYPE_3 "PYBLASOPS_TYPE_3"
        IN_DOUBLE "PYBLASOPS_IN_DOUBLE"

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

    ctypedef struct Call "pyblasops_call":
        int routine
        int dtype
        ptrdiff_t m
        ptrdiff_t n
        ptrdiff_t k
        int flag
        const void* alpha
        const void* beta
        Operand operands[4]

    ctypedef struct LongCall "pyblasops_long_call":
        Operand more[3]

    ctypedef struct Array "pyblasops_array":
        void* data
        ptrdiff_t row_stride
        ptrdiff_t column_stride
        ptrdiff_t rows
        ptrdiff_t columns
        ptrdiff_t batch_axes
        const ptrdiff_t* batch_shape
        const ptrdiff_t* batch_strides

    ctypedef struct Request "pyblasops_request":
        int routine
        int dtype
        int flags
        const void* alpha
        const void* beta
        Array arrays[7]

    ctypedef struct Table "pyblasops_table":
        int version
        Status (*run)(const Call*, const Stack*) noexcept nogil
        size_t (*scratch_size)(
            Routine, DType, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t
        ) noexcept nogil
        Status (*apply)(const Request*, const Stack*) noexcept nogil
