"""The functions inside `@njit`. Numba finds them through the installed package's entry point."""

import functools
import warnings

import numpy as np
import pytest
import scipy.linalg
from layouts import LAYOUTS, gaps_are_untouched
from matrices import general, hermitian, positive_definite
from operations import BY_NAME, OPERATIONS, PLAIN, assert_rounded, parts
from scipy.linalg import LinAlgWarning
from support import assert_identical, each, run_python

import pyblasops as la
from pyblasops._operations.routines import Routine

numba = pytest.importorskip("numba")

NEARLY_SINGULAR = np.array([[1, 1], [1, 1 + 2**-52]])
FUNCTIONS = {record.name for routine in Routine for record in routine.records}


@functools.cache
def jit(expression, parameters="a, b=None, c=None, d=None"):
    """Compiling is what these tests cost, so they share what they can."""
    return numba.njit(eval(f"lambda {parameters}: ({expression})", {"la": la, "np": np}))


def compiled(operation, more=""):
    """A function of the operands, and of `out` if `more` passes it on."""
    names = list("abcd"[: len(operation.operands)])
    arguments = ["(a, b)", "c"] if operation.function == "lu_solve" else names[:]
    arguments += [f"{name}={value!r}" for name, value in operation.keywords.items()]
    parameters = ", ".join(names + ["out"] * bool(more))
    return jit(f"la.{operation.function}({', '.join(arguments)}{more})", parameters)


def as_in_python(result, expected):
    """Numba returns Python's numbers in place of NumPy's."""
    pairs = zip(parts(result), parts(expected), strict=True)
    found = [y.dtype.type(x) if np.isscalar(x) else x for x, y in pairs]
    return tuple(found) if isinstance(result, tuple) else found[0]


def assert_as_in_python(expression, *arguments, tolerance=1e-12):
    function = jit(expression)
    result, expected = function(*arguments), function.py_func(*arguments)
    assert isinstance(result, type(expected)) or np.isscalar(result)
    for x, y in zip(parts(as_in_python(result, expected)), parts(expected), strict=True):
        np.testing.assert_allclose(x, y, tolerance, tolerance, strict=True)


def check(operation, dtype, batch, rng):
    for size in [(4, 3, 2), (21, 40, 33)]:
        operands = operation.draw(rng, dtype, size, batch)
        for layout in ("stepped", "reversed", "half-step"):
            result = compiled(operation)(*map(LAYOUTS[layout].of, operands))
            operation.check(as_in_python(result, operation.expected(operands)), operands)


@each(OPERATIONS, where=lambda operation: operation.function in FUNCTIONS)
def test_each_function(operation, rng):
    check(operation, "float64", (), rng)


@each(PLAIN, where=lambda operation: operation.function in FUNCTIONS)
def test_each_function_on_a_stack(operation, rng):
    check(operation, "complex64", (2, 5), rng)


@each(PLAIN, where=lambda operation: operation.function in FUNCTIONS and operation.takes_out)
def test_out(operation, rng):
    function, batch = compiled(operation, ", out=out"), (3,) * (operation.name == "vecdot")
    for size, layout in [(3, "stepped"), (7, "record-field"), (20, "reversed")]:
        operands = operation.draw(rng, "float64", size, batch)
        out = LAYOUTS[layout].of(np.zeros_like(operation.expected(operands)))
        operands = [LAYOUTS[layout].of(x) for x in operands]
        assert np.shares_memory(function(*operands, out), out)
        operation.check(out, operands)
        assert gaps_are_untouched(out)
    with pytest.raises(ValueError, match=rf"{operation.name}: out has shape"):
        function(*operands, out[::-1][1:])


def test_out_may_overlap_an_input(rng):
    expression = """(
        la.matmul(a, a, out=a).copy(), la.addmm(a, b, a.T, alpha=2, out=a.T).copy(),
        la.matvec(a, b[0], out=a[1]).copy(), la.solve(b, a, out=b[::-1]).copy(),
    )"""
    for side in (2, 7, 30):
        a, b = BY_NAME["solve"].draw(rng, "float64", side)[::-1]
        results = jit(expression)(a.copy(), b.copy()), jit(expression).py_func(a, b)
        for ours, expected in zip(*results, strict=True):
            np.testing.assert_allclose(ours, expected, rtol=1e-9, atol=1e-9)


