"""The one path from subscripts and a few factors to a result: finds the plan, and runs it."""

from pyblasops._operations.failures import Status, ending
from pyblasops._operations.subscripts import numbered

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.string cimport memcmp, memcpy, memset

from pyblasops._bindings.python.call cimport NO_AXIS, begin, code_of, dtype_code
from pyblasops._bindings.python.explanation cimport describe_elsewhere
from pyblasops._bindings.python.multiplying cimport readable, type_of_sums
from pyblasops._bindings.python.numpy_api cimport cast_array
from pyblasops._core.scratch cimport Scratch, close_scratch, open_scratch, take
from pyblasops._core.view cimport BOOL, INT32, INT64, NO_DTYPE, DType, Index, Scalar, put
from pyblasops._free_threading.caches cimport PerThread, own
from pyblasops._products.contraction.labelling cimport Array
from pyblasops._products.contraction.network cimport (
    MAX_FACTORS,
    MAX_LABELS,
    MAX_TENSORS,
    ONE,
    OUTPUT,
    TEMPORARIES,
    Labels,
    Network,
    first_of,
    only,
    rest_of,
)
from pyblasops._products.contraction.plan cimport (
    DECLINED,
    GIVEN,
    MISMATCHED,
    ROW_MAJOR,
    STAGED,
    ZEROS,
    plan_contraction,
)
from pyblasops._products.contraction.stages cimport COPYING, FUSED, Stage
from pyblasops._products.contraction.tasks cimport fill_task
from pyblasops._simd.table cimport active
from pyblasops._tasks.task cimport Task
from pyblasops._tuning.settings cimport tuning

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    """
    static inline PyObject* new_strided_array(
        PyArray_Descr* descr, int ndim, npy_intp* shape, npy_intp* strides
    ) {
        Py_INCREF(descr);
        return PyArray_NewFromDescr(&PyArray_Type, descr, ndim, shape, strides, NULL, 0, NULL);
    }
    """
    object new_strided_array(Descr descr, int ndim, Index* shape, Index* strides)

cdef enum:
    CACHED_PLANS = 256  # of about 8 KiB each
    CONVERTED_ELEMENTS = 32768  # a larger factor is converted as it is read

cdef PerThread PLANS = PerThread(dict)  # a plan never changes

cdef union Number:
    Scalar floating
    long long wide
    int narrow
    char truth


cdef bytes key_of(str subscripts, list factors, ndarray target, Index settings):
    """All that a plan depends on, as words and then the characters of the subscripts."""
    cdef Index text_bytes = len(subscripts) * PyUnicode_KIND(subscripts)
    cdef Index count = 2 + (0 if target is None else target.ndim)
    cdef ndarray factor
    cdef int axis
    for factor in factors:
        count += 1 + 2 * factor.ndim
    cdef bytes key = PyBytes_FromStringAndSize(NULL, count * sizeof(Index) + text_bytes)
    cdef Index* words = <Index*>PyBytes_AS_STRING(key)
    memcpy(words + count, PyUnicode_DATA(subscripts), text_bytes)
    words[0], words[1] = settings, (count << 3 | len(factors)) << 3 | PyUnicode_KIND(subscripts)
    words += 2
    for factor in factors:
        words[0] = factor.ndim << 8 | dtype_code(factor)
        for axis in range(factor.ndim):
            words[1], words[2] = factor.shape[axis], factor.strides[axis]
            words += 2
        words += 1
    for axis in range(0 if target is None else target.ndim):
        words[axis] = target.strides[axis]
    return key


cdef Contraction new_plan(
    str subscripts, list factors, DType code, Order order, ndarray target, bint sums_ellipsis
):
    cdef Array arrays[<int>MAX_FACTORS]
    cdef Array output
    cdef ndarray factor
    cdef tuple terms
    cdef int i
    try:
        terms = numbered(subscripts, tuple([factor.ndim for factor in factors]), sums_ellipsis)
    except ValueError:
        return None
    for i in range(len(factors)):
        factor = factors[i]
        arrays[i] = Array(
            factor.ndim, <bytes>terms[i], <Index*>factor.shape, <Index*>factor.strides,
            dtype_code(factor),
        )
    output.ndim, output.subscripts, output.dtype = len(terms[-1]), <bytes>terms[-1], code
    if target is not None:
        output.strides = <Index*>target.strides
    cdef Contraction plan = plan_contraction(
        arrays, len(factors), output, order, BOOL if code == BOOL else type_of_sums(code)
    )
    return None if plan.outcome == MISMATCHED else plan


