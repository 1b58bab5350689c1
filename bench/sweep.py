"""Looks for inputs on which pyblasops is slower than NumPy.

    python bench/sweep.py --cases 2000
    PYBLASOPS_ISA=avx2 python bench/sweep.py --threads 1
    python bench/sweep.py --seed 7 --only 12 340      time two cases of an earlier sweep again

Each case draws an operation with its keywords, a type, sides, a stack length, layouts and,
for half of the factorisations, a family of hard or realistic values. Those that seem to lose are
timed again with more care. The exit status is 1 if a loss survives that.
"""

import argparse
import math
import secrets
import sys
import warnings
from dataclasses import replace
from functools import cache, partial, reduce

from harness import OURS, TIE, Case, Target, peers, report, timing

# isort: split
import families
import numpy as np
import scipy.linalg
import threadpoolctl
from layouts import ALIGNED_LAYOUTS
from operations import CONTRACTIONS, OPERATIONS, mapped

import pyblasops

MOST_WORK = 3e7  # about the multiplications in one case
MOST_ELEMENTS = 5e5
SMALL_ELEMENTS = 2000
DISTINCT = 61  # a long stack repeats so many matrices, which are slow to make
# Neither NumPy nor SciPy has these for stacks.
SINGLE_ONLY = {"lstsq", "lu_factor", "lu_solve", "cho_solve", "solve_triangular"}
SQUARE_RESULTS = {"svd", "qr-complete", "qr-r", "polar", "polar-left"}  # of either side


# The families of values that suit each function's matrix.
VALUES = {
    **dict.fromkeys(("inv", "solve", "det", "slogdet", "lu_factor"), families.FAMILIES),
    **dict.fromkeys(("qr", "svd", "svdvals", "pinv", "lstsq"), families.RECTANGULAR),
    **dict.fromkeys(("eigh", "eigvalsh"), families.SYMMETRIC),
    **dict.fromkeys(("eig", "eigvals"), families.FAMILIES),
    "polar": families.RECTANGULAR,
    "cholesky": families.SYMMETRIC,
}
# Above this side, the exact test of a matrix that is singular to working precision may cost more.
CHEAP_EXACT_SIDE, EXACT_PARITY = 8, 1 / 3
EXACTLY_TESTED = {"inv", "solve", "det", "slogdet", "lu_factor", "cholesky"}


def tolerant(contender):
    """A failure counts as a result: both libraries go through the whole stack before they raise."""

    def prepare(*operands):
        call = contender(*operands)

        def attempt():
            try:
                return call()
            except np.linalg.LinAlgError:
                return None

        return call if attempt() is not None else attempt

    return prepare


def is_numerically_singular(a):
    a = a.reshape(-1, *a.shape[-2:])[:DISTINCT]
    return np.isnan(pyblasops.inv(a, errors="nan")).any() or complains(pyblasops.inv, a)


def complains(function, *operands):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*operands)
    return bool(caught)


def with_contraction(function, keywords, *arguments):
    if function == "einsum":  # the default loops over all subscripts at once
        is_large = len(arguments) > 3 and max(x.size for x in arguments[1:]) > SMALL_ELEMENTS
        return partial(np.einsum, *arguments, optimize=is_large)
    if function == "multi_dot" and max(x.ndim for x in arguments[0]) > 2:
        return partial(reduce, np.matmul, *arguments)
    return partial(
        getattr(np, function, None) or getattr(np.linalg, function), *arguments, **keywords
    )


