"""The two ways into the routines: `run` is told the sizes, and `apply` reads them from arrays."""

from pyblasops._operations.routines import Flag, Routine, slots_of
from pyblasops._operations.signatures import SIZE_NAMES

from libc.string cimport memcpy, memset

from pyblasops._bindings.c.bilinear cimport spread_forms
from pyblasops._bindings.c.detours cimport (
    Detours,
    begin_detours,
    end_detours,
    has_elements,
    lend_rest,
    repeats_elements,
    unusable_operands,
)
from pyblasops._bindings.c.methods cimport Method, choose_method, is_product, set_terms
from pyblasops._bindings.c.reading cimport ONE, Signature, Slot, read_call, read_request
from pyblasops._bindings.systems cimport MISFIT, SHARED_ELEMENTS
from pyblasops._core.scratch cimport Scratch, close_scratch, offer_buffer, open_scratch
from pyblasops._core.view cimport (
    FLOAT64,
    INT32,
    DType,
    Index,
    View,
    complex_type,
    itemsize,
    real_type,
    strided,
)
from pyblasops._linalg.functions.operands cimport HERMITIAN
from pyblasops._linalg.least_squares.operands cimport RANK, RESIDUALS, VALUES, X
from pyblasops._products.gram cimport multiply_alone
from pyblasops._products.operands cimport ADDEND, A, B
from pyblasops._simd.table cimport FAMILIES, TILE_PRODUCT_FAMILY
from pyblasops._tasks.stack cimport execute, plan, release
from pyblasops._tasks.staging cimport as_given, widening
from pyblasops._tasks.task cimport Task, problem_count, start_task
from pyblasops._tasks.unplanned cimport are_small, run_alone

cdef enum:
    ROUTINES = 30
    SHAPING_FLAGS = 15  # those that can change a signature
    NO_ALIAS = -1

assert ROUTINES == len(Routine)
assert SHAPING_FLAGS == Flag.FULL | Flag.HERMITIAN | Flag.LEFT | Flag.PROPER
cdef Signature signatures[<int>ROUTINES][SHAPING_FLAGS + 1]


cdef int compile_slot(Slot* slot, operand) except -1:
    cdef int dtype
    letters = [SIZE_NAMES.index(axis) for axis in operand.axes]
    slot.layers = letters.pop(0) if len(letters) > 2 else ONE
    slot.rows, slot.columns = [*letters, ONE, ONE][:2]
    for dtype in range(header.COMPLEX128 + 1):
        slot.dtypes[dtype] = {
            "real": real_type(<DType>dtype), "complex": complex_type(<DType>dtype),
            "integer": INT32, "double": FLOAT64,
        }.get(operand.kind, dtype)


cdef int compile_signatures(Signature* row, routine) except -1:
    """For each choice of the shaping flags."""
    cdef int taken = routine.flags, flags
    cdef Signature* signature
    for flags in range(SHAPING_FLAGS + 1):
        signature = &row[flags]
        if flags & ~taken:
            signature[0] = row[flags & taken]
            continue
        signature.flags, signature.places = taken, len(routine.value[1].split())
        signature.empty = (1 << signature.places) - 1
        for slot in slots_of(routine, flags):
            compile_slot(&signature.slots[signature.count], slot.operand)
            signature.slots[signature.count].place = slot.place
            signature.count += 1
            signature.inputs += not slot.is_result
            signature.outputs |= slot.is_result << slot.place
            signature.optional |= slot.is_optional << slot.place
            signature.empty ^= 1 << slot.place


for each in Routine:
    compile_signatures(signatures[<int>each.number], each)


cdef inline const Signature* signature_of(int routine, int dtype, int flags) noexcept nogil:
    """NULL if a number is out of range, or two flags contradict each other."""
    cdef const Signature* signature
    if <unsigned>routine >= ROUTINES or <unsigned>dtype > <unsigned>header.COMPLEX128:
        return NULL
    signature = &signatures[routine][flags & SHAPING_FLAGS]
    cdef int neighbours = flags & flags >> 1  # each of these three has its opposite as the next bit
    if flags & ~signature.flags or neighbours & (header.LOWER | header.TRANSPOSE | header.TYPE_2):
        return NULL
    return signature


