"""Tuples, lists and dicts of arrays, nested to any depth."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

_CONTAINERS = (tuple, list, dict)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same containers around `function(leaf)`. None is an empty container."""
    if not isinstance(tree, _CONTAINERS):
        return None if tree is None else function(tree)
    if not isinstance(tree, dict):
        items = [map_leaves(function, item) for item in tree]
        return (
            type(tree)(items)
            if type(tree) in _CONTAINERS
            else getattr(tree, "_make", type(tree))(items)
        )
    mapped = copy.copy(tree)
    mapped.update((key, map_leaves(function, item)) for key, item in tree.items())
    return mapped


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def with_leaves(tree: Any, replacements: list[Any]) -> Any:
    remaining = iter(replacements)
    return map_leaves(lambda _: next(remaining), tree)


def matching_leaves(tree: Any, other: Any) -> list[Any]:
    """What `other` has in the place of each leaf of `tree`. A None stands for all below it."""
    if other is None or tree is None:
        return [None] * len(leaves(tree))
    if isinstance(tree, dict):
        if not isinstance(other, dict) or other.keys() != tree.keys():
            raise ValueError(f"expected a dict with the keys {list(tree)}")
        pairs = [(item, other[key]) for key, item in tree.items()]
    elif isinstance(tree, tuple | list):
        if not isinstance(other, tuple | list) or len(other) != len(tree):
            raise ValueError(f"expected a tuple or list of {len(tree)} items")
        pairs = list(zip(tree, other, strict=True))
    else:
        return [other]
    return [leaf for pair in pairs for leaf in matching_leaves(*pair)]
