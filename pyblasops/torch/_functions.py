"""The signatures and conventions of `torch.linalg`, over the functions of `pyblasops.autograd`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

import torch
from torch import Tensor, return_types

from pyblasops import autograd as ag
from pyblasops.autograd._engine.tape import Function, as_tuple, plain
from pyblasops.autograd._rules.linalg.spectral.signs import leading

from ._bridge import call

P = ParamSpec("P")

_TENSORS = (Tensor, torch.nn.Parameter)
_DTYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)


def _need(condition: bool) -> None:
    """Leave the call to PyTorch unless the condition holds."""
    if not condition:
        raise TypeError(
            "it needs dense tensors on the CPU, of one of four floating types, and no tracer"
        )


def _bridged(function: Callable[P, Any]) -> Callable[P, Any]:
    """Whatever `function` refuses goes to PyTorch, which computes it or words the error."""
    name = function.__name__
    original = getattr(torch.linalg, name)

    @functools.wraps(function)
    def bridged(*args: P.args, **kwargs: P.kwargs) -> Any:
        try:
            if kwargs.get("out") is None:
                return function(*args, **kwargs)
        except (TypeError, ValueError):
            pass
        return original(*args, **kwargs)

    bridged.__doc__ = f"`torch.linalg.{name}`, computed by pyblasops for tensors on the CPU."
    return bridged


def _apply(
    function: Function, *tensors: Any, cores: tuple[int, ...] = (2, 2), reads_results: bool = True
) -> Any:
    """The results of `function`, whose operands have `cores` axes each after their batch axes."""
    # A tracer sees only PyTorch's own operations, and would take our results for constants.
    _need(not (torch._C._is_tracing() or torch._C._len_torch_dispatch_stack()))
    ranks = []
    for x, core in zip(tensors, cores, strict=False):
        _need(type(x) in _TENSORS and x.is_cpu and x.layout is torch.strided and not x.is_nested)
        ranks.append(x.ndim - core)
    dtype = tensors[0].dtype
    _need(dtype in _DTYPES and tensors[-1].dtype is dtype and min(ranks) >= 0)
    if min(ranks) < max(ranks):
        tensors = tuple(x[(None,) * (max(ranks) - n)] for x, n in zip(tensors, ranks, strict=True))
    results = call(lambda *xs: as_tuple(function(*xs)), *tensors, reads_results=reads_results)
    return results[0] if len(results) == 1 else results


def _ours(function: Function, **keywords: Any) -> Function:
    """PyTorch computes in the operands' type."""
    return functools.partial(function, precision="input", **keywords)


def _has_vectors(A: Tensor, B: Tensor) -> bool:
    _need(isinstance(A, Tensor) and isinstance(B, Tensor))
    return bool(B.ndim == 1 or (B.ndim < A.ndim and B.shape == A.shape[:-1]))


def _default_cutoff(A: Tensor) -> float:
    _need(isinstance(A, Tensor) and A.dtype in _DTYPES and A.ndim > 1)
    return float(torch.finfo(A.dtype).eps * max(*A.shape[-2:], 1))


def _has_free_phases(x: Any) -> bool:
    return isinstance(x, ag.Traced) and x.dtype.kind == "c" and x.size > 0


def _phases(vectors: Any) -> Any:
    """For each column 1, with the derivative that keeps its leading component real.

    PyTorch differentiates each step apart from the loss, and so needs vectors whose phase has one.
    """
    pivots = ag.where(leading(plain(vectors)), vectors, 0).sum(-2, keepdims=True)
    return abs(pivots) / pivots


@_bridged
def matmul(input: Tensor, other: Tensor, *, out: Any = None) -> Any:
    _need(not torch.is_autocast_enabled("cpu"))
    return _apply(ag.matmul, input, other, reads_results=False)


@_bridged
def matrix_power(A: Tensor, n: int, *, out: Any = None) -> Any:
    _need(n not in (0, 1))  # There is nothing to compute.
    return _apply(_ours(ag.matrix_power, n=n), A, reads_results=n < 0)


@_bridged
def matrix_exp(A: Tensor) -> Any:
    return _apply(_ours(ag.expm), A, reads_results=False)


@_bridged
def inv(A: Tensor, *, out: Any = None) -> Any:
    return _apply(_ours(ag.inv), A)


@_bridged
def det(A: Tensor, *, out: Any = None) -> Any:
    return _apply(_ours(ag.det), A)


@_bridged
def slogdet(A: Tensor, *, out: Any = None) -> Any:
    return return_types.linalg_slogdet(_apply(_ours(ag.slogdet), A))


@_bridged
def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Any = None) -> Any:
    solver = _ours(ag.solve)
    if _has_vectors(A, B):
        _need(left)
        return _apply(lambda a, b: solver(a, b[..., None])[..., 0], A, B, cores=(2, 1))
    return _apply(solver if left else lambda a, b: solver(a.mT, b.mT).mT, A, B)


@_bridged
def solve_triangular(
    A: Tensor,
    B: Tensor,
    *,
    upper: bool,
    left: bool = True,
    unitriangular: bool = False,
    out: Any = None,
) -> Any:
    solver = _ours(ag.solve_triangular, lower=not upper, unit_diagonal=unitriangular)
    return _apply(solver if left else lambda a, b: solver(a, b.mT, trans="T").mT, A, B)


@_bridged
def cholesky(A: Tensor, *, upper: bool = False, out: Any = None) -> Any:
    return _apply(_ours(ag.cholesky, upper=upper), A)


