"""What a fork needs of locks, on the systems that can fork."""

from __future__ import annotations

import os
import sys
import threading


def hold_across_forks(lock: threading.RLock) -> None:
    """So that a child never inherits it from a thread that it does not have."""
    if sys.platform != "win32":
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
