"""Gradients at repeated values, singular matrices and extreme scales: right, or refused."""

import matrices
import numpy as np
import pytest
from losses import finite_difference_gradient
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

from pyblasops import autograd as ag

EYE = np.eye(2)
RANK_ONE = np.diag([3.0, 0, 0])


def polar(a):
    u, _, vh = ag.svd(a, full_matrices=False)
    return u @ vh


def rebuilt(a):
    u, s, vh = ag.svd(a, full_matrices=False)
    return (u * s[..., None, :]) @ vh


def assert_gradient(loss, a):
    assert_allclose(ag.grad(loss)(a), finite_difference_gradient(loss, a), atol=1e-7)


def test_polar_factor_at_the_identity():
    assert_allclose(ag.grad(lambda a: polar(a)[0, 1])(EYE), [[0, 0.5], [-0.5, 0]], atol=1e-15)


@pytest.mark.parametrize("dtype", matrices.FLOATS)
@pytest.mark.parametrize("shape", [(200, 3, 3), (20, 5, 3), (20, 3, 5), (2, 40, 40)])
@pytest.mark.parametrize("gap", [0, 10, 1000])
def test_polar_factor_at_and_near_orthonormal_matrices(gap, shape, dtype, rng):
    eps = np.finfo(dtype).eps
    a = matrices.with_singular_values(rng, shape, dtype, 1 + gap * eps * np.arange(min(shape[1:])))
    g = matrices.general(rng, shape, dtype)
    (gradient,) = ag.vjp(polar, a)[1](g)
    # The projection of g on the tangent space of the orthonormal matrices.
    q, h = (a, g) if shape[1] >= shape[2] else (a.mT, g.mT)
    inner = matrices.adjoint(q) @ h
    expected = h - q @ (inner + matrices.adjoint(inner)) / 2
    tolerance = eps * shape[1] * (100 + 10 * gap) + np.sqrt(eps) * 10 * (
        dtype in "float32complex64"
    )
    assert_allclose(gradient if q is a else gradient.mT, expected, atol=tolerance)


def test_kabsch_alignment_of_planar_points(rng):
    weights = rng.standard_normal((3, 3))

    def loss(a):
        u, _, vh = ag.svd(a)
        flip = np.array([1, 1, np.sign(ag.det(u @ vh))])
        return ((u * flip) @ vh * weights).sum()

    assert_gradient(loss, matrices.with_singular_values(rng, (3, 3), float, [2, 2, 0]))


@pytest.mark.parametrize("values", [ag.svdvals, ag.eigvalsh, lambda a: ag.svd(a).S])
def test_symmetric_functions_of_repeated_values(values):
    assert_allclose(ag.grad(lambda a: values(a).sum())(EYE), EYE, atol=1e-15)
    assert_allclose(ag.grad(lambda a: ag.log(values(a)).sum())(2 * EYE), EYE / 2, atol=1e-15)


def test_losses_whose_cotangents_are_rounding_error(rng):
    rotations = matrices.orthonormal(rng, (100, 3, 3), float)
    assert_allclose(ag.grad(lambda a: ((ag.svdvals(a) - 1) ** 2).sum())(rotations), 0, atol=1e-14)
    rank_one = matrices.with_singular_values(rng, (100, 4, 3), float, [3, 0, 0])
    assert_allclose(
        ag.grad(lambda a: (ag.svdvals(a) ** 2).sum())(rank_one), 2 * rank_one, atol=1e-13
    )


def test_second_derivative_of_the_sum_of_repeated_singular_values():
    second = ag.grad(lambda a: ag.grad(lambda a: ag.svdvals(a).sum())(a)[0, 1])
    assert_allclose(second(EYE), [[0, 0.5], [-0.5, 0]], atol=1e-15)


