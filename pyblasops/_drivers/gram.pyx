"""Keeps x^T x exactly symmetric, and x^H x exactly Hermitian.

A kernel or a BLAS may add the terms of c[i, j] and of c[j, i] in different orders, and fused
multiply-adds leave rounding in imaginary parts that should cancel. So a Gram product is recognised
beforehand, while an addend that the result replaces is still there, and afterwards its lower
triangle is copied over its upper one. Other factors nearly always differ in their first numbers,
which is all that they pay for.
"""

from libc.math cimport fabs
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset

from .._kernels.rows cimport CHAINED_DEPTH
from .._kernels.table cimport MAX_RUN, Run, active
from .._runtime.view cimport (
    COMPLEX128,
    FLOAT16,
    adjoint,
    at,
    block,
    columns_of,
    is_single,
    itemsize,
    magnitude,
    rows_of,
    transpose,
    transposed,
)
from .routes cimport kernel_of
from .task cimport DOTS, LANES, SYRK, TILES

ctypedef fused Part:  # a real number, or half of a complex one
    uint16_t  # the bits of a float16
    float
    double

cdef enum:
    SMALL_SIDE = 16  # of a triangle that is mirrored one number at a time
    COMPARED_SIDE = 32  # of blocks that stay in cache while one is read across its lines
    MIRRORED_BYTES = 16384


cdef inline bint differ(Part x, Part y) noexcept nogil:
    """Two NaNs count as equal, so that one missing value does not spoil the symmetry."""
    return x != y and (x == x or y == y)


cdef inline bint rows_are_equal(const View* x, const View* y, Part* tag) noexcept nogil:
    cdef bint has_imag = is_complex(x.dtype), flips = x.conjugate != y.conjugate
    cdef const Part* u
    cdef const Part* v
    cdef Index i, j
    for i in range(x.rows):
        for j in range(x.columns):
            u, v = <Part*>at(x[0], i, j), <Part*>at(y[0], i, j)
            if differ(u[0], v[0]) or has_imag and differ(u[1], <Part>(-v[1] if flips else v[1])):
                return False
    return True


cdef bint are_equal(View x, View y) noexcept nogil:
    """Whether two matrices of one shape and type hold the same numbers."""
    cdef bint lie_alike = (
        (x.row_stride == y.row_stride or x.rows == 1)
        and (x.column_stride == y.column_stride or x.columns == 1)
    )
    if lie_alike and x.data == y.data and x.conjugate == y.conjugate:
        return True
    if x.columns == 1 or x.rows > 1 and magnitude(x.row_stride) < magnitude(x.column_stride):
        transpose(&x)
        transpose(&y)
    cdef Index half = max(x.rows, x.columns) // 2
    if not lie_alike and min(x.rows, x.columns) > COMPARED_SIDE:
        if x.rows < x.columns:
            return are_equal(columns_of(x, 0, half), columns_of(y, 0, half)) and are_equal(
                columns_of(x, half, x.columns), columns_of(y, half, x.columns)
            )
        return are_equal(rows_of(x, 0, half), rows_of(y, 0, half)) and are_equal(
            rows_of(x, half, x.rows), rows_of(y, half, x.rows)
        )
    if x.dtype == FLOAT16:
        return rows_are_equal(&x, &y, <uint16_t*>NULL)
    if x.dtype > COMPLEX128:
        return False
    if is_single(x.dtype):
        return rows_are_equal(&x, &y, <float*>NULL)
    return rows_are_equal(&x, &y, <double*>NULL)


cdef inline bint begin_alike(const View* views, Index problem) noexcept nogil:
    """False if the real parts of the factors' first numbers differ."""
    cdef char* a = views[0].data + problem * views[0].step
    cdef char* b = views[1].data + problem * views[1].step
    if views[0].dtype > COMPLEX128:
        return True
    if is_single(views[0].dtype):
        return not differ((<float*>a)[0], (<float*>b)[0])
    return not differ((<double*>a)[0], (<double*>b)[0])


cdef inline View member(View stack, Index problem) noexcept nogil:
    stack.data += problem * stack.step
    return stack


cdef Symmetry symmetry_of(const View* views, const Options* options, Index problem) noexcept nogil:
    """That of the exact result, for a product that `needs_mirroring`."""
    if not begin_alike(views, problem):
        return GENERAL
    cdef View a = member(views[0], problem), b = member(views[1], problem)
    cdef View addend = member(views[2], problem)
    cdef bint has_real_weights = not (options.alpha.imag or addend.data and options.beta.imag)
    if is_complex(views[3].dtype) and has_real_weights and are_equal(a, adjoint(b)) and (
        not addend.data or are_equal(addend, adjoint(addend))
    ):
        return HERMITIAN
    if are_equal(a, transposed(b)) and (not addend.data or are_equal(addend, transposed(addend))):
        return SYMMETRIC
    return GENERAL


cdef bint needs_mirroring(
    const View* views, const Options* options, DType dtype, Route route
) noexcept nogil:
    """Whether these may be Gram products, on a route that could round their halves differently."""
    cdef Index depth = views[0].columns
    if not (may_be_gram(views) and views[0].dtype == views[1].dtype and depth):
        return False
    if dtype > COMPLEX128 or route == SYRK:  # sums of integers are exact, and syrk is mirrored
        return False
    cdef bint adds_in_order = route == LANES or route == TILES and depth < CHAINED_DEPTH
    # The compiler may fuse either product of alpha * sum + beta * addend with the addition.
    cdef bint scales_alike = not views[2].data or fabs(options.alpha.real) == 1
    return is_complex(dtype) or not (adds_in_order and scales_alike)


