# The strided view that every layer passes around.

ctypedef Py_ssize_t Index

cdef enum DType:
    # BLAS's types.
    FLOAT32
    FLOAT64
    COMPLEX64
    COMPLEX128
    # Products can also be summed in these, wrapping. Unsigned types share them.
    INT32
    INT64
    # These are only converted from and to.
    INT16
    INT8
    BOOL
    FLOAT16
    NO_DTYPE

cdef enum Status:
    OK
    # These concern one matrix.
    ILL_CONDITIONED
    SINGULAR
    NOT_POSITIVE_DEFINITE
    NOT_FINITE
    NO_CONVERGENCE
    # These end the call.
    NO_MEMORY
    TOO_LARGE
    BAD_ARGUMENT

cdef struct Scalar:
    double real
    double imag

cdef struct View:
    char* data
    Index rows
    Index columns
    Index row_stride  # all strides are in bytes, and may be zero or negative
    Index column_stride
    Index step  # to the next matrix of a stack
    DType dtype
    bint conjugate  # the matrix is the conjugate of what is stored


cdef inline Index itemsize(DType dtype) noexcept nogil:
    return (<const char*>b"\x04\x08\x08\x10\x04\x08\x02\x01\x01\x02")[<int>dtype]


cdef inline bint is_complex(DType dtype) noexcept nogil:
    return dtype == COMPLEX64 or dtype == COMPLEX128


cdef inline bint is_single(DType dtype) noexcept nogil:
    return dtype == FLOAT32 or dtype == COMPLEX64


cdef inline DType real_type(DType dtype) noexcept nogil:
    """For BLAS's types."""
    return FLOAT32 if is_single(dtype) else FLOAT64


cdef inline DType in_double(DType dtype) noexcept nogil:
    return COMPLEX128 if dtype == COMPLEX64 else FLOAT64 if dtype == FLOAT32 else dtype


cdef inline DType complex_type(DType dtype) noexcept nogil:
    """For BLAS's types."""
    return COMPLEX64 if is_single(dtype) else COMPLEX128


cdef inline double epsilon(DType dtype) noexcept nogil:
    return 2.0 ** -23 if is_single(dtype) else 2.0 ** -52


cdef inline double tiny(DType dtype) noexcept nogil:
    return 2.0 ** -126 if is_single(dtype) else 2.0 ** -1022


cdef inline View strided(
    void* data, Index rows, Index columns, Index row_stride, Index column_stride, DType dtype
) noexcept nogil:
    cdef View view
    view.data = <char*>data
    view.rows, view.columns = rows, columns
    view.row_stride, view.column_stride, view.step = row_stride, column_stride, 0
    view.dtype, view.conjugate = dtype, False
    return view


cdef inline View column_major(void* data, Index rows, Index columns, DType dtype) noexcept nogil:
    return strided(data, rows, columns, itemsize(dtype), rows * itemsize(dtype), dtype)


cdef inline View absent() noexcept nogil:
    return strided(NULL, 0, 0, 0, 0, NO_DTYPE)


cdef inline char* at(View view, Index row, Index column) noexcept nogil:
    return view.data + row * view.row_stride + column * view.column_stride


cdef inline void transpose(View* view) noexcept nogil:
    view.rows, view.columns = view.columns, view.rows
    view.row_stride, view.column_stride = view.column_stride, view.row_stride


cdef inline View transposed(View view) noexcept nogil:
    transpose(&view)
    return view


cdef inline void swap_rows_and_stack(View* view, Index count) noexcept nogil:
    view.rows, view.row_stride, view.step = count, view.step, view.row_stride


cdef inline View upside_down(View view) noexcept nogil:
    view.data, view.row_stride = at(view, view.rows - 1, 0), -view.row_stride
    return view


cdef inline View reversed_axes(View view) noexcept nogil:
    return transposed(upside_down(transposed(upside_down(view))))


cdef inline View conjugated(View view) noexcept nogil:
    view.conjugate = is_complex(view.dtype) and not view.conjugate
    return view


cdef inline View adjoint(View view) noexcept nogil:
    return conjugated(transposed(view))


cdef inline View block(
    View view, Index row, Index column, Index rows, Index columns
) noexcept nogil:
    view.data = at(view, row, column)  # an absent view has no strides, and so stays absent
    view.rows, view.columns = rows, columns
    return view


cdef inline View rows_of(View view, Index start, Index stop) noexcept nogil:
    return block(view, start, 0, stop - start, view.columns)


cdef inline View columns_of(View view, Index start, Index stop) noexcept nogil:
    return block(view, 0, start, view.rows, stop - start)


cdef inline View diagonal(View view) noexcept nogil:
    """The diagonal, as a column."""
    view.rows, view.columns = min(view.rows, view.columns), 1
    view.row_stride += view.column_stride
    return view


cdef inline double real_at(View view, Index row, Index column) noexcept nogil:
    cdef char* place = at(view, row, column)
    return (<float*>place)[0] if is_single(view.dtype) else (<double*>place)[0]


cdef inline double imag_at(View view, Index row, Index column) noexcept nogil:
    if not is_complex(view.dtype):
        return 0
    view.data += itemsize(view.dtype) // 2
    return real_at(view, row, column)


cdef inline void put(char* place, DType dtype, double real, double imag) noexcept nogil:
    if is_single(dtype):
        (<float*>place)[0] = <float>real
    else:
        (<double*>place)[0] = real
    if dtype == COMPLEX64:
        (<float*>place)[1] = <float>imag
    elif dtype == COMPLEX128:
        (<double*>place)[1] = imag


cdef inline Index ceiling_divide(Index total, Index size) noexcept nogil:
    return (total + size - 1) // size


cdef inline Index even_part(Index total, Index most, Index unit) noexcept nogil:
    """The size of equal parts, in whole units, of about `most` or less."""
    return ceiling_divide(total, ceiling_divide(total, most) * unit) * unit


cdef inline Index magnitude(Index stride) noexcept nogil:
    return -stride if stride < 0 else stride
