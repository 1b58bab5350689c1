"""The table of operations that drives every generic test, for any namespace.

    operands = operation.draw(rng, "float64", size=(4, 3, 2), batch=(5,))
    result = operation.call(pyblasops, operands)
    operation.check(result, operands)

A new operation needs a row here, and a function of its name in `reference` and in `residuals`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import matrices
import numpy as np
import reference
import residuals
from matrices import conditioned, dominant, general, hermitian, positive_definite

from pyblasops import autograd, shapes
from pyblasops._operations import OPERATIONS as RECORDS
from pyblasops._operations.failures import Status
from pyblasops._operations.record import Types

NORMS = {"norm", "vector_norm", "matrix_norm"}
VIEWS = {"diagonal", "matrix_transpose"}
# Neither matrix products nor factorisations that fill each matrix's place with floating numbers.
OTHERS = NORMS | VIEWS | {"cross", "outer", "trace", "matrix_rank", "tensorinv", "tensorsolve"}
NEED_ELEMENTS = {"cond", "tensorinv", "tensorsolve"}  # NumPy refuses empty matrices
PRODUCTS = {name for name, record in RECORDS.items() if record.types is Types.PRODUCT} - OTHERS
CONTRACTIONS = {"einsum", "tensordot", "multi_dot", "matrix_power"}  # int8 stays int8
SOLVERS = {"solve", "lu_solve", "solve_triangular", "cho_solve"}
TAKE_OUT = {name for name, record in RECORDS.items() if "out" in record.defaults}
NEED_FINITE = {name for name, record in RECORDS.items() if Status.NOT_FINITE in record.statuses}
NEED_FINITE -= NORMS  # of which only those that take singular values fail
TAKE_ERRORS = {name for name, record in RECORDS.items() if "errors" in record.defaults}


class Operand(NamedTuple):
    name: str  # the parameter's name
    axes: str  # one of m, n, k or a digit per axis; a leading * stands for the batch axes
    make: Callable = general

    @property
    def batched(self):
        return self.axes.startswith("*")

    @property
    def core(self):
        return self.axes.lstrip("*")


def function_in(namespace, name):
    """The counterpart of the function of `pyblasops` that has this name."""
    is_apart = namespace in (shapes, autograd) and name in shapes.linalg.__all__
    return getattr(namespace.linalg if is_apart else namespace, name)


def parts(result):
    """The arrays of a result, as a tuple."""
    return tuple(result) if isinstance(result, tuple) else (result,)


def mapped(function, result):
    """A result with `function` applied to each of its arrays."""
    return tuple(map(function, result)) if isinstance(result, tuple) else function(result)


def widened(operands):
    """The same values in double precision."""
    return list(residuals.widened(tuple(operands)))


def assert_rounded(result, exact):
    """Each part is that of the double-precision result `exact`, rounded to single precision.

    The slack allows for sums that double precision takes in another order.
    """
    for ours, theirs in zip(parts(result), parts(exact), strict=True):
        assert ours.dtype in (np.float32, np.complex64, np.int32)
        slack = 1e-12 * np.nan_to_num(np.abs(theirs)).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=2**-24, atol=slack)


@dataclass(frozen=True, eq=False)
class Operation:
    name: str  # the function's name, then a dash and the variant
    operands: tuple
    keywords: dict

    def __repr__(self):
        return self.name

    @property
    def function(self):
        return self.name.partition("-")[0]

    @property
    def is_product(self):
        return self.function in PRODUCTS

    @property
    def is_factorisation(self):
        return not self.is_product and self.function not in OTHERS

    @property
    def takes_out(self):
        return self.function in TAKE_OUT

    @property
    def takes_errors(self):
        return self.function in TAKE_ERRORS

    @property
    def stacks(self):
        return any(operand.batched for operand in self.operands)

    @property
    def broadcasts(self):
        return self.function != "batched_matmul" and sum(o.batched for o in self.operands) > 1

    def draw(self, rng, dtype="float64", size=3, batch=()):
        """A list of well-conditioned arrays, one per operand.

        `size` is one length for all axes, or (m, n, k); square matrices are n by n. `batch` is a
        tuple, or a list of one tuple per operand to exercise broadcasting.
        """
        size = np.maximum(size, self.function in NEED_ELEMENTS)
        lengths = dict(zip("mnk", np.broadcast_to(size, 3).tolist(), strict=True))
        batches = list(batch) if isinstance(batch, list) else [batch] * len(self.operands)
        if self.function == "lu_solve":
            batches[1] = batches[0]
        arrays = []
        for operand, leading in zip(self.operands, batches, strict=False):
            core = tuple(int(lengths.get(axis, axis)) for axis in operand.core)
            arrays.append(operand.make(rng, (leading if operand.batched else ()) + core, dtype))
        return arrays

    def precisions(self, dtype):
        """The keywords for each precision in which this type can be computed."""
        if "precision" not in RECORDS[self.function].defaults or np.dtype(dtype).char not in "fF":
            return [{}]
        return [{"precision": "double"}, {"precision": "input"}]

    def select(self, operands, index):
        """The operands of part of a stack."""
        pairs = zip(self.operands, operands, strict=True)
        return [array[index] if operand.batched else array for operand, array in pairs]

    def arguments(self, operands):
        """The positional arguments of the call."""
        if self.function == "lu_solve":
            return (operands[0], operands[1]), operands[2]
        if self.function == "einsum":
            return SUBSCRIPTS[self.name], *operands
        if self.function == "multi_dot":
            return (operands,)
        if self.function == "matrix_power":
            return *operands, EXPONENT
        return tuple(operands)

    def call(self, namespace, operands, **keywords):
        function = function_in(namespace, self.function)
        return function(*self.arguments(operands), **(self.keywords | keywords))

    def expected(self, operands, **keywords):
        """What NumPy and SciPy give. Singular vectors and eigenvectors may differ in phase."""
        return self.call(reference, operands, **keywords)

    def check_residuals(self, result, operands, **keywords):
        arguments = self.arguments(operands)
        residuals.check(self.function, result, *arguments, **(self.keywords | keywords))

    def check(self, result, operands, **keywords):
        """Assert NumPy's shapes and types, and residual ratios below 30, for host arrays."""
        expected = self.expected(operands, **keywords)
        ours, theirs = ([(x.shape, x.dtype) for x in parts(r)] for r in (result, expected))
        assert ours == theirs, f"{self.name}: got {ours}, expected {theirs}"
        self.check_residuals(result, operands, **keywords)


