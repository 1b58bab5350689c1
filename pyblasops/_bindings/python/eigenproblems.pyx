"""Eigenvalues and eigenvectors. Their docstrings are in their records."""

from pyblasops._operations import decompositions as records

cimport numpy as cnp
from numpy cimport ndarray

from pyblasops._bindings.python.call cimport HostCall, refuse
from pyblasops._bindings.python.dispatch cimport DOUBLE, are_foreign, forward
from pyblasops._bindings.python.forms cimport Form
from pyblasops._bindings.python.recipes cimport run_recipe
from pyblasops._core.view cimport adjoint
from pyblasops._linalg.composed.recipe cimport Recipe
from pyblasops._linalg.eigh.plan cimport plan_eigh
from pyblasops._simd.table cimport EIG_FAMILY, GENERALISED_FAMILY
from pyblasops._tasks.task cimport Task

cnp.import_array()

cdef tuple TRIANGLES = records.eigh.choices["UPLO"], PROBLEM_TYPES = records.eigh.choices["type"]
cdef Form EIG_FORM = Form("eig"), EIGVALS_FORM = Form("eigvals")
cdef Form EIGH_FORM = Form("eigh"), EIGVALSH_FORM = Form("eigvalsh")
cdef Form PENCIL_FORM = Form("eigh", b=...), PENCIL_VALUES_FORM = Form("eigvalsh", b=...)


cdef object hermitian_pairs(Form form, a, triangle, b, problem_type, errors, precision):
    if are_foreign(form.name, a, b, None):
        return forward(form.name, (a, triangle, b, problem_type, errors, precision))
    cdef Task task
    cdef Recipe recipe
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a"), weights = None if b is None else call.array(b, "b")
    cdef int i
    if not (
        isinstance(triangle, str) and triangle in TRIANGLES
        and not isinstance(problem_type, ndarray) and problem_type in PROBLEM_TYPES
        and form.read_first(call, matrices, errors, precision, weights)
        and (b is None or form.read(call, "b", weights))
    ):
        refuse(form.name, (matrices, triangle, weights, problem_type, errors, precision))
    if triangle in ("U", "u"):
        for i in range(task.operands):
            task.views[i] = adjoint(task.views[i])
    values, vectors = form.write(call, "eigenvalues"), form.write(call, "eigenvectors")
    if b is None:
        call.run(plan_eigh)
    else:
        recipe.problem_type = PROBLEM_TYPES[PROBLEM_TYPES.index(problem_type)]
        run_recipe(call, GENERALISED_FAMILY, &recipe)
    return values if vectors is None else form.pack((values, call.result(vectors)))


def eigh(a, UPLO="L", *, b=None, type=1, errors="raise", precision=DOUBLE):
    cdef Form form = EIGH_FORM if b is None else PENCIL_FORM
    return hermitian_pairs(form, a, UPLO, b, type, errors, precision)


def eigvalsh(a, UPLO="L", *, b=None, type=1, errors="raise", precision=DOUBLE):
    cdef Form form = EIGVALSH_FORM if b is None else PENCIL_VALUES_FORM
    return hermitian_pairs(form, a, UPLO, b, type, errors, precision)


cdef object general_pairs(Form form, a, errors, precision):
    if are_foreign(form.name, a, None, None):
        return forward(form.name, (a, errors, precision))
    cdef Task task
    cdef Recipe recipe
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a")
    if not form.read_first(call, matrices, errors, precision):
        refuse(form.name, (matrices, errors, precision))
    values, vectors = form.write(call, "eigenvalues"), form.write(call, "eigenvectors")
    run_recipe(call, EIG_FAMILY, &recipe)
    return values if vectors is None else form.pack((values, call.result(vectors)))


def eig(a, *, errors="raise", precision=DOUBLE):
    return general_pairs(EIG_FORM, a, errors, precision)


def eigvals(a, *, errors="raise", precision=DOUBLE):
    return general_pairs(EIGVALS_FORM, a, errors, precision)
