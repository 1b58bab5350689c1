"""Makes a hook for each function that behaves as its taker expects, and lists the others."""

from __future__ import annotations

import functools
import inspect
import pkgutil
from typing import Any

import numpy as np

from .hooks import Hook
from .table import ROWS, Row

_TOLERANCE = 1e-10  # the samples are small and well conditioned


def _agree(ours: Any, theirs: Any) -> bool:
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, tuple | list):
        return len(ours) == len(theirs) and all(map(_agree, ours, theirs))
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    return (
        (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        and sorted(range(ours.ndim), key=ours.strides.__getitem__)
        == sorted(range(ours.ndim), key=theirs.strides.__getitem__)
        and bool(np.all(abs(ours.astype(complex) - theirs) <= _TOLERANCE))
    )


def _operand_names(target: Any, count: int) -> tuple[str | None, ...]:
    try:
        parameters = list(inspect.signature(target).parameters.values())[:count]
    except ValueError:  # older versions of NumPy have none for their compiled functions
        return (None,) * count
    names = [x.name if x.kind is x.POSITIONAL_OR_KEYWORD else None for x in parameters]
    return (*names, *[None] * (count - len(names)))


def _hook_for(row: Row) -> Hook:
    target = pkgutil.resolve_name(row.name)
    hook = Hook(target, _operand_names(target, row.operands), row.checks, row.taker, row.bare)
    taker: Any = row.bare or row.taker
    if not _agree(taker(*row.sample, **row.keywords), target(*row.sample, **row.keywords)):
        raise ValueError("its result on a sample is not what we expect")
    return hook


@functools.cache
def recognise() -> tuple[dict[str, Hook], dict[str, str]]:
    """The hooks, and why the other functions are left alone; both by name."""
    hooks, left_alone = {}, {}
    for row in ROWS:
        try:
            with np.errstate(all="ignore"):
                hooks[row.name] = _hook_for(row)
        except Exception as error:  # whatever a later version does, the program must still run
            left_alone[row.name] = str(error)
    return hooks, left_alone
