"""The code behind the C header, which Numba calls too."""
