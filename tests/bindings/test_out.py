"""`out=`: any strides, overlap with inputs, and refusal before anything is written."""

import itertools

import numpy as np
import pytest
from layouts import LAYOUTS, gaps_are_untouched
from matrices import FLOATS, general
from operations import OPERATIONS
from support import assert_identical, each, each_float

import pyblasops

TAKING_OUT = [operation for operation in OPERATIONS if operation.takes_out]


def blank(operation, operands):
    return np.full_like(operation.expected(operands), np.nan, order="C")


def native(out):
    return out.astype(out.dtype.newbyteorder("="))


@each(TAKING_OUT)
def test_out_may_have_any_layout(operation, route, rng):
    for layout in LAYOUTS.values():
        size = [(4, 3, 2), (9, 11, 7), (17, 20, 33)][rng.integers(3)]
        operands = operation.draw(
            rng, rng.choice(FLOATS), size, [(), (9,), (2, 3)][rng.integers(3)]
        )
        out = layout.of(blank(operation, operands))
        result = operation.call(pyblasops, operands, out=out)
        assert result is out or (out.ndim == 0 and result == out)
        operation.check(native(out), operands)
        assert gaps_are_untouched(out)


@each(TAKING_OUT)
def test_out_may_be_an_input(operation, route, rng):
    for side, batch, index in itertools.product(
        [3, 9], [(), (19,)], range(len(operation.operands))
    ):
        operands = operation.draw(rng, rng.choice(FLOATS), side, batch)
        before = [x.copy() for x in operands]
        out, template = operands[index], blank(operation, operands)
        if (out.shape, out.dtype) == (template.shape, template.dtype):
            operation.call(pyblasops, operands, out=out)
            operation.check(out, before)


@each(TAKING_OUT)
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed"])
def test_out_may_overlap_an_input_in_part(operation, layout, route, rng):
    for batch, index, shift in itertools.product([(), (19,)], [0, -1], [-1, 1]):
        operands = operation.draw(rng, "float64", 5, batch)
        template, memory = blank(operation, operands), np.empty(1 << 16, np.uint8)
        out = LAYOUTS[layout].of(template, lambda size, m=memory: m[16 : 16 + size])
        shared = np.ndarray(operands[index].shape, float, memory, 16 + 8 * shift)
        shared[...] = operands[index]
        aliased = list(operands)
        aliased[index] = shared
        operation.call(pyblasops, aliased, out=out)
        operation.check(out, operands)


@each(TAKING_OUT)
def test_a_bad_out_is_refused_before_anything_is_written(operation, rng):
    operands = operation.draw(rng, "float64", (4, 3, 2), (2,))
    good = np.full_like(blank(operation, operands), 7)
    read_only = good.copy()
    read_only.flags.writeable = False
    wrong_type = ValueError if operation.function in ("dot", "multi_dot") else TypeError
    bad = [
        (good[None], ValueError),
        (np.full((5,) * max(good.ndim, 1), 7.0), ValueError),
        (good.astype("float32"), wrong_type),
        (good.astype("int64"), wrong_type),
        (read_only, ValueError),
        (good.tolist(), TypeError),
    ]
    if operation.function != "einsum":  # which promotes to the type of `out`
        bad.append((good.astype("complex128"), wrong_type))
    if good.size > 1:
        for stride in (0, 4, 8)[: 1 + min(good.ndim, 2)]:
            overlapping = np.lib.stride_tricks.as_strided(
                good.copy(), strides=(stride,) * good.ndim
            )
            bad.append((overlapping, ValueError))
    for out, kind in bad:
        before = np.array(out)
        with pytest.raises(kind, match=f"^{operation.function}: .*out"):
            operation.call(pyblasops, operands, out=out)
        assert_identical(np.array(out), before)


def test_an_out_with_interleaved_axes_does_not_overlap_itself(rng):
    a, b = general(rng, (3, 4), float), general(rng, (4, 2), float)
    out = np.lib.stride_tricks.as_strided(np.zeros(8), (3, 2), (16, 24))
    np.testing.assert_allclose(pyblasops.matmul(a, b, out=out), a @ b)


@each(TAKING_OUT, where=lambda operation: operation.is_product)
@each_float
def test_an_empty_sum_overwrites_out(operation, dtype, rng):
    for batch in [(), (3,)]:
        size = (0, 3, 2) if operation.function == "bilinear" else (3, 2, 0)
        operands = operation.draw(rng, dtype, size, batch)
        out = blank(operation, operands)
        operation.call(pyblasops, operands, out=out)
        operation.check(out, operands)


def test_out_is_positional_where_numpy_has_it_so():
    a, vector = np.array([[1.0, 2], [3, 4]]), np.ones(2)
    for name, second, expected in [
        ("matmul", a, a @ a),
        ("dot", a, a @ a),
        ("matvec", vector, [3, 7]),
        ("vecdot", vector, [3, 7]),
    ]:
        out = np.empty(np.shape(expected))
        assert getattr(pyblasops, name)(a, second, out) is out
        np.testing.assert_array_equal(out, expected)
