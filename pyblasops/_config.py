"""How this installation is built and set up."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import numpy
import scipy

from pyblasops._platform import threads
from pyblasops._simd import table


def get_include() -> str:
    """The folder to put on a compiler's include path, for `#include <pyblasops/pyblasops.h>`."""
    return str(Path(__file__).with_name("include"))


def show_config(mode: Literal["stdout", "dicts"] = "stdout") -> dict[str, Any] | None:
    """Print the versions, instruction set, threads and BLAS in use, or return them as a dict."""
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
