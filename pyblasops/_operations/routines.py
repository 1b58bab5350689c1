"""The routines of the C API, which Numba calls too. Their shapes and keywords are the records'."""

from __future__ import annotations

import enum
import functools
import operator
from typing import Any, NamedTuple

from . import OPERATIONS
from .record import Arguments, Operation
from .signatures import Operand, parse


class Flag(enum.IntFlag):
    """The C header's `pyblasops_flag`. The first four can change the core signature."""

    FULL = 1
    HERMITIAN = 2
    LEFT = 4
    PROPER = 8
    LOWER = 16
    UPPER = 32
    TRANSPOSE = 64
    ADJOINT = 128
    UNIT_DIAGONAL = 256
    CONJUGATE = 512
    TYPE_2 = 1024
    TYPE_3 = 2048
    IN_DOUBLE = 4096


# The flags that the values of a keyword stand for. Its other values have none.
KEYWORD_FLAGS: dict[str, dict[Any, Flag]] = {
    "full_matrices": {True: Flag.FULL},
    "mode": {"complete": Flag.FULL},
    "hermitian": {True: Flag.HERMITIAN},
    "side": {"left": Flag.LEFT},
    "proper": {True: Flag.PROPER},
    "lower": {True: Flag.LOWER, False: Flag.UPPER},
    "upper": {True: Flag.UPPER, False: Flag.LOWER},
    "UPLO": dict.fromkeys("Uu", Flag.UPPER),
    "trans": dict.fromkeys(("T", 1), Flag.TRANSPOSE) | dict.fromkeys(("C", 2), Flag.ADJOINT),
    "unit_diagonal": {True: Flag.UNIT_DIAGONAL},
    "type": {2: Flag.TYPE_2, 3: Flag.TYPE_3},
    "precision": {"double": Flag.IN_DOUBLE},
}


class Routine(enum.Enum):
    """The C header's `pyblasops_routine`, in its order.

    A value has the operations that the routine computes, and the operands in its planner's order.
    They have the names and axes that the first operation gives them, unless they state their own.
    A dash is a place that stays empty, and an operand in square brackets may be left out.
    """

    GEMM = "matmul batched_matmul dot", "a b - c"
    GEMV = "matvec", "x1 x2 - y"
    DOT = "vecdot", "x2 x1 - y"
    INV = "inv tensorinv", "a inverse"
    SOLVE = "solve tensorsolve", "a b - x"
    DET = "det", "a determinant -"
    CHOLESKY = "cholesky", "a factor"
    QR = "qr", "a [Q] R"
    EIGH = "eigh eigvalsh", "a eigenvalues [eigenvectors]"
    SVD = "svd svdvals", "a S [U] [Vh]"
    ADDMM = "addmm", "x y input(m,n) c"
    VECMAT = "vecmat", "x2 x1 - y"
    BILINEAR = "bilinear", "x y weight [bias(k)] z"
    CROSS = "cross", "x1 x2 product"
    OUTER = "outer", "x1 x2 - product"
    SLOGDET = "slogdet", "a sign logabsdet"
    LU_FACTOR = "lu_factor", "a lu piv"
    LU_SOLVE = "lu_solve", "lu b piv x"
    CHO_SOLVE = "cho_solve", "factor b - x"
    SOLVE_TRIANGULAR = "solve_triangular", "a b - x"
    QR_RAW = "qr", "a h tau"
    EIGH_GENERALISED = "eigh eigvalsh", "a b eigenvalues [eigenvectors]"
    EIG = "eig eigvals", "a eigenvalues [eigenvectors]"
    PINV = "pinv", "a [rcond()] inverse"
    LSTSQ = "lstsq", "a [rcond()] b x [residuals] [rank] [s]"
    EXPM = "expm", "a exponential"
    SQRTM = "sqrtm", "a - root"
    LOGM = "logm", "a - logarithm"
    POWM = "powm", "a t() power"
    POLAR = "polar", "a u p"

    @property
    def number(self) -> int:
        return list(Routine).index(self)

    @property
    def records(self) -> list[Operation[...]]:
        return [OPERATIONS[name] for name in self.value[0].split()]

    @property
    def flags(self) -> int:
        """Those that it takes."""
        keywords = KEYWORD_FLAGS.keys() & self.records[0].defaults.keys()
        flags = [flag for name in keywords for flag in KEYWORD_FLAGS[name].values()]
        return functools.reduce(operator.or_, flags, Flag.CONJUGATE if self is Routine.DOT else 0)


# The keywords that tell a routine from the other one of its operation.
_VARIANTS: dict[Routine, Arguments] = {
    Routine.QR_RAW: {"mode": "raw"},
    Routine.EIGH_GENERALISED: {"b": ...},
}


class Slot(NamedTuple):
    """An operand of a routine. A number beside the matrices, such as a cutoff, is a "double"."""

    operand: Operand
    place: int  # among the planner's operands
    is_result: bool
    is_optional: bool


def flags_of(keywords: Arguments) -> int:
    known = KEYWORD_FLAGS.keys() & keywords.keys()
    return sum(KEYWORD_FLAGS[name].get(keywords[name], 0) for name in known)


def routine_of(record: Operation[...], keywords: Arguments) -> Routine:
    """An array among the keywords is given as `...`."""
    routines = [x for x in Routine if record in x.records]
    return [x for x in routines if _VARIANTS.get(x, {}).items() <= keywords.items()][-1]


@functools.cache
def slots_of(routine: Routine, flags: int) -> list[Slot]:
    """In the order of the C routine's operands: the record's inputs, and then the others."""
    record, keywords = routine.records[0], {"full_matrices": False}
    for name, values in KEYWORD_FLAGS.items():
        for value, flag in values.items():
            if flag & flags:
                keywords[name] = value
    keywords = {name: x for name, x in keywords.items() if name in record.defaults}
    core = record.core(**keywords | _VARIANTS.get(routine, {}))
    known = {x.name: x for x in core.inputs + core.results}
    slots = []
    for place, text in enumerate(routine.value[1].split()):
        if (name := text.strip("[]")) != "-":
            operand = known.get(name) or parse(f"{name} ->").inputs[0]
            if name not in known and not operand.axes:
                operand = operand._replace(kind="double")
            slots.append(Slot(operand, place, operand in core.results, name != text))
    order = {x: index for index, x in enumerate(core.inputs)}
    return sorted(slots, key=lambda slot: order.get(slot.operand, len(order)))
