"""Inverses, and solutions from a matrix or its factors."""
