"""Each library's fastest ordinary spelling of the host operations."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.linalg

import pyblasops

from .case import OURS


def spelling(library, function: str) -> Callable:
    """`function` in a library that follows NumPy's names."""

    def addmm(input, x, y):
        result = x @ y
        result += input
        return result

    def bilinear(x, y, weight, bias):
        outputs, rows, columns = weight.shape
        halfway = (y @ weight.reshape(-1, columns).T).reshape(-1, outputs, rows)
        return (halfway @ x[..., None])[..., 0] + bias

    def matvec(x1, x2):
        return (x1 @ x2[..., None])[..., 0]

    def vecmat(x1, x2):
        return (x1.conj()[..., None, :] @ x2)[..., 0, :]

    if function in ("addmm", "bilinear"):
        return {"addmm": addmm, "bilinear": bilinear}[function]
    if function in ("matvec", "vecmat"):
        return getattr(library, function, {"matvec": matvec, "vecmat": vecmat}[function])
    return getattr(library if function in ("matmul", "dot", "vecdot") else library.linalg, function)


def with_numpy(function, keywords, *operands):
    return partial(spelling(np, function), *operands, **keywords)


def with_scipy(function, keywords, *operands):
    defaults = {
        "cholesky": {"lower": True},
        "eigh": {"driver": "evd"},
        "eigvalsh": {"driver": "evd"},
        "qr": {"mode": "economic"},
        "solve": {"assume_a": "gen"},
    }.get(function, {})
    call = partial(getattr(scipy.linalg, function), *operands, check_finite=False)
    if function == "lstsq":
        return lambda: call()[:1]
    return partial(call, **defaults, **keywords)


def with_torch(function, keywords, *operands):
    import torch

    tensors = [torch.from_numpy(x.copy() if min(x.strides) < 0 else x) for x in operands]
    if function == "lstsq":
        return lambda: torch.linalg.lstsq(*tensors)[:1]
    if function == "matmul":
        by_rank = {(2, 2): torch.mm, (3, 3): torch.bmm}
        call = by_rank.get(tuple(x.ndim for x in operands), torch.matmul)
        return partial(torch._int_mm if operands[0].dtype == np.int8 else call, *tensors)
    special = {
        "addmm": torch.addmm,
        "bilinear": torch.nn.functional.bilinear,
        "vecdot": torch.linalg.vecdot,
        "outer": torch.outer,
        "trace": lambda x: x.diagonal(0, -2, -1).sum(-1),
    }
    return partial(special.get(function) or spelling(torch, function), *tensors, **keywords)


def in_jax(operands):
    import jax

    jax.config.update("jax_enable_x64", True)
    return [jax.device_put(x, jax.devices("cpu")[0]) for x in operands]


def with_jax(function, keywords, *operands):
    import jax

    if operands[0].dtype == np.int8:
        keywords = keywords | {"preferred_element_type": np.int32}
    if function in ("cholesky", "eigh", "eigvalsh"):
        keywords = keywords | {"symmetrize_input": False}
    arrays = in_jax(operands)
    call = partial(spelling(jax.numpy, function), **keywords)
    if function == "lstsq":
        return jitted(lambda a, b: call(a, b)[:1], arrays)
    return jitted(call, arrays)


def jitted(function, arrays):
    import jax

    compiled = jax.jit(function)
    first = compiled(*arrays)
    if isinstance(first, tuple):
        return lambda: jax.block_until_ready(compiled(*arrays))
    return lambda: compiled(*arrays).block_until_ready()


def with_unrolled(function, *operands):
    from . import unrolled

    return unrolled.prepare(function, *operands)


def with_ours(function, keywords, *operands):
    return partial(getattr(pyblasops, function), *operands, **keywords)


SCIPY_STACKS = {"inv", "solve", "det"}  # it loops over other stacks in Python
SCIPY_SINGLES = SCIPY_STACKS | {"cholesky", "svd", "svdvals", "eigh", "qr", "pinv", "lstsq"}
SCIPY_SINGLES |= {"eigvalsh"}


def contenders(function: str, keywords: dict, stacked: bool) -> dict[str, Callable]:
    makers = {OURS: with_ours, "NumPy": with_numpy, "PyTorch": with_torch, "JAX": with_jax}
    if function in (SCIPY_STACKS if stacked else SCIPY_SINGLES):
        makers["SciPy"] = with_scipy
    found = {name: partial(make, function, keywords) for name, make in makers.items()}
    if function == "matmul" and not stacked:
        found["NumPy/dot"] = lambda a, b: partial(a.dot, b)
    return found


def to_numpy(result):
    if isinstance(result, tuple | list):
        return tuple(map(to_numpy, result))
    return result.numpy(force=True) if hasattr(result, "numpy") else np.asarray(result)
