"""Each rule against its operation: both give the same shapes and types, or both refuse."""

import inspect
import itertools
import warnings
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from operations import OPERATIONS, RECORDS, SUBSCRIPTS, parts

import pyblasops
from pyblasops import autograd, shapes
from pyblasops.shapes import Dim, Spec

NAMES = sorted(set(shapes.__all__) - {"Dim", "Spec"})
# Under these names, `shapes` has the rules of `autograd`.
APART = shapes.linalg.__all__
TYPES = st.sampled_from(
    ["f8"] * 4 + ["i1", "i1", "f4", "f4", "c8", "c16", "f2", "?", "u1", "i4", "i8", ">f8", "g"]
)
SIZES = st.sampled_from([2, 3, 1, 2, 3, 1, 0])
SHAPES = st.lists(SIZES, max_size=3).map(tuple)
RARELY = st.sampled_from([False] * 5 + [True])
AXIS = st.integers(-3, 2)
AXES = st.none() | AXIS | st.lists(AXIS, max_size=2) | st.lists(AXIS, max_size=2).map(tuple)
FLAG = st.booleans()
DTYPE = st.none() | st.sampled_from(["f8", "f4", "c16", "i4", "i1"])

REDUCTION = {"axis": AXES, "keepdims": FLAG}
DIAGONAL = {"offset": st.integers(-3, 3), "axis1": AXIS, "axis2": AXIS}
ERRORS = {"errors": st.sampled_from(["raise", "nan", "nan", "ignore"])}
PRODUCT = {"dtype": DTYPE, "transpose_a": FLAG, "transpose_b": FLAG}
TRANS = {"trans": st.sampled_from([0, 1, 2, "N", "T", "C", "H"])}
OPTIONAL = {
    **dict.fromkeys(["all", "any", "max", "min"], REDUCTION),
    **dict.fromkeys(["sum", "mean"], REDUCTION | {"dtype": DTYPE}),
    **dict.fromkeys(["diagonal", "trace"], DIAGONAL),
    **dict.fromkeys(["matmul", "batched_matmul"], PRODUCT),
    **dict.fromkeys(["inv", "solve", "cholesky", "cho_solve", "svdvals", "lstsq"], ERRORS),
    **dict.fromkeys(["lu_solve", "solve_triangular"], ERRORS | TRANS),
    **dict.fromkeys(["eigh", "eigvalsh"], ERRORS | {"UPLO": st.sampled_from("LUlX")}),
    "addmm": dict.fromkeys(["alpha", "beta"], st.sampled_from([0, 2, 0.5, 1j, np.float64(2)])),
    "concatenate": {"axis": st.none() | AXIS},
    "cumsum": {"axis": st.none() | AXIS, "dtype": DTYPE},
    "dot": {"broadcast": FLAG},
    "einsum": {"dtype": DTYPE, "casting": st.sampled_from(["no", "same_kind", "unsafe", "any"])},
    "linspace": {"num": st.integers(-1, 3), "endpoint": FLAG, "axis": AXIS, "dtype": DTYPE},
    "matvec": {"dtype": DTYPE},
    "pinv": ERRORS | {"rcond": st.sampled_from([None, 0.1]), "rtol": st.sampled_from([None, 0.1])},
    "qr": {"mode": st.sampled_from(["reduced", "complete", "r", "raw", "full"])},
    "sort": {"axis": st.none() | AXIS},
    "stack": {"axis": AXIS},
    "svd": ERRORS | {"full_matrices": FLAG, "compute_uv": FLAG},
    "take": {"axis": st.none() | AXIS, "mode": st.sampled_from(["wrap", "clip", "fold"])},
    "transpose": {"axes": st.none() | st.lists(AXIS, max_size=3) | st.permutations([0, -1])},
    "vecdot": {"dtype": DTYPE, "axis": AXIS},
}
SECOND_ARGUMENT = {
    "astype": TYPES,
    "broadcast_to": SHAPES,
    "matrix_power": st.sampled_from([-2, 0, 1, 2, 5, 0.5]),
    "reshape": st.lists(st.sampled_from([-1, 0, 1, 2, 3, 6]), max_size=3).map(tuple),
    "take": st.sampled_from([0, [0, -1], [[0]], [], [0.5]]),
}
JOINS = ("block", "concatenate", "hstack", "multi_dot", "stack", "vstack")


