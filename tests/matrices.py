"""Random arrays with chosen properties. Every maker takes (rng, shape, dtype)."""

import numpy as np

FLOATS = ["float32", "float64", "complex64", "complex128"]


def adjoint(a):
    return a.conj().mT


def general(rng, shape, dtype):
    """Normal entries, or small whole numbers for an integer or boolean type."""
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return np.asarray(rng.integers(-4 if dtype.kind == "i" else 0, 5, shape)).astype(dtype)
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def orthonormal(rng, shape, dtype):
    """Matrices with orthonormal columns, in double precision."""
    return np.linalg.qr(general(rng, shape, np.promote_types(dtype, "float64"))).Q


def with_singular_values(rng, shape, dtype, values):
    *batch, rows, columns = shape
    left = orthonormal(rng, (*batch, rows, min(rows, columns)), dtype)
    right = orthonormal(rng, (*batch, columns, min(rows, columns)), dtype)
    return ((left * values) @ adjoint(right)).astype(dtype)


def with_eigenvalues(rng, shape, dtype, values):
    vectors = orthonormal(rng, shape, dtype)
    a = (vectors * values) @ adjoint(vectors)
    return ((a + adjoint(a)) / 2).astype(dtype)


def spectrum(shape, condition):
    return np.geomspace(2, 2 / condition, min(shape[-2:]))


def conditioned(rng, shape, dtype, condition=4):
    """Distinct singular values, from 2 down to 2 / condition."""
    return with_singular_values(rng, shape, dtype, spectrum(shape, condition))


def positive_definite(rng, shape, dtype, condition=4):
    return with_eigenvalues(rng, shape, dtype, spectrum(shape, condition))


def hermitian(rng, shape, dtype, condition=4):
    """Eigenvalues of both signs and of distinct magnitudes."""
    values = spectrum(shape, condition)
    values[1::2] *= -1
    return with_eigenvalues(rng, shape, dtype, values)


def dominant(rng, shape, dtype):
    """Dense, and well conditioned in either triangle, also with a unit diagonal."""
    side = max(shape[-1], 1)
    return (general(rng, shape, dtype) / (2 * side) + 2 * np.eye(*shape[-2:])).astype(dtype)


def full_rank(rng, shape, dtype):
    """Well conditioned, whatever its sides, and quick to make."""
    side = max(*shape[-2:], 1)
    return (general(rng, shape, dtype) / (4 * side**0.5) + 2 * np.eye(*shape[-2:])).astype(dtype)


def generator(rng, shape, dtype):
    """For exponentials: the norms range from 0.01 to 10."""
    norms = 10.0 ** rng.uniform(-2, 1, (*shape[:-2], 1, 1))
    return (general(rng, shape, dtype) * norms / (2 * max(shape[-1], 1) ** 0.5)).astype(dtype)


def stretch(rng, shape, dtype):
    """Positive definite, for the functions whose tests choose no condition number."""
    return positive_definite(rng, shape, dtype)


def lower_factor(rng, shape, dtype):
    return np.linalg.cholesky(positive_definite(rng, shape, dtype))


def upper_factor(rng, shape, dtype):
    return adjoint(lower_factor(rng, shape, dtype)).copy()


def pivots(rng, shape, dtype):
    """Row interchanges as lu_factor gives them, int32 whatever the type of the factors."""
    side = shape[-1]
    return rng.integers(np.arange(side), max(side, 1), shape).astype("int32")