cdef inline void begin_task(Task* task, int dtype, const header.Stack* stack) noexcept nogil:
    start_task(task)
    task.dtype, task.thread_limit = <DType>dtype, 1
    if stack:
        task.thread_limit = max(stack.threads, 1)
        task.buffer, task.buffer_bytes = stack.scratch, stack.scratch_bytes


cdef inline header.Status refuse(Outcome* outcome, Fault fault) noexcept nogil:
    if outcome:
        outcome.fault = fault
    return header.BAD_ARGUMENT


cdef header.Status collect_statuses(
    Task* task, const header.Stack* stack, Outcome* outcome
) noexcept nogil:
    """Pass on each matrix's status, release the task, and return the gravest."""
    cdef unsigned char gravest = 0
    cdef Index i
    if task.statuses:
        for i in range(task.positions):
            gravest = max(gravest, task.statuses[i])
    if stack and stack.statuses:
        if task.statuses and not task.shares_status:
            memcpy(stack.statuses, task.statuses, task.positions)
        else:
            memset(stack.statuses, gravest, task.positions)
    if outcome and not task.shares_status:
        outcome.statuses = task.statuses
        task.statuses = NULL
    release(task)
    return <header.Status>(task.failure or gravest)


cdef inline bint finish_alone(Task* task, const Method* method) noexcept nogil:
    cdef View* views = task.views
    if not are_small(views[A].rows, views[A].columns, views[B].columns):
        return False
    if method.family == TILE_PRODUCT_FAMILY:
        return multiply_alone(views, 1, &task.options)
    if task.dtype == views[A].dtype:
        return run_alone(method.family, views, 1, as_given(task.dtype), &task.options)
    return run_alone(
        method.family, views, 1, widening(task.dtype, views, task.operands, task.outputs),
        &task.options,
    )


cdef header.Status compute(
    Task* task, int routine, int flags, const header.Stack* stack, Outcome* outcome
) noexcept nogil:
    """On operands that the drivers can use as they lie."""
    cdef Method method
    cdef Fault fault = choose_method(task, &method, routine, flags)
    if fault:
        return refuse(outcome, fault)
    if not (stack or task.ndim) and method.family != FAMILIES and finish_alone(task, &method):
        return header.OK
    plan(task, method.planner)
    if task.count:
        execute(task, 0, task.count)
    if stack or task.statuses or task.failure:
        return collect_statuses(task, stack, outcome)
    return header.OK


cdef header.Status compute_by_detours(
    Task* task, unsigned places, int routine, int flags, const header.Stack* stack, Outcome* outcome
) noexcept nogil:
    cdef Detours detours
    cdef Scratch scratch
    cdef header.Status status = header.NO_MEMORY
    open_scratch(&scratch)
    if task.buffer:
        offer_buffer(&scratch, task.buffer, task.buffer_bytes)
    begin_detours(&detours, task, places, &scratch)
    if not scratch.failed:
        lend_rest(task, &scratch)
        status = compute(task, routine, flags, stack, outcome)
    cdef bint drops_failures = outcome != NULL and outcome.keeps_inputs
    if status <= (header.ILL_CONDITIONED if drops_failures else header.NO_CONVERGENCE):
        end_detours(&detours)
    close_scratch(&scratch)
    return status


cdef inline unsigned own_detours(Task* task, int routine) noexcept nogil:
    """The results that a driver needs although they are not wanted, or needs in C order."""
    cdef View* views = task.views
    cdef DType real = real_type(task.dtype)
    cdef unsigned wanted = task.outputs
    if routine == header.POLAR:
        return (
            views[HERMITIAN].column_stride != itemsize(task.dtype)
            or views[HERMITIAN].row_stride != views[HERMITIAN].columns * itemsize(task.dtype)
        ) << HERMITIAN
    if routine != header.LSTSQ:
        return 0
    if not views[RESIDUALS].data:
        views[RESIDUALS] = strided(NULL, views[X].columns, 1, 0, 0, real)
    if not views[RANK].data:
        views[RANK] = strided(NULL, 1, 1, 0, 0, INT32)
    if not views[VALUES].data:
        views[VALUES] = strided(NULL, min(views[A].rows, views[A].columns), 1, 0, 0, real)
    task.outputs |= 1 << RESIDUALS | 1 << RANK | 1 << VALUES
    return task.outputs & ~wanted