def test_after_a_failure_out_is_nan_unless_it_overlaps_an_input():
    invert, a, out = jit("la.inv(a, out=b)"), np.ones((2, 2)), np.zeros((2, 2))
    for target in (out, a):
        with pytest.raises(np.linalg.LinAlgError):
            invert(a, target)
    assert np.isnan(out).all() and (a == 1).all()


def test_a_loop_with_out_allocates_nothing_and_one_that_fails_leaks_nothing():
    script = """
import os
os.environ["NUMBA_NRT_STATS"] = "1"
import numba, numpy as np, pyblasops as la
from numba.core.runtime import rtsys
from pyblasops._core.scratch import bytes_requested

@numba.njit
def loop(a, x, y, count):
    for _ in range(count):
        la.cholesky(la.addmm(a, a, a.T, out=x), out=x)
        la.expm(la.cho_solve(x, a, out=y), out=y)
        la.matvec(la.pinv(y, out=x), a[0], out=y[0])
        la.det(la.inv(x, out=x))

@numba.njit
def failures(a, b, count):
    for _ in range(count):
        try:
            la.solve(a, b)
        except Exception:
            pass

def counts(function, *arguments):
    before, scratch = rtsys.get_allocation_stats(), bytes_requested()
    function(*arguments)
    made, freed = np.subtract(rtsys.get_allocation_stats(), before)[:2]
    return np.array([made, made - freed, bytes_requested() - scratch])

a, b = np.eye(6), np.ones(6, int)
loop(a, 0 * a, 0 * a, 0), failures(a, b, 0)
print(*counts(loop, a, 0 * a, 0 * a, 50) - counts(loop, a, 0 * a, 0 * a, 0))
print(counts(failures, 0 * a, b, 50)[1] - counts(failures, 0 * a, b, 0)[1])
"""
    assert run_python("-c", script).split() == ["0"] * 4


@pytest.mark.parametrize("name", ["matmul", "solve", "addmm"])
def test_batch_axes_broadcast(name, rng):
    operation, extra = BY_NAME[name], [(3,)] * (name == "addmm")
    for batches in [[(2, 1, 3), (4, 1)], [(2, 0, 3), (1, 3)]]:
        operands = operation.draw(rng, "float32", (4, 3, 2), extra + batches)
        operation.check(compiled(operation)(*operands), operands)
    with pytest.raises(ValueError, match="broadcast"):
        compiled(operation)(*operation.draw(rng, "float32", 3, [*extra, (2, 1, 3), (4, 2)]))


def test_misaligned_operands_broadcast(rng):
    operation = BY_NAME["lu_solve"]
    operands = operation.draw(rng, "float64", 3, [(2, 1, 3), (), (4, 1)])
    result = compiled(operation)(*map(LAYOUTS["record-field"].of, operands))
    operation.check(result, operands)


def test_keywords_beyond_the_table_of_operations(rng):
    a, b = hermitian(rng, (4, 3, 3), "float64"), positive_definite(rng, (4, 3, 3), "float64")
    cutoffs = np.array([0, 0.3, 0.6, 0.9])
    for expression in [
        "la.eigh(a, 'U', b=b, type=2)",
        "la.polar(a, proper=True)",
        "la.powm(b[0], c), la.pinv(a, c), la.pinv(a, rtol=None), la.lstsq(a, b, 0.5)[0]",
        "la.cross(a, b[0], axis=-2), la.vecdot(a, b, axis=0), la.dot(2.5, a)",
        "la.addmm(c[0], a, b[0, 0], beta=c[1]), la.addmm(c[1:], b[0, 0], a, alpha=0)",
        "la.tensorsolve(b[:1].T, c[1:], (2, 0)), la.tensorinv(b[:1], 2)",
    ]:
        assert_as_in_python(expression, a, b, cutoffs)
    assert_as_in_python("la.matmul(a, b, dtype=np.float32)", a, b, tolerance=1e-5)


def test_the_defaults_of_the_calling_function():
    def scaled(a, alpha=3.0, out=None, errors="nan"):
        return la.inv(la.addmm(0, a, a, alpha=alpha, out=out), errors=errors)

    np.testing.assert_allclose(numba.njit(scaled)(np.stack([EYE, ONES])), [EYE / 3, EYE * np.nan])


def test_switches_may_vary(rng):
    a = general(rng, (4, 3), "float64")
    expression = """(
        la.svd(a, full_matrices=b)[0], la.cholesky(la.matmul(a.T, a), upper=b),
        la.solve_triangular(a[1:], a.T, lower=b, unit_diagonal=b),
    )"""
    for switch in (False, True):
        assert_as_in_python(expression, a, switch, tolerance=1e-9)


