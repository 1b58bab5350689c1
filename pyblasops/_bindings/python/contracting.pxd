from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport HostCall
from pyblasops._products.contraction.plan cimport Contraction, Order

cdef Contraction plan_for(
    HostCall call, str subscripts, list factors, Descr descr, Order order, ndarray target=*,
    bint sums_ellipsis=*,
)
cdef int evaluate(HostCall call, Contraction plan, list factors, ndarray target) except -1
cdef object contract(
    HostCall call, str subscripts, list factors, Descr descr, out, Order order=*,
    bint sums_ellipsis=*,
)
cdef object contract_apart(HostCall outer, str subscripts, list factors, Descr descr, Order order)
cdef ndarray deliver_apart(HostCall call, ndarray values, Descr descr, out)