def with_peer(operation, *operands):
    """What a user of NumPy would write, or of SciPy where NumPy has no such function."""
    function, keywords = operation.function, operation.keywords
    if "matmul" in function and keywords:
        a, b = operands
        swap_a, swap_b = keywords.get("transpose_a"), keywords.get("transpose_b")
        return partial(np.matmul, a.mT if swap_a else a, b.mT if swap_b else b)
    if function == "cho_solve":
        return partial(scipy.linalg.cho_solve, (operands[0], not keywords), operands[1])
    if function in SINGLE_ONLY - {"lstsq"}:
        return partial(getattr(scipy.linalg, function), *operation.arguments(operands), **keywords)
    if function in ("expm", "sqrtm", "logm") and not keywords:
        return partial(getattr(scipy.linalg, function), *operands)
    if function in ("sqrtm", "logm", "powm", "polar"):  # by NumPy's eigh or svd
        return partial(operation.expected, operands)
    if function == "bilinear":
        return partial(peers.spelling(np, function), *[*operands, 0][:4])
    if function in CONTRACTIONS:
        return with_contraction(function, keywords, *operation.arguments(operands))
    if operation.is_product and (keywords or function == "addmm"):
        return partial(operation.expected, operands)
    return peers.with_numpy(function.removeprefix("batched_"), keywords, *operands)


def with_ours(operation, *operands):
    return peers.with_ours(operation.function, operation.keywords, *operation.arguments(operands))


def log_uniform(rng, high):
    return round(math.exp(rng.uniform(0, math.log(max(high, 1)))))


def draw_problem(operation, rng):
    """Sides and a stack length that are neither slow to time nor large to hold."""
    while True:
        size = [log_uniform(rng, rng.choice([8, 40, 400])) for _ in range(3)]
        style = rng.choice(["square", "any", "one long side", "thin"], p=[0.4, 0.35, 0.15, 0.1])
        if style == "thin":
            size = [log_uniform(rng, 10) for _ in range(3)]
        if style == "square":
            size = size[:1] * 3
        elif style != "any":
            size[rng.integers(3)] = log_uniform(rng, 1e5)
        sides = dict(zip("mnk", size, strict=True))
        shapes = [[int(sides.get(axis, axis)) for axis in o.core] for o in operation.operands]
        elements = max(map(math.prod, shapes))
        if operation.is_product or operation.name in SQUARE_RESULTS:
            elements = max(elements, *(size[i] * size[j] for i in (0, 1) for j in (0, 1)))
        work = max(math.prod(size), elements * min(shapes[0] or [1]))
        work *= 1 if operation.is_product else 10
        room = min(MOST_ELEMENTS / elements, MOST_WORK / (work + 3000) * 3)
        if room >= 1:
            stacks = operation.stacks and operation.function not in SINGLE_ONLY
            return tuple(size), log_uniform(rng, room) if stacks and rng.random() < 0.6 else None


