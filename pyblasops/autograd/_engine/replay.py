"""Running the steps that follow one step again, with other results for it.

A cotangent is the slope of the loss at one point. A replay also shows how the loss and that slope
change around the point. It never calls the user's function, whose branches, comparisons and random
draws therefore stay as they were.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from .backend import namespace
from .tape import (
    Entry,
    Function,
    NeedsReplay,
    Recorded,
    Source,
    Sources,
    Steps,
    Tape,
    as_tuple,
    dense,
    plain,
    propagate,
)
from .unused_nan import uses_non_finite

# Each level of replays within replays multiplies the cost.
_DEEPEST = 3

# Set while the tape holds only a part of the loss, as under PyTorch. Then no replay can test it.
is_loss_hidden = ContextVar("is_loss_hidden", default=False)


def untraced(x: Any) -> Any:
    """A saved value or cotangent, for a replay that no outer tape is to record."""
    return plain(dense(x))


def unchanged(x: Any) -> Any:
    """A saved value or cotangent, for a replay whose result outer tapes will differentiate."""
    return x


def _has_changed(old: Any, new: Any, tolerance: float) -> bool:
    """Whether `new` differs from `old`. NaN in `old` is from failed matrices, and is ignored."""
    xp = namespace(old)
    is_known = xp.isfinite(old)
    change = xp.where(is_known, abs(new - old), 0).max()
    return not change <= tolerance * xp.where(is_known, abs(old), 0).max()


class BackwardPass:
    """One backward pass over a tape that has a journal."""

    def __init__(
        self,
        kind: type[Recorded],
        journal: list[Entry],
        outputs: Sources,
        seeds: Sequence[Any],
        depth: int = 0,
    ) -> None:
        self.kind = kind
        self.depth = depth
        self.journal = journal
        self.seeds = [(s, g) for s, g in zip(outputs, seeds, strict=True) if s and g is not None]
        self._positions = {entry.key: i for i, entry in enumerate(journal)}
        # What each journaled step passed to its operands, by the step's position.
        self.passed: dict[int, list[tuple[Source, Any]]] = {}
        # The same by the operand's key, as (position, source, cotangent), latest step first.
        self.received: dict[int, list[tuple[int, Source, Any]]] = collections.defaultdict(list)

    def run(self, key: Any, backward: Any, cotangent: Any) -> Any:
        position = self._positions.get(key)
        if position is None:
            return backward(cotangent)
        if type(backward) is NeedsReplay:
            can_replay = self.depth < _DEEPEST and not is_loss_hidden.get()
            replay = Replay(self, position) if can_replay else None
            found = backward.backward(cotangent, replay)
        else:
            found = backward(cotangent)
        pairs = zip(self.journal[position].sources, found, strict=False)
        self.passed[position] = [(source, g) for source, g in pairs if source and g is not None]
        for source, g in self.passed[position]:
            self.received[source[0]].append((position, source, g))
        return found


class _Run:
    """What one replay has computed so far."""

    def __init__(self, keys: Sequence[Any], results: Sequence[Any], read: Function) -> None:
        self.read = read
        self.values = dict(zip(keys, results, strict=True))
        self.steps: Steps = {}
        self.journal: list[Entry] = []

    def repeat(self, entry: Entry) -> bool:
        """Run a step again, if it uses a value that was replaced."""
        is_new = [source is not None and source[0] in self.values for source in entry.sources]
        if not any(is_new):
            return False
        operands = [
            self.values[source[0]] if new else self.read(x)
            for new, source, x in zip(is_new, entry.sources, entry.values, strict=True)
        ]
        result = entry.call(*operands, **entry.keywords)
        backward = entry.rule(entry.sources, result, *operands, **entry.keywords)
        self.steps[entry.key] = backward, entry.sources
        self.journal.append(entry._replace(values=operands, result=result))
        self.values.update(zip(as_tuple(entry.key), as_tuple(result), strict=True))
        return True


class Replay:
    """Runs again the steps of the journal that follow one step, given other results for it.

    In the methods, `stop` is a position in the journal. Steps from there on are not run again:
    the cotangents that they gave in the real backward pass are reused. `read` is applied to each
    saved value and cotangent; it is `untraced` or `unchanged`, or perturbs them for a test.
    """

    def __init__(self, backward_pass: BackwardPass, position: int) -> None:
        self._pass = backward_pass
        self._start = position + 1
        entry = backward_pass.journal[position]
        self._keys = as_tuple(entry.key)
        self._results = as_tuple(entry.result)
        self.operand_key: int = entry.sources[0][0]

    def _repeat(self, run: _Run, position: int) -> bool:
        """Run one step again, unless the backward pass skipped it as having no effect."""
        return position in self._pass.passed and run.repeat(self._pass.journal[position])

    def _forward(self, results: Sequence[Any], stop: float, read: Function) -> _Run:
        run = _Run(self._keys, results, read)
        for position in range(self._start, int(min(stop, len(self._pass.journal)))):
            self._repeat(run, position)
        return run

    def _propagate(
        self, steps: Steps, journal: list[Entry], sources: Sources, seeds: Sequence[Any]
    ) -> dict[int, Any]:
        inner = BackwardPass(self._pass.kind, journal, sources, seeds, self._pass.depth + 1)
        return propagate(steps, sources, seeds, inner.run)

    def _backward(self, run: _Run, stop: float) -> tuple[list[Any], dict[int, Any]]:
        """The cotangents of the step's results, and those of other operands by their keys."""
        seeds = [(source, g) for source, g in self._pass.seeds if source[0] in run.values]
        for key in run.values:
            seeds += [(s, g) for position, s, g in self._pass.received[key] if position >= stop]
        sources, cotangents = [s for s, _ in seeds], [run.read(g) for _, g in seeds]
        totals = self._propagate(run.steps, run.journal, sources, cotangents)
        return [totals.pop(key, None) for key in self._keys], totals

    def reaches_loss(self, results: Sequence[Any]) -> bool:
        """Whether the loss depends on the elements that are NaN in `results`."""
        try:
            with np.errstate(all="ignore"):
                values = self._forward(results, np.inf, untraced).values
        except np.linalg.LinAlgError:  # A later step refused the NaN.
            return True
        return any(uses_non_finite(values.get(source[0]), g) for source, g in self._pass.seeds)

    def cotangents(self, results: Sequence[Any], stop: float, read: Function) -> list[Any]:
        """The cotangents that other `results` would get."""
        return self._backward(self._forward(results, stop, read), stop)[0]

    def until_unchanged(
        self, results: Sequence[Any], tolerance: float
    ) -> tuple[int, list[Any], dict[int, tuple[Any, Any, Any]]]:
        """Replay with other `results`, until no later step reads a value that has changed.

        Stopping early keeps the cost of a long loop linear. Returns the position reached, the
        cotangents of `results`, and a dict of the other traced operands of the replayed steps.
        For each it holds the value, the cotangent that those steps gave it in the real backward
        pass, and the one that they gave it in the replay.
        """
        run = _Run(self._keys, results, untraced)

        def last_use(keys: Any, before: Any) -> int:
            """The last position that uses one of these values, among those that changed."""
            last = 0
            for key, old in zip(keys, map(plain, before), strict=True):
                uses = self._pass.received[key]
                if uses and old.size and _has_changed(old, run.values[key], tolerance):
                    last = max(last, uses[0][0])
            return last

        last = last_use(self._keys, self._results)
        stop = self._start
        operands: dict[int, Any] = {}
        passed = []
        while stop <= last:
            if self._repeat(run, stop):
                entry = self._pass.journal[stop]
                last = max(last, last_use(as_tuple(entry.key), as_tuple(entry.result)))
                passed += [(s, g) for s, g in self._pass.passed[stop] if s[0] not in run.values]
                pairs = zip(entry.sources, entry.values, strict=True)
                operands.update((s[0], plain(x)) for s, x in pairs if s)
            stop += 1
        cotangents, now = self._backward(run, stop)
        before = propagate({}, [s for s, _ in passed], [untraced(g) for _, g in passed])
        others = {key: (operands[key], before[key], now.get(key, 0)) for key in before}
        return stop, cotangents, others

    def slopes(
        self, results: Sequence[Any], index: int, direction: Any, stop: float, read: Function
    ) -> list[Any]:
        """How fast the cotangents change as `results[index]` moves in `direction`, or Nones.

        The Hessian is symmetric, so this is the gradient of that one result's slope.
        """
        tape = Tape()
        traced = [self._pass.kind(x, tape) for x in results]
        try:
            slope = self.cotangents(traced, stop, read)[index]
        finally:
            steps = tape.close()
        if not isinstance(slope, Recorded) or slope._tape is not tape:
            return [None] * len(results)
        totals = self._propagate(steps, tape.journal, [slope._source], [direction])
        return [totals.get(x._source[0]) for x in traced]
