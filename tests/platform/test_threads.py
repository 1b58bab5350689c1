"""Thread settings, concurrent callers, and the state that a call must leave as it found it."""

import contextlib
import ctypes
import os
import platform
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from layouts import BLAS_LAYOUTS
from matrices import FLOATS, conditioned, general
from operations import BY_NAME, PLAIN
from support import UNLIMITED, blas_threads, each, in_new_process, in_threads, meanwhile, run_python

import pyblasops


@pytest.fixture(autouse=True)
def default_threads_afterwards():
    yield
    pyblasops.set_num_threads(None)


def test_set_num_threads():
    default, a = pyblasops.get_num_threads(), np.zeros((1000, 1000))
    for count in (1, 3, np.int64(2)):
        pyblasops.set_num_threads(count)
        assert pyblasops.get_num_threads() == pyblasops.show_config("dicts")["threads"] == count
        assert pyblasops.explain(pyblasops.matmul, a, a).threads == count
        assert pyblasops.explain(pyblasops.matmul, a[:3, :3], a[:3, :3]).threads == 1
    pyblasops.set_num_threads(None)
    assert pyblasops.get_num_threads() == default


@pytest.mark.parametrize(
    ("count", "kind"), [(0, ValueError), (-1, ValueError), (1.5, TypeError), ("2", TypeError)]
)
def test_bad_thread_counts_are_refused(count, kind):
    before = pyblasops.get_num_threads()
    with pytest.raises(kind, match="set_num_threads"):
        pyblasops.set_num_threads(count)
    assert pyblasops.get_num_threads() == before


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OPENBLAS_NUM_THREADS": "1"}, 1),
        ({"PYBLASOPS_NUM_THREADS": "3", "OMP_NUM_THREADS": "1"}, 3),
    ],
)
def test_the_default_count_follows_the_environment(variables, expected):
    code = "import pyblasops; print(pyblasops.get_num_threads())"
    assert int(run_python("-c", code, **UNLIMITED | variables)) == expected


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no affinity")
def test_the_default_count_follows_the_affinity():
    if sys.platform == "win32":
        code = "from ctypes import *; windll.kernel32.SetProcessAffinityMask(c_void_p(-1), 1); "
    else:
        code = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]); "
    code += "import pyblasops; print(pyblasops.get_num_threads())"
    assert int(run_python("-c", code, **UNLIMITED)) == 1


def test_the_default_count_follows_threadpoolctl():
    code = "import pyblasops, threadpoolctl\nwith threadpoolctl.threadpool_limits(1):\n"
    code += "    print(pyblasops.get_num_threads())"
    assert int(run_python("-c", code, **UNLIMITED)) == 1


@each(PLAIN)
def test_more_threads_than_cores(operation, rng):
    pyblasops.set_num_threads(7)
    for size, batch in [(3, (3001,)), (20, (45,)), ((70, 190, 67), ())]:
        if operation.function == "det":
            size = np.minimum(size, 60)
        operands = operation.draw(rng, "float64", size, batch)
        operation.check_residuals(operation.call(pyblasops, operands), operands)


@in_new_process
def test_eight_threads_multiply_with_the_blas_on_eight():
    def multiply(rng):
        a, b = (rng.integers(-9, 9, (300, 300)) for _ in range(2))
        expected = np.einsum("ik,kj->ij", a, b)  # exact, and without a BLAS
        layouts = list(BLAS_LAYOUTS.values())
        for _ in range(12):
            operands = [rng.choice(layouts).of(x.astype(float)) for x in (a, b)]
            np.testing.assert_array_equal(pyblasops.matmul(*operands), expected)

    with threadpoolctl.threadpool_limits(8):
        pyblasops.set_num_threads(8)
        before = blas_threads()
        in_threads(8, multiply)
        assert blas_threads() == before


@in_new_process
def test_mixed_calls_while_the_settings_change():
    rng, problems, results = np.random.default_rng(0), [], []
    for operation in PLAIN:
        for size, batch in [(3, ()), (4, (700,)), ((90, 70, 20), (2,))]:
            problems.append((operation, operation.draw(rng, "float64", size, batch)))

    def call_some(rng):
        for index in rng.permutation(len(problems))[:30]:
            operation, operands = problems[index]
            results.append((operation, operation.call(pyblasops, operands), operands))

    controller, before = threadpoolctl.ThreadpoolController(), blas_threads()

    # OpenBLAS 0.3.28 crashes, under SciPy's own calls too, with more threads than it started with.
    most = max(before.values()) if controller.select(version="0.3.28").info() else 4

    def change_settings():
        pyblasops.set_num_threads([None, 1, 2, 9][rng.integers(4)])
        controller.limit(limits=min(int(rng.integers(2, 5)), most))

    with controller.limit(limits=None), meanwhile(change_settings):
        in_threads(6, call_some)
    pyblasops.inv(np.eye(300))
    assert blas_threads() == before
    for operation, result, operands in results:
        operation.check_residuals(result, operands)


