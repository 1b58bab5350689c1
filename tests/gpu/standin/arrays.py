# ruff: noqa: SIM905
"""CuPy's arrays and functions, computed by NumPy.

As in CuPy, nothing converts to or from a host array implicitly, results of no axes are arrays, and
no floating-point warning is given. Only names that CuPy has are offered.
"""

import operator

import numpy as np

from . import runtime
from .runtime import address, require

METHODS = """all any argmax argmin argsort astype conj conjugate copy cumprod cumsum diagonal fill
max mean min prod ravel reshape squeeze sum swapaxes trace transpose view""".split()
ATTRIBUTES = "dtype flags itemsize nbytes ndim shape size strides".split()
VIEWS = ["T", "mT", "real", "imag"]
NAMES = """abs all amax amin any arange argmax argmin argwhere ascontiguousarray broadcast_arrays
broadcast_to ceil cross log2
concatenate conj conjugate cos diagonal empty empty_like exp expand_dims expm1 eye full imag indices
isfinite isnan linspace log log1p max maximum mean min minimum moveaxis ones ones_like prod real
reshape rint sign sin sqrt square stack sum swapaxes tanh tile trace transpose tri tril triu where
zeros zeros_like""".split()
WAITING = {"argwhere"}  # the size of the result depends on the data
ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
ARITHMETIC |= {"floordiv": "floor_divide", "mod": "remainder", "pow": "power", "matmul": "matmul"}
ARITHMETIC |= {"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"}
OTHER_OPERATORS = {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}
OTHER_OPERATORS |= {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
OTHER_OPERATORS |= {"eq": "equal", "ne": "not_equal"}
NAMES += [*ARITHMETIC.values(), *OTHER_OPERATORS.values()]


class MemoryPointer:
    def __init__(self, owner, offset=0):
        self.ptr = address(owner._values) + offset if owner.size else 0
        self.device_id, self._owner, self._offset = owner.device.id, owner, offset

    def __add__(self, offset):
        return MemoryPointer(self._owner, self._offset + offset)


class ndarray:
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, shape, dtype=float, memptr=None, strides=None):
        if memptr is None:
            vars(self).update(vars(FUNCTIONS["empty"](shape, dtype)))
            return
        block = memptr._owner._values.base
        offset = memptr.ptr - address(block)
        self._values = np.ndarray(shape, dtype, block, offset, strides)
        self.device = memptr._owner.device

    @property
    def data(self):
        return MemoryPointer(self)

    def get(self):
        runtime.log().waits += 1
        return self._values.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __float__(self):
        return float(self.get())

    def __int__(self):
        return int(self.get())

    def __complex__(self):
        return complex(self.get())

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __repr__(self):
        return f"device {self._values!r}"

    def __getitem__(self, index):
        index = unwrapped(index if isinstance(index, tuple) else (index,), allow_host=True)
        runtime.log().waits += any(getattr(i, "dtype", None) == "?" for i in index)
        if not any(i is ... for i in index):
            index = (*index, ...)  # a view, even of one element
        return wrapped(self._values[index], [self])

    def __setitem__(self, index, value):
        require_current([self, value])
        with np.errstate(all="ignore"):
            if isinstance(value, ndarray):
                value = value.astype(self.dtype, copy=False) if value.dtype.kind != "c" else value
            self._values[unwrapped(index, allow_host=True)] = unwrapped(value)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        known = ndarray | np.ndarray | np.generic | int | float | complex
        if ufunc.__name__ not in FUNCTIONS or not all(isinstance(x, known) for x in inputs):
            return NotImplemented
        return on_device(getattr(ufunc, method))(*inputs, **kwargs)

    def __array_function__(self, func, types, args, kwargs):
        if func.__name__ in ("ndim", "shape", "size", "result_type"):
            return func(*unwrapped(args))
        return (
            FUNCTIONS[func.__name__](*args, **kwargs)
            if func.__name__ in FUNCTIONS
            else NotImplemented
        )

    def __dlpack_device__(self):
        return 2, self.device.id

    def __dlpack__(self, **options):
        return self.view()


def unwrapped(value, allow_host=False):
    if isinstance(value, tuple | list):
        return type(value)(unwrapped(x, allow_host) for x in value)
    if isinstance(value, np.ndarray) and not allow_host:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value._values if isinstance(value, ndarray) else value


