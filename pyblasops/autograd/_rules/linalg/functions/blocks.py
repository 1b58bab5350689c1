"""The derivative of a matrix function, from the function itself.

The function of the block matrix `[[A, E], [0, A]]` has the derivative in the direction `E` as its
upper right block (Mathias). That needs no eigenvectors, and can itself be differentiated.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import namespace
from pyblasops.autograd._engine.tape import Function, plain
from pyblasops.autograd._rules.linalg.refusals import largest
from pyblasops.autograd._rules.rearranging import adjoint, concatenate


def size_of(x: Any) -> Any:
    """A power of two near the largest magnitude of each matrix, or 1 if that is 0 or not finite."""
    xp, sizes = namespace(plain(x)), largest(plain(x))
    sizes = xp.where((sizes > 0) & xp.isfinite(sizes), sizes, 1)
    exponents = xp.minimum(xp.rint(xp.log(sizes) / math.log(2)), np.finfo(sizes.dtype).maxexp - 1)
    return (2.0**exponents).astype(sizes.dtype)[..., None, None]


def cotangent(function: Function, a: Any, g: Any, size: Any) -> Any:
    """That of `a`, from that of `function(a)`.

    In the block matrix, `g` is scaled to `size`, so that its units do not steer the algorithm.
    """
    side, units = a.shape[-1], size_of(g)
    zeros = namespace(plain(a)).zeros(a.shape, a.dtype)
    top = concatenate([a, adjoint(g) / units * size], -1)
    block = concatenate([top, concatenate([zeros, a], -1)], -2)
    return adjoint(function(block)[..., :side, side:]) / size * units
