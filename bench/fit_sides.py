"""Finds the sides up to which each factorisation's kernel beats its blocked form.

    python bench/fit_sides.py
    python bench/fit_sides.py --dtypes float64 complex64 --families lu qr

It times both forms at each side, on one thread, for a lone matrix and for a stack. It prints the
limit that loses least, and what that and the limit in pyblasops/_tuning/profiles.py lose.
"""

import argparse
from functools import partial

from harness import report
from harness.case import wall_clock

# isort: split
import numpy as np
import threadpoolctl

import pyblasops
from pyblasops._tuning.profiles import SIDES
from pyblasops._tuning.sides import load_sides

FUNCTIONS = {
    "lu": pyblasops.slogdet,
    "solve": lambda a: pyblasops.solve(a, a[..., :1]),
    "cholesky": pyblasops.cholesky,
    "qr": pyblasops.qr,
    "eigh": pyblasops.eigh,
    "svd": pyblasops.svd,
    "svdvals": pyblasops.svdvals,
    "eig": pyblasops.eig,
    "expm": pyblasops.expm,
}
TRIED = np.array([8, 12, 16, 20, 24, 32, 40, 48, 64])  # the last is the most that a kernel takes
STACKS = {"kernel": (), "lanes": (16,)}  # the shape of the stack that each limit governs
ROUNDS = 5
SAMPLE_SECONDS = 1e-4


def positive_definite(rng, shape, dtype):
    a = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        a = a + 1j * rng.standard_normal(shape)
    return (a @ a.conj().mT / shape[-1] + np.eye(shape[-1])).astype(dtype)


def time_both(call, family, limit):
    """The best seconds per call with the limit at its highest, and at zero."""
    best = [np.inf, np.inf]
    repeats = 1 + int(SAMPLE_SECONDS / wall_clock(call, 1))
    for _ in range(ROUNDS):
        for place, side in enumerate((TRIED[-1], 0)):
            load_sides(SIDES | {family: SIDES[family] | {limit: side}})
            best[place] = min(best[place], wall_clock(call, repeats) / repeats)
    return best


def mean_loss(seconds, side):
    """`seconds` is indexed by type, tried side, and whether the limit was zero."""
    chosen = np.where(side >= TRIED, seconds[..., 0], seconds[..., 1])
    return np.exp(np.log(chosen / seconds.min(axis=-1)).mean())


def search(rng, family, limit, dtypes):
    seconds = np.empty((len(dtypes), len(TRIED), 2))
    for i, dtype in enumerate(dtypes):
        for j, side in enumerate(TRIED):
            a = positive_definite(rng, (*STACKS[limit], side, side), dtype)
            seconds[i, j] = time_both(partial(FUNCTIONS[family], a), family, limit)
    present, best = SIDES[family][limit], min(TRIED, key=partial(mean_loss, seconds))
    print(
        f"{family:9}{limit:7} present {present:2}: {mean_loss(seconds, present):.3f}x"
        f"   best {best:2}: {mean_loss(seconds, best):.3f}x"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--families", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    add("--dtypes", nargs="+", default=["float32", "float64", "complex128"])
    options = parser.parse_args()
    threadpoolctl.threadpool_limits(1)
    pyblasops.set_num_threads(1)
    for key, value in report.machine().items():
        print(f"{key}: {value}")
    rng = np.random.default_rng()
    for family in options.families:
        for limit in STACKS:
            search(rng, family, limit, options.dtypes)


if __name__ == "__main__":
    main()
