"""The `precision` keyword. test_residuals.py holds both values to single precision's residuals."""

import itertools

import numpy as np
import pytest
from operations import PLAIN, assert_rounded, parts, widened
from support import assert_identical, each

import pyblasops as la

SINGLE = ["float32", "complex64"]
SCIPYS = {"lu_factor", "lu_solve", "cho_solve", "solve_triangular"}
SCIPYS |= {"expm", "sqrtm", "logm", "powm", "polar"}
factorisations = each(where=lambda operation: operation.is_factorisation)
plain_factorisations = each(PLAIN, where=lambda operation: operation.is_factorisation)


@factorisations
def test_double_is_the_double_computation_rounded(operation, route, rng):
    problems = [
        ((4, 3, 2), ()),
        (3, (19,)),
        ((9, 12, 5), (5,)),
        ((40, 18, 3), ()),
        ((300, 4, 1), ()),
    ]
    for dtype, (size, batch) in itertools.product(SINGLE, problems):
        operands = operation.draw(rng, dtype, size, batch)
        result = operation.call(la, operands, precision="double")
        assert_rounded(result, operation.call(la, widened(operands)))
        assert types(result) == types(operation.call(la, operands, precision="input"))


def types(result):
    return [x.dtype for x in parts(result)]


@plain_factorisations
def test_the_default_is_that_of_the_function_replaced(operation, rng):
    default, other = ("input", "double") if operation.function in SCIPYS else ("double", "input")
    for batch in [(), (20,)]:
        operands = operation.draw(rng, "complex64", 7, batch)
        result = operation.call(la, operands)
        # A string that is built at run time is another object than the literal.
        assert_identical(result, operation.call(la, operands, precision="".join(default)))
        differing = operation.call(la, operands, precision=other)
        if parts(result)[0].ndim:  # one number may well be rounded alike
            assert not np.array_equal(parts(result)[0], parts(differing)[0])


@plain_factorisations
def test_double_precision_operands_are_not_affected(operation, rng):
    operands = operation.draw(rng, "float64", 5, (20,))
    assert_identical(*(operation.call(la, operands, precision=p) for p in ("double", "input")))


@plain_factorisations
@pytest.mark.parametrize("value", ["single", None, np.float64, np.array(["double"] * 2)], ids=str)
def test_other_values_are_refused(operation, value, rng):
    message = f"^{operation.function}: precision must be 'double' or 'input', got"
    with pytest.raises(ValueError, match=message):
        operation.call(la, operation.draw(rng), precision=value)


@plain_factorisations
def test_explain_says_what_is_converted(operation, rng):
    def copies(dtype, precision, **keywords):
        arguments = operation.arguments(operation.draw(rng, dtype))
        keywords |= operation.keywords | {"precision": precision}
        return la.explain(getattr(la, operation.function), *arguments, **keywords).copies

    assert copies("float32", "input") == copies("float64", "double") == {}
    out = {"out": np.empty((3, 3), "float32")} if operation.takes_out else {}
    converted = copies("float32", "double", **out)
    names = {operand.name.partition("_")[0] for operand in operation.operands}
    assert set(converted) == names | set(out)
    assert all("double precision" in reason for reason in converted.values())
