"""Builds the Cython modules in parallel, and only those whose sources changed."""

import os
import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import Cython
import numpy
import scipy
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

# PYBLASOPS_SANITIZE=address,undefined or =thread builds for the sanitizers, with bounds checks.
SANITIZE = os.environ.get("PYBLASOPS_SANITIZE")

DIRECTIVES = {
    "language_level": 3,
    "binding": False,  # plain built-in functions are the cheapest to call
    "boundscheck": bool(SANITIZE),
    "wraparound": False,
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
}
LINK_FLAGS = [f"-fsanitize={SANITIZE}"] if SANITIZE else []
FLAGS = ["-std=c++17", "-w", "-g0", "-O2", "-fvisibility=hidden", "-fno-math-errno"]
KERNEL_FLAGS = ["-O3", "-ffp-contract=fast", "-fno-wrapv", "-fno-trapping-math"]
ISA_FLAGS = {"baseline": []}
if platform.machine() == "x86_64":
    ISA_FLAGS["avx2"] = ["-mavx2", "-mfma"]
    ISA_FLAGS["avx512"] = ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"]
# Constant sizes reach the kernels' loops only if every helper is inlined.
KERNEL_MACROS = [("CYTHON_INLINE", "inline __attribute__((always_inline))")]
MACROS = [("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"), ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION")]
if SANITIZE:
    FLAGS += [*LINK_FLAGS, "-O1", "-g1", "-fno-sanitize-recover=all"]
    KERNEL_FLAGS, KERNEL_MACROS = ["-ffp-contract=fast"], []


def dependencies(source: Path, found: set[Path]) -> set[Path]:
    """`source` and the project files that it cimports or includes, directly or not."""
    if source.exists() and source not in found:
        found.add(source)
        text = source.read_text()
        dependencies(source.with_suffix(".pxd"), found)
        for dots, module, name in re.findall(r"^from (\.+)(\S*) cimport (\w*)", text, re.M):
            path = source.parents[len(dots) - 1].joinpath(*module.split("."))
            dependencies(path.with_suffix(".pxd"), found)
            dependencies(path / f"{name}.pxd", found)
        for name in re.findall(r'^(?:#?include|cdef extern from) "(.+?)"', text, re.M):
            dependencies(source.parent / name, found)
            dependencies(Path("include", name), found)
    return found


def is_stale(target: Path, sources: list[str]) -> bool:
    return not target.exists() or any(os.path.getmtime(s) > target.stat().st_mtime for s in sources)


def extensions():
    for source in sorted(Path("pyblasops").rglob("*.pyx")):
        name = ".".join(source.with_suffix("").parts)
        options = {
            "sources": [source.as_posix()],
            "depends": sorted(map(str, dependencies(source, set()))),
            "include_dirs": ["include", numpy.get_include()],
            "extra_link_args": LINK_FLAGS,
            "language": "c++",
        }
        if source.parent.name != "_kernels" or source.stem == "table":
            yield Extension(name, define_macros=MACROS, extra_compile_args=FLAGS, **options)
            continue
        for isa, flags in ISA_FLAGS.items():
            rename = (f"PyInit_{source.stem}", f"PyInit_{source.stem}_{isa}")
            yield Extension(
                f"{name}_{isa}",
                define_macros=[*KERNEL_MACROS, rename],
                extra_compile_args=FLAGS + KERNEL_FLAGS + flags,
                **options,
            )


class BuildExtensions(build_ext):
    def build_extensions(self):
        self.parallel = self.parallel or os.cpu_count()
        stamp = Path(self.build_temp, "settings.txt")
        settings = repr(
            (Cython.__version__, numpy.__version__, scipy.__version__, self.compiler.compiler_so)
            + (DIRECTIVES, FLAGS, KERNEL_FLAGS, ISA_FLAGS, KERNEL_MACROS, MACROS)
        )
        if not stamp.exists() or stamp.read_text() != settings:
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.write_text(settings)
        sources = {ext.sources[0]: [*ext.depends, str(stamp)] for ext in self.extensions}
        with ThreadPoolExecutor(self.parallel) as pool:
            translated = dict(zip(sources, pool.map(self.translate, sources, sources.values())))
        for ext in self.extensions:
            # Each instruction set compiles its own copy, to get its own object file.
            copy = Path(self.build_temp, f"{ext.name}.cpp")
            shutil.copy2(translated[ext.sources[0]], copy)
            ext.sources = [str(copy)]
        super().build_extensions()

    def translate(self, source, depends):
        target = Path(self.build_temp, source).with_suffix(".cpp")
        if is_stale(target, [name for name in depends if not name.endswith(".hpp")]):
            target.parent.mkdir(parents=True, exist_ok=True)
            directives = ",".join(f"{name}={value}" for name, value in DIRECTIVES.items())
            command = ["-m", "cython", "--cplus", "-X", directives, source, "-o", str(target)]
            try:
                subprocess.run([sys.executable, *command], check=True)
            except subprocess.CalledProcessError:
                target.unlink(missing_ok=True)
                raise
        return target


setup(
    packages=find_packages(include=["pyblasops*"]),
    ext_modules=list(extensions()),
    cmdclass={"build_ext": BuildExtensions},
)
