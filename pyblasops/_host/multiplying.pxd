from numpy cimport dtype as Descr, ndarray

from .call cimport Call, Core

cdef bint is_floating(Descr descr) noexcept
cdef Descr product_type(ndarray a, ndarray b, dtype)
cdef bint read_factors(
    Call call, ndarray a, Core a_core, ndarray b, Core b_core, Descr descr
) except -1
cdef object multiply(
    Call call, ndarray a, Core a_core, ndarray b, Core b_core, dtype, out, bint conjugates=*
)
cdef object deliver(Call call, ndarray target, ndarray values, bint checks_range)
