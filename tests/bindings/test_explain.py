"""`explain`, and the memory that calls are measured to take."""

import dataclasses
import itertools
from functools import partial

import numpy as np
import pytest
from layouts import BLAS_LAYOUTS, LAYOUTS
from matrices import general
from operations import BY_NAME, PLAIN
from support import allocated_by, assert_identical, each, each_float
from threadpoolctl import threadpool_limits

import pyblasops
from pyblasops import explain, matmul

ROUTES = {"empty", "fill", "lanes", "kernel", "tiles", "dots", "gemv", "syrk", "gemm", "int8"}
ROUTES |= {"lapack", "numpy"}
SLACK = 16 << 10  # bytes that do not grow with the operands


def plan_of(operation, operands, **keywords):
    function = getattr(pyblasops, operation.function)
    return explain(function, *operation.arguments(operands), **operation.keywords, **keywords)


@each()
def test_every_call_has_a_plan_and_is_not_made(operation, rng):
    for side, batch in [(3, ()), (3, (40,)), (40, ())]:
        operands = operation.draw(rng, "float64", side, batch)
        out = {"out": np.zeros_like(operation.expected(operands))} if operation.takes_out else {}
        plan = plan_of(operation, operands, **out)
        assert isinstance(plan, pyblasops.Plan)
        assert plan.operation == operation.function and plan.route in ROUTES
        assert 1 <= plan.threads <= pyblasops.get_num_threads()
        assert plan.route in str(plan)
        assert not any(x.any() for x in out.values())
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.route = "other"


def test_explain_refuses_what_the_call_would():
    with pytest.raises(ValueError, match=r"^matmul: "):
        explain(matmul, np.ones((2, 3)), np.ones((2, 3)))
    with pytest.raises(TypeError, match="explain"):
        explain(np.matmul, np.eye(2), np.eye(2))


@each_float
@pytest.mark.parametrize("batch", [(), (2,)], ids=str)
@pytest.mark.parametrize("route", ["default", "lapack"], indirect=True)
def test_operands_that_blas_can_take_are_never_copied(dtype, batch, route, rng):
    a, b = general(rng, (*batch, 150, 170), dtype), general(rng, (*batch, 170, 160), dtype)
    expected = a @ b
    for names in itertools.product(BLAS_LAYOUTS, repeat=2):
        for flags in itertools.product([False, True], repeat=2):
            triples = list(zip(names, flags, (a, b), strict=True))
            operands = [BLAS_LAYOUTS[name].of(x.mT if flag else x) for name, flag, x in triples]
            keywords = {"transpose_a": flags[0], "transpose_b": flags[1]}
            plan = explain(matmul, *operands, **keywords)
            assert plan.copies == {}
            flipped = tuple(("transposed" in name) != flag for name, flag, _ in triples)
            assert (plan.route, plan.transposed) in [("gemm", flipped), ("tiles", ()), ("dots", ())]
            assert plan.route == "gemm" or route == "default"
            assert allocated_by(partial(matmul, *operands, **keywords)) < SLACK
            np.testing.assert_allclose(matmul(*operands, **keywords), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["matmul", "dot", "matvec", "vecdot", "addmm", "addmm-bias"])
@pytest.mark.parametrize("layout", BLAS_LAYOUTS)
def test_products_write_straight_into_out(name, layout, rng):
    operation = BY_NAME[name]
    for size, batch in [(200, ()), (3, (5000,)), (12, (1000,))]:
        operands = [BLAS_LAYOUTS[layout].of(x) for x in operation.draw(rng, "float64", size, batch)]
        out = BLAS_LAYOUTS[layout].of(operation.expected(operands))
        assert plan_of(operation, operands, out=out).copies == {}
        assert allocated_by(partial(operation.call, pyblasops, operands, out=out)) < SLACK


def test_addmm_accumulates_on_a_slice_with_no_temporary(rng):
    x, y = general(rng, (2, 200, 200), "float64")
    total = np.zeros((300, 300))[50:250, 7:207]
    assert explain(pyblasops.addmm, total, x, y, out=total).copies == {}
    assert allocated_by(partial(pyblasops.addmm, total, x, y, out=total)) < SLACK


@pytest.mark.parametrize("layout", ["stepped", "reversed", "swapped", "unaligned"])
def test_only_the_operand_that_blas_cannot_take_is_copied(layout, rng):
    good = general(rng, (200, 200), "float64")
    bad = LAYOUTS[layout].of(good)
    for name, arguments in {"a": (bad, good), "b": (good, bad), "out": (good, good, bad)}.items():
        plan = explain(matmul, *arguments)
        assert list(plan.copies) == [name]
        assert plan.copies[name] and plan.copies[name] in str(plan)
        assert allocated_by(partial(matmul, *arguments)) < 2 * good.nbytes + SLACK


