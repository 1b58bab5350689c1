"""Protection of the arrays that a backward pass will read and that their owner may overwrite."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from .fingerprints import Fingerprint

# Below this, another copy is cheaper than looking for an earlier one.
_SHARED_FROM_BYTES = 1 << 12
# Above this, a host array is not copied: a fingerprint turns an overwrite into an error.
_COPIED_TO_BYTES = 1 << 24
# Comparing a device array with its earlier copy waits for the device. So a trace first spends this
# much on further copies.
_DEVICE_DUPLICATE_BYTES = 1 << 30


def _is_read_only(array: Any) -> bool:
    """Whether the array and all that it is a view of refuse writes."""
    while isinstance(array, np.ndarray):
        if array.flags.writeable:
            return False
        array = array.base
    try:
        return array is None or memoryview(array).readonly
    except TypeError:
        return False


class Snapshots:
    """The caller's arrays, as they were when one trace used them."""

    __slots__ = ("_checked", "_copies", "_duplicate_bytes")

    def __init__(self) -> None:
        self._copies: dict[tuple[Any, ...], Any] = {}
        self._checked: dict[tuple[Any, ...], list[Fingerprint]] = {}
        self._duplicate_bytes = 0

    def take(self, array: Any) -> Any:
        """An array that keeps the present values of `array`, or else makes `verify` fail."""
        if array.nbytes < _SHARED_FROM_BYTES:
            return array.copy("K")
        on_host = isinstance(array, np.ndarray)
        if on_host and _is_read_only(array):
            return array.view()
        address = array.ctypes.data if on_host else array.data.ptr
        place = (address, array.shape, array.strides, array.dtype)
        if on_host and array.nbytes > _COPIED_TO_BYTES:
            seen = self._checked.setdefault(place, [])
            if not seen or not seen[-1].has_same_values():
                seen.append(Fingerprint(array))
            return seen[-1].array
        # A matrix that a loop uses at every step is stored once.
        copy = self._copies.get(place)
        if copy is not None and not on_host:
            self._duplicate_bytes += array.nbytes
            if self._duplicate_bytes <= _DEVICE_DUPLICATE_BYTES:
                copy = None
        if copy is None or not (copy == array).all():
            copy = self._copies[place] = array.copy("K")
        return copy

    def finish(self) -> None:
        """Forget the copies, so that each is freed with the last step that reads it."""
        self._copies.clear()

    def verify(self) -> None:
        """Raise if an array that was too large to copy has changed."""
        for seen in itertools.chain.from_iterable(self._checked.values()):
            if not seen.is_unchanged():
                raise RuntimeError(
                    f"an array of shape {seen.array.shape} was overwritten between its use and the "
                    "backward pass, and was too large to be saved; pass a copy of it"
                )
