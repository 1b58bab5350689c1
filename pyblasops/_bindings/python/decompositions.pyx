"""QR, singular values and least squares. Their docstrings are in their records."""

import numpy as np

from pyblasops._free_threading.constants import immortal
from pyblasops._operations import decompositions as records, namesakes

cimport numpy as cnp
from numpy cimport ndarray

from pyblasops._bindings.python.call cimport NO_AXIS, HostCall, refuse
from pyblasops._bindings.python.dispatch cimport DOUBLE, are_foreign, forward
from pyblasops._bindings.python.forms cimport Form, as_reals, is_plain_real, read_common_real
from pyblasops._core.view cimport FLOAT64, Index, epsilon, transpose
from pyblasops._linalg.least_squares.operands cimport A
from pyblasops._linalg.least_squares.plan cimport plan_least_squares, plan_pseudo_inverse
from pyblasops._linalg.qr.operands cimport REFLECTORS
from pyblasops._linalg.qr.plan cimport plan_qr
from pyblasops._linalg.svd.plan cimport plan_svd
from pyblasops._operations.cutoffs cimport as_lapack_reads, lstsq_cutoff, pinv_cutoff
from pyblasops._simd.table cimport PSEUDO_INVERSE, QR, RAW_QR, SVD, options_for, svd_options
from pyblasops._tasks.task cimport Task

cnp.import_array()

cdef object NO_VALUE = namesakes.NO_VALUE

cdef Form SVDVALS_FORM = Form("svdvals"), LSTSQ_FORM = Form("lstsq")
cdef Form PINV_FORM = Form("pinv"), HERMITIAN_PINV_FORM = Form("pinv", hermitian=True)
cdef dict QR_FORMS = immortal({x: Form("qr", mode=x) for x in records.qr.choices["mode"]})
cdef list SVD_FORMS = immortal([  # by each flag in turn
    [
        [Form("svd", full_matrices=full, compute_uv=uv, hermitian=flag) for flag in (False, True)]
        for uv in (False, True)
    ]
    for full in (False, True)
])


def qr(a, mode="reduced", *, precision=DOUBLE):
    if are_foreign("qr", a, None, None):
        return forward("qr", (a, mode, precision))
    cdef Form form = QR_FORMS.get(mode) if isinstance(mode, str) else None
    if form is None:
        refuse("qr", (a, mode, precision))
    cdef Task task
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a")
    if not form.read_first(call, matrices, "raise", precision):
        refuse("qr", (matrices, mode, precision))
    if mode == "raw":
        reflectors, factors = form.write(call, "h"), form.write(call, "tau")
        transpose(&task.views[REFLECTORS])
        task.options = options_for(RAW_QR)
        call.run(plan_qr)
        return call.result(reflectors), factors
    q, r = form.write(call, "Q"), form.write(call, "R")
    task.options = options_for(QR)
    call.run(plan_qr)
    return call.result(r) if q is None else form.pack((call.result(q), call.result(r)))


cdef object singular_triplets(Form form, a, tuple flags, bint hermitian, errors, precision):
    """`flags` are the arguments between the matrix and `errors`."""
    if are_foreign(form.name, a, None, None):
        return forward(form.name, (a, *flags, errors, precision))
    cdef Task task
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, form.first_input.name)
    if not form.read_first(call, matrices, errors, precision):
        refuse(form.name, (matrices, *flags, errors, precision))
    values, u, vh = form.write(call, "S"), form.write(call, "U"), form.write(call, "Vh")
    task.options = svd_options(SVD, hermitian)
    call.run(plan_svd)
    return values if u is None else form.pack((call.result(u), values, call.result(vh)))


def svd(
    a, bint full_matrices=True, bint compute_uv=True, bint hermitian=False, *, errors="raise",
    precision=DOUBLE,
):
    cdef Form form = SVD_FORMS[<int>full_matrices][<int>compute_uv][<int>hermitian]
    cdef tuple flags = (full_matrices, compute_uv, hermitian)
    return singular_triplets(form, a, flags, hermitian, errors, precision)


