"""Triangular systems with many right-hand sides."""
