"""Devices, streams, handles, waiting, foreign arrays and bad arguments."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import standin
from matrices import general
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME, PLAIN, mapped, parts
from standin import cublas, runtime
from support import assert_identical, each, run_python

from pyblasops import gpu, shapes


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


WITHOUT_DEVICE = SimpleNamespace(
    __version__="14.0.0", cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=no_driver))
)


def test_importing_needs_no_cupy():
    run_python("-c", "import sys, pyblasops.gpu; assert 'cupy' not in sys.modules")


@each(PLAIN)
@pytest.mark.parametrize(
    ("cupy", "cause"),
    [(None, "cupy"), (SimpleNamespace(__version__="13.6.0"), "13.6"), (WITHOUT_DEVICE, "Driver")],
)
def test_one_clear_error_without_cupy_or_a_device(operation, cupy, cause, rng):
    with standin.replacing({"cupy": cupy}):
        assert gpu.is_available() is False
        with pytest.raises(RuntimeError, match=f"needs a CUDA device and CuPy.*: .*{cause}"):
            operation.call(gpu, operation.draw(rng))


def test_is_available(device):
    assert gpu.is_available() is True


def test_the_example_in_the_manual(device):
    manual = (Path(__file__).parents[2] / "docs" / "gpu.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names)
    a, gram, factors, inverses = (names[x].get() for x in ("a", "gram", "factors", "inverses"))
    assert_allclose(gram, 1.5 * a @ a)
    assert_allclose(factors @ factors.mT, gram)
    assert_allclose(inverses, np.linalg.inv(a))


@each(PLAIN)
def test_host_arrays_are_never_transferred(operation, device, rng):
    operands = operation.draw(rng)
    for index, x in enumerate(operands):
        for on_host in (x, x.tolist()):
            mixed = device.put(operands)
            mixed[index] = on_host
            with pytest.raises(TypeError, match=rf"^{operation.function}: .*cupy\.asarray"):
                operation.call(gpu, mixed)
    if operation.takes_out:
        with pytest.raises(TypeError, match=f"^{operation.function}: out must be"):
            operation.call(
                gpu, device.put(operands), out=np.empty_like(operation.expected(operands))
            )


@each(PLAIN, where=lambda operation: operation.is_product or operation.is_factorisation)
def test_errors_are_worded_by_the_shape_rules(operation, device, rng):
    good = operation.draw(rng, size=(4, 3, 2))
    bad = [([good[0][..., 0, 0] if good[0].ndim > 1 else good[0][:1], *good[1:]], {})]
    bad.append(([x.astype("float16") for x in good], {}))
    bad.append(([good[0][..., :1], *good[1:]], {}))
    if operation.takes_errors:
        bad.append((good, {"errors": "ignore"}))
    if operation.takes_out:
        bad.append((good, {"out": np.zeros((9, 9))}))
        bad.append((good, {"out": np.zeros(np.shape(operation.expected(good)), "float32")}))
    refused = 0
    for operands, keywords in bad:
        try:
            operation.call(shapes, operands, **keywords)
        except (TypeError, ValueError) as expected:
            with pytest.raises(type(expected)) as caught:
                operation.call(device, operands, **keywords)
            assert str(caught.value) == str(expected)
            refused += 1
    assert refused >= 2


@each(PLAIN)
def test_what_is_no_array_at_all(operation, device, rng):
    operands = device.put(operation.draw(rng))
    for index in range(len(operands)):
        for value in (None, "text"):
            with pytest.raises(TypeError, match=f"^{operation.function}: "):
                operation.call(gpu, [*operands[:index], value, *operands[index + 1 :]])


def test_scalars_alone_or_of_a_type_that_the_device_lacks(device):
    with pytest.raises(TypeError, match=r"^dot: a must be an array"):
        gpu.dot(2.0, 3.0)
    with pytest.raises(TypeError, match=r"^pinv: .*does not support"):
        device.pinv(np.eye(2), 2**70)


def test_an_out_that_overlaps_itself_is_refused(device):
    a, memory = device.cupy.ones((3, 3)), device.cupy.zeros(20)
    for strides in [(0, 8), (8, 8), (32, 16), (32, 4)]:
        with pytest.raises(ValueError, match=r"^matmul: out overlaps itself"):
            gpu.matmul(a, a, out=device.cupy.ndarray((3, 3), float, memory.data, strides))
    assert not memory.any()
    interleaved = device.cupy.ndarray((3, 3), float, memory.data, (32, 24))
    assert_array_equal(gpu.matmul(a, a, out=interleaved).get(), np.full((3, 3), 3))


class Foreign:
    """Another library's array."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@each(PLAIN)
def test_dlpack_arrays(operation, device, rng):
    operands = operation.draw(rng)
    result = operation.call(gpu, [Foreign(x) for x in device.put(operands)])
    operation.check(device.get(result), operands)


