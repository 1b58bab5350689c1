"""What the device shares with the host: precision, signs, columns apart, and forwarding."""

import itertools

import numpy as np
import pytest
from matrices import FLOATS, general
from numpy.testing import assert_allclose
from operations import BY_NAME, PLAIN, SOLVERS, assert_rounded, parts, widened
from standin.runtime import recording
from support import assert_identical, each, each_float

import pyblasops as la
from pyblasops import gpu


@each(where=lambda operation: operation.is_factorisation)
def test_double_is_the_double_computation_rounded(operation, either_route, device, rng):
    for dtype, batch in itertools.product(["float32", "complex64"], [(), (2, 3)]):
        operands = operation.draw(rng, dtype, (5, 4, 2), batch)
        result = operation.call(device, operands, precision="double")
        operation.check(result, operands)
        assert_rounded(result, operation.call(device, widened(operands)))
        operation.check(operation.call(device, operands, precision="input"), operands)


@each(PLAIN, where=lambda operation: operation.is_factorisation)
@pytest.mark.parametrize("namespace", [gpu, la], ids=["gpu", "forwarded"])
def test_precision_chooses_the_arithmetic(operation, namespace, fake, rng):
    operands = fake.put(operation.draw(rng, "float32"))
    default = "double" if operation.function in ("pinv", "lstsq") else "float"
    for precision, real in {None: default, "input": "float", "double": "double"}.items():
        with recording() as log:
            operation.call(namespace, operands, **({"precision": precision} if precision else {}))
        assert real in log.kernels[0].partition("\n")[0]
    with pytest.raises(ValueError, match=f"^{operation.function}: precision must be"):
        operation.call(namespace, operands, precision="single")


@each()
def test_the_host_functions_forward_cupy_arrays(operation, device, rng):
    operands = device.put(operation.draw(rng, "float32", (4, 3, 2), (2,)))
    expected = operation.call(gpu, operands)
    assert_identical(device.get(operation.call(la, operands)), device.get(expected))
    if operation.takes_out:
        out = device.cupy.zeros_like(expected)
        assert operation.call(la, operands, out=out) is out
        assert_identical(out.get(), expected.get())


def test_forwarding_transfers_nothing_and_explain_runs_nothing(fake):
    host, there = np.eye(2), fake.cupy.eye(2)
    for arguments in [(host, there), (there, host), (host, host, there), (list(there), there)]:
        with pytest.raises(TypeError, match=r"^matmul: [ab] must be an array on a CUDA device"):
            la.matmul(*arguments)
    with recording() as log:
        assert la.explain(la.inv, there).route == "gpu"
    assert not log.calls


def test_pinv_of_a_design_of_deficient_rank(device):
    a = np.c_[np.ones(600), np.eye(3)[np.arange(600) % 3]]
    assert_allclose(np.abs(device.pinv(np.stack([a, a]))).max(), 0.00375)
    assert_allclose(device.pinv(np.ones((65, 2))), 1 / 130)


def assert_oriented(vectors):
    squares = np.abs(vectors) ** 2
    first = np.argmax(squares >= (1 - 2**-9) * squares.max(-2, keepdims=True), -2, keepdims=True)
    leaders = np.take_along_axis(vectors, first, -2)
    assert (leaders.real > 0).all() and not leaders.imag.any()


