"""Products of stacks of small matrices, one per lane."""

from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport FLOAT32, FLOAT64, Index, Scalar, View
from pyblasops._products.operands cimport ADDEND, RESULT, A, B
from pyblasops._simd.lanes cimport load, store
from pyblasops._simd.rows cimport T, load_strided
from pyblasops._simd.streams cimport Pass, in_whole_groups, next_in, stream, suits_dense_pass
from pyblasops._simd.table cimport LANE_PRODUCT_FAMILY, Group, Run, tables
from pyblasops._simd.vectors cimport F32, F64, ISA, U32, U64, Num, is_constant

cdef enum:
    DENSE_SIDE = 3  # the matrices of a larger product would not fit the registers
    DENSE_ELEMENTS = 9


cdef inline void move(
    Num[T]* a, Index rows, Index columns, const View* view, Group group, bint stores
) noexcept nogil:
    cdef bint are_numbers = is_constant(rows * columns) and rows * columns == 1
    if are_numbers and group.count == a.width and not (stores or view.conjugate):
        a[0] = load_strided(view.data + group.first * view.step, view.step, a.width, <T*>NULL)
    elif T is U32 or T is U64:  # integers are moved as real numbers of the same size
        tables[ISA].movers[<int>(FLOAT64 if T is U64 else FLOAT32)][stores](a, columns, view, group)
    elif stores:
        store(a, columns, rows, columns, view, group)
    else:
        load(a, columns, rows, columns, view, group)


cdef inline void scale(Num[T]* a, Index count, Scalar factor) noexcept nogil:
    cdef Index i
    if factor.real != 1 or factor.imag:
        for i in range(count):
            a[i] = a[i].scaled(factor.real, factor.imag)


cdef inline void multiply(
    Num[T]* c, Num[T]* a, Num[T]* b, Index m, Index k, Index n
) noexcept nogil:
    cdef Num[T] total
    cdef Index i, j, p
    for i in range(m):
        for j in range(n):
            total = 0.0
            for p in range(k):
                total.add_product(a[i * k + p], b[p * n + j])
            c[i * n + j] = total


cdef inline Index multiply_dense(Run* run, Index m, Index k, Index n, T* tag) noexcept nogil:
    """Plain products of C-contiguous stacks, in registers. Returns how many it has taken."""
    cdef const View* views = run.views
    cdef Scalar alpha = run.options.product.alpha
    cdef Num[T] a[<int>DENSE_ELEMENTS]
    cdef Num[T] b[<int>DENSE_ELEMENTS]
    cdef Num[T] c[<int>DENSE_ELEMENTS]
    cdef Group group = Group(0, 0)
    cdef Pass part
    if T is F32 or T is F64:
        if (
            suits_dense_pass(&views[A], m, k, &a[0]) and suits_dense_pass(&views[B], k, n, &a[0])
            and suits_dense_pass(&views[RESULT], m, n, &a[0]) and max(m, k, n) <= DENSE_SIDE
            and alpha.real == 1 and not views[ADDEND].data
        ):
            part = Pass(0, in_whole_groups(run.count, &a[0]), True)
            while next_in(part, &group, &a[0]):
                stream(&a[0], m, k, &views[A], part, group, False)
                stream(&b[0], k, n, &views[B], part, group, False)
                multiply(&c[0], &a[0], &b[0], m, k, n)
                stream(&c[0], m, n, &views[RESULT], part, group, True)
    return group.first


cdef inline void product_run(Run* run, Index m, Index k, Index n, T* tag) noexcept nogil:
    cdef View* views = run.views
    cdef Num[T]* a = <Num[T]*>take(run.scratch, m * k + k * n + 2 * m * n, sizeof(Num[T]))
    cdef Num[T]* b = a + m * k
    cdef Num[T]* c = b + k * n
    cdef Num[T]* addend = c + m * n
    cdef Index i
    cdef Group group = Group(multiply_dense(run, m, k, n, tag), 0)
    while group.first < run.count and not run.scratch.failed:
        group.count = min(run.count - group.first, a.width)
        if group.first == 0 or views[A].step:
            move(a, m, k, &views[A], group, False)
        if group.first == 0 or views[B].step:
            move(b, k, n, &views[B], group, False)
        multiply(c, a, b, m, k, n)
        scale(c, m * n, run.options.product.alpha)
        if views[ADDEND].data:
            move(addend, m, n, &views[ADDEND], group, False)
            scale(addend, m * n, run.options.product.beta)
            for i in range(m * n):
                c[i] += addend[i]
        move(c, m, n, &views[RESULT], group, True)
        group.first += group.count


cdef void entry(Run* run, T* tag) noexcept nogil:
    cdef Index m = run.views[A].rows, k = run.views[A].columns, n = run.views[B].columns
    if m == k == n == 1:
        product_run(run, 1, 1, 1, tag)
    elif not (T is F32 or T is F64):
        product_run(run, m, k, n, tag)
    elif m == k == n == 2:
        product_run(run, 2, 2, 2, tag)
    elif m == k == n == 3:
        product_run(run, 3, 3, 3, tag)
    elif m == k == n == 4:
        product_run(run, 4, 4, 4, tag)
    elif m == k == 3 and n == 1:
        product_run(run, 3, 3, 1, tag)
    elif k == 2:
        product_run(run, m, 2, n, tag)
    elif k == 3:
        product_run(run, m, 3, n, tag)
    elif k == 4:
        product_run(run, m, 4, n, tag)
    else:
        product_run(run, m, k, n, tag)


cdef int FAMILY = LANE_PRODUCT_FAMILY
include "pyblasops/_simd/register_integers.pxi"
