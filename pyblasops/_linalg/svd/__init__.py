"""Singular values and vectors."""
