"""The operations accept and refuse what `pyblasops.shapes` does, in the same words."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from operations import PLAIN, function_in, parts
from support import each, ignoring_condition

import pyblasops
from pyblasops import shapes

TYPES = ["float64", "float32", "complex64", "float16", "int8", "int64", "bool", "U1"]
KEYWORDS = {
    "transpose_a": st.booleans(),
    "transpose_b": st.booleans(),
    "broadcast": st.booleans(),
    "dtype": st.sampled_from([None, *TYPES]),
    "axis": st.integers(-4, 3),
    "alpha": st.sampled_from([1, 0, 2.5, 1j, np.float64(2), np.ones(2)]),
    "beta": st.sampled_from([1, 0, 0.5, 1j, np.float32(2)]),
    "ord": st.sampled_from([None, 0, 1, -1, 2, -2, 3, -np.inf, "fro", "nuc"]),
    "p": st.sampled_from([None, 1, -2, 3, "fro", "nuc"]),
    "keepdims": st.booleans(),
    "offset": st.sampled_from([-1, 2, 0.5]),
    "ind": st.integers(0, 3),
    "axes": st.sampled_from([(0,), [1, 0], (-1,), 0]),
    "tol": st.sampled_from([0.5, [0.5, 2], 1j, np.nan]),
    "mode": st.sampled_from(["reduced", "complete", "r", "raw", "economy"]),
    "UPLO": st.sampled_from(["L", "u", "X"]),
    "trans": st.sampled_from([0, 2, "T", "C", 3, "X"]),
    "full_matrices": st.booleans(),
    "compute_uv": st.booleans(),
    "hermitian": st.booleans(),
    "errors": st.sampled_from(["raise", "nan", "ignore"]),
    "precision": st.sampled_from(["double", "input", "single"]),
}


def harmless(shape, dtype):
    """Identity matrices where there is room for them, so that no call fails on the numbers."""
    values = np.broadcast_to(np.eye(*shape[-2:]), shape) if len(shape) > 1 else np.zeros(shape)
    return values.astype(dtype)


def no_swaps(shape, dtype):
    return (np.indices(shape)[-1] if shape else np.array(0)).astype(dtype)


@st.composite
def perhaps_wrong(draw, shape, dtype):
    shape = list(shape)
    change = draw(st.sampled_from(["none"] * 4 + ["resize", "drop", "add", "type"]))
    if change == "resize" and shape:
        shape[draw(st.integers(0, len(shape) - 1))] = draw(st.integers(0, 4))
    elif change == "drop":
        shape = shape[draw(st.integers(0, len(shape))) :]
    elif change == "add":
        shape.insert(0, draw(st.integers(0, 3)))
    return tuple(shape), draw(st.sampled_from(TYPES)) if change == "type" else dtype


def outcome(operation, namespace, operands, keywords):
    try:
        return operation.call(namespace, operands, **keywords)
    except (TypeError, ValueError) as error:
        return error


@each()
@ignoring_condition
@settings(max_examples=2 * settings().max_examples)
@given(data=st.data())
def test_operations_agree_with_their_shape_rules(operation, data):
    size = data.draw(st.tuples(*[st.integers(0, 3)] * 3))
    batch = data.draw(st.sampled_from([(), (2,), (1, 3)]))
    dtype = data.draw(st.sampled_from(TYPES[:6]))
    operands = []
    for valid in operation.draw(np.random.default_rng(0), "float64", size, batch):
        is_pivots = valid.dtype.kind == "i"
        shape, kind = data.draw(perhaps_wrong(valid.shape, "int32" if is_pivots else dtype))
        operands.append((no_swaps if is_pivots else harmless)(shape, kind))
    offered = inspect.signature(function_in(shapes, operation.function)).parameters
    optional = {name: values for name, values in KEYWORDS.items() if name in offered}
    keywords = data.draw(st.fixed_dictionaries({}, optional=optional))
    if operation.function in ("tensorinv", "tensorsolve"):  # a reshaped identity may be singular
        keywords["errors"] = "ignore" if keywords.get("errors") == "ignore" else "nan"

    specs = outcome(operation, shapes, operands, keywords)
    if operation.takes_out and not isinstance(specs, Exception) and data.draw(st.booleans()):
        keywords["out"] = np.zeros(*data.draw(perhaps_wrong(specs.shape, specs.dtype)))
        specs = outcome(operation, shapes, operands, keywords)
    result = outcome(operation, pyblasops, operands, keywords)

    if isinstance(specs, Exception):
        assert repr(result) == repr(specs)
    else:
        assert not isinstance(result, Exception), result
        for spec, part in zip(parts(specs), parts(result), strict=True):
            assert spec.admits(part)


@each(PLAIN)
def test_signatures_are_those_of_the_shape_rules(operation):
    def described(namespace):
        function = function_in(namespace, operation.function)
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default if p.name != "rtol" else ...) for p in parameters]

    assert described(pyblasops) == described(shapes)


@each(PLAIN)
@pytest.mark.parametrize(
    "junk",
    [None, "text", {}, [[1.0, 2.0], [3.0]], object(), len],
    ids=lambda junk: type(junk).__name__,
)
def test_things_that_are_not_arrays_are_refused(operation, junk, rng):
    operands = operation.draw(rng)
    for index in range(len(operands)):
        with pytest.raises((TypeError, ValueError), match=f"^{operation.function}: "):
            operation.call(pyblasops, [*operands[:index], junk, *operands[index + 1 :]])


@each(PLAIN, where=lambda operation: operation.function != "einsum")  # which takes any number
def test_missing_and_unknown_arguments_are_refused(operation, rng):
    function, arguments = getattr(pyblasops, operation.function), operation.draw(rng)
    with pytest.raises(TypeError, match="argument"):
        function(*operation.arguments(arguments)[:-1], **operation.keywords)
    with pytest.raises(TypeError, match="argument"):
        function(*arguments * 7)
    has_keywords = operation.function != "matrix_transpose"  # Python then names none
    with pytest.raises(TypeError, match="casting" if has_keywords else "takes no keyword"):
        operation.call(pyblasops, arguments, casting="unsafe")


def test_numpys_positional_arguments(rng):
    a = rng.standard_normal((4, 3))
    assert pyblasops.svd(a, False).U.shape == (4, 3)
    assert pyblasops.svd(a, True, False, False).shape == (3,)
    assert pyblasops.qr(a, "complete").Q.shape == (4, 4)
    np.testing.assert_allclose(pyblasops.eigvalsh(a[:3], "U"), np.linalg.eigvalsh(a[:3], "U"))
    np.testing.assert_allclose(pyblasops.pinv(a, 0.9, False), np.linalg.pinv(a, 0.9, False))
    assert pyblasops.lstsq(a, a, 0.99)[2] == 1


def test_the_exception_is_numpys():
    assert pyblasops.LinAlgError is np.linalg.LinAlgError
