"""What NumPy's functions do with traced values."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np

from pyblasops._operations.namesakes import NO_VALUE
from pyblasops.autograd._engine.tape import Function, plain
from pyblasops.autograd._rules import (
    building,
    contractions,
    elementwise,
    magnitudes,
    products,
    rearranging,
    reductions,
    transcendental,
)
from pyblasops.autograd._rules.linalg import (
    determinants,
    factorisations,
    least_squares,
    norms,
    solvers,
    tensors,
)
from pyblasops.autograd._rules.linalg.spectral import eig, eigh_svd

from . import arranging, composites


def _namesakes(library: Any, module: Any, names: str) -> dict[Any, Function]:
    # NumPy has matvec and vecmat only from 2.2 on.
    return {getattr(library, n): getattr(module, n) for n in names.split() if hasattr(library, n)}


def on_values(function: Function) -> Any:
    """`function` applied to the plain values of its arguments, with no gradient."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*map(plain, args), **{name: plain(x) for name, x in kwargs.items()})

    return call


def unsupported(what: str) -> TypeError:
    return TypeError(
        f"{what} cannot be differentiated; write it with the functions of pyblasops.autograd, "
        "or apply it to stop_gradient(value)"
    )


# These are constant under a small change of their arguments, so they lose no gradient.
_LOCALLY_CONSTANT = """
    all allclose any argmax argmin argpartition argsort argwhere around array_equal ceil
    count_nonzero empty_like equal fix flatnonzero floor floor_divide greater greater_equal isclose
    iscomplex iscomplexobj isfinite isinf isnan isneginf isposinf isreal isrealobj less less_equal
    logical_and logical_not logical_or logical_xor ndim nonzero not_equal ones_like result_type rint
    round searchsorted shape signbit size trunc zeros_like
"""


OVERRIDES: dict[Any, Function] = {
    **{f: on_values(f) for f in _namesakes(np, np, _LOCALLY_CONSTANT)},
    **_namesakes(
        np,
        composites,
        """angle astype average clip copy cross diag expand_dims fmax fmin fmod inner logaddexp2
        moveaxis nan_to_num outer prod ravel real_if_close remainder reshape select sinc squeeze std
        swapaxes var vdot""",
    ),
    **_namesakes(
        np,
        arranging,
        """append array array_split asarray atleast_1d atleast_2d atleast_3d broadcast_arrays
        column_stack delete diff dsplit dstack flip fliplr flipud gradient hsplit pad partition
        repeat resize roll rollaxis rot90 sort split tile vsplit""",
    ),
    **_namesakes(np, building, "block cumsum hstack kron take take_along_axis vstack"),
    **_namesakes(
        np,
        transcendental,
        """arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cosh deg2rad exp2 hypot log10
        log2 logaddexp rad2deg reciprocal sinh tan""",
    ),
    **_namesakes(
        np,
        elementwise,
        """add conj cos divide exp expm1 imag linspace log log1p maximum minimum multiply
        negative power real sin sqrt square subtract tanh where""",
    ),
    **_namesakes(np, products, "dot matmul matvec vecdot vecmat"),
    **_namesakes(
        np, rearranging, "broadcast_to concatenate diagonal stack trace transpose tril triu"
    ),
    **_namesakes(np, reductions, "max mean min sum"),
    **_namesakes(np, contractions, "einsum tensordot"),
    **_namesakes(np.linalg, contractions, "matrix_power multi_dot tensordot"),
    **_namesakes(np.linalg, norms, "cond matrix_norm matrix_rank norm vector_norm"),
    **_namesakes(
        np.linalg, tensors, "cross diagonal matrix_transpose outer tensorinv tensorsolve trace"
    ),
    **_namesakes(np.linalg, determinants, "det slogdet"),
    **_namesakes(np.linalg, least_squares, "lstsq"),
    **_namesakes(np.linalg, products, "matmul vecdot"),
    **_namesakes(np.linalg, solvers, "inv solve"),
    **_namesakes(np.linalg, eigh_svd, "eigvalsh svdvals"),
    **_namesakes(np.linalg, factorisations, "cholesky qr"),
    np.abs: magnitudes.abs,
    np.degrees: transcendental.rad2deg,
    np.fabs: magnitudes.abs,
    np.positive: composites.copy,
    np.radians: transcendental.deg2rad,
    np.amax: reductions.max,
    np.amin: reductions.min,
    np.linalg.eigh: eigh_svd.numpy_eigh,
    np.linalg.pinv: least_squares.numpy_pinv,
    np.linalg.svd: eigh_svd.numpy_svd,
    np.matrix_transpose: tensors.matrix_transpose,
    np.sign: elementwise.sign,
    np.linalg.eig: eig.numpy_eig,
    np.linalg.eigvals: eig.numpy_eigvals,
}

# Arguments of NumPy that our functions may lack, and the values with which they have no effect.
_NEUTRAL = {"out": None, "dtype": None, "where": True, "keepdims": False}


@functools.cache
def _parameters(function: Function) -> dict[str, inspect.Parameter] | None:
    """The parameters of a function by name, or None if its signature does not name them."""
    try:
        parameters = dict(inspect.signature(function).parameters)
    except ValueError:  # Older NumPy has no signatures for its compiled functions.
        return None
    is_open = any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters.values())
    return None if is_open and function in OVERRIDES.values() else parameters


def call_override(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Our form of a NumPy function, with its arguments given in any way that NumPy accepts."""
    if function not in OVERRIDES:
        raise unsupported(f"{function.__module__}.{function.__name__}")
    override = OVERRIDES[function]
    # Our first two parameters always mean what NumPy's do, so these need no matching by name.
    if not kwargs and len(args) <= 2:
        return override(*args)
    theirs, ours = _parameters(function), _parameters(override)
    if theirs is None or ours is None:
        return override(*args, **kwargs)

    named = dict(zip(theirs, args, strict=False)) | kwargs
    # Operands go by position, since their names differ.
    required = [p for p in ours.values() if p.default is p.empty]
    operands = [named.pop(name) for name in list(theirs)[: len(required)] if name in named]
    for name, value in list(named.items()):
        default = theirs[name].default if name in theirs else None
        is_default = value is default or (isinstance(value, str) and value == default)
        if name in ours and value is not NO_VALUE:
            continue
        if not is_default and value is not _NEUTRAL.get(name, default):
            raise unsupported(f"{function.__module__}.{function.__name__} with {name}=")
        del named[name]
    return override(*operands, **named)
