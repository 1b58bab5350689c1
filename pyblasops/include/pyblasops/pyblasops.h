/* The C API of pyblasops, for C and C++ extension modules. See docs/compiled.md.
 *
 * Call import_pyblasops() once in each source file that uses it, holding the GIL. The routines
 * need no GIL, set no Python error, and may run in many threads at once. Results must not
 * overlap the inputs, except that gemm and gemv read their own result when beta is not zero, and
 * that the input of addmm may be its result.
 */
#ifndef PYBLASOPS_H
#define PYBLASOPS_H

#include <Python.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only add to this one. */
#define PYBLASOPS_API_VERSION 2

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
    PYBLASOPS_SVD = 9,
    PYBLASOPS_ADDMM = 10,
    PYBLASOPS_VECMAT = 11,
    PYBLASOPS_BILINEAR = 12,
    PYBLASOPS_CROSS = 13,
    PYBLASOPS_OUTER = 14,
    PYBLASOPS_SLOGDET = 15,
    PYBLASOPS_LU_FACTOR = 16,
    PYBLASOPS_LU_SOLVE = 17,
    PYBLASOPS_CHO_SOLVE = 18,
    PYBLASOPS_SOLVE_TRIANGULAR = 19,
    PYBLASOPS_QR_RAW = 20,
    PYBLASOPS_EIGH_GENERALISED = 21,
    PYBLASOPS_EIG = 22,
    PYBLASOPS_PINV = 23,
    PYBLASOPS_LSTSQ = 24,
    PYBLASOPS_EXPM = 25,
    PYBLASOPS_SQRTM = 26,
    PYBLASOPS_LOGM = 27,
    PYBLASOPS_POWM = 28,
    PYBLASOPS_POLAR = 29
} pyblasops_routine;

/* Join them with |. A routine refuses those that it does not name. */
typedef enum {
    PYBLASOPS_FULL = 1,
    PYBLASOPS_HERMITIAN = 2, /* only the lower triangle is read */
    PYBLASOPS_LEFT = 4,
    PYBLASOPS_PROPER = 8,
    PYBLASOPS_LOWER = 16,
    PYBLASOPS_UPPER = 32,
    PYBLASOPS_TRANSPOSE = 64,
    PYBLASOPS_ADJOINT = 128, /* the conjugate transpose */
    PYBLASOPS_UNIT_DIAGONAL = 256,
    PYBLASOPS_CONJUGATE = 512,
    PYBLASOPS_TYPE_2 = 1024,
    PYBLASOPS_TYPE_3 = 2048,
    PYBLASOPS_IN_DOUBLE = 4096 /* for any factorisation or solver: widen single precision */
} pyblasops_flag;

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

/* What `run` reads for a routine with more than four operands. */
typedef struct {
    pyblasops_call call;
    pyblasops_operand more[3];
} pyblasops_long_call;

/* An operand that knows its shape, for `apply`. Its strides count bytes. */
typedef struct {
    void *data; /* NULL for one that is left out */
    ptrdiff_t row_stride, column_stride, rows, columns;
    ptrdiff_t batch_axes; /* how many come before those of the matrix */
    const ptrdiff_t *batch_shape, *batch_strides;
} pyblasops_array;

/* `apply` checks the shapes and broadcasts the inputs' batch axes. Results may overlap inputs, and
 * data need not be aligned. The arrays are in the order of the routine's operands. */
typedef struct {
    int routine, dtype, flags;
    const void *alpha, *beta;
    pyblasops_array arrays[7];
} pyblasops_request;

typedef struct {
    int version;
    pyblasops_status (*run)(const pyblasops_call *, const pyblasops_stack *);
    size_t (*scratch_size)(pyblasops_routine, pyblasops_dtype, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t);
    pyblasops_status (*apply)(const pyblasops_request *, const pyblasops_stack *);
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

static inline pyblasops_status pyblasops_run_long(
    const pyblasops_long_call *call, const pyblasops_stack *stack) {
    return pyblasops_api ? pyblasops_api->run(&call->call, stack) : PYBLASOPS_BAD_ARGUMENT;
}

/* The stack's count is not read. */
static inline pyblasops_status pyblasops_apply(
    const pyblasops_request *request, const pyblasops_stack *stack) {
    return pyblasops_api ? pyblasops_api->apply(request, stack) : PYBLASOPS_BAD_ARGUMENT;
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

/* c = alpha x y + beta input: as gemm, but from an input that may be another matrix than c. NULL
 * means 1 for both factors. */
static inline pyblasops_status pyblasops_addmm(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, const void *alpha,
    pyblasops_operand x, pyblasops_operand y, const void *beta, pyblasops_operand input,
    pyblasops_operand c, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_ADDMM, dtype, m, n, k, 0, alpha, beta, x, y, input, c, stack);
}

/* y = conj(x) a, for a of m by n. */
static inline pyblasops_status pyblasops_vecmat(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, pyblasops_operand x, pyblasops_operand a,
    pyblasops_operand y, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_VECMAT, dtype, m, n, 0, 0, NULL, NULL, x, a, y, pyblasops_none(), stack);
}

