"""Another decomposition of the same matrix, with other bases for its clusters of equal values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pyblasops.autograd._engine.backend import linalg, namespace
from pyblasops.autograd._rules.products import product
from pyblasops.autograd._rules.rearranging import adjoint

from .bases import Decomposition, differences

_plain_solve = linalg("solve")

# In radians, roughly. It is far from any angle at which a rotation permutes the axes.
_ANGLE = 0.7


def pseudo_random(shape: tuple[int, ...], like: Any, seed: int = 0) -> Any:
    """Numbers without a pattern and none near 0, the same at every call, in the type of `like`."""
    rng = np.random.default_rng(seed)
    real, imaginary = rng.uniform(0.5, 1, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    numbers = real + 1j * imaginary if like.dtype.kind == "c" else real
    return namespace(like).asarray(numbers, like.dtype)


def _rotation(generator: Any, same: Any) -> Any:
    """The unitary matrix, by Cayley's formula, that mixes the columns which are in one cluster."""
    xp = namespace(generator)
    sizes = xp.maximum(same.sum(-1, keepdims=True), 1)
    lower = xp.where(same, xp.tril(generator), 0) * (_ANGLE / 2 / xp.sqrt(sizes))
    skew = (lower - adjoint(lower)).astype(generator.dtype)
    eye = xp.eye(skew.shape[-1], dtype=skew.dtype)
    return _plain_solve(eye - skew, eye + skew)


def _with_rotated_null_vector(basis: Any, count: int, has_zero: Any) -> Any:
    """`basis` with its last null vector turned out of the span of the first `count` columns."""
    xp = namespace(basis)
    leading, inside = basis[..., :count], basis[..., count - 1 : count]
    outside = pseudo_random((basis.shape[-2], 1), basis)
    for _ in range(2):  # The second projection removes the rounding error of the first.
        outside = outside - product(leading, product(adjoint(leading), outside))
    outside = outside / xp.sqrt((abs(outside) ** 2).sum(-2, keepdims=True))
    along, across = product(adjoint(inside), basis), product(adjoint(outside), basis)
    shrink, swing = math.cos(_ANGLE) - 1, math.sin(_ANGLE)
    change = inside * (shrink * along - swing * across) + outside * (
        shrink * across + swing * along
    )
    return xp.where(has_zero[..., None, None], basis + change, basis)


def with_rotated_clusters(
    decomposition: Decomposition, labels: Any, is_clustered: Any
) -> Decomposition:
    """The decomposition with the vectors of each cluster mixed among themselves.

    Values with equal `labels` form a cluster, and the label 0 is for zero singular values.
    """
    count = labels.shape[-1]
    xp = namespace(labels)
    is_zero = labels == 0
    same = (differences(labels) == 0) & is_clustered[..., None]
    sets = decomposition.columns(decomposition.results)
    generator = pseudo_random((count, count), sets[0])
    rotations = [_rotation(generator, same)] * len(sets)
    has_zeros = bool(is_zero.any())
    if has_zeros:
        # The left and right vectors of a zero are not tied to each other.
        apart = xp.where(
            is_zero[..., None], pseudo_random((count, count), sets[0], seed=1), generator
        )
        rotations[1] = _rotation(apart, same)
    columns = []
    for basis, rotation in zip(sets, rotations, strict=True):
        moved = basis.copy()
        moved[..., :count] = product(basis[..., :count], rotation)
        is_longer = basis.shape[-2] > count
        columns.append(
            _with_rotated_null_vector(moved, count, is_zero[..., -1])
            if has_zeros and is_longer
            else moved
        )
    return decomposition.with_columns(columns)
