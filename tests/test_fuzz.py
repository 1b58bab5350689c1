"""Every operation on generated shapes, strides, types, values and aliasing.

For a long search: pytest tests/test_fuzz.py --hypothesis-profile=thorough
"""

import contextlib
import inspect

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from layouts import Layout, gaps_are_untouched
from matrices import FLOATS
from operations import NEED_FINITE, OPERATIONS, PLAIN, mapped, parts
from support import ROUTES, assert_identical, each, ignoring_condition, tuned

import pyblasops

pytestmark = ignoring_condition

tunings = st.tuples(
    st.sampled_from(list(ROUTES)),
    st.sampled_from(pyblasops.show_config(mode="dicts")["available_isas"]),
)
generators = st.integers(0, 2**32).map(np.random.default_rng)
layouts = st.builds(
    Layout,
    order=st.sampled_from(["rows", "columns", "fortran", "batch"]),
    padding=st.sampled_from([0, 0, 1, 5]),
    step=st.sampled_from([1, 1, 1, 2, 1.5]),
    extra_bytes=st.sampled_from([0] * 9 + [1]),
    reversed_axes=st.sampled_from([(0, 0)] * 4 + [(0, 1), (-1, None), (-2, -1), (0, None)]),
    offset=st.sampled_from([0] * 6 + [1, 4, 8]),
    swapped=st.sampled_from([False] * 9 + [True]),
)


def sizes(least):
    side = st.integers(least, 5) | st.integers(least, 20) | st.sampled_from([31, 32, 33])
    return st.tuples(side, side, side) | side


@st.composite
def batches(draw, operation):
    full = draw(st.lists(st.integers(0, 3), max_size=3).map(tuple) | st.tuples(st.integers(1, 35)))
    if not operation.broadcasts:
        return full
    reduced = st.tuples(*(st.sampled_from([length, 1]) for length in full))
    shapes = [draw(reduced)[draw(st.integers(0, len(full))) :] for _ in operation.operands]
    shapes[-1 if operation.function == "addmm" else draw(st.integers(0, 1))] = full
    return shapes


@st.composite
def arbitrary_views(draw, memory, shape):
    """A view with any strides, also negative, zero and overlapping, that stays inside `memory`."""
    reach = len(memory) // 2 // max(sum(shape), 1)
    steps = [draw(st.integers(-2, 2) | st.integers(-reach, reach)) for _ in shape]
    start = len(memory) // 2 + draw(st.integers(-1, 0))
    return np.lib.stride_tricks.as_strided(
        memory[start:], shape, [s * memory.itemsize for s in steps]
    )


def native(array):
    return array.astype(array.dtype.newbyteorder("="))


@each()
@given(data=st.data(), tuning=tunings, rng=generators, dtype=st.sampled_from(FLOATS), size=sizes(0))
def test_any_shapes_and_layouts(operation, data, tuning, rng, dtype, size):
    operands = operation.draw(rng, dtype, size, data.draw(batches(operation)))
    held = [data.draw(layouts).of(x) for x in operands]
    with tuned(*tuning):
        result = operation.call(pyblasops, held)
        operation.check_residuals(result, operands)
        if operation.takes_out:
            out = data.draw(layouts).of(np.full_like(result, np.nan))
            operation.call(pyblasops, held, out=out)
            operation.check_residuals(native(out), operands)
            assert gaps_are_untouched(out)
    assert_identical(tuple(map(native, held)), tuple(operands))


@each(where=lambda operation: operation.is_product)
@given(data=st.data(), tuning=tunings, rng=generators, size=sizes(1))
def test_products_of_any_views_of_one_buffer(operation, data, tuning, rng, size):
    """The operands and `out` alias each other in every way. Small integers make sums exact."""
    dtype = data.draw(st.sampled_from([*FLOATS, "int64"]))
    memory = rng.integers(-3, 4, 8192).astype(dtype)
    if memory.dtype.kind == "c":
        memory.imag = rng.integers(-3, 4, len(memory))
    shapes = [x.shape for x in operation.draw(rng, dtype, size, data.draw(batches(operation)))]
    operands = [data.draw(arbitrary_views(memory, shape)) for shape in shapes]
    expected = operation.expected([x.copy() for x in operands])
    with tuned(*tuning):
        assert_identical(operation.call(pyblasops, operands), expected)
        if operation.takes_out and expected.dtype == memory.dtype:
            out, before = data.draw(arbitrary_views(memory, expected.shape)), memory.copy()
            offsets = np.tensordot(out.strides, np.indices(out.shape), 1)
            try:
                operation.call(pyblasops, operands, out=out)
            except ValueError:
                assert len(np.unique(offsets)) < out.size, "out does not overlap itself"
                assert_identical(memory, before)
            else:
                assert len(np.unique(offsets)) == out.size, "out overlaps itself"
                assert_identical(out, np.asarray(expected))


