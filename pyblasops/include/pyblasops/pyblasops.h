/* The C API of pyblasops, for C and C++ extension modules. See docs/compiled.md.
 *
 * Call import_pyblasops() once in each source file that uses it, holding the GIL. The routines
 * need no GIL, set no Python error, and may run in many threads at once. Results must not
 * overlap the inputs, except that gemm and gemv read their own result when beta is not zero.
 */
#ifndef PYBLASOPS_H
#define PYBLASOPS_H

#include <Python.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only add to this one. */
#define PYBLASOPS_API_VERSION 1

typedef enum {
    PYBLASOPS_FLOAT32 = 0,
    PYBLASOPS_FLOAT64 = 1,
    PYBLASOPS_COMPLEX64 = 2,
    PYBLASOPS_COMPLEX128 = 3
} pyblasops_dtype;

typedef enum {
    PYBLASOPS_OK = 0,
    PYBLASOPS_ILL_CONDITIONED = 1, /* singular to working precision; the result is still written */
    /* A matrix failed. Its results are NaN, and those of the other matrices are right. */
    PYBLASOPS_SINGULAR = 2,
    PYBLASOPS_NOT_POSITIVE_DEFINITE = 3,
    PYBLASOPS_NOT_FINITE = 4,
    PYBLASOPS_NO_CONVERGENCE = 5,
    /* The call failed. */
    PYBLASOPS_NO_MEMORY = 6,
    PYBLASOPS_TOO_LARGE = 7,   /* for LAPACK's 32-bit integers */
    PYBLASOPS_BAD_ARGUMENT = 8 /* nothing was written */
} pyblasops_status;

typedef enum {
    PYBLASOPS_GEMM = 0,
    PYBLASOPS_GEMV = 1,
    PYBLASOPS_DOT = 2,
    PYBLASOPS_INV = 3,
    PYBLASOPS_SOLVE = 4,
    PYBLASOPS_DET = 5,
    PYBLASOPS_CHOLESKY = 6,
    PYBLASOPS_QR = 7,
    PYBLASOPS_EIGH = 8,
    PYBLASOPS_SVD = 9
} pyblasops_routine;

/* A matrix, a vector (a matrix of one column) or a scalar, or a stack of them.
 * Strides count elements of the operand's own type, and may be zero or negative in inputs. */
typedef struct {
    void *data;
    ptrdiff_t row_stride;    /* from (i, j) to (i + 1, j) */
    ptrdiff_t column_stride; /* from (i, j) to (i, j + 1) */
    ptrdiff_t stack_stride;  /* to the next problem */
} pyblasops_operand;

/* NULL in its place means one problem, on the calling thread. */
typedef struct {
    ptrdiff_t count;         /* of problems */
    unsigned char *statuses; /* NULL, or room for a status per problem */
    void *scratch;           /* NULL, or memory to use before the heap */
    size_t scratch_bytes;
    int threads;             /* the most to use; 0 and 1 both mean the calling thread alone */
} pyblasops_stack;

/* What the routines below are made of. Other languages may call `run` directly. */
typedef struct {
    int routine, dtype; /* not the enums, so that a wild value can be refused */
    ptrdiff_t m, n, k;
    int flag;
    const void *alpha, *beta;
    pyblasops_operand operands[4];
} pyblasops_call;

typedef struct {
    int version;
    pyblasops_status (*run)(const pyblasops_call *, const pyblasops_stack *);
    size_t (*scratch_size)(pyblasops_routine, pyblasops_dtype, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t);
} pyblasops_table;

static const pyblasops_table *pyblasops_api;

/* Returns 0, or -1 with ImportError set. */
static inline int import_pyblasops(void) {
    PyObject *module = PyImport_ImportModule("pyblasops.capi");
    const pyblasops_table *api;
    if (!module) return -1;
    Py_DECREF(module);
    api = (const pyblasops_table *)PyCapsule_Import("pyblasops.capi.table", 0);
    if (!api) return -1;
    if (api->version < PYBLASOPS_API_VERSION) {
        PyErr_Format(PyExc_ImportError, "this module needs version %d of the C API of pyblasops, "
                     "but the installed one has version %d", PYBLASOPS_API_VERSION, api->version);
        return -1;
    }
    pyblasops_api = api;
    return 0;
}

static inline pyblasops_operand pyblasops_strided(
    const void *data, ptrdiff_t row_stride, ptrdiff_t column_stride, ptrdiff_t stack_stride) {
    pyblasops_operand operand = {(void *)data, row_stride, column_stride, stack_stride};
    return operand;
}

/* C-contiguous matrices, one after the other. For vectors `columns` is 1. */
static inline pyblasops_operand pyblasops_dense(const void *data, ptrdiff_t rows, ptrdiff_t columns) {
    return pyblasops_strided(data, columns, 1, rows * columns);
}

