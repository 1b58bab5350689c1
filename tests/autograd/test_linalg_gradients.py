"""Every row of the table of operations against finite differences, to second order."""

import tracemalloc

import matrices
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from losses import as_function, random_like
from numpy.testing import assert_allclose, assert_array_equal
from operations import BY_NAME, DIFFERENTIABLE, parts

import pyblasops
from pyblasops import autograd as ag
from pyblasops.autograd._rules import bilinear, products
from pyblasops.autograd._rules.linalg import solvers

every_operation = pytest.mark.parametrize("operation", DIFFERENTIABLE, ids=repr)
real_and_complex = pytest.mark.parametrize("dtype", ["float64", "complex128"])
SEVERAL_OPERANDS = [operation for operation in DIFFERENTIABLE if len(operation.operands) > 1]


def check(function, args, order=2):
    ag.check_grads(function, args, order, rtol=1e-6)


def gradients(function, args, seed=0):
    rng = np.random.default_rng(seed)
    values, pullback = ag.vjp(function, *args)
    return pullback([random_like(rng, x) for x in values])


@every_operation
@real_and_complex
@pytest.mark.parametrize(
    ("size", "batch"),
    [((3, 3, 3), ()), ((5, 3, 2), ()), ((2, 4, 3), (2,)), ((4, 2, 1), (2, 1)), (1, ())],
    ids=["square", "tall", "wide-stack", "tall-stack", "one"],
)
def test_derivatives_match_finite_differences(operation, dtype, size, batch, rng):
    check(*as_function(operation, ag, operation.draw(rng, dtype, size, batch)))


@pytest.mark.parametrize("operation", SEVERAL_OPERANDS, ids=repr)
def test_each_operand_alone_and_in_another_type(operation, rng):
    reals, complexes = (operation.draw(rng, t, (4, 3, 2), (2,)) for t in ("float64", "complex128"))
    for i, x in enumerate(reals):
        if x.dtype.kind == "f":
            check(*as_function(operation, ag, [*complexes[:i], x, *complexes[i + 1 :]], [i]))
            check(*as_function(operation, ag, [*reals[:i], complexes[i], *reals[i + 1 :]], [i]))


@pytest.mark.parametrize("operation", [o for o in DIFFERENTIABLE if o.broadcasts], ids=repr)
@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3), st.booleans())
def test_broadcast_operands_get_summed_gradients(operation, batches, is_complex):
    first, second = batches.input_shapes
    batch = {"addmm": [first, first, second], "lu_solve": [first, first, second]}.get(
        operation.function, [first, second, (), ()]
    )
    dtype = complex if is_complex else float
    operands = operation.draw(np.random.default_rng(0), dtype, (4, 3, 2), batch)
    check(*as_function(operation, ag, operands), order=1)


@pytest.mark.parametrize("operation", [o for o in DIFFERENTIABLE if o.broadcasts], ids=repr)
def test_second_derivatives_of_broadcast_operands(operation, rng):
    batch = [(2, 1), (2, 1), (3,)] if operation.function == "addmm" else [(2, 1), (3,), (3,), ()]
    check(*as_function(operation, ag, operation.draw(rng, complex, (4, 3, 2), batch)))


@every_operation
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_single_precision_keeps_its_type_and_agrees_with_double(operation, dtype, rng):
    operands = operation.draw(rng, dtype, (4, 3, 2), (2,))
    widened = [x.astype(np.result_type(x, float)) if x.dtype.kind in "fc" else x for x in operands]
    function, args = as_function(operation, ag, operands)
    expected = gradients(*as_function(operation, ag, widened))
    for x, ours, exact in zip(args, gradients(function, args), expected, strict=True):
        assert (ours.shape, ours.dtype) == (x.shape, x.dtype)
        assert_allclose(ours, exact, atol=1e-4 * abs(exact).max())


