"""Middling matrices take other routes and other guards, and still give what the original gives."""

from functools import partial

import numpy as np
import pytest
from accelerated_calls import NORMS, SOLVERS, WITH_SIGNS, compare, draw, nl, operand, sl
from support import tuned

import pyblasops
from pyblasops._accelerate import reasons
from pyblasops._simd.table import active_isa

ON_VALUES = [x for x in NORMS if x[0].endswith(("svd", "cond", "rank"))]
TOLERANCES = {"f": 2e-3, "F": 2e-3, "d": 1e-10, "D": 1e-10}


def is_wide():
    """With narrow registers most of these calls go to the original."""
    return active_isa() != "baseline"


def check(call, *operands, tolerance=1e-10, signs="numpy"):
    return compare(call, lambda: [x.copy("K") for x in operands], tolerance, signs)


def of_rank(rng, m, n, rank, dtype="d"):
    """With singular values that are either near 1 or noise. It is semidefinite if square."""
    left, right = (nl.qr(operand(rng, "mn", dtype, (), {"m": x, "n": rank})).Q for x in (m, n))
    values = rng.uniform(1, 2, rank).astype(left.real.dtype)
    return (left * values) @ (left if m == n else right).conj().T


@pytest.mark.parametrize(("function", "call", "axes"), SOLVERS + ON_VALUES)
def test_they_are_taken(rng, function, call, axes):
    for dtype, batch, m, n in [
        *((dtype, (), 45, 27) for dtype in "fFD"),
        ("d", (), 15, 11),
        ("d", (), 100, 70),
        ("d", (2, 2), 30, 22),
        ("D", (2,), 20, 14),
    ]:
        operands = draw(rng, axes, dtype, batch, {"m": m, "n": n, "k": 10})
        if getattr(call, "keywords", {}).get("unit_diagonal"):
            operands[0] /= n  # or the solution would grow beyond comparison
        for order in "CF"[: 1 if batch else 2]:
            taken = check(call, *(x.copy(order) for x in operands), tolerance=TOLERANCES[dtype])
            assert function in taken or batch or not is_wide(), (dtype, m, n)


@pytest.mark.parametrize(("function", "call", "axes"), WITH_SIGNS)
def test_default_signs_keep_every_bit(rng, function, call, axes):
    check(call, *draw(rng, axes, "d", (), {"m": 40, "n": 30}), tolerance=0)


@pytest.mark.parametrize("module", [nl, sl])
@pytest.mark.parametrize("rank", [40, 25])
@pytest.mark.parametrize("dtype", "fD")
def test_canonical_vectors_rebuild_the_matrix(rng, module, rank, dtype):
    if not is_wide():
        pytest.skip("LAPACK computes these")
    a = of_rank(rng, 40, 40, rank, dtype)
    originals = (*module.eigh(a), *module.svd(a))
    with pyblasops.accelerate("canonical") as report:
        w, v, u, s, vh = found = (*module.eigh(a), *module.svd(a))
    assert {x.outcome for x in report.entries} == {reasons.TAKEN}
    assert [(x.dtype, x.strides) for x in found] == [(x.dtype, x.strides) for x in originals]
    for rebuilt in (v * w) @ v.conj().T, (u * s) @ vh:
        np.testing.assert_allclose(rebuilt, a, rtol=0, atol=100 * np.finfo(dtype).eps)


def with_first_column(solve, **options):
    return lambda a: solve(a, np.cos(a[:, 0] + 1), **options)


@pytest.mark.parametrize(
    ("function", "call"),
    [
        ("numpy.linalg.matrix_rank", nl.matrix_rank),
        ("numpy.linalg.svdvals", nl.svdvals),
        ("numpy.linalg.pinv", partial(nl.pinv, rtol=None)),
        ("numpy.linalg.lstsq", with_first_column(partial(nl.lstsq, rcond=1e-4))),
        ("scipy.linalg.svdvals", sl.svdvals),
        ("scipy.linalg.pinv", sl.pinv),
        ("scipy.linalg.lstsq", with_first_column(sl.lstsq, cond=np.float32(1e-4))),
    ],
)
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_a_definite_rank_needs_no_second_opinion(rng, function, call, dtype):
    for m, n, rank in (30, 30, 20), (40, 25, 24), (25, 40, 3):
        taken = check(call, of_rank(rng, m, n, rank, dtype), tolerance=TOLERANCES[dtype])
        may_differ = function == "scipy.linalg.lstsq" and m > n  # in its residuals, by version
        assert function in taken or may_differ or not is_wide(), (m, n)


@pytest.mark.parametrize(
    "call",
    [
        nl.cond,
        nl.det,
        nl.slogdet,
        nl.pinv,
        partial(nl.pinv, hermitian=True),
        nl.qr,
        sl.det,
        sl.cho_factor,
        partial(sl.pinv, return_rank=True),
        partial(sl.pinvh, atol=1e-8),
        with_first_column(sl.lstsq),
    ],
)
def test_results_that_noise_decides_are_the_originals(rng, call):
    for side in 14, 30, 70:
        check(call, of_rank(rng, side, side, side - 2))


