"""Inverses, determinants and linear systems."""

import numpy as np
from numpy.linalg._linalg import SlogdetResult

cimport numpy as cnp
from numpy cimport ndarray

from pyblasops._bindings.python.call cimport (
    COLUMN,
    MATRIX,
    NO_AXIS,
    Call,
    begin,
    refuse,
    takes_errors,
    takes_precision,
)
from pyblasops._bindings.python.dispatch cimport DOUBLE, are_foreign, forward
from pyblasops._bindings.python.factoring cimport (
    common_type,
    descr_of,
    floating_type,
    named,
    read_matrices,
    real_descr_of,
    take_adjoint,
)
from pyblasops._bindings.python.given_factors cimport (
    any_matrix,
    has_bad_pivot,
    has_upper_entries,
    is_only_upper,
)
from pyblasops._bindings.python.shortcuts cimport quick_determinant, quick_solution, quick_square
from pyblasops._core.view cimport Index, View, transpose
from pyblasops._linalg.cholesky.plan cimport plan_cholesky
from pyblasops._linalg.lu.plan cimport plan_determinant, plan_lu
from pyblasops._linalg.solve.plan cimport plan_inverse, plan_solve
from pyblasops._simd.table cimport (
    CHOLESKY,
    CHOLESKY_FAMILY,
    CHOLESKY_SOLVE,
    INVERSE,
    LU_SOLVE,
    SOLVE,
    SOLVE_FAMILY,
    TRIANGULAR_SOLVE,
)
from pyblasops._tasks.task cimport Task

cnp.import_array()

cdef object INT32 = np.dtype(np.int32)
cdef dict TRANSPOSITIONS = {"N": 0, "T": 1, "C": 2, 0: 0, 1: 1, 2: 2}


cdef inline bint is_usual(out, errors) noexcept:
    # Equal literals are one object.
    return out is None and errors is "raise"


cdef ndarray write_square(Call call, ndarray a, out, errors, precision):
    if (
        takes_errors(call, errors) and takes_precision(call, precision)
        and read_matrices(call, a, floating_type(a), True)
    ):
        return call.write_to(
            out, descr_of(call.task.dtype), call.task.views[0].rows, call.task.views[0].rows
        )


def inv(a, *, out=None, errors="raise", precision=DOUBLE):
    """inv(a, *, out=None, errors='raise', precision='double')\n--\n
    The inverse of each matrix.

    A singular matrix raises LinAlgError, or gives NaN with `errors="nan"`. One that is singular
    to working precision gives a LinAlgWarning. Both have the matrices' `.indices`.
    """
    if is_usual(out, errors):
        if (result := quick_square(SOLVE_FAMILY, INVERSE, a, precision)) is not None:
            return result
    if are_foreign("inv", a, out, None):
        return forward("inv", (a,), {"out": out, "errors": errors, "precision": precision})
    cdef Task task
    cdef Call call = begin(&task, "inv", ("a",))
    a = call.array(a, "a")
    cdef ndarray inverse = write_square(call, <ndarray>a, out, errors, precision)
    if inverse is None:
        refuse("inv", (a,), {"out": out, "errors": errors, "precision": precision})
    call.run(plan_inverse)
    return call.result(inverse)


def cholesky(a, /, *, bint upper=False, out=None, errors="raise", precision=DOUBLE):
    """cholesky(a, /, *, upper=False, out=None, errors='raise', precision='double')\n--\n
    L with `a = L @ L.conj().mT`, from the lower triangle; with `upper`, L^H from the upper.

    A matrix that is not positive definite or not finite raises LinAlgError, or gives NaN.
    """
    if is_usual(out, errors) and not upper:
        if (result := quick_square(CHOLESKY_FAMILY, CHOLESKY, a, precision)) is not None:
            return result
    if are_foreign("cholesky", a, out, None):
        return forward(
            "cholesky", (a,), {"upper": upper, "out": out, "errors": errors, "precision": precision}
        )
    cdef Task task
    cdef Call call = begin(&task, "cholesky", ("a",))
    a = call.array(a, "a")
    cdef ndarray factor = write_square(call, <ndarray>a, out, errors, precision)
    if factor is None:
        refuse("cholesky", (a,), {"out": out, "errors": errors, "precision": precision})
    if upper:
        transpose(&task.views[0])
        transpose(&task.views[1])
    call.run(plan_cholesky)
    return call.result(factor)


cdef object determinant(str name, a, bint logarithmic, precision):
    if are_foreign(name, a, None, None):
        return forward(name, (a,), {"precision": precision})
    cdef Task task
    cdef Call call = begin(&task, name, ("a",))
    cdef ndarray matrices = call.array(a, "a"), value, logarithm
    if not (
        takes_precision(call, precision)
        and read_matrices(call, matrices, floating_type(matrices), True)
    ):
        refuse(name, (matrices,), {"precision": precision})
    call.wrapper = None
    value = call.write(descr_of(task.dtype), NO_AXIS, NO_AXIS)
    if logarithmic:
        logarithm = call.write(real_descr_of(task.dtype), NO_AXIS, NO_AXIS)
    else:
        call.skip()
    call.run(plan_determinant)
    if logarithmic:
        return named(SlogdetResult, (call.result(value), call.result(logarithm)))
    return call.result(value)


