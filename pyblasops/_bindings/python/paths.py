"""The first steps of a contraction that has more operands than the planner takes."""

from __future__ import annotations

import functools
import sys
from typing import Any, NamedTuple

import numpy as np

from pyblasops._operations import subscripts
from pyblasops._operations.namesakes import einsum_path

_CACHED = 64
Shapes = tuple[tuple[int, ...], ...]
Path = tuple[tuple[int, ...], ...]


class Step(NamedTuple):
    taken: tuple[int, ...]  # places among the operands, which the earlier steps' results follow
    subscripts: str


@functools.lru_cache(_CACHED)
def _path(text: str, shapes: Shapes, optimize: Any) -> Path:
    operands = [np.broadcast_to(0.0, shape) for shape in shapes]
    if isinstance(optimize, tuple) and optimize[:1] == ("einsum_path",):
        optimize = list(optimize)
    return tuple(map(tuple, einsum_path(text, *operands, optimize=optimize)[0][1:]))


def chosen_path(text: str, shapes: Shapes, optimize: Any) -> Path:
    """What NumPy makes of an `optimize` that is more than a flag, or else NumPy's error."""
    try:
        if isinstance(optimize, list | tuple):  # the cache cannot hold lists
            items = (tuple(x) if isinstance(x, list) else x for x in optimize)
            return _path(text, shapes, tuple(items))
        return _path(text, shapes, optimize)
    except (TypeError, ValueError, KeyError, IndexError, RuntimeError) as error:
        raise type(error)(f"einsum: optimize={optimize!r} cannot be used: {error}") from None


@functools.lru_cache(_CACHED)
def einsum_steps(
    text: str, shapes: Shapes, sums_ellipsis: bool, path: Path | None, most: int
) -> tuple[Step, ...] | None:
    """Steps of at most so many operands, along the path or else NumPy's greedy one.

    None if the letters do not suffice.
    """
    spelled = subscripts.spelled_out(text, tuple(map(len, shapes)), sums_ellipsis)
    if spelled is None:
        return None
    if path is None:  # NumPy's default limit on memory can make a step take exponential time
        path = _path(spelled, shapes, ("greedy", sys.maxsize))
    inputs, _, output = spelled.partition("->")
    terms = inputs.split(",")
    steps, waiting = [], list(range(len(terms)))

    def take(places: list[int]) -> int:
        waiting[:] = [place for place in waiting if place not in places]
        needed = set(output).union(*(terms[place] for place in waiting))
        held = dict.fromkeys("".join(terms[place] for place in places))
        kept = "".join(x for x in held if x in needed) if waiting else output
        steps.append(Step(tuple(places), f"{','.join(terms[x] for x in places)}->{kept}"))
        waiting.append(len(terms))
        terms.append(kept)
        return waiting[-1]

    for positions in path:
        places = [waiting[position] for position in positions]
        while len(places) > 1 and len(waiting) > most:
            places = [take(places[:2]), *places[2:]]
        if len(waiting) <= most:
            break
        waiting.append(waiting.pop(waiting.index(places[0])))
    take(list(waiting))
    return tuple(steps)


@functools.lru_cache(_CACHED)
def chain_steps(sides: tuple[int, ...], most: int) -> tuple[slice, ...]:
    """Runs of at most so many matrices to replace by their product, in turn, until one is left.

    Matrix i is `sides[i]` by `sides[i + 1]`. The order has the fewest multiplications.
    """
    count = len(sides) - 1
    best = {(start, start + 1): (0, 0) for start in range(count)}  # a run's cost, and its split
    for length in range(2, count + 1):
        for start in range(count - length + 1):
            stop, area = start + length, sides[start] * sides[start + length]
            best[start, stop] = min(
                (best[start, split][0] + best[split, stop][0] + area * sides[split], split)
                for split in range(start + 1, stop)
            )
    runs, pending = [], [(0, count)]
    while pending:  # a run is listed before its parts, and done after them: the right one first
        start, stop = pending.pop()
        if stop - start > most:
            split = best[start, stop][1]
            runs.append(slice(start, start + 2))
            pending += [(split, stop), (start, split)]
        elif stop - start > 1:
            runs.append(slice(start, stop))
    return tuple(reversed(runs))
