"""Builds an extension module against the installed package, as its users would."""

import importlib.util
import shutil
from importlib.machinery import EXTENSION_SUFFIXES

from support import run_python

SETUP = """
import sys, pyblasops
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

name, source, *flags = sys.argv[1:]
extension = Extension(
    name, [source], include_dirs=[pyblasops.get_include()], extra_compile_args=flags,
    extra_link_args=flags,
)

class Build(build_ext):
    def build_extensions(self):
        if self.compiler.compiler_type == "msvc":  # which does not know GCC's flags
            self.extensions[0].extra_compile_args = self.extensions[0].extra_link_args = []
        super().build_extensions()

setup(
    ext_modules=cythonize([extension]), cmdclass={"build_ext": Build},
    script_args=["build_ext", "--inplace"],
)
"""


def build(source, folder, *flags):
    """The imported module, compiled in `folder` from a .pyx, .c or .cpp file."""
    if source.parent != folder:
        shutil.copy(source, folder)
    run_python("-c", SETUP, source.stem, source.name, *flags, cwd=folder)
    compiled = folder / (source.stem + EXTENSION_SUFFIXES[0])
    spec = importlib.util.spec_from_file_location(source.stem, compiled)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
