"""Matrix functions and the polar decomposition. Their docstrings are in their records."""

from numpy.linalg import LinAlgError

from pyblasops._free_threading.constants import immortal

cimport numpy as cnp
from libc.stdint cimport int64_t
from numpy cimport ndarray

from pyblasops._bindings.python.call cimport SCALAR, HostCall, refuse
from pyblasops._bindings.python.dispatch cimport are_foreign, forward
from pyblasops._bindings.python.forms cimport (
    Form,
    as_reals,
    descr_of,
    is_plain_real,
    read_common_real,
)
from pyblasops._bindings.python.recipes cimport run_recipe
from pyblasops._core.view cimport Index, complex_type, is_complex
from pyblasops._linalg.composed.recipe cimport LOGARITHM, POWER, SQUARE_ROOT, Function, Recipe
from pyblasops._linalg.functions.operands cimport A
from pyblasops._simd.table cimport (
    EXPONENTIAL_FAMILY,
    HERMITIAN_FUNCTION_FAMILY,
    POLAR_FAMILY,
    SCHUR_FUNCTION_FAMILY,
)
from pyblasops._tasks.task cimport Task, problem_count

cnp.import_array()

cdef enum:
    LONG_STACK = 16  # for a shorter one, a complex result costs less than a second attempt

cdef Form EXPM_FORM = Form("expm"), SQRTM_FORM = Form("sqrtm"), LOGM_FORM = Form("logm")
cdef Form POWM_FORM = Form("powm"), PROPER_POLAR_FORM = Form("polar", proper=True)
cdef dict POLAR_FORMS = immortal({side: Form("polar", side=side) for side in ("right", "left")})


def expm(a, *, out=None, errors="raise", precision="input"):
    if are_foreign("expm", a, out, None):
        return forward("expm", (a, out, errors, precision))
    cdef Task task
    cdef Recipe recipe
    cdef HostCall call = EXPM_FORM.start(&task)
    cdef ndarray matrices = call.array(a, "a"), result = None
    if EXPM_FORM.read_first(call, matrices, errors, precision):
        result = EXPM_FORM.write(call, "exponential", out)
    if result is None:
        refuse("expm", (matrices, out, errors, precision))
    run_recipe(call, EXPONENTIAL_FAMILY, &recipe)
    return call.result(result)


cdef object on_hermitian(Form form, HostCall call, Function function):
    cdef Recipe recipe
    recipe.function = function
    result = form.write(call, form.first_result.name)
    run_recipe(call, HERMITIAN_FUNCTION_FAMILY, &recipe)
    return call.result(result)


cdef object on_general(HostCall call, Function function, bint tries_real):
    """None if a real result was tried in vain. Only the values show whether one will do."""
    cdef Task* task = call.task
    cdef Index n = task.views[A].rows
    cdef int64_t is_complex_result = is_complex(task.dtype)
    cdef Recipe recipe
    recipe.function, recipe.is_complex = function, &is_complex_result
    dtype = descr_of(task.dtype if tries_real else complex_type(task.dtype))
    result = <object>call.write_to(None, dtype, n, n)
    try:
        run_recipe(call, SCHUR_FUNCTION_FAMILY, &recipe)
    except LinAlgError:
        if not (tries_real and is_complex_result):  # or not all failures have been found
            raise
    if tries_real:
        return None if is_complex_result else call.result(result)
    return call.result(result if is_complex_result else result.real.copy())


cdef object root_or_logarithm(
    Form form, Function function, a, bint hermitian, errors, precision, bint may_be_real=True
):
    if are_foreign(form.name, a, None, None):
        return forward(form.name, (a, hermitian, errors, precision))
    cdef Task task
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a")
    if not form.read_first(call, matrices, errors, precision):
        refuse(form.name, (matrices, hermitian, errors, precision))
    if hermitian:
        call.skip()
        return on_hermitian(form, call, function)
    may_be_real &= not is_complex(task.dtype) and problem_count(&task) >= LONG_STACK
    if (result := on_general(call, function, may_be_real)) is not None:
        return result
    return root_or_logarithm(form, function, a, False, errors, precision, False)


def sqrtm(a, *, bint hermitian=False, errors="raise", precision="input"):
    return root_or_logarithm(SQRTM_FORM, SQUARE_ROOT, a, hermitian, errors, precision)


def logm(a, *, bint hermitian=False, errors="raise", precision="input"):
    return root_or_logarithm(LOGM_FORM, LOGARITHM, a, hermitian, errors, precision)


def powm(a, t, *, errors="raise", precision="input"):
    if are_foreign("powm", a, t, None):
        return forward("powm", (a, t, errors, precision))
    cdef Task task
    cdef HostCall call = POWM_FORM.start(&task)
    cdef ndarray matrices = call.array(a, "a"), exponents
    cdef double common
    cdef bint fits = POWM_FORM.read_first(call, matrices, errors, precision)
    if fits and is_plain_real(t):
        common = t
        read_common_real(call, &common)
    elif fits:
        exponents = as_reals(call, t, "t")
        fits = exponents is not None and call.read(exponents, SCALAR)
    if not fits:
        refuse("powm", (matrices, t, errors, precision))
    return on_hermitian(POWM_FORM, call, POWER)


def polar(a, side="right", *, bint proper=False, errors="raise", precision="input"):
    if are_foreign("polar", a, None, None):
        return forward("polar", (a, side, proper, errors, precision))
    cdef Form form = POLAR_FORMS.get(side) if isinstance(side, str) else None
    if form is None:
        refuse("polar", (a, side, proper, errors, precision))
    if proper:
        form = PROPER_POLAR_FORM
    cdef Task task
    cdef Recipe recipe
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a")
    if not form.read_first(call, matrices, errors, precision) or proper and is_complex(task.dtype):
        refuse("polar", (matrices, side, proper, errors, precision))
    unitary, hermitian = form.write(call, "u"), form.write(call, "p")
    recipe.left, recipe.proper = side == "left", proper
    run_recipe(call, POLAR_FAMILY, &recipe)
    return call.result(unitary), call.result(hermitian)
