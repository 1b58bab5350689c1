"""Whichever BLAS SciPy has: it is held, its limits are ours, and nothing hangs.

tox's `blas-*` environments run these on each of conda-forge's builds.
"""

import ctypes
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from support import (
    BLAS,
    UNLIMITED,
    blas_threads,
    code_to_run,
    in_new_process,
    linux_only,
    run_python,
    thread_count,
    tuned,
    with_two_cores,
)
from threadpoolctl import ThreadpoolController, threadpool_limits

import pyblasops
from pyblasops import explain, get_num_threads, matmul
from pyblasops._platform import blas_library, limits

PRINT_COUNT = "import pyblasops; print(pyblasops.get_num_threads())"
IS_OPENMP_OPENBLAS = (BLAS["name"], BLAS.get("threading_layer")) == ("openblas", "openmp")


def test_the_blas_found_is_scipys():
    """tox names the one that it installed. PyPI's NumPy brings another beside it."""
    found = f"{BLAS['name']}-{BLAS.get('threading_layer')}"
    assert found.startswith(os.environ.get("EXPECTED_BLAS", ""))
    assert "numpy" not in Path(BLAS.get("filepath", "")).parent.name
    if scipy.show_config("dicts")["Build Dependencies"]["blas"]["name"] == "scipy-openblas":
        assert found == "openblas-pthreads"


@with_two_cores
def test_the_pool_is_used_by_default():
    code = """
import numpy as np, pyblasops as la
a, small = np.ones((1000, 1000)), np.ones((1000, 1000), np.int8)
for call in [
    (la.matmul, a, a), (la.matmul, small, small), (la.matmul, np.ones((10**6, 3)), np.eye(3)),
    (la.cholesky, a), (la.eigh, a), (la.svd, a.reshape(100, 100, 100)),
]:
    assert la.explain(*call).threads > 1, call[0]
"""
    run_python("-c", code, **UNLIMITED)


def test_the_variable_of_this_blas_is_a_limit():
    is_apples = BLAS["name"] in ("accelerate", "unknown")
    name = "VECLIB_MAXIMUM" if is_apples else f"{BLAS['name'].upper()}_NUM"
    assert int(run_python("-c", PRINT_COUNT, **UNLIMITED | {f"{name}_THREADS": "1"})) == 1


@pytest.mark.parametrize("user_api", [None, "blas"])
def test_threadpool_limits_last_for_their_block(user_api):
    a, before = np.ones((500, 500)), (get_num_threads(), blas_threads())
    with threadpool_limits(1, user_api):
        assert explain(matmul, a, a).threads == 1
        assert np.all(matmul(a, a) == 500)
        assert get_num_threads() == 1
    assert (get_num_threads(), blas_threads()) == before


@pytest.mark.parametrize("function", ["inv", "eigh"])
@in_new_process
def test_limits_that_begin_or_end_during_a_call_in_another_thread(function):
    early_controller = ThreadpoolController()
    a = np.random.default_rng(0).standard_normal((900, 900))
    before, started = (get_num_threads(), blas_threads()), threading.Event()

    def call():
        started.set()
        getattr(pyblasops, function)(a)

    def start_call():
        started.clear()
        running = pool.submit(call)
        started.wait()  # this thread continues when the call lets go of the GIL
        threading.Event().wait(0.002)
        return running

    with ThreadPoolExecutor(1) as pool:
        for limit in [early_controller.limit, threadpool_limits] * 2:
            running = start_call()
            with limit(limits=1):
                running.result()
                assert get_num_threads() == 1
            assert (get_num_threads(), blas_threads()) == before
            with limit(limits=1):
                running = start_call()
            running.result()
            assert (get_num_threads(), blas_threads()) == before


@in_new_process
def test_numpy_runs_under_a_limit_after_our_calls():
    a = np.eye(600)
    pyblasops.inv(a)
    pyblasops.eigh(a)
    with threadpool_limits(1):
        np.testing.assert_array_equal(a @ a, a)


@pytest.mark.skipif(not IS_OPENMP_OPENBLAS, reason="needs OpenBLAS on OpenMP")
@in_new_process
def test_our_calls_finish_after_another_library_has_set_the_count():
    library, a = ctypes.CDLL(BLAS["filepath"]), np.eye(600)
    library.openblas_set_num_threads(2)
    with tuned("lapack"):
        np.testing.assert_array_equal(matmul(a, a), a)
        np.testing.assert_array_equal(pyblasops.eigh(a).eigenvalues, 1)
    assert library.openblas_get_num_threads() == 2


@linux_only
@in_new_process
def test_workers_start_no_threads_of_the_blas():
    a = np.broadcast_to(np.eye(250), (12, 250, 250)).copy()
    pyblasops.set_num_threads(3)
    before = thread_count()
    with tuned("lapack"):
        matmul(a, a)
        pyblasops.svd(a)
        pyblasops.cholesky(np.eye(1000))
    assert thread_count() == before + 2


@pytest.mark.skipif(BLAS["name"] != "mkl", reason="needs MKL")
@in_new_process
def test_a_thread_still_follows_the_global_count_of_mkl_after_a_call():
    pyblasops.inv(np.eye(300))
    ctypes.CDLL(BLAS["filepath"]).MKL_Set_Num_Threads(1)
    assert get_num_threads() == 1


