"""The drivers, for compiled callers: `cimport pyblasops.capi`, or include pyblasops.h."""

from cpython.pycapsule cimport PyCapsule_New

from pyblasops._bindings.c.bilinear cimport piece_length
from pyblasops._bindings.c.entries cimport apply_any, run_any
from pyblasops._bindings.c.methods cimport is_product
from pyblasops._bindings.c.shortcuts cimport apply_directly, run_directly
from pyblasops._core.view cimport DType as Code
from pyblasops._core.view cimport complex_type, in_double, itemsize
from pyblasops._tasks.task cimport lane_count

cdef enum:
    PADDING = 16  # on each side of a working copy
    LAPACK_BLOCK = 256  # columns of its workspace
    PRODUCT_SIDE = 1040  # of the largest panels that a product packs
    PRODUCT_SPARE = 8192
    LANE_NUMBERS = 65536  # no larger problem goes in lanes


cdef Status run(const Call* call, const Stack* stack) noexcept nogil:
    return OK if not stack and run_directly(call) else run_any(call, stack)


cdef Status apply(const Request* request, const Stack* stack) noexcept nogil:
    return OK if not stack and apply_directly(request) else apply_any(request, stack, NULL)


cdef double product_numbers(double longest) noexcept nogil:
    return 3.0 * <double>PRODUCT_SIDE * min(longest + <double>PADDING, PRODUCT_SIDE) + PRODUCT_SPARE


cdef size_t size_of_scratch(
    Routine routine, DType dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, ptrdiff_t count
) noexcept nogil:
    """A bound over all routes: a few padded copies of the operands, and LAPACK's workspace."""
    cdef Code code = <Code>min(<unsigned>dtype, <unsigned>COMPLEX128)
    m, n, k, count = max(m, 0), max(n, 0), max(k, 0), max(count, 1)
    cdef bint is_oblong = routine in (QR, SVD, LU_FACTOR, QR_RAW, PINV, LSTSQ, POLAR)
    cdef double rows = (m if is_oblong else n) + PADDING, columns = n + PADDING
    cdef double shorter = min(rows, columns), longer = max(rows, columns)
    cdef double numbers = 3 * rows * (columns + k) + LAPACK_BLOCK * (rows + columns)
    if is_product(routine) or routine == CROSS:
        return <size_t>(product_numbers(max(m, n, k)) * itemsize(code))
    if routine == BILINEAR:
        numbers = <double>min(piece_length(k, m, code), count) * k * m
        numbers += product_numbers(max(<double>k * m, n, count))
        return <size_t>min(numbers * itemsize(code), 2.0 ** 62)
    if routine in (QR, EIGH, SVD) or routine >= QR_RAW:
        numbers += 8 * shorter ** 2 + longer * min(longer, LAPACK_BLOCK)
    if routine >= EIGH_GENERALISED:
        numbers += 8 * rows * columns + 3 * longer * k
    if count > 1:
        numbers = max(numbers, min(numbers, LANE_NUMBERS) * lane_count(code))
    if routine == SVD and k:  # LAPACK may need its own copy of a full U or Vh
        numbers += longer ** 2
    elif routine == POLAR:  # a factor that is not in C order is made apart, as are unwanted results
        numbers += (count + 1) * longer ** 2
    elif routine == LSTSQ:
        numbers += count * (k + shorter)
    if routine in (EIG, SQRTM, LOGM):
        code = complex_type(code)
    if routine > SVD:  # these may get the flag IN_DOUBLE
        code = in_double(code)
    return <size_t>min(numbers * itemsize(code), 2.0 ** 62)


cdef Table entries = Table(API_VERSION, run, size_of_scratch, apply)
table = PyCapsule_New(&entries, b"pyblasops.capi.table", NULL)