cdef inline bint are_writable(const Task* task) noexcept nogil:
    """Whether every operand has memory, and no stride of a result is zero."""
    cdef const View* view
    cdef int place
    for place in range(task.operands):
        view = &task.views[place]
        if has_elements(view) and (
            view.data == NULL or task.outputs >> place & 1 and (
                view.rows > 1 and not view.row_stride or view.columns > 1 and not view.column_stride
                or task.ndim and not view.step
            )
        ):
            return False
    return True


cdef header.Status run_any(const header.Call* call, const header.Stack* stack) noexcept nogil:
    cdef int routine = call.routine, flags = call.flag
    cdef Index count = stack.count if stack else 1
    cdef Task task
    if flags and routine <= header.SVD:  # these routines read the flag as a boolean
        flags = header.FULL if routine == header.QR or routine == header.SVD else 0
        flags = header.CONJUGATE if routine == header.DOT else flags
    cdef const Signature* signature = signature_of(routine, call.dtype, flags)
    if (
        signature == NULL or call.m | call.n | call.k | count < 0 or stack and stack.threads < 0
        or flags & (header.HERMITIAN | header.PROPER) and call.m != call.n
    ):
        return header.BAD_ARGUMENT
    if count == 0:
        return header.OK
    begin_task(&task, call.dtype, stack)
    read_call(&task, signature, call, count)
    if is_product(routine):
        set_terms(&task, routine, flags, call.alpha, call.beta)
    if not are_writable(&task):
        return header.BAD_ARGUMENT
    if routine == header.BILINEAR:
        spread_forms(&task)
    cdef unsigned places = own_detours(&task, routine)
    if places:
        return compute_by_detours(&task, places, routine, flags, stack, NULL)
    return compute(&task, routine, flags, stack, NULL)


cdef header.Status apply_any(
    const header.Request* request, const header.Stack* stack, Outcome* outcome
) noexcept nogil:
    cdef int routine = request.routine, flags = request.flags, place
    cdef const Signature* signature = signature_of(routine, request.dtype, flags)
    cdef Task task
    begin_task(&task, request.dtype, stack)
    if signature == NULL or not read_request(&task, signature, request):
        return refuse(outcome, MISFIT)
    if is_product(routine):
        set_terms(&task, routine, flags, request.alpha, request.beta)
    elif routine == header.BILINEAR:
        spread_forms(&task)
    if task.ndim and not problem_count(&task):
        return header.OK
    for place in range(task.operands):
        if not has_elements(&task.views[place]):
            continue
        if task.views[place].data == NULL:
            return refuse(outcome, MISFIT)
        if task.outputs >> place & 1 and repeats_elements(&task, place):
            return refuse(outcome, SHARED_ELEMENTS)
    cdef unsigned places = unusable_operands(&task, ADDEND if is_product(routine) else NO_ALIAS)
    places |= own_detours(&task, routine)
    if places:
        return compute_by_detours(&task, places, routine, flags, stack, outcome)
    return compute(&task, routine, flags, stack, outcome)


cdef void set_all_bits(header.Array array, Index size) noexcept nogil:
    cdef header.Array part = array
    cdef Index i, j
    if array.batch_axes:
        part.batch_axes -= 1
        for i in range(array.batch_shape[part.batch_axes]):
            part.data = <char*>array.data + i * array.batch_strides[part.batch_axes]
            set_all_bits(part, size)
        return
    for i in range(array.rows):
        for j in range(array.columns):
            memset(<char*>array.data + i * array.row_stride + j * array.column_stride, 0xFF, size)


cdef void spoil_results(const header.Request* request) noexcept nogil:
    """Fill them with NaN, or -1, whatever their shapes."""
    cdef const Signature* signature = &signatures[request.routine][0]
    cdef int i
    for i in range(signature.inputs, signature.count):
        if request.arrays[i].data:
            set_all_bits(
                request.arrays[i], itemsize(<DType>signature.slots[i].dtypes[request.dtype])
            )
