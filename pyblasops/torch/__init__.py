"""`torch.linalg` on the kernels and the gradients of pyblasops, for tensors on the CPU.

Every other name of `torch.linalg` is here too, as PyTorch's own.

>>> import torch
>>> import pyblasops.torch as linalg
>>> a = torch.eye(2, requires_grad=True)
>>> linalg.polar(a)[0][0, 1].backward()
>>> a.grad + 0
tensor([[ 0.0000,  0.5000],
        [-0.5000,  0.0000]])
"""

from typing import Any

import torch

from ._functions import (
    cholesky,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    logm,
    lstsq,
    lu_factor,
    lu_solve,
    matmul,
    matrix_exp,
    matrix_power,
    pinv,
    polar,
    powm,
    qr,
    slogdet,
    solve,
    solve_triangular,
    sqrtm,
    svd,
    svdvals,
)

__all__ = [
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "logm",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_power",
    "pinv",
    "polar",
    "powm",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "sqrtm",
    "svd",
    "svdvals",
]


def __getattr__(name: str) -> Any:
    if name.startswith("_") or not hasattr(torch.linalg, name):
        raise AttributeError(f"module 'pyblasops.torch' has no attribute {name!r}")
    return getattr(torch.linalg, name)
