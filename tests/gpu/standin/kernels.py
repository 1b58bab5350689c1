"""Runs CUDA source on the host, one thread after another, through the C++ compiler."""

import ctypes
import functools
import os
import shlex
import subprocess
import sysconfig
import tempfile
import threading
from pathlib import Path

import numpy as np

from . import runtime

CUDA_ON_THE_HOST = """
#define __device__
#define __global__
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
extern "C" {
double fabs(double), log(double), sin(double), hypot(double, double), ldexp(double, int);
int ilogb(double);
}
static thread_local struct { unsigned x; } gridDim, blockDim, blockIdx, threadIdx;
template <class T> void atomicMax(T* at, T value) { if (value > *at) *at = value; }
template <class To, class From> To bits(From x) { To y; __builtin_memcpy(&y, &x, 8); return y; }
inline long long __double_as_longlong(double x) { return bits<long long>(x); }
inline double __longlong_as_double(long long x) { return bits<double>(x); }
"""
LAUNCHER = """
extern "C" int task_bytes() { return sizeof(TASK); }
extern "C" void launch(unsigned blocks, unsigned threads, const TASK* task, long long count) {
    gridDim.x = blocks, blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x--;)
        for (threadIdx.x = threads; threadIdx.x--;) run(*task, count);
}
"""
compiling = threading.Lock()


@functools.cache
def compiled(code):
    compiler = shlex.split(os.environ.get("CXX") or sysconfig.get_config_var("CXX"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.so")
        command = [*compiler, "-std=c++17", "-shared", "-fPIC", "-o", path, "-x", "c++", "-"]
        subprocess.run(command, input=CUDA_ON_THE_HOST + code + LAUNCHER, text=True, check=True)
        return ctypes.CDLL(str(path))


class RawKernel:
    def __init__(self, code, name):
        runtime.require(f'extern "C" __global__ void {name}(' in code, "no kernel of that name")
        with compiling:
            self.code, self._library = code, compiled(code)

    def __call__(self, grid, block, args):
        (blocks,), (threads,), (task, count) = grid, block, args
        runtime.require(0 < blocks < 2**31 and 0 < threads <= 1024, "an invalid configuration")
        runtime.require(type(count) is np.int64, "a count of another width")
        runtime.require(task.size == 1, "only an array of one element is passed by value")
        runtime.require(task.nbytes == self._library.task_bytes(), "a task with other fields")
        runtime.log().kernels.append(self.code)
        at = ctypes.c_void_p(runtime.address(task))
        self._library.launch(blocks, threads, at, ctypes.c_longlong(count))
        for word in task.view(np.int64).tolist():
            if word > 2**16 and runtime.find(word):
                runtime.check_guards(word)
