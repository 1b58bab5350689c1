"""Calls of the functions that `accelerate` takes, and a comparison with the originals."""

import warnings
from functools import partial

import numpy as np
import scipy.linalg

import pyblasops

nl, sl = np.linalg, scipy.linalg


def in_place(a, b):
    a @= b
    return a


def into(function):
    def call(a, b):
        out = np.empty_like(a, shape=np.shape(function(a.real > 0, b.real > 0)), order="C")
        assert function(a, b, out=out) is out
        return out

    return call


def with_factors(solve, factor, **options):
    return lambda a, b: solve(factor(a), b, **options)


# The function that must take the call, the call, and its operands, as `operand` reads them.
PRODUCTS = [
    *(("numpy.matmul", np.matmul, x) for x in ("mn nk", "mn n", "m mn", "n n")),
    ("numpy.matmul", lambda a, b: a @ b, "mn nk"),
    ("numpy.matmul", lambda a: a.mT @ a, "mn"),
    ("numpy.matmul", nl.matmul, "mn nk"),
    ("numpy.matmul", in_place, "mn nn"),
    ("numpy.matmul", in_place, "n nn"),
    ("numpy.matmul", into(np.matmul), "mn nk"),
    *(("numpy.dot", np.dot, x) for x in ("mn nk", "mn n", "m mn", "n n")),
    ("numpy.dot", into(np.dot), "mn nk"),
    ("numpy.ndarray.dot", lambda a, b: a.dot(b), "mn nk"),
    ("numpy.ndarray.dot", into(np.ndarray.dot), "mn n"),
    ("numpy.vecdot", np.vecdot, "mn n"),
    ("numpy.vecdot", nl.vecdot, "mn mn"),
    ("numpy.vecdot", partial(np.vecdot, axis=0), "mn mn"),
    ("numpy.outer", np.outer, "mn k"),
    ("numpy.outer", nl.outer, "m n"),
    ("numpy.cross", np.cross, "m3 3"),
    ("numpy.cross", partial(nl.cross, axis=-2), "3n 3n"),
    ("numpy.cross", lambda a: np.cross(a, [0.5, 2, 3]), "m3"),
    ("numpy.einsum", partial(np.einsum, "...ij,...jk"), "mn nk"),
    ("numpy.einsum", partial(np.einsum, "i,...ij,j->..."), "m mn n"),
    ("numpy.einsum", partial(np.einsum, "...ij,...jk->k...i", optimize=True), "mn nk"),
    ("numpy.tensordot", partial(np.tensordot, axes=(-2, 0)), "mn m"),
    ("numpy.tensordot", nl.tensordot, "mn mn"),
    ("numpy.linalg.multi_dot", lambda *arrays: nl.multi_dot(arrays), "mn nn nk"),
    ("numpy.linalg.multi_dot", lambda *arrays: nl.multi_dot(arrays), "m mn n"),
    ("numpy.linalg.matrix_power", partial(nl.matrix_power, n=5), "nn"),
    ("numpy.trace", np.trace, "mn"),
    ("numpy.trace", partial(nl.trace, offset=1), "mn"),
]
if hasattr(np, "matvec"):
    PRODUCTS += [("numpy.matvec", np.matvec, "mn n"), ("numpy.vecmat", np.vecmat, "m mn")]

NORMS = [
    *(
        (f"{module.__name__}.norm", partial(module.norm, **options), operand)
        for module in (nl, sl)
        for operand, options in [
            ("n", {}),
            ("mn", {}),
            ("n", {"ord": 1}),
            ("mn", {"axis": -1}),
            ("mn", {"axis": 0, "ord": np.inf, "keepdims": True}),
            ("mn", {"axis": (-1, -2), "ord": 1}),
        ]
    ),
    ("numpy.linalg.svd", partial(nl.norm, ord=2, axis=(-2, -1)), "mn"),
    ("numpy.linalg.vector_norm", nl.vector_norm, "mn"),
    ("numpy.linalg.vector_norm", partial(nl.vector_norm, axis=-2, keepdims=True), "mn"),
    ("numpy.linalg.matrix_norm", nl.matrix_norm, "mn"),
    ("numpy.linalg.cond", nl.cond, "mn"),
    ("numpy.linalg.cond", lambda a: nl.cond(a.real, 1), "nn"),
    ("numpy.linalg.matrix_rank", nl.matrix_rank, "mn"),
    ("numpy.linalg.matrix_rank", partial(nl.matrix_rank, tol=1.5), "mn"),
]


def rows(module, *calls):
    return [
        (f"{module.__name__}.{name}", partial(getattr(module, name), **options), operands)
        for name, operands, options in ((*call, {})[:3] for call in calls)
    ]


