/* Describes Cython's memoryviews to pyblasops_apply, for the modules of pyblasops.typed.
 * The array of a stack points into the memoryview's own shape and strides. */
#ifndef PYBLASOPS_MEMORYVIEWS_H
#define PYBLASOPS_MEMORYVIEWS_H

#include "pyblasops.h"

static inline pyblasops_array pyblasops_array_of(
    const void *data, const Py_ssize_t *shape, const Py_ssize_t *strides, int batch, int core) {
    pyblasops_array array = {
        (void *)data,
        core > 0 ? strides[batch] : 0, core > 1 ? strides[batch + 1] : 0,
        core > 0 ? shape[batch] : 1, core > 1 ? shape[batch + 1] : 1,
        batch, batch ? (const ptrdiff_t *)shape : NULL, batch ? (const ptrdiff_t *)strides : NULL};
    return array;
}

/* NULL leaves the operand out. */
static inline pyblasops_array pyblasops_number(const void *data) {
    return pyblasops_array_of(data, NULL, NULL, 0, 0);
}

/* Macros, because they take memoryviews of any type. */
#define PYBLASOPS_VIEW(x, batch, core) pyblasops_array_of(x.data, x.shape, x.strides, batch, core)
#define PYBLASOPS_MATRIX(x) PYBLASOPS_VIEW((x), 0, 2)
#define PYBLASOPS_VECTOR(x) PYBLASOPS_VIEW((x), 0, 1)
#define PYBLASOPS_MATRICES(x) PYBLASOPS_VIEW((x), 1, 2)
#define PYBLASOPS_VECTORS(x) PYBLASOPS_VIEW((x), 1, 1)
#define PYBLASOPS_NUMBERS(x) PYBLASOPS_VIEW((x), 1, 0)

/* Inlined, the arrays go straight into the request. Copying them took as long as a small product. */
#ifdef __GNUC__
__attribute__((always_inline))
#endif
static inline pyblasops_status pyblasops_apply_to(
    int dtype, int routine, int flags, const void *alpha, const void *beta,
    const pyblasops_stack *stack, pyblasops_array a, pyblasops_array b, pyblasops_array c,
    pyblasops_array d, pyblasops_array e, pyblasops_array f, pyblasops_array g) {
    pyblasops_request request;
    request.routine = routine, request.dtype = dtype, request.flags = flags;
    request.alpha = alpha, request.beta = beta;
    request.arrays[0] = a, request.arrays[1] = b;
    if (c.batch_axes >= 0) request.arrays[2] = c;
    if (d.batch_axes >= 0) request.arrays[3] = d;
    if (e.batch_axes >= 0) request.arrays[4] = e, request.arrays[5] = f, request.arrays[6] = g;
    return pyblasops_apply(&request, stack);
}

/* The same for two to seven arrays. Those that fill up its arguments have a negative rank. */
static inline pyblasops_array pyblasops_filler(void) {
    pyblasops_array array = {NULL, 0, 0, 0, 0, -1, NULL, NULL};
    return array;
}
#define PYBLASOPS_APPLY_SEVEN(dtype, routine, flags, alpha, beta, stack, a, b, c, d, e, f, g, ...) \
    pyblasops_apply_to(dtype, routine, flags, alpha, beta, stack, a, b, c, d, e, f, g)
/* Without the extra step, MSVC would pass __VA_ARGS__ on as one argument. */
#define PYBLASOPS_EXPAND(call) call
#define PYBLASOPS_APPLY(...) \
    PYBLASOPS_EXPAND(PYBLASOPS_APPLY_SEVEN(__VA_ARGS__, pyblasops_filler(), pyblasops_filler(), \
        pyblasops_filler(), pyblasops_filler(), pyblasops_filler(), 0))

#endif
