# The steps of a composed kernel. Each works in lanes, or on the careful route calls a blocked form.
#
# A kernel keeps a status for each lane. Lanes that have one go on with harmless numbers.

from pyblasops._core.view cimport OK, Index, View, itemsize, strided, transposed
from pyblasops._linalg.composed.recipe cimport recipe_of
from pyblasops._linalg.lu.singularity cimport EXACT_SIDE, nullity
from pyblasops._linalg.work cimport Work
from pyblasops._products.symmetry cimport HERMITIAN, SYMMETRIC, mirror_lower
from pyblasops._simd.dense cimport copy
from pyblasops._simd.lane_products cimport Grid
from pyblasops._simd.lanes cimport dtype_of, lane_entry, load, mirror_upper, pitch_for, spoil, store
from pyblasops._simd.table cimport LANE_PRODUCT, Group, Run
from pyblasops._simd.vectors cimport L, Mask, Num, Real, outlined

cdef enum:
    NOISE = 16  # roundings of a matrix's Frobenius norm, within which an eigenvalue may be zero
    COPIED_FROM = 100  # elements

ctypedef void (*Multiply)(
    Run* run, void* c, Index pitch, const Grid* a, const Grid* b, Index m, Index depth, Index n
) noexcept nogil


cdef inline bint is_careful(Run* run, Num[L]* type) noexcept nogil:
    return type.width == 1 and recipe_of(run).threads


cdef inline Work work_in(Run* run, Num[L]* type) noexcept nogil:
    return Work(dtype_of(type), run.scratch, recipe_of(run).threads)


cdef inline View view_of(Num[L]* a, Index pitch, Index rows, Index columns) noexcept nogil:
    """Of working memory with one lane."""
    cdef Index size = itemsize(dtype_of(a))
    return strided(a, rows, columns, pitch * size, size, dtype_of(a))


cdef inline Real[L] flagged(Real[L] statuses, Mask[L] lanes, int status) noexcept nogil:
    """Give those lanes that status, unless they have one."""
    return (lanes & (statuses == <double>OK)).select(<double>status, statuses)


cdef inline void clear_lanes(
    Num[L]* a, Index pitch, Index rows, Index columns, Mask[L] lanes
) noexcept nogil:
    cdef Index i, j
    for i in range(rows):
        for j in range(columns):
            a[i * pitch + j] = lanes.select(0.0, a[i * pitch + j])


cdef inline void clear_failed(Num[L]* a, Index pitch, Index n, Real[L] statuses) noexcept nogil:
    if (statuses > <double>OK).any():
        outlined(clear_lanes[L], a, pitch, n, n, statuses > <double>OK)


cdef inline void rescale(Num[L]* a, Index count, Real[L] factor) noexcept nogil:
    cdef Index i
    for i in range(count):
        a[i] = a[i] * factor


cdef inline void make_adjoint(Num[L]* a, Index n) noexcept nogil:
    cdef Index pitch = pitch_for(n), i, j
    cdef Num[L] element
    for i in range(n):
        for j in range(i + 1):
            element = a[i * pitch + j]
            a[i * pitch + j] = a[j * pitch + i].conj()
            a[j * pitch + i] = element.conj()


cdef inline bint is_worth_copying(Num[L]* type, Index rows, Index columns) noexcept nogil:
    """Whether one matrix is so large that the vectors of `copy` beat moving it by numbers."""
    return type.width == 1 and rows * columns >= COPIED_FROM


cdef inline void fetch(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, Group group
) noexcept nogil:
    cdef View source = view[0]
    if is_worth_copying(a, rows, columns):
        source.data += group.first * source.step
        copy(view_of(a, pitch, rows, columns), source)
    else:
        load(a, pitch, rows, columns, view, group)


cdef inline void deliver(
    Num[L]* a, Index pitch, Index rows, Index columns, View view, Group group, Real[L] statuses
) noexcept nogil:
    """Store a result, with NaN for the matrices that have a status."""
    spoil(a, pitch, rows, columns, statuses > <double>OK)
    if is_worth_copying(a, rows, columns):
        view.data += group.first * view.step
        copy(view, view_of(a, pitch, rows, columns))
    else:
        store(a, pitch, rows, columns, &view, group)


cdef inline void make_hermitian(Num[L]* a, Index pitch, Index n) noexcept nogil:
    """From its upper triangle."""
    if is_worth_copying(a, n, n):
        mirror_lower(
            transposed(view_of(a, pitch, n, n)), 1, HERMITIAN if a.is_complex else SYMMETRIC
        )
    else:
        mirror_upper(a, pitch, n)


cdef inline void multiply(
    Run* run, Num[L]* c, Index pitch, Grid a, Grid b, Index m, Index depth, Index n
) noexcept nogil:
    """c = a b, where c is m by n and overlaps neither factor."""
    (<Multiply>lane_entry(LANE_PRODUCT, c))(run, c, pitch, &a, &b, m, depth, n)


cdef inline Real[L] nullities(
    Run* run, View matrix, Group group, Mask[L] doubtful, bint hermitian, bint of_square
) noexcept nogil:
    """The exact nullity of each doubtful matrix, or of its square. 0 if it is too large to tell."""
    cdef Real[L] counts
    cdef int lane
    counts = 0.0
    if matrix.rows > EXACT_SIDE or not doubtful.any():
        return counts
    matrix.data += group.first * matrix.step
    for lane in range(counts.width):
        if lane >= group.count:  # a short group repeats its last matrix
            counts.set_lane(lane, counts.lane(lane - 1))
        elif doubtful.bits() >> lane & 1:
            counts.set_lane(lane, nullity(matrix, hermitian, of_square, run.scratch))
        matrix.data += matrix.step
    return counts


cdef inline Real[L] noise_of(Run* run, Real[L] norm) noexcept nogil:
    """What rounding, of the input or in a factorisation, may add to an eigenvalue."""
    norm = norm.min(norm.binade() * 2.0)  # in case it has overflowed
    return norm * (recipe_of(run).epsilon * <double>NOISE)


cdef inline void clear_smallest(
    Num[L]* values, Index stride, Index n, Real[L] count, Real[L] noise
) noexcept nogil:
    """Make so many eigenvalues exactly zero, as far as they are noise."""
    cdef Real[L] smaller, size
    cdef Index i, j
    for i in range(n):
        size = values[i * stride].abs1()
        smaller = 0.0
        for j in range(n):
            smaller = (values[j * stride].abs1() < size).select(smaller + 1.0, smaller)
        values[i * stride] = ((smaller < count) & (size <= noise)).select(0.0, values[i * stride])
