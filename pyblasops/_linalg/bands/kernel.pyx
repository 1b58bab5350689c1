"""Compiles the loops of this folder for one instruction set, and enters them in the table."""

from pyblasops._linalg.bands.entries cimport Entries, entries
from pyblasops._linalg.bands.leaves cimport solve_leaves
from pyblasops._linalg.bands.secular cimport find_roots, fit_weights, form_vectors
from pyblasops._linalg.bands.sturm cimport probe
from pyblasops._simd.vectors cimport ISA

entries[ISA] = Entries(probe, solve_leaves, find_roots, fit_weights, form_vectors)
