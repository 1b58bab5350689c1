"""`pyblasops.torch` against `torch.linalg`, and under PyTorch's checks and transforms."""

import doctest
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run_python

import pyblasops as la

torch = pytest.importorskip("torch")

import pyblasops.torch as linalg  # noqa: E402
from pyblasops.torch import _bridge  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
assert_close = torch.testing.assert_close


def definite(a):
    return a @ a.mH + torch.eye(a.shape[-1])


def projectors(vectors):
    return vectors.mT[..., None] * vectors.mH[..., None, :]


def by_real_part(values, vectors):
    order = (values.real + values.imag / 7).argsort(-1)
    return values.gather(-1, order), vectors.abs().take_along_dim(order[..., None, :], -1)


def in_fixed_phase(u, s, vh):
    return s, projectors(u[..., :2]), (u[..., :2] * s[..., None, :] ** 2) @ vh[..., :2, :]


# Each takes the library, a square `a` of side 3 and a `b` of 3 by 2.
CALLS = {
    "matmul": lambda m, a, b: m.matmul(a, b),
    "matrix_power": lambda m, a, b: (m.matrix_power(a, 3), m.matrix_power(a, -2)),
    "matrix_exp": lambda m, a, b: m.matrix_exp(a / 4),
    "inv": lambda m, a, b: m.inv(a),
    "det": lambda m, a, b: m.det(a),
    "slogdet": lambda m, a, b: m.slogdet(a),
    "solve": lambda m, a, b: (m.solve(a, b), m.solve(A=a, B=b.mT, left=False)),
    "solve-vectors": lambda m, a, b: (m.solve(a, b[..., 0]), m.solve(a, b.flatten()[:3])),
    "solve-broadcast": lambda m, a, b: m.solve(a, torch.stack([b, 2 * b, b * b, -b])),
    "solve_triangular": lambda m, a, b: (
        m.solve_triangular(a, b, upper=True),
        m.solve_triangular(a, b.mT, upper=False, left=False, unitriangular=True),
    ),
    "cholesky": lambda m, a, b: (m.cholesky(definite(a)), m.cholesky(definite(a), upper=True)),
    "lu_factor": lambda m, a, b: m.lu_factor(b),
    "lu_solve": lambda m, a, b: tuple(
        m.lu_solve(*m.lu_factor(a), b if left else b.mT, left=left, adjoint=adjoint)
        for left, adjoint in [(True, False), (True, True), (False, False), (False, True)]
    ),
    "qr": lambda m, a, b: m.qr(b),
    "eigh": lambda m, a, b: (m.eigh(a + a.mH).eigenvalues, projectors(m.eigh(a + a.mH, "U")[1])),
    "eigvalsh": lambda m, a, b: m.eigvalsh(a + a.mH),
    "eig": lambda m, a, b: by_real_part(*m.eig(a)),
    "eigvals": lambda m, a, b: (m.eigvals(a) ** 2).sum(-1),
    "svd": lambda m, a, b: in_fixed_phase(*m.svd(b)) + in_fixed_phase(*m.svd(b.mT, False)),
    "svdvals": lambda m, a, b: m.svdvals(b),
    "pinv": lambda m, a, b: (m.pinv(b), m.pinv(definite(a), hermitian=True, rtol=1e-9)),
    "lstsq": lambda m, a, b: (m.lstsq(b, a).solution, m.lstsq(b, a[..., 0]).solution),
}
OURS_ALONE = {
    "polar": lambda m, a, b: m.polar(b, "left"),
    "sqrtm": lambda m, a, b: (m.sqrtm(a), m.sqrtm(definite(a), hermitian=True)),
    "logm": lambda m, a, b: (m.logm(a), m.logm(definite(a), hermitian=True)),
    "powm": lambda m, a, b: (m.powm(definite(a), -0.5), m.powm(definite(a), b[..., 0, 0].real)),
}
EVERY = CALLS | OURS_ALONE


def operands(dtype=torch.float64, batch=(), requires_grad=False):
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randn(*batch, 3, n, dtype=dtype, generator=generator) for n in (3, 2))
    return (a + 3 * torch.eye(3)).requires_grad_(requires_grad), b.requires_grad_(requires_grad)