def flattened(values):
    for value in values:
        if isinstance(value, tuple | list):
            yield from flattened(value)
        elif isinstance(value, ndarray):
            yield value


def require_current(values):
    for x in flattened(values):
        require(x.device.id == runtime.state.devices[-1], "an array of another device")


def wrapped(result, sources=()):
    """A view of one of the sources as such, and any other array copied to new device memory."""
    if isinstance(result, tuple | list):
        return tuple(wrapped(x, sources) for x in result)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    array = object.__new__(ndarray)
    for source in flattened(sources):
        if result is source._values:
            return source
        if result.base is source._values.base:
            result.flags.writeable = True
            array._values, array.device = result, source.device
            return array
    require_current(sources)
    require(
        result.dtype.char in "?bhilqBHILQefdFD" and result.dtype.isnative, "an unsupported type"
    )
    block, offset = runtime.allocate(result.nbytes)
    strides = np.empty_like(result).strides if result.size else None
    array._values = np.ndarray(result.shape, result.dtype, block, offset, strides)
    array._values[...] = result
    array.device = runtime.Device()
    return array


def on_device(function, waits=False):
    def call(*arguments, **keywords):
        runtime.log().waits += waits
        runtime.log().functions.append((function, len(arguments), tuple(keywords)))
        with np.errstate(all="ignore"):
            result = function(
                *unwrapped(arguments), **{k: unwrapped(v) for k, v in keywords.items()}
            )
        return wrapped(result, [*arguments, *keywords.values()])

    return call


def unwritten(function):
    def call(*arguments, **keywords):
        array = function(*arguments, **keywords)
        array._values.base[...] = runtime.UNWRITTEN
        return array

    return call


def flushed(values):
    """CuPy's kernels are compiled to take subnormal float32 for zero."""
    if values.dtype.char not in "fF":
        return values
    return np.where(np.abs(values) < np.finfo(values.dtype).tiny, values * 0, values)


def astype(a, dtype, **keywords):
    is_cast = a.dtype != dtype
    return flushed(flushed(a).astype(dtype, **keywords)) if is_cast else a.astype(dtype, **keywords)


def asarray(a, dtype=None, order="K"):
    if isinstance(a, ndarray):
        return a.astype(dtype or a.dtype, order=order, copy=False)
    return wrapped(np.asarray(a, dtype))


def from_dlpack(array):
    return array.__dlpack__(stream=runtime.current_stream().ptr or 1)


def qr(a, mode="reduced"):
    require(not np.isnan(a._values).any(), "NaN that the factors may not show")
    runtime.log().calls.append(("qr", {}))
    return on_device(np.linalg.qr)(a, mode)


def eig(a):
    require(np.isfinite(a._values).all(), "NaN or inf in an iteration")
    runtime.log().calls.append(("eig", {}))
    runtime.log().waits += 1
    found = np.linalg.eig(a._values)
    return wrapped([x.astype(np.promote_types(a.dtype, "F")) for x in found], [a])


def add_at(a, indices, b):
    require(a.dtype.char in "iIlLqQefd", "a type without an atomic add")
    np.add.at(a, indices, b)


def add_operators(name, ufunc):
    setattr(ndarray, f"__{name}__", lambda *operands: ufunc(*operands))
    if name in ARITHMETIC:
        setattr(ndarray, f"__r{name}__", lambda self, other: ufunc(other, self))
        setattr(ndarray, f"__i{name}__", lambda self, other: ufunc(self, other, out=self))


FUNCTIONS = {name: on_device(getattr(np, name), name in WAITING) for name in NAMES}
FUNCTIONS |= {name: unwritten(FUNCTIONS[name]) for name in ("empty", "empty_like")}
FUNCTIONS |= {"asarray": asarray, "from_dlpack": from_dlpack}
LINALG = {"qr": qr, "eig": eig, "eigvals": lambda a: eig(a)[0]}
FUNCTIONS["add"].at = on_device(add_at)

for name in METHODS:
    setattr(ndarray, name, on_device(getattr(np.ndarray, name)))
ndarray.astype = on_device(astype)
for name in ATTRIBUTES:
    setattr(ndarray, name, property(operator.attrgetter(f"_values.{name}")))
for name in VIEWS:
    setattr(ndarray, name, property(on_device(operator.attrgetter(name))))
for name, ufunc in (ARITHMETIC | OTHER_OPERATORS).items():
    add_operators(name, getattr(np, ufunc))