@every_operation
@pytest.mark.parametrize(
    ("size", "batch"), [(3, (0,)), ((0, 2, 2), ()), ((2, 0, 2), ()), ((2, 2, 0), (2,)), (0, ())]
)
def test_empty_operands(operation, size, batch, rng):
    function, args = as_function(operation, ag, operation.draw(rng, float, size, batch))
    assert [g.shape for g in gradients(function, args)] == [x.shape for x in args]
    check(function, args)


@every_operation
def test_values_are_those_of_the_plain_function(operation, rng):
    operands = operation.draw(rng, complex, (4, 3, 2), (2,))
    expected = operation.call(pyblasops, operands)
    untraced = operation.call(ag, operands)
    traced = ag.vjp(lambda x: operation.call(ag, [x, *operands[1:]]), operands[0])[0]
    assert type(untraced) is type(expected)
    assert getattr(traced, "_fields", None) == getattr(expected, "_fields", None)
    for plain, recorded, wanted in zip(*map(parts, (untraced, traced, expected)), strict=True):
        assert_array_equal(plain, wanted, strict=True)
        assert_allclose(recorded, wanted, atol=1e-13, strict=True)


@every_operation
def test_layout_and_byte_order_do_not_matter(operation, rng):
    operands = operation.draw(rng, float, (4, 3, 2), (2,))
    expected = gradients(*as_function(operation, ag, operands))
    held = [np.array(x, x.dtype.newbyteorder(), order="F") for x in operands]
    function, args = as_function(operation, ag, held)
    for x, ours, wanted in zip(args, gradients(function, args), expected, strict=True):
        assert ours.dtype == x.dtype
        assert_allclose(ours, wanted, atol=1e-11)


@pytest.mark.parametrize("operation", [o for o in DIFFERENTIABLE if o.takes_out], ids=repr)
def test_out_serves_plain_arrays_and_is_refused_for_traced_ones(operation, rng):
    operands = operation.draw(rng)
    out = np.zeros_like(operation.expected(operands))
    with pytest.raises(TypeError, match=f"{operation.function}: out= cannot be used"):
        ag.vjp(lambda x: operation.call(ag, [x, *operands[1:]], out=out), operands[0])
    assert not out.any()
    operation.call(ag, operands, out=out)
    assert_allclose(out, operation.expected(operands), atol=1e-12)


@real_and_complex
@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (2, 3, 3)])
@pytest.mark.parametrize("used", ["u", "s", "v", "us", "uv", "sv", "usv"])
def test_svd_with_any_subset_of_its_results(used, shape, dtype, rng):
    def function(a):
        u, s, vh = ag.svd(a, full_matrices=False)
        results = {"u": ag.abs(u), "s": s, "v": ag.abs(vh)}
        return [results[name] for name in used]

    check(function, [matrices.conditioned(rng, shape, dtype)])


@pytest.mark.parametrize("shape", [(5, 3), (3, 3), (3, 5)])
@pytest.mark.parametrize("part", [0, 1])
@pytest.mark.parametrize("mode", ["reduced", "raw"])
def test_qr_with_one_of_its_results(mode, part, shape, rng):
    check(lambda a: ag.qr(a, mode)[part], [matrices.conditioned(rng, shape, complex)])


@pytest.mark.parametrize("name", ["cholesky", "cholesky-upper", "eigh", "eigvalsh-upper"])
def test_gradients_of_hermitian_operands_are_hermitian(name, rng):
    (a,) = BY_NAME[name].draw(rng, complex)
    gradient = ag.grad(lambda a: ag.abs(parts(BY_NAME[name].call(ag, [a]))[-1][0]).sum())(a)
    assert abs(gradient).max() > 0.01
    assert_allclose(gradient, matrices.adjoint(gradient), atol=1e-13)