/* z[o] = x weight[o] y + bias[o], for k weights of m by n, which the stack stride of `weight` steps
 * through and all problems share. bias may be none. */
static inline pyblasops_status pyblasops_bilinear(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, pyblasops_operand x,
    pyblasops_operand y, pyblasops_operand weight, pyblasops_operand bias, pyblasops_operand z,
    const pyblasops_stack *stack) {
    pyblasops_long_call call = {{PYBLASOPS_BILINEAR, dtype, m, n, k, 0, NULL, NULL, {x, y, weight, bias}},
                                {z, pyblasops_none(), pyblasops_none()}};
    return pyblasops_run_long(&call, stack);
}

/* Of vectors of length 3. */
static inline pyblasops_status pyblasops_cross(
    pyblasops_dtype dtype, pyblasops_operand x, pyblasops_operand y, pyblasops_operand product,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_CROSS, dtype, 0, 3, 0, 0, NULL, NULL, x, y, product, pyblasops_none(), stack);
}

/* product[i, j] = x[i] y[j], which is m by n. */
static inline pyblasops_status pyblasops_outer(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, pyblasops_operand x, pyblasops_operand y,
    pyblasops_operand product, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_OUTER, dtype, m, n, 0, 0, NULL, NULL, x, y, product, pyblasops_none(), stack);
}

/* The determinant is sign exp(logabsdet), where logabsdet is real. */
static inline pyblasops_status pyblasops_slogdet(
    pyblasops_dtype dtype, ptrdiff_t n, pyblasops_operand a, pyblasops_operand sign,
    pyblasops_operand logabsdet, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_SLOGDET, dtype, 0, n, 0, 0, NULL, NULL, a, sign, logabsdet, pyblasops_none(), stack);
}

/* With min(m, n) pivots of type int32_t, which count from 0. */
static inline pyblasops_status pyblasops_lu_factor(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, int flags, pyblasops_operand a,
    pyblasops_operand lu, pyblasops_operand pivots, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_LU_FACTOR, dtype, m, n, 0, flags, NULL, NULL, a, lu, pivots, pyblasops_none(), stack);
}

/* As solve, from the results of lu_factor. Flags: TRANSPOSE or ADJOINT. A pivot out of range is a
 * BAD_ARGUMENT. */
static inline pyblasops_status pyblasops_lu_solve(
    pyblasops_dtype dtype, ptrdiff_t n, ptrdiff_t k, int flags, pyblasops_operand lu,
    pyblasops_operand pivots, pyblasops_operand b, pyblasops_operand x,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_LU_SOLVE, dtype, 0, n, k, flags, NULL, NULL, lu, pivots, b, x, stack);
}

/* As solve, from a Cholesky factor. Flags: LOWER or UPPER names the triangle to read; with neither,
 * the factor must be lower triangular. A factor in the other triangle is a BAD_ARGUMENT. */
static inline pyblasops_status pyblasops_cho_solve(
    pyblasops_dtype dtype, ptrdiff_t n, ptrdiff_t k, int flags, pyblasops_operand factor,
    pyblasops_operand b, pyblasops_operand x, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_CHO_SOLVE, dtype, 0, n, k, flags, NULL, NULL, factor, b, x, pyblasops_none(), stack);
}

/* As solve. Flags: LOWER or UPPER, which is required; TRANSPOSE or ADJOINT; UNIT_DIAGONAL. */
static inline pyblasops_status pyblasops_solve_triangular(
    pyblasops_dtype dtype, ptrdiff_t n, ptrdiff_t k, int flags, pyblasops_operand a,
    pyblasops_operand b, pyblasops_operand x, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_SOLVE_TRIANGULAR, dtype, 0, n, k, flags, NULL, NULL, a, b, x, pyblasops_none(), stack);
}

