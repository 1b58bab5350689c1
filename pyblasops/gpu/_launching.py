"""Plans, compiles and launches the kernels in `kernels/`.

A task is a C++ struct, which the kernel builds by the names of its fields. Types and flags are
written into the source, and so are the sides of small matrices, so that the compiler drops what is
unused and unrolls the rest. The other numbers come in one argument that is made once, and so a
repeated call passes only new addresses.
"""

from __future__ import annotations

import enum
import functools
import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from ._device import Array, cupy
from ._strides import Sizes, merge_axes

# A task leaves some of the shared constants unused.
OPTIONS = ("--std=c++20", "--diag-suppress=177")
MOST_THREADS = 512  # in a block, so that each can have 128 registers
# Without it, one compiled kernel serves every setting and size, more slowly.
_SPECIALISES = True
_ELEMENTS = {"f": "float", "d": "double", "F": "Complex<float>", "D": "Complex<double>"}
_TYPES = ["", "float32", "float64", "complex64", "complex128", "int32", "int64"]  # views.cuh
_USUAL_BATCH_AXES = 4
_CACHED_PLANS = 4096
_INCLUDE = re.compile(r'^#include "(.*)"\n', re.MULTILINE)
# What a kernel's own variables take of the shared memory, at most.
_STATIC_SHARED_BYTES = 1024


class Setting(int):
    """A number that is always written into the source, as flags and enumerations are."""


class Varying(int):
    """A number that is never written into the source."""


class Struct:
    """A C++ aggregate. Its fields must be given in the order in which they are declared."""

    def __init__(self, kind: str = "", /, **fields: Any) -> None:
        self.kind, self.fields = kind, fields


class Operand(NamedTuple):
    """What a plan may know of an argument. `name` stands for its address. None has no dtype."""

    name: str
    shape: Sizes = ()
    strides: Sizes = ()
    dtype: Any = None

    def __bool__(self) -> bool:
        return self.dtype is not None

    @property
    def mT(self) -> Operand:
        shape, strides = (x[:-2] + x[:-3:-1] for x in (self.shape, self.strides))
        return self._replace(shape=shape, strides=strides)

    @property
    def column(self) -> Operand:
        """With one more axis, which makes a stack of vectors one of matrices."""
        return self._replace(shape=(*self.shape, 1), strides=(*self.strides, 0))

    @property
    def element(self) -> Operand:
        """With two more axes, which make a stack of numbers one of matrices."""
        return self.column.column

    @property
    def by_columns(self) -> bool:
        (rows, columns), (down, across) = self.shape[-2:], self.strides[-2:]
        return rows > 1 and (columns == 1 or abs(down) < abs(across))

    def _packed_bytes(self, batch: Sizes, steps: list[int]) -> int:
        """Those of an element if the stack is contiguous, by rows or by columns; or else 0."""
        matrix = self.mT if self.by_columns else self
        axes = merge_axes(batch + matrix.shape[-2:], [*steps, *matrix.strides[-2:]])
        itemsize: int = getattr(self.dtype, "itemsize", 0)
        return itemsize if [axis.strides for axis in axes] == [(itemsize,)] else 0

    def view(self, batch: Sizes, most_written: float = math.inf) -> Struct:
        """The kernels' View, broadcast to `batch`. Longer sides stay out of the source."""
        if not self:
            return Operand(self.name, (0, 0), (0, 0), "").view(())
        steps = [x if size > 1 else 0 for size, x in zip(self.shape, self.strides, strict=True)]
        if 0 in self.shape:  # its pointer is null, to which C++ allows no offset
            steps = [0] * len(steps)
        batch_steps = [0] * (len(batch) + 2 - len(steps)) + steps[:-2]
        axes = merge_axes(batch, batch_steps)[::-1]
        unused = [Varying(0)] * (_USUAL_BATCH_AXES - len(axes))
        rows, columns = (x if x <= most_written else Varying(x) for x in self.shape[-2:])
        return Struct(
            "View",
            data=self.name,
            type=Setting(_TYPES.index(str(self.dtype))),
            rows=rows,
            columns=columns,
            by_columns=self.by_columns,
            packed_bytes=Setting(self._packed_bytes(batch, batch_steps)),
            row_stride=Varying(steps[-2]),
            column_stride=Varying(steps[-1]),
            axes=Setting(len(axes)),
            sizes=[Varying(axis.size) for axis in axes] + unused,
            steps=[Varying(axis.strides[0]) for axis in axes] + unused,
        )


ABSENT = Operand("nullptr")


@dataclass
class Job:
    """A task, and how it is to be run."""

    file: str
    element: Any  # the dtype in which it computes
    schedule: Struct
    task: Struct
    grid: Sizes
    threads: int
    shared_bytes: int = 0
    spill_bytes: int = 0  # of device memory, whose address is `spill`
    writes_sizes: bool = False  # into the source


