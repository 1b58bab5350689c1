"""`einsum`, `tensordot` and `multi_dot`. Their docstrings are in their records."""

import numpy as np

from pyblasops._bindings.python import paths
from pyblasops._free_threading.constants import immortal
from pyblasops._operations import namesakes
from pyblasops._operations.namesakes import plain_einsum
from pyblasops._operations.subscripts import (
    from_lists,
    is_sequence,
    numbered,
    of_chain,
    of_dot,
    of_tensordot,
    spelled_out,
    split_operands,
)

cimport numpy as cnp
from numpy cimport dtype as Descr, ndarray

from pyblasops._bindings.python.call cimport HostCall, begin, code_of, refuse
from pyblasops._bindings.python.contracting cimport contract, contract_apart, deliver_apart
from pyblasops._bindings.python.dispatch cimport any_foreign, forward
from pyblasops._bindings.python.items cimport is_plain
from pyblasops._bindings.python.multiplying cimport is_numeric
from pyblasops._bindings.python.numpy_api cimport new_array, promote_types
from pyblasops._bindings.python.plain_arrays cimport leave_to_numpy
from pyblasops._core.view cimport FLOAT16, NO_DTYPE
from pyblasops._products.contraction.network cimport MAX_FACTORS
from pyblasops._products.contraction.plan cimport AS_FACTORS, COLUMN_MAJOR, ROW_MAJOR, Order
from pyblasops._tasks.task cimport Task

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    bint can_cast "PyArray_CanCastTypeTo"(Descr source, Descr target, cnp.NPY_CASTING casting)

cdef dict NAMESAKES = namesakes.NAMESAKES
cdef tuple OPERANDS = immortal(tuple([f"operand {i}" for i in range(MAX_FACTORS)]))
cdef tuple ARRAYS = immortal(tuple([f"arrays[{i}]" for i in range(MAX_FACTORS)]))
cdef dict LAYOUTS = {"K": AS_FACTORS, "C": ROW_MAJOR, "F": COLUMN_MAJOR}
cdef dict CASTINGS = {
    "no": cnp.NPY_NO_CASTING,
    "equiv": cnp.NPY_EQUIV_CASTING,
    "safe": cnp.NPY_SAFE_CASTING,
    "same_kind": cnp.NPY_SAME_KIND_CASTING,
    "unsafe": cnp.NPY_UNSAFE_CASTING,
}
cdef Descr FLOAT32_DESCR = np.dtype(np.float32)


cdef inline bint are_all_plain(tuple items) except -1:
    for item in items:
        if not is_plain(item):
            return False
    return True


cdef list read_factors(HostCall call, tuple operands, str pattern):
    return [
        operand if cnp.PyArray_CheckExact(operand) else call.array(operand, pattern.format(i))
        for i, operand in enumerate(operands)
    ]


cdef Descr common_type(list factors):
    """In native byte order. None if a type cannot be multiplied."""
    cdef Descr common = (<ndarray>factors[0]).descr
    cdef ndarray factor
    cdef int changes = 0
    for factor in factors:
        if not is_numeric(factor.descr):
            return None
        if common.type_num != factor.descr.type_num:
            common, changes = promote_types(common, factor.descr), changes + 1
    if changes > 1:  # promotion in pairs depends on their order
        common = np.result_type(*[factor.descr for factor in factors])
    return cnp.PyArray_DescrFromType(common.type_num)


cdef Descr type_of_parts(Descr descr):
    """Of the products on the way to a result, if they are arrays."""
    return FLOAT32_DESCR if code_of(descr.type_num) == FLOAT16 else descr


cdef ndarray boxed(value, Descr descr):
    """An array, for what NumPy has returned: that may be a scalar, or any object."""
    if isinstance(value, ndarray) and (<ndarray>value).ndim:
        return value
    cdef ndarray box = new_array(descr, 0, NULL)
    box[()] = value
    return box


