"""Moves arrays to a device and back, so that the host's checks serve the GPU functions."""

import functools

import numpy as np
from operations import RECORDS, mapped

from pyblasops import gpu


class Device:
    """`device.matmul(a, b)` is `gpu.matmul` on copies of host arrays, laid out as they are."""

    def __init__(self, cupy):
        self.cupy = cupy

    def put(self, value):
        """A device array with the same strides, and with the same bytes between its elements."""
        if isinstance(value, tuple | list):
            return type(value)(map(self.put, value))
        if not isinstance(value, np.ndarray):
            return value
        if not value.size:
            return self.cupy.empty(value.shape, value.dtype)
        owner = value
        while getattr(owner, "base", None) is not None:
            owner = owner.base
        memory = self.cupy.asarray(owner.ravel("K").view(np.uint8))
        offset = value.ctypes.data - owner.ctypes.data
        return self.cupy.ndarray(value.shape, value.dtype, memory.data + offset, value.strides)

    def get(self, result):
        fetched = mapped(lambda x: x.get(), result)
        return type(result)(*fetched) if hasattr(result, "_fields") else fetched

    def __getattr__(self, name):
        function = getattr(gpu, name)

        @functools.wraps(function)
        def call(*arguments, **keywords):
            moved = self.put(arguments)
            result = function(*moved, **{key: self.put(x) for key, x in keywords.items()})
            for before, after in zip(arguments, moved, strict=True):
                if isinstance(before, np.ndarray):
                    assert after.get().tobytes() == before.tobytes(), "an input was modified"
            return self.get(result)

        return call


class AsHost:
    """Stands for `pyblasops` in one of the host's tests, whose operands may also be lists."""

    LinAlgError = gpu.LinAlgError

    def __init__(self, device):
        self._device = device

    def __getattr__(self, name):
        function = getattr(self._device, name)

        def operand(x):
            return np.asarray(x) if isinstance(x, list) and name != "multi_dot" else x

        @functools.wraps(function)
        def call(*arguments, **keywords):
            if "precision" in RECORDS[name].defaults:
                keywords.setdefault("precision", RECORDS[name].defaults["precision"])
            keywords = {key: operand(x) for key, x in keywords.items()}
            return function(*map(operand, arguments), **keywords)

        return call
