"""Devices, streams, handles and memory, and a log of what was asked of them."""

import contextlib
import ctypes
import functools
import inspect
import itertools
import threading
import weakref
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

GUARD = 256  # bytes around each allocation, which is aligned to as many
UNWRITTEN = 0xFF  # NaN in every floating type
SHARED_BYTES, PROCESSORS = 97, 16  # the numbers of those attributes
ATTRIBUTES = {SHARED_BYTES: 48 * 1024, PROCESSORS: 2}
TYPES = {"s": "f", "d": "d", "c": "F", "z": "D"}


class Refused(RuntimeError):
    """What would be an error status, a fault or a silent wrong answer on a device."""


def require(condition, rule):
    if not condition:
        raise Refused(rule)


@dataclass
class Log:
    calls: list = field(default_factory=list)  # (routine, its arguments by name)
    functions: list = field(default_factory=list)  # (NumPy's function, positionals, keywords)
    kernels: list = field(default_factory=list)  # their sources
    allocations: list = field(default_factory=list)  # in bytes
    synchronised: list = field(default_factory=list)  # streams
    waits: int = 0

    @property
    def routines(self):
        return [name for name, _ in self.calls if not name.endswith("_bufferSize")]


class State(threading.local):
    def __init__(self):
        self.devices, self.streams, self.handles, self.log = [0], {}, {}, None


state = State()
handles, allocations, parameters, pinned = {}, {}, set(), weakref.WeakSet()
numbers = itertools.count(1)


@contextlib.contextmanager
def recording():
    state.log = Log()
    try:
        yield state.log
    finally:
        state.log = None


def log():
    return state.log or Log()


@dataclass
class Handle:
    library: str
    device: int
    stream: int = 0
    pointer_mode: int = 0
    math_mode: int = 0


def handle_of(library, device):
    if (library, device) not in state.handles:
        state.handles[library, device] = number = next(numbers)
        handles[number] = Handle(library, device)
    return state.handles[library, device]


def assert_clean():
    assert not parameters, "parameters were not destroyed"
    assert not any(h.pointer_mode or h.math_mode for h in handles.values()), "a mode was left set"
    assert state.devices == [0], "the current device was not restored"


class Device:
    def __init__(self, device=None):
        self.id = state.devices[-1] if device is None else device

    def __enter__(self):
        state.devices.append(self.id)
        return self

    def __exit__(self, *args):
        state.devices.pop()

    cublas_handle = property(lambda self: handle_of("cublas", self.id))
    cusolver_handle = property(lambda self: handle_of("cusolver", self.id))


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr, self._device = 0 if null else next(numbers), state.devices[-1]

    def __enter__(self):
        state.streams.setdefault(self._device, []).append(self)
        return self

    def __exit__(self, *args):
        state.streams[self._device].pop()

    def synchronize(self):
        log().waits += 1
        log().synchronised.append(self.ptr)
        for memory in pinned:
            memory.publish()


class PinnedMemory(bytearray):
    """Host memory in which what a kernel writes shows only after a wait."""

    __hash__, __eq__ = object.__hash__, object.__eq__

    def __init__(self, size):
        super().__init__(size)
        self._pending = np.zeros(size, np.uint8)
        self.ptr = address(self._pending)
        pinned.add(self)

    def publish(self):
        if self._pending.any():
            self[:], self._pending[:] = self._pending.tobytes(), 0


def current_stream():
    return (state.streams.get(state.devices[-1]) or [Stream(null=True)])[-1]


def address(array):
    return array.__array_interface__["data"][0]


def allocate(size):
    """A block and the offset in it of unwritten device memory, which lives as long as the block."""
    block = np.full(size + 3 * GUARD, UNWRITTEN, np.uint8)
    offset = GUARD + -address(block) % GUARD
    start = address(block) + offset
    allocations[start] = size, state.devices[-1]
    weakref.finalize(block, allocations.pop, start)
    log().allocations.append(size)
    return block, offset


def find(pointer):
    """The start, size and device of the allocation that holds an address, or None."""
    for start, (size, device) in allocations.copy().items():
        if start <= pointer < start + size:
            return start, size, device
    return None


def check_guards(pointer):
    start, size, device = find(pointer)
    require(device == state.devices[-1], "memory of another device")
    around = ctypes.string_at(start - GUARD, GUARD) + ctypes.string_at(start + size, GUARD)
    require(set(around) == {UNWRITTEN}, "a write beyond an allocation")