TOP_TRIPLETS = {
    "indices": lambda u, s, vh: s[0] * u[:, 0, None] * vh[0],
    "slices": lambda u, s, vh: (u[:, :1] * s[:1]) @ vh[:1],
    "transposed": lambda u, s, vh: s[0] * u.T[0][:, None] * vh.conj().mT[:, 0],
    "lists": lambda u, s, vh: (u[:, [0]] * s[[0, 0]].mean()) @ vh[np.arange(len(vh)) == 0],
    "twice": lambda u, s, vh: (u[:, :2][:, :1] * s[::-1][-1]) @ vh[[1, 0, 0]][2:],
    "reshaped": lambda u, s, vh: s[0] * u[:, :1] * vh.reshape(-1)[: vh.shape[1]],
    "unpacked": lambda u, s, vh: next(iter(s)) * ag.stack([row[0] * vh[0] for row in u]),
}


@pytest.mark.parametrize("spelling", TOP_TRIPLETS)
@pytest.mark.parametrize("shape", [(3, 3), (5, 3), (3, 5)])
@pytest.mark.parametrize("full_matrices", [False, True])
def test_the_top_triplet_above_repeated_zeros(full_matrices, shape, spelling, rng):
    weights = rng.standard_normal(shape)
    a = np.zeros(shape)
    a[0, 0] = 3
    assert_gradient(
        lambda a: (TOP_TRIPLETS[spelling](*ag.svd(a, full_matrices)) * weights).sum(), a
    )


def test_projectors_on_whole_clusters(rng):
    weights = rng.standard_normal((3, 3))

    def onto(vectors):
        return (vectors @ vectors.T * weights).sum()

    symmetric = matrices.with_eigenvalues(rng, (3, 3), float, [1, 1, 4])
    assert_gradient(lambda a: onto(ag.eigh(a + a.T)[1][:, :2]), symmetric)
    assert_gradient(lambda a: onto(ag.svd(a).U[:, 1:]), RANK_ONE)
    tall = matrices.with_singular_values(rng, (6, 3), float, [2, 1, 0])
    assert_gradient(lambda a: onto(ag.svd(a).Vh[-1][:, None]), tall)


def test_the_normal_of_a_plane_whose_other_values_repeat():
    def loss(a):
        values, vectors = ag.eigh(a + a.T)
        return values[0] + vectors[:, 0].sum() ** 2

    assert_gradient(loss, np.diag([0.0, 1, 1]))


@pytest.mark.parametrize(
    "a",
    [EYE, RANK_ONE, RANK_ONE[:, :2], RANK_ONE[:2], 0 * EYE, np.diag([1j, 0]), np.eye(4, 2) * 1j],
)
def test_values_with_vectors_of_a_cluster(a, rng):
    weights = matrices.general(rng, a.shape, a.dtype)
    assert_allclose(ag.vjp(rebuilt, a)[1](weights)[0], weights, atol=1e-13)