def flat(name, library=linalg):
    """The call as a function to one real vector, of all the results that have a gradient."""

    def function(a, b):
        results = EVERY[name](library, a, b)
        results = results if isinstance(results, tuple) else (results,)
        parts = [(x.real, x.imag) if x.is_complex() else (x,) for x in results]
        return torch.cat([x.flatten() for pair in parts for x in pair if x.is_floating_point()])

    return function


def test_every_function_is_tried_and_the_others_are_pytorchs():
    assert {name.partition("-")[0] for name in EVERY} == set(linalg.__all__)
    assert linalg.vector_norm is torch.linalg.vector_norm
    assert not hasattr(linalg, "absent")
    assert doctest.testmod(linalg) == (0, 5)


def test_pyblasops_does_not_import_pytorch():
    run_python("-c", "import sys, pyblasops.autograd; assert 'torch' not in sys.modules")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex128])
@pytest.mark.parametrize("batch", [(), (2,), (0,)])
@pytest.mark.parametrize("name", CALLS)
def test_results_are_pytorchs_but_not_computed_by_it(name, batch, dtype):
    a, b = operands(dtype, batch)
    if name == "solve-vectors" and batch == (0,):
        return
    with torch.profiler.profile() as profile:
        found = CALLS[name](linalg, a, b)
    expected = CALLS[name](torch.linalg, a, b)
    assert type(found) is type(expected)
    assert_close(
        found, expected, **({"rtol": 1e-4, "atol": 1e-4} if dtype is torch.float32 else {})
    )
    assert not [event.name for event in profile.events() if "linalg" in event.name]


def test_the_phases_of_complex_vectors_are_differentiated():
    a, b = operands(torch.complex128, requires_grad=True)

    def vectors(a, b):
        return *linalg.eigh(a + a.mH), *linalg.svd(b), *linalg.svd(b.mT)

    assert torch.autograd.gradcheck(vectors, (a, b), fast_mode=True)