def link_scipy_to_stand_in(path, source="flexiblas.c"):
    """Code after which SciPy seems to be linked to `source`, compiled as `library`."""
    source = Path(__file__).with_name(source)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source], check=True)
    return f"""
import ctypes, numpy, scipy.linalg.cython_blas, threadpoolctl
scipy.linalg.cython_blas.__file__ = {str(path)!r}
library = ctypes.CDLL(scipy.linalg.cython_blas.__file__)
"""


@linux_only
@pytest.mark.skipif(
    BLAS["name"] != "mkl" and not IS_OPENMP_OPENBLAS, reason="needs a count for each thread"
)
def test_the_backend_of_flexiblas_is_held_in_each_worker(tmp_path):
    code = link_scipy_to_stand_in(tmp_path / "libflexiblas.so.3")
    code += code_to_run(test_workers_start_no_threads_of_the_blas)
    run_python("-c", code, **UNLIMITED, BACKEND=BLAS["name"].upper())


@linux_only
@with_two_cores
@pytest.mark.parametrize(
    ("file", "backend", "name", "threads"),
    [
        ("libflexiblas.so.3", "SOME-THREADED-BLAS", "flexiblas", 2),
        ("libflexiblas.so.3", "NETLIB", "flexiblas", 1),
        ("libunheardof.so", "", "unknown", 1),
    ],
)
def test_a_stand_in_for_another_blas(file, backend, name, threads, tmp_path):
    code = f"""{link_scipy_to_stand_in(tmp_path / file)}
library.flexiblas_set_num_threads({threads})
import pyblasops as la
assert la.show_config("dicts")["blas"]["name"] == {name!r}
before = la.get_num_threads()
assert before > 1
assert (la.inv(numpy.eye(100)) == numpy.eye(100)).all()
assert ctypes.c_int.in_dll(library, "least_threads").value == 1
assert library.flexiblas_get_num_threads() == {threads}
with threadpoolctl.threadpool_limits(1):
    assert la.get_num_threads() == 1
assert la.get_num_threads() == before
"""
    run_python("-c", code, **UNLIMITED, BACKEND=backend)


@linux_only
@with_two_cores
def test_a_stand_in_for_accelerate(tmp_path):
    code = f"""{link_scipy_to_stand_in(tmp_path / "libBLAS.so", "accelerate.c")}
import pyblasops as la
MULTI_THREADED, SINGLE_THREADED = 0, 1
assert la.show_config("dicts")["blas"]["name"] == "accelerate"
before = la.get_num_threads()
assert before > 1
made_serial = ctypes.c_int.in_dll(library, "threads_made_serial")
while made_serial.value < 2:  # the caller, and a worker once it has come in time for a tile
    assert (la.inv(numpy.tile(numpy.eye(100), (50, 1, 1))) == numpy.eye(100)).all()
    assert library.BLASGetThreading() == MULTI_THREADED
with threadpoolctl.threadpool_limits(1):
    assert la.get_num_threads() == 1
assert la.get_num_threads() == before
library.BLASSetThreading(SINGLE_THREADED)
la.inv(numpy.eye(100))
assert (la.get_num_threads(), library.BLASGetThreading()) == (1, SINGLE_THREADED)
"""
    run_python("-c", code, **UNLIMITED)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["site/numpy.libs/a.dll", "env/bin/b.dll", "site/scipy.libs/c.dll"], ["c.dll"]),
        (["site/numpy.libs/a.dll", "env/bin/b.dll"], ["b.dll"]),
        (["site/numpy.libs/a.dll"], []),
    ],
)
def test_the_blas_that_is_taken_for_scipys_on_windows(files, expected):
    found = blas_library.linked_by_folder([SimpleNamespace(filepath=file) for file in files])
    assert [Path(library.filepath).name for library in found] == expected


def version_1(folder, quota, period=100000):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": period}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "30000 10000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "800000 100000"}, 4),
        ("0::/a", {"other/cpu.max": "100000 100000"}, None),
        ("3:cpuset:/\n2:cpu,cpuacct:/job\n0::/", version_1("cpu/job", 250000), 3),
        ("2:cpu,cpuacct:/docker/1f", version_1("cpu", 100000, 50000), 2),
        ("2:cpu:/", version_1("cpu", -1), None),
        (None, {}, None),
    ],
)
def test_cpu_quotas(membership, files, expected, tmp_path, monkeypatch):
    for name, content in (files | ({"membership": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(limits, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    assert limits.cpu_quota() == expected


@pytest.mark.parametrize(("chosen", "expected"), [(None, 1), ("3", 3)])
def test_the_default_count_follows_the_quota(chosen, expected):
    code = f"""
from pathlib import Path
from unittest import mock
import scipy.linalg
files = {{"/proc/self/cgroup": b"0::/", "/sys/fs/cgroup/cpu.max": b"100000 100000"}}
with mock.patch.object(Path, "read_bytes", lambda path: files[path.as_posix()]):
    {PRINT_COUNT}
"""
    assert int(run_python("-c", code, **UNLIMITED | {"PYBLASOPS_NUM_THREADS": chosen})) == expected