class _Speller:
    """Writes values as C++, and collects those that are left for the kernel's argument."""

    def __init__(self, writes_sizes: bool) -> None:
        self._writes_sizes = writes_sizes
        self.words: list[int] = []
        self.batch_axes = _USUAL_BATCH_AXES

    def spell(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, Struct):
            fields = (f".{name} = {self.spell(x)}" for name, x in value.fields.items())
            return f"{value.kind}{{{', '.join(fields)}}}"
        if isinstance(value, list):
            self.batch_axes = max(self.batch_axes, len(value))
            return f"{{{', '.join(map(self.spell, value))}}}"
        if isinstance(value, float):
            value = Varying(np.float64(value).view(np.int64))
        is_setting = isinstance(value, bool | Setting | enum.IntEnum)
        if _SPECIALISES and (is_setting or (self._writes_sizes and type(value) is int)):
            return str(int(value))
        self.words.append(value)
        return f"words.at[{len(self.words) - 1}]"


@functools.cache
def _with_includes(file: str) -> str:
    """CuPy's cache on disk knows a kernel by this text, so the includes must be part of it."""
    seen = set()

    def text_of(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = resources.files(__package__).joinpath("kernels").joinpath(name).read_text("utf-8")
        return _INCLUDE.sub(lambda match: text_of(match[1]), text)

    return text_of(file)


def _source(job: Job, parameters: list[str]) -> tuple[str, list[int]]:
    speller = _Speller(job.writes_sizes)
    schedule, task = speller.spell(job.schedule), speller.spell(job.task)
    # Asking for only one block per processor lets an unrolled kernel have all the registers.
    bounds = f"{job.threads}, 1" if job.writes_sizes and job.shared_bytes else job.threads
    source = f"""#define ELEMENT {_ELEMENTS[np.dtype(job.element).char]}
#define BATCH_AXES {speller.batch_axes}
{_with_includes(job.file)}
extern "C" __global__ void __launch_bounds__({bounds if _SPECIALISES else MOST_THREADS})
run(Words<{len(speller.words)}> words, {", ".join(parameters)}, char* spill) {{
    execute({schedule},
            {task});
}}
"""
    return source, speller.words


class Limits(NamedTuple):
    shared_bytes: int  # that one block can have
    processors: int


def limits() -> Limits:
    """Of the current device."""
    runtime = cupy.cuda.runtime
    shared_bytes, processors = (
        runtime.deviceGetAttribute(attribute, runtime.getDevice())
        for attribute in (
            runtime.cudaDevAttrMaxSharedMemoryPerBlockOptin,
            runtime.cudaDevAttrMultiProcessorCount,
        )
    )
    return Limits(shared_bytes - _STATIC_SHARED_BYTES, processors)


@functools.cache
def _kernel(source: str, device: int) -> Any:
    kernel = cupy.RawKernel(source, "run", OPTIONS)
    kernel.max_dynamic_shared_size_bytes = limits().shared_bytes
    return kernel


class Launch:
    """A compiled job, which any arguments of the same layouts can start on the same device."""

    __slots__ = ("_block", "_job", "_kernel", "_words")

    def __init__(self, job: Job, parameters: list[str], device: int) -> None:
        self._job, self._block, self._kernel = job, (job.threads,), None
        if all(job.grid):
            source, words = _source(job, parameters)
            packed = np.array(words, np.int64)
            self._kernel, self._words = _kernel(source, device), packed.view(f"V{packed.nbytes}")

    def start(self, arguments: tuple[Any, ...]) -> None:
        if self._kernel is not None:
            job = self._job
            spill = cupy.ndarray(job.spill_bytes, np.uint8) if job.spill_bytes else None
            arguments = self._words, *arguments, spill
            self._kernel(job.grid, self._block, arguments, shared_mem=job.shared_bytes)


@functools.lru_cache(_CACHED_PLANS)
def _prepare(
    plan: Callable[..., Job], device: int, layouts: tuple[Any, ...], /, **settings: Any
) -> Launch:
    operands, parameters = [], []
    for name, layout in zip(inspect.signature(plan).parameters, layouts, strict=False):
        operands.append(Operand(name, *layout) if type(layout) is tuple else Operand(name))
        parameters.append(f"Value {name}" if layout is complex else f"char* {name}")
    return Launch(plan(*operands, **settings), parameters, device)


def task(plan: Callable[..., Job]) -> Callable[..., Launch]:
    """Make a function that launches the job of `plan(*operands, **settings)`.

    Its positional arguments are arrays, None, addresses or complex numbers, and `plan` gets an
    `Operand` for each. Plans are cached by their layouts and the settings.
    """

    @functools.wraps(plan)
    def launch(*arguments: Array, **settings: Any) -> Launch:
        array = cupy.ndarray
        layouts: list[Any] = [
            (x.shape, x.strides, x.dtype) if isinstance(x, array) else type(x) for x in arguments
        ]
        prepared = _prepare(plan, cupy.cuda.runtime.getDevice(), tuple(layouts), **settings)
        prepared.start(arguments)
        return prepared

    return launch


def outcome(statuses: Operand, failure_flag: Operand, batch: Sizes) -> Struct:
    """The kernels' Outcome, from the two arguments that `Outcome.slots` gives."""
    return Struct(statuses=statuses.element.view(batch), failure_flag=failure_flag.name)
