"""Which BLAS SciPy calls, as threadpoolctl finds it, and the functions that set its threads."""

from __future__ import annotations

import ctypes
import functools
import sys
import warnings
from abc import ABCMeta
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import scipy.linalg.cython_blas
import threadpoolctl
from threadpoolctl import LibController


class Setting(NamedTuple):
    """The names of the C functions that read and write a thread count."""

    getter: str = ""
    setter: str = ""


class Vendor(NamedTuple):
    variable: str  # of the environment, which limits its threads
    for_process: Setting = Setting()
    for_thread: Setting = Setting()
    model: Setting = Setting()  # says only whether a thread's calls may use more threads


# By threadpoolctl's `internal_api`. It does not know Accelerate, whose functions came with
# macOS 15. An older Accelerate is "unknown".
VENDORS = {
    "openblas": Vendor(
        "OPENBLAS_NUM_THREADS", Setting("openblas_get_num_threads", "openblas_set_num_threads")
    ),
    "blis": Vendor(
        "BLIS_NUM_THREADS", Setting("bli_thread_get_num_threads", "bli_thread_set_num_threads")
    ),
    "flexiblas": Vendor(
        "FLEXIBLAS_NUM_THREADS", Setting("flexiblas_get_num_threads", "flexiblas_set_num_threads")
    ),
    "mkl": Vendor(
        "MKL_NUM_THREADS", for_thread=Setting("MKL_Get_Max_Threads", "MKL_Set_Num_Threads_Local")
    ),
    "accelerate": Vendor(
        "VECLIB_MAXIMUM_THREADS", model=Setting("BLASGetThreading", "BLASSetThreading")
    ),
    "unknown": Vendor("VECLIB_MAXIMUM_THREADS"),
}
OPENMP = Setting("omp_get_max_threads", "omp_set_num_threads")


def address(library: ctypes.CDLL, symbol: str) -> int:
    """In the library or, except on Windows, one that it depends on; 0 if there is none."""
    try:
        return ctypes.cast(library[symbol], ctypes.c_void_p).value or 0
    except AttributeError:
        return 0


def spelling(library: LibController, symbol: str) -> str:
    """With the prefix and suffix that a build of OpenBLAS may give to its own functions."""
    getter = VENDORS["openblas"].for_process.getter
    if symbol.startswith("openblas"):
        found = next(name for name in library.check_symbols if address(library.dynlib, name))
        return str(found.replace(getter, symbol))
    return symbol


def backend_name(library: LibController) -> str:
    """What does the arithmetic: FlexiBLAS only passes calls on."""
    return str(getattr(library, "current_backend", None) or library.internal_api).lower()


def linked_by_symbol(module: ctypes.CDLL, loaded: list[LibController]) -> list[LibController]:
    return [
        library
        for library in loaded
        if any(
            0 != address(module, symbol) == address(library.dynlib, symbol)
            for symbol in library.check_symbols
        )
    ]


def linked_by_folder(loaded: list[LibController]) -> list[LibController]:
    """SciPy's own copy, or else one that is no wheel's: each keeps its own in `<name>.libs`."""
    folders = [(library, Path(library.filepath).parent) for library in loaded]
    own = [library for library, folder in folders if folder.name == "scipy.libs"]
    return own or [library for library, folder in folders if folder.suffix != ".libs"]


