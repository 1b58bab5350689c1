# Runs a kernel on operands that it needs in another type or layout, through copies that stay in
# the first-level cache.

from pyblasops._core.scratch cimport take
from pyblasops._core.view cimport (
    DType,
    Index,
    View,
    complex_type,
    is_complex,
    is_single,
    itemsize,
    magnitude,
    real_type,
)
from pyblasops._simd.table cimport MAX_OPERANDS, Kernel, Run, active

cdef struct Staging:
    DType dtype  # that the kernel computes in
    int operands
    # Each of these has a bit per operand.
    unsigned outputs
    unsigned converted
    unsigned by_columns  # the copies that are column-major


cdef inline Staging as_given(DType dtype) noexcept nogil:
    """Converts nothing."""
    return Staging(dtype, 0, 0, 0, 0)


cdef inline Staging widening(
    DType dtype, const View* views, int operands, unsigned outputs
) noexcept nogil:
    """Converts the operands that have less precision than `dtype`, each in its own layout."""
    cdef Staging staging = Staging(dtype, operands, outputs, 0, 0)
    cdef int i
    if not is_single(dtype):
        for i in range(operands):
            if is_single(views[i].dtype):
                staging.converted |= 1 << i
                if magnitude(views[i].row_stride) < magnitude(views[i].column_stride):
                    staging.by_columns |= 1 << i
    return staging


cdef inline void run_staged(Kernel kernel, Run* run, Staging staging) noexcept nogil:
    cdef View* views = run.views
    cdef View copies[<int>MAX_OPERANDS]
    cdef View* copy
    cdef DType dtype
    cdef Index count
    cdef int i
    for i in range(staging.operands):
        copy = &copies[i]
        copy[0] = views[i]
        if staging.converted >> i & 1:
            dtype = staging.dtype
            if staging.outputs >> i & 1 and is_complex(dtype) != is_complex(copy.dtype):
                dtype = complex_type(dtype) if is_complex(copy.dtype) else real_type(dtype)
            count = run.count if copy.step else 1
            copy.dtype, copy.column_stride = dtype, itemsize(dtype)
            copy.row_stride = copy.columns * copy.column_stride
            copy.step = copy.rows * copy.row_stride if copy.step else 0
            if staging.by_columns >> i & 1:
                copy.row_stride, copy.column_stride = itemsize(dtype), copy.rows * itemsize(dtype)
            copy.data = <char*>take(run.scratch, count * copy.rows * copy.columns, itemsize(dtype))
            if run.scratch.failed:
                return
            if not staging.outputs >> i & 1:
                active.copy(copy, &views[i], count)
    run.views = copies
    kernel(run, NULL)
    run.views = views
    for i in range(staging.operands):
        if (staging.converted & staging.outputs) >> i & 1 and not run.scratch.failed:
            active.copy(&views[i], &copies[i], run.count)
