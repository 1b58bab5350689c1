# cython: boundscheck=False, wraparound=False
"""Loops of calls on one small matrix, as a compiled caller would make them."""

from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dgemm
from scipy.linalg.cython_lapack cimport dgetrf, dgetri

cimport pyblasops.capi as la

la.import_pyblasops()


def our_matmul(double[:, ::1] a, double[:, ::1] b, double[:, ::1] c, long repeats):
    cdef int n = a.shape[0]
    for _ in range(repeats):
        la.gemm(
            la.FLOAT64, n, n, n, NULL, la.dense(&a[0, 0], n, n), la.dense(&b[0, 0], n, n), NULL,
            la.dense(&c[0, 0], n, n), NULL,
        )
    return c.base


def our_inv(double[:, ::1] a, double[:, ::1] c, long repeats):
    cdef int n = a.shape[0]
    for _ in range(repeats):
        la.inv(la.FLOAT64, n, la.dense(&a[0, 0], n, n), la.dense(&c[0, 0], n, n), NULL)
    return c.base


def raw_matmul(double[:, ::1] a, double[:, ::1] b, double[:, ::1] c, long repeats):
    cdef int n = a.shape[0]
    cdef double one = 1, zero = 0
    for _ in range(repeats):
        dgemm("N", "N", &n, &n, &n, &one, &b[0, 0], &n, &a[0, 0], &n, &zero, &c[0, 0], &n)
    return c.base


def raw_inv(double[:, ::1] a, double[:, ::1] c, long repeats):
    cdef int n = a.shape[0], size = 1024, info
    cdef int[64] pivots
    cdef double[1024] work
    for _ in range(repeats):
        memcpy(&c[0, 0], &a[0, 0], n * n * sizeof(double))
        dgetrf(&n, &n, &c[0, 0], &n, pivots, &info)
        dgetri(&n, &c[0, 0], &n, pivots, work, &size, &info)
    return c.base
