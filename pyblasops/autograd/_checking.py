"""A test of gradients against finite differences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._engine.backend import as_array, in_double, namespace
from ._engine.containers import leaves, map_leaves, with_leaves
from ._engine.tape import Function
from ._transforms import vjp

_TOLERANCE_FACTOR = 10  # times the cube root of epsilon, which is about the relative step
_NOISE_ROUNDINGS = 100  # by which a value of the function may be off


def _random_like(rng: np.random.Generator, x: Any) -> Any:
    values: Any = rng.standard_normal(x.shape)
    if x.dtype.kind == "c":
        values = values + 1j * rng.standard_normal(x.shape)
    return namespace(x).asarray(values, x.dtype)


def _in_double(leaf: Any) -> Any:
    x = as_array("check_grads", leaf)
    return in_double(x) if x.dtype.kind in "fc" else x


def _inner_product(first: Any, second: Any) -> tuple[float, float]:
    """The real inner product, and the sum of its terms' sizes."""
    terms = (first.conjugate() * second).real
    return float(terms.sum()), float(abs(terms).sum())


def _check(
    f: Function, args: Any, order: int, last: int, rng: np.random.Generator, step: Any, rtol: Any
) -> None:
    def outputs(*args: Any) -> list[Any]:
        return leaves(f(*args))

    values, pullback = vjp(outputs, *args)
    values = [as_array("check_grads", x) for x in values]
    weights = [_random_like(rng, x) if x.dtype.kind in "fc" else None for x in values]
    weighted = [(i, w) for i, w in enumerate(weights) if w is not None]
    epsilon = max((float(np.finfo(w.dtype).eps) for _, w in weighted), default=1.0)
    tolerance = _TOLERANCE_FACTOR * epsilon ** (1 / 3) if rtol is None else rtol

    points = leaves(args)
    for number, (x, gradient) in enumerate(zip(points, leaves(pullback(weights)), strict=True)):
        if x.size == 0:
            continue
        direction = _random_like(rng, x)
        h = epsilon ** (1 / 3) * (float(abs(x).max()) or 1.0) / 4 if step is None else step
        far, near, back, far_back = (
            outputs(*with_leaves(args, [*points[:number], moved, *points[number + 1 :]]))
            for moved in (x + steps * h * direction for steps in (2, 1, -1, -2))
        )
        derived, scale = _inner_product(gradient, direction)
        measured = noise = 0.0
        for i, weight in weighted:
            # The central difference of fourth order.
            slope = (8 * (near[i] - back[i]) - (far[i] - far_back[i])) / (12 * h)
            change, size = _inner_product(weight, slope)
            measured += change
            scale += size
            noise += _NOISE_ROUNDINGS * epsilon * _inner_product(weight, far[i])[1] / h
        if not abs(derived - measured) <= tolerance * scale + noise:
            raise AssertionError(
                f"check_grads: the derivative of order {order} for array {number} is {derived:.8g} "
                f"along a random direction, but finite differences give {measured:.8g}"
            )

    if order < last:
        # The weights are arguments too, so that rules are also checked in their cotangent.
        def gradients(args: Any, weights: Any) -> Any:
            return vjp(outputs, *args)[1](weights)

        _check(gradients, (args, weights), order + 1, last, rng, step, rtol)


def check_grads(
    f: Function,
    args: Sequence[Any],
    order: int = 2,
    *,
    step: float | None = None,
    rtol: float | None = None,
    seed: int = 0,
) -> None:
    """Raise `AssertionError` unless the derivatives of `f(*args)` match finite differences.

    Each array in `args` is converted to double precision and moved along a random direction.

    Parameters
    ----------
    f : callable
        It may return an array, or tuples, lists and dicts of arrays.
    args : tuple or list
        The arguments of `f`, all of which are differentiated.
    order : int, optional
        Every derivative up to this order is checked.
    step : float, optional
        The step of the differences. By default it suits the argument's size and the result's type.
    rtol : float, optional
        The relative tolerance. By default it suits the result's type.
    seed : int, optional
        Seeds the random directions.

    Returns
    -------
    None

    Raises
    ------
    AssertionError
        If a derivative differs from the finite differences.
    TypeError
        If `args` is no tuple or list, or holds integers or bool.
    ValueError
        If `order` is less than 1.

    Examples
    --------
    >>> import numpy as np
    >>> from pyblasops import autograd as ag
    >>> ag.check_grads(ag.solve, (np.array([[2.0, 1.0], [1.0, 3.0]]), np.ones(2)))
    >>> ag.check_grads(lambda x: x * ag.stop_gradient(x), (3.0,))
    Traceback (most recent call last):
    AssertionError: check_grads: the derivative of order 1 for array 0 is ...
    """
    if not isinstance(args, tuple | list):
        raise TypeError("check_grads: args must be a tuple of the function's arguments")
    if order < 1:
        raise ValueError(f"check_grads: order must be at least 1, got {order}")
    rng = np.random.default_rng(seed)
    _check(f, map_leaves(_in_double, tuple(args)), 1, order, rng, step, rtol)