@each_float
@pytest.mark.parametrize("batch", [(), (3,)])
def test_the_signs_of_vectors(dtype, batch, either_route, device, rng):
    for name in ("eigh", "eigh-upper"):
        assert_oriented(BY_NAME[name].call(device, BY_NAME[name].draw(rng, dtype, 5, batch))[1])
    for shape in [(6, 3), (3, 6)]:
        a = general(rng, batch + shape, dtype)
        full, thin = device.svd(a), device.svd(a, False)
        assert_oriented(full[0])
        assert_oriented(full[2][..., 3:, :].mT)
        assert_allclose(full[0][..., :3], thin[0], atol=1e-4)
        assert_allclose(full[2][..., :3, :], thin[2], atol=1e-4)
    u, values, vh = device.svd(np.broadcast_to(np.diag([-2, 0, -1]).astype(dtype), (*batch, 3, 3)))
    assert not values[..., 2].any()
    assert_allclose(u.reshape(-1, 3, 3)[0], [[1, 0, 0], [0, 0, 1], [0, 1, 0]], atol=1e-6)
    assert_allclose(vh.reshape(-1, 3, 3)[0], [[-1, 0, 0], [0, 0, -1], [0, 1, 0]], atol=1e-6)
    tie = device.eigh(np.broadcast_to(np.array([[2, 1], [1, 2]], dtype), (*batch, 2, 2)))[1]
    assert_allclose(tie.reshape(-1, 2, 2)[0] * 2**0.5, [[1, 1], [-1, 1]], rtol=1e-5)


@each(PLAIN, where=lambda operation: operation.function in {*SOLVERS, "lstsq"})
@pytest.mark.parametrize("batch", [(), (2,), [(), (2,), (2,)]], ids=str)
def test_one_right_hand_side_never_affects_another(operation, batch, either_route, device, rng):
    for dtype in FLOATS:
        *matrices, b = operation.draw(rng, dtype, (5, 3, 4), batch)
        expected = parts(operation.call(device, [*matrices, b]))[0]
        huge = 2.0 ** (np.finfo(dtype).maxexp - 8)
        scales = np.array([huge, 2**16 / huge], b.real.dtype)
        b[..., :2] *= scales
        b[..., 0, 2] = np.nan
        x = parts(operation.call(device, [*matrices, b]))[0]
        assert_allclose(x[..., :2] / scales, expected[..., :2], rtol=1e-5)
        assert_identical(x[..., 3], expected[..., 3])
        assert np.isnan(x[..., 2]).any(axis=-1).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_column_that_is_not_finite_is_nan_in_lstsq(bad, device):
    a, b = np.c_[np.ones(4), np.arange(4)], np.c_[[1, bad, 3, 4], [1, 3, 5, 7]]
    x, residuals, rank, values = device.lstsq(a, b)
    assert_allclose(x, [[np.nan, 1], [np.nan, 2]])
    assert_allclose(residuals, [np.nan, 0], atol=1e-20)
    assert_allclose(values, np.linalg.svdvals(a))
    assert rank == 2


@each_float
def test_units_alone_cause_no_warning(dtype, either_route, device):
    scales = np.array([1e-9, 1, 1e9])
    mixed = np.array([[4, 1, 2], [1, 5, 1], [2, 1, 6]])
    affine = [[0.01, 0, 5e5], [0, -0.01, 9e6], [0, 0, 1]]
    stack = np.array([np.diag(scales), affine, mixed * scales, mixed * scales[:, None]], dtype)
    for a in (stack, *stack):
        expected = np.linalg.inv(a)
        assert_allclose(device.inv(a), expected, rtol=1e-5)
        assert_allclose(device.solve(a, np.eye(3, dtype=dtype)), expected, rtol=1e-5)


def test_cho_solve_refuses_entries_in_both_triangles(either_route, device):
    factors, b = np.array([[[2, 1], [2, 2**0.5]], [[2, 0], [1, 2**0.5]]]), np.array([1.0, 2])
    with pytest.raises(ValueError, match=r"^cho_solve: factor has entries in both triangles"):
        device.cho_solve(factors, b)
    assert_allclose(device.cho_solve(factors, b, errors="nan"), [[np.nan] * 2, [-0.125, 0.75]])
    assert_allclose(device.cho_solve(factors[0], b, upper=True), [-0.125, 0.75])
    assert_allclose(device.cho_solve(factors[0].T, b, upper=False), [-0.125, 0.75])


def test_qr_has_lapacks_signs(device, rng):
    a = general(rng, (2, 6, 3), float)
    a[0, :3] = -0.0
    for ours, theirs in zip(device.qr(a), np.linalg.qr(a), strict=True):
        assert_allclose(ours, theirs, atol=1e-13)
