"""Products: the type table, hard inputs, and which cuBLAS calls do the work."""

import itertools

import numpy as np
import pytest
from layouts import ALIGNED_LAYOUTS, BLAS_LAYOUTS, LAYOUTS
from matrices import general
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME, CONTRACTIONS, OPERATIONS
from standin.runtime import recording
from support import assert_identical, each, each_float

from pyblasops import gpu
from pyblasops.gpu import _products

PRODUCTS = [operation for operation in OPERATIONS if operation.is_product]
REPEATED = {"matmul", "batched_matmul", "dot", "matvec", "vecmat", "vecdot"}
SIZES = [((3, 2, 5), ()), ((4, 8, 4), (3,)), ((1, 1, 7), (2, 3)), ((5, 70, 66), ())]


def extreme(rng, like, dtype):
    """Integers from the whole range of a type."""
    raw = rng.integers(0, 256, (like.size * np.dtype(dtype).itemsize,), np.uint8)
    return (raw > 200 if dtype == "bool" else raw.view(dtype)).reshape(like.shape)


def scattered(rng, operands):
    return [rng.choice(list(ALIGNED_LAYOUTS.values())).of(x) for x in operands]


@each(PRODUCTS, where=lambda operation: operation.function != "matrix_power")
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint32", "int64"])
def test_integers_wrap_as_in_numpy(operation, dtype, device, rng):
    for size, batch in SIZES:
        operands = [extreme(rng, x, dtype) for x in operation.draw(rng, dtype, size, batch)]
        if operation.name == "addmm-bias":  # NumPy cannot scale unsigned sums by -2
            a, x, y = operands
            expected = 0.5 * a - 2.0 * (x @ y)
        else:
            expected = operation.expected(operands)
        assert_identical(operation.call(device, scattered(rng, operands)), np.asarray(expected))


@each(PRODUCTS, where=lambda operation: operation.function not in CONTRACTIONS)
def test_int8_is_exact_in_int32(operation, device, rng):
    for (size, batch), shuffle in itertools.product(SIZES, [False, True]):
        operands = [extreme(rng, x, "int8") for x in operation.draw(rng, "int8", size, batch)]
        expected = np.asarray(operation.expected([x.astype("int32") for x in operands]))
        operands = scattered(rng, operands) if shuffle else operands
        assert_identical(operation.call(device, operands), expected)


def test_int8_at_any_offset(device, rng):
    a, b = (extreme(rng, np.empty((9, 12)), "int8") for _ in range(2))
    for start in range(5):
        x, y = a[:8, start : start + 8], b[1:, start : start + 8].T
        out = device.put(np.zeros(70, "int32")[start : start + 64].reshape(8, 8))
        gpu.matmul(device.put(x), device.put(y), out=out)
        assert_array_equal(out.get(), x.astype(int) @ y)


def test_long_int8_sums(device):
    def square(value, length, **keywords):
        vector = np.full(length, value, "int8")
        return device.matmul(vector, vector, **keywords)

    assert square(127, 4) == 64516
    assert square(127, 1041) == 16790289
    assert square(-128, 131071) == 2**31 - 2**14
    assert square(-128, 131072, dtype="int64") == 2**31
    for length, dtype in [(131072, None), (4, "int16")]:
        with pytest.raises(OverflowError, match=r"^matmul"):
            square(-128, length, dtype=dtype)
    vector = np.full(64, -128, "int8")
    with pytest.raises(OverflowError, match=r"^bilinear"):
        device.bilinear(vector, vector, np.full((1, 64, 64), -128, "int8"))


def test_only_sums_of_int8_alone_are_checked(device):
    y, weight = np.full(9, 127, "int8"), np.full((1, 2, 9), 127, "int8")
    x = np.int16([3, 4])
    assert_identical(device.bilinear(x, y, weight), np.array([7 * 9 * 127**2]).astype("int16"))


