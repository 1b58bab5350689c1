"""Inverses, determinants and linear systems. Their docstrings are in their records."""

import numpy as np

from pyblasops._operations import solvers as records

cimport numpy as cnp
from numpy cimport ndarray

from pyblasops._bindings.python.call cimport HostCall, refuse
from pyblasops._bindings.python.dispatch cimport DOUBLE, are_foreign, forward
from pyblasops._bindings.python.forms cimport Form
from pyblasops._bindings.python.shortcuts cimport quick_determinant, quick_solution, quick_square
from pyblasops._bindings.systems cimport (
    BOTH_TRIANGLES,
    Fault,
    set_cho_solve,
    set_lu_solve,
    set_triangular_solve,
)
from pyblasops._core.view cimport transpose
from pyblasops._linalg.cholesky.operands cimport FACTOR
from pyblasops._linalg.cholesky.plan cimport plan_cholesky
from pyblasops._linalg.lu.plan cimport plan_determinant, plan_lu
from pyblasops._linalg.solve.operands cimport A
from pyblasops._linalg.solve.plan cimport plan_inverse, plan_solve
from pyblasops._simd.table cimport (
    CHOLESKY,
    CHOLESKY_FAMILY,
    INVERSE,
    SOLVE,
    SOLVE_FAMILY,
    options_for,
)
from pyblasops._tasks.task cimport Task

cnp.import_array()

cdef dict TRANSPOSITIONS = records.TRANSPOSITIONS
cdef Form INV_FORM = Form("inv"), CHOLESKY_FORM = Form("cholesky"), LU_FORM = Form("lu_factor")
cdef Form DET_FORM = Form("det"), SLOGDET_FORM = Form("slogdet")
cdef Form SOLVE_FORM = Form("solve"), TRIANGULAR_FORM = Form("solve_triangular")
cdef Form LU_SOLVE_FORM = Form("lu_solve"), CHO_SOLVE_FORM = Form("cho_solve")


cdef inline bint is_usual(out, errors) noexcept:
    # Equal literals are one object.
    return out is None and errors is "raise"


def inv(a, *, out=None, errors="raise", precision=DOUBLE):
    if is_usual(out, errors):
        if (result := quick_square(SOLVE_FAMILY, INVERSE, a, precision)) is not None:
            return result
    if are_foreign("inv", a, out, None):
        return forward("inv", (a, out, errors, precision))
    cdef Task task
    cdef HostCall call = INV_FORM.start(&task)
    cdef ndarray matrices = call.array(a, "a"), inverse = None
    if INV_FORM.read_first(call, matrices, errors, precision):
        inverse = INV_FORM.write(call, "inverse", out)
    if inverse is None:
        refuse("inv", (matrices, out, errors, precision))
    call.run(plan_inverse)
    return call.result(inverse)


def cholesky(a, /, *, bint upper=False, out=None, errors="raise", precision=DOUBLE):
    if is_usual(out, errors) and not upper:
        if (result := quick_square(CHOLESKY_FAMILY, CHOLESKY, a, precision)) is not None:
            return result
    if are_foreign("cholesky", a, out, None):
        return forward("cholesky", (a, upper, out, errors, precision))
    cdef Task task
    cdef HostCall call = CHOLESKY_FORM.start(&task)
    cdef ndarray matrices = call.array(a, "a"), factor = None
    if CHOLESKY_FORM.read_first(call, matrices, errors, precision):
        factor = CHOLESKY_FORM.write(call, "factor", out)
    if factor is None:
        refuse("cholesky", (matrices, upper, out, errors, precision))
    if upper:
        transpose(&task.views[A])
        transpose(&task.views[FACTOR])
    call.run(plan_cholesky)
    return call.result(factor)


cdef object determinant(Form form, str first_result, a, precision):
    if are_foreign(form.name, a, None, None):
        return forward(form.name, (a, precision))
    cdef Task task
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a")
    if not form.read_first(call, matrices, "raise", precision):
        refuse(form.name, (matrices, precision))
    call.wrapper = None
    value, logarithm = form.write(call, first_result), form.write(call, "logabsdet")
    call.run(plan_determinant)
    if logarithm is None:
        return call.result(value)
    return form.pack((call.result(value), call.result(logarithm)))


def det(a, *, precision=DOUBLE):
    if (value := quick_determinant(a, precision)) is not None:
        return value
    return determinant(DET_FORM, "determinant", a, precision)


def slogdet(a, *, precision=DOUBLE):
    return determinant(SLOGDET_FORM, "sign", a, precision)


def lu_factor(a, *, precision="input"):
    if are_foreign("lu_factor", a, None, None):
        return forward("lu_factor", (a, precision))
    cdef Task task
    cdef HostCall call = LU_FORM.start(&task)
    cdef ndarray matrices = call.array(a, "a")
    if not LU_FORM.read_first(call, matrices, "raise", precision):
        refuse("lu_factor", (matrices, precision))
    factors, pivots = LU_FORM.write(call, "lu"), LU_FORM.write(call, "piv")
    call.run(plan_lu)
    return factors, pivots


