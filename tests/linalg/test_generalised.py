"""`eigh` and `eigvalsh` with `b`."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from matrices import FLOATS, adjoint, hermitian, positive_definite
from operations import assert_rounded, widened
from support import assert_identical, tuned
from test_fuzz import generators, layouts, tunings

import pyblasops as la
from pyblasops import shapes

each_type = pytest.mark.parametrize("problem", [1, 2, 3])


def assert_solves(result, a, b, problem):
    tolerance = 30 * max(a.shape[-1], 1) * np.finfo(a.dtype).eps
    (values, x), a, b = widened([tuple(result), a, b])
    sides = {1: (a @ x, b @ x), 2: (a @ b @ x, x), 3: (b @ a @ x, x)}[problem]
    np.testing.assert_allclose(sides[0], sides[1] * values[..., None, :], atol=tolerance)
    gram = adjoint(x) @ (np.linalg.inv(b) if problem == 3 else b) @ x
    assert (abs(gram - np.eye(a.shape[-1])) < tolerance).all()
    assert (np.diff(values) >= 0).all()


@each_type
@given(
    data=st.data(),
    tuning=tunings,
    rng=generators,
    dtype=st.sampled_from(FLOATS),
    side=st.integers(0, 9) | st.sampled_from([33, 70]),
    batches=st.sampled_from([((), ()), ((19,), (19,)), ((), (9,)), ((3, 1), (5,)), ((0,), ())]),
    triangle=st.sampled_from("LU"),
)
def test_any_shapes_and_layouts(problem, data, tuning, rng, dtype, side, batches, triangle):
    a = hermitian(rng, (*batches[0], side, side), dtype)
    b = positive_definite(rng, (*batches[1], side, side), dtype)
    is_read = np.tri(side, dtype=bool) if triangle == "L" else np.tri(side, dtype=bool).T
    held_a, held_b = (data.draw(layouts).of(np.where(is_read, x, np.nan)) for x in (a, b))
    keywords = {"b": held_b, "type": problem, "precision": "input"}
    with tuned(*tuning):
        result = la.eigh(held_a, triangle, **keywords)
        values = la.eigvalsh(held_a, triangle, **keywords)
    assert_solves(result, a, b, problem)
    np.testing.assert_allclose(values, result[0], atol=100 * np.finfo(dtype).eps)
    specs = shapes.eigh(held_a, triangle, **keywords)
    assert all(spec.admits(part) for spec, part in zip(specs, result, strict=True))


@each_type
def test_scipys_results_with_our_signs(problem, everywhere, rng):
    a, b = hermitian(rng, (6, 6), "complex128"), positive_definite(rng, (6, 6), "complex128")
    values, vectors = scipy.linalg.eigh(a, b, type=problem)
    is_large = abs(vectors) ** 2 >= (1 - 2**-9) * abs(vectors).max(axis=0) ** 2
    leaders = vectors[is_large.argmax(axis=0), np.arange(6)]
    for result in (la.eigh(a, b=b, type=problem), la.eigh([a] * 9, b=b, type=problem)):
        assert abs(result.eigenvalues - values).max() < 1e-13
        assert abs(result.eigenvectors - vectors * abs(leaders) / leaders).max() < 1e-12


def test_extreme_scales(everywhere, rng):
    a, b = hermitian(rng, (9, 4, 4), "float64"), positive_definite(rng, (9, 4, 4), "float64")
    values, vectors = la.eigh(a, b=b)
    for scale in (2.0**1000, 2.0**-1000):
        assert_identical(tuple(la.eigh(a * scale, b=b * scale)), (values, vectors / scale**0.5))


def test_single_precision_is_computed_in_double(route, rng):
    a, b = hermitian(rng, (9, 5, 5), "complex64"), positive_definite(rng, (5, 5), "float32")
    assert_rounded(la.eigh(a, b=b), la.eigh(a.astype(complex), b=b))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.diag([1.0, -1, 1]), "b is not positive definite"),
        (np.array([[2.0, 1, 3], [1, 5, 6], [3, 6, 9]]), "b is not positive definite"),  # singular
        (np.diag([1, np.nan, 1]), "NaN or inf"),
    ],
)
def test_a_bad_b_fails_alone(bad, cause, everywhere, rng):
    a, b = hermitian(rng, (9, 3, 3), "float64"), positive_definite(rng, (9, 3, 3), "float64")
    b[4] = bad
    with pytest.raises(la.LinAlgError, match=f"^eigh: .*{cause}") as caught:
        la.eigh(a, b=b)
    assert caught.value.indices == [(4,)]
    result, good = la.eigh(a, b=b, errors="nan"), np.arange(9) != 4
    assert all(np.isnan(part[4]).all() for part in result)
    assert_solves([part[good] for part in result], a[good], b[good], 1)


def test_refusals():
    with pytest.raises(ValueError, match="eigh: b must have as many rows as a"):
        la.eigh(np.eye(2), b=np.eye(3))
    with pytest.raises(ValueError, match="eigvalsh: type must be 1, 2 or 3, got 4"):
        la.eigvalsh(np.eye(2), b=np.eye(2), type=4)