@each(PRODUCTS)
def test_float16_is_summed_in_float32(operation, device, rng):
    for size, batch in SIZES:
        operands = operation.draw(rng, "float16", size, batch)
        result = operation.call(device, scattered(rng, operands))
        assert result.dtype == "float16"
        exact = operation.expected([x.astype(float) for x in operands])
        assert_allclose(result, exact, rtol=2.0**-10, atol=1e-3)


def test_dtype_sets_the_result_and_the_width_of_the_sums(device):
    a, b = np.float32([[2**24, 1, 1, 1]]), np.ones(4, "float32")
    assert_identical(device.matvec(a, b, dtype="float64"), np.array([2.0**24 + 3]))
    halves = np.float16([2048, 1])
    assert_identical(device.vecdot(halves, halves, dtype="float32"), np.array(2**22 + 1, "f"))
    assert device.matmul(np.uint8([200]), np.uint8([200]), dtype="int32") == 40000
    for dtype in (object, np.longdouble):
        with pytest.raises(TypeError, match=r"^matmul: .* does not support"):
            device.matmul(a, b, dtype=dtype)


def test_float32_is_not_rounded_to_tf32(device):
    a = np.full((64, 64), 1 + 2**-15, "float32")
    for x in (a, np.stack([a, a]).mT):
        assert_identical(device.matmul(x, np.eye(64, dtype="float32")), x)


@each_float
def test_a_zero_factor_means_that_its_term_is_never_read(dtype, either_route, device):
    identity, nan, ones = (
        np.eye(2, dtype=dtype),
        np.full((2, 2), np.nan, dtype),
        np.ones((2, 2), dtype),
    )
    assert_identical(device.addmm(nan, identity, identity, beta=0), identity)
    assert_identical(device.addmm(ones, nan, identity, alpha=0), ones)
    assert_identical(device.addmm(nan, nan, nan, alpha=0, beta=0), 0 * ones)
    assert_identical(device.addmm(ones, ones[:, :0], ones[:0], beta=3), 3 * ones)
    assert_identical(device.matmul(ones[:, :0], ones[:0], out=nan), 0 * ones)


def test_a_zero_factor_with_integers(device):
    a = np.full((1, 2**17), -128, "int8")
    assert device.addmm(np.int8(3), a, a.T, alpha=0) == 3
    assert device.addmm(np.nan, a[:, :1], a.T[:1], beta=0) == 2**14


def test_strides_that_are_no_whole_elements(fake, rng):
    a, b = general(rng, (2, 3, 3), complex)
    assert_allclose(fake.matmul(LAYOUTS["half-step"].of(a), b), a @ b)


def test_known_products(device):
    assert_array_equal(device.matmul(np.zeros((1, 1)), np.array([[np.nan, 1]])), [[np.nan, 0]])
    assert device.dot(np.array([1.0, 2, 3])[::-1], np.array([1.0, 10, 100])) == 123
    assert_array_equal(device.matmul(np.ones((2, 3)), np.broadcast_to(np.array(2.0), 3)), [6, 6])
    x, y = np.array([1 + 2j, 3 - 1j]), np.array([2 - 1j, 1j])
    assert (device.dot(x, y), device.vecdot(x, y)) == (5 + 6j, -1 - 2j)
    assert_identical(device.dot(2.0, x), 2 * x)


@pytest.mark.parametrize("value", [np.float32(0.1), np.complex64(0.1j)])
def test_a_long_single_precision_dot_keeps_six_digits(value, device):
    x, ones = np.full(10**6, value), np.ones(10**6, value.dtype)
    assert_allclose(device.dot(x, ones), 10**6 * value, rtol=1e-6)
    assert_allclose(device.vecdot(x[::-2], ones[::2]), 5e5 * value.conj(), rtol=1e-6)


def test_vecdot_along_any_axis(device, rng):
    x, y = general(rng, (2, 5, 4, 3), complex)
    for axis in range(-3, 3):
        assert_allclose(device.vecdot(x, y, axis=axis), np.vecdot(x, y, axis=axis), strict=True)


