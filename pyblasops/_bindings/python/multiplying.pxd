from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport HostCall, Core
from pyblasops._core.view cimport DType

cdef bint is_numeric(Descr descr) noexcept
cdef bint is_floating(Descr descr) noexcept
cdef Descr product_type(ndarray a, ndarray b, dtype)
cdef DType type_of_sums(DType result) noexcept
cdef ndarray readable(HostCall call, ndarray factor, Descr descr, int operand)
cdef bint read_factors(
    HostCall call, ndarray a, Core a_core, ndarray b, Core b_core, Descr descr
) except -1
cdef object multiply(
    HostCall call, ndarray a, Core a_core, ndarray b, Core b_core, dtype, out, bint conjugates=*
)
cdef object deliver(HostCall call, ndarray target, ndarray values, bint checks_range)
