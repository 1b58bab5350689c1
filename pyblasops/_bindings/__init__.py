"""The entries from Python and from Numba."""
