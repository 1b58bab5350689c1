"""Reductions of each problem to one number, and the entry of the products of vectors.

Short or interleaved problems each take a lane. Any other is spread over all lanes, which are
combined at its end. The products share this module to keep the build short.
"""

from libc.string cimport memcpy

from pyblasops._core.scratch cimport ALIGNMENT, aligned
from pyblasops._core.view cimport (
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    DType,
    Index,
    View,
    block,
    ceiling_divide,
    magnitude,
    real_type,
    rows_of,
    strided,
)
from pyblasops._simd.lanes cimport dtype_of
from pyblasops._simd.rows cimport T
from pyblasops._simd.table cimport CROSS_FAMILY, NORM_FAMILY, Kernel, Run, tables
from pyblasops._simd.vectors cimport (
    C64,
    C128,
    F32,
    F64,
    ISA,
    U32,
    U64,
    UNROLLS,
    Floating,
    Num,
    Real,
)
from pyblasops._vectors.cross_outer cimport cross, outer
from pyblasops._vectors.operands cimport (
    CROSS,
    LENGTH,
    MODULI,
    NONZEROS,
    SUM,
    TOTAL,
    Measure,
    Reduction,
    VectorProduct,
    X,
)
from pyblasops._vectors.packing cimport (
    BUFFER_BYTES,
    along_stack,
    has_dense_rows,
    packed,
    with_dense_rows,
)
from pyblasops._vectors.tallies cimport (
    EXTREME,
    ROUNDED,
    SCALE,
    TALLY,
    conclude,
    first_scale,
    measure_short_columns,
    restart,
    tally_columns,
    tally_ordinary_squares,
    term_of,
    total_of,
)

cdef enum:
    BAND = 32  # the most tallies that are kept at a time
    PLAIN_TERMS = 16  # so few need no tally in memory
    LONG_LINE = 64  # shorter rows of one problem are packed together
    SMALL_BLOCK = 32  # elements of a problem and its neighbours
    BLOCKS_IN_CACHE = 128  # of that size


cdef void include_columns(Real[Floating]* tallies, View terms, Measure measure) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef Measure term = term_of(measure)
    if term == LENGTH:
        tally_columns(tallies, terms, LENGTH)
    elif term == NONZEROS:
        tally_columns(tallies, terms, NONZEROS)
    elif term == SUM and not type.is_complex:
        tally_columns(tallies, terms, SUM)
    else:
        tally_columns(tallies, terms, MODULI)


cdef void include_line(
    Real[Floating]* tally, char* line, Index length, Measure measure
) noexcept nogil:
    """Spread consecutive numbers over the lanes of one tally."""
    cdef Num[Floating] ones
    cdef Real[Floating] before
    cdef Index whole = length // ones.width, rest = length % ones.width
    cdef View terms = strided(line, whole, ones.width, sizeof(ones), ones.itemsize, dtype_of(&ones))
    cdef Index done = 0
    if term_of(measure) == LENGTH and not ones.is_complex:
        done = tally_ordinary_squares(tally, terms)
    if done < whole:
        include_columns(tally, rows_of(terms, done, whole), measure)
    if rest:
        before = tally[<int>EXTREME]
        include_columns(tally, block(terms, whole, 0, 1, rest), measure)
        ones = 1.0
        ones.keep_first(rest)
        tally[<int>EXTREME] = (ones.real() > 0.0).select(tally[<int>EXTREME], before)


cdef inline void tally_alone(
    Real[Floating]* tally, int lane, View x, Measure measure, char* buffer
) noexcept nogil:
    """Give one lane the total and the extreme of a whole problem."""
    cdef Num[Floating]* type = NULL
    cdef Real[Floating] spread[<int>TALLY]
    cdef Index capacity = BUFFER_BYTES // type.itemsize, height = 1, width = x.columns, top, left
    cdef bint packs = not has_dense_rows(x, dtype_of(type)) or x.rows > 1 and width < LONG_LINE
    cdef View piece
    restart(&spread[0])
    spread[<int>SCALE] = tally[<int>SCALE].lane(lane)
    if packs and width:
        width = min(width, capacity)
        height = capacity // width
    top = 0
    while top < x.rows:
        left = 0
        while left < x.columns:
            piece = block(x, top, left, min(height, x.rows - top), min(width, x.columns - left))
            if packs:
                piece = packed(piece, buffer, dtype_of(type))
            include_line(&spread[0], piece.data, piece.rows * piece.columns, measure)
            left += width
        top += height
    tally[<int>ROUNDED].set_lane(lane, total_of(&spread[0]).sum())
    tally[<int>EXTREME].set_lane(lane, spread[<int>EXTREME].largest())


cdef inline void tally_in_lanes(
    Real[Floating]* tallies, View x, Index count, Measure measure, char* buffer
) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef Index height = x.columns, line, top
    cdef View terms, piece
    for line in range(x.rows):
        terms, top = along_stack(rows_of(x, line, line + 1), 0, count), 0
        if not has_dense_rows(terms, dtype_of(type)):
            height = BUFFER_BYTES // type.itemsize // count
        while top < terms.rows:
            piece = rows_of(terms, top, min(top + height, terms.rows))
            include_columns(tallies, with_dense_rows(piece, buffer, dtype_of(type)), measure)
            top += height


