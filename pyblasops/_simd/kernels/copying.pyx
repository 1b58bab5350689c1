"""Copying and converting strided matrices."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from pyblasops._core.view cimport (
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    Index,
    View,
    at,
    block,
    column_major,
    columns_of,
    is_complex,
    itemsize,
    magnitude,
    real_type,
    strided,
    swap_rows_and_stack,
    transpose,
    transposed,
    upside_down,
)
from pyblasops._simd.half cimport narrow, widen
from pyblasops._simd.table cimport tables
from pyblasops._simd.transposing cimport BAND, transpose_numbers
from pyblasops._simd.vectors cimport C64, C128, F32, F64, ISA

ctypedef uint8_t Boolean
ctypedef uint16_t Half

ctypedef fused Source:
    float
    double
    int64_t
    int32_t
    int16_t
    int8_t
    Boolean
    Half

ctypedef fused Target:
    float
    double
    int64_t
    int32_t
    int16_t
    int8_t
    Boolean
    Half

cdef enum:
    SHORT_LINE = 4  # for one so short, a loop would be mostly set-up
    # The block in which a matrix is converted before it is transposed:
    BETWEEN_COLUMNS = 16
    BETWEEN_COLUMN_BYTES = 512
    BETWEEN_DOUBLES = BETWEEN_COLUMNS * BETWEEN_COLUMN_BYTES // 8


cdef inline void convert(Target* target, Source value) noexcept nogil:
    if Source is Boolean:
        convert(target, <int32_t>(value != 0))
    elif Source is Half:
        convert(target, widen(value))
    elif Target is Half:
        target[0] = narrow(<float>value)
    elif Target is Boolean:
        target[0] = value != 0
    elif Target is float or Target is double or Source is not float and Source is not double:
        target[0] = <Target>value
    elif Source is float:  # a whole number below 2^24
        target[0] = <Target><int32_t>value
    else:
        target[0] = <Target><int64_t>value


cdef void convert_rows(View to, View source, Target* target_type, Source* type) noexcept nogil:
    cdef Index i, j
    cdef char* line
    cdef char* origin
    for i in range(to.rows):
        line, origin = at(to, i, 0), at(source, i, 0)
        if to.column_stride == sizeof(Target) and source.column_stride == sizeof(Source):
            for j in range(to.columns):
                convert(<Target*>line + j, (<Source*>origin)[j])
        else:
            for j in range(to.columns):
                convert(
                    <Target*>(line + j * to.column_stride),
                    (<Source*>(origin + j * source.column_stride))[0],
                )


cdef inline void convert_from(View to, View source, Source* type) noexcept nogil:
    if to.dtype == FLOAT32:
        convert_rows(to, source, <float*>NULL, type)
    elif to.dtype == FLOAT64:
        convert_rows(to, source, <double*>NULL, type)
    elif to.dtype == INT32:
        convert_rows(to, source, <int32_t*>NULL, type)
    elif to.dtype == INT64:
        convert_rows(to, source, <int64_t*>NULL, type)
    elif sizeof(Source) >= 4:  # one of the two types is always a type of sums
        if to.dtype == INT16:
            convert_rows(to, source, <int16_t*>NULL, type)
        elif to.dtype == INT8:
            convert_rows(to, source, <int8_t*>NULL, type)
        elif to.dtype == BOOL:
            convert_rows(to, source, <Boolean*>NULL, type)
        else:
            convert_rows(to, source, <Half*>NULL, type)


cdef void convert_reals(View to, View source) noexcept nogil:
    if source.dtype == FLOAT32:
        convert_from(to, source, <float*>NULL)
    elif source.dtype == FLOAT64:
        convert_from(to, source, <double*>NULL)
    elif source.dtype == INT32:
        convert_from(to, source, <int32_t*>NULL)
    elif source.dtype == INT64:
        convert_from(to, source, <int64_t*>NULL)
    elif source.dtype == INT16:
        convert_from(to, source, <int16_t*>NULL)
    elif source.dtype == INT8:
        convert_from(to, source, <int8_t*>NULL)
    elif source.dtype == BOOL:
        convert_from(to, source, <Boolean*>NULL)
    else:
        convert_from(to, source, <Half*>NULL)


cdef inline View part(View view, int which) noexcept nogil:
    view.dtype = real_type(view.dtype)
    view.data += which * itemsize(view.dtype)
    return view


cdef inline View interleaved(View view) noexcept nogil:
    view = part(view, 0)
    view.columns, view.column_stride = 2 * view.columns, itemsize(view.dtype)
    return view


cdef inline void move_line(
    char* to, Index to_stride, char* source, Index stride, Index length, Index size
) noexcept nogil:
    cdef Index j
    for j in range(length):
        memcpy(to + j * to_stride, source + j * stride, size)


cdef inline void move_rows(View to, View source, Index size) noexcept nogil:
    """The compiler uses vectors for the strides that it is given as constants."""
    cdef Index i, stride = source.column_stride, length = to.columns
    cdef char* line
    cdef char* origin
    for i in range(to.rows):
        line, origin = at(to, i, 0), at(source, i, 0)
        if to.column_stride != size:
            move_line(line, to.column_stride, origin, stride, length, size)
        elif stride == size:
            move_line(line, size, origin, size, length, size)
        elif stride == 0:
            move_line(line, size, origin, 0, length, size)
        elif stride == -size:
            move_line(line, size, origin, -size, length, size)
        elif stride == 2 * size:
            move_line(line, size, origin, 2 * size, length, size)
        else:
            move_line(line, size, origin, stride, length, size)


cdef void convert_numbers(View to, View source) noexcept nogil:
    cdef double zero = 0
    cdef Index i, j, size = itemsize(to.dtype) if to.dtype == source.dtype else 0
    if size == 4:
        move_rows(to, source, 4)
    elif size == 8:
        move_rows(to, source, 8)
    elif size == 16:
        move_rows(to, source, 16)
    elif size == 1:
        move_rows(to, source, 1)
    elif not is_complex(to.dtype):
        convert_reals(to, source)
    elif not is_complex(source.dtype):
        convert_reals(part(to, 0), source)
        convert_reals(part(to, 1), strided(&zero, to.rows, to.columns, 0, 0, FLOAT64))
    elif to.column_stride == itemsize(to.dtype) and source.column_stride == itemsize(source.dtype):
        convert_reals(interleaved(to), interleaved(source))
    else:
        convert_reals(part(to, 0), part(source, 0))
        convert_reals(part(to, 1), part(source, 1))
    if is_complex(source.dtype) and to.conjugate != source.conjugate:
        for i in range(to.rows):
            for j in range(to.columns):
                if to.dtype == COMPLEX64:
                    (<float*>at(to, i, j))[1] = -(<float*>at(to, i, j))[1]
                else:
                    (<double*>at(to, i, j))[1] = -(<double*>at(to, i, j))[1]


cdef bint transposes_in_vectors(View to, View source) noexcept nogil:
    if to.dtype == COMPLEX128:
        return transpose_numbers(to, source, <C128*>NULL)
    if to.dtype == COMPLEX64:
        return transpose_numbers(to, source, <C64*>NULL)
    if itemsize(to.dtype) == 8:
        return transpose_numbers(to, source, <F64*>NULL)
    return transpose_numbers(to, source, <F32*>NULL)


cdef void convert_and_transpose(View to, View source) noexcept nogil:
    """In two steps that each use vectors, a block at a time."""
    cdef double numbers[<int>BETWEEN_DOUBLES]
    cdef Index top = 0, left, height = BETWEEN_COLUMN_BYTES // itemsize(to.dtype)
    cdef View between
    while top < to.rows:
        left = 0
        while left < to.columns:
            between = column_major(
                numbers, min(height, to.rows - top), min(<Index>BETWEEN_COLUMNS, to.columns - left),
                to.dtype,
            )
            convert_numbers(
                transposed(between),
                transposed(block(source, top, left, between.rows, between.columns)),
            )
            copy_matrix(block(to, top, left, between.rows, between.columns), between)
            left += BETWEEN_COLUMNS
        top += height


cdef inline bint is_scattered(View view) noexcept nogil:
    return view.rows > 1 and 0 < magnitude(view.row_stride) < magnitude(view.column_stride)


cdef void copy_matrix(View to, View source) noexcept nogil:
    cdef Index size = itemsize(to.dtype), left = 0, right
    if source.row_stride < 0:
        to, source = upside_down(to), upside_down(source)
    if to.column_stride == size and source.row_stride == itemsize(source.dtype) and (
        source.column_stride != source.row_stride and size >= 4
    ):
        if to.dtype == source.dtype and transposes_in_vectors(to, source):
            return
        if to.dtype != source.dtype and min(to.rows, to.columns) >= BETWEEN_COLUMNS:
            convert_and_transpose(to, source)
            return
    if to.columns <= SHORT_LINE and to.rows > 2 * to.columns:
        to, source = transposed(to), transposed(source)
    while left < to.columns:
        right = to.columns
        if is_scattered(to) or is_scattered(source):
            right = min(left + (4 * BAND if to.rows <= SHORT_LINE else BAND), right)
        convert_numbers(columns_of(to, left, right), columns_of(source, left, right))
        left = right


cdef inline bint rows_follow(View view, Index count, Index stride) noexcept nogil:
    return count == 1 or stride == view.columns * view.column_stride


cdef void copy(const View* target, const View* origin, Index count) noexcept nogil:
    """Copy `count` matrices, converting their type, and conjugating if one view says so."""
    cdef View to = target[0], source = origin[0]
    cdef Index rows, _
    source.rows, source.columns = to.rows, to.columns
    if to.columns == 1 or to.rows > 1 and magnitude(to.row_stride) < magnitude(to.column_stride):
        transpose(&to)
        transpose(&source)
    if rows_follow(to, to.rows, to.row_stride) and rows_follow(source, to.rows, source.row_stride):
        to.columns = source.columns = to.rows * to.columns
        to.rows, to.row_stride, source.row_stride = count, to.step, source.step
        if rows_follow(to, count, to.step) and rows_follow(source, count, source.step):
            to.rows, to.columns = 1, count * to.columns
        source.rows, source.columns, count = to.rows, to.columns, 1
    elif count > 1 and (
        count > to.rows and to.columns <= 2 * SHORT_LINE
        or 0 < magnitude(source.step) < magnitude(source.row_stride)
        and magnitude(source.step) < magnitude(source.column_stride)
    ):
        rows = to.rows
        swap_rows_and_stack(&to, count)
        swap_rows_and_stack(&source, count)
        count = rows
    for _ in range(count):
        copy_matrix(to, source)
        to.data += to.step
        source.data += source.step


tables[ISA].copy = copy