def det(a, *, precision=DOUBLE):
    """det(a, *, precision='double')\n--\n
    The determinant of each matrix. It overflows or underflows only if the true value does.
    """
    if (value := quick_determinant(a, precision)) is not None:
        return value
    return determinant("det", a, False, precision)


def slogdet(a, *, precision=DOUBLE):
    """slogdet(a, *, precision='double')\n--\n
    The sign of each determinant, and the natural logarithm of its magnitude.
    """
    return determinant("slogdet", a, True, precision)


def lu_factor(a, *, precision="input"):
    """lu_factor(a, *, precision='input')\n--\n
    `(lu, piv)` for each matrix, as `scipy.linalg.lu_factor` gives them, for `lu_solve`.
    """
    if are_foreign("lu_factor", a, None, None):
        return forward("lu_factor", (a,), {"precision": precision})
    cdef Task task
    cdef Call call = begin(&task, "lu_factor", ("a",))
    cdef ndarray matrices = call.array(a, "a")
    if not (
        takes_precision(call, precision)
        and read_matrices(call, matrices, floating_type(matrices), False)
    ):
        refuse("lu_factor", (matrices,), {"precision": precision})
    cdef Index rows = task.views[0].rows, columns = task.views[0].columns
    factors = call.write(descr_of(task.dtype), rows, columns)
    pivots = call.write(INT32, min(rows, columns), NO_AXIS)
    call.run(plan_lu)
    return factors, pivots


cdef bint read_system(Call call, ndarray a, ndarray b, errors, precision) except -1:
    cdef View* views = call.task.views
    return (
        takes_errors(call, errors) and takes_precision(call, precision)
        and read_matrices(call, a, common_type(a, b), True)
        and call.read(
            call.converted(b, descr_of(call.task.dtype), "b"),
            COLUMN if cnp.PyArray_NDIM(b) == 1 else MATRIX,
        )
        and views[1].rows == views[0].rows
    )


cdef ndarray write_solution(Call call, ndarray b, out):
    cdef View* view = &call.task.views[1]
    return call.write_to(
        out, descr_of(call.task.dtype), view.rows,
        view.columns if cnp.PyArray_NDIM(b) > 1 else NO_AXIS
    )


cdef ndarray set_up(Call call, ndarray a, ndarray b, out, errors, precision):
    """The array of the solution, for a system that has no pivots."""
    if read_system(call, a, b, errors, precision):
        call.skip()
        return write_solution(call, b, out)


def solve(a, b, *, out=None, errors="raise", precision=DOUBLE):
    """solve(a, b, *, out=None, errors='raise', precision='double')\n--\n
    x with `a @ x = b`. `b` is one vector if it is 1-D, and otherwise a stack of matrices.

    Failures and warnings are those of `inv`.
    """
    if is_usual(out, errors):
        if (result := quick_solution(a, b, precision)) is not None:
            return result
    if are_foreign("solve", a, b, out):
        return forward("solve", (a, b), {"out": out, "errors": errors, "precision": precision})
    cdef Task task
    cdef Call call = begin(&task, "solve", ("a", "b"))
    a = call.array(a, "a")
    call.wrapper = None
    b = call.array(b, "b")
    cdef ndarray x = set_up(call, <ndarray>a, <ndarray>b, out, errors, precision)
    if x is None:
        refuse("solve", (a, b), {"out": out, "errors": errors, "precision": precision})
    task.options.operation = SOLVE
    call.run(plan_solve)
    return call.result(x)


cdef int transposition(trans) except -2:
    """0, 1 or 2 for none, the transpose or the adjoint; -1 for anything else."""
    return TRANSPOSITIONS.get(trans, -1) if isinstance(trans, (str, int, np.number)) else -1


cdef void apply_transposition(View* view, int trans) noexcept:
    if trans == 1:
        transpose(view)
    elif trans == 2:
        take_adjoint(view)


