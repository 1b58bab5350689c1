"""The functions inside `@njit`. Numba finds them through the installed package's entry point."""

import numpy as np
import pytest
from layouts import LAYOUTS
from operations import BY_NAME
from scipy.linalg import LinAlgWarning
from support import run_python

import pyblasops as la

numba = pytest.importorskip("numba")

CALLS = {
    "matmul": lambda a, b: la.matmul(a, b),
    "matmul-ta-tb": lambda a, b: la.matmul(a, b, transpose_a=True, transpose_b=True),
    "matmul-vector": lambda a, b: la.matmul(a, b),
    "matmul-row": lambda a, b: la.matmul(a, b),
    "matmul-inner": lambda a, b: la.matmul(a, b),
    "inv": lambda a: la.inv(a),
    "solve": lambda a, b: la.solve(a, b),
    "solve-vector": lambda a, b: la.solve(a, b),
    "det": lambda a: la.det(a),
    "cholesky": lambda a: la.cholesky(a),
    "cholesky-upper": lambda a: la.cholesky(a, upper=True),
    "eigh": lambda a: la.eigh(a),
    "eigh-upper": lambda a: la.eigh(a, UPLO="U"),
    "svd": lambda a: la.svd(a),
    "svd-thin": lambda a: la.svd(a, full_matrices=False),
    "svd-values": lambda a: la.svd(a, compute_uv=False),
}


@pytest.mark.parametrize(("dtype", "batch"), [("float64", ()), ("complex128", (9,))])
@pytest.mark.parametrize("name", CALLS)
def test_each_function(name, dtype, batch, rng):
    operation, compiled = BY_NAME[name], numba.njit(CALLS[name])
    for size in [(4, 3, 2), (21, 40, 33)]:
        operands = operation.draw(rng, dtype, size, batch)
        for layout in ("stepped", "reversed", "record-field", "half-step"):
            result = compiled(*map(LAYOUTS[layout].of, operands))
            result = np.dtype(dtype).type(result) if np.isscalar(result) else result
            operation.check(result, operands)


@pytest.mark.parametrize("name", ["matmul", "solve"])
def test_batch_axes_broadcast(name, rng):
    operation, compiled = BY_NAME[name], numba.njit(CALLS[name])
    for batches in [[(2, 1, 3), (4, 1)], [(2, 0, 3), (1, 3)]]:
        operands = operation.draw(rng, "float32", (4, 3, 2), batches)
        operation.check(compiled(*operands), operands)
    with pytest.raises(ValueError, match="broadcast"):
        compiled(*operation.draw(rng, "float32", 3, [(2, 1, 3), (4, 2)]))


def test_types_are_promoted():
    whole, single = np.array([[1, 2], [3, 4]]), np.eye(2, dtype="float32")
    both = numba.njit(lambda a, b: (la.matmul(a, b), la.solve(a, b)))(whole, single)
    np.testing.assert_array_equal(both[0], whole.astype(float), strict=True)
    np.testing.assert_allclose(both[1], [[-2, 1], [1.5, -0.5]], rtol=1e-14)


def test_in_prange(rng):
    @numba.njit(parallel=True)
    def solve_each(a, b):
        x = np.empty_like(b)
        for i in numba.prange(len(a)):
            x[i] = la.matmul(la.inv(a[i], errors="nan"), b[i])
        return x

    for side in (3, 70):
        a, b = BY_NAME["solve"].draw(rng, "float64", side, (40,))
        expected = np.linalg.solve(a, b)
        a[7], expected[7] = 0, np.nan
        np.testing.assert_allclose(solve_each(a, b), expected, atol=1e-11)
    a[7] = np.diag(np.geomspace(1, 1e-30, 70))
    with pytest.warns(LinAlgWarning):
        solve_each(a, b)


def test_failures():
    inv = numba.njit(CALLS["inv"])
    with pytest.raises(np.linalg.LinAlgError, match="inv: Singular"):
        inv(np.ones((2, 2)))
    with pytest.raises(np.linalg.LinAlgError, match="inv: the last two axes"):
        inv(np.ones((2, 3)))
    with pytest.raises(LinAlgWarning, match=r"inv: .* working precision"):  # as the filters say
        inv(np.diag([1, 1e-30]))
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        numba.njit(CALLS["cholesky"])(-np.eye(2))
    with pytest.raises(np.linalg.LinAlgError, match="NaN"):
        numba.njit(CALLS["svd"])(np.full((2, 2), np.inf))
    for name in ("matmul", "solve"):
        with pytest.raises(ValueError, match=name):
            numba.njit(CALLS[name])(np.eye(2), np.eye(3))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: la.inv(a[0]), "inv: a must be an array of 2 or more axes"),
        (lambda a: la.inv(a, errors="ignore"), "inv: errors must be one of"),
        (lambda a: la.matmul(a, a), "a or b must be floating"),
    ],
)
def test_what_cannot_be_compiled(function, message):
    with pytest.raises(numba.TypingError, match=message):
        numba.njit(function)(np.eye(2, dtype=int))


def test_the_cache_serves_another_process(tmp_path):
    (tmp_path / "cached.py").write_text("""
import numba, numpy, pyblasops
@numba.njit(cache=True)
def volume(a):
    return pyblasops.det(a)
print(volume(2 * numpy.eye(3)), sum(volume.stats.cache_hits.values()))
""")
    runs = [run_python("-W", "error", "cached.py", cwd=tmp_path).split() for _ in range(2)]
    assert runs == [["8.0", "0"], ["8.0", "1"]]