def draw_case(seed, number, functions):
    rng = np.random.default_rng([seed, number])
    function = rng.choice(functions)
    operation = rng.choice([row for row in OPERATIONS if row.function == function])
    types = ["float64"] * 4 + ["float32"] * 2 + ["complex128", "complex64"]
    if function in ("matmul", "dot", "matvec", "vecdot") and rng.random() < 0.2:
        types = ["float16", "int32", "int64", "bool"]
    dtype = str(rng.choice(types))
    size, count = draw_problem(operation, rng)
    layouts = [
        rng.choice(list(ALIGNED_LAYOUTS)) if rng.random() < 0.5 else "contiguous"
        for _ in operation.operands
    ]
    stacked = [bool(count) and operand.batched for operand in operation.operands]
    if count and operation.broadcasts and function != "addmm" and rng.random() < 0.3:
        stacked[rng.integers(2)] = False
    family = None
    if function in VALUES and rng.random() < 0.5:
        suitable = families.SYMMETRIC if "hermitian" in operation.keywords else VALUES[function]
        is_square = function != "lu_factor" or size[0] == size[1]
        family = str(rng.choice(list(suitable if is_square else families.RECTANGULAR)))

    @cache
    def operands():
        arrays = operation.draw(
            rng, dtype, size, [(min(count, DISTINCT),) if s else () for s in stacked]
        )
        if family:
            arrays[0] = families.draw(family, rng, arrays[0].shape, dtype)
        elif function == "det":  # a determinant near 1 overflows in no type
            arrays[0] /= np.exp(np.linalg.slogdet(arrays[0])[1] / size[1])[..., None, None]
        repeats = np.arange(count or 0) % DISTINCT
        arrays = [x[repeats] if s else x for x, s in zip(arrays, stacked, strict=True)]
        return tuple(ALIGNED_LAYOUTS[name].of(x) for name, x in zip(layouts, arrays, strict=True))

    def check(result, arrays):
        if family:  # the tests judge these by their forward errors
            return None
        if np.dtype(dtype).kind not in "fc":
            return np.testing.assert_array_equal(result, operation.expected(arrays))
        if count and not operation.is_product:
            result = mapped(lambda x: x[-DISTINCT:], result)
            arrays = [x[-DISTINCT:] if s else x for x, s in zip(arrays, stacked, strict=True)]
        return operation.check_residuals(result, arrays)

    sides = dict(zip("mnk", map(str, size), strict=True))
    described = (
        f"({','.join([str(count)] * s + [sides.get(axis, axis) for axis in operand.core])})"
        + (f" {layout}" if layout != "contiguous" else "")
        for operand, layout, s in zip(operation.operands, layouts, stacked, strict=True)
    )
    name = f"#{number} {operation.name} {dtype} {', '.join(described)} {family or ''}".strip()
    contenders = {OURS: partial(with_ours, operation), "NumPy": partial(with_peer, operation)}
    parity = TIE
    if family:
        contenders = {name: tolerant(contender) for name, contender in contenders.items()}
        a = operands()[0]
        is_tested = function in EXACTLY_TESTED and a.shape[-1] == a.shape[-2] > CHEAP_EXACT_SIDE
        if is_tested and is_numerically_singular(a):
            parity = EXACT_PARITY
    targets = (Target("NumPy", parity),)
    return Case(name, lambda _: operands(), contenders, check, targets, yardsticks=("NumPy",))


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    functions = sorted({operation.function for operation in OPERATIONS})
    add = parser.add_argument
    add("--cases", type=int, default=300, help="how many to draw (default: 300)")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="default: a new one")
    add("--only", type=int, nargs="+", help="the numbers of the cases to time")
    add(
        "--functions",
        nargs="+",
        choices=functions,
        default=[*functions, "matmul", "matmul"],
        metavar="NAME",
    )
    add("--threads", type=int, help="a limit for both libraries")
    return parser.parse_args()


def main():
    options = parse_arguments()
    warnings.simplefilter("ignore")  # of ill condition, and of determinants that overflow
    threadpoolctl.threadpool_limits(options.threads)
    pyblasops.set_num_threads(options.threads)
    for key, value in (report.machine() | {"Seed": options.seed}).items():
        print(f"{key}: {value}")
    rng, numbers = np.random.default_rng(), options.only or range(options.cases)
    ratios, losses, failures = {}, set(), []
    for done, number in enumerate(numbers, 1):
        case = draw_case(options.seed, number, options.functions)
        result = timing.measure("sweep", replace(case, sample_seconds=0.001), rng, rounds=1)
        if not result.failures and result.verdict == "missed":
            result = timing.measure("sweep", case, rng, rounds=5)
        if result.failures:
            failures.append(f"FAILED {case.name}: {result.failures}")
        else:
            times = " against ".join(report.duration(result.seconds[n]) for n in (OURS, "NumPy"))
            ratios[f"{case.name}: {times}"] = result.ratio("NumPy")
            if result.verdict == "missed":
                losses.add(f"{case.name}: {times}")
        if sys.stdout.isatty() or done % 100 == 0:
            print(f"{done}/{len(numbers)} cases, {len(losses)} too slow", end="\r", flush=True)

    print("\nThe worst, as NumPy's time over ours:")
    for place, name in enumerate(sorted(ratios, key=ratios.get)):
        if place < 10 or name in losses:
            print(f"{report.times(ratios[name]):>7} {'!' if name in losses else ' '} {name}")
    print(*failures, sep="\n")
    mean = math.exp(np.log(list(ratios.values())).mean())
    print(
        f"{len(losses)} of {len(ratios)} too slow (marked !); geometric mean {report.times(mean)}"
    )
    return bool(losses or failures)


if __name__ == "__main__":
    sys.exit(main())
