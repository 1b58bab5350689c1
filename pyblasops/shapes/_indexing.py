"""The rule of indexing, basic and advanced."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ._checks import Operands
from ._spec import Size, Spec, between, bounds, describe, meet


def _sliced(size: Size, cut: slice) -> Size:
    low, high = bounds(size)
    if low == high:
        return len(range(low)[cut])
    # The length is monotonic in the size, but for turns where an end meets that of the axis.
    ends = [abs(operator.index(x)) for x in (cut.start, cut.stop) if x is not None]
    turns = {end + shift for end in (*ends, sum(ends)) for shift in (-1, 0, 1)}
    far = max(low, sum(ends)) + 2 * abs(cut.step or 1) + 2 if high is None else high
    lengths = [len(range(n)[cut]) for n in {low, far, *turns} if low <= n <= far]
    is_unbounded = high is None and len(range(2 * far)[cut]) > len(range(far)[cut])
    return between(min(lengths), None if is_unbounded else max(lengths))


def _as_part(index: Any) -> Any:
    """None, Ellipsis, a slice, or a Spec or host array of integers or bool."""
    if index is None or index is ... or isinstance(index, slice):
        return index
    spec = describe(index)
    if isinstance(index, list | tuple) and spec.size == 0:
        return Spec(spec.shape, np.intp)
    if spec.dtype.kind not in "biu":
        raise IndexError(f"an index must hold integers or bool, but has type {spec.dtype}")
    try:
        return np.asarray(index)
    except TypeError:  # Its values are not at hand.
        return spec


def _axes_taken(part: Any) -> int:
    if part is None or part is ...:
        return 0
    return 1 if isinstance(part, slice) or part.dtype.kind != "b" else int(part.ndim)


def _selection(call: Operands, part: Any, axis: int) -> Spec:
    """The shape that one advanced index brings, whose first axis of `x` is `axis`."""
    sizes = call.operands["x"].shape[axis:]
    if part.dtype.kind == "b":
        shared = list(map(meet, part.shape, sizes))
        if None in shared:
            raise call.error(
                f"a mask of shape {part.shape} does not fit at axis {axis}", IndexError
            )
        if isinstance(part, np.ndarray):
            return Spec((np.count_nonzero(part),), np.intp)
        return Spec((between(0, bounds(Spec(shared, bool).size)[1]),), np.intp)
    most = bounds(sizes[0])[1]
    if isinstance(part, np.ndarray) and most is not None:
        outside = part[(part >= most) | (part < -most)]
        if outside.size:
            raise call.error(f"index {outside[0]} is out of bounds for axis {axis}", IndexError)
    return describe(part)


def index(x: Spec, key: Any) -> Spec:
    call = Operands("index", x=x)
    parts = [_as_part(part) for part in (key if isinstance(key, tuple) else (key,))]
    spare = x.ndim - sum(map(_axes_taken, parts))
    if spare < 0 or sum(part is ... for part in parts) > 1:
        raise call.error("there are too many indices, or more than one ellipsis", IndexError)

    shape: list[Size] = []
    selections: dict[str, Spec] = {}
    positions, place, axis = [], 0, 0
    for position, part in enumerate(parts):
        if part is None:
            shape.append(1)
        elif part is ...:
            shape += x.shape[axis : axis + spare]
            axis += spare
        elif isinstance(part, slice):
            shape.append(_sliced(x.shape[axis], part))
        else:
            selections[f"index {position}"] = _selection(call, part, axis)
            positions.append(position)
            place = len(shape)
        axis += _axes_taken(part)
    shape += x.shape[axis:]

    try:
        selected = Operands("index", **selections).broadcast("axes", **dict.fromkeys(selections, 0))
    except ValueError as error:
        raise IndexError(*error.args) from None
    # As in NumPy, the axes of advanced indices go first if anything stands between those.
    if positions and positions[-1] - positions[0] >= len(positions):
        place = 0
    return Spec((*shape[:place], *selected, *shape[place:]), x.dtype)


def check_assignment(x: Spec, key: Any, value: Any) -> None:
    target, given = index(x, key).shape, describe(value)
    while given.ndim > len(target) and meet(given.shape[0], 1) is not None:
        given = Spec(given.shape[1:], given.dtype)
    Operands("assignment", value=given).broadcast_to("value", target, "the selection")
