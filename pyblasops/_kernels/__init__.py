"""Algorithms for small matrices, compiled once per instruction set."""