/* In place of a result that is not wanted. */
static inline pyblasops_operand pyblasops_none(void) { return pyblasops_strided(NULL, 0, 0, 0); }

static inline pyblasops_status pyblasops_run(
    pyblasops_routine routine, pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, int flag,
    const void *alpha, const void *beta, pyblasops_operand first, pyblasops_operand second,
    pyblasops_operand third, pyblasops_operand fourth, const pyblasops_stack *stack) {
    pyblasops_call call = {routine, dtype, m, n, k, flag, alpha, beta, {first, second, third, fourth}};
    return pyblasops_api ? pyblasops_api->run(&call, stack) : PYBLASOPS_BAD_ARGUMENT;
}

/* Bytes of scratch that keep a one-thread call off the heap. Pass 0 for sizes that it lacks,
 * except that k is 1 for a full SVD. */
static inline size_t pyblasops_scratch_size(
    pyblasops_routine routine, pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k,
    ptrdiff_t count) {
    return pyblasops_api ? pyblasops_api->scratch_size(routine, dtype, m, n, k, count) : 0;
}

/* c = alpha a b + beta c, for a of m by k and b of k by n. alpha and beta point to numbers of
 * the type; NULL means 1 for alpha and 0 for beta. A term with a zero factor is not read. */
static inline pyblasops_status pyblasops_gemm(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, const void *alpha,
    pyblasops_operand a, pyblasops_operand b, const void *beta, pyblasops_operand c,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_GEMM, dtype, m, n, k, 0, alpha, beta, a, b, c, pyblasops_none(), stack);
}

/* y = alpha a x + beta y, for a of m by n. */
static inline pyblasops_status pyblasops_gemv(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, const void *alpha, pyblasops_operand a,
    pyblasops_operand x, const void *beta, pyblasops_operand y, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_GEMV, dtype, m, n, 0, 0, alpha, beta, a, x, y, pyblasops_none(), stack);
}

/* The sum of x[i] y[i], or of conj(x[i]) y[i]. */
static inline pyblasops_status pyblasops_dot(
    pyblasops_dtype dtype, ptrdiff_t n, int conjugate, pyblasops_operand x, pyblasops_operand y,
    pyblasops_operand result, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_DOT, dtype, 0, n, 0, conjugate, NULL, NULL, x, y, result, pyblasops_none(), stack);
}

static inline pyblasops_status pyblasops_inv(
    pyblasops_dtype dtype, ptrdiff_t n, pyblasops_operand a, pyblasops_operand inverse,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_INV, dtype, 0, n, 0, 0, NULL, NULL, a, inverse, pyblasops_none(), pyblasops_none(), stack);
}

/* a x = b, for b and x of n by k. */
static inline pyblasops_status pyblasops_solve(
    pyblasops_dtype dtype, ptrdiff_t n, ptrdiff_t k, pyblasops_operand a, pyblasops_operand b,
    pyblasops_operand x, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_SOLVE, dtype, 0, n, k, 0, NULL, NULL, a, b, x, pyblasops_none(), stack);
}

static inline pyblasops_status pyblasops_det(
    pyblasops_dtype dtype, ptrdiff_t n, pyblasops_operand a, pyblasops_operand result,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_DET, dtype, 0, n, 0, 0, NULL, NULL, a, result, pyblasops_none(), pyblasops_none(), stack);
}

/* a = l l^H, from the lower triangle. For the upper, swap the strides of both operands. */
static inline pyblasops_status pyblasops_cholesky(
    pyblasops_dtype dtype, ptrdiff_t n, pyblasops_operand a, pyblasops_operand l,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_CHOLESKY, dtype, 0, n, 0, 0, NULL, NULL, a, l, pyblasops_none(), pyblasops_none(), stack);
}

/* a = q r, for q of m by p (or none) and r of p by n; p is m if `complete`, else min(m, n). */
static inline pyblasops_status pyblasops_qr(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, int complete, pyblasops_operand a,
    pyblasops_operand q, pyblasops_operand r, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_QR, dtype, m, n, 0, complete, NULL, NULL, a, q, r, pyblasops_none(), stack);
}

/* From the lower triangle: n real values, ascending, and the vectors as columns (or none). */
static inline pyblasops_status pyblasops_eigh(
    pyblasops_dtype dtype, ptrdiff_t n, pyblasops_operand a, pyblasops_operand values,
    pyblasops_operand vectors, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_EIGH, dtype, 0, n, 0, 0, NULL, NULL, a, values, vectors, pyblasops_none(), stack);
}

/* a = u diag(values) vh, with min(m, n) real values, descending. u and vh are square if `full`,
 * else thin; both may be none. */
static inline pyblasops_status pyblasops_svd(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, int full, pyblasops_operand a,
    pyblasops_operand values, pyblasops_operand u, pyblasops_operand vh, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_SVD, dtype, m, n, 0, full, NULL, NULL, a, values, u, vh, stack);
}

#ifdef __cplusplus
}
#endif
#endif
