"""`python -m pyblasops`: runs a program as `python` would, with `accelerate` on."""

from __future__ import annotations

import argparse
import atexit
import builtins
import multiprocessing
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any, get_args

from .switch import Acceleration, Signs, accelerate

# What `python -m` itself calls. Unlike `run_module`, it leaves `__main__` in place at the end, for
# the threads and exit handlers that still need it.
_run_module_as_main = vars(runpy)["_run_module_as_main"]


class Inherited:
    """Accelerates this process, and each worker that unpickles it.

    multiprocessing pickles a process's configuration into every process that it starts, as do
    joblib and Dask, which build on it.
    """

    def __init__(self, signs: Signs) -> None:
        self.acceleration: Acceleration = accelerate(signs)

    def __reduce__(self) -> tuple[type[Inherited], tuple[Signs]]:
        return Inherited, (self.acceleration.signs,)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m pyblasops",
        usage="%(prog)s [--signs canonical] [--report] (script.py | -m module) [arguments]",
        description="Run a program with NumPy's and SciPy's linear algebra on pyblasops.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--signs",
        choices=get_args(Signs),
        default="numpy",
        help="canonical lets eig, eigh and svd choose other signs than LAPACK's, which is faster",
    )
    add("--report", action="store_true", help="at exit, say on stderr what became of the calls")
    add("-m", dest="is_module", action="store_true", help="the program is a module")
    add("command", nargs=argparse.REMAINDER, help="the program and its own arguments")
    options = parser.parse_args()
    if not options.command:
        parser.error("name a script, or a module after -m")
    if not (options.is_module or os.path.exists(options.command[0])):
        parser.error(f"can't open file {options.command[0]!r}: no such file or directory")
    return options


def _run(command: list[str], is_module: bool) -> None:
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program).update(__builtins__=builtins)
    if sys.version_info < (3, 14):
        vars(program).update(__annotations__={})
    if is_module:
        sys.argv[:] = ["-m", *command[1:]]
        _run_module_as_main(command[0])
        return
    sys.argv[:] = command
    path = os.path.join(os.getcwd(), command[0])
    if sys.platform == "win32":  # only there does Python tidy a script's path
        path = os.path.normpath(path)
    has_working_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if has_working_folder:  # which `python -m` has put first
        del sys.path[0]
    if pkgutil.get_importer(path) is not None:  # a folder or a zip file
        sys.path.insert(0, path)
        _run_module_as_main("__main__", alter_argv=False)
        return
    if has_working_folder:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    is_compiled = path.endswith(".pyc")
    loader = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
    vars(program).update(__file__=path, __cached__=None, __loader__=loader)
    code: Any = (
        loader.get_code("__main__")
        if is_compiled
        else compile(loader.get_data(path), path, "exec", dont_inherit=True)
    )
    exec(code, vars(program))


def _hide_launcher(error: BaseException) -> None:
    """Have Python print the traceback from the program's first frame."""
    frames, show = error.__traceback__, sys.excepthook
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next

    def show_own_frames(
        kind: type[BaseException], error: BaseException, _: TracebackType | None
    ) -> None:
        sys.excepthook = show
        show(kind, error.with_traceback(frames), frames)

    sys.excepthook = show_own_frames


def main() -> None:
    options = _parse_arguments()
    inherited = Inherited(options.signs)
    vars(multiprocessing.current_process())["_config"]["pyblasops"] = inherited
    if options.report:
        atexit.register(print, inherited.acceleration.report(), file=sys.stderr)
    try:
        _run(options.command, options.is_module)
    except BaseException as error:
        _hide_launcher(error)
        raise
