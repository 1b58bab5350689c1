"""Worker processes do not oversubscribe the cores.

examples/cluster.py shows the same for Dask.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from support import in_new_process, linux_only, thread_count
from threadpoolctl import threadpool_limits

import pyblasops


def limit_to(limit, count):
    limit(count)  # once this module has loaded the BLAS, which threadpoolctl must find


def threads_started():
    """By a call that would use every core."""
    before = thread_count()
    assert np.all(pyblasops.det(np.tile(2 * np.eye(3), (200000, 1, 1))) == 8)
    return thread_count() - before


@linux_only
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@in_new_process
def test_multiprocessing_workers_keep_to_their_limit(method):
    threads_started()
    context = multiprocessing.get_context(method)
    for limit, count in [(threadpool_limits, 1), (pyblasops.set_num_threads, 3)]:
        with ProcessPoolExecutor(1, context, limit_to, (limit, count)) as pool:
            assert pool.submit(threads_started).result() == count - 1


@linux_only
def test_joblib_workers_get_their_share_of_the_cores():
    joblib = pytest.importorskip("joblib")
    workers = max(joblib.cpu_count(), 2)
    calls = [joblib.delayed(pyblasops.get_num_threads)() for _ in range(workers)]
    assert joblib.Parallel(workers)(calls) == [1] * workers