@each(PLAIN)
def test_the_blas_setting_survives_calls_and_failures(operation, rng):
    operands = operation.draw(rng, "float64", (130, 130, 9))
    spoilt = [np.full_like(operands[0], np.nan), *operands[1:]]
    with threadpoolctl.threadpool_limits(3):
        before = blas_threads()
        operation.call(pyblasops, operands)
        with contextlib.suppress(np.linalg.LinAlgError):
            operation.call(pyblasops, spoilt)
        assert blas_threads() == before


@each(PLAIN)
def test_the_floating_point_mode_is_left_alone(operation, route, rng):
    with np.errstate(all="raise"):
        for dtype in FLOATS:
            operation.call(pyblasops, operation.draw(rng, dtype, 5, (9,)))
    tiny, ulp = float(np.finfo(float).tiny), float(np.finfo(float).eps)
    assert (tiny / 4) * 4 == tiny, "subnormal numbers are flushed"
    assert (1 + ulp / 4, 1 - ulp / 8) == (1, 1), "rounding is not to nearest"


def toggle_floating_point_mode(name):
    flushes = name == "flush-to-zero"
    if sys.platform == "win32":
        control, bits = ctypes.CDLL("ucrtbase")._controlfp, 0x1000000 if flushes else 0x200
        control(control(0, 0) ^ bits, bits)
        return
    library, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    library.fegetenv(mode)
    if platform.machine() == "aarch64":
        mode[0] ^= 1 << 24 if flushes else 1 << 22  # FPCR is the first word of glibc's fenv_t
    else:
        mode[-1] ^= 0x8040 if flushes else 0x4000  # and MXCSR the last
    library.fesetenv(mode)


@pytest.mark.skipif(sys.platform == "darwin", reason="knows the bits for Linux and Windows")
@pytest.mark.parametrize("mode", ["flush-to-zero", "round-upward"])
@in_new_process
def test_workers_take_the_callers_floating_point_mode(mode):
    a = 1e-155 * np.random.default_rng(0).standard_normal((60000, 4, 4))
    b = a[::-1].copy()

    def product_on(threads):
        pyblasops.set_num_threads(threads)
        return pyblasops.matmul(a, b).tobytes()

    modes = [product_on(4)]  # which starts the workers
    for _ in range(2):
        toggle_floating_point_mode(mode)
        modes.append(product_on(1))
        assert all(product_on(4) == modes[-1] for _ in range(10))
    assert modes[0] == modes[2] != modes[1]


def test_a_long_call_releases_the_gil(rng):
    """Another thread sees `out` half written, which it could not if the call held the GIL."""
    a = np.broadcast_to(conditioned(rng, (100, 100), float), (200, 100, 100)).copy()
    out, seen = np.zeros_like(a), threading.Event()

    def look():
        if 0 < np.count_nonzero(out[:, 0, 0].tolist()) < len(out):
            seen.set()

    with meanwhile(look):
        for _ in range(50):
            pyblasops.inv(a, out=out)
            if seen.is_set():
                return
            out[:, 0, 0] = 0
    pytest.fail("no other thread ran during a call")


@in_new_process
def test_a_thread_with_a_small_stack():
    rng, results = np.random.default_rng(0), []
    problems = [
        (operation, operation.draw(rng, dtype, side, batch))
        for operation in PLAIN
        for dtype in ("float32", "complex128")
        for side, batch in [(4, (17,)), (16, (17,)), (32, (9,)), (32, ()), (64, (3,)), (150, ())]
        if (operation.function, side) not in [("bilinear", 150), ("det", 150)]
    ]
    a = general(rng, (200, 200), "int8")

    def call_all():
        results.extend(operation.call(pyblasops, operands) for operation, operands in problems)
        results.append(pyblasops.matmul(a, a))

    threading.stack_size(256 << 10)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(call_all).result()
    np.testing.assert_array_equal(results.pop(), a.astype(float) @ a)
    for (operation, operands), result in zip(problems, results, strict=True):
        operation.check_residuals(result, operands)


def test_a_loop_that_alternates_with_numpy(rng):
    a = general(rng, (200, 200), float)
    for _ in range(5):
        square = a @ a
        BY_NAME["matmul"].check(pyblasops.matmul(square, a), [square, a])
