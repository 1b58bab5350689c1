"""Makes any function that `pyblasops.autograd` can differentiate a node of PyTorch's graph.

The function takes arrays and returns a tuple of them. It must accept stacks, and all its operands
and results must have equally many batch axes. Its backward and forward derivatives are such
functions too, so the one node serves every order and every transform.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.autograd import forward_ad

from pyblasops.autograd import jvp
from pyblasops.autograd._engine.replay import is_loss_hidden
from pyblasops.autograd._engine.tape import Function
from pyblasops.autograd._trace import Trace

from ._threads import within_torchs_threads


def _tensor(array: Any) -> torch.Tensor:
    """No function returns a view of an operand, so only what a tensor cannot be is copied."""
    flags = array.flags
    is_usable = (
        type(array) is np.ndarray and flags.writeable and (flags.forc or min(array.strides) >= 0)
    )
    return torch.from_numpy(array if is_usable else np.array(array))


def _run(function: Function, *args: Any, **kwargs: Any) -> Any:
    token = is_loss_hidden.set(True)
    try:
        with within_torchs_threads:
            return function(*args, **kwargs)
    except np.linalg.LinAlgError as error:
        if not hasattr(error, "indices"):  # It is about a shape.
            raise
        failure: Any = torch.linalg.LinAlgError(*error.args)
        failure.indices = error.indices
        raise failure from None
    finally:
        is_loss_hidden.reset(token)


def _trace(function: Function, arrays: Sequence[Any], wanted: Sequence[int]) -> Trace:
    # PyTorch counts the changes of each tensor, and refuses a backward pass after one.
    return Trace("torch", function, arrays, {}, wanted, copies=False)


def _backward_function(
    function: Function, count: int, wanted: Sequence[int], used: Sequence[bool]
) -> Function:
    """From `count` operands and the cotangents of the used results, to the wanted gradients."""

    def backward(*arrays: Any) -> tuple[Any, ...]:
        cotangents = iter(arrays[count:])
        seeds = [next(cotangents) if is_used else None for is_used in used]
        return _trace(function, arrays[:count], wanted).gradients(seeds, again=False)

    return backward


def _forward_function(function: Function, count: int, moved: Sequence[int]) -> Function:
    """From `count` operands and the tangents of those that are moved, to those of the results."""

    def forward(*arrays: Any) -> Any:
        def of_moved(*values: Any) -> Any:
            replaced = dict(zip(moved, values, strict=True))
            return function(*(replaced.get(i, x) for i, x in enumerate(arrays[:count])))

        return jvp(of_moved, [arrays[i] for i in moved], arrays[count:])[1]

    return forward


class _Call(NamedTuple):
    function: Function
    reads_results: bool


def _arrays(tensors: Sequence[Any]) -> list[Any]:
    """It copies only a tensor that is lazily conjugated or negated."""
    return [None if x is None else x.numpy(force=True) for x in tensors]


def _compute(function: Function, tensors: Sequence[torch.Tensor]) -> Any:
    return tuple(map(_tensor, _run(function, *_arrays(tensors))))


def _remember(ctx: Any, call: _Call, tensors: Sequence[Any], results: Sequence[Any]) -> None:
    ctx.function = call.function
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*tensors, *(results if call.reads_results else ()))


def _wanted(ctx: Any) -> list[int]:
    return [i for i, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed]


class _Node(torch.autograd.Function):
    """For plain tensors. It keeps its trace for the backward pass."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: torch.Tensor) -> Any:
        ctx.wanted = _wanted(ctx)
        ctx.trace = trace = _run(_trace, call.function, _arrays(tensors), ctx.wanted)
        results, trace.value = tuple(map(_tensor, trace.value)), None
        _remember(ctx, call, tensors, results)
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        gradients: list[Any] = [None] * len(ctx.needs_input_grad)
        tensors = ctx.saved_tensors  # which raises if one has been changed
        if ctx.trace and not torch.is_grad_enabled() and not _is_transforming():
            found = _run(ctx.trace.cotangents, _arrays(cotangents), again=True)
            for i, g in zip(ctx.wanted, found, strict=True):
                gradients[i + 1] = None if g is None else _tensor(g)
        elif given := [g for g in cotangents if g is not None]:
            count, used = len(gradients) - 1, [g is not None for g in cotangents]
            backward = _backward_function(ctx.function, count, _wanted(ctx), used)
            found = call(backward, *tensors[:count], *given, reads_results=False)
            for i, g in zip(_wanted(ctx), found, strict=True):
                gradients[i + 1] = g
        return tuple(gradients)


class _TransformedNode(_Node):
    """For `torch.func` and forward mode, which need a form that PyTorch is slower to call."""

    @staticmethod
    def forward(*inputs: Any) -> Any:
        return _compute(inputs[0].function, inputs[1:])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        _remember(ctx, inputs[0], inputs[1:], output)
        ctx.trace = None
        ctx.has_gradient = [x.is_floating_point() or x.is_complex() for x in output]
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Any, ...]:
        tangents = tangents[1:]
        moved = [i for i, x in enumerate(tangents) if x is not None]
        forward = _forward_function(ctx.function, len(tangents), moved)
        found = call(forward, *ctx.saved_tensors, *(tangents[i] for i in moved))
        return tuple(x if has else None for x, has in zip(found, ctx.has_gradient, strict=True))

    @staticmethod
    def vmap(info: Any, in_dims: Any, *inputs: Any) -> tuple[Any, int]:
        (function, reads_results), *tensors = inputs
        stacks = [
            x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, in_dims[1:], strict=True)
        ]
        return call(function, *stacks, reads_results=reads_results), 0


def _is_transforming() -> bool:
    """Whether tensors may carry more than their values and PyTorch's backward graph."""
    return bool(torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


def call(function: Function, *tensors: torch.Tensor, reads_results: bool = True) -> Any:
    """The results of `function`. Unless its rules `reads_results`, those may then be changed."""
    if _is_transforming():
        return _TransformedNode.apply(_Call(function, reads_results), *tensors)
    if torch.is_grad_enabled():
        for x in tensors:
            if x.requires_grad:
                return _Node.apply(_Call(function, reads_results), *tensors)
    return _compute(function, tensors)
