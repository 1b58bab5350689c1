"""The table of operations, in every type, size, batch and layout."""

import inspect
import itertools

import numpy as np
import pytest
import standin
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from layouts import ALIGNED_LAYOUTS
from matrices import FLOATS, general
from operations import OPERATIONS, PLAIN, function_in, parts
from support import assert_identical, each, each_float

from pyblasops import gpu, shapes
from pyblasops.gpu import _plan

TAKING_OUT = [operation for operation in OPERATIONS if operation.takes_out]
LAYOUTS = list(ALIGNED_LAYOUTS.values())


@each()
@each_float
def test_each_type_alone_and_in_stacks(operation, dtype, either_route, device, rng):
    for size, batch in [((4, 3, 2), ()), ((3, 5, 4), (3,)), (1, (2, 2)), ((37, 34, 5), (2,))]:
        operands = operation.draw(rng, dtype, size, batch)
        operation.check(operation.call(device, operands), operands)


@each()
def test_each_layout(operation, either_route, device, rng):
    for layout, batch in itertools.product(LAYOUTS, [(), (2, 3)]):
        operands = operation.draw(rng, rng.choice(FLOATS), (4, 3, 2), batch)
        operation.check(operation.call(device, [layout.of(x) for x in operands]), operands)


@each()
def test_empty_axes(operation, either_route, device, rng):
    sizes = [(0, 3, 2), (3, 0, 2), (3, 2, 0), 0]
    for size, batch in [*itertools.product(sizes, [(), (2,)]), (3, (0,)), (3, (2, 0))]:
        operands = operation.draw(rng, "float64", size, batch)
        operation.check(operation.call(device, operands), operands)


@each(where=lambda operation: operation.broadcasts)
def test_broadcasting(operation, either_route, device):
    @given(
        mutually_broadcastable_shapes(num_shapes=2, max_dims=4, max_side=6),
        st.tuples(*[st.integers(1, 4)] * 3),
        st.lists(st.sampled_from(LAYOUTS), min_size=4, max_size=4),
        st.sampled_from(FLOATS),
    )
    def check(batches, size, layouts, dtype):
        first, second = batches.input_shapes
        batch = [first, first, second] if len(operation.operands) == 3 else [first, second, (), ()]
        if operation.function == "bilinear":
            batch = [first, second, (), ()]
        operands = operation.draw(np.random.default_rng(0), dtype, size, batch)
        placed = [layout.of(x) for layout, x in zip(layouts, operands, strict=False)]
        operation.check(operation.call(device, placed), operands)

    check()


@each(where=lambda operation: operation.stacks)
def test_stacks_that_are_broadcast_views(operation, device, rng):
    operands = [
        np.broadcast_to(x, (2, 3, *x.shape[2:])) if operand.batched else x
        for operand, x in zip(operation.operands, operation.draw(rng, batch=(1, 3)), strict=True)
    ]
    operation.check(operation.call(device, operands), operands)


@each(where=lambda operation: len(operation.operands) > 1)
def test_mixed_types(operation, either_route, device, rng):
    for first, second in [
        ("float32", "float64"),
        ("complex64", "float32"),
        ("float32", "complex64"),
    ]:
        operands = operation.draw(rng, first, (4, 3, 2), (2,))
        operands[-1] = operation.draw(rng, second, (4, 3, 2), (2,))[-1]
        operation.check(operation.call(device, operands), operands)


@each(PLAIN, where=lambda operation: operation.is_factorisation)
def test_integers_are_factored_in_float64(operation, device, rng):
    operands = [(4 * x).astype("int32") if x.dtype == float else x for x in operation.draw(rng)]
    operands[0] = np.array([[9, 0, 0], [0, 7, 0], [0, 0, 5]], "int16")
    operation.check(operation.call(device, operands), operands)


@each(where=lambda operation: operation.is_product)
def test_products_beyond_32_bit_sizes(operation, by_library, fake, rng, monkeypatch):
    monkeypatch.setattr(_plan, "INT_MAX", 6)
    monkeypatch.setattr(_plan, "plan", _plan.plan.__wrapped__)
    monkeypatch.setattr(_plan, "fits", _plan.fits.__wrapped__)
    for size, batch in [((9, 2, 15), ()), ((2, 7, 3), (8,))]:
        operands = operation.draw(rng, "complex128", size, batch)
        with standin.runtime.recording() as log:
            operation.check(operation.call(fake, operands), operands)
        for _, arguments in log.calls:
            sizes = "m n k lda ldb ldc incx incy batchCount".split()  # noqa: SIM905
            assert max(arguments.get(name, 0) for name in sizes) <= 6


@each(TAKING_OUT)
def test_out_may_have_any_layout(operation, either_route, device, rng):
    for layout, batch in itertools.product(LAYOUTS, [(), (2, 3)]):
        operands = operation.draw(rng, rng.choice(FLOATS), (4, 3, 2), batch)
        template = layout.of(np.full_like(operation.expected(operands), np.nan))
        out = device.put(template)
        assert operation.call(gpu, device.put(operands), out=out) is out
        operation.check(out.get(), operands)
        start = out.data + (template.base.ctypes.data - template.ctypes.data)
        template[...] = out.get()
        memory = device.cupy.ndarray(template.base.shape, np.uint8, start)
        assert_identical(memory.get(), template.base)


@each(TAKING_OUT)
def test_out_may_be_an_input(operation, device, rng):
    for batch, index in itertools.product([(), (5,)], range(len(operation.operands))):
        operands = operation.draw(rng, rng.choice(FLOATS), 3, batch)
        expected, moved = operation.expected(operands), device.put(operands)
        if (operands[index].shape, operands[index].dtype) == (expected.shape, expected.dtype):
            operation.check(operation.call(gpu, moved, out=moved[index]).get(), operands)


@each(TAKING_OUT, where=lambda operation: operation.stacks)
@pytest.mark.parametrize("shift", [0, 2])
def test_out_may_overlap_an_input_in_part(operation, shift, device, rng):
    for index in (0, -1):
        operands = operation.draw(rng, "float64", 3, (4,))
        moved, shape = device.put(operands), operation.expected(operands).shape
        memory = device.cupy.zeros(400)
        shared = memory[1 : 1 + operands[index].size].reshape(operands[index].shape)
        shared[...] = moved[index]
        moved[index], out = shared, memory[shift : shift + np.prod(shape)].reshape(shape)
        operation.check(operation.call(gpu, moved, out=out).get(), operands)


def test_operands_whose_rows_overlap(device, rng):
    windows = np.lib.stride_tricks.sliding_window_view(general(rng, 9, float), 5)
    np.testing.assert_allclose(device.matmul(windows, windows), windows @ windows)
    np.testing.assert_allclose(device.inv(windows), np.linalg.inv(windows))


@each(PLAIN)
def test_signatures_and_result_classes_are_the_hosts(operation, device, rng):
    def parameters(module):
        signature = inspect.signature(function_in(module, operation.function))
        return [
            (p.name, p.kind, p.default if p.name != "precision" else ...)
            for p in signature.parameters.values()
        ]

    assert parameters(gpu) == parameters(shapes)
    operands = operation.draw(rng)
    result, expected = operation.call(gpu, device.put(operands)), operation.expected(operands)
    assert type(result) is type(expected) or not isinstance(expected, tuple)
    assert all(type(part) is device.cupy.ndarray for part in parts(result))


def test_every_function_of_the_table_is_offered():
    assert set(gpu.__all__) == {o.function for o in OPERATIONS} | {"is_available", "LinAlgError"}