def row(name, *operands, **keywords):
    return Operation(name, tuple(Operand(*operand) for operand in operands), keywords)


SQUARE = ("a", "*nn", conditioned)
RECTANGLE = ("a", "*mn", conditioned)
HERMITIAN = ("a", "*nn", hermitian)
DEFINITE = ("a", "*nn", positive_definite)
TRIANGLE = ("a", "*nn", dominant)
LU = ("lu_and_piv", "*nn", dominant), ("lu_and_piv", "*n", matrices.pivots)
COLUMNS = ("b", "*nk")
VECTOR = ("b", "n")
FACTORS = ("x", "*mk"), ("y", "*kn")
BILINEAR = ("x", "*m"), ("y", "*n"), ("weight", "kmn")
EXPONENT = 3
SUBSCRIPTS = {
    "einsum": "...ij,...jk,...lk->...il",
    "einsum-form": "...i,...ij,...j",
    "einsum-weighted": "...qi,...qj,...q->...ij",
    "einsum-crossed": "...iaj,jbai->...b",
    "einsum-diagonal": "...ii,...k->...ki",
}

OPERATIONS = [
    row("matmul", ("a", "*mk"), ("b", "*kn")),
    row("matmul-ta", ("a", "*km"), ("b", "*kn"), transpose_a=True),
    row("matmul-tb", ("a", "*mk"), ("b", "*nk"), transpose_b=True),
    row("matmul-ta-tb", ("a", "*km"), ("b", "*nk"), transpose_a=True, transpose_b=True),
    row("matmul-vector", ("a", "*mk"), ("b", "k")),
    row("matmul-row", ("a", "k"), ("b", "*kn")),
    row("matmul-inner", ("a", "k"), ("b", "k")),
    row("batched_matmul", ("a", "*2mk"), ("b", "*2kn")),
    row("batched_matmul-ta-tb", ("a", "*2km"), ("b", "*2nk"), transpose_a=True, transpose_b=True),
    row("dot", ("a", "mk"), ("b", "kn")),
    row("dot-inner", ("a", "k"), ("b", "k")),
    row("dot-vector", ("a", "*mk"), ("b", "k")),
    row("dot-outer", ("a", "2mk"), ("b", "3kn")),
    row("dot-scalar", ("a", ""), ("b", "*mn")),
    row("dot-broadcast", ("a", "1"), ("b", "k"), broadcast=True),
    row("matvec", ("x1", "*mk"), ("x2", "*k")),
    row("vecmat", ("x1", "*k"), ("x2", "*kn")),
    row("vecdot", ("x1", "*k"), ("x2", "*k")),
    row("addmm", ("input", "*mn"), *FACTORS),
    row("addmm-bias", ("input", "n"), *FACTORS, beta=0.5, alpha=-2),
    row("bilinear", *BILINEAR),
    row("bilinear-bias", *BILINEAR, ("bias", "k")),
    row("einsum", ("operand 0", "*mk"), ("operand 1", "*kk"), ("operand 2", "*nk")),
    row("einsum-form", ("operand 0", "*m"), ("operand 1", "*mn"), ("operand 2", "*n")),
    row("einsum-weighted", ("operand 0", "*km"), ("operand 1", "*kn"), ("operand 2", "*k")),
    row("einsum-crossed", ("operand 0", "*m2k"), ("operand 1", "k32m")),
    row("einsum-diagonal", ("operand 0", "*mm"), ("operand 1", "*n")),
    row("tensordot", ("a", "*m2k"), ("b", "2kn")),
    row("tensordot-crossed", ("a", "k3m2"), ("b", "2nk"), axes=([3, 0], [0, -1])),
    row("multi_dot", ("arrays", "*mk"), ("arrays", "*kk"), ("arrays", "*kn")),
    row("multi_dot-vectors", ("arrays", "m"), ("arrays", "mk"), ("arrays", "kn"), ("arrays", "n")),
    row("matrix_power", ("a", "*nn")),
    row("inv", SQUARE),
    row("solve", SQUARE, COLUMNS),
    row("solve-vector", SQUARE, VECTOR),
    row("det", SQUARE),
    row("slogdet", SQUARE),
    row("lu_factor", RECTANGLE),
    row("lu_solve", *LU, COLUMNS),
    row("lu_solve-transposed", *LU, VECTOR, trans=1),
    row("lu_solve-adjoint", *LU, COLUMNS, trans=2),
    row("cholesky", DEFINITE),
    row("cholesky-upper", DEFINITE, upper=True),
    row("cho_solve", ("factor", "*nn", matrices.lower_factor), COLUMNS),
    row("cho_solve-upper", ("factor", "*nn", matrices.upper_factor), VECTOR, upper=True),
    row("solve_triangular", TRIANGLE, COLUMNS, lower=True),
    row("solve_triangular-upper", TRIANGLE, VECTOR, lower=False),
    row("solve_triangular-adjoint", TRIANGLE, COLUMNS, lower=True, trans="C"),
    row("solve_triangular-unit", TRIANGLE, COLUMNS, lower=False, trans="T", unit_diagonal=True),
    row("qr", RECTANGLE),
    row("qr-complete", RECTANGLE, mode="complete"),
    row("qr-r", RECTANGLE, mode="r"),
    row("qr-raw", RECTANGLE, mode="raw"),
    row("eigh", HERMITIAN),
    row("eigh-upper", HERMITIAN, UPLO="U"),
    row("eigvalsh", HERMITIAN),
    row("eigvalsh-upper", HERMITIAN, UPLO="U"),
    row("eig", SQUARE),
    row("eigvals", SQUARE),
    row("expm", ("a", "*nn", matrices.generator)),
    row("sqrtm", TRIANGLE),
    row("sqrtm-hermitian", ("a", "*nn", matrices.stretch), hermitian=True),
    row("logm", TRIANGLE),
    row("logm-hermitian", ("a", "*nn", matrices.stretch), hermitian=True),
    row("powm", ("a", "*nn", matrices.stretch), t=-0.5),
    row("powm-any", ("a", "*nn", matrices.stretch), t=0.7),
    row("polar", RECTANGLE),
    row("polar-left", RECTANGLE, side="left"),
    row("svd", RECTANGLE),
    row("svd-thin", RECTANGLE, full_matrices=False),
    row("svd-values", RECTANGLE, compute_uv=False),
    row("svd-hermitian", HERMITIAN, hermitian=True),
    row("svdvals", ("x", "*mn", conditioned)),
    row("pinv", RECTANGLE),
    row("pinv-hermitian", HERMITIAN, hermitian=True),
    row("lstsq", RECTANGLE, ("b", "*mk")),
    row("lstsq-vector", RECTANGLE, ("b", "m")),
    row("norm", ("x", "mk")),
    row("norm-columns", ("x", "*mk"), ord=1, axis=-2),
    row("vector_norm", ("x", "*k"), axis=-1),
    row("vector_norm-cubic", ("x", "*k"), axis=-1, ord=3),
    row("matrix_norm", ("x", "*mn")),
    row("matrix_norm-rows", ("x", "*mn"), ord=np.inf),
    row("matrix_norm-nuclear", ("x", "*mn"), ord="nuc"),
    row("cond", ("x", "*mn", matrices.full_rank)),
    row("matrix_rank", ("A", "*mn", matrices.full_rank)),
    row("cross", ("x1", "*3"), ("x2", "*3")),
    row("outer", ("x1", "m"), ("x2", "n")),
    row("trace", ("x", "*mn")),
    row("diagonal", ("x", "*mn")),
    row("matrix_transpose", ("x", "*mn")),
    row("tensorinv", ("a", "nn", dominant), ind=1),
    row("tensorsolve", ("a", "nn", dominant), VECTOR),
]
BY_NAME = {operation.name: operation for operation in OPERATIONS}
# One row per function, without its variants.
PLAIN = [operation for operation in OPERATIONS if operation.name == operation.function]
DIFFERENTIABLE = [operation for operation in OPERATIONS if operation.function != "matrix_rank"]
