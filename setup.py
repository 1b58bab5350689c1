"""Builds the Cython modules in parallel, and only those whose sources changed."""

import gc
import os
import platform
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import Cython.Compiler.Main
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
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
}
LINK_FLAGS = [f"-fsanitize={SANITIZE}"] if SANITIZE else []
FLAGS = ["-std=c++17", "-w", "-g0", "-O2", "-fvisibility=hidden", "-fno-math-errno"]
FLAGS += [f"-DNPY_{name}=NPY_2_0_API_VERSION" for name in ("NO_DEPRECATED_API", "TARGET_VERSION")]
KERNEL_FLAGS = ["-ffp-contract=fast", "-fno-wrapv", "-fno-trapping-math"]
INLINING = [] if SANITIZE else ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]
if SANITIZE:
    FLAGS += [*LINK_FLAGS, "-O1", "-g1", "-fno-sanitize-recover=all"]
else:  # constant sizes reach the kernels' loops only if every helper is inlined
    KERNEL_FLAGS += ["-O3", *INLINING]
    KERNEL_FLAGS += ["--param=max-completely-peeled-insns=1000"]  # or tiles leave the registers
ISA_FLAGS = {"baseline": []}
if os.environ.get("_PYTHON_HOST_PLATFORM", platform.machine()).endswith("x86_64"):
    ISA_FLAGS["avx2"] = ["-mavx2", "-mfma"]
    ISA_FLAGS["avx512"] = ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mfma"]
# SciPy 1.18 names the integer of its BLAS, which a source build can make 64 bits wide.
SCIPY_BLAS = Path(scipy.__file__).with_name("linalg").joinpath("cython_blas.pxd").read_text()
if blas_int := re.search(r"^ctypedef (\w+) blas_int$", SCIPY_BLAS, re.M):
    FLAGS.append(f"-DBLAS_INT={blas_int[1]}")


def dependencies(source, found):
    """`source` and the project files that it cimports or includes, directly or not."""
    if source.exists() and source not in found:
        found.add(source)
        text = source.read_text()
        dependencies(source.with_suffix(".pxd"), found)
        for dots, module in re.findall(r"^from (\.+)(\S+) cimport", text, re.M):
            dependencies(source.parents[len(dots) - 1] / f"{module.replace('.', '/')}.pxd", found)
        for name in re.findall(r'^(?:#?include|cdef extern from) "(.+?)"', text, re.M):
            dependencies(source.parent / name, found)
            dependencies(Path("include", name), found)
    return found


def extensions():
    """The largest first, so that the cores finish together."""
    for source in sorted(Path("pyblasops").rglob("*.pyx"), key=lambda path: -path.stat().st_size):
        variants = {"": FLAGS + INLINING * (source.stem == "capi")}
        if source.stem == "singularity":
            variants = {"": FLAGS + KERNEL_FLAGS}
        if source.parent.name == "_kernels" and source.stem != "table":
            init = f"PyInit_{source.stem}"
            variants = {
                f"_{isa}": [*FLAGS, *KERNEL_FLAGS, *flags, f"-D{init}={init}_{isa}"]
                for isa, flags in ISA_FLAGS.items()
            }
        for suffix, flags in variants.items():
            yield Extension(
                ".".join(source.with_suffix("").parts) + suffix,
                [source.as_posix()],
                depends=sorted(map(str, dependencies(source, set()))),
                include_dirs=["include", numpy.get_include()],
                extra_compile_args=flags,
                extra_link_args=LINK_FLAGS,
            )


def stamp(path, *settings):
    """A file that is as old as the last change of the settings."""
    if not path.exists() or path.read_text() != repr(settings):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(repr(settings))
    return str(path)


class BuildExtensions(build_ext):
    """Cython's own `cythonize` would redo everything in each of pip's fresh build environments."""

    def build_extensions(self):
        self.parallel = self.parallel or os.cpu_count()
        folder = Path(self.build_temp)
        self.translate(Cython.__version__, numpy.__version__, scipy.__version__, DIRECTIVES)
        for ext in self.extensions:
            # Each instruction set compiles its own copy, to get its own object file.
            copy = folder / f"{ext.name}.cpp"
            shutil.copy2(self.translation(ext), copy)
            settings = self.compiler.compiler_so, ext.extra_compile_args
            ext.depends.append(stamp(copy.with_suffix(".flags"), *settings))
            ext.sources = [str(copy)]
        super().build_extensions()

    def translation(self, ext):
        return Path(self.build_temp, ext.sources[0]).with_suffix(".cpp")

    def translate(self, *settings):
        settings_file = stamp(Path(self.build_temp, "cython.settings"), *settings)
        jobs = {}
        # Cython's syntax trees keep the collector busy at its default threshold.
        with ProcessPoolExecutor(self.parallel, None, gc.set_threshold, (200_000,)) as pool:
            for ext in self.extensions:
                target = self.translation(ext)
                inputs = [settings_file, *(name for name in ext.depends if ".p" in name[-4:])]
                changed = max(map(os.path.getmtime, inputs))
                if target not in jobs and not (
                    target.exists() and target.stat().st_mtime > changed
                ):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    jobs[target] = pool.submit(
                        Cython.Compiler.Main.compile,
                        ext.sources[0],
                        cplus=True,
                        output_file=str(target),
                        compiler_directives=DIRECTIVES,
                    )
        failed = [
            target for target, job in jobs.items() if job.exception() or job.result().num_errors
        ]
        for target in failed:
            target.unlink(missing_ok=True)
        if failed:
            raise SystemExit(f"Cython could not write {', '.join(map(str, failed))}")


if __name__ == "__main__":
    setup(
        packages=[*find_packages(include=["pyblasops*"]), "pyblasops.include.pyblasops"],
        package_dir={"pyblasops.include.pyblasops": "include/pyblasops"},
        package_data={"": ["*.pyi", "*.cu", "py.typed", "capi.pxd", "pyblasops.h"]},
        include_package_data=False,
        ext_modules=list(extensions()),
        cmdclass={"build_ext": BuildExtensions},
    )
