"""The equation `X Y + Y X = C`, whose solution is the derivative of the square root `X`.

Newton's iteration for the sign of `[[X, C], [0, -X]]` solves it (Roberts). That takes only inverses
and products, so it suits stacks and defective matrices, and loses only the condition number of `X`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import in_double, linalg, namespace
from pyblasops.autograd._engine.tape import Backward, Function, Sources, primitive
from pyblasops.autograd._rules.linalg.refusals import largest, quiet_inverse, tolerances
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import adjoint, trace

# Most matrices take five to ten. Each doubles an eigenvalue's distance from the imaginary axis.
_MOST_STEPS = 64

_plain_eigvals = linalg("eigvals")


@np.errstate(all="ignore")
def _solve(x: Any, c: Any) -> Any:
    xp, dtype = namespace(x), np.promote_types(x.dtype, c.dtype)
    x, c = in_double(x), in_double(c)
    if x.dtype.kind == "c":
        # The root of a negative eigenvalue is on the imaginary axis, and must be turned off it.
        angles = np.log(_plain_eigvals(x, errors="nan")).imag
        turn = np.exp(-0.5j * (angles.max(-1) + angles.min(-1)))[..., None, None]
        x, c = x * turn, c * turn
    eye = xp.eye(x.shape[-1])
    for _ in range(_MOST_STEPS):
        is_unfinished = largest(x - eye) > tolerances(x.dtype).fine
        inverse = quiet_inverse(x)
        # This scale puts the largest and the smallest eigenvalue about equally far from 1.
        sizes = [np.sqrt(abs(trace(y, 0, -2, -1).real))[..., None, None] for y in (inverse, x)]
        scale = sizes[0] / sizes[1]
        x, c, inverse = x * scale, c * scale, inverse / scale
        x, c = (x + inverse) * 0.5, (c + product(product(inverse, c), inverse)) * 0.5
        if not is_unfinished.any():
            break
    return xp.where(is_unfinished[..., None, None], np.nan, c * 0.5).astype(dtype, copy=False)


def _rule(sources: Sources, y: Any, x: Any, c: Any) -> Backward:
    def backward(g: Any) -> tuple[Any, Any]:
        to_c = solve_sylvester(adjoint(x), g)
        return sources[0] and -(product(to_c, adjoint(y)) + product(adjoint(y), to_c)), to_c

    return backward


solve_sylvester: Function = primitive("sqrtm", _solve, _rule)
