"""Eigen as an optional peer on stacks of float64: what an expert would write in C++.

It needs a compiler with OpenMP, and Eigen's headers: Debian's libeigen3-dev, or the folder in
EIGEN3_INCLUDE_DIR. Eigen compiles slowly, so each function and side is built when it is first
timed, and kept in bench/results/eigen.
"""

import ctypes
import os
import shlex
import shutil
import subprocess
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).with_name("eigen.cpp")
CACHE = SOURCE.parents[1] / "results" / "eigen"
HEADERS = Path(os.environ.get("EIGEN3_INCLUDE_DIR", "/usr/include/eigen3"))
LARGEST_FIXED_SIDE = 8

# Each result's type, and how many axes of the matrix's side it has. The default is one matrix.
RESULTS = {
    "det": [(float, 0)],
    "solve": [(float, 1)],
    "eigvalsh": [(float, 1)],
    "eigh": [(float, 1), (float, 2)],
    "eigvals": [(complex, 1)],
    "eig": [(complex, 1), (complex, 2)],
    "polar": [(float, 2), (float, 2)],
}


@cache
def compiled(function: str, side: int) -> Callable:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if not (HEADERS.joinpath("Eigen").is_dir() and shutil.which(compiler[0])):
        raise ModuleNotFoundError("Eigen")  # so the peer is left out
    is_narrowed = os.environ.get("PYBLASOPS_ISA") == "avx2"
    flags = ["-std=c++17", "-O3", "-DNDEBUG", "-fno-math-errno", "-fopenmp", "-shared", "-fPIC"]
    flags += ["-march=haswell" if is_narrowed else "-march=native", "-isystem", str(HEADERS)]
    flags += [f"-DFUNCTION={function}"]
    flags += [f"-DSIDE={side if side <= LARGEST_FIXED_SIDE else 'Eigen::Dynamic'}"]
    key = zlib.crc32(" ".join([compiler[-1], *flags, SOURCE.read_text()]).encode())
    library = CACHE / f"{function}-{key:08x}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}")
        subprocess.run([*compiler, *flags, SOURCE, "-o", unfinished], check=True)
        unfinished.replace(library)
    run = ctypes.CDLL(library).run
    run.argtypes = ctypes.c_void_p, ctypes.c_long, ctypes.c_long, ctypes.c_double
    run.restype = None
    return run


def with_eigen(function: str, *operands: np.ndarray, power: float = 0) -> Callable:
    """The operands are C-contiguous. `power` is that of `powm`."""
    count, side, _ = operands[0].shape
    run = compiled(function, side)
    kinds = RESULTS.get(function, [(float, 2)])
    shapes = [(count, *[side] * axes) for _, axes in kinds]
    if function == "solve":
        shapes = [operands[1].shape]
    pointers = ctypes.c_void_p * (len(operands) + len(kinds))
    addresses = [x.ctypes.data for x in operands]

    def call():
        results = [np.empty(shape, kind) for shape, (kind, _) in zip(shapes, kinds, strict=True)]
        run(pointers(*addresses, *(x.ctypes.data for x in results)), count, side, power)
        return tuple(results) if len(results) > 1 else results[0]

    return call