@pytest.mark.parametrize("dtype", matrices.FLOATS)
@pytest.mark.parametrize("side", [2, 3, 8, 40])
def test_values_that_differ_only_by_rounding_are_repeated(side, dtype, rng):
    a = matrices.orthonormal(rng, (2000 // side**2 + 1, side, side), dtype).astype(dtype)
    gradient = ag.grad(lambda a: rebuilt(a).real.sum())(a)
    assert_allclose(gradient, 1, rtol=100 * side * np.finfo(dtype).eps)
    with pytest.raises(LinAlgError, match="depends on the basis") as caught:
        ag.grad(lambda a: ag.svdvals(a)[:, 0].sum())(a)
    assert len(caught.value.indices) == len(a)


@pytest.mark.parametrize(
    ("loss", "a"),
    [
        (lambda a: ag.svd(a).U[0, 0], EYE),
        (lambda a: ag.svd(a).U.sum(), EYE @ [[1.0, 2], [-2, 1]]),
        (lambda a: ag.svd(a).U.diagonal().sum(), EYE),
        (lambda a: ag.svd(a).U.trace(), EYE),
        (lambda a: (ag.svd(a).U * EYE).sum(), EYE),
        (lambda a: ((ag.eigh(a)[1] - EYE) ** 2).sum(), EYE),
        (lambda a: (ag.eigh(a)[1] ** 4).sum(), EYE),
        (lambda a: 1e-30 * ag.svdvals(a) @ [1, 2], EYE),
        (lambda a: ag.sqrt(ag.svdvals(a) + 1e-100).sum(), RANK_ONE),
        (lambda a: ag.svdvals(a)[0], EYE),
        (lambda a: ag.svdvals(a) @ [1, 2], EYE),
        (lambda a: ag.svdvals(a).sum(), RANK_ONE),
        (lambda a: polar(a)[1, 2], RANK_ONE),
        (lambda a: polar(a).sum(), RANK_ONE[:, :2]),
        (lambda a: polar(a).sum(), RANK_ONE[:2]),
        (lambda a: ag.eigh(a)[1][0, 0], EYE),
        (lambda a: (ag.eigh(a)[1] * [[1, 2], [3, 4]]).sum(), EYE),
        (lambda a: ag.eigvalsh(a)[-1], EYE),
    ],
)
def test_a_loss_that_depends_on_the_basis_is_refused(loss, a):
    with pytest.raises(LinAlgError, match=r"depends on the basis.*repeated"):
        ag.grad(loss)(a)


@pytest.mark.parametrize("decomposition", [ag.svd, ag.eigh])
def test_a_loss_that_depends_on_a_phase_is_refused(decomposition, rng):
    with pytest.raises(LinAlgError, match="arbitrary phase"):
        ag.grad(lambda a: decomposition(a)[-1].real.sum())(matrices.hermitian(rng, (3, 3), complex))


def test_only_the_matrices_that_the_loss_uses_are_judged():
    stack = np.array([np.diag([2.0, 1]), EYE, np.diag([3.0, 1]), EYE]).reshape(2, 2, 2, 2)
    with pytest.raises(LinAlgError, match=r"at \(0, 1\) and 1 more") as caught:
        ag.grad(lambda a: (ag.svd(a).U[..., 0] ** 2 @ [1, 2]).sum())(stack)
    assert caught.value.indices == [(0, 1), (1, 1)]

    def first_of_each(a):
        u, s, vh = (x[:, 0] for x in ag.svd(a))
        return ((u * s[:, None]) @ vh).sum()

    assert_gradient(first_of_each, stack)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (2, 3)])
def test_singular_values_are_never_squared(shape, scale):
    a = np.eye(*shape) * [2 * scale, scale, 0][: shape[1]]
    assert_allclose(ag.grad(lambda a: rebuilt(a).sum())(a), np.ones(shape), rtol=1e-14)


@pytest.mark.parametrize(
    ("loss", "shape"),
    [
        (lambda a: ag.svd(a).U[:, 2].sum(), (4, 2)),
        (lambda a: ag.svd(a).Vh.sum(), (2, 4)),
        (lambda a: ag.qr(a, "complete").Q.sum(), (4, 2)),
    ],
)
def test_the_extra_columns_of_a_full_factor_are_refused(loss, shape, rng):
    with pytest.raises(LinAlgError, match="after the first 2 are arbitrary"):
        ag.grad(loss)(rng.standard_normal(shape))


COMPLEMENTS = {
    "U": lambda a: ag.svd(a).U,
    "Vh": lambda a: ag.svd(matrices.adjoint(a)).Vh.conj().mT,
    "Q": lambda a: ag.qr(a, "complete").Q,
}


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("shape", [(3, 2), (2, 9, 8), (6, 2)])
@pytest.mark.parametrize("name", COMPLEMENTS)
def test_the_space_of_the_extra_columns(name, shape, dtype, rng):
    def projector(a):
        extra = COMPLEMENTS[name](a)[..., shape[-1] :]
        return extra @ matrices.adjoint(extra)

    ag.check_grads(projector, [matrices.conditioned(rng, shape, dtype)], rtol=1e-6)


def test_the_null_vector_of_a_homography_system(rng):
    assert_gradient(lambda a: ag.svd(a).Vh[-1, 0] ** 2, rng.standard_normal((8, 9)))


