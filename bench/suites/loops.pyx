# cython: boundscheck=False, wraparound=False, freethreading_compatible=True
"""Loops of calls on one small matrix, as a compiled caller would make them."""

import numpy as np

from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dgemm
from scipy.linalg.cython_lapack cimport dgetrf, dgetri

cimport pyblasops.capi as la
cimport pyblasops.typed.float64 as typed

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


def our_kalman(
    double[:, :] motion, double[:, :] sensor, double[:, :] motion_noise, double[:, :] sensor_noise,
    double[:, :] measurements, long repeats,
):
    cdef Py_ssize_t m = sensor.shape[0], n = sensor.shape[1], step
    cdef double[:] state = np.zeros(n), surprise = np.empty(m)
    cdef double[:, :] covariance = np.eye(n), moved = np.empty((n, n)), spread = np.empty((m, m))
    cdef double[:, :] seen = np.empty((m, n)), gain_t = np.empty((m, n))
    cdef double[:, :] motion_t = motion.T, sensor_t = sensor.T, gain = gain_t.T
    for step in range(repeats):
        typed.matvec(motion, state, state)
        typed.matmul(motion, covariance, moved)
        typed.addmm(motion_noise, moved, motion_t, covariance)
        typed.matmul(sensor, covariance, seen)
        typed.addmm(sensor_noise, seen, sensor_t, spread)
        typed.solve(spread, seen, gain_t)
        typed.addmv(measurements[step % measurements.shape[0]], sensor, state, surprise, -1)
        typed.addmv(state, gain, surprise, state)
        typed.addmm(covariance, gain, seen, covariance, -1)
    return state.base
