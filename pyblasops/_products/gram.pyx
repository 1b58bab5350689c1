"""Keeps x^T x exactly symmetric, and x^H x exactly Hermitian.

A kernel or a BLAS may add the terms of c[i, j] and of c[j, i] in different orders, and fused
multiply-adds leave rounding in imaginary parts that should cancel. So a Gram product is recognised
by comparing its factors, before the result replaces any addend, and afterwards the lower triangle
is copied over the upper one. Other factors nearly always differ in their first numbers.
"""

from libc.math cimport fabs
from libc.stdint cimport uint8_t
from libc.string cimport memset

from pyblasops._core.view cimport COMPLEX128, adjoint, transposed
from pyblasops._products.operands cimport ADDEND, OPERANDS, RESULT, A, B
from pyblasops._products.problem cimport kernel_of
from pyblasops._products.symmetry cimport GENERAL, HERMITIAN, SYMMETRIC, are_equal, mirror_lower
from pyblasops._simd.rows cimport CHAINED_DEPTH
from pyblasops._simd.table cimport MAX_RUN, ProductOptions, Run
from pyblasops._tasks.staging cimport as_given
from pyblasops._tasks.task cimport DOTS, LANES, SYRK, TILES


cdef bint needs_mirroring(
    const View* views, const Options* options, DType dtype, Route route
) noexcept nogil:
    """Whether these may be Gram products, on a route that could round their halves differently."""
    cdef Index depth = views[A].columns
    if not (may_be_gram(views) and views[A].dtype == views[B].dtype and depth):
        return False
    if dtype > COMPLEX128 or route == SYRK:  # sums of integers are exact, and syrk is mirrored
        return False
    cdef bint adds_in_order = route == LANES or route == TILES and depth < CHAINED_DEPTH
    # The compiler may fuse either product of alpha * sum + beta * addend with the addition.
    cdef bint scales_alike = not views[ADDEND].data or (
        fabs(options.product.alpha.real) == fabs(options.product.beta.real) == 1
    )
    return is_complex(dtype) or not (adds_in_order and scales_alike)


cdef Symmetry symmetry_of(const View* views, Index count, const Options* options) noexcept nogil:
    """The symmetry that all these problems' exact results share. Check `needs_mirroring` first."""
    cdef View a = views[A], b = views[B], addend = views[ADDEND]
    cdef ProductOptions weights = options.product
    cdef bint has_real_weights = not (weights.alpha.imag or addend.data and weights.beta.imag)
    if (
        is_complex(views[RESULT].dtype) and has_real_weights and are_equal(a, adjoint(b), count)
        and (not addend.data or are_equal(addend, adjoint(addend), count))
    ):
        return HERMITIAN
    if are_equal(a, transposed(b), count) and (
        not addend.data or are_equal(addend, transposed(addend), count)
    ):
        return SYMMETRIC
    return GENERAL


cdef bint find_symmetries(
    uint8_t* found, const View* views, Index count, const Options* options
) noexcept nogil:
    """Write each problem's symmetry to `found`. False, with nothing written, if none has any."""
    cdef View one[<int>OPERANDS]
    cdef Index problem
    cdef int i
    # One part of a Gram product that has been cut need not be square.
    cdef bint is_square = views[RESULT].rows == views[RESULT].columns
    if not (is_square and any_begin_alike(&views[A], &views[B], count)):
        return False
    cdef Symmetry shared = symmetry_of(views, count, options)
    memset(found, shared, count)
    if shared == GENERAL and count > 1:
        for problem in range(count):
            for i in range(OPERANDS):
                one[i] = views[i]
                one[i].data += problem * views[i].step
            if any_begin_alike(&one[A], &one[B], 1):
                found[problem] = symmetry_of(one, 1, options)
    return True


cdef void mirror_found(const uint8_t* found, View c, Index count) noexcept nogil:
    """Mirror each run of problems that have the same symmetry in one call."""
    cdef Index start = 0, stop
    for stop in range(1, count + 1):
        if stop == count or found[stop] != found[start]:
            mirror_lower(c, stop - start, <Symmetry>found[start])
            c.data += (stop - start) * c.step
            start = stop


cdef void run_and_mirror(Route route, Run* run) noexcept nogil:
    cdef uint8_t found[<int>MAX_RUN]
    cdef bint has_gram = find_symmetries(found, run.views, run.count, run.options)
    kernel_of(route, run.views[RESULT].dtype)(run, NULL)
    if has_gram and not run.scratch.failed:
        mirror_found(found, run.views[RESULT], run.count)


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
    cdef bint has_gram = needs_mirroring(views, options, views[RESULT].dtype, TILES) and (
        find_symmetries(found, views, count, options)
    )
    cdef bint is_done = run_alone(
        TILE_PRODUCT_FAMILY, views, count, as_given(views[A].dtype), options
    )
    if has_gram and is_done:
        mirror_found(found, views[RESULT], count)
    return is_done
