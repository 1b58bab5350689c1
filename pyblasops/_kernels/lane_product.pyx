"""Products of stacks of tiny matrices, one per lane."""

from .._runtime.view cimport Index, Scalar, View
from .lanes cimport load, next_group, store, take_numbers
from .simd cimport L, Num, Unrolled
from .table cimport LANE_PRODUCT_FAMILY, Group, Run


cdef inline void scale(Num[L]* a, Index count, Scalar factor) noexcept nogil:
    cdef Index i
    if factor.real != 1 or factor.imag:
        for i in range(count):
            a[i] = a[i].scaled(factor.real, factor.imag)


cdef inline void product_run(Run* run, Index m, Index k, Index n, L* tag) noexcept nogil:
    cdef View* views = run.views
    cdef Num[L]* a = take_numbers(run, m * k + k * n + 2 * m * n, tag)
    cdef Num[L]* b = a + m * k
    cdef Num[L]* c = b + k * n
    cdef Num[L]* addend = c + m * n
    cdef Num[L] total
    cdef Index i, j, p
    cdef Group group = Group(0, 0)
    while next_group(run, &group, a):
        if group.first == 0 or views[0].step:
            load(a, k, m, k, &views[0], group)
        if group.first == 0 or views[1].step:
            load(b, n, k, n, &views[1], group)
        for i in range(m):
            for j in range(n):
                total = 0.0
                for p in range(k):
                    total.add_product(a[i * k + p], b[p * n + j])
                c[i * n + j] = total
        scale(c, m * n, run.options.alpha)
        if views[2].data:
            load(addend, n, m, n, &views[2], group)
            scale(addend, m * n, run.options.beta)
            for i in range(m * n):
                c[i] += addend[i]
        store(c, n, m, n, &views[3], group)


cdef void entry(Run* run, L* tag) noexcept nogil:
    cdef Index m = run.views[0].rows, k = run.views[0].columns, n = run.views[1].columns
    if m == k == n == 1:
        product_run(run, 1, 1, 1, tag)
    elif L in Unrolled and m == k == n == 2:
        product_run(run, 2, 2, 2, tag)
    elif L in Unrolled and m == k == n == 3:
        product_run(run, 3, 3, 3, tag)
    elif L in Unrolled and m == k == n == 4:
        product_run(run, 4, 4, 4, tag)
    elif L in Unrolled and m == k == 3 and n == 1:
        product_run(run, 3, 3, 1, tag)
    elif L in Unrolled and k == 2:
        product_run(run, m, 2, n, tag)
    elif L in Unrolled and k == 3:
        product_run(run, m, 3, n, tag)
    elif L in Unrolled and k == 4:
        product_run(run, m, 4, n, tag)
    else:
        product_run(run, m, k, n, tag)


cdef int FAMILY = LANE_PRODUCT_FAMILY
include "register.pxi"
