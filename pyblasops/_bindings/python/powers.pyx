"""`matrix_power`. Its docstring is in its record."""

import numpy as np

from pyblasops._operations.namesakes import plain_einsum

cimport numpy as cnp
from cpython.number cimport PyNumber_Index
from libc.math cimport fabs
from libc.stdint cimport INT64_MAX
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport (
    MATRIX,
    HostCall,
    begin,
    code_of,
    refuse,
    takes_errors,
    takes_precision,
)
from pyblasops._bindings.python.dispatch cimport DOUBLE, any_foreign, forward
from pyblasops._bindings.python.explanation cimport describe_elsewhere
from pyblasops._bindings.python.forms cimport Form
from pyblasops._bindings.python.items cimport is_plain
from pyblasops._bindings.python.multiplying cimport is_numeric, multiply
from pyblasops._bindings.python.numpy_api cimport cast_array, new_array, new_array_like
from pyblasops._bindings.python.shortcuts cimport quick_product
from pyblasops._core.view cimport COMPLEX128, FLOAT16, Index
from pyblasops._linalg.solve.plan cimport plan_inverse
from pyblasops._products.contraction.powers cimport link_power
from pyblasops._products.contraction.tasks cimport plan_chain
from pyblasops._simd.table cimport detailed_options
from pyblasops._tasks.task cimport Task, problem_count
from pyblasops._tuning.settings cimport NEVER, tuning

cnp.import_array()

cdef Form INV_FORM = Form("inv")
cdef Descr FLOAT32_DESCR = np.dtype(np.float32)
cdef Descr INT64_DESCR = np.dtype(np.int64)
# Sums of products of residues fit 64 bits, and no nonzero integer of 64 bits is a multiple of all.
cdef tuple PRIMES = (1048573, 1048571, 1048559, 1048549)
cdef double ROUNDING_MARGIN = 1.001  # far more than a power of positive numbers can be off

cdef enum:
    LANE_SIDE = 7  # the largest whose powers are taken in lanes
    PIECE_BYTES = 1 << 20  # of a longer stack, so that the powers on the way stay in cache
    LANE_COUNT = 16  # the shortest stack that repays writing their program


cdef inline HostCall begin_part(Task* task, HostCall outer):
    cdef HostCall call = begin(task, outer.name, outer.operand_names)
    call.copies = outer.copies
    return call


cdef ndarray product(HostCall outer, ndarray x, ndarray y, modulus, out):
    cdef Task task
    result = quick_product(x, y, True) if out is None else None
    if result is None:
        result = multiply(begin_part(&task, outer), x, MATRIX, y, MATRIX, None, out)
    return result if modulus is None else np.remainder(result, modulus, result)


cdef ndarray power_by_products(HostCall call, ndarray a, exponent, modulus, out):
    """From its highest bit down, each bit squares the power, and a 1 multiplies it once more."""
    cdef ndarray result = a
    cdef Py_ssize_t bit
    cdef bint is_set
    for bit in range(exponent.bit_length() - 2, -1, -1):
        is_set = exponent >> bit & 1
        result = product(call, result, result, modulus, None if bit or is_set else out)
        if is_set:
            result = product(call, result, a, modulus, None if bit else out)
    return result


cdef ndarray power_in_lanes(HostCall outer, ndarray a, exponent):
    cdef Task task
    cdef HostCall call = begin_part(&task, outer)
    cdef list memory = []
    call.read(a, MATRIX)
    cdef ndarray result = call.write_to(None, a.descr, task.views[0].rows, task.views[0].rows)
    task.dtype = task.views[0].dtype
    task.options = detailed_options(
        link_power(memory, task.views[0], task.views[1], exponent, problem_count(&task))
    )
    call.run(plan_chain)
    return result