class Call(NamedTuple):
    name: str
    operands: list  # Specs, and Python scalars
    extra: tuple
    keywords: dict
    leading: tuple = ()

    def run(self, library, operands, **keywords):
        """The parts of the result, or the exception."""
        if self.name == "lu_solve":
            operands = [tuple(operands[:2]), operands[2]]
        arguments = [operands] if self.name in JOINS else operands
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                function = getattr(library, self.name)
                result = function(
                    *self.leading, *arguments, *self.extra, **self.keywords, **keywords
                )
                return parts(np.intp(result) if type(result) is int else result)  # a rank
        except (TypeError, ValueError, IndexError) as error:
            return error


def operand_count(name):
    if name in JOINS:
        return st.integers(1, 3)
    parameters = inspect.signature(getattr(shapes, name)).parameters.values()
    return st.just(sum(p.default is p.empty for p in parameters) - (name in SECOND_ARGUMENT))


@st.composite
def calls(draw, name):
    """Mostly a valid call, but often with an axis changed, added or dropped."""
    rows = [operation for operation in OPERATIONS if operation.function == name]
    if rows and name not in APART:
        row = draw(st.sampled_from(rows))
        lengths = {letter: draw(SIZES) for letter in "mnk"}
        cores = [[int(lengths.get(axis, axis)) for axis in o.core] for o in row.operands]
        batched, keywords = [operand.batched for operand in row.operands], dict(row.keywords)
    else:
        count = draw(operand_count(name))
        cores, batched, keywords = [[]] * count, [True] * count, {}

    batch, common_type, operands = draw(SHAPES), draw(TYPES), []
    for core, has_batch in zip(cores, batched, strict=True):
        shape = [*batch, *core] if has_batch else list(core)
        if draw(RARELY) and shape:
            shape[draw(st.integers(0, len(shape) - 1))] = draw(SIZES)
        if draw(RARELY):
            shape = draw(st.sampled_from([shape[1:], shape[2:], [2, *shape]]))
        operands.append(Spec(shape, draw(TYPES) if draw(FLAG) else common_type))
    if name == "lu_solve" and not draw(RARELY):
        operands[1] = Spec(operands[1].shape, "int32")
    if len(operands) > 1 and draw(RARELY):
        operands[draw(st.integers(0, len(operands) - 1))] = draw(st.sampled_from([1, 1.0, 1j]))
    extra = (draw(SECOND_ARGUMENT[name]),) if name in SECOND_ARGUMENT else ()
    keywords |= draw(st.fixed_dictionaries({}, optional=OPTIONAL.get(name, {})))
    if name in ("tensorinv", "tensorsolve"):  # a reshaped identity may be singular
        keywords["errors"] = "nan"
    leading = (SUBSCRIPTS[row.name],) if name == "einsum" else ()
    return Call(name, operands, extra, keywords, leading)


def arrays_for(call):
    """Identity matrices and their pivots, on which no operation fails for its numbers."""

    def array(position, spec):
        if not isinstance(spec, Spec):
            return spec
        if spec.ndim and (call.name, position) == ("lu_solve", 1):
            return np.indices(spec.shape)[-1].astype(spec.dtype)
        if spec.ndim < 2:
            return np.zeros(spec.shape, spec.dtype)
        return np.broadcast_to(np.eye(*spec.shape[-2:]), spec.shape).astype(spec.dtype)

    return list(itertools.starmap(array, enumerate(call.operands)))


def assert_same(inferred, actual):
    if isinstance(actual, Exception):
        assert isinstance(inferred, Exception), f"the operation raised {actual!r}"
    else:
        assert not isinstance(inferred, Exception), f"the rule raised {inferred!r}"
        for spec, array in zip(inferred, actual, strict=True):
            assert spec.admits(array), f"{spec} for {array.shape}, {array.dtype}"


def many_examples(test):
    return settings(max_examples=max(60, settings.default.max_examples))(test)


