"""`eig` and the generalised `eigh`: phases, ties, defective matrices and precision."""

import matrices
import numpy as np
import pytest
from matrices import adjoint
from numpy.testing import assert_allclose, assert_array_equal

import pyblasops as la
from pyblasops import autograd as ag

real_and_complex = pytest.mark.parametrize("dtype", [float, complex])


def check(function, *args):
    ag.check_grads(function, args, rtol=1e-6)


def similar(a, rng):
    basis = matrices.conditioned(rng, a.shape, float)
    return basis @ a @ np.linalg.inv(basis)


@real_and_complex
def test_numpy_keeps_its_own_order_and_phases(dtype, rng):
    a = matrices.general(rng, (3, 4, 4), dtype)
    for x in (a, a + a.mT):
        for traced, expected in zip(ag.vjp(np.linalg.eig, x)[0], np.linalg.eig(x), strict=True):
            assert_array_equal(traced, expected, strict=True)
    check(np.linalg.eig, a)
    check(np.linalg.eigvals, a)


@pytest.mark.parametrize("values", [[2, 2, 2], [3, 1, 1], [1, 0, 0]])
def test_symmetric_functions_of_repeated_eigenvalues(values, rng):
    a = similar(np.diag(np.array(values, float)), rng)
    assert_allclose(ag.grad(lambda a: (ag.eigvals(a) ** 3).sum().real)(a), 3 * a.T @ a.T, atol=1e-9)


def test_a_distinct_pair_beside_a_tie(rng):
    def top(a):
        values, vectors = ag.eig(a)
        return values[0], vectors[:, 0]

    ag.check_grads(top, [similar(np.diag([3.0, 1, 1]), rng)], order=1, rtol=1e-6)


def logarithm(a):
    w, v = ag.eig(a)
    return ((v * ag.log(w)) @ ag.inv(v))[0, 1].real


@pytest.mark.parametrize(
    ("loss", "a", "cause"),
    [
        (lambda a: ag.eigvals(a)[0].real, np.eye(2), "unequally"),
        (logarithm, np.eye(2), "use expm, sqrtm or logm"),
        (logarithm, np.diag([1, 1 + 1e-13]), "nearly repeated"),
        (lambda a: ag.grad(logarithm)(a)[0, 1], np.diag([1, 1 + 1e-8]), "nearly repeated"),
        (lambda a: (ag.eigvals(a) ** 2).sum().real, np.eye(2, k=1), "defective"),
        (
            lambda a: (ag.eigvals(a) ** 2).sum().real,
            np.diag(1 + 1e-9 * np.arange(3)) + np.eye(3, k=1),
            "defective",
        ),
        (lambda a: ag.eigvals(a).sum().real, np.array([[3.0, 1], [-1, 1]]), "defective"),
    ],
)
def test_what_eig_cannot_differentiate_is_refused(loss, a, cause):
    with pytest.raises(np.linalg.LinAlgError, match=cause):
        ag.grad(loss)(a)


def test_defective_and_failed_matrices_in_a_stack():
    good = np.array([[2.0, 1], [3, 5]])
    stack = np.array([good, np.eye(2, k=1), good * np.nan])
    alone = ag.grad(lambda a: ag.eig(a)[1].real.sum())(good)
    used = ag.grad(lambda a: ag.eig(a, errors="nan")[1].real.sum())(stack)
    assert_allclose(used, [alone, good * np.nan, good * np.nan])
    unused = ag.grad(lambda a: ag.eig(a, errors="nan")[1][0].real.sum())(stack)
    assert_allclose(unused, [alone, 0 * good, 0 * good])


def test_the_roots_of_a_badly_scaled_polynomial():
    def roots(coefficients):
        return ag.eigvals(ag.concatenate([-coefficients[None], np.eye(3, 4)])).real

    exact = np.array([1e6, 1e4, 1e2, 1])
    polynomial = np.poly(exact)
    _, pullback = ag.vjp(roots, polynomial[1:])
    for root, cotangent in zip(exact, np.eye(4), strict=True):
        slopes = -(root ** np.arange(3, -1, -1)) / np.polyval(np.polyder(polynomial), root)
        assert_allclose(pullback(cotangent)[0], slopes, rtol=1e-6)


def test_a_long_stack_in_single_precision_is_not_refused(rng):
    a = rng.standard_normal((20000, 3, 3)).astype("float32")
    gradient = ag.grad(lambda a: (ag.eigvals(a) ** 2).real.sum())(a)
    assert_allclose(gradient, 2 * a.mT, atol=1e-3, strict=True)


@real_and_complex
@pytest.mark.parametrize("UPLO", "LU")
@pytest.mark.parametrize("type", [1, 2, 3])
def test_generalised_problems(type, UPLO, dtype, rng):
    a, b = matrices.hermitian(rng, (2, 1, 3, 3), dtype), matrices.stretch(rng, (3, 3, 3), dtype)

    def solved(a, b):
        w, v = la.eigh(a + adjoint(a), UPLO, b=b + adjoint(b), type=type)
        return w, v if dtype is float else v[..., :1] * adjoint(v[..., :1])

    check(solved, a, b)
    check(lambda b: la.eigvalsh(a, UPLO, b=b + adjoint(b), type=type), b)
    half = np.tril if UPLO == "L" else np.triu
    traced = ag.vjp(lambda a, b: ag.eigh(a, UPLO, b=b, type=type), half(a), half(b))[0]
    for ours, expected in zip(traced, la.eigh(a, UPLO, b=b, type=type), strict=True):
        assert_allclose(ours, expected, atol=1e-12, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_generalised_problem_with_repeated_values(dtype, rng):
    def squares(a, b):
        w, v = ag.eigh(a, b=b)
        return ((v * w**2) @ v.T)[0, 1]

    def direct(a, b):
        inverse = ag.inv((b + b.T) / 2)
        return ag.matrix_power(inverse @ (a + a.T) / 2, 2)[0] @ inverse[:, 1]

    b = matrices.stretch(rng, (3, 3), dtype)
    found, expected = (ag.grad(f, (0, 1))(2 * b, b) for f in (squares, direct))
    assert_allclose(found, expected, atol=100 * np.finfo(dtype).eps, strict=True)


def test_an_indefinite_b_fails_as_it_does_untraced():
    b = np.array([np.eye(2), -np.eye(2)])
    with pytest.raises(np.linalg.LinAlgError, match="eigvalsh: Matrix b is not positive definite"):
        ag.vjp(lambda a: ag.eigvalsh(a, b=b), np.eye(2))
    gradient = ag.grad(lambda a: ag.eigvalsh(a, b=b, errors="nan")[0, 1])(np.diag([1.0, 2]))
    assert_allclose(gradient, [[0, 0], [0, 1]])
