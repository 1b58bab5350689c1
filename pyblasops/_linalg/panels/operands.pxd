# What `kernel.pyx` takes.

from pyblasops._core.view cimport Index, View
from pyblasops._simd.table cimport Magnitudes

cdef enum:
    NARROW_COLUMNS = 8  # or a whole vector, if that is wider
    MOST_COLUMNS = 16  # of that, and of a column-major panel for QR

cdef enum Job:
    FETCHING  # copy `source`, pad it and measure it
    SWAPPING  # the rows from `start` to `stop`, with their pivots
    UNSWAPPING  # the same, backwards
    ELIMINATION  # LU of a few `columns` from `left`, from row `start` down; and then SWAPPING
    TRIANGULARISATION  # panel = (I - V T V^H) R, and V replaces the narrow panel

cdef struct Details:
    Job job
    View panel  # padded; or narrow and column-major, and then for LU its columns are padded
    View source
    Magnitudes size
    Index* pivots
    Index start
    Index stop
    Index left
    Index columns
    View t  # this and r must be zero, and get their upper triangles
    View r
