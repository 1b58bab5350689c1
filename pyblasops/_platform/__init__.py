"""Threads, limits, and the control of the BLAS."""