cdef tuple read_operands(tuple arguments):
    """As `split_operands`, which words the errors, but quicker for lists of subscripts."""
    cdef Py_ssize_t count = len(arguments)
    if count > 1 and cnp.PyArray_Check(arguments[0]):
        try:
            output = tuple(arguments[count - 1]) if count % 2 else None
            inputs = tuple([tuple(term) for term in arguments[1::2]])
            return from_lists(inputs, output), arguments[: count - 1 : 2]
        except TypeError:
            pass
    return split_operands(arguments)


cdef bint are_column_major(str subscripts, list factors) except -1:
    """As in NumPy, a diagonal that is taken from an operand is not, unless it is empty."""
    terms = numbered(subscripts, tuple([factor.ndim for factor in factors]), True)
    for term, factor in zip(terms, factors):
        long_axes = [label for label, length in zip(term, factor.shape) if length > 1]
        is_diagonal = factor.size and len(set(long_axes)) < len(long_axes)
        if is_diagonal or not cnp.PyArray_IS_F_CONTIGUOUS(factor):
            return False
    return True


cdef object layout_for(order, str subscripts, list factors):
    """An `Order`, or None."""
    if order is None or order is "K":  # equal literals are one object
        return AS_FACTORS
    if not isinstance(order, str):
        return None
    if order.upper() == "A":
        order = "F" if are_column_major(subscripts, factors) else "C"
    return LAYOUTS.get(order.upper())


cdef Descr type_for(list factors, out, dtype, casting):
    """What `einsum` computes in, or None. As in NumPy, `out` counts as an operand too."""
    cdef ndarray operand
    cdef Descr descr
    if out is None and dtype is None and casting is "safe":  # equal literals are one object
        return common_type(factors)
    casting = CASTINGS.get(casting) if isinstance(casting, str) else None
    if casting is None or not (out is None or isinstance(out, ndarray)):
        return None
    cdef list operands = factors if out is None else [*factors, out]
    try:
        descr = common_type(operands) if dtype is None else np.dtype(dtype)
    except TypeError:
        return None
    if descr is None or not is_numeric(descr):
        return None
    descr = cnp.PyArray_DescrFromType(descr.type_num)
    for operand in operands:
        if not (is_numeric(operand.descr) and can_cast(operand.descr, descr, casting)):
            return None
    return descr if out is None or can_cast(descr, (<ndarray>out).descr, casting) else None


cdef object contract_many(
    HostCall call, str subscripts, list factors, Descr descr, out, Order order, optimize, path
):
    """As `contract`, for more factors than the planner takes."""
    shapes = tuple([factor.shape for factor in factors])
    try:
        steps = paths.einsum_steps(subscripts, shapes, optimize is not False, path, MAX_FACTORS)
    except ValueError:
        return None
    if steps is None:
        return NotImplemented
    cdef Descr parts = type_of_parts(descr)
    factors = [factor.astype(descr, copy=False) for factor in factors]
    for step in steps:
        taken = [factors[place] for place in step.taken]
        for place in step.taken:
            factors[place] = None
        if step is steps[-1] and parts is descr:
            return contract(call, step.subscripts, taken, descr, out, order)
        values = contract_apart(call, step.subscripts, taken, parts, order)
        if values is None or values is NotImplemented:
            return values
        factors.append(values)
    return deliver_apart(call, values, descr, out)


cdef object path_for(str subscripts, list factors, optimize):
    """The path that `optimize` asks for, if it is needed. One that is not is still checked."""
    cdef bint is_method = isinstance(optimize, str) and optimize in ("greedy", "optimal")
    if optimize is None or type(optimize) is bool or is_method and len(factors) <= MAX_FACTORS:
        return None
    return paths.chosen_path(subscripts, tuple([factor.shape for factor in factors]), optimize)