@each_float
def test_the_buffer_of_our_gemm_does_not_grow(dtype):
    def allocated(k, n):
        a, b = np.ones((128, k), dtype), np.ones((k, n), dtype)
        return allocated_by(partial(matmul, a, b), own_gemm="always")

    with threadpool_limits(1):
        assert 0 < allocated(384, 1500) <= 3 << 20
        assert allocated(1200, 6000) <= 3 << 20


def test_the_measurement_sees_a_copy():
    a = np.ones((200, 200))
    assert explain(matmul, a, a, out=a).copies
    assert allocated_by(partial(matmul, a, a, out=a)) >= a.nbytes


def test_routes_and_folding():
    def plan(function, *shapes, dtype=float):
        found = explain(function, *(np.zeros(shape, dtype) for shape in shapes))
        return found.route, found.count

    assert plan(matmul, (0, 3), (3, 3))[0] == "empty"
    assert plan(matmul, (3, 0), (0, 3))[0] == "fill"
    assert plan(matmul, (50, 200, 200), (200, 200)) == ("gemm", 1)
    assert plan(matmul, (500, 500), (500,)) in [("gemv", 1), ("dots", 1)]
    assert plan(matmul, (5000,), (5000,)) == ("dots", 1)
    assert plan(matmul, (3, 3), (3, 3), dtype=object)[0] == "numpy"
    assert plan(pyblasops.inv, (3, 3)) == ("kernel", 1)
    assert plan(pyblasops.inv, (10, 100, 3, 3)) == ("lanes", 1000)
    assert plan(pyblasops.svd, (500, 500)) == ("lapack", 1)
    assert plan(pyblasops.solve, (100, 100), (50, 100, 1))[1] == 1
    a = np.zeros((300, 400))
    assert explain(matmul, a, a.T).route == "syrk"
    assert explain(matmul, a, a[:200].T).route == "gemm"


@each(PLAIN, where=lambda operation: operation.is_factorisation)
def test_the_route_fixture_reaches_kernels_and_lapack(operation, route, rng):
    plan = plan_of(operation, operation.draw(rng, "float64", 3, (40,)))
    assert plan.route == ("lanes" if route in ("default", "kernels", "threaded") else "lapack")


@each(PLAIN, where=lambda operation: operation.is_factorisation)
def test_a_batch_last_stack_loads_straight_into_lanes(operation, rng):
    operands = operation.draw(rng, "float64", 3, (100,))
    moved = [LAYOUTS["batch-last"].of(x) for x in operands]
    plan = plan_of(operation, moved)
    assert (plan.route, plan.copies) == ("lanes", {})
    assert_identical(operation.call(pyblasops, moved), operation.call(pyblasops, operands))


def test_bilinear_adds_at_most_64_mib():
    x, weight = np.ones((4096, 128), "float32"), np.ones((64, 128, 128), "float32")
    assert allocated_by(partial(pyblasops.bilinear, x, x, weight)) <= 64 << 20


@each(PLAIN)
def test_the_workspace_is_what_the_call_takes(operation, rng):
    """`allocated_by` adds up all the scratch that is taken, even where some was given back."""
    for dtype, side, batch, layout in [
        ("float64", 3, (), "contiguous"),
        ("float32", 12, (300,), "swapped"),
        ("float64", 100, (), "stepped"),
    ]:
        side = min(side, 40) if operation.function == "bilinear" else side
        operands = [LAYOUTS[layout].of(x) for x in operation.draw(rng, dtype, side, batch)]
        with threadpool_limits(1):
            plan = plan_of(operation, operands)
            taken = allocated_by(partial(operation.call, pyblasops, operands), own_gemm=None)
            if plan.route == "numpy":
                assert plan.workspace is None
            else:
                assert (taken - SLACK) / 2 <= plan.workspace <= taken
                assert f"workspace: {plan.workspace:,} bytes" in str(plan)


def test_the_workspace_counts_scratch_and_copies():
    a, small = np.eye(300)[None], np.eye(3)
    with threadpool_limits(1):
        assert explain(matmul, small, small).workspace == 0
        assert explain(matmul, small.astype(">f8"), small).workspace == small.nbytes
        assert explain(matmul, small, small, out=small).workspace == small.nbytes
        plain = explain(pyblasops.det, a).workspace
        assert a.nbytes <= plain < 3 * a.nbytes
        assert explain(pyblasops.det, a.astype(int)).workspace == plain + a.nbytes
        assert explain(pyblasops.det, np.tile(a, (5, 1, 1))).workspace == plain


@pytest.mark.parametrize("layout", ["contiguous", "reversed", "unaligned"])
def test_measuring_the_workspace_writes_raises_and_warns_nothing(layout):
    a = np.stack([np.ones((2, 2)), [[1, 1], [1, 1 + 2**-52]]])
    out = LAYOUTS[layout].of(np.zeros_like(a))
    assert explain(pyblasops.inv, a, out=out).workspace == a.nbytes * (layout == "unaligned")
    assert not out.any()


def test_printing_a_plan_does_not_make_a_long_call():
    a = np.broadcast_to(1.0, (20000, 20000))
    assert "makes the call once" in str(explain(pyblasops.svdvals, a))