@pytest.mark.parametrize("name", ["pinv-hermitian", "svd-hermitian", "eigh", "cholesky"])
def test_the_unread_triangle_has_no_effect(name, rng):
    (a,) = BY_NAME[name].draw(rng, complex)
    gradient = ag.grad(lambda a: ag.abs(parts(BY_NAME[name].call(ag, [a]))[-1][0]).sum())
    assert_allclose(gradient(np.tril(a) + np.triu(np.full(a.shape, 9), 1)), gradient(a), atol=1e-12)


@real_and_complex
@pytest.mark.parametrize("trans", [0, 1, 2])
@pytest.mark.parametrize("unpack", [False, True])
def test_lu_solve_through_lu_factor(unpack, trans, dtype, rng):
    def function(a, b):
        factors = ag.lu_factor(a)
        return ag.lu_solve((*factors,) if unpack else factors, b, trans)

    check(function, BY_NAME["solve"].draw(rng, dtype, (1, 4, 2), [(2, 1), (3,)]))


def count_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append((a, k)) or function(*a, **k))
    return calls


@real_and_complex
def test_a_large_solve_is_factored_once(dtype, rng, monkeypatch):
    args = BY_NAME["solve"].draw(rng, dtype, (1, 100, 2))
    check(ag.solve, args)
    factored = count_calls(monkeypatch, solvers, "plain_lu_factor")
    solved = count_calls(monkeypatch, solvers, "_solve")
    ag.grad(lambda a, b: ag.abs(ag.solve(a, b)).sum(), (0, 1))(*args)
    assert (len(factored), len(solved)) == (1, 0)


def test_a_large_solve_still_reports_singular_matrices(rng):
    solve = ag.grad(lambda a: ag.solve(a, np.ones(100)).sum())
    with pytest.raises(np.linalg.LinAlgError, match="solve: Singular matrix"):
        solve(np.ones((100, 100)))
    with pytest.warns(scipy.linalg.LinAlgWarning):
        solve(scipy.linalg.hilbert(100))


@pytest.mark.parametrize("name", ["inv", "solve", "cholesky", "eigh", "svd-thin", "pinv", "lstsq"])
def test_a_failed_matrix_does_not_spoil_the_others(name, rng):
    operation = BY_NAME[name]
    a, *rest = operation.draw(rng, float, 3, [(3,), ()])

    def loss(a):
        return (parts(operation.call(ag, [a, *rest], errors="nan"))[0] ** 3).sum()

    expected = ag.grad(loss)(a)
    a[1] = 0 if name in ("inv", "solve") else np.nan
    gradient = ag.grad(loss)(a)
    assert np.isnan(gradient[1]).all()
    assert_allclose(gradient[::2], expected[::2], atol=1e-12)


@real_and_complex
@pytest.mark.parametrize("shape", [(5, 4), (4, 4), (2, 4, 6)])
def test_a_cutoff_that_drops_singular_values(shape, dtype, rng):
    a = matrices.with_singular_values(rng, shape, dtype, [2, 1.5, 0.7, 0.4])
    check(lambda a: ag.pinv(a, 0.5), [a])
    check(lambda a: ag.pinv(a, rtol=0.5), [a])
    check(lambda a, b: ag.lstsq(a, b, 0.5)[0], [a, matrices.general(rng, shape[-2], dtype)])


@real_and_complex
def test_pinv_along_matrices_of_constant_rank(dtype, rng):
    factors = [matrices.conditioned(rng, shape, dtype) for shape in ((5, 2), (2, 4))]
    check(lambda x, y: ag.pinv(x @ y, 1e-9), factors, order=1)
    check(lambda x, y: ag.lstsq(x @ y, np.arange(5))[0], factors)


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_matmul_transposes_by_flags(transpose_a, transpose_b, rng, monkeypatch):
    a, b = rng.standard_normal((2, 5, 4, 4))
    flags = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    _, pullback = ag.vjp(lambda a, b: ag.batched_matmul(a, b, **flags), a, b)
    calls = count_calls(monkeypatch, products, "product")
    cotangent = np.ones((5, 4, 4))
    pullback(cotangent)
    assert len(calls) == 2
    for factors, _ in calls:
        assert any(x is cotangent for x in factors)
        assert all(x.flags.c_contiguous for x in factors)


