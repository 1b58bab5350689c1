"""The singular value decomposition."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pyblasops._operations import decompositions
from pyblasops._operations.dtypes import real_type
from pyblasops._operations.failures import Status
from pyblasops._operations.namesakes import SVDResult

from . import _routines, _spectral_tasks
from ._device import Array, cupy
from ._outcome import Outcome
from ._passes import WHOLE, Allowed, Part, Scale, transfer
from ._records import Call, implements, new
from ._routes import suits_teams
from ._stacks import Stack


def find_triplets(
    outcome: Outcome,
    a: Array,
    results: tuple[Array, Array, Array],
    working: Any,
    hermitian: bool = False,
    keeps_scale: bool = False,
) -> Array:
    """Fill U, S and Vh, of which the vectors may be None. See `find_eigenpairs` for the scale."""
    (u, values, vh), batch = results, a.shape[:-2]
    width = 0 if u is None else max(u.shape[-1], vh.shape[-2])
    if suits_teams("svd", a.shape, width):
        sizes = cupy.ndarray(batch, np.float64) if keeps_scale else None
        slots = outcome.slots(batch)
        _spectral_tasks.svd(a, u, values, vh, sizes, *slots, working=working, hermitian=hermitian)
        return sizes
    is_wide, part = a.shape[-2] < a.shape[-1], Part.hermitian(True) if hermitian else WHOLE
    stack = Stack(outcome, a.mT if is_wide else a, working, Allowed.FINITE, part, squares=True)
    left, found, right = _routines.gesvd(stack.matrices, width, stack.info)
    stack.store(found, values, 0 if keeps_scale else 1)
    if u is not None:
        count = found.shape[-1]
        left, right = (right, left.mT) if is_wide else (left.mT, right)  # each vector is a row
        _spectral_tasks.orient(left[..., :count, :], right[..., :count, :], found)
        _spectral_tasks.orient((right if is_wide else left)[..., count:, :], None, None)
        stack.store(left.mT, u, 0)
        stack.store(right, vh, 0)
    stack.judge(Status.NO_CONVERGENCE)
    return stack.sizes


class Triplets(NamedTuple):
    """The thin decomposition of matrices that were scaled to about 1, so that nothing overflows."""

    u: Array
    values: Array
    vh: Array
    sizes: Array

    @classmethod
    def of(
        cls, call: Call, a: Array, dtype: Any, hermitian: bool = False, vectors: bool = True
    ) -> Triplets:
        (*batch, m, n), working = a.shape, call.working(dtype)
        u = cupy.ndarray((*batch, m, min(m, n)), working) if vectors else None
        vh = cupy.ndarray((*batch, min(m, n), n), working) if vectors else None
        values = cupy.ndarray((*batch, min(m, n)), real_type(working))
        sizes = find_triplets(call.outcome, a, (u, values, vh), working, hermitian, True)
        return cls(u, values, vh, sizes)

    def store(self, found: Array, target: Array, degree: float, part: Part = WHOLE) -> Array:
        """Write matrices that go as the given ones to the power `degree`."""
        transfer(found, target, self.sizes, None, None, part=part, scale=Scale(-degree))
        return target

    def unscaled(self, found: Array, shape: tuple[int, ...], dtype: Any) -> Array:
        """A new array of vectors that go as the given matrices do."""
        target = cupy.ndarray(shape, dtype)
        self.store(found[..., None], target[..., None], 1)
        return target


@implements(decompositions.svd)
def svd(call: Call, a: Array, compute_uv: bool, hermitian: bool) -> Any:
    results = SVDResult(*map(new, call.specs)) if compute_uv else (None, new(call.specs), None)
    find_triplets(call.outcome, a, results, call.working(a.dtype), bool(hermitian))
    return results if compute_uv else results[1]


@implements(decompositions.svdvals)
def svdvals(call: Call, x: Array) -> Array:
    values = new(call.specs)
    find_triplets(call.outcome, x, (None, values, None), call.working(x.dtype))
    return values
