"""Divided differences of `x**t * log(x)**logs`, accurate however close their nodes are.

The family holds the square root, the logarithm and every power, and is closed under derivatives by
`t`. Nodes are not negative and ascend along the first axis. `t` broadcasts with the last axes.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import namespace

# Nodes whose relative spread is below this get Taylor's series. For the others, each order of the
# recurrence multiplies the rounding error by at most its reciprocal.
_CLOSE = 1 / 32
_TAYLOR_TERMS = 12  # _CLOSE to this power is below a rounding error


def _value(x: Any, t: Any, logs: int) -> Any:
    return x**t * np.log(x) ** logs if logs else x**t


def _first_order(low: Any, high: Any, t: Any, logs: int) -> Any:
    xp = namespace(low)
    gap = high - low
    is_equal = gap == 0
    # Where the nodes are equal, any tiny gap gives the derivative.
    ratio = xp.where(is_equal, np.finfo(float).eps, gap / low)
    gap = xp.where(is_equal, low * ratio, gap)
    log_ratio = np.log1p(ratio)
    if logs == 1 and not np.ndim(t) and t == 0:  # The logarithm itself needs nothing more.
        return log_ratio / gap
    shrinkage = -np.expm1(-abs(t) * log_ratio)
    difference = xp.where(xp.asarray(t > 0), high, low) ** t * np.sign(t) * shrinkage
    for count in range(logs):  # the product rule, for one more factor log(x)
        difference = difference * np.log(high) + _value(low, t, count) * log_ratio
    return difference / gap


def _by_taylor(nodes: Any, t: Any, logs: int) -> Any:
    """From the series in `u = x / nodes[0] - 1`.

    The difference of order k of `u**(k + j)` is the sum of all products of j of the nodes' `u`.
    """
    first, order = nodes[0], len(nodes) - 1
    offsets = [(x - first) / first for x in nodes[1:]]
    # The coefficient of the present power of u, for each number of factors log(x).
    coefficients = [_value(first, t, count) for count in range(logs + 1)]
    products: list[Any] = [1] * order  # those sums, over the first 1, 2, ... of the offsets
    total = 0
    for power in range(order + _TAYLOR_TERMS):
        if power >= order:
            total = total + coefficients[logs] * products[-1]
            running = 0
            for i, offset in enumerate(offsets):
                running = products[i] = running + offset * products[i]
        coefficients = [
            ((t - power) * coefficient + count * coefficients[count - 1]) / (power + 1)
            for count, coefficient in enumerate(coefficients)
        ]
    return total / first**order


def _of_nodes(nodes: Any, t: Any, logs: int) -> Any:
    if len(nodes) == 1:
        return _value(nodes[0], t, logs)
    if len(nodes) == 2:
        return _first_order(nodes[0], nodes[1], t, logs)
    xp = namespace(nodes)
    spread = nodes[-1] - nodes[0]
    is_close = spread * np.maximum(abs(t), 1) <= _CLOSE * nodes[0]
    result = (_of_nodes(nodes[1:], t, logs) - _of_nodes(nodes[:-1], t, logs)) / spread
    exponents = xp.broadcast_to(t, spread.shape)[is_close] if np.ndim(t) else t
    result[is_close] = _by_taylor(nodes[:, is_close], exponents, logs)
    return result


@functools.lru_cache(maxsize=4)
def _distinct_choices(side: int, order: int, rows: range) -> tuple[Any, Any]:
    """The distinct sets of indices, each ascending, and for each tuple of indices its set."""
    indices = np.indices((len(rows),) + (side,) * order)
    indices[0] += rows.start
    shape = (side,) * (order + 1)
    codes = np.ravel_multi_index(tuple(np.sort(indices, axis=0)), shape)
    distinct, places = np.unique(codes.ravel(), return_inverse=True)
    return np.array(np.unravel_index(distinct, shape)), places.reshape(codes.shape)


def divided_differences(values: Any, t: Any, logs: int, order: int, rows: range) -> Any:
    """`f[values[..., i], values[..., j], ...]` for each `i` in `rows` and `order` more indices."""
    xp = namespace(values)
    choices, places = map(xp.asarray, _distinct_choices(values.shape[-1], order, rows))
    # With the batch axes last, NumPy's inner loops are long.
    with np.errstate(all="ignore"):
        distinct = _of_nodes(xp.moveaxis(values, -1, 0)[choices], t, logs)
    return xp.moveaxis(distinct, 0, -1)[..., places]
