"""Keeps our threads within PyTorch's count while a call of the bridge runs."""

from __future__ import annotations

import threading

import torch

import pyblasops


class _Limit:
    """Our count is the process's, so the last caller to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._is_lowered = False
        self._setting: int | None = None  # from before it was lowered

    def __enter__(self) -> None:
        wanted = torch.get_num_threads()
        with self._lock:
            self._callers += 1
            count = pyblasops.get_num_threads()
            if wanted < count:
                if not self._is_lowered:
                    pyblasops.set_num_threads(None)
                    self._setting = None if pyblasops.get_num_threads() == count else count
                    self._is_lowered = True
                pyblasops.set_num_threads(wanted)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._is_lowered and not self._callers:
                pyblasops.set_num_threads(self._setting)
                self._is_lowered = False


within_torchs_threads = _Limit()