def test_results_that_pytorch_leaves_empty():
    a, b = operands()
    assert_close(linalg.qr(b, "r"), torch.linalg.qr(b, "r"))
    assert_close(linalg.lstsq(b, a), torch.linalg.lstsq(b, a))


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("name", EVERY)
def test_gradcheck_and_gradgradcheck(name, dtype):
    inputs = operands(dtype, (2,), requires_grad=True)
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(flat(name), inputs, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(flat(name), inputs, fast_mode=True)


@pytest.mark.parametrize("name", EVERY)
def test_vmap_and_the_other_transforms(name):
    (a, b), function = operands(batch=(4,)), flat(name)
    expected = torch.stack([function(x, b[0]) for x in a])
    assert_close(torch.func.vmap(function, (2, None))(a.movedim(0, 2), b[0]), expected)

    def loss(a, b):
        return function(a, b).sin().sum() + a.sum() + b.sum()

    jacobian = torch.autograd.functional.jacobian
    each = [jacobian(loss, pair) for pair in zip(a, b, strict=True)]
    found = torch.func.vmap(torch.func.grad(loss, (0, 1)))(a, b)
    assert_close(found, tuple(map(torch.stack, zip(*each, strict=True))))
    for transform in (torch.func.jacrev, torch.func.jacfwd):
        assert_close(transform(function, (0, 1))(a[0], b[0]), jacobian(function, (a[0], b[0])))
    expected = torch.autograd.functional.hessian(lambda a: loss(a, b[0]), a[0])
    for hessian in (torch.func.hessian(loss), torch.func.jacfwd(torch.func.jacfwd(loss))):
        assert_close(hessian(a[0], b[0]), expected)


def test_nothing_is_copied_and_no_grad_records_nothing(monkeypatch):
    seen, inv = [], la.inv
    monkeypatch.setattr(_bridge, "Trace", None)
    a, _ = operands(requires_grad=True)
    for context in (torch.no_grad, torch.inference_mode):
        with context():
            (result,) = _bridge.call(lambda x: seen.extend([x, inv(x)]) or (seen[-1],), a.mT)
            assert not linalg.inv(a).requires_grad
        assert [x.ctypes.data for x in seen[-2:]] == [a.data_ptr(), result.data_ptr()]


def test_changed_tensors_are_refused_where_the_gradient_reads_them():
    for changed in range(3):
        a, b = (x + 0 for x in operands(requires_grad=True))
        x = linalg.solve(a, b)
        (a, b, x)[changed].mul_(2)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            x.sum().backward()
    a, b = operands(requires_grad=True)
    linalg.matmul(a, b).mul_(2).sum().backward()
    assert_close(a.grad, 2 * b.detach().sum(1).expand(3, 3))


def logarithm(a):
    w, v = linalg.eigh(a)
    return (v * w.log()) @ v.mT


@pytest.mark.parametrize("gap", [0, 1e-15, 1e-13, 1e-11, 1e-9, 1e-6])
def test_at_a_tie_it_is_right_or_raises(gap):
    turn = torch.linalg.qr(operands()[0]).Q
    a = ((turn * (1 + gap * torch.arange(3.0, dtype=turn.dtype))) @ turn.T).requires_grad_()
    (expected,) = torch.autograd.grad(linalg.logm(a, hermitian=True)[0, 1], a)
    assert_close(expected[:2, :2], 0.5 - torch.eye(2, dtype=a.dtype) / 2, atol=1e-5, rtol=0)
    try:
        (found,) = torch.autograd.grad(logarithm(a)[0, 1], a)
    except torch.linalg.LinAlgError as error:
        assert gap < 1e-9 and "logm" in str(error) and error.indices == [()]
    else:
        assert_close(found, expected, atol=1e-5, rtol=0)


def test_repeated_values_alone():
    eye = torch.eye(3, requires_grad=True)
    for values in (linalg.eigvalsh(eye), linalg.svd(eye).S, linalg.eigvals(eye).real):
        assert_close(torch.autograd.grad(values.log().sum(), eye, retain_graph=True)[0], eye)
        with pytest.raises(torch.linalg.LinAlgError, match="unequally"):
            values[0].backward()


def test_failures_are_pytorchs_exceptions():
    with pytest.raises(torch.linalg.LinAlgError, match="Singular") as caught:
        linalg.inv(torch.stack([torch.eye(2), torch.ones(2, 2)]))
    assert caught.value.indices == [(1,)]
    for call in (
        lambda: linalg.inv(torch.ones(2, 3)),
        lambda: linalg.inv(torch.eye(2, dtype=torch.int64)),
        lambda: linalg.solve(torch.eye(2), torch.eye(2).double()),
        lambda: linalg.lu_factor(torch.zeros(2, 2)),
    ):
        with pytest.raises(RuntimeError, match="linalg"):
            call()
    with pytest.raises(TypeError, match="polar: it needs dense tensors on the CPU"):
        linalg.polar(torch.eye(2, device="meta"))


def test_what_we_do_not_compute_goes_to_pytorch():
    assert linalg.svd(torch.empty(5, 3, 2, device="meta")).U.shape == (5, 3, 3)
    a, b = operands()
    out = torch.empty_like(a)
    assert linalg.inv(a, out=out) is out
    assert_close(linalg.pinv(b, 1e-3), torch.linalg.pinv(b, 1e-3))
    assert_close(linalg.matmul(a[0], b), a[0] @ b)
    with torch.autocast("cpu"):
        assert linalg.matmul(a.float(), b.float()).dtype is torch.bfloat16


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_tracer_does_not_take_a_result_for_a_constant():
    from torch.fx.experimental.proxy_tensor import make_fx

    def function(a):
        return linalg.inv(a) + a

    a, _ = operands()
    for traced in (torch.jit.trace(function, a), make_fx(function)(a)):
        assert_close(traced(2 * a), function(2 * a))


@pytest.mark.parametrize("chosen", [None, 7])
def test_pytorchs_thread_count_is_respected_and_ours_restored(chosen):
    def count(_):
        seen = []
        torch.set_num_threads(1)
        _bridge.call(lambda x: seen.append(la.get_num_threads()) or (x + 1,), torch.ones(1))
        return seen[0]

    before, interval = torch.get_num_threads(), sys.getswitchinterval()
    la.set_num_threads(chosen)
    ours = la.get_num_threads()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(count, range(200))) == {1}
        assert la.get_num_threads() == ours
    finally:
        sys.setswitchinterval(interval)
        torch.set_num_threads(before)
        la.set_num_threads(None)