def test_there_is_a_rule_for_every_operation_with_its_keywords():
    transforms = {"Traced", "check_grads", "grad", "value_and_grad", "vjp"}
    transforms |= {"custom_vjp", "hessian", "jacobian", "jvp"}
    differentiable = set(autograd.__all__) - transforms
    assert set(NAMES) == differentiable | RECORDS.keys()
    for name in differentiable:
        theirs = inspect.signature(getattr(autograd, name)).parameters
        ours = inspect.signature(getattr(shapes, name)).parameters
        assert [(p.name, p.kind, p.default) for p in ours.values()] == [
            (p.name, p.kind, p.default) for p in theirs.values() if p.kind != p.VAR_KEYWORD
        ]


@pytest.mark.parametrize("name", NAMES)
@many_examples
@given(st.data())
def test_known_sizes(name, data):
    call = data.draw(calls(name))
    arrays = arrays_for(call)
    inferred = call.run(shapes, call.operands)
    is_compiled = hasattr(pyblasops, name) and name not in APART
    actual = call.run(pyblasops if is_compiled else autograd, arrays)
    assert_same(inferred, actual)
    assert repr(call.run(shapes, arrays)) == repr(inferred)
    if is_compiled and any(isinstance(x, Spec) for x in call.operands):
        assert repr(call.run(pyblasops, call.operands)) == repr(inferred)
    if isinstance(actual, Exception):
        assert type(actual) is type(inferred)
        assert not is_compiled or repr(actual) == repr(inferred)
        return
    if name != "lstsq":
        assert inferred == tuple(Spec(x.shape, x.dtype) for x in actual)

    if (
        isinstance(arrays[0], np.ndarray)
        and arrays[0].dtype.char in "dD"
        and arrays[0].dtype.isnative
    ):
        traced = autograd.vjp(lambda x: call.run(autograd, [x, *arrays[1:]]), arrays[0])[0]
        assert_same(inferred, traced)


@pytest.mark.parametrize("name", sorted({o.function for o in OPERATIONS if o.takes_out}))
@given(st.data())
def test_out(name, data):
    call = data.draw(calls(name))
    (result,) = found if isinstance(found := call.run(shapes, call.operands), tuple) else [None]
    shape = data.draw(SHAPES) if result is None or data.draw(RARELY) else result.shape
    out = np.zeros(shape, data.draw(TYPES) if result is None or data.draw(RARELY) else result.dtype)
    inferred = call.run(shapes, call.operands, out=Spec(out.shape, out.dtype))
    actual = call.run(pyblasops, arrays_for(call), out=out)
    assert_same(inferred, actual)
    assert type(inferred) is type(actual)


def with_sizes(operands, places, sizes):
    changed = list(operands)
    for (i, axis), size in zip(places, sizes, strict=True):
        shape = changed[i].shape
        changed[i] = Spec((*shape[:axis], size, *shape[axis + 1 :]), changed[i].dtype)
    return changed


def extent(size):
    return (size.min, size.max) if isinstance(size, Dim) else (size, size)


@pytest.mark.parametrize("name", NAMES)
@given(st.data())
def test_bounded_sizes(name, data):
    """The bounds hold every result of the sizes within the operands' bounds, and are reached."""
    call = data.draw(calls(name))
    axes = [(i, n) for i, x in enumerate(call.operands) for n in range(getattr(x, "ndim", 0))]
    places = data.draw(st.lists(st.sampled_from(axes), max_size=3, unique=True)) if axes else []
    dims = [Dim(*sorted(data.draw(st.tuples(SIZES, SIZES)))) for _ in places]
    inferred = call.run(shapes, with_sizes(call.operands, places, dims))
    unbounded = call.run(shapes, with_sizes(call.operands, places, [None] * len(places)))

    library = pyblasops if hasattr(pyblasops, name) and name not in APART else autograd
    results = []
    for sizes in itertools.product(*(range(dim.min, dim.max + 1) for dim in dims)):
        concrete = call._replace(operands=with_sizes(call.operands, places, sizes))
        actual = call.run(library, arrays_for(concrete))
        if not isinstance(actual, Exception):
            assert_same(inferred, actual)
            assert_same(unbounded, actual)
            results.append(actual)

    # Divisibility and ranks leave gaps that bounds cannot describe.
    if name in ("reshape", "lstsq", "tensorinv", "tensorsolve"):
        return
    assert bool(results) != isinstance(inferred, Exception)
    for part, spec in enumerate(inferred if results else ()):
        sizes = zip(*(result[part].shape for result in results), strict=True)
        assert [(min(n), max(n)) for n in sizes] == list(map(extent, spec.shape))