def lu_solve(lu_and_piv, b, trans=0, *, out=None, errors="raise", precision="input"):
    """lu_solve(lu_and_piv, b, trans=0, *, out=None, errors='raise', precision='input')\n--\n
    As `solve`, from the result of `lu_factor`. `trans` 1 transposes `a`, and 2 also conjugates it.
    """
    if are_foreign("lu_solve", lu_and_piv, b, out):
        return forward(
            "lu_solve", (lu_and_piv, b),
            {"trans": trans, "out": out, "errors": errors, "precision": precision},
        )
    cdef Task task
    cdef Call call = begin(&task, "lu_solve", ("lu", "b"))
    cdef ndarray factors, pivots, x = None
    cdef int turn = transposition(trans)
    b = call.array(b, "b")
    if isinstance(lu_and_piv, (tuple, list)) and len(lu_and_piv) == 2:
        factors, pivots = call.array(lu_and_piv[0], "lu"), call.array(lu_and_piv[1], "piv")
        lu_and_piv = factors, pivots
        if (
            turn >= 0 and cnp.PyArray_ISINTEGER(pivots)
            and read_system(call, factors, b, errors, precision)
        ):
            if cnp.PyArray_TYPE(pivots) != cnp.NPY_INT32:  # so that a wild value cannot wrap
                pivots = np.asarray(pivots.astype(np.int64).clip(-1, task.views[0].rows))
            if call.read(call.converted(pivots, INT32, "piv"), COLUMN):
                if task.views[2].rows == task.views[0].rows:
                    x = write_solution(call, b, out)
    if x is None:
        refuse(
            "lu_solve", (lu_and_piv, b, trans),
            {"out": out, "errors": errors, "precision": precision},
        )
    if any_matrix(has_bad_pivot, task.views[2], 2, task.axes, task.ndim):
        raise ValueError(
            f"lu_solve: piv is out of range: piv[i] must lie between i and {task.views[0].rows - 1}"
        )
    apply_transposition(&task.views[0], turn)
    task.options.operation, task.options.solve.transposed = LU_SOLVE, turn != 0
    call.run(plan_solve)
    return call.result(x)


def solve_triangular(
    a, b, *, bint lower, trans="N", bint unit_diagonal=False, out=None, errors="raise",
    precision="input",
):
    """solve_triangular(a, b, *, lower, trans='N', unit_diagonal=False, out=None, \
errors='raise', precision='input')\n--\n
    As `solve`, with the lower or the upper triangle of `a`; the other is not read.

    `trans` "T" solves with the triangle's transpose, and "C" with its adjoint.
    """
    if are_foreign("solve_triangular", a, b, out):
        return forward(
            "solve_triangular", (a, b),
            {
                "lower": lower, "trans": trans, "unit_diagonal": unit_diagonal, "out": out,
                "errors": errors, "precision": precision,
            },
        )
    cdef Task task
    cdef Call call = begin(&task, "solve_triangular", ("a", "b"))
    cdef int turn = transposition(trans)
    a, b = call.array(a, "a"), call.array(b, "b")
    cdef ndarray x = None
    if turn >= 0:
        x = set_up(call, <ndarray>a, <ndarray>b, out, errors, precision)
    if x is None:
        refuse(
            "solve_triangular", (a, b),
            {"lower": lower, "trans": trans, "out": out, "errors": errors, "precision": precision}
        )
    apply_transposition(&task.views[0], turn)
    task.options.operation, task.options.solve.unit_diagonal = TRIANGULAR_SOLVE, unit_diagonal
    task.options.solve.lower = lower == (turn == 0)
    call.run(plan_solve)
    return call.result(x)


cdef int check_triangle(Task* task, upper) except -1:
    """Refuse a factor whose lower triangle, the one that will be read, is probably not meant."""
    cdef View factor = task.views[0]
    if any_matrix(
        has_upper_entries if upper is None else is_only_upper, factor, 0, task.axes, task.ndim
    ):
        from pyblasops.shapes._factorisations import wrong_triangle

        in_both = not any_matrix(is_only_upper, factor, 0, task.axes, task.ndim)
        raise ValueError(f"cho_solve: {wrong_triangle(upper, in_both)}")


def cho_solve(factor, b, *, upper=None, out=None, errors="raise", precision="input"):
    """cho_solve(factor, b, *, upper=None, out=None, errors='raise', precision='input')\n--\n
    x with `a @ x = b`, where `factor` is `cholesky(a, upper=upper)`.

    `upper` names the triangle to read. If it is not given, the factor must be lower triangular.
    """
    if are_foreign("cho_solve", factor, b, out):
        return forward(
            "cho_solve", (factor, b),
            {"upper": upper, "out": out, "errors": errors, "precision": precision},
        )
    cdef Task task
    cdef Call call = begin(&task, "cho_solve", ("factor", "b"))
    if type(factor) is tuple:
        from pyblasops.shapes._factorisations import refuse_scipy_pair

        refuse_scipy_pair(factor)
    factor, b = call.array(factor, "factor"), call.array(b, "b")
    cdef ndarray x = set_up(call, <ndarray>factor, <ndarray>b, out, errors, precision)
    if x is None:
        refuse("cho_solve", (factor, b), {"out": out, "errors": errors, "precision": precision})
    if upper:
        take_adjoint(&task.views[0])
    check_triangle(&task, upper)
    task.options.operation = CHOLESKY_SOLVE
    call.run(plan_solve)
    return call.result(x)
