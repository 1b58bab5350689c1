"""Moves arrays to a device and back, so that the host's checks serve the GPU functions."""

import numpy as np
import operations
import support
from operations import mapped

from pyblasops import gpu

OPERATIONS = [operation for operation in operations.OPERATIONS if operation.is_in("gpu")]
PLAIN = [operation for operation in OPERATIONS if operation in operations.PLAIN]
RECORDS = {operation.function: operations.RECORDS[operation.function] for operation in PLAIN}


def each(rows=OPERATIONS, **keywords):
    return support.each(filter(OPERATIONS.__contains__, rows), **keywords)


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
        return mapped(lambda x: x.get(), result)

    def __getattr__(self, name):
        function = getattr(gpu, name)

        def call(*arguments, **keywords):
            moved = self.put(arguments)
            result = function(*moved, **{key: self.put(x) for key, x in keywords.items()})
            for before, after in zip(arguments, moved, strict=True):
                if isinstance(before, np.ndarray):
                    assert after.get().tobytes() == before.tobytes(), "an input was modified"
            return self.get(result)

        return call