def test_the_whole_null_space_of_a_deficient_matrix(rng):
    weights = rng.standard_normal((5, 5))

    def loss(a):
        null = ag.svd(a).U[:, 2:]
        return (null @ null.T * weights).sum()

    assert_gradient(loss, matrices.with_singular_values(rng, (5, 3), float, [2, 1, 0]))


def cofactors(a):
    minors = np.empty_like(a)
    for i, j in np.ndindex(a.shape):
        minors[i, j] = (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(a, i, 0), j, 1))
    return minors


def test_det_at_a_singular_matrix():
    assert_allclose(ag.grad(ag.det)(np.array([[1.0, 3], [2, 6]])), [[6, -2], [-3, 1]], rtol=1e-14)
    assert ag.grad(ag.det)(np.zeros((1, 1))) == 1


@pytest.mark.parametrize("dtype", [float, complex])
def test_det_of_every_rank_to_second_order(dtype, rng):
    spectra = [[2, 1, 1, 1], [2, 1, 1, 1e-12], [2, 1, 1, 0], [2, 1, 0, 0], [2, 0, 0, 0], [0] * 4]
    rounded = [matrices.with_singular_values(rng, (4, 4), dtype, s) for s in spectra]
    stack = np.array([*rounded, *map(np.diag, spectra), np.eye(4, k=1)], dtype)
    gradient = ag.grad(lambda a: ag.det(a).real.sum())(stack)
    assert_allclose(gradient, [cofactors(a).conj() for a in stack], atol=1e-13)
    ag.check_grads(ag.det, [stack], rtol=1e-7)


@pytest.mark.parametrize(
    ("diagonal", "expected"),
    [
        ([1e200, 1e200, 1e-200, 1e-200], [1e-200, 1e-200, 1e200, 1e200]),
        ([1e-200, 1e-200], [1e-200, 1e-200]),
        ([1e-160, 1e-160, 1e100, 1e100], [1e40, 1e40, 1e-220, 1e-220]),
    ],
)
def test_det_whose_partial_products_leave_the_range(diagonal, expected):
    assert_allclose(ag.grad(ag.det)(np.diag(diagonal)), np.diag(expected), rtol=1e-12)


def test_third_derivatives_of_det():
    ag.check_grads(ag.det, [np.eye(3)], order=3)
    with pytest.raises(LinAlgError, match="third derivatives"):
        ag.check_grads(ag.det, [RANK_ONE], order=3)


@pytest.mark.parametrize(
    ("loss", "a", "cause"),
    [
        (lambda a: ag.qr(a).Q.sum(), [[1.0, 2], [2, 4], [3, 6]], "qr: .*rank-deficient"),
        (lambda a: ag.qr(a, "r").sum(), [[1.0, 2, 1], [2, 4, 0]], "qr: .*rank-deficient"),
        (lambda a: ag.qr(a, "raw")[1].sum(), EYE, "qr: .*discontinuous"),
        (lambda a: ag.lu_factor(a)[0].sum(), np.ones((2, 2)), "lu_factor: .*singular"),
        (lambda a: ag.slogdet(a)[1], np.ones((2, 2)), "slogdet: .*singular"),
    ],
)
def test_factors_that_have_no_gradient(loss, a, cause):
    with pytest.raises(LinAlgError, match=cause):
        ag.grad(loss)(np.array(a))


def test_qr_of_badly_scaled_columns_is_not_rank_deficient(rng):
    a, scales = rng.standard_normal((4, 3)), np.array([1e-100, 1, 1e100])
    gradient = ag.grad(lambda a: ag.qr(a).Q.sum())
    assert_allclose(gradient(a * scales) * scales, gradient(a), atol=1e-12)


def test_a_real_argument_of_a_complex_product_has_a_real_gradient():
    gradient = ag.grad(lambda x: ag.abs(ag.dot(x, [1, 2j])) ** 2)(np.ones(2))
    assert_allclose(gradient, np.array([2.0, 8]), strict=True)
