"""A triangular system with many right-hand sides, which run along the vectors."""

from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport Index, View, at, columns_of, reversed_axes, strided, upside_down
from pyblasops._linalg.triangular.operands cimport SIDES, TRIANGLE
from pyblasops._simd.rows cimport (
    MAX_VECTORS,
    TILE_ROWS,
    Factors,
    accumulate,
    most_vectors,
    pack_columns,
)
from pyblasops._simd.table cimport SUBSTITUTION_FAMILY, Run, tables
from pyblasops._simd.vectors cimport ISA, Floating, Num


cdef inline void solve_rows(
    Index rows, Index vectors, Num[Floating]* x, View a, Index top, bint unit_diagonal
) noexcept nogil:
    """Finish some rows of the panel x, given those above `top`."""
    cdef Num[Floating] sums[<int>TILE_ROWS * <int>MAX_VECTORS]
    cdef Num[Floating] element
    cdef Index i, j, p, pitch = vectors * sizeof(Num[Floating])
    cdef Factors factors = Factors(
        at(a, top, 0), <char*>x, a.row_stride, a.column_stride, pitch, top, vectors * x.width
    )
    for i in range(rows * vectors):
        sums[i] = 0.0
    accumulate(&sums[0], rows, vectors, &factors, 1)
    for i in range(rows):
        for j in range(vectors):
            element.load_unordered(<char*>&x[(top + i) * vectors + j], x.width)
            sums[i * vectors + j] = element - sums[i * vectors + j]
        for p in range(i):
            element.broadcast(at(a, top + i, top + p))
            for j in range(vectors):
                sums[i * vectors + j].subtract_product(element, sums[p * vectors + j])
        if not unit_diagonal:
            element.broadcast(at(a, top + i, top + i))
            element = element.reciprocal()
            for j in range(vectors):
                sums[i * vectors + j] *= element
        for j in range(vectors):
            sums[i * vectors + j].store_unordered(<char*>&x[(top + i) * vectors + j], x.width)


cdef inline void solve_panel(
    Index vectors, Num[Floating]* x, View a, View b, bint unit_diagonal
) noexcept nogil:
    """In a packed copy, which is conjugated if a is."""
    cdef View packed = strided(
        x, b.rows, b.columns, vectors * sizeof(Num[Floating]), x.itemsize, b.dtype
    )
    cdef Index top, j, left
    b.conjugate ^= a.conjugate
    if b.row_stride < 0:  # copying is fastest forwards
        b, packed = upside_down(b), upside_down(packed)
    for j in range(vectors):
        left = min(j * x.width, b.columns - 1)
        pack_columns(
            at(packed, 0, j * x.width), packed.row_stride, &b, left,
            min(b.columns - left, x.width), <Floating*>NULL,
        )
    for top in range(a.rows % TILE_ROWS):
        solve_rows(1, vectors, x, a, top, unit_diagonal)
    top = a.rows % TILE_ROWS
    while top < a.rows:
        solve_rows(TILE_ROWS, vectors, x, a, top, unit_diagonal)
        top += TILE_ROWS
    tables[ISA].copy(&b, &packed, 1)


cdef void entry(Run* run, Floating* tag) noexcept nogil:
    """b = a^-1 b. An upper triangle is a lower one with both axes reversed."""
    cdef View a = run.views[TRIANGLE], b = run.views[SIDES]
    cdef Num[Floating]* x = NULL
    cdef Index most = most_vectors(x), left = 0, right
    x = <Num[Floating]*>take(run.scratch, most * b.rows, sizeof(Num[Floating]))
    if not run.options.solve.lower:
        a, b = reversed_axes(a), upside_down(b)
    while left < b.columns and not run.scratch.failed:
        right = min(left + most * x.width, b.columns)
        if right - left <= x.width:
            solve_panel(1, x, a, columns_of(b, left, right), run.options.solve.unit_diagonal)
        else:
            solve_panel(most, x, a, columns_of(b, left, right), run.options.solve.unit_diagonal)
        left = right


cdef int FAMILY = SUBSTITUTION_FAMILY
include "pyblasops/_simd/register_floating.pxi"
