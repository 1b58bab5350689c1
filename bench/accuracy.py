"""Tabulates our errors beside NumPy's and LAPACK's, for each factorisation, type and route.

    python bench/accuracy.py [--functions svd eigh] [--sides 3 16] [--detail]

An error is a residual ratio of LAPACK's kind, in units of the type's rounding: the worst over a
stack of matrices of one side and one kind. The kinds are condition numbers from 10 to 1 / eps,
and graded matrices. A second table has the spectral functions on one middling matrix at a time, of
those kinds and of the tests' hard bands, as they are and rotated. LAPACK works in the same
precision; NumPy always works in double. The exit status is 1 if one of our errors is more than four
times LAPACK's.
"""

import argparse
import itertools
import sys
import warnings
from functools import partial

from harness import report

# isort: split
import hard_bands
import numpy as np
import residuals
import scipy.linalg
from matrices import FLOATS, adjoint, orthonormal
from operations import BY_NAME, mapped

import pyblasops
from pyblasops._tuning import settings as tuning

LIMIT = 4
COUNT = 48
# Below this, LAPACK's error is luck: merely rounding an exact result can cost as much.
FLOOR = 0.25
SPECTRAL = ("eigh", "eigvalsh", "svd", "svdvals")
MIDDLING_COUNT = 2


def getrf_getri(a):
    getrf, getri = scipy.linalg.get_lapack_funcs(("getrf", "getri"), (a,))
    return getri(*getrf(a)[:2])[0]


def gesv(a, b):
    return scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b)


LAPACK = {
    "inv": getrf_getri,
    "solve": gesv,
    "lu_factor": scipy.linalg.lu_factor,
    "det": lambda a: a.dtype.type(scipy.linalg.det(a)),
    "cholesky": partial(scipy.linalg.cholesky, lower=True),
    "qr": partial(scipy.linalg.qr, mode="economic"),
    "eigh": partial(scipy.linalg.eigh, driver="evd"),
    "eigvalsh": partial(scipy.linalg.eigvalsh, driver="evd"),
    "svd": scipy.linalg.svd,
    "svdvals": scipy.linalg.svdvals,
    "pinv": scipy.linalg.pinv,
}


def one_by_one(function, *operands):
    results = [function(*matrices) for matrices in zip(*operands, strict=True)]
    if isinstance(results[0], tuple):
        return tuple(map(np.stack, zip(*results, strict=True)))
    return np.stack(results)


def on_route(route, function, *operands):
    with tuning.override(kernels="never" if route == "lapack" else "always"):
        if route == "kernel":
            return one_by_one(function, *operands)
        return function(*operands)


def problems(operation, rng, dtype, side, count=COUNT):
    """Yields (kind, operands)."""
    eps = float(np.finfo(dtype).eps)
    operands = operation.draw(rng, dtype, side, (count,))
    # Near 1 / eps, a rank or a positive pivot is a matter of luck, and a determinant has no digit.
    most = {"pinv": eps**-0.5, "det": eps**-0.25, "cholesky": 0.1 / eps}
    most = most.get(operation.function, 1 / eps)
    for condition in np.geomspace(10, most, 4):
        a = operation.operands[0].make(rng, operands[0].shape, dtype, condition)
        yield f"condition {condition:.0e}", [a, *operands[1:]]
    grades = np.geomspace(1, most**-0.5, side)
    for kind, scales in [("graded down", grades), ("graded up", grades[::-1])]:
        yield kind, [(operands[0] * np.outer(scales, scales)).astype(dtype), *operands[1:]]


def hard_problems(name, rng, dtype, side):
    """Likewise. Each band is also rotated, so that a reduction must find it again."""
    make = hard_bands.tridiagonal if name.startswith("eig") else hard_bands.bidiagonal
    for kind in hard_bands.KINDS:
        a, q = make(*kind(rng, side)), orthonormal(rng, (side, side), dtype)
        a /= abs(a).max()
        rotated = q @ a @ adjoint(q)
        if make is hard_bands.tridiagonal:
            rotated = (rotated + adjoint(rotated)) / 2
        yield kind.__name__.replace("_", " "), [np.array([a, rotated], dtype)]


def refined_values(a, left, right):
    """Rayleigh quotients in long double, whose error is of second order in the vectors' errors."""
    left, right = left.astype(np.clongdouble), right.astype(np.clongdouble)
    lengths = np.linalg.norm(left, axis=-2) * np.linalg.norm(right, axis=-2)
    return np.sort(np.vecdot(left, a @ right, axis=-2).real / lengths)


def exact_eigvalsh(a):
    vectors = np.linalg.eigh(a).eigenvectors
    return refined_values(a, vectors, vectors), residuals.norm(a)


def exact_svdvals(a):
    u, _, vh = np.linalg.svd(a)
    return refined_values(a, u, adjoint(vh))[:, ::-1], residuals.norm(a)


def exact_pinv(a):
    x = np.linalg.inv(a).astype(np.clongdouble)
    return 2 * x - x @ (a @ x), residuals.norm(a) * residuals.norm(x) ** 2


