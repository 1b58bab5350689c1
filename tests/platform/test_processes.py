"""Import, fork, spawn, Ctrl-C and exit."""

import multiprocessing
import signal
import threading
import time
import warnings

import numpy as np
import pytest
from support import blas_threads, in_new_process, linux_only, meanwhile, run_python, with_fork

import pyblasops


def threaded_work():
    identity = np.eye(300)
    np.testing.assert_array_equal(pyblasops.inv(identity), identity)
    np.testing.assert_array_equal(pyblasops.matmul(identity, 2 * identity), 2 * identity)
    assert np.all(pyblasops.det(np.tile(2 * np.eye(3), (50000, 1, 1))) == 8)


def threaded_work_with(blas_setting):
    assert blas_threads() == blas_setting
    threaded_work()


def run_child(method, *arguments):
    child = multiprocessing.get_context(method).Process(target=threaded_work_with, args=arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # for forking beside threads
        child.start()
    child.join(60)
    status = child.exitcode
    child.kill()
    assert status == 0


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
@in_new_process
def test_a_child_after_threaded_calls(method):
    pyblasops.set_num_threads(4)
    threaded_work()
    run_child(method, blas_threads())
    threaded_work()


@with_fork
@pytest.mark.parametrize("function", ["matmul", "inv", "svd"])
@in_new_process
def test_fork_while_another_thread_is_in_a_call(function):
    pyblasops.set_num_threads(4)
    a, setting = np.random.default_rng(0).standard_normal((300, 300)), blas_threads()
    with meanwhile(lambda: getattr(pyblasops, function)(*[a, a][: 1 + (function == "matmul")])):
        for _ in range(8):
            run_child("fork", setting)
    threaded_work()


def assert_ctrl_c_stops(function, *operands):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    setting, sent = blas_threads(), []

    def interrupt():
        sent.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    pyblasops.set_num_threads(2)
    threading.Timer(0.3, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        getattr(pyblasops, function)(*operands)
    # Processor time, unlike the clock, does not depend on what else the machine is doing.
    assert time.process_time() - sent[0] < 2 * 1.0
    threaded_work_with(setting)


@pytest.mark.parametrize(
    ("function", "side", "count"),
    [("svdvals", 16, 10**7), ("svdvals", 200, 10**5), ("det", 40, 10**8), ("vecdot", 10**6, 10**6)],
)
@in_new_process
def test_ctrl_c_stops_a_long_stack(function, side, count):
    """The stack is a sliding window, so that it is long, distinct and takes little memory."""
    core = (side,) if function == "vecdot" else (side, side)
    values = np.zeros(count + np.prod(core))
    values[: 10**7] = np.random.default_rng(0).standard_normal(values[: 10**7].shape)
    stack = np.lib.stride_tricks.sliding_window_view(values, np.prod(core))[:count]
    operands = [stack.reshape(count, *core)] * (1 + (function == "vecdot"))
    assert_ctrl_c_stops(function, *operands)


@pytest.mark.parametrize(
    ("function", "shapes", "dtype"),
    [
        ("matmul", [(3000, 16, 2000), (2000, 2000)], "float64"),
        ("matmul", [(3000, 3000), (30000, 3000, 1)], "float64"),
        ("matmul", [(2, 1500, 8, 2000), (2, 1, 2000, 2000)], "complex128"),
        ("matmul", [(3000, 16, 2000), (2000, 2000)], "float16"),
        ("matvec", [(3000, 3000), (30000, 3000)], "float64"),
        ("vecdot", [(2000, 1, 8000), (12000, 8000)], "float64"),
        ("dot", [(100, 20, 8000), (12000, 8000, 1)], "float64"),
        ("tensordot", [(3000, 16, 50, 40), (50, 40, 2000)], "float64"),
        ("bilinear", [(30000, 300), (30000, 300), (300, 300, 300)], "float64"),
    ],
    ids=str,
)
@in_new_process
def test_ctrl_c_stops_a_stack_that_is_folded_into_one_product(function, shapes, dtype):
    """Zeros that are only read take no memory."""
    assert_ctrl_c_stops(function, *(np.zeros(shape, dtype) for shape in shapes))


@in_new_process
def test_ctrl_c_stops_a_stack_of_vectors_that_share_a_matrix():
    assert_ctrl_c_stops("solve", np.eye(2000), np.zeros((60000, 2000, 1)))


@pytest.mark.parametrize("shape", [(20000, 8, 8), (400, 400)], ids=str)
def test_exit_with_work_in_flight(shape):
    code = f"""
import threading, time, numpy, pyblasops
pyblasops.set_num_threads(4)
a, started = numpy.random.default_rng(0).standard_normal({shape}), threading.Event()
def work():
    while True:
        pyblasops.matmul(a, a)
        started.set()
        pyblasops.svd(a)
threading.Thread(target=work, daemon=True).start()
started.wait()
time.sleep(0.005)
print("leaving")
"""
    assert run_python("-c", code).strip() == "leaving"


@linux_only
def test_import_and_small_calls_start_no_thread_and_load_no_extra():
    code = """
import os, sys, numpy, scipy.linalg.cython_blas
before = os.listdir("/proc/self/task")
import pyblasops
pyblasops.inv(pyblasops.matmul(numpy.eye(3), numpy.eye(3)))
assert os.listdir("/proc/self/task") == before
print(*{"numba", "cupy", "torch"} & set(sys.modules))
"""
    assert run_python("-c", code).strip() == ""


def test_show_config(capsys):
    config = pyblasops.show_config(mode="dicts")
    assert config["version"] == pyblasops.__version__
    assert {"baseline", config["isa"]} <= set(config["available_isas"])
    assert isinstance(config["blas"], dict)
    assert pyblasops.show_config() is None
    assert config["isa"] in capsys.readouterr().out
    with pytest.raises(ValueError, match="mode"):
        pyblasops.show_config(mode="table")


def test_the_environment_forces_an_instruction_set():
    code = "import pyblasops; print(pyblasops.show_config('dicts')['isa'])"
    for isa in pyblasops.show_config(mode="dicts")["available_isas"]:
        assert run_python("-c", code, PYBLASOPS_ISA=isa).strip() == isa
    with pytest.raises(AssertionError, match="PYBLASOPS_ISA"):
        run_python("-c", code, PYBLASOPS_ISA="mmx")