cdef inline void mirror_numbers(
    const View* c, Index count, bint is_hermitian, Part* tag
) noexcept nogil:
    cdef bint has_imag = is_complex(c.dtype)
    cdef Part* upper
    cdef Part* lower
    cdef Index problem, i, j
    for i in range(c.rows):
        for j in range(i):
            for problem in range(count):
                lower = <Part*>(at(c[0], i, j) + problem * c.step)
                upper = <Part*>(at(c[0], j, i) + problem * c.step)
                upper[0] = lower[0]
                if has_imag:
                    upper[1] = -lower[1] if is_hermitian else lower[1]
        if is_hermitian:
            for problem in range(count):
                (<Part*>(at(c[0], i, i) + problem * c.step))[1] = 0


cdef void mirror_lower(View c, Index count, Symmetry symmetry) noexcept nogil:
    """Make `count` matrices of a stack symmetric or Hermitian, from their lower triangles."""
    cdef Index half = c.rows // 2, rest = c.rows - half
    cdef View upper, lower
    if c.dtype == FLOAT16:  # which `copy` only converts
        mirror_numbers(&c, count, False, <uint16_t*>NULL)
    elif c.rows > SMALL_SIDE:
        upper, lower = block(c, 0, half, half, rest), transposed(block(c, half, 0, rest, half))
        upper.conjugate, lower.conjugate = False, symmetry == HERMITIAN
        active.copy(&upper, &lower, count)
        mirror_lower(block(c, 0, 0, half, half), count, symmetry)
        mirror_lower(block(c, half, half, rest, rest), count, symmetry)
    elif is_single(c.dtype):
        mirror_numbers(&c, count, symmetry == HERMITIAN, <float*>NULL)
    else:
        mirror_numbers(&c, count, symmetry == HERMITIAN, <double*>NULL)


cdef inline bint are_identical(const View* views) noexcept nogil:
    """Whether the factors are the same array throughout a stack, and nothing is added."""
    return (
        views[0].data == views[1].data and views[0].step == views[1].step and not views[2].data
        and (views[0].row_stride == views[1].column_stride or views[0].rows == 1)
        and views[0].column_stride == views[1].row_stride
    )


cdef inline Symmetry symmetry_of_identical(
    const View* views, const Options* options
) noexcept nogil:
    if views[0].conjugate == views[1].conjugate:
        return SYMMETRIC
    return GENERAL if options.alpha.imag else HERMITIAN


cdef bint find_symmetries(
    uint8_t* found, const View* views, Index count, const Options* options
) noexcept nogil:
    """One for each problem. False, with nothing written, if all are general."""
    cdef Index first = 0, problem
    if views[0].rows != views[1].columns:  # a part of a larger product
        return False
    if are_identical(views):
        memset(found, symmetry_of_identical(views, options), count)
        return True
    while first < count and not begin_alike(views, first):
        first += 1
    if first == count:
        return False
    memset(found, GENERAL, first)
    for problem in range(first, count):
        found[problem] = symmetry_of(views, options, problem)
    return True


cdef void mirror_found(const uint8_t* found, View c, Index count) noexcept nogil:
    """Neighbours of the same symmetry go together, as many as stay in the nearest cache."""
    cdef Index most = MIRRORED_BYTES // (c.rows * c.columns * itemsize(c.dtype)), start = 0, stop
    for stop in range(1, count + 1):
        if stop == count or found[stop] != found[start] or stop - start >= most:
            if found[start] != GENERAL:
                mirror_lower(member(c, start), stop - start, <Symmetry>found[start])
            start = stop


cdef void run_and_mirror(Route route, Run* run) noexcept nogil:
    cdef uint8_t found[<int>MAX_RUN]
    cdef bint has_gram = find_symmetries(found, run.views, run.count, run.options)
    kernel_of(route, run.views[3].dtype)(run, NULL)
    if has_gram and not run.scratch.failed:
        mirror_found(found, run.views[3], run.count)


cdef void gram_in_lanes(Run* run, void* tag) noexcept nogil:
    run_and_mirror(LANES, run)


cdef void gram_in_tiles(Run* run, void* tag) noexcept nogil:
    run_and_mirror(TILES, run)


cdef void gram_in_dots(Run* run, void* tag) noexcept nogil:
    run_and_mirror(DOTS, run)


cdef Kernel gram_kernel_of(Route route) noexcept nogil:
    """The route's kernel, with the search for Gram products before it and the mirroring after."""
    if route == LANES:
        return gram_in_lanes
    return gram_in_tiles if route == TILES else gram_in_dots


cdef bint multiply_gram_alone(View* views, Index count, const Options* options) noexcept nogil:
    cdef uint8_t found[<int>MAX_RUN]
    cdef bint has_gram = needs_mirroring(views, options, views[3].dtype, TILES) and (
        find_symmetries(found, views, count, options)
    )
    cdef bint is_done = run_alone(TILE_PRODUCT_FAMILY, views, count, options)
    if has_gram and is_done:
        mirror_found(found, views[3], count)
    return is_done