@pytest.mark.parametrize("shared", [0, 1])
def test_the_gradient_of_a_shared_matrix_is_one_product(shared, rng, monkeypatch):
    factors = [rng.standard_normal((4, 4) if i == shared else (6, 5, 4, 4)) for i in (0, 1)]
    _, pullback = ag.vjp(
        lambda x: x @ factors[1] if shared == 0 else factors[0] @ x, factors[shared]
    )
    calls = count_calls(monkeypatch, products, "product")
    pullback(np.ones((6, 5, 4, 4)))
    assert [[x.shape for x in factors] for factors, _ in calls] == [[(120, 4), (120, 4)]]


def test_vecdot_along_another_axis(rng):
    args = [matrices.general(rng, shape, complex) for shape in ((3, 2, 4), (3, 1))]
    check(lambda x1, x2: ag.vecdot(x1, x2, axis=0), args)


def test_addmm_in_its_factors(rng):
    args = [*BY_NAME["addmm-bias"].draw(rng, complex), 0.0, 2 - 1j]
    check(lambda c, x, y, beta, alpha: ag.addmm(c, x, y, beta=beta, alpha=alpha), args)


def test_addmm_gives_zero_for_a_term_that_it_never_reads():
    eye, nans = np.eye(2), np.full((2, 2), np.nan)
    gradient = ag.grad(lambda *args, **factors: ag.addmm(*args, **factors).sum(), (0, 1, 2))
    assert_array_equal(
        gradient(eye, nans, nans, alpha=0), np.array([1, 0, 0])[:, None, None] + 0 * eye
    )
    assert_array_equal(
        gradient(nans, eye, eye, beta=0), np.array([0, 1, 1])[:, None, None] + 0 * eye
    )


@pytest.mark.parametrize("outputs", [1, 7])
@pytest.mark.parametrize("wanted", [[0], [1], [2], [0, 1], [1, 2], [0, 1, 2, 3]])
@pytest.mark.parametrize("batches", [[(7,), (7,)], [(3, 1), (5,)], [(), (2, 3)]])
def test_bilinear_in_blocks(batches, wanted, outputs, rng, monkeypatch):
    monkeypatch.setattr(bilinear, "_BLOCK_BYTES", 400)
    operation = BY_NAME["bilinear-bias"]
    operands = operation.draw(rng, complex, (5, 6, outputs), [*batches, (), ()])
    operands[3] = operands[3][None]
    check(*as_function(operation, ag, operands, wanted), order=1)


def peak_bytes(function, *args):
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "shapes",
    [
        [(6000, 64), (6000, 64), (64, 64, 64)],
        [(2, 512), (2, 512), (48, 512, 512)],
        [(500, 1, 64), (1, 500, 64), (1, 64, 64)],
    ],
    ids=["many-samples", "large-weight", "all-pairs"],
)
def test_bilinear_adds_at_most_64_mib(shapes):
    args = [np.ones(shape) for shape in shapes]
    results = sum(x.nbytes for x in args) + ag.bilinear(*args).nbytes
    gradient = ag.grad(lambda *args: ag.bilinear(*args).sum(), (0, 1, 2))
    assert peak_bytes(gradient, *args) - results <= 64 << 20


@pytest.mark.parametrize("shape", [(4000, 3), (3, 4000)])
@pytest.mark.parametrize("name", ["svd-thin", "pinv", "qr", "lstsq"])
def test_no_square_matrix_of_the_longer_side_is_formed(name, shape, rng):
    function, args = as_function(BY_NAME[name], ag, BY_NAME[name].draw(rng, float, (*shape, 2)))
    assert peak_bytes(gradients, function, args) < 4000 * 4000
