"""Chooses the instruction set, and imports only kernels that the CPU can run."""

import importlib
import os


cdef extern from *:
    """
    #if defined(__x86_64__)
    #define cpu_has(feature) __builtin_cpu_supports(feature)
    #else
    #define cpu_has(feature) 0
    #endif
    static int widest_isa(void) {
        if (!(cpu_has("avx2") && cpu_has("fma"))) return 0;
        return 1 + (cpu_has("avx512f") && cpu_has("avx512dq") && cpu_has("avx512bw")
                    && cpu_has("avx512vl"));
    }
    """
    int widest_isa()

MODULES = (
    "elements", "movers", "lane_product", "tile_product", "inner_product",
    "lu", "solve", "cholesky", "qr", "eigh", "svd",
)
AVAILABLE = ("baseline", "avx2", "avx512")[: widest_isa() + 1]


def use_isa(name):
    """Run the kernels of this instruction set from now on."""
    global active
    if name not in AVAILABLE:
        raise ValueError(f"the instruction set must be one of {AVAILABLE} on this CPU, got {name!r}")
    cdef int index = AVAILABLE.index(name)
    for module in MODULES:
        importlib.import_module(f"pyblasops._kernels.{module}_{name}")
    tables[index].bytes = 16 << index
    active = &tables[index]


def use_default_isa():
    use_isa(os.environ.get("PYBLASOPS_ISA") or AVAILABLE[len(AVAILABLE) - 1])


def active_isa():
    return AVAILABLE[active - &tables[0]]
