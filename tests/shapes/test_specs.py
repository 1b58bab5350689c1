"""Specs, Dims, and the results and messages that the rules promise."""

import pickle

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.linalg import LinAlgError

from pyblasops import shapes
from pyblasops.shapes import Dim, Spec


def f4(*shape):
    return Spec(shape, "float32")


def i1(*shape):
    return Spec(shape, "int8")


def test_specs_compare_by_value():
    spellings = [f4(None, 2), f4(-1, np.int64(2)), Spec([Dim(), Dim(2, 2)], np.float32)]
    assert len(set(spellings)) == 1
    assert f4(None, 2) not in (f4(Dim(1), 2), i1(None, 2), f4(None, 2, 1))
    spec = f4(Dim(1, 8), None, 3)
    assert eval(repr(spec)) == pickle.loads(pickle.dumps(spec)) == spec
    with pytest.raises(AttributeError):
        spec.shape = ()


def test_admits():
    spec = f4(Dim(1, 8), 2)
    assert spec.admits(np.ones((8, 2), "float32"))
    assert spec.admits(f4(Dim(2, 3), 2))
    for other in (f4(9, 2), f4(0, 2), f4(None, 2), f4(2), i1(2, 2)):
        assert not spec.admits(other)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (lambda: shapes.matmul(i1(Dim(1, 8), 4), i1(4, 5)), Spec((Dim(1, 8), 5), "int32")),
        (lambda: shapes.matmul(i1(2, 4), i1(4), dtype="float32"), f4(2)),
        (lambda: shapes.matmul(f4(None, 4), f4(4, 2), out=f4(Dim(2, 5), None)), f4(Dim(2, 5), 2)),
        (lambda: shapes.inv(f4(Dim(1, 8), Dim(4))), f4(Dim(4, 8), Dim(4, 8))),
        (lambda: shapes.solve(f4(None, None), f4(3)), f4(3)),
        (lambda: shapes.add(f4(Dim(2, 8)), f4(Dim(4, 9))), f4(Dim(4, 8))),
        (lambda: shapes.add(f4(Dim(1, 8)), f4(Dim(4, 9))), f4(Dim(4, 9))),
        (lambda: shapes.multiply(f4(2), 2.0), f4(2)),
        (lambda: shapes.less(f4(None, 1), [1, 2]), Spec((None, 2), bool)),
        (lambda: shapes.all(f4(Dim(1, 8), 3), 1, keepdims=True), Spec((Dim(1, 8), 1), bool)),
        (lambda: shapes.sum(i1(None, 3), 0), Spec((3,), int)),
        (lambda: shapes.svd(f4(Dim(2, 9), 4)).S, f4(Dim(2, 4))),
        (lambda: shapes.lstsq(f4(5, 2), f4(5, 3))[1], f4(Dim(0, 3))),
        (lambda: shapes.lstsq(f4(2, 5), f4(2, 3))[1], f4(0)),
        (lambda: shapes.reshape(f4(Dim(1, 8), 6), (-1, 3)), f4(Dim(2, 16), 3)),
        (lambda: shapes.concatenate([f4(Dim(1, 8), None), f4(2, 3)]), f4(Dim(3, 10), 3)),
        (lambda: shapes.linspace(0, 1, Dim(2, 9)), Spec((Dim(2, 9),), float)),
        (lambda: shapes.linspace(f4(3), 1, Spec((), "int32"), axis=1), f4(3, None)),
        (lambda: shapes.linspace(0, 1, None, dtype="float32"), f4(None)),
        (lambda: shapes.stop_gradient({"w": [np.ones(2, "int8")]}), {"w": [i1(2)]}),
        (lambda: shapes.stop_gradient((f4(2), None)), (f4(2), None)),
    ],
)
def test_results(found, expected):
    assert found() == expected


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: Dim(3, 2), ValueError, "max 2 is below min 3"),
        (lambda: Dim(-1), ValueError, "must not be negative"),
        (lambda: Dim(1.5), TypeError, "min takes integers"),
        (lambda: f4(-2), ValueError, "must not be negative"),
        (lambda: f4(2.0), TypeError, "shape takes integers"),
        (lambda: f4(-1.0), TypeError, "shape takes integers"),
        (lambda: Spec(3, float), TypeError, "sequence of axes"),
        (
            lambda: shapes.matmul(f4(2, Dim(1, 3)), f4(Dim(4), 2)),
            ValueError,
            r"matmul: the inner sizes differ: axis 1 of a has size Dim\(1, 3\), axis 0 of b",
        ),
        (
            lambda: shapes.batched_matmul(f4(5, 1, 2, 2), f4(5, 3, 2, 2)),
            ValueError,
            "axis 1 of a has size 1, axis 1 of b has size 3",
        ),
        (lambda: shapes.add(f4(Dim(2, 3)), f4(4)), ValueError, "add: the axes do not broadcast"),
        (lambda: shapes.inv(f4(2, Dim(3))), LinAlgError, "inv: a must be square"),
        (lambda: shapes.inv(Spec((2, 2), "float16")), TypeError, "inv: a has type float16"),
        (lambda: shapes.solve(f4(5, 3, 3), f4(5, 3)), ValueError, r"pass b\[\.\.\., None\]"),
        (lambda: shapes.sum(f4(2), 1), AxisError, "sum: axis 1 is out of bounds"),
        (lambda: shapes.max(f4(0, None), 0), ValueError, "axis 0 of a is empty"),
        (lambda: shapes.reshape(f4(None, 2), 7), ValueError, "do not fill shape"),
        (lambda: shapes.linspace(0, 1, f4()), TypeError, "num must be an integer scalar"),
    ],
)
def test_errors(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert caught.type is kind
