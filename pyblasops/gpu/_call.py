"""What every function does with its arguments: one device, checked shapes, and `out`."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pyblasops._operations.namesakes import is_foreign_dtype

from ..shapes import Spec
from ._device import Array, cupy, wait
from ._strides import may_overlap, overlaps_itself, same_view

SCALARS: tuple[type[Any], ...] = (int, float, complex, np.generic)
_OPTIONAL = ("out", "bias")
_NO_SWITCH = contextlib.nullcontext()
_DLPACK_CUDA = (2, 13)  # device memory and managed memory


def _on_device(operation: str, name: str, value: Any) -> Array:
    locate = getattr(value, "__dlpack_device__", None)
    if locate is None or locate()[0] not in _DLPACK_CUDA:
        raise TypeError(
            f"{operation}: {name} must be an array on a CUDA device, got {type(value).__name__}; "
            f"move it with cupy.asarray, or call pyblasops.{operation} on host arrays"
        )
    if name == "out" and _is_read_only(value):
        raise ValueError(f"{operation}: out is read-only")
    return cupy.from_dlpack(value)


def _is_read_only(array: Any) -> bool:
    """CuPy has no such arrays, and imports another library's as if they could be written."""
    interface = getattr(array, "__cuda_array_interface__", None)
    return interface is not None and bool(interface["data"][1])


def check_supported(operation: str, name: str, dtype: np.dtype[Any]) -> None:
    if is_foreign_dtype(dtype) or dtype.char not in "?bhilqBHILQefdFD":
        raise TypeError(f"{operation}: {name} has type {dtype}, which the device does not support")


@functools.lru_cache(maxsize=1024, typed=True)
def _infer(
    operation: str, rule: Callable[..., Spec], operands: tuple[Any, ...], /, **keywords: Any
) -> Spec:
    """Each operand is a shape and a dtype, the type of a scalar, or None."""
    *inputs, out = (Spec(*x) if type(x) is tuple else x and x(1) for x in operands)
    for operand in inputs:
        if isinstance(operand, Spec):
            check_supported(operation, "an operand", operand.dtype)
    spec = rule(*inputs, out=out, **keywords)
    check_supported(operation, "the result", spec.dtype)
    return spec


class DeviceCall:
    """The arrays of one call. As a context, it makes their device current and gives the inputs.

    An input may be a scalar, which becomes a 0-d array.
    """

    __slots__ = ("_device", "_given_out", "_has_scalars", "inputs", "operation", "out")

    def __init__(self, operation: str, out: Any = None, /, **inputs: Any) -> None:
        self.operation = operation
        self._given_out = inputs["out"] = out
        self._has_scalars = False
        array_type, device, first = cupy.ndarray, None, ""
        for name, value in inputs.items():
            if not isinstance(value, array_type):
                is_scalar = name != "out" and isinstance(value, SCALARS)
                self._has_scalars |= is_scalar
                if is_scalar or (value is None and name in _OPTIONAL):
                    continue
                value = inputs[name] = _on_device(operation, name, value)
            if device is None:
                device, first = value.data.device_id, name
            elif value.data.device_id != device:
                raise ValueError(
                    f"{operation}: {first} is on device {device}, but {name} is on device "
                    f"{value.device.id}; copy one to the other's device"
                )
        if device is None:
            raise TypeError(f"{operation}: {next(iter(inputs))} must be an array on a CUDA device")
        is_current = device == cupy.cuda.runtime.getDevice()
        self._device = _NO_SWITCH if is_current else cupy.cuda.Device(device)
        self.out = out = inputs.pop("out")
        self.inputs = list(inputs.values())
        if out is not None and overlaps_itself(out.shape, out.strides, out.itemsize):
            raise ValueError(f"{operation}: out overlaps itself")

    def infer(self, rule: Callable[..., Spec], **keywords: Any) -> Spec:
        """The rule's result for these arrays, remembered so that a repeated call is cheap."""
        operands: list[Any] = [
            x if x is None else type(x) if isinstance(x, SCALARS) else (x.shape, x.dtype)
            for x in (*self.inputs, self.out)
        ]
        return _infer(self.operation, rule, tuple(operands), **keywords)

    def __enter__(self) -> list[Array]:
        self._device.__enter__()
        try:
            if self._has_scalars:
                self.inputs = [self._array(x) if isinstance(x, SCALARS) else x for x in self.inputs]
        except BaseException:
            self._device.__exit__(None, None, None)
            raise
        return self.inputs

    def __exit__(self, *exception: Any) -> None:
        try:
            if self.out is not self._given_out:
                wait()  # another library's stream knows nothing of the work on ours
        finally:
            self._device.__exit__(*exception)

    def _array(self, scalar: Any) -> Array:
        dtype = np.asarray(scalar).dtype
        check_supported(self.operation, repr(scalar), dtype)
        return cupy.full((), scalar, dtype)

    def out_overlaps_input(self, accumulator: Array = None) -> bool:
        """Whether writing `out` may change an input, other than an `accumulator` that is `out`."""
        out, inputs = self.out, self.inputs
        if out is None:
            return False
        if accumulator is not None and same_view(accumulator, out):
            inputs = inputs[1:]
        return any(x is not None and may_overlap(x, out) for x in inputs)

    def target(self, spec: Spec, accumulator: Array = None) -> Array:
        """Where to compute the result: `out` if that is safe, else a new array.

        The first input may be named as the `accumulator`, whose elements are read before each
        is written.
        """
        if self.out is None or self.out_overlaps_input(accumulator):
            return cupy.ndarray(spec.shape, spec.dtype)
        return self.out

    def deliver(self, result: Array) -> Array:
        """What the function returns: the caller's own `out`, filled, or else `result`."""
        if self.out is None:
            return result
        if result is not self.out:
            self.out[...] = result
        return self._given_out
