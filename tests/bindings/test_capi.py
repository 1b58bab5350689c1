"""The C API, from Cython, C and C++ modules that are compiled against the installed package."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from compiling import build
from layouts import ALIGNED_LAYOUTS, gaps_are_untouched
from matrices import general
from operations import BY_NAME, mapped, parts
from support import each_float

import pyblasops
from pyblasops._core import scratch

HERE = Path(__file__).parent
OK, ILL_CONDITIONED, SINGULAR, NOT_POSITIVE_DEFINITE, NOT_FINITE, BAD_ARGUMENT = 0, 1, 2, 3, 4, 8

# The row of the table of operations: the routine, its flag, and its results in the routine's order.
CALLS = {
    "matmul": ("gemm", False, [0]),
    "matvec": ("gemv", False, [0]),
    "vecdot": ("dot", True, [0]),
    "inv": ("inv", False, [0]),
    "solve": ("solve", False, [0]),
    "det": ("det", False, [0]),
    "cholesky": ("cholesky", False, [0]),
    "qr": ("qr", False, [0, 1]),
    "qr-complete": ("qr", True, [0, 1]),
    "qr-r": ("qr", False, [None, 0]),
    "eigh": ("eigh", False, [0, 1]),
    "eigvalsh": ("eigh", False, [0]),
    "svd": ("svd", True, [1, 0, 2]),
    "svd-thin": ("svd", False, [1, 0, 2]),
    "svdvals": ("svd", False, [0]),
}
each_call = pytest.mark.parametrize("name", CALLS)


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    openmp = ["-fopenmp"] if sys.platform == "linux" else []
    return build(HERE / "consumer.pyx", tmp_path_factory.mktemp("consumer"), "-O0", *openmp)


def as_matrices(stack):
    return stack[(..., *[None] * (3 - stack.ndim))]


def run(consumer, name, operands, size, layout="contiguous", **settings):
    """The status, and the result in the form that the Python function has."""
    (routine, flag, order), (m, n, k) = CALLS[name], size
    hold = ALIGNED_LAYOUTS[layout].of
    expected = BY_NAME[name].expected(operands)
    result = mapped(lambda x: hold(np.full_like(x, np.nan)), expected)
    arrays = [as_matrices(hold(x)) for x in operands]
    arrays += [None if i is None else as_matrices(parts(result)[i]) for i in order]
    n = k if routine in ("gemv", "dot") else n
    return consumer.call(routine, m, n, k, arrays, flag=flag, **settings), result


@each_call
@each_float
def test_each_routine(consumer, name, dtype, route, rng):
    for size, count in [((3, 3, 3), None), ((2, 5, 4), 19), ((21, 18, 7), None), ((9, 19, 20), 3)]:
        operands = BY_NAME[name].draw(rng, dtype, size, (count or 1,))
        for layout in ("contiguous", rng.choice(list(ALIGNED_LAYOUTS))):
            status, result = run(consumer, name, operands, size, layout, count=count, threads=2)
            assert status == OK
            BY_NAME[name].check(result, operands)
            assert all(map(gaps_are_untouched, parts(result)))


@each_call
def test_empty_sides(consumer, name, rng):
    for size in [(0, 3, 2), (3, 0, 2), (3, 2, 0)]:
        for count in (None, 9):
            operands = BY_NAME[name].draw(rng, "float64", size, (count or 1,))
            status, result = run(consumer, name, operands, size, count=count)
            assert status == OK
            BY_NAME[name].check(result, operands)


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


@each_call
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_the_callers_scratch_keeps_a_call_off_the_heap(consumer, name, dtype, rng):
    routine, flag, _ = CALLS[name]
    for size, count in [
        ((16, 16, 16), 17),
        ((40, 30, 50), 9),
        ((150, 130, 90), 1),
        ((900, 9, 9), 1),
    ]:
        sides = size[0], size[2 if routine in ("gemv", "dot") else 1], size[2]
        if routine not in ("gemm", "solve"):
            sides = (*sides[:2], int(flag and routine == "svd"))
        operands = BY_NAME[name].draw(rng, dtype, size, (count,))
        if routine == "det":
            operands[0] /= np.exp(np.linalg.slogdet(operands[0])[1] / size[1])[:, None, None]
        needed = consumer.scratch_size(routine, np.dtype(dtype).char, *sides, count)
        for layout in ("contiguous", "stepped"):
            memory, before = np.full(needed + 65, 0xA5, np.uint8), scratch.bytes_requested()
            settings = {"count": count, "scratch": memory[1:-64]}
            status, result = run(consumer, name, operands, size, layout, **settings)
            assert (status, scratch.bytes_requested()) == (OK, before)
            assert memory[0] == 0xA5 and np.all(memory[-64:] == 0xA5)
            BY_NAME[name].check(result, operands)


@pytest.mark.parametrize("side", [3, 100])
def test_inside_prange(consumer, side, rng):
    (a,) = BY_NAME["inv"].draw(rng, "float64", side, (40,))
    a[0], inverses = 0, np.empty_like(a)
    assert consumer.invert_in_prange(a, inverses) == 1
    BY_NAME["inv"].check(inverses[1:], [a[1:]])


def documented(language, path):
    page = (HERE.parents[1] / "docs/compiled.md").read_text(encoding="utf-8")
    path.write_text(re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1])
    return path


def test_the_documented_cython_module(tmp_path, rng):
    module = build(documented("cython", tmp_path / "powers.pyx"), tmp_path, "-O0")
    (a,) = BY_NAME["inv"].draw(rng, "float64", 3)
    np.testing.assert_allclose(module.inverse_square(a.T), np.linalg.matrix_power(a.T, -2))
    with pytest.raises(np.linalg.LinAlgError):
        module.inverse_square(np.ones((3, 3)))


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_the_documented_c_module(tmp_path, suffix):
    module = build(documented("c", tmp_path / f"volumes{suffix}"), tmp_path, "-Wall", "-Werror")
    volumes = module.volumes(np.multiply.outer([1.0, 2, 3], np.eye(3)))
    assert np.frombuffer(volumes).tolist() == [1, 8, 27]


def test_a_module_built_for_a_later_version_is_refused(tmp_path):
    header = Path(shutil.copytree(pyblasops.get_include(), tmp_path / "later"))
    header /= "pyblasops/pyblasops.h"
    header.write_text(header.read_text().replace("API_VERSION 1\n", "API_VERSION 99\n"))
    source = documented("c", tmp_path / "volumes.c")
    source.write_text(f'#include "{header}"\n{source.read_text()}')
    with pytest.raises(ImportError, match="needs version 99"):
        build(source, tmp_path)
