"""Every operation, on arrays as users hold them: any type, layout, stack shape or container."""

import array
import itertools
import pickle

import numpy as np
import pytest
import scipy.sparse
from layouts import LAYOUTS
from matrices import FLOATS, general
from operations import PLAIN, VIEWS, mapped, parts
from support import assert_identical, each, each_float

import pyblasops

NAMESAKES = {"dot", *np.linalg.__all__} - {"vecdot"}
NOT_ON_MATRICES = {"outer", "tensorsolve", "tensordot"}  # their rows have operands that are not 2-D


def call_and_check(operation, operands):
    before = [x.copy() for x in operands]
    result = operation.call(pyblasops, operands)
    operation.check(result, before)
    assert_identical(tuple(operands), tuple(before))
    return result


@each(where=lambda operation: operation.function not in VIEWS)
def test_results_have_numpys_classes_and_own_their_memory(operation, rng):
    for dtype, batch in itertools.product(FLOATS, [(), (2,)]):
        operands = operation.draw(rng, dtype, (4, 3, 2), batch)
        result, expected = call_and_check(operation, operands), operation.expected(operands)
        assert type(result) is type(expected)
        assert list(map(type, parts(result))) == list(map(type, parts(expected)))
        arrays = [x for x in parts(result) if isinstance(x, np.ndarray)]
        assert all(x.flags.writeable and x.flags.aligned for x in arrays)
        for first, second in itertools.combinations([*arrays, *operands], 2):
            assert not np.shares_memory(first, second)


@each()
@pytest.mark.parametrize("size", [(4, 3, 2), (9, 11, 7), (41, 70, 35)], ids=str)
def test_any_layout(operation, size, rng):
    for layout in LAYOUTS.values():
        dtype, batch = rng.choice(FLOATS), [(), (3,), (2, 9)][rng.integers(3 - (size[0] > 9))]
        operands = operation.draw(rng, dtype, size, batch)
        others = rng.choice(list(LAYOUTS.values()), len(operands))
        others[rng.integers(len(operands))] = layout
        operands = [other.of(x) for other, x in zip(others, operands, strict=True)]
        for operand in operands:
            operand.flags.writeable = False
        call_and_check(operation, operands)


@each()
def test_an_axis_of_length_one_may_have_any_stride(operation, route, rng):
    for size in [(1, 1, 1), (1, 5, 5), (5, 1, 5), (5, 5, 1)]:
        for stride, batch in [(0, ()), (-8, (1,)), (3, (2, 1)), (2**40, ())]:
            operands = [
                np.lib.stride_tricks.as_strided(
                    x, strides=np.where(np.equal(x.shape, 1), stride, x.strides).astype(int)
                )
                for x in operation.draw(rng, "float64", size, batch)
            ]
            call_and_check(operation, operands)


@each(where=lambda operation: operation.broadcasts)
def test_batch_axes_broadcast(operation, route, rng):
    pairs = [
        ((5,), ()),
        ((1,), (9,)),
        ((2, 1), (3,)),
        ((2, 1, 3), (4, 1)),
        ((1, 1), ()),
        ((0,), ()),
    ]
    for first, second in pairs + [pair[::-1] for pair in pairs]:
        if operation.function == "addmm":  # its first operand only broadcasts to the product
            batches = [first, first, second]
        else:
            batches = [first, second, second, ()]
        call_and_check(operation, operation.draw(rng, rng.choice(FLOATS), (5, 3, 2), batches))


@each(where=lambda operation: operation.stacks)
def test_stacks_with_zero_strides(operation, rng):
    for size, repeated in itertools.product([3, 20], range(len(operation.operands))):
        operands = operation.draw(rng, "float64", size, (2, 9))
        if operation.operands[repeated].batched:
            operands[repeated] = np.broadcast_to(
                operands[repeated][:, :1], operands[repeated].shape
            )
            call_and_check(operation, operands)


@each(PLAIN, where=lambda operation: operation.stacks)
def test_many_batch_axes(operation, rng):
    operands = operation.draw(rng, "float64", 2, (2, 1, 2, 1, 2, 2) + (1,) * 20 + (2,))
    call_and_check(operation, [LAYOUTS["fortran"].of(x) for x in operands])


@each()
def test_empty_axes(operation, rng):
    for size, batch in itertools.product(
        itertools.product([0, 3], repeat=3), [(), (0,), (2, 0), (2,)]
    ):
        operands = operation.draw(rng, rng.choice(FLOATS), size, batch)
        result = operation.call(pyblasops, operands)
        if operation.function == "pinv" and not operands[0].size:
            assert_identical(result, operands[0].mT)
        else:
            operation.check(result, operands)


@each(where=lambda operation: len(operation.operands) > 1)
def test_mixed_types_are_promoted(operation, rng):
    types = [*FLOATS, "int16", "int64", "uint8", "bool"]
    for first, rest in itertools.product(FLOATS, types):
        operands = operation.draw(rng, first, (5, 3, 2), (2,))
        index = 0 if operation.is_product and rng.random() < 0.5 else -1
        operands[index] = general(rng, operands[index].shape, rest)
        result = operation.call(pyblasops, operands)
        assert parts(result)[0].dtype == parts(operation.expected(operands))[0].dtype
        operation.check_residuals(result, operands)