cdef int convert_factors(HostCall call, list factors, Descr descr) except -1:
    cdef ndarray factor
    cdef int i
    for i in range(len(factors)):
        factor = factors[i]
        if dtype_code(factor) == code_of(descr.type_num):
            continue
        if cnp.PyArray_SIZE(factor) > CONVERTED_ELEMENTS and cnp.PyArray_CanCastSafely(
            cnp.PyArray_TYPE(factor), descr.type_num
        ):
            factors[i] = readable(call, factor, descr, i)
        else:
            factors[i] = call.converted(factor, descr, call.operand_names[i])


cdef Contraction plan_for(
    HostCall call, str subscripts, list factors, Descr descr, Order order, ndarray target=None,
    bint sums_ellipsis=False,
):
    """None if the subscripts and the shapes do not fit. It converts the factors in their list.

    Without a `descr`, it only finds the shape. A `target` is for the order GIVEN.
    """
    cdef DType code = NO_DTYPE if descr is None else code_of(descr.type_num)
    if code != NO_DTYPE:
        convert_factors(call, factors, descr)
    cdef Index settings = tuning.block << 8 | active.bytes
    settings = ((settings << 2 | tuning.kernels) << 2 | order) << 4 | code
    key = key_of(subscripts, factors, target, settings << 1 | sums_ellipsis)
    cdef dict plans = <dict>own(PLANS)
    cdef Contraction plan = plans.get(key)
    if plan is None:
        plan = new_plan(subscripts, factors, code, order, target, sums_ellipsis)
        if plan is not None:
            if len(plans) >= CACHED_PLANS:
                plans.clear()  # planning takes microseconds, which is less than keeping count would
            plans[key] = plan
    return plan


cdef ndarray target_for(HostCall call, int ndim, const Index* shape, Descr descr, out):
    """As `HostCall.write_to`, for a result of this shape."""
    cdef int axis
    call.task.ndim, call.task.operands = ndim, call.held
    for axis in range(ndim):
        call.task.axes[axis].length = shape[axis]
    return call.write_to(out, descr, NO_AXIS, NO_AXIS)


cdef int explain_stages(HostCall call, Contraction plan, char** data) except -1:
    """Raise the plan of the costliest stage, with the copies of all."""
    cdef const Stage* stages = plan.schedule.stages
    cdef const Network* network = &plan.schedule.network
    cdef int best = -1, i, source
    names = dict(enumerate(call.operand_names[: network.factors])) | {OUTPUT: "out"}
    for i in range(plan.schedule.stage_count):
        source = stages[i].tensors[0] if stages[i].tensors[0] < OUTPUT else stages[i].tensors[1]
        if stages[i].kind != COPYING:
            best = i if best < 0 or stages[i].cost > stages[best].cost else best
        elif source in names:
            call.copies.setdefault(names[source], "its axes do not fold into large matrices")
    a, b, result = [names.get(stages[best].tensors[i], "a temporary") for i in range(3)]
    call.operand_names = (a, b, result, result)
    call.run(fill_task(call.task, network, &stages[best], network.lengths, data, False))


cdef int run_stages(HostCall call, Contraction plan, char** origins) except -1:
    """A stage that does not repeat runs with the first piece, or if it must, with the last."""
    cdef const Network* network = &plan.schedule.network
    cdef const Stage* stages = plan.schedule.stages
    cdef Index lengths[MAX_LABELS + 1]
    cdef Index starts[<int>MAX_LABELS]
    cdef char* data[<int>MAX_TENSORS]
    cdef Labels begun = 0  # the cut labels that are past their first piece
    cdef Labels unfinished, labels
    cdef int last_repeating = -1, i, label
    memcpy(lengths, network.lengths, sizeof(lengths))
    memcpy(data, origins, network.tensor_count * sizeof(char*))
    for i in range(plan.schedule.stage_count):
        last_repeating = i if stages[i].repeats else last_repeating
    while True:
        labels, unfinished = network.cut, 0
        memcpy(data, origins, TEMPORARIES * sizeof(char*))
        while labels:
            label, labels = first_of(labels), rest_of(labels)
            starts[label] = starts[label] if begun & only(label) else 0
            lengths[label] = min(network.lengths[label], plan.whole[label] - starts[label])
            if starts[label] + lengths[label] < plan.whole[label]:
                unfinished |= only(label)
            for i in range(OUTPUT + 1):
                data[i] += starts[label] * network.tensors[i].strides[label]
        for i in range(plan.schedule.stage_count):
            if stages[i].repeats or not (begun if i < last_repeating else unfinished):
                call.run(fill_task(
                    call.task, network, &stages[i], lengths, data, stages[i].gathers & begun != 0
                ))
        if not unfinished:
            return 0
        label = first_of(unfinished)  # it moves on, and those before it start again
        starts[label] += lengths[label]
        begun = begun & ~(only(label) - 1) | only(label)
        PyErr_CheckSignals()


