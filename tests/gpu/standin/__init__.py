"""A stand-in for CuPy, cuBLAS and cuSOLVER that runs on host memory.

The library routines work from raw addresses, leading dimensions and strides, and refuse what the
real ones refuse or would get wrong. The package's CUDA kernels are compiled for the host. What it
cannot show is how NVIDIA's libraries really behave: their accuracy, their speed and their quirks.
"""

import contextlib
import functools
import sys
from types import ModuleType, SimpleNamespace
from unittest import mock

from pyblasops.gpu import _device

from . import arrays, cublas, cusolver, kernels, runtime


def namespace():
    cupy = ModuleType("cupy")
    vars(cupy).update(arrays.FUNCTIONS, ndarray=arrays.ndarray, RawKernel=kernels.RawKernel)
    cupy.__version__ = "14.0.0"
    cupy.linalg = SimpleNamespace(qr=arrays.qr)
    cupy.cuda = SimpleNamespace(
        Device=runtime.Device,
        Stream=runtime.Stream,
        get_current_stream=runtime.current_stream,
        runtime=SimpleNamespace(getDeviceCount=lambda: 2),
    )
    return cupy


CACHES = ("_libraries", "_kernel")
CUPY = namespace()
BINDINGS = SimpleNamespace(cublas=cublas.library, cusolver=cusolver.library)


@contextlib.contextmanager
def replacing(modules):
    """Makes `pyblasops.gpu` find these modules. None stands for one that is not installed."""
    absent = set(modules) - set(sys.modules)
    before = {name: sys.modules[name] for name in modules if name not in absent}
    sys.modules.update(modules)
    fresh = {name: functools.cache(getattr(_device, name).__wrapped__) for name in CACHES}
    try:
        with mock.patch.multiple(_device, **fresh), mock.patch.dict(vars(_device.cupy), clear=True):
            yield
    finally:
        sys.modules.update(before)
        for name in absent:
            del sys.modules[name]


@contextlib.contextmanager
def installed():
    with replacing({"cupy": CUPY, "cupy_backends.cuda.libs": BINDINGS}):
        yield CUPY
    runtime.assert_clean()
