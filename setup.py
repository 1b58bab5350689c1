"""Builds the Cython modules, and each kernel once for every instruction set."""

import copy
import gc
import os
import platform
import re
import shutil
import sys
from pathlib import Path

import numpy
import scipy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext, new_compiler

BUILD = Path("build")
HEADERS = "pyblasops/include"
# PYBLASOPS_SANITIZE=address,undefined or =thread builds for the sanitizers, with bounds checks.
SANITIZE = os.environ.get("PYBLASOPS_SANITIZE")

DIRECTIVES = {
    "language_level": 3,
    "binding": False,  # plain built-in functions are the cheapest to call
    "boundscheck": bool(SANITIZE),
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}
LINK_FLAGS = [f"-fsanitize={SANITIZE}"] if SANITIZE else []
FLAGS = ["-std=c++17", "-g0", "-O2", "-fvisibility=hidden", "-fno-math-errno", "-fwrapv"]
FLAGS += ["-Wall", "-Wno-unused-function", "-Wno-maybe-uninitialized"]
FLAGS += ["-Wno-unknown-warning-option", "-Wno-unused-command-line-argument"]  # GCC's, in Clang
FLAGS += ["-D_USE_MATH_DEFINES"]  # for M_PI on Windows
FLAGS += [f"-DNPY_{name}=NPY_2_0_API_VERSION" for name in ("NO_DEPRECATED_API", "TARGET_VERSION")]
# SciPy 1.18 names the integer of its BLAS, which a source build can make 64 bits wide.
SCIPY_BLAS = Path(scipy.__file__).with_name("linalg").joinpath("cython_blas.pxd").read_text()
if blas_int := re.search(r"^ctypedef (\w+) blas_int$", SCIPY_BLAS, re.M):
    FLAGS.append(f"-DBLAS_INT={blas_int[1]}")

ARITHMETIC = ["-ffp-contract=fast", "-fno-wrapv", "-fno-trapping-math"]
# Constant sizes reach the loops only if every helper is inlined. Without the larger limit on
# peeling, tiles leave the registers.
INLINING = ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]
UNROLLING = ["-O3", *INLINING, "--param=max-completely-peeled-insns=1000"]
if SANITIZE:
    FLAGS += [*LINK_FLAGS, "-O1", "-g1", "-fno-sanitize-recover=all"]
    INLINING = UNROLLING = []
MODULE_FLAGS = {"singularity": UNROLLING}
# A vector load of fields that the caller has just stored one by one would wait for the cache.
MODULE_FLAGS |= {
    name: [*INLINING, "-fno-tree-vectorize"] for name in ("capi", "entries", "entry", "small")
}
# These mostly call Python, and compile in half the time.
MODULE_FLAGS |= {"reductions": ["-O1"], "tensors": ["-O1"]}

MACHINE = os.environ.get("_PYTHON_HOST_PLATFORM", platform.machine()).lower()
if sys.platform == "darwin":  # a universal Python would give the flags of x86 to ARM too
    MACHINE = os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")
ISA_FLAGS = {"baseline": UNROLLING}
if MACHINE.endswith(("x86_64", "amd64")):
    ISA_FLAGS = {
        "baseline": [],  # for CPUs of before 2013, so not worth unrolling
        "avx2": [*UNROLLING, "-mavx2", "-mfma"],
        "avx512": [*UNROLLING, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"],
    }
# PYBLASOPS_BUILD_ISAS=avx2 builds only those named, which is quicker. avx512 needs avx2.
ISAS = os.environ.get("PYBLASOPS_BUILD_ISAS", ",".join(ISA_FLAGS)).split(",")

NEEDS_CLANG = """pyblasops needs clang-cl, because MSVC has no vector extensions.
In the installer of Visual Studio or its Build Tools, choose "Desktop development with C++",
and in it "C++ Clang tools for Windows"."""


def find_clang_cl() -> str:
    """On the path, or where Visual Studio or LLVM puts it. It needs MSVC's headers and linker."""
    msvc = new_compiler()
    try:
        msvc.initialize()
    except Exception as error:  # its class depends on the version of setuptools
        sys.exit(f"{error}\n\n{NEEDS_CLANG}")
    folders = [os.environ["PATH"], os.path.expandvars("%ProgramFiles%/LLVM/bin")]
    folders += [str(folder / "Llvm/x64/bin") for folder in Path(msvc.cc).parents]
    return shutil.which("clang-cl", path=os.pathsep.join(folders)) or sys.exit(NEEDS_CLANG)


class BuildWithClangCl(build_ext):
    def build_extensions(self) -> None:
        self.compiler.initialize()
        self.compiler.cc = find_clang_cl()
        # Without the macro, std::mutex crashes if a package has loaded an older msvcp140.dll.
        self.compiler.define_macro("_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR")
        for extension in self.extensions:
            flags = extension.extra_compile_args
            extension.extra_compile_args = [f"/clang:{flag}" for flag in flags]
        super().build_extensions()


def module(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        language="c++",
        include_dirs=[".", HEADERS, numpy.get_include()],
        extra_compile_args=FLAGS + MODULE_FLAGS.get(source.stem, []),
        extra_link_args=LINK_FLAGS,
    )


def for_isa(kernel: Extension, isa: str) -> Extension:
    """A module of its own, so that wide instructions cannot leak into shared symbols."""
    translated = Path(kernel.sources[0])
    wrapper = translated.with_stem(f"{translated.stem}_{isa}")  # to get its own object file
    if not wrapper.exists():
        init = f"PyInit_{translated.stem}"
        wrapper.write_text(f'#define {init} {init}_{isa}\n#include "{translated.name}"\n')
    variant = copy.copy(kernel)
    variant.name, variant.sources = f"{kernel.name}_{isa}", [str(wrapper)]
    variant.depends = [str(translated), *map(str, Path(HEADERS).rglob("*.hpp"))]
    variant.extra_compile_args = kernel.extra_compile_args + ARITHMETIC + ISA_FLAGS[isa]
    return variant


def extensions() -> list[Extension]:
    gc.set_threshold(200_000)  # Cython's syntax trees keep the collector busy otherwise
    translated = cythonize(
        [module(source) for source in Path("pyblasops").rglob("*.pyx")],
        build_dir=str(BUILD / ("cython-sanitized" if SANITIZE else "cython")),
        compiler_directives=DIRECTIVES,
        nthreads=os.cpu_count(),
    )
    # The largest first, so that the cores finish together.
    translated.sort(key=lambda extension: -os.path.getsize(extension.sources[0]))
    return [
        variant
        for extension in translated
        for variant in (
            [for_isa(extension, isa) for isa in ISAS] if "kernel" in extension.name else [extension]
        )
    ]


if __name__ == "__main__":
    if sys.platform == "win32":
        find_clang_cl()  # to fail before the minutes of translation
    setup(
        packages=find_packages(include=["pyblasops*"]),
        package_data={
            "": ["*.pyi", "kernels/*.cu*", "py.typed", "capi.pxd", "header.pxd", "include/*/*.h"],
            "pyblasops.typed": ["*.pxd", "*.pxi"],
        },
        include_package_data=False,
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildWithClangCl} if sys.platform == "win32" else {},
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
