"""Chooses the instruction set, and imports only kernels that the CPU can run."""

import importlib
import os
from pathlib import Path

from pyblasops._platform.cpu cimport has_avx2, has_avx512, has_vnni, is_amd

ISAS = ("baseline", "avx2", "avx512")
PACKAGE = Path(__file__).parents[1]
SUFFIX = Path(__file__).name.removeprefix("table")


def find_kernels():
    """The names of the modules that were built for each instruction set that the CPU can run."""
    found, runnable = {}, ISAS[: 1 + has_avx2() + has_avx512()]
    for path in PACKAGE.glob(f"_*/**/*{SUFFIX}"):
        stem = path.name.removesuffix(SUFFIX)
        isa = stem.rpartition("_")[2]
        if isa in runnable:
            folders = path.parent.relative_to(PACKAGE.parent).parts
            found.setdefault(isa, []).append(".".join([*folders, stem]))
    return found


KERNELS = find_kernels()
AVAILABLE = tuple([isa for isa in ISAS if isa in KERNELS])


cdef void borrow_one_lane(KernelTable* table, const KernelTable* lender) noexcept:
    cdef int dtype, i
    for dtype in range(4):
        for i in range(FAMILIES):
            if not table.kernels[i][dtype][0]:
                table.kernels[i][dtype][0] = lender.kernels[i][dtype][0]
        for i in range(LANE_ENTRIES):
            table.lane_entries[i][dtype][0] = lender.lane_entries[i][dtype][0]


def use_isa(name):
    """Run the kernels of this instruction set from now on."""
    global active
    if name not in AVAILABLE:
        raise ValueError(f"PYBLASOPS_ISA must be one of {AVAILABLE} on this CPU, got {name!r}")
    cdef int index = ISAS.index(name)
    for module in KERNELS[name]:  # each enters itself in the table
        importlib.import_module(module)
    if name == "avx512":
        for module in KERNELS["avx2"]:
            if "._linalg." in module:
                importlib.import_module(module)
        borrow_one_lane(&tables[index], &tables[index - 1])
    tables[index].bytes = 16 << index
    # The baseline imitates VNNI, so that any CPU can test that packing.
    tables[index].int8_packing = 4 if index == 0 or index == 2 and has_vnni() else 2
    tables[index].outruns_blas = index == 2 and is_amd()
    active = &tables[index]


def use_default_isa():
    use_isa(os.environ.get("PYBLASOPS_ISA") or AVAILABLE[len(AVAILABLE) - 1])


def active_isa():
    return ISAS[active - &tables[0]]
