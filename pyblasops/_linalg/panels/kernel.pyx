"""The parts of a large factorisation that are not products: narrow panels, and moving rows."""

from pyblasops._linalg.panels.lu cimport eliminate
from pyblasops._linalg.panels.operands cimport (
    ELIMINATION,
    FETCHING,
    TRIANGULARISATION,
    UNSWAPPING,
    Details,
)
from pyblasops._linalg.panels.qr cimport triangularise
from pyblasops._linalg.panels.rows cimport fetch_rows, swap_rows
from pyblasops._simd.table cimport NARROW_FAMILY, Run
from pyblasops._simd.vectors cimport Floating, outlined


cdef void entry(Run* run, Floating* tag) noexcept nogil:
    cdef Details* details = <Details*>run.options.details
    if details.job == FETCHING:
        details.size = fetch_rows(details.panel, details.source, tag)
    elif details.job == TRIANGULARISATION:
        outlined(triangularise[Floating], details, run.scratch, tag)
    else:
        if details.job == ELIMINATION:
            outlined(eliminate[Floating], details, run.scratch, tag)
        if not run.scratch.failed:
            swap_rows(
                details.panel, details.pivots, details.start, details.stop,
                details.job == UNSWAPPING, tag,
            )


cdef int FAMILY = NARROW_FAMILY
include "pyblasops/_simd/register_floating.pxi"
