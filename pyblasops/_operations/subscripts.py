"""Reads the subscripts of `einsum`, and writes those of the other contractions."""

from __future__ import annotations

import operator
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.exceptions import AxisError

from pyblasops._free_threading.caches import lru_cache

LETTERS = string.ascii_uppercase + string.ascii_lowercase  # in the order of NumPy's numbers
_ELLIPSIS = "…"
_FIRST_UNNAMED = 0x100  # the axes of an ellipsis get the characters from here on
_MAX_AXES = 64
_CACHED = 512


class Terms(NamedTuple):
    """A character for each axis."""

    inputs: tuple[str, ...]
    output: str


def is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def _checked(term: str, where: str) -> str:
    for character in term:
        if character not in LETTERS + _ELLIPSIS:
            cause = "is not part of an ellipsis" if character == "." else "is not a letter"
            raise ValueError(f"einsum: {character!r} in the subscripts of {where} {cause}")
    if term.count(_ELLIPSIS) > 1:
        raise ValueError(f"einsum: the subscripts of {where} have more than one ellipsis")
    return term


def _expanded(term: str, ndim: int, index: int) -> str:
    """The axes of ellipses are named from the last, as they broadcast."""
    named = len(term.replace(_ELLIPSIS, ""))
    if named > ndim or (named < ndim and _ELLIPSIS not in term):
        raise ValueError(f"einsum: operand {index} has {ndim} axes, but {named} subscripts")
    return term.replace(_ELLIPSIS, _unnamed(ndim - named))


def _unnamed(count: int) -> str:
    return "".join(chr(_FIRST_UNNAMED + i) for i in reversed(range(count)))


def read(subscripts: str, ndims: Sequence[int], sums_ellipsis: bool = False) -> Terms:
    """The axes of the operands and of the output.

    As in NumPy, the output may leave out the axes of an ellipsis only if it `sums_ellipsis`.
    """
    if _ELLIPSIS in subscripts:
        raise ValueError(f"einsum: {_ELLIPSIS!r} in the subscripts is not a letter")
    left, arrow, output = subscripts.replace("...", _ELLIPSIS).replace(" ", "").partition("->")
    terms = [_checked(term, f"operand {i}") for i, term in enumerate(left.split(","))]
    if len(terms) != len(ndims):
        raise ValueError(
            f"einsum: the subscripts are for {len(terms)} operands, but there are {len(ndims)}"
        )
    inputs = tuple(map(_expanded, terms, ndims, range(len(terms))))
    unnamed = _unnamed(len(set().union(*inputs) - set(LETTERS)))
    if not arrow:
        output = _ELLIPSIS + "".join(x for x in LETTERS if left.count(x) == 1)
    for letter in _checked(output, "the output").replace(_ELLIPSIS, ""):
        if output.count(letter) > 1 or letter not in left:
            cause = "more than once" if letter in left else "though no operand has it"
            raise ValueError(f"einsum: the output has the subscript {letter!r} {cause}")
    if unnamed and _ELLIPSIS not in output and not sums_ellipsis:
        raise ValueError("einsum: the output needs an ellipsis for the axes that have no subscript")
    output = output.replace(_ELLIPSIS, unnamed)
    if len(output) > _MAX_AXES:
        raise ValueError(f"einsum: the output would have {len(output)} axes, which is too many")
    return Terms(inputs, output)


@lru_cache(_CACHED)
def numbered(subscripts: str, ndims: tuple[int, ...], sums_ellipsis: bool) -> tuple[bytes, ...]:
    """The operands' terms and then the output's, whose axes are 0, 1 and so on."""
    inputs, output = read(subscripts, ndims, sums_ellipsis)
    order = output + "".join(sorted(set().union(*inputs) - set(output)))
    return tuple(bytes(map(order.index, term)) for term in (*inputs, output))


@lru_cache(_CACHED)
def spelled_out(subscripts: str, ndims: tuple[int, ...], sums_ellipsis: bool) -> str | None:
    """With an output, and letters in place of ellipses. None if the letters do not suffice."""
    inputs, output = read(subscripts, ndims, sums_ellipsis)
    names = sorted(set().union(*inputs))
    letters = dict(zip(map(ord, names), LETTERS, strict=False))
    return (
        f"{','.join(inputs)}->{output}".translate(letters) if len(letters) == len(names) else None
    )


