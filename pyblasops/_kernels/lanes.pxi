# The movers of lanes.pxd, compiled once per module and type instead of at every use.

from .._runtime.view cimport Index, View
from .lanes cimport Group, conjugate, move_lanes, move_one
from .simd cimport C64, C128, F32, F64, L, Num, OneC64, OneC128, OneF32, OneF64, Real


cdef void load_lanes(Num[L]* a, Index pitch, const View* view, Group group) noexcept nogil:
    move_lanes(a, pitch, view, group, False)


cdef void store_lanes(Num[L]* a, Index pitch, const View* view, Group group) noexcept nogil:
    move_lanes(a, pitch, view, group, True)


cdef inline void load(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, Group group
) noexcept nogil:
    """The sizes repeat the view's, so that they can be constants."""
    if a.width == 1:
        move_one(a, pitch, rows, columns, view, group, False)
    else:
        load_lanes(a, pitch, view, group)
    if view.conjugate:
        conjugate(a, pitch, rows, columns)


cdef inline void store(
    Num[L]* a, Index pitch, Index rows, Index columns, const View* view, Group group
) noexcept nogil:
    if view.conjugate:
        conjugate(a, pitch, rows, columns)
    if a.width == 1:
        move_one(a, pitch, rows, columns, view, group, True)
    else:
        store_lanes(a, pitch, view, group)


cdef inline void store_reals(
    Real[L]* values, Index count, const View* view, Group group
) noexcept nogil:
    """Store a column of real numbers, with the real type's mover."""
    if L is C64:
        store(<Num[F32]*>values, 1, count, 1, view, group)
    elif L is C128:
        store(<Num[F64]*>values, 1, count, 1, view, group)
    elif L is OneC64:
        store(<Num[OneF32]*>values, 1, count, 1, view, group)
    elif L is OneC128:
        store(<Num[OneF64]*>values, 1, count, 1, view, group)
    else:
        store(<Num[L]*>values, 1, count, 1, view, group)
