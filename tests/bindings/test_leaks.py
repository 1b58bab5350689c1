"""Calls, failing ones too, grow neither memory nor reference counts.

PYBLASOPS_LEAK_CALLS sets how often each kind of call is repeated.
"""

import contextlib
import gc
import os
import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pytest
from layouts import LAYOUTS
from operations import PLAIN, parts
from support import each, in_new_process, memory_in_use, tuned, with_mallinfo

import pyblasops

REPEATS = int(os.environ.get("PYBLASOPS_LEAK_CALLS", "100"))


def kinds_of_call(operation, rng, side=3):
    """(operands, keywords) for calls that succeed, convert, warn, fail and are refused."""
    single, stack = (operation.draw(rng, "float64", side, batch) for batch in [(), (5,)])
    first, *rest = stack
    grading = np.geomspace(1, 1e-20, first.shape[-1])
    variants = [first.astype("float32"), first.tolist(), LAYOUTS["swapped"].of(first), 0 * first]
    variants += [np.nan * first, first * grading, first[..., :-1], "text"]
    variants += [first.astype(dtype) for dtype in ("int8", "float16", "object")]
    kinds = [(single, {}), (stack, {}), *(([x, *rest], {}) for x in variants)]
    if operation.takes_errors:
        kinds += [([0 * first, *rest], {"errors": errors}) for errors in ("nan", "wrong")]
    if operation.takes_out:
        out = np.array(operation.call(pyblasops, stack))
        kinds += [(stack, {"out": x}) for x in (out, LAYOUTS["swapped"].of(out), out[None])]
        aliased = [x.copy() for x in stack]
        kinds.append((aliased, {"out": aliased[-1]}))
    return kinds


def repeat(operation, kinds, count):
    explain = partial(pyblasops.explain, getattr(pyblasops, operation.function))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for operands, keywords in kinds:
            for _ in range(count):
                with contextlib.suppress(TypeError, ValueError):
                    operation.call(pyblasops, operands, **keywords)
                    explain(*operation.arguments(operands), **operation.keywords, **keywords)
    gc.collect()
    # The cache of attribute look-ups holds on to a varying number of names.
    (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()


@each(PLAIN)
def test_references_and_python_memory(operation, rng):
    kinds = kinds_of_call(operation, rng)
    held = [x for operands, keywords in kinds for x in (*operands, keywords.get("out"))]
    watched = [x for x in held if isinstance(x, np.ndarray | list)]
    watched += [np.dtype(code) for code in "efdFDbi"]
    repeat(operation, kinds, 3)
    counts = list(map(sys.getrefcount, watched))
    tracemalloc.start()
    try:
        gc.collect()  # which keeps some memory of its own where Python has no GIL
        before = tracemalloc.get_traced_memory()[0]
        repeat(operation, kinds, REPEATS)
        grown = tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()
    assert list(map(sys.getrefcount, watched)) == counts
    assert grown < 6400  # the smallest array, lost in just one kind of call, would be more


@each(PLAIN)
def test_nothing_else_holds_a_result(operation, rng):
    fresh = parts(np.empty(1))
    result = parts(operation.call(pyblasops, operation.draw(rng, batch=(2,))))
    assert set(map(sys.getrefcount, result)) == set(map(sys.getrefcount, fresh))


@with_mallinfo
@pytest.mark.parametrize("route", ["default", "threaded-blocks"])
@in_new_process
def test_scratch_memory(route):
    rng = np.random.default_rng(0)
    for operation in PLAIN:
        kinds = [
            k for k in kinds_of_call(operation, rng, 24) if np.asarray(k[0][0]).dtype != object
        ]
        with tuned(route):
            repeat(operation, kinds, 2)
            before = memory_in_use()
            repeat(operation, kinds, REPEATS // 10)
        assert memory_in_use() - before < 40_000, operation  # ten lost matrices would be more


@with_mallinfo
@in_new_process
def test_scratch_kept_between_calls_is_bounded():
    a = np.zeros((2 * 10**6, 8))
    a[:8] = np.eye(8)
    before = memory_in_use()
    assert np.all(pyblasops.svdvals(a) == 1)
    for side in range(50, 900, 70):
        pyblasops.qr(np.eye(side))
    assert memory_in_use(with_spares=True) - before <= 33 << 20 < a.nbytes