cdef object einsum_by_numpy(str subscripts, list factors, Descr descr, order, optimize):
    """For views, plain sums and the types that we lack. The casts have been checked."""
    if optimize is not False and len(factors) > 1 and code_of(descr.type_num) == NO_DTYPE:
        factors = [factor.astype(descr, copy=False) for factor in factors]
        return NAMESAKES["einsum"](subscripts, *factors, order=order or "K", optimize=optimize)
    if optimize is not False and "..." in subscripts:  # it may be summed, which needs letters
        ndims = tuple([factor.ndim for factor in factors])
        subscripts = spelled_out(subscripts, ndims, True) or subscripts
    if order is "K" and len(factors) == 1 and (<ndarray>factors[0]).descr is descr:
        return plain_einsum(subscripts, factors[0])  # keywords would take as long as the call
    return plain_einsum(subscripts, *factors, dtype=descr, order=order or "K", casting="unsafe")


def einsum(*operands, out=None, dtype=None, order="K", casting="safe", optimize=False):
    cdef str subscripts
    cdef tuple arrays
    if len(operands) > 1 and type(operands[0]) is str:
        subscripts, arrays = operands[0], operands[1:]
    else:
        subscripts, arrays = read_operands(operands)
    if not (is_plain(out) and are_all_plain(arrays)) and any_foreign("einsum", (arrays, out)):
        return forward("einsum", (operands, out, dtype, order, casting, optimize))
    cdef Task task
    cdef HostCall call = begin(&task, "einsum", OPERANDS)
    cdef list factors = read_factors(call, arrays, "operand {}")
    cdef Descr descr = type_for(factors, out, dtype, casting)
    layout, values, call.wrapper = layout_for(order, subscripts, factors), None, None
    if descr is not None and layout is not None:
        path = path_for(subscripts, factors, optimize)
        is_apart = out is not None and (<ndarray>out).descr.type_num != descr.type_num
        target = None if is_apart else out
        if len(factors) <= MAX_FACTORS:
            values = contract(
                call, subscripts, factors, descr, target, layout, optimize is not False
            )
        else:
            values = contract_many(call, subscripts, factors, descr, target, layout, optimize, path)
        if values is NotImplemented:
            leave_to_numpy(call)
            values = einsum_by_numpy(subscripts, factors, descr, order, optimize)
            if out is None:
                return values
            values, is_apart = boxed(values, descr), True
        if is_apart and values is not None:
            values = deliver_apart(call, values, (<ndarray>out).descr, out)
    if values is None:
        refuse("einsum", ((subscripts, *factors), out, dtype, order, casting, optimize))
    return call.result(values)


cdef object hashable(axes):
    if isinstance(axes, (list, tuple)):
        return tuple([tuple(x) if type(x) is list else x for x in axes])
    return axes


def tensordot(a, b, axes=2):
    if not (is_plain(a) and is_plain(b)) and any_foreign("tensordot", (a, b)):
        return forward("tensordot", (a, b, axes))
    cdef Task task
    cdef HostCall call = begin(&task, "tensordot", ("a", "b"))
    cdef ndarray left = call.array(a, "a"), right = call.array(b, "b")
    cdef Descr descr = common_type([left, right])
    cdef tuple a_axes, b_axes
    try:
        subscripts, a_axes, b_axes = of_tensordot(hashable(axes), left.ndim, right.ndim)
    except TypeError:  # they hold arrays, or they are wrong
        subscripts, a_axes, b_axes = of_tensordot.__wrapped__(axes, left.ndim, right.ndim)
    for i in range(len(a_axes)):
        if left.shape[<int>a_axes[i]] != right.shape[<int>b_axes[i]]:
            descr = None
    if descr is None:
        refuse("tensordot", (left, right, axes))
    if subscripts is not None:
        values = contract(call, subscripts, [left, right], descr, None)
        if values is not NotImplemented:
            return values
    leave_to_numpy(call)
    return NAMESAKES["tensordot"](left, right, axes)


