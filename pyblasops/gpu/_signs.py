"""The host's choice among the signs, or phases, that eigenvectors and singular vectors may have."""

from __future__ import annotations

from ._device import Array, cupy

# Of the largest squared magnitude. Rounding then cannot decide a tie, such as that in (1, -1).
_NEARLY = 1 - 2**-9


def oriented(vectors: Array) -> tuple[Array, Array]:
    """Columns whose first component of nearly the largest magnitude is real and positive.

    Also gives the phases that were divided out, as one row per matrix.
    """
    count, length, columns = vectors.shape
    if not vectors.size:
        return vectors, cupy.ones((count, 1, columns), vectors.dtype)
    sizes = cupy.abs(vectors)
    squares = sizes * sizes
    first = (squares >= _NEARLY * squares.max(axis=1, keepdims=True)).argmax(axis=1)
    leads = cupy.arange(length)[:, None] == first[:, None]
    leaders = cupy.where(leads, vectors, 0).sum(axis=1, keepdims=True)
    phases = leaders / cupy.abs(leaders)
    return cupy.where(leads, sizes, vectors * phases.conj()), phases


def oriented_pairs(u: Array, values: Array, vh: Array) -> tuple[Array, Array]:
    """A row of `vh` follows its column of `u`, unless no singular value ties the two together."""
    u, phases = oriented(u)
    rows, count = oriented(vh.mT)[0].mT, values.shape[1]
    following = vh[:, :count] * phases.mT[:, :count]
    rows[:, :count] = cupy.where(values[..., None] != 0, following, rows[:, :count])
    return u, rows
