"""Kernels that every operation uses: copying, measuring and moving into lanes."""
