"""The C API, from Cython, C and C++ modules that are compiled against the installed package."""

import ctypes
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from compiling import build
from layouts import ALIGNED_LAYOUTS, LAYOUTS, gaps_are_untouched
from matrices import general, hermitian, positive_definite
from operations import BY_NAME, OPERATIONS, RECORDS, assert_rounded, mapped, parts
from support import each_float

import pyblasops
import pyblasops.capi
from pyblasops._core import scratch
from pyblasops._operations.routines import Flag, Routine, flags_of, routine_of, slots_of

HERE = Path(__file__).parent
OK, ILL_CONDITIONED, SINGULAR, NOT_POSITIVE_DEFINITE, NOT_FINITE, BAD_ARGUMENT = 0, 1, 2, 3, 4, 8

# The rows of the table of operations. The others say in shapes what a C caller says in strides.
FUNCTIONS = {record.name for routine in Routine for record in routine.records}
FUNCTIONS -= {"batched_matmul", "dot", "tensorinv", "tensorsolve"}
TYPED = [
    row.name
    for row in OPERATIONS
    if row.function in FUNCTIONS and not row.name.startswith(("matmul-", "addmm-", "powm-"))
]
# The routines of version 1 have no flags for these.
CALLS = [x for x in TYPED if not re.match("(cholesky|eig.*)-upper|svd-hermitian", x)]
each_call = pytest.mark.parametrize("name", CALLS)


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    openmp = ["-fopenmp"] if sys.platform == "linux" else []
    return build(HERE / "consumer.pyx", tmp_path_factory.mktemp("consumer"), "-O0", *openmp)


class Call:
    """A row of the table of operations as a routine's arguments, with new arrays as the results."""

    def __init__(self, name, rng, dtype, size, count, layout="contiguous"):
        self.row, self.count = BY_NAME[name], count
        record, hold = RECORDS[self.row.function], LAYOUTS[layout].of
        keywords = record.defaults | self.row.keywords | {"precision": "input"}
        self.routine, self.flags = routine_of(record, keywords), flags_of(keywords)
        self.flags |= Flag.CONJUGATE if name == "vecdot" else 0
        self.flags &= ~Flag.FULL if self.routine is Routine.SVD and name == "svdvals" else ~0
        self.operands = self.row.draw(rng, dtype, size, (count or 1,) if self.row.stacks else ())
        if name == "det":  # so that it does not overflow
            logarithms = np.linalg.slogdet(self.operands[0])[1]
            self.operands[0] /= np.exp(logarithms / max(size[1], 1))[:, None, None]
        self.result = mapped(lambda x: hold(np.full_like(x, 99)), self.row.expected(self.operands))

        inputs = [*self.operands[1:], self.operands[0]] if name == "addmm" else self.operands
        inputs = map(hold, inputs + [np.float64(x) for x in [keywords.get("t")] if x is not None])
        core = record.core(**self.row.keywords)
        results = dict(zip([x.name for x in core.results], parts(self.result), strict=True))
        self.slots = slots_of(self.routine, self.flags)
        self.arrays = [
            results.get(x.operand.name) if x.is_result else next(inputs, None) for x in self.slots
        ]

    def with_batch_axis(self):
        """Each array has a batch axis, and those of its slot, unless b is a vector."""
        is_vector = self.row.operands[-1].core in "mn"
        for slot, array in zip(self.slots, self.arrays, strict=True):
            ndim = 1 + len(slot.operand.axes) - (is_vector and bool(slot.operand.optional))
            is_shared = array is None or slot.operand.name in ("weight", "bias")
            yield array if is_shared else array[(None,) * (ndim - array.ndim)]

    def matrices(self):
        """The arrays with three axes each, and the sizes by letter."""
        arrays, sizes = [], {"m": 0, "n": 0, "k": 0}
        for slot, array in zip(self.slots, self.with_batch_axis(), strict=True):
            if array is not None and slot.operand.name == "weight":
                sizes["k"] = len(array)
            elif array is not None:
                array = array[None] if slot.operand.name == "bias" else array
                array = array[(..., *[None] * (3 - array.ndim))]
                sizes |= dict(zip(slot.operand.axes, array.shape[1:], strict=False))
                if not slot.is_result:
                    array = np.broadcast_to(array, (self.count or 1, *array.shape[1:]))
            arrays.append(array)
        return arrays, (
            sizes["m"] or sizes["n"] * bool(self.flags & Flag.HERMITIAN),
            sizes["n"],
            sizes["k"],
        )

    def run(self, consumer, **settings):
        (arrays, sizes), name = self.matrices(), self.routine.name.lower()
        return consumer.call(name, *sizes, arrays, flags=self.flags, count=self.count, **settings)

    def check(self):
        self.row.check(self.result, self.operands)


