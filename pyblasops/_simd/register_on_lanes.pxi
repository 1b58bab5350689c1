# Enters every specialisation of the including module's `on_lanes` in the table, as its LANE_ENTRY.

from pyblasops._core.view cimport COMPLEX64, COMPLEX128, FLOAT32, FLOAT64
from pyblasops._simd.table cimport tables
from pyblasops._simd.vectors cimport C64, C128, F32, F64, HAS_ONE_LANE, ISA
from pyblasops._simd.vectors cimport OneC64, OneC128, OneF32, OneF64

tables[ISA].lane_entries[LANE_ENTRY][<int>FLOAT32][1] = <void*>on_lanes[F32]
tables[ISA].lane_entries[LANE_ENTRY][<int>FLOAT64][1] = <void*>on_lanes[F64]
tables[ISA].lane_entries[LANE_ENTRY][<int>COMPLEX64][1] = <void*>on_lanes[C64]
tables[ISA].lane_entries[LANE_ENTRY][<int>COMPLEX128][1] = <void*>on_lanes[C128]
if HAS_ONE_LANE:
    tables[ISA].lane_entries[LANE_ENTRY][<int>FLOAT32][0] = <void*>on_lanes[OneF32]
    tables[ISA].lane_entries[LANE_ENTRY][<int>FLOAT64][0] = <void*>on_lanes[OneF64]
    tables[ISA].lane_entries[LANE_ENTRY][<int>COMPLEX64][0] = <void*>on_lanes[OneC64]
    tables[ISA].lane_entries[LANE_ENTRY][<int>COMPLEX128][0] = <void*>on_lanes[OneC128]
