"""How this installation is built and set up."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, SupportsIndex

import numpy
import scipy

from pyblasops._platform import threads
from pyblasops._simd import table


def get_include() -> str:
    """The folder to put on a compiler's include path, for `#include <pyblasops/pyblasops.h>`.

    Returns
    -------
    str
        Its path.

    Examples
    --------
    >>> import os
    >>> os.path.isfile(os.path.join(la.get_include(), "pyblasops", "pyblasops.h"))
    True
    """
    return str(Path(__file__).with_name("include"))


def get_num_threads() -> int:
    """The most threads that a call will use.

    Returns
    -------
    int
        At least 1.

    Examples
    --------
    >>> la.get_num_threads() >= 1
    True
    """
    return threads.get_num_threads()


def set_num_threads(n: SupportsIndex | None) -> None:
    """Limit the threads that a call may use.

    Parameters
    ----------
    n : int or None
        The limit, of which 64 at most are used. None restores the default.

    Raises
    ------
    TypeError
        If `n` is neither an integer nor None.
    ValueError
        If it is below 1.

    Examples
    --------
    >>> la.set_num_threads(1)
    >>> la.get_num_threads()
    1
    >>> la.set_num_threads(None)
    """
    threads.set_num_threads(n)


def show_config(mode: Literal["stdout", "dicts"] = "stdout") -> dict[str, Any] | None:
    """Print the versions, instruction set, threads and BLAS in use, or return them as a dict.

    Parameters
    ----------
    mode : {"stdout", "dicts"}, optional
        Whether to print them or to return them.

    Returns
    -------
    dict or None
        The dict, for "dicts".

    Raises
    ------
    ValueError
        For any other mode.

    Examples
    --------
    >>> la.show_config("dicts")["version"] == la.__version__
    True
    """
    from . import __version__

    config = {
        "version": __version__,
        "numpy": numpy.__version__,
        "scipy": scipy.__version__,
        "isa": table.active_isa(),
        "available_isas": list(table.AVAILABLE),
        "threads": threads.get_num_threads(),
        "blas": threads.describe_blas(),
    }
    if mode == "dicts":
        return config
    if mode != "stdout":
        raise ValueError(f"show_config: mode must be 'stdout' or 'dicts', got {mode!r}")
    for name, value in config.items():
        print(f"{name}: {value}")
    return None