def has_stack(name, count):
    return count if BY_NAME[name].stacks else None


@each_call
@each_float
def test_each_routine(consumer, name, dtype, route, rng):
    for size, count in [((3, 3, 3), None), ((2, 5, 4), 19), ((21, 18, 7), None), ((9, 19, 20), 3)]:
        layout = rng.choice(list(ALIGNED_LAYOUTS))
        call = Call(name, rng, dtype, size, has_stack(name, count), layout)
        assert call.run(consumer, threads=2) == OK
        call.check()
        assert all(map(gaps_are_untouched, parts(call.result)))


@each_call
def test_empty_sides(consumer, name, rng):
    for size in [(0, 3, 2), (3, 0, 2), (3, 2, 0)]:
        for count in (None, 9):
            call = Call(name, rng, "float64", size, has_stack(name, count))
            assert call.run(consumer) == OK
            call.check()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_small_products_of_every_shape(consumer, dtype, isa, rng):
    layouts = list(ALIGNED_LAYOUTS.values())
    sizes = [*np.ndindex(5, 5, 5), *rng.integers(16, size=(100, 3))]
    for m, n, k in np.add(sizes, 1):
        x, y, addend = (rng.integers(-9, 9, (1, *shape)) for shape in [(m, k), (k, n), (m, n)])
        arrays = [rng.choice(layouts).of(z.astype(dtype)) for z in (x, y, addend, 0 * addend)]
        weights = {"alpha": np.array(2, dtype), "beta": np.array(-3, dtype)}
        assert consumer.call("addmm", m, n, k, arrays, **weights) == OK
        assert np.array_equal(arrays[3], 2 * x @ y - 3 * addend)
        assert consumer.call("gemm", m, n, k, arrays) == OK
        assert np.array_equal(arrays[2], x @ y)
        assert all(map(gaps_are_untouched, arrays[2:]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_small_gram_products_are_exactly_symmetric(consumer, dtype, isa, rng):
    for n in range(2, 17):
        x, c = general(rng, (1, n, n), dtype), hermitian(rng, (1, n, n), dtype)
        weights = {"alpha": np.array(0.3, dtype), "beta": np.array(0.7, dtype)}
        assert consumer.call("gemm", n, n, n, [x, x.mT, c], **weights) == OK
        assert np.array_equal(c, c.mT)


@each_float
@pytest.mark.parametrize("side", [3, 70])
def test_gemm_scales_and_skips_terms(consumer, dtype, side, rng):
    a, b, c = (general(rng, (1, side, side), dtype) for _ in range(3))
    spoilt = np.full_like(a, np.nan)
    alpha = 2 - 1j if a.dtype.kind == "c" else 2
    for alpha_, x, beta, addend in [(alpha, a, -3, c), (alpha, a, 0, spoilt), (0, spoilt, 2, c)]:
        result = addend.copy()
        factors = {"alpha": np.array(alpha_, dtype), "beta": np.array(beta, dtype)}
        assert consumer.call("gemm", side, side, side, [x, b, result], **factors) == OK
        BY_NAME["addmm"].check(result, [c, a, b], alpha=alpha_, beta=beta)


@pytest.mark.parametrize("size", [(20, 3, 20), (40, 50, 30)], ids=["small", "large"])
def test_bilinear_forms_of_a_stack_that_takes_several_pieces(consumer, size, rng):
    for threads in (1, 2):
        call = Call("bilinear-bias", rng, "float64", size, 600)
        assert call.run(consumer, threads=threads) == OK
        call.check()


def test_dot_without_conjugating(consumer):
    x, y, result = np.array([1 + 2j, 3 - 1j]), np.array([2 - 1j, 1j]), np.zeros((1, 1, 1), complex)
    assert consumer.call("dot", 0, 2, 0, [x[None, :, None], y[None, :, None], result]) == OK
    assert result.item() == 5 + 6j


@pytest.mark.parametrize(
    ("routine", "bad", "expected"),
    [
        ("inv", np.ones((2, 2)), SINGULAR),
        ("inv", np.array([[1, 1], [1, 1 + 2**-52]]), ILL_CONDITIONED),
        ("cholesky", -np.eye(2), NOT_POSITIVE_DEFINITE),
        ("cholesky", np.full((2, 2), np.nan), NOT_FINITE),
    ],
)
def test_statuses(consumer, routine, bad, expected):
    a, statuses = np.tile(np.eye(2), (20, 1, 1)), np.full(20, 99, np.uint8)
    a[13], result = bad, np.zeros_like(a)
    assert consumer.call(routine, 0, 2, 0, [a, result], count=20, statuses=statuses) == expected
    assert statuses.tolist() == [OK] * 13 + [expected] + [OK] * 6
    assert np.all(np.delete(result, 13, 0) == np.eye(2))
    assert np.isnan(result[13]).all() == (expected != ILL_CONDITIONED)
    assert consumer.call(routine, 0, 2, 0, [a[13:], result]) == expected


def test_a_shared_matrix_gives_every_problem_its_status(consumer):
    a, statuses = np.broadcast_to(np.ones((2, 2)), (20, 2, 2)), np.zeros(20, np.uint8)
    arrays = [a, np.ones((20, 2, 1)), np.zeros((20, 2, 1))]
    assert consumer.call("solve", 0, 2, 1, arrays, count=20, statuses=statuses) == SINGULAR
    assert np.all(statuses == SINGULAR) and np.isnan(arrays[2]).all()


def test_bad_arguments_write_nothing(consumer):
    a, result = np.tile(np.eye(2), (3, 1, 1)), np.zeros((3, 2, 2))
    for n, arrays, settings in [
        (-1, [a, result], {}),
        (2, [a, None], {}),
        (2, [a.astype(int), result], {}),
        (2, [a, np.broadcast_to(result[0, 0], (3, 2, 2))], {}),
        (2, [a, np.broadcast_to(result[0], (3, 2, 2))], {"count": 3}),
        (2, [a, result], {"count": -1}),
    ]:
        assert consumer.call("inv", 0, n, 0, arrays, **settings) == BAD_ARGUMENT
    assert consumer.call("svd", 2, 2, 0, [a, result, result, None]) == BAD_ARGUMENT
    assert consumer.call("inv", 0, 2, 0, [a, result], count=0) == OK
    assert not result.any()


def test_flags_and_factors_that_are_refused(consumer):
    a, b, x = np.triu(np.ones((1, 2, 2))), np.ones((1, 2, 1)), np.zeros((1, 2, 2))
    pivots, nan = np.array([[[0], [2]]], np.int32), np.full((1, 1, 1), np.nan)
    for routine, arrays, flags in [
        ("solve_triangular", [a, b, x], 0),
        ("solve_triangular", [a, b, x], Flag.LOWER | Flag.UPPER),
        ("solve_triangular", [a, b, x], Flag.LOWER | Flag.LEFT),
        ("cho_solve", [a, b, x], 0),
        ("cho_solve", [a, b, x], Flag.LOWER),
        ("lu_solve", [a, pivots, b, x], 0),
        ("powm", [a, nan, x], 0),
        ("pinv", [a, nan, x], 0),
        ("polar", [a.astype(complex), x, x], Flag.PROPER),
    ]:
        assert consumer.call(routine, 2, 2, 1, arrays, flags=flags) == BAD_ARGUMENT
    assert consumer.call("pinv", 1, 2, 0, [a, None, x], flags=Flag.HERMITIAN) == BAD_ARGUMENT
    assert not x.any()


@pytest.mark.parametrize("name", ["sqrtm", "logm"])
@pytest.mark.parametrize(("side", "count"), [(3, 1), (3, 100), (40, 5)])
def test_only_the_real_matrices_without_a_real_result_fail(consumer, name, side, count, route, rng):
    (a,) = BY_NAME[name].draw(rng, "float64", side, (count,))
    expected, wanted = getattr(pyblasops, name)(a), rng.choice([OK, OK, OK, NOT_FINITE], count)
    wanted[[0, count // 2, -1]] = NOT_POSITIVE_DEFINITE
    a[wanted == NOT_FINITE] = np.nan
    a[wanted == NOT_POSITIVE_DEFINITE] = np.diag(np.arange(side) - 0.5)
    expected[wanted != OK] = np.nan
    result, statuses = np.empty_like(a), np.empty(count, np.uint8)
    consumer.call(name, 0, side, 0, [a, result], count=count, statuses=statuses, threads=2)
    assert statuses.tolist() == wanted.tolist()
    np.testing.assert_allclose(result, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("flags", "kind"), [(0, 1), (Flag.TYPE_2, 2), (Flag.TYPE_3 | Flag.UPPER, 3)]
)
def test_the_generalised_problem(consumer, flags, kind, rng):
    a, b = (make(rng, (5, 4, 4), "complex64") for make in (hermitian, positive_definite))
    expected = pyblasops.eigh(a.astype(complex), b=b, type=kind)
    a, b = map(np.triu if flags & Flag.UPPER else np.tril, (a, b))
    flags |= Flag.IN_DOUBLE
    values, vectors = np.empty((5, 4), "f"), np.empty_like(a)
    arrays = [a, b, values[..., None], vectors]
    assert consumer.call("eigh_generalised", 0, 4, 0, arrays, flags=flags, count=5) == OK
    assert_rounded((values, vectors), expected)
    values[...] = 0
    assert consumer.call_typed("eigh_generalised", [a, b, values, None], flags) == OK
    assert_rounded(values, expected[0])


@each_call
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_the_callers_scratch_keeps_a_call_off_the_heap(consumer, name, dtype, rng):
    for size, count, layout in [
        ((16, 16, 16), 17, "stepped"),
        ((40, 30, 50), 9, "contiguous"),
        ((150, 130, 90), 1, "contiguous"),
        ((150, 130, 90), 1, "stepped"),
        ((900, 9, 9), 1, "stepped"),
    ]:
        if name.startswith(("bilinear", "sqrtm", "logm")) and size[1] > 100:
            size = (70, 66, 30)  # or the reference would take long
        call = Call(name, rng, dtype, size, has_stack(name, count) or 1, layout)
        m, n, k = call.matrices()[1]
        k = call.flags & Flag.FULL if call.routine is Routine.SVD else k
        needed = consumer.scratch_size(call.routine.number, np.dtype(dtype).char, m, n, k, count)
        memory, before = np.full(needed + 65, 0xA5, np.uint8), scratch.bytes_requested()
        assert (call.run(consumer, scratch=memory[1:-64]), scratch.bytes_requested()) == (
            OK,
            before,
        )
        assert memory[0] == 0xA5 and np.all(memory[-64:] == 0xA5)
        call.check()


@pytest.mark.parametrize("name", TYPED)
def test_each_typed_routine(consumer, name, rng):
    for size, count in [((4, 3, 2), 1), ((5, 6, 7), 9)]:
        for layout in ("contiguous", "transposed", "reversed", "record-field"):
            call = Call(name, rng, "complex64", size, count, layout)
            arrays = list(call.with_batch_axis())
            assert consumer.call_typed(call.routine.name.lower(), arrays, call.flags) == OK
            if name == "lstsq-vector":  # which gives only x
                call.result = call.result[0], *call.row.expected(call.operands)[1:]
            call.check()


def test_typed_routines_on_one_matrix(consumer, rng):
    a, b, x = np.diag([1, 1e-3, 1e-6]), np.ones((3, 2), order="F"), np.empty((3, 2))
    for rcond, expected in [(-1, [1, 1e3, 1e6]), (1e-4, [1, 1e3, 0])]:
        assert consumer.fit(a, b, x, rcond) == OK
        np.testing.assert_allclose(x.T, [expected] * 2)
    assert consumer.determinant(np.diag(np.float32([1, -np.e]))) == (OK, -1, pytest.approx(1))
    a, values = hermitian(rng, (4, 4), "complex128"), np.empty(4)
    assert consumer.eigenvalues(np.triu(a), values) == OK
    np.testing.assert_allclose(values, scipy.linalg.eigvalsh(a))


def test_typed_routines_check_shapes(consumer):
    a, x = np.ones((3, 2, 2), "F"), np.zeros((3, 2, 2), "F")
    repeating = np.lib.stride_tricks.as_strided(x, strides=(32, 8, 8))
    for routine, arrays in [
        ("inv", [a[:, :1], x[:, :1]]),
        ("inv", [a, x[:, :1]]),
        ("inv", [a, x[:2]]),
        ("inv", [a, x[:1]]),
        ("inv", [a[:1], x]),
        ("inv", [a, None]),
        ("inv", [a, repeating]),
        ("gemm", [a, a[:2], x]),
        ("gemm", [a, a[:, :1], x]),
        ("cross", [a[0], a[0], x[0]]),
    ]:
        assert consumer.call_typed(routine, arrays) == BAD_ARGUMENT
    assert not x.any()


def test_a_typed_result_may_overlap_its_inputs(consumer, rng):
    for side in (3, 40):
        a, y = BY_NAME["matvec"].draw(rng, "complex64", side, (5,))
        expected = 2 * pyblasops.matvec(a, y) - y
        assert consumer.call_typed("addmm", [a, y, y, y], alpha=2, beta=-1) == OK
        np.testing.assert_allclose(y, expected, atol=1e-4)
        (a,), statuses = BY_NAME["inv"].draw(rng, "complex64", side, (5,)), np.ones(5, np.uint8)
        a[2] = 0
        expected = pyblasops.inv(a, errors="nan")
        assert (
            consumer.call_typed("inv", [a, a[::-1].mT], Flag.IN_DOUBLE, 1, 1, statuses) == SINGULAR
        )
        np.testing.assert_array_equal(a[::-1].mT, expected)
        assert statuses.tolist() == [OK, OK, SINGULAR, OK, OK]


@pytest.mark.parametrize("side", [3, 100])
def test_inside_prange(consumer, side, rng):
    (a,) = BY_NAME["inv"].draw(rng, "float64", side, (40,))
    a[0], inverses = 0, np.empty_like(a)
    assert consumer.invert_in_prange(a, inverses) == 1
    BY_NAME["inv"].check(inverses[1:], [a[1:]])


def documented(language, path):
    page = (HERE.parents[1] / "docs/compiled.md").read_text(encoding="utf-8")
    path.write_text("\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)))
    return path


def test_the_documented_cython_module(tmp_path, rng):
    module = build(documented("cython", tmp_path / "powers.pyx"), tmp_path, "-O0")
    (a,) = BY_NAME["inv"].draw(rng, "float64", 3)
    np.testing.assert_allclose(module.inverse_square(a.T), np.linalg.matrix_power(a.T, -2))
    with pytest.raises(np.linalg.LinAlgError):
        module.inverse_square(np.ones((3, 3)))
    covariance, x = positive_definite(rng, (3, 3), "float64"), rng.standard_normal(3)
    assert module.distance(covariance, x) == pytest.approx(
        np.sqrt(x @ np.linalg.solve(covariance, x))
    )


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_the_documented_c_module(tmp_path, suffix):
    module = build(documented("c", tmp_path / f"volumes{suffix}"), tmp_path, "-Wall", "-Werror")
    volumes = module.volumes(np.multiply.outer([1.0, 2, 3], np.eye(3)))
    assert np.frombuffer(volumes).tolist() == [1, 8, 27]


def test_a_module_built_for_a_later_version_is_refused(tmp_path):
    header = Path(shutil.copytree(pyblasops.get_include(), tmp_path / "later"))
    header /= "pyblasops/pyblasops.h"
    header.write_text(header.read_text().replace("API_VERSION 2\n", "API_VERSION 99\n"))
    source = documented("c", tmp_path / "volumes.c")
    source.write_text(f'#include "later/pyblasops/pyblasops.h"\n{source.read_text()}')
    with pytest.raises(ImportError, match="needs version 99"):
        build(source, tmp_path)


def test_a_caller_of_version_1_still_works():
    """Its structs and numbers are written out here, as its machine code has them."""
    pointer, size, integer = ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int

    def struct(*kinds):
        fields = [(f"field{index}", kind) for index, kind in enumerate(kinds)]
        return type("Struct", (ctypes.Structure,), {"_fields_": fields})

    operand, stack = (
        struct(pointer, size, size, size),
        struct(size, pointer, pointer, size, integer),
    )
    call = struct(integer, integer, size, size, size, integer, pointer, pointer, operand * 4)
    table = struct(integer, ctypes.CFUNCTYPE(integer, pointer, pointer))
    get_pointer = ctypes.PYFUNCTYPE(pointer, ctypes.py_object, ctypes.c_char_p)
    get_pointer = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))
    run = table.from_address(get_pointer(pyblasops.capi.table, b"pyblasops.capi.table")).field1

    a, values, u, vh = (
        np.arange(12.0).reshape(2, 3, 2),
        *map(np.empty, [(2, 2, 1), (2, 3, 3), (2, 2, 2)]),
    )
    operands = [operand(x.ctypes.data, x.shape[2], 1, x[0].size) for x in (a, values, u, vh)]
    statuses, float64, svd, is_full = np.ones(2, np.uint8), 1, 9, 6  # any flag but 0 is true
    arguments = call(svd, float64, 3, 2, 0, is_full, None, None, (operand * 4)(*operands))
    assert run(ctypes.byref(arguments), ctypes.byref(stack(2, statuses.ctypes.data))) == OK
    assert not statuses.any()
    BY_NAME["svd"].check((u, values[..., 0], vh), [a])
