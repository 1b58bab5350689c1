"""The only module that imports CuPy: its namespace and its library bindings.

Everything here acts on the current device and stream. Wherever a routine wants an address, pass
the array itself, which keeps it alive until the work is queued.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # cupy.ndarray

OP_N, OP_T, OP_C = 0, 1, 2
PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}
DATA_TYPES = {"f": 0, "d": 1, "e": 2, "b": 3, "F": 4, "D": 5, "i": 10}  # cudaDataType

_OLDEST_CUPY = 14
_POINTER_MODE_DEVICE = 1
_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16


def type_char(array: Any) -> str:
    """Its key in `DATA_TYPES`. On Windows, int32 may be a C long."""
    return "i" if array.dtype == np.int32 else str(array.dtype.char)


@functools.cache
def _libraries() -> SimpleNamespace:
    try:
        module = import_module("cupy")
        if int(module.__version__.partition(".")[0]) < _OLDEST_CUPY:
            raise ImportError(f"found CuPy {module.__version__}")
        module.cuda.runtime.getDeviceCount()
        # Only attribute access makes CuPy locate NVIDIA's libraries before it loads a binding.
        bindings = import_module("cupy_backends.cuda.libs")
        return SimpleNamespace(
            cupy=module, cublas=bindings.cublas, cusolver=bindings.cusolver, local=threading.local()
        )
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(
            "pyblasops.gpu needs a CUDA device and CuPy 14 or later with cuBLAS and cuSOLVER "
            f"(pip install 'cupy-cuda13x[ctk]', or cupy-cuda12x for CUDA 12): {error}"
        ) from error


def is_available() -> bool:
    """Whether CuPy, cuBLAS, cuSOLVER and a CUDA device are all present.

    Returns
    -------
    bool
        If false, the other functions cannot be called.

    Examples
    --------
    >>> library = gpu if gpu.is_available() else la
    >>> library.matmul.__name__
    'matmul'
    """
    try:
        _libraries()
    except RuntimeError:
        return False
    return True


class _Namespace:
    """`cupy`, imported on first use. Each name is looked up there once."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = vars(self)[name] = getattr(_libraries().cupy, name)
        return value


cupy: Any = _Namespace()


@functools.lru_cache(maxsize=64)
def host_scalar(value: complex, char: str) -> Any:
    """A number in host memory, for the arguments that cuBLAS takes by address."""
    owner = np.array(value, char)
    return SimpleNamespace(data=SimpleNamespace(ptr=owner.ctypes.data), owner=owner)


def _words(arguments: tuple[Any, ...]) -> list[int]:
    return [x if isinstance(x, int) else x.data.ptr for x in arguments]


def cublas_words(device: Any, routine: str, words: Sequence[int]) -> None:
    """Call a routine whose arguments are all integers already, given the current device."""
    getattr(_libraries().cublas, routine)(device.cublas_handle, *words)


def cublas(routine: str, *arguments: Any) -> None:
    cublas_words(cupy.cuda.Device(), routine, _words(arguments))


def cusolver(routine: str, *arguments: Any) -> Any:
    libraries = _libraries()
    handle = libraries.cupy.cuda.Device().cusolver_handle
    return getattr(libraries.cusolver, routine)(handle, *_words(arguments))


@contextmanager
def _cublas_mode(kind: str, flag: int) -> Iterator[None]:
    # The handle is CuPy's own, and CuPy's functions count on finding it as they left it.
    library, handle = _libraries().cublas, cupy.cuda.Device().cublas_handle
    previous = getattr(library, f"get{kind}Mode")(handle)
    cublas(f"set{kind}Mode", previous | flag)
    try:
        yield
    finally:
        cublas(f"set{kind}Mode", previous)


def cublas_to_device(routine: str, *arguments: Any) -> None:
    """Call a routine whose scalar result is to stay on the device, so that nothing waits for it."""
    cublas("setStream", cupy.cuda.get_current_stream().ptr)  # CuPy's zdotc omits this
    with _cublas_mode("Pointer", _POINTER_MODE_DEVICE):
        cublas(routine, *arguments)


def cublas_with_wide_sums(routine: str, *arguments: Any) -> None:
    """Call a float16 product, forbidding cuBLAS to add up its partial sums in float16."""
    with _cublas_mode("Math", _MATH_DISALLOW_REDUCED_PRECISION_REDUCTION):
        cublas(routine, *arguments)


@contextmanager
def solver_parameters(kind: str) -> Iterator[int]:
    """cuSOLVER's default "Params" or "SyevjInfo": full accuracy, and sorted values."""
    library = _libraries().cusolver
    parameters = getattr(library, f"create{kind}")()
    try:
        yield parameters
    finally:
        getattr(library, f"destroy{kind}")(parameters)


def failure_flag() -> tuple[int, Any]:
    """A byte of host memory that kernels can write, as an address and an array. One per thread."""
    local = _libraries().local
    if not hasattr(local, "failure_flag"):
        memory = cupy.cuda.alloc_pinned_memory(1)
        local.failure_flag = memory.ptr, np.frombuffer(memory, np.uint8, 1)
    found: tuple[int, Any] = local.failure_flag
    return found


def wait() -> None:
    cupy.cuda.get_current_stream().synchronize()
