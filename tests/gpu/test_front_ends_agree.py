"""The host, `shapes`, `gpu` and Numba accept and refuse alike.

The calls are drawn from the records, so a new operation is covered as soon as it has one.
"""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from operations import RECORDS, function_in, parts
from support import ignoring_condition

import pyblasops
from pyblasops import gpu, shapes

BLAS_TYPES = ["float32", "float64", "complex64", "complex128"]  # in the C header's order
TYPES = st.sampled_from([*BLAS_TYPES, "float16", "int8", "int64", "bool"])
SIZES = st.sampled_from([2, 3, 1, 0])
RARELY = st.sampled_from([False] * 5 + [True])
CUTOFFS = st.sampled_from([None, 0.1, 1, np.float32(0.5), 1j, np.nan, np.full(2, 0.1)])
# For the keywords that are neither flags nor among a record's choices.
KEYWORDS = {
    "alpha": st.sampled_from([0, 2.5, 1j]),
    "beta": st.sampled_from([0, 0.5, np.float32(2)]),
    "axis": st.integers(-3, 2),
    "dtype": st.none() | TYPES,
    "rcond": CUTOFFS,
    "rtol": CUTOFFS,
}


def harmless(shape, dtype, kind=""):
    """Identity matrices and their pivots, on which no operation fails for its numbers."""
    if kind == "integer" and shape:
        return np.indices(shape)[-1].astype(dtype)
    values = np.broadcast_to(np.eye(*shape[-2:]), shape) if len(shape) > 1 else np.ones(shape)
    return values.astype(dtype)


@st.composite
def perhaps_wrong(draw, shape, dtype):
    shape = list(shape)
    if shape and draw(RARELY):
        shape[draw(st.integers(0, len(shape) - 1))] = draw(SIZES)
    if draw(RARELY):
        shape = draw(st.sampled_from([shape[1:], shape[2:], [2, *shape]]))
    return tuple(shape), draw(TYPES) if draw(RARELY) else dtype


@st.composite
def calls(draw, record):
    """Operands and keywords: mostly valid, but often with an axis, a type or a keyword wrong."""
    keywords, flags = {}, {}
    for name, default in record.defaults.items():
        if name in record.choices:
            keywords[name] = (
                "junk"
                if draw(RARELY) and draw(RARELY)
                else draw(st.sampled_from(record.choices[name]))
            )
        elif isinstance(default, bool) or name == "lower":
            flags[name] = draw(st.booleans())
        elif name in KEYWORDS and draw(st.booleans()):
            keywords[name] = draw(KEYWORDS[name])
    sizes = {letter: draw(SIZES) for letter in "mnk"}
    batch, dtype = draw(st.sampled_from([(), (2,), (1, 2)])), draw(TYPES)
    operands = []
    for operand in record.core(**flags).inputs:
        shape = (() if operand.name == "weight" else batch) + tuple(map(sizes.get, operand.axes))
        wanted = "int32" if operand.kind == "integer" else dtype
        operands.append(harmless(*draw(perhaps_wrong(shape, wanted)), operand.kind))
    if record.name == "lu_solve":
        operands = [tuple(operands[:2]), operands[2]]
    if record.name in ("matrix_power", "powm"):
        operands.append(draw(st.sampled_from([-1, 0, 1, 3, 0.5])))
    if record.name == "addmm":
        operands.insert(0, harmless(*draw(perhaps_wrong((sizes["n"],), dtype))))
    return operands, keywords | flags


def outcome(function, operands, keywords, refusals=(TypeError, ValueError)):
    try:
        return function(*operands, **keywords)
    except refusals as error:
        return error


def layout(result):
    return [(np.shape(x), np.asarray(x).dtype) for x in parts(result)]


@pytest.mark.parametrize("name", [name for name in RECORDS if name not in ("einsum", "multi_dot")])
@ignoring_condition
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")  # from trace's dtype
@settings(max_examples=2 * settings().max_examples)
@given(data=st.data())
def test_host_shapes_and_gpu(name, fake, data):
    operands, keywords = data.draw(calls(RECORDS[name]))
    specs = outcome(function_in(shapes, name), operands, keywords)
    if "out" in RECORDS[name].defaults and isinstance(specs, shapes.Spec) and data.draw(RARELY):
        keywords["out"] = np.zeros(*data.draw(perhaps_wrong(specs.shape, specs.dtype)))
        specs = outcome(function_in(shapes, name), operands, keywords)
    moved = {key: fake.put(value) for key, value in keywords.items()}
    on_device = outcome(getattr(gpu, name), fake.put(operands), moved)
    on_host = outcome(getattr(pyblasops, name), operands, keywords)

    if isinstance(specs, Exception):
        assert repr(on_host) == repr(on_device) == repr(specs)
        return
    if name.startswith("tensor") and "Singular" in str(on_host):  # a stack, read as one matrix
        assert repr(on_device) == repr(on_host)
        return
    assert not isinstance(on_host, Exception), on_host
    assert not isinstance(on_device, Exception), on_device
    assert layout(fake.get(on_device)) == layout(on_host)
    assert all(
        spec.admits(x) for spec, x in zip(parts(specs), parts(fake.get(on_device)), strict=True)
    )


@functools.cache
def compiled(name):
    function = getattr(pyblasops, name)
    return pytest.importorskip("numba").njit(lambda a, b: function(a, b))


@pytest.mark.parametrize(
    ("name", "ranks", "dtypes"),
    [
        ("solve", (3, 1), ("float32", "int8")),
        ("solve", (1, 1), ("float64", "float64")),
        ("matmul", (3, 3), ("float32", "complex64")),
    ],
)
@given(data=st.data())
def test_numba(name, ranks, dtypes, data):
    """Each pair of ranks and types is compiled anew, so only the sizes are drawn."""
    refusals = (ValueError, pytest.importorskip("numba").TypingError)
    sizes = st.sampled_from([2, 2, 2, 1, 3])
    operands = [
        np.ascontiguousarray(harmless(data.draw(st.tuples(*[sizes] * rank)), dtype))
        for rank, dtype in zip(ranks, dtypes, strict=True)
    ]
    result = outcome(compiled(name), operands, {}, refusals)
    expected = outcome(getattr(pyblasops, name), operands, {})
    if isinstance(expected, Exception):
        assert type(result) in (type(expected), refusals[1])
    else:
        np.testing.assert_array_equal(result, expected, strict=True)
