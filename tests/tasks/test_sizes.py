"""Lengths and strides beyond 32 bits, and problems that memory or LAPACK cannot hold."""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

import numpy as np
import pages
import pytest
from numpy.lib.stride_tricks import as_strided
from operations import BY_NAME, PLAIN, VIEWS, mapped, parts
from support import (
    ROUTES,
    blas_threads,
    in_new_process,
    linux_only,
    memory_in_use,
    tuned,
    with_mallinfo,
)

import pyblasops

BEYOND = 2**31 + 5


def untouched(count, dtype):
    return pages.allowed(pages.forbidden(count, dtype))


@contextlib.contextmanager
def address_space_for(extra):
    """As `ulimit -v`, with room for `extra` more bytes."""
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGESIZE")
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + extra, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@in_new_process
def test_vectors_longer_than_32_bits_can_count():
    x = untouched(BEYOND, "float32")
    x[[0, 2**31 - 1, -1]] = 1, 2, 3
    with address_space_for(1 << 30) if sys.platform == "linux" else contextlib.nullcontext():
        assert pyblasops.dot(x, x) == 14
        assert pyblasops.matmul(np.broadcast_to(x, (2, BEYOND)), x).tolist() == [14, 14]


@in_new_process
def test_a_stack_of_more_elements_than_32_bits_can_count():
    stack = untouched((2**23 + 3) * 256, "float32").reshape(-1, 16, 16)
    stack[[0, -1]] = 2 * np.eye(16)
    result = pyblasops.vecdot(stack.reshape(-1, 256), stack.reshape(-1, 256))
    assert np.flatnonzero(result).tolist() == [0, len(stack) - 1]
    result = pyblasops.det(stack[:, :3, :3])
    assert result[0] == result[-1] == 8 and np.count_nonzero(result) == 2


@pytest.mark.parametrize("axis", [0, -2, -1])
@in_new_process
def test_strides_beyond_32_bits(axis):
    rng = np.random.default_rng(0)

    def spread(array):
        if array.ndim < max(-axis, 1):
            return array
        moved = np.moveaxis(array, axis, 0).copy()
        memory = pages.forbidden(len(moved) * BEYOND, array.dtype)
        for row in memory.reshape(-1, BEYOND):
            pages.allowed(row[: moved[0].size])
        view = as_strided(memory, moved.shape, (BEYOND * array.itemsize, *moved.strides[1:]))
        view[...] = moved
        return np.moveaxis(view, 0, axis)

    for operation in [*PLAIN, BY_NAME["matmul-vector"], BY_NAME["matmul-row"]]:
        for route, batch in zip(ROUTES, [(9,), (), (), (2,), (9,), ()], strict=True):
            operands = operation.draw(rng, "float32", (5, 6, 7), batch)
            out = (
                {"out": spread(np.zeros_like(operation.expected(operands)))}
                if operation.takes_out
                else {}
            )
            with tuned(route):
                result = operation.call(pyblasops, list(map(spread, operands)), **out)
            operation.check_residuals(result, operands)


@linux_only
@in_new_process
def test_a_broadcast_result_that_memory_cannot_hold():
    rng = np.random.default_rng(0)
    for operation in (operation for operation in PLAIN if operation.function not in VIEWS):
        for batch in [(2**36,), (2**28, 2**27)] if operation.stacks else ():
            pairs = zip(operation.operands, operation.draw(rng, size=2), strict=True)
            operands = [np.broadcast_to(x, batch * o.batched + x.shape) for o, x in pairs]
            with address_space_for(1 << 30), pytest.raises(MemoryError):
                operation.call(pyblasops, operands)
    column = np.broadcast_to(1.0, (2**40, 1, 1, 1))
    with pytest.raises((MemoryError, ValueError)):  # its size overflows 64 bits
        pyblasops.matmul(column, column[:, 0])


@linux_only
@pytest.mark.parametrize(
    ("name", "size"),
    [("svd", 26754), ("eigh", 32767), ("pinv", 30000), ("inv", 50000), ("qr", (BEYOND, 2, 1))],
)
@in_new_process
def test_a_problem_too_large_for_lapack_or_memory_is_refused(name, size):
    a = np.broadcast_to(1.0, np.broadcast_to(size, 3)[:2])
    with address_space_for(1 << 30), pytest.raises((MemoryError, ValueError)) as caught:
        getattr(pyblasops, name)(a)
    assert not isinstance(caught.value, np.linalg.LinAlgError)


def map_each_large_block():
    """Otherwise malloc reuses freed memory, and a limit on the address space is slow to bite."""
    mmap_threshold = -3
    ctypes.CDLL(None).mallopt(mmap_threshold, 64 << 10)


@with_mallinfo
@pytest.mark.parametrize(("side", "count"), [(4, 60000), (70, 200)])
@in_new_process
def test_workspace_is_per_thread_and_not_per_matrix(side, count):
    map_each_large_block()
    rng = np.random.default_rng(0)
    pyblasops.set_num_threads(1)
    for operation in (operation for operation in PLAIN if operation.is_factorisation):
        single = operation.draw(rng, "float64", side, (1,))
        result_bytes = count * sum(x.nbytes for x in parts(operation.call(pyblasops, single)))
        if operation.function == "cond":  # it is taken from all the singular values
            result_bytes += count * side * single[0].itemsize
        operands = [np.repeat(x, count, axis=0) for x in single]
        with address_space_for(result_bytes + operands[0].nbytes // 4):
            result = operation.call(pyblasops, operands)
        operation.check_residuals(mapped(lambda x: x[-1:], result), single)


@with_mallinfo
@in_new_process
def test_running_out_of_memory_at_any_point():
    """With ever more room, each call raises MemoryError until it gives the right answer."""
    map_each_large_block()
    rng = np.random.default_rng(0)
    pyblasops.set_num_threads(2)
    # OpenBLAS keeps a buffer for each call that overlaps another, and exits if it cannot have one.
    with tuned("lapack"):  # our own gemm would not make it take them
        pyblasops.matmul(np.ones((2500, 2500)), np.ones((2500, 2500)))
    for operation in PLAIN:
        size = (60, 60, 60) if operation.function == "bilinear" else (300, 300, 300)
        operands = [x[..., ::-1].copy()[..., ::-1] for x in operation.draw(rng, "float64", size)]
        operation.call(pyblasops, operands)
        before, setting = memory_in_use(), blas_threads()
        for room in range(0, 64 << 20, 512 << 10):
            with contextlib.suppress(MemoryError), address_space_for(room):
                result = operation.call(pyblasops, operands)
                break
        else:
            pytest.fail(f"{operation} never had enough memory")
        operation.check_residuals(result, operands)
        del result
        assert memory_in_use() - before < operands[0].nbytes + 100_000, operation
        assert blas_threads() == setting