cdef int evaluate(HostCall call, Contraction plan, list factors, ndarray target) except -1:
    """The plan is STAGED or ZEROS, and the target has its strides."""
    if plan.outcome == ZEROS:
        if call.copies is not None:
            describe_elsewhere(call.name, "fill" if target.size else "empty", call.copies)
        return cnp.PyArray_FillWithScalar(target, 0)
    cdef const Network* network = &plan.schedule.network
    cdef char* data[<int>MAX_TENSORS]
    cdef char* buffers[<int>MAX_TENSORS]
    cdef Number one
    cdef Scratch scratch
    cdef int i
    memset(data, 0, TEMPORARIES * sizeof(char*))
    for i in range(network.factors):
        data[i] = (<ndarray>factors[i]).data
    data[<int>OUTPUT], data[<int>ONE] = target.data, <char*>&one
    if network.dtype == BOOL:
        one.truth = True
    elif network.dtype == INT32:
        one.narrow = 1
    elif network.dtype == INT64:
        one.wide = 1
    else:
        put(<char*>&one, network.dtype, 1, 0)
    open_scratch(&scratch)
    try:
        for i in range(plan.buffer_count):
            buffers[i] = <char*>take(&scratch, plan.buffer_bytes[i], 1)
        if scratch.failed:
            raise ending(call.name, Status.NO_MEMORY)
        for i in range(TEMPORARIES, network.tensor_count):
            data[i] = buffers[plan.buffers[i]]
        if call.copies is not None:
            explain_stages(call, plan, data)
        run_stages(call, plan, data)
    finally:
        close_scratch(&scratch)


cdef inline bint is_worth_running(Contraction plan, int factors) noexcept:
    """One factor is left to NumPy, which may return a view, unless it has short sums for lanes."""
    cdef const Network* network = &plan.schedule.network
    if factors > 1:
        return plan.outcome != DECLINED
    return (
        plan.outcome == STAGED and plan.schedule.stages[0].kind == FUSED
        and network.tensors[0].labels != network.tensors[OUTPUT].labels
    )


cdef object contract(
    HostCall call, str subscripts, list factors, Descr descr, out, Order order=ROW_MAJOR,
    bint sums_ellipsis=False,
):
    """An array for `call.result`, None to refuse the call, or NotImplemented to pass it on."""
    cdef bint is_cast = len(factors) == 1 and (
        dtype_code(<ndarray>factors[0]) != code_of(descr.type_num)
    )
    cdef Contraction plan = plan_for(
        call, subscripts, factors, None if is_cast else descr, order, None, sums_ellipsis
    )
    cdef ndarray target
    if plan is None:
        return None
    if not is_worth_running(plan, len(factors)):
        return NotImplemented
    if out is None:
        target = new_strided_array(descr, plan.ndim, plan.shape, plan.strides)
    else:
        for factor in factors:
            call.guard(factor)
        target = target_for(call, plan.ndim, plan.shape, descr, out)
        if target is None:
            return None
        if plan.ndim and memcmp(target.strides, plan.strides, plan.ndim * sizeof(Index)):
            plan = plan_for(call, subscripts, factors, descr, GIVEN, target, sums_ellipsis)
    evaluate(call, plan, factors, target)
    return target


cdef object contract_apart(HostCall outer, str subscripts, list factors, Descr descr, Order order):
    """As `contract`, for a part of a call."""
    cdef Task task
    cdef HostCall call = begin(&task, outer.name, outer.operand_names)
    call.copies = outer.copies
    return contract(call, subscripts, factors, descr, None, order)


cdef ndarray deliver_apart(HostCall call, ndarray values, Descr descr, out):
    """An array for `call.result` with values that were computed apart. None if `out` is wrong."""
    if out is None:
        return cast_array(values, descr)
    cdef ndarray target = target_for(call, values.ndim, <Index*>values.shape, descr, out)
    if target is not None:
        cnp.PyArray_CopyInto(target, values)
    return target
