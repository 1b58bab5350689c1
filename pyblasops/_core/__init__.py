"""Strided views, scratch memory, and typed calls of the BLAS and LAPACK."""
