"""The functions inside `@njit`. Numba finds them through the installed package's entry point."""

import warnings

import numpy as np
import pytest
import scipy.linalg
from layouts import LAYOUTS
from operations import BY_NAME, assert_rounded
from scipy.linalg import LinAlgWarning
from support import assert_identical, run_python

import pyblasops as la

numba = pytest.importorskip("numba")

NEARLY_SINGULAR = np.array([[1, 1], [1, 1 + 2**-52]])
CALLS = {
    "matmul": lambda a, b: la.matmul(a, b),
    "matmul-ta-tb": lambda a, b: la.matmul(a, b, transpose_a=True, transpose_b=True),
    "matmul-vector": lambda a, b: la.matmul(a, b),
    "matmul-row": lambda a, b: la.matmul(a, b),
    "matmul-inner": lambda a, b: la.matmul(a, b),
    "vecmat": lambda x, a: la.vecmat(x, a),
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
    a[7] = scipy.linalg.block_diag(NEARLY_SINGULAR, np.eye(68))
    with pytest.warns(LinAlgWarning):
        solve_each(a, b)


def in_prange(function):
    """Sums the function's result for each item of two lists. It is called through a helper."""
    helper = numba.njit(function)

    @numba.njit(parallel=True)
    def sums(a, b):
        results = np.zeros(len(a))
        for i in numba.prange(len(a)):
            results[i] = np.sum(helper(a[np.intp(i)], b[np.intp(i)]))
        return results

    return lambda a, b: sums(numba.typed.List(a), numba.typed.List(b))


EYE, WIDE, ONES, INFINITE = np.eye(2), np.ones((2, 3)), np.ones((2, 2)), np.full((2, 2), np.inf)


@pytest.mark.parametrize(
    ("function", "good", "bad"),
    [
        (lambda a, b: la.inv(a), EYE, {"Singular": (ONES, EYE), "two axes": (WIDE, EYE)}),
        (lambda a, b: la.det(a) * b, EYE, {"two axes": (WIDE, EYE)}),
        (
            lambda a, b: la.cholesky(a, upper=True),
            EYE,
            {"definite": (-EYE, EYE), "two axes": (WIDE, EYE)},
        ),
        (lambda a, b: la.eigh(a)[0], EYE, {"NaN or inf": (INFINITE, EYE), "two axes": (WIDE, EYE)}),
        (lambda a, b: la.svd(a)[1], EYE, {"NaN or inf": (INFINITE, EYE)}),
        (lambda a, b: la.solve(a, b), EYE, {"Singular": (ONES, EYE), "rows": (EYE, np.eye(3))}),
        (
            lambda a, b: la.matmul(a, b),
            np.ones((2, 2, 2)),
            {
                "inner axes": (np.ones((2, 2, 3)), np.ones((2, 2, 2))),
                "broadcast": (np.ones((2, 2, 2)), np.ones((3, 2, 2))),
            },
        ),
    ],
    ids=["inv", "det", "cholesky", "eigh", "svd", "solve", "matmul"],
)
def test_a_failure_in_prange_is_nan_and_a_warning_and_skips_nothing(function, good, bad):
    sums = in_prange(function)
    for cause, operands in bad.items():
        for position in (0, 5, 10):  # on the calling thread, and on workers
            a, b, expected = [good] * 12, [good] * 12, np.full(12, np.sum(function(good, good)))
            (a[position], b[position]), expected[position] = operands, np.nan
            with pytest.warns(RuntimeWarning, match=f"{cause}.*the result is NaN"):
                np.testing.assert_allclose(sums(a, b), expected)


def test_a_warning_that_cannot_be_raised_in_prange_is_shown():
    sums = in_prange(lambda a, b: la.inv(a))
    a = [NEARLY_SINGULAR, ONES, EYE] * 2
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("error")
        results = sums(a, a)
    assert np.isfinite(results[::3]).all() and np.isnan(results[1::3]).all()
    assert results[2::3].tolist() == [2, 2]
    assert (
        sorted(w.category.__name__ for w in shown) == ["LinAlgWarning"] * 2 + ["RuntimeWarning"] * 2
    )


def test_a_failure_outside_the_loop_is_still_raised():
    @numba.njit(parallel=True, nogil=True)
    def after_a_loop(a):
        for i in numba.prange(len(a)):
            a[i] = la.inv(a[i])
        return la.inv(a[0] - a[1])

    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        after_a_loop(np.stack([EYE, EYE]))


def test_precision(rng):
    def by_default(a):
        solved = la.inv(a), la.solve(a, a[..., :2]), la.det(a), la.cholesky(a)
        return solved + (la.eigh(a)[1], la.svd(a)[0])  # noqa: RUF005

    def as_input(a):
        return (
            la.inv(a, precision="input"),
            la.solve(a, a[..., :2], precision="input"),
            la.det(a, precision="input"),
            la.cholesky(a, precision="input"),
            la.eigh(a, precision="input")[1],
            la.svd(a, precision="input")[0],
        )

    (a,) = BY_NAME["cholesky"].draw(rng, "float32", 6, (20,))
    for function in (by_default, as_input):
        assert_identical(numba.njit(function)(a), function(a))
    alone = numba.njit(CALLS["inv"])(a[0])
    assert_rounded(alone, la.inv(a[0].astype(float)))


def test_failures():
    inv = numba.njit(CALLS["inv"])
    with pytest.raises(np.linalg.LinAlgError, match="inv: Singular"):
        inv(np.ones((2, 2)))
    with pytest.raises(np.linalg.LinAlgError, match="inv: the last two axes"):
        inv(np.ones((2, 3)))
    with pytest.raises(LinAlgWarning, match=r"inv: .* working precision"):  # as the filters say
        inv(NEARLY_SINGULAR)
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
        (lambda a: la.det(a, precision="single"), "det: precision must be one of"),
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