cdef inline void tally_band(
    Real[Floating]* results, View x, Index count, const Reduction* reduction, char* buffer
) noexcept nogil:
    cdef Real[Floating] tallies[<int>BAND * <int>TALLY]
    cdef Measure measure = reduction.measure
    cdef Index vectors = ceiling_divide(count, results.width), i
    cdef View problem = x
    cdef bint is_rescaled = False, needs_rescaling
    for i in range(vectors):
        tallies[i * TALLY + SCALE] = first_scale(measure)
    while True:
        for i in range(vectors):
            restart(&tallies[i * TALLY])
        if reduction.in_lanes:
            tally_in_lanes(&tallies[0], x, count, measure, buffer)
        else:
            for i in range(count):
                problem.data = x.data + i * x.step
                tally_alone(&tallies[0], i, problem, measure, buffer)
        needs_rescaling = False
        for i in range(vectors):
            needs_rescaling |= conclude(&results[i], &tallies[i * TALLY], measure)
        if is_rescaled or not needs_rescaling:
            return
        is_rescaled = True


cdef inline void reduce_band(
    View x, View totals, const Reduction* reduction, char* buffer, Floating* tag
) noexcept nogil:
    """Reduce a problem for each column of `totals`, which is a row."""
    cdef Num[Floating]* type = NULL
    cdef Real[Floating] results[<int>BAND]
    cdef Index count = totals.columns, size = sizeof(Real[Floating]) // type.width
    cdef View terms
    if reduction.in_lanes and x.rows == 1 and x.columns <= PLAIN_TERMS:
        terms = with_dense_rows(along_stack(x, 0, count), buffer, dtype_of(type))
        # The commonest get copies of their own.
        if UNROLLS and reduction.measure == LENGTH:
            measure_short_columns(&results[0], terms, LENGTH)
        elif UNROLLS and reduction.measure == MODULI and not type.is_complex:
            measure_short_columns(&results[0], terms, MODULI)
        else:
            measure_short_columns(&results[0], terms, reduction.measure)
    else:
        tally_band(&results[0], x, count, reduction, buffer)
    cdef View source = strided(results, 1, count, 0, size, real_type(dtype_of(type)))
    if has_dense_rows(totals, source.dtype):
        memcpy(totals.data, source.data, count * size)
    else:
        tables[ISA].copy(&totals, &source, 1)


cdef void reduce_stack(
    View x, View totals, Index count, const Reduction* reduction, Floating* tag
) noexcept nogil:
    cdef Num[Floating]* type = NULL
    cdef char memory[<int>BUFFER_BYTES + <int>ALIGNMENT]
    cdef Index vectors = BAND if reduction.in_lanes else 1, first = 0, band
    # Short or dense problems are packed whole.
    if x.columns and (x.columns <= PLAIN_TERMS or magnitude(x.column_stride) < magnitude(x.step)):
        vectors = max(min(vectors, <Index>(BUFFER_BYTES // sizeof(Num[Floating])) // x.columns), 1)
    while first < count:
        band = min(count - first, vectors * type.width)
        reduce_band(x, along_stack(totals, first, band), reduction, <char*>aligned(memory), tag)
        x.data += band * x.step
        first += band


cdef inline View shifted(View view, Index offset, Index step) noexcept nogil:
    view.data, view.step = view.data + offset, step
    return view


cdef void reduce(Run* run, Floating* tag) noexcept nogil:
    cdef const Reduction* reduction = <const Reduction*>run.options.details
    cdef View x = run.views[X], totals = run.views[TOTAL]
    cdef Index neighbours = reduction.neighbours, first = 0, count, i
    cdef Index stride = reduction.neighbour_stride, total_stride = reduction.neighbour_total_stride
    if neighbours == 1:
        reduce_stack(x, totals, run.count, reduction, tag)
    elif neighbours * x.rows * x.columns > SMALL_BLOCK:  # the neighbours share a register
        for i in range(run.count):
            reduce_stack(
                shifted(x, i * x.step, stride), shifted(totals, i * totals.step, total_stride),
                neighbours, reduction, tag,
            )
    else:
        while first < run.count:
            count = min(run.count - first, <Index>BLOCKS_IN_CACHE)
            for i in range(neighbours):
                reduce_stack(
                    shifted(x, first * x.step + i * stride, x.step),
                    shifted(totals, first * totals.step + i * total_stride, totals.step),
                    count, reduction, tag,
                )
            first += count


cdef void entry(Run* run, T* tag) noexcept nogil:
    cdef char memory[<int>BUFFER_BYTES + <int>ALIGNMENT]
    if (<const VectorProduct*>run.options.details)[0] == CROSS:
        cross(run, type_of(tag), <char*>aligned(memory), tag)
    else:
        outer(run, type_of(tag), <char*>aligned(memory), tag)


cdef inline DType type_of(T* tag) noexcept nogil:
    if T is U32:
        return INT32
    elif T is U64:
        return INT64
    else:
        return dtype_of(<Num[T]*>NULL)


tables[ISA].kernels[<int>NORM_FAMILY][<int>FLOAT32][0] = <Kernel>reduce[F32]
tables[ISA].kernels[<int>NORM_FAMILY][<int>FLOAT64][0] = <Kernel>reduce[F64]
tables[ISA].kernels[<int>NORM_FAMILY][<int>COMPLEX64][0] = <Kernel>reduce[C64]
tables[ISA].kernels[<int>NORM_FAMILY][<int>COMPLEX128][0] = <Kernel>reduce[C128]
cdef int FAMILY = CROSS_FAMILY
include "pyblasops/_simd/register_integers.pxi"
