"""Builds a wheel for another platform on x86-64 Linux, and runs pytest on it under emulation.

python tests/cross/run.py {windows,aarch64,macos} FOLDER [pytest's arguments]

Python comes from conda-forge, through micromamba, and its packages from PyPI. Windows needs Wine,
and aarch64 needs QEMU and GCC's cross compiler. Nothing can run the wheel for macOS.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
VERSION, TAG = "{}.{}".format(*sys.version_info), "{}{}".format(*sys.version_info)
PYTEST = ["-P", "-m", "pytest"]  # without -P, the source would hide the installed package


def run(*command, cwd=ROOT, **variables):
    subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | variables, check=True)


def zig(target, flags=""):
    """Zig's package holds Clang, with the C and C++ libraries of each platform."""
    return [
        f"{sys.executable} -m ziglang {name} -target {target} {flags}" for name in ("cc", "c++")
    ]


class Platform:
    conda: str  # the platform, as conda-forge, setuptools and pip name it
    setuptools: str
    pip: tuple[str, ...]
    suffix: str
    compilers: tuple[str, str]  # of C and C++
    site = f"lib/python{VERSION}/site-packages"
    headers = f"include/python{VERSION}"

    def __init__(self, folder):
        self.folder, self.prefix = folder, folder / "python"

    def link_flags(self):
        return "-shared"

    def compiler_variables(self):
        c, cpp = self.compilers
        linkers = {"LDSHARED": c, "LDCXXSHARED": cpp}
        linkers = {name: f"{command} {self.link_flags()}" for name, command in linkers.items()}
        return {"CC": c, "CXX": cpp, "CFLAGS": "-DNDEBUG", "CXXFLAGS": "-DNDEBUG", **linkers}

    def install(self, *requirements):
        platforms = [f"--platform={name}" for name in self.pip]
        options = ["--upgrade", "--only-binary=:all:", "--target", self.prefix / self.site]
        run(sys.executable, "-m", "pip", "install", "-q", *platforms, *options, *requirements)

    def build(self):
        """The wheel."""
        options = ["-q", "-y", "-c", "conda-forge", "--platform", self.conda]
        run("micromamba", "create", *options, "-p", self.prefix, f"python={VERSION}")
        self.install("numpy")
        headers = self.prefix / self.headers, self.prefix / self.site / "numpy/_core/include"
        run(
            *(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", self.folder),
            **self.compiler_variables(),
            CPPFLAGS=" ".join(f"-I{folder}" for folder in headers),
            SETUPTOOLS_EXT_SUFFIX=self.suffix,
            _PYTHON_HOST_PLATFORM=self.setuptools,
        )
        return next(self.folder.glob("*.whl"))


class Windows(Platform):
    conda, setuptools, pip = "win-64", "win-amd64", ("win_amd64",)
    suffix, site, headers = f".cp{TAG}-win_amd64.pyd", "Lib/site-packages", "include"
    compilers = zig("x86_64-windows-gnu", "-DMS_WIN64")  # which Python defines only for MSVC

    def link_flags(self):
        return f"-shared -s {self.prefix}/libs/python{TAG}.lib"

    def test(self, wheel, arguments):
        # pip cannot tell that Windows needs the last two.
        self.install(f"{wheel}[test,numba]", "joblib", "colorama", "tzdata")
        python, settings = self.prefix / "python.exe", self.folder / "setup.cfg"
        settings.write_text("[build_ext]\ncompiler = mingw32\n")
        wine = {"WINEPREFIX": str(self.folder / "wine"), "WINEDEBUG": "-all"}
        run("wine", "winecfg", "-v", "win10", **wine, WINEDLLOVERRIDES="mscoree,mshtml=")
        c, cpp = (f"Z:{python} Z:{HERE}/from_wine.py {command}" for command in self.compilers)
        run(
            # Under Wine, Python fails to start if its standard streams are files.
            *("bash", "-o", "pipefail", "-c", ': | "$@" 2>&1 | cat', "bash"),
            *("wine", python, *PYTEST, *arguments),
            **wine,
            WINEDLLOVERRIDES="ucrtbase=n,b",  # Microsoft's C library, which came with Python
            CC=c,
            CXX=cpp,
            DIST_EXTRA_CONFIG=f"Z:{settings}",
        )


class Aarch64(Platform):
    conda = setuptools = "linux-aarch64"
    pip = ("linux_aarch64", *(f"manylinux_2_{minor}_aarch64" for minor in range(17, 29)))
    suffix = f".cpython-{TAG}-aarch64-linux-gnu.so"
    compilers = ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++")

    def test(self, wheel, arguments):
        self.install(f"{wheel}[test]")
        # Python takes this script for itself, so its children are emulated too. QEMU's default
        # processor has extensions that are slow to emulate.
        python = self.prefix / "bin/emulated-python"
        qemu = 'qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$0"'
        python.write_text(f'#!/bin/sh\nexec {qemu} {self.prefix}/bin/python "$@"\n')
        python.chmod(0o755)
        run(python, *PYTEST, *arguments, **self.compiler_variables())


class MacOS(Platform):
    conda, setuptools, pip = "osx-arm64", "macosx-14.0-arm64", ("macosx_14_0_arm64",)
    suffix = f".cpython-{TAG}-darwin.so"
    compilers = zig("aarch64-macos")

    def link_flags(self):
        return "-shared -undefined dynamic_lookup"

    def test(self, wheel, arguments):
        print(f"built {wheel.name}, which cannot be run here")


if __name__ == "__main__":
    name, folder, *arguments = sys.argv[1:]
    kind = {"windows": Windows, "aarch64": Aarch64, "macos": MacOS}[name]
    platform = kind(Path(folder).resolve())
    platform.test(platform.build(), arguments)
