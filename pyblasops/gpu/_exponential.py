"""The exponential. Large matrices take the steps of exponential.cu, with products by cuBLAS."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops._operations import functions
from pyblasops._operations.failures import Status

from . import _passes, _spectral_tasks
from ._device import Array, cupy
from ._multiply import multiply, product
from ._passes import Allowed, Part, Rule, Scale, largest, transfer
from ._records import Call, implements
from ._routes import suits_teams

_POWERS = 4


def _diagonal(a: Array) -> Array:
    """A view that can be written, of contiguous matrices."""
    return a.reshape(*a.shape[:-2], -1)[..., :: a.shape[-1] + 1]


def _series(powers: list[Array], scales: Array, degree: int) -> Array:
    """exp(scale A) - I, as a polynomial in A^4 of polynomials in A."""
    for k, power in enumerate(powers, 1):
        power *= (scales**k).astype(power.real.dtype)[..., None, None]
    highest, total = powers.pop(), None
    for lowest in range(degree - _POWERS, -1, -_POWERS):
        terms = [1 / math.factorial(lowest + k) for k in range(_POWERS + 1)]
        block = sum(power * term for power, term in zip(powers, terms[1:], strict=False))
        if total is None:
            block += highest * terms[_POWERS]
        else:
            multiply("expm", highest, total, block, beta=1)
        if lowest:
            _diagonal(block)[...] += terms[0]
        total = block
    return total


def _exponentiate(a: Array, given_diagonal: Array, halvings: Array) -> Array:
    """Of `a` times 2^halvings. It waits for the device, to learn how often to square."""
    degree, reach = _spectral_tasks.series_of(a.dtype)
    sides = (largest(a, Part.triangle(lower, Rule.ZERO)) for lower in (False, True))
    is_triangular = (cupy.minimum(*sides) == 0)[..., None]
    square = product("expm", a, a)
    powers = [a, square, product("expm", square, a), product("expm", square, square)]
    cube, fourth = (cupy.abs(x).sum(axis=-2).max(axis=-1).astype(float) for x in powers[2:])
    size = cupy.maximum(cube ** (1 / 3), fourth ** (1 / 4)) / reach
    more = cupy.ceil(cupy.log2(cupy.maximum(size, 1)))
    x = _series(powers, 2**-more, degree)
    # The diagonal is held apart, and also less 1, which keeps the slow parts of a stiff matrix.
    less_one, halvings = _diagonal(x).copy(), (halvings + more)[..., None]
    own, has_triangle = less_one + 1, bool(is_triangular.any())
    _diagonal(x)[...] = 0
    for left in range(int(halvings.max()), -1, -1):
        if has_triangle:  # its diagonal is known, and need not gather errors
            is_known = is_triangular & (halvings >= left) & ~(cupy.abs(less_one) < 0.5)
            own = cupy.where(is_known, cupy.exp(given_diagonal * 2.0**-left), own)
            less_one = cupy.where(is_known, own - 1, less_one)
        if left:
            x, own, less_one = _square(x, own, less_one, halvings >= left)
    _diagonal(x)[...] = own
    return x


def _square(x: Array, own: Array, less_one: Array, is_due: Array) -> tuple[Array, Array, Array]:
    """Of x + diag(own), where x has zeros on its diagonal."""
    squared = product("expm", x, x)
    near, far = less_one * (less_one + 2) + _diagonal(squared), own * own + _diagonal(squared)
    squared += x * (own[..., None] + own[..., None, :])
    _diagonal(squared)[...] = 0
    is_near_one = cupy.abs(near) < 0.5
    return (
        cupy.where(is_due[..., None], squared, x),
        cupy.where(is_due, cupy.where(is_near_one, near + 1, far), own),
        cupy.where(is_due, cupy.where(is_near_one, near, far - 1), less_one),
    )


def _by_library(call: Call, a: Array, result: Array, working: Any) -> None:
    sizes, digits = largest(a), int(np.finfo(working).nmant) // 2
    is_finite = cupy.isfinite(sizes)
    copy = cupy.ndarray(a.shape, working)
    transfer(a, copy, sizes, None, None, scale=Scale(0, allowed=Allowed.FINITE), is_result=False)
    given_diagonal = _diagonal(copy).copy()
    # The powers of a huge matrix would overflow.
    halvings = cupy.ceil(
        cupy.log2(cupy.where(is_finite, cupy.maximum(sizes, 2**digits), 2**digits))
    )
    halvings -= digits
    copy *= (2**-halvings).astype(copy.real.dtype)[..., None, None]
    x = _exponentiate(copy, given_diagonal, halvings)
    info = (~is_finite | cupy.isnan(largest(x))).astype(np.int32)
    transfer(x, result, None, None, info)
    if call.outcome.raises:
        settings = {"scale": _passes.UNSCALED, "cause": Status.NOT_FINITE, "bound": 0.0}
        _passes.judge(None, info, None, *call.outcome.slots(info.shape), **settings)


@implements(functions.expm)
def expm(call: Call, a: Array) -> Array:
    result, working = call.target(), call.working(a.dtype)
    if suits_teams("expm", a.shape):
        _spectral_tasks.exponential(a, result, *call.outcome.slots(a.shape[:-2]), working=working)
    else:
        _by_library(call, a, result, working)
    return result
