"""A matrix that failed, but that the loss does not use, has no effect on any gradient."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

from pyblasops import autograd as ag

GOOD = np.array([[3.0, 1], [1, 2]])
NAN = {"errors": "nan"}
CALLS = {
    "inv": lambda a, b: ag.inv(a, **NAN),
    "solve": lambda a, b: ag.solve(a, b, **NAN),
    "solve-vector": lambda a, b: ag.solve(a, b[0], **NAN),
    "lu_solve": lambda a, b: ag.lu_solve(ag.lu_factor(a), b, **NAN),
    "lu_solve-unpacked": lambda a, b: ag.lu_solve([*ag.lu_factor(a)], b, **NAN),
    "solve_triangular": lambda a, b: ag.solve_triangular(a, b, lower=True, **NAN),
    "cholesky": lambda a, b: ag.cholesky(a, **NAN),
    "cho_solve": lambda a, b: ag.cho_solve(ag.cholesky(a, **NAN), b, upper=False, **NAN),
    "eigh": lambda a, b: ag.eigh(a, **NAN)[1][..., -1] * ag.eigvalsh(a, **NAN)[..., -1:],
    "svd": lambda a, b: ag.svd(a, **NAN).U * ag.svdvals(a, **NAN)[..., None],
    "pinv": lambda a, b: ag.pinv(a, **NAN),
    "pinv-cutoff": lambda a, b: ag.pinv(a, 0.5, **NAN),
    "lstsq": lambda a, b: ag.lstsq(a, b, **NAN)[0],
    "lstsq-rest": lambda a, b: sum(ag.lstsq(a[..., :1], b, **NAN)[1::2]),
    "det": lambda a, b: ag.det(ag.inv(a, **NAN)),
    "slogdet": lambda a, b: ag.slogdet(ag.inv(a, **NAN))[1],
    "qr": lambda a, b: ag.qr(ag.inv(a, **NAN)).R,
    "arithmetic": lambda a, b: (
        b / ag.exp(abs(ag.inv(a, **NAN) @ b) ** b) + ag.sin(ag.inv(a, **NAN))
    ),
    "reductions": lambda a, b: sum(
        f(ag.inv(a @ b, **NAN), axis=-1) for f in (np.prod, np.std, np.max, np.linalg.norm)
    ),
}


def test_the_inverse_of_one_matrix_in_a_stack():
    stack = np.array([np.eye(2), np.ones((2, 2))])
    assert ag.grad(lambda t: ag.inv(t * stack, errors="nan")[0].sum())(2.0) == -0.5


@pytest.mark.parametrize("bad", [0, np.nan, np.inf])
@pytest.mark.parametrize("name", CALLS)
def test_shared_arguments_get_the_gradient_of_the_others(name, bad):
    def derivatives(stack):
        def loss(t, b):
            return (CALLS[name](t * stack, b) ** 3)[0].sum()

        def slope(t, b):
            return ag.grad(loss)(t, b)

        with np.errstate(all="ignore"):
            first = ag.grad(loss, (0, 1))(2.0, GOOD)
            return np.r_[first[0], first[1].ravel(), ag.grad(slope)(2.0, GOOD)]

    expected = derivatives(GOOD[None])
    assert_allclose(derivatives(np.array([GOOD, np.full((2, 2), bad)])), expected, atol=1e-12)


def test_failures_that_a_mask_or_a_cotangent_leaves_out():
    stack = np.array([np.eye(2), np.ones((2, 2))])

    def masked(t):
        sums = ag.inv(t * stack, errors="nan").sum((1, 2))
        return ag.where(np.isnan(sums), 0, sums**2).sum()

    assert ag.grad(masked)(2.0) == -1
    pullback = ag.vjp(lambda t: ag.inv(t * stack, errors="nan").sum((1, 2)), 2.0)[1]
    assert pullback([1, 0]) == (-0.5,)
    assert np.isnan(pullback([1, 1])).all()


@pytest.mark.parametrize(
    "factor",
    [lambda a: ag.slogdet(a)[1], lambda a: ag.qr(a).Q, lambda a: ag.lu_factor(a)[0]],
    ids=["slogdet", "qr", "lu_factor"],
)
def test_a_singular_matrix_is_refused_only_if_it_is_used(factor):
    stack = np.array([GOOD, np.ones((2, 2))])
    expected = ag.grad(lambda a: 2 * factor(a).sum())(GOOD)
    assert_allclose(ag.grad(lambda a: (2 * factor(a))[0].sum())(stack), [expected, 0 * GOOD])
    with pytest.raises(LinAlgError) as caught:
        ag.grad(lambda a: factor(a).sum())(stack)
    assert caught.value.indices == [(1,)]


def test_a_zero_cotangent_does_not_make_a_singular_matrix_unused():
    with pytest.raises(LinAlgError, match=r"slogdet: .*singular"):
        ag.grad(lambda a: ag.exp(ag.slogdet(a)[1]))(np.ones((2, 2)))
