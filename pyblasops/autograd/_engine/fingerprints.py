"""Tells whether a host array that is too large to copy has changed."""

from __future__ import annotations

import functools
import zlib
from typing import Any

import numpy as np

import pyblasops

# The numbers in one weighted sum.
_ROW = 1024
# Two computations of those sums, on different threads, agree to this many roundings.
_ROUNDINGS = 64


def _checksum(array: np.ndarray[Any, Any]) -> int:
    checksum = 0
    chunks: Any = np.nditer(array, ["external_loop", "buffered"])
    for chunk in chunks:
        checksum = zlib.crc32(np.ascontiguousarray(chunk).data, checksum)
    return checksum


@functools.cache
def _weights(dtype: np.dtype[Any]) -> Any:
    rng = np.random.default_rng(0)
    if dtype.kind == "i":  # An odd factor loses no bit.
        return rng.integers(1 << 31, size=_ROW, dtype=dtype) | 1
    return rng.uniform(0.5, 1, _ROW).astype(dtype)


def _weighted_sums(numbers: Any) -> Any:
    whole = len(numbers) // _ROW * _ROW
    sums = pyblasops.matvec(numbers[:whole].reshape(-1, _ROW), _weights(numbers.dtype))
    return np.concatenate([sums, numbers[whole:]])


class Fingerprint:
    """For contiguous floats, two weighted sums, which each cost no more than one product.

    The sums of the values miss only changes below the rounding error of their neighbours. The
    sums of their bits, which wrap, miss only pairs of changed signs. Any other array gets a CRC.
    """

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.array = array.view()
        self._numbers = None
        if array.flags.forc and array.dtype.char in "fdFD" and array.dtype.isnative:
            numbers = self.array.ravel("K").view(array.real.dtype)
            self._sums = _weighted_sums(numbers)
            if np.isfinite(self._sums).all():
                self._numbers, self._bits = numbers, _weighted_sums(numbers.view(np.int32))
        if self._numbers is None:
            self._checksum = _checksum(array)

    def has_same_values(self) -> bool:
        """A quicker test, for an array that `is_unchanged` will test in the end."""
        if self._numbers is None:
            return self.is_unchanged()
        return bool((_weighted_sums(self._numbers) == self._sums).all())

    def is_unchanged(self) -> bool:
        if self._numbers is None:
            return _checksum(self.array) == self._checksum
        if (_weighted_sums(self._numbers.view(np.int32)) != self._bits).any():
            return False
        allowed = _ROUNDINGS * np.finfo(self._sums.dtype).eps * abs(self._sums).max()
        with np.errstate(all="ignore"):
            return bool((abs(_weighted_sums(self._numbers) - self._sums) <= allowed).all())
