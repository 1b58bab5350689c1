"""The rules of eigenvalues and singular values, with their limits where values repeat."""