def device_view(pointer, dtype, shape, strides=None):
    """The elements at an address, which must all lie in one live allocation. Strides count them."""
    itemsize = np.dtype(dtype).itemsize
    found = find(pointer)
    require(found, "not an address of live device memory")
    start, size, device = found
    require(device == state.devices[-1], "memory of another device")
    require(pointer % itemsize == 0, "a misaligned address")
    memory = (ctypes.c_char * size).from_address(start)
    strides = strides and [stride * itemsize for stride in strides]
    try:
        return np.ndarray(shape, dtype, memory, pointer - start, strides)
    except (TypeError, ValueError):
        raise Refused("an access beyond the allocation") from None


def host_view(pointer, dtype):
    require(pointer and not find(pointer), "not a host address")
    return np.frombuffer((ctypes.c_char * np.dtype(dtype).itemsize).from_address(pointer), dtype)


def matrix(pointer, dtype, rows, columns, ld, count=None, stride=0):
    """A column-major matrix, or a strided stack of them."""
    require(rows > 0 and columns > 0, "a size that is not positive")
    require(ld >= rows, "a leading dimension below the number of rows")
    if count is None:
        return device_view(pointer, dtype, (rows, columns), (1, ld))
    require(count > 0, "a batch that is not positive")
    return device_view(pointer, dtype, (count, rows, columns), (stride, 1, ld))


def listed(pointers, dtype, rows, columns, ld, count):
    """The matrices at a device array of addresses."""
    starts = device_view(pointers, np.uintp, (count,)).tolist()
    first = matrix(starts[0], dtype, rows, columns, ld)
    steps = set(np.diff(starts).tolist())
    if len(steps) == 1 and (step := steps.pop()) % first.itemsize == 0:
        return matrix(starts[0], dtype, rows, columns, ld, len(starts), step // first.itemsize)
    return [matrix(start, dtype, rows, columns, ld) for start in starts]


def require_disjoint(written, *read):
    for other in read:
        require(not np.shares_memory(written, other), "a result that overlaps an operand")


def require_distinct(matrices):
    """No two of the matrices, which will be written, may share an element."""
    first = matrices[0]
    within = np.add.outer(
        *(np.arange(n) * s for n, s in zip(first.shape, first.strides, strict=True))
    )
    if isinstance(matrices, list):
        starts = np.array([address(x) for x in matrices])
    else:
        starts = np.arange(len(matrices)) * matrices.strides[0]
    offsets = np.sort(np.add.outer(starts, within), axis=None)
    require(np.diff(offsets).all(), "results that overlap each other")


# The C types of arguments, as annotations. One without an annotation is an int.
pointer, long, char = range(2**63), range(-(2**63), 2**63), range(-128, 128)
C_INT = range(-(2**31), 2**31)


class Library(SimpleNamespace):
    """A module of bindings. Each keeps its CuPy signature, and `?` stands for s, d, c and z."""

    def bind(self, *names, rebinds_stream=True):
        def register(function):
            for name in names:
                for prefix in TYPES if name[0] == "?" else name[0]:
                    typed = "dtype" in inspect.signature(function).parameters
                    body = functools.partial(function, TYPES[prefix]) if typed else function
                    self._add(prefix + name[1:], body, rebinds_stream)
            return function

        return register

    def _add(self, name, body, rebinds_stream):
        signature = inspect.signature(body)
        limits = [
            p.annotation if p.annotation is not p.empty else C_INT
            for p in signature.parameters.values()
        ]
        is_setting = "Mode" in name or "Stream" in name or "Info" in name or "Params" in name

        def call(*arguments):
            named = dict(zip(signature.parameters, arguments, strict=True))
            for (parameter, value), limit in zip(named.items(), limits, strict=True):
                require(
                    isinstance(value, int) and int(value) in limit, f"{name}: {parameter}={value!r}"
                )
            if "handle" in named:
                require(named["handle"] == handle_of(self._name, state.devices[-1]), "wrong handle")
            if not is_setting:
                handle = handles[named["handle"]]
                if rebinds_stream:
                    handle.stream = current_stream().ptr
                require(handle.stream == current_stream().ptr, "work on the wrong stream")
                log().calls.append((name, named))
            with np.errstate(all="ignore"):
                return body(*arguments)

        call.__signature__ = signature
        setattr(self, name, call)
