"""Cholesky factors."""