def test_the_scalars_of_addmm(device, rng):
    a = np.eye(2, dtype="float32")
    assert_identical(device.addmm(1.5, a, a, alpha=2.0), 2 * a + 1.5)
    assert_identical(device.addmm(a, a, a, alpha=1j), (1 + 1j) * a)
    assert_identical(device.addmm(a, a, a, beta=np.float64(2)), 3 * np.eye(2))
    assert_identical(device.addmm(a, a, a, alpha=np.array(2, "float32")), 3 * a)
    assert_identical(device.addmm(a[0], a, a[1]), a[0] + a[1])
    for factor in ([1, 2], "2", None):
        with pytest.raises(TypeError, match=r"^addmm: .*alpha"):
            device.addmm(a, a, a, alpha=factor)


@pytest.mark.parametrize("size", [(7, 3, 5), (3, 7, 11)])
def test_bilinear_in_blocks(size, device, rng, monkeypatch):
    monkeypatch.setattr(_products, "_BILINEAR_SCRATCH_BYTES", 300)
    operands = BY_NAME["bilinear-bias"].draw(rng, "float64", size, (13,))
    BY_NAME["bilinear-bias"].check(device.bilinear(*operands[:3], operands[3][None]), operands)


def test_bilinear_copies_broadcast_operands_a_block_at_a_time(fake, rng, monkeypatch):
    monkeypatch.setattr(_products, "_BILINEAR_SCRATCH_BYTES", 3000)
    operands = BY_NAME["bilinear"].draw(rng, "float64", (8, 8, 1), [(1, 21, 1), (11,), ()])
    log, result = traced(fake, gpu.bilinear, *operands)
    assert max(log.allocations) <= 3000
    BY_NAME["bilinear"].check(result.get(), operands)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("batch", [2, 40])
def test_batch_axes_that_no_stride_walks(dtype, batch, device, rng):
    a, b = general(rng, (batch, 1, 2, 4), "int8"), general(rng, (41, 4, 4), "int8")
    assert_array_equal(device.matmul(a.astype(dtype), b.astype(dtype)), a.astype(int) @ b)


@each(PRODUCTS, where=lambda operation: operation.function in REPEATED)
def test_a_repeated_call_computes_on_its_own_operands(operation, either_route, device, rng):
    types = [("complex64",) * 2, ("float32", "float64"), ("float32",) * 2]
    for layout, batch, dtypes in itertools.product(ALIGNED_LAYOUTS.values(), [(), (2, 3)], types):
        for _ in range(2):
            operands = [operation.draw(rng, t, 3, batch)[i] for i, t in enumerate(dtypes)]
            operation.check(operation.call(device, [layout.of(x) for x in operands]), operands)


def test_a_repeated_call_skips_the_checks_only_on_the_current_device(fake, monkeypatch):
    a = fake.put(np.eye(2))
    with fake.cupy.cuda.Device(1):
        elsewhere = fake.put(np.eye(2))
    gpu.matmul(a, a)
    assert gpu.matmul(elsewhere, elsewhere).device.id == 1
    assert gpu.matmul(a, a, dtype="float32").dtype == "float32"
    with pytest.raises(ValueError, match="device"):
        gpu.matmul(a, elsewhere)
    monkeypatch.delattr(_products, "DeviceCall")
    assert_array_equal(gpu.matmul(a, a).get(), np.eye(2))


def traced(fake, function, *operands, **keywords):
    """The log of a call that waits for nothing, and its result."""
    operands = fake.put(operands)
    with recording() as log:
        result = function(*operands, **keywords)
    assert not log.waits
    return log, result