SOLVERS = [
    *rows(
        nl,
        ("inv", "nn"),
        ("solve", "nn nk"),
        ("solve", "nn n"),
        ("det", "nn"),
        ("slogdet", "nn"),
        ("cholesky", "P"),
        ("cholesky", "P", {"upper": True}),
        *(("qr", x, {"mode": y}) for x in ("mn", "nm") for y in ("reduced", "complete", "r")),
        *(("pinv", x) for x in ("mn", "nn", "nm")),
        ("pinv", "mn", {"rtol": None}),
        ("pinv", "P", {"rcond": 1e-8, "hermitian": True}),
        *(("lstsq", x) for x in ("mn mk", "mn m", "nn n", "nm nk")),
        ("tensorinv", "nn", {"ind": 1}),
        ("tensorsolve", "nn n"),
        ("eigvalsh", "nn"),
        ("eigvalsh", "nn", {"UPLO": "U"}),
        ("svdvals", "nm"),
        ("svd", "mn", {"compute_uv": False}),
    ),
    *rows(
        sl,
        ("inv", "nn"),
        ("solve", "nn nk"),
        ("solve", "nn n"),
        ("solve", "P nk", {"assume_a": "pos"}),
        ("solve", "P n", {"assume_a": "pos"}),
        ("solve", "P n", {"assume_a": "her"}),
        ("det", "nn"),
        *((name, "P", {"lower": x}) for name in ("cholesky", "cho_factor") for x in (False, True)),
        ("lu_factor", "nn"),
        ("solve_triangular", "P nk"),
        ("solve_triangular", "P n", {"lower": True, "trans": "C", "check_finite": False}),
        ("solve_triangular", "nn nk", {"trans": 1, "unit_diagonal": True, "overwrite_b": True}),
        ("solve_triangular", "P n", {"overwrite_b": True}),
        *(("pinv", x) for x in ("mn", "nn")),
        ("pinv", "nm", {"atol": 1e-9, "rtol": 1e-9, "return_rank": True}),
        ("pinvh", "P"),
        ("pinvh", "nn", {"lower": False, "return_rank": True}),
        *(("lstsq", x) for x in ("mn mk", "mn m", "nn n", "nm nk")),
        *(("qr", x, {"mode": y}) for x in ("mn", "nm") for y in ("full", "economic", "r")),
        ("eigvalsh", "nn"),
        ("eigh", "nn", {"lower": False, "eigvals_only": True, "driver": "evd"}),
        ("eigvalsh", "nn P", {"type": 2, "lower": False}),
        ("expm", "nn"),
        ("svdvals", "mn"),
        ("svd", "nm", {"compute_uv": False}),
    ),
    ("numpy.linalg.inv", lambda a: nl.inv(a=a), "nn"),
    ("scipy.linalg.solve", lambda a, b: sl.solve(b=b, check_finite=False, a=a), "nn n"),
    ("scipy.linalg.cho_solve", lambda a, b: sl.cho_solve((a, True), b), "P nk"),
    ("scipy.linalg.cho_solve", lambda a, b: sl.cho_solve((a, False), b, overwrite_b=True), "P n"),
    *(
        ("scipy.linalg.lu_solve", with_factors(sl.lu_solve, sl.lu_factor, trans=trans), "nn nk")
        for trans in range(3)
    ),
]

WITH_SIGNS = [
    *rows(
        nl,
        ("eigh", "nn"),
        ("eigh", "nn", {"UPLO": "U"}),
        *((name, x) for name in ("eig", "eigvals") for x in ("nn", "P")),
        *(("svd", x, {"full_matrices": y}) for x in ("mn", "nm") for y in (False, True)),
    ),
    ("numpy.linalg.eigh", partial(nl.svd, hermitian=True), "P"),
    *rows(
        sl,
        ("eigh", "nn"),
        ("eigh", "nn", {"lower": False}),
        ("eigh", "nn P", {"type": 3}),
        ("svd", "mn", {"lapack_driver": "gesvd"}),
        *(("svd", x, {"full_matrices": y}) for x in ("mn", "nm") for y in (False, True)),
    ),
]

CALLS = PRODUCTS + NORMS + SOLVERS + WITH_SIGNS
SIZES = {"m": 6, "n": 4, "k": 2, "3": 3}


def operand(rng, axes, dtype, batch=(), sizes=SIZES):
    """`axes` has a letter for each size, or is P for positive definite. Matrices get the batch."""
    shape = [sizes[axis] for axis in axes.replace("P", "nn")]
    if len(shape) > 1:
        shape = [*batch, *shape]
    x = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        x = x + 1j * rng.standard_normal(shape)
    if len(shape) > 1:  # well conditioned, with the large elements off the diagonal
        x += 3 * max(shape[-2:]) ** 0.5 * np.eye(*shape[-2:])[:: 1 if axes == "P" else -1]
    if axes == "P":
        x = np.einsum("...ik,...jk->...ij", x, x.conj())
        x = (x + x.mT.conj()) / (8 * shape[-1])
    return x.astype(dtype)


def draw(rng, axes, dtype, *more):
    return [operand(rng, x, dtype, *more) for x in axes.split()]


def outcome(call, make_operands):
    """All that a program can see of a call: result or exception, warnings, and its operands."""
    operands = make_operands()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call(*operands)
        except Exception as error:
            result = error
    is_operand = [result is x for x in operands]
    return result, [(x.category, str(x.message), x.filename) for x in caught], is_operand, operands


def order_in_memory(array):
    long_axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1]
    return sorted(long_axes, key=lambda axis: abs(array.strides[axis]))


def assert_same(ours, theirs, tolerance):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, Exception):
        assert str(ours) == str(theirs)
    elif isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, tolerance)
    elif np.asarray(theirs).dtype.kind not in "fc":
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert order_in_memory(ours) == order_in_memory(theirs)
        assert ours.flags.writeable == theirs.flags.writeable
        with np.errstate(all="ignore"):
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * scale, strict=True)


def compare(call, make_operands, tolerance, signs="numpy"):
    """Make the call with and without `accelerate`. Returns the functions that took it."""
    expected = outcome(call, make_operands)
    with pyblasops.accelerate(signs) as report:
        found = outcome(call, make_operands)
    assert_same(found[0], expected[0], tolerance)
    assert found[1:3] == expected[1:3], (found[1:3], expected[1:3])
    assert_same(found[3], expected[3], tolerance)
    return {entry.function for entry in report.entries if entry.taken}