def _letter(subscript: Any) -> str:
    if subscript is Ellipsis:
        return "..."
    if isinstance(subscript, bool) or not hasattr(subscript, "__index__"):
        raise TypeError(f"einsum: a subscript must be an integer or Ellipsis, got {subscript!r}")
    if not 0 <= subscript < len(LETTERS):
        raise ValueError(f"einsum: subscript {subscript} is not from 0 to {len(LETTERS) - 1}")
    return LETTERS[subscript]


@lru_cache(_CACHED)
def from_lists(inputs: tuple[tuple[Any, ...], ...], output: tuple[Any, ...] | None) -> str:
    """The subscripts of the call form that has a list of numbers after each operand."""
    left = ",".join("".join(map(_letter, term)) for term in inputs)
    return left if output is None else f"{left}->{''.join(map(_letter, output))}"


def split_operands(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts and the operands, from the positional arguments of either call form."""
    if len(arguments) < 2:
        raise ValueError("einsum: it needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return str(arguments[0]), arguments[1:]
    if isinstance(arguments[0], bytes):
        return arguments[0].decode("latin-1"), arguments[1:]
    lists = arguments[1::2] + arguments[-1:] * (len(arguments) % 2)
    for item in lists:
        if not is_sequence(item):
            raise TypeError(
                "einsum: without a string of subscripts first, a list of them must follow each "
                f"operand, but one is a {type(item).__name__}"
            )
    terms = [tuple(item) for item in lists]
    output = terms.pop() if len(arguments) % 2 else None
    return from_lists.__wrapped__(tuple(terms), output), arguments[:-1:2]


def paired_axes(axes: Any, a_ndim: int, b_ndim: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The axes of each operand that `tensordot` sums, counted from the start."""
    if not is_sequence(axes):
        count = _axis(axes)
        pair: Any = range(-count, 0) if abs(count) <= _MAX_AXES else [count], range(count)
    elif len(pair := axes) != 2:
        raise ValueError(f"tensordot: axes must be a number or a pair, got {axes!r}")
    a_axes, b_axes = _axes_of("a", pair[0], a_ndim), _axes_of("b", pair[1], b_ndim)
    if len(a_axes) != len(b_axes):
        raise ValueError(f"tensordot: axes has {len(a_axes)} axes of a, but {len(b_axes)} of b")
    return a_axes, b_axes


def _axis(axis: Any) -> int:
    try:
        return operator.index(axis)
    except TypeError:
        raise TypeError(f"tensordot: axes takes integers, got {axis!r}") from None


def _axes_of(name: str, axes: Any, ndim: int) -> tuple[int, ...]:
    found: list[int] = []
    for axis in map(_axis, axes if is_sequence(axes) else [axes]):
        if not -ndim <= axis < ndim:
            raise AxisError(f"tensordot: axis {axis} is out of bounds for {name}, with {ndim} axes")
        if axis % ndim in found:
            raise ValueError(
                f"tensordot: duplicate axes are not allowed, but {name} has {axis} twice"
            )
        found.append(axis % ndim)
    return tuple(found)


@lru_cache(_CACHED, typed=True)
def of_tensordot(
    axes: Any, a_ndim: int, b_ndim: int
) -> tuple[str | None, tuple[int, ...], tuple[int, ...]]:
    """Its subscripts, or None if they would need too many letters, and its `paired_axes`."""
    a_axes, b_axes = paired_axes(axes, a_ndim, b_ndim)
    if a_ndim + b_ndim - len(a_axes) > len(LETTERS):
        return None, a_axes, b_axes
    a, fresh = LETTERS[:a_ndim], iter(LETTERS[a_ndim:])
    shared = {j: a[i] for i, j in zip(a_axes, b_axes, strict=True)}
    b = "".join(shared.get(axis) or next(fresh) for axis in range(b_ndim))
    return f"{a},{b}->{''.join(x for x in a + b if x not in shared.values())}", a_axes, b_axes


@lru_cache(None)
def of_dot(a_ndim: int, b_ndim: int) -> str | None:
    return of_tensordot((-1, max(b_ndim - 2, 0)) if a_ndim and b_ndim else 0, a_ndim, b_ndim)[0]


@lru_cache(None)
def of_chain(count: int, starts_with_vector: bool, ends_with_vector: bool) -> str:
    """Those of a product of a few matrices, or of stacks of them."""
    terms = [f"...{LETTERS[i : i + 2]}" for i in range(count)]
    rows, columns = LETTERS[0], LETTERS[count]
    if starts_with_vector:
        terms[0], rows = LETTERS[1], ""
    if ends_with_vector:
        terms[-1], columns = LETTERS[count - 1], ""
    return f"{','.join(terms)}->...{rows}{columns}"
