"""A short way through `primitive` for the operators, which are most of the steps of a long loop."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import ndarray

from .short_axes import LARGE
from .tape import Function, Recorded

_NUMBERS = frozenset({int, float, complex, np.float32, np.float64})
_HOST_VALUES = _NUMBERS | {ndarray}


def binary(general: Any, kind: type[Recorded], on_small: Function, on_large: Function) -> Function:
    """The primitive `general`, for two operands of which one is of `kind`.

    It takes the common case itself: one tape without a journal, and values on the host, which
    go to one of the two functions by their size. The rule must not ask for a replay.
    """
    rule, reads_operands = general.rule, general.reads_operands

    def operate(x: Any, y: Any) -> Any:
        traced = x if type(x) is kind else y
        if type(traced) is not kind:
            return general(x, y)
        tape = traced._tape
        steps = tape.steps
        if steps is None or tape.journal:
            return general(x, y)
        if x is traced:
            first, first_source = x._value, x._source
        else:
            first, first_source = x, None
        if type(y) is kind and y._tape is tape:
            second, second_source = y._value, y._source
        else:
            second, second_source = y, None
        if type(first) not in _HOST_VALUES or type(second) not in _HOST_VALUES:
            return general(x, y)
        if first_source is None and type(x) is ndarray:
            if x.dtype.hasobject:
                return general(x, y)
            first = tape.keep(x) if reads_operands else x
        elif second_source is None and type(y) is ndarray:
            if y.dtype.hasobject:
                return general(x, y)
            second = tape.keep(y) if reads_operands else y

        result = (on_small if traced._value.size < LARGE else on_large)(first, second)
        sources = first_source, second_source
        recorded = kind(result, tape)
        steps[recorded._source[0]] = rule(sources, result, first, second), sources
        return recorded

    return operate
