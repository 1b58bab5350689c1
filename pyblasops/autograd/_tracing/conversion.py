"""What `np.array` and its kin make of a traced value.

NumPy does not let us answer those calls, but asks each value for a plain array. The answer is an
array of objects, each a traced element. NumPy computes on those one by one, and they become one
traced value again where they meet one, or a function of ours.
"""

from __future__ import annotations

from types import FrameType
from typing import Any

import numpy as np

from pyblasops.autograd._engine.tape import plain

from .in_place import count_as_views
from .overrides import unsupported

# Each element costs a few microseconds. More are a mistake that is better reported than waited for.
_MOST_ELEMENTS = 1 << 16


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def as_objects(x: Any, dtype: Any, copy: bool | None, caller: FrameType) -> Any:
    """SciPy's functions cannot compute on objects, so they get a clear refusal instead."""
    while caller.f_back and _module_of(caller).startswith("numpy."):
        caller = caller.f_back
    module = _module_of(caller)
    if module.startswith("scipy.sparse") and caller.f_code.co_name == "_matmul_dispatch":
        # SciPy leaves `sparse @ x` to `x` only if NumPy sees no axes in it.
        return np.empty((), object)
    if dtype is not None and np.dtype(dtype).kind in "biu":  # which has no gradient to lose
        return np.array(plain(x), dtype)
    if module.startswith("scipy.") or (dtype is not None and not np.dtype(dtype).hasobject):
        raise unsupported("converting a traced value to a NumPy array")
    # NumPy takes each object for a real number, as in `.real`.
    if x.dtype.kind == "c" or x.size > _MOST_ELEMENTS:
        raise TypeError(
            f"a traced value that is complex, or has more than {_MOST_ELEMENTS} elements, cannot "
            "be made a NumPy array; use pyblasops.autograd.array"
        )
    objects = np.empty(x.shape, object)
    for index in np.ndindex(x.shape):
        objects[index] = x[index]
    if not copy:  # A write to either should then change the other, and cannot.
        objects.flags.writeable = False
        count_as_views(objects.flat, x)
    return objects
