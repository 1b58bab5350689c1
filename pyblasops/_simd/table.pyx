"""Chooses the instruction set, and imports only kernels that the CPU can run."""

import importlib
import os
from pathlib import Path


cdef extern from *:
    """
    #if defined(__x86_64__)
    #define cpu_has(feature) __builtin_cpu_supports(feature)
    #define is_amd() __builtin_cpu_is("amd")
    #else
    #define cpu_has(feature) 0
    #define is_amd() 0
    #endif
    static int widest_isa(void) {
        if (!(cpu_has("avx2") && cpu_has("fma"))) return 0;
        return 1 + (cpu_has("avx512f") && cpu_has("avx512dq") && cpu_has("avx512bw")
                    && cpu_has("avx512vl"));
    }
    #define has_vnni() cpu_has("avx512vnni")
    """
    int widest_isa()
    bint has_vnni()
    bint is_amd()

AVAILABLE = ("baseline", "avx2", "avx512")[: widest_isa() + 1]


cdef import_kernels(str isa):
    """Each enters itself in the table of its instruction set."""
    package = Path(__file__).parents[1]
    suffix = Path(__file__).name.removeprefix("table")
    for path in package.glob(f"_*/**/*_{isa}{suffix}"):
        folders = path.parent.relative_to(package.parent).parts
        importlib.import_module(".".join([*folders, path.name.removesuffix(suffix)]))


def use_isa(name):
    """Run the kernels of this instruction set from now on."""
    global active
    if name not in AVAILABLE:
        raise ValueError(f"PYBLASOPS_ISA must be one of {AVAILABLE} on this CPU, got {name!r}")
    cdef int index = AVAILABLE.index(name)
    import_kernels(name)
    tables[index].bytes = 16 << index
    # The baseline imitates VNNI, so that any CPU can test that packing.
    tables[index].int8_packing = 4 if index == 0 or index == 2 and has_vnni() else 2
    tables[index].outruns_blas = index == 2 and is_amd()
    active = &tables[index]


def use_default_isa():
    use_isa(os.environ.get("PYBLASOPS_ISA") or AVAILABLE[len(AVAILABLE) - 1])


def active_isa():
    return AVAILABLE[active - &tables[0]]
