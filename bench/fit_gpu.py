"""Times our GPU kernels beside the library routes, to choose the sides in pyblasops/gpu/_routes.py.

    python bench/fit_gpu.py
    python bench/fit_gpu.py --dtype complex64 --families lu qr

Each number is the library route's time over the kernel's, so the kernel should end where they
fall below 1.
"""

import argparse
from functools import partial

from harness.host import MAKERS

# isort: split
import cupy
import numpy as np
from matrices import dominant, general
from suites.gpu import event_timer

from pyblasops import gpu
from pyblasops.gpu import _routes

FUNCTIONS = {
    "lu": partial(gpu.inv, errors="nan"),
    "triangular": lambda a: gpu.solve_triangular(a, a[..., :4], lower=True, errors="nan"),
    "cholesky": partial(gpu.cholesky, errors="nan"),
    "qr": gpu.qr,
    "eigh": partial(gpu.eigh, errors="nan"),
    "svd": partial(gpu.svd, errors="nan"),
    "eig": partial(gpu.eig, errors="nan"),
    "expm": partial(gpu.expm, errors="nan"),
}
MAKERS = MAKERS | {"triangular": dominant, "expm": dominant}
SIDES = (32, 48, 64, 96, 128, 192, 256)
COUNTS = (1, 8, 264)
# The library takes these one by one, so a few stand for the whole stack.
LOOPED, LOOPED_COUNT = ("qr", "svd", "eig"), 2


def seconds(family: str, a: cupy.ndarray, limit: int) -> float:
    _routes.SIDES[family] = limit, limit
    call = partial(FUNCTIONS[family], a)
    call()
    return min(event_timer(call, 1) for _ in range(2))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--families", nargs="+", default=list(FUNCTIONS), choices=FUNCTIONS)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    print(" " * 20, *(f"{side:6}" for side in SIDES))
    for family in options.families:
        for count in COUNTS:
            print(f"{family:>10}, {count:3} of: ", end="")
            for side in SIDES:
                matrix = MAKERS.get(family, general)(rng, (side, side), options.dtype)
                a = cupy.asarray(np.resize(matrix, (count, side, side)))
                few = a[:LOOPED_COUNT] if family in LOOPED else a
                by_library = seconds(family, few, 0) * count / len(few)
                print(f" {by_library / seconds(family, a, side):6.2f}", end="", flush=True)
            print()


if __name__ == "__main__":
    main()