def find_libraries(scipy_module: ctypes.CDLL) -> list[LibController]:
    """SciPy's BLAS, which need not be NumPy's; after FlexiBLAS, the backend that it has loaded."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # about other packages' OpenMP runtimes
        controller = threadpoolctl.ThreadpoolController()
    loaded = controller.select(internal_api=[*VENDORS]).lib_controllers
    if sys.platform == "win32":
        linked = linked_by_folder(loaded)[:1]
    else:
        linked = linked_by_symbol(scipy_module, loaded)[:1]
    if linked and linked[0].internal_api == "flexiblas":
        linked += [
            library
            for library in loaded
            if library.internal_api in backend_name(linked[0])
            and library.prefix not in ("libflexiblas", "libscipy_openblas")  # a wheel's own copy
        ][:1]
    return linked


class Blas:
    """SciPy's BLAS. An address of 0 means that it has no such function."""

    def __init__(self) -> None:
        self.scipy_module = ctypes.CDLL(scipy.linalg.cython_blas.__file__)
        self.libraries = find_libraries(self.scipy_module)
        self.name = self.libraries[-1].internal_api if self.libraries else "unknown"
        if self.name == "unknown" and self.address(VENDORS["accelerate"].model.getter):
            self.name = "accelerate"
        vendor = VENDORS[self.name]
        self.variables = (vendor.variable, "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")
        self.process_functions = self.addresses(vendor.for_process)
        self.thread_functions = self.addresses(vendor.for_thread)
        self.model_functions = self.addresses(vendor.model)
        self.process_flag = 0  # if there is one, the process's count applies only while it is set
        if self.name == "openblas" and self.libraries[-1].threading_layer == "openmp":
            # It obeys OpenMP's count. From 0.3.34, though, anyone's first call of its own setter
            # overrides that for good, and it then hangs wherever OpenMP allows fewer threads.
            self.thread_functions = self.addresses(OPENMP)
            self.process_flag = self.address("blas_is_num_threads_set_explicitly")
            if not self.process_flag:
                self.process_functions = (0, 0)
        # With these, a count of one thread says nothing about what the user wants.
        functions = self.process_functions + self.thread_functions + self.model_functions
        self.starts_serial = not any(functions) or any(
            name in backend_name(library)
            for library in self.libraries[:1]
            for name in ("blis", "netlib")
        )

    def address(self, symbol: str) -> int:
        if not self.libraries:
            return address(self.scipy_module, symbol)
        library = self.libraries[-1]
        return address(library.dynlib, spelling(library, symbol))

    def addresses(self, setting: Setting) -> tuple[int, int]:
        getter, setter = map(self.address, setting) if setting.getter else (0, 0)
        return (getter, setter) if getter and setter else (0, 0)

    def describe(self) -> dict[str, Any]:
        if not self.libraries:
            return {"name": self.name, "threads": None}
        info = self.libraries[0].info()
        details = ("version", "current_backend", "threading_layer", "architecture", "filepath")
        return {
            "name": info["internal_api"],
            "threads": info["num_threads"],
            **{key: info[key] for key in details if key in info},
        }

    def redirect_threadpoolctl(self, get: Callable[[], int], set: Callable[[int], None]) -> None:
        """Have threadpoolctl call these in place of the functions for the process's count.

        Otherwise a `threadpool_limits` block that begins during our hold would take the held
        count for the user's, and put it back at its end, for good.
        """
        for library in self.libraries if any(self.process_functions) else []:
            setting = VENDORS[library.internal_api].for_process
            names = spelling(library, setting.getter), spelling(library, setting.setter)
            for method in ("get_num_threads", "set_num_threads"):
                substitute(library, method, dict(zip(names, (get, set), strict=True)))


def substitute(library: LibController, name: str, functions: dict[str, Any]) -> None:
    """Make a method of all of this library's controllers, old and new, find `functions` in it."""
    method = getattr(type(library), name)

    @functools.wraps(method)
    def with_functions(self: LibController, *arguments: Any, **keywords: Any) -> Any:
        if self.filepath == library.filepath:
            vars(self.dynlib).update(functions)
        return method(self, *arguments, **keywords)

    setattr(type(library), name, with_functions)


def register_pool(get_limit: Callable[[], int], set_limit: Callable[[int], None]) -> None:
    """List our pool in threadpoolctl, as a library: the compiled module `threads`."""

    class PoolController(LibController, metaclass=ABCMeta):  # type: ignore[misc]
        user_api = "blas"
        internal_api = "pyblasops"
        filename_prefixes = ("threads.",)
        check_symbols = ("PyInit_threads",)

        def get_num_threads(self) -> int:
            return get_limit()

        def set_num_threads(self, num_threads: int) -> None:
            set_limit(num_threads)

        def get_version(self) -> str:
            from .. import __version__

            return __version__

    threadpoolctl.register(PoolController)