def exact_det(a):
    """Elimination in long double, in the order of rows that LAPACK chooses."""
    permutation = scipy.linalg.lu(a)[0]
    rest, value = permutation.mT @ a.astype(np.clongdouble), np.linalg.det(permutation).round()
    while rest.size:
        value = value * rest[:, 0, 0]
        rest = rest[:, 1:, 1:] - rest[:, 1:, :1] / rest[:, :1, :1] * rest[:, :1, 1:]
    return value, np.abs(value) * np.linalg.cond(a)


# These results have no residual, and the tests compare them with LAPACK's, which would show
# LAPACK as exact. Each function gives the true value, and what its error is relative to.
EXACT = {"eigvalsh": exact_eigvalsh, "svdvals": exact_svdvals, "pinv": exact_pinv, "det": exact_det}


def worst_error(name, result, operands, usable):
    result = mapped(lambda x: x[usable], result)
    if name in EXACT:
        exact, size = EXACT[name](residuals.widened(operands[0]))
        error = np.abs(result - exact).reshape(len(exact), -1).max(axis=1)
        return float(np.max(error / size) / operands[0].shape[-1] / np.finfo(result.dtype).eps)
    found = residuals.ratios(name, result, *(x[usable] for x in operands))
    return np.max([ratio for _, ratio in found])


def errors(name, operands):
    """By contender, on the matrices for which none of them met a zero pivot."""
    operation = BY_NAME[name]
    keywords = {"precision": "input"} | ({"errors": "nan"} if operation.takes_errors else {})
    ours = partial(getattr(pyblasops, name), **keywords)
    results = {r: on_route(r, ours, *operands) for r in ("lanes", "kernel", "lapack")}
    results["LAPACK"] = one_by_one(LAPACK[name], *operands)
    usable = np.ones(COUNT, bool)
    if name in ("inv", "solve"):
        usable = np.all([np.isfinite(x).all(axis=(1, 2)) for x in results.values()], axis=0)
        usable &= np.all([pyblasops.slogdet(operands[0])[0], np.linalg.slogdet(operands[0])[0]], 0)
    found = {label: worst_error(name, x, operands, usable) for label, x in results.items()}
    kept = [x[usable] for x in operands]
    return found | {"NumPy": worst_error(name, operation.expected(kept), kept, ...)}


def excess(found):
    ours = np.max([found[route] for route in ("lanes", "kernel", "lapack")])
    return ours / max(found["LAPACK"], FLOOR)


def row(*cells):
    print("| " + " | ".join(f"{x:.2f}" if isinstance(x, float) else x for x in cells) + " |")


def tabulate_middling(names, side, rng):
    """Whether every error is within the limit."""
    passed = True
    row("Function", "Type", f"Side {side}", "LAPACK", "Most over LAPACK", "Where")
    print("|---|---|--:|--:|--:|---|")
    for name, dtype in itertools.product(names, FLOATS):
        functions = partial(getattr(pyblasops, name), precision="input"), LAPACK[name]
        kinds = list(problems(BY_NAME[name], rng, dtype, side, MIDDLING_COUNT))
        kinds += hard_problems(name, rng, dtype, side)
        found = np.array(
            [[worst_error(name, one_by_one(f, *x), x, ...) for f in functions] for _, x in kinds]
        )
        excesses = found[:, 0] / np.maximum(found[:, 1], FLOOR)
        place = kinds[excesses.argmax()][0]
        row(name, dtype, *found.max(axis=0), report.times(excesses.max()), place)
        passed &= excesses.max() <= LIMIT
    return passed


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--functions", nargs="+", choices=LAPACK, default=list(LAPACK), metavar="NAME")
    add("--sides", nargs="+", type=int, default=[2, 3, 4, 8, 16, 32])
    add("--middling", type=int, default=100, metavar="SIDE", help="of the second table")
    add("--detail", action="store_true", help="a row for each side and kind, not only the worst")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", scipy.linalg.LinAlgWarning)
    rng, passed = np.random.default_rng(options.seed), True

    print(*(f"- {key}: {value}" for key, value in report.machine().items()), "", sep="\n")
    columns = ["lanes", "kernel", "lapack", "LAPACK", "NumPy"]
    routes = [f"Route {route}" for route in columns[:3]]
    row("Function", "Type", *routes, *columns[3:], "Most over LAPACK", "Where")
    print("|---|---|" + "--:|" * 6 + "---|")
    for name, dtype in itertools.product(options.functions, FLOATS):
        table = {
            f"{side}x{side}, {kind}": errors(name, operands)
            for side in options.sides
            for kind, operands in problems(BY_NAME[name], rng, dtype, side)
        }
        groups = [{place: found} for place, found in table.items()] if options.detail else [table]
        for group in groups:
            place = list(group)[np.argmax([excess(found) for found in group.values()])]
            worst = (np.max([found[column] for found in group.values()]) for column in columns)
            row(name, dtype, *worst, report.times(excess(group[place])), place)
            passed &= excess(group[place]) <= LIMIT
    if names := [name for name in options.functions if name in SPECTRAL]:
        print()
        passed &= tabulate_middling(names, options.middling, rng)
    print(f"\n{'All' if passed else 'NOT all'} of our errors are within {LIMIT}x of LAPACK's.")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