@pytest.mark.parametrize(
    ("a", "b", "dtype", "routine"),
    [
        ((4, 3), (3, 5), "float64", "dgemm"),
        ((6, 4, 3), (6, 3, 5), "complex64", "cgemmStridedBatched"),
        ((4, 3), (6, 3, 5), "float32", "sgemmStridedBatched"),
        ((4, 3), (3,), "float32", "sgemv"),
        ((3,), (3, 5), "complex128", "zgemv"),
        ((3,), (3,), "float64", "ddot"),
        ((4, 3), (3, 5), "float16", "gemmEx"),
        ((6, 4, 3), (6, 3, 5), "float16", "gemmStridedBatchedEx"),
    ],
)
def test_one_call_on_the_operands_own_memory(a, b, dtype, routine, by_library, fake, rng):
    for left, right in itertools.product(BLAS_LAYOUTS.values(), repeat=2):
        x, y = left.of(general(rng, a, dtype)), right.of(general(rng, b, dtype))
        log, result = traced(fake, gpu.matmul, x, y)
        assert (log.routines, log.allocations, log.kernels) == ([routine], [result.nbytes], [])


def test_a_broadcast_operand_has_stride_zero(by_library, fake, rng):
    a, b = (
        general(rng, (6, 4, 3), float).mT,
        np.broadcast_to(general(rng, (4, 5), float), (6, 4, 5)),
    )
    log, result = traced(fake, gpu.matmul, a, b)
    ((_, arguments),) = log.calls
    assert (arguments["strideA"], arguments["strideB"]) == (0, 12)
    assert log.allocations == [result.nbytes]


def test_a_stack_times_one_matrix_is_one_gemm(by_library, fake, rng):
    stack, matrix = general(rng, (7, 6, 4, 3), float), general(rng, (3, 3), float)
    assert traced(fake, gpu.matmul, stack, matrix)[0].routines == ["dgemm"]
    assert traced(fake, gpu.matvec, matrix, stack)[0].routines == ["dgemm"]
    assert traced(fake, gpu.vecdot, stack, matrix[0])[0].routines == ["dgemv"]


def test_many_unrelated_batch_axes_are_one_call_on_addresses(by_library, fake, rng):
    a, b = general(rng, (7, 1, 3, 4), float).mT, general(rng, (9, 3, 2), float)
    log, result = traced(fake, gpu.matmul, a, b)
    assert (log.routines, log.allocations) == (["dgemmBatched"], [result.nbytes, *[7 * 9 * 8] * 3])


def test_vecdot_conjugates_without_a_copy(by_library, fake, rng):
    x, y = general(rng, (2, 6, 5), complex)
    log, result = traced(fake, gpu.vecdot, x, y)
    assert (log.routines, log.allocations) == (["zgemmStridedBatched"], [result.nbytes])


def test_aligned_int8_is_not_copied(by_library, fake, rng):
    a, b = general(rng, (2, 3, 8, 12), "int8")
    log, result = traced(fake, gpu.matmul, a, b, transpose_b=True)
    assert (log.routines, log.allocations) == (["gemmStridedBatchedEx"], [result.nbytes])


@pytest.mark.parametrize("layout", BLAS_LAYOUTS)
def test_addmm_accumulates_in_place_with_one_call(layout, by_library, fake, rng):
    operands = BY_NAME["addmm"].draw(rng, "float32", (4, 3, 2), (5,))
    total = fake.put(BLAS_LAYOUTS[layout].of(operands[0]))
    log, _ = traced(fake, gpu.addmm, total, *operands[1:], beta=2, alpha=3, out=total)
    assert (log.routines, log.allocations) == (["sgemmStridedBatched"], [])
    BY_NAME["addmm"].check(total.get(), operands, beta=2, alpha=3)


def test_bilinear_is_two_calls(by_library, fake, rng):
    operands = BY_NAME["bilinear-bias"].draw(rng, "float32", (6, 6, 9), (50,))
    log, result = traced(fake, gpu.bilinear, *operands)
    assert log.routines == ["sgemm", "sgemmStridedBatched"]
    assert log.allocations == [result.nbytes, 50 * 9 * 6 * 4]
