"""Builds an extension module against the installed package, as its users would."""

import importlib.util
import shutil

from support import run_python

SETUP = """
import sys, pyblasops
from Cython.Build import cythonize
from setuptools import Extension, setup

name, source, *flags = sys.argv[1:]
extension = Extension(
    name, [source], include_dirs=[pyblasops.get_include()], extra_compile_args=flags,
    extra_link_args=flags,
)
setup(ext_modules=cythonize([extension]), script_args=["build_ext", "--inplace"])
"""


def build(source, folder, *flags):
    """The imported module, compiled in `folder` from a .pyx, .c or .cpp file."""
    if source.parent != folder:
        shutil.copy(source, folder)
    run_python("-c", SETUP, source.stem, source.name, *flags, cwd=folder)
    spec = importlib.util.spec_from_file_location(
        source.stem, next(folder.glob(f"{source.stem}.*.so"))
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
