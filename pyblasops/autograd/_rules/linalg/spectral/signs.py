"""The component of each vector that the sign rule makes real and positive."""

from __future__ import annotations

from typing import Any

# The first component whose magnitude is at least this share of the largest.
_NEARLY = 0.999


def _first(marks: Any) -> Any:
    return marks & (marks.cumsum(-2) == 1)


def leading(vectors: Any) -> Any:
    """A mark on that component of each column."""
    sizes = abs(vectors)
    return _first(sizes >= _NEARLY * sizes.max(-2, keepdims=True))


def leading_in_lapack(vectors: Any) -> Any:
    """The same for NumPy's `eig`, which makes the very largest component real."""
    sizes = abs(vectors.real)
    return _first(sizes == sizes.max(-2, keepdims=True))