@each(where=lambda operation: operation.is_factorisation)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", ">i4"])
def test_integers_are_factorised_in_double(operation, dtype, rng):
    operands = operation.draw(rng, "float64", 3, (2,))
    matrix = np.eye(3) if dtype == "bool" else np.array([[4, 1, 2], [1, 5, 1], [2, 1, 6]])
    if operation.name == "cho_solve":  # which refuses entries in both triangles
        matrix = np.tril(matrix)
    operands[0] = np.stack([matrix, matrix]).astype(dtype)
    operation.check(operation.call(pyblasops, operands), [operands[0].astype(float), *operands[1:]])


@each(where=lambda operation: operation.is_factorisation)
def test_factorisations_refuse_other_types(operation, rng):
    operands = operation.draw(rng)
    wider = ["longdouble"] if np.finfo("longdouble").nmant > 52 else []
    for dtype in ["float16", "object", "str", *wider]:
        with pytest.raises(TypeError, match=operation.function):
            operation.call(pyblasops, [operands[0].astype(dtype), *operands[1:]])


class HasArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


class HasDLPack:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **keywords):
        return self.values.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


class OnDevice:
    """Stands for a CuPy array."""

    def __init__(self, values):
        self.shape, self.dtype = values.shape, values.dtype
        self.__cuda_array_interface__ = values.__array_interface__

    def __dlpack__(self, **keywords):
        raise BufferError("not on the host")

    def __dlpack_device__(self):
        return 2, 0  # CUDA

    def __array__(self, dtype=None, copy=None):
        raise TypeError("no implicit transfer")


class Subclass(np.ndarray):
    pass


@each()
@pytest.mark.parametrize("hold", [np.ndarray.tolist, memoryview, HasArray, HasDLPack])
def test_other_containers(operation, hold, rng):
    operands = operation.draw(rng, "float64", (4, 3, 2), (2,))
    result = operation.call(pyblasops, [hold(x) for x in operands])
    assert_identical(result, operation.call(pyblasops, operands))


def test_standard_library_arrays_and_ranges():
    assert pyblasops.dot(array.array("d", [1, 2, 3]), range(3)) == 8


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", [np.matrix, Subclass])
@each(PLAIN, where=lambda operation: operation.name in NAMESAKES - NOT_ON_MATRICES)
def test_subclasses_are_wrapped_as_numpy_wraps_them(operation, kind, rng):
    operands = operation.draw(rng)
    wrapped = [x.view(kind) for x in operands]
    result, expected = operation.call(pyblasops, wrapped), operation.expected(wrapped)
    assert [(type(x), x.shape) for x in parts(result)] == [
        (type(x), x.shape) for x in parts(expected)
    ]
    shapes = (x.shape for x in parts(operation.expected(operands)))
    operation.check(mapped(lambda x: np.asarray(x).reshape(next(shapes)), result), operands)


@each(PLAIN)
def test_masked_sparse_and_device_arrays_are_refused_with_advice(operation, rng):
    operands = operation.draw(rng)
    for index, values in enumerate(operands):
        refused = {
            "filled|compressed|numpy.ma|np.ma": np.ma.masked_where(
                values == values.flat[0], values
            ),
            "toarray|scipy.sparse": scipy.sparse.csr_array(np.eye(3)),
            r"pyblasops\.gpu": OnDevice(values),
        }
        for advice, operand in refused.items():
            with pytest.raises(TypeError, match=f"^{operation.function}: .*({advice})"):
                operation.call(pyblasops, [*operands[:index], operand, *operands[index + 1 :]])


@each(PLAIN)
def test_a_masked_array_with_nothing_masked_is_accepted(operation, rng):
    operands = operation.draw(rng)
    result = operation.call(pyblasops, [np.ma.masked_array(x, False) for x in operands])
    operation.check(mapped(np.asarray, result), operands)


@each(where=lambda operation: operation.function not in ("cholesky", "cho_solve", "lu_solve"))
@each_float
def test_rows_that_overlap(operation, dtype, rng):
    if "hermitian" in operation.keywords:
        dtype = np.finfo(dtype).dtype  # windows are symmetric, so Hermitian only when real
    for side in (3, 12):
        operands = operation.draw(rng, dtype, side)
        index = -1 if operation.function in ("addmm", "solve_triangular") else 0
        if operands[index].ndim == 2:
            series = rng.uniform(-0.2, 0.2, 2 * side - 1).astype(dtype)
            series[side - 1] = 4
            operands[index] = np.lib.stride_tricks.sliding_window_view(series, side)
        if operation.function in ("sqrtm", "logm", "powm"):  # which need positive eigenvalues
            operands[0] = operands[0][::-1]
        call_and_check(operation, operands)


@each(PLAIN)
def test_functions_pickle_and_are_documented(operation):
    function = getattr(pyblasops, operation.function)
    assert pickle.loads(pickle.dumps(function)) is function
    assert function.__name__ in pyblasops.__all__
    assert function.__doc__