@pytest.mark.parametrize(
    "call", [nl.det, nl.slogdet, nl.cholesky, nl.qr, sl.lu_factor, sl.cholesky]
)
def test_singular_matrices_without_a_tiny_pivot(rng, call):
    """The last pivot is the least singular value over the square of the null vector's end."""
    for side in 20, 60:
        null = np.r_[rng.standard_normal(side - 1), 0.01]
        projection = np.eye(side) - np.outer(null, null) / (null @ null)
        a = projection + 1e-15 * np.eye(side)
        assert not check(call, a, tolerance=0)
        assert not check(call, np.stack([np.eye(side) + a, a]), tolerance=0)


@pytest.mark.parametrize("call", [nl.cholesky, sl.cho_factor, nl.slogdet])
def test_a_kernel_matrix_with_jitter_is_taken(rng, call):
    points = rng.uniform(-3, 3, 100)
    a = np.exp(-(np.subtract.outer(points, points) ** 2)) + 1e-10 * np.eye(100)
    assert check(call, a, tolerance=1e-4) or not is_wide()


@pytest.mark.parametrize("dtype", "fD")
def test_a_long_stack_is_inverted_in_pieces(rng, dtype):
    stack = operand(rng, "mn", dtype, (3, 700), {"m": 24, "n": 5})
    stack[2, 650, :, 0] = 0
    for a in stack, stack.mT:
        taken = check(partial(nl.pinv, rtol=None), a, tolerance=TOLERANCES[dtype])
        assert taken == {"numpy.linalg.pinv"}


def test_values_near_a_cutoff_go_to_the_original(rng):
    side = 30
    a = np.diag(np.r_[np.ones(side - 1), 1.05 * side * np.finfo(float).eps])
    for call in nl.matrix_rank, sl.pinv, sl.pinvh, with_first_column(nl.lstsq):
        taken = check(call, a)
        assert not any(name.endswith(("rank", "pinv", "pinvh", "lstsq")) for name in taken)


def test_values_that_sink_smoothly_into_the_noise(rng):
    points = rng.uniform(-3, 3, 60)
    a = np.exp(-(np.subtract.outer(points, points[:50]) ** 2))
    for call in sl.pinv, with_first_column(nl.lstsq), with_first_column(sl.lstsq):
        assert not any(name.endswith(("pinv", "lstsq")) for name in check(call, a))
    values = nl.svdvals(a)
    between = float(np.sqrt(values[15] * values[16]) / values[0])
    assert "numpy.linalg.pinv" in check(partial(nl.pinv, rcond=between), a, tolerance=1e-8)
    check(with_first_column(nl.lstsq, rcond=between), a, tolerance=1e-8)


def test_noise_that_would_ruin_a_pseudo_inverse_is_lapacks(rng):
    a = of_rank(rng, 30, 30, 29) + 1e-14 * np.eye(30)
    for call in nl.svdvals, nl.svd, nl.eigh, sl.svd:
        check(call, a, tolerance=0, signs="canonical")


@pytest.mark.parametrize("values", [nl.eigvalsh, nl.svdvals, sl.eigvalsh, sl.svdvals])
def test_zeros_that_lapack_finds_exactly_stay_exact(rng, values):
    covariance = operand(rng, "P", "d", (), {"n": 40})
    for a in np.diag(np.arange(40.0) % 3), np.pad(covariance, (0, 1)), np.pad(covariance, (1, 0)):
        expected = values(a) == 0
        with pyblasops.accelerate():
            assert (values(a)[expected] == 0).all()


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_qr_keeps_its_signs_where_rounding_would_choose_them(rng, dtype):
    side = 32
    full = operand(rng, "nn", dtype, (), {"n": side})
    groups = np.arange(3 * side) % side
    for a in [
        np.triu(full.T[::-1]),
        np.triu(full[::-1], -1),
        sl.block_diag(full[:16, 16:], full[16:, :16]),
        sl.hadamard(side) / 3,
        sl.helmert(side, full=True).T,
        np.eye(side)[rng.permutation(side)],
        np.c_[np.ones(len(groups)), np.eye(side)[groups, 1:]],
        np.eye(side) + 1e-17 * full,
    ]:
        for call in nl.qr, partial(nl.qr, mode="r"), sl.qr:
            check(call, a.astype(dtype), tolerance=TOLERANCES[dtype])


@pytest.mark.parametrize("scale", [1e-300, 1e-20, 1e20, 1e300])
def test_determinants_out_of_range(rng, scale):
    a = scale * operand(rng, "nn", "d", (), {"n": 30})
    for call in nl.det, nl.slogdet, sl.det:
        check(call, a)
        check(call, (a / scale * (100 if scale > 1 else 1e-4)).astype("f"), tolerance=1e-3)


def test_narrow_registers_leave_them_to_lapack(rng):
    a = operand(rng, "P", "d", (), {"n": 130})
    with tuned(isa="baseline"), pyblasops.accelerate("canonical") as report:
        for call in nl.inv, nl.det, nl.cholesky, nl.qr, nl.eigh, nl.svdvals, sl.lu_factor:
            call(a)
        sl.solve_triangular(a, a)
    assert {entry.outcome for entry in report.entries} == {reasons.NO_FASTER}
