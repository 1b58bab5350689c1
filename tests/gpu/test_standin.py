"""The stand-in must refuse what a device would, or passing on it would mean nothing."""

import numpy as np
import pytest
from standin import cublas
from standin.runtime import Refused

from pyblasops.gpu import _device, _passes

HOST_ONE = _device.host_scalar(1, "f")


def gemm_arguments(cupy):
    a, b, c = (cupy.ones(32, "float32") for _ in range(3))
    return {
        **{"transa": 0, "transb": 0, "m": 4, "n": 4, "k": 4, "alpha": HOST_ONE},
        **{"A": a, "lda": 4, "strideA": 16, "B": b, "ldb": 4, "strideB": 0, "beta": HOST_ONE},
        **{"C": c, "ldc": 4, "strideC": 16, "batchCount": 2},
    }


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda x: {"lda": 3}, "leading dimension"),
        (lambda x: {"lda": 5}, "beyond the allocation"),
        (lambda x: {"strideA": -16}, "beyond the allocation"),
        (lambda x: {"m": 2**31}, "m=2147483648"),
        (lambda x: {"transa": 3}, "unknown operation"),
        (lambda x: {"strideC": 15}, "overlap each other"),
        (lambda x: {"A": x["C"]}, "overlaps an operand"),
        (lambda x: {"B": x["B"].data.ptr + 2}, "misaligned"),
        (lambda x: {"B": HOST_ONE}, "live device memory"),
        (lambda x: {"B": x["B"].copy().data.ptr}, "live device memory"),
        (lambda x: {"alpha": x["A"]}, "host address"),
    ],
)
def test_a_bad_gemm_is_refused(change, rule, fake):
    arguments = gemm_arguments(fake.cupy)
    _device.cublas("sgemmStridedBatched", *arguments.values())
    assert np.all(arguments["C"].get() == 5)
    with pytest.raises(Refused, match=rule):
        _device.cublas("sgemmStridedBatched", *(arguments | change(arguments)).values())


@pytest.mark.parametrize(("transa", "k", "rule"), [(cublas.N, 4, "T, N"), (cublas.T, 3, "of 4")])
def test_int8_has_cublass_restrictions(transa, k, rule, fake):
    a, c, one = fake.cupy.ones(16, "int8"), fake.cupy.ones(16, "int32"), _device.host_scalar(1, "i")
    with pytest.raises(Refused, match=rule):
        _device.cublas("gemmEx", transa, 0, 4, 4, k, one, a, 3, 4, a, 3, 4, one, c, 10, 4, 72, -1)


def test_zdotc_stays_on_the_last_stream_as_in_cupy(fake):
    x = fake.cupy.ones(2, complex)
    with fake.cupy.cuda.Stream(), pytest.raises(Refused, match="wrong stream"):
        _device.cublas("zdotc", 1, x, 1, x, 1, x[1])


def test_memory_of_another_device_is_refused(fake):
    arguments = gemm_arguments(fake.cupy)
    with fake.cupy.cuda.Device(1), pytest.raises(Refused, match="another device"):
        _device.cublas("sgemmStridedBatched", *arguments.values())


def test_a_kernel_that_writes_too_far_is_caught(fake):
    too_long = fake.cupy.ndarray(3, float, fake.cupy.empty(2).data)
    with pytest.raises(Refused, match="write beyond"):
        _passes.fill_probes(too_long)


def test_casts_flush_subnormal_float32_as_cupys_do(fake):
    assert fake.put(np.float32([1e-40])).astype(float).item() == 0


def test_host_and_device_arrays_do_not_mix(fake):
    x = fake.cupy.ones(2)
    for mix in (lambda: np.asarray(x), lambda: x + np.ones(2)):
        with pytest.raises(TypeError):
            mix()
