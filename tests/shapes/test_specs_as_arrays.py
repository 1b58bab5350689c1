"""Code written for arrays runs on Specs, and gives the Specs of its results."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from operations import OPERATIONS, parts

import pyblasops as la
from pyblasops import shapes
from pyblasops.shapes import Dim, Spec

BATCH = Spec((Dim(1, 8), 3, 3), "float32")


def spec_of(x):
    return Spec(x.shape, x.dtype)


@pytest.mark.parametrize("operation", OPERATIONS, ids=repr)
def test_every_function_takes_specs_among_its_arrays(operation, rng):
    operands = operation.draw(rng, "float32", (4, 3, 2), (5,))
    expected = parts(operation.call(la, operands))
    for i, x in enumerate(operands):
        found = parts(operation.call(la, [*operands[:i], spec_of(x), *operands[i + 1 :]]))
        assert all(spec.admits(x) for spec, x in zip(found, expected, strict=True))


def test_a_whole_function():
    def update(x, p, h, z):
        gain = la.solve(h @ p @ h.T + 0.1 * np.eye(2, dtype=p.dtype), h @ p).mT
        x += la.matvec(gain, z - x[..., :2])
        return x, np.sqrt(la.trace(p - gain @ h @ p)) > 1

    x, z = Spec((None, 3), "float32"), Spec((Dim(2, 20), 2), "float32")
    found = update(x, BATCH, np.ones((2, 3), "float32"), z)
    assert found == (Spec((Dim(2, 20), 3), "float32"), Spec((Dim(1, 8),), bool))
    assert la.explain(la.inv, BATCH).route == "shapes"


def test_sizes_and_bytes():
    assert (BATCH.size, BATCH.itemsize, BATCH.nbytes) == (Dim(9, 72), 4, Dim(36, 288))
    assert (BATCH[0].nbytes, Spec((), complex).nbytes, Spec((0, None), float).nbytes) == (36, 16, 0)
    assert Spec((None, 2), "int8").nbytes == Dim()


CALLS = [
    lambda x: (2 * x - x[0]) / 3 ** (-x % 2) // abs(+x),
    lambda x: (x > 0) & ~(x <= x[0]) | np.isnan(x),
    lambda x: x @ x.mT + np.ones(3, "int8") @ x[0, :, :3] + x.dot(x[0, 0])[..., None],
    lambda x: x.T.reshape(4, -1).ravel().reshape((2, 12)).transpose(1, 0).astype(complex).imag,
    lambda x: x.sum((0, 2)) + x.mean(0).max(1) + x.std(ddof=1) + x.prod(axis=0).var(1),
    lambda x: x.argmax(1, keepdims=True) + x.argsort() + x.any(0).cumsum(1),
    lambda x: np.moveaxis(np.expand_dims(x, (0, -1)), 1, 3).squeeze(0).swapaxes(0, 1).squeeze(),
    lambda x: np.where(x > 0, np.clip(x, 0, 1.5), np.zeros_like(x).copy().conj()),
    lambda x: np.diag(np.diag(np.tril(x[0]), 1), -1) + np.outer(x[0, 0], np.triu(x[0, 0])[0]),
    lambda x: np.concatenate([x, np.stack([x[0], np.flip(x[1])])], 1).take([1], 2),
    lambda x: np.linalg.norm(np.linalg.qr(x).R, axis=1) + np.einsum("ijk->ik", x),
    lambda x: la.det([[x[0, 0, 0], 1], [2, x[1, 1, 1]]]) + sum(row for row in x) * len(x),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("call", CALLS)
def test_operators_methods_and_numpys_functions(call, dtype):
    x = np.zeros((2, 3, 4), dtype)
    assert call(spec_of(x)) == spec_of(call(x))


ENDS = st.none() | st.integers(-7, 7)
SLICES = st.builds(slice, ENDS, ENDS, st.sampled_from([None, 1, 2, 3, -1, -3]))
PARTS = st.one_of(
    SLICES,
    st.integers(-3, 2),
    st.sampled_from([None, ..., True, False, [], [0, 1], [[0], [-1]], 0.5]),
    hnp.arrays(bool, hnp.array_shapes(max_dims=2, min_side=2, max_side=3)),
)


@settings(max_examples=300)
@given(
    hnp.array_shapes(min_dims=0, max_dims=4, min_side=2, max_side=3), st.lists(PARTS, max_size=4)
)
def test_indexing_as_in_numpy(shape, key):
    x, key = np.zeros(shape), tuple(key)
    try:
        expected = x[key]
    except IndexError:
        with pytest.raises(IndexError):
            spec_of(x)[key]
        return
    # NumPy lets an index be out of bounds where nothing is selected.
    if expected.size or not any(isinstance(part, list) for part in key):
        assert spec_of(x)[key] == spec_of(expected)
        unknown = tuple(spec_of(p) if isinstance(p, np.ndarray) else p for p in key)
        assert Spec([None] * x.ndim, float)[unknown].admits(expected)


@settings(max_examples=300)
@given(SLICES, st.integers(0, 9), st.none() | st.integers(0, 20))
def test_the_bounds_of_a_slice_are_exact(cut, low, more):
    high = None if more is None else low + more
    lengths = [len(range(n)[cut]) for n in range(low, 100 if high is None else high + 1)]
    most = None if high is None and max(lengths) > 20 else max(lengths)
    assert Spec([Dim(low, high)], float)[cut] == Spec([Dim(min(lengths), most)], float)


def test_a_mask_bounds_the_selection():
    assert BATCH[la.det(BATCH) > 0] == Spec((Dim(0, 8), 3, 3), "float32")
    assert BATCH[BATCH > 0] == Spec((Dim(0, 72),), "float32")
    BATCH[:, 0] = BATCH[:1, 1]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: BATCH[8], IndexError, "index 8 is out of bounds for axis 0"),
        (lambda: BATCH @ np.ones(2), ValueError, "matmul: the inner sizes differ"),
        (lambda: operator.imul(BATCH, 1j), TypeError, "its target float32"),
        (lambda: operator.iadd(BATCH[0], BATCH), ValueError, "more axes than its target"),
        (lambda: operator.setitem(BATCH, 0, np.ones(2)), ValueError, "does not broadcast"),
        (lambda: len(BATCH), TypeError, "no known length"),
        (lambda: bool(BATCH.sum() > 0), TypeError, "cannot decide a branch"),
        (lambda: np.asarray(BATCH), TypeError, "no values"),
        (lambda: BATCH.squeeze(), ValueError, "which axes have length 1"),
        (lambda: np.fft.fft(BATCH), TypeError, "fft has no shape rule"),
        (lambda: shapes.array([BATCH, BATCH[0]]), ValueError, "the items of a list"),
    ],
)
def test_errors(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
