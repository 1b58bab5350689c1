"""What threads share stays right when they all use it at once, with the GIL and without."""

import contextlib
import pkgutil
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

import numpy as np
import pytest
import scipy.linalg
from matrices import conditioned, general
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME, PLAIN
from support import (
    assert_identical,
    code_to_run,
    in_new_process,
    in_threads,
    meanwhile,
    run_python,
    tuned,
)

import pyblasops as la
from pyblasops import autograd as ag
from pyblasops import shapes
from pyblasops._simd import table

THREADS = 4
NEARLY_SINGULAR = np.array([[1, 1], [1, 1 + 2.0**-52]])


@pytest.fixture(autouse=True)
def frequent_switches():
    """With the GIL, a thread would otherwise finish most of its work in one turn."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)
    la.set_num_threads(None)


@in_new_process
def import_everything():
    for isa in table.AVAILABLE:
        table.use_isa(isa)  # which imports its kernels
    for module in pkgutil.walk_packages(la.__path__, "pyblasops."):
        if not module.name.endswith(("__main__", *table.ISAS)):
            try:
                import_module(module.name)
            except ModuleNotFoundError as error:
                assert error.name in ("numba", "llvmlite", "torch")
    la.accelerate()
    assert not sys._is_gil_enabled()
    # Or threads would compete for their reference counts.
    assert all(map(sys._is_immortal, [la.inv, *ag.sin.__closure__]))


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has the GIL")
def test_the_gil_stays_off():
    run_python("-c", code_to_run(import_everything), PYTHON_GIL=None)


def test_every_operation_on_the_same_small_operands(rng):
    problems = [(x, x.draw(rng, batch=batch)) for x in PLAIN for batch in [(), (5,)]]
    expected = [operation.call(la, operands) for operation, operands in problems]

    def call_all(rng):
        for index in rng.permutation(len(problems)):
            operation, operands = problems[index]
            assert_identical(operation.call(la, operands), expected[index])

    in_threads(THREADS, call_all)


@pytest.mark.parametrize("library", [la, np], ids=["directly", "accelerated"])
def test_caches_that_fill_and_are_emptied(library):
    """There are more shapes than a cache of plans holds, and their sums are exact."""

    def contract(rng):
        for m, k, n in rng.integers(1, 10, (150, 3)).tolist():
            a, b, c = (rng.integers(-9, 9, shape) for shape in [(m, k), (k, n), (n, m)])
            x, y, z = (factor.astype(float) for factor in (a, b, c))
            ab = (a[:, :, None] * b).sum(1)
            assert (library.einsum("ik,kj->ji", x, y) == ab.T).all()
            assert (library.tensordot(x, y, 1) == ab).all()
            assert (library.einsum("ik,kj,ji", x, y, z) == (ab * c.T).sum()).all()
            norms = (la if library is la else np.linalg).norm(x, 1, m % 2)
            assert (norms == abs(a).sum(m % 2)).all()
            assert shapes.einsum("ik,kj->ji", x, y).shape == (n, m)

    with la.accelerate() if library is np else contextlib.nullcontext():
        in_threads(THREADS, contract)


def test_explain_stops_only_its_own_call(rng):
    a = conditioned(rng, (3, 3), float)
    calls = [partial(la.inv, a), partial(la.matmul, a, a), partial(la.norm, a)]
    calls.append(partial(la.einsum, "ij,jk", a, a))
    results, plans = [x() for x in calls], [la.explain(x.func, *x.args) for x in calls]

    def call_and_explain(rng):
        for index in rng.integers(len(calls), size=1000):
            call = calls[index]
            assert la.explain(call.func, *call.args) == plans[index]
            assert (call() == results[index]).all()

    in_threads(THREADS, call_and_explain)


def test_a_workspace_leaves_out_other_threads():
    la.set_num_threads(1)
    matrices = [np.eye(side, dtype=int) for side in (40, 60, 80, 100)]
    alone = [la.explain(la.det, a).workspace for a in matrices]

    def call_and_measure(rng):
        for index in rng.integers(len(matrices), size=50):
            assert la.det(matrices[index]) == 1
            assert la.explain(la.det, matrices[index]).workspace == alone[index]

    in_threads(THREADS, call_and_measure)


def test_a_workspace_counts_its_workers():
    """Each thread that takes part has a working copy."""
    stack = np.tile(np.eye(150), (16, 1, 1))
    la.set_num_threads(1)
    alone = la.explain(la.det, stack).workspace
    la.set_num_threads(2)
    assert any(la.explain(la.det, stack).workspace >= 2 * alone for _ in range(500))


def test_a_workspace_hides_no_warning_of_another_thread():
    stack = np.tile(NEARLY_SINGULAR, (2000, 1, 1))
    with meanwhile(lambda: la.explain(la.inv, stack).workspace):
        for _ in range(1000):
            with pytest.raises(scipy.linalg.LinAlgWarning):  # as all warnings do in the tests
                la.inv(NEARLY_SINGULAR)


@in_new_process
def test_a_list_that_another_thread_changes():
    numbers = [1.0] * 16

    def change_or_read(rng):
        for _ in range(3000):
            numbers.extend([0.0] * 500)
            del numbers[16:]
            with contextlib.suppress(RuntimeError, ValueError):  # NumPy may notice the change
                assert la.norm(numbers) == 4

    in_threads(2, change_or_read)


def test_a_report_counts_every_call():
    a, integers, rounds = np.eye(2), np.eye(2, dtype=int), 3000

    def multiply(rng):
        for _ in range(rounds):
            a @ a, a.dot(a), integers @ integers

    with la.accelerate() as report:
        in_threads(THREADS, multiply)
    assert [entry.calls for entry in report.entries] == [THREADS * rounds] * 3


@in_new_process
def test_all_threads_switch_acceleration_from_the_first_time_on():
    a = conditioned(np.random.default_rng(0), (4, 4), float)
    functions = [np.linalg.inv, np.linalg.svdvals, scipy.linalg.inv, a.dot, partial(np.matmul, a)]
    expected = [function(a) for function in functions]

    def compute():
        for function, result in zip(functions, expected, strict=True):
            assert_allclose(function(a), result, atol=1e-13)

    def switch(rng):
        for _ in range(40):
            with la.accelerate(["numpy", "canonical"][rng.integers(2)]) as report:
                compute()
            assert sum(entry.calls for entry in report.entries if entry.taken) >= len(functions)
            compute()

    in_threads(THREADS, switch)
    for function, result in zip(functions, expected, strict=True):  # the originals are back
        assert_array_equal(function(a), result)


def test_gradients_with_own_tapes_and_with_one_pullback(rng):
    """The constant is large enough for its copies to be shared, and the tie needs a replay."""
    constant, points = general(rng, (600, 3), float), [np.eye(3), *conditioned(rng, (3, 3, 3), "d")]

    def loss(x):
        values, vectors = ag.eigh(x @ x.T)
        root = ag.einsum("ij,j,kj", vectors, ag.sqrt(values), vectors)
        return ag.sum(ag.sin(constant @ root) * (constant @ ag.inv(x)))

    expected = [ag.grad(loss)(x) for x in points]
    pullbacks = [ag.vjp(loss, x)[1] for x in points]

    def differentiate(rng):
        for index in rng.integers(len(points), size=10):
            assert_array_equal(ag.grad(loss)(points[index]), expected[index])
            assert_array_equal(pullbacks[index](1.0)[0], expected[index])

    in_threads(THREADS, differentiate)


def test_views_that_threads_take_together_all_notice_a_write():
    def loss(x):
        copies = [x * 1.0 for _ in range(500)]
        with ThreadPoolExecutor(THREADS) as pool:
            views = list(pool.map(lambda _: [copy.T for copy in copies], range(THREADS)))
        for copy, *its_views in zip(copies, *views, strict=True):
            copy += 1
            for view in its_views:
                with pytest.raises(TypeError, match="changed a view"):
                    view + 1
        return ag.sum(copies[0])

    assert_array_equal(ag.grad(loss)(np.eye(2)), np.ones((2, 2)))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    "name", ["lu_factor", "cholesky", "qr", "inv", "solve", "eigh", "svd", "lstsq"]
)
def test_the_pool_shares_one_factorisation(name, dtype, rng):
    """Panels and reductions go to whichever thread comes first, which must not change a bit."""
    operation = BY_NAME[name]
    operands = operation.draw(rng, dtype, (170, 165, 70))
    la.set_num_threads(3)
    with tuned("threaded"):
        assert la.explain(getattr(la, name), *operands).threads == 3
        first, *others = (operation.call(la, operands) for _ in range(4))
    operation.check_residuals(first, operands)
    for result in others:
        assert_identical(result, first)
