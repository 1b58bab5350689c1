"""PyTorch as a second opinion, above all on the conventions for complex and Hermitian matrices."""

import functools
import itertools
from types import SimpleNamespace

import matrices
import numpy as np
import pytest
from losses import as_function, determined, random_like
from numpy.testing import assert_allclose
from operations import BY_NAME, DIFFERENTIABLE

from pyblasops import autograd as ag

torch = pytest.importorskip("torch")
real_and_complex = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def matmul(a, b, transpose_a=False, transpose_b=False):
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def dot(a, b, broadcast=False):
    if broadcast or a.ndim == 0:
        return (a * b).sum() if broadcast else a * b
    return torch.tensordot(a, b, ([-1], [max(b.ndim - 2, 0)]))


def bilinear(x, y, weight, bias=0):
    return torch.einsum("...i,oij,...j->...o", x, weight, y) + bias


def on_columns(solve, b):
    return solve(b[:, None])[..., 0] if b.ndim == 1 else solve(b)


def solve_triangular(a, b, lower, trans="N", unit_diagonal=False):
    a = {"N": a, "T": a.mT, "C": a.mH}[trans]
    options = {"upper": lower == (trans != "N"), "unitriangular": unit_diagonal}
    return on_columns(lambda b: torch.linalg.solve_triangular(a, b, **options), b)


def lu_solve(factors, b, trans=0):
    lu, pivots = factors[0].conj() if trans == 1 else factors[0], torch.from_numpy(factors[1] + 1)
    return on_columns(lambda b: torch.linalg.lu_solve(lu, pivots, b, adjoint=trans > 0), b)


def cho_solve(factor, b, upper=False):
    triangle = factor.triu() if upper else factor.tril()
    return on_columns(lambda b: torch.cholesky_solve(b, triangle, upper), b)


def svd(a, full_matrices=True, compute_uv=True, hermitian=False):
    return torch.linalg.svd(a, full_matrices) if compute_uv else torch.linalg.svdvals(a)


def lstsq(a, b):
    columns = b[..., None] if b.ndim < a.ndim else b
    x = torch.linalg.pinv(a) @ columns
    residuals = (columns - a @ x).abs().square().sum(-2)
    if a.shape[-2] <= a.shape[-1]:
        residuals = residuals * torch.nan if a.ndim > 2 else residuals[:0]
    return x[..., 0] if b.ndim < a.ndim else x, residuals, None, torch.linalg.svdvals(a)


def qr(a, mode="reduced"):
    q, r = torch.linalg.qr(a)
    return r if mode == "r" else (q, r)


SPELLINGS = SimpleNamespace(
    **vars(torch.linalg)
    | {f.__name__: f for f in (matmul, dot, bilinear, solve_triangular, lu_solve, cho_solve)}
    | {f.__name__: f for f in (svd, lstsq, qr)}
    | {
        "batched_matmul": matmul,
        "einsum": torch.einsum,
        "expm": torch.linalg.matrix_exp,
        "matrix_transpose": lambda x: x.mT,
        "multi_dot": lambda arrays: functools.reduce(torch.matmul, arrays),
        "outer": torch.outer,
        "tensordot": lambda a, b, axes=2: torch.tensordot(a, b, axes),
        "trace": lambda x: x.diagonal(0, -2, -1).sum(-1),
        "matvec": lambda a, x: (a @ x[..., None])[..., 0],
        "vecmat": lambda x, a: (x.conj()[..., None, :] @ a)[..., 0, :],
        "addmm": lambda c, x, y, beta=1, alpha=1: beta * c + alpha * x @ y,
    }
)
# PyTorch lacks these or their gradients, or has the eigenvalues in another order.
LACKING = {"qr-raw", "qr-complete", "eig", "eigvals", "logm", "polar", "powm", "sqrtm"}
COMPARED = [x for x in DIFFERENTIABLE if not LACKING & {x.name, x.function}]


def compare(ours, theirs, args, rng):
    values, pullback = ag.vjp(ours, *args)
    cotangents = [random_like(rng, x) for x in values]
    tensors = [torch.tensor(x, requires_grad=True) for x in args]
    results = theirs(*tensors)
    expected = torch.autograd.grad(results, tensors, list(map(torch.from_numpy, cotangents)))
    for found, wanted in zip([*values, *pullback(cotangents)], [*results, *expected], strict=True):
        assert_allclose(found, wanted.numpy(force=True), atol=1e-10, strict=True)


@real_and_complex
@pytest.mark.parametrize(("size", "batch"), [((5, 3, 2), ()), ((3, 4, 2), (2,))])
@pytest.mark.parametrize("operation", COMPARED, ids=repr)
def test_linear_algebra(operation, size, batch, dtype, rng):
    operands = operation.draw(rng, dtype, size, batch)
    ours, args = as_function(operation, ag, operands)
    compare(ours, as_function(operation, SPELLINGS, operands)[0], args, rng)


# PyTorch adds an anti-Hermitian part, which no change of a Hermitian matrix can see, to the
# gradient of a complex cholesky. The test above compares the rest.
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *itertools.product(["cholesky", "cholesky-upper"], [float]),
        *itertools.product(["eigh", "eigh-upper", "eigvalsh"], [float, complex]),
    ],
)
def test_hermitian_gradients_without_symmetrising(name, dtype, rng):
    operation = BY_NAME[name]

    def function(library, a):
        return determined(operation, operation.call(library, [a]))

    ours, theirs = functools.partial(function, ag), functools.partial(function, SPELLINGS)
    compare(ours, theirs, operation.draw(rng, dtype), rng)


@real_and_complex
@pytest.mark.parametrize(
    "name",
    [
        "abs",
        "conj",
        "cos",
        "exp",
        "log",
        "real",
        "sin",
        "sqrt",
        "square",
        "tanh",
        "sum",
        "mean",
        "multiply",
        "divide",
    ],
)
def test_elementwise_functions(name, dtype, rng):
    args = [
        matrices.general(rng, 4, dtype) + 5 for _ in range(1 + (name in ("multiply", "divide")))
    ]
    compare(lambda *x: [getattr(ag, name)(*x)], lambda *x: [getattr(torch, name)(*x)], args, rng)


def test_ties(rng):
    compare(
        lambda x, y: [ag.maximum(x, y), ag.minimum(x, y), ag.max(x), ag.min(y)],
        lambda x, y: [torch.maximum(x, y), torch.minimum(x, y), x.amax(), y.amin()],
        [np.array([1.0, 3, 3]), np.array([1.0, 1, 4])],
        rng,
    )