def test_a_dlpack_out_is_written_in_place_even_if_it_is_an_input(device):
    a = device.put(np.array([[1.0, 2], [3, 4]]))
    out = Foreign(a)
    assert gpu.matmul(Foreign(a), Foreign(a), out=out) is out
    assert_array_equal(a.get(), [[7, 10], [15, 22]])


def test_another_librarys_out_is_ready_on_return_and_may_be_read_only(fake):
    a = fake.put(np.eye(2))
    out = Foreign(fake.cupy.zeros((2, 2)))
    with fake.cupy.cuda.Stream() as stream, runtime.recording() as log:
        gpu.matmul(a, a, out=out)
    assert log.synchronised == [stream.ptr]
    out.__cuda_array_interface__ = {"data": (0, True)}
    with pytest.raises(ValueError, match=r"^inv: out is read-only"):
        gpu.inv(2 * a, out=out)
    assert_array_equal(out.__dlpack__().get(), np.eye(2))


@each()
def test_work_goes_to_the_current_stream_of_the_arrays_device(operation, either_route, fake, rng):
    operands = operation.draw(rng, "complex128")
    with fake.cupy.cuda.Device(1):
        moved, stream = fake.put(operands), fake.cupy.cuda.Stream()
    with stream:
        result = operation.call(gpu, moved)
    assert {part.device.id for part in parts(result)} == {1}
    operation.check(fake.get(result), operands)


@each(PLAIN, where=lambda operation: len(operation.operands) > 1 or operation.takes_out)
def test_arrays_on_two_devices_are_an_error(operation, fake, rng):
    operands = operation.draw(rng)
    moved = fake.put(operands)
    with fake.cupy.cuda.Device(1):
        last, out = fake.put([operands[-1], np.array(parts(operation.expected(operands))[0])])
    calls = [([*moved[:-1], last], {})] * (len(moved) > 1) + [
        (moved, {"out": out})
    ] * operation.takes_out
    for arguments, keywords in calls:
        with pytest.raises(ValueError, match=f"^{operation.function}: .*device 0.*device 1"):
            operation.call(gpu, arguments, **keywords)


def test_two_threads_on_their_own_streams(device, rng):
    names = ["matmul", "vecdot", "solve", "cholesky", "svdvals"]
    work = [
        [(BY_NAME[n], BY_NAME[n].draw(rng, "complex128", 6)) for n in names * 8] for _ in range(2)
    ]

    def run(calls):
        return [operation.call(device, operands) for operation, operands in calls]

    def on_a_new_stream(calls):
        with device.cupy.cuda.Stream(non_blocking=True):
            return run(calls)

    with ThreadPoolExecutor(2) as pool:
        for calls, results in zip(work, pool.map(on_a_new_stream, work), strict=True):
            for result, serial in zip(results, run(calls), strict=True):
                assert_allclose(result, serial, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("name", ["matmul", "inv", "solve", "det", "cholesky", "eigh", "svd"])
def test_a_stack_of_70000(name, either_route, device, rng):
    if (name, either_route) == ("svd", "library"):
        pytest.skip("cuSOLVER takes those one by one")
    operation = BY_NAME[name]
    operands = operation.draw(rng, "float32", 2, (70,))
    result = operation.call(device, [np.tile(x, (1000, 1, 1)) for x in operands])
    operation.check(mapped(lambda x: x[-70:], result), operands)
    for part in parts(result):
        assert_allclose(part.reshape(1000, -1), [part[-70:].ravel()] * 1000, atol=1e-5)


@each()
@pytest.mark.parametrize("batch", [(), (3,)])
def test_only_raising_waits_for_the_device(operation, batch, fake, rng):
    operands = fake.put(operation.draw(rng, "complex64", (4, 3, 2), batch))
    with runtime.recording() as log:
        operation.call(gpu, operands, **({"errors": "nan"} if operation.takes_errors else {}))
    # The shape of a single problem's residuals depends on its rank.
    assert log.waits == (operation.function == "lstsq" and not batch)


@pytest.mark.parametrize(("routine", "dtype"), [("ddot", "float64"), ("gemmEx", "float16")])
def test_handle_modes_are_restored_after_an_error(
    routine, dtype, by_library, fake, rng, monkeypatch
):
    handle = runtime.handles[fake.cupy.cuda.Device().cublas_handle]
    x = fake.put(general(rng, 3, dtype))
    with monkeypatch.context() as patch:
        patch.setattr(handle, "math_mode", 2)
        patch.setattr(cublas.library, routine, lambda *arguments: no_driver())
        with pytest.raises(RuntimeError, match="Driver"):
            gpu.dot(x, x)
        assert (handle.pointer_mode, handle.math_mode) == (0, 2)
    assert_identical(gpu.dot(x[:1], x[:1]).get(), np.array(x.get()[0] ** 2))