cdef ndarray add_system(
    Form form, HostCall call, ndarray a, ndarray b, out, errors, precision, ndarray pivots=None
):
    """Add a system to the task. Returns the array of its solution, or None to refuse it."""
    if not (form.read_first(call, a, errors, precision, b) and form.read(call, "b", b)):
        return None
    if pivots is None:
        call.skip()
        return form.write(call, "x", out)
    if not cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(pivots), cnp.NPY_INT):
        # A wild value must not wrap.
        pivots = np.asarray(pivots.astype(np.int64).clip(-1, call.task.views[A].rows))
    return form.write(call, "x", out) if form.read(call, "piv", pivots) else None


def solve(a, b, *, out=None, errors="raise", precision=DOUBLE):
    if is_usual(out, errors):
        if (result := quick_solution(a, b, precision)) is not None:
            return result
    if are_foreign("solve", a, b, out):
        return forward("solve", (a, b, out, errors, precision))
    cdef Task task
    cdef HostCall call = SOLVE_FORM.start(&task)
    a = call.array(a, "a")
    call.wrapper = None  # as in NumPy, the result takes the class of b alone
    b = call.array(b, "b")
    cdef ndarray x = add_system(SOLVE_FORM, call, <ndarray>a, <ndarray>b, out, errors, precision)
    if x is None:
        refuse("solve", (a, b, out, errors, precision))
    task.options = options_for(SOLVE)
    call.run(plan_solve)
    return call.result(x)


cdef str transposition(trans):
    """The letter N, T or C that `trans` stands for, or None."""
    return TRANSPOSITIONS.get(trans) if isinstance(trans, (str, int, np.number)) else None


def lu_solve(lu_and_piv, b, trans=0, *, out=None, errors="raise", precision="input"):
    if are_foreign("lu_solve", lu_and_piv, b, out):
        return forward("lu_solve", (lu_and_piv, b, trans, out, errors, precision))
    cdef Task task
    cdef HostCall call = LU_SOLVE_FORM.start(&task)
    cdef ndarray factors, pivots, x = None
    cdef str letter = transposition(trans)
    b = call.array(b, "b")
    if isinstance(lu_and_piv, (tuple, list)) and len(lu_and_piv) == 2:
        factors, pivots = call.array(lu_and_piv[0], "lu"), call.array(lu_and_piv[1], "piv")
        lu_and_piv = factors, pivots
        if letter is not None and cnp.PyArray_ISINTEGER(pivots):
            x = add_system(LU_SOLVE_FORM, call, factors, b, out, errors, precision, pivots)
    if x is None:
        refuse("lu_solve", (lu_and_piv, b, trans, out, errors, precision))
    if set_lu_solve(&task, letter != "N", letter == "C"):
        raise ValueError(f"lu_solve: {records.wrong_pivot(task.views[A].rows)}")
    call.run(plan_solve)
    return call.result(x)


def solve_triangular(
    a, b, *, bint lower, trans="N", bint unit_diagonal=False, out=None, errors="raise",
    precision="input",
):
    if are_foreign("solve_triangular", a, b, out):
        return forward(
            "solve_triangular", (a, b, lower, trans, unit_diagonal, out, errors, precision)
        )
    cdef Task task
    cdef HostCall call = TRIANGULAR_FORM.start(&task)
    cdef str letter = transposition(trans)
    a, b = call.array(a, "a"), call.array(b, "b")
    cdef ndarray x = None
    if letter is not None:
        x = add_system(TRIANGULAR_FORM, call, <ndarray>a, <ndarray>b, out, errors, precision)
    if x is None:
        refuse("solve_triangular", (a, b, lower, trans, unit_diagonal, out, errors, precision))
    set_triangular_solve(&task, lower, unit_diagonal, letter != "N", letter == "C")
    call.run(plan_solve)
    return call.result(x)


def cho_solve(factor, b, *, upper=None, out=None, errors="raise", precision="input"):
    if are_foreign("cho_solve", factor, b, out):
        return forward("cho_solve", (factor, b, upper, out, errors, precision))
    cdef Task task
    cdef HostCall call = CHO_SOLVE_FORM.start(&task)
    if type(factor) is tuple:
        records.refuse_scipy_pair(factor)
    factor, b = call.array(factor, "factor"), call.array(b, "b")
    cdef ndarray x = add_system(
        CHO_SOLVE_FORM, call, <ndarray>factor, <ndarray>b, out, errors, precision
    )
    if x is None:
        refuse("cho_solve", (factor, b, upper, out, errors, precision))
    cdef Fault fault = set_cho_solve(&task, upper is not None, bool(upper))
    if fault:
        raise ValueError(f"cho_solve: {records.wrong_triangle(upper, fault == BOTH_TRIANGLES)}")
    call.run(plan_solve)
    return call.result(x)
