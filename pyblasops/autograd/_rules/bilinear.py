"""The bilinear form `out[..., o] = x[..., :] @ weight[o] @ y[..., :] + bias[o]`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from pyblasops.autograd._engine.backend import linalg, namespace
from pyblasops.autograd._engine.tape import (
    Backward,
    Shape,
    Sources,
    conform,
    first_recorded,
    primitive,
)
from pyblasops.autograd._engine.unused_nan import finite

from .docstrings import documented_linalg
from .products import addmm, matvec, product
from .rearranging import broadcast_to

# The size of each intermediate. It stays in the outer cache, and still makes a large gemm.
_BLOCK_BYTES = 1 << 22
# A block has up to this many samples. If it is then too large, the weight is cut instead.
_SAMPLES_PER_BLOCK = 1024


def _batch_blocks(batch: Shape, limit: int) -> Iterator[tuple[slice, ...]]:
    """Indices that cut the batch axes into blocks of at most `limit` samples."""
    cuts = []
    for length in reversed(batch):
        step = min(length, limit)
        cuts.append([slice(start, start + step) for start in range(0, length, step)])
        limit //= step
    return itertools.product(*reversed(cuts))


def _part(x: Any, block: tuple[slice, ...]) -> Any:
    """What a block of the batch reads of `x`, whose batch axes may be broadcast."""
    own = block[len(block) - x.ndim + 1 :]
    return x[tuple(slice(None) if n == 1 else cut for n, cut in zip(x.shape, own, strict=False))]


def _spans(length: int, bytes_each: int) -> list[slice]:
    step = max(_BLOCK_BYTES // bytes_each, 1)
    return [slice(start, start + step) for start in range(0, length, step)]


def _conjugate_block(
    g: Any, x: Any, y: Any, weight: Any, want_x: bool, want_y: bool, to_weight: Any
) -> tuple[Any, Any]:
    """The conjugate cotangents of rows `x` and `y`; the weight's is added to `to_weight`.

    `g` is the conjugate too, so that the large operands need not be conjugated.
    """
    xp = namespace(g)
    samples = len(g)
    outputs, x_size, y_size = weight.shape
    to_x: Any = xp.zeros(x.shape, g.dtype) if want_x else None
    to_y: Any = xp.zeros(y.shape, g.dtype) if want_y else None

    # One gemm sums the weight over the outputs and serves both x and y. With few outputs, reading
    # its result twice costs more than a gemm for each.
    share = want_x and want_y and 4 * outputs >= y_size
    if share:
        for span in _spans(x_size, samples * y_size * g.itemsize):
            mixed = product(g, weight[:, span].reshape(outputs, -1)).reshape(samples, -1, y_size)
            matvec(mixed, y, out=to_x[:, span])
            addmm(to_y[:, None], x[:, None, span], mixed, out=to_y[:, None])
    if share and to_weight is None:
        return to_x, to_y

    for span in _spans(outputs, max(samples, y_size) * x_size * g.itemsize):
        if want_x and not share:
            applied = product(y, weight[span].reshape(-1, y_size), transpose_b=True)
            applied = applied.reshape(samples, -1, x_size)
            addmm(to_x[:, None], g[:, None, span], applied, out=to_x[:, None])
        if to_weight is not None or (want_y and not share):
            outer = product(g[:, span, None], x[:, None]).reshape(samples, -1)
            if want_y and not share:
                addmm(to_y, outer, weight[span].reshape(-1, y_size), out=to_y)
            if to_weight is not None:
                rows = to_weight[span].reshape(-1, y_size)
                addmm(rows, outer.T, y, out=rows)
    return to_x, to_y


def _blocked_cotangents(sources: Sources, g: Any, x: Any, y: Any, weight: Any) -> list[Any]:
    """The cotangents of x, y and weight, with intermediates of bounded size."""
    xp = namespace(g)
    totals = [source and xp.zeros(source[1], g.dtype) for source in sources[:3]]
    if g.size == 0 or weight.size == 0:
        return totals
    limit = max(min(_SAMPLES_PER_BLOCK, _BLOCK_BYTES // (max(weight.shape) * g.itemsize)), 1)
    for block in _batch_blocks(g.shape[:-1], limit):
        parts = [_part(array, block) for array in (g, x, y)]
        batch = parts[0].shape[:-1]
        g_rows, x_rows, y_rows = (
            (p if p.shape[:-1] == batch else xp.broadcast_to(p, batch + p.shape[-1:])).reshape(
                -1, p.shape[-1]
            )
            for p in parts
        )
        wanted = sources[0] is not None, sources[1] is not None
        found = _conjugate_block(g_rows.conjugate(), x_rows, y_rows, weight, *wanted, totals[2])
        for total, rows in zip(totals, found, strict=False):
            if total is not None:
                target = _part(total, block)
                target += conform(rows.reshape(*batch, -1), target.shape, g.dtype)
    for total in totals:
        if total is not None and g.dtype.kind == "c":
            xp.conjugate(total, out=total)
    return totals


def _differentiable_cotangents(sources: Sources, g: Any, x: Any, y: Any, weight: Any) -> list[Any]:
    """The cotangents of x, y and weight, in operations that can be differentiated again."""
    x, y, weight = x.conjugate(), y.conjugate(), weight.conjugate()
    to_weight = None
    if sources[2]:
        outputs, x_size, y_size = weight.shape
        samples = math.prod(g.shape[:-1])
        outer = (g[..., None] * x[..., None, :]).reshape(samples, outputs * x_size)
        rows = broadcast_to(y, (*g.shape[:-1], y_size)).reshape(samples, y_size)
        to_weight = product(outer, rows, transpose_a=True).reshape(weight.shape)
    return [
        sources[0] and bilinear(g, y, weight.transpose(1, 0, 2)),
        sources[1] and bilinear(g, x, weight.transpose(2, 0, 1)),
        to_weight,
    ]


def _rule(
    sources: Sources, result: Any, x: Any, y: Any, weight: Any, bias: Any, out: None
) -> Backward:
    def backward(g: Any) -> tuple[Any, ...]:
        to_bias = sources[3] and g.reshape((1,) * (2 - g.ndim) + g.shape)
        factors = finite(x), finite(y), finite(weight)
        if first_recorded((g, *factors)) is not None:
            return *_differentiable_cotangents(sources, g, *factors), to_bias
        # Half precision would lose the sums over the blocks.
        g = g.astype("float32") if g.dtype.char == "e" else g
        return *_blocked_cotangents(sources, g, *factors), to_bias

    return backward


_bilinear = primitive("bilinear", linalg("bilinear"), _rule)


@documented_linalg()
def bilinear(x: Any, y: Any, weight: Any, bias: Any = None, *, out: Any = None) -> Any:
    """`pyblasops.bilinear`, differentiable in `x`, `y`, `weight` and `bias`.

    The gradient is computed in blocks of bounded memory. Second derivatives are not.

    Examples
    --------
    >>> x, y = np.array([1.0, 2.0]), np.array([3.0, 4.0])
    >>> ag.grad(lambda weight: ag.bilinear(x, y, weight).sum())(np.ones((1, 2, 2)))
    array([[[3., 4.],
            [6., 8.]]])
    """
    return _bilinear(x, y, weight, bias, out=out)
