# Tests of the factors that a caller brings. Each looks at `count` matrices, a step apart.

from libc.stdint cimport int32_t, uint64_t

from pyblasops._bindings.distinct cimport distinct_count, distinct_offset
from pyblasops._core.view cimport (
    COMPLEX128,
    FLOAT32,
    DType,
    Index,
    View,
    at,
    is_single,
    itemsize,
    magnitude,
    transposed,
)
from pyblasops._simd.dense cimport size_at
from pyblasops._tasks.task cimport Axis


cdef extern from *:
    """
    #include <cstdint>
    #include <cstring>

    template <class Word> static inline Word word_at(const char* place) {
        Word word;
        std::memcpy(&word, place, sizeof word);
        return word;
    }

    // The union of the bits of words that lie a stride apart. Four at a time keep the loads busy.
    template <class Word> static inline Word united(const char* at, Py_ssize_t count,
                                                    Py_ssize_t stride) {
        Word bits = {};
        for (; count >= 4; count -= 4, at += 4 * stride)
            bits |= (word_at<Word>(at) | word_at<Word>(at + stride))
                    | (word_at<Word>(at + 2 * stride) | word_at<Word>(at + 3 * stride));
        for (; count > 0; --count, at += stride) bits |= word_at<Word>(at);
        return bits;
    }

    // The same for adjacent numbers of 4 bytes or more. The last load may overlap the one before.
    static inline uint64_t united_run(const char* at, Py_ssize_t bytes) {
        typedef uint64_t Pair __attribute__((vector_size(16)));
        if (bytes < 8) return word_at<uint32_t>(at);
        if (bytes < 16) return word_at<uint64_t>(at) | word_at<uint64_t>(at + bytes - 8);
        Pair bits = united<Pair>(at, bytes >> 4, 16) | word_at<Pair>(at + bytes - 16);
        return bits[0] | bits[1];
    }
    """
    uint64_t united_32 "united<uint32_t>"(const char* at, Index count, Index stride) nogil
    uint64_t united_64 "united<uint64_t>"(const char* at, Index count, Index stride) nogil
    uint64_t united_run(const char* at, Index bytes) nogil

ctypedef bint (*Test)(View matrices, Index count) noexcept nogil

cdef enum:
    SCREEN_BYTES = 8192  # of matrices that are screened together, to stay in the first-level cache


cdef inline bint any_matrix(
    Test test, View view, int operand, Axis* axes, int ndim
) noexcept nogil:
    cdef char* first = view.data
    cdef Index length = 1, index
    while ndim and axes[ndim - 1].length and not axes[ndim - 1].strides[operand]:
        ndim -= 1  # the same matrices again
    if ndim:
        ndim -= 1
        length, view.step = axes[ndim].length, axes[ndim].strides[operand]
    for index in range(distinct_count(axes, ndim, operand)):
        view.data = first + distinct_offset(axes, ndim, operand, index)
        if test(view, length):
            return True
    return False


cdef inline bint has_bad_pivot(View pivots, Index count) noexcept nogil:
    cdef Index i, _
    for _ in range(count):
        for i in range(pivots.rows):
            if not i <= (<int32_t*>at(pivots, i, 0))[0] < pivots.rows:
                return True
        pivots.data += pivots.step
    return False


cdef inline uint64_t united_elements(
    DType dtype, char* first, Index count, Index stride
) noexcept nogil:
    if dtype == FLOAT32:
        return united_32(first, count, stride)
    if dtype == COMPLEX128:
        return united_64(first, count, stride) | united_64(first + sizeof(double), count, stride)
    return united_64(first, count, stride)


cdef inline uint64_t united_above(View a) noexcept nogil:
    """The bits above the diagonal of one matrix, in the order of its memory."""
    cdef Index n = a.rows, size = itemsize(a.dtype), i
    cdef uint64_t bits = 0
    if a.column_stride == size:
        for i in range(1, n):
            bits |= united_run(at(a, i - 1, i), (n - i) * size)
    elif a.row_stride == size:
        for i in range(1, n):
            bits |= united_run(at(a, 0, i), i * size)
    elif magnitude(a.column_stride) < magnitude(a.row_stride):
        for i in range(1, n):
            bits |= united_elements(a.dtype, at(a, i - 1, i), n - i, a.column_stride)
    else:
        for i in range(1, n):
            bits |= united_elements(a.dtype, at(a, 0, i), i, a.row_stride)
    return bits


cdef inline bint is_zero_above(View a, Index count) noexcept nogil:
    """Whether no bit is set there but those of signs. Goes along the stack if that is longer."""
    cdef uint64_t bits = 0, signs = 0x8000000080000000ULL if is_single(a.dtype) else 1ULL << 63
    cdef Index i, j, _
    if count >= a.rows:
        for i in range(a.rows):
            for j in range(i + 1, a.rows):
                bits |= united_elements(a.dtype, at(a, i, j), count, a.step)
    else:
        for _ in range(count):
            bits |= united_above(a)
            a.data += a.step
    return not bits & ~signs


cdef inline bint has_number_above(View a) noexcept nogil:
    """NaN does not count: it fills the factor of a matrix that failed under errors="nan"."""
    cdef Index i, j
    for i in range(a.rows):
        for j in range(i + 1, a.rows):
            if size_at(a, i, j) > 0:
                return True
    return False


cdef inline bint has_upper_entries(View a, Index count) noexcept nogil:
    cdef Index size = max(a.rows * a.rows * itemsize(a.dtype), 1), length, i
    cdef Index together = max(SCREEN_BYTES // size, 1)
    cdef View one
    while count > 0:
        length = min(together, count)
        if not is_zero_above(a, length):
            one = a
            for i in range(length):
                one.data = a.data + i * a.step
                if has_number_above(one):
                    return True
        a.data += length * a.step
        count -= length
    return False


cdef inline bint is_only_upper(View a, Index count) noexcept nogil:
    cdef Index _
    if a.rows < 2:
        return False
    for _ in range(count):
        # The first element below the diagonal settles it for most factors.
        if size_at(a, 1, 0) == 0 and is_zero_above(transposed(a), 1) and has_upper_entries(a, 1):
            return True
        a.data += a.step
    return False
