"""`eig`, the generalised `eigh` and the matrix functions, of one matrix and of stacks.

Where a library lacks a function, its peer is what a user would write with `eigh` or `svd`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import scipy.linalg
from harness import BEST, EIGEN, OURS, TIE, Case, Target, Tier, peers
from harness.eigen import with_eigen
from harness.host import CHECKED_MATRICES, definite, hermitian, invertible, tier_of
from matrices import general

import pyblasops

STACK_BYTES = 1 << 20  # the peers take tens of milliseconds for so much
LOOPED_COUNT = 200  # where the only peer takes one matrix at a time
POWER = -0.5
TOLERANCE = 1e-9
EIGEN_SIDES = (3, 8, 16)


def moderate(rng, shape, dtype):
    """With a spectral radius near 1, whatever the side."""
    return general(rng, shape, dtype) / shape[-1] ** 0.5


def right_half_plane(rng, shape, dtype):
    """With real logarithms and roots."""
    return moderate(rng, shape, dtype) / 5 + np.eye(shape[-1])


# Each of these takes a library's namespace, and the operands.


def of_eigenvalues(function):
    def composition(xp, a):
        values, vectors = xp.linalg.eigh(a)
        return (vectors * function(xp, values)[..., None, :]) @ vectors.mT

    return composition


def polar_by_svd(xp, a):
    u, s, vh = xp.linalg.svd(a)
    return u @ vh, (vh.mT * s[..., None, :]) @ vh


def generalised_by_cholesky(xp, a, b):
    inverse = xp.linalg.inv(xp.linalg.cholesky(b))
    values, vectors = xp.linalg.eigh(inverse @ a @ inverse.mT)
    return values, inverse.mT @ vectors


def exponential(xp, a):
    if xp is np:
        return scipy.linalg.expm(a)
    if hasattr(xp.linalg, "matrix_exp"):
        return xp.linalg.matrix_exp(a)
    import jax.scipy.linalg

    return jax.scipy.linalg.expm(a)


# Each of these takes a result and the operands, and yields what must be nearly zero.


def eig_errors(result, a):
    values, vectors = result
    yield a @ vectors - vectors * values[..., None, :]
    yield np.linalg.norm(vectors, axis=-2) - 1


def eigvals_errors(values, a):
    distances = np.abs(values[..., None] - np.linalg.eigvals(a)[..., None, :])
    yield from (distances.min(axis=-1), distances.min(axis=-2))


def generalised_errors(result, a, b):
    values, vectors = result
    yield a @ vectors - b @ vectors * values[..., None, :]
    yield vectors.mT @ b @ vectors - np.eye(a.shape[-1])


def difference_from(spelling):
    def errors(result, a):
        yield np.subtract(result, spelling(np, a))

    return errors


def sqrtm_errors(root, a):
    yield root @ root - a


def logm_errors(logarithm, a):
    yield scipy.linalg.expm(logarithm) - a


@dataclass(frozen=True)
class Function:
    name: str  # the function's, and then the variant's
    makers: tuple[Callable, ...]
    errors: Callable
    # (largest side, targets of a stack); the first match counts.
    targets: list[tuple[int, tuple[Target, ...]]]
    spelling: Callable | None = None  # for NumPy, PyTorch and JAX
    in_scipy: Callable | None = None  # for one matrix
    keywords: dict = field(default_factory=dict)


def over(best, eigen=None):
    return (Target(BEST, best),) + ((Target(EIGEN, eigen),) if eigen else ())


def spectral(name, function, **keywords):
    spelling = of_eigenvalues(function)
    errors = difference_from(spelling)
    return Function(name, (definite,), errors, COMPOSED, spelling, keywords=keywords)


def namesake(name, errors):
    def spelling(xp, a):
        return getattr(xp.linalg, name)(a)

    return Function(name, (moderate,), errors, EIG, spelling, getattr(scipy.linalg, name))


def schur(name, errors):
    in_scipy = getattr(scipy.linalg, name)
    return Function(
        name, (right_half_plane,), errors, [(16, (Target("SciPy", 5),))], None, in_scipy
    )


EIG = [(8, over(8, 2.5)), (32, over(3))]
EXPM = [(8, over(6, 2)), (64, over(3))]
COMPOSED = [(16, over(8, 2.5))]
FUNCTIONS = [
    namesake("eig", eig_errors),
    namesake("eigvals", eigvals_errors),
    Function("expm", (moderate,), difference_from(exponential), EXPM, exponential),
    Function(
        "polar",
        (invertible,),
        difference_from(polar_by_svd),
        COMPOSED,
        polar_by_svd,
        scipy.linalg.polar,
    ),
    spectral("sqrtm hermitian", lambda xp, w: xp.sqrt(w), hermitian=True),
    spectral("logm hermitian", lambda xp, w: xp.log(w), hermitian=True),
    spectral("powm", lambda xp, w: w**POWER),
    Function(
        "eigh generalised",
        (hermitian, definite),
        generalised_errors,
        COMPOSED,
        generalised_by_cholesky,
        partial(scipy.linalg.eigh, check_finite=False),
    ),
    schur("sqrtm", sqrtm_errors),
    schur("logm", logm_errors),
]


def with_ours(function, a, b=None):
    name = function.name.split()[0]
    keywords = function.keywords | ({} if b is None else {"b": b})
    return partial(getattr(pyblasops, name), a, *[POWER] * (name == "powm"), **keywords)


def with_torch(spelling, *operands):
    import torch

    return partial(spelling, torch, *map(torch.from_numpy, operands))


def with_jax(spelling, *operands):
    import jax

    return peers.jitted(partial(spelling, jax.numpy), peers.in_jax(operands))


def with_scipy(function, a, *others):
    if a.ndim == 2:
        return partial(function, a, *others)
    if np.lib.NumpyVersion(scipy.__version__) >= "1.16.0":
        return partial(function, a)
    return lambda: np.stack([function(matrix) for matrix in a])


def contenders(function, side, is_stack):
    found = {OURS: partial(with_ours, function)}
    if spelling := function.spelling:
        in_numpy = "SciPy" if spelling is exponential else "NumPy"
        found[in_numpy] = lambda *operands: partial(spelling, np, *operands)
        found |= {"PyTorch": partial(with_torch, spelling), "JAX": partial(with_jax, spelling)}
        if is_stack and side in EIGEN_SIDES:
            found[EIGEN] = partial(with_eigen, function.name.split()[0], power=POWER)
    if function.in_scipy and not (is_stack and spelling):
        found["SciPy"] = partial(with_scipy, function.in_scipy)
    return found


def case(function, side, is_stack, tier):
    count = STACK_BYTES // (8 * side * side) if function.spelling else LOOPED_COUNT
    shape = (count, side, side) if is_stack else (side, side)
    entered = contenders(function, side, is_stack)
    parity = (Target("NumPy" if "NumPy" in entered else "SciPy", TIE),)
    table = function.targets if is_stack else [(8, over(4))]
    targets = next((targets for largest, targets in table if side <= largest), parity)

    def check(result, operands):
        result = peers.to_numpy(result)
        if is_stack:
            picked = np.linspace(0, count - 1, CHECKED_MATRICES, dtype=int)
            operands = [x[picked] for x in operands]
            result = tuple(x[picked] for x in result) if type(result) is tuple else result[picked]
        for error in function.errors(result, *operands):
            np.testing.assert_array_less(np.abs(error), TOLERANCE)

    return Case(
        f"{'stacked ' * is_stack}{function.name} {side}x{side} float64",
        lambda rng: tuple(make(rng, shape, "float64") for make in function.makers),
        entered,
        check,
        tuple(target for target in targets if target.over in (BEST, *entered)),
        tier,
    )


def cases(rng):
    for function in FUNCTIONS:
        largest = function.targets[-1][0]
        quick = (3,) if function.name in ("eig", "expm") else ()
        for side in range(2, largest + 1):
            yield case(function, side, True, tier_of(side, (*EIGEN_SIDES, largest), quick))
        for side in (*range(2, 9), 16, 32, 100, 300):
            yield case(function, side, False, Tier.DEFAULT if side in (3, 8, 100) else Tier.ALL)
