"""Switches the hooks on while anybody wants them."""

from __future__ import annotations

import threading
import weakref
from typing import Literal, get_args

from .._platform.forking import hold_across_forks
from . import guarded
from .recognition import recognise
from .report import Report

Signs = Literal["numpy", "canonical"]

_lock = threading.RLock()
_active: list[Acceleration] = []  # the last decides the signs

hold_across_forks(_lock)


def _apply() -> None:
    """Under the lock."""
    hooks, _ = recognise()
    guarded.signs.are_canonical = bool(_active) and _active[-1].signs == "canonical"
    for hook in hooks.values():
        hook.switch_on() if _active else hook.switch_off()


class Acceleration:
    """One request for acceleration, which lasts until `stop` or the end of its `with` block."""

    def __init__(self, signs: Signs) -> None:
        self.signs = signs
        # A report that nobody keeps is dropped at once, and with it the cost of counting.
        self._reports: weakref.WeakSet[Report] = weakref.WeakSet()
        self._start()

    def _start(self) -> None:
        with _lock:
            if self not in _active:
                _active.append(self)
                _apply()

    def report(self) -> Report:
        """A report of the calls from now until this acceleration ends."""
        report = Report()
        with _lock:
            self._reports.add(report)
        return report

    def stop(self) -> None:
        """End it. The originals are back once no other acceleration is on."""
        with _lock:
            for report in self._reports:
                report.close()
            if self in _active:
                _active.remove(self)
                _apply()

    def __enter__(self) -> Report:
        self._start()
        return self.report()

    def __exit__(self, *exception: object) -> None:
        self.stop()


def accelerate(signs: Signs = "numpy") -> Acceleration:
    """Run NumPy's and SciPy's linear algebra on our drivers, in all threads, from now on.

    It reaches `@`, `ndarray.dot`, NumPy's products and `einsum`, `numpy.linalg` and the common
    functions of `scipy.linalg`, whoever calls them. Nothing changes beyond rounding: a call on
    which we might differ goes to the original.

    Parameters
    ----------
    signs : {"numpy", "canonical"}
        With "numpy", eigenvectors and singular vectors keep LAPACK's signs, and `eig`'s values
        their order. "canonical" lets our kernels compute them, which is much faster.

    Returns
    -------
    Acceleration
        Its `stop()` ends it, and its `report()` begins a report. As a context manager it gives a
        report, and ends with the block. Blocks nest.

    Raises
    ------
    ValueError
        If `signs` is neither of those.

    Examples
    --------
    >>> a = np.array([[2.0, 0.0], [0.0, 4.0]])
    >>> with la.accelerate() as report:
    ...     identity = np.linalg.inv(a) @ a
    >>> sorted((entry.function, entry.outcome) for entry in report.entries)
    [('numpy.linalg.inv', 'taken'), ('numpy.matmul', 'taken')]
    """
    if not (isinstance(signs, str) and signs in get_args(Signs)):
        raise ValueError(f"accelerate: signs must be 'numpy' or 'canonical', got {signs!r}")
    return Acceleration(signs)