ANY_MATRIX = ("lu_factor", "qr", "eigh", "eigvalsh", "svd", "svdvals")
TAKING_ANY_MATRIX = [
    operation
    for operation in OPERATIONS
    if operation.function in ANY_MATRIX and "hermitian" not in operation.keywords
]


@each(TAKING_ANY_MATRIX)
@given(data=st.data(), tuning=tunings, rng=generators, dtype=st.sampled_from(FLOATS), size=sizes(1))
def test_factorisations_of_structured_matrices(operation, data, tuning, rng, dtype, size):
    """Few distinct values and overlapping strides give ties, exact zeros and deficient rank."""
    info = np.finfo(dtype)
    scales = [1, float(info.eps), float(info.tiny) ** 0.5, float(info.max) ** 0.5]
    palette = st.tuples(st.sampled_from([1, 0, -1, 2, 0.1]), st.sampled_from([1, 1, *scales]))
    values = [
        digit * scale for digit, scale in data.draw(st.lists(palette, min_size=1, max_size=4))
    ]
    memory = rng.choice(values, 8192).astype(dtype)
    if memory.dtype.kind == "c":
        memory *= rng.choice([1, 1j], len(memory))
    (template,) = operation.draw(rng, dtype, size, data.draw(batches(operation)))
    a = data.draw(arbitrary_views(memory, template.shape))
    with tuned(*tuning):
        operation.check(operation.call(pyblasops, [a]), [a.copy()])


@each(where=lambda operation: operation.stacks)
@given(data=st.data(), tuning=tunings, rng=generators, dtype=st.sampled_from(FLOATS), size=sizes(1))
def test_special_values_spoil_only_their_own_matrix(operation, data, tuning, rng, dtype, size):
    info = np.finfo(dtype)
    specials = [
        np.nan,
        np.inf,
        -np.inf,
        info.max,
        -info.max,
        info.tiny,
        info.smallest_subnormal,
        -0.0,
    ]
    length = data.draw(st.integers(1, 18))
    operands, spoilt = operation.draw(rng, dtype, size, (length,)), rng.integers(length)
    for operand, array in zip(operation.operands, operands, strict=True):
        if operand.batched and array.dtype.kind != "i":
            for value in data.draw(st.lists(st.sampled_from(specials), max_size=4)):
                array[spoilt].flat[rng.integers(array[spoilt].size)] = value
    if operation.function == "cho_solve":  # which refuses a factor in the wrong triangle
        operands[0] = (np.triu if operation.keywords else np.tril)(operands[0])
    with tuned(*tuning):
        result = operation.call(
            pyblasops, operands, **{"errors": "nan"} if operation.takes_errors else {}
        )
    others = np.arange(length) != spoilt
    operation.check_residuals(
        mapped(lambda x: x[others], result), operation.select(operands, others)
    )
    # The pseudo-inverse of a tiny matrix overflows, and the others need not exist.
    may_fail = {"pinv", "cholesky", "sqrtm", "logm", "powm"}
    if operation.function in NEED_FINITE - may_fail and np.all(np.abs(operands[0]) < 10):
        assert np.isfinite(parts(result)[0][spoilt]).all() or len(operands) > 1


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.complex_numbers()
    | st.sampled_from(["", "L", "nan", "raw", "f", b"ab", ..., float, np.float32(1), np.str_("r")])
    | st.builds(
        np.ones,
        st.lists(st.integers(0, 3), max_size=4),
        st.sampled_from(["d", "F", "e", "b", "?", "O", "g", "U2", "m8[s]", "M8[D]", "d,d", "2d"]),
    ),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner),
    max_leaves=4,
)
KEYWORDS = "out dtype axis alpha beta bias transpose_a broadcast errors mode UPLO trans upper lower"
KEYWORDS += " unit_diagonal full_matrices compute_uv hermitian rcond rtol"
KEYWORDS += " ord p keepdims offset ind axes tol order casting optimize"


@each(PLAIN)
@given(data=st.data(), rng=generators)
def test_any_arguments_give_a_result_or_an_ordinary_error(operation, data, rng):
    function = getattr(pyblasops, operation.function)
    operands = operation.draw(rng, batch=data.draw(st.sampled_from([(), (2,)])))
    offered = [name for name in inspect.signature(function).parameters if name in KEYWORDS.split()]
    for wrong in [*range(len(operands)), *offered]:
        value, given_operands, keywords = data.draw(anything), [x.copy() for x in operands], {}
        (keywords if wrong in offered else given_operands)[wrong] = value
        refusals = TypeError, ValueError, OverflowError
        if wrong == "optimize":  # NumPy's error for an unknown method
            refusals += (KeyError,)
        with np.errstate(all="ignore"), contextlib.suppress(*refusals):
            pyblasops.explain(function, *operation.arguments(given_operands), **keywords)
        with np.errstate(all="ignore"), contextlib.suppress(*refusals):
            operation.call(pyblasops, given_operands, **keywords)
    operation.check(operation.call(pyblasops, operands), operands)
