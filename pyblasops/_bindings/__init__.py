"""The entries from Python, from C and from Numba."""
