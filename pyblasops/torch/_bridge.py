"""Makes any function that `pyblasops.autograd` can differentiate a node of PyTorch's graph.

The function takes arrays and returns a tuple of them. It must accept stacks, and all its operands
and results must have equally many batch axes. Its backward and forward derivatives are such
functions too, so the one node serves every order and every transform.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from pyblasops.autograd import jvp
from pyblasops.autograd._engine.replay import is_loss_hidden
from pyblasops.autograd._engine.tape import Function
from pyblasops.autograd._trace import Trace

from ._threads import within_torchs_threads


def _array(tensor: torch.Tensor) -> Any:
    return tensor.numpy(force=True)  # It copies only a tensor that is lazily conjugated or negated.


def _tensor(array: Any) -> torch.Tensor:
    """No function returns a view of an operand, so only what a tensor cannot be is copied."""
    is_usable = (
        type(array) is np.ndarray and array.flags.writeable and min(array.strides, default=0) >= 0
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


def _is_transformed(tensor: torch.Tensor) -> bool:
    """Whether `torch.func` has wrapped it."""
    return torch.func.debug_unwrap(tensor, recurse=False) is not tensor


class _Step:
    """One call. It keeps its trace, if a plain backward pass is likely to follow."""

    def __init__(self, function: Function, wanted: Sequence[int], reads_results: bool) -> None:
        self.function, self.wanted, self.reads_results = function, wanted, reads_results
        self.trace: Trace | None = None

    def compute(self, tensors: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        arrays = list(map(_array, tensors))
        if not self.wanted:
            return tuple(map(_tensor, _run(self.function, *arrays)))
        self.trace = _run(_trace, self.function, arrays, self.wanted)
        results, self.trace.value = self.trace.value, None
        return tuple(map(_tensor, results))


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(*inputs: Any) -> tuple[torch.Tensor, ...]:
        step: _Step = inputs[0]
        return step.compute(inputs[1:])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        ctx.step, *tensors = inputs
        ctx.has_gradient = [x.is_floating_point() or x.is_complex() for x in output]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors, *(output if ctx.step.reads_results else ()))
        ctx.save_for_forward(*tensors)

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        step: _Step = ctx.step
        needs = ctx.needs_input_grad[1:]
        tensors = ctx.saved_tensors[: len(needs)]  # which raises if one has been changed
        used = [g is not None and has for g, has in zip(cotangents, ctx.has_gradient, strict=True)]
        given = [g for g, is_used in zip(cotangents, used, strict=True) if is_used]
        if not given:
            return (None,) * (len(needs) + 1)
        if step.trace and not torch.is_grad_enabled() and all(map(_is_plain, given)):
            wanted = step.wanted
            seeds = [
                _array(g) if is_used else None for g, is_used in zip(cotangents, used, strict=True)
            ]
            found = tuple(map(_tensor, _run(step.trace.gradients, seeds, again=True)))
        else:
            wanted = [i for i, is_needed in enumerate(needs) if is_needed]
            backward = _backward_function(step.function, len(needs), wanted, used)
            found = call(backward, *tensors, *given, reads_results=False)
        by_position = dict(zip(wanted, found, strict=True))
        return None, *map(by_position.get, range(len(needs)))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Any, ...]:
        tangents = tangents[1:]
        moved = [i for i, x in enumerate(tangents) if x is not None]
        forward = _forward_function(ctx.step.function, len(tangents), moved)
        found = call(forward, *ctx.saved_tensors, *(tangents[i] for i in moved))
        return tuple(x if has else None for x, has in zip(found, ctx.has_gradient, strict=True))

    @staticmethod
    def vmap(info: Any, in_dims: Any, *inputs: Any) -> tuple[Any, int]:
        step, *tensors = inputs
        stacks = [
            x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, in_dims[1:], strict=True)
        ]
        return call(step.function, *stacks, reads_results=step.reads_results), 0


# PyTorch asks for this at every call, and would work it out anew.
vars(_Node.forward)["__signature__"] = inspect.signature(_Node.forward)


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether its values are all there is to it, apart from PyTorch's backward graph."""
    return not _is_transformed(tensor) and forward_ad.unpack_dual(tensor).tangent is None


def call(
    function: Function, *tensors: torch.Tensor, reads_results: bool = True
) -> tuple[torch.Tensor, ...]:
    """The results of `function`. Unless its rules `reads_results`, those may then be changed."""
    is_plain = all(map(_is_plain, tensors))
    is_recorded = is_plain and torch.is_grad_enabled()
    wanted = [i for i, x in enumerate(tensors) if x.requires_grad] if is_recorded else []
    step = _Step(function, wanted, reads_results)
    if is_plain and not wanted:
        return step.compute(tensors)
    results: tuple[torch.Tensor, ...] = _Node.apply(step, *tensors)
    return results
