"""Decorators and assertions that the host tests share."""

import contextlib
import ctypes
import functools
import os
import platform
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from matrices import FLOATS
from operations import OPERATIONS, parts

import pyblasops
from pyblasops._platform import limits

TESTS = Path(__file__).parent
ISAS = ["baseline", "avx2", "avx512"]
ROUTES = {
    "default": {},
    "kernels": {"kernels": "always"},
    "lapack": {"kernels": "never", "own_gemm": "never"},
    "blocked": {"kernels": "never", "own_gemm": "never", "block": 4},
    "threaded": {"parallel_ns": 0},
    "threaded-blocks": {"kernels": "never", "own_gemm": "always", "parallel_ns": 0, "block": 4},
}

ON_ARM = platform.machine() in ("aarch64", "arm64")
BLAS = pyblasops.show_config(mode="dicts")["blas"]
# For `run_python`: an environment that sets no number of threads.
UNLIMITED = dict.fromkeys(name for name in os.environ if name.endswith("_THREADS"))

each_float = pytest.mark.parametrize("dtype", FLOATS)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
with_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
with_mallinfo = pytest.mark.skipif(
    sys.platform != "linux" or not hasattr(ctypes.CDLL(None), "mallinfo2"),
    reason="needs glibc 2.33",
)
with_two_cores = pytest.mark.skipif(
    min(os.cpu_count(), limits.cpu_quota() or 2) < 2, reason="needs two cores"
)
ignoring_condition = pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")


def each(operations=OPERATIONS, where=lambda operation: True):
    """Runs a test for each of the operations for which `where` holds."""
    return pytest.mark.parametrize("operation", list(filter(where, operations)), ids=repr)


@contextlib.contextmanager
def tuned(route="default", isa=None):
    """Moves the crossovers as `ROUTES[route]` says, and chooses the kernels of `isa`."""
    from pyblasops._tuning import settings as tuning

    config = pyblasops.show_config(mode="dicts")
    if isa and isa not in config["available_isas"]:
        pytest.skip(f"this CPU has no {isa}")
    tuning.use_isa(isa or config["isa"])
    try:
        with tuning.override(**ROUTES[route]):
            yield
    finally:
        tuning.use_isa(config["isa"])


def assert_identical(result, expected):
    for ours, theirs in zip(parts(result), parts(expected), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def run_python(*arguments, cwd=TESTS, **environment):
    """The output of a new interpreter, which must succeed. None removes a variable."""
    variables = {k: v for k, v in (os.environ | environment).items() if v is not None}
    command = [sys.executable, "-X", "faulthandler", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout[-500:]}\n{done.stderr}"
    return done.stdout


def code_to_import(module):
    """The start of a line for `run_python`, which imports a test module from its folder."""
    folder = str(Path(sys.modules[module].__file__).parent)
    return f"import sys; sys.path.insert(0, {folder!r}); import {module}; "


def code_to_run(test, **parameters):
    """A line for `run_python` that runs the body of a test marked `in_new_process`."""
    module = test.__module__
    return code_to_import(module) + f"{module}.{test.__name__}.__wrapped__(**{parameters})"


def in_new_process(test):
    """For a test that may crash, hang or alter its process. Its parameters must be literals."""

    @functools.wraps(test)
    def run(**parameters):
        run_python("-c", code_to_run(test, **parameters))

    return run


def allocated_by(call, own_gemm="never"):
    """The peak bytes of arrays that a call makes beyond its result, and its bytes of scratch.

    Any gemm packs into a buffer of fixed size, which would hide a copy. The BLAS's is not counted.
    """
    from pyblasops._core import scratch
    from pyblasops._tuning import settings as tuning

    before = scratch.bytes_requested()
    tracemalloc.start()
    try:
        with tuning.override(own_gemm=own_gemm):
            result = call()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    del result
    return peak - kept + scratch.bytes_requested() - before


def memory_in_use(with_spares=False):
    """The bytes that malloc has given out."""
    from pyblasops._core import scratch

    if not with_spares:
        scratch.drop_spares()

    class Usage(ctypes.Structure):
        _fields_ = (("counts", ctypes.c_size_t * 10),)

    library = ctypes.CDLL(None)
    library.mallinfo2.restype = Usage
    counts = library.mallinfo2().counts
    mapped, in_arenas = counts[4], counts[7]
    return mapped + in_arenas


def thread_count():
    """Of this process, on Linux."""
    return len(os.listdir("/proc/self/task"))


def blas_threads():
    pools = threadpoolctl.threadpool_info()
    return {pool["filepath"]: pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}


def in_threads(count, work):
    """Calls `work(rng)` in so many threads, which start together."""
    barrier = threading.Barrier(count)

    def start(seed):
        barrier.wait()
        work(np.random.default_rng(seed))

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(start, range(count)))


@contextlib.contextmanager
def meanwhile(action):
    """Repeats `action` in another thread for as long as the block runs."""
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.0005):
            action()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()
