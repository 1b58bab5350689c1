"""Counts the calls between two moments, and words what became of them."""

from __future__ import annotations

import time
from collections import defaultdict
from typing import NamedTuple

from .hooks import Recorder
from .reasons import ADVICE, SAME_LAPACK, SIGNS, TAKEN
from .recognition import recognise

_NAMES = {"numpy.matmul": "numpy.matmul and @"}
_WORTH_ADVICE = 0.01  # of the elapsed time
_NANOSECOND = 1e-9
_MILLISECONDS = 1e3


class Entry(NamedTuple):
    """The calls of one function that had one outcome.

    Parameters
    ----------
    function : str
        Its full name, such as "numpy.linalg.inv".
    taken : bool
        Whether pyblasops took the calls, or passed them on.
    outcome : str
        How it took them, or why it did not.
    calls : int
        Their number.
    seconds : float
        Their time, without that of other listed calls within them.
    """

    function: str
    taken: bool
    outcome: str
    calls: int
    seconds: float


def _totals() -> dict[tuple[str, str], tuple[int, int]]:
    return {
        (name, outcome): (tally.calls, tally.nanoseconds)
        for name, hook in recognise()[0].items()
        for outcome, tally in hook.tallies.copy().items()
    }


class Report:
    """What became of the calls, in all threads, since it was made. Print it, or read `entries`."""

    def __init__(self) -> None:
        self._recorder: Recorder | None = Recorder()
        self._first = self._last = _totals()
        self._began = self._ended = time.perf_counter()

    def _update(self) -> None:
        if self._recorder is not None:
            self._last, self._ended = _totals(), time.perf_counter()

    def close(self) -> None:
        """Count no more calls."""
        self._update()
        self._recorder = None

    @property
    def entries(self) -> list[Entry]:
        """A row for each function and outcome, the longest in time first."""
        self._update()
        entries = []
        for (function, outcome), (calls, nanoseconds) in self._last.items():
            calls_before, nanoseconds_before = self._first.get((function, outcome), (0, 0))
            if calls > calls_before:
                seconds = (nanoseconds - nanoseconds_before) * _NANOSECOND
                taken = outcome in (TAKEN, SAME_LAPACK)
                entries.append(Entry(function, taken, outcome, calls - calls_before, seconds))
        return sorted(entries, key=lambda entry: -entry.seconds)

    @property
    def left_alone(self) -> dict[str, str]:
        """The functions that were not recognised, each with the cause."""
        return dict(recognise()[1])

    def __str__(self) -> str:
        entries = self.entries
        elapsed = self._ended - self._began
        lines = [_summary(entries, elapsed), *_table(entries), *_advice(entries, elapsed)]
        lines += [f"{name} is left alone: {cause}." for name, cause in self.left_alone.items()]
        return "\n".join(lines)


def _time(seconds: float) -> str:
    return f"{seconds * _MILLISECONDS:,.1f} ms"


def _summary(entries: list[Entry], elapsed: float) -> str:
    def total(taken: bool) -> str:
        chosen = [entry for entry in entries if entry.taken == taken]
        calls, seconds = sum(x.calls for x in chosen), sum(x.seconds for x in chosen)
        return f"{calls:,} {'call' if calls == 1 else 'calls'} ({_time(seconds)})"

    return f"In {_time(elapsed)}, pyblasops took {total(True)} and passed on {total(False)}."


def _table(entries: list[Entry]) -> list[str]:
    if not entries:
        return []
    rows = [("function", "calls", "time", "outcome")] + [
        (
            _NAMES.get(entry.function, entry.function),
            f"{entry.calls:,}",
            _time(entry.seconds),
            entry.outcome if entry.taken else f"passed on: {entry.outcome}",
        )
        for entry in entries
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["{0:<{4}}  {1:>{5}}  {2:>{6}}  {3}".format(*row, *widths) for row in rows]
    return ["", *lines, ""]


def _advice(entries: list[Entry], elapsed: float) -> list[str]:
    seconds: dict[str, float] = defaultdict(float)
    for entry in entries:
        seconds[SIGNS if entry.outcome == SAME_LAPACK else entry.outcome] += entry.seconds
    return [
        f"To bring {_time(spent)} into reach, {ADVICE[reason]}."
        for reason, spent in sorted(seconds.items(), key=lambda item: -item[1])
        if reason in ADVICE and spent >= _WORTH_ADVICE * elapsed
    ]