cdef ndarray power(HostCall call, ndarray a, exponent, modulus=None):
    """For an exponent of 2 or more."""
    cdef Index side = a.shape[a.ndim - 1]
    if (
        0 < side <= LANE_SIDE and cnp.PyArray_SIZE(a) >= LANE_COUNT * side * side
        and code_of(a.descr.type_num) <= COMPLEX128 and tuning.kernels != NEVER
        and 2 < exponent <= INT64_MAX
    ):
        return power_in_lanes(call, a, exponent)
    cdef Index size = cnp.PyArray_NBYTES(a), length, top
    if a.ndim == 2 or size <= 2 * PIECE_BYTES or exponent == 2:
        return power_by_products(call, a, exponent, modulus, None)
    cdef ndarray result = new_array(a.descr, a.ndim, a.shape)
    length = max(PIECE_BYTES // (size // a.shape[0]), 1)
    for top in range(0, a.shape[0], length):
        piece = slice(top, top + length)
        power_by_products(call, a[piece], exponent, modulus, result[piece])
    return result


cdef ndarray residues(ndarray integers, prime):
    wide = integers if integers.itemsize == 8 else integers.astype(INT64_DESCR)
    return (wide % prime).astype(INT64_DESCR, copy=False)


cdef bint drop_signs(ndarray numbers, double limit) noexcept:
    """Of contiguous float64. Returns whether all are below the limit."""
    cdef double* values = <double*>numbers.data
    cdef bint are_below = True
    cdef Index i
    for i in range(cnp.PyArray_SIZE(numbers)):
        values[i] = fabs(values[i])
        are_below &= values[i] < limit
    return are_below


cdef ndarray integer_power(HostCall call, ndarray a, exponent):
    """Wrapping arithmetic gives the right power if that fits, even where a step to it does not.

    It surely fits if the power of the magnitudes does. Otherwise it is compared with the exact
    power modulo some primes, which a wrong one would survive once in 10^24 times.
    """
    cdef ndarray result = power(call, call.converted(a, INT64_DESCR, "a"), exponent)
    result = cast_array(result, a.descr)
    cdef ndarray magnitudes = cnp.PyArray_Cast(a, cnp.NPY_DOUBLE)
    cdef double limit = 2.0 ** (8 * a.itemsize - (not cnp.PyArray_ISUNSIGNED(a))) / ROUNDING_MARGIN
    cdef double side = max(a.shape[a.ndim - 1], 1), root = 1 / exponent
    cdef double largest = (limit * side) ** root / side / ROUNDING_MARGIN  # if all were equal
    if drop_signs(magnitudes, largest) or drop_signs(power(call, magnitudes, exponent), limit):
        return result
    for prime in PRIMES:
        if (power(call, residues(a, prime), exponent, prime) != residues(result, prime)).any():
            raise OverflowError(
                f"matrix_power: a to the power {exponent} overflows {a.dtype}; convert a to a "
                "wider integer, to float64 or to object"
            )
    return result


cdef ndarray inverse(HostCall outer, ndarray a, errors, precision):
    """None if its type has none."""
    cdef Task task
    cdef HostCall call = INV_FORM.start(&task)
    call.name, call.copies = outer.name, outer.copies
    if not INV_FORM.read_first(call, a, errors, precision):
        return None
    cdef ndarray result = INV_FORM.write(call, "inverse")
    call.run(plan_inverse)
    return result


cdef ndarray identities_like(ndarray a):
    cdef ndarray result = new_array_like(a, a.descr)
    if a.ndim > 2 and cnp.PyArray_SIZE(a):
        cnp.PyArray_CopyInto(result, identities_like(a[(0,) * (a.ndim - 2)]))
    else:
        cnp.PyArray_FillWithScalar(result, 0)
        plain_einsum("...ii->...i", result)[...] = 1
    return result


cdef object exponent_of(n):
    try:
        return PyNumber_Index(n)
    except TypeError:
        return None


def matrix_power(a, n, *, errors="raise", precision=DOUBLE):
    if not is_plain(a) and any_foreign("matrix_power", (a,)):
        return forward("matrix_power", (a, n, errors, precision))
    cdef Task task
    cdef HostCall call = begin(&task, "matrix_power", ("a", "a", "", "out"))
    cdef ndarray given = call.array(a, "a"), base = None, result
    cdef int last = given.ndim - 1
    exponent = exponent_of(n)
    if (
        exponent is not None and last > 0 and given.shape[last] == given.shape[last - 1]
        and is_numeric(given.descr) and takes_errors(call, errors)
        and takes_precision(call, precision)
    ):
        base = inverse(call, given, errors, precision) if exponent < 0 else given
    if base is None:
        refuse("matrix_power", (given, n, errors, precision))
    exponent = abs(exponent)
    cdef Descr descr = cnp.PyArray_DescrFromType(base.descr.type_num)
    if call.copies is not None and exponent < 2:
        describe_elsewhere(call.name, "fill", call.copies)
    base = call.converted(base, descr, "a")
    if exponent == 1:
        result = base
    elif exponent == 0:
        result = identities_like(base)
    elif cnp.PyArray_ISINTEGER(base):
        result = integer_power(call, base, exponent)
    elif code_of(descr.type_num) == FLOAT16:
        result = cast_array(power(call, call.converted(base, FLOAT32_DESCR, "a"), exponent), descr)
    else:
        result = power(call, base, exponent)
    return call.result(result)
