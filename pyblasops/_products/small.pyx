"""Holds the table that `kernels/small.pyx` fills."""