@_bridged
def lu_factor(A: Tensor, *, pivot: bool = True, out: Any = None) -> Any:
    def factor(a: Any) -> tuple[Any, Any]:
        lu, pivots = ag.lu_factor(a)
        _need(bool((lu.diagonal(0, -2, -1) != 0).all()))  # PyTorch raises for a zero pivot.
        return lu, pivots + 1

    _need(pivot)
    return return_types.linalg_lu_factor(_apply(factor, A))


@_bridged
def lu_solve(
    LU: Tensor,
    pivots: Tensor,
    B: Tensor,
    *,
    left: bool = True,
    adjoint: bool = False,
    out: Any = None,
) -> Any:
    def solver(lu: Any, rows: Any, b: Any) -> Any:
        if left:
            return ag.lu_solve((lu, rows - 1), b, "C" if adjoint else "N")
        return ag.lu_solve((lu, rows - 1), b.conj().mT, "N" if adjoint else "C").conj().mT

    return _apply(solver, LU, pivots, B, cores=(2, 1, 2))


@_bridged
def qr(A: Tensor, mode: str = "reduced", *, out: Any = None) -> Any:
    _need(mode != "raw")
    results = _apply(_ours(ag.qr, mode=mode), A)
    return return_types.linalg_qr((A.new_empty(0), results) if mode == "r" else results)


@_bridged
def eigh(A: Tensor, UPLO: str = "L", *, out: Any = None) -> Any:
    def decompose(a: Any) -> tuple[Any, Any]:
        w, v = ag.eigh(a, UPLO, precision="input")
        return w, v * _phases(v) if _has_free_phases(v) else v

    return return_types.linalg_eigh(_apply(decompose, A))


@_bridged
def eigvalsh(A: Tensor, UPLO: str = "L", *, out: Any = None) -> Any:
    return _apply(_ours(ag.eigvalsh, UPLO=UPLO), A)


@_bridged
def eig(A: Tensor, *, out: Any = None) -> Any:
    return return_types.linalg_eig(_apply(_ours(ag.eig), A))


@_bridged
def eigvals(A: Tensor, *, out: Any = None) -> Any:
    return _apply(_ours(ag.eigvals), A)


@_bridged
def svd(A: Tensor, full_matrices: bool = True, *, driver: Any = None, out: Any = None) -> Any:
    _need(driver is None)

    def decompose(a: Any) -> tuple[Any, Any, Any]:
        u, s, vh = ag.svd(a, full_matrices, precision="input")
        if not _has_free_phases(a):
            return u, s, vh
        # A right vector follows its left one, if it has one.
        left, count = _phases(u), s.shape[-1]
        right = ag.concatenate([left[..., :count], _phases(vh[..., count:, :].conj().mT)], -1)
        return u * left, s, vh * right.conj().mT

    return return_types.linalg_svd(_apply(decompose, A))


@_bridged
def svdvals(A: Tensor, *, driver: Any = None, out: Any = None) -> Any:
    _need(driver is None)
    return _apply(_ours(ag.svdvals), A)


@_bridged
def pinv(
    A: Tensor, *, atol: Any = None, rtol: Any = None, hermitian: bool = False, out: Any = None
) -> Any:
    _need(atol is None and not isinstance(rtol, Tensor))
    cutoff = _default_cutoff(A) if rtol is None else rtol
    return _apply(_ours(ag.pinv, rtol=cutoff, hermitian=hermitian), A)


@_bridged
def lstsq(A: Tensor, B: Tensor, rcond: Any = None, *, driver: Any = None, out: Any = None) -> Any:
    # Like us, the default driver finds the solution of least norm. It gives only that and the rank.
    _need(driver in (None, "gelsy"))
    cutoff = _default_cutoff(A) if rcond is None else rcond
    is_vector = _has_vectors(A, B)
    _need(B.ndim + is_vector == A.ndim)

    def solver(a: Any, b: Any) -> tuple[Any, Any]:
        x, _, rank, _ = ag.lstsq(a, b[..., None] if is_vector else b, cutoff, precision="input")
        return x[..., 0] if is_vector else x, rank.astype("int64")

    x, rank = _apply(solver, A, B, cores=(2, 2 - is_vector))
    nothing = torch.empty(0, dtype=A.dtype.to_real())
    return return_types.linalg_lstsq((x, nothing, rank, nothing.clone()))


def _named(function: Callable[P, Any]) -> Callable[P, Any]:
    """For a function that PyTorch lacks, whose refusals are therefore final."""
    name = function.__name__

    @functools.wraps(function)
    def named(*args: P.args, **kwargs: P.kwargs) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None

    named.__doc__ = f"`pyblasops.{name}` for tensors on the CPU, differentiable at repeated values."
    return named


@_named
def polar(A: Tensor, side: str = "right", *, proper: bool = False) -> Any:
    return _apply(_ours(ag.polar, side=side, proper=proper), A)


@_named
def sqrtm(A: Tensor, *, hermitian: bool = False) -> Any:
    return _apply(_ours(ag.sqrtm, hermitian=hermitian), A)


@_named
def logm(A: Tensor, *, hermitian: bool = False) -> Any:
    return _apply(_ours(ag.logm, hermitian=hermitian), A)


@_named
def powm(A: Tensor, t: float | Tensor) -> Any:
    if not isinstance(t, Tensor):
        return _apply(_ours(ag.powm, t=t), A)
    if t.is_complex():
        raise TypeError(f"t must be real, but has type {t.dtype}")
    return _apply(lambda a, t: ag.powm(a, t.real), A, t.to(A.dtype), cores=(2, 0))
