"""Reductions of one matrix to tridiagonal or bidiagonal form, and their reflectors."""