def svdvals(x, /, *, errors="raise", precision=DOUBLE):
    return singular_triplets(SVDVALS_FORM, x, (), False, errors, precision)


cdef inline double working_epsilon(HostCall call) noexcept:
    return epsilon(FLOAT64 if call.widens else call.task.dtype)


def pinv(
    a, rcond=None, bint hermitian=False, *, rtol=NO_VALUE, out=None, errors="raise",
    precision=DOUBLE,
):
    cutoff, name = (rcond, "rcond") if rtol is NO_VALUE else (rtol, "rtol")
    if are_foreign("pinv", a, cutoff, out):
        return forward("pinv", (a, rcond, hermitian, rtol, out, errors, precision))
    cdef Form form = HERMITIAN_PINV_FORM if hermitian else PINV_FORM
    cdef Task task
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a"), cutoffs, result = None
    cdef double common
    cdef Index m, n
    cdef bint fits = (
        form.read_first(call, matrices, errors, precision) and (rcond is None or rtol is NO_VALUE)
    )
    if fits and (cutoff is None or is_plain_real(cutoff)):
        m, n = task.views[A].rows, task.views[A].columns
        if rtol is None:
            common = max(m, n) * epsilon(task.dtype)
        elif cutoff is None:
            common = pinv_cutoff(m, n, working_epsilon(call))
        else:
            common = cutoff
        read_common_real(call, &common)
    elif fits:
        cutoffs = as_reals(call, cutoff, name)
        fits = cutoffs is not None and call.read_like_result(cutoffs, NO_AXIS, NO_AXIS)
    if fits:
        result = form.write(call, "inverse", out)
    if result is None:
        refuse("pinv", (matrices, rcond, hermitian, rtol, out, errors, precision))
    task.options = svd_options(PSEUDO_INVERSE, hermitian)
    call.run(plan_pseudo_inverse)
    return call.result(result)


def lstsq(a, b, rcond=None, *, errors="raise", precision=DOUBLE):
    if are_foreign("lstsq", a, b, rcond):
        return forward("lstsq", (a, b, rcond, errors, precision))
    cdef Form form = LSTSQ_FORM
    cdef Task task
    cdef HostCall call = form.start(&task)
    cdef ndarray matrices = call.array(a, "a")
    call.wrapper = None  # as in NumPy, the results take the class of b alone
    cdef ndarray targets = call.array(b, "b"), cutoffs
    cdef double cutoff
    cdef bint fits = form.read_first(call, matrices, errors, precision, targets)
    if fits:
        read_common_real(call, &cutoff)
        fits = form.read(call, "b", targets)
    if fits and rcond is not None and not is_plain_real(rcond):
        cutoffs = as_reals(call, rcond, "rcond")
        fits = cutoffs is not None and cnp.PyArray_NDIM(cutoffs) == 0
        if fits:
            rcond = cutoffs[()]
    if not fits:
        refuse("lstsq", (matrices, targets, rcond, errors, precision))
    cdef Index m = task.views[A].rows, n = task.views[A].columns
    cutoff = lstsq_cutoff(m, n, working_epsilon(call)) if rcond is None else <double>rcond
    cutoff = as_lapack_reads(cutoff, working_epsilon(call))
    x, residuals = form.write(call, "x"), form.write(call, "residuals")
    cdef ndarray rank = form.write(call, "rank")
    values = form.write(call, "s")
    call.run(plan_least_squares)
    # NumPy gives a single problem no residuals unless it is tall and of full rank.
    if call.batch_ndim == 0 and (m <= n or 0 <= (<int*>cnp.PyArray_DATA(rank))[0] < n):
        residuals = np.empty(0, residuals.dtype)
    return call.result(x), call.result(residuals), rank if call.batch_ndim else rank[()], values