def test_least_squares_has_residuals_only_if_tall_and_of_full_rank(rng):
    a = general(rng, (5, 3), "float64")
    for matrix in (a, a[:3], a[:, [0, 0, 1]].copy()):
        assert_as_in_python("la.lstsq(a, b)", matrix, np.ones(len(matrix)))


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

    return lambda a, b: sums(tuple(a), tuple(map(np.copy, b)))


EYE, WIDE, ONES, INFINITE = np.eye(2), np.ones((2, 3)), np.ones((2, 2)), np.full((2, 2), np.inf)


@pytest.mark.parametrize(
    ("function", "good", "bad"),
    [
        (lambda a, b: la.eigh(a)[0], EYE, {"NaN or inf": (INFINITE, EYE), "square": (WIDE, EYE)}),
        (
            lambda a, b: la.det(a) * la.solve(a, b, out=b),
            EYE,
            {"Singular": (ONES, EYE), "rows": (EYE, np.eye(3)), "square": (WIDE, EYE)},
        ),
        (
            lambda a, b: la.matmul(a, b),
            np.ones((2, 2, 2)),
            {
                "inner sizes": (np.ones((2, 2, 3)), np.ones((2, 2, 2))),
                "broadcast": (np.ones((2, 2, 2)), np.ones((3, 2, 2))),
            },
        ),
    ],
    ids=["eigh", "solve", "matmul"],
)
def test_a_failure_in_prange_is_nan_and_a_warning_and_skips_nothing(function, good, bad):
    sums = in_prange(function)
    for cause, operands in bad.items():
        for position in (0, 5, 10):  # on the calling thread, and on workers
            a, b, expected = [good] * 12, [good] * 12, np.full(12, np.sum(function(good, +good)))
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
    alone = jit("la.inv(a)")(a[0])
    assert_rounded(alone, la.inv(a[0].astype(float)))


STACK = np.stack([EYE, ONES, NEARLY_SINGULAR])


@pytest.mark.parametrize(
    ("expression", "cases"),
    [
        ("la.inv(a)", [[STACK], [STACK[::2].copy()], [WIDE[None]]]),
        ("la.inv(a, errors='nan')", [[STACK]]),
        ("la.cho_solve(a, b)", [[ONES, EYE], [np.triu(ONES), EYE], [EYE, WIDE.T.copy()]]),
        ("la.lu_solve((a, b), a)", [[EYE, np.array([0, 2**32 + 1])], [0 * EYE, np.arange(2)]]),
        ("la.lstsq(a, a, b)", [[EYE, np.nan], [INFINITE, 0.1]]),
        ("la.batched_matmul(a, b)", [[STACK, STACK[:1]]]),
        ("la.bilinear(a, a, b, c)", [[EYE, STACK, ONES[:1]], [EYE, STACK[:2], ONES]]),
        ("la.cross(a, a)", [[EYE]]),
        ("la.logm(a, hermitian=True)", [[-EYE]]),
    ],
)
def test_errors_and_warnings_are_those_of_python(expression, cases):
    for arguments in cases:
        found = []
        for function in (jit(expression), jit(expression).py_func):
            with pytest.raises((ValueError, LinAlgWarning)) as caught:  # as the filters say
                function(*arguments)
            error = caught.value
            found.append((type(error), str(error), getattr(error, "indices", None)))
        assert found[0] == found[1]


def test_a_real_matrix_must_have_a_real_root():
    a = np.stack([4 * EYE, -EYE])
    with pytest.raises(np.linalg.LinAlgError, match="convert a to complex") as caught:
        jit("la.sqrtm(a)")(a)
    assert caught.value.indices == [(1,)]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: la.inv(a[0]), "inv: a must have at least 2 axes"),
        (lambda a: la.inv(a, errors="ignore"), "inv: errors must be 'raise' or 'nan'"),
        (lambda a: la.det(a, precision=a[0, 0]), "precision must be a constant"),
        (lambda a: la.inv(a, out=a), "out has type int64, but the result has type float64"),
        (lambda a: la.inv(a, out=EYE), "out must be a writable array"),
        (lambda a: la.solve_triangular(a, a), "missing a required.* 'lower'"),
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
try:
    volume(numpy.eye(2, 3))
except numpy.linalg.LinAlgError as error:
    print("square" in str(error))
""")
    runs = [run_python("-W", "error", "cached.py", cwd=tmp_path).split() for _ in range(2)]
    assert runs == [["8.0", "0", "True"], ["8.0", "1", "True"]]
