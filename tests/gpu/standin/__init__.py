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

from pyblasops.gpu import _device, _launching, _repeats, _teams

from . import arrays, cublas, cusolver, kernels, runtime


def namespace():
    cupy = ModuleType("cupy")
    vars(cupy).update(arrays.FUNCTIONS, ndarray=arrays.ndarray, RawKernel=kernels.RawKernel)
    cupy.__version__ = "14.0.0"
    cupy.linalg = SimpleNamespace(**arrays.LINALG)
    cupy.cuda = SimpleNamespace(
        Device=runtime.Device,
        Stream=runtime.Stream,
        get_current_stream=runtime.current_stream,
        alloc_pinned_memory=runtime.PinnedMemory,
        runtime=SimpleNamespace(
            getDeviceCount=lambda: 2,
            getDevice=lambda: runtime.Device().id,
            deviceGetAttribute=lambda attribute, device: runtime.ATTRIBUTES[attribute],
            cudaDevAttrMaxSharedMemoryPerBlockOptin=runtime.SHARED_BYTES,
            cudaDevAttrMultiProcessorCount=runtime.PROCESSORS,
        ),
    )
    return cupy


CACHES = [(_device, "_libraries"), (_launching, "_kernel"), (_launching, "_prepare")]
# To keep the tests quick, a kernel is compiled once for all sizes, and a block is one thread unless
# a test asks for the fixture `cooperating`.
SETTINGS = [(_launching, "_SPECIALISES", False), (_teams, "WARP", 1), (_teams, "MOST_THREADS", 1)]
CUPY = namespace()
BINDINGS = SimpleNamespace(cublas=cublas.library, cusolver=cusolver.library)


@contextlib.contextmanager
def replacing(modules):
    """Makes `pyblasops.gpu` find these modules. None stands for one that is not installed."""
    absent = set(modules) - set(sys.modules)
    before = {name: sys.modules[name] for name in modules if name not in absent}
    sys.modules.update(modules)
    fresh = [(x, name, functools.cache(getattr(x, name).__wrapped__)) for x, name in CACHES]
    try:
        with contextlib.ExitStack() as patches:
            for setting in [*fresh, *SETTINGS, (_repeats, "_known", {})]:
                patches.enter_context(mock.patch.object(*setting))
            patches.enter_context(mock.patch.dict(vars(_device.cupy), clear=True))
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
