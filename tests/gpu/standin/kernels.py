"""Runs CUDA source on the host, through the C++ compiler and `cuda.hpp`."""

import contextlib
import ctypes
import functools
import hashlib
import itertools
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import threading
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np

from . import arrays, runtime

HERE = Path(__file__).parent
CACHE = HERE / "__pycache__"  # shared by the workers, and by later runs
OPTIONS = ["-std=c++20", "-shared"]
OPTIONS += ["-D_USE_MATH_DEFINES"] if sys.platform == "win32" else ["-fPIC", "-fvisibility=hidden"]
LAUNCHER = """
Value shared_memory[1 << 16];
static void** arguments;

#ifdef _WIN32
extern "C" __declspec(dllexport)
#else
extern "C" [[gnu::visibility("default")]]
#endif
int launch(unsigned* sizes, void** given, bool backwards) {
    auto kernel = [] {
        host::Flushing flushing(IS_SINGLE);
        run(%s);
    };
    gridDim = {sizes[0], sizes[1]}, blockDim = {sizes[2]}, arguments = given;
    bool is_serial = !COOPERATES || blockDim.x == 1;
    host::of_block = {};
    char* end = (char*)shared_memory + sizes[3];
    for (blockIdx.y = gridDim.y; blockIdx.y--;) {
        for (blockIdx.x = gridDim.x; blockIdx.x--;) {
            memset((void*)shared_memory, 0xff, sizes[3] + GUARD);
            if (is_serial) for (threadIdx.x = blockDim.x; threadIdx.x--;) kernel();
            else if (!host::run_block(kernel, backwards)) return 1;
            for (int i = 0; i < GUARD; ++i) if (end[i] != char(0xff)) return 2;
        }
    }
    return 0;
}
"""
FAULTS = [None, "a barrier that some threads never reach", "a write beyond shared memory"]
running = threading.Lock()
directions = itertools.cycle([False, True])


def parameter_types(code):
    return [x.rpartition(" ")[0] for x in re.search(r"\nrun\((.*)\)", code)[1].split(", ")]


@functools.cache
def compiled(code):
    passed = (f"*({kind}*)arguments[{i}]" for i, kind in enumerate(parameter_types(code)))
    source = "".join((HERE / name).read_text("utf-8") for name in ("fibres.hpp", "cuda.hpp"))
    source += code.replace("extern __shared__", "extern")
    source += f"#define GUARD {runtime.GUARD}\n#define COOPERATES {int('Teams{' in code)}\n"
    source += LAUNCHER % ", ".join(passed)
    compiler = os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "clang++"
    path = (
        CACHE / f"{hashlib.sha1((compiler + source).encode()).hexdigest()}{EXTENSION_SUFFIXES[-1]}"
    )
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            text, library = Path(folder, "kernel.cpp"), Path(folder, path.name)
            text.write_text(source, "utf-8")
            subprocess.run([*shlex.split(compiler), *OPTIONS, "-o", library, text], check=True)
            with contextlib.suppress(FileExistsError):  # another worker was quicker
                os.link(library, path)
    return ctypes.CDLL(str(path))


def as_bytes(argument, kind):
    """As CuPy passes it."""
    if isinstance(argument, np.ndarray):
        is_whole = kind == f"Words<{argument.nbytes // 8}>"
        runtime.require(argument.size == 1 and is_whole, "a host array that is not one value")
        return argument
    runtime.require((kind == "Value") == (type(argument) is complex), "an argument of another type")
    if isinstance(argument, arrays.ndarray):
        return np.array(argument.data.ptr)
    return np.array(0 if argument is None else argument)


class RawKernel:
    max_dynamic_shared_size_bytes = 0

    def __init__(self, code, name, options):
        runtime.require(f"\n{name}(" in code, "no kernel of that name")
        self.code, self._device = code, runtime.Device().id
        self._types = parameter_types(code)

    def __call__(self, grid, block, args, shared_mem):
        (across, down), (threads,) = (*grid, 1)[:2], block
        fits = 0 < across < 2**31 and 0 < down < 2**16 and 0 < threads <= 1024
        runtime.require(fits and shared_mem <= self.max_dynamic_shared_size_bytes, "a bad launch")
        runtime.require(self._device == runtime.Device().id, "a kernel of another device")
        runtime.log().kernels.append(self.code)
        values = list(itertools.starmap(as_bytes, zip(args, self._types, strict=True)))
        places = (ctypes.c_void_p * len(values))(*map(runtime.address, values))
        sizes = (ctypes.c_uint * 4)(across, down, threads, shared_mem)
        with running:
            fault = compiled(self.code).launch(sizes, places, next(directions))
        runtime.require(not fault, FAULTS[fault])
        for array in args:
            if isinstance(array, arrays.ndarray) and array.size:
                runtime.check_guards(array.data.ptr)
