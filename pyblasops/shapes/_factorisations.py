"""Rules for factorisations and solvers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ._checks import Call, check_choice
from ._dtypes import factorisation_type, real_type
from ._spec import Shape, Size, Spec, between, bounds, describe, smaller

_TRANS = ("N", "T", "C", 0, 1, 2)
NO_VALUE: Any = object()


class SlogdetResult(NamedTuple):
    sign: Spec
    logabsdet: Spec


class QRResult(NamedTuple):
    Q: Spec
    R: Spec


class EighResult(NamedTuple):
    eigenvalues: Spec
    eigenvectors: Spec


class SVDResult(NamedTuple):
    U: Spec
    S: Spec
    Vh: Spec


def _sides(call: Call, name: str, square: bool) -> tuple[Size, Size]:
    call.need_axes(name, 2, LinAlgError)
    rows, columns = call.operands[name].shape[-2:]
    if square and rows != columns:
        rows = columns = call.agree(
            f"{name} must be square", (name, -2), (name, -1), kind=LinAlgError
        )
    return rows, columns


def _check_keywords(operation: str, precision: str, errors: str) -> None:
    check_choice(operation, "errors", errors, ("raise", "nan"))
    check_choice(operation, "precision", precision, ("double", "input"))


def _matrices(
    operation: str, a: Any, precision: str, errors: str = "raise", *, square: bool, name: str = "a"
) -> tuple[Call, Shape, Size, Size, np.dtype[Any]]:
    """Check the one operand of a factorisation: its call, batch, rows, columns and type."""
    _check_keywords(operation, precision, errors)
    a = describe(a)
    call = Call(operation, **{name: a})
    rows, columns = _sides(call, name, square)
    return call, a.shape[:-2], rows, columns, factorisation_type(operation, **{name: a.dtype})


def _solution(call: Call, matrix: str, out: Any, precision: str, errors: str) -> Spec:
    """The solution of a square system, whose operands are `matrix`, `b` and perhaps `piv`."""
    _check_keywords(call.operation, precision, errors)
    a, b = call.operands[matrix], call.operands["b"]
    _sides(call, matrix, square=True)
    call.need_axes("b", 1)
    sides = [(matrix, -2), (matrix, -1)]
    core_axes = {matrix: 2, "b": 2}
    if "piv" in call.operands:
        call.need_axes("piv", 1)
        call.agree("piv must have one pivot per row of lu", ("lu", -2), ("piv", -1))
        sides.append(("piv", -1))
        core_axes["piv"] = 1
    rows_of_b = ("b", -1 if b.ndim == 1 else -2)
    mismatch = f"b must have as many rows as {matrix}"
    if b.ndim > 1 and b.shape[:-1] == a.shape[:-2] and b.shape[-1] == a.shape[-1]:
        mismatch += " (b is a vector only if it is 1-D: pass b[..., None] for a stack of vectors)"
    side = call.agree(mismatch, *sides, rows_of_b)
    shape = (*call.broadcast(**core_axes), side, *b.shape[1:][-1:])
    dtype = factorisation_type(call.operation, **{matrix: a.dtype, "b": b.dtype})
    return call.result(shape, dtype, out)


def inv(a: Any, *, out: Any = None, errors: str = "raise", precision: str = "double") -> Spec:
    """`(..., N, N) -> (..., N, N)`."""
    call, batch, n, _, dtype = _matrices("inv", a, precision, errors, square=True)
    return call.result((*batch, n, n), dtype, out)


def solve(
    a: Any, b: Any, *, out: Any = None, errors: str = "raise", precision: str = "double"
) -> Spec:
    """`(..., N, N), (..., N, K) -> (..., N, K)`; a 1-D `b` has no K."""
    return _solution(Call("solve", a=describe(a), b=describe(b)), "a", out, precision, errors)


def det(a: Any, *, precision: str = "double") -> Spec:
    """`(..., N, N) -> (...)`."""
    _, batch, _, _, dtype = _matrices("det", a, precision, square=True)
    return Spec(batch, dtype)


def slogdet(a: Any, *, precision: str = "double") -> SlogdetResult:
    """`(..., N, N) -> (...), real (...)`."""
    _, batch, _, _, dtype = _matrices("slogdet", a, precision, square=True)
    return SlogdetResult(Spec(batch, dtype), Spec(batch, real_type(dtype)))


def cholesky(
    a: Any,
    /,
    *,
    upper: bool = False,
    out: Any = None,
    errors: str = "raise",
    precision: str = "double",
) -> Spec:
    """`(..., N, N) -> (..., N, N)`."""
    call, batch, n, _, dtype = _matrices("cholesky", a, precision, errors, square=True)
    return call.result((*batch, n, n), dtype, out)


def qr(a: Any, mode: str = "reduced", *, precision: str = "double") -> Spec | tuple[Spec, Spec]:
    """`(..., M, N) -> (..., M, K), (..., K, N)` with `K = min(M, N)`, or as `mode` says."""
    check_choice("qr", "mode", mode, ("reduced", "complete", "r", "raw"))
    _, batch, m, n, dtype = _matrices("qr", a, precision, square=False)
    k = m if mode == "complete" else smaller(m, n)
    if mode == "raw":
        return Spec((*batch, n, m), dtype), Spec((*batch, k), dtype)
    r = Spec((*batch, k, n), dtype)
    return r if mode == "r" else QRResult(Spec((*batch, m, k), dtype), r)


def _eigenpairs(operation: str, a: Any, uplo: str, precision: str, errors: str) -> EighResult:
    check_choice(operation, "UPLO", uplo.upper() if isinstance(uplo, str) else uplo, ("L", "U"))
    _, batch, n, _, dtype = _matrices(operation, a, precision, errors, square=True)
    return EighResult(Spec((*batch, n), real_type(dtype)), Spec((*batch, n, n), dtype))


def eigh(
    a: Any, UPLO: str = "L", *, errors: str = "raise", precision: str = "double"
) -> EighResult:
    """`(..., N, N) -> real (..., N), (..., N, N)`."""
    return _eigenpairs("eigh", a, UPLO, precision, errors)


def eigvalsh(a: Any, UPLO: str = "L", *, errors: str = "raise", precision: str = "double") -> Spec:
    """`(..., N, N) -> real (..., N)`."""
    return _eigenpairs("eigvalsh", a, UPLO, precision, errors).eigenvalues


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    errors: str = "raise",
    precision: str = "double",
) -> Spec | SVDResult:
    """`(..., M, N) -> (..., M, K), real (..., K), (..., K, N)`; square U and Vh if full."""
    _, batch, m, n, dtype = _matrices("svd", a, precision, errors, square=hermitian)
    k = smaller(m, n)
    values = Spec((*batch, k), real_type(dtype))
    if not compute_uv:
        return values
    u_columns, vh_rows = (m, n) if full_matrices else (k, k)
    return SVDResult(Spec((*batch, m, u_columns), dtype), values, Spec((*batch, vh_rows, n), dtype))


def svdvals(x: Any, /, *, errors: str = "raise", precision: str = "double") -> Spec:
    """`(..., M, N) -> real (..., min(M, N))`."""
    _, batch, m, n, dtype = _matrices("svdvals", x, precision, errors, square=False, name="x")
    return Spec((*batch, smaller(m, n)), real_type(dtype))


def pinv(
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = NO_VALUE,
    out: Any = None,
    errors: str = "raise",
    precision: str = "double",
) -> Spec:
    """`(..., M, N) -> (..., N, M)`; `rcond` or `rtol` broadcasts to the batch."""
    call, batch, m, n, dtype = _matrices("pinv", a, precision, errors, square=hermitian)
    if rcond is not None and rtol is not NO_VALUE:
        raise ValueError("pinv: rcond and rtol cannot both be set")
    name, cutoff = ("rcond", rcond) if rtol is NO_VALUE else ("rtol", rtol)
    if cutoff is not None:
        call.operands[name] = describe(cutoff)
        batch = call.broadcast_to(name, batch, "the batch shape")
    return call.result((*batch, n, m), dtype, out)


def lstsq(
    a: Any, b: Any, rcond: Any = None, *, errors: str = "raise", precision: str = "double"
) -> tuple[Spec, Spec, Spec, Spec]:
    """`(..., M, N), (..., M, K) -> (..., N, K), real (..., K), int32 (...), real (..., min(M, N))`.

    For a single problem the residuals are empty unless `a` is tall and of full rank. The rank
    depends on the data, so their length is `Dim(0, K)`.
    """
    _check_keywords("lstsq", precision, errors)
    a, b = describe(a), describe(b)
    call = Call("lstsq", a=a, b=b)
    n = _sides(call, "a", square=False)[1]
    call.need_axes("b", 1, LinAlgError)
    rows_of_b = ("b", -1 if b.ndim == 1 else -2)
    m = call.agree("b must have as many rows as a", ("a", -2), rows_of_b, kind=LinAlgError)
    batch = call.broadcast(a=2, b=2)
    columns = b.shape[1:][-1:]
    residuals = columns[0] if columns else 1
    if not batch:
        most_rows = bounds(m)[1]
        may_be_tall = most_rows is None or most_rows > bounds(n)[0]
        residuals = between(0, bounds(residuals)[1]) if may_be_tall else 0
    dtype = factorisation_type("lstsq", a=a.dtype, b=b.dtype)
    return (
        Spec((*batch, n, *columns), dtype),
        Spec((*batch, residuals), real_type(dtype)),
        Spec(batch, np.int32),
        Spec((*batch, smaller(m, n)), real_type(dtype)),
    )


def lu_factor(a: Any, *, precision: str = "input") -> tuple[Spec, Spec]:
    """`(..., M, N) -> (..., M, N), int32 (..., min(M, N))`."""
    _, batch, m, n, dtype = _matrices("lu_factor", a, precision, square=False)
    return Spec((*batch, m, n), dtype), Spec((*batch, smaller(m, n)), np.int32)


def lu_solve(
    lu_and_piv: Any,
    b: Any,
    trans: int | str = 0,
    *,
    out: Any = None,
    errors: str = "raise",
    precision: str = "input",
) -> Spec:
    """As `solve`, with the pair that `lu_factor` gives in place of the matrix."""
    check_choice("lu_solve", "trans", trans, _TRANS)
    if not isinstance(lu_and_piv, tuple | list) or len(lu_and_piv) != 2:
        raise TypeError("lu_solve: lu_and_piv must be the pair (lu, piv) that lu_factor returns")
    lu, piv = map(describe, lu_and_piv)
    result = _solution(
        Call("lu_solve", lu=lu, piv=piv, b=describe(b)), "lu", out, precision, errors
    )
    if piv.dtype.kind not in "iu":
        raise TypeError(f"lu_solve: piv must hold integers, but has type {piv.dtype}")
    return result


def solve_triangular(
    a: Any,
    b: Any,
    *,
    lower: bool,
    trans: int | str = "N",
    unit_diagonal: bool = False,
    out: Any = None,
    errors: str = "raise",
    precision: str = "input",
) -> Spec:
    """As `solve`."""
    check_choice("solve_triangular", "trans", trans, _TRANS)
    return _solution(
        Call("solve_triangular", a=describe(a), b=describe(b)), "a", out, precision, errors
    )


def refuse_scipy_pair(factor: Any) -> None:
    """Its flag is a bool, or from SciPy 1.18 an array of them with the batch axes."""
    if not (isinstance(factor, tuple) and len(factor) == 2):
        return
    matrices, flag = factor
    if isinstance(flag, int | np.bool_) or (
        isinstance(flag, np.ndarray) and flag.dtype == bool and flag.ndim == np.ndim(matrices) - 2
    ):
        raise TypeError(
            "cho_solve: factor is the Cholesky factor itself, not SciPy's (c, lower) tuple; "
            "call cho_solve(c, b, upper=not lower)"
        )


def wrong_triangle(upper: bool | None, in_both: bool) -> str:
    """Why `cho_solve` refuses the values of a factor."""
    if in_both:
        return (
            "factor has entries in both triangles; say which one to read with upper=True or "
            "upper=False (scipy.linalg.cho_factor's default is the upper)"
        )
    found = "lower" if upper else "upper"
    return f"factor has entries only in its {found} triangle; pass upper={not upper}"


def cho_solve(
    factor: Any,
    b: Any,
    *,
    upper: bool | None = None,
    out: Any = None,
    errors: str = "raise",
    precision: str = "input",
) -> Spec:
    """As `solve`, with the Cholesky factor in place of the matrix."""
    refuse_scipy_pair(factor)
    call = Call("cho_solve", factor=describe(factor), b=describe(b))
    return _solution(call, "factor", out, precision, errors)