cdef object contract_as_dot(HostCall call, ndarray a, ndarray b, Descr descr, out):
    """As `contract`, with the subscripts of `dot`."""
    cdef int summed = max(b.ndim - 2, 0)
    if a.ndim and b.ndim and a.shape[a.ndim - 1] != b.shape[summed]:
        return None
    subscripts = of_dot(a.ndim, b.ndim)
    return NotImplemented if subscripts is None else contract(call, subscripts, [a, b], descr, out)


cdef bint form_chain(list factors) noexcept:
    """Whether they are matrices, or vectors at the ends, whose inner sizes are equal."""
    cdef ndarray left, right
    cdef Py_ssize_t last = len(factors) - 1, i
    for i in range(last):
        left, right = factors[i], factors[i + 1]
        if left.ndim < 1 or right.ndim < (2 if i + 1 < last else 1):
            return False
        if left.shape[left.ndim - 1] != right.shape[max(right.ndim - 2, 0)]:
            return False
    return True


cdef inline str subscripts_of_chain(list factors):
    cdef ndarray first = factors[0], last = factors[len(factors) - 1]
    return of_chain(len(factors), first.ndim == 1, last.ndim == 1)


cdef object contract_chain(HostCall call, list factors, Descr descr, out):
    """As `contract`."""
    if len(factors) <= MAX_FACTORS:
        return contract(call, subscripts_of_chain(factors), factors, descr, out)
    cdef bint has_row = factors[0].ndim == 1, has_column = factors[-1].ndim == 1
    factors = factors[:]
    if has_row:  # a stack of vectors that a step gives would be taken for a matrix
        factors[0] = factors[0][None]
    if has_column:
        factors[-1] = factors[-1][:, None]
    cdef Descr parts = type_of_parts(descr)
    sides = (factors[0].shape[-2], *[factor.shape[-1] for factor in factors])
    for run in paths.chain_steps(sides, MAX_FACTORS):
        taken = factors[run]
        values = contract_apart(call, subscripts_of_chain(taken), taken, parts, ROW_MAJOR)
        if values is None or values is NotImplemented:
            return values
        factors[run] = [values]
    values = values[..., 0 if has_row else slice(None), 0 if has_column else slice(None)]
    return deliver_apart(call, values, descr, out)


def multi_dot(arrays, *, out=None):
    if not (type(arrays) is list or is_sequence(arrays)):
        refuse("multi_dot", (arrays, out))
    cdef tuple given = tuple(arrays)
    if not (is_plain(out) and are_all_plain(given)) and any_foreign("multi_dot", (given, out)):
        return forward("multi_dot", (arrays if type(arrays) is list else given, out))
    cdef Task task
    cdef HostCall call = begin(&task, "multi_dot", ARRAYS)
    cdef list factors = read_factors(call, given, "arrays[{}]")
    cdef Descr descr = common_type(factors) if len(factors) > 1 else None
    values = None
    if descr is not None and len(factors) == 2:
        values = contract_as_dot(call, factors[0], factors[1], descr, out)
    elif descr is not None and form_chain(factors):
        values = contract_chain(call, factors, descr, out)
    if values is NotImplemented:
        leave_to_numpy(call)
        values = deliver_apart(call, multi_dot_by_numpy(factors, descr), descr, out)
    return refuse("multi_dot", (factors, out)) if values is None else call.result(values)


cdef ndarray multi_dot_by_numpy(list factors, Descr descr):
    factors = [factor.astype(descr, copy=False) for factor in factors]
    if len(factors) == 2 or max([factor.ndim for factor in factors]) <= 2:
        return boxed(NAMESAKES["multi_dot"](factors), descr)
    values = factors[-1] if factors[-1].ndim > 1 else factors[-1][:, None]
    for factor in factors[-2:0:-1]:
        values = NAMESAKES["matmul"](factor, values)
    values = NAMESAKES["matmul"](factors[0], values)
    return values if factors[-1].ndim > 1 else values[..., 0]