/* NumPy's mode "raw": h is n by m, and there are min(m, n) of tau. */
static inline pyblasops_status pyblasops_qr_raw(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, pyblasops_operand a, pyblasops_operand h,
    pyblasops_operand tau, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_QR_RAW, dtype, m, n, 0, 0, NULL, NULL, a, h, tau, pyblasops_none(), stack);
}

/* As eigh, for a x = w b x with a positive definite b. Flags: UPPER; TYPE_2 for a b x = w x, or
 * TYPE_3 for b a x = w x. */
static inline pyblasops_status pyblasops_eigh_generalised(
    pyblasops_dtype dtype, ptrdiff_t n, int flags, pyblasops_operand a, pyblasops_operand b,
    pyblasops_operand values, pyblasops_operand vectors, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_EIGH_GENERALISED, dtype, 0, n, 0, flags, NULL, NULL, a, b, values, vectors, stack);
}

/* The values, and the vectors (or none), are complex also for a real type. */
static inline pyblasops_status pyblasops_eig(
    pyblasops_dtype dtype, ptrdiff_t n, int flags, pyblasops_operand a, pyblasops_operand values,
    pyblasops_operand vectors, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_EIG, dtype, 0, n, 0, flags, NULL, NULL, a, values, vectors, pyblasops_none(), stack);
}

/* The inverse is n by m. rcond has a double for each problem, or is none for the default. Flags:
 * HERMITIAN. */
static inline pyblasops_status pyblasops_pinv(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, int flags, pyblasops_operand a,
    pyblasops_operand rcond, pyblasops_operand inverse, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_PINV, dtype, m, n, 0, flags, NULL, NULL, a, rcond, inverse, pyblasops_none(), stack);
}

/* For b of m by k and x of n by k. rcond has one double for all problems. There are k real
 * residuals, an int32_t rank and min(m, n) real singular values. Any of these four may be none. */
static inline pyblasops_status pyblasops_lstsq(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, int flags, pyblasops_operand a,
    pyblasops_operand b, pyblasops_operand rcond, pyblasops_operand x, pyblasops_operand residuals,
    pyblasops_operand rank, pyblasops_operand values, const pyblasops_stack *stack) {
    pyblasops_long_call call = {{PYBLASOPS_LSTSQ, dtype, m, n, k, flags, NULL, NULL, {a, b, rcond, x}},
                                {residuals, rank, values}};
    return pyblasops_run_long(&call, stack);
}

static inline pyblasops_status pyblasops_expm(
    pyblasops_dtype dtype, ptrdiff_t n, int flags, pyblasops_operand a,
    pyblasops_operand exponential, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_EXPM, dtype, 0, n, 0, flags, NULL, NULL, a, exponential, pyblasops_none(), pyblasops_none(), stack);
}

/* Flags: HERMITIAN. A real matrix whose root is not real is NOT_POSITIVE_DEFINITE. */
static inline pyblasops_status pyblasops_sqrtm(
    pyblasops_dtype dtype, ptrdiff_t n, int flags, pyblasops_operand a, pyblasops_operand root,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_SQRTM, dtype, n, n, 0, flags, NULL, NULL, a, root, pyblasops_none(), pyblasops_none(), stack);
}

/* As sqrtm. */
static inline pyblasops_status pyblasops_logm(
    pyblasops_dtype dtype, ptrdiff_t n, int flags, pyblasops_operand a, pyblasops_operand logarithm,
    const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_LOGM, dtype, n, n, 0, flags, NULL, NULL, a, logarithm, pyblasops_none(), pyblasops_none(), stack);
}

/* Of a Hermitian positive definite matrix. t has a double for each problem. */
static inline pyblasops_status pyblasops_powm(
    pyblasops_dtype dtype, ptrdiff_t n, int flags, pyblasops_operand a, pyblasops_operand t,
    pyblasops_operand power, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_POWM, dtype, 0, n, 0, flags, NULL, NULL, a, t, power, pyblasops_none(), stack);
}

/* a = u p. Flags: LEFT for a = p u; PROPER for a rotation u of a real square a. */
static inline pyblasops_status pyblasops_polar(
    pyblasops_dtype dtype, ptrdiff_t m, ptrdiff_t n, int flags, pyblasops_operand a,
    pyblasops_operand u, pyblasops_operand p, const pyblasops_stack *stack) {
    return pyblasops_run(PYBLASOPS_POLAR, dtype, m, n, 0, flags, NULL, NULL, a, u, p, pyblasops_none(), stack);
}

#ifdef __cplusplus
}
#endif
#endif
